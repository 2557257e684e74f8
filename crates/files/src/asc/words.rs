//! The words and numbers on a line of an ASC file.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// They are x, y and pupil.
pub const COLUMNS_PER_EYE: usize = 3;
/// What converters write for missing data, where they do not write a dot.
const MISSING: [f64; 2] = [-32768.0, 1e8];
/// The tracker counts milliseconds in 32 bits, and other converters count from 1970.
const LARGEST_NUMBER: f64 = 1e14;

/// Text that has been through a terminal may have its colour codes, which would hide a line's keyword.
pub fn without_colours(line: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*[mK]").expect("the pattern is valid"));
    if line.contains('\x1b') { COLOUR.replace_all(line, "") } else { Cow::Borrowed(line) }
}

/// The first word, and the rest.
pub fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    match text.split_once(char::is_whitespace) {
        Some((word, rest)) => (word, rest.trim_start()),
        None => (text, ""),
    }
}

pub fn has_word(text: &str, wanted: &str) -> bool {
    text.split_whitespace().any(|word| word == wanted)
}

pub fn has_any_word(text: &str, wanted: &[&str]) -> bool {
    text.split_whitespace().any(|word| wanted.contains(&word))
}

/// `edf2asc` writes a decimal comma where its locale has one.
fn float(word: &str) -> Option<f64> {
    word.parse().or_else(|_| word.replacen(',', ".", 1).parse()).ok()
}

pub fn number(word: &str) -> Option<f64> {
    float(word).filter(|number| number.abs() < LARGEST_NUMBER)
}

/// `Some(None)` for a sample's value that is marked as missing, and `None` for a word that is no value at all.
pub fn sample_value(word: &str) -> Option<Option<f64>> {
    if word == "." {
        return Some(None);
    }
    let number = float(word)?;
    let is_measured = number.abs() < LARGEST_NUMBER && !MISSING.contains(&number);
    Some(is_measured.then_some(number))
}

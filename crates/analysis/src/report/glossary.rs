//! Explains each term once, where a report first uses it.

use super::terms::Term;

/// A terminal's explanations are wrapped to this many characters.
const LINE_CHARACTERS: usize = 110;

#[derive(Default)]
pub(super) struct Glossary {
    unused: Vec<&'static Term>,
    /// Those that have just been used.
    pub unexplained: Vec<&'static Term>,
}

impl Glossary {
    pub fn of(lists: &[&'static [Term]]) -> Self {
        Self { unused: lists.iter().copied().flatten().collect(), unexplained: Vec::new() }
    }

    pub fn note_terms(&mut self, text: &str) {
        let text = spaced_words(text);
        let is_used = |term: &mut &Term| term.spellings().any(|words| text.contains(&spaced_words(words)));
        self.unexplained.extend(self.unused.extract_if(.., is_used));
    }
}

/// A report for a terminal, with each of the terms explained below the first paragraph or table that uses it.
pub fn explained(text: &str, lists: &[&'static [Term]]) -> String {
    let mut glossary = Glossary::of(lists);
    let mut paragraphs = Vec::new();
    for paragraph in text.split("\n\n") {
        glossary.note_terms(paragraph);
        let mut lines = vec![paragraph.to_owned()];
        lines.extend(glossary.unexplained.drain(..).flat_map(footnote));
        paragraphs.push(lines.join("\n"));
    }
    paragraphs.join("\n\n")
}

fn footnote(term: &Term) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = format!("  * {}:", term.name);
    for word in term.meaning.split(' ') {
        if line.chars().count() + word.chars().count() >= LINE_CHARACTERS {
            lines.push(std::mem::replace(&mut line, "   ".into()));
        }
        line += &format!(" {word}");
    }
    lines.push(line);
    lines
}

/// `Log loss, nats` gives ` log loss nats `, so that only whole words match, in either case.
fn spaced_words(text: &str) -> String {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty());
    format!(" {} ", Vec::from_iter(words).join(" ").to_lowercase())
}

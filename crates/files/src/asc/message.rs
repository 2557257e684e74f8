//! The task's messages: the number that may lead one, and the further lines that one may run over.

use super::words::{COLUMNS_PER_EYE, first_word, has_any_word, number};

/// A sample that follows a message is within this long of it, or of the sample before.
const NEAR_MS: f64 = 10_000.0;
/// The tracker keeps far less of a message than this, so whatever comes after so many bytes is not part of one.
const LONGEST_MESSAGE_BYTES: usize = 1 << 12;

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    /// Milliseconds on the tracker's clock, as written.
    pub written_ms: f64,
    /// Its first line, with any leading number.
    pub text: String,
}

impl Message {
    /// The whole number that leads the text, or else 0, and the rest.
    ///
    /// By SR Research's convention it is an offset: how many milliseconds late the message was sent.
    /// Some tasks put a number of their own there.
    pub fn split_offset(&self) -> (i32, &str) {
        let (word, rest) = first_word(&self.text);
        match word.parse() {
            Ok(offset_ms) if !rest.is_empty() => (offset_ms, rest),
            _ => (0, &self.text),
        }
    }
}

/// What is kept of a sample, to judge the next line by.
#[derive(Clone, Copy)]
pub struct LastSample {
    pub written_ms: f64,
    pub words: usize,
    pub has_flags: bool,
}

/// Whether a sample's columns include the tracker's flags, such as `...` or `.C..R`.
pub fn has_flags(columns: &str) -> bool {
    columns.split_whitespace().any(is_flags)
}

/// There are three flags for one eye, and five for two.
fn is_flags(word: &str) -> bool {
    matches!(word.len(), 3 | 5) && word.bytes().all(|flag| b".ICR".contains(&flag))
}

/// A message that no sample or header has followed yet.
///
/// `edf2asc` copies a message's line breaks, and does not mark the further lines. They are told
/// from the tracker's own lines by their form, and by a first number that is not the time.
pub struct OpenMessage {
    written_ms: f64,
    bytes: usize,
}

impl OpenMessage {
    pub fn new(message: &Message) -> Self {
        Self { written_ms: message.written_ms, bytes: 0 }
    }

    /// Takes the line if it is more of this message, or anything else that is not the reader's concern.
    pub fn takes(&mut self, line: &str, last: Option<LastSample>, is_between_blocks: bool) -> bool {
        self.bytes += line.len();
        let is_from_tracker = self.is_from_tracker(line, last, is_between_blocks);
        !is_from_tracker && self.bytes <= LONGEST_MESSAGE_BYTES
    }

    fn is_from_tracker(&self, line: &str, last: Option<LastSample>, is_between_blocks: bool) -> bool {
        let (keyword, rest) = first_word(line);
        let (second_word, _) = first_word(rest);
        match keyword {
            "MSG" | "PRESCALER" => number(second_word).is_some(),
            "START" | "END" => {
                let Some(ms) = number(second_word) else { return false };
                is_near(ms, self.written_ms) || has_any_word(rest, &["LEFT", "RIGHT", "SAMPLES", "EVENTS"])
            }
            "SAMPLES" | "EVENTS" => has_any_word(rest, &["GAZE", "HREF", "PUPIL", "LEFT", "RIGHT", "RATE"]),
            _ => self.is_sample(line, last, is_between_blocks),
        }
    }

    fn is_sample(&self, line: &str, last: Option<LastSample>, is_between_blocks: bool) -> bool {
        let (time, columns) = first_word(line);
        let Some(ms) = number(time) else { return false };
        let is_in_order = last.is_none_or(|last| ms >= last.written_ms);
        let is_timely = is_near(ms, self.written_ms) || last.is_some_and(|last| is_near(ms, last.written_ms));
        if has_flags(columns) {
            return is_timely || is_in_order;
        }
        // A calibration's further lines are indented numbers.
        let is_indented = line.starts_with(char::is_whitespace);
        // A sample that was cut short has lost its flags too, and is to be counted as damaged.
        let expects_flags = last.is_some_and(|last| last.has_flags);
        let lacks_flags = expects_flags && columns.split_whitespace().count() >= COLUMNS_PER_EYE;
        is_timely && !is_between_blocks && !is_indented && !lacks_flags
    }
}

fn is_near(ms: f64, other_ms: f64) -> bool {
    (ms - other_ms).abs() <= NEAR_MS
}

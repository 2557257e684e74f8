//! EyeLink ASC files, as `edf2asc` writes them, read a line at a time. See `docs/asc.md`.
//!
//! Only the leading columns of a sample are trusted: the time, then x, y and pupil for each eye.
//! What follows them varies, and may not match the header. A damaged line is counted and skipped.

mod align;
mod axes;
mod message;
mod pairing;
mod play;
mod summary;
mod timing;
mod trials;

use std::io::{BufRead, BufReader, Read};

use anyhow::{Result, ensure};
use serde::Serialize;
use units::Pixel;

use self::axes::Axes;
use self::message::{LastSample, Message, OpenMessage, has_flags};
pub use self::play::{Settings, check_pair, gaze_steps, log_steps};
pub use self::summary::{Summary, is_asc};

/// The rest of a longer line is ignored.
const LONGEST_LINE: usize = 1 << 12;
/// What converters write for missing data, where they do not write a dot.
const MISSING: [f64; 2] = [-32768.0, 1e8];
/// The tracker counts milliseconds in 32 bits, and other converters count from 1970.
const LARGEST_NUMBER: f64 = 1e14;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Eye {
    Left,
    Right,
    /// The one eye of a file with no header.
    Unknown,
}

/// One eye at one moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    pub eye: Eye,
    /// `None` where gaze was lost.
    pub at: Option<Pixel>,
    pub pupil: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// Milliseconds on the tracker's clock, as written, and with the half that 2000 Hz files leave out.
    pub written_ms: f64,
    pub ms: f64,
    pub readings: [Option<Reading>; 2],
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Sample(Sample),
    Message(Message),
    /// A block starts, or its header has said more: see [`Reader::header`].
    Header,
}

/// What the file has said of the samples to come.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub blocks: u64,
    pub eyes: &'static [Eye],
    pub rate_hz: Option<f64>,
    /// `GAZE` for pixels, `HREF` for angles, or `PUPIL` for the camera's own units.
    pub units: Option<&'static str>,
    prescaler: Option<f64>,
    /// They are stated before a block starts, and hold until they are stated again.
    axes: Option<Axes>,
}

pub struct Reader<R> {
    source: BufReader<R>,
    text: Vec<u8>,
    line: u64,
    after_return: bool,
    open_message: Option<OpenMessage>,
    /// Whether the tracker is known not to be recording: after `END`, until the next `START` or sample.
    is_between_blocks: bool,
    last: Option<LastSample>,
    header: Header,
    damaged: Option<Damage>,
}

/// The lines that were skipped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Damage {
    pub first_line: u64,
    pub lines: u64,
}

impl<R: Read> Reader<R> {
    pub fn new(source: R) -> Self {
        Self {
            source: BufReader::with_capacity(1 << 16, source),
            text: Vec::new(),
            line: 0,
            after_return: false,
            open_message: None,
            is_between_blocks: false,
            last: None,
            header: Header::default(),
            damaged: None,
        }
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The line of the last item, from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn damage(&self) -> Option<Damage> {
        self.damaged
    }

    /// Fills `text` with a line that ends in LF, CRLF or CR. Says whether it did end, or `None` after the last.
    fn read_line(&mut self) -> Result<Option<bool>> {
        self.text.clear();
        self.line += 1;
        loop {
            let bytes = self.source.fill_buf()?;
            let Some(&first) = bytes.first() else { return Ok((!self.text.is_empty()).then_some(false)) };
            if std::mem::take(&mut self.after_return) && first == b'\n' {
                self.source.consume(1);
                continue;
            }
            let end = bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let length = end.unwrap_or(bytes.len());
            self.text.extend(&bytes[..length.min(LONGEST_LINE - self.text.len())]);
            self.after_return = bytes.get(length) == Some(&b'\r');
            self.source.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(Some(true));
            }
        }
    }

    fn next_item(&mut self) -> Result<Option<Item>> {
        while let Some(is_whole) = self.read_line()? {
            ensure!(
                self.line > 1 || !self.text.starts_with(b"SR_RESEARCH"),
                "it is an EDF file; convert it with `edf2asc -sg`"
            );
            let bytes = std::mem::take(&mut self.text);
            let item = self.parse(&String::from_utf8_lossy(&bytes), is_whole);
            self.text = bytes;
            if item.is_some() {
                return Ok(item);
            }
        }
        Ok(None)
    }

    fn parse(&mut self, line: &str, is_whole: bool) -> Option<Item> {
        let line = line.trim_start_matches('\u{feff}');
        if self.open_message.as_mut().is_some_and(|open| open.takes(line, self.last, self.is_between_blocks)) {
            return None;
        }
        let (keyword, rest) = first_word(line);
        let item = match keyword {
            "MSG" => self.message(rest),
            "START" | "SAMPLES" | "EVENTS" | "PRESCALER" => return Some(self.describe(keyword, rest)),
            "END" => {
                self.is_between_blocks = true;
                return None;
            }
            _ if keyword.starts_with(|c: char| c.is_ascii_digit()) => {
                self.sample(keyword, rest, is_whole).map(Item::Sample)
            }
            _ => return None,
        };
        if item.is_none() {
            self.damaged.get_or_insert(Damage { first_line: self.line, lines: 0 }).lines += 1;
        }
        item
    }

    fn describe(&mut self, keyword: &str, rest: &str) -> Item {
        let (header, words) = (&mut self.header, || rest.split_whitespace());
        let has = |name: &str| words().any(|word| word == name);
        let positive = |word| number(word).filter(|&number| number > 0.0);
        self.open_message = None;
        self.is_between_blocks = false;
        match keyword {
            "START" => {
                *header = Header { blocks: header.blocks + 1, axes: header.axes, ..Header::default() };
                self.last = None;
            }
            "PRESCALER" => header.prescaler = words().next().and_then(positive).filter(|&factor| factor >= 1.0),
            "SAMPLES" => header.units = ["GAZE", "HREF", "PUPIL"].into_iter().find(|units| has(units)),
            // Events may be of other eyes than the samples.
            _ if header.units.is_some() => return Item::Header,
            _ => {}
        }
        header.rate_hz = words().skip_while(|&word| word != "RATE").nth(1).and_then(positive).or(header.rate_hz);
        header.eyes = match (has("LEFT"), has("RIGHT")) {
            (true, true) => &[Eye::Left, Eye::Right],
            (true, false) => &[Eye::Left],
            (false, true) => &[Eye::Right],
            (false, false) => header.eyes,
        };
        Item::Header
    }

    fn message(&mut self, rest: &str) -> Option<Item> {
        let (time, text) = first_word(rest);
        let message = Message { written_ms: number(time)?, text: text.into() };
        self.open_message = Some(OpenMessage::new(&message));
        self.header.axes = Axes::from_message(message.split_offset().1).or(self.header.axes);
        Some(Item::Message(message))
    }

    fn sample(&mut self, time: &str, rest: &str, is_whole: bool) -> Option<Sample> {
        let (written_ms, count) = (number(time)?, rest.split_whitespace().count());
        // A file that was cut may end in the middle of a number.
        if !is_whole && self.last.is_some_and(|last| count < last.words) {
            return None;
        }
        let eyes = if self.header.eyes.is_empty() { eyes_by_columns(rest) } else { self.header.eyes };
        let (mut values, mut readings) = (rest.split_whitespace().map(value), [None; 2]);
        let scale = self.header.prescaler.unwrap_or(1.0);
        let axes = self.header.axes.filter(|_| self.header.units.is_none_or(|units| units == "GAZE"));
        for (reading, &eye) in readings.iter_mut().zip(eyes) {
            let (x, y, pupil) = (values.next()??, values.next()??, values.next()??);
            let written = x.zip(y).map(|(x, y)| Pixel(x / scale, y / scale));
            let at = written.map(|at| axes.map_or(at, |axes| axes.upright(at)));
            *reading = Some(Reading { eye, at, pupil });
        }
        self.open_message = None;
        self.is_between_blocks = false;
        let before = self.last.replace(LastSample { written_ms, words: count, has_flags: has_flags(rest) });
        let is_second = before.is_some_and(|before| before.written_ms == written_ms)
            && written_ms.fract() == 0.0
            && self.header.rate_hz.is_none_or(|rate| rate > 1000.0);
        Some(Sample { written_ms, ms: written_ms + if is_second { 0.5 } else { 0.0 }, readings })
    }
}

impl<R: Read> Iterator for Reader<R> {
    type Item = Result<Item>;

    fn next(&mut self) -> Option<Result<Item>> {
        self.next_item().transpose()
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// `edf2asc` writes a decimal comma where its locale has one.
fn float(word: &str) -> Option<f64> {
    word.parse().or_else(|_| word.replacen(',', ".", 1).parse()).ok()
}

fn number(word: &str) -> Option<f64> {
    float(word).filter(|number| number.abs() < LARGEST_NUMBER)
}

/// A sample's value, which may be missing, or `None` if the word is not one.
fn value(word: &str) -> Option<Option<f64>> {
    if word == "." {
        return Some(None);
    }
    float(word).map(|number| Some(number).filter(|number| number.abs() < LARGEST_NUMBER && !MISSING.contains(number)))
}

/// The flags after the numbers have five letters for two eyes and three for one. Without flags, the numbers tell.
fn eyes_by_columns(columns: &str) -> &'static [Eye] {
    let numbers = columns.split_whitespace().take_while(|word| value(word).is_some()).count();
    let flags = columns.split_whitespace().nth(numbers);
    if numbers >= 6 && flags.is_none_or(|flags| flags.len() != 3) { &[Eye::Left, Eye::Right] } else { &[Eye::Unknown] }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn samples(text: &str) -> Vec<Sample> {
        let sample = |item: Result<Item>| if let Item::Sample(sample) = item.unwrap() { Some(sample) } else { None };
        Reader::new(text.as_bytes()).filter_map(sample).collect()
    }

    #[test]
    fn the_second_of_a_pair_at_2000_hz_is_half_a_millisecond_later() {
        let text = "SAMPLES GAZE LEFT RATE 2000.00\n7 1 2 3 ...\n7 1 2 3 ...\n8 1 2 3 ...\n8.5 1 2 3 ...\n";
        let times: Vec<_> = samples(text).iter().map(|sample| (sample.written_ms, sample.ms)).collect();
        assert_eq!(times, [(7.0, 7.0), (7.0, 7.5), (8.0, 8.0), (8.5, 8.5)]);
    }

    #[test]
    fn velocity_columns_are_not_taken_for_a_second_eye() {
        let [sample] = &samples("7 1.0 2.0 3.0 40.0 50.0 127.0 ...\n")[..] else { panic!() };
        let reading = Reading { eye: Eye::Unknown, at: Some(Pixel(1.0, 2.0)), pupil: Some(3.0) };
        assert_eq!(sample.readings, [Some(reading), None]);
    }

    #[test]
    fn a_number_before_a_messages_text_may_be_an_offset() {
        let message = |text: &str| Message { written_ms: 100.0, text: text.into() };
        assert_eq!(message("-15 Frame: 3").split_offset(), (-15, "Frame: 3"));
        assert_eq!(message("42").split_offset(), (0, "42"));
    }

    #[test]
    fn a_calibrations_numbers_are_no_samples_and_hide_none() {
        let text = "MSG 5 !CAL Cal coeff:\n   5344.9  187.69 -21.205  0.92517\n7 1 2 3 ...\n";
        assert_eq!(samples(text).iter().map(|sample| sample.ms).collect::<Vec<_>>(), [7.0]);
    }

    proptest! {
        #[test]
        fn whatever_is_read_is_finite(
            text in "((START|SAMPLES|MSG|PRESCALER|RATE|LEFT|RIGHT|\\.|,|-|1e308|1e-308|nan|inf|é|[0-9]{1,3})[ \t\n\r]?){0,80}"
        ) {
            for sample in samples(&text) {
                let places = sample.readings.into_iter().flatten().filter_map(|reading| reading.at);
                prop_assert!(places.flat_map(|at| [at.0, at.1]).chain([sample.ms]).all(f64::is_finite));
            }
        }
    }
}

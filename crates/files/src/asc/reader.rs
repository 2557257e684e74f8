//! Turns the lines of an ASC file into items.

use std::io::Read;

use anyhow::{Result, ensure};

use super::axes::Axes;
use super::header::Header;
use super::item::{Eye, Item, Reading, Sample};
use super::lines::{Ending, Lines};
use super::message::{LastSample, Message, OpenMessage, has_flags};
use super::words::{COLUMNS_PER_EYE, first_word, number, sample_value, without_colours};

/// How the tracker's own binary files start.
const EDF_MAGIC: &[u8] = b"SR_RESEARCH";
/// Above this rate, whole milliseconds cannot tell two samples apart.
const ONE_SAMPLE_PER_MS_HZ: f64 = 1000.0;
const SAMPLE_INTERVAL_AT_2000_HZ_MS: f64 = 0.5;
/// The flags after the numbers have three letters for one eye, and five for two.
const MONOCULAR_FLAGS: usize = 3;

pub struct Reader<R> {
    lines: Lines<R>,
    /// The present line. Its memory serves for the next.
    text: Vec<u8>,
    open_message: Option<OpenMessage>,
    /// Whether the tracker is known not to be recording: after `END`, until the next `START` or sample.
    is_between_blocks: bool,
    last_sample: Option<LastSample>,
    header: Header,
    damage: Option<Damage>,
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
            lines: Lines::new(source),
            text: Vec::new(),
            open_message: None,
            is_between_blocks: false,
            last_sample: None,
            header: Header::default(),
            damage: None,
        }
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The line of the last item, from 1.
    pub fn line(&self) -> u64 {
        self.lines.number
    }

    pub fn damage(&self) -> Option<Damage> {
        self.damage
    }

    fn next_item(&mut self) -> Result<Option<Item>> {
        while let Some(ending) = self.lines.read(&mut self.text)? {
            let is_edf = self.line() == 1 && self.text.starts_with(EDF_MAGIC);
            ensure!(!is_edf, "it is an EDF file; convert it with `edf2asc -sg`");
            let bytes = std::mem::take(&mut self.text);
            let item = self.parse_line(&String::from_utf8_lossy(&bytes), ending);
            self.text = bytes;
            if item.is_some() {
                return Ok(item);
            }
        }
        Ok(None)
    }

    /// `None` for a line that is damaged or of no interest.
    fn parse_line(&mut self, line: &str, ending: Ending) -> Option<Item> {
        let line = without_colours(line);
        let line = line.trim_start_matches('\u{feff}');
        if let Some(message) = &mut self.open_message
            && message.takes(line, self.last_sample, self.is_between_blocks)
        {
            return None;
        }
        let (keyword, rest) = first_word(line);
        let item = match keyword {
            "MSG" => self.parse_message(rest).map(Item::Message),
            "START" | "SAMPLES" | "EVENTS" | "PRESCALER" => {
                self.parse_header(keyword, rest);
                Some(Item::Header)
            }
            "END" => {
                self.is_between_blocks = true;
                return None;
            }
            time if time.starts_with(|first: char| first.is_ascii_digit()) => {
                self.parse_sample(time, rest, ending).map(Item::Sample)
            }
            _ => return None,
        };
        if item.is_none() {
            let damage = self.damage.get_or_insert(Damage { first_line: self.lines.number, lines: 0 });
            damage.lines += 1;
        }
        item
    }

    fn parse_header(&mut self, keyword: &str, rest: &str) {
        self.open_message = None;
        self.is_between_blocks = false;
        if keyword == "START" {
            self.last_sample = None;
        }
        self.header.update(keyword, rest);
    }

    fn parse_message(&mut self, rest: &str) -> Option<Message> {
        let (time, text) = first_word(rest);
        let message = Message { written_ms: number(time)?, text: text.into() };
        self.open_message = Some(OpenMessage::new(&message));
        let (_, after_offset) = message.split_offset();
        if let Some(axes) = Axes::from_message(after_offset) {
            self.header.axes = Some(axes);
        }
        Some(message)
    }

    fn parse_sample(&mut self, time: &str, columns: &str, ending: Ending) -> Option<Sample> {
        let written_ms = number(time)?;
        let words = columns.split_whitespace().count();
        // A file that was cut may end in the middle of a number.
        if ending == Ending::EndOfFile && self.last_sample.is_some_and(|last| words < last.words) {
            return None;
        }
        let readings = self.parse_readings(columns)?;
        let omitted_ms = if self.is_second_in_millisecond(written_ms) { SAMPLE_INTERVAL_AT_2000_HZ_MS } else { 0.0 };

        self.open_message = None;
        self.is_between_blocks = false;
        self.last_sample = Some(LastSample { written_ms, words, has_flags: has_flags(columns) });
        Some(Sample { written_ms, ms: written_ms + omitted_ms, readings })
    }

    fn parse_readings(&self, columns: &str) -> Option<[Option<Reading>; 2]> {
        let eyes = if self.header.eyes.is_empty() { eyes_by_columns(columns) } else { self.header.eyes };
        let mut words = columns.split_whitespace();
        let mut readings = [None; 2];
        for (reading, &eye) in readings.iter_mut().zip(eyes) {
            let x = sample_value(words.next()?)?;
            let y = sample_value(words.next()?)?;
            let pupil = sample_value(words.next()?)?;
            let at = x.zip(y).map(|(x, y)| self.header.position(x, y));
            *reading = Some(Reading { eye, at, pupil });
        }
        Some(readings)
    }

    /// A 2000 Hz file may give each pair of samples the same whole millisecond.
    fn is_second_in_millisecond(&self, written_ms: f64) -> bool {
        let is_repeated = self.last_sample.is_some_and(|last| last.written_ms == written_ms);
        let may_be_2000_hz = self.header.rate_hz.is_none_or(|rate_hz| rate_hz > ONE_SAMPLE_PER_MS_HZ);
        is_repeated && written_ms.fract() == 0.0 && may_be_2000_hz
    }
}

impl<R: Read> Iterator for Reader<R> {
    type Item = Result<Item>;

    fn next(&mut self) -> Option<Result<Item>> {
        self.next_item().transpose()
    }
}

/// The eyes of a file with no header. The flags tell, and without flags the count of numbers does.
fn eyes_by_columns(columns: &str) -> &'static [Eye] {
    let numbers = columns.split_whitespace().take_while(|word| sample_value(word).is_some()).count();
    let flags = columns.split_whitespace().nth(numbers);
    let has_monocular_flags = flags.is_some_and(|flags| flags.len() == MONOCULAR_FLAGS);
    if numbers >= 2 * COLUMNS_PER_EYE && !has_monocular_flags { &[Eye::Left, Eye::Right] } else { &[Eye::Unknown] }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use units::Pixel;

    use super::*;

    fn samples(text: &str) -> Vec<Sample> {
        let mut samples = Vec::new();
        for item in Reader::new(text.as_bytes()) {
            if let Item::Sample(sample) = item.unwrap() {
                samples.push(sample);
            }
        }
        samples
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

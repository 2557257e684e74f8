//! Cuts an ASC file into trials at the task's messages.
//!
//! A log may list trials in another order than they were played, and a gzipped file cannot seek.
//! So one pass copies samples and frame marks to temporary files, and memory holds one trial's marks.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use gaze::RawSample;
use pacman::FRAME_RATE_HZ;
use regex::{Captures, Regex, RegexBuilder};
use units::Pixel;

use super::item::Item;
use super::message::Message;
use super::settings::Settings;
use super::spool::Spool;
use super::summary::Summary;
use super::timing::{Mark, Timing, mean_frame_s, median};

const DEFAULT_TRIAL_PATTERN: &str = "Trial Start";
const DEFAULT_FRAME_PATTERN: &str = r"Frame:\s*(\d+)";
/// The numbers before frame messages are a count of the task's if this share of them rise, over this many steps.
const COUNT_RISES: f64 = 0.9;
const COUNT_STEPS: u64 = 4;
/// A frame's message is seldom sent further than this from its frame.
const LARGEST_OFFSET_MS: u32 = 250;

#[derive(Clone, Debug, Default)]
pub struct Trial {
    pub line: u64,
    pub name: Option<String>,
    pub last_frame: i64,
    /// From its first frame to the start of the next trial, if there is one.
    pub duration_s: Option<f64>,
    /// The seconds that one of its frames takes.
    pub frame_s: f64,
    /// Whether the chosen eye has any gaze from the first frame on, and whether the other has.
    has_gaze: bool,
    other_eye_has_gaze: bool,
    first_frame_time_s: f64,
    /// Its rows in the spools.
    marks: Range<u64>,
    samples: Range<u64>,
}

impl Trial {
    /// The cause, and what to change.
    pub fn why_no_gaze(&self) -> Option<&'static str> {
        if self.has_gaze {
            None
        } else if self.other_eye_has_gaze {
            Some("only the other eye has any; set --asc-eye or asc.eye to mean, which takes whichever eye is tracked")
        } else if self.samples.is_empty() {
            Some("the tracker was not recording samples")
        } else {
            Some("every sample is lost, whichever eye --asc-eye or asc.eye names")
        }
    }
}

/// The numbers that lead frame messages. Offsets scatter, and a count of the task's own keeps rising.
#[derive(Default)]
struct LeadingNumbers {
    /// The last in this trial.
    last: Option<i32>,
    steps: u64,
    rises: u64,
    largest: u32,
}

impl LeadingNumbers {
    fn add(&mut self, number: i32) {
        self.largest = self.largest.max(number.unsigned_abs());
        if let Some(last) = self.last.replace(number) {
            self.steps += 1;
            self.rises += u64::from(number > last);
        }
    }

    fn are_offsets(&self) -> bool {
        let keeps_rising = self.rises as f64 >= COUNT_RISES * self.steps as f64;
        let is_count = self.steps >= COUNT_STEPS && keeps_rising;
        !is_count
    }
}

pub struct Trials {
    /// Those with a frame, in the order played.
    pub list: Vec<Trial>,
    /// A frame's number, its message's written time, and the offset that may come off that, in milliseconds.
    marks: Spool<3>,
    /// A sample's time in seconds, x, y and pupil, with NaN for what is missing.
    samples: Spool<4>,
    leading: LeadingNumbers,
}

/// What the task's messages look like.
struct Patterns {
    trial: Regex,
    frame: Regex,
}

impl Patterns {
    fn new(settings: &Settings) -> Result<Self> {
        let trial = compile(settings.trial.as_deref().unwrap_or(DEFAULT_TRIAL_PATTERN), "trial")?;
        let frame = compile(settings.frame.as_deref().unwrap_or(DEFAULT_FRAME_PATTERN), "frame")?;
        // The whole match counts as a capture too.
        let has_group = frame.captures_len() > 1;
        ensure!(has_group, "the frame pattern needs a group for the number, as in '{DEFAULT_FRAME_PATTERN}'");
        Ok(Self { trial, frame })
    }
}

fn compile(text: &str, key: &str) -> Result<Regex> {
    let built = RegexBuilder::new(text).case_insensitive(true).build();
    built.with_context(|| format!("--asc-{key} (asc.{key} in the config) is not a regular expression"))
}

/// A pattern's match in a message, and the message's offset. A leading number that the pattern needs is no offset.
fn find<'a>(pattern: &Regex, message: &'a Message) -> Option<(Captures<'a>, i32)> {
    let (offset_ms, rest) = message.split_offset();
    match pattern.captures(rest) {
        Some(found) => Some((found, offset_ms)),
        None => Some((pattern.captures(&message.text)?, 0)),
    }
}

impl Trials {
    pub fn read(path: &Path, settings: &Settings) -> Result<Self> {
        let patterns = Patterns::new(settings)?;
        let mut trials =
            Self { list: Vec::new(), marks: Spool::new()?, samples: Spool::new()?, leading: LeadingNumbers::default() };
        let summary = Summary::read(path, |item, line| match item {
            Item::Sample(sample) => trials.add_sample(settings.gaze(&sample), settings.other_eye_sees(&sample)),
            Item::Message(message) => trials.add_message(&message, line, &patterns),
            Item::Header => Ok(()),
        })?;
        settings.check(path, &summary)?;

        let name = path.display();
        ensure!(
            summary.messages > 0,
            "{name} has no messages to align on; convert the EDF file again with `edf2asc -sg`, and without -s or -ne"
        );
        ensure!(
            !trials.list.is_empty(),
            "{name} has no message that matches '{}'; set --asc-trial or asc.trial",
            patterns.trial
        );
        trials.list.retain(|trial| !trial.marks.is_empty());
        ensure!(
            !trials.list.is_empty(),
            "{name} has no message in a trial that matches '{}'; set --asc-frame or asc.frame",
            patterns.frame
        );
        settings.warn_of(path, &summary);
        if trials.leading.are_offsets() && trials.leading.largest > LARGEST_OFFSET_MS {
            tracing::warn!(
                "{name}: the number before a frame's message is taken as an offset, of up to {} ms; if it is none, \
                start --asc-frame or asc.frame with '^\\d+ '",
                trials.leading.largest
            );
        }
        trials.measure_frame_rates(path)?;
        Ok(trials)
    }

    /// Each trial has its own rate, or the rest of the file's if it has too few marks to tell a pause by.
    fn measure_frame_rates(&mut self, path: &Path) -> Result<()> {
        let mut own_frame_s = Vec::new();
        let mut lone_gaps_frame_s = Vec::new();
        for index in 0..self.list.len() {
            let marks = self.read_marks(index)?;
            let frame_s = mean_frame_s(&marks);
            if marks.len() > 2 {
                own_frame_s.push(frame_s);
            } else {
                own_frame_s.push(None);
                lone_gaps_frame_s.extend(frame_s);
            }
        }
        let measured_frame_s = own_frame_s.iter().flatten().copied().collect();
        let usual_frame_s = median(measured_frame_s).or(median(lone_gaps_frame_s));
        if usual_frame_s.is_none() {
            tracing::warn!(
                "{}: the frame messages do not show the screen's rate, so {FRAME_RATE_HZ} Hz is assumed; have the task \
                send several in each trial",
                path.display()
            );
        }
        for (trial, frame_s) in self.list.iter_mut().zip(own_frame_s) {
            trial.frame_s = frame_s.or(usual_frame_s).unwrap_or(1.0 / FRAME_RATE_HZ);
        }
        Ok(())
    }

    /// One message may both start a trial and mark a frame.
    fn add_message(&mut self, message: &Message, line: u64, patterns: &Patterns) -> Result<()> {
        if let Some((captures, _)) = find(&patterns.trial, message) {
            let name = captures.get(1).map(|name| name.as_str().into());
            self.start_trial(name, message.written_ms / 1e3, line);
        }
        if let Some((captures, offset_ms)) = find(&patterns.frame, message)
            && let Some(digits) = captures.get(1)
        {
            let frame = digits.as_str().trim().parse::<u32>();
            let frame = frame.with_context(|| format!("line {line}: {:?} has no frame number", message.text))?;
            self.add_mark(frame.into(), message.written_ms, offset_ms).with_context(|| format!("line {line}"))?;
        }
        Ok(())
    }

    fn start_trial(&mut self, name: Option<String>, start_s: f64, line: u64) {
        if let Some(previous) = self.list.last_mut() {
            let duration_s = start_s - previous.first_frame_time_s;
            previous.duration_s = (duration_s >= 0.0).then_some(duration_s);
        }
        self.leading.last = None;
        let marks = self.marks.rows()..self.marks.rows();
        let samples = self.samples.rows()..self.samples.rows();
        self.list.push(Trial { line, name, marks, samples, ..Trial::default() });
    }

    fn add_sample(&mut self, sample: RawSample, other_eye_sees: bool) -> Result<()> {
        let Some(trial) = self.list.last_mut() else { return Ok(()) };
        let has_begun = !trial.marks.is_empty();
        if has_begun {
            trial.has_gaze |= sample.at.is_some();
            trial.other_eye_has_gaze |= other_eye_sees;
        }
        self.samples.push(sample_to_row(sample))?;
        trial.samples.end = self.samples.rows();
        Ok(())
    }

    fn add_mark(&mut self, frame: i64, written_ms: f64, offset_ms: i32) -> Result<()> {
        let Some(trial) = self.list.last_mut() else { return Ok(()) };
        let last = trial.last_frame;
        if trial.marks.is_empty() {
            trial.first_frame_time_s = written_ms / 1e3;
        } else if frame == last {
            return Ok(());
        } else {
            ensure!(frame > last, "frame {frame} follows frame {last}, and no trial starts between them");
        }
        trial.last_frame = frame;
        self.marks.push([frame as f64, written_ms, offset_ms.into()])?;
        trial.marks.end = self.marks.rows();
        self.leading.add(offset_ms);
        Ok(())
    }

    fn read_marks(&mut self, index: usize) -> Result<Vec<Mark>> {
        let are_offsets = self.leading.are_offsets();
        let mut marks = Vec::new();
        for row in self.marks.read(self.list[index].marks.clone())? {
            let [frame, written_ms, offset_ms] = row?;
            let ms = if are_offsets { written_ms - offset_ms } else { written_ms };
            marks.push(Mark { frame, t_s: ms / 1e3 });
        }
        Ok(marks)
    }

    /// When a trial's frames were shown, and its samples, both on the tracker's clock.
    pub fn load(&mut self, index: usize) -> Result<(Timing, impl Iterator<Item = Result<RawSample>> + use<>)> {
        let Trial { samples, frame_s, .. } = self.list[index].clone();
        let timing = Timing::new(self.read_marks(index)?, frame_s);
        let rows = self.samples.read(samples)?;
        Ok((timing, rows.map(|row| row.map(row_to_sample))))
    }
}

fn sample_to_row(sample: RawSample) -> [f64; 4] {
    let Pixel(x, y) = sample.at.unwrap_or(Pixel(f64::NAN, f64::NAN));
    [sample.t, x, y, sample.pupil.unwrap_or(f64::NAN)]
}

fn row_to_sample([t, x, y, pupil]: [f64; 4]) -> RawSample {
    let at = if x.is_nan() { None } else { Some(Pixel(x, y)) };
    let pupil = if pupil.is_nan() { None } else { Some(pupil) };
    RawSample { t, at, pupil }
}

//! Cuts an ASC file into trials at the task's messages.
//!
//! A log may list trials in another order than they were played, and a gzipped file cannot seek.
//! So one pass copies samples and frame marks to temporary files, and memory holds one trial's marks.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use gaze::RawSample;
use pacman::FRAME_RATE;
use regex::{Captures, Regex, RegexBuilder};
use units::Pixel;

use super::message::Message;
use super::timing::{Mark, Timing, mean_frame_s, median};
use super::{Item, Settings, Summary};

const TRIAL: &str = "Trial Start";
const FRAME: &str = r"Frame:\s*(\d+)";
const SPOOLING: &str = "cannot use a temporary file for its samples; TMPDIR names the folder";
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
    pub seconds: Option<f64>,
    /// The seconds that one of its frames takes.
    pub frame_s: f64,
    /// Whether the chosen eye has any gaze from the first frame on, and whether the other has.
    has_gaze: bool,
    other_eye_has_gaze: bool,
    first_frame_t: f64,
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
        self.steps < COUNT_STEPS || (self.rises as f64) < COUNT_RISES * self.steps as f64
    }
}

/// Rows of `N` numbers in a temporary file.
struct Spool<const N: usize> {
    file: BufWriter<File>,
    rows: u64,
}

impl<const N: usize> Spool<N> {
    fn new() -> Result<Self> {
        Ok(Self { file: BufWriter::new(tempfile::tempfile().context(SPOOLING)?), rows: 0 })
    }

    /// Returns how many rows there now are.
    fn push(&mut self, row: [f64; N]) -> Result<u64> {
        self.file.write_all(bytemuck::cast_slice(&row)).context(SPOOLING)?;
        self.rows += 1;
        Ok(self.rows)
    }

    /// The rows are good until the next call, which moves the file's position.
    fn read(&mut self, rows: Range<u64>) -> Result<impl Iterator<Item = Result<[f64; N]>> + use<N>> {
        self.file.seek(SeekFrom::Start(rows.start * size_of::<[f64; N]>() as u64)).context(SPOOLING)?;
        let mut file = BufReader::new(self.file.get_ref().try_clone()?);
        Ok(rows.map(move |_| {
            let mut row = [0.0; N];
            file.read_exact(bytemuck::cast_slice_mut(&mut row)).context(SPOOLING).map(|()| row)
        }))
    }
}

pub struct Trials {
    /// Those with a frame, in the order played.
    pub list: Vec<Trial>,
    /// A frame's number, its message's written time, and the offset that may come off that, in milliseconds.
    marks: Spool<3>,
    samples: Spool<4>,
    leading: LeadingNumbers,
}

fn pattern(text: &str, key: &str) -> Result<Regex> {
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
        let start = pattern(settings.trial.as_deref().unwrap_or(TRIAL), "trial")?;
        let frame = pattern(settings.frame.as_deref().unwrap_or(FRAME), "frame")?;
        ensure!(frame.captures_len() > 1, "the frame pattern needs a group for the number, as in '{FRAME}'");
        let leading = LeadingNumbers::default();
        let mut trials = Self { list: Vec::new(), marks: Spool::new()?, samples: Spool::new()?, leading };
        let summary = Summary::read(path, |item, line| match item {
            Item::Sample(sample) => trials.add_sample(settings.gaze(&sample), settings.other_eye_sees(&sample)),
            Item::Message(message) => {
                if let Some((found, _)) = find(&start, &message) {
                    trials.start(found.get(1).map(|name| name.as_str().into()), message.written_ms / 1e3, line);
                }
                let Some((found, offset_ms)) = find(&frame, &message) else { return Ok(()) };
                let Some(number) = found.get(1) else { return Ok(()) };
                let number = number.as_str().trim().parse::<u32>();
                let number = number.with_context(|| format!("line {line}: {:?} has no frame number", message.text))?;
                trials.add_mark(number.into(), message.written_ms, offset_ms).with_context(|| format!("line {line}"))
            }
            Item::Header => Ok(()),
        })?;
        settings.check(path, &summary)?;

        let name = path.display();
        ensure!(
            summary.messages > 0,
            "{name} has no messages to align on; convert the EDF file again with `edf2asc -sg`, and without -s or -ne"
        );
        ensure!(!trials.list.is_empty(), "{name} has no message that matches '{start}'; set --asc-trial or asc.trial");
        trials.list.retain(|trial| !trial.marks.is_empty());
        ensure!(
            !trials.list.is_empty(),
            "{name} has no message in a trial that matches '{frame}'; set --asc-frame or asc.frame"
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
            own_frame_s.push(frame_s.filter(|_| marks.len() > 2));
            lone_gaps_frame_s.extend(frame_s.filter(|_| marks.len() == 2));
        }
        let usual_frame_s = median(own_frame_s.iter().flatten().copied().collect()).or(median(lone_gaps_frame_s));
        if usual_frame_s.is_none() {
            tracing::warn!(
                "{}: the frame messages do not show the screen's rate, so {FRAME_RATE} Hz is assumed; have the task \
                send several in each trial",
                path.display()
            );
        }
        for (trial, frame_s) in self.list.iter_mut().zip(own_frame_s) {
            trial.frame_s = frame_s.or(usual_frame_s).unwrap_or(1.0 / FRAME_RATE);
        }
        Ok(())
    }

    fn start(&mut self, name: Option<String>, t: f64, line: u64) {
        if let Some(last) = self.list.last_mut() {
            last.seconds = Some(t - last.first_frame_t).filter(|&seconds| seconds >= 0.0);
        }
        self.leading.last = None;
        let [marks, samples] = [self.marks.rows, self.samples.rows].map(|rows| rows..rows);
        self.list.push(Trial { line, name, marks, samples, ..Trial::default() });
    }

    fn add_sample(&mut self, RawSample { t, at, pupil }: RawSample, other_eye_sees: bool) -> Result<()> {
        if let Some(trial) = self.list.last_mut() {
            let has_begun = !trial.marks.is_empty();
            trial.has_gaze |= has_begun && at.is_some();
            trial.other_eye_has_gaze |= has_begun && other_eye_sees;
            let Pixel(x, y) = at.unwrap_or(Pixel(f64::NAN, f64::NAN));
            trial.samples.end = self.samples.push([t, x, y, pupil.unwrap_or(f64::NAN)])?;
        }
        Ok(())
    }

    fn add_mark(&mut self, frame: i64, written_ms: f64, offset_ms: i32) -> Result<()> {
        let Some(trial) = self.list.last_mut() else { return Ok(()) };
        match trial.last_frame {
            _ if trial.marks.is_empty() => trial.first_frame_t = written_ms / 1e3,
            last if frame == last => return Ok(()),
            last => ensure!(frame > last, "frame {frame} follows frame {last}, and no trial starts between them"),
        }
        trial.last_frame = frame;
        trial.marks.end = self.marks.push([frame as f64, written_ms, offset_ms.into()])?;
        self.leading.add(offset_ms);
        Ok(())
    }

    fn read_marks(&mut self, index: usize) -> Result<Vec<Mark>> {
        let are_offsets = self.leading.are_offsets();
        let mut marks = Vec::new();
        for row in self.marks.read(self.list[index].marks.clone())? {
            let [frame, written_ms, offset_ms] = row?;
            let ms = if are_offsets { written_ms - offset_ms } else { written_ms };
            marks.push(Mark { frame, t: ms / 1e3 });
        }
        Ok(marks)
    }

    /// When a trial's frames were shown, and its samples, both on the tracker's clock.
    pub fn load(&mut self, index: usize) -> Result<(Timing, impl Iterator<Item = Result<RawSample>> + use<>)> {
        let Trial { samples, frame_s, .. } = self.list[index].clone();
        let timing = Timing::new(self.read_marks(index)?, frame_s);
        let known = |value: f64| Some(value).filter(|value| !value.is_nan());
        let sample =
            move |[t, x, y, pupil]: [f64; 4]| RawSample { t, at: known(x).map(|x| Pixel(x, y)), pupil: known(pupil) };
        Ok((timing, self.samples.read(samples)?.map(move |row| row.map(sample))))
    }
}

//! Cuts an ASC file into trials at the task's messages.
//!
//! A log may list trials in another order than they were played, and a gzipped file cannot seek.
//! So one pass copies samples and frame marks to temporary files, and memory holds one trial's marks.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use regex::{Regex, RegexBuilder};

use super::{Item, Settings, Summary};
use crate::gaze::Pixel;
use crate::wire::GazeSample;

const TRIAL: &str = "Trial Start";
const FRAME: &str = r"Frame:\s*(\d+)";
const SPOOLING: &str = "cannot use a temporary file for its samples; TMPDIR names the folder";

/// A frame's number, and the tracker's time of it in seconds.
pub type Mark = [f64; 2];

#[derive(Clone, Debug, Default)]
pub struct Trial {
    pub line: u64,
    pub name: Option<String>,
    pub last_frame: i64,
    /// From its first frame to the start of the next trial, if there is one.
    pub seconds: Option<f64>,
    first_frame_t: f64,
    marks: Range<u64>,
    samples: Range<u64>,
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
    marks: Spool<2>,
    samples: Spool<4>,
}

fn pattern(text: &str, key: &str) -> Result<Regex> {
    let built = RegexBuilder::new(text).case_insensitive(true).build();
    built.with_context(|| format!("--asc-{key} (asc.{key} in the config) is not a regular expression"))
}

impl Trials {
    pub fn read(path: &Path, settings: &Settings) -> Result<Self> {
        let start = pattern(settings.trial.as_deref().unwrap_or(TRIAL), "trial")?;
        let frame = pattern(settings.frame.as_deref().unwrap_or(FRAME), "frame")?;
        ensure!(frame.captures_len() > 1, "the frame pattern needs a group for the number, as in '{FRAME}'");
        let mut trials = Self { list: Vec::new(), marks: Spool::new()?, samples: Spool::new()? };
        let summary = Summary::read(path, |item, line| match item {
            Item::Sample(sample) => trials.add_sample(settings.gaze(&sample)),
            Item::Message { ms, text } => {
                if let Some(found) = start.captures(&text) {
                    trials.start(found.get(1).map(|name| name.as_str().into()), ms / 1e3, line);
                }
                let Some(number) = frame.captures(&text).and_then(|found| found.get(1)) else { return Ok(()) };
                let number: u32 = number
                    .as_str()
                    .trim()
                    .parse()
                    .with_context(|| format!("line {line}: {text:?} has no frame number"))?;
                trials.add_mark(number.into(), ms / 1e3).with_context(|| format!("line {line}"))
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
        Ok(trials)
    }

    fn start(&mut self, name: Option<String>, t: f64, line: u64) {
        if let Some(last) = self.list.last_mut() {
            last.seconds = Some(t - last.first_frame_t).filter(|&seconds| seconds >= 0.0);
        }
        let [marks, samples] = [self.marks.rows, self.samples.rows].map(|rows| rows..rows);
        self.list.push(Trial { line, name, marks, samples, ..Trial::default() });
    }

    fn add_sample(&mut self, GazeSample { t, at, pupil }: GazeSample) -> Result<()> {
        if let Some(trial) = self.list.last_mut() {
            let Pixel(x, y) = at.unwrap_or(Pixel(f64::NAN, f64::NAN));
            trial.samples.end = self.samples.push([t, x, y, pupil.unwrap_or(f64::NAN)])?;
        }
        Ok(())
    }

    fn add_mark(&mut self, frame: i64, t: f64) -> Result<()> {
        let Some(trial) = self.list.last_mut() else { return Ok(()) };
        match trial.last_frame {
            _ if trial.marks.is_empty() => trial.first_frame_t = t,
            last if frame == last => return Ok(()),
            last => ensure!(frame > last, "frame {frame} follows frame {last}, and no trial starts between them"),
        }
        (trial.last_frame, trial.marks.end) = (frame, self.marks.push([frame as f64, t])?);
        Ok(())
    }

    /// A trial's marks, of which there is at least one, and its samples on the tracker's clock.
    pub fn load(&mut self, index: usize) -> Result<(Vec<Mark>, impl Iterator<Item = Result<GazeSample>> + use<>)> {
        let Trial { marks, samples, .. } = self.list[index].clone();
        let known = |value: f64| Some(value).filter(|value| !value.is_nan());
        let sample =
            move |[t, x, y, pupil]: [f64; 4]| GazeSample { t, at: known(x).map(|x| Pixel(x, y)), pupil: known(pupil) };
        Ok((
            self.marks.read(marks)?.collect::<Result<_>>()?,
            self.samples.read(samples)?.map(move |row| row.map(sample)),
        ))
    }
}

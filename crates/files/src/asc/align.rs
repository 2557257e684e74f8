//! Puts an ASC file's samples on a lab log's clock, between its frames.
//!
//! A log has no times of its own: its clock counts frames at [`FRAME_RATE_HZ`], whatever the screen did. So a sample
//! goes from the tracker's time to a frame, by [`super::timing`], and from there to game time:
//!
//! ```text
//! game time = start_s + (frame(t) − first_frame) / FRAME_RATE_HZ
//! ```
//!
//! Here `first_frame` and `start_s` are the number and the game time of the trial's first row. Samples from before
//! that row, or from a pause in the game, are left out. After the last row, gaze runs on for [`WINDOW_S`].
//!
//! The task's own files have the time of each flip, and their samples go straight to that clock, by [`super::flips`].

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::path::Path;

use anyhow::{Context, Result};
use gaze::RawSample;
use pacman::FRAME_RATE_HZ;
use predictor::Input;
use predictor::attention::WINDOW_S;
use units::{Arrival, Label};

use super::batch::{Clock, next_batch};
use super::flips::FlipClock;
use super::pairing::{LogTrial, pair};
use super::settings::Settings;
use super::trials::{Trial, Trials};
use crate::lablog::Row;
use crate::session::{Log, Step, warn_once};

type Stream<T> = Peekable<Box<dyn Iterator<Item = Result<T>>>>;

fn stream<T>(items: impl Iterator<Item = Result<T>> + 'static) -> Stream<T> {
    let boxed: Box<dyn Iterator<Item = Result<T>>> = Box::new(items);
    boxed.peekable()
}

/// A log's frames, with the tracker's gaze between them.
pub struct Aligned {
    rows: Stream<Row>,
    tracker_trials: Trials,
    /// For each of the log's trials to come, its place in `tracker_trials`.
    places: std::vec::IntoIter<Option<usize>>,
    /// For each of them, its flip times. They are empty for a table.
    flips_s: std::vec::IntoIter<Vec<f64>>,
    trial: Option<Label>,
    /// What is left of the trial's gaze, in game time.
    samples: Stream<RawSample>,
    /// The gaze before this game time comes before the next row.
    gaze_until_s: f64,
}

impl Aligned {
    pub fn open(log: &Log, asc: &Path, settings: &Settings) -> Result<Self> {
        let tracker_trials = Trials::read(asc, settings)?;
        let (log_trials, flips_s) = log_trials(log)?;
        let places = pair(&log_trials, &tracker_trials.list)
            .with_context(|| format!("cannot align {} with {}", asc.display(), log.path.display()))?;
        let paired = places.iter().flatten().map(|&place| &tracker_trials.list[place]);
        warn_of_blind_trials(asc, paired);
        Ok(Self {
            rows: stream(log.rows()?),
            flips_s: flips_s.into_iter(),
            tracker_trials,
            places: places.into_iter(),
            trial: None,
            samples: stream(std::iter::empty()),
            gaze_until_s: 0.0,
        })
    }

    pub fn next_step(&mut self) -> Result<Option<Step>> {
        if let Some(gaze) = next_batch(&mut self.samples, self.gaze_until_s, Clock::Game)? {
            return Ok(Some(gaze));
        }
        let Some(row) = self.rows.next() else { return Ok(None) };
        let Row { frame, number, .. } = row?;
        let frame_time_s = frame.t.0;
        if self.trial.as_ref() != Some(&frame.trial) {
            self.trial = Some(frame.trial.clone());
            self.samples = self.next_trial_gaze(frame_time_s, number)?;
        }
        self.gaze_until_s = match self.rows.peek() {
            Some(Ok(next)) if next.frame.trial == frame.trial => next.frame.t.0,
            Some(Ok(next)) => next.frame.t.0.min(frame_time_s + WINDOW_S),
            _ => frame_time_s + WINDOW_S,
        };
        Ok(Some(Step::Input(Arrival::from_seconds(frame_time_s), Input::Frame(frame))))
    }

    /// The next trial's gaze in game time, from its first row on.
    fn next_trial_gaze(&mut self, start_s: f64, first_frame: i64) -> Result<Stream<RawSample>> {
        let flips_s = self.flips_s.next().unwrap_or_default();
        let Some(place) = self.places.next().flatten() else { return Ok(stream(std::iter::empty())) };
        let (timing, samples) = self.tracker_trials.load(place)?;
        if !flips_s.is_empty() {
            let Some(clock) = FlipClock::fit(&timing.marks, &flips_s) else {
                let line = self.tracker_trials.list[place].line;
                warn_once(format!(
                    "the frame messages of the ASC file's trial at line {line} do not keep time with the game's flips, \
                     so that life gets no gaze; are the files from one session?"
                ));
                return Ok(stream(std::iter::empty()));
            };
            let samples =
                samples.map(move |sample| sample.map(|sample| RawSample { t: clock.game_s(sample.t), ..sample }));
            return Ok(stream(samples.filter(move |sample| !sample.as_ref().is_ok_and(|sample| sample.t < start_s))));
        }
        let in_game_time = move |sample: RawSample| {
            let frame = timing.frame_at(sample.t)?;
            let since_start_s = (frame - first_frame as f64) / FRAME_RATE_HZ;
            (since_start_s >= 0.0).then_some(RawSample { t: start_s + since_start_s, ..sample })
        };
        let samples = samples.filter_map(move |sample| sample.map(&in_game_time).transpose());
        Ok(stream(samples))
    }
}

/// The log's trials, and the flip times of each.
fn log_trials(log: &Log) -> Result<(Vec<LogTrial>, Vec<Vec<f64>>)> {
    let mut trials: Vec<LogTrial> = Vec::new();
    let mut flips_s: Vec<Vec<f64>> = Vec::new();
    let has_flip_times = log.has_flip_times();
    for row in log.rows()? {
        let Row { frame, number, .. } = row?;
        let name = frame.trial.to_string();
        match trials.last_mut() {
            Some(trial) if trial.name == name => trial.last_frame = number,
            _ => {
                trials.push(LogTrial { name, first_frame: number, last_frame: number });
                flips_s.push(Vec::new());
            }
        }
        if has_flip_times {
            flips_s[trials.len() - 1].push(frame.t.0);
        }
    }
    Ok((trials, flips_s))
}

/// Names the cause where a trial of the log gets no gaze from the tracker's.
fn warn_of_blind_trials<'a>(asc: &Path, paired: impl Iterator<Item = &'a Trial>) {
    let mut lines_by_cause: BTreeMap<&str, Vec<u64>> = BTreeMap::new();
    for trial in paired {
        if let Some(cause) = trial.why_no_gaze() {
            lines_by_cause.entry(cause).or_default().push(trial.line);
        }
    }
    for (cause, lines) in lines_by_cause {
        let first_line = lines.iter().min().unwrap_or(&0);
        let name = asc.display();
        tracing::warn!(
            "{name}: no gaze in {} of the log's trials, the first at line {first_line}: {cause}",
            lines.len()
        );
    }
}

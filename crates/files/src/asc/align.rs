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
use super::pairing::{LogTrial, pair};
use super::settings::Settings;
use super::trials::{Trial, Trials};
use crate::lablog::Row;
use crate::session::{self, Step};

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
    trial: Option<Label>,
    /// What is left of the trial's gaze, in game time.
    samples: Stream<RawSample>,
    /// The gaze before this game time comes before the next row.
    gaze_until_s: f64,
}

impl Aligned {
    pub fn open(log: &Path, asc: &Path, settings: &Settings) -> Result<Self> {
        let tracker_trials = Trials::read(asc, settings)?;
        let places = pair(&log_trials(log)?, &tracker_trials.list)
            .with_context(|| format!("cannot align {} with {}", asc.display(), log.display()))?;
        let paired = places.iter().flatten().map(|&place| &tracker_trials.list[place]);
        warn_of_blind_trials(asc, paired);
        Ok(Self {
            rows: stream(session::log_rows(log)?),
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
            _ => frame_time_s + WINDOW_S,
        };
        Ok(Some(Step::Input(Arrival::from_seconds(frame_time_s), Input::Frame(frame))))
    }

    /// The next trial's gaze in game time, from its first row on.
    fn next_trial_gaze(&mut self, start_s: f64, first_frame: i64) -> Result<Stream<RawSample>> {
        let Some(place) = self.places.next().flatten() else { return Ok(stream(std::iter::empty())) };
        let (timing, samples) = self.tracker_trials.load(place)?;
        let in_game_time = move |sample: RawSample| {
            let frame = timing.frame_at(sample.t)?;
            let since_start_s = (frame - first_frame as f64) / FRAME_RATE_HZ;
            (since_start_s >= 0.0).then_some(RawSample { t: start_s + since_start_s, ..sample })
        };
        let samples = samples.filter_map(move |sample| sample.map(&in_game_time).transpose());
        Ok(stream(samples))
    }
}

fn log_trials(log: &Path) -> Result<Vec<LogTrial>> {
    let mut trials: Vec<LogTrial> = Vec::new();
    for row in session::log_rows(log)? {
        let Row { frame, number, .. } = row?;
        let name = frame.trial.to_string();
        match trials.last_mut() {
            Some(trial) if trial.name == name => trial.last_frame = number,
            _ => trials.push(LogTrial { name, first_frame: number, last_frame: number }),
        }
    }
    Ok(trials)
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

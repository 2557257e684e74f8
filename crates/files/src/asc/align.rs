//! Puts an ASC file's samples on a lab log's clock, between its frames.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::path::Path;

use anyhow::{Context, Result};
use gaze::RawSample;
use pacman::FRAME_RATE;
use predictor::Input;
use predictor::attention::WINDOW_S;
use units::{Arrival, Label};

use super::Settings;
use super::pairing::{LogTrial, pair};
use super::play::batch;
use super::trials::{Trial, Trials};
use crate::lablog::Row;
use crate::session::{self, Step};

type Stream<T> = Peekable<Box<dyn Iterator<Item = Result<T>>>>;

fn stream<T>(items: impl Iterator<Item = Result<T>> + 'static) -> Stream<T> {
    (Box::new(items) as Box<dyn Iterator<Item = _>>).peekable()
}

pub struct Aligned {
    rows: Stream<Row>,
    trials: Trials,
    /// For each of the log's trials to come, its place in `trials`.
    places: std::vec::IntoIter<Option<usize>>,
    trial: Option<Label>,
    /// What is left of the trial's gaze, in game time, and how much of it comes before the next row.
    samples: Stream<RawSample>,
    until: f64,
}

impl Aligned {
    pub fn open(log: &Path, asc: &Path, settings: &Settings) -> Result<Self> {
        let trials = Trials::read(asc, settings)?;
        let places = pair(&log_trials(log)?, &trials.list)
            .with_context(|| format!("cannot align {} with {}", asc.display(), log.display()))?;
        warn_of_blind_trials(asc, places.iter().flatten().map(|&place| &trials.list[place]));
        let (rows, samples) = (stream(session::log_rows(log)?), stream(std::iter::empty()));
        Ok(Self { rows, trials, places: places.into_iter(), trial: None, samples, until: 0.0 })
    }

    pub fn next_step(&mut self) -> Result<Option<Step>> {
        if let Some(gaze) = batch(&mut self.samples, self.until, true)? {
            return Ok(Some(gaze));
        }
        let Some(Row { frame, number, .. }) = self.rows.next().transpose()? else { return Ok(None) };
        if self.trial.as_ref() != Some(&frame.trial) {
            self.trial = Some(frame.trial.clone());
            self.samples = self.trial_gaze(frame.t.0, number)?;
        }
        self.until = match self.rows.peek() {
            Some(Ok(next)) if next.frame.trial == frame.trial => next.frame.t.0,
            _ => frame.t.0 + WINDOW_S,
        };
        Ok(Some(Step::Input(Arrival::from_seconds(frame.t.0), Input::Frame(frame))))
    }

    /// The next trial's gaze, from its first row, which is frame `number` at `start`.
    fn trial_gaze(&mut self, start: f64, number: i64) -> Result<Stream<RawSample>> {
        let Some(place) = self.places.next().flatten() else { return Ok(stream(std::iter::empty())) };
        let (timing, samples) = self.trials.load(place)?;
        let in_game_time = move |sample: RawSample| {
            let since = (timing.frame_at(sample.t)? - number as f64) / FRAME_RATE;
            (since >= 0.0).then_some(RawSample { t: start + since, ..sample })
        };
        Ok(stream(samples.filter_map(move |sample| sample.map(&in_game_time).transpose())))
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

//! Puts an ASC file's samples on a lab log's clock, between its frames.

use std::iter::Peekable;
use std::path::Path;

use anyhow::{Context, Result};

use super::Settings;
use super::pairing::{LogTrial, pair};
use super::play::batch;
use super::trials::{Mark, Trials};
use crate::attention::WINDOW_S;
use crate::files::lablog::Row;
use crate::files::session::{self, Step};
use crate::game::Label;
use crate::gaze::Arrival;
use crate::predictor::Input;
use crate::sim::FRAME_RATE;
use crate::wire::{GazeSample, Message};

/// Between two marks, more time than this beyond what their frames take is a pause in the game.
const PAUSE_S: f64 = 0.025;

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
    samples: Stream<GazeSample>,
    until: f64,
}

impl Aligned {
    pub fn open(log: &Path, asc: &Path, settings: &Settings) -> Result<Self> {
        let trials = Trials::read(asc, settings)?;
        let places = pair(&log_trials(log)?, &trials.list)
            .with_context(|| format!("cannot align {} with {}", asc.display(), log.display()))?;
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
        Ok(Some(Step::Input(Arrival::from_seconds(frame.t.0), Input::Message(Message::Frame(frame)))))
    }

    /// The next trial's gaze, from its first row, which is frame `number` at `start`.
    fn trial_gaze(&mut self, start: f64, number: i64) -> Result<Stream<GazeSample>> {
        let Some(place) = self.places.next().flatten() else { return Ok(stream(std::iter::empty())) };
        let (marks, samples) = self.trials.load(place)?;
        let in_game_time = move |sample: GazeSample| {
            let since = (frame_at(&marks, sample.t)? - number as f64) / FRAME_RATE;
            (since >= 0.0).then_some(GazeSample { t: start + since, ..sample })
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

/// The frame, with its fraction, at the tracker's time `t`. `None` in a pause, for which a log's clock has no room.
fn frame_at(marks: &[Mark], t: f64) -> Option<f64> {
    let after = marks.partition_point(|&[_, marked]| marked <= t);
    let [frame, marked] = marks[after.saturating_sub(1)];
    let steady = frame + (t - marked) * FRAME_RATE;
    match marks.get(after).filter(|_| after > 0) {
        None => Some(steady),
        Some(&[next, then]) if then - marked > 1.02 * (next - frame) / FRAME_RATE + PAUSE_S => {
            (steady < next).then_some(steady)
        }
        Some(&[next, then]) => Some(frame + (next - frame) * (t - marked) / (then - marked)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_follows_the_marks_and_skips_a_pause() {
        // The screen runs 1% slow, then the game stands still for two seconds.
        let marks = [[1.0, 10.0], [61.0, 11.01], [121.0, 14.01]];
        let frames =
            [9.5, 10.505, 11.51, 13.0, 14.51].map(|t| frame_at(&marks, t).map(|frame| (frame * 1e3).round() / 1e3));
        assert_eq!(frames, [Some(-29.0), Some(31.0), Some(91.0), None, Some(151.0)]);
    }
}

//! A prediction from when it is published until its outcome is known.
//!
//! The outcome needs two things, which come in either order: the gaze of the window, and the end of the approach.

use gaze::{DriftEstimate, GazeView, History, Sample};
use pacman::{ApproachEnd, TILES, Tile};
use units::{Arrival, GameTime, Label, Point};

use super::trace::Traced;
use crate::attention::{Map, Shares, TargetMap, WINDOW_S};
use crate::output::Outcome;

/// Gaze that has been silent for this long is not waited for.
const GAZE_SILENCE_S: f64 = 0.25;
/// Gaze that keeps coming is waited for until it is this far behind the frames.
const GAZE_LAG_S: f64 = 5.0;
/// With no input at all, a window closes this long after it should have.
const SILENCE_S: f64 = 1.5;

/// What the window's gaze showed.
#[derive(Clone)]
pub struct Measured {
    pub looking: Shares,
    pub looking_raw: Option<Shares>,
    pub valid_s: f64,
    pub bits: Option<f64>,
}

#[derive(Clone)]
pub struct Window {
    pub approach: u64,
    pub attention_seq: u64,
    pub trial: Label,
    pub start: GameTime,
    /// `forecast_tracker`, the targets and the drift, as they were at the prediction.
    pub forecast: Map,
    pub targets: TargetMap,
    pub drift: DriftEstimate,
    pub measured: Option<Measured>,
    pub end: Option<ApproachEnd>,
    pub traced: Option<Box<Traced>>,
}

impl Window {
    pub fn is_whole(&self) -> bool {
        self.forecast.len() == TILES
    }

    pub fn take_end(&mut self, end: ApproachEnd) {
        if end.number == self.approach {
            self.end = Some(end);
        }
    }

    fn expiry(&self) -> GameTime {
        self.start + WINDOW_S
    }

    /// How long both inputs must be silent, after a frame at `frame_t`, for the window to close.
    fn patience_s(&self, frame_t: GameTime) -> f64 {
        (self.expiry() - frame_t).clamp(0.0, WINDOW_S) + SILENCE_S
    }

    /// Whether all the window's gaze has come, or never will. The newest frame is of `frame_t`, and `came` then.
    pub fn has_all_gaze(&self, now: Arrival, frame_t: GameTime, came: Arrival, gaze: &GazeView) -> bool {
        let gaze_silence_s = gaze.last_heard().map_or(f64::INFINITY, |heard| now.since(heard));
        let frame_silence_s = now.since(came);
        let allowed_lag_s = if gaze_silence_s > GAZE_SILENCE_S { 0.0 } else { GAZE_LAG_S };

        let gaze_has_passed = gaze.history.newest().is_some_and(|newest| newest > self.expiry());
        let frames_have_passed = frame_t - self.expiry() > allowed_lag_s;
        let all_is_silent = frame_silence_s.min(gaze_silence_s) > self.patience_s(frame_t);
        gaze_has_passed || frames_have_passed || all_is_silent || frame_silence_s > GAZE_LAG_S
    }

    /// When silence alone will make [`Self::has_all_gaze`] true.
    pub fn deadline(&self, frame_t: GameTime, came: Arrival, gaze: &GazeView) -> Option<Arrival> {
        if self.measured.is_some() {
            return None;
        }
        let gaze_heard = gaze.last_heard().unwrap_or_default();
        let all_is_silent = came.max(gaze_heard).just_after(self.patience_s(frame_t));
        let mut deadline = all_is_silent.min(came.just_after(GAZE_LAG_S));
        if frame_t > self.expiry() {
            deadline = deadline.min(gaze_heard.just_after(GAZE_SILENCE_S));
        }
        Some(deadline)
    }

    /// Scores the window on the gaze that there is, unless that has been done.
    pub fn measure(&mut self, history: &History) {
        if self.measured.is_some() {
            return;
        }
        let samples = || history.between(self.start, self.start + WINDOW_S);
        let looking = |drift: DriftEstimate| {
            let on_grid = |sample: &Sample| Some((Tile::containing(drift.remove(sample.at)).index()?, sample.seconds));
            self.targets.shares(samples().filter_map(on_grid))
        };
        // From +0, since the sum of nothing is −0.
        let valid_s = samples().fold(0.0, |sum, sample| sum + sample.seconds);
        self.measured = Some(Measured {
            looking: looking(self.drift),
            looking_raw: Some(looking(DriftEstimate::fixed(Point::default()))),
            valid_s: valid_s.min(WINDOW_S),
            bits: self.forecast.bits(samples().map(|sample| Tile::containing(sample.at))),
        });
        if let Some(traced) = &mut self.traced {
            traced.take_gaze(history);
        }
    }

    /// `None` until the window has been measured and the approach has ended.
    pub fn outcome(&self, seq: u64) -> Option<Outcome> {
        let measured = self.measured.as_ref()?;
        let end = self.end?;
        Some(Outcome {
            seq,
            attention_seq: self.attention_seq,
            trial: self.trial.clone(),
            end: end.ending,
            direction: end.exit,
            entered_t: end.entered,
            left_t: end.left,
            looking: measured.looking,
            looking_raw: measured.looking_raw,
            gaze_valid_s: measured.valid_s,
            bits: measured.bits,
        })
    }
}

//! The experimenter's hand on the drift: its mode, its limit, and anchors.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Predictor;
use crate::game::{GameTime, HEIGHT, Point, Tile, WIDTH};
use crate::gaze::{Drift, DriftEstimate, DriftMode, History, Pixel, Sample};
use crate::wire::output::DriftStatus;
use crate::wire::{DriftChange, Event, Fixation};

/// A fixation needs steady gaze for this share of its span, and this share of that within `FIXATION_RADIUS` tiles.
const LEAST_STEADY: f64 = 0.3;
const LEAST_NEAR: f64 = 0.8;
const FIXATION_RADIUS: f64 = 1.5;
/// A fixation that ends this long after the newest gaze is on another clock.
const FARTHEST_AHEAD_S: f64 = 5.0;
/// No drift is longer, in tiles.
const LONGEST_OFFSET: f64 = 100.0;

/// The config's `[drift]`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DriftSettings {
    pub mode: DriftMode,
    /// The longest correction that is made.
    pub limit_tiles: Option<f64>,
    /// The drift at the start, if it is known.
    pub offset_tiles: Option<[f64; 2]>,
    pub anchor: Option<AnchorSettings>,
}

/// Each `event` with this label ends a fixation on a known place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AnchorSettings {
    pub label: String,
    pub at_px: Pixel,
    pub seconds: f64,
}

impl DriftSettings {
    pub fn check(&self) -> Result<()> {
        check_sizes(self.limit_tiles, self.offset_tiles).map_err(|error| anyhow::anyhow!("drift.{error}"))?;
        if let Some(AnchorSettings { at_px: Pixel(x, y), seconds, .. }) = self.anchor {
            ensure!(x.is_finite() && y.is_finite(), "drift.anchor.at_px must be finite");
            ensure!((0.05..=10.0).contains(&seconds), "drift.anchor.seconds is {seconds}, and must be from 0.05 to 10");
        }
        Ok(())
    }

    /// The drift before any gaze.
    pub(super) fn start(&self) -> Drift {
        self.offset_tiles.map_or_else(Drift::default, |[x, y]| Drift::known(Point::new(x, y)))
    }
}

fn check_sizes(limit_tiles: Option<f64>, offset_tiles: Option<[f64; 2]>) -> Result<(), String> {
    if limit_tiles.is_some_and(|limit| !(limit.is_finite() && limit > 0.0)) {
        return Err("limit_tiles must be positive; for no correction, set the mode to \"off\"".into());
    }
    if offset_tiles.is_some_and(|[x, y]| !(0.0..=LONGEST_OFFSET).contains(&x.hypot(y))) {
        return Err(format!("offset_tiles must be within {LONGEST_OFFSET} tiles"));
    }
    Ok(())
}

/// A measured fixation on a known place.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Anchor {
    measured: Point,
    target: Point,
    /// The stamp of the sample that completed it. No earlier frame may gain from it.
    known_at: GameTime,
}

/// What commands and events have changed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Calibration {
    /// These two hide the config's.
    mode: Option<DriftMode>,
    limit_tiles: Option<f64>,
    /// A fixation whose gaze is still on its way.
    awaited: Option<Fixation>,
    /// An anchor that waits for the next frame.
    anchor: Option<Anchor>,
    /// Why the last anchor could not be used.
    pub failure: Option<String>,
}

impl Calibration {
    pub fn forget_anchors(&mut self) {
        *self = Self { mode: self.mode, limit_tiles: self.limit_tiles, ..Self::default() };
    }
}

/// The median of the steady gaze in a fixation's span, if it held still.
fn measure(history: &History, fixation: Fixation) -> Result<Point, String> {
    let Fixation { start, end, .. } = fixation;
    let steady: Vec<&Sample> = history.between(start, end).filter(|sample| sample.steady).collect();
    let steady_s: f64 = steady.iter().map(|sample| sample.seconds).sum();
    if steady.is_empty() || steady_s < LEAST_STEADY * (end - start) {
        return Err(format!("there is too little steady gaze from {:.3} to {:.3} s of game time", start.0, end.0));
    }
    let median = |axis: fn(Point) -> f64| {
        let mut values: Vec<f64> = steady.iter().map(|sample| axis(sample.at)).collect();
        *values.select_nth_unstable_by(steady.len() / 2, f64::total_cmp).1
    };
    let centre = Point::new(median(|at| at.x), median(|at| at.y));
    let near = steady.iter().filter(|sample| (sample.at - centre).length() <= FIXATION_RADIUS).count();
    if (near as f64) < LEAST_NEAR * steady.len() as f64 {
        return Err(format!("gaze did not hold still from {:.3} to {:.3} s of game time", start.0, end.0));
    }
    Ok(centre)
}

impl Predictor {
    pub(super) fn drift_mode(&self) -> DriftMode {
        self.memory.calibration.mode.unwrap_or(self.settings.drift.mode)
    }

    pub(super) fn drift_limit(&self) -> Option<f64> {
        self.memory.calibration.limit_tiles.or(self.settings.drift.limit_tiles)
    }

    /// The correction in force.
    pub(super) fn drift(&self) -> DriftEstimate {
        self.allowed(self.memory.learner.drift.estimate())
    }

    /// What the mode and the limit leave of an estimate.
    fn allowed(&self, estimate: DriftEstimate) -> DriftEstimate {
        match self.drift_mode() {
            DriftMode::Off => DriftEstimate::fixed(Point::default()),
            DriftMode::Follow | DriftMode::Frozen => estimate.limited_to(self.drift_limit()),
        }
    }

    /// The correction that the next frame will get, at the maze's centre.
    pub fn drift_status(&self) -> DriftStatus {
        let drift = match self.memory.calibration.anchor {
            Some(anchor) => self.allowed(DriftEstimate::fixed(anchor.measured - anchor.target)),
            None => self.drift(),
        };
        let offset = drift.at(Tile::new(WIDTH as i16 / 2, HEIGHT as i16 / 2).centre());
        DriftStatus {
            mode: self.drift_mode(),
            limit_tiles: self.drift_limit(),
            offset_tiles: [offset.x, offset.y],
            ok: drift.is_settled(),
        }
    }

    /// The `drift` command. An error leaves everything as it was.
    pub(super) fn change_drift(&mut self, change: &DriftChange) -> Result<(), String> {
        check_sizes(change.limit_tiles, change.offset_tiles)?;
        if let Some(fixation) = change.anchor {
            self.take_fixation(fixation).map_err(|error| format!("anchor: {error}"))?;
        }
        let calibration = &mut self.memory.calibration;
        if let Some([x, y]) = change.offset_tiles {
            calibration.forget_anchors();
            self.memory.learner.drift = Drift::known(Point::new(x, y));
        }
        calibration.mode = change.mode.or(calibration.mode);
        calibration.limit_tiles = change.limit_tiles.or(calibration.limit_tiles);
        Ok(())
    }

    /// Takes the event as the end of a fixation, if the config says that it is one.
    pub(super) fn anchor_on(&mut self, event: &Event) {
        let Some(anchor) = self.settings.drift.anchor.as_ref().filter(|anchor| anchor.label == event.label) else {
            return;
        };
        let fixation = Fixation { at_px: anchor.at_px, start: event.t + -anchor.seconds, end: event.t };
        if let Err(failure) = self.take_fixation(fixation) {
            self.memory.calibration.failure = Some(failure);
        }
    }

    /// Measures a fixation now or, if its gaze is still on its way, once that has come.
    fn take_fixation(&mut self, fixation: Fixation) -> Result<(), String> {
        let history = &self.memory.history;
        let newest = history.newest().ok_or("no gaze has been put in game time yet")?;
        if fixation.end - newest > FARTHEST_AHEAD_S {
            return Err(format!("it ends at {:.3} s, and the newest gaze is at {:.3} s", fixation.end.0, newest.0));
        }
        let calibration = &mut self.memory.calibration;
        if newest < fixation.end {
            calibration.awaited = Some(fixation);
            return Ok(());
        }
        let measured = measure(history, fixation)?;
        calibration.forget_anchors();
        calibration.anchor = Some(Anchor {
            measured,
            target: self.settings.screen.point(fixation.at_px),
            known_at: history.first_from(fixation.end).unwrap_or(newest),
        });
        Ok(())
    }

    /// To be called when gaze has come.
    pub(super) fn measure_awaited_fixation(&mut self) {
        let Some(fixation) = self.memory.calibration.awaited.take() else { return };
        if let Err(failure) = self.take_fixation(fixation) {
            self.memory.calibration.failure = Some(failure);
        }
    }

    /// Applies an anchor that was complete before `t`.
    pub(super) fn apply_anchor(&mut self, t: GameTime) {
        if let Some(anchor) = self.memory.calibration.anchor.take_if(|anchor| anchor.known_at < t) {
            self.memory.learner.drift.anchor(anchor.measured, anchor.target);
        }
    }
}

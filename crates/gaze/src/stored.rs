//! As recordings keep it.

use serde::{Deserialize, Serialize};
use units::{Arrival, GameTime, Pixel, Point};

pub use crate::drift::Drift;
pub use crate::{Clocks, DriftEstimate, Exclusions, Glimpse, History};
use crate::{Correction, DriftMode, correction};

/// The parts of the view, which format 1 keeps in several places.
pub struct GazeView {
    pub clocks: Clocks,
    pub history: History,
    pub exclusions: Exclusions,
    pub last_gaze: Option<(f64, Arrival)>,
    pub held: Vec<(GameTime, Glimpse)>,
    pub calibration: Calibration,
    pub drift: Drift,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Calibration {
    mode: Option<DriftMode>,
    limit_tiles: Option<f64>,
    awaited: Option<Fixation>,
    anchor: Option<Anchor>,
    failure: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Fixation {
    at_px: Pixel,
    start: GameTime,
    end: GameTime,
}

#[derive(Serialize, Deserialize)]
struct Anchor {
    measured: Point,
    target: Point,
    known_at: GameTime,
}

impl From<crate::GazeView> for GazeView {
    fn from(live: crate::GazeView) -> Self {
        let Correction { drift, mode, limit_tiles, awaited, anchor, anchor_failure } = live.correction;
        let awaited = awaited.map(|crate::Fixation { at_px, start, end }| Fixation { at_px, start, end });
        let anchor =
            anchor.map(|correction::Anchor { measured, target, known_at }| Anchor { measured, target, known_at });
        Self {
            clocks: live.clocks.into(),
            history: live.history.into(),
            exclusions: live.exclusions.into(),
            last_gaze: live.last_sample,
            held: live.held.into_iter().map(|(t, glimpse)| (t, glimpse.into())).collect(),
            calibration: Calibration { mode, limit_tiles, awaited, anchor, failure: anchor_failure },
            drift: drift.into(),
        }
    }
}

impl From<GazeView> for crate::GazeView {
    fn from(stored: GazeView) -> Self {
        let Calibration { mode, limit_tiles, awaited, anchor, failure } = stored.calibration;
        let awaited = awaited.map(|Fixation { at_px, start, end }| crate::Fixation { at_px, start, end });
        let anchor =
            anchor.map(|Anchor { measured, target, known_at }| correction::Anchor { measured, target, known_at });
        let drift = stored.drift.into();
        Self {
            clocks: stored.clocks.into(),
            history: stored.history.into(),
            exclusions: stored.exclusions.into(),
            correction: Correction { drift, mode, limit_tiles, awaited, anchor, anchor_failure: failure },
            last_sample: stored.last_gaze,
            held: stored.held.into_iter().map(|(t, glimpse)| (t, glimpse.into())).collect(),
        }
    }
}

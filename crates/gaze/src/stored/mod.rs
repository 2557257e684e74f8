//! The view of gaze as recordings keep it, within the `state` record of format 1.
//!
//! **These types are frozen.** Their fields' names, order and nesting are in users' files. The live types may
//! change freely, and then only the conversions here follow. A field may be added, with a `#[serde(default)]`
//! that leaves old files as they were. `format-1.json` shows every field that release 0.1 wrote.
//!
//! Places, times and the drift's mode are stored as the protocol and the config write them, which is frozen too.

mod calibration;
mod clocks;
mod drift;
mod history;
mod saccades;
#[cfg(test)]
mod tests;

use units::{Arrival, Frozen, GameTime};

pub use self::calibration::Calibration;
pub use self::clocks::Clocks;
pub use self::drift::{Drift, DriftEstimate};
pub use self::history::{Exclusions, Glimpse, History};
pub use self::saccades::{Detector, Saccade};
use crate::Correction;

/// The parts of the view, which format 1 keeps in several places.
pub struct GazeView {
    pub clocks: Clocks,
    /// Files from before there was one have none.
    pub detector: Option<Detector>,
    pub history: History,
    pub exclusions: Exclusions,
    pub last_gaze: Option<(f64, Arrival)>,
    pub held: Vec<(GameTime, Glimpse)>,
    pub calibration: Calibration,
    pub drift: Drift,
}

impl From<crate::GazeView> for GazeView {
    fn from(live: crate::GazeView) -> Self {
        let Correction { drift, mode, limit_tiles, awaited, anchor, anchor_failure } = live.correction;
        let calibration = Calibration {
            mode,
            limit_tiles,
            awaited: awaited.map(Into::into),
            anchor: anchor.map(Into::into),
            failure: anchor_failure,
        };
        Self {
            clocks: live.clocks.into(),
            detector: Some(Detector::freeze(live.detector)),
            history: live.history.into(),
            exclusions: live.exclusions.into(),
            last_gaze: live.last_sample,
            held: live.held.into_iter().map(|(t, glimpse)| (t, glimpse.into())).collect(),
            calibration,
            drift: drift.into(),
        }
    }
}

impl From<GazeView> for crate::GazeView {
    fn from(stored: GazeView) -> Self {
        let Calibration { mode, limit_tiles, awaited, anchor, failure } = stored.calibration;
        let correction = Correction {
            drift: stored.drift.into(),
            mode,
            limit_tiles,
            awaited: awaited.map(Into::into),
            anchor: anchor.map(Into::into),
            anchor_failure: failure,
        };
        Self {
            clocks: stored.clocks.into(),
            detector: stored.detector.thaw().unwrap_or_default(),
            history: stored.history.into(),
            exclusions: stored.exclusions.into(),
            correction,
            last_sample: stored.last_gaze,
            held: stored.held.into_iter().map(|(t, glimpse)| (t, glimpse.into())).collect(),
        }
    }
}

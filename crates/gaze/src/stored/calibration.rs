//! What the experimenter has told the drift, in format 1. These types are [frozen](super).

use serde::{Deserialize, Serialize};
use units::{GameTime, Pixel, Point};

use crate::{DriftMode, correction};

/// A [`crate::Correction`] without its drift, which format 1 keeps elsewhere.
#[derive(Default, Serialize, Deserialize)]
pub struct Calibration {
    pub(super) mode: Option<DriftMode>,
    pub(super) limit_tiles: Option<f64>,
    pub(super) awaited: Option<Fixation>,
    pub(super) anchor: Option<Anchor>,
    pub(super) failure: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Fixation {
    at_px: Pixel,
    start: GameTime,
    end: GameTime,
}

impl From<crate::Fixation> for Fixation {
    fn from(live: crate::Fixation) -> Self {
        let crate::Fixation { at_px, start, end } = live;
        Self { at_px, start, end }
    }
}

impl From<Fixation> for crate::Fixation {
    fn from(stored: Fixation) -> Self {
        let Fixation { at_px, start, end } = stored;
        Self { at_px, start, end }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Anchor {
    measured: Point,
    target: Point,
    known_at: GameTime,
}

impl From<correction::Anchor> for Anchor {
    fn from(live: correction::Anchor) -> Self {
        let correction::Anchor { measured, target, known_at } = live;
        Self { measured, target, known_at }
    }
}

impl From<Anchor> for correction::Anchor {
    fn from(stored: Anchor) -> Self {
        let Anchor { measured, target, known_at } = stored;
        Self { measured, target, known_at }
    }
}

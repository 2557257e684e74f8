//! What the experimenter says about the drift, in the config and in commands, and what is reported back.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use units::{GameTime, Pixel, Point};

use super::{Fixation, NoFixation};
use crate::drift::Drift;

const LONGEST_OFFSET_TILES: f64 = 100.0;
/// How long the config's anchoring fixation may be.
const ANCHOR_RANGE_S: RangeInclusive<f64> = 0.05..=10.0;

/// What the experimenter lets the drift do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DriftMode {
    /// It is learned from play.
    #[default]
    Follow,
    /// It stays as it is, until an anchor or a known offset changes it.
    Frozen,
    /// Gaze is taken as the tracker reports it.
    Off,
}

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

/// The `drift` command. What it leaves out stays as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct DriftChange {
    pub mode: Option<DriftMode>,
    pub limit_tiles: Option<f64>,
    pub offset_tiles: Option<[f64; 2]>,
    pub anchor: Option<Fixation>,
}

/// The `drift` of `status`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct DriftStatus {
    pub mode: DriftMode,
    pub limit_tiles: Option<f64>,
    pub offset_tiles: [f64; 2],
    /// Whether the estimate has settled, within the limit.
    pub ok: bool,
}

/// A setting of the drift, or a change to it, that cannot be taken.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DriftError {
    #[error("limit_tiles must be positive; for no correction, set the mode to \"off\"")]
    Limit,
    #[error("offset_tiles must be within {LONGEST_OFFSET_TILES} tiles")]
    Offset,
    #[error("anchor.at_px must be finite")]
    AnchorPlace,
    #[error("anchor.seconds is {0}, and must be from 0.05 to 10")]
    AnchorSeconds(f64),
    #[error("anchor: {0}")]
    Fixation(NoFixation),
}

impl DriftSettings {
    pub fn check(&self) -> Result<(), DriftError> {
        check_sizes(self.limit_tiles, self.offset_tiles)?;
        let Some(AnchorSettings { at_px: Pixel(x, y), seconds, .. }) = self.anchor else { return Ok(()) };
        if !(x.is_finite() && y.is_finite()) {
            return Err(DriftError::AnchorPlace);
        }
        if !ANCHOR_RANGE_S.contains(&seconds) {
            return Err(DriftError::AnchorSeconds(seconds));
        }
        Ok(())
    }

    /// The fixation that an event with this label, at `t`, marks the end of.
    pub fn fixation_ended_by(&self, label: &str, t: GameTime) -> Option<Fixation> {
        let anchor = self.anchor.as_ref().filter(|anchor| anchor.label == label)?;
        Some(Fixation { at_px: anchor.at_px, start: t + -anchor.seconds, end: t })
    }

    pub(super) fn drift_at_start(&self) -> Drift {
        match self.offset_tiles {
            Some([x, y]) => Drift::known(Point::new(x, y)),
            None => Drift::default(),
        }
    }
}

pub(super) fn check_sizes(limit_tiles: Option<f64>, offset_tiles: Option<[f64; 2]>) -> Result<(), DriftError> {
    if limit_tiles.is_some_and(|limit| !(limit.is_finite() && limit > 0.0)) {
        return Err(DriftError::Limit);
    }
    if offset_tiles.is_some_and(|[x, y]| !(0.0..=LONGEST_OFFSET_TILES).contains(&x.hypot(y))) {
        return Err(DriftError::Offset);
    }
    Ok(())
}

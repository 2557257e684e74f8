//! What is said of a saccade, in the tracker's pixels and the game's time.

use outlook::Kind;
use serde::{Deserialize, Serialize};
use units::{GameTime, Label, Pixel};

/// How far a saccade has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Phase {
    Flight,
    Landed,
    /// It turned out to be a blink or noise, or gaze stopped coming.
    Lost,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    /// Counts saccades from 1.
    pub id: u64,
    pub phase: Phase,
    /// The newest sample that went into it, and the newest valid gaze.
    pub t: GameTime,
    pub at_px: Pixel,
    pub onset_t: GameTime,
    pub from_px: Pixel,
    /// The greatest speed so far.
    pub peak_deg_per_s: f64,
    /// Predicted in flight, measured once landed, and `None` once lost.
    pub end: Option<End>,
    /// The trial of the last frame before its onset.
    pub trial: Option<Label>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct End {
    pub t: GameTime,
    pub landing_px: Pixel,
    /// Along x and y.
    pub sd_px: [f64; 2],
    pub amplitude_deg: f64,
    pub aim: Option<Aim>,
}

/// The object that a saccade most likely goes to.
#[derive(Clone, Debug, PartialEq)]
pub struct Aim {
    pub id: Label,
    pub kind: Kind,
    pub chance: f64,
}

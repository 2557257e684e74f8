//! What is kept of one file's outlooks: a few hundred bytes for each.

use std::ops::Range;
use std::sync::Arc;

use files::joined::Conditions;
use outlook::scoring::{Clues, TrueGaze};
use outlook::{Ablation, Kind};
use units::{GameTime, Label};

use super::reliability::Reliability;

const NOTHING: Ablation = Ablation { objects: false, known_kinds: false, learning: false, filter: false };

/// Each with its key in JSON, and its name for people.
pub(super) const ABLATIONS: [(Ablation, &str, &str); 4] = [
    (Ablation { objects: true, ..NOTHING }, "objects", "objects"),
    (Ablation { known_kinds: true, ..NOTHING }, "known_kinds", "known kinds"),
    (Ablation { learning: true, ..NOTHING }, "learning", "learning"),
    (Ablation { filter: true, ..NOTHING }, "filter", "the filter's belief"),
];

pub struct Played {
    /// The outlook model's name.
    pub model: String,
    /// Every trial, chosen or not, in the order played.
    pub labels: Vec<Label>,
    /// Of the chosen trials, as is all that follows.
    pub(super) frames: Vec<Frame>,
    pub(super) trials: Vec<Trial>,
    pub(super) horizons: Vec<Horizon>,
    pub(super) conditions: Arc<Conditions>,
}

impl Played {
    pub fn outlooks(&self) -> usize {
        self.frames.len()
    }

    pub fn horizons_s(&self) -> Vec<f64> {
        self.horizons.iter().map(|horizon| horizon.s).collect()
    }
}

/// Successive frames with one label, on one clock.
pub(super) struct Trial {
    pub label: Label,
    /// How often the game's clock had gone back.
    pub epoch: usize,
    pub frames: Range<usize>,
}

pub(super) struct Frame {
    pub t: GameTime,
    /// Whether the recording has its outlook as stale.
    pub is_stale: bool,
    pub now: Looking,
    /// What `--by` found in its tag.
    pub group: Option<Arc<str>>,
    pub clues: Clues,
}

/// An outlook's `now`.
#[derive(Clone, PartialEq)]
pub(super) enum Looking {
    Lost,
    AtNothing,
    At(Kind),
}

#[derive(Default)]
pub(super) struct Horizon {
    pub s: f64,
    /// One for each frame.
    pub verdicts: Vec<Verdict>,
    pub reliability: Reliability,
    /// In the order of their frames.
    pub rises: Vec<Rise>,
}

/// What came of one forecast.
pub(super) struct Verdict {
    /// Whether an excluded span touches the time from its frame to its horizon.
    pub is_excluded: bool,
    /// `None` where there is no truth.
    pub score: Option<Score>,
}

#[derive(Clone, Copy)]
pub(super) struct Score {
    pub gaze: TrueGaze,
    pub bits: f32,
    /// In the order of [`ABLATIONS`], and NaN if they were skipped.
    pub ablated_bits: [f32; ABLATIONS.len()],
    pub denser_draws: u8,
    pub share_in_likelier_cells: f32,
}

/// A rise in a kind's chance from one outlook to the next, while gaze was not on that kind.
pub(super) struct Rise {
    pub frame: usize,
    pub kind: Kind,
    pub from: f32,
    pub to: f32,
}

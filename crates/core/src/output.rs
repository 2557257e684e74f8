//! What the predictor says. The `wire` crate makes these into the messages of `proto/README.md`.

use intent::Intent;
use outlook::Forecast;
use pacman::{Direction, Ending, Tile};
use units::{GameTime, Label, Note, Pixel, Point};

use crate::attention::{Map, Shares};

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    Attention(Box<Attention>),
    Outcome(Outcome),
    Focus(Focus),
    Outlook(Box<Outlook>),
    Saccade(Box<Saccade>),
}

/// The news of a saccade: in flight, landed or lost.
#[derive(Clone, Debug, PartialEq)]
pub struct Saccade {
    /// Counts reports from 1.
    pub seq: u64,
    pub report: landing::Report,
}

/// The forecast of gaze from one frame of any task.
#[derive(Clone, Debug, PartialEq)]
pub struct Outlook {
    /// Counts outlooks from 1.
    pub seq: u64,
    pub frame_seq: u64,
    pub frame_t: GameTime,
    pub trial: Label,
    pub tag: Option<Note>,
    /// Measured minus true gaze.
    pub drift_px: Pixel,
    pub forecast: Forecast,
    /// That for the junction ahead, in Pac-Man.
    pub intent: Option<Intent>,
}

/// The prediction for one approach to a junction.
#[derive(Clone, Debug, PartialEq)]
pub struct Attention {
    /// Counts predictions from 1.
    pub seq: u64,
    pub frame_seq: u64,
    pub frame_t: GameTime,
    pub trial: Label,
    pub tag: Option<Note>,
    pub junction: Tile,
    pub heading: Direction,
    /// The chance of each exit, in the order of [`Direction::ALL`].
    pub choice: [f64; 4],
    /// The same from all that is known, unless the settings have no player.
    pub intent: Option<Intent>,
    pub rollout: Map,
    pub condensed: Option<Map>,
    /// Where the player will look, and where the tracker will say so.
    pub forecast: Map,
    pub forecast_tracker: Map,
    pub targets: Shares,
    pub peak_px: Pixel,
    /// Measured minus true gaze at the junction, in tiles.
    pub drift: Point,
    pub drift_ok: bool,
    /// The filter's belief in each kind of target, and its particle, from 0.
    pub belief: Vec<f64>,
    pub particle: usize,
    /// Whether recent gaze went into it.
    pub gaze_ok: bool,
}

/// What happened after a prediction.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub seq: u64,
    pub attention_seq: u64,
    pub trial: Label,
    pub end: Ending,
    pub direction: Option<Direction>,
    pub entered_t: Option<GameTime>,
    pub left_t: Option<GameTime>,
    /// The window's gaze, with and without the correction for drift. A state saved by release 0.1 lacks the second.
    pub looking: Shares,
    pub looking_raw: Option<Shares>,
    pub gaze_valid_s: f64,
    /// The forecast's information gain over a uniform guess.
    pub bits: Option<f64>,
}

/// The filter's state after a trial of the feature-learning task.
#[derive(Clone, Debug, PartialEq)]
pub struct Focus {
    pub seq: u64,
    pub game: Label,
    pub id: Option<Label>,
    /// Seconds on each feature, as given or as measured.
    pub looking: Option<Vec<f64>>,
    pub belief: Vec<f64>,
    /// From 0.
    pub particle: usize,
}

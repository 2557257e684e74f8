//! Why the predictor would not do something. Each text is written for the experimenter.

use gaze::DriftError;
use pacman::Misplaced;

/// An input that was not taken. The predictor is as it was before.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    /// The frame names a maze that neither the settings nor a command gave.
    #[error("frame: there is no maze named {name:?}; the mazes are {known:?}")]
    UnknownMaze { name: String, known: Vec<String> },
    /// Pac-Man is where he cannot be, so the frame is of another maze or grid.
    #[error("frame: {problem} of maze {maze:?}")]
    PacmanMisplaced { problem: Misplaced, maze: String },
    /// The frame is older than the last, and nothing shows that the game has restarted.
    #[error("{topic}: seq {seq} is out of order: {last} came before it")]
    OutOfOrder { topic: &'static str, seq: u64, last: u64 },
    /// Two objects of one frame have the same id, so neither could be followed.
    #[error("objects: two objects have the id {id:?}; each needs its own")]
    RepeatedId { id: String },
    /// The trial chooses, or gives an area for, a feature beyond the settings' number.
    #[error("trial: there is no feature {feature}: the config has {features}")]
    NoSuchFeature { feature: usize, features: usize },
    /// The trial's `looking` does not have one value for each feature.
    #[error("trial: looking has {values} values, but the config has {features} features")]
    LookingLength { values: usize, features: usize },
    /// One more maze would pass the limit that bounds memory.
    #[error("the daemon holds at most {most} mazes from commands")]
    TooManyMazes { most: usize },
    /// A change of the drift is out of range, or its fixation did not happen.
    #[error(transparent)]
    Drift(#[from] DriftError),
}

/// A setting is out of its range. The text names its key.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidSettings(pub String);

/// A saved state has sizes that no predictor could have written.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the saved state is damaged")]
pub struct DamagedState;

//! The predictor: inputs and the time go in, predictions and the next deadline come out.
//!
//! It has no socket, file, process, clock or network engine of its own. The daemon, replay, scoring and
//! the tests all drive the one [`Predictor`], so they agree to the bit.
//!
//! - [`attention`] is the mathematics of the forecast.
//! - `junctions`, `intents`, `outlooks`, `saccades` and `feature_task` are the five experiments. All read one [`gaze::GazeView`].
//! - [`diagnosis`] says when input cannot be used, and [`skill`] when a model does not suit the player.
//! - [`stored`] is the predictor's state as recordings keep it.

pub mod attention;
mod continuity;
pub mod diagnosis;
mod feature_task;
mod guesses;
mod input;
mod intents;
mod junctions;
mod outlooks;
pub mod output;
mod predictor;
mod refusal;
mod saccades;
mod settings;
pub mod simulation;
pub mod skill;
mod snapshot;
pub mod stored;
#[cfg(test)]
mod tests;

pub use input::{Area, Event, Input, Looking, ObjectsFrame, PlayerChange, SyncPair, TaskTrial};
pub use junctions::{Case, Counts, Trace};
pub use outlooks::ObjectsStamp;
pub use predictor::Predictor;
pub use refusal::{DamagedState, InvalidSettings, Refusal};
pub use settings::{GazeSettings, Settings, TaskSettings};
pub use snapshot::Snapshot;

/// Where outputs go, each as soon as it is ready.
pub type Sink<'a> = &'a mut dyn FnMut(output::Output);

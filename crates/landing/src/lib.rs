//! The landing: where and when a saccade in flight will end, and on which object. It knows no game.
//!
//! `gaze` detects the saccade. Start at `follower.rs`, which takes each sample through the rest:
//!
//! | file | holds |
//! | --- | --- |
//! | `situation.rs`, `network.rs` | the flight so far as a network's inputs, and that network |
//! | `guess.rs` | **the equations** from its outputs to a landing, with a spread and a time |
//! | `scene.rs`, `gaussian.rs` | how the objects and the outlook move that landing, and which object it is on |
//! | `lessons.rs`, `habits.rs`, `calibration.rs` | what is learned as it runs: the person's main sequence, and its own errors |
//! | `model.rs`, `training.rs` | the model's file, and how it is fitted |
//! | `stored.rs` | the follower as recordings keep it |

mod calibration;
mod follower;
mod gaussian;
mod guess;
mod habits;
mod lessons;
mod model;
mod network;
mod report;
mod scene;
mod situation;
pub mod stored;
#[cfg(test)]
mod tests;
mod training;

pub use follower::{Follower, Sources};
pub use guess::is_in_region;
pub use habits::REST_S;
pub use model::Model;
pub use neural::Plan;
pub use report::{Aim, End, Phase, Report};
pub use scene::Scene;
pub use training::{Examples, Trace, TrainingTask, train};

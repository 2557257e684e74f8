//! The outlook: where gaze will be a moment from now, on every frame of any task. It knows no game.
//!
//! Start at `watcher.rs`, which takes a frame through the rest:
//!
//! | file | holds |
//! | --- | --- |
//! | `eye.rs`, `tracks.rs`, `targets.rs` | what the eye and the objects have just been doing, and which object gaze is on |
//! | `habits.rs`, `focus.rs` | what has been learned of this player, and the particle filter's belief |
//! | `situation.rs` | all of that, as the network's inputs |
//! | `network.rs` | the network |
//! | `mixture.rs` | **the forecast's equations**, from the network's outputs to a distribution of gaze |
//! | `tuning.rs`, `lessons.rs` | how it corrects itself from its own errors, as it runs |
//! | `forecast.rs` | the result, in pixels |
//! | `model.rs`, `examples.rs`, `view.rs`, `training.rs` | the model's file, and how it is fitted |
//! | `scoring/` | how a forecast is scored, and its simple rivals |
//! | `stored.rs` | the watcher as recordings keep it |

mod degrees;
mod examples;
mod eye;
mod focus;
mod forecast;
mod habits;
mod lessons;
mod mixture;
mod model;
mod network;
mod scene;
pub mod scoring;
mod situation;
pub mod stored;
mod targets;
#[cfg(test)]
mod tests;
mod tracks;
mod training;
mod tuning;
mod view;
mod watcher;

pub use degrees::Display;
pub use examples::{Examples, NEAREST_SAMPLE_S};
pub use forecast::{Ahead, Forecast, Gaussian, Now};
pub use habits::MOST_KINDS;
pub use model::{KnownKind, Model};
pub use neural::Plan;
pub use scene::{Kind, MOST_OBJECTS, Object, Scene, Visibility};
pub use situation::Ablation;
pub use targets::{Target, counted_distance_deg};
pub use training::{TrainingTask, train};
pub use watcher::{OutlookSettings, Sources, Watcher};

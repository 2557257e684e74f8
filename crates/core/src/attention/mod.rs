//! From the network's outputs to maps that a rig can act on.
//!
//! - `forecast` has the model of where the player will look, with its equations. Start there.
//! - `situation` is what it is made from, and `weights` lists its parameters.
//! - `targets` says which kind of object a look counts towards.
//! - `condensed` is a table that stands in for the network's attention.
//! - `parameters` is the file that holds everything fitted to a player.

mod condensed;
mod forecast;
mod map;
mod parameters;
mod situation;
mod targets;
mod weights;

pub use condensed::{Condensed, Form, KINDS};
pub use forecast::Forecaster;
pub use map::Map;
pub use parameters::{ModelHashError, Parameters};
pub use situation::{RecentGaze, Situation};
pub use targets::{Shares, Target, TargetMap, TargetRules};
pub use weights::ForecastParameters;

/// How long after its frame a prediction holds.
pub const WINDOW_S: f64 = 0.8;

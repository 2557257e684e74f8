//! From the network's outputs to maps that a rig can act on.

mod condensed;
mod forecast;
mod map;
mod parameters;
mod targets;
mod weights;

pub use condensed::{Condensed, Form, KINDS};
pub use forecast::{Forecaster, RecentGaze, Situation};
pub use map::Map;
pub use parameters::Parameters;
pub use targets::{LinkParameters, Shares, Target, TargetMap};
pub use weights::ForecastParameters;

/// How long after its frame a prediction holds.
pub const WINDOW_S: f64 = 0.8;

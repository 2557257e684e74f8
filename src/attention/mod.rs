//! From the network's outputs to maps that a rig can act on.

mod condensed;
mod forecast;
mod map;
mod parameters;
mod targets;

pub use condensed::Condensed;
pub use forecast::{ForecastParameters, Forecaster, RecentGaze, Situation};
pub use map::Map;
pub use parameters::Parameters;
pub use targets::{LinkParameters, Shares, Target, TargetMap};

/// How long after its frame a prediction holds.
pub const WINDOW_S: f64 = 0.8;

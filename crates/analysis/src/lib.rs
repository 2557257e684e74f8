//! Offline analyses of traced play: the forecast's fit and scores, and the transformer paper's measures.

mod calibration;
pub mod corpus;
pub mod fit;
mod forecasts;
pub mod intents;
mod intervals;
pub mod landing_fit;
mod optimise;
pub mod outlook_fit;
pub mod outlooks;
mod paper;
mod play;
pub mod player_fit;
pub mod report;
mod results;
mod rivals;
pub mod saccades;
mod saliency;
mod split;
mod stats;
mod top_tiles;
mod trial_names;
mod turns;

pub use calibration::calibration;
pub use forecasts::{fit_forecast, forecaster};
pub use intervals::Intervals;
pub use paper::{condensed, cross_correlation, rank_curve};
pub use play::{Plan, Played, play};
pub use results::Section;
pub use rivals::Rivals;
pub use saliency::scores;
pub use split::{Group, Split};
pub use stats::{median, midpoint_median};
pub use top_tiles::top_tiles;
pub use trial_names::TrialNames;
pub use turns::turns;

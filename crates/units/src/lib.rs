//! The few quantities that every other crate speaks of: times, places and labels.

mod label;
mod place;
mod time;

pub use label::{Label, Note};
pub use place::{Pixel, Point};
pub use time::{Arrival, GameTime, TrackerTime};

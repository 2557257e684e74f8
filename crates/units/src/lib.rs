//! The few quantities that every other crate speaks of: times, places and labels. [`Frozen`] is how they store
//! their state.

mod frozen;
mod label;
mod place;
mod time;

pub use frozen::Frozen;
pub use label::{Label, Note};
pub use place::{Pixel, Point};
pub use time::{Arrival, GameTime, TrackerTime};

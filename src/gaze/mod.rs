//! From the tracker's samples to where the player looks: screen geometry, clocks, fixations and drift.

mod clocks;
mod drift;
mod history;
mod screen;
mod warp;

pub use clocks::{Arrival, Clocks, RESTART_S, TrackerTime};
pub use drift::{Drift, DriftEstimate, DriftMode, DriftParameters, Object, View};
pub use history::{Exclusions, Glimpse, History, MOST_REPEATS, Sample};
pub use screen::{Pixel, Screen};

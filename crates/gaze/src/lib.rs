//! From the tracker's samples to where the player looks: the screen, the clocks, fixations and drift.
//!
//! It knows no game. Start at [`GazeView`], which joins the rest:
//!
//! - `screen` turns pixels into tiles, and `clocks` turns the tracker's time into the game's.
//! - `saccades` is the one detector of saccades. `history` keeps recent gaze, and averages fixations into glimpses.
//! - `drift` learns the tracker's error from glimpses. The whole model is at the head of `drift/mod.rs`.
//! - `correction` puts that under the experimenter's control, and `exclusions` keeps spans out of it.
//! - [`stored`] is all of this as recordings keep it.

mod clocks;
mod correction;
mod drift;
mod exclusions;
mod history;
mod saccades;
mod screen;
pub mod stored;
mod view;

pub use clocks::{Clocks, RESTART_S};
pub use correction::{
    AnchorSettings, Correction, DriftChange, DriftError, DriftMode, DriftSettings, DriftStatus, Fixation, NoFixation,
};
pub use drift::{DriftEstimate, DriftParameters, Object, Scene};
pub use exclusions::Exclusions;
pub use history::{Glimpse, History, MOST_REPEATS, Sample};
pub use saccades::{Change, Detector, LONGEST_PERIOD_S, Motion, SLOWEST_HZ, Saccade, SaccadeSettings, Trail};
pub use screen::{Scale, Screen};
pub use view::{Batch, GazeView, RawSample, Rules};

//! From the tracker's samples to where the player looks: the screen, the clocks, fixations and drift.
//!
//! It knows no game. Start at [`GazeView`], which joins the rest.

mod clocks;
mod correction;
mod drift;
mod history;
mod screen;
pub mod stored;
mod view;
mod warp;

pub use clocks::{Clocks, RESTART_S};
pub use correction::{
    AnchorSettings, Correction, DriftChange, DriftError, DriftMode, DriftSettings, DriftStatus, Fixation, NoFixation,
};
pub use drift::{DriftEstimate, DriftParameters, Object, Scene};
pub use history::{Exclusions, Glimpse, History, MOST_REPEATS, Sample};
pub use screen::Screen;
pub use view::{Batch, GazeView, RawSample};

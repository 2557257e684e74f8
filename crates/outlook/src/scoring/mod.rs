//! The arithmetic of judging a forecast, which `gazecast eval` does for every frame. No forecast depends on it.

mod clues;
mod rivals;
mod spread;

pub use clues::Clues;
pub use rivals::{FittedRival, Rival};
pub use spread::{DRAWS, Spread, TrueGaze};

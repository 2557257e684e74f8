//! gazecast forecasts where a player will look, on every frame of any task, and which way they will turn at each
//! junction of Pac-Man.
//!
//! The crate is mostly the `gazecast` program. As a library it offers a [`Subscriber`] to the
//! daemon's predictions, outlooks and saccades, and their types.

// Fuzz targets leave the commands out, which makes their build much shorter.
#![cfg_attr(fuzzing, allow(dead_code, unused_imports))]

mod cli;
mod daemon;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
mod subscriber;
mod watch;

#[cfg(not(fuzzing))]
#[doc(hidden)]
pub use cli::bench::workloads;
#[cfg(not(fuzzing))]
#[doc(hidden)]
pub use cli::run;
pub use pacman::{Direction, Ending, Tile};
pub use predictor::attention::{Map, Shares};
pub use subscriber::{SubscribeError, Subscriber};
pub use units::{GameTime, Label, Pixel};
pub use wire::output::{Ahead, Attention, Belief, Focus, Now, Outcome, Outlook, Output, Saccade, SaccadePhase};

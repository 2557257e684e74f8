//! gazecast predicts, before each Pac-Man junction, where the player will look and turn.
//!
//! The crate is mostly the `gazecast` program. As a library it offers a [`Subscriber`] to the
//! daemon's predictions, and their types.

// Fuzz targets leave the commands out, which makes their build much shorter.
#![cfg_attr(fuzzing, allow(dead_code, unused_imports))]

mod analysis;
mod attention;
mod bench;
mod cli;
mod daemon;
mod diagnosis;
mod files;
mod filter;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
mod game;
mod gaze;
mod predictor;
mod report;
mod sim;
mod subscriber;
#[cfg(test)]
mod testing;
mod vit;
mod watch;
mod wire;

pub use attention::{Map, Shares};
#[cfg(not(fuzzing))]
#[doc(hidden)]
pub use bench::workloads;
#[cfg(not(fuzzing))]
#[doc(hidden)]
pub use cli::run;
pub use game::{Direction, Ending, GameTime, Label, Tile};
pub use gaze::Pixel;
pub use subscriber::{SubscribeError, Subscriber};
pub use wire::output::{Attention, Belief, Focus, Outcome, Output};

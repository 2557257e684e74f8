//! Pac-Man: the grid, mazes, frames, approaches to junctions, the network's tensors, and a simulator.
//!
//! It knows nothing of gaze or of messages.

mod approach;
mod board;
mod direction;
mod encode;
mod frame;
mod glide;
mod inference;
mod juice;
mod maze;
mod rearrange;
mod routes;
pub mod simulator;
pub mod stored;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
mod tile;

pub use approach::{Approach, ApproachEnd, Approaches, Ending, LONGEST_GAP_STEPS};
pub use board::{Board, Fruit, FruitKind, Ghost, GhostMode, Misplaced};
pub use direction::Direction;
pub use encode::{CHANNELS, STATE_LEN, State};
pub use frame::{Frame, Phase, Sprites};
pub use glide::Glide;
pub use inference::{Inference, PATCH_COLUMNS, PATCH_ROWS, PATCHES, patch_of};
pub use juice::PELLET_DROPS;
pub use maze::Maze;
pub use rearrange::rearrange;
pub use routes::Routes;
pub use tile::{HEIGHT, TILES, Tile, WIDTH};

/// The lab's screen shows this many frames a second.
pub const FRAME_RATE_HZ: f64 = 60.0;

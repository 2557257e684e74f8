//! Pac-Man: the grid, mazes, frames, approaches to junctions, the network's tensors, and a simulator.
//!
//! It knows nothing of gaze or of messages.

mod approach;
mod encode;
mod frame;
mod inference;
mod maze;
mod rearrange;
pub mod simulator;
pub mod stored;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
mod tile;

pub use approach::{Approach, ApproachEnd, Approaches, Ending};
pub use encode::{CHANNELS, STATE_LEN, State};
pub use frame::{Board, Frame, Fruit, FruitKind, Ghost, GhostMode, Misplaced, Phase};
pub use inference::{Inference, PATCH_COLUMNS, PATCH_ROWS, PATCHES, patch_of};
pub use maze::{Maze, Routes};
pub use rearrange::rearrange;
pub use tile::{Direction, HEIGHT, TILES, Tile, WIDTH};

/// The lab's screen shows this many frames a second.
pub const FRAME_RATE: f64 = 60.0;

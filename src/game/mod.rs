//! The game as the predictor sees it: the grid, mazes, frames, junction approaches and their encoding.

mod approach;
mod encode;
mod frame;
mod maze;
mod rearrange;
mod tile;

pub use approach::{Approach, ApproachEnd, Approaches, Ending};
pub use encode::{CHANNELS, STATE_LEN, State};
pub use frame::{Board, Frame, Fruit, FruitKind, GameTime, Ghost, GhostMode, Label, Phase};
pub use maze::{Maze, Routes};
pub use rearrange::rearrange;
pub use tile::{Direction, HEIGHT, Point, TILES, Tile, WIDTH};

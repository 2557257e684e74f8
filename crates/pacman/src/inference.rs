//! The transformer's outputs: a score for each exit, and its attention to each 2×2 patch of tiles.
//!
//! The network scores all four directions, walls included. The chance of a turn is taken over the
//! junction's exits alone:
//!
//! ```text
//! choice(d) = exp(logit(d)) / Σ_{e an exit} exp(logit(e))      if d is an exit, and otherwise 0
//! ```

use crate::{HEIGHT, Maze, Tile, WIDTH};

const PATCH_SIDE_TILES: usize = 2;
pub const PATCH_COLUMNS: usize = WIDTH / PATCH_SIDE_TILES;
pub const PATCH_ROWS: usize = HEIGHT / PATCH_SIDE_TILES;
pub const PATCHES: usize = PATCH_COLUMNS * PATCH_ROWS;

/// The 2×2 patch that holds `tile`, or the nearest one to a tile off the grid.
pub fn patch_of(tile: Tile) -> usize {
    let Tile { x, y } = tile.clamped();
    let row = y as usize / PATCH_SIDE_TILES;
    let column = x as usize / PATCH_SIDE_TILES;
    row * PATCH_COLUMNS + column
}

/// The network's outputs for one state.
#[derive(Clone, Debug, PartialEq)]
pub struct Inference {
    /// Up, down, left and right.
    pub logits: [f32; 4],
    /// Attention rollout on each patch, in row-major order.
    pub rollout: [f32; PATCHES],
}

impl Inference {
    /// What a network that knows nothing would say.
    pub const BLANK: Self = Self { logits: [0.0; 4], rollout: [1.0 / PATCHES as f32; PATCHES] };

    /// A softmax over the junction's exits alone.
    pub fn choice(&self, maze: &Maze, junction: Tile) -> [f64; 4] {
        let exits = || maze.exits(junction).map(|(exit, _)| exit as usize);
        let peak = exits().map(|exit| self.logits[exit]).fold(f32::MIN, f32::max);
        let mut weights = [0.0; 4];
        for exit in exits() {
            weights[exit] = f64::from(self.logits[exit] - peak).exp();
        }
        let total: f64 = weights.iter().sum();
        weights.map(|weight| weight / total)
    }

    /// The largest difference between any two of their values.
    pub fn distance(&self, other: &Self) -> f32 {
        let logits = self.logits.iter().zip(&other.logits);
        let rollout = self.rollout.iter().zip(&other.rollout);
        let differences = logits.chain(rollout).map(|(own, other)| (own - other).abs());
        differences.max_by(f32::total_cmp).unwrap_or(0.0)
    }
}

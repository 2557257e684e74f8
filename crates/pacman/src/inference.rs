//! The transformer's outputs: a score for each exit, and its attention to each 2×2 patch of tiles.

use crate::{HEIGHT, Maze, Tile, WIDTH};

pub const PATCH_COLUMNS: usize = WIDTH / 2;
pub const PATCH_ROWS: usize = HEIGHT / 2;
pub const PATCHES: usize = PATCH_COLUMNS * PATCH_ROWS;

/// The 2×2 patch that holds `tile`, or the nearest one to a tile off the grid.
pub fn patch_of(tile: Tile) -> usize {
    let Tile { x, y } = tile.clamped();
    y as usize / 2 * PATCH_COLUMNS + x as usize / 2
}

/// The network's outputs for one state.
#[derive(Clone, Debug, PartialEq)]
pub struct Inference {
    pub logits: [f32; 4],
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
        exits().for_each(|exit| weights[exit] = f64::from(self.logits[exit] - peak).exp());
        weights.map(|weight| weight / weights.iter().sum::<f64>())
    }

    /// The largest difference between any two of their values.
    pub fn distance(&self, other: &Self) -> f32 {
        let pairs = self.logits.iter().zip(&other.logits).chain(self.rollout.iter().zip(&other.rollout));
        pairs.map(|(own, other)| (own - other).abs()).max_by(f32::total_cmp).unwrap_or(0.0)
    }
}

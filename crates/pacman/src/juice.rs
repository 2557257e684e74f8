//! The reward for each thing that Pac-Man eats, in drops of juice.
//!
//! No other Rust file holds these values. Training has a copy, in `models/gazecast_train/board.py`.

use crate::{Board, FruitKind, GhostMode};

pub const PELLET_DROPS: f64 = 2.0;
const ENERGIZER_DROPS: f64 = 4.0;
const GHOST_DROPS: f64 = 8.0;

impl FruitKind {
    pub fn juice_drops(self) -> f64 {
        match self {
            Self::Cherry => 3.0,
            Self::Strawberry => 5.0,
            Self::Orange => 8.0,
            Self::Apple => 12.0,
            Self::Melon => 17.0,
        }
    }
}

impl Board {
    /// The drops earned since `earlier`, judged by what vanished.
    pub fn juice_since(&self, earlier: &Self) -> f64 {
        let pellets_eaten = earlier.pellets.len().saturating_sub(self.pellets.len());
        let energizers_eaten = earlier.energizers.len().saturating_sub(self.energizers.len());
        let mut drops = pellets_eaten as f64 * PELLET_DROPS + energizers_eaten as f64 * ENERGIZER_DROPS;

        for (was, now) in earlier.ghosts.iter().zip(&self.ghosts) {
            let was_edible = was.is_some_and(|ghost| ghost.mode.is_edible());
            let is_beaten = now.is_some_and(|ghost| ghost.mode == GhostMode::Beaten);
            if was_edible && is_beaten {
                drops += GHOST_DROPS;
            }
        }
        if let Some(fruit) = earlier.fruit
            && self.fruit.is_none()
        {
            drops += fruit.kind.juice_drops();
        }
        drops
    }
}

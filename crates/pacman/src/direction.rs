//! The four ways to move.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Tile;

/// A direction on the screen. Wherever four numbers stand, they are in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}

// The `gazecast` library offers the type, and promises none of these.
#[doc(hidden)]
impl Direction {
    pub const ALL: [Self; 4] = [Self::Up, Self::Down, Self::Left, Self::Right];

    /// The first of the likeliest.
    pub fn likeliest(chances: &[f64; 4]) -> Self {
        let mut best = Self::Up;
        for direction in Self::ALL {
            if chances[direction as usize] > chances[best as usize] {
                best = direction;
            }
        }
        best
    }

    pub fn opposite(self) -> Self {
        match self {
            Self::Up => Self::Down,
            Self::Down => Self::Up,
            Self::Left => Self::Right,
            Self::Right => Self::Left,
        }
    }

    /// Where a left turn leads, for one who is heading this way.
    pub fn to_the_left(self) -> Self {
        match self {
            Self::Up => Self::Left,
            Self::Left => Self::Down,
            Self::Down => Self::Right,
            Self::Right => Self::Up,
        }
    }

    /// The offset of one step.
    pub fn step(self) -> Tile {
        match self {
            Self::Up => Tile::new(0, -1),
            Self::Down => Tile::new(0, 1),
            Self::Left => Tile::new(-1, 0),
            Self::Right => Tile::new(1, 0),
        }
    }
}

/// Writes the name that messages use.
impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

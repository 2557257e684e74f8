//! One video frame's game state.

use serde::{Deserialize, Serialize};
use units::{GameTime, Label, Note};

use crate::{Maze, Tile};

/// In the order of the model's channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GhostMode {
    Normal,
    Beaten,
    Scared,
    Flashing,
}

impl GhostMode {
    pub fn is_edible(self) -> bool {
        matches!(self, Self::Scared | Self::Flashing)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ghost {
    pub tile: Tile,
    pub mode: GhostMode,
}

/// In the order of the model's channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FruitKind {
    Apple,
    Cherry,
    Melon,
    Orange,
    Strawberry,
}

impl FruitKind {
    pub const ALL: [Self; 5] = [Self::Apple, Self::Cherry, Self::Melon, Self::Orange, Self::Strawberry];

    /// Drops of juice.
    pub fn juice(self) -> f64 {
        [12.0, 3.0, 17.0, 8.0, 5.0][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fruit {
    pub tile: Tile,
    pub kind: FruitKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    #[default]
    Playing,
    Frozen,
    Died,
    Won,
    Aborted,
}

impl Phase {
    pub fn ends_trial(self) -> bool {
        matches!(self, Self::Died | Self::Won | Self::Aborted)
    }
}

/// Where everything is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Board {
    pub pacman: Tile,
    pub ghosts: [Option<Ghost>; 2],
    pub pellets: Vec<Tile>,
    pub energizers: Vec<Tile>,
    pub fruit: Option<Fruit>,
}

impl Board {
    /// Drops of juice for a pellet, an energizer and a scared ghost.
    const JUICE: [f64; 3] = [2.0, 4.0, 8.0];

    /// The tiles of everything that lies still and can be eaten.
    pub fn food(&self) -> impl Iterator<Item = Tile> + '_ {
        self.pellets.iter().chain(&self.energizers).copied().chain(self.fruit.map(|fruit| fruit.tile))
    }

    /// Clears the food from `tile`.
    pub fn eat(&mut self, tile: Tile) {
        self.pellets.retain(|&pellet| pellet != tile);
        self.energizers.retain(|&energizer| energizer != tile);
        self.fruit = self.fruit.filter(|fruit| fruit.tile != tile);
    }

    /// The drops earned since `earlier`, judged by what vanished.
    pub fn juice_since(&self, earlier: &Self) -> f64 {
        let beaten = |pair: &(&Option<Ghost>, &Option<Ghost>)| matches!(pair, (Some(was), Some(now)) if was.mode.is_edible() && now.mode == GhostMode::Beaten);
        let eaten = [
            earlier.pellets.len().saturating_sub(self.pellets.len()),
            earlier.energizers.len().saturating_sub(self.energizers.len()),
            earlier.ghosts.iter().zip(&self.ghosts).filter(beaten).count(),
        ];
        let fruit = earlier.fruit.filter(|_| self.fruit.is_none()).map_or(0.0, |fruit| fruit.kind.juice());
        fruit + eaten.into_iter().zip(Self::JUICE).map(|(count, drops)| count as f64 * drops).sum::<f64>()
    }

    /// Says why Pac-Man cannot be where this board puts him.
    pub fn check_pacman(&self, maze: &Maze) -> Result<(), Misplaced> {
        match self.pacman {
            tile if maze.is_wall(tile) => Err(Misplaced::InWall(tile)),
            tile if maze.is_house(tile) => Err(Misplaced::InHouse(tile)),
            _ => Ok(()),
        }
    }

    /// Names something other than Pac-Man that is inside a wall, which is odd but allowed.
    pub fn stray(&self, maze: &Maze) -> Option<String> {
        let ghosts = self.ghosts.iter().flatten().map(|ghost| ("a ghost", ghost.tile));
        let (what, tile) =
            ghosts.chain(self.food().map(|tile| ("food", tile))).find(|&(_, tile)| maze.is_wall(tile))?;
        Some(format!("{what} at {tile} is inside a wall"))
    }

    /// The same board with every tile moved by `to`.
    pub fn moved(&self, to: impl Fn(Tile) -> Tile) -> Self {
        Self {
            pacman: to(self.pacman),
            ghosts: self.ghosts.map(|ghost| ghost.map(|ghost| Ghost { tile: to(ghost.tile), ..ghost })),
            pellets: self.pellets.iter().copied().map(&to).collect(),
            energizers: self.energizers.iter().copied().map(&to).collect(),
            fruit: self.fruit.map(|fruit| Fruit { tile: to(fruit.tile), ..fruit }),
        }
    }
}

/// Pac-Man is where he cannot walk.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Misplaced {
    #[error("Pac-Man at {0} is inside a wall")]
    InWall(Tile),
    #[error("Pac-Man at {0} is inside the ghost house")]
    InHouse(Tile),
}

/// The whole state of the game at one video frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub seq: u64,
    pub t: GameTime,
    pub trial: Label,
    pub board: Board,
    pub game: Option<Label>,
    pub phase: Phase,
    pub juice: Option<f64>,
    pub maze: Option<String>,
    pub tag: Option<Note>,
}

impl Frame {
    /// A frame of play with none of the optional keys.
    pub fn new(seq: u64, t: GameTime, trial: Label, board: Board) -> Self {
        Self { seq, t, trial, board, game: None, phase: Phase::Playing, juice: None, maze: None, tag: None }
    }
}

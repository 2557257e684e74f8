//! Where everything in the maze is at one moment: Pac-Man, the ghosts and the food.

use serde::{Deserialize, Serialize};

use crate::{Maze, Tile};

/// In the order of the model's channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GhostMode {
    Normal,
    /// Eaten, and on its way home.
    Beaten,
    Scared,
    /// Still scared, but not for long.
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fruit {
    pub tile: Tile,
    pub kind: FruitKind,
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
    /// The tiles of everything that lies still and can be eaten.
    pub fn food(&self) -> impl Iterator<Item = Tile> + '_ {
        let fruit = self.fruit.map(|fruit| fruit.tile);
        self.pellets.iter().chain(&self.energizers).copied().chain(fruit)
    }

    /// Clears the food from `tile`.
    pub fn eat(&mut self, tile: Tile) {
        self.pellets.retain(|&pellet| pellet != tile);
        self.energizers.retain(|&energizer| energizer != tile);
        self.fruit = self.fruit.filter(|fruit| fruit.tile != tile);
    }

    /// Says why Pac-Man cannot be where this board puts him.
    pub fn check_pacman(&self, maze: &Maze) -> Result<(), Misplaced> {
        if maze.is_wall(self.pacman) {
            return Err(Misplaced::InWall(self.pacman));
        }
        if maze.is_house(self.pacman) {
            return Err(Misplaced::InHouse(self.pacman));
        }
        Ok(())
    }

    /// Names something other than Pac-Man that is inside a wall, which is odd but allowed.
    pub fn stray(&self, maze: &Maze) -> Option<String> {
        let ghosts = self.ghosts.iter().flatten().map(|ghost| ("a ghost", ghost.tile));
        let food = self.food().map(|tile| ("food", tile));
        let (what, tile) = ghosts.chain(food).find(|&(_, tile)| maze.is_wall(tile))?;
        Some(format!("{what} at {tile} is inside a wall"))
    }

    /// The same board with every tile moved by `to`.
    pub fn moved(&self, to: impl Fn(Tile) -> Tile) -> Self {
        let move_ghost = |ghost: Ghost| Ghost { tile: to(ghost.tile), ..ghost };
        let move_fruit = |fruit: Fruit| Fruit { tile: to(fruit.tile), ..fruit };
        Self {
            pacman: to(self.pacman),
            ghosts: self.ghosts.map(|ghost| ghost.map(move_ghost)),
            pellets: self.pellets.iter().copied().map(&to).collect(),
            energizers: self.energizers.iter().copied().map(&to).collect(),
            fruit: self.fruit.map(move_fruit),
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

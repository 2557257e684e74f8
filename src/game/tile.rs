//! Places and directions on the grid.

use std::fmt;
use std::ops::{Add, Mul, Sub};

use serde::{Deserialize, Serialize};

pub const WIDTH: usize = 28;
pub const HEIGHT: usize = 32;
pub const TILES: usize = WIDTH * HEIGHT;

/// How far beyond either side of the grid an actor in the tunnel may stand.
const TUNNEL_DEPTH: i16 = 2;

/// A tile, 0-based from the top left. It is `[x, y]` in messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "[i16; 2]", into = "[i16; 2]")]
pub struct Tile {
    pub x: i16,
    pub y: i16,
}

impl Tile {
    pub(crate) const fn new(x: i16, y: i16) -> Self {
        Self { x, y }
    }

    /// Every tile of the grid, in row-major order.
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        (0..TILES).map(Self::from_index)
    }

    pub(crate) fn from_index(index: usize) -> Self {
        Self::new((index % WIDTH) as i16, (index / WIDTH) as i16)
    }

    /// The row-major index, or `None` outside the grid.
    pub(crate) fn index(self) -> Option<usize> {
        let (x, y) = (self.x as usize, self.y as usize);
        (x < WIDTH && y < HEIGHT).then(|| y * WIDTH + x)
    }

    /// Whether an actor may stand here: on the grid, or just outside it in the tunnel.
    pub(crate) fn is_within_reach(self) -> bool {
        let within = |value, size: usize| (-TUNNEL_DEPTH..size as i16 + TUNNEL_DEPTH).contains(&value);
        within(self.x, WIDTH) && within(self.y, HEIGHT)
    }

    /// The nearest tile of the grid: the tunnel's mouth, for an actor inside it.
    pub(crate) fn clamped(self) -> Self {
        Self::new(self.x.clamp(0, WIDTH as i16 - 1), self.y.clamp(0, HEIGHT as i16 - 1))
    }

    pub(crate) fn mirrored(self) -> Self {
        Self::new(WIDTH as i16 - 1 - self.x, self.y)
    }

    pub(crate) fn centre(self) -> Point {
        Point::new(f64::from(self.x), f64::from(self.y))
    }
}

impl From<[i16; 2]> for Tile {
    fn from([x, y]: [i16; 2]) -> Self {
        Self { x, y }
    }
}

impl From<Tile> for [i16; 2] {
    fn from(tile: Tile) -> Self {
        [tile.x, tile.y]
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}, {}]", self.x, self.y)
    }
}

/// A place or an offset in tiles. Whole numbers are the centres of tiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

impl Point {
    pub const fn new(x: f64, y: f64) -> Self {
        Self { x, y }
    }

    /// The tile that holds this point, which may be off the grid.
    pub fn tile(self) -> Tile {
        Tile::new((self.x + 0.5).floor() as i16, (self.y + 0.5).floor() as i16)
    }

    pub fn length_squared(self) -> f64 {
        self.x * self.x + self.y * self.y
    }

    pub fn length(self) -> f64 {
        self.length_squared().sqrt()
    }
}

impl Add for Point {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

impl Sub for Point {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y)
    }
}

impl Mul<f64> for Point {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        Self::new(self.x * factor, self.y * factor)
    }
}

/// A direction on the screen. Wherever four numbers stand, they are in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}

impl Direction {
    pub(crate) const ALL: [Self; 4] = [Self::Up, Self::Down, Self::Left, Self::Right];

    /// The first of the likeliest.
    pub(crate) fn likeliest(chances: &[f64; 4]) -> Self {
        Self::ALL
            .into_iter()
            .fold(Self::Up, |best, way| if chances[way as usize] > chances[best as usize] { way } else { best })
    }

    pub(crate) fn opposite(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }

    /// The offset of one step.
    pub(crate) fn step(self) -> Tile {
        [[0, -1], [0, 1], [-1, 0], [1, 0]][self as usize].into()
    }
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

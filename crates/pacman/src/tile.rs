//! Places on the grid.

use std::fmt;

use serde::{Deserialize, Serialize};
use units::Point;

/// The size of the grid, in tiles.
pub const WIDTH: usize = 28;
pub const HEIGHT: usize = 32;
pub const TILES: usize = WIDTH * HEIGHT;

/// How far beyond either side of the grid an actor in the tunnel may stand.
const TUNNEL_DEPTH_TILES: i16 = 2;

/// A tile, 0-based from the top left. It is `[x, y]` in messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "[i16; 2]", into = "[i16; 2]")]
pub struct Tile {
    pub x: i16,
    pub y: i16,
}

// The `gazecast` library offers the type, and promises none of these.
#[doc(hidden)]
impl Tile {
    pub const MIDDLE: Self = Self::new(WIDTH as i16 / 2, HEIGHT as i16 / 2);

    pub const fn new(x: i16, y: i16) -> Self {
        Self { x, y }
    }

    /// The tile that holds a point. It may be off the grid.
    pub fn containing(point: Point) -> Self {
        let x = (point.x + 0.5).floor();
        let y = (point.y + 0.5).floor();
        Self::new(x as i16, y as i16)
    }

    /// Every tile of the grid, in row-major order.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..TILES).map(Self::from_index)
    }

    pub fn from_index(index: usize) -> Self {
        Self::new((index % WIDTH) as i16, (index / WIDTH) as i16)
    }

    /// The row-major index, or `None` outside the grid.
    pub fn index(self) -> Option<usize> {
        // A negative coordinate becomes a huge one, so one comparison checks both edges.
        let x = self.x as usize;
        let y = self.y as usize;
        if x < WIDTH && y < HEIGHT { Some(y * WIDTH + x) } else { None }
    }

    /// Whether an actor may stand here: on the grid, or just outside it in the tunnel.
    pub fn is_within_reach(self) -> bool {
        let within = |value, size: usize| (-TUNNEL_DEPTH_TILES..size as i16 + TUNNEL_DEPTH_TILES).contains(&value);
        within(self.x, WIDTH) && within(self.y, HEIGHT)
    }

    /// The nearest tile of the grid: the tunnel's mouth, for an actor inside it.
    pub fn clamped(self) -> Self {
        Self::new(self.x.clamp(0, WIDTH as i16 - 1), self.y.clamp(0, HEIGHT as i16 - 1))
    }

    /// Swaps left and right.
    pub fn mirrored(self) -> Self {
        Self::new(WIDTH as i16 - 1 - self.x, self.y)
    }

    pub fn centre(self) -> Point {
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

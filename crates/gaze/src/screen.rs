//! Where the game's grid of tiles lies on the screen. Every length in this crate is in those tiles.

use serde::{Deserialize, Serialize};
use units::{Pixel, Point};

/// Whole numbers are the centres of tiles, so a tile's corner is this far before its number.
const HALF_TILE: f64 = 0.5;

/// The config's `[screen]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Screen {
    /// The top left corner of tile (0, 0).
    pub origin_px: Pixel,
    /// The side of a tile.
    pub tile_px: f64,
}

impl Default for Screen {
    fn default() -> Self {
        Self { origin_px: Pixel(610.0, 140.0), tile_px: 25.0 }
    }
}

impl Screen {
    /// A pixel's place in tiles.
    pub fn point(&self, Pixel(x_px, y_px): Pixel) -> Point {
        let Pixel(left_px, top_px) = self.origin_px;
        let x = (x_px - left_px) / self.tile_px - HALF_TILE;
        let y = (y_px - top_px) / self.tile_px - HALF_TILE;
        Point::new(x, y)
    }

    /// The inverse of [`Self::point`].
    pub fn pixel(&self, Point { x, y }: Point) -> Pixel {
        let Pixel(left_px, top_px) = self.origin_px;
        let x_px = left_px + (x + HALF_TILE) * self.tile_px;
        let y_px = top_px + (y + HALF_TILE) * self.tile_px;
        Pixel(x_px, y_px)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_numbers_are_the_centres_of_tiles() {
        let screen = Screen::default();
        assert_eq!(screen.point(Pixel(610.0, 165.0)), Point::new(-0.5, 0.5));
        assert_eq!(screen.pixel(Point::new(1.0, 2.0)), Pixel(647.5, 202.5));
    }
}

//! Where the game's grid of tiles lies on the screen. Every length in this crate is in those tiles, but for
//! the saccade detector's, which are in degrees.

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
    /// The whole screen's width and height.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size_px: Option<[f64; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub px_per_deg: Option<Scale>,
}

/// Pixels to a degree of visual angle.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number of pixels, or [x, y]")]
pub enum Scale {
    Both(f64),
    Each([f64; 2]),
}

impl Default for Screen {
    fn default() -> Self {
        Self { origin_px: Pixel(610.0, 140.0), tile_px: 25.0, size_px: None, px_per_deg: None }
    }
}

impl Screen {
    /// `size_px` or, if that is not given, the lab's.
    pub fn size_px(&self) -> [f64; 2] {
        self.size_px.unwrap_or([1920.0, 1080.0])
    }

    /// `px_per_deg` along x and y. If it is not given, a tile is taken to be a degree, as it is in the lab.
    pub fn px_per_deg(&self) -> [f64; 2] {
        match self.px_per_deg.unwrap_or(Scale::Both(self.tile_px)) {
            Scale::Both(px) => [px, px],
            Scale::Each(each) => each,
        }
    }

    /// A pixel's place in tiles.
    pub fn point(&self, Pixel(x_px, y_px): Pixel) -> Point {
        let Pixel(left_px, top_px) = self.origin_px;
        let x = (x_px - left_px) / self.tile_px - HALF_TILE;
        let y = (y_px - top_px) / self.tile_px - HALF_TILE;
        Point::new(x, y)
    }

    /// A pixel's place in degrees from the screen's top left.
    pub fn degrees(&self, Pixel(x_px, y_px): Pixel) -> Point {
        let [per_x, per_y] = self.px_per_deg();
        Point::new(x_px / per_x, y_px / per_y)
    }

    /// The screen's width and height in degrees.
    pub fn size_deg(&self) -> Point {
        let [width, height] = self.size_px();
        self.degrees(Pixel(width, height))
    }

    /// The inverse of [`Self::degrees`].
    pub fn pixel_of_degrees(&self, Point { x, y }: Point) -> Pixel {
        let [per_x, per_y] = self.px_per_deg();
        Pixel(x * per_x, y * per_y)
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

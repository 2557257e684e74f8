//! Where the maze lies on the screen.

use serde::{Deserialize, Serialize};
use units::{Pixel, Point};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Screen {
    /// The top left corner of tile (0, 0).
    pub origin_px: Pixel,
    pub tile_px: f64,
}

impl Default for Screen {
    fn default() -> Self {
        Self { origin_px: Pixel(610.0, 140.0), tile_px: 25.0 }
    }
}

impl Screen {
    pub fn point(&self, Pixel(x, y): Pixel) -> Point {
        Point::new((x - self.origin_px.0) / self.tile_px - 0.5, (y - self.origin_px.1) / self.tile_px - 0.5)
    }

    pub fn pixel(&self, Point { x, y }: Point) -> Pixel {
        Pixel(self.origin_px.0 + (x + 0.5) * self.tile_px, self.origin_px.1 + (y + 0.5) * self.tile_px)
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

//! The tracker's pixel axes, which the message `GAZE_COORDS left top right bottom` states before each block.

use units::Pixel;

use super::words::{first_word, number};

/// Pixels may be counted from 0 or from 1, and neither is a shift.
const UNSHIFTED_PX: f64 = 1.0;

/// What the tracker calls each edge of the screen, in pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axes {
    pub left: f64,
    pub top: f64,
    right: f64,
    bottom: f64,
}

impl Axes {
    /// `None` for any other message.
    pub fn from_message(text: &str) -> Option<Self> {
        let ("GAZE_COORDS", rest) = first_word(text) else { return None };
        let words = rest.split_whitespace().map(|word| word.trim_end_matches(','));
        let edges: Vec<f64> = words.filter_map(number).collect();
        let [left, top, right, bottom] = edges[..] else { return None };
        Some(Self { left, top, right, bottom })
    }

    /// Whether y grows upwards, or x to the left.
    pub fn is_turned(self) -> bool {
        self.top > self.bottom || self.left > self.right
    }

    /// Whether the axes run the usual way, but not from 0. The config's `origin_px` allows for that.
    pub fn is_shifted(self) -> bool {
        !self.is_turned() && (self.left.abs() > UNSHIFTED_PX || self.top.abs() > UNSHIFTED_PX)
    }

    /// No `[screen]` can describe turned axes, so their gaze becomes pixels from the screen's top left.
    pub fn upright(self, at: Pixel) -> Pixel {
        if !self.is_turned() {
            return at;
        }
        let Pixel(x, y) = at;
        let from_left = if self.left > self.right { self.left - x } else { x - self.left };
        let from_top = if self.top > self.bottom { self.top - y } else { y - self.top };
        Pixel(from_left, from_top)
    }
}

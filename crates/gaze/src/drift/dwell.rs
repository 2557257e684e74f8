//! Keeps a stare, or a scene that stands still, from counting as more and more evidence.

use units::Point;

/// What stays this near to where it came to rest has not moved.
const DWELL_RADIUS_TILES: f64 = 1.5;
/// What has not moved is new evidence for only this long.
const DWELL_EVIDENCE_S: f64 = 1.0;

/// How long something has stayed in one place.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dwell {
    pub at: Point,
    pub seconds: f64,
}

impl Dwell {
    /// Takes some more `seconds` at a place, and returns how many of them are new evidence.
    pub fn new_seconds(&mut self, at: Point, seconds: f64) -> f64 {
        let has_moved = (at - self.at).length() > DWELL_RADIUS_TILES;
        if has_moved {
            *self = Self { at, seconds: 0.0 };
        }
        let new_s = (DWELL_EVIDENCE_S - self.seconds).clamp(0.0, seconds);
        self.seconds += seconds;
        new_s
    }
}

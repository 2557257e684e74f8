//! The difference between two clocks, as a line: `offset(t) = offset(t_0) + skew · (t − t_0)`.

/// Crystals differ by tens of parts in a million. More than this is not skew.
pub const MOST_SKEW: f64 = 5e-4;
/// Skew is not estimated from two offsets that are closer in time than this.
const LEAST_SKEW_SPAN_S: f64 = 10.0;

/// Another clock minus this one, at one of this one's stamps.
#[derive(Clone, Copy, Debug)]
pub struct Offset {
    pub stamp_s: f64,
    pub offset_s: f64,
}

impl Offset {
    /// The offset at another stamp, in seconds.
    pub fn at(self, stamp_s: f64, skew: f64) -> f64 {
        self.offset_s + skew * (stamp_s - self.stamp_s)
    }

    /// The slope of the line from this offset to a later one, in seconds per second.
    pub fn skew_to(self, later: Self) -> f64 {
        let span_s = later.stamp_s - self.stamp_s;
        if span_s < LEAST_SKEW_SPAN_S {
            return 0.0;
        }
        let slope = (later.offset_s - self.offset_s) / span_s;
        slope.clamp(-MOST_SKEW, MOST_SKEW)
    }
}

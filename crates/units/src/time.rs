//! The three clocks. Each has its own type, so that one cannot be taken for another.

use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

const NS_PER_S: f64 = 1e9;
const NS_PER_US: u64 = 1000;

/// Seconds on the game's clock, the clock of `frame.t`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct GameTime(pub f64);

impl Add<f64> for GameTime {
    type Output = Self;
    fn add(self, seconds: f64) -> Self {
        Self(self.0 + seconds)
    }
}

/// The difference is in seconds.
impl Sub for GameTime {
    type Output = f64;
    fn sub(self, earlier: Self) -> f64 {
        self.0 - earlier.0
    }
}

/// Seconds on the tracker's clock.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct TrackerTime(pub f64);

/// When the daemon took an input, in nanoseconds on a clock that never goes back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Arrival(pub u64);

impl Arrival {
    pub fn from_seconds(seconds: f64) -> Self {
        Self((seconds * NS_PER_S) as u64)
    }

    pub fn seconds(self) -> f64 {
        self.0 as f64 / NS_PER_S
    }

    /// The first moment at which `since(self)` is surely more than `seconds`.
    pub fn just_after(self, seconds: f64) -> Self {
        // The extra microsecond outweighs the rounding between seconds and nanoseconds.
        let wait_ns = Self::from_seconds(seconds).0 + NS_PER_US;
        Self(self.0.saturating_add(wait_ns))
    }

    /// The seconds from `earlier` to this, or 0 if `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> f64 {
        let elapsed_ns = self.0.saturating_sub(earlier.0);
        elapsed_ns as f64 / NS_PER_S
    }
}

//! The truth at a horizon: the tracker's sample nearest to it, if that is within 25 ms, valid and on the screen.
//!
//! If the nearest sample is a lost one there is no truth, even with a valid one next to it. Of two that are equally
//! near, the earlier counts. A sample that the forecast could have seen is never its truth.

use std::collections::VecDeque;

use gaze::RESTART_S;
use outlook::NEAREST_SAMPLE_S;
use units::{GameTime, Pixel};

/// Times that differ by less than this are the same, but for rounding.
pub const ROUNDING_S: f64 = 1e-6;
/// A frame waits this long for its gaze, and gaze for its frame.
pub const LONGEST_WAIT_S: f64 = 30.0;

#[derive(Clone, Copy)]
struct Sample {
    t: GameTime,
    /// `None` where gaze was lost.
    at: Option<Pixel>,
}

/// The newest samples in game time. Unlike the predictor's history, it has those that were lost too.
#[derive(Default)]
pub struct RecentGaze {
    samples: VecDeque<Sample>,
}

impl RecentGaze {
    pub fn newest(&self) -> Option<GameTime> {
        self.samples.back().map(|sample| sample.t)
    }

    /// Whether a sample at `t` is on a clock that has started again.
    pub fn is_restart(&self, t: GameTime) -> bool {
        self.newest().is_some_and(|newest| newest - t > RESTART_S)
    }

    /// A sample that is out of order is dropped.
    pub fn add(&mut self, t: GameTime, at: Option<Pixel>) {
        if self.newest().is_none_or(|newest| newest.0 <= t.0) {
            self.samples.push_back(Sample { t, at });
        }
    }

    pub fn forget_before(&mut self, t: GameTime) {
        while self.samples.front().is_some_and(|sample| sample.t.0 < t.0) {
            self.samples.pop_front();
        }
    }

    /// The truth's stamp and place. It may yet be off the screen.
    pub fn truth(&self, frame_t: GameTime, horizon_s: f64) -> Option<(GameTime, Pixel)> {
        let then = frame_t + horizon_s;
        let distance_s = |sample: &Sample| (sample.t - then).abs();
        let next = self.samples.partition_point(|sample| sample.t.0 < then.0);
        let before = next.checked_sub(1).map(|index| self.samples[index]);
        let before = before.filter(|sample| sample.t.0 > frame_t.0);
        let nearest = match (before, self.samples.get(next).copied()) {
            (Some(before), Some(after)) if distance_s(&after) < distance_s(&before) - ROUNDING_S => after,
            (before, after) => before.or(after)?,
        };
        let is_near = distance_s(&nearest) <= NEAREST_SAMPLE_S + ROUNDING_S;
        is_near.then_some((nearest.t, nearest.at?))
    }
}

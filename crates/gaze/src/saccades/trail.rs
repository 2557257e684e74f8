//! The last tenth of a second of valid gaze, and the tracker's period.

use std::collections::VecDeque;

use units::Point;

const KEPT_S: f64 = 0.1;
/// The period is the median of this many intervals, so that a gap or a late stamp does not change it.
const INTERVALS: usize = 9;

/// A valid sample.
#[derive(Clone, Copy, Debug)]
pub struct Fix {
    pub s: f64,
    pub at: Point,
}

#[derive(Clone, Debug, Default)]
pub struct Trail {
    /// Oldest first, with no gap among them.
    pub(crate) fixes: VecDeque<Fix>,
    /// That of the newest sample, lost or not.
    pub(crate) last_stamp_s: Option<f64>,
    pub(crate) intervals_s: VecDeque<f64>,
    pub(crate) period_s: Option<f64>,
}

impl Trail {
    pub(super) fn note_stamp(&mut self, s: f64) {
        let last_s = self.last_stamp_s.replace(s);
        let Some(last_s) = last_s.filter(|&last_s| last_s < s) else { return };
        self.intervals_s.push_back(s - last_s);
        if self.intervals_s.len() >= INTERVALS {
            let mut sorted: [f64; INTERVALS] = std::array::from_fn(|index| self.intervals_s[index]);
            sorted.sort_unstable_by(f64::total_cmp);
            self.period_s = Some(sorted[INTERVALS / 2]);
            self.intervals_s.pop_front();
        }
    }

    pub(super) fn start_again(&mut self, fix: Fix) {
        self.fixes.clear();
        self.fixes.push_back(fix);
    }

    pub(super) fn push(&mut self, fix: Fix) {
        while self.fixes.pop_front_if(|old| fix.s - old.s > KEPT_S).is_some() {}
        self.fixes.push_back(fix);
    }

    /// The time between the samples that are read, once there have been a few.
    pub fn period_s(&self) -> Option<f64> {
        self.period_s
    }

    pub fn newest(&self) -> Option<Fix> {
        self.fixes.back().copied()
    }

    /// The sample that is `steps` before the newest.
    pub(super) fn back(&self, steps: usize) -> Option<Fix> {
        self.fixes.iter().nth_back(steps).copied()
    }

    /// How many steps from sample to sample come nearest to `span_s`. It is at least 1.
    pub(super) fn steps_in(&self, span_s: f64) -> usize {
        self.period_s.map_or(1, |period_s| (span_s / period_s).round().max(1.0) as usize)
    }

    /// The mean velocity over the newest `steps`, or over as many as there are, in degrees a second.
    pub(super) fn velocity(&self, steps: usize) -> Point {
        let steps = steps.min(self.fixes.len().saturating_sub(1));
        let (Some(now), Some(earlier), Some(period_s)) = (self.newest(), self.back(steps), self.period_s) else {
            return Point::default();
        };
        // Samples that were stamped as they arrived may bunch up, though they were taken evenly.
        let elapsed_s = (now.s - earlier.s).max(steps.max(1) as f64 * period_s);
        (now.at - earlier.at) * (1.0 / elapsed_s)
    }

    /// Gaze at `s`, on a straight line between samples. Beyond the trail it is the nearer end.
    pub fn at(&self, s: f64) -> Point {
        let after = self.fixes.partition_point(|fix| fix.s <= s);
        let before = after.checked_sub(1).map(|index| self.fixes[index]);
        match (before, self.fixes.get(after)) {
            (Some(before), Some(after)) => before.at + (after.at - before.at) * ((s - before.s) / (after.s - before.s)),
            (Some(only), None) | (None, Some(&only)) => only.at,
            (None, None) => Point::default(),
        }
    }

    /// The samples stamped at `s` or later, oldest first.
    pub fn since(&self, s: f64) -> impl Iterator<Item = Fix> {
        self.fixes.range(self.fixes.partition_point(|fix| fix.s < s)..).copied()
    }
}

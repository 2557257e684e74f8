//! Recent gaze in game time, with saccades and blinks told from fixations.
//!
//! A valid sample `g` at time `t` is steady, which means in a fixation or a pursuit, unless
//!
//! ```text
//! saccade   the detector says so: see `saccades`
//! too fast  |g − g'| / (t − t') > threshold     g' at t': the newest valid sample at least 11.5 ms older
//! blink     gaze was lost less than 50 ms before
//! ```
//!
//! Under 200 Hz the detector is silent, and only its speed shows a saccade. Under about 50 Hz none can be seen,
//! and every valid sample is steady. Each sample stands for the time
//! `Δt` since the one before. Runs of steady samples are averaged into glimpses:
//!
//! ```text
//! glimpse = Σ Δt·g / Σ Δt     until Σ Δt reaches 0.1 s, or a saccade starts
//! ```
//!
//! Lost gaze, or a gap in the samples, discards the glimpse under way. Every rule is in seconds, never in
//! samples, so the tracker's rate does not change the result.

use std::collections::{VecDeque, vec_deque};

use units::{GameTime, Point};

use crate::Motion;

const KEPT_S: f64 = 30.0;
const KEPT_SAMPLES: usize = 1 << 16;
/// Speed is measured over this long, which is above a tracker's noise and within a saccade.
const SPEED_SPAN_S: f64 = 0.0115;
/// With samples farther apart than this, saccades and blinks cannot be seen.
const FAST_PERIOD_S: f64 = 0.021;
/// The lid distorts the pupil for about this long after a blink.
const BLINK_TAIL_S: f64 = 0.05;
/// No sample stands for longer than this.
const LONGEST_PERIOD_S: f64 = 0.5;
/// The first sample has none before it, and stands for this long.
const FIRST_SAMPLE_S: f64 = 0.001;
/// An interval of more than this many sampling periods is a gap.
const GAP_PERIODS: f64 = 4.0;
/// Just under 0.1 s, so that rounding does not add a sample to a glimpse.
const GLIMPSE_S: f64 = 0.0995;
/// A batch may share one stamp. Beyond this many samples the clock has stopped, and they have no time at all.
pub const MOST_REPEATS: u32 = 512;

/// A valid sample, as the tracker reported it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub t: GameTime,
    pub at: Point,
    /// `Δt`: the time that it stands for.
    pub seconds: f64,
    /// In a fixation or a pursuit: not in a saccade, and not at a blink's edge.
    pub steady: bool,
    /// The saccade detector saw it, and found the eye in a fixation or a pursuit.
    pub is_fixating: bool,
}

/// The mean of up to a tenth of a second of steady gaze. Whatever learns from gaze learns from these.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Glimpse {
    pub start: GameTime,
    pub end: GameTime,
    pub at: Point,
    pub seconds: f64,
}

impl Glimpse {
    /// Adds a sample to the running mean.
    fn add(&mut self, sample: Sample) {
        self.end = sample.t;
        self.seconds += sample.seconds;
        let share = sample.seconds / self.seconds;
        self.at = self.at + (sample.at - self.at) * share;
    }
}

/// How a sample lies in time after the one before.
struct Interval {
    /// The time that the sample stands for.
    seconds: f64,
    is_after_gap: bool,
}

#[derive(Clone, Debug, Default)]
pub struct History {
    /// Oldest first.
    pub(crate) samples: VecDeque<Sample>,
    /// The time of the newest sample, lost or not.
    pub(crate) newest: Option<GameTime>,
    /// The sampling period, as the last plausible interval between two stamps.
    pub(crate) period_s: Option<f64>,
    pub(crate) last_lost: Option<GameTime>,
    /// The glimpse under way.
    pub(crate) open_glimpse: Option<Glimpse>,
    /// How many samples have repeated the newest stamp.
    pub(crate) repeats: u32,
}

impl History {
    pub fn newest(&self) -> Option<GameTime> {
        self.newest
    }

    /// Takes a sample, `None` where gaze was lost, and returns the glimpse that it completes.
    /// `motion` is the saccade detector's word on it. Gaze that is faster than `saccade_tiles_per_s` is never steady.
    pub fn push(
        &mut self,
        t: GameTime,
        at: Option<Point>,
        motion: Motion,
        saccade_tiles_per_s: f64,
    ) -> Option<Glimpse> {
        // A better estimate of the clocks moves time back a little; a restart moves it back a lot.
        if self.newest.is_some_and(|newest| newest - t > LONGEST_PERIOD_S) {
            *self = Self::default();
        }
        let t = match self.newest {
            Some(newest) if newest > t => newest,
            _ => t,
        };
        self.repeats = if self.newest == Some(t) { self.repeats.saturating_add(1) } else { 0 };
        if self.repeats > MOST_REPEATS {
            return None;
        }

        let interval = self.advance_to(t);
        let Some(at) = at else {
            self.last_lost = Some(t);
            // The glimpse before a blink has the closing lid in it.
            self.open_glimpse = None;
            return None;
        };
        let steady = motion != Motion::Unsteady && self.is_steady(t, at, saccade_tiles_per_s);
        let sample = Sample { t, at, seconds: interval.seconds, steady, is_fixating: motion == Motion::Fixating };
        self.keep(sample);

        if !steady {
            return self.open_glimpse.take();
        }
        if interval.is_after_gap {
            self.open_glimpse = None;
        }
        self.add_to_glimpse(sample)
    }

    /// Makes `t` the newest time, and learns the sampling period from it.
    fn advance_to(&mut self, t: GameTime) -> Interval {
        let Some(previous) = self.newest.replace(t) else {
            return Interval { seconds: FIRST_SAMPLE_S, is_after_gap: true };
        };
        let elapsed_s = t - previous;
        let usual_s = self.period_s.unwrap_or(elapsed_s);
        if elapsed_s > 0.0 && elapsed_s <= LONGEST_PERIOD_S {
            self.period_s = Some(elapsed_s);
        }
        let longest_unbroken_s = (GAP_PERIODS * usual_s).clamp(FAST_PERIOD_S, LONGEST_PERIOD_S);
        if elapsed_s <= longest_unbroken_s {
            Interval { seconds: elapsed_s, is_after_gap: false }
        } else {
            Interval { seconds: usual_s.min(LONGEST_PERIOD_S), is_after_gap: true }
        }
    }

    fn is_steady(&self, t: GameTime, at: Point, saccade_tiles_per_s: f64) -> bool {
        let is_fast_stream = self.period_s.is_some_and(|period_s| period_s < FAST_PERIOD_S);
        if !is_fast_stream {
            return true;
        }
        let is_after_blink = self.last_lost.is_some_and(|lost| t - lost < BLINK_TAIL_S);
        if is_after_blink {
            return false;
        }
        self.speed_tiles_per_s(t, at) <= saccade_tiles_per_s
    }

    fn speed_tiles_per_s(&self, t: GameTime, at: Point) -> f64 {
        let old_enough = self.count_while(|sample| t - sample.t >= SPEED_SPAN_S);
        if old_enough == 0 {
            return 0.0;
        }
        let earlier = self.samples[old_enough - 1];
        (at - earlier.at).length() / (t - earlier.t)
    }

    /// Keeps a sample, and drops those that are too many or too old.
    fn keep(&mut self, sample: Sample) {
        let is_too_old = |old: &Sample| sample.t - old.t > KEPT_S;
        while self.samples.len() >= KEPT_SAMPLES || self.samples.front().is_some_and(is_too_old) {
            self.samples.pop_front();
        }
        self.samples.push_back(sample);
    }

    /// Adds a steady sample to the glimpse under way, and returns the glimpse if that completes it.
    fn add_to_glimpse(&mut self, sample: Sample) -> Option<Glimpse> {
        if sample.seconds == 0.0 {
            return None;
        }
        let empty = Glimpse { start: sample.t, end: sample.t, at: sample.at, seconds: 0.0 };
        self.open_glimpse.get_or_insert(empty).add(sample);
        self.open_glimpse.take_if(|glimpse| glimpse.seconds >= GLIMPSE_S)
    }

    /// How many of the oldest samples are `is_early`, which holds up to some time and not after it.
    ///
    /// Most questions are of the last moments. So the search strides back from the newest sample, and leaves the older
    /// ones, which are out of the processor's cache, alone.
    fn count_while(&self, is_early: impl Fn(&Sample) -> bool) -> usize {
        // The answer is from `least` to `most`.
        let mut most = self.samples.len();
        let mut stride = 1;
        while stride <= most && !is_early(&self.samples[most - stride]) {
            most -= stride;
            stride *= 4;
        }
        let mut least = (most + 1).saturating_sub(stride);
        while least < most {
            let middle = least.midpoint(most);
            if is_early(&self.samples[middle]) {
                least = middle + 1;
            } else {
                most = middle;
            }
        }
        least
    }

    /// The time of the first valid sample at or after `t`.
    pub fn first_from(&self, t: GameTime) -> Option<GameTime> {
        let index = self.count_while(|sample| sample.t < t);
        self.samples.get(index).map(|sample| sample.t)
    }

    /// The last valid sample at or before `t`, and the first after it.
    pub fn around(&self, t: GameTime) -> [Option<Sample>; 2] {
        let after = self.count_while(|sample| sample.t <= t);
        let before = after.checked_sub(1).map(|index| self.samples[index]);
        [before, self.samples.get(after).copied()]
    }

    /// The valid sample nearest to `t`, if it is within `reach_s`.
    pub fn nearest(&self, t: GameTime, reach_s: f64) -> Option<Sample> {
        let distance_s = |sample: &Sample| (sample.t - t).abs();
        let in_reach = self.around(t).into_iter().flatten().filter(|sample| distance_s(sample) <= reach_s);
        in_reach.min_by(|a, b| distance_s(a).total_cmp(&distance_s(b)))
    }

    /// Whether the saccade detector saw gaze after `start`, up to `end`, and found all of it fixating.
    pub fn is_fixating(&self, start: GameTime, end: GameTime) -> bool {
        let mut samples = self.between(start, end);
        samples.len() > 0 && samples.all(|sample| sample.is_fixating)
    }

    /// The valid samples after `start`, up to and including `end`.
    pub fn between(&self, start: GameTime, end: GameTime) -> vec_deque::Iter<'_, Sample> {
        let first = self.count_while(|sample| sample.t <= start);
        let after_last = self.count_while(|sample| sample.t <= end);
        self.samples.range(first..after_last.max(first))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SACCADE_TILES_PER_S: f64 = 40.0;

    /// A fixation at x = 0, a 40 ms saccade to x = 10 at 0.5 s, and a blink from 1.0 to 1.1 s
    /// with a false swing after it.
    fn glimpses(rate_hz: f64, stamp: impl Fn(f64) -> f64) -> Vec<Glimpse> {
        let mut history = History::default();
        let mut glimpses = Vec::new();
        for index in 0..(1.5 * rate_hz) as u32 {
            let t = f64::from(index) / rate_hz;
            let x = ((t - 0.5) * 250.0).clamp(0.0, 10.0);
            let y = if (1.1..1.13).contains(&t) { 3.0 } else { 0.0 };
            let at = if (1.0..1.1).contains(&t) { None } else { Some(Point::new(x, y)) };
            glimpses.extend(history.push(GameTime(stamp(t)), at, Motion::Unknown, SACCADE_TILES_PER_S));
        }
        glimpses
    }

    fn seconds_near(glimpses: &[Glimpse], x: f64) -> f64 {
        let near = glimpses.iter().filter(|glimpse| (glimpse.at - Point::new(x, 0.0)).length() < 0.3);
        near.map(|glimpse| glimpse.seconds).sum()
    }

    #[test]
    fn saccades_and_blinks_are_left_out_at_any_rate() {
        let whole_ms = |t: f64| (t * 1000.0 + 1e-6).floor() / 1000.0;
        for glimpses in [glimpses(250.0, |t| t), glimpses(2000.0, |t| t), glimpses(2000.0, whole_ms)] {
            let first_s = seconds_near(&glimpses, 0.0);
            let second_s = seconds_near(&glimpses, 10.0);
            let total_s: f64 = glimpses.iter().map(|glimpse| glimpse.seconds).sum();
            assert!((first_s - 0.5).abs() < 0.01, "{first_s}");
            assert!((second_s - 0.7).abs() < 0.01, "{second_s}");
            assert!((first_s + second_s - total_s).abs() < 1e-9);
        }
    }

    #[test]
    fn the_search_from_the_newest_sample_finds_every_place() {
        let mut history = History::default();
        for count in 0..100 {
            for early in 0..=count {
                assert_eq!(history.count_while(|sample| sample.t.0 * 100.0 < early as f64 - 0.5), early);
            }
            history.push(GameTime(count as f64 / 100.0), Some(Point::default()), Motion::Unknown, SACCADE_TILES_PER_S);
        }
    }

    #[test]
    fn each_slow_sample_is_a_glimpse() {
        let mut history = History::default();
        let mut push = |t, x| {
            let glimpse = history.push(GameTime(t), Some(Point::new(x, 0.0)), Motion::Unknown, SACCADE_TILES_PER_S)?;
            Some(glimpse.at.x.round())
        };
        push(0.0, 0.0);
        push(0.4, 0.0);
        assert_eq!([push(0.8, 25.0), push(1.2, 3.0), push(9.0, 7.0)], [Some(25.0), Some(3.0), Some(7.0)]);
    }
}

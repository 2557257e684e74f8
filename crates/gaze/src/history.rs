//! Recent gaze in game time, with saccades and blinks told from fixations.
//!
//! Every rule is in seconds, never in samples, so the tracker's rate does not change the result.

use std::collections::{VecDeque, vec_deque};

use serde::{Deserialize, Serialize};
use units::{GameTime, Point};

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
const GLIMPSE_S: f64 = 0.0995;
/// A batch may share one stamp. Beyond this many samples the clock has stopped, and they have no time at all.
pub const MOST_REPEATS: u32 = 512;
const EXCLUSIONS: usize = 256;

/// A valid sample, as the tracker reported it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub t: GameTime,
    pub at: Point,
    /// The time that it stands for.
    pub seconds: f64,
    /// In a fixation or a pursuit: not in a saccade, and not at a blink's edge.
    pub steady: bool,
}

/// The mean of up to a tenth of a second of steady gaze. Whatever learns from gaze learns from these.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Glimpse {
    pub start: GameTime,
    pub end: GameTime,
    pub at: Point,
    pub seconds: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    samples: VecDeque<Sample>,
    /// The time of the newest sample, lost or not.
    newest: Option<GameTime>,
    period: Option<f64>,
    lost_at: Option<GameTime>,
    glimpse: Option<Glimpse>,
    /// How many samples have repeated the newest stamp.
    #[serde(default)]
    repeats: u32,
}

impl History {
    pub fn newest(&self) -> Option<GameTime> {
        self.newest
    }

    /// Takes a sample, `None` where gaze was lost, and returns the glimpse that it completes.
    /// `saccade` is the least speed of one, in tiles a second.
    pub fn push(&mut self, t: GameTime, at: Option<Point>, saccade: f64) -> Option<Glimpse> {
        // A better estimate of the clocks moves time back a little; a restart moves it back a lot.
        if self.newest.is_some_and(|newest| newest - t > LONGEST_PERIOD_S) {
            *self = Self::default();
        }
        let t = self.newest.filter(|&newest| newest > t).unwrap_or(t);
        self.repeats = if self.newest == Some(t) { self.repeats.saturating_add(1) } else { 0 };
        if self.repeats > MOST_REPEATS {
            return None;
        }
        let (seconds, follows) = self.time_for(t);
        let is_fast = self.period.is_some_and(|period| period < FAST_PERIOD_S);
        let Some(at) = at else {
            // The glimpse before a blink has the closing lid in it.
            (self.lost_at, self.glimpse) = (Some(t), None);
            return None;
        };
        let blinking = self.lost_at.is_some_and(|lost| t - lost < BLINK_TAIL_S);
        let steady = !(is_fast && (blinking || self.speed(t, at) > saccade));
        while self.samples.len() >= KEPT_SAMPLES || self.samples.front().is_some_and(|old| t - old.t > KEPT_S) {
            self.samples.pop_front();
        }
        self.samples.push_back(Sample { t, at, seconds, steady });
        if !steady {
            return self.glimpse.take();
        }
        self.glimpse = self.glimpse.filter(|_| follows);
        if seconds == 0.0 {
            return None;
        }
        let glimpse = self.glimpse.get_or_insert(Glimpse { start: t, end: t, at, seconds: 0.0 });
        (glimpse.end, glimpse.seconds) = (t, glimpse.seconds + seconds);
        glimpse.at = glimpse.at + (at - glimpse.at) * (seconds / glimpse.seconds);
        self.glimpse.take_if(|glimpse| glimpse.seconds >= GLIMPSE_S)
    }

    /// The time that a sample at `t` stands for, and whether it follows the last without a gap.
    fn time_for(&mut self, t: GameTime) -> (f64, bool) {
        let Some(gap) = self.newest.replace(t).map(|newest| t - newest) else { return (0.001, false) };
        let usual = self.period.unwrap_or(gap);
        if gap > 0.0 && gap <= LONGEST_PERIOD_S {
            self.period = Some(gap);
        }
        let follows = gap <= (4.0 * usual).clamp(FAST_PERIOD_S, LONGEST_PERIOD_S);
        (if follows { gap } else { usual.min(LONGEST_PERIOD_S) }, follows)
    }

    fn speed(&self, t: GameTime, at: Point) -> f64 {
        let old_enough = self.samples.partition_point(|sample| t - sample.t >= SPEED_SPAN_S);
        let earlier = old_enough.checked_sub(1).map(|index| self.samples[index]);
        earlier.map_or(0.0, |earlier| (at - earlier.at).length() / (t - earlier.t))
    }

    /// The time of the first valid sample at or after `t`.
    pub fn first_from(&self, t: GameTime) -> Option<GameTime> {
        let index = self.samples.partition_point(|sample| sample.t < t);
        self.samples.get(index).map(|sample| sample.t)
    }

    /// The valid samples after `start`, up to and including `end`.
    pub fn between(&self, start: GameTime, end: GameTime) -> vec_deque::Iter<'_, Sample> {
        let first = self.samples.partition_point(|sample| sample.t <= start);
        self.samples.range(first..self.samples.partition_point(|sample| sample.t <= end).max(first))
    }
}

/// The spans in which gaze teaches nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Exclusions(VecDeque<[GameTime; 2]>);

impl Exclusions {
    pub fn add(&mut self, span: [GameTime; 2]) {
        self.0.truncate(EXCLUSIONS - 1);
        self.0.push_front(span);
    }

    pub fn spans(&self) -> impl Iterator<Item = [GameTime; 2]> {
        self.0.iter().copied()
    }

    pub fn touch(&self, start: GameTime, end: GameTime) -> bool {
        self.0.iter().any(|&[from, to]| start <= to && end >= from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A fixation at x = 0, a 40 ms saccade to x = 10 at 0.5 s, and a blink from 1.0 to 1.1 s with a false swing after it.
    fn glimpses(rate: f64, stamp: impl Fn(f64) -> f64) -> Vec<Glimpse> {
        let mut history = History::default();
        let samples = (0..(1.5 * rate) as u32).map(|index| f64::from(index) / rate);
        samples
            .filter_map(|t| {
                let x = ((t - 0.5) * 250.0).clamp(0.0, 10.0);
                let y = if (1.1..1.13).contains(&t) { 3.0 } else { 0.0 };
                history.push(GameTime(stamp(t)), (!(1.0..1.1).contains(&t)).then_some(Point::new(x, y)), 40.0)
            })
            .collect()
    }

    #[test]
    fn saccades_and_blinks_are_left_out_at_any_rate() {
        let paired = |t: f64| (t * 1000.0 + 1e-6).floor() / 1000.0;
        for glimpses in [glimpses(250.0, |t| t), glimpses(2000.0, |t| t), glimpses(2000.0, paired)] {
            let on = |x: f64| {
                glimpses
                    .iter()
                    .filter(|glimpse| (glimpse.at - Point::new(x, 0.0)).length() < 0.3)
                    .map(|glimpse| glimpse.seconds)
                    .sum::<f64>()
            };
            assert!((on(0.0) - 0.5).abs() < 0.01 && (on(10.0) - 0.7).abs() < 0.01, "{} {}", on(0.0), on(10.0));
            assert!((on(0.0) + on(10.0) - glimpses.iter().map(|glimpse| glimpse.seconds).sum::<f64>()).abs() < 1e-9);
        }
    }

    #[test]
    fn each_slow_sample_is_a_glimpse() {
        let mut history = History::default();
        let mut push =
            |t, x| history.push(GameTime(t), Some(Point::new(x, 0.0)), 40.0).map(|glimpse| glimpse.at.x.round());
        push(0.0, 0.0);
        push(0.4, 0.0);
        assert_eq!([push(0.8, 25.0), push(1.2, 3.0), push(9.0, 7.0)], [Some(25.0), Some(3.0), Some(7.0)]);
    }
}

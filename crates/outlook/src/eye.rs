//! What the eye has just been doing, from the samples stamped at or before a frame, and from no others.
//!
//! With g(t) the gaze at time t, on a straight line between valid samples, and t₀ the time of the newest:
//!
//! ```text
//! path      g(t₀ − lag) − g(t₀)                  at 15 lags, from 4 ms to 1.6 s
//! jump      |g(t) − g(t − 40 ms)| > 1°           unless the saccade detector saw only a fixation then
//! pursuit   (g(t₀) − g(t₀ − w)) / w              w: the time since the last jump, up to 0.15 s
//! ```
//!
//! So with a fast tracker pursuit is never a jump. With a slow one, distance is the only sign of a saccade.
//!
//! Everything is in seconds, never in samples, so one model serves every rate. The network is also told the
//! sampling period, the newest sample's age, and how much of the path crosses lost gaze.

use gaze::{History, Sample, Screen};
use units::{GameTime, Pixel};

use crate::Display;
use crate::degrees::Degrees;

pub const LAGS_S: [f64; 15] =
    [0.004, 0.008, 0.013, 0.02, 0.034, 0.05, 0.07, 0.1, 0.15, 0.22, 0.33, 0.5, 0.75, 1.1, 1.6];
/// The place of 0.1 s in [`LAGS_S`].
pub const TENTH_OF_A_SECOND: usize = 7;

/// Older gaze says nothing about the next second.
const OLDEST_S: f64 = 3.0;
/// Gaze is where the eye is *now* if it is this new, or no sample has been missed.
const FRESH_S: f32 = 0.075;
/// Samples that are more than this many periods apart have lost gaze between them.
const GAP_PERIODS: f64 = 2.5;
/// Stamps in whole milliseconds cannot show a shorter period.
const SHORTEST_PERIOD_S: f64 = 0.001;
const JUMP_DEG: f32 = 1.0;
const JUMP_SPAN_S: f64 = 0.04;
/// Jumps are looked for at this interval.
const SEARCH_STEP_S: f64 = 0.01;
/// Pursuit is measured over a span in this range. With less since the last jump, it is taken to be 0.
const SHORTEST_PURSUIT_S: f64 = 0.03;
const LONGEST_PURSUIT_S: f64 = 0.15;

/// The tracker's samples, read in degrees.
#[derive(Clone, Copy)]
pub struct Samples<'a> {
    pub history: &'a History,
    pub screen: Screen,
    pub display: Display,
}

impl Samples<'_> {
    pub fn pixel(&self, sample: Sample) -> Pixel {
        self.screen.pixel(sample.at)
    }

    pub fn place(&self, sample: Sample) -> Degrees {
        self.display.degrees(self.pixel(sample))
    }

    /// g(t), with the time between the two samples that it is read from. Before the first sample, it is that one.
    fn at(&self, t: GameTime) -> (Degrees, f64) {
        match self.history.around(t) {
            [Some(before), _] if before.t == t => (self.place(before), 0.0),
            [Some(before), Some(after)] if after.t - before.t < OLDEST_S => {
                let interval_s = after.t - before.t;
                let share = ((t - before.t) / interval_s) as f32;
                (self.place(before).towards(self.place(after), share), interval_s)
            }
            [_, Some(only)] | [Some(only), None] => (self.place(only), f64::INFINITY),
            [None, None] => (Degrees::ZERO, f64::INFINITY),
        }
    }

    /// The sampling period at `newest`. Samples that share a stamp count as one.
    fn period_s(&self, newest: Sample) -> f64 {
        let [previous, _] = self.history.around(newest.t + -SHORTEST_PERIOD_S / 10.0);
        let since_previous_s = previous.map_or(0.0, |previous| newest.t - previous.t);
        let period_s = if newest.seconds > 0.0 { newest.seconds } else { since_previous_s };
        period_s.max(SHORTEST_PERIOD_S)
    }
}

/// The eye at one frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Eye {
    /// The newest valid sample, less drift.
    pub at: Degrees,
    pub age_s: f32,
    pub period_s: f32,
    /// For each of [`LAGS_S`].
    pub path: [Degrees; LAGS_S.len()],
    /// The share of the lags up to 0.1 s, and of the longer ones, that fall in lost gaze.
    pub lost: [f32; 2],
    pub pursuit: Degrees,
    pub since_jump_s: f32,
    /// From `at` to where the last jump started, and to where the one before it did.
    pub jumped_from: [Degrees; 2],
}

impl Eye {
    pub fn is_fresh(&self) -> bool {
        self.age_s <= FRESH_S.max(1.5 * self.period_s)
    }
}

/// What must be remembered of the eye from frame to frame.
#[derive(Clone, Debug, Default)]
pub struct Jumps {
    pub searched_until: Option<GameTime>,
    /// The last time at which the eye was seen in a jump.
    pub last_t: Option<GameTime>,
    /// Where the last two started, as measured, newest first.
    pub starts: [Option<Degrees>; 2],
}

impl Jumps {
    /// The eye at a frame stamped `t`, or `None` if there has been no gaze for seconds.
    pub fn eye_at(&mut self, t: GameTime, samples: &Samples, drift: Degrees) -> Option<Eye> {
        let [newest, _] = samples.history.around(t);
        let newest = newest.filter(|newest| t - newest.t <= OLDEST_S)?;
        let measured = samples.place(newest);
        let period_s = samples.period_s(newest);

        let mut path = [Degrees::ZERO; LAGS_S.len()];
        let mut lost = [0.0; 2];
        for (index, lag_s) in LAGS_S.into_iter().enumerate() {
            let (earlier, interval_s) = samples.at(newest.t + -lag_s);
            path[index] = earlier - measured;
            if interval_s > GAP_PERIODS * period_s {
                lost[usize::from(index > TENTH_OF_A_SECOND)] += 2.0 / LAGS_S.len() as f32;
            }
        }

        self.search(newest.t, samples);
        let since_jump_s = self.last_t.map_or(OLDEST_S, |jump_t| (newest.t - jump_t).clamp(0.0, OLDEST_S));
        let span_s = since_jump_s.min(LONGEST_PURSUIT_S);
        let mut pursuit = Degrees::ZERO;
        if span_s >= SHORTEST_PURSUIT_S {
            let (earlier, _) = samples.at(newest.t + -span_s);
            pursuit = (measured - earlier) * (1.0 / span_s as f32);
        }

        Some(Eye {
            at: measured - drift,
            age_s: (t - newest.t) as f32,
            period_s: period_s as f32,
            path,
            lost,
            pursuit,
            since_jump_s: since_jump_s as f32,
            jumped_from: self.starts.map(|start| start.map_or(Degrees::ZERO, |start| start - measured)),
        })
    }

    /// Looks for jumps in the gaze that has come since the last frame.
    fn search(&mut self, until: GameTime, samples: &Samples) {
        let unsearched_s = self.searched_until.map_or(OLDEST_S, |searched| (until - searched).min(OLDEST_S));
        let steps = (unsearched_s / SEARCH_STEP_S).ceil().max(0.0) as u32;
        for steps_back in (0..steps).rev() {
            let t = until + -SEARCH_STEP_S * f64::from(steps_back);
            let (from, _) = samples.at(t + -JUMP_SPAN_S);
            let (to, _) = samples.at(t);
            let is_fixation = || samples.history.is_fixating(t + -JUMP_SPAN_S, t);
            if (to - from).length() <= JUMP_DEG || is_fixation() {
                continue;
            }
            let is_new_jump = self.last_t.is_none_or(|last_t| t - last_t > JUMP_SPAN_S);
            if is_new_jump {
                self.starts = [Some(from), self.starts[0]];
            }
            self.last_t = Some(t);
        }
        self.searched_until = Some(until);
    }
}

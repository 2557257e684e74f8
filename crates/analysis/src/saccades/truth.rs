//! The saccades that were really made: the labelled ones or, without labels, those that a speed rule finds.
//!
//! The rule sees both sides of each sample, and shares nothing with the live detector:
//!
//! ```text
//! speed(t)    = |x(t + 2 ms) − x(t − 2 ms)| / 4 ms
//! a saccade   is a run of speed > 35°/s that lasts from 6 to 150 ms
//! it is clear if it lasts 10 ms, reaches 100°/s, has no loss within 50 ms, and starts over 40 ms after the last
//! ```
//!
//! Only clear saccades are scored. The others may be wobble or a lid, but a detection at one is no false alarm.

use std::ops::Range;

use files::sitting::Movement;
use landing::REST_S;
use serde::Serialize;
use units::Point;

use super::trace::{ROUNDING_S, Trace};

const HALF_SPAN_S: f64 = 0.002;
const MOVING_DEG_PER_S: f64 = 35.0;
const SHORTEST_S: f64 = 0.006;
const LONGEST_S: f64 = 0.15;
const CLEAR_DURATION_S: f64 = 0.01;
const CLEAR_PEAK_DEG_PER_S: f64 = 100.0;
const CLEAR_OF_LOSS_S: f64 = 0.05;
const CLEAR_OF_LAST_S: f64 = 0.04;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Truth {
    Labels,
    SpeedRule,
}

pub struct TrueSaccade {
    /// The places of its first and last samples in the trace, and their stamps.
    pub first: usize,
    pub last: usize,
    pub onset_s: f64,
    pub end_s: f64,
    pub is_clear: bool,
}

impl TrueSaccade {
    fn new(run: Range<usize>, trace: &Trace) -> Self {
        let first = run.start;
        let last = run.end - 1;
        Self { first, last, onset_s: trace.samples[first].s, end_s: trace.samples[last].s, is_clear: true }
    }

    /// The landing: the mean of gaze once the wobble has died down. `None` if any of that gaze is missing.
    pub fn rest(&self, trace: &Trace) -> Option<Point> {
        let [start_s, end_s] = REST_S.map(|after_s| self.end_s + after_s);
        let resting = &trace.samples[trace.between(start_s, end_s)];
        resting.last()?;
        let mut sum = Point::default();
        for sample in resting {
            sum = sum + sample.at?;
        }
        Some(sum * (1.0 / resting.len() as f64))
    }
}

impl Truth {
    /// Those of any size, in order.
    pub(super) fn saccades(self, trace: &Trace) -> Vec<TrueSaccade> {
        match self {
            Self::Labels => {
                let runs = trace.runs(|index| trace.samples[index].label == Some(Movement::Saccade));
                runs.into_iter().map(|run| TrueSaccade::new(run, trace)).collect()
            }
            Self::SpeedRule => by_speed(trace),
        }
    }
}

fn by_speed(trace: &Trace) -> Vec<TrueSaccade> {
    let speed = |index: usize| {
        let steps = trace.samples[index].steps_in(HALF_SPAN_S);
        index.checked_sub(steps).map_or(0.0, |before| trace.speed(before, index + steps))
    };
    let mut saccades = Vec::new();
    let mut last_clear_end_s = f64::NEG_INFINITY;
    for run in trace.runs(|index| speed(index) > MOVING_DEG_PER_S) {
        let mut saccade = TrueSaccade::new(run.clone(), trace);
        let duration_s = saccade.end_s - saccade.onset_s;
        if !(SHORTEST_S - ROUNDING_S..=LONGEST_S + ROUNDING_S).contains(&duration_s) {
            continue;
        }
        let peak_deg_per_s = run.map(speed).fold(0.0, f64::max);
        let mut around = trace.between(saccade.onset_s - CLEAR_OF_LOSS_S, saccade.end_s + CLEAR_OF_LOSS_S);
        saccade.is_clear = duration_s >= CLEAR_DURATION_S - ROUNDING_S
            && peak_deg_per_s > CLEAR_PEAK_DEG_PER_S
            && saccade.onset_s - last_clear_end_s > CLEAR_OF_LAST_S + ROUNDING_S
            && !around.any(|index| trace.is_at_loss(index));
        if saccade.is_clear {
            last_clear_end_s = saccade.end_s;
        }
        saccades.push(saccade);
    }
    saccades
}

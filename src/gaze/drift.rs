//! The tracker's drift: measured minus true gaze.
//!
//! The model is that about half of the time the player looks just ahead of Pac-Man, give or take
//! `SPREAD`, and otherwise anywhere. The drift is then the mode of gaze minus that place, found by
//! mean shift with older glimpses fading. It assumes one offset for the whole screen, and cannot
//! tell drift from a habit of looking to one side of him.
//!
//! A recalibration is caught by a likelihood ratio: when the last few seconds fit another offset
//! far better, everything older is forgotten.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::Glimpse;
use crate::game::{GameTime, Point};

/// The scatter of gaze around Pac-Man, in tiles.
const SPREAD: f64 = 1.3;
/// The density of gaze elsewhere, relative to that at Pac-Man.
const ELSEWHERE: f64 = 0.05;
/// Gaze is independent of itself after about this long.
const LOOK_S: f64 = 0.4;
/// Before any gaze, the drift's standard deviation in tiles.
const PRIOR: f64 = 2.0;
const RECENT_S: f64 = 8.0;
/// The log-likelihood ratio that shows a recalibration.
const CHANGE_NATS: f64 = 9.0;
/// The estimate has settled when its standard deviation is under this, in tiles.
const SETTLED: f64 = 0.7;
const KEPT: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DriftParameters {
    /// How far ahead of Pac-Man the player looks, in tiles.
    pub lead: f64,
    /// The seconds of gaze over which old evidence fades by a factor of e.
    pub memory_s: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DriftEstimate {
    pub offset: Point,
    /// In square tiles, along each axis.
    pub variance: f64,
}

impl DriftEstimate {
    pub fn is_settled(&self) -> bool {
        self.variance < SETTLED * SETTLED
    }
}

impl Default for DriftEstimate {
    fn default() -> Self {
        Self { offset: Point::default(), variance: PRIOR * PRIOR }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Drift {
    /// Glimpses less where they were expected, newest first.
    misses: VecDeque<Glimpse>,
    estimate: DriftEstimate,
}

impl Drift {
    pub fn estimate(&self) -> DriftEstimate {
        self.estimate
    }

    /// Learns from a glimpse during play, which with no drift would most likely be at `expected`.
    pub fn learn(&mut self, glimpse: Glimpse, expected: Point, parameters: &DriftParameters) {
        self.misses.truncate(KEPT - 1);
        self.misses.push_front(Glimpse { at: glimpse.at - expected, ..glimpse });
        self.update(parameters);
    }

    /// Unlearns what a span taught.
    pub fn exclude(&mut self, [from, to]: [GameTime; 2], parameters: &DriftParameters) {
        let before = self.misses.len();
        self.misses.retain(|miss| miss.end < from || miss.start > to);
        if self.misses.len() < before {
            self.estimate.offset = median(self.misses.make_contiguous());
            self.update(parameters);
        }
    }

    fn update(&mut self, parameters: &DriftParameters) {
        let (misses, mut seconds) = (&*self.misses.make_contiguous(), 0.0);
        let is_recent = |miss: &&Glimpse| {
            seconds += miss.seconds;
            seconds <= RECENT_S
        };
        let recent = &misses[..misses.iter().take_while(is_recent).count()];
        let rival = mode(recent, median(recent), parameters.memory_s);
        let fit = |offset| {
            recent
                .iter()
                .map(|miss| miss.seconds / LOOK_S * (closeness(miss.at - offset) + ELSEWHERE).ln())
                .sum::<f64>()
        };
        if recent.len() == misses.len() || fit(rival.offset) - fit(self.estimate.offset) > CHANGE_NATS {
            let kept = recent.len();
            self.misses.truncate(kept);
            self.estimate = rival;
        } else {
            self.estimate = mode(misses, self.estimate.offset, parameters.memory_s);
        }
    }
}

fn closeness(miss: Point) -> f64 {
    (-miss.length_squared() / (2.0 * SPREAD * SPREAD)).exp()
}

/// Three steps of expectation-maximisation from `offset`. Each glimpse brings three more, so it converges.
fn mode(misses: &[Glimpse], mut offset: Point, memory_s: f64) -> DriftEstimate {
    let mut looks = 0.0;
    for _ in 0..3 {
        let (mut sum, mut fade) = (Point::default(), 1.0);
        looks = (SPREAD / PRIOR).powi(2);
        for miss in misses {
            let near = closeness(miss.at - offset);
            let weight = fade * miss.seconds / LOOK_S * near / (near + ELSEWHERE);
            (sum, looks, fade) = (sum + miss.at * weight, looks + weight, fade / (1.0 + miss.seconds / memory_s));
        }
        offset = sum * looks.recip();
    }
    DriftEstimate { offset, variance: SPREAD * SPREAD / looks }
}

fn median(misses: &[Glimpse]) -> Point {
    let along = |axis: fn(&Glimpse) -> f64| {
        let mut values: Vec<f64> = misses.iter().map(axis).collect();
        values.sort_by(f64::total_cmp);
        values.get(values.len() / 2).copied().unwrap_or(0.0)
    };
    Point::new(along(|miss| miss.at.x), along(|miss| miss.at.y))
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    const PARAMETERS: DriftParameters = DriftParameters { lead: 0.0, memory_s: 30.0 };

    /// Fixations of 0.4 s, of which 60% are near Pac-Man.
    fn play(drift: &mut Drift, seconds: std::ops::Range<u32>, offset: Point) -> f64 {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(seconds.start.into());
        let mut at = offset;
        for step in seconds.start * 10..seconds.end * 10 {
            if step % 4 == 0 {
                let reach = if rng.random_bool(0.6) { 1.5 } else { 12.0 };
                at = offset + Point::new(rng.random_range(-reach..reach), rng.random_range(-reach..reach));
            }
            let t = GameTime(f64::from(step) / 10.0);
            drift.learn(Glimpse { start: t, end: t, at, seconds: 0.1 }, Point::default(), &PARAMETERS);
        }
        (drift.estimate().offset - offset).length()
    }

    #[test]
    fn it_settles_in_seconds_and_follows_a_recalibration() {
        let mut drift = Drift::default();
        assert!(!drift.estimate().is_settled());
        assert!(play(&mut drift, 0..6, Point::new(3.0, -2.0)) < 0.8 && drift.estimate().is_settled());
        assert!(play(&mut drift, 6..90, Point::new(3.0, -2.0)) < 0.3);
        assert!(play(&mut drift, 90..102, Point::new(0.0, 0.0)) < 0.7);
    }

    #[test]
    fn a_span_excluded_afterwards_is_unlearned() {
        let mut drift = Drift::default();
        play(&mut drift, 0..30, Point::new(1.0, 1.0));
        let before = drift.estimate().offset;
        play(&mut drift, 30..33, Point::new(2.5, 2.5));
        drift.exclude([GameTime(30.0), GameTime(33.0)], &PARAMETERS);
        assert!((drift.estimate().offset - before).length() < 0.02);
    }
}

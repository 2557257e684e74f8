//! The tracker's drift: measured minus true gaze.
//!
//! The model is that about half of the time the player looks just ahead of Pac-Man, give or take
//! `SPREAD`, and otherwise anywhere. The drift is then the mode of gaze minus that place, found by
//! mean shift with older glimpses fading. [`Warp`] learns how it varies over the screen. Neither can
//! tell drift from a habit of looking to one side of him.
//!
//! A recalibration is caught by a likelihood ratio: when the last few seconds fit another offset
//! far better, everything older is forgotten.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::Glimpse;
use super::warp::{Lesson, Shape, Warp};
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
/// Evidence is dropped after fading by e this many times.
const FADES: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DriftParameters {
    /// How far ahead of Pac-Man the player looks, in tiles.
    pub lead: f64,
    /// The seconds of gaze over which old evidence fades by a factor of e.
    pub memory_s: f64,
    /// How much the error is expected to vary over ten tiles of screen. With 0 it is the same everywhere.
    pub warp: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DriftEstimate {
    offset: Point,
    shape: Shape,
    /// In square tiles, along each axis.
    pub variance: f64,
}

impl DriftEstimate {
    /// A drift that is known, and the same everywhere.
    pub fn fixed(offset: Point) -> Self {
        Self { offset, shape: Shape::default(), variance: 0.0 }
    }

    /// The drift of gaze that is truly at `place`.
    pub fn at(&self, place: Point) -> Point {
        self.offset + self.shape.at(place)
    }

    /// Where gaze that was measured at `measured` truly is.
    pub fn remove(&self, measured: Point) -> Point {
        measured - self.at(measured - self.offset)
    }

    pub fn is_settled(&self) -> bool {
        self.variance < SETTLED * SETTLED
    }
}

impl Default for DriftEstimate {
    fn default() -> Self {
        Self { variance: PRIOR * PRIOR, ..Self::fixed(Point::default()) }
    }
}

/// A glimpse less where it was expected, and less the warp there.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Miss {
    span: [GameTime; 2],
    at: Point,
    lesson: Lesson,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Drift {
    /// Newest first.
    misses: VecDeque<Miss>,
    estimate: DriftEstimate,
    warp: Warp,
    /// The warp as it was before the oldest of `misses`, from which it can be learned again.
    old_warp: Warp,
}

impl Drift {
    pub fn estimate(&self) -> DriftEstimate {
        DriftEstimate { shape: self.warp.shape(), ..self.estimate }
    }

    /// Learns from a glimpse during play, which with no drift would most likely be at `expected`.
    pub fn learn(&mut self, glimpse: Glimpse, expected: Point, parameters: &DriftParameters) {
        if let Some(oldest) = self.misses.remove(KEPT - 1) {
            self.old_warp.learn(&oldest.lesson, parameters.warp);
        }
        let error = glimpse.at - expected;
        let at = error - self.warp.shape().at(expected);
        let looks = if self.estimate.is_settled() { looks(at - self.estimate.offset, glimpse.seconds) } else { 0.0 };
        let lesson = Lesson { place: expected, error, precision: looks / (SPREAD * SPREAD), seconds: glimpse.seconds };
        self.warp.learn(&lesson, parameters.warp);
        self.misses.push_front(Miss { span: [glimpse.start, glimpse.end], at, lesson });
        self.update(parameters);
    }

    /// Unlearns what a span taught.
    pub fn exclude(&mut self, [from, to]: [GameTime; 2], parameters: &DriftParameters) {
        let before = self.misses.len();
        self.misses.retain(|Miss { span: [start, end], .. }| *end < from || *start > to);
        if self.misses.len() < before {
            self.warp = self.old_warp.clone();
            self.misses.iter().rev().for_each(|miss| self.warp.learn(&miss.lesson, parameters.warp));
            self.estimate.offset = median(self.misses.make_contiguous());
            self.update(parameters);
        }
    }

    fn update(&mut self, parameters: &DriftParameters) {
        let misses = &*self.misses.make_contiguous();
        let (recent, remembered) = (newest(misses, RECENT_S), newest(misses, FADES * parameters.memory_s));
        let rival = mode(recent, median(recent), parameters.memory_s);
        let fit = |offset| {
            let fit = |miss: &Miss| miss.lesson.seconds / LOOK_S * (closeness(miss.at - offset) + ELSEWHERE).ln();
            recent.iter().map(fit).sum::<f64>()
        };
        if recent.len() == misses.len() {
            self.estimate = rival;
        } else if fit(rival.offset) - fit(self.estimate.offset) > CHANGE_NATS {
            let unwarped =
                |miss: &Miss| Miss { at: miss.lesson.error, lesson: Lesson { precision: 0.0, ..miss.lesson }, ..*miss };
            let recent: Vec<Miss> = recent.iter().map(unwarped).collect();
            let estimate = mode(&recent, median(&recent), parameters.memory_s);
            *self = Self { misses: recent.into(), estimate, ..Self::default() };
        } else {
            self.estimate = mode(remembered, self.estimate.offset, parameters.memory_s);
        }
    }
}

/// The misses of the last `seconds` of gaze.
fn newest(misses: &[Miss], mut seconds: f64) -> &[Miss] {
    let is_within = |miss: &&Miss| {
        seconds -= miss.lesson.seconds;
        seconds >= 0.0
    };
    &misses[..misses.iter().take_while(is_within).count()]
}

/// How many independent looks at Pac-Man some seconds of gaze are worth, that far from him.
fn looks(miss: Point, seconds: f64) -> f64 {
    let near = closeness(miss);
    seconds / LOOK_S * near / (near + ELSEWHERE)
}

fn closeness(miss: Point) -> f64 {
    (-miss.length_squared() / (2.0 * SPREAD * SPREAD)).exp()
}

/// Three steps of expectation-maximisation from `offset`. Each glimpse brings three more, so it converges.
fn mode(misses: &[Miss], mut offset: Point, memory_s: f64) -> DriftEstimate {
    let mut total = 0.0;
    for _ in 0..3 {
        let (mut sum, mut fade) = (Point::default(), 1.0);
        total = (SPREAD / PRIOR).powi(2);
        for &Miss { at, lesson: Lesson { seconds, .. }, .. } in misses {
            let weight = fade * looks(at - offset, seconds);
            (sum, total, fade) = (sum + at * weight, total + weight, fade / (1.0 + seconds / memory_s));
        }
        offset = sum * total.recip();
    }
    DriftEstimate { variance: SPREAD * SPREAD / total, ..DriftEstimate::fixed(offset) }
}

fn median(misses: &[Miss]) -> Point {
    let along = |axis: fn(&Miss) -> f64| {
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

    const PARAMETERS: DriftParameters = DriftParameters { lead: 0.0, memory_s: 30.0, warp: 0.3 };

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
        (drift.estimate().at(Point::default()) - offset).length()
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

    #[test]
    fn a_stretched_and_sheared_calibration_is_learned() {
        let error = |place: Point| Point::new(1.0 + 0.06 * place.x - 0.04 * place.y, -0.05 * place.y);
        let (mut drift, mut rng) = (Drift::default(), rand_pcg::Pcg64::seed_from_u64(1));
        for step in 0..3000 {
            let t = f64::from(step) / 10.0;
            let place = Point::new(13.5 + 13.0 * (t / 5.0).sin(), 15.5 + 15.0 * (t / 7.0).sin());
            let at = place + error(place) + Point::new(rng.random_range(-1.0..1.0), rng.random_range(-1.0..1.0));
            drift.learn(Glimpse { start: GameTime(t), end: GameTime(t), at, seconds: 0.1 }, place, &PARAMETERS);
        }
        for corner in [Point::new(2.0, 2.0), Point::new(25.0, 2.0), Point::new(2.0, 29.0), Point::new(25.0, 29.0)] {
            assert!((drift.estimate().remove(corner + error(corner)) - corner).length() < 0.3);
        }
    }
}

//! How the tracker's error varies over the screen.
//!
//! A calibration is seldom off by the same amount everywhere: it stretches, shears and bows. This is
//! a Kalman filter over a quadratic surface for each axis. The surface's shape holds still, and its
//! height is a random walk, so that drift over time is not mistaken for shape.

use std::array::from_fn;

use serde::{Deserialize, Serialize};
use units::Point;

/// The part of the screen that the surface spans, in tiles. Beyond it the error is taken to be as at its edge.
const WIDTH: usize = 28;
const HEIGHT: usize = 32;
const TERMS: usize = 6;
/// Before any gaze, the height's variance; then its growth each second. Both are in square tiles.
const HEIGHT_VARIANCE: f64 = 25.0;
const HEIGHT_WALK: f64 = 0.005;
/// The shape's variance grows back towards its prior over this many seconds of gaze.
const SHAPE_MEMORY_S: f64 = 5000.0;

/// The terms of the surface at a place, scaled so that each is about as large as the others in real calibrations.
fn terms(place: Point) -> [f64; TERMS] {
    let across = |value: f64, size: usize| (value.clamp(0.0, size as f64 - 1.0) - (size as f64 - 1.0) / 2.0) / 10.0;
    let (x, y) = (across(place.x, WIDTH), across(place.y, HEIGHT));
    [1.0, x, y, 0.7 * (x * x - 0.7), 0.7 * (y * y - 0.7), 0.7 * x * y]
}

/// The surface's coefficients, in tiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shape([Point; TERMS]);

impl Shape {
    /// The error at `place`, less the surface's height.
    pub fn at(&self, place: Point) -> Point {
        self.0.iter().zip(terms(place)).skip(1).fold(Point::default(), |sum, (&weight, term)| sum + weight * term)
    }
}

/// One measurement of the error.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Lesson {
    pub place: Point,
    pub error: Point,
    /// The inverse of its variance.
    pub precision: f64,
    pub seconds: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Warp {
    shape: Shape,
    /// The same for both axes. `None` before the first lesson.
    covariance: Option<[[f64; TERMS]; TERMS]>,
}

impl Warp {
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Keeps the shape as a first guess, as uncertain as before any gaze.
    pub fn doubt_shape(&mut self) {
        self.covariance = None;
    }

    /// Makes the height unknown again.
    pub fn doubt_height(&mut self) {
        if let Some(covariance) = &mut self.covariance {
            covariance[0][0] += HEIGHT_VARIANCE;
        }
    }

    /// `prior` is the standard deviation of each of the shape's coefficients.
    pub fn learn(&mut self, lesson: &Lesson, prior: f64) {
        let variance = |term| if term == 0 { HEIGHT_VARIANCE } else { prior * prior };
        let diagonal = || from_fn(|row| from_fn(|column| if row == column { variance(row) } else { 0.0 }));
        let (covariance, terms) = (self.covariance.get_or_insert_with(diagonal), terms(lesson.place));
        for (term, row) in covariance.iter_mut().enumerate() {
            row[term] += lesson.seconds * if term == 0 { HEIGHT_WALK } else { variance(term) / SHAPE_MEMORY_S };
        }
        let along = |row: &[f64; TERMS]| row.iter().zip(terms).map(|(value, term)| value * term).sum::<f64>();
        let spread = covariance.each_ref().map(along);
        let gain = lesson.precision / (1.0 + lesson.precision * along(&spread));
        let surprise = lesson.error - self.shape.0[0] - self.shape.at(lesson.place);
        for ((weight, row), share) in self.shape.0.iter_mut().zip(covariance).zip(spread) {
            *weight = *weight + surprise * (gain * share);
            *row = from_fn(|column| row[column] - gain * share * spread[column]);
        }
    }
}

//! The warp: how the tracker's error varies over the screen.
//!
//! A calibration is seldom off by the same amount everywhere: it stretches, shears and bows. This is
//! a Kalman filter over a quadratic surface for each axis. With `(x, y)` a place in tens of tiles from
//! the middle of the display, the error `z` that is measured there is
//!
//! ```text
//! z = h·β + noise of variance 1/p
//! h = [1, x, y, 0.7(x² − 0.7), 0.7(y² − 0.7), 0.7xy]
//! ```
//!
//! `β_0` is the surface's height, and the other coefficients are its shape. Each is a random walk. The shape
//! almost holds still while the height wanders, so that drift over time is not mistaken for shape. The
//! covariance `P` of `β` starts diagonal, and a measurement of `s` seconds does this:
//!
//! ```text
//! predict   P ← P + s·Q             Q: diagonal, each coefficient's variance per second
//! update    k = p / (1 + p·hᵀPh)    1 / the innovation's variance; 0 for a measurement of no precision
//!           β ← β + k·Ph·(z − h·β)
//!           P ← P − k·Ph·(Ph)ᵀ
//! ```
//!
//! # Assumptions
//!
//! - The two axes are independent and equally noisy, so they share one `P`.
//! - The surface spans 28 by 32 tiles from the origin. Beyond that, the error is taken to be as at its edge.
//! - Only the shape is used. The height is a nuisance term, since the [offset](super) takes its place.

use units::Point;

/// The part of the screen that the surface spans.
const WIDTH_TILES: f64 = 28.0;
const HEIGHT_TILES: f64 = 32.0;
/// The unit of `x` and `y`.
const UNIT_TILES: f64 = 10.0;
/// Makes the quadratic terms about as large as the linear ones in real calibrations.
const QUADRATIC_SCALE: f64 = 0.7;
/// About the mean of `x²` and of `y²` over the surface, so that those terms add little to its height.
const MEAN_SQUARE: f64 = 0.7;

const TERMS: usize = 6;
/// The index of `β_0`.
const HEIGHT: usize = 0;
/// The height's variance before any gaze, in square tiles.
const HEIGHT_PRIOR_VARIANCE: f64 = 25.0;
/// The growth of the height's variance, in square tiles a second.
const HEIGHT_VARIANCE_PER_S: f64 = 0.005;
/// The shape's variance grows by as much as its prior over this many seconds of gaze.
const SHAPE_MEMORY_S: f64 = 5000.0;

type Vector = [f64; TERMS];
type Matrix = [Vector; TERMS];

/// `h`: the terms of the surface at a place.
fn basis(place: Point) -> Vector {
    let x = from_middle(place.x, WIDTH_TILES);
    let y = from_middle(place.y, HEIGHT_TILES);
    let bow_x = QUADRATIC_SCALE * (x * x - MEAN_SQUARE);
    let bow_y = QUADRATIC_SCALE * (y * y - MEAN_SQUARE);
    let twist = QUADRATIC_SCALE * x * y;
    [1.0, x, y, bow_x, bow_y, twist]
}

/// A coordinate as a distance from the middle of the surface, in units of `UNIT_TILES`.
fn from_middle(coordinate_tiles: f64, size_tiles: f64) -> f64 {
    let last_tile = size_tiles - 1.0;
    let on_surface = coordinate_tiles.clamp(0.0, last_tile);
    (on_surface - last_tile / 2.0) / UNIT_TILES
}

fn dot(a: &Vector, b: &Vector) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `β`: the surface's coefficients for both axes, in tiles.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shape(pub [Point; TERMS]);

impl Shape {
    /// The error at `place`, less the surface's height.
    pub fn at(&self, place: Point) -> Point {
        let mut error = Point::default();
        for (&coefficient, term) in self.0.iter().zip(basis(place)).skip(HEIGHT + 1) {
            error = error + coefficient * term;
        }
        error
    }
}

/// One measurement of the tracker's error.
#[derive(Clone, Copy, Debug)]
pub struct Measurement {
    /// Where gaze is taken to have truly been.
    pub place: Point,
    /// `z`: measured gaze minus `place`.
    pub error: Point,
    /// `p`: the inverse of its variance in square tiles.
    pub precision: f64,
    /// `s`.
    pub seconds: f64,
}

/// The Kalman filter.
#[derive(Clone, Debug, Default)]
pub struct Warp {
    pub shape: Shape,
    /// `P`. `None` stands for the prior, which the next measurement brings.
    pub covariance: Option<Matrix>,
}

impl Warp {
    /// Keeps the shape as a first guess, as uncertain as before any gaze.
    pub fn doubt_shape(&mut self) {
        self.covariance = None;
    }

    /// Makes the height unknown again.
    pub fn doubt_height(&mut self) {
        if let Some(covariance) = &mut self.covariance {
            covariance[HEIGHT][HEIGHT] += HEIGHT_PRIOR_VARIANCE;
        }
    }

    /// One step of the filter. `shape_sd_tiles` is the prior standard deviation of each of the shape's coefficients.
    pub fn update(&mut self, measurement: &Measurement, shape_sd_tiles: f64) {
        let shape_variance = shape_sd_tiles * shape_sd_tiles;
        let covariance = self.covariance.get_or_insert_with(|| prior_covariance(shape_variance));

        for (term, row) in covariance.iter_mut().enumerate() {
            let variance_per_s = if term == HEIGHT { HEIGHT_VARIANCE_PER_S } else { shape_variance / SHAPE_MEMORY_S };
            row[term] += measurement.seconds * variance_per_s;
        }

        let h = basis(measurement.place);
        let covariance_h = covariance.each_ref().map(|row| dot(row, &h));
        let predicted_variance = dot(&covariance_h, &h);
        let k = measurement.precision / (1.0 + measurement.precision * predicted_variance);
        let innovation = measurement.error - self.shape.0[HEIGHT] - self.shape.at(measurement.place);

        for (term, row) in covariance.iter_mut().enumerate() {
            let kalman_gain = k * covariance_h[term];
            self.shape.0[term] = self.shape.0[term] + innovation * kalman_gain;
            for (column, entry) in row.iter_mut().enumerate() {
                *entry -= kalman_gain * covariance_h[column];
            }
        }
    }
}

fn prior_covariance(shape_variance: f64) -> Matrix {
    let mut covariance = Matrix::default();
    for (term, row) in covariance.iter_mut().enumerate() {
        row[term] = if term == HEIGHT { HEIGHT_PRIOR_VARIANCE } else { shape_variance };
    }
    covariance
}

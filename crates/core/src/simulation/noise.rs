//! The scatter of a simulated eye and its tracker.

use rand::prelude::*;
use rand_pcg::Pcg64;
use units::Point;

/// Roughly Gaussian, with this standard deviation along each axis.
pub fn scatter(rng: &mut Pcg64, sd: f64) -> Point {
    let x = roughly_gaussian(rng, sd);
    let y = roughly_gaussian(rng, sd);
    Point::new(x, y)
}

/// A uniform draw within ±σ has a variance of σ² / 3, so the sum of three has σ².
fn roughly_gaussian(rng: &mut Pcg64, sd: f64) -> f64 {
    (0..3).map(|_| rng.random_range(-sd..sd)).sum()
}

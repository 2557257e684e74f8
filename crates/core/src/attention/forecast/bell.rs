//! A Gaussian of height 1 along one axis of the grid, with three calls of `exp` however wide it is.
//!
//! With d a tile's distance from the mean, and rate = −1 / 2σ², neighbouring values differ by a ratio that
//! itself changes by a constant factor:
//!
//! ```text
//! value(d) = exp(rate · d²)
//! ratio(d) = value(d + 1) / value(d) = exp(rate · (2d + 1))
//! factor   = ratio(d + 1) / ratio(d) = exp(2 · rate)
//! ```
//!
//! Beyond 4σ the value, which is under 0.0004, is taken as 0.

use std::ops::Range;

const REACH_SDS: f64 = 4.0;

pub struct Bell<const N: usize> {
    /// At each whole number from 0.
    pub values: [f32; N],
    reach: Range<usize>,
}

impl<const N: usize> Bell<N> {
    /// `mean` is in tiles, and `variance` in square tiles.
    pub fn new(mean: f64, variance: f64) -> Self {
        let reach_tiles = REACH_SDS * variance.sqrt();
        // A cast takes anything negative to 0.
        let start = ((mean - reach_tiles + 1.0) as usize).min(N);
        let end = ((mean + reach_tiles + 1.0) as usize).min(N);

        let d = (start as f64 - mean) as f32;
        let rate = (-0.5 / variance) as f32;
        let mut value = (rate * d * d).exp();
        let mut ratio = (rate * (2.0 * d + 1.0)).exp();
        let factor = (2.0 * rate).exp();

        let mut values = [0.0; N];
        for slot in &mut values[start..end] {
            *slot = value;
            value *= ratio;
            ratio *= factor;
        }
        Self { values, reach: start..end }
    }

    /// The indices outside which every value is 0.
    pub fn reach(&self) -> Range<usize> {
        self.reach.clone()
    }

    pub fn within_reach(&self) -> &[f32] {
        &self.values[self.reach()]
    }
}

#[cfg(test)]
mod tests {
    use pacman::WIDTH;

    use super::*;

    #[test]
    fn the_bell_is_a_gaussian_wherever_it_lies() {
        for (mean, variance) in [(3.3, 1.0), (-2.0, 2.0), (27.9, 0.3), (13.5, 80.0), (-90.0, 1.0), (900.0, 1.0)] {
            let bell = Bell::<WIDTH>::new(mean, variance);
            for (index, found) in bell.values.into_iter().enumerate() {
                let distance = index as f64 - mean;
                let expected = (-distance.powi(2) / (2.0 * variance)).exp();
                assert!((f64::from(found) - expected).abs() < 4e-4);
            }
        }
    }
}

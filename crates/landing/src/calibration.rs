//! Corrects the spread of predicted landings by their own errors, so that it fits each person and tracker.
//!
//! A flight has three stages, by the share of its predicted way that the eye has covered. Each stage multiplies its
//! standard deviations by exp(c). After the nth saccade, by adaptive conformal inference (Gibbs and Candès, 2021):
//!
//! ```text
//! c += α · Σ (missed − 0.2) / √(5 k)        over the saccade's k predictions in that stage; k is about 5
//! α  = 1.5 / (n + 8), and at least 0.02
//! ```
//!
//! `missed` is 1 if the landing was outside the prediction's 80% region. The root is a compromise between
//! being right for 80% of predictions and for 80% of saccades, since long flights have more predictions and are harder.
//! Only saccades of 2° or more count. Smaller ones are easier, and would make the regions of the others too tight.

use units::Point;

use crate::guess::is_in_region;

pub const STAGES: usize = 3;
pub const SMALLEST_DEG: f64 = 2.0;
const USUAL_PREDICTIONS: f64 = 5.0;
const LEAST_RATE: f64 = 0.02;
/// No run of bad luck moves c past this.
const MOST_LOG_WIDENING: f64 = 1.5;

/// A prediction that was published.
#[derive(Clone, Copy, Debug)]
pub struct Said {
    pub stage: usize,
    pub landing: Point,
    pub sd: Point,
}

pub fn stage(covered_deg: f64, left_deg: f64) -> usize {
    let share = covered_deg / (covered_deg + left_deg);
    ((share * STAGES as f64) as usize).min(STAGES - 1)
}

/// Σ (missed − 0.2) / √(5 k), for each stage.
pub fn excess_misses(said: &[Said], landing: Point) -> [f64; STAGES] {
    std::array::from_fn(|stage| {
        let in_stage = || said.iter().filter(|said| said.stage == stage);
        let k = in_stage().count() as f64;
        let missed = in_stage().filter(|said| !is_in_region(landing - said.landing, said.sd)).count() as f64;
        (missed - 0.2 * k) / (USUAL_PREDICTIONS * k.max(1.0)).sqrt()
    })
}

#[derive(Clone, Debug, Default)]
pub struct Calibration {
    /// n and c.
    pub saccades: f64,
    pub log_widenings: [f64; STAGES],
}

impl Calibration {
    pub fn widening(&self, stage: usize) -> f64 {
        self.log_widenings[stage].exp()
    }

    pub fn learn(&mut self, excess_misses: [f64; STAGES]) {
        self.saccades += 1.0;
        let alpha = (1.5 / (self.saccades + 8.0)).max(LEAST_RATE);
        for (c, excess) in self.log_widenings.iter_mut().zip(excess_misses) {
            *c = (*c + alpha * excess).clamp(-MOST_LOG_WIDENING, MOST_LOG_WIDENING);
        }
    }
}

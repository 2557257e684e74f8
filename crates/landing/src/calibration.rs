//! Corrects the spread of predicted landings by their own errors, so that it fits each person and tracker.
//!
//! A flight has three stages, by the share of its predicted way that the eye has covered. Each stage has a factor
//! exp(c) for its standard deviations. After a saccade (Gibbs and Candès, 2021):
//!
//! ```text
//! c += 0.04 · (the share of that stage's predictions whose 80% region missed the landing − 0.2)
//! ```

use units::Point;

use crate::guess::is_outside_region;

pub const STAGES: usize = 3;
const RATE: f64 = 0.04;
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

/// For each stage that has a prediction, the share of them that missed `landing`.
pub fn misses(said: &[Said], landing: Point) -> [Option<f64>; STAGES] {
    std::array::from_fn(|stage| {
        let in_stage = || said.iter().filter(move |said| said.stage == stage);
        let count = in_stage().count();
        let missed = in_stage().filter(|said| is_outside_region(landing - said.landing, said.sd)).count();
        (count > 0).then(|| missed as f64 / count as f64)
    })
}

#[derive(Clone, Debug, Default)]
pub struct Calibration {
    /// c.
    pub log_widenings: [f64; STAGES],
}

impl Calibration {
    pub fn widening(&self, stage: usize) -> f64 {
        self.log_widenings[stage].exp()
    }

    pub fn learn(&mut self, misses: [Option<f64>; STAGES]) {
        for (c, missed) in self.log_widenings.iter_mut().zip(misses) {
            if let Some(missed) = missed {
                *c = (*c + RATE * (missed - 0.2)).clamp(-MOST_LOG_WIDENING, MOST_LOG_WIDENING);
            }
        }
    }
}

//! A mixture of fixed parts, whose weights are learned by online expectation-maximisation.
//!
//! ```text
//! p   = Σ wₖ · pₖ                           pₖ is the chance that part k gave to what happened
//! wₖ += η · (wₖ · pₖ / p − wₖ)              η = 1 / (lessons + 2), but no less than 0.01
//! ```

const LEAST_RATE: f64 = 0.01;
/// No part is given up for good.
const LEAST_WEIGHT: f64 = 1e-4;

pub struct Blend<const PARTS: usize> {
    weights: [f64; PARTS],
    lessons: f64,
}

impl<const PARTS: usize> Default for Blend<PARTS> {
    fn default() -> Self {
        Self { weights: [1.0 / PARTS as f64; PARTS], lessons: 0.0 }
    }
}

impl<const PARTS: usize> Blend<PARTS> {
    /// The mean of log₂ p over `samples`, each of which has every pₖ and a count. It then learns from them, as one lesson.
    pub fn score_and_learn(&mut self, samples: impl IntoIterator<Item = ([f64; PARTS], f64)>) -> f64 {
        let mut total_bits = 0.0;
        let mut total_count = 0.0;
        let mut shares = [0.0; PARTS];
        for (parts, count) in samples {
            let weighted: [f64; PARTS] = std::array::from_fn(|part| self.weights[part] * parts[part]);
            let p: f64 = weighted.iter().sum();
            total_bits += count * p.log2();
            total_count += count;
            for (share, part) in shares.iter_mut().zip(weighted) {
                *share += count * part / p;
            }
        }

        let rate = (1.0 / (self.lessons + 2.0)).max(LEAST_RATE);
        self.lessons += 1.0;
        for (weight, share) in self.weights.iter_mut().zip(shares) {
            *weight = (*weight + rate * (share / total_count - *weight)).max(LEAST_WEIGHT);
        }
        let total: f64 = self.weights.iter().sum();
        self.weights = self.weights.map(|weight| weight / total);
        total_bits / total_count
    }
}

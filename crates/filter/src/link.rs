//! The Dirichlet link from attention to the shares of looking time.

use libm::lgamma;
use serde::{Deserialize, Serialize};

const SMOOTHING: f64 = 0.001;

/// Looking follows Dirichlet(`mu` × attention + `epsilon`).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Link {
    pub mu: f64,
    pub epsilon: f64,
}

impl Link {
    pub const PAPER: Self = Self { mu: 4.0, epsilon: 1.1 };

    /// The logarithms of the smoothed shares, or `None` for a trial with no looking.
    pub(super) fn log_shares(looking: &[f64]) -> Option<Vec<f64>> {
        let (total, scale) = (looking.iter().sum::<f64>(), 1.0 + SMOOTHING * looking.len() as f64);
        (total > 0.0).then(|| looking.iter().map(|time| ((time / total + SMOOTHING) / scale).ln()).collect())
    }

    /// The part of the log-density that does not depend on attention.
    pub(super) fn log_base(&self, log_shares: &[f64]) -> f64 {
        lgamma(self.mu + self.epsilon * log_shares.len() as f64) + (self.epsilon - 1.0) * log_shares.iter().sum::<f64>()
    }

    /// The density of `looking` under each hypothesis, relative to the greatest, and that one's logarithm.
    pub(super) fn densities(&self, looking: &[f64]) -> Option<(Vec<f64>, f64)> {
        let logs = Self::log_shares(looking)?;
        let peak = logs.iter().copied().fold(f64::MIN, f64::max);
        let gammas = lgamma(self.mu + self.epsilon) + (logs.len() - 1) as f64 * lgamma(self.epsilon);
        Some((
            logs.iter().map(|log| (self.mu * (log - peak)).exp()).collect(),
            self.log_base(&logs) - gammas + self.mu * peak,
        ))
    }
}

//! The Dirichlet link: the likelihood of the subject's looking, given their attention.
//!
//! Attention φ is a distribution over the K features. The particle filter puts all of it on the
//! hypothesis, and the rival spreads it by a softmax.
//!
//! ```text
//! shares    s(f) = (time(f) / Σ time + 0.001) / (1 + 0.001·K)
//! link      s    ~ Dirichlet(μ·φ + ε)
//!
//! ln D = lnΓ(μ + K·ε) + (ε − 1)·Σ_f ln s(f)             the base, which is the same for any φ
//!        + Σ_f [μ·φ(f)·ln s(f) − lnΓ(μ·φ(f) + ε)]
//! ```
//!
//! With all attention on feature f, the second line is `μ·ln s(f) − lnΓ(μ + ε) − (K − 1)·lnΓ(ε)`.
//!
//! Only shares count, so a brief trial is as much evidence as a long one.

use libm::lgamma;
use serde::{Deserialize, Serialize};

/// Added to each share, since a share of 0 has no logarithm.
const SMOOTHING: f64 = 0.001;

/// Looking follows Dirichlet(`mu` × attention + `epsilon`).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Link {
    /// How strongly attention draws looking.
    pub mu: f64,
    /// How strongly every feature draws looking, attended or not.
    pub epsilon: f64,
}

/// The density of one trial's looking under each hypothesis: `D(f) = relative[f] · exp(log_scale)`.
pub(crate) struct Densities {
    /// The greatest is 1, so that none overflows.
    pub relative: Vec<f64>,
    pub log_scale: f64,
}

impl Link {
    pub const PAPER: Self = Self { mu: 4.0, epsilon: 1.1 };

    /// ln s, or `None` for a trial with no looking.
    pub(crate) fn log_shares(looking: &[f64]) -> Option<Vec<f64>> {
        let total: f64 = looking.iter().sum();
        let smoothed_total = 1.0 + SMOOTHING * looking.len() as f64;
        let log_share = |time: &f64| ((time / total + SMOOTHING) / smoothed_total).ln();
        if total > 0.0 { Some(looking.iter().map(log_share).collect()) } else { None }
    }

    /// The part of ln D that does not depend on attention.
    pub(crate) fn log_base(&self, log_shares: &[f64]) -> f64 {
        let Self { mu, epsilon } = *self;
        let k = log_shares.len() as f64;
        lgamma(mu + epsilon * k) + (epsilon - 1.0) * log_shares.iter().sum::<f64>()
    }

    /// D with all attention on each feature in turn, or `None` for a trial with no looking.
    pub(crate) fn densities(&self, looking: &[f64]) -> Option<Densities> {
        let Self { mu, epsilon } = *self;
        let log_shares = Self::log_shares(looking)?;
        let peak = log_shares.iter().copied().fold(f64::MIN, f64::max);
        let relative = log_shares.iter().map(|log_share| (mu * (log_share - peak)).exp()).collect();

        let unattended = (log_shares.len() - 1) as f64;
        let log_gammas = lgamma(mu + epsilon) + unattended * lgamma(epsilon);
        let log_scale = self.log_base(&log_shares) - log_gammas + mu * peak;
        Some(Densities { relative, log_scale })
    }
}

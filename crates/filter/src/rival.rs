//! The particle filter's rival: feature reinforcement learning with decay.
//!
//! The subject keeps a weight W for every feature, which is 0 at the start of a game. On each trial they
//! look, and then learn from the reward r, which is 0 or 1:
//!
//! ```text
//! attention   φ    = softmax(β·W)
//! looking     s    ~ Dirichlet(μ·φ + ε)       s is the shares of looking time
//!             ln D = base + Σ_f [μ·φ(f)·ln s(f) − lnΓ(μ·φ(f) + ε)]
//!
//! error       δ    = r − Σ_{f chosen} W(f)
//! learning    W(f) ← W(f) + η·δ               if f was chosen
//!             W(f) ← W(f)·(1 − d)             otherwise
//! ```
//!
//! η is the learning rate, d the decay and β the inverse temperature. `link.rs` has s and the base. A
//! subject's log-likelihood is the sum of ln D over the trials with looking. A missed trial leaves W alone.
//!
//! Two approximations make a grid search fast: lnΓ is read from a table, and the softmax has a floor.

use crate::{Choice, Link, Trial};

/// Linear interpolation of lnΓ in this many steps is good to 2e-7 nats.
const TABLE_STEPS: usize = 4096;

/// The softmax's floor. It keeps the powers of an exponential from turning subnormal, which is slow.
const LOWEST_EXPONENT: f64 = -40.0;

struct PreparedTrial {
    choice: Option<Choice>,
    /// μ·ln s, or `None` when there was no looking.
    mu_log_shares: Option<Vec<f64>>,
}

/// A subject's games, ready to be scored many times.
pub struct Rival {
    features: usize,
    games: Vec<Vec<PreparedTrial>>,
    /// The sum of the trials' bases: what the log-likelihood holds whatever the weights.
    base: f64,
    /// lnΓ(μ·φ + ε) for φ from 0 to 1, and one step beyond so that φ = 1 can be interpolated too.
    log_gamma_table: Vec<f64>,
}

impl Rival {
    pub fn new(games: &[Vec<Trial>], features: usize, link: &Link) -> Self {
        let mut base = 0.0;
        let mut prepared_games = Vec::with_capacity(games.len());
        for game in games {
            let mut prepared = Vec::with_capacity(game.len());
            for trial in game {
                let mut mu_log_shares = None;
                if let Some(log_shares) = Link::log_shares(&trial.looking) {
                    base += link.log_base(&log_shares);
                    mu_log_shares = Some(log_shares.iter().map(|log_share| link.mu * log_share).collect());
                }
                prepared.push(PreparedTrial { choice: trial.choice, mu_log_shares });
            }
            prepared_games.push(prepared);
        }

        let log_gamma = |step| libm::lgamma(link.mu * step as f64 / TABLE_STEPS as f64 + link.epsilon);
        let log_gamma_table = (0..=TABLE_STEPS + 1).map(log_gamma).collect();
        Self { features, games: prepared_games, base, log_gamma_table }
    }

    /// The log-likelihood for each β that is `beta_step` times one of `multiples`, which must rise.
    ///
    /// They share one exponential, because exp(m·β·W) is exp(β·W) to the power m.
    pub fn logliks(&self, eta: f64, d: f64, beta_step: f64, multiples: &[i32]) -> Vec<f64> {
        let mut logliks = vec![self.base; multiples.len()];
        let mut weights = vec![0.0; self.features];
        let mut exponentials = vec![0.0; self.features];
        let mut powers = vec![0.0; self.features];
        for game in &self.games {
            weights.fill(0.0);
            for trial in game {
                if let Some(mu_log_shares) = &trial.mu_log_shares {
                    exponentiate(&weights, beta_step, &mut exponentials);
                    powers.fill(1.0);
                    let mut power = 0;
                    for (loglik, &multiple) in logliks.iter_mut().zip(multiples) {
                        while power < multiple {
                            multiply(&mut powers, &exponentials);
                            power += 1;
                        }
                        *loglik += self.log_density_less_base(&powers, mu_log_shares);
                    }
                }
                if let Some(choice) = trial.choice {
                    learn(&mut weights, choice, eta, d);
                }
            }
        }
        logliks
    }

    /// ln D − base, where φ is `numerators` over their sum.
    fn log_density_less_base(&self, numerators: &[f64], mu_log_shares: &[f64]) -> f64 {
        let normaliser = numerators.iter().sum::<f64>().recip();
        let term = |(numerator, mu_log_share): (&f64, &f64)| {
            let phi = numerator * normaliser;
            phi * mu_log_share - self.log_gamma(phi)
        };
        numerators.iter().zip(mu_log_shares).map(term).sum()
    }

    /// lnΓ(μ·φ + ε), from the table.
    fn log_gamma(&self, phi: f64) -> f64 {
        let position = phi * TABLE_STEPS as f64;
        // A float converts to and from `i32` faster than to and from `usize`.
        let step = position as i32;
        let fraction = position - f64::from(step);
        let below = self.log_gamma_table[step as usize];
        let above = self.log_gamma_table[step as usize + 1];
        below + (above - below) * fraction
    }
}

/// Writes the numerators of softmax(β·W), scaled so that the greatest is 1.
fn exponentiate(weights: &[f64], beta: f64, exponentials: &mut [f64]) {
    let peak = weights.iter().copied().fold(f64::MIN, f64::max);
    for (exponential, weight) in exponentials.iter_mut().zip(weights) {
        let exponent = beta * (weight - peak);
        *exponential = exponent.max(LOWEST_EXPONENT).exp();
    }
}

fn multiply(values: &mut [f64], factors: &[f64]) {
    for (value, factor) in values.iter_mut().zip(factors) {
        *value *= factor;
    }
}

fn learn(weights: &mut [f64], Choice { chosen, rewarded }: Choice, eta: f64, d: f64) {
    let mut expected_reward = 0.0;
    for (feature, weight) in weights.iter().enumerate() {
        if chosen.contains(feature) {
            expected_reward += weight;
        }
    }
    let delta = f64::from(rewarded) - expected_reward;
    for (feature, weight) in weights.iter_mut().enumerate() {
        if chosen.contains(feature) {
            *weight += eta * delta;
        } else {
            *weight *= 1.0 - d;
        }
    }
}

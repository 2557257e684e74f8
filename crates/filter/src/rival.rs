//! The rival model: feature reinforcement learning with decay.

use super::{Choice, Link, Trial};

/// Linear interpolation in this many steps is good to 2e-7 nats.
const TABLE_STEPS: usize = 4096;

/// A trial's choice, and `mu` times its log-shares of looking.
type Prepared = (Option<Choice>, Option<Vec<f64>>);

/// A subject's games, ready to be scored many times.
pub struct Rival {
    features: usize,
    games: Vec<Vec<Prepared>>,
    /// What the log-likelihood holds whatever the weights.
    base: f64,
    /// lnΓ(`mu` × attention + `epsilon`), over attention from 0 to 1.
    gammas: Vec<f64>,
}

impl Rival {
    pub fn new(games: &[Vec<Trial>], features: usize, link: &Link) -> Self {
        let mut base = 0.0;
        let mut prepare = |trial: &Trial| {
            let logs = Link::log_shares(&trial.looking).inspect(|logs| base += link.log_base(logs));
            (trial.choice, logs.map(|logs| logs.iter().map(|log| link.mu * log).collect()))
        };
        let games = games.iter().map(|game| game.iter().map(&mut prepare).collect()).collect();
        let gamma = |step| libm::lgamma(link.mu * step as f64 / TABLE_STEPS as f64 + link.epsilon);
        Self { features, games, base, gammas: (0..TABLE_STEPS + 2).map(gamma).collect() }
    }

    /// The log-likelihood for each β that is `beta` times one of `multiples`, which share one exponential.
    pub fn logliks(&self, eta: f64, d: f64, beta: f64, multiples: &[i32]) -> Vec<f64> {
        let mut logliks = vec![self.base; multiples.len()];
        let [mut weights, mut exponentials, mut attention] = [(); 3].map(|()| vec![0.0; self.features]);
        for game in &self.games {
            weights.fill(0.0);
            for (choice, logs) in game {
                if let Some(logs) = logs {
                    let peak = weights.iter().copied().fold(f64::MIN, f64::max);
                    // The floor keeps the powers below from turning subnormal, which is slow.
                    exponentials
                        .iter_mut()
                        .zip(&weights)
                        .for_each(|(value, weight)| *value = (beta * (weight - peak)).max(-40.0).exp());
                    attention.fill(1.0);
                    let mut power = 0;
                    for (loglik, &multiple) in logliks.iter_mut().zip(multiples) {
                        for _ in std::mem::replace(&mut power, multiple)..multiple {
                            attention.iter_mut().zip(&exponentials).for_each(|(value, factor)| *value *= factor);
                        }
                        *loglik += self.log_density(&attention, logs);
                    }
                }
                if let Some(choice) = choice {
                    learn(&mut weights, choice, eta, d);
                }
            }
        }
        logliks
    }

    fn log_density(&self, attention: &[f64], logs: &[f64]) -> f64 {
        let scale = attention.iter().sum::<f64>().recip();
        let term = |(attention, log): (&f64, &f64)| {
            let place = attention * scale * TABLE_STEPS as f64;
            let (low, high) = (self.gammas[place as i32 as usize], self.gammas[place as i32 as usize + 1]);
            attention * scale * log - (low + (high - low) * (place - f64::from(place as i32)))
        };
        attention.iter().zip(logs).map(term).sum()
    }
}

fn learn(weights: &mut [f64], &Choice { chosen, rewarded }: &Choice, eta: f64, d: f64) {
    let expected: f64 =
        weights.iter().enumerate().filter(|&(feature, _)| chosen.contains(feature)).map(|(_, weight)| weight).sum();
    for (feature, weight) in weights.iter_mut().enumerate() {
        *weight = if chosen.contains(feature) {
            *weight + eta * (f64::from(rewarded) - expected)
        } else {
            *weight * (1.0 - d)
        };
    }
}

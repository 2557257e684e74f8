//! Maximum likelihood on the paper's grids.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::Serialize;

use super::rival::Rival;
use super::{Choice, Link, Parameters, Trial, proposal};

/// How many values of `p_r` are scored at once.
const LANES: usize = 10;
const BETA_STEP: f64 = 5.0;
const BETA_MULTIPLES: [i32; 6] = [1, 2, 4, 6, 8, 10];

/// Parameters that are held fixed. The others are searched.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fixed {
    pub h: Option<f64>,
    pub p_r: Option<f64>,
    pub n: Option<usize>,
    pub eta: Option<f64>,
    pub d: Option<f64>,
    pub beta: Option<f64>,
}

impl Fixed {
    pub fn check(&self) -> Result<()> {
        let Parameters { h, p_r, n } = Parameters::CONTROL;
        Parameters { h: self.h.unwrap_or(h), p_r: self.p_r.unwrap_or(p_r), n: self.n.unwrap_or(n) }.check()?;
        for (name, value, most) in [("eta", self.eta, 1.0), ("d", self.d, 1.0), ("beta", self.beta, 1000.0)] {
            ensure!(value.is_none_or(|value| (0.0..=most).contains(&value)), "{name} must be from 0 to {most}");
        }
        Ok(())
    }
}

impl From<Parameters> for Fixed {
    fn from(Parameters { h, p_r, n }: Parameters) -> Self {
        Self { h: Some(h), p_r: Some(p_r), n: Some(n), ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct FilterFit {
    pub loglik: f64,
    #[serde(flatten)]
    pub parameters: Parameters,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct RivalFit {
    pub loglik: f64,
    pub eta: f64,
    pub d: f64,
    pub beta: f64,
}

/// From 0.001 to 1 in steps of 0.02, unless fixed.
fn grid(fixed: Option<f64>) -> Vec<f64> {
    fixed.map_or_else(|| (0..50).map(|step| f64::from(1 + 20 * step) / 1000.0).collect(), |value| vec![value])
}

fn pairs<A: Copy, B: Copy>(first: &[A], second: &[B]) -> Vec<(A, B)> {
    first.iter().flat_map(|&a| second.iter().map(move |&b| (a, b))).collect()
}

/// The first of the best, so that a tie does not depend on the threads.
fn best<T>(fits: Vec<T>, loglik: impl Fn(&T) -> f64) -> T {
    fits.into_iter()
        .reduce(|best, fit| if loglik(&fit) > loglik(&best) { fit } else { best })
        .expect("no grid is empty")
}

struct Game {
    choices: Vec<Option<Choice>>,
    densities: Vec<Option<(Vec<f64>, f64)>>,
}

#[inline(always)]
fn logliks(games: &[Game], features: usize, h: f64, p_r: [f64; LANES], n: usize) -> [f64; LANES] {
    let (mut logliks, mut product, mut shared) = ([0.0; LANES], [1.0; LANES], 0.0);
    let [mut belief, mut totals] = [(); 2].map(|()| vec![[0.0; LANES]; features]);
    for game in games {
        belief.fill([1.0 / features as f64; LANES]);
        for (index, densities) in game.densities.iter().enumerate() {
            if let Some((densities, log_scale)) = densities {
                shared += log_scale;
                for (lane, likelihood) in proposal::observe(&mut belief, densities).into_iter().enumerate() {
                    // A logarithm costs more than the rest of a trial, so it waits until underflow nears.
                    product[lane] *= likelihood;
                    if product[lane] < 1e-100 {
                        logliks[lane] += std::mem::replace(&mut product[lane], 1.0_f64).ln();
                    }
                }
            }
            proposal::propose(&mut belief, &mut totals, &game.choices[index.saturating_sub(n)..=index], h, p_r);
        }
    }
    std::array::from_fn(|lane| shared + logliks[lane] + product[lane].ln())
}

pub fn fit_filter(games: &[Vec<Trial>], features: usize, link: &Link, fixed: Fixed) -> FilterFit {
    let prepare = |game: &Vec<Trial>| Game {
        choices: game.iter().map(|trial| trial.choice).collect(),
        densities: game.iter().map(|trial| link.densities(&trial.looking)).collect(),
    };
    let games: Vec<Game> = games.iter().map(prepare).collect();
    let (memories, rewards) = (fixed.n.map_or_else(|| (0..=6).collect(), |n| vec![n]), grid(fixed.p_r));
    let fits = pairs(&memories, &grid(fixed.h)).into_par_iter().flat_map_iter(|(n, h)| {
        let games = &games;
        rewards.chunks(LANES).flat_map(move |rewards| {
            let lanes = std::array::from_fn(|lane| rewards[lane % rewards.len()]);
            let logliks = pulp::Arch::new().dispatch(
                #[inline(always)]
                || logliks(games, features, h, lanes, n),
            );
            rewards
                .iter()
                .zip(logliks)
                .map(move |(&p_r, loglik)| FilterFit { loglik, parameters: Parameters { h, p_r, n } })
        })
    });
    best(fits.collect(), |fit| fit.loglik)
}

pub fn fit_rival(games: &[Vec<Trial>], features: usize, link: &Link, fixed: Fixed) -> RivalFit {
    let rival = Rival::new(games, features, link);
    let (step, multiples) = fixed.beta.map_or((BETA_STEP, &BETA_MULTIPLES[..]), |beta| (beta, &[1]));
    let fits = pairs(&grid(fixed.eta), &grid(fixed.d)).into_par_iter().flat_map_iter(|(eta, d)| {
        let logliks = rival.logliks(eta, d, step, multiples).into_iter().zip(multiples);
        logliks.map(move |(loglik, &multiple)| RivalFit { loglik, eta, d, beta: step * f64::from(multiple) })
    });
    best(fits.collect(), |fit| fit.loglik)
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;
    use crate::Filter;
    use crate::agent::{FEATURES, play};

    /// Simulated games whose looking follows the link, with `epsilon` 1 so that Gamma draws are sums of exponentials.
    fn simulate(parameters: &Parameters, games: usize) -> Vec<Vec<Trial>> {
        let (mut rng, mut filter) = (rand_pcg::Pcg64::seed_from_u64(5), Filter::new(FEATURES, 6));
        let mut game = || {
            let (_, played) = play(&mut filter, parameters, &mut rng);
            let mut gamma = |shape| (0..shape).map(|_| -rng.random::<f64>().ln()).sum();
            let mut looking = |held| (0..FEATURES).map(|feature| gamma(if feature == held { 5 } else { 1 })).collect();
            played
                .iter()
                .map(|&(hypothesis, choice)| Trial { choice: Some(choice), looking: looking(hypothesis) })
                .collect()
        };
        (0..games).map(|_| game()).collect()
    }

    const LINK: Link = Link { mu: 4.0, epsilon: 1.0 };

    #[test]
    fn simulated_subjects_give_back_their_parameters() {
        for truth in [Parameters { h: 0.101, p_r: 0.901, n: 0 }, Parameters { h: 0.041, p_r: 0.841, n: 3 }] {
            let games = simulate(&truth, 150);
            let FilterFit { loglik, parameters: found } = fit_filter(&games, FEATURES, &LINK, Fixed::default());
            assert!(
                found.n == truth.n && (found.h - truth.h).abs() < 0.03 && (found.p_r - truth.p_r).abs() < 0.05,
                "{found:?}"
            );
            assert!(loglik > fit_filter(&games, FEATURES, &LINK, Parameters::CONTROL.into()).loglik + 100.0);
        }
    }

    #[test]
    fn the_fit_scores_what_the_live_filter_does() {
        let parameters = Parameters { h: 0.3, p_r: 0.7, n: 2 };
        let (games, mut filter, mut live) = (simulate(&parameters, 30), Filter::new(FEATURES, 0), 0.0);
        for game in &games {
            filter.start_game();
            live += game.iter().map(|trial| filter.update(trial, &parameters, &LINK)).sum::<f64>();
        }
        assert!((fit_filter(&games, FEATURES, &LINK, parameters.into()).loglik - live).abs() < 1e-8);
    }

    #[test]
    fn the_rivals_shared_exponential_scores_each_beta_as_if_alone() {
        let rival = Rival::new(&simulate(&Parameters::CONTROL, 5), FEATURES, &LINK);
        for (together, multiple) in rival.logliks(0.3, 0.4, BETA_STEP, &BETA_MULTIPLES).into_iter().zip(BETA_MULTIPLES)
        {
            assert!((together - rival.logliks(0.3, 0.4, BETA_STEP * f64::from(multiple), &[1])[0]).abs() < 1e-6);
        }
    }
}

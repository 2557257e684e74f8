//! Fits the particle filter or its rival to one subject, by maximum likelihood on the paper's grids.
//!
//! ```text
//! loglik = Σ_games Σ_t ln p(looking on trial t | the game's earlier looking, choices and rewards)
//!
//! filter   h, p_r ∈ {0.001, 0.021, …, 0.981}    n ∈ {0, …, 6}
//! rival    η, d   ∈ {0.001, 0.021, …, 0.981}    β ∈ {5, 10, 20, 30, 40, 50}
//! ```
//!
//! `particle_filter.rs` and `rival.rs` give each model's p. Only looking is scored, in nats; choices are
//! taken as given. Games are independent, and the link's μ and ε are not searched. The filter's likelihood
//! sums over every path of hypotheses exactly, so no particle is drawn and a fit needs no seed.

use std::array::from_fn;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::Serialize;

use crate::link::Densities;
use crate::particle_filter::{observe, propose};
use crate::rival::Rival;
use crate::{Choice, Link, Parameters, Trial};

const LONGEST_SEARCHED_MEMORY_TRIALS: usize = 6;
const BETA_STEP: f64 = 5.0;
const BETA_MULTIPLES: [i32; 6] = [1, 2, 4, 6, 8, 10];

/// How many values of `p_r` are scored at once.
const LANES: usize = 10;
/// A product of likelihoods that is smaller than this is nearing underflow.
const SMALLEST_PRODUCT: f64 = 1e-100;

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
        // The control's values, which are valid, stand in for those that will be searched.
        let filter = Parameters {
            h: self.h.unwrap_or(Parameters::CONTROL.h),
            p_r: self.p_r.unwrap_or(Parameters::CONTROL.p_r),
            n: self.n.unwrap_or(Parameters::CONTROL.n),
        };
        filter.check()?;
        for (name, fixed, most) in [("eta", self.eta, 1.0), ("d", self.d, 1.0), ("beta", self.beta, 1000.0)] {
            if let Some(value) = fixed {
                ensure!((0.0..=most).contains(&value), "{name} must be from 0 to {most}");
            }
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

/// The particle filter's likeliest parameters for `games`, with K = `features`.
pub fn fit_filter(games: &[Vec<Trial>], features: usize, link: &Link, fixed: Fixed) -> FilterFit {
    let games: Vec<PreparedGame> = games.iter().map(|trials| PreparedGame::new(trials, link)).collect();
    let n_grid = match fixed.n {
        Some(n) => vec![n],
        None => (0..=LONGEST_SEARCHED_MEMORY_TRIALS).collect(),
    };
    let h_grid = probability_grid(fixed.h);
    let p_r_grid = probability_grid(fixed.p_r);

    let score_every_p_r = |(n, h)| {
        let mut fits = Vec::with_capacity(p_r_grid.len());
        for batch in p_r_grid.chunks(LANES) {
            // A short batch is repeated to fill the lanes.
            let p_r_by_lane = from_fn(|lane| batch[lane % batch.len()]);
            // This runs the closure with the widest vector instructions that the processor has.
            let logliks = pulp::Arch::new().dispatch(
                #[inline(always)]
                || filter_logliks(&games, features, h, p_r_by_lane, n),
            );
            for (&p_r, loglik) in batch.iter().zip(logliks) {
                fits.push(FilterFit { loglik, parameters: Parameters { h, p_r, n } });
            }
        }
        fits
    };
    let fits = all_pairs(&n_grid, &h_grid).into_par_iter().flat_map_iter(score_every_p_r).collect();
    likeliest(fits, |fit| fit.loglik)
}

/// The rival's likeliest parameters for `games`, with K = `features`.
pub fn fit_rival(games: &[Vec<Trial>], features: usize, link: &Link, fixed: Fixed) -> RivalFit {
    let rival = Rival::new(games, features, link);
    let eta_grid = probability_grid(fixed.eta);
    let d_grid = probability_grid(fixed.d);
    let beta_step = fixed.beta.unwrap_or(BETA_STEP);
    let multiples: &[i32] = if fixed.beta.is_some() { &[1] } else { &BETA_MULTIPLES };

    let score_every_beta = |(eta, d)| {
        let logliks = rival.logliks(eta, d, beta_step, multiples);
        let betas = multiples.iter().map(|&multiple| beta_step * f64::from(multiple));
        logliks.into_iter().zip(betas).map(move |(loglik, beta)| RivalFit { loglik, eta, d, beta })
    };
    let fits = all_pairs(&eta_grid, &d_grid).into_par_iter().flat_map_iter(score_every_beta).collect();
    likeliest(fits, |fit| fit.loglik)
}

/// A game's trials, with the densities of their looking, which are the same all over the grid.
struct PreparedGame {
    choices: Vec<Option<Choice>>,
    densities: Vec<Option<Densities>>,
}

impl PreparedGame {
    fn new(trials: &[Trial], link: &Link) -> Self {
        Self {
            choices: trials.iter().map(|trial| trial.choice).collect(),
            densities: trials.iter().map(|trial| link.densities(&trial.looking)).collect(),
        }
    }
}

/// The log-likelihood for each value of `p_r`: [`crate::Filter::update`] on every trial, with no particle.
#[inline(always)]
fn filter_logliks(games: &[PreparedGame], features: usize, h: f64, p_r: [f64; LANES], n: usize) -> [f64; LANES] {
    // A lane's log-likelihood so far is log_scale + logged + ln(product). A logarithm costs more than the
    // rest of a trial, so likelihoods gather in the product until underflow nears.
    let mut log_scale = 0.0;
    let mut logged = [0.0; LANES];
    let mut product = [1.0_f64; LANES];

    let mut belief = vec![[0.0; LANES]; features];
    let mut z = vec![[0.0; LANES]; features];
    for game in games {
        belief.fill([1.0 / features as f64; LANES]);
        for (t, densities) in game.densities.iter().enumerate() {
            if let Some(densities) = densities {
                log_scale += densities.log_scale;
                let relative_likelihood = observe(&mut belief, &densities.relative);
                for lane in 0..LANES {
                    product[lane] *= relative_likelihood[lane];
                    if product[lane] < SMALLEST_PRODUCT {
                        logged[lane] += product[lane].ln();
                        product[lane] = 1.0;
                    }
                }
            }
            let memory = &game.choices[t.saturating_sub(n)..=t];
            propose(&mut belief, &mut z, memory, h, p_r);
        }
    }
    from_fn(|lane| log_scale + logged[lane] + product[lane].ln())
}

/// From 0.001 to 0.981 in steps of 0.02, or the fixed value alone.
fn probability_grid(fixed: Option<f64>) -> Vec<f64> {
    if let Some(value) = fixed {
        return vec![value];
    }
    // Counting in whole thousandths keeps rounding errors out of the printed values.
    (1..1000).step_by(20).map(|thousandths| f64::from(thousandths) / 1000.0).collect()
}

fn all_pairs<A: Copy, B: Copy>(firsts: &[A], seconds: &[B]) -> Vec<(A, B)> {
    let mut pairs = Vec::with_capacity(firsts.len() * seconds.len());
    for &first in firsts {
        for &second in seconds {
            pairs.push((first, second));
        }
    }
    pairs
}

/// The first of the likeliest, so that a tie does not depend on the threads.
fn likeliest<Fit: Copy>(fits: Vec<Fit>, loglik: impl Fn(&Fit) -> f64) -> Fit {
    let mut best = *fits.first().expect("no grid is empty");
    for fit in fits {
        if loglik(&fit) > loglik(&best) {
            best = fit;
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;
    use rand_pcg::Pcg64;

    use super::*;
    use crate::Filter;
    use crate::agent::{FEATURES, play};

    /// With a whole μ and ε, the Gamma draws that make a Dirichlet draw are sums of exponentials.
    const LINK: Link = Link { mu: 4.0, epsilon: 1.0 };

    fn draw_looking(hypothesis: usize, rng: &mut Pcg64) -> Vec<f64> {
        let mut looking = Vec::new();
        for feature in 0..FEATURES {
            let shape = if feature == hypothesis { LINK.mu + LINK.epsilon } else { LINK.epsilon };
            let exponentials = (0..shape as usize).map(|_| -rng.random::<f64>().ln());
            looking.push(exponentials.sum());
        }
        looking
    }

    /// Simulated games whose looking follows the link.
    fn simulate(parameters: &Parameters, games: usize) -> Vec<Vec<Trial>> {
        let mut rng = Pcg64::seed_from_u64(5);
        let mut filter = Filter::new(FEATURES, 6);
        let mut simulated = Vec::new();
        for _ in 0..games {
            let (_, played) = play(&mut filter, parameters, &mut rng);
            let add_looking =
                |(hypothesis, choice)| Trial { choice: Some(choice), looking: draw_looking(hypothesis, &mut rng) };
            simulated.push(played.into_iter().map(add_looking).collect());
        }
        simulated
    }

    #[test]
    fn simulated_subjects_give_back_their_parameters() {
        for truth in [Parameters { h: 0.101, p_r: 0.901, n: 0 }, Parameters { h: 0.041, p_r: 0.841, n: 3 }] {
            let games = simulate(&truth, 150);
            let FilterFit { loglik, parameters: found } = fit_filter(&games, FEATURES, &LINK, Fixed::default());
            assert_eq!(found.n, truth.n, "{found:?}");
            assert!((found.h - truth.h).abs() < 0.03, "{found:?}");
            assert!((found.p_r - truth.p_r).abs() < 0.05, "{found:?}");

            let control = fit_filter(&games, FEATURES, &LINK, Parameters::CONTROL.into());
            assert!(loglik > control.loglik + 100.0);
        }
    }

    #[test]
    fn the_fit_scores_what_the_live_filter_does() {
        let parameters = Parameters { h: 0.3, p_r: 0.7, n: 2 };
        let games = simulate(&parameters, 30);
        let mut filter = Filter::new(FEATURES, 0);
        let mut live_loglik = 0.0;
        for game in &games {
            filter.start_game();
            for trial in game {
                live_loglik += filter.update(trial, &parameters, &LINK);
            }
        }
        let fit = fit_filter(&games, FEATURES, &LINK, parameters.into());
        assert!((fit.loglik - live_loglik).abs() < 1e-8);
    }

    #[test]
    fn the_rivals_shared_exponential_scores_each_beta_as_if_alone() {
        let rival = Rival::new(&simulate(&Parameters::CONTROL, 5), FEATURES, &LINK);
        let logliks = rival.logliks(0.3, 0.4, BETA_STEP, &BETA_MULTIPLES);
        for (together, multiple) in logliks.into_iter().zip(BETA_MULTIPLES) {
            let beta = BETA_STEP * f64::from(multiple);
            let alone = rival.logliks(0.3, 0.4, beta, &[1])[0];
            assert!((together - alone).abs() < 1e-6);
        }
    }
}

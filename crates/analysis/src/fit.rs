//! Fits a player's parameters to their Pac-Man play: first the filter, then drift and the forecast.
//!
//! The filter is fitted by maximum likelihood on grids. L(filter, link) is the log-likelihood of the shares of
//! looking, and the link (μ, ε) says how closely looking follows attention. For each way of making junctions into
//! trials:
//!
//! ```text
//! control = max over links of L(the filter that learns nothing, link)
//! filter  = argmax over filters of L(filter, the control's link)
//! gain    = max over links of L(filter, link) − control                   in nats
//! ```
//!
//! The way with the greatest gain is kept. Filter and link are fitted in turn, so the maximum may not be a joint one.
//!
//! Drift has no gradient to follow, since each change means playing the files again. So a few changes are tried in
//! turn, and each is kept if it raises the forecast's log-posterior, which `forecasts.rs` defines.

use anyhow::Result;
use filter::fit::{Fixed, fit_filter};
use filter::{Link, Trial};
use gaze::DriftParameters;
use predictor::Trace;
use predictor::attention::{Parameters, Target, TargetRules};

use crate::corpus::{Corpus, Network, cases};
use crate::fit_forecast;

/// How long the way to a pellet may be for it to count as near.
const NEAR_STEPS: [u16; 3] = [3, 6, 10];
const MU: [f64; 7] = [0.25, 0.5, 0.75, 1.0, 1.5, 2.5, 4.0];
const EPSILON: [f64; 7] = [0.1, 0.15, 0.2, 0.25, 0.35, 0.6, 1.1];
/// No memory is longer than the starting 20 s, or a small recalibration would be followed too slowly.
const DRIFT_CHANGES: [fn(&mut DriftParameters); 7] = [
    |drift| drift.lead = 0.0,
    |drift| drift.lead = 0.4,
    |drift| drift.lead = 1.2,
    |drift| drift.memory_s = 10.0,
    |drift| drift.warp = 0.0,
    |drift| drift.warp = 0.15,
    |drift| drift.warp = 0.6,
];
/// Steps of the optimiser for a whole fit, and to settle after a change of drift.
const STEPS: usize = 40;
const SETTLING_STEPS: usize = 2;
/// How many times [`filter`] and [`drift_and_forecast`] together call `on_step`.
pub const PROGRESS_STEPS: usize = 2 * NEAR_STEPS.len() + DRIFT_CHANGES.len() + 1;

/// Returns the filter's gain over the control, which also chooses how junctions become trials: each
/// way gives other shares of looking, so their likelihoods cannot be compared as they are.
pub fn filter(corpus: &Corpus, parameters: &mut Parameters, fixed: Fixed, on_step: &dyn Fn()) -> Result<f64> {
    let mut best_gain = f64::MIN;
    for near_steps in NEAR_STEPS {
        for pacman_chosen in [true, false] {
            let mut tried = *parameters;
            tried.targets = TargetRules { near_steps, pacman_chosen };
            let gain = filter_and_link(corpus, &mut tried, fixed)?;
            if gain > best_gain {
                best_gain = gain;
                *parameters = tried;
            }
            on_step();
        }
    }
    Ok(best_gain)
}

/// Fits both to the trials that `parameters.targets` makes, and returns the gain.
fn filter_and_link(corpus: &Corpus, parameters: &mut Parameters, fixed: Fixed) -> Result<f64> {
    let games: Vec<Vec<Trial>> = corpus.without_excluded(parameters)?.iter().flat_map(Trace::filter_games).collect();
    let control = best_link(&games, filter::Parameters::CONTROL);
    parameters.filter = fit_filter(&games, Target::COUNT, &control.link, fixed).parameters;
    let fitted = best_link(&games, parameters.filter);
    parameters.looking = fitted.link;
    Ok(fitted.loglik - control.loglik)
}

struct LinkFit {
    link: Link,
    loglik: f64,
}

fn best_link(games: &[Vec<Trial>], filter: filter::Parameters) -> LinkFit {
    let mut fits = Vec::new();
    for mu in MU {
        for epsilon in EPSILON {
            let link = Link { mu, epsilon };
            let loglik = fit_filter(games, Target::COUNT, &link, filter.into()).loglik;
            fits.push(LinkFit { link, loglik });
        }
    }
    fits.into_iter().max_by(|a, b| a.loglik.total_cmp(&b.loglik)).expect("the grid is not empty")
}

pub fn drift_and_forecast(
    corpus: &Corpus,
    network: &Network,
    parameters: &mut Parameters,
    on_step: &dyn Fn(),
) -> Result<()> {
    let play_and_fit = |parameters: &mut Parameters, steps| -> Result<f64> {
        let traces = corpus.without_excluded(parameters)?;
        Ok(fit_forecast(&cases(traces, network), parameters, steps))
    };
    let mut best_log_posterior = play_and_fit(parameters, STEPS)?;
    for change in DRIFT_CHANGES {
        on_step();
        let mut tried = *parameters;
        change(&mut tried.drift);
        let log_posterior = play_and_fit(&mut tried, SETTLING_STEPS)?;
        if log_posterior > best_log_posterior {
            best_log_posterior = log_posterior;
            *parameters = tried;
        }
    }
    play_and_fit(parameters, STEPS)?;
    on_step();
    Ok(())
}

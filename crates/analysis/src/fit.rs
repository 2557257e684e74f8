//! Fits a player's parameters to their Pac-Man play: first the filter, then drift and the forecast.

use anyhow::Result;
use filter::fit::{Fixed, fit_filter};
use filter::{Link, Trial};
use gaze::DriftParameters;
use predictor::Trace;
use predictor::attention::{LinkParameters, Parameters, Target};

use crate::corpus::{Corpus, Network, cases};
use crate::fit_forecast;

const NEAR_STEPS: [u16; 3] = [3, 6, 10];
const MU: [f64; 7] = [0.25, 0.5, 0.75, 1.0, 1.5, 2.5, 4.0];
const EPSILON: [f64; 7] = [0.1, 0.15, 0.2, 0.25, 0.35, 0.6, 1.1];
/// The changes to drift that are tried in turn, each kept if the forecast gains by it.
/// No memory is longer than the starting 20 s, or a small recalibration would be followed too slowly.
const DRIFTS: [fn(&mut DriftParameters); 7] = [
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
pub const PROGRESS_STEPS: usize = 2 * NEAR_STEPS.len() + DRIFTS.len() + 1;

/// Returns the filter's gain over the control, which also chooses how junctions become trials: each
/// way gives other shares of looking, so their likelihoods cannot be compared as they are.
pub fn filter(corpus: &Corpus, parameters: &mut Parameters, fixed: Fixed, on_step: &dyn Fn()) -> Result<f64> {
    let mut best = f64::MIN;
    for (near_steps, pacman_chosen) in NEAR_STEPS.into_iter().flat_map(|steps| [(steps, true), (steps, false)]) {
        let mut tried = *parameters;
        tried.targets = LinkParameters { near_steps, pacman_chosen };
        let games: Vec<Vec<Trial>> = corpus.without_excluded(&tried)?.iter().flat_map(Trace::filter_games).collect();
        let best_link = |filter: filter::Parameters| {
            let links = MU.into_iter().flat_map(|mu| EPSILON.map(|epsilon| Link { mu, epsilon }));
            let scored = links.map(|link| (fit_filter(&games, Target::COUNT, &link, filter.into()).loglik, link));
            scored.max_by(|a, b| a.0.total_cmp(&b.0)).expect("the grid is not empty")
        };
        let (control, link) = best_link(filter::Parameters::CONTROL);
        tried.filter = fit_filter(&games, Target::COUNT, &link, fixed).parameters;
        let (loglik, link) = best_link(tried.filter);
        tried.looking = link;
        if loglik - control > best {
            (best, *parameters) = (loglik - control, tried);
        }
        on_step();
    }
    Ok(best)
}

pub fn drift_and_forecast(
    corpus: &Corpus,
    network: &Network,
    parameters: &mut Parameters,
    on_step: &dyn Fn(),
) -> Result<()> {
    let fit = |parameters: &mut Parameters, steps| -> Result<f64> {
        let played = cases(corpus.without_excluded(parameters)?, network);
        Ok(fit_forecast(&played, parameters, steps))
    };
    let mut best = fit(parameters, STEPS)?;
    for change in DRIFTS {
        on_step();
        let mut tried = *parameters;
        change(&mut tried.drift);
        let posterior = fit(&mut tried, SETTLING_STEPS)?;
        if posterior > best {
            (best, *parameters) = (posterior, tried);
        }
    }
    fit(parameters, STEPS).map(|_| on_step())
}

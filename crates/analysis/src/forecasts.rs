//! Fits the forecast to gaze.
//!
//! With parameters θ, the forecast at junction j gives tile i the probability p_ji(θ), and n_ji gaze samples fell on
//! that tile in the junction's window. The junction's log-likelihood is
//!
//! ```text
//! ℓ_j(θ) = sample_weight · Σ_i n_ji · ln p_ji(θ)
//! sample_weight = LOOKS_A_WINDOW · (junctions with gaze) / Σ_j Σ_i n_ji
//! ```
//!
//! Successive samples are far from independent. The weight makes an average window count as [`LOOKS_A_WINDOW`] looks,
//! so that a faster tracker does not drown the prior. Junctions are taken to be independent. The prior, centred on the
//! starting parameters, and the search are those of [`crate::optimise`].

use predictor::Case;
use predictor::attention::{ForecastParameters, Forecaster, Parameters, Situation};
use rayon::prelude::*;

use crate::optimise::{Maximum, maximise};

/// However fast the tracker, a window holds about this many independent looks.
const LOOKS_A_WINDOW: f64 = 2.0;

/// The mixture that a predictor with `parameters` makes of `situation`, which is the case's own or a changed one.
pub fn forecaster(case: &Case, situation: &Situation, parameters: &Parameters) -> Forecaster {
    let routes = case.maze.routes(situation.junction);
    Forecaster::new(situation, routes, parameters.targets, &parameters.forecast)
}

/// Fits whatever `forecast` makes of a list of values.
pub(crate) fn fit_values(
    cases: &[Case],
    forecast: impl Fn(&Case, &[f64]) -> Forecaster + Sync,
    prior_mean: &[f64],
    start: &[f64],
    steps: usize,
) -> Maximum {
    let with_gaze: Vec<&Case> = cases.iter().filter(|case| case.gaze.total() > 0.0).collect();
    let samples: f64 = with_gaze.iter().map(|case| case.gaze.total()).sum();
    let sample_weight = LOOKS_A_WINDOW * with_gaze.len() as f64 / samples;
    let loglik = |case: &Case, values: &[f64]| sample_weight * forecast(case, values).loglik(&case.gaze.0);
    let logliks = |values: &[f64]| with_gaze.par_iter().map(|case| loglik(case, values)).collect();
    maximise(logliks, prior_mean, start, steps)
}

/// Improves `parameters.forecast` by at most `steps`, and returns its log-posterior.
pub fn fit_forecast(cases: &[Case], parameters: &mut Parameters, steps: usize) -> f64 {
    let with = |values: &[f64]| parameters.with_forecast(ForecastParameters::from_values(values.iter().copied()));
    let forecast = |case: &Case, values: &[f64]| forecaster(case, &case.situation, &with(values));
    let prior_mean = ForecastParameters::START.to_vec();
    let start = parameters.forecast.to_vec();
    let best = fit_values(cases, forecast, &prior_mean, &start, steps);
    *parameters = with(&best.values);
    best.log_posterior
}

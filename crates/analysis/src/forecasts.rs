//! The forecast against gaze: its fit, and the scores of saliency research.

use pacman::TILES;
use predictor::Case;
use predictor::attention::{ForecastParameters, Forecaster, Map, Parameters, Situation};
use rayon::prelude::*;

use super::optimise::maximise;
use super::stats::{descending, ranks, standardised};
use super::{Intervals, Section};
use crate::report::{Chart, Style};

/// However fast the tracker, a window holds about this many independent looks.
const LOOKS_A_WINDOW: f64 = 2.0;

/// The mixture that a predictor with `parameters` makes of `situation`, which is the case's own or a changed one.
pub fn forecaster(case: &Case, situation: &Situation, parameters: &Parameters) -> Forecaster {
    Forecaster::new(situation, case.maze.routes(situation.junction), parameters.targets, &parameters.forecast)
}

/// Fits whatever `forecast` makes of a list of values. Returns the values and their log-posterior.
pub(super) fn fit_values(
    cases: &[Case],
    forecast: impl Fn(&Case, &[f64]) -> Forecaster + Sync,
    [centre, start]: [&[f64]; 2],
    steps: usize,
) -> (Vec<f64>, f64) {
    let seen: Vec<&Case> = cases.iter().filter(|case| case.gaze.total() > 0.0).collect();
    let scale = LOOKS_A_WINDOW * seen.len() as f64 / seen.iter().map(|case| case.gaze.total()).sum::<f64>();
    let logliks =
        |values: &[f64]| seen.par_iter().map(|case| scale * forecast(case, values).loglik(&case.gaze.0)).collect();
    maximise(logliks, centre, start, steps)
}

/// Improves `parameters.forecast` by at most `steps`, and returns its log-posterior.
pub fn fit_forecast(cases: &[Case], parameters: &mut Parameters, steps: usize) -> f64 {
    let with = |values: &[f64]| parameters.with_forecast(ForecastParameters::from_values(values.iter().copied()));
    let forecast = |case: &Case, values: &[f64]| forecaster(case, &case.situation, &with(values));
    let (values, posterior) =
        fit_values(cases, forecast, [&ForecastParameters::START.to_vec(), &parameters.forecast.to_vec()], steps);
    *parameters = with(&values);
    posterior
}

/// A case's sum of information gains, and its number of samples.
pub(super) fn bits(map: &Map, case: &Case) -> [f64; 2] {
    case.gaze.sum(|index| (TILES as f64 * f64::from(map[index])).log2())
}

/// `maps` are the cases' `forecast_tracker`.
pub fn scores(cases: &[Case], maps: &[Map], intervals: &Intervals) -> Section {
    let mut section = Section::new(
        "forecast",
        "Forecast",
        "forecast_tracker against each valid, on-grid gaze sample in the 0.8 s after its frame. A region is the \
         fewest tiles that hold that share of the forecast; a calibrated one holds that share of the gaze.",
    );
    let score = |(case, map): (&Case, &Map)| {
        let (gaze, chances): (_, Vec<f64>) = (&case.gaze, map.iter().copied().map(f64::from).collect());
        let (standard, ranks, mut above, mut total) = (standardised(&chances), ranks(&chances), [0.0; TILES], 0.0);
        for index in descending(&chances) {
            (above[index], total) = (total, total + chances[index]);
        }
        let regions: [_; 11] =
            std::array::from_fn(|tenths| gaze.sum(|index| f64::from(above[index] < tenths as f64 / 10.0)));
        let auc = gaze.sum(|index| 1.0 - (ranks[index] + 0.5) / TILES as f64);
        ([bits(map, case), gaze.sum(|index| standard[index]), auc], regions)
    };
    let found: Vec<_> = cases.par_iter().zip(maps).map(score).collect();
    let pooled = |column: usize| intervals.pooled(found.iter().map(|(scores, _)| scores[column]));
    section.measure("bits", "information gain, bits", pooled(0).within(f64::MIN, (TILES as f64).log2()));
    section.measure("nss", "NSS", pooled(1));
    section.measure("auc", "AUC", pooled(2).within(0.0, 1.0));
    let coverage = |tenths: usize| intervals.share(found.iter().map(|(_, regions)| regions[tenths]));
    section.measure("coverage_50", "gaze in the 50% region", coverage(5));
    section.measure("coverage_80", "gaze in the 80% region", coverage(8));
    section.detail("samples", found.iter().map(|(scores, _)| scores[0][1]).sum::<f64>() as u64);
    let chart = Chart::new("Coverage", "share of the forecast in the region", "share of gaze in it")
        .series("calibrated", Style::Guide, [(0.0, 0.0), (1.0, 1.0)])
        .series("forecast", Style::LineAndDots, (0..=10).map(|tenths| (tenths as f64 / 10.0, coverage(tenths).value)));
    section.chart(&chart);
    section
}

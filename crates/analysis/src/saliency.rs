//! The forecast against gaze, by the scores of saliency research.
//!
//! A forecast gives each of the N = 896 tiles a probability p. A gaze sample on tile i scores
//!
//! ```text
//! information gain = log₂(N · p_i)             in bits over a uniform guess
//! NSS              = (p_i − mean p) / sd p     over all tiles
//! AUC              = 1 − (rank_i + ½) / N      rank 0 is the likeliest tile, and ties share their mean rank
//! coverage(q)      = 1 if mass_above_i < q, else 0
//! ```
//!
//! `mass_above_i` is the probability of the tiles that come before i, likeliest first. So coverage asks whether the
//! sample is in the fewest tiles that hold a share q of the forecast, and its mean is q for a calibrated forecast.
//!
//! Each score is a mean over all valid, on-grid samples, so a junction counts by how many it has. The AUC's negatives
//! are all the tiles, walls too.

use std::array::from_fn;

use pacman::TILES;
use predictor::Case;
use predictor::attention::Map;
use rayon::prelude::*;

use crate::intervals::Tally;
use crate::report::{Chart, Style};
use crate::stats::{descending, ranks, standardised};
use crate::{Intervals, Section};

/// A case's information gain.
pub(crate) fn bits(map: &Map, case: &Case) -> Tally {
    case.gaze.sum(|tile| (TILES as f64 * f64::from(map[tile])).log2())
}

/// One case's scores, each summed over its samples.
struct CaseScores {
    bits: Tally,
    nss: Tally,
    auc: Tally,
    /// For q from 0 to 1, in tenths.
    coverage: [Tally; 11],
}

impl CaseScores {
    fn of(case: &Case, map: &Map) -> Self {
        let p: Vec<f64> = map.iter().copied().map(f64::from).collect();
        let z_score = standardised(&p);
        let rank = ranks(&p);
        let mass_above = mass_above(&p);
        let coverage = |q: f64| case.gaze.sum(|tile| f64::from(mass_above[tile] < q));
        Self {
            bits: bits(map, case),
            nss: case.gaze.sum(|tile| z_score[tile]),
            auc: case.gaze.sum(|tile| 1.0 - (rank[tile] + 0.5) / TILES as f64),
            coverage: from_fn(|tenths| coverage(tenths as f64 / 10.0)),
        }
    }
}

fn mass_above(p: &[f64]) -> [f64; TILES] {
    let mut above = [0.0; TILES];
    let mut total = 0.0;
    for tile in descending(p) {
        above[tile] = total;
        total += p[tile];
    }
    above
}

/// `maps` are the cases' `forecast_tracker`.
pub fn scores(cases: &[Case], maps: &[Map], intervals: &Intervals) -> Section {
    let mut section = Section::new(
        "forecast",
        "Forecast",
        "forecast_tracker against each valid, on-grid gaze sample in the 0.8 s after its frame. A region is the \
         fewest tiles that hold that share of the forecast; a calibrated one holds that share of the gaze.",
    );
    let scored: Vec<CaseScores> = cases.par_iter().zip(maps).map(|(case, map)| CaseScores::of(case, map)).collect();

    let bits = intervals.pooled(scored.iter().map(|case| case.bits));
    let most_bits = (TILES as f64).log2();
    section.measure("bits", "information gain, bits", bits.within(f64::MIN, most_bits));
    let nss = intervals.pooled(scored.iter().map(|case| case.nss));
    section.measure("nss", "NSS", nss);
    let auc = intervals.pooled(scored.iter().map(|case| case.auc));
    section.measure("auc", "AUC", auc.within(0.0, 1.0));

    let coverage = |tenths: usize| intervals.share(scored.iter().map(|case| case.coverage[tenths]));
    section.measure("coverage_50", "gaze in the 50% region", coverage(5));
    section.measure("coverage_80", "gaze in the 80% region", coverage(8));
    let samples: f64 = scored.iter().map(|case| case.bits).map(|[_, count]| count).sum();
    section.detail("samples", samples as u64);

    let curve = (0..=10).map(|tenths| (tenths as f64 / 10.0, coverage(tenths).value));
    let chart = Chart::new("Coverage", "share of the forecast in the region", "share of gaze in it")
        .series("calibrated", Style::Guide, [(0.0, 0.0), (1.0, 1.0)])
        .series("forecast", Style::LineAndDots, curve);
    section.chart(&chart);
    section
}

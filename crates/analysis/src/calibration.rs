//! Whether `targets` can be taken at face value.
//!
//! For one kind of target, junction j has a predicted share of looking p_j and a measured share m_j:
//!
//! ```text
//! bias              = the mean over j of (p_j − m_j)
//! reliability curve = for each bin of p, the point (mean p_j, mean m_j) of the junctions in it
//! ```
//!
//! Calibrated shares have no bias, and their curve lies on the diagonal. A junction with no measured looking is left
//! out. The others count equally, however much gaze each had.

use predictor::Case;
use predictor::attention::Shares;
use serde::Serialize;
use serde_json::json;

use crate::report::{Chart, Style};
use crate::stats::mean;
use crate::{Intervals, Section};

/// A bin holds its lower edge only, so the last edge lies beyond 1.
const BIN_EDGES: [f64; 10] = [0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75, 1.01];
/// A bin with fewer junctions than this is too noisy to draw.
const LEAST_IN_BIN: usize = 10;
/// Junctions that give the ghosts more than this share are also measured on their own.
const HIGH_GHOST_SHARE: f64 = 0.3;

/// A kind of target's name, and its share.
type Kind = (&'static str, fn(&Shares) -> f64);
const KINDS: [Kind; 4] = [
    ("pacman", |shares| shares.pacman),
    ("ghosts", |shares| shares.ghost1 + shares.ghost2),
    ("food", |shares| shares.near_pellets + shares.far_pellets + shares.energizer + shares.fruit),
    ("elsewhere", |shares| shares.elsewhere),
];

/// One kind's share at one junction.
#[derive(Clone, Copy)]
struct Pair {
    predicted: f64,
    measured: f64,
}

impl Pair {
    const LEFT_OUT: Self = Self { predicted: f64::NAN, measured: f64::NAN };

    fn of(case: &Case, targets: &Shares, share: fn(&Shares) -> f64) -> Self {
        let looking = &case.outcome.looking;
        let has_looking = looking.values().iter().sum::<f64>() > 0.0;
        if has_looking { Self { predicted: share(targets), measured: share(looking) } } else { Self::LEFT_OUT }
    }
}

/// A point of a reliability curve.
#[derive(Serialize)]
struct Bin {
    predicted: f64,
    measured: f64,
    junctions: usize,
}

/// `targets` are the cases' own.
pub fn calibration(cases: &[Case], targets: &[Shares], intervals: &Intervals) -> Section {
    let mut section = Section::new(
        "targets",
        "Targets",
        "The share of looking that targets predicted for each kind, against the share that outcome.looking measured.",
    );
    let mut chart = Chart::new("Reliability of targets", "predicted share", "measured share");
    chart = chart.series("calibrated", Style::Guide, [(0.0, 0.0), (1.0, 1.0)]);
    let mut curves = serde_json::Map::new();
    for (name, share) in KINDS {
        let pairs: Vec<Pair> = cases.iter().zip(targets).map(|(case, own)| Pair::of(case, own, share)).collect();
        let bias = intervals.mean(pairs.iter().map(|pair| pair.predicted - pair.measured));
        section.measure(format!("{name}_bias"), format!("{name}: predicted minus measured"), bias.within(-1.0, 1.0));
        if name == "ghosts" {
            measure_high_ghost_shares(&mut section, &pairs, intervals);
        }

        let curve = reliability_curve(&pairs);
        chart = chart.series(name, Style::LineAndDots, curve.iter().map(|bin| (bin.predicted, bin.measured)));
        curves.insert(name.into(), json!(curve));
    }
    section.detail("reliability", curves);
    section.chart(&chart);
    section
}

fn measure_high_ghost_shares(section: &mut Section, pairs: &[Pair], intervals: &Intervals) {
    let high = pairs.iter().map(|&pair| if pair.predicted > HIGH_GHOST_SHARE { pair } else { Pair::LEFT_OUT });
    let predicted = intervals.mean(high.clone().map(|pair| pair.predicted));
    let measured = intervals.mean(high.map(|pair| pair.measured));
    section.measure("ghosts_over_30_predicted", "ghosts, when over 30%: predicted", predicted.within(0.0, 1.0));
    section.measure("ghosts_over_30_measured", "ghosts, when over 30%: measured", measured.within(0.0, 1.0));
}

fn reliability_curve(pairs: &[Pair]) -> Vec<Bin> {
    let mut curve = Vec::new();
    for edges in BIN_EDGES.windows(2) {
        let bin = edges[0]..edges[1];
        let inside = pairs.iter().filter(|pair| bin.contains(&pair.predicted));
        let junctions = inside.clone().count();
        if junctions >= LEAST_IN_BIN {
            let predicted = mean(inside.clone().map(|pair| pair.predicted));
            let measured = mean(inside.map(|pair| pair.measured));
            curve.push(Bin { predicted, measured, junctions });
        }
    }
    curve
}

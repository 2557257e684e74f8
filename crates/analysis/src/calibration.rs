//! Whether `targets` can be taken at face value.

use predictor::Case;
use predictor::attention::Shares;
use serde_json::json;

use super::stats::mean;
use super::{Intervals, Section};
use crate::report::{Chart, Style};

const EDGES: [f64; 10] = [0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75, 1.01];
/// A bin with fewer junctions than this is too noisy to draw.
const LEAST_IN_BIN: usize = 10;
const THRESHOLD: f64 = 0.3;

type Kind = (&'static str, fn(&Shares) -> f64);
const KINDS: [Kind; 4] = [
    ("pacman", |shares| shares.pacman),
    ("ghosts", |shares| shares.ghost1 + shares.ghost2),
    ("food", |shares| shares.near_pellets + shares.far_pellets + shares.energizer + shares.fruit),
    ("elsewhere", |shares| shares.elsewhere),
];

/// `targets` are the cases' own.
pub fn calibration(cases: &[Case], targets: &[Shares], intervals: &Intervals) -> Section {
    let mut section = Section::new(
        "targets",
        "Targets",
        "The share of looking that targets predicted for each kind, against the share that outcome.looking measured.",
    );
    let mut chart = Chart::new("Reliability of targets", "predicted share", "measured share").series(
        "calibrated",
        Style::Guide,
        [(0.0, 0.0), (1.0, 1.0)],
    );
    let mut curves = serde_json::Map::new();
    for (name, share) in KINDS {
        let pair = |(case, targets): (&Case, &Shares)| match case.outcome.looking.values().iter().sum::<f64>() > 0.0 {
            true => [share(targets), share(&case.outcome.looking)],
            false => [f64::NAN; 2],
        };
        let pairs: Vec<[f64; 2]> = cases.iter().zip(targets).map(pair).collect();
        let bias = intervals.mean(pairs.iter().map(|[predicted, measured]| predicted - measured));
        section.measure(format!("{name}_bias"), format!("{name}: predicted minus measured"), bias.within(-1.0, 1.0));
        for (side, word) in ["predicted", "measured"].into_iter().enumerate().filter(|_| name == "ghosts") {
            let over = intervals.mean(pairs.iter().map(|pair| if pair[0] > THRESHOLD { pair[side] } else { f64::NAN }));
            section.measure(
                format!("ghosts_over_30_{word}"),
                format!("ghosts, when over 30%: {word}"),
                over.within(0.0, 1.0),
            );
        }
        let bin = |edges: &[f64]| {
            let inside = || pairs.iter().filter(|pair| (edges[0]..edges[1]).contains(&pair[0]));
            let (point, count) =
                ((mean(inside().map(|pair| pair[0])), mean(inside().map(|pair| pair[1]))), inside().count());
            (count >= LEAST_IN_BIN).then_some((point, count))
        };
        let bins: Vec<_> = EDGES.windows(2).filter_map(bin).collect();
        chart = chart.series(name, Style::LineAndDots, bins.iter().map(|&(point, _)| point));
        let row = |&((predicted, measured), count): &_| json!({"predicted": predicted, "measured": measured, "junctions": count});
        curves.insert(name.into(), bins.iter().map(row).collect());
    }
    section.detail("reliability", curves);
    section.chart(&chart);
    section
}

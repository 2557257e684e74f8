//! Whether the patches with more rollout lie nearer to gaze.
//!
//! At junction j the patches are ranked, most rollout first. For each rank r:
//!
//! ```text
//! d_j(r)   = the mean over gaze samples of the distance to the nearest tile of the patch of rank r, in tiles
//! curve(r) = the mean over j of d_j(r)
//!
//! overall     = Spearman(r, curve(r))
//! by junction = the median over j of Spearman(r, d_j(r))
//! ```
//!
//! Junctions without gaze are left out. The control ranks patches by nearness to Pac-Man, which needs no network.

use std::array::from_fn;

use pacman::{PATCH_COLUMNS, PATCHES, Tile};
use predictor::{Case, Counts};
use rayon::prelude::*;

use super::rollout;
use crate::report::{Chart, Style};
use crate::stats::{descending, mean, spearman};
use crate::{Intervals, Section};

/// A cumulative distribution is thinned to at most this many points, to keep the page small.
const MOST_POINTS: usize = 500;

/// A value for each patch, or for each rank.
type Row = [f64; PATCHES];

struct Ranking {
    key: &'static str,
    name: &'static str,
    /// The patch with the greatest comes first.
    priority: fn(&Case) -> Row,
}

const RANKINGS: [Ranking; 2] = [
    Ranking { key: "rollout", name: "rollout", priority: rollout },
    Ranking { key: "nearness", name: "nearness to Pac-Man", priority: nearness_to_pacman },
];

pub fn rank_curve(cases: &[Case], intervals: &Intervals) -> Section {
    let mut section = Section::new(
        "rank_curve",
        "Rank curve",
        "Patches are sorted by rollout, and each rank gets its mean distance from gaze over the three tiles before \
         the junction. Sorting by nearness to Pac-Man is the control: it needs no network, so the curve is a weak test.",
    );
    let mut curves = Chart::new("Distance from gaze, by rank", "rank of the patch", "mean distance, tiles");
    let mut spread = Chart::new("Junction by junction", "Spearman of rank and distance", "share of junctions below");
    let by_patch: Vec<Row> = cases.par_iter().map(|case| distances_tiles(&case.gaze_before)).collect();
    let ranks: Row = from_fn(|rank| rank as f64 + 1.0);

    for Ranking { key, name, priority } in RANKINGS {
        let junctions = cases.par_iter().zip(&by_patch);
        let by_rank: Vec<Row> = junctions.map(|(case, distances)| sorted_by(&priority(case), distances)).collect();

        // Sums rank as means do.
        let overall = intervals.correlation_of_sums(by_rank.iter().copied(), |sums| spearman(&ranks, &sums));
        section.measure(key, format!("{name}: Spearman"), overall);

        let correlation = |row: &Row| if has_gaze(row) { spearman(&ranks, row) } else { f64::NAN };
        let by_junction: Vec<f64> = by_rank.iter().map(correlation).collect();
        let median = intervals.median_correlation(by_junction.iter().copied());
        section.measure(format!("{key}_by_junction"), format!("{name}: median by junction"), median);
        spread = spread.series(name, Style::Line, cumulative_distribution(by_junction));

        let curve = mean_curve(&by_rank);
        curves = curves.series(name, Style::Line, ranks.into_iter().zip(curve));
        section.detail(&format!("{key}_distances"), curve.to_vec());
    }
    section.chart(&curves);
    section.chart(&spread);
    section
}

fn tiles_of(patch: usize) -> [Tile; 4] {
    let left = (patch % PATCH_COLUMNS * 2) as i16;
    let top = (patch / PATCH_COLUMNS * 2) as i16;
    [Tile::new(left, top), Tile::new(left + 1, top), Tile::new(left, top + 1), Tile::new(left + 1, top + 1)]
}

/// The mean distance from `samples` to each patch. NaN if there are none.
fn distances_tiles(samples: &Counts) -> Row {
    from_fn(|patch| samples.distance_to(&tiles_of(patch)))
}

fn has_gaze(distances: &Row) -> bool {
    !distances[0].is_nan()
}

fn nearness_to_pacman(case: &Case) -> Row {
    let pacman = Counts(vec![(case.situation.board.pacman, 1.0)]);
    distances_tiles(&pacman).map(|distance| -distance)
}

fn sorted_by(priority: &Row, distances: &Row) -> Row {
    let order = descending(priority);
    from_fn(|rank| distances[order[rank]])
}

fn mean_curve(by_rank: &[Row]) -> Row {
    let with_gaze = by_rank.iter().filter(|row| has_gaze(row));
    from_fn(|rank| mean(with_gaze.clone().map(|row| row[rank])))
}

/// The values in order, each with the share of them up to it.
fn cumulative_distribution(mut values: Vec<f64>) -> impl Iterator<Item = (f64, f64)> {
    values.retain(|value| !value.is_nan());
    values.sort_by(f64::total_cmp);
    let count = values.len();
    let points = values.into_iter().enumerate().map(move |(index, value)| (value, (index + 1) as f64 / count as f64));
    points.step_by(count / MOST_POINTS + 1)
}

//! The transformer paper's comparisons of rollout with gaze, and of the condensed model with rollout.

use std::array::from_fn;
use std::collections::BTreeMap;

use pacman::{PATCH_COLUMNS, PATCH_ROWS, PATCHES, State, Tile, patch_of};
use predictor::attention::{Condensed, Situation};
use predictor::{Case, Counts};
use rand::prelude::*;
use rayon::prelude::*;

use super::stats::{descending, mean, spearman, standardised};
use super::{Intervals, Section};
use crate::report::{Chart, Style};

const SHUFFLES: usize = 20;
const MOST_SHIFT: isize = 2;

fn tiles_of(patch: usize) -> [Tile; 4] {
    from_fn(|corner| {
        Tile::new((patch % PATCH_COLUMNS * 2 + corner % 2) as i16, (patch / PATCH_COLUMNS * 2 + corner / 2) as i16)
    })
}

fn rollout(case: &Case) -> [f64; PATCHES] {
    from_fn(|patch| case.situation.rollout[patch].into())
}

fn nearness(case: &Case) -> [f64; PATCHES] {
    let pacman = Counts(vec![(case.situation.board.pacman, 1.0)]);
    from_fn(|patch| -pacman.distance_to(&tiles_of(patch)))
}

/// Each occupied tile's attention, where a patch's rollout is shared equally among the objects in it.
pub(super) fn object_rollout(Situation { board, rollout, .. }: &Situation) -> (Vec<Tile>, Vec<f64>) {
    let objects: Vec<Tile> =
        State::channels(board).map(|(tile, _)| tile).filter(|tile| tile.index().is_some()).collect();
    let (mut counts, mut shares) = ([0.0; PATCHES], BTreeMap::new());
    objects.iter().for_each(|&tile| counts[patch_of(tile)] += 1.0);
    for tile in objects {
        *shares.entry([tile.x, tile.y]).or_default() += f64::from(rollout[patch_of(tile)]) / counts[patch_of(tile)];
    }
    shares.into_iter().map(|(tile, share): (_, f64)| (Tile::from(tile), share)).unzip()
}

pub fn rank_curve(cases: &[Case], intervals: &Intervals) -> Section {
    let mut section = Section::new(
        "rank_curve",
        "Rank curve",
        "Patches are sorted by rollout, and each rank gets its mean distance from gaze over the three tiles before \
         the junction. Sorting by nearness to Pac-Man is the control: it needs no network, so the curve is a weak test.",
    );
    let distances = |case: &Case| {
        let gaze = &case.gaze_before;
        from_fn(|patch| gaze.distance_to(&tiles_of(patch)))
    };
    let distances: Vec<[f64; PATCHES]> = cases.par_iter().map(distances).collect();
    let rising: [f64; PATCHES] = from_fn(|rank| rank as f64 + 1.0);
    let mut curves = Chart::new("Distance from gaze, by rank", "rank of the patch", "mean distance, tiles");
    let mut spread = Chart::new("Junction by junction", "Spearman of rank and distance", "share of junctions below");
    for (key, name, ranking) in
        [("rollout", "rollout", rollout as fn(&Case) -> _), ("nearness", "nearness to Pac-Man", nearness)]
    {
        let sort = |(case, distances): (&Case, &[f64; PATCHES])| {
            let order = descending(&ranking(case));
            from_fn(|rank| distances[order[rank]])
        };
        let rows: Vec<[f64; PATCHES]> = cases.par_iter().zip(&distances).map(sort).collect();
        let seen = || rows.iter().filter(|row| !row[0].is_nan());
        let overall = intervals.correlation_of_sums(rows.iter().copied(), |sums| spearman(&rising, &sums));
        section.measure(key, format!("{name}: Spearman"), overall);
        let mut each: Vec<f64> =
            rows.iter().map(|row| if row[0].is_nan() { f64::NAN } else { spearman(&rising, row) }).collect();
        section.measure(
            format!("{key}_by_junction"),
            format!("{name}: median by junction"),
            intervals.median_correlation(each.clone()),
        );
        let curve: Vec<f64> = (0..PATCHES).map(|rank| mean(seen().map(|row| row[rank]))).collect();
        curves = curves.series(name, Style::Line, rising.into_iter().zip(curve.clone()));
        section.detail(&format!("{key}_distances"), curve);
        each.retain(|value| !value.is_nan());
        each.sort_by(f64::total_cmp);
        let below = each.iter().enumerate().map(|(index, &value)| (value, (index + 1) as f64 / each.len() as f64));
        spread = spread.series(name, Style::Line, below.step_by(each.len() / 500 + 1));
    }
    section.chart(&curves);
    section.chart(&spread);
    section
}

/// The greatest correlation of two standardised maps of patches, over shifts. Beyond its edge a map is at its mean.
fn peak_correlation(first: &[f64], second: &[f64]) -> f64 {
    let shifts = || -MOST_SHIFT..=MOST_SHIFT;
    let shifted = |dx: isize, dy: isize| {
        let product = |(patch, value): (usize, &f64)| {
            let x = (patch % PATCH_COLUMNS).checked_add_signed(dx).filter(|&x| x < PATCH_COLUMNS)?;
            let y = (patch / PATCH_COLUMNS).checked_add_signed(dy).filter(|&y| y < PATCH_ROWS)?;
            Some(value * second[y * PATCH_COLUMNS + x])
        };
        first.iter().enumerate().filter_map(product).sum::<f64>() / PATCHES as f64
    };
    shifts().flat_map(|dx| shifts().map(move |dy| shifted(dx, dy))).fold(f64::NAN, f64::max)
}

pub fn cross_correlation(cases: &[Case], intervals: &Intervals) -> Section {
    let mut section = Section::new(
        "cross_correlation",
        "Cross-correlation",
        "The greatest correlation of rollout with the gaze heat map, over shifts of up to two patches, against \
         the same with rollout shuffled.",
    );
    let peaks = |(index, case): (usize, &Case)| {
        let mut heat = [0.0; PATCHES];
        case.gaze_before.0.iter().for_each(|&(tile, count)| heat[patch_of(tile)] += count);
        let (heat, map) = (standardised(&heat), standardised(&rollout(case)));
        let mut occupied: Vec<usize> = object_rollout(&case.situation).0.into_iter().map(patch_of).collect();
        occupied.sort_unstable();
        occupied.dedup();
        let mut rng = rand_pcg::Pcg64::seed_from_u64(index as u64);
        let [all, objects] = [(0..PATCHES).collect(), occupied].map(|patches: Vec<usize>| {
            mean((0..SHUFFLES).map(|_| {
                let (mut shuffled, mut order) = (map.clone(), patches.clone());
                order.shuffle(&mut rng);
                patches.iter().zip(order).for_each(|(&to, from)| shuffled[to] = map[from]);
                peak_correlation(&shuffled, &heat)
            }))
        });
        [peak_correlation(&map, &heat), all, objects]
    };
    let peaks: Vec<[f64; 3]> = cases.par_iter().enumerate().map(peaks).collect();
    let mean_peak = |index: usize| intervals.mean(peaks.iter().map(|peaks| peaks[index])).within(-1.0, 1.0);
    section.measure("rollout", "rollout", mean_peak(0));
    for (index, key, label) in [(1, "shuffled", "all patches"), (2, "shuffled_objects", "patches with objects")] {
        section.measure(key, format!("shuffled over {label}"), mean_peak(index));
        let lead = intervals.mean(peaks.iter().map(|peaks| peaks[0] - peaks[index]));
        section.measure(format!("lead_over_{key}"), "  rollout's lead over that", lead);
    }
    section
}

/// `models` gives each case's condensed model.
pub fn condensed(cases: &[Case], models: &[Option<&Condensed>], intervals: &Intervals) -> Section {
    let mut section = Section::new(
        "condensed",
        "Condensed model",
        "Spearman, over occupied tiles, of the condensed model with rollout shared among each patch's objects.",
    );
    for (form, key) in Condensed::FORMS.into_iter().zip(["added", "gain"]) {
        let agreement = |(Case { situation, maze, .. }, model): (&Case, &Option<&Condensed>)| {
            let map = (*model)?.map(form, maze, situation.junction, &situation.board)?;
            let (tiles, shares) = object_rollout(situation);
            let found: Vec<f64> = tiles.iter().filter_map(|tile| Some(map[tile.index()?].into())).collect();
            Some(spearman(&found, &shares))
        };
        let live = if models.iter().flatten().all(|model| model.live() == form) { ", published" } else { "" };
        let each = cases.iter().zip(models).map(|pair| agreement(pair).unwrap_or(f64::NAN));
        section.measure(key, format!("{key} form{live}: median"), intervals.median_correlation(each));
    }
    section
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_peak_is_found_within_two_patches_and_not_across_the_edge() {
        let spot = |patch| standardised(&from_fn::<_, PATCHES, _>(|index| f64::from(index == patch)));
        let correlation = |first, second| peak_correlation(&spot(first), &spot(second));
        assert!(correlation(50, 50 + 2 * PATCH_COLUMNS + 2) > 0.99);
        assert!(correlation(50, 53) < 0.01 && correlation(PATCH_COLUMNS - 1, PATCH_COLUMNS) < 0.01);
    }
}

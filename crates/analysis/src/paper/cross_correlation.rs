//! Whether rollout looks like the heat map of gaze.
//!
//! At each junction, rollout and the count of gaze samples in each of the P patches are standardised to a mean of 0
//! and a standard deviation of 1. Then
//!
//! ```text
//! correlation(dx, dy) = Σ_xy rollout(x, y) · heat(x + dx, y + dy) / P
//! peak                = its maximum over |dx|, |dy| ≤ 2 patches
//! ```
//!
//! Beyond its edge a map is at its mean. A maximum over shifts is above 0 even by chance, so there are two controls:
//! the mean peak with rollout shuffled over all patches, and shuffled over only those with objects. Each result is a
//! mean over the junctions that have gaze.

use pacman::{PATCH_COLUMNS, PATCH_ROWS, PATCHES, patch_of};
use predictor::Case;
use rand::prelude::*;
use rand_pcg::Pcg64;
use rayon::prelude::*;

use super::{object_rollout, rollout};
use crate::stats::{mean, standardised};
use crate::{Intervals, Section};

const SHUFFLES: usize = 20;
const MOST_SHIFT_PATCHES: isize = 2;

/// One junction's peak, and its controls.
struct Peaks {
    rollout: f64,
    shuffled: f64,
    shuffled_objects: f64,
}

impl Peaks {
    fn of(case: &Case, seed: u64) -> Self {
        let heat = standardised(&heat_map(case));
        let rollout = standardised(&rollout(case));
        let all_patches: Vec<usize> = (0..PATCHES).collect();
        let mut rng = Pcg64::seed_from_u64(seed);
        let shuffled = mean_shuffled_peak(&rollout, &heat, &all_patches, &mut rng);
        let shuffled_objects = mean_shuffled_peak(&rollout, &heat, &occupied_patches(case), &mut rng);
        Self { rollout: peak_correlation(&rollout, &heat), shuffled, shuffled_objects }
    }
}

pub fn cross_correlation(cases: &[Case], intervals: &Intervals) -> Section {
    let mut section = Section::new(
        "cross_correlation",
        "Cross-correlation",
        "The greatest correlation of rollout with the gaze heat map, over shifts of up to two patches, against \
         the same with rollout shuffled.",
    );
    let peaks: Vec<Peaks> = cases.par_iter().enumerate().map(|(index, case)| Peaks::of(case, index as u64)).collect();
    let mean_peak = intervals.mean(peaks.iter().map(|peak| peak.rollout));
    section.measure("rollout", "rollout", mean_peak.within(-1.0, 1.0));

    let mut add_control = |key: &str, label: &str, control: fn(&Peaks) -> f64| {
        let mean_peak = intervals.mean(peaks.iter().map(control));
        section.measure(key, format!("shuffled over {label}"), mean_peak.within(-1.0, 1.0));
        let lead = intervals.mean(peaks.iter().map(|peak| peak.rollout - control(peak)));
        section.measure(format!("lead_over_{key}"), "  rollout's lead over that", lead);
    };
    add_control("shuffled", "all patches", |peak| peak.shuffled);
    add_control("shuffled_objects", "patches with objects", |peak| peak.shuffled_objects);
    section
}

fn heat_map(case: &Case) -> [f64; PATCHES] {
    let mut heat = [0.0; PATCHES];
    for &(tile, count) in &case.gaze_before.0 {
        heat[patch_of(tile)] += count;
    }
    heat
}

fn occupied_patches(case: &Case) -> Vec<usize> {
    let (tiles, _) = object_rollout(&case.situation);
    let mut patches: Vec<usize> = tiles.into_iter().map(patch_of).collect();
    patches.sort_unstable();
    patches.dedup();
    patches
}

/// Only `patches` exchange their rollout.
fn mean_shuffled_peak(rollout: &[f64], heat: &[f64], patches: &[usize], rng: &mut Pcg64) -> f64 {
    let peaks = (0..SHUFFLES).map(|_| {
        let mut sources = patches.to_vec();
        sources.shuffle(rng);
        let mut shuffled = rollout.to_vec();
        for (&to, from) in patches.iter().zip(sources) {
            shuffled[to] = rollout[from];
        }
        peak_correlation(&shuffled, heat)
    });
    mean(peaks)
}

/// Both maps are standardised.
fn peak_correlation(first: &[f64], second: &[f64]) -> f64 {
    // `max` passes over NaN, so this stays NaN only for a flat map.
    let mut peak = f64::NAN;
    for dx in -MOST_SHIFT_PATCHES..=MOST_SHIFT_PATCHES {
        for dy in -MOST_SHIFT_PATCHES..=MOST_SHIFT_PATCHES {
            peak = peak.max(correlation(first, second, dx, dy));
        }
    }
    peak
}

fn correlation(first: &[f64], second: &[f64], dx: isize, dy: isize) -> f64 {
    let products = first.iter().enumerate().filter_map(|(patch, value)| {
        let other = shifted(patch, dx, dy)?;
        Some(value * second[other])
    });
    products.sum::<f64>() / PATCHES as f64
}

/// `None` beyond the edge.
fn shifted(patch: usize, dx: isize, dy: isize) -> Option<usize> {
    let x = (patch % PATCH_COLUMNS).checked_add_signed(dx)?;
    let y = (patch / PATCH_COLUMNS).checked_add_signed(dy)?;
    (x < PATCH_COLUMNS && y < PATCH_ROWS).then_some(y * PATCH_COLUMNS + x)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spot(patch: usize) -> Vec<f64> {
        let mut map = [0.0; PATCHES];
        map[patch] = 1.0;
        standardised(&map)
    }

    #[test]
    fn a_peak_is_found_within_two_patches_and_not_across_the_edge() {
        let peak = |first, second| peak_correlation(&spot(first), &spot(second));
        assert!(peak(50, 50 + 2 * PATCH_COLUMNS + 2) > 0.99);
        assert!(peak(50, 53) < 0.01);
        assert!(peak(PATCH_COLUMNS - 1, PATCH_COLUMNS) < 0.01);
    }
}

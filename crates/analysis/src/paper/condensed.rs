//! How well each form of the condensed model stands in for the network.
//!
//! ```text
//! agreement = the median over junctions of Spearman(condensed map, share of rollout), over the occupied tiles
//! ```
//!
//! A junction is left out if its model has no condensed map for it.

use predictor::Case;
use predictor::attention::{Condensed, Map};

use super::object_rollout;
use crate::stats::spearman;
use crate::{Intervals, Section};

/// `models` gives each case's condensed model.
pub fn condensed(cases: &[Case], models: &[Option<&Condensed>], intervals: &Intervals) -> Section {
    let mut section = Section::new(
        "condensed",
        "Condensed model",
        "Spearman, over occupied tiles, of the condensed model with rollout shared among each patch's objects.",
    );
    for (form, key) in Condensed::FORMS.into_iter().zip(["added", "gain"]) {
        let mut agreements = Vec::new();
        for (case, model) in cases.iter().zip(models) {
            let situation = &case.situation;
            let map = model.and_then(|model| model.map(form, &case.maze, situation.junction, &situation.board));
            agreements.push(match map {
                Some(map) => agreement(&map, case),
                None => f64::NAN,
            });
        }
        let is_published = models.iter().flatten().all(|model| model.live() == form);
        let note = if is_published { ", published" } else { "" };
        section.measure(key, format!("{key} form{note}: median"), intervals.median_correlation(agreements));
    }
    section
}

fn agreement(map: &Map, case: &Case) -> f64 {
    let (tiles, shares) = object_rollout(&case.situation);
    let indices = tiles.iter().filter_map(|tile| tile.index());
    let condensed: Vec<f64> = indices.map(|index| f64::from(map[index])).collect();
    spearman(&condensed, &shares)
}

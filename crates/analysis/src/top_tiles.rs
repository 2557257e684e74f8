//! The tiles that the network attends to most, against gaze and against tiles that someone marked.
//!
//! A junction's occupied tiles are ranked by their share of rollout, and T is the first k. M is the marked tiles.
//!
//! ```text
//! distance(T)   = the mean over gaze samples of the distance to the nearest tile of T, in tiles
//! jaccard(T, M) = |T ∩ M| / |T ∪ M|
//! ```
//!
//! The control is the same measure's mean over random picks of k occupied tiles. Gaze is that before the junction, as
//! in [`crate::paper`]. Each result is a mean over junctions.
//!
//! With marks, k = |M|. For the distance, Pac-Man's tile counts as marked. For the Jaccard similarity it is left out
//! of the ranking unless it was marked.

use files::marks::Marks;
use pacman::Tile;
use predictor::Case;
use rand::prelude::*;
use rand_pcg::Pcg64;

use crate::paper::object_rollout;
use crate::stats::{descending, mean};
use crate::{Intervals, Section};

const RANDOM_PICKS: usize = 50;

/// A measure of the top tiles, and its mean over random picks of as many.
#[derive(Clone, Copy)]
struct Comparison {
    top: f64,
    random: f64,
}

impl Comparison {
    const LEFT_OUT: Self = Self { top: f64::NAN, random: f64::NAN };

    fn of(ranked: &[Tile], k: usize, seed: u64, measure: impl Fn(&[Tile]) -> f64) -> Self {
        let k = k.min(ranked.len());
        let mut rng = Pcg64::seed_from_u64(seed);
        let mut pool = ranked.to_vec();
        let picks = (0..RANDOM_PICKS).map(|_| {
            let (picked, _) = pool.partial_shuffle(&mut rng, k);
            measure(picked)
        });
        Self { top: measure(&ranked[..k]), random: mean(picks) }
    }
}

struct CaseScores {
    distance_tiles: Comparison,
    jaccard: Comparison,
    marks_distance_tiles: f64,
}

impl CaseScores {
    const LEFT_OUT: Self =
        Self { distance_tiles: Comparison::LEFT_OUT, jaccard: Comparison::LEFT_OUT, marks_distance_tiles: f64::NAN };

    fn of(case: &Case, marks: Option<&Marks>, top: usize) -> Self {
        let seq = case.outcome.attention_seq;
        let distance = |tiles: &[Tile]| case.gaze_before.distance_to(tiles);
        let (tiles, shares) = object_rollout(&case.situation);
        let mut ranked: Vec<Tile> = descending(&shares).into_iter().map(|index| tiles[index]).collect();

        let Some(marks) = marks else {
            return Self { distance_tiles: Comparison::of(&ranked, top, seq, distance), ..Self::LEFT_OUT };
        };
        let Some(marked) = marks.get(&seq) else { return Self::LEFT_OUT };

        let pacman = case.situation.board.pacman;
        let mut with_pacman: Vec<Tile> = marked.iter().copied().filter(|&tile| tile != pacman).collect();
        with_pacman.push(pacman);
        let distance_tiles = Comparison::of(&ranked, with_pacman.len(), seq, distance);

        if !marked.contains(&pacman) {
            ranked.retain(|&tile| tile != pacman);
        }
        let jaccard = Comparison::of(&ranked, marked.len(), seq, |tiles| jaccard(tiles, marked));
        Self { distance_tiles, jaccard, marks_distance_tiles: distance(&with_pacman) }
    }
}

fn jaccard(chosen: &[Tile], marked: &[Tile]) -> f64 {
    let both = chosen.iter().filter(|tile| marked.contains(tile)).count();
    let either = chosen.len() + marked.len() - both;
    both as f64 / either as f64
}

/// With `marks`, only marked junctions count and each sets its own k. Otherwise k is `top`.
pub fn top_tiles(cases: &[Case], marks: Option<&Marks>, top: usize, intervals: &Intervals) -> Section {
    let mut section = Section::new(
        "top_tiles",
        "Top tiles",
        "The k occupied tiles with the most rollout, against a random pick of k occupied tiles. Distance is from gaze \
         to the nearest of them. With marks, k is their number, and for the distance Pac-Man's tile counts as marked.",
    );
    let scored: Vec<CaseScores> = cases.iter().map(|case| CaseScores::of(case, marks, top)).collect();
    let mut add = |key: &str, label: &str, most: f64, score: fn(&CaseScores) -> f64| {
        let estimate = intervals.mean(scored.iter().map(score));
        section.measure(key, label, estimate.of_positive_values().within(0.0, most));
    };
    add("distance", "distance, tiles: rollout", f64::MAX, |case| case.distance_tiles.top);
    add("distance_random", "distance, tiles: random", f64::MAX, |case| case.distance_tiles.random);
    add("jaccard", "Jaccard with the marks: rollout", 1.0, |case| case.jaccard.top);
    add("jaccard_random", "Jaccard with the marks: random", 1.0, |case| case.jaccard.random);
    add("distance_marked", "distance, tiles: the marks", f64::MAX, |case| case.marks_distance_tiles);
    section
}

//! The tiles that the network attends to most, against gaze and against tiles that someone marked.

use files::marks::Marks;
use pacman::Tile;
use predictor::Case;
use rand::prelude::*;

use super::paper::object_rollout;
use super::stats::{descending, mean};
use super::{Intervals, Section};

const PICKS: usize = 50;

fn jaccard(chosen: &[Tile], marked: &[Tile]) -> f64 {
    let both = chosen.iter().filter(|tile| marked.contains(tile)).count();
    both as f64 / (chosen.len() + marked.len() - both) as f64
}

/// A measure of the first `k` of `ranked`, and its mean over random picks of as many.
fn against_random(ranked: &[Tile], k: usize, seed: u64, measure: impl Fn(&[Tile]) -> f64) -> [f64; 2] {
    let (k, mut rng, mut pool) = (k.min(ranked.len()), rand_pcg::Pcg64::seed_from_u64(seed), ranked.to_vec());
    [measure(&ranked[..k]), mean((0..PICKS).map(|_| measure(pool.partial_shuffle(&mut rng, k).0)))]
}

/// With `marks`, only marked junctions count and each sets its own k. Otherwise k is `top`.
pub fn top_tiles(cases: &[Case], marks: Option<&Marks>, top: usize, intervals: &Intervals) -> Section {
    let mut section = Section::new(
        "top_tiles",
        "Top tiles",
        "The k occupied tiles with the most rollout, against a random pick of k occupied tiles. Distance is from gaze \
         to the nearest of them. With marks, k is their number, and for the distance Pac-Man's tile counts as marked.",
    );
    let measure = |case: &Case| {
        let (seq, pacman, gaze) = (case.outcome.attention_seq, case.situation.board.pacman, &case.gaze_before);
        let (tiles, shares) = object_rollout(&case.situation);
        let mut ranked: Vec<Tile> = descending(&shares).into_iter().map(|index| tiles[index]).collect();
        let distances = |ranked: &[Tile], k| against_random(ranked, k, seq, |tiles| gaze.distance_to(tiles));
        match marks.map(|marks| marks.get(&seq)) {
            None => [distances(&ranked, top), [f64::NAN; 2], [f64::NAN; 2]],
            Some(None) => [[f64::NAN; 2]; 3],
            Some(Some(marked)) => {
                let with_pacman: Vec<Tile> =
                    marked.iter().copied().filter(|&tile| tile != pacman).chain([pacman]).collect();
                let distances = distances(&ranked, with_pacman.len());
                ranked.retain(|tile| *tile != pacman || marked.contains(tile));
                let jaccards = against_random(&ranked, marked.len(), seq, |tiles| jaccard(tiles, marked));
                [distances, jaccards, [gaze.distance_to(&with_pacman); 2]]
            }
        }
    };
    let found: Vec<[[f64; 2]; 3]> = cases.iter().map(measure).collect();
    let names = [
        ("distance", "distance, tiles: rollout"),
        ("distance_random", "distance, tiles: random"),
        ("jaccard", "Jaccard with the marks: rollout"),
        ("jaccard_random", "Jaccard with the marks: random"),
        ("distance_marked", "distance, tiles: the marks"),
    ];
    for (index, (key, label)) in names.into_iter().enumerate() {
        let most = if key.starts_with("jaccard") { 1.0 } else { f64::MAX };
        let estimate = intervals.mean(found.iter().map(|found| found.as_flattened()[index]));
        section.measure(key, label, estimate.of_positive_values().within(0.0, most));
    }
    section
}

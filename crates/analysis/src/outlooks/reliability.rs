//! Whether each object's chance of being looked at can be taken at face value.
//!
//! Every chance that an outlook lists goes into a bin by its size. It came true if the `now` of the frame nearest the
//! horizon names that object. Where the chances are right, a bin's mean chance is the share of them that came true.

use serde::Serialize;

use super::Played;

/// A bin holds its lower edge, and the last holds 1 too.
const EDGES: [f64; 9] = [0.01, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 1.0];
const BINS: usize = EDGES.len() - 1;

/// Sums, by bin.
#[derive(Default)]
pub(super) struct Reliability {
    counts: [usize; BINS],
    chances: [f64; BINS],
    came_true: [usize; BINS],
}

impl Reliability {
    pub fn add(&mut self, chance: f32, came_true: bool) {
        let chance = f64::from(chance);
        let mut bin = 0;
        while bin + 1 < BINS && chance >= EDGES[bin + 1] {
            bin += 1;
        }
        self.counts[bin] += 1;
        self.chances[bin] += chance;
        self.came_true[bin] += usize::from(came_true);
    }
}

/// `predicted` and `measured` are NaN in an empty bin.
#[derive(Serialize)]
pub struct Bin {
    pub from: f64,
    pub to: f64,
    pub count: usize,
    pub predicted: f64,
    pub measured: f64,
}

/// The curve at the horizon with this index, over all the files.
pub fn reliability(files: &[Played], horizon: usize) -> Vec<Bin> {
    let by_file = || files.iter().map(|file| &file.horizons[horizon].reliability);
    let mut curve = Vec::new();
    for bin in 0..BINS {
        let count: usize = by_file().map(|sums| sums.counts[bin]).sum();
        let chances: f64 = by_file().map(|sums| sums.chances[bin]).sum();
        let came_true: usize = by_file().map(|sums| sums.came_true[bin]).sum();
        let predicted = chances / count as f64;
        let measured = came_true as f64 / count as f64;
        curve.push(Bin { from: EDGES[bin], to: EDGES[bin + 1], count, predicted, measured });
    }
    curve
}

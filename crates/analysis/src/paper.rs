//! The transformer paper's comparisons of rollout with gaze, and of the condensed model with rollout.
//!
//! Gaze is that of the three tiles' time before the junction, as the tracker reported it.
//!
//! Rollout is the network's attention to each patch of 2×2 tiles. Where it is needed by tile, a patch's rollout is
//! shared equally among the objects in it:
//!
//! ```text
//! share(tile) = rollout(its patch) · (objects on the tile) / (objects in its patch)
//! ```

mod condensed;
mod cross_correlation;
mod rank_curve;

use std::collections::BTreeMap;

use pacman::{PATCHES, State, Tile, patch_of};
use predictor::Case;
use predictor::attention::Situation;

pub use self::condensed::condensed;
pub use self::cross_correlation::cross_correlation;
pub use self::rank_curve::rank_curve;

fn rollout(case: &Case) -> [f64; PATCHES] {
    std::array::from_fn(|patch| case.situation.rollout[patch].into())
}

/// The occupied tiles, and each one's share of rollout.
pub(crate) fn object_rollout(situation: &Situation) -> (Vec<Tile>, Vec<f64>) {
    let objects = State::channels(&situation.board).map(|(tile, _)| tile);
    let on_grid: Vec<Tile> = objects.filter(|tile| tile.index().is_some()).collect();
    let mut objects_in_patch = [0.0; PATCHES];
    for &tile in &on_grid {
        objects_in_patch[patch_of(tile)] += 1.0;
    }
    let mut shares: BTreeMap<[i16; 2], f64> = BTreeMap::new();
    for tile in on_grid {
        let patch = patch_of(tile);
        let share = f64::from(situation.rollout[patch]) / objects_in_patch[patch];
        *shares.entry([tile.x, tile.y]).or_default() += share;
    }
    shares.into_iter().map(|(tile, share)| (Tile::from(tile), share)).unzip()
}

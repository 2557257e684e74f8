//! A stretch of gaze as counts on tiles, so that no analysis costs more at a higher sample rate.

use std::collections::BTreeMap;

use gaze::Sample;
use pacman::Tile;

/// How many samples fell on each tile of the grid, as the tracker reported them.
#[derive(Clone, Default)]
pub struct Counts(pub Vec<(Tile, f64)>);

impl Counts {
    pub fn of<'a>(samples: impl Iterator<Item = &'a Sample>) -> Self {
        Self::added(samples.map(|sample| (Tile::containing(sample.at), 1.0)))
    }

    /// Adds up the counts of each tile, and drops those off the grid.
    pub fn added(counts: impl Iterator<Item = (Tile, f64)>) -> Self {
        let mut sums = BTreeMap::new();
        for (tile, count) in counts {
            if let Some(index) = tile.index() {
                *sums.entry(index).or_default() += count;
            }
        }
        Self(sums.into_iter().map(|(index, sum)| (Tile::from_index(index), sum)).collect())
    }

    pub fn total(&self) -> f64 {
        self.0.iter().map(|(_, count)| count).sum()
    }

    /// The sum over samples of a value at each one's row-major index, and their number.
    pub fn sum(&self, value: impl Fn(usize) -> f64) -> [f64; 2] {
        let weighted = self.0.iter().filter_map(|(tile, count)| Some(count * value(tile.index()?)));
        [weighted.sum(), self.total()]
    }

    /// The mean distance to the nearest of `tiles`. NaN without gaze.
    pub fn distance_to(&self, tiles: &[Tile]) -> f64 {
        let nearest = |index| {
            let at = Tile::from_index(index).centre();
            let squared_distances = tiles.iter().map(|tile| (tile.centre() - at).length_squared());
            squared_distances.fold(f64::NAN, f64::min).sqrt()
        };
        let [sum, count] = self.sum(nearest);
        sum / count
    }
}

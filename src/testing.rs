//! Helpers shared by unit tests.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::game::{Board, Fruit, FruitKind, Ghost, GhostMode, Tile};

/// Property tests run the same cases every time.
pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Any board that a `frame` message can carry, whether or not it fits a maze.
pub fn any_board() -> impl Strategy<Value = Board> {
    use GhostMode::*;
    let tile = || (0..28i16, 0..32i16).prop_map(|(x, y)| Tile::new(x, y));
    let actor = || (-2..30i16, 0..32i16).prop_map(|(x, y)| Tile::new(x, y));
    let mode = || prop::sample::select(vec![Normal, Beaten, Scared, Flashing]);
    let ghost = || prop::option::of((actor(), mode()).prop_map(|(tile, mode)| Ghost { tile, mode }));
    let fruit = (tile(), prop::sample::select(FruitKind::ALL.to_vec())).prop_map(|(tile, kind)| Fruit { tile, kind });
    let tiles = |most| prop::collection::vec(tile(), 0..most);
    (actor(), [ghost(), ghost()], tiles(300), tiles(5), prop::option::of(fruit))
        .prop_map(|(pacman, ghosts, pellets, energizers, fruit)| Board { pacman, ghosts, pellets, energizers, fruit })
}

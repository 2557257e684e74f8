//! Made-up boards for property tests, this crate's and others'.

use proptest::prelude::*;

use crate::{Board, Fruit, FruitKind, Ghost, GhostMode, Tile};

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

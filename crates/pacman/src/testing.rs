//! Made-up boards for property tests, this crate's and others'.

use proptest::prelude::*;

use crate::{Board, Fruit, FruitKind, Ghost, GhostMode, Tile};

/// Any board that a `frame` message can carry, whether or not it fits a maze.
pub fn any_board() -> impl Strategy<Value = Board> {
    let ghosts = [prop::option::of(any_ghost()), prop::option::of(any_ghost())];
    let pellets = prop::collection::vec(any_tile(), 0..300);
    let energizers = prop::collection::vec(any_tile(), 0..5);
    let fruit = prop::option::of(any_fruit());
    (any_actor_tile(), ghosts, pellets, energizers, fruit)
        .prop_map(|(pacman, ghosts, pellets, energizers, fruit)| Board { pacman, ghosts, pellets, energizers, fruit })
}

fn any_tile() -> impl Strategy<Value = Tile> {
    (0..28i16, 0..32i16).prop_map(|(x, y)| Tile::new(x, y))
}

/// An actor may also be in the tunnel, off either side of the grid.
fn any_actor_tile() -> impl Strategy<Value = Tile> {
    (-2..30i16, 0..32i16).prop_map(|(x, y)| Tile::new(x, y))
}

fn any_ghost() -> impl Strategy<Value = Ghost> {
    let modes = vec![GhostMode::Normal, GhostMode::Beaten, GhostMode::Scared, GhostMode::Flashing];
    (any_actor_tile(), prop::sample::select(modes)).prop_map(|(tile, mode)| Ghost { tile, mode })
}

fn any_fruit() -> impl Strategy<Value = Fruit> {
    let kinds = FruitKind::ALL.to_vec();
    (any_tile(), prop::sample::select(kinds)).prop_map(|(tile, kind)| Fruit { tile, kind })
}

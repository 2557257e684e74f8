//! The trial states on which an engine must give sound outputs before it is used.

use std::sync::Arc;

use anyhow::{Context, Result};
use pacman::{Board, Fruit, FruitKind, Ghost, GhostMode, Maze, State, Tile};

use crate::{Engine, PATCH_TILES};

const GHOST_MODES: [GhostMode; 4] = [GhostMode::Normal, GhostMode::Beaten, GhostMode::Scared, GhostMode::Flashing];
const BOARDS: usize = PATCH_TILES * FruitKind::ALL.len();

pub fn prove(engine: &mut dyn Engine) -> Result<()> {
    for state in states() {
        engine.infer(&state).and_then(crate::checked).context("it failed on a trial state")?;
    }
    Ok(())
}

/// Boards from nearly empty to full, which between them have every channel on every corner of a patch.
fn states() -> Vec<State> {
    let maze: Arc<Maze> = Arc::default();
    let corridors: Vec<Tile> = Tile::all().filter(|&tile| maze.is_corridor(tile)).collect();
    let pacman_alone = Board { pacman: corridors[0], ..Board::default() };
    let boards = (0..BOARDS).map(|number| board(&corridors, number));
    boards.chain([pacman_alone]).map(|board| State::encode(&maze, &board, &board)).collect()
}

fn board(corridors: &[Tile], number: usize) -> Board {
    // Each run of five boards keeps to one corner, and goes through all the fruits and all the ghosts' modes.
    let corner = number / FruitKind::ALL.len();
    let is_on_corner = |tile: &Tile| (tile.y % 2 * 2 + tile.x % 2) as usize == corner;
    let places: Vec<Tile> = corridors.iter().copied().filter(is_on_corner).collect();
    // The strides are arbitrary: they only scatter the objects.
    let place = |object: usize| places[(11 * number + 7 * object) % places.len()];
    let ghost = |index: usize| {
        let mode = GHOST_MODES[(number + index) % GHOST_MODES.len()];
        Some(Ghost { tile: place(1 + index), mode })
    };
    let fruit_kind = FruitKind::ALL[number % FruitKind::ALL.len()];
    let energizer_count = number % 5;
    Board {
        pacman: place(0),
        ghosts: [ghost(0), ghost(1)],
        fruit: Some(Fruit { tile: place(3), kind: fruit_kind }),
        energizers: (4..4 + energizer_count).map(place).collect(),
        pellets: corridors.iter().copied().step_by(1 + number).collect(),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use pacman::CHANNELS;

    use super::*;

    #[test]
    fn the_states_reach_every_row_of_the_embedding() {
        let mut rows = BTreeSet::new();
        for state in states() {
            for flat_index in state.walls().chain(state.objects().iter().copied()).map(usize::from) {
                let tile = Tile::from_index(flat_index / CHANNELS);
                rows.insert((tile.x % 2, tile.y % 2, flat_index % CHANNELS));
            }
        }
        assert_eq!(rows.len(), PATCH_TILES * CHANNELS);
    }
}

//! The transformer's input: two boards as a binary 32×28×34 tensor.
//!
//! ```text
//! flat index = (28·y + x)·34 + channel
//!
//! channel   0        wall
//!           1        pellet
//!           2        energizer
//!           3–7      fruit: apple, cherry, melon, orange, strawberry
//!           8–11     ghost 1: normal, beaten, scared, flashing
//!           12–15    ghost 2, likewise
//!           16       Pac-Man
//!           17–33    the same again, for the board one tile earlier
//! ```
//!
//! This is the only encoder. Training reads its output through `gazecast dataset`.

use std::sync::Arc;

use crate::{Board, Maze, TILES, Tile};

pub const CHANNELS: usize = 2 * BOARD_CHANNELS;
pub const STATE_LEN: usize = TILES * CHANNELS;

const BOARD_CHANNELS: usize = 17;
const WALL: usize = 0;
const PELLET: usize = 1;
const ENERGIZER: usize = 2;
const FIRST_FRUIT: usize = 3;
const FIRST_OF_GHOST: [usize; 2] = [8, 12];
const PACMAN: usize = 16;

/// The most objects other than pellets that a usual board has: 4 energizers, a fruit, 2 ghosts and Pac-Man.
const USUAL_OTHER_OBJECTS: usize = 8;

/// The tensor, kept as its maze and the places of its other ones.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    objects: Vec<u16>,
    maze: Arc<Maze>,
}

impl State {
    /// `near` is the board with Pac-Man next to the junction, and `earlier` the one a tile before.
    pub fn encode(maze: &Arc<Maze>, near: &Board, earlier: &Board) -> Self {
        let capacity = near.pellets.len() + earlier.pellets.len() + 2 * USUAL_OTHER_OBJECTS;
        let mut objects = Vec::with_capacity(capacity);
        for (board, first_channel) in [(near, 0), (earlier, BOARD_CHANNELS)] {
            let ones = Self::channels(board).filter_map(|(tile, channel)| flat_index(tile, first_channel + channel));
            objects.extend(ones);
        }
        objects.sort_unstable();
        objects.dedup();
        Self { objects, maze: Arc::clone(maze) }
    }

    /// The walls alone.
    pub fn empty(maze: &Arc<Maze>) -> Self {
        Self { objects: Vec::new(), maze: Arc::clone(maze) }
    }

    /// Each object of a board with its channel, from 1 (pellet) to 16 (Pac-Man).
    pub fn channels(board: &Board) -> impl Iterator<Item = (Tile, usize)> + '_ {
        let pellets = board.pellets.iter().map(|&tile| (tile, PELLET));
        let energizers = board.energizers.iter().map(|&tile| (tile, ENERGIZER));
        let fruit = board.fruit.map(|fruit| (fruit.tile, FIRST_FRUIT + fruit.kind as usize));
        let ghosts = board.ghosts.iter().zip(FIRST_OF_GHOST).filter_map(|(&ghost, first_channel)| {
            let ghost = ghost?;
            Some((ghost.tile, first_channel + ghost.mode as usize))
        });
        pellets.chain(energizers).chain(fruit).chain(ghosts).chain([(board.pacman, PACMAN)])
    }

    pub fn maze(&self) -> &Arc<Maze> {
        &self.maze
    }

    /// Flat indices of the ones that are not wall, rising.
    pub fn objects(&self) -> &[u16] {
        &self.objects
    }

    /// Flat indices of the ones that are wall, rising.
    pub fn walls(&self) -> impl Iterator<Item = u16> + '_ {
        let walls = Tile::all().filter(|&tile| self.maze.is_wall(tile));
        let on_both_boards = |tile| [flat_index(tile, WALL), flat_index(tile, BOARD_CHANNELS + WALL)];
        walls.flat_map(on_both_boards).flatten()
    }

    /// Writes the whole tensor, row-major, into `STATE_LEN` values.
    pub fn write_dense(&self, tensor: &mut [f32]) {
        tensor.fill(0.0);
        for index in self.walls().chain(self.objects.iter().copied()) {
            tensor[usize::from(index)] = 1.0;
        }
    }
}

/// An actor in the tunnel has no place, and so is not drawn.
fn flat_index(tile: Tile, channel: usize) -> Option<u16> {
    let index = tile.index()? * CHANNELS + channel;
    Some(index as u16)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::any_board;
    use crate::{Fruit, FruitKind, Ghost, GhostMode};

    fn dense(near: &Board, earlier: &Board) -> Vec<f32> {
        let mut tensor = vec![9.0; STATE_LEN];
        State::encode(&Arc::default(), near, earlier).write_dense(&mut tensor);
        tensor
    }

    #[test]
    fn each_object_has_its_documented_channel() {
        let ghost = |x, mode| Some(Ghost { tile: Tile::new(x, 2), mode });
        let near = Board {
            pacman: Tile::new(1, 2),
            ghosts: [ghost(2, GhostMode::Beaten), ghost(3, GhostMode::Flashing)],
            pellets: vec![Tile::new(4, 2)],
            energizers: vec![Tile::new(5, 2)],
            fruit: Some(Fruit { tile: Tile::new(6, 2), kind: FruitKind::Melon }),
        };
        let earlier =
            Board { pacman: Tile::new(7, 2), ghosts: [ghost(-1, GhostMode::Normal), None], ..Board::default() };
        let tensor = dense(&near, &earlier);
        let lit = |x: usize| (0..34).filter(|channel| tensor[(2 * 28 + x) * 34 + channel] == 1.0).collect::<Vec<_>>();
        let expected: [&[usize]; 9] = [&[0, 17], &[16], &[9], &[15], &[1], &[2], &[5], &[33], &[]];
        assert_eq!((0..9).map(lit).collect::<Vec<_>>(), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]

        #[test]
        fn the_tensor_is_binary_and_its_halves_are_independent(a in any_board(), b in any_board()) {
            let forward = dense(&a, &b);
            let backward = dense(&b, &a);
            prop_assert!(forward.iter().all(|&value| value == 0.0 || value == 1.0));
            for (one, other) in forward.chunks(CHANNELS).zip(backward.chunks(CHANNELS)) {
                prop_assert_eq!(&one[..17], &other[17..]);
            }
        }

        #[test]
        fn the_order_and_repeats_of_pellets_do_not_matter(board in any_board()) {
            let mut other = board.clone();
            other.pellets.reverse();
            other.pellets.extend(board.pellets.first());
            let maze = Arc::default();
            prop_assert_eq!(State::encode(&maze, &board, &board), State::encode(&maze, &other, &other));
        }
    }
}

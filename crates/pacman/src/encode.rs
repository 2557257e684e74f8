//! The transformer's input: two boards as a binary 32×28×34 tensor.
//!
//! This is the only encoder. Training reads its output through `gazecast dataset`.

use std::sync::Arc;

use super::{Board, Maze, TILES, Tile};

pub const CHANNELS: usize = 2 * BOARD_CHANNELS;
pub const STATE_LEN: usize = TILES * CHANNELS;

const BOARD_CHANNELS: usize = 17;
const WALL: usize = 0;
const PELLET: usize = 1;
const ENERGIZER: usize = 2;
const FRUITS: usize = 3;
const GHOSTS: [usize; 2] = [8, 12];
const PACMAN: usize = 16;

/// The tensor, kept as its maze and the places of its other ones.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    objects: Vec<u16>,
    maze: Arc<Maze>,
}

impl State {
    /// `near` is the board with Pac-Man next to the junction, and `earlier` the one a tile before.
    pub fn encode(maze: &Arc<Maze>, near: &Board, earlier: &Board) -> Self {
        let mut objects = Vec::with_capacity(near.pellets.len() + earlier.pellets.len() + 16);
        for (board, first) in [(near, 0), (earlier, BOARD_CHANNELS)] {
            objects.extend(Self::channels(board).filter_map(|(tile, channel)| place(tile, first + channel)));
        }
        objects.sort_unstable();
        objects.dedup();
        Self { objects, maze: Arc::clone(maze) }
    }

    pub fn empty(maze: &Arc<Maze>) -> Self {
        Self { objects: Vec::new(), maze: Arc::clone(maze) }
    }

    /// Each object of a board with its channel, from 1 (pellet) to 16 (Pac-Man).
    pub fn channels(board: &Board) -> impl Iterator<Item = (Tile, usize)> + '_ {
        let ghosts = board.ghosts.iter().zip(GHOSTS);
        (board.pellets.iter().map(|&tile| (tile, PELLET)))
            .chain(board.energizers.iter().map(|&tile| (tile, ENERGIZER)))
            .chain(board.fruit.map(|fruit| (fruit.tile, FRUITS + fruit.kind as usize)))
            .chain(ghosts.filter_map(|(ghost, first)| ghost.map(|ghost| (ghost.tile, first + ghost.mode as usize))))
            .chain([(board.pacman, PACMAN)])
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
        walls.flat_map(|tile| [place(tile, WALL), place(tile, BOARD_CHANNELS + WALL)]).flatten()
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
fn place(tile: Tile, channel: usize) -> Option<u16> {
    tile.index().map(|index| (index * CHANNELS + channel) as u16)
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
            let (forward, backward) = (dense(&a, &b), dense(&b, &a));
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

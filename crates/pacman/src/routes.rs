//! The shortest ways through a maze, by breadth-first search.
//!
//! They wrap through the tunnel and may enter the ghost house. Where several tie, all are kept.

use std::collections::VecDeque;

use crate::{Direction, Maze, TILES, Tile};

const UNREACHED: u16 = u16::MAX;

/// Shortest ways from one tile. A tile in the tunnel counts as the tunnel's mouth.
#[derive(Clone, Debug)]
pub struct Routes {
    /// For each tile, the length of the way to it.
    steps: [u16; TILES],
    /// For each tile, a bit for each direction that starts a shortest way to it.
    first_steps: [u8; TILES],
}

impl Routes {
    pub(crate) fn search(maze: &Maze, from: Tile) -> Self {
        let mut steps = [UNREACHED; TILES];
        let mut first_steps = [0; TILES];
        steps[index_of(from)] = 0;
        let mut queue = VecDeque::from([from]);
        while let Some(tile) = queue.pop_front() {
            let here = index_of(tile);
            let steps_via_here = steps[here] + 1;
            for (direction, next) in maze.openings(tile) {
                let there = index_of(next);
                if steps[there] == UNREACHED {
                    steps[there] = steps_via_here;
                    queue.push_back(next);
                }
                if steps[there] == steps_via_here {
                    let first_steps_via_here = if tile == from { bit_of(direction) } else { first_steps[here] };
                    first_steps[there] |= first_steps_via_here;
                }
            }
        }
        Self { steps, first_steps }
    }

    /// The length of the way, or `None` when there is none.
    pub fn steps(&self, to: Tile) -> Option<u16> {
        let steps = self.steps[index_of(to)];
        if steps == UNREACHED { None } else { Some(steps) }
    }

    /// Whether a shortest way to `to` starts in `direction`.
    pub fn leads(&self, direction: Direction, to: Tile) -> bool {
        self.first_steps[index_of(to)] & bit_of(direction) != 0
    }
}

fn index_of(tile: Tile) -> usize {
    tile.clamped().index().expect("clamped")
}

fn bit_of(direction: Direction) -> u8 {
    1 << direction as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn routes_wrap_through_the_tunnel() {
        let maze = Maze::default();
        let routes = maze.routes(Tile::new(6, 15));
        assert_eq!(routes.steps(Tile::new(25, 15)), Some(9));
        assert!(routes.leads(Direction::Left, Tile::new(25, 15)));
        assert!(!routes.leads(Direction::Right, Tile::new(25, 15)));
        assert_eq!(routes.steps(Tile::new(0, 0)), None);
    }
}

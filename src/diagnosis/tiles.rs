//! Frames whose tiles do not fit their maze.

use std::collections::BTreeMap;

use crate::game::{Board, Maze, Tile};

/// Says what is in a wall of `maze`, and what would put it right. `mazes` are all that are known.
pub fn misfit(board: &Board, maze: &Maze, mazes: &BTreeMap<&str, &Maze>) -> Option<String> {
    let problem = in_a_wall(board, maze)?;
    let fits_shifted = |x, y| in_a_wall(&board.moved(|tile| Tile::new(tile.x - x, tile.y - y)), maze).is_none();
    let other = mazes.iter().find(|(_, other)| in_a_wall(board, other).is_none());
    Some(match other {
        Some((name, _)) => format!("{problem}; the tiles fit the maze {name:?}"),
        None if fits_shifted(1, 1) => format!("{problem}; the tiles look 1-based, so take 1 from x and y"),
        None if fits_shifted(1, 3) => {
            format!("{problem}; the tiles look like the lab's 1-based 28×36 grid, so take 1 from x and 3 from y")
        }
        None => problem,
    })
}

fn in_a_wall(board: &Board, maze: &Maze) -> Option<String> {
    board.check_pacman(maze).err().or_else(|| board.stray(maze))
}

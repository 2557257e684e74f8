//! Frames whose tiles do not fit their maze.

use std::collections::BTreeMap;
use std::sync::Arc;

use pacman::{Board, Frame, Maze, Tile};
use units::Arrival;

/// Frames from a maze that has been replaced may still be on their way for this long.
const OLD_MAZE_S: f64 = 2.0;

#[derive(Default)]
pub struct Tiles {
    /// The newest frame, if it was refused.
    refused: Option<Frame>,
    last_frame_came: Arrival,
    /// The last maze that a command replaced, and when.
    replaced: Option<(Arc<Maze>, Arrival)>,
}

impl Tiles {
    pub fn observe_frame(&mut self, now: Arrival, frame: &Frame, was_taken: bool) {
        self.refused = if was_taken { None } else { Some(frame.clone()) };
        self.last_frame_came = now;
    }

    pub fn observe_maze(&mut self, now: Arrival, replaced: Option<Arc<Maze>>) {
        self.replaced = replaced.map(|maze| (maze, now));
    }

    /// `taken` is the newest frame that was not refused, and `default_maze` the maze of a frame that names none.
    pub fn fault(&self, taken: Option<&Frame>, mazes: &BTreeMap<&str, &Maze>, default_maze: &str) -> Option<String> {
        let frame = self.refused.as_ref().or(taken)?;
        if let Some((old_maze, when)) = &self.replaced
            && self.last_frame_came.since(*when) < OLD_MAZE_S
            && in_a_wall(&frame.board, old_maze).is_none()
        {
            return None;
        }
        let name = frame.maze.as_deref().unwrap_or(default_maze);
        match mazes.get(name) {
            Some(maze) => misfit(&frame.board, maze, mazes),
            None => Some(format!("frame.maze is {name:?}, which is not in the config's mazes or from a maze command")),
        }
    }
}

/// Says what is in a wall of `maze`, and what would put it right. `mazes` are all that are known.
fn misfit(board: &Board, maze: &Maze, mazes: &BTreeMap<&str, &Maze>) -> Option<String> {
    let problem = in_a_wall(board, maze)?;
    for (name, other) in mazes {
        if in_a_wall(board, other).is_none() {
            return Some(format!("{problem}; the tiles fit the maze {name:?}"));
        }
    }
    if fits_when_shifted(board, maze, 1, 1) {
        return Some(format!("{problem}; the tiles look 1-based, so take 1 from x and y"));
    }
    if fits_when_shifted(board, maze, 1, 3) {
        return Some(format!(
            "{problem}; the tiles look like the lab's 1-based 28×36 grid, so take 1 from x and 3 from y"
        ));
    }
    Some(problem)
}

fn fits_when_shifted(board: &Board, maze: &Maze, left_tiles: i16, up_tiles: i16) -> bool {
    let shifted = board.moved(|tile| Tile::new(tile.x - left_tiles, tile.y - up_tiles));
    in_a_wall(&shifted, maze).is_none()
}

/// Names the first thing on the board that is where it cannot be.
fn in_a_wall(board: &Board, maze: &Maze) -> Option<String> {
    match board.check_pacman(maze) {
        Err(misplaced) => Some(misplaced.to_string()),
        Ok(()) => board.stray(maze),
    }
}

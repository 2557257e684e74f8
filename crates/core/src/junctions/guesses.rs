//! Guesses at the next junction's frame, so that the network can run before it comes.
//!
//! A guess is used only if it turns out exact, so a wrong one costs time and changes no output.

use pacman::{Board, Maze, State, Tile};

use super::Junctions;
use crate::Settings;

impl Junctions {
    /// Likeliest first. It is empty unless Pac-Man's next step would start an approach.
    pub fn likely_network_inputs(&self, settings: &Settings) -> Vec<State> {
        let Some(frame) = self.play.frame() else { return Vec::new() };
        let Some(maze) = self.maze(self.maze_name(settings), settings) else { return Vec::new() };
        let Some((tile, earlier)) = self.play.approaches.upcoming(maze) else { return Vec::new() };
        let boards = likely_boards(maze, &frame.board, tile);
        boards.iter().map(|board| State::encode(maze, board, earlier)).collect()
    }
}

/// The boards that may show his step onto `tile`: with its food eaten, with that still there, and with one ghost moved.
fn likely_boards(maze: &Maze, board: &Board, tile: Tile) -> Vec<Board> {
    let arrived = Board { pacman: tile, ..board.clone() };
    let mut eaten = arrived.clone();
    eaten.eat(tile);
    let mut boards = vec![eaten.clone(), arrived];
    for (index, ghost) in board.ghosts.iter().enumerate() {
        let Some(ghost) = *ghost else { continue };
        for (_, next) in maze.openings(ghost.tile) {
            let mut moved = eaten.clone();
            moved.ghosts[index] = Some(pacman::Ghost { tile: next, ..ghost });
            boards.push(moved);
        }
    }
    boards
}

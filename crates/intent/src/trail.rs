//! What is remembered of the life under way: where the actors have been, and where the player has looked.

use std::collections::VecDeque;

use pacman::{Board, Direction, Glide, Tile};
use units::{GameTime, Point};

/// How many of Pac-Man's tiles are remembered.
const MOST_TILES: usize = 96;
/// An older look has faded to a fiftieth.
const LOOKS_KEPT_S: f64 = 3.0;
const MOST_LOOKS: usize = 64;

#[derive(Clone, Default)]
pub struct Trail {
    /// Pac-Man's way across his tile.
    pub glide: Option<Glide>,
    /// His last step.
    pub heading: Option<Direction>,
    /// Newest first.
    pub tiles: VecDeque<Tile>,
    /// How he came to the last junction, and how he left it.
    pub last_turn: Option<[Direction; 2]>,
    /// Each ghost's tile, and the one that it was on before.
    pub ghosts: [Option<[Tile; 2]>; 2],
    /// How much food the last board had, and how long ago that fell.
    pub food_count: usize,
    pub steps_since_eating: Option<u16>,
    /// Oldest first.
    pub looks: VecDeque<Look>,
}

/// A stretch of steady gaze.
#[derive(Clone, Copy)]
pub struct Look {
    pub end: GameTime,
    pub seconds: f64,
    /// In tiles, less drift.
    pub at: Point,
    /// Where Pac-Man was then.
    pub pacman: Point,
}

impl Trail {
    pub fn step(&mut self, direction: Direction, onto: Tile) {
        self.heading = Some(direction);
        self.steps_since_eating = self.steps_since_eating.map(|steps| steps.saturating_add(1));
        self.tiles.truncate(MOST_TILES - 1);
        self.tiles.push_front(onto);
    }

    pub fn follow_board(&mut self, board: &Board) {
        let food_count = board.food().count();
        if food_count < self.food_count {
            self.steps_since_eating = Some(0);
        }
        self.food_count = food_count;

        for (tiles, ghost) in self.ghosts.iter_mut().zip(board.ghosts) {
            *tiles = ghost.map(|ghost| match *tiles {
                Some([now, before]) if now == ghost.tile => [now, before],
                Some([now, _]) => [ghost.tile, now],
                None => [ghost.tile; 2],
            });
        }
    }

    pub fn add_look(&mut self, look: Look) {
        self.looks.retain(|older| (0.0..LOOKS_KEPT_S).contains(&(look.end - older.end)));
        if self.looks.len() >= MOST_LOOKS {
            self.looks.pop_front();
        }
        self.looks.push_back(look);
    }
}

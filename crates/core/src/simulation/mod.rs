//! Simulated rigs: a game, a plausible player and an eye tracker. Nothing here is real data.
//!
//! [`Rig`] plays the lab's Pac-Man, and [`PreyRig`] a task of pursuit that has no maze.

mod eye;
mod noise;
mod prey;
mod tracker;

use std::sync::Arc;

use gaze::Screen;
use pacman::simulator::Game;
use pacman::{FRAME_RATE_HZ, Maze};
use units::Point;

use self::eye::Eye;
pub use self::prey::PreyRig;
use self::tracker::Tracker;
use crate::Input;

/// The simulated tracker's drift, in tiles.
pub const DRIFT: Point = Point::new(0.8, -1.1);
/// The simulated tracker was switched on this long before the game.
pub const TRACKER_AHEAD_S: f64 = 4000.0;

/// An endless stream of inputs, each with the game time at which the rig sends it.
pub struct Rig {
    game: Game,
    eye: Eye,
    screen: Screen,
    tracker: Tracker,
    has_started: bool,
}

impl Rig {
    pub fn new(maze: Arc<Maze>, screen: Screen, seed: u64, gaze_rate_hz: f64, samples_per_batch: u64) -> Self {
        Self {
            game: Game::new(maze, seed),
            eye: Eye::new(seed),
            screen,
            tracker: Tracker::new(gaze_rate_hz, samples_per_batch),
            has_started: false,
        }
    }

    fn show_frame(&mut self) -> (f64, Input) {
        let frame = self.game.frame();
        self.eye.watch(frame);
        (frame.t.0, Input::Frame(frame.clone()))
    }
}

impl Iterator for Rig {
    type Item = (f64, Input);

    fn next(&mut self) -> Option<Self::Item> {
        if !self.has_started {
            self.has_started = true;
            return Some(self.show_frame());
        }
        let frame_due_s = self.game.frame().t.0 + 1.0 / FRAME_RATE_HZ;
        let batch_due_s = self.tracker.batch_due_s();
        if frame_due_s <= batch_due_s {
            self.game.step();
            return Some(self.show_frame());
        }
        let batch = self.tracker.next_batch(|t_s| self.eye.sample(t_s).map(|gaze| self.screen.pixel(gaze + DRIFT)));
        Some((batch_due_s, Input::Gaze(batch)))
    }
}

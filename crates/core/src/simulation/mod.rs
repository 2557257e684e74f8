//! A simulated rig: the lab's game, a plausible player and an eye tracker. Nothing here is real data.

mod eye;

use std::sync::Arc;

use gaze::{Batch, RawSample, Screen};
use pacman::simulator::Game;
use pacman::{FRAME_RATE, Maze};
use units::Point;

use self::eye::Eye;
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
    gaze_rate: f64,
    /// Samples in each `gaze` message.
    batch: u64,
    samples: u64,
    frame_sent: bool,
}

impl Rig {
    pub fn new(maze: Arc<Maze>, screen: Screen, seed: u64, gaze_rate: f64, batch: u64) -> Self {
        Self {
            game: Game::new(maze, seed),
            eye: Eye::new(seed),
            screen,
            gaze_rate,
            batch,
            samples: 0,
            frame_sent: false,
        }
    }
}

impl Iterator for Rig {
    type Item = (f64, Input);

    fn next(&mut self) -> Option<Self::Item> {
        let (first, end) = (self.samples, self.samples + self.batch);
        let gaze_due = (end - 1) as f64 / self.gaze_rate;
        if !self.frame_sent || self.game.frame().t.0 + 1.0 / FRAME_RATE <= gaze_due {
            if std::mem::replace(&mut self.frame_sent, true) {
                self.game.step();
            }
            self.eye.watch(self.game.frame());
            return Some((self.game.frame().t.0, Input::Frame(self.game.frame().clone())));
        }
        self.samples = end;
        let sample = |index| {
            let t = index as f64 / self.gaze_rate;
            let at = self.eye.sample(t).map(|at| self.screen.pixel(at + DRIFT));
            RawSample { t: t + TRACKER_AHEAD_S, at, pupil: Some(if at.is_some() { 1500.0 } else { 0.0 }) }
        };
        let samples = (first..end).map(sample).collect();
        Some((gaze_due, Input::Gaze(Batch { samples, seq: Some(first / self.batch), in_game_time: false })))
    }
}

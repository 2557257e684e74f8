//! A simulated rig: the lab's game, a plausible player and an eye tracker. Nothing here is real data.

mod eye;

use std::sync::Arc;

use gaze::{Batch, RawSample, Screen};
use pacman::simulator::Game;
use pacman::{FRAME_RATE_HZ, Maze};
use units::Point;

use self::eye::Eye;
use crate::Input;

/// The simulated tracker's drift, in tiles.
pub const DRIFT: Point = Point::new(0.8, -1.1);
/// The simulated tracker was switched on this long before the game.
pub const TRACKER_AHEAD_S: f64 = 4000.0;
/// The pupil's size while the eye is open, in the tracker's own units.
const OPEN_PUPIL: f64 = 1500.0;

/// An endless stream of inputs, each with the game time at which the rig sends it.
pub struct Rig {
    game: Game,
    eye: Eye,
    screen: Screen,
    gaze_rate_hz: f64,
    samples_per_batch: u64,
    samples_sent: u64,
    has_started: bool,
}

impl Rig {
    pub fn new(maze: Arc<Maze>, screen: Screen, seed: u64, gaze_rate_hz: f64, samples_per_batch: u64) -> Self {
        Self {
            game: Game::new(maze, seed),
            eye: Eye::new(seed),
            screen,
            gaze_rate_hz,
            samples_per_batch,
            samples_sent: 0,
            has_started: false,
        }
    }

    fn show_frame(&mut self) -> (f64, Input) {
        let frame = self.game.frame();
        self.eye.watch(frame);
        (frame.t.0, Input::Frame(frame.clone()))
    }

    fn next_batch(&mut self) -> Batch {
        let first = self.samples_sent;
        self.samples_sent += self.samples_per_batch;
        let samples = (first..self.samples_sent).map(|number| self.sample(number)).collect();
        Batch { samples, seq: Some(first / self.samples_per_batch), in_game_time: false }
    }

    fn sample(&mut self, number: u64) -> RawSample {
        let game_s = self.sample_time_s(number);
        let t = game_s + TRACKER_AHEAD_S;
        match self.eye.sample(game_s) {
            Some(gaze) => RawSample { t, at: Some(self.screen.pixel(gaze + DRIFT)), pupil: Some(OPEN_PUPIL) },
            None => RawSample { t, at: None, pupil: Some(0.0) },
        }
    }

    /// On the game's clock.
    fn sample_time_s(&self, number: u64) -> f64 {
        number as f64 / self.gaze_rate_hz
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
        // A batch is sent with its last sample.
        let batch_due_s = self.sample_time_s(self.samples_sent + self.samples_per_batch - 1);
        if frame_due_s <= batch_due_s {
            self.game.step();
            return Some(self.show_frame());
        }
        Some((batch_due_s, Input::Gaze(self.next_batch())))
    }
}

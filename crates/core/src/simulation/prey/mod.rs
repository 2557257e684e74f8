//! Simulated prey pursuit: a task with no maze, which is sent as `objects`.
//!
//! | id | kind | |
//! | --- | --- | --- |
//! | `player` | `player` | steered after one prey, and away from the predator |
//! | `prey_1`, `prey_3`, `prey_5` | `prey` | two or three in a trial; the number is its worth |
//! | `predator` | `predator` | hidden for the first moments of a trial |
//!
//! A trial's last frame has the phase `won`, `died` or `aborted`. An empty screen, `frozen`, leads into the next.
//! The game and the eye work in degrees from the screen's centre.

mod eye;
mod game;
#[cfg(test)]
mod tests;

use gaze::{Scale, Screen};
use outlook::{Object, Visibility};
use pacman::simulator::TRIAL_SUFFIX;
use units::{GameTime, Label, Pixel, Point};

use self::eye::Eye;
use self::game::{Actor, FRAME_S, Game, Role};
use super::tracker::Tracker;
use crate::{Input, ObjectsFrame};

const SIZE_PX: [f64; 2] = [1920.0, 1080.0];
const PX_PER_DEG: f64 = 40.0;

/// An endless stream of inputs, each with the game time at which the rig sends it.
pub struct PreyRig {
    game: Game,
    eye: Eye,
    tracker: Tracker,
    frames_sent: u64,
}

impl PreyRig {
    pub fn new(seed: u64, gaze_rate_hz: f64, samples_per_batch: u64) -> Self {
        let tracker = Tracker::new(gaze_rate_hz, samples_per_batch);
        Self { game: Game::new(seed), eye: Eye::new(seed), tracker, frames_sent: 0 }
    }

    /// The `[screen]` of this rig.
    pub fn screen() -> Screen {
        Screen { size_px: Some(SIZE_PX), px_per_deg: Some(Scale::Both(PX_PER_DEG)), ..Screen::default() }
    }

    fn next_frame(&mut self, t_s: f64) -> ObjectsFrame {
        self.game.step();
        self.eye.watch(t_s, &self.game);
        let seq = self.frames_sent;
        self.frames_sent += 1;
        ObjectsFrame {
            seq,
            t: GameTime(t_s),
            trial: Label::Text(format!("{}{TRIAL_SUFFIX}", self.game.trial)),
            phase: self.game.phase,
            tag: None,
            objects: self.game.actors.iter().map(object).collect(),
        }
    }
}

impl Iterator for PreyRig {
    type Item = (f64, Input);

    fn next(&mut self) -> Option<Self::Item> {
        let frame_due_s = self.frames_sent as f64 * FRAME_S;
        let batch_due_s = self.tracker.batch_due_s();
        if frame_due_s <= batch_due_s {
            return Some((frame_due_s, Input::Objects(self.next_frame(frame_due_s))));
        }
        let batch = self.tracker.next_batch(|t_s| self.eye.sample(t_s).map(pixel));
        Some((batch_due_s, Input::Gaze(batch)))
    }
}

fn pixel(at_deg: Point) -> Pixel {
    let [width_px, height_px] = SIZE_PX;
    Pixel(width_px / 2.0 + at_deg.x * PX_PER_DEG, height_px / 2.0 + at_deg.y * PX_PER_DEG)
}

fn object(actor: &Actor) -> Object {
    let (id, kind) = match actor.role {
        Role::Player => ("player".into(), "player"),
        Role::Prey { worth } => (format!("prey_{worth}"), "prey"),
        Role::Predator => ("predator".into(), "predator"),
    };
    Object {
        id: Label::Text(id),
        kind: kind.into(),
        at: pixel(actor.at),
        radius_px: actor.role.radius_deg() * PX_PER_DEG,
        visibility: if actor.is_hidden { Visibility::Hidden } else { Visibility::Drawn },
    }
}

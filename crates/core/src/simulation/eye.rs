//! A simulated eye: fixations and pursuits of what matters in the game, saccades between them, and blinks.
//!
//! Every 0.2 to 0.6 s it picks a new interest, and a landing error that lasts until the next. It then pursues
//! `target`, which is the interest's place plus that error. A saccade is a smooth blend from the old place:
//!
//! ```text
//! velocity = PURSUIT_GAIN · FRAME_RATE_HZ · (target − at)          set at each frame
//! pursued  = at + velocity · (time since that frame)
//! progress = (time since the saccade began) / SACCADE_S         from 0 to 1
//! gaze     = from + (pursued − from) · progress² · (3 − 2 · progress) + noise
//! ```
//!
//! The numbers are plausible, and fitted to nothing. Every saccade takes the same time, whatever its size.
//! The path depends on the frames alone, so trackers of different rates see the same eye.

use std::ops::Range;

use pacman::{Board, FRAME_RATE_HZ, Frame, Tile};
use rand::prelude::*;
use rand_pcg::Pcg64;
use units::Point;

use super::noise::scatter;

const SACCADE_S: f64 = 0.035;
/// From the start of one saccade to the next.
const FIXATION_S: Range<f64> = 0.2..0.6;
/// The chance that a saccade comes with a blink.
const BLINK_CHANCE: f64 = 0.06;
const BLINK_S: f64 = 0.12;
/// The share of the way to its target that pursuit covers each frame.
const PURSUIT_GAIN: f64 = 0.12;
const LANDING_SD_TILES: f64 = 0.8;
const NOISE_SD_TILES: f64 = 0.04;
/// Food is near when it is within this of Pac-Man.
const NEAR_TILES: f64 = 8.0;

#[derive(Clone, Copy, Default)]
enum Interest {
    #[default]
    Pacman,
    Ghost(usize),
    Place(Tile),
}

/// One fixation or pursuit, with the saccade that leads to it.
#[derive(Default)]
struct Fixation {
    interest: Interest,
    landing_error: Point,
    /// Where the saccade started.
    from: Point,
    start_s: f64,
    end_s: f64,
    starts_with_blink: bool,
}

pub struct Eye {
    /// Noise has a stream of its own, so that the number of samples does not change the path.
    path_rng: Pcg64,
    noise_rng: Pcg64,
    fixation: Fixation,
    /// The newest frame's time, and the eye's place and velocity then.
    frame_s: f64,
    at: Point,
    velocity_tiles_per_s: Point,
    /// Pac-Man's tile then, and his last step.
    pacman: Tile,
    heading: Point,
}

impl Eye {
    pub fn new(seed: u64) -> Self {
        Self {
            path_rng: Pcg64::new(seed.into(), 1),
            noise_rng: Pcg64::new(seed.into(), 2),
            fixation: Fixation::default(),
            frame_s: 0.0,
            at: Point::default(),
            velocity_tiles_per_s: Point::default(),
            pacman: Tile::default(),
            heading: Point::default(),
        }
    }

    pub fn watch(&mut self, frame: &Frame) {
        let board = &frame.board;
        let now_s = frame.t.0;
        let step = board.pacman.centre() - self.pacman.centre();
        if step.length_squared() == 1.0 {
            self.heading = step;
        }
        self.pacman = board.pacman;

        self.at = self.pursued(now_s);
        self.frame_s = now_s;
        if now_s >= self.fixation.end_s {
            self.fixation = self.next_fixation(board, now_s);
            self.at = self.target(board);
        }
        self.velocity_tiles_per_s = (self.target(board) - self.at) * (PURSUIT_GAIN * FRAME_RATE_HZ);
    }

    /// Where the eye points at `t_s`, which is within a frame of the newest. `None` in a blink.
    pub fn sample(&mut self, t_s: f64) -> Option<Point> {
        let Fixation { from, start_s, starts_with_blink, .. } = self.fixation;
        let elapsed_s = t_s - start_s;
        if starts_with_blink && elapsed_s < BLINK_S {
            return None;
        }
        let progress = (elapsed_s / SACCADE_S).clamp(0.0, 1.0);
        let share_covered = progress * progress * (3.0 - 2.0 * progress);
        let gaze = from + (self.pursued(t_s) - from) * share_covered;
        Some(gaze + scatter(&mut self.noise_rng, NOISE_SD_TILES))
    }

    fn pursued(&self, t_s: f64) -> Point {
        self.at + self.velocity_tiles_per_s * (t_s - self.frame_s)
    }

    fn target(&self, board: &Board) -> Point {
        let place = match self.fixation.interest {
            Interest::Pacman => board.pacman.centre() + self.heading,
            Interest::Ghost(index) => match board.ghosts[index] {
                Some(ghost) => ghost.tile.centre(),
                None => board.pacman.centre(),
            },
            Interest::Place(tile) => tile.centre(),
        };
        place + self.fixation.landing_error
    }

    fn next_fixation(&mut self, board: &Board, now_s: f64) -> Fixation {
        let rng = &mut self.path_rng;
        let interest = pick_interest(rng, board);
        let landing_error = scatter(rng, LANDING_SD_TILES);
        let starts_with_blink = rng.random_bool(BLINK_CHANCE);
        let duration_s = rng.random_range(FIXATION_S);
        Fixation {
            interest,
            landing_error,
            from: self.at,
            start_s: now_s,
            end_s: now_s + duration_s,
            starts_with_blink,
        }
    }
}

/// Pac-Man 58 times in 100, a ghost 20, near food 16, and any food 6.
fn pick_interest(rng: &mut Pcg64, board: &Board) -> Interest {
    let is_near = |tile: &Tile| (tile.centre() - board.pacman.centre()).length() < NEAR_TILES;
    let food = match rng.random_range(0..100) {
        0..58 => return Interest::Pacman,
        58..78 => return Interest::Ghost(rng.random_range(0..2)),
        78..94 => board.food().filter(is_near).choose(rng),
        _ => board.food().choose(rng),
    };
    match food {
        Some(tile) => Interest::Place(tile),
        None => Interest::Pacman,
    }
}

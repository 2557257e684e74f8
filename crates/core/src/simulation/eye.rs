//! A simulated eye: fixations and pursuits of what matters in the game, saccades between them, and blinks.
//!
//! Its path depends on the frames alone, so trackers of different rates see the same eye.

use pacman::{FRAME_RATE, Frame, Tile};
use rand::prelude::*;
use rand_pcg::Pcg64;
use units::Point;

const SACCADE_S: f64 = 0.035;
const BLINK_S: f64 = 0.12;
/// The share of the way to its target that pursuit covers each frame.
const PURSUIT: f64 = 0.12;
const NOISE: f64 = 0.04;

#[derive(Clone, Copy)]
enum Interest {
    Pacman,
    Ghost(usize),
    Place(Tile),
}

pub struct Eye {
    rng: Pcg64,
    noise: Pcg64,
    interest: Interest,
    /// How far this fixation lands from its target.
    error: Point,
    /// When it began and will end, and where the saccade to it started.
    since: f64,
    until: f64,
    from: Point,
    blinks: bool,
    /// The position at the newest frame, and its speed in tiles a second.
    frame_t: f64,
    at: Point,
    velocity: Point,
    pacman: Tile,
    heading: Point,
}

impl Eye {
    pub fn new(seed: u64) -> Self {
        let [rng, noise] = [1, 2].map(|stream| Pcg64::new(seed.into(), stream));
        let nowhere = Point::default();
        Self {
            rng,
            noise,
            interest: Interest::Pacman,
            error: nowhere,
            since: 0.0,
            until: 0.0,
            from: nowhere,
            blinks: false,
            frame_t: 0.0,
            at: nowhere,
            velocity: nowhere,
            pacman: Tile::default(),
            heading: nowhere,
        }
    }

    pub fn watch(&mut self, Frame { t, board, .. }: &Frame) {
        let step = board.pacman.centre() - std::mem::replace(&mut self.pacman, board.pacman).centre();
        self.heading = if step.length_squared() == 1.0 { step } else { self.heading };
        (self.at, self.frame_t) = (self.at + self.velocity * (t.0 - self.frame_t), t.0);
        let saccade = t.0 >= self.until;
        if saccade {
            let near = |tile: &Tile| (tile.centre() - board.pacman.centre()).length() < 8.0;
            self.interest = match self.rng.random_range(0..100) {
                0..58 => Interest::Pacman,
                58..78 => Interest::Ghost(self.rng.random_range(0..2)),
                78..94 => board.food().filter(near).choose(&mut self.rng).map_or(Interest::Pacman, Interest::Place),
                _ => board.food().choose(&mut self.rng).map_or(Interest::Pacman, Interest::Place),
            };
            (self.error, self.blinks) = (scatter(&mut self.rng, 0.8), self.rng.random_bool(0.06));
            (self.since, self.until, self.from) = (t.0, t.0 + self.rng.random_range(0.2..0.6), self.at);
        }
        let target = self.error
            + match self.interest {
                Interest::Pacman => board.pacman.centre() + self.heading,
                Interest::Ghost(index) => board.ghosts[index].map_or(board.pacman, |ghost| ghost.tile).centre(),
                Interest::Place(tile) => tile.centre(),
            };
        self.at = if saccade { target } else { self.at };
        self.velocity = (target - self.at) * (PURSUIT * FRAME_RATE);
    }

    /// Where the eye points at `t`, which is within a frame of the newest. `None` in a blink.
    pub fn sample(&mut self, t: f64) -> Option<Point> {
        let at = self.at + self.velocity * (t - self.frame_t);
        let progress = ((t - self.since) / SACCADE_S).clamp(0.0, 1.0);
        let at = self.from + (at - self.from) * (progress * progress * (3.0 - 2.0 * progress));
        (!self.blinks || t - self.since >= BLINK_S).then(|| at + scatter(&mut self.noise, NOISE))
    }
}

/// Roughly Gaussian, with this standard deviation along each axis.
fn scatter(rng: &mut Pcg64, deviation: f64) -> Point {
    let mut draw = || (0..3).map(|_| rng.random_range(-deviation..deviation)).sum();
    Point::new(draw(), draw())
}

//! The simulated task of two benchmarks: objects that all move, and an eye that follows one after another.
//!
//! Each object swings to and fro along x and along y, at rates of its own:
//!
//! ```text
//! x(t) = width / 2 · (1 + 0.9 · sin(ω t + φ))
//! ```
//!
//! For the outlook's benchmark the eye jumps to each object at once. For the saccade's it takes the path of least jerk,
//! in the time that the main sequence gives:
//!
//! ```text
//! p = time since the look began / (21 ms + 2.2 ms · amplitude in degrees)
//! share of the way covered = p³ (10 − 15 p + 6 p²)
//! ```

use std::f64::consts::TAU;

use gaze::{Batch, RawSample, Screen};
use outlook::{Kind, Object};
use pacman::{FRAME_RATE_HZ, Phase};
use predictor::{ObjectsFrame, Settings};
use rand::prelude::*;
use rand_pcg::Pcg64;
use units::{GameTime, Label, Pixel};
use wire::Message;

use super::Pace;
use super::block::{Cue, Script};

const KINDS: [&str; 4] = ["prey", "predator", "coin", "decoy"];
const RADIUS_PX: f64 = 12.0;
/// The share of the screen that a swing covers.
const REACH: f64 = 0.9;
/// ω, in radians a second.
const RATES: std::ops::Range<f64> = 0.1..0.6;
/// How long the eye follows each object, and the most that the tracker errs by.
const LOOK_S: f64 = 0.37;
const NOISE_PX: f64 = 3.0;
/// The main sequence.
const SHORTEST_SACCADE_S: f64 = 0.021;
const SACCADE_S_PER_DEG: f64 = 0.0022;

#[derive(Clone, Copy)]
struct Swing {
    span_px: f64,
    omega: f64,
    phi: f64,
}

impl Swing {
    fn at(self, t_s: f64) -> f64 {
        self.span_px / 2.0 * (1.0 + REACH * (self.omega * t_s + self.phi).sin())
    }
}

#[derive(Clone)]
pub struct Swarm {
    /// Each object's, along x and y.
    swings: Vec<[Swing; 2]>,
    screen: Screen,
    rng: Pcg64,
    next_seq: u64,
}

impl Swarm {
    pub fn new(objects: usize, settings: &Settings) -> Self {
        let mut rng = Pcg64::seed_from_u64(settings.seed);
        let mut swing = |span_px| Swing { span_px, omega: rng.random_range(RATES), phi: rng.random_range(0.0..TAU) };
        let swings = (0..objects).map(|_| settings.screen.size_px().map(&mut swing)).collect();
        Self { swings, screen: settings.screen, rng, next_seq: 0 }
    }

    fn place(&self, index: usize, t_s: f64) -> Pixel {
        let [along_x, along_y] = self.swings[index];
        Pixel(along_x.at(t_s), along_y.at(t_s))
    }

    fn object(&self, index: usize, t_s: f64) -> Object {
        let id = Label::Number(index as i64);
        let kind = Kind::from(KINDS[index % KINDS.len()]);
        Object { radius_px: RADIUS_PX, ..Object::new(id, kind, self.place(index, t_s)) }
    }

    /// The place of the object that the eye follows, or followed `looks_back` looks ago.
    fn followed(&self, looks_back: usize, t_s: f64) -> Pixel {
        let look = ((t_s / LOOK_S) as usize).saturating_sub(looks_back);
        self.place(look % self.swings.len(), t_s)
    }

    fn eye_with_saccades(&self, t_s: f64) -> Pixel {
        let from = self.screen.degrees(self.followed(1, t_s));
        let to = self.screen.degrees(self.followed(0, t_s));
        let duration_s = SHORTEST_SACCADE_S + SACCADE_S_PER_DEG * (to - from).length();
        let p = ((t_s / LOOK_S).fract() * LOOK_S / duration_s).min(1.0);
        let covered = p.powi(3) * (10.0 - 15.0 * p + 6.0 * p * p);
        self.screen.pixel_of_degrees(from + (to - from) * covered)
    }

    pub fn gaze(self, rate_hz: f64) -> impl Iterator<Item = (f64, Message)> {
        self.track(rate_hz, |swarm, t_s| swarm.followed(0, t_s))
    }

    pub fn gaze_with_saccades(self, rate_hz: f64) -> impl Iterator<Item = (f64, Message)> {
        self.track(rate_hz, Self::eye_with_saccades)
    }

    /// Endless gaze in game time, one sample a message, each with the time in seconds at which it is due.
    fn track(mut self, rate_hz: f64, eye: fn(&Self, f64) -> Pixel) -> impl Iterator<Item = (f64, Message)> {
        (0..u64::MAX).map(move |seq| {
            let t_s = seq as f64 / rate_hz;
            let Pixel(x, y) = eye(&self, t_s);
            let mut noise_px = || self.rng.random_range(-NOISE_PX..NOISE_PX);
            let sample = RawSample { t: t_s, at: Some(Pixel(x + noise_px(), y + noise_px())), pupil: None };
            (t_s, Message::Gaze(Batch { samples: vec![sample], seq: Some(seq), in_game_time: true }))
        })
    }
}

impl Script for Swarm {
    /// Every frame is answered, so there is only one pace.
    fn next_cue(&mut self, _: Pace) -> Cue {
        let seq = self.next_seq;
        self.next_seq += 1;
        let due_s = seq as f64 / FRAME_RATE_HZ;
        let frame = ObjectsFrame {
            seq,
            t: GameTime(due_s),
            trial: Label::Number(1),
            phase: Phase::Playing,
            tag: Some(wire::Tag(seq.into()).into()),
            objects: (0..self.swings.len()).map(|index| self.object(index, due_s)).collect(),
        };
        Cue { due_s, message: Message::Objects(frame), tag: Some(seq) }
    }
}

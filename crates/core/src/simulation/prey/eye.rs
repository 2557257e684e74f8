//! A simulated eye that follows prey pursuit. Places are degrees from the screen's centre.
//!
//! Its interest dwells on one actor and then moves on, most often to the prey being chased. The eye follows a latency
//! later, with a saccade that falls a little short. Between saccades it pursues, too slowly and with a lag, so an
//! error builds up, which a catch-up saccade mends:
//!
//! ```text
//! pursuit   velocity += (PURSUIT_GAIN · target's velocity − velocity) · STEP_S / PURSUIT_LAG_S
//! saccade   duration  = 21 ms + 2.2 ms · amplitude in degrees                (Carpenter, 1988)
//!           place     = from + (to − from) · p³ · (10 − 15 p + 6 p²),        p = share of the duration gone
//! ```
//!
//! The other numbers are plausible, and fitted to nothing. The eye moves in steps of its own, whatever the tracker's
//! rate.

use std::ops::Range;

use rand::prelude::*;
use rand_pcg::Pcg64;
use units::Point;

use super::game::{Actor, Game, Role};
use crate::simulation::noise::scatter;

const STEP_S: f64 = 0.001;
/// How long interest stays on the chased prey, and on anything else.
const LONG_DWELL_S: Range<f64> = 0.5..1.6;
const SHORT_DWELL_S: Range<f64> = 0.3..0.6;
/// From the cause of a saccade to its start.
const LATENCY_S: Range<f64> = 0.13..0.22;
const SHORTEST_SACCADE_S: f64 = 0.021;
const SACCADE_S_PER_DEG: f64 = 0.0022;
/// The share of the way that a saccade covers, and its scatter as a share of the way.
const SACCADE_GAIN: f64 = 0.95;
const LANDING_SD_SHARE: f64 = 0.04;
/// An error beyond this calls for a catch-up saccade.
const CATCH_UP_DEG: f64 = 1.0;
const PURSUIT_GAIN: f64 = 0.9;
const PURSUIT_LAG_S: f64 = 0.1;
const BETWEEN_BLINKS_S: Range<f64> = 2.0..8.0;
const BLINK_S: Range<f64> = 0.1..0.2;
const NOISE_SD_DEG: f64 = 0.02;
/// A predator this near to the player draws as much interest as the chased prey.
const THREAT_DEG: f64 = 6.0;

#[derive(Clone, Copy)]
struct Saccade {
    from: Point,
    to: Point,
    start_s: f64,
    duration_s: f64,
}

pub struct Eye {
    /// Noise has a stream of its own, so that the number of samples does not change the path.
    path_rng: Pcg64,
    noise_rng: Pcg64,
    /// What the newest frame drew, and its time.
    seen: Vec<Actor>,
    frame_s: f64,
    /// What the next saccade will go to, and until when. `None` is the centre of an empty screen.
    interest: Option<Role>,
    interest_ends_s: f64,
    /// What the last saccade went to.
    pursued: Option<Role>,
    saccade_due_s: Option<f64>,
    saccade: Option<Saccade>,
    /// The present blink or the next.
    blink_s: Range<f64>,
    steps: u64,
    at: Point,
    velocity_deg_per_s: Point,
}

impl Eye {
    pub fn new(seed: u64) -> Self {
        Self {
            path_rng: Pcg64::new(seed.into(), 1),
            noise_rng: Pcg64::new(seed.into(), 2),
            seen: Vec::new(),
            frame_s: 0.0,
            interest: None,
            interest_ends_s: 0.0,
            pursued: None,
            saccade_due_s: None,
            saccade: None,
            blink_s: 0.0..0.0,
            steps: 0,
            at: Point::default(),
            velocity_deg_per_s: Point::default(),
        }
    }

    pub fn watch(&mut self, t_s: f64, game: &Game) {
        self.frame_s = t_s;
        self.seen = game.actors.iter().copied().filter(|actor| !actor.is_hidden).collect();
        let interest_is_drawn = self.seen.iter().any(|actor| self.interest == Some(actor.role));
        if interest_is_drawn && t_s < self.interest_ends_s {
            return;
        }
        let picked = self.seen.choose_weighted(&mut self.path_rng, |actor| draw_on_interest(actor, game));
        self.interest = picked.ok().map(|actor| actor.role);
        let dwell_s = if self.interest == game.chased { LONG_DWELL_S } else { SHORT_DWELL_S };
        self.interest_ends_s = t_s + self.path_rng.random_range(dwell_s);
    }

    /// Where the eye points at `t_s`, which never steps back. `None` in a blink.
    pub fn sample(&mut self, t_s: f64) -> Option<Point> {
        while self.steps < (t_s / STEP_S).round() as u64 {
            self.steps += 1;
            self.step(self.steps as f64 * STEP_S);
        }
        if self.blink_s.contains(&t_s) {
            return None;
        }
        Some(self.at + scatter(&mut self.noise_rng, NOISE_SD_DEG))
    }

    fn step(&mut self, t_s: f64) {
        if t_s >= self.blink_s.end {
            let start_s = t_s + self.path_rng.random_range(BETWEEN_BLINKS_S);
            self.blink_s = start_s..start_s + self.path_rng.random_range(BLINK_S);
        }
        let target_deg_per_s = self.seen_as(self.pursued).map_or(Point::default(), |actor| actor.velocity_deg_per_s);
        let slip_deg_per_s = target_deg_per_s * PURSUIT_GAIN - self.velocity_deg_per_s;
        self.velocity_deg_per_s = self.velocity_deg_per_s + slip_deg_per_s * (STEP_S / PURSUIT_LAG_S);
        match self.saccade {
            Some(saccade) => self.fly(saccade, t_s),
            None => self.pursue(t_s),
        }
    }

    fn fly(&mut self, Saccade { from, to, start_s, duration_s }: Saccade, t_s: f64) {
        let p = ((t_s - start_s) / duration_s).min(1.0);
        let share_covered = p.powi(3) * (10.0 - 15.0 * p + 6.0 * p * p);
        self.at = from + (to - from) * share_covered;
        if p >= 1.0 {
            self.saccade = None;
        }
    }

    fn pursue(&mut self, t_s: f64) {
        self.at = self.at + self.velocity_deg_per_s * STEP_S;
        let error = self.place_of_interest(t_s) - self.at;
        match self.saccade_due_s {
            Some(due_s) if t_s >= due_s => self.start_saccade(t_s, error.length()),
            None if error.length() > CATCH_UP_DEG => {
                self.saccade_due_s = Some(t_s + self.path_rng.random_range(LATENCY_S));
            }
            _ => {}
        }
    }

    /// It aims at where the target will be when it lands.
    fn start_saccade(&mut self, t_s: f64, amplitude_deg: f64) {
        let duration_s = SHORTEST_SACCADE_S + SACCADE_S_PER_DEG * amplitude_deg;
        let way = self.place_of_interest(t_s + duration_s) - self.at;
        let landing_error = scatter(&mut self.path_rng, LANDING_SD_SHARE) * amplitude_deg;
        let to = self.at + way * SACCADE_GAIN + landing_error;
        self.saccade = Some(Saccade { from: self.at, to, start_s: t_s, duration_s });
        self.saccade_due_s = None;
        self.pursued = self.interest;
    }

    fn place_of_interest(&self, t_s: f64) -> Point {
        let Some(actor) = self.seen_as(self.interest) else { return Point::default() };
        actor.at + actor.velocity_deg_per_s * (t_s - self.frame_s)
    }

    fn seen_as(&self, role: Option<Role>) -> Option<&Actor> {
        self.seen.iter().find(|actor| role == Some(actor.role))
    }
}

/// An actor's weight when interest moves on. The chased prey has 1.
fn draw_on_interest(actor: &Actor, game: &Game) -> f64 {
    match actor.role {
        role if game.chased == Some(role) => 1.0,
        Role::Player => 0.35,
        Role::Prey { worth } => 0.04 * f64::from(worth),
        Role::Predator => {
            let player = game.actor(Role::Player).unwrap_or(*actor);
            let distance_deg = (actor.at - player.at).length();
            (THREAT_DEG / distance_deg).powi(2).min(2.0)
        }
    }
}

//! The rules of prey pursuit, and a player who steers by them. Places are degrees from the screen's centre.
//!
//! Each actor has a wish, which is the way that it wants to go, and turns towards it with some inertia:
//!
//! ```text
//! velocity += (top speed · wish / max(1, |wish|) − velocity) · FRAME_S / INERTIA_S
//! ```
//!
//! Prey flee the player and shun the walls, and those worth more are faster. The predator heads for the player. The
//! player chases the prey with the most worth for its distance. The numbers are plausible, and fitted to nothing.

use std::f64::consts::TAU;

use pacman::Phase;
use rand::prelude::*;
use rand_pcg::Pcg64;
use units::Point;

pub const FRAME_S: f64 = 1.0 / 60.0;
/// Half of the arena's width and height.
const ARENA_DEG: Point = Point::new(22.0, 12.0);
const WORTHS: [u8; 3] = [1, 3, 5];
/// The others start on an ellipse around the player, of this share of the arena.
const STARTING_SHARE: f64 = 0.7;
const INERTIA_S: f64 = 0.3;
/// Prey flee a player, and the player a predator, that is within this.
const ALARM_DEG: f64 = 7.0;
/// How much more the player wants to escape than to chase.
const FEAR: f64 = 2.5;
/// Prey turn from a wall that is within this.
const WALL_DEG: f64 = 4.0;
/// Prey wander along a heading that turns by up to this much each frame.
const WANDER_RAD: f64 = 0.15;
const WANDER_STRENGTH: f64 = 0.6;
/// The player aims at where the prey will be after this long.
const AIM_AHEAD_S: f64 = 0.4;
/// The player changes prey only for one that is this many times better.
const LOYALTY: f64 = 1.3;
const PREDATOR_HIDDEN_S: f64 = 1.2;
const LONGEST_TRIAL_S: f64 = 12.0;
const BETWEEN_TRIALS_S: f64 = 0.6;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Player,
    Prey { worth: u8 },
    Predator,
}

impl Role {
    pub fn radius_deg(self) -> f64 {
        match self {
            Self::Player => 0.6,
            Self::Prey { worth } => 0.35 + 0.08 * f64::from(worth),
            Self::Predator => 0.9,
        }
    }

    fn top_speed_deg_per_s(self) -> f64 {
        match self {
            Self::Player => 8.5,
            Self::Prey { worth } => 6.0 + 0.6 * f64::from(worth),
            Self::Predator => 4.5,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Actor {
    pub role: Role,
    pub at: Point,
    pub velocity_deg_per_s: Point,
    pub is_hidden: bool,
    wander_rad: f64,
}

impl Actor {
    fn new(role: Role, at: Point, wander_rad: f64) -> Self {
        Self { role, at, velocity_deg_per_s: Point::default(), is_hidden: role == Role::Predator, wander_rad }
    }

    fn steer(&mut self, wish: Point) {
        let wished_deg_per_s = wish * (self.role.top_speed_deg_per_s() / wish.length().max(1.0));
        let change_deg_per_s = (wished_deg_per_s - self.velocity_deg_per_s) * (FRAME_S / INERTIA_S);
        let free = self.at + (self.velocity_deg_per_s + change_deg_per_s) * FRAME_S;
        let inside = Point::new(free.x.clamp(-ARENA_DEG.x, ARENA_DEG.x), free.y.clamp(-ARENA_DEG.y, ARENA_DEG.y));
        self.velocity_deg_per_s = (inside - self.at) * (1.0 / FRAME_S);
        self.at = inside;
    }

    fn touches(&self, other: &Self) -> bool {
        (self.at - other.at).length() < self.role.radius_deg() + other.role.radius_deg()
    }
}

pub struct Game {
    rng: Pcg64,
    /// From 1.
    pub trial: u64,
    pub phase: Phase,
    /// None, before a trial's play starts.
    pub actors: Vec<Actor>,
    /// The prey that the player is after.
    pub chased: Option<Role>,
    /// Since play started, so it is negative while the screen is empty.
    played_s: f64,
}

impl Game {
    pub fn new(seed: u64) -> Self {
        let rng = Pcg64::new(seed.into(), 3);
        Self { rng, trial: 1, phase: Phase::Frozen, actors: Vec::new(), chased: None, played_s: 0.0 }
    }

    pub fn actor(&self, role: Role) -> Option<Actor> {
        self.actors.iter().copied().find(|actor| actor.role == role)
    }

    /// Moves on by one frame.
    pub fn step(&mut self) {
        self.played_s += FRAME_S;
        if self.phase.ends_trial() {
            self.clear();
        } else if let Some(player) = self.actor(Role::Player) {
            self.choose_prey(player);
            self.move_actors(player);
            self.phase = self.judge(player);
        } else if self.played_s >= 0.0 {
            self.deal();
        }
    }

    fn clear(&mut self) {
        self.trial += 1;
        self.phase = Phase::Frozen;
        self.actors.clear();
        self.chased = None;
        self.played_s = -BETWEEN_TRIALS_S;
    }

    fn deal(&mut self) {
        let mut roles = WORTHS.map(|worth| Role::Prey { worth }).to_vec();
        roles.shuffle(&mut self.rng);
        roles.truncate(self.rng.random_range(2..=3));
        roles.push(Role::Predator);

        self.phase = Phase::Playing;
        self.actors.push(Actor::new(Role::Player, Point::default(), 0.0));
        let apart_rad = TAU / roles.len() as f64;
        let mut angle_rad = self.rng.random_range(0.0..TAU);
        for role in roles {
            let at = Point::new(ARENA_DEG.x * angle_rad.cos(), ARENA_DEG.y * angle_rad.sin()) * STARTING_SHARE;
            self.actors.push(Actor::new(role, at, self.rng.random_range(0.0..TAU)));
            angle_rad += apart_rad;
        }
    }

    fn choose_prey(&mut self, player: Actor) {
        let appeal = |actor: &Actor| {
            let Role::Prey { worth } = actor.role else { return 0.0 };
            let loyalty = if self.chased == Some(actor.role) { LOYALTY } else { 1.0 };
            loyalty * f64::from(worth).sqrt() / (actor.at - player.at).length()
        };
        self.chased = self.actors.iter().max_by(|a, b| appeal(a).total_cmp(&appeal(b))).map(|prey| prey.role);
    }

    fn move_actors(&mut self, player: Actor) {
        let players_wish = self.players_wish(player);
        for actor in &mut self.actors {
            match actor.role {
                Role::Player => actor.steer(players_wish),
                Role::Prey { .. } => {
                    actor.wander_rad += self.rng.random_range(-WANDER_RAD..WANDER_RAD);
                    let wander = Point::new(actor.wander_rad.cos(), actor.wander_rad.sin()) * WANDER_STRENGTH;
                    actor.steer(wander + escape(actor.at, player.at) * FEAR + away_from_walls(actor.at) * FEAR);
                }
                Role::Predator => {
                    actor.is_hidden = self.played_s < PREDATOR_HIDDEN_S;
                    if !actor.is_hidden {
                        actor.steer(direction(player.at - actor.at));
                    }
                }
            }
        }
    }

    fn players_wish(&self, player: Actor) -> Point {
        let mut wish = Point::default();
        for actor in &self.actors {
            if self.chased == Some(actor.role) {
                wish = wish + direction(actor.at + actor.velocity_deg_per_s * AIM_AHEAD_S - player.at);
            } else if actor.role == Role::Predator && !actor.is_hidden {
                wish = wish + escape(player.at, actor.at) * FEAR;
            }
        }
        wish
    }

    fn judge(&self, player: Actor) -> Phase {
        let met =
            self.actors.iter().find(|actor| actor.role != Role::Player && !actor.is_hidden && actor.touches(&player));
        match met.map(|actor| actor.role) {
            Some(Role::Predator) => Phase::Died,
            Some(_) => Phase::Won,
            None if self.played_s >= LONGEST_TRIAL_S => Phase::Aborted,
            None => Phase::Playing,
        }
    }
}

/// Of length 1, or 0 for no offset.
fn direction(offset: Point) -> Point {
    offset * (1.0 / offset.length().max(f64::EPSILON))
}

/// Straight away from a threat: of length 1 when it is upon one, and 0 from [`ALARM_DEG`] on.
fn escape(at: Point, threat: Point) -> Point {
    let urgency = (1.0 - (at - threat).length() / ALARM_DEG).max(0.0);
    direction(at - threat) * urgency
}

/// Along each axis: 1 at a wall, and 0 from [`WALL_DEG`] on.
fn away_from_walls(at: Point) -> Point {
    let along = |place: f64, wall: f64| -place.signum() * (1.0 - (wall - place.abs()) / WALL_DEG).max(0.0);
    Point::new(along(at.x, ARENA_DEG.x), along(at.y, ARENA_DEG.y))
}

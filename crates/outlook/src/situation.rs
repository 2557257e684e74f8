//! All that a forecast is made from, and how it is put to the network.
//!
//! Lengths span four orders of magnitude, from the tracker's noise to the screen's width. So each is given as
//!
//! ```text
//! squash(x / scale) = u / (1 + |u|)^¾          with u = x / scale
//! ```
//!
//! which is straight below `scale`, and grows as a fourth root beyond it.

use crate::degrees::Degrees;
use crate::eye::{Eye, LAGS_S};
use crate::habits::{KindHabits, PlayerHabits};
use crate::view::View;

pub const GAZE_INPUTS: usize = 2 * LAGS_S.len() + 38;
pub const OBJECT_INPUTS: usize = 37;

#[derive(Clone, Debug)]
pub struct Situation {
    /// The screen's width and height.
    pub size: Degrees,
    /// `None` when there has been no gaze for seconds.
    pub eye: Option<Eye>,
    pub player: PlayerHabits,
    pub trial_age_s: f32,
    /// Nearest to gaze first.
    pub objects: Vec<Weighed>,
}

/// An object that the network weighs.
#[derive(Clone, Copy, Debug)]
pub struct Weighed {
    /// Its track's number, and its kind's place among those met.
    pub number: u64,
    pub kind: usize,
    /// Its kind's place among those that the model was fitted to.
    pub known_kind: Option<usize>,
    pub is_hint: bool,
    pub is_looked_at: bool,
    pub at: Degrees,
    pub radius_deg: f32,
    pub age_s: f32,
    pub velocities: [Degrees; 3],
    pub nearness: [f32; 3],
    pub members: u16,
    pub habits: KindHabits,
    pub belief: f32,
}

/// What a forecast is made without, to measure what that adds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ablation {
    pub objects: bool,
    /// Every kind counts as one that the model has never met.
    pub known_kinds: bool,
    /// Habits and tuning.
    pub learning: bool,
    /// The particle filter's belief.
    pub filter: bool,
}

impl Situation {
    /// Where the forecast starts from: the newest gaze or, with none, where gaze usually is.
    pub fn gaze(&self) -> Degrees {
        self.eye.map_or(self.player.centres[1], |eye| eye.at)
    }

    pub fn ablate(&mut self, without: Ablation) {
        if without.objects {
            self.objects.clear();
        }
        if without.learning {
            self.player = PlayerHabits::default();
        }
        for object in &mut self.objects {
            object.known_kind.take_if(|_| without.known_kinds);
            if without.learning {
                object.habits = KindHabits::default();
            }
            if without.filter {
                object.belief = 0.0;
            }
        }
    }

    /// The same situation, seen another way.
    pub fn disguise(&mut self, view: View) {
        let map_all = |offsets: &mut [Degrees]| offsets.iter_mut().for_each(|offset| *offset = view.offset(*offset));
        self.size = view.offset(self.size).abs();
        self.trial_age_s *= view.ageing;
        if let Some(eye) = &mut self.eye {
            eye.at = view.place(eye.at);
            eye.pursuit = view.offset(eye.pursuit);
            map_all(&mut eye.path);
            map_all(&mut eye.jumped_from);
        }
        if self.player.lessons > 0.0 {
            self.player.centres = self.player.centres.map(|centre| view.place(centre));
        }
        self.player.spread = view.offset(self.player.spread).abs();
        self.player.jump_size = view.offset(self.player.jump_size).abs();
        self.player.unsteadiness_deg *= view.zoom;
        for object in &mut self.objects {
            object.at = view.place(object.at);
            object.radius_deg *= view.zoom;
            object.age_s *= view.ageing;
            object.habits.weighted_offset = view.offset(object.habits.weighted_offset);
            map_all(&mut object.velocities);
        }
    }

    pub fn gaze_inputs(&self) -> [f32; GAZE_INPUTS] {
        let eye = self.eye.unwrap_or_default();
        let gaze = self.gaze();
        let player = &self.player;
        let mut inputs = Inputs::new();

        for (offset, lag_s) in eye.path.into_iter().zip(LAGS_S) {
            inputs.vector(offset, 0.1 + 2.0 * lag_s.min(0.5) as f32);
        }
        inputs.vector(eye.pursuit, 3.0);
        inputs.vector(eye.jumped_from[0], 2.0);
        inputs.vector(eye.jumped_from[1], 2.0);
        inputs.length(eye.path[0].length(), 0.1);
        inputs.length(eye.path[3].length(), 0.2);
        inputs.length(eye.path[5].length(), 0.3);
        inputs.length(eye.jumped_from[0].length(), 2.0);
        inputs.duration(eye.since_jump_s, 0.05);
        inputs.duration(eye.since_jump_s, 0.4);

        inputs.number(f32::from(self.eye.is_none()));
        inputs.duration(eye.age_s, 0.02);
        inputs.duration(eye.age_s, 0.3);
        inputs.duration(eye.period_s, 0.005);
        inputs.duration(eye.period_s, 0.08);
        inputs.number(eye.lost[0]);
        inputs.number(eye.lost[1]);

        inputs.number(2.0 * (2.0 * gaze.x / self.size.x).clamp(-1.5, 1.5));
        inputs.number(2.0 * (2.0 * gaze.y / self.size.y).clamp(-1.5, 1.5));
        inputs.vector(self.size, 40.0);
        inputs.duration(self.trial_age_s, 0.5);
        inputs.duration(self.trial_age_s, 4.0);

        let has_habits = f32::from(player.lessons > 0.0);
        inputs.duration(player.lessons, 100.0);
        inputs.vector((player.centres[0] - gaze) * has_habits, 5.0);
        inputs.vector((player.centres[1] - gaze) * has_habits, 5.0);
        inputs.vector(player.spread, 4.0);
        inputs.vector(player.jump_size, 3.0);
        inputs.number(3.0 * player.jumpiness[0]);
        inputs.number(3.0 * player.jumpiness[1]);
        inputs.length(player.unsteadiness_deg, 0.15);
        inputs.number(f32::from(self.objects.is_empty()));
        inputs.finish()
    }

    pub fn object_inputs(&self, object: &Weighed) -> [f32; OBJECT_INPUTS] {
        let pursuit = self.eye.map_or(Degrees::ZERO, |eye| eye.pursuit);
        let [_, velocity, slow_velocity] = object.velocities;
        let offset = object.at - self.gaze();
        let offset_soon = offset + velocity * 0.4;
        let mut inputs = Inputs::new();

        inputs.vector(offset, 1.5);
        inputs.vector(offset_soon, 3.0);
        inputs.length((offset.length() - object.radius_deg).max(0.0), 2.0);
        inputs.duration(object.radius_deg, 3.0);
        inputs.number(2.0 * offset.closeness());
        inputs.number(2.0 * offset_soon.closeness());
        inputs.number(f32::from(object.is_looked_at));
        for nearness in object.nearness {
            inputs.number(2.0 * nearness);
        }

        for velocity in object.velocities {
            inputs.vector(velocity, 4.0);
        }
        inputs.vector(velocity - pursuit, 4.0);
        inputs.length(velocity.length(), 2.0);
        inputs.length((velocity - slow_velocity).length(), 2.0);
        inputs.number(2.0 * (2.0 * object.at.x / self.size.x).clamp(-1.5, 1.5));
        inputs.number(2.0 * (2.0 * object.at.y / self.size.y).clamp(-1.5, 1.5));
        inputs.duration(object.age_s, 0.2);
        inputs.duration(object.age_s, 2.0);

        // Players look to where two things are about to meet.
        let (apart, closing) = self.nearest_mover(object);
        inputs.vector(apart, 4.0);
        inputs.vector(closing, 4.0);

        inputs.duration(f32::from(object.members) - 1.0, 6.0);
        inputs.duration(object.habits.lessons, 100.0);
        inputs.number(2.0 * object.habits.draw[0].sqrt());
        inputs.number(2.0 * object.habits.draw[1].sqrt());
        inputs.vector(object.habits.offset(), 0.7);
        inputs.number(2.0 * object.belief);
        inputs.finish()
    }

    /// The place and velocity, relative to `object`, of the nearest other object that moves. Both are 0 with none.
    fn nearest_mover(&self, object: &Weighed) -> (Degrees, Degrees) {
        let is_mover = |other: &&Weighed| other.number != object.number && other.velocities[2].length_squared() > 0.1;
        let distance = |other: &&Weighed| (other.at - object.at).length_squared().to_bits();
        match self.objects.iter().filter(is_mover).min_by_key(distance) {
            Some(other) => (other.at - object.at, other.velocities[1] - object.velocities[1]),
            None => (Degrees::ZERO, Degrees::ZERO),
        }
    }
}

/// A list of inputs that is being filled.
struct Inputs<const N: usize> {
    values: [f32; N],
    filled: usize,
}

impl<const N: usize> Inputs<N> {
    fn new() -> Self {
        Self { values: [0.0; N], filled: 0 }
    }

    fn number(&mut self, value: f32) {
        self.values[self.filled] = value;
        self.filled += 1;
    }

    fn length(&mut self, value: f32, scale: f32) {
        let u = value / scale;
        let root = (1.0 + u.abs()).sqrt();
        self.number(u / (root * root.sqrt()));
    }

    fn vector(&mut self, value: Degrees, scale: f32) {
        self.length(value.x, scale);
        self.length(value.y, scale);
    }

    /// A time or a count, which is given as 0 at first, 1 at `half_way` and 2 in the end.
    fn duration(&mut self, value: f32, half_way: f32) {
        self.number(2.0 * value / (value + half_way));
    }

    fn finish(self) -> [f32; N] {
        assert_eq!(self.filled, N, "the count of inputs is out of date");
        self.values
    }
}

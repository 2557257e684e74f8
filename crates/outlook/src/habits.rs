//! What has been learned of this player, and of how each kind of object draws their gaze.
//!
//! Each habit is a running mean over [lessons](crate::lessons), which come ten times a second:
//!
//! ```text
//! mean += α · (value − mean)          α = max(1 / lessons so far, 0.1 s / τ)
//! ```
//!
//! So it starts as the plain mean, and later forgets with the time constant τ. The network takes the habits as
//! inputs, with the count of lessons behind them. That is how it comes to know a kind that it was never fitted to.

use crate::degrees::Degrees;
use crate::eye::{Eye, TENTH_OF_A_SECOND};
use crate::lessons::LESSON_S;
use crate::{Kind, Visibility};

/// Beyond this many, a new kind takes the place of the one that has been gone longest.
pub const MOST_KINDS: usize = filter::MOST_FEATURES;

const RECENT_TAU_S: f32 = 8.0;
const LASTING_TAU_S: f32 = 120.0;
/// The eye has just jumped if it did so within this long.
const JUST_JUMPED_S: f32 = 0.15;

fn alpha(lessons: f32, tau_s: f32) -> f32 {
    (1.0 / lessons).max(LESSON_S as f32 / tau_s)
}

#[derive(Clone, Copy, Debug, Default)]
pub struct PlayerHabits {
    pub lessons: f32,
    /// The mean of gaze, recently and lastingly.
    pub centres: [Degrees; 2],
    /// The mean distance of gaze from its lasting mean, along each axis.
    pub spread: Degrees,
    /// The share of the time that the eye has just jumped, recently and lastingly.
    pub jumpiness: [f32; 2],
    /// The mean length of the last jump, along each axis.
    pub jump_size: Degrees,
    /// Between jumps, the mean bend in 0.1 s of the path, which is mostly the tracker's noise.
    pub unsteadiness_deg: f32,
}

/// What one moment shows of the player.
#[derive(Clone, Copy, Debug)]
pub struct Glance {
    pub at: Degrees,
    pub has_just_jumped: bool,
    pub jump: Degrees,
    pub bend_deg: f32,
}

impl Glance {
    pub fn of(eye: &Eye) -> Self {
        // The lag two before 0.1 s is 0.05 s, so on a straight path this is 0.
        let bend = eye.path[TENTH_OF_A_SECOND] - eye.path[TENTH_OF_A_SECOND - 2] * 2.0;
        Self {
            at: eye.at,
            has_just_jumped: eye.since_jump_s < JUST_JUMPED_S,
            jump: eye.jumped_from[0],
            bend_deg: bend.length(),
        }
    }
}

impl PlayerHabits {
    pub fn learn(&mut self, glance: &Glance) {
        self.lessons += 1.0;
        let alphas = [RECENT_TAU_S, LASTING_TAU_S].map(|tau_s| alpha(self.lessons, tau_s));
        for (index, alpha) in alphas.into_iter().enumerate() {
            self.centres[index] = self.centres[index].towards(glance.at, alpha);
            self.jumpiness[index] += alpha * (f32::from(glance.has_just_jumped) - self.jumpiness[index]);
        }
        let [recent, lasting] = alphas;
        self.spread = self.spread.towards((glance.at - self.centres[1]).abs(), lasting);
        self.jump_size = self.jump_size.towards(glance.jump.abs(), lasting);
        if !glance.has_just_jumped {
            self.unsteadiness_deg += recent * (glance.bend_deg - self.unsteadiness_deg);
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct KindHabits {
    pub lessons: f32,
    /// The mean closeness of gaze to the kind's nearest member, recently and lastingly.
    pub draw: [f32; 2],
    /// The lasting mean of closeness · (gaze − that member).
    pub weighted_offset: Degrees,
}

impl KindHabits {
    /// `offset` is gaze less the place of the kind's nearest member.
    pub fn learn(&mut self, offset: Degrees) {
        self.lessons += 1.0;
        let closeness = offset.closeness();
        let [recent, lasting] = [RECENT_TAU_S, LASTING_TAU_S].map(|tau_s| alpha(self.lessons, tau_s));
        self.draw[0] += recent * (closeness - self.draw[0]);
        self.draw[1] += lasting * (closeness - self.draw[1]);
        self.weighted_offset = self.weighted_offset.towards(offset * closeness, lasting);
    }

    /// Where gaze lies from such an object when it is near one. It shrinks to 0 for a kind that is never looked at.
    pub fn offset(&self) -> Degrees {
        self.weighted_offset * (1.0 / (self.draw[1] + 0.02))
    }
}

#[derive(Clone, Debug)]
pub struct MetKind {
    pub name: Kind,
    /// The last frame that had one, counted from the start of the run.
    pub last_frame: u64,
    /// How many of that frame's were not hidden.
    pub members: u16,
    pub habits: KindHabits,
    /// What [tuning](crate::tuning) adds to the log-weights of its Gaussians, and to its log-odds of being looked at.
    pub weight_bias: f32,
    pub look_bias: f32,
}

/// The kinds that have been met. Each keeps its place, which is also its feature in the particle filter.
#[derive(Clone, Debug, Default)]
pub struct Kinds {
    pub met: Vec<MetKind>,
    pub frames: u64,
    /// The places that changed hands on this frame, one bit for each.
    pub replaced: u64,
}

impl Kinds {
    pub fn start_frame(&mut self) {
        self.frames += 1;
        self.replaced = 0;
        for kind in &mut self.met {
            kind.members = 0;
        }
    }

    pub fn members(&self, place: usize) -> u16 {
        self.met[place].members
    }

    /// Counts one object of this frame, and returns its kind's place. `likely` is the first place to try.
    pub fn count(&mut self, name: &Kind, likely: usize, visibility: Visibility) -> usize {
        let is_likely = self.met.get(likely).is_some_and(|kind| kind.name == *name);
        let place = if is_likely { likely } else { self.find_or_add(name) };
        let kind = &mut self.met[place];
        kind.last_frame = self.frames;
        kind.members += u16::from(visibility != Visibility::Hidden);
        place
    }

    fn find_or_add(&mut self, name: &Kind) -> usize {
        if let Some(place) = self.met.iter().position(|kind| kind.name == *name) {
            return place;
        }
        let habits = KindHabits::default();
        let new = MetKind { name: name.clone(), last_frame: 0, members: 0, habits, weight_bias: 0.0, look_bias: 0.0 };
        if self.met.len() < MOST_KINDS {
            self.met.push(new);
            return self.met.len() - 1;
        }
        // A kind of the last frame may be later in this one. If every kind is such, the rest share the last place.
        let gone = self.met.iter().enumerate().filter(|(_, kind)| kind.last_frame + 1 < self.frames);
        let Some((place, _)) = gone.min_by_key(|(_, kind)| kind.last_frame) else { return MOST_KINDS - 1 };
        self.met[place] = new;
        self.replaced |= 1 << place;
        place
    }
}

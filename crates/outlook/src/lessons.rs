//! When the outlook learns, and from what.
//!
//! Ten times a second of play, a frame is put by as a lesson. It is learned from 2 s later. By then the gaze at
//! every horizon has come, and the rig has had time to exclude the span, in which case the lesson is dropped.

use std::collections::VecDeque;

use gaze::Exclusions;
use units::GameTime;

use crate::NEAREST_SAMPLE_S;
use crate::degrees::Degrees;
use crate::eye::Samples;
use crate::habits::{Glance, Kinds, PlayerHabits};
use crate::mixture::Mixture;
use crate::tuning::{Tuning, learn_look};

pub const LESSON_S: f64 = 0.1;
const WAIT_S: f64 = 2.0;

#[derive(Clone, Debug)]
pub struct Lesson {
    pub t: GameTime,
    pub glance: Glance,
    pub drift: Degrees,
    /// The track that gaze was on.
    pub looked_at: Option<u64>,
    /// Each kind on the display, with gaze less the place of its nearest member.
    pub offsets: Vec<(usize, Degrees)>,
    /// The track and the kind of each object that was weighed.
    pub object_numbers: Vec<u64>,
    pub object_kinds: Vec<usize>,
    /// What was forecast at each horizon.
    pub mixtures: Vec<Mixture>,
}

/// What lessons change.
#[derive(Clone, Debug, Default)]
pub struct Learned {
    pub player: PlayerHabits,
    pub kinds: Kinds,
    /// One for each horizon.
    pub tunings: Vec<Tuning>,
    /// Oldest first.
    pub waiting: VecDeque<Lesson>,
}

impl Learned {
    pub fn wants_lesson(&self, t: GameTime) -> bool {
        // A little under the interval, so that rounding does not skip a frame.
        self.waiting.back().is_none_or(|last| t - last.t >= 0.95 * LESSON_S)
    }

    /// Learns from the lessons that have waited long enough by `now`.
    pub fn catch_up(&mut self, now: GameTime, horizons_s: &[f64], samples: &Samples, exclusions: &Exclusions) {
        while let Some(lesson) = self.waiting.pop_front_if(|lesson| now - lesson.t >= WAIT_S) {
            if exclusions.touch(lesson.t, lesson.t) {
                continue;
            }
            self.player.learn(&lesson.glance);
            for &(kind, offset) in &lesson.offsets {
                self.kinds.met[kind].habits.learn(offset);
            }
            for (index, &horizon_s) in horizons_s.iter().enumerate().take(lesson.mixtures.len()) {
                if !exclusions.touch(lesson.t, lesson.t + horizon_s) {
                    self.tune(&lesson, index, lesson.t + horizon_s, samples);
                }
            }
        }
    }

    /// Sets the lesson's forecast for the horizon numbered `index` against what happened at `then`.
    fn tune(&mut self, lesson: &Lesson, index: usize, then: GameTime, samples: &Samples) {
        let mixture = &lesson.mixtures[index];
        let share = 1.0 / lesson.mixtures.len() as f32;
        if let Some(sample) = samples.history.nearest(then, NEAREST_SAMPLE_S)
            && samples.display.contains(samples.pixel(sample))
        {
            let gaze = samples.place(sample) - lesson.drift;
            self.tunings[index].learn_gaze(mixture, gaze, &lesson.object_kinds, &mut self.kinds, share);
        }
        let is_then = |later: &&Lesson| (later.t - then).abs() <= 0.55 * LESSON_S;
        if let Some(later) = std::iter::once(lesson).chain(&self.waiting).find(is_then) {
            let looked_at = lesson.object_numbers.iter().position(|&number| Some(number) == later.looked_at);
            learn_look(mixture, looked_at, &lesson.object_kinds, &mut self.kinds, share);
        }
    }

    /// Drops the lessons about kinds that have just given up their places.
    pub fn forget_replaced_kinds(&mut self) {
        let replaced = self.kinds.replaced;
        if replaced != 0 {
            self.waiting.retain(|lesson| lesson.offsets.iter().all(|(kind, _)| (replaced >> kind) & 1 == 0));
        }
    }
}

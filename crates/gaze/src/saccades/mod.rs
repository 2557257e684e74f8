//! The one detector of saccades. It decides on each sample, from that sample and those before it.
//!
//! Places are degrees, and times are seconds on the samples' own clock. `onset.rs` says when a saccade starts, and
//! `flight.rs` when it ends. This file moves between them:
//!
//! ```text
//!             onset                 the eye stops
//! fixating ─────────► in flight ─────────────────► fixating      landed, or lost if it was too small or too short
//!    ▲                    │ gaze is lost, or moves as no eye can
//!    └──── blind ◄────────┘ lost                                 every blink and gap leads here too
//!   still for 20 ms
//! ```
//!
//! # Assumptions
//!
//! - Samples come at 200 Hz or more. With slower ones it finds nothing.
//! - It reads about 1,000 samples a second at most. Closer ones differ by little but noise, and are passed over.
//! - A closing lid looks like a saccade until the pupil is lost, so a blink may start one, which is then `Lost`.

mod flight;
mod onset;
#[cfg(test)]
mod tests;
mod trail;

use serde::{Deserialize, Serialize};
use units::Point;

pub use self::flight::Saccade;
pub(crate) use self::onset::Noise;
pub(crate) use self::trail::Fix;
pub use self::trail::Trail;

/// The slowest tracker that shows saccades in flight.
pub const SLOWEST_HZ: f64 = 200.0;
/// Its period, with a tenth to spare for stamps that jitter.
pub const LONGEST_PERIOD_S: f64 = 1.1 / SLOWEST_HZ;
/// A sample that follows the last by less than this is passed over.
const SHORTEST_PERIOD_S: f64 = 0.0007;
/// A saccade is lost when gaze has been for this long.
const LOST_IN_FLIGHT_S: f64 = 0.01;
/// A longer time without valid gaze is a blink or a gap. A shorter one is bridged.
const GAP_S: f64 = 0.021;
/// After one, the eye must be still for this long, but the wait is never longer than the second.
const STILL_S: f64 = 0.02;
const LONGEST_BLIND_S: f64 = 0.15;
/// The eye wobbles for about this long after it lands.
const WOBBLE_S: f64 = 0.02;

/// The config's `[saccade]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SaccadeSettings {
    /// λ: a saccade starts this many standard deviations above the noise.
    pub threshold_sd: f64,
    /// It is also at least this fast.
    pub least_deg_per_s: f64,
    /// Whether the prediction of landings learns the person as it runs.
    pub learn: bool,
}

impl Default for SaccadeSettings {
    fn default() -> Self {
        Self { threshold_sd: 6.0, least_deg_per_s: 70.0, learn: true }
    }
}

impl SaccadeSettings {
    /// The error names the key.
    pub fn check(&self) -> Result<(), String> {
        if !(2.0..=50.0).contains(&self.threshold_sd) {
            return Err(format!("threshold_sd is {}, and must be from 2 to 50", self.threshold_sd));
        }
        if !(30.0..=500.0).contains(&self.least_deg_per_s) {
            return Err(format!("least_deg_per_s is {}, and must be from 30 to 500", self.least_deg_per_s));
        }
        Ok(())
    }
}

/// What a sample did to the detector's [`Saccade`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Started,
    Flew,
    Landed,
    /// It was a blink or noise.
    Lost,
}

/// What the eye is doing at the newest sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// The tracker is too slow to tell.
    Unknown,
    /// Or pursuing.
    Fixating,
    /// In a saccade, in the wobble after one, at a blink's edge, or in a spike.
    Unsteady,
}

/// The time after a blink or a gap in which no saccade is looked for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blindness {
    pub since_s: f64,
    pub last_moved_s: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Detector {
    pub(crate) trail: Trail,
    pub(crate) noise: Noise,
    /// Whether the newest movement stood out from the noise, be it a saccade's or a spike's.
    pub(crate) has_moved: bool,
    pub(crate) blindness: Option<Blindness>,
    /// The newest saccade. It is in flight until it has an end.
    pub(crate) saccade: Option<Saccade>,
}

impl Detector {
    /// Takes a sample stamped `s`, which is `None` where gaze was lost.
    pub fn push(&mut self, s: f64, at: Option<Point>, settings: &SaccadeSettings) -> Option<Change> {
        let elapsed_s = self.trail.last_stamp_s.map_or(f64::INFINITY, |last_s| s - last_s);
        if (0.0..SHORTEST_PERIOD_S).contains(&elapsed_s) {
            return None;
        }
        self.trail.note_stamp(s);
        let unseen_s = self.trail.newest().map_or(f64::INFINITY, |newest| s - newest.s);
        let Some(at) = at else {
            let is_lost = self.in_flight().is_some() && !(0.0..=LOST_IN_FLIGHT_S).contains(&unseen_s);
            return if is_lost { self.go_blind(s) } else { None };
        };

        let is_after_gap = !(0.0..=GAP_S).contains(&unseen_s);
        if is_after_gap || !self.is_fast_enough() {
            self.trail.start_again(Fix { s, at });
            return self.go_blind(s);
        }
        self.trail.push(Fix { s, at });
        if self.in_flight().is_some() { self.fly(s) } else { self.look_for_onset(s, settings) }
    }

    fn look_for_onset(&mut self, s: f64, settings: &SaccadeSettings) -> Option<Change> {
        let movement = onset::Movement::newest(&self.trail)?;
        self.has_moved = self.noise.is_exceeded_by(&movement, settings);
        self.noise.learn(&movement, &self.trail, self.saccade.as_ref());
        if let Some(blindness) = &mut self.blindness {
            if self.has_moved {
                blindness.last_moved_s = s;
            }
            if s - blindness.last_moved_s > STILL_S || s - blindness.since_s > LONGEST_BLIND_S {
                self.blindness = None;
            }
            return None;
        }
        if !self.has_moved || !movement.is_onset(&self.trail, &self.noise, self.saccade.as_ref()) {
            return None;
        }
        self.saccade = Some(Saccade::starting(&movement, &self.trail));
        Some(Change::Started)
    }

    fn fly(&mut self, s: f64) -> Option<Change> {
        match self.saccade.as_mut()?.follow(&self.trail) {
            flight::Progress::Flying => Some(Change::Flew),
            flight::Progress::Landed => Some(Change::Landed),
            flight::Progress::WasNoise => Some(Change::Lost),
            flight::Progress::Impossible => self.go_blind(s),
        }
    }

    /// Forgets the newest saccade, which is lost if it is in flight.
    fn go_blind(&mut self, s: f64) -> Option<Change> {
        let change = self.in_flight().map(|_| Change::Lost);
        self.saccade = None;
        self.blindness = Some(Blindness { since_s: s, last_moved_s: s });
        change
    }

    pub fn motion(&self) -> Motion {
        let now_s = self.trail.last_stamp_s.unwrap_or_default();
        let is_unsettled = |saccade: &Saccade| saccade.end_s.is_none_or(|end_s| now_s - end_s < WOBBLE_S);
        if !self.is_fast_enough() {
            Motion::Unknown
        } else if self.has_moved || self.blindness.is_some() || self.saccade.as_ref().is_some_and(is_unsettled) {
            Motion::Unsteady
        } else {
            Motion::Fixating
        }
    }

    pub fn is_fast_enough(&self) -> bool {
        self.trail.period_s().is_some_and(|period_s| period_s <= LONGEST_PERIOD_S)
    }

    /// The newest saccade, in flight or not. A blink or a gap clears it.
    pub fn saccade(&self) -> Option<&Saccade> {
        self.saccade.as_ref()
    }

    fn in_flight(&self) -> Option<&Saccade> {
        self.saccade.as_ref().filter(|saccade| saccade.end_s.is_none())
    }

    pub fn trail(&self) -> &Trail {
        &self.trail
    }

    /// The standard deviation of the tracker's noise, in degrees, as the difference of two samples shows it.
    pub fn noise_deg(&self) -> f64 {
        self.noise.sd.length() / 2.0
    }
}

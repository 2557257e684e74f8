//! Follows each object from frame to frame, and says which one gaze is on.
//!
//! An object keeps running means, each at three time constants τ. After a frame that comes Δt after the last:
//!
//! ```text
//! velocity  += α · (its step / Δt − velocity)              α = Δt / (Δt + τ)
//! nearness  += α · (closeness(gaze − it) − nearness)
//! ```

use std::collections::{HashMap, HashSet};

use units::Label;

use crate::degrees::Degrees;
use crate::habits::Kinds;
use crate::{Display, Object, Visibility, counted_distance_deg};

const VELOCITY_TAUS_S: [f32; 3] = [0.02, 0.1, 0.5];
const NEARNESS_TAUS_S: [f32; 3] = [0.15, 0.7, 4.0];
/// An object that steps this far, this fast, has been put somewhere else, as through a tunnel.
const LEAP_DEG: f32 = 4.0;
const LEAP_DEG_PER_S: f32 = 100.0;
/// Frames that are closer than this show no velocity, only the rounding of their stamps.
const SHORTEST_STEP_S: f32 = 1e-4;
const STILL_DEG_PER_S: f32 = 0.3;
/// The network weighs this many objects on a frame, which bounds its time.
pub const MOST_WEIGHED: usize = 16;
/// Still objects of a kind with more members than this are a crowd, and are weighed last.
const CROWD: u16 = 8;

#[derive(Clone, Debug)]
pub struct Track {
    pub id: Label,
    /// Tells it from every other track of the run.
    pub number: u64,
    /// Its kind's place in [`Kinds`].
    pub kind: usize,
    pub at: Degrees,
    pub radius_deg: f32,
    pub visibility: Visibility,
    /// The time since it appeared, or leapt.
    pub age_s: f32,
    pub velocities: [Degrees; 3],
    pub nearness: [f32; 3],
}

impl Track {
    pub fn is_still(&self) -> bool {
        self.velocities[1].length_squared() < STILL_DEG_PER_S * STILL_DEG_PER_S
    }

    fn move_to(&mut self, at: Degrees, elapsed_s: f32) {
        let step = at - self.at;
        self.at = at;
        if elapsed_s < SHORTEST_STEP_S {
            return;
        }
        let leap_deg = LEAP_DEG.max(LEAP_DEG_PER_S * elapsed_s);
        if step.length_squared() > leap_deg * leap_deg {
            self.age_s = 0.0;
            self.velocities = Default::default();
            self.nearness = Default::default();
            return;
        }
        self.age_s += elapsed_s;
        let measured = step * (1.0 / elapsed_s);
        for (velocity, tau_s) in self.velocities.iter_mut().zip(VELOCITY_TAUS_S) {
            // While the object is younger than τ, this is the plain mean of its steps.
            let alpha = elapsed_s / (elapsed_s + tau_s).min(self.age_s);
            *velocity = velocity.towards(measured, alpha);
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Tracks {
    /// In the order of the last frame's objects.
    pub all: Vec<Track>,
    pub started: u64,
}

impl Tracks {
    /// An id that two of `objects` share.
    pub fn repeated_id<'a>(&self, objects: &'a [Object]) -> Option<&'a Label> {
        if self.are_in_order(objects) {
            return None;
        }
        let mut seen = HashSet::with_capacity(objects.len());
        objects.iter().map(|object| &object.id).find(|&id| !seen.insert(id))
    }

    /// Whether these are the last frame's objects, in its order, as they are on most frames.
    fn are_in_order(&self, objects: &[Object]) -> bool {
        self.all.iter().map(|track| &track.id).eq(objects.iter().map(|object| &object.id))
    }

    pub fn follow(&mut self, objects: &[Object], elapsed_s: f32, display: &Display, kinds: &mut Kinds) {
        let first_new = self.started;
        if !self.are_in_order(objects) {
            self.reorder(objects, display);
        }
        kinds.start_frame();
        let mut last_kind = 0;
        for (track, object) in self.all.iter_mut().zip(objects) {
            if track.number < first_new {
                track.move_to(display.degrees(object.at), elapsed_s);
                last_kind = track.kind;
            }
            let has_appeared = track.visibility == Visibility::Hidden && object.visibility != Visibility::Hidden;
            if has_appeared {
                track.age_s = 0.0;
            }
            track.visibility = object.visibility;
            track.radius_deg = (object.radius_px / display.px_per_deg[0]).clamp(0.0, 360.0) as f32;
            track.kind = kinds.count(&object.kind, last_kind, object.visibility);
            last_kind = track.kind;
        }
    }

    /// Puts the tracks in the order of `objects`, starting those that are new and dropping those that have gone.
    fn reorder(&mut self, objects: &[Object], display: &Display) {
        // Most often some have gone, and that is all.
        let mut tracks = self.all.iter();
        if objects.iter().all(|object| tracks.any(|track| track.id == object.id)) {
            let mut staying = objects.iter().peekable();
            return self.all.retain(|track| staying.next_if(|object| object.id == track.id).is_some());
        }
        let old = std::mem::take(&mut self.all);
        let by_id: HashMap<&Label, &Track> = old.iter().map(|track| (&track.id, track)).collect();
        for object in objects {
            let track = match by_id.get(&object.id) {
                Some(&track) => track.clone(),
                None => self.start(object, display),
            };
            self.all.push(track);
        }
    }

    fn start(&mut self, object: &Object, display: &Display) -> Track {
        self.started += 1;
        Track {
            id: object.id.clone(),
            number: self.started - 1,
            kind: 0,
            at: display.degrees(object.at),
            radius_deg: 0.0,
            visibility: object.visibility,
            age_s: 0.0,
            velocities: Default::default(),
            nearness: Default::default(),
        }
    }

    pub fn note_gaze(&mut self, gaze: Degrees, elapsed_s: f32) {
        let alphas = NEARNESS_TAUS_S.map(|tau_s| elapsed_s / (elapsed_s + tau_s));
        for track in &mut self.all {
            let closeness = (gaze - track.at).closeness();
            for (nearness, alpha) in track.nearness.iter_mut().zip(alphas) {
                *nearness += alpha * (closeness - *nearness);
            }
        }
    }

    pub fn looked_at(&self, gaze: Degrees, reach_deg: f32) -> Option<&Track> {
        let mut nearest = None;
        let mut least_deg = f32::INFINITY;
        for track in self.all.iter().filter(|track| track.visibility == Visibility::Drawn) {
            let to_centre_deg = (gaze - track.at).length();
            let counted_deg = counted_distance_deg(to_centre_deg, track.radius_deg, track.is_still(), reach_deg);
            if counted_deg < least_deg {
                least_deg = counted_deg;
                nearest = Some(track);
            }
        }
        nearest
    }

    /// The objects that the network weighs: those nearest to gaze, with any crowd after all the others.
    pub fn weighed(&self, gaze: Degrees, kinds: &Kinds) -> Vec<&Track> {
        let mut ranked = Vec::with_capacity(self.all.len());
        for (index, track) in self.all.iter().enumerate() {
            if track.visibility != Visibility::Hidden {
                let is_crowd = kinds.members(track.kind) > CROWD && track.is_still();
                let to_edge_deg = ((gaze - track.at).length() - track.radius_deg).max(0.0);
                // The bits of floats that are not negative sort as the floats do.
                ranked.push((is_crowd, to_edge_deg.to_bits(), index));
            }
        }
        if ranked.len() > MOST_WEIGHED {
            ranked.select_nth_unstable(MOST_WEIGHED);
            ranked.truncate(MOST_WEIGHED);
        }
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, _, index)| &self.all[index]).collect()
    }
}

//! What it is to look at an object, and the objects that can be looked at.
//!
//! Gaze is on the drawn object whose edge is nearest, if that is within `reach_deg`. Where several are within
//! reach, one that lies still counts as 1° farther, so that the pellets which a ghost passes do not take its looks.

use units::{Label, Pixel, Point};

use crate::{Display, Kind, Scene, Visibility, Watcher};

const STILL_HANDICAP_DEG: f32 = 1.0;

/// Gaze is on the object for which this is least. Out of reach, it is infinite.
pub fn counted_distance_deg(to_centre_deg: f32, radius_deg: f32, is_still: bool, reach_deg: f32) -> f32 {
    let to_edge_deg = to_centre_deg - radius_deg;
    if to_edge_deg > reach_deg {
        return f32::INFINITY;
    }
    let handicap_deg = if is_still { STILL_HANDICAP_DEG } else { 0.0 };
    // Of two objects that gaze is inside, the one whose centre is nearer wins.
    to_edge_deg.max(0.0) + handicap_deg + to_centre_deg * 1e-3
}

/// An object that is drawn.
#[derive(Clone, Debug)]
pub struct Target {
    pub id: Label,
    pub kind: Kind,
    pub at_px: Pixel,
    pub velocity_deg_per_s: Point,
    pub radius_deg: f32,
    pub is_still: bool,
    /// How many objects of its kind there are.
    pub members: u16,
}

impl Watcher {
    /// The drawn objects of `scene`, which must be the one that was last watched.
    pub fn targets(&self, scene: Scene, display: &Display) -> Vec<Target> {
        let mut targets = Vec::with_capacity(scene.objects.len());
        for (track, object) in self.tracks.all.iter().zip(scene.objects) {
            let velocity = track.velocities[1];
            if track.visibility == Visibility::Drawn {
                targets.push(Target {
                    id: object.id.clone(),
                    kind: object.kind.clone(),
                    at_px: display.pixel(track.at),
                    velocity_deg_per_s: Point::new(velocity.x.into(), velocity.y.into()),
                    radius_deg: track.radius_deg,
                    is_still: track.is_still(),
                    members: self.learned.kinds.members(track.kind),
                });
            }
        }
        targets
    }
}

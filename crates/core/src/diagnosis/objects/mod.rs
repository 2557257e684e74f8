//! The checks of a rig that sends `objects`.
//!
//! They read five frames in each second of play, the *spot checks*, so most frames cost them nothing.

mod mirror;
mod names;
mod places;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use gaze::{Batch, Screen};
use outlook::{Display, Kind, Object, Visibility};
use units::Pixel;

use self::mirror::Mirror;
use self::names::{Ids, Kinds};
use self::places::{Misplacement, Places};
use super::Fault;
use crate::ObjectsFrame;

/// A little under a fifth of a second, so that rounding does not skip a frame.
const SPOT_CHECK_S: f64 = 0.195;
const PIXELS: &str = "send pixels from the screen's top left";

/// How many objects of each kind one frame has.
type Members<'a> = HashMap<&'a Kind, usize>;

#[derive(Default)]
pub struct ObjectChecks {
    /// The seconds of play at which the next spot check is due.
    due_s: f64,
    /// The newest valid gaze, if any has come since the last spot check.
    new_gaze: Option<Pixel>,
    gaze_places: Places,
    object_places: Places,
    mirror: Mirror,
    ids: Ids,
    kinds: Kinds,
}

impl ObjectChecks {
    pub fn observe_gaze(&mut self, gaze: &Batch) {
        self.new_gaze = gaze.samples.iter().rev().find_map(|sample| sample.at).or(self.new_gaze);
    }

    /// Takes a frame of play, `played_s` into it.
    pub fn observe_frame(&mut self, played_s: f64, frame: &ObjectsFrame, display: &Display) {
        self.ids.look_for_awaited(frame);
        if played_s < self.due_s {
            return;
        }
        self.due_s = played_s + SPOT_CHECK_S;

        let mut members = Members::new();
        for object in &frame.objects {
            *members.entry(&object.kind).or_default() += 1;
        }
        self.kinds.observe(played_s, &frame.objects, &members);
        self.ids.await_in_next_frame(frame);
        self.object_places.observe(drawn(&frame.objects).map(|object| object.at), display);
        if let Some(gaze) = self.new_gaze.take() {
            self.gaze_places.observe([gaze], display);
            self.mirror.observe(gaze, &frame.objects, &members, display);
        }
    }

    /// What is wrong with where gaze lands.
    pub fn gaze_fault(&self, display: &Display) -> Option<String> {
        let (misplacement, Pixel(x, y)) = self.gaze_places.fault()?;
        let cause = cause(misplacement, "gaze", display);
        let advice = match misplacement {
            Misplacement::Shares => format!("{PIXELS}, and nil where gaze is lost"),
            Misplacement::OffScreen => format!("check screen.size_px and the calibration, and {PIXELS}"),
            _ => PIXELS.into(),
        };
        Some(format!("{cause}, as at ({x:.2}, {y:.2}): {advice}"))
    }

    fn objects_fault(&self, display: &Display) -> Option<String> {
        let (misplacement, Pixel(x, y)) = self.object_places.fault()?;
        let cause = cause(misplacement, "objects", display);
        let advice = match misplacement {
            Misplacement::OffScreen => format!("check screen.size_px, {PIXELS}, and mark as hidden what is not drawn"),
            _ => PIXELS.into(),
        };
        Some(format!("{cause}, as at ({x:.2}, {y:.2}): {advice}"))
    }

    /// The rest of the faults, each with its text if it stands.
    pub fn faults(&self, played_s: f64, screen: Screen, display: &Display) -> [(Fault, Option<String>); 5] {
        [
            (Fault::ScreenUnset, unset_screen(screen)),
            (Fault::ObjectPlaces, self.objects_fault(display)),
            (Fault::Geometry, self.mirror.fault(display)),
            (Fault::ObjectIds, self.ids.fault()),
            (Fault::ObjectKinds, self.kinds.fault(played_s)),
        ]
    }
}

fn drawn(objects: &[Object]) -> impl Iterator<Item = &Object> {
    objects.iter().filter(|object| object.visibility == Visibility::Drawn)
}

fn cause(misplacement: Misplacement, topic: &str, display: &Display) -> String {
    let [width, height] = display.size_px;
    let what = match misplacement {
        Misplacement::Shares => "look like shares of the screen, such as 0 to 1".into(),
        Misplacement::Degrees => "look like degrees".into(),
        Misplacement::Centred => "seem to count from the screen's centre, as in PsychoPy (whose y runs upwards)".into(),
        Misplacement::OffScreen => format!("are mostly off the screen of {width} × {height} px"),
    };
    format!("{topic}.x and {topic}.y {what}")
}

fn unset_screen(screen: Screen) -> Option<String> {
    let [width, height] = screen.size_px();
    let [px_per_deg, _] = screen.px_per_deg();
    let size = format!("the screen to be {width} × {height} px");
    let degree = format!("a degree to be {px_per_deg} px");
    let (keys, assumed) = match (screen.size_px, screen.px_per_deg) {
        (None, None) => ("screen.size_px and screen.px_per_deg are", format!("{size}, and {degree}")),
        (None, Some(_)) => ("screen.size_px is", size),
        (Some(_), None) => ("screen.px_per_deg is", degree),
        (Some(_), Some(_)) => return None,
    };
    Some(format!("{keys} not set, so outlooks take {assumed}: give this rig's own in the config's [screen]"))
}

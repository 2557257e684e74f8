//! Gaze that follows the objects only when it is turned upside down, because y runs upwards in one of the two.
//!
//! Each look is tried both ways, at (x, y) and at (x, height − y). It tells only if it is on an object one way and
//! not the other. So a task whose objects all lie along the screen's middle row gets no verdict.

use std::collections::VecDeque;

use outlook::{Display, Object};
use units::Pixel;

use super::{Members, drawn};

/// Gaze that has moved this far is a new look, so that one long stare counts once.
const NEW_LOOK_DEG: f64 = 1.0;
const LOOKS: usize = 150;
/// A look this near an object's edge is on it.
const REACH_DEG: f64 = 2.5;
/// A kind with more members than this, such as pellets, is near any gaze, and so shows nothing.
const CROWD: usize = 8;
/// A verdict needs this many looks that fit only upside down, this share of all looks, and this many times as
/// many as fit only upright.
const LEAST_LOOKS: usize = 20;
const LEAST_SHARE: f64 = 0.2;
const MARGIN: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Fits {
    OnlyUpright,
    OnlyUpsideDown,
    BothOrNeither,
}

#[derive(Default)]
pub struct Mirror {
    /// Newest first.
    looks: VecDeque<Fits>,
    last_look: Option<Pixel>,
}

impl Mirror {
    pub fn observe(&mut self, gaze: Pixel, objects: &[Object], members: &Members, display: &Display) {
        let is_new = self.last_look.is_none_or(|last| distance_deg(last, gaze, display) > NEW_LOOK_DEG);
        if !is_new || objects.is_empty() || !display.contains(gaze) {
            return;
        }
        self.last_look = Some(gaze);

        let is_on_an_object = |look: Pixel| {
            drawn(objects).any(|object| {
                let to_edge_deg = distance_deg(object.at, look, display) - object.radius_px / display.px_per_deg[0];
                to_edge_deg < REACH_DEG && members[&object.kind] <= CROWD
            })
        };
        let upside_down = Pixel(gaze.0, display.size_px[1] - gaze.1);
        let fits = match (is_on_an_object(gaze), is_on_an_object(upside_down)) {
            (true, false) => Fits::OnlyUpright,
            (false, true) => Fits::OnlyUpsideDown,
            _ => Fits::BothOrNeither,
        };
        self.looks.truncate(LOOKS - 1);
        self.looks.push_front(fits);
    }

    pub fn fault(&self, display: &Display) -> Option<String> {
        let count = |fits: Fits| self.looks.iter().filter(|&&look| look == fits).count();
        let upside_down = count(Fits::OnlyUpsideDown);
        let is_common = upside_down >= LEAST_LOOKS && upside_down as f64 >= LEAST_SHARE * self.looks.len() as f64;
        if !is_common || upside_down < MARGIN * count(Fits::OnlyUpright) {
            return None;
        }
        let height = display.size_px[1];
        Some(format!(
            "gaze follows the objects only when turned upside down, so gaze.y or objects.y runs upwards: \
             both must run down from the top of the screen, so send {height} − y for that one"
        ))
    }
}

fn distance_deg(Pixel(x, y): Pixel, Pixel(other_x, other_y): Pixel, display: &Display) -> f64 {
    let across_deg = (x - other_x) / display.px_per_deg[0];
    let down_deg = (y - other_y) / display.px_per_deg[1];
    (across_deg * across_deg + down_deg * down_deg).sqrt()
}

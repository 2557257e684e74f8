//! What the rivals know at a frame: the newest gaze, and the objects that are moving.

use gaze::{History, Screen};
use units::GameTime;

use crate::degrees::Degrees;
use crate::{Display, Kind, Visibility, Watcher};

/// The eye's velocity is measured over at least this long.
const VELOCITY_SPAN_S: f64 = 0.045;
/// Faster gaze is in a saccade, which will not go on, and so it counts as still.
const FASTEST_PURSUIT_DEG_PER_S: f32 = 40.0;
/// An object is moving if any running mean of its velocity is above this.
const MOVING_DEG_PER_S: f32 = 0.3;
/// Only this many are kept, the nearest to gaze.
const MOST_MOVERS: usize = 8;

pub struct Clues {
    /// The screen's.
    pub(super) size: Degrees,
    /// The last valid sample stamped at or before the frame, as the tracker reported it.
    pub(super) gaze: Option<Degrees>,
    pub(super) gaze_velocity: Degrees,
    pub(super) movers: Box<[Mover]>,
}

pub(super) struct Mover {
    pub kind: Kind,
    pub at: Degrees,
    pub velocity: Degrees,
}

impl Clues {
    /// For the frame at `t`, which `watcher` has just taken.
    pub fn new(t: GameTime, watcher: &Watcher, history: &History, screen: Screen, display: &Display) -> Self {
        let last_by = |t: GameTime| {
            let [sample, _] = history.around(t);
            sample.map(|sample| (sample.t, display.degrees(screen.pixel(sample.at))))
        };
        let newest = last_by(t);
        let velocity = newest.and_then(|(newest_t, at)| {
            let (earlier_t, earlier_at) = last_by(newest_t + -VELOCITY_SPAN_S)?;
            Some((at - earlier_at) * (1.0 / (newest_t - earlier_t) as f32))
        });
        let pursuit = velocity.filter(|velocity| velocity.length() <= FASTEST_PURSUIT_DEG_PER_S);
        let gaze = newest.map(|(_, at)| at);
        let movers = movers(watcher, gaze.unwrap_or_default(), display);
        Self { size: display.size(), gaze, gaze_velocity: pursuit.unwrap_or_default(), movers }
    }
}

fn movers(watcher: &Watcher, gaze: Degrees, display: &Display) -> Box<[Mover]> {
    let mut movers = Vec::new();
    for track in &watcher.tracks.all {
        let is_moving = track.velocities.iter().any(|velocity| velocity.length() > MOVING_DEG_PER_S);
        let is_shown = track.visibility == Visibility::Drawn && display.contains(display.pixel(track.at));
        if is_moving && is_shown {
            let kind = watcher.learned.kinds.met[track.kind].name.clone();
            movers.push(Mover { kind, at: track.at, velocity: track.velocities[1] });
        }
    }
    movers.sort_by(|a, b| (a.at - gaze).length_squared().total_cmp(&(b.at - gaze).length_squared()));
    movers.truncate(MOST_MOVERS);
    movers.into()
}

//! Puts together the view of one moment of a recording.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use units::GameTime;
use wire::output::{Scene, SceneGaze};
use wire::{FrameBody, Message, ObjectsBody, VERSION};

use super::samples::add_gaze;
use super::tape::{Found, Tape};
use crate::watch::saccades::MOST_SHOWN;
use crate::watch::view::{TRAIL_S, View};

#[derive(Deserialize)]
struct SaccadeId {
    id: u64,
}

#[derive(Deserialize)]
struct SceneFrame {
    frame: Option<IgnoredAny>,
    objects: Option<IgnoredAny>,
}

/// Gives `view` the messages that were on show at `time_s`. `maze` is that of frames which name none.
pub fn fill(view: &mut View, tape: &mut Tape, time_s: f64, maze: &str) -> Result<()> {
    let last_scene = tape.last("scene", time_s);
    let trail_start_s = last_scene.as_ref().map_or(time_s, |scene| scene.time_s) - TRAIL_S;
    let mut shown = tape.back("scene", time_s, |scene| scene.time_s > trail_start_s);
    let mut ids = BTreeSet::new();
    shown.extend(tape.back("saccade", time_s, |found| {
        ids.extend(found.decode().map(|SaccadeId { id }| id));
        ids.len() <= MOST_SHOWN
    }));
    for topic in ["attention", "focus", "status", "outlook"] {
        shown.extend(tape.last(topic, time_s));
    }
    shown.sort_by_key(|found| found.place);
    for found in &shown {
        view.take(&found.record().topic, &found.record().body, found.time_s)?;
    }

    let frames = ["frame", "objects"].into_iter().filter_map(|topic| tape.last(topic, time_s));
    let Some(frame) = frames.max_by_key(|frame| frame.place) else { return Ok(()) };
    match last_scene.filter(|scene| scene.place > frame.place) {
        Some(scene) if has_frame(&scene) => Ok(()),
        Some(_) => show_frame(view, &frame, None, maze),
        None => show_frame(view, &frame, tape.onward("scene", frame.place, ControlFlow::Break), maze),
    }
}

/// A scene has none once play has finished.
fn has_frame(scene: &Found) -> bool {
    scene.decode().is_some_and(|SceneFrame { frame, objects }| frame.or(objects).is_some())
}

/// Shows a frame that no scene had yet. In play that was sent fast, the last scene is far behind a prediction's frame.
/// The gaze that leads up to it is in the `next` scene.
fn show_frame(view: &mut View, found: &Found, next: Option<Found>, maze: &str) -> Result<()> {
    let (frame, objects, frame_t) = match Message::decode(&found.record().topic, &found.record().body) {
        Ok(Message::Frame(frame)) => (Some(FrameBody::from(&frame)), None, frame.t),
        Ok(Message::Objects(objects)) => (None, Some(ObjectsBody::from(&objects)), objects.t),
        _ => return Ok(()),
    };
    let mut gaze = SceneGaze::default();
    if let Some(next) = next {
        add_gaze(&mut gaze, &next, [GameTime(frame_t.0 - TRAIL_S), frame_t]);
    }
    let maze = frame.as_ref().and_then(|frame| frame.maze.clone()).unwrap_or_else(|| maze.into());
    let run = view.run.clone();
    let scene = Scene { v: VERSION, seq: 0, run: &run, frame, objects, maze: &maze, gaze };
    view.take("scene", &wire::encode_body(&scene), found.time_s)
}

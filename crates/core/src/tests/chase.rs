//! A made-up task that is not Pac-Man: the eye follows a prey, and now and then glances at a hunter.

use gaze::{Batch, RawSample, Scale, Screen};
use outlook::Object;
use pacman::Phase;
use units::{GameTime, Label, Pixel};

use crate::attention::Parameters;
use crate::{Input, ObjectsFrame, Settings};

pub const WIDTH_PX: f64 = 1280.0;
pub const HEIGHT_PX: f64 = 720.0;
pub const PX_PER_DEG: f64 = 30.0;
const FRAME_RATE_HZ: f64 = 60.0;
const TRIAL_S: f64 = 7.0;

/// With this task's screen, and no outlook model.
pub fn settings() -> Settings {
    let px_per_deg = Some(Scale::Both(PX_PER_DEG));
    let screen = Screen { size_px: Some([WIDTH_PX, HEIGHT_PX]), px_per_deg, ..Screen::default() };
    Settings { screen, ..Settings::new(Parameters::START) }
}

fn prey(t: f64) -> Pixel {
    Pixel(640.0 + 500.0 * (0.7 * t).sin(), 360.0 + 280.0 * (0.9 * t).cos())
}

fn hunter(t: f64) -> Pixel {
    prey(t - 1.3)
}

/// `None` in a blink.
fn gaze(t: f64) -> Option<Pixel> {
    let Pixel(x, y) = if t % 3.0 < 2.4 { prey(t) } else { hunter(t) };
    (t % 5.0 < 4.85).then(|| Pixel(x + 6.0 * (37.0 * t).sin(), y + 6.0 * (53.0 * t).sin()))
}

pub fn frame(seq: u64) -> ObjectsFrame {
    let t = seq as f64 / FRAME_RATE_HZ;
    let things = [("prey", prey(t)), ("hunter", hunter(t)), ("den", Pixel(200.0, 100.0))];
    let objects = things.map(|(name, at)| Object::new(Label::Text(name.into()), name.into(), at)).into();
    let trial = Label::Number((t / TRIAL_S) as i64);
    ObjectsFrame { seq, t: GameTime(t), trial, phase: Phase::Playing, tag: None, objects }
}

/// Each message with its time, in order. A sample has a message of its own, and comes before a frame of its time.
pub fn play(seconds: f64, gaze_rate_hz: f64) -> Vec<(f64, Input)> {
    let mut messages = Vec::new();
    for number in 0..(seconds * gaze_rate_hz) as u64 {
        let t = number as f64 / gaze_rate_hz;
        let samples = vec![RawSample { t, at: gaze(t), pupil: None }];
        messages.push((t, Input::Gaze(Batch { samples, seq: Some(number), in_game_time: true })));
    }
    let frames = (0..(seconds * FRAME_RATE_HZ) as u64).map(frame);
    messages.extend(frames.map(|frame| (frame.t.0, Input::Objects(frame))));
    messages.sort_by(|a, b| a.0.total_cmp(&b.0));
    messages
}

//! Finds where gaze went after a prediction: in a junction's window, and at each of an outlook's horizons.

use std::ops::ControlFlow;

use gaze::Screen;
use serde::Serialize;
use units::Label;
use wire::output::{Ahead, Attention, Now, Outcome, Outlook, SceneGaze};

use super::rows::apart_deg;
use super::samples::add_gaze;
use super::tape::Tape;

/// A frame tells where gaze was at a horizon if it is no later than this after it.
const LATEST_S: f64 = 0.05;
/// Frame times are sums of fractions, so one that is on the horizon can fall just short of it.
const ROUNDING_S: f64 = 1e-6;

#[derive(Serialize)]
pub struct Horizon {
    s: f64,
    /// The likeliest object, and its chance.
    predicted: Option<(String, f32)>,
    /// `None` if play or gaze had stopped by then.
    then: Option<Then>,
}

#[derive(Serialize)]
struct Then {
    object: Option<String>,
    /// How far gaze was from the outlook's peak.
    error_deg: f64,
}

#[derive(Serialize)]
pub struct Sequel {
    frame_t: f64,
    horizons: Vec<Horizon>,
}

/// The gaze in the window of the last junction's prediction by `time_s`. `None` if the recording lacks its outcome.
pub fn of_junction(tape: &mut Tape, time_s: f64) -> Option<SceneGaze> {
    let found = tape.last("attention", time_s)?;
    let Attention { seq, frame_t, expires_t, .. } = found.decode()?;
    let outcome_place = tape.onward("outcome", found.place, |later| match later.decode() {
        Some(Outcome { attention_seq, .. }) if attention_seq == seq => ControlFlow::Break(later.place),
        _ => ControlFlow::Continue(()),
    })?;
    // Gaze can come a little before its frame, and the last of it is in the scene that follows the outcome.
    let mut gaze = SceneGaze::default();
    if let Some(scene) = tape.last("scene", found.time_s).filter(|scene| scene.place < found.place) {
        add_gaze(&mut gaze, &scene, [frame_t, expires_t]);
    }
    tape.onward("scene", found.place, |scene| {
        add_gaze(&mut gaze, &scene, [frame_t, expires_t]);
        if scene.place > outcome_place { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    Some(gaze)
}

/// Of the last outlook by `time_s`.
pub fn of_outlook(tape: &mut Tape, time_s: f64, screen: &Screen) -> Option<Sequel> {
    let found = tape.last("outlook", time_s)?;
    let outlook: Outlook = found.decode()?;
    let horizon = |ahead: &Ahead| {
        let now = tape.onward("outlook", found.place, |later| {
            let Some(later) = later.decode::<Outlook>() else { return ControlFlow::Continue(()) };
            let elapsed_s = later.frame_t - outlook.frame_t;
            if (0.0..ahead.s - ROUNDING_S).contains(&elapsed_s) {
                return ControlFlow::Continue(());
            }
            ControlFlow::Break((0.0..=ahead.s + LATEST_S).contains(&elapsed_s).then_some(later.now))
        });
        let likeliest = ahead.objects.iter().max_by(|(_, one), (_, other)| one.total_cmp(other));
        Horizon {
            s: ahead.s,
            predicted: likeliest.map(|(id, &chance)| (id.clone(), chance)),
            then: now.flatten().and_then(|now| then(&now, ahead, screen)),
        }
    };
    Some(Sequel { frame_t: outlook.frame_t.0, horizons: outlook.ahead.iter().map(horizon).collect() })
}

fn then(now: &Now, ahead: &Ahead, screen: &Screen) -> Option<Then> {
    let error_deg = apart_deg(screen, now.at_px?, ahead.peak_px);
    Some(Then { object: now.object.as_ref().map(Label::to_string), error_deg })
}

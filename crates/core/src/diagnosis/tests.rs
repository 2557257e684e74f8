//! Simulated play in virtual time, with one thing wrong at a time.

use std::collections::BTreeSet;
use std::sync::Arc;

use gaze::RawSample;
use pacman::Maze;
use units::{Label, Pixel};

use super::*;
use crate::attention::Parameters;
use crate::simulation::{DRIFT, Rig, TRACKER_AHEAD_S};
use crate::{Input, Predictor, Settings, SyncPair};

fn predictor() -> Predictor {
    Predictor::new(Settings::new(Parameters::START), None).unwrap()
}

pub fn rig() -> Rig {
    Rig::new(Arc::default(), Screen::default(), 3, 250.0, 2)
}

fn each_second(seconds: f64, tamper: impl FnMut(f64, Input) -> Vec<Input>) -> Vec<Vec<Warning>> {
    warnings_of(Settings::new(Parameters::START), rig().take_while(|(t, _)| *t < seconds), tamper)
}

/// The warnings that stood at each second, when `tamper` turns each message into those that are sent.
pub fn warnings_of(
    settings: Settings,
    messages: impl IntoIterator<Item = (f64, Input)>,
    mut tamper: impl FnMut(f64, Input) -> Vec<Input>,
) -> Vec<Vec<Warning>> {
    let mut predictor = Predictor::new(settings, None).unwrap();
    let mut stood = Vec::new();
    let mut game_heard_s = None;
    let mut gaze_heard_s = None;
    for (t, message) in messages {
        let now = Arrival::from_seconds(t);
        for message in tamper(t, message) {
            match message {
                Input::Gaze(_) => gaze_heard_s = Some(t),
                _ => game_heard_s = Some(t),
            }
            predictor.handle(now, &message, None, &mut drop).ok();
        }
        if t >= stood.len() as f64 + 1.0 {
            let sockets = Sockets {
                uptime_s: t,
                game_silence_s: game_heard_s.map(|heard_s| t - heard_s),
                gaze_silence_s: gaze_heard_s.map(|heard_s| t - heard_s),
            };
            stood.push(predictor.warnings(now, Some(sockets)));
        }
    }
    stood
}

pub fn with_samples(change: impl Fn(f64, &mut RawSample)) -> impl FnMut(f64, Input) -> Vec<Input> {
    move |t, mut message| {
        if let Input::Gaze(gaze) = &mut message {
            for sample in &mut gaze.samples {
                change(t, sample);
            }
        }
        vec![message]
    }
}

pub fn without(is_dropped: impl Fn(f64, &Input) -> bool) -> impl FnMut(f64, Input) -> Vec<Input> {
    move |t, message| if is_dropped(t, &message) { vec![] } else { vec![message] }
}

pub fn with_pixels(change: impl Fn(Pixel) -> Pixel) -> impl FnMut(f64, Input) -> Vec<Input> {
    with_samples(move |_, sample| sample.at = sample.at.map(&change))
}

fn with_frames(change: impl Fn(&mut Frame)) -> impl FnMut(f64, Input) -> Vec<Input> {
    move |_, mut message| {
        if let Input::Frame(frame) = &mut message {
            change(frame);
        }
        vec![message]
    }
}

/// Sends `pair(t)`, as game time and tracker time, once a second.
fn with_pairs(pair: impl Fn(f64) -> Option<[f64; 2]>) -> impl FnMut(f64, Input) -> Vec<Input> {
    let mut due = 0.0;
    move |t, message| match pair(t).filter(|_| t >= due) {
        Some([game_t, tracker_t]) => {
            due = t + 1.0;
            vec![Input::Sync(SyncPair { game_t: GameTime(game_t), tracker_t: TrackerTime(tracker_t) }), message]
        }
        None => vec![message],
    }
}

/// Asserts that `fault` stood in every second after the first `settling_s`, and returns its last wording.
#[track_caller]
pub fn assert_stands(stood: &[Vec<Warning>], settling_s: usize, fault: Fault, words: &str) -> String {
    let mut text = String::new();
    for (second, warnings) in stood.iter().enumerate().skip(settling_s) {
        let found = warnings.iter().find(|warning| warning.fault == fault && warning.text.contains(words));
        text = found.unwrap_or_else(|| panic!("no {words:?} at {second} s, only {warnings:?}")).text.clone();
    }
    assert!(!text.is_empty());
    text
}

#[track_caller]
pub fn assert_quiet(stood: &[Vec<Warning>]) {
    let texts: BTreeSet<&str> = stood.iter().flatten().map(|warning| warning.text.as_str()).collect();
    assert!(texts.is_empty(), "{texts:?}");
}

/// The numbers that follow `key` in a warning.
fn suggested(text: &str, key: &str) -> Vec<f64> {
    let after = text.split_once(key).unwrap().1;
    let is_in_a_number = |c: char| c.is_ascii_digit() || ".-".contains(c);
    after.split(|c| !is_in_a_number(c)).filter_map(|word| word.parse().ok()).collect()
}

#[test]
fn a_sound_rig_is_never_warned() {
    assert_quiet(&each_second(300.0, with_pairs(|t| Some([t, t + TRACKER_AHEAD_S]))));
    for (x, y) in [(3.0, 3.0), (-3.0, 0.0)] {
        let drifted = |Pixel(left, top)| Pixel(left + 25.0 * (x - DRIFT.x), top + 25.0 * (y - DRIFT.y));
        assert_quiet(&each_second(120.0, with_pixels(drifted)));
    }
}

#[test]
fn a_late_start_a_pause_and_a_look_away_are_normal() {
    let late_frames = without(|t, message| t < 10.0 && !matches!(message, Input::Gaze(_)));
    assert_quiet(&each_second(20.0, late_frames));
    let late_gaze = without(|t, message| t < 2.0 && matches!(message, Input::Gaze(_)));
    assert_quiet(&each_second(20.0, late_gaze));
    let pause = without(|t, _| (10.0..22.0).contains(&t));
    assert_quiet(&each_second(40.0, pause));
    for away in [None, Some(Pixel(-400.0, 20.0))] {
        let look_away = |t, sample: &mut RawSample| {
            if (20.0..26.0).contains(&t) {
                sample.at = away;
            }
        };
        assert_quiet(&each_second(40.0, with_samples(look_away)));
    }
}

#[test]
fn a_replaced_maze_is_not_held_against_the_last_frame() {
    let mut predictor = predictor();
    let (_, first) = rig().next().unwrap();
    let mut rows = Maze::default().rows();
    rows[24] = "#".repeat(28);
    let replacement = Input::Maze { name: Maze::DEFAULT.into(), maze: Maze::try_from(rows).unwrap() };
    predictor.handle(Arrival::default(), &first, None, &mut drop).unwrap();
    predictor.handle(Arrival::default(), &replacement, None, &mut drop).unwrap();
    let later = Arrival::from_seconds(5.0);
    assert_eq!(predictor.warnings(later, None), []);
    predictor.handle(later, &first, None, &mut drop).ok();
    assert_eq!(predictor.warnings(later, None)[0].fault, Fault::Tiles);
}

#[test]
fn a_wrong_unit_is_named() {
    for (factor, words) in
        [(1e3, "not milliseconds"), (1e6, "not microseconds"), (1e9, "not nanoseconds"), (1e-3, "too slowly")]
    {
        let gaze = with_samples(|_, sample| sample.t *= factor);
        assert_stands(&each_second(10.0, gaze), 3, Fault::GazeStamps, words);
        let frames = with_frames(|frame| frame.t.0 *= factor);
        assert_stands(&each_second(10.0, frames), 5, Fault::FrameStamps, words);
    }
    let counted = with_frames(|frame| frame.t.0 *= 60.0);
    assert_stands(&each_second(10.0, counted), 5, Fault::FrameStamps, "60.0 times too fast");
    let pairs = with_pairs(|t| Some([t, (t + TRACKER_AHEAD_S) * 1e3]));
    let text = assert_stands(&each_second(10.0, pairs), 5, Fault::Clocks, "not milliseconds");
    assert!(text.contains("sync.tracker_t"), "{text}");
}

#[test]
fn a_stamp_that_stands_still_is_named() {
    assert_stands(
        &each_second(10.0, with_samples(|_, sample| sample.t = 7.0)),
        2,
        Fault::GazeStamps,
        "gaze.t stands still",
    );
    assert_stands(
        &each_second(12.0, with_frames(|frame| frame.t.0 = 7.0)),
        6,
        Fault::FrameStamps,
        "frame.t stands still",
    );
}

#[test]
fn gaze_on_another_clock_is_named() {
    let pairs = with_pairs(|t| Some([t + 37.0, t + TRACKER_AHEAD_S]));
    assert_stands(&each_second(10.0, pairs), 5, Fault::Clocks, "37.00 s ahead of the frames: sync.game_t");
    let mislabelled = |_, mut message| {
        if let Input::Gaze(gaze) = &mut message {
            gaze.in_game_time = true;
        }
        vec![message]
    };
    assert_stands(&each_second(10.0, mislabelled), 5, Fault::Clocks, "say clock \"tracker\"");
}

#[test]
fn an_old_pair_is_named() {
    let once = || with_pairs(|t| (t < 0.5).then_some([t, t + TRACKER_AHEAD_S]));
    for jump_s in [0.15, 3.0] {
        let mut pairs = once();
        let mut jumped = with_samples(|t, sample| sample.t += if t > 10.0 { jump_s } else { 0.0 });
        let stood = each_second(20.0, |t, message| pairs(t, jumped(t, message).remove(0)));
        assert_quiet(&stood[..9]);
        assert_stands(&stood, 13, Fault::Clocks, "sync pair");
    }
    assert_stands(&each_second(310.0, once()), 302, Fault::Clocks, "s old");
}

#[test]
fn gaze_that_is_lost_or_off_the_maze_is_named() {
    assert_stands(&each_second(20.0, with_samples(|_, sample| sample.at = None)), 6, Fault::GazeCoverage, "all lost");
    let later = with_samples(|t, sample| sample.at = sample.at.filter(|_| t < 10.0));
    assert_stands(&each_second(35.0, later), 24, Fault::GazeCoverage, "all lost");
    let shares = with_pixels(|Pixel(x, y)| Pixel(x / 1920.0, y / 1080.0));
    assert_stands(&each_second(20.0, shares), 6, Fault::GazeCoverage, "does not land on the maze");
}

#[test]
fn a_second_sender_is_named() {
    for every in [1, 40] {
        let idler = |_, message| match &message {
            Input::Frame(frame) if frame.seq % every == 0 => {
                let idle = Frame { trial: Label::Text("yesterday".into()), t: frame.t + 5000.0, ..frame.clone() };
                vec![message, Input::Frame(idle)]
            }
            _ => vec![message],
        };
        assert_stands(&each_second(15.0, idler), 4, Fault::SecondGameSender, "sockets.game");
    }
    let mut other_tracker = with_samples(|_, sample| sample.t += 90.0);
    let both = |t, message: Input| match message {
        Input::Gaze(_) => [other_tracker(t, message.clone()), vec![message]].concat(),
        _ => vec![message],
    };
    assert_stands(&each_second(10.0, both), 1, Fault::SecondGazeSender, "sockets.gaze");
}

#[test]
fn a_wrong_screen_gets_the_values_that_would_fit() {
    for (tile_px, left, top) in [(12.5, 610.0, 140.0), (34.0, 484.0, 0.0), (20.0, 680.0, 220.0), (25.0, 460.0, 140.0)] {
        // Without the simulated tracker's drift, which no fit can tell from the origin.
        let moved = |value: f64, from: f64, drift: f64, to: f64| to + ((value - from) / 25.0 - drift) * tile_px;
        let screen = |Pixel(x, y)| Pixel(moved(x, 610.0, DRIFT.x, left), moved(y, 140.0, DRIFT.y, top));
        let text = assert_stands(&each_second(150.0, with_pixels(screen)), 90, Fault::Geometry, "would fit");
        let origin = suggested(&text, "origin_px");
        assert!((origin[0] - left).abs() < tile_px && (origin[1] - top).abs() < tile_px, "{text}");
        if tile_px != 25.0 {
            assert!((suggested(&text, "tile_px")[0] / tile_px - 1.0).abs() < 0.06, "{text}");
        }
    }
}

#[test]
fn y_that_runs_upwards_and_swapped_axes_are_named() {
    let upwards = with_pixels(|Pixel(x, y)| Pixel(x, 1080.0 - (y - 25.0 * DRIFT.y)));
    let text = assert_stands(&each_second(100.0, upwards), 50, Fault::Geometry, "gaze.y runs upwards");
    assert!((suggested(&text, "send")[0] - 1080.0).abs() < 25.0, "{text}");
    let mirrored = with_pixels(|Pixel(x, y)| Pixel(420.0 + y, x - 420.0));
    assert_stands(&each_second(200.0, mirrored), 150, Fault::GazeUnrelated, "in that order");
}

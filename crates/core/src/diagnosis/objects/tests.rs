//! A made-up chase in virtual time, with one thing wrong at a time.

use outlook::{Object, Visibility};
use pacman::Phase;
use units::{GameTime, Label, Pixel, TrackerTime};

use crate::diagnosis::tests::{assert_quiet, assert_stands, rig, warnings_of, with_pixels, with_samples, without};
use crate::diagnosis::{Fault, Warning};
use crate::tests::chase::{self, HEIGHT_PX, PX_PER_DEG, WIDTH_PX};
use crate::{Input, ObjectsFrame, SyncPair};

/// The warnings that stood at each second. None may speak of Pac-Man's world.
fn each_second(seconds: f64, tamper: impl FnMut(f64, Input) -> Vec<Input>) -> Vec<Vec<Warning>> {
    let stood = warnings_of(chase::settings(), chase::play(seconds, 100.0), tamper);
    for Warning { text, .. } in stood.iter().flatten() {
        assert!(["maze", "tile", "Pac-Man", "frame.t"].iter().all(|word| !text.contains(word)), "{text}");
    }
    stood
}

fn with_frames(change: impl Fn(f64, &mut ObjectsFrame)) -> impl FnMut(f64, Input) -> Vec<Input> {
    move |t, mut message| {
        if let Input::Objects(frame) = &mut message {
            change(t, frame);
        }
        vec![message]
    }
}

fn with_objects(change: impl Fn(u64, &mut Object)) -> impl FnMut(f64, Input) -> Vec<Input> {
    with_frames(move |_, frame| frame.objects.iter_mut().for_each(|object| change(frame.seq, object)))
}

/// Asserts that `fault` stands, and that no other is ever blamed.
#[track_caller]
fn assert_only(stood: &[Vec<Warning>], settling_s: usize, fault: Fault, words: &str) {
    assert_stands(stood, settling_s, fault, words);
    assert!(stood.iter().flatten().all(|warning| warning.fault == fault), "{stood:?}");
}

#[test]
fn a_sound_rig_a_late_start_a_pause_and_a_look_away_are_normal() {
    assert_quiet(&each_second(120.0, |_, message| vec![message]));
    assert_quiet(&each_second(20.0, without(|t, message| t < 10.0 && matches!(message, Input::Objects(_)))));
    assert_quiet(&each_second(40.0, without(|t, _| (10.0..22.0).contains(&t))));
    for away in [None, Some(Pixel(-400.0, 20.0))] {
        let look_away = with_samples(|t, sample| sample.at = if (5.0..11.0).contains(&t) { away } else { sample.at });
        assert_quiet(&each_second(40.0, look_away));
    }
    let frozen = with_frames(|t, frame| {
        if (5.0..35.0).contains(&t) {
            frame.phase = Phase::Frozen;
            frame.t = GameTime(5.0);
        }
    });
    assert_quiet(&each_second(45.0, frozen));
}

#[test]
fn empty_lists_entrances_and_hidden_objects_are_normal() {
    assert_quiet(&each_second(40.0, with_frames(|_, frame| frame.objects.clear())));
    assert_quiet(&each_second(40.0, with_frames(|t, frame| frame.objects.retain(|_| t % 2.0 < 1.0))));
    let entering = |seq, object: &mut Object| object.at.0 -= if seq % 600 < 150 { WIDTH_PX } else { 0.0 };
    assert_quiet(&each_second(60.0, with_objects(entering)));
    let parked = with_objects(|_, object| {
        if &*object.kind != "prey" {
            object.at = Pixel(-999.0, -999.0);
            object.visibility = Visibility::Hidden;
        }
    });
    assert_quiet(&each_second(40.0, parked));
    let short_lived = with_objects(|seq, object| object.id = Label::Text(format!("{}-{}", object.id, seq / 31)));
    assert_quiet(&each_second(40.0, short_lived));
}

#[test]
fn a_screen_that_is_not_set_is_named_with_what_is_assumed() {
    let cases = [
        (false, false, "screen.px_per_deg are not set, so outlooks take the screen to be 1920 × 1080 px, and a degree"),
        (false, true, "screen.size_px is not set, so outlooks take the screen to be 1920 × 1080 px:"),
        (true, false, "screen.px_per_deg is not set, so outlooks take a degree to be 25 px"),
    ];
    for (has_size, has_scale, words) in cases {
        let mut settings = chase::settings();
        settings.screen.size_px.take_if(|_| !has_size);
        settings.screen.px_per_deg.take_if(|_| !has_scale);
        let stood = warnings_of(settings, chase::play(5.0, 100.0), |_, message| vec![message]);
        assert_only(&stood, 0, Fault::ScreenUnset, words);
    }
}

#[test]
fn other_units_are_named_in_gaze_and_in_objects() {
    type Change = fn(Pixel) -> Pixel;
    fn centred(Pixel(x, y): Pixel) -> Pixel {
        Pixel(x - WIDTH_PX / 2.0, HEIGHT_PX / 2.0 - y)
    }
    let cases: [(Change, usize, &str); 5] = [
        (|Pixel(x, y)| Pixel(x / WIDTH_PX, y / HEIGHT_PX), 4, "look like shares"),
        (|Pixel(x, y)| Pixel(x / PX_PER_DEG, y / PX_PER_DEG), 4, "look like degrees"),
        (|at| Pixel(centred(at).0 / PX_PER_DEG, centred(at).1 / PX_PER_DEG), 4, "look like degrees"),
        (centred, 17, "seem to count from the screen's centre"),
        (|Pixel(x, y)| Pixel(x + WIDTH_PX, y), 17, "are mostly off the screen of 1280 × 720 px"),
    ];
    for (change, settling_s, words) in cases {
        let gaze = each_second(30.0, with_pixels(change));
        assert_only(&gaze, settling_s, Fault::GazeCoverage, &format!("gaze.y {words}"));
        let objects = each_second(30.0, with_objects(|_, object| object.at = change(object.at)));
        assert_only(&objects, settling_s, Fault::ObjectPlaces, &format!("objects.y {words}"));
    }
}

#[test]
fn y_that_runs_upwards_in_one_of_the_two_is_named() {
    let mirrored = |Pixel(x, y)| Pixel(x, HEIGHT_PX - y);
    let objects = || with_objects(|_, object| object.at = mirrored(object.at));
    assert_only(&each_second(60.0, with_pixels(mirrored)), 20, Fault::Geometry, "send 720 − y");
    assert_only(&each_second(60.0, objects()), 20, Fault::Geometry, "objects.y runs upwards");
    let mut gaze = with_pixels(mirrored);
    assert_quiet(&each_second(60.0, |t, message| gaze(t, objects()(t, message).remove(0))));
}

#[test]
fn ids_that_follow_nothing_and_too_many_kinds_are_named() {
    let new_ids = with_objects(|seq, object| object.id = Label::Text(format!("{}-{seq}", object.id)));
    assert_only(&each_second(10.0, new_ids), 4, Fault::ObjectIds, "100% of objects.id");
    let with_kinds = |count: i64| {
        with_frames(move |_, frame| {
            let dot = |number| Object::new(Label::Number(number), format!("dot{number}").into(), Pixel(90.0, 360.0));
            frame.objects = (0..count).map(dot).collect();
        })
    };
    assert_quiet(&each_second(3.0, with_kinds(64)));
    assert_only(&each_second(3.0, with_kinds(65)), 0, Fault::ObjectKinds, "more than the 64");

    let new_pictures = with_frames(|t, frame| frame.objects[0].kind = format!("picture{}", t.min(70.0) as u32).into());
    let stood = each_second(135.0, new_pictures);
    assert_quiet(&stood[..60]);
    assert_only(&stood[..120], 64, Fault::ObjectKinds, "such as \"picture");
    assert_quiet(&stood[131..]);
}

#[test]
fn faults_of_time_are_named_by_the_key_of_objects() {
    let in_ms = with_frames(|_, frame| frame.t.0 *= 1e3);
    assert_stands(&each_second(10.0, in_ms), 4, Fault::FrameStamps, "objects.t runs a thousand times too fast");
    let still = with_frames(|_, frame| frame.t.0 = 7.0);
    assert_stands(&each_second(10.0, still), 1, Fault::FrameStamps, "objects.t stands still while the objects move");
    let still_and_empty = with_frames(|_, frame| {
        frame.t.0 = 7.0;
        frame.objects.clear();
    });
    assert_stands(&each_second(20.0, still_and_empty), 16, Fault::FrameStamps, "objects.t stands still");
    let gaze_in_ms = with_samples(|_, sample| sample.t *= 1e3);
    assert_stands(&each_second(10.0, gaze_in_ms), 4, Fault::GazeStamps, "not milliseconds");
    let other_clock = with_samples(|_, sample| sample.t += 37.0);
    assert_only(&each_second(10.0, other_clock), 3, Fault::Clocks, "objects.t's clock");

    let wrong_pairs = |t, mut message| {
        let Input::Gaze(gaze) = &mut message else { return vec![message] };
        gaze.in_game_time = false;
        vec![Input::Sync(SyncPair { game_t: GameTime(t + 37.0), tracker_t: TrackerTime(t) }), message]
    };
    assert_only(&each_second(10.0, wrong_pairs), 3, Fault::Clocks, "when objects.t was");
}

#[test]
fn silence_lost_gaze_and_a_second_sender_are_named() {
    let no_gaze = without(|t, message| t > 5.0 && matches!(message, Input::Gaze(_)));
    assert_only(&each_second(15.0, no_gaze), 9, Fault::GazeSilent, "gone silent");
    let no_frames = without(|t, message| t > 5.0 && matches!(message, Input::Objects(_)));
    assert_only(&each_second(25.0, no_frames), 21, Fault::GameSilent, "gone silent");
    assert_only(&each_second(10.0, with_samples(|_, sample| sample.at = None)), 4, Fault::GazeCoverage, "all lost");
    let twice = |_, message| match &message {
        Input::Objects(frame) => {
            let other = ObjectsFrame { trial: Label::Text("yesterday".into()), t: frame.t + 5000.0, ..frame.clone() };
            vec![message, Input::Objects(other)]
        }
        _ => vec![message],
    };
    assert_only(&each_second(10.0, twice), 1, Fault::SecondGameSender, "sockets.game");
}

#[test]
fn the_faults_of_one_task_end_with_it() {
    let pacman = rig().take_while(|(t, _)| *t < 20.0).filter(|(t, _)| *t >= 10.0);
    let messages = chase::play(10.0, 100.0).into_iter().chain(pacman);
    let stood = warnings_of(chase::settings(), messages, with_objects(|_, object| object.at = Pixel(0.5, 0.5)));
    assert_only(&stood[..9], 4, Fault::ObjectPlaces, "shares");
    assert_quiet(&stood[10..]);
}

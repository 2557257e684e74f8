//! What is read from the eye, and which object it is on.

use super::*;
use crate::degrees::Degrees;
use crate::eye::{Eye, Jumps, Samples};

const GAZE: Pixel = Pixel(600.0, 400.0);

fn right_of_gaze(id: &str, deg: f64) -> Object {
    object(id, id, Pixel(GAZE.0 + deg * DISPLAY.px_per_deg[0], GAZE.1))
}

/// The forecast after half a second of still gaze. `objects` is given the time that is left.
fn after_a_stare(objects: impl Fn(f64) -> Vec<Object>) -> Forecast {
    let mut bench = Bench::new();
    let mut last = None;
    for frames_left in (0..25).rev() {
        let left_s = f64::from(frames_left) * FRAME_S;
        bench.look(1.0 - left_s, Some(GAZE));
        last = bench.show(1.0 - left_s, &objects(left_s));
    }
    last.unwrap()
}

fn looked_at(objects: impl Fn(f64) -> Vec<Object>) -> Option<String> {
    after_a_stare(objects).now.object.map(|(id, _)| id.to_string())
}

#[test]
fn gaze_is_on_the_drawn_object_whose_edge_is_nearest_and_within_reach() {
    assert_eq!(looked_at(|_| vec![right_of_gaze("far", 2.1)]), None);
    assert_eq!(looked_at(|_| vec![right_of_gaze("next", 1.9), right_of_gaze("near", -1.0)]).unwrap(), "near");
    let disc = |id, deg, radius_deg: f64| Object { radius_px: radius_deg * 30.0, ..right_of_gaze(id, deg) };
    assert_eq!(looked_at(|_| vec![right_of_gaze("dot", 1.0), disc("wide", 5.0, 4.5)]).unwrap(), "wide");
    assert_eq!(looked_at(|_| vec![disc("outer", 3.0, 9.0), disc("inner", 0.5, 1.0)]).unwrap(), "inner");
    for visibility in [Visibility::Hidden, Visibility::Hint] {
        let forecast = after_a_stare(|_| vec![Object { visibility, ..right_of_gaze("unseen", 0.0) }]);
        assert!(forecast.now.object.is_none() && forecast.belief.is_empty());
        assert!(forecast.ahead.iter().all(|ahead| ahead.objects.is_empty() && ahead.kinds.is_empty()));
    }
}

#[test]
fn a_still_object_counts_as_a_degree_farther_than_one_that_moves() {
    for (ghost_deg, expected) in [(1.1, "ghost"), (1.3, "pellet")] {
        let passing =
            |left_s: f64| vec![right_of_gaze("pellet", 0.2), right_of_gaze("ghost", ghost_deg + 3.0 * left_s)];
        assert_eq!(looked_at(passing).unwrap(), expected);
    }
}

#[test]
fn an_object_keeps_its_own_kind_beyond_those_that_are_learned() {
    let hundred_kinds =
        |_| (0..100).map(|number| right_of_gaze(&number.to_string(), 99.0 - f64::from(number))).collect();
    let forecast = after_a_stare(hundred_kinds);
    assert_eq!(forecast.now.object, Some((Label::Text("99".into()), "99".into())));
    let Ahead { objects, kinds, .. } = &forecast.ahead[0];
    assert!(objects.len() > 1);
    assert!(objects.iter().map(|(id, _)| id.to_string()).eq(kinds.iter().map(|(kind, _)| kind.to_string())));
}

/// The eye at 2 s, after a jump of 8° at 1.4 s and pursuit at 5° a second since.
fn eye_sampled_at(rate_hz: f64) -> Eye {
    let x_deg = |t: f64| 8.0 * ((t - 1.4) / 0.04).clamp(0.0, 1.0) + 5.0 * (t - 1.44).max(0.0);
    let mut bench = Bench::new();
    for number in 0..=(2.0 * rate_hz) as u32 {
        let t = f64::from(number) / rate_hz;
        bench.look(t, Some(DISPLAY.pixel(Degrees::new(x_deg(t) as f32, 0.0))));
    }
    let samples = Samples { history: &bench.history, screen: Screen::default(), display: DISPLAY };
    let mut jumps = Jumps::default();
    let eyes = (0..=100).map(|frame| jumps.eye_at(GameTime(f64::from(frame) / 50.0), &samples, Degrees::ZERO));
    eyes.collect::<Vec<_>>()[100].unwrap()
}

#[test]
fn one_path_gives_like_cues_at_any_rate() {
    let fastest = eye_sampled_at(2000.0);
    for rate_hz in [20.0, 30.0, 60.0, 250.0, 1000.0, 2000.0] {
        let eye = eye_sampled_at(rate_hz);
        assert!(eye.is_fresh() && eye.lost == [0.0; 2], "{eye:?}");
        assert!((eye.pursuit.x - 5.0).abs() < 0.01, "{eye:?}");
        assert!((eye.since_jump_s - 0.52).abs() < 0.04, "{eye:?}");
        assert!((eye.jumped_from[0].x + 10.8).abs() < 0.1 && eye.jumped_from[1] == Degrees::ZERO, "{eye:?}");
        assert!(eye.path.iter().zip(fastest.path).all(|(&slow, fast)| (slow - fast).length() < 0.01), "{eye:?}");
    }
}

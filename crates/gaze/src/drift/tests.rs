//! A made-up player, who watches a leader that runs round a rectangle.

use std::ops::Range;

use rand::prelude::*;
use rand_pcg::Pcg64;

use super::*;

const PARAMETERS: DriftParameters = DriftParameters { lead: 0.0, memory_s: 20.0, warp: 0.3 };
const SPEED_TILES_PER_S: f64 = 2.4;
/// About half a lap from the leader, the other object is never near it.
const FAR_AHEAD_TILES: f64 = 40.0;
const ORIGIN: Point = Point::new(0.0, 0.0);

/// The place and heading after so many tiles, on a loop 25 wide and 18 high.
fn lap(tiles: f64) -> (Point, Point) {
    let sides = [(25.0, 1.0, 0.0), (18.0, 0.0, 1.0), (25.0, -1.0, 0.0), (18.0, 0.0, -1.0)];
    let mut left = tiles.rem_euclid(86.0);
    let mut corner = Point::new(1.0, 6.0);
    for (length, x, y) in sides {
        let heading = Point::new(x, y);
        if left <= length {
            return (corner + heading * left, heading);
        }
        corner = corner + heading * length;
        left -= length;
    }
    unreachable!("the sides add up to the loop")
}

struct Moment {
    leader: Point,
    heading: Point,
    other: Point,
}

/// Plays some seconds, with another object so many tiles ahead. Returns the estimate after each glimpse.
fn play(
    drift: &mut Drift,
    seconds: Range<u32>,
    other_ahead_tiles: f64,
    mut measured: impl FnMut(&Moment) -> Point,
) -> Vec<DriftEstimate> {
    let mut estimates = Vec::new();
    for step in seconds.start * 10..seconds.end * 10 {
        let t = GameTime(f64::from(step) / 10.0);
        let (leader, heading) = lap(SPEED_TILES_PER_S * t.0);
        let other = lap(SPEED_TILES_PER_S * t.0 + other_ahead_tiles).0;
        let at = measured(&Moment { leader, heading, other });
        let glimpse = Glimpse { start: t, end: t, at, seconds: 0.1 };
        let scene = Scene::new(leader, heading, [Object { at: other, log_weight: 0.0 }]);
        drift.observe(glimpse, scene, &PARAMETERS);
        drift.revise(&PARAMETERS);
        estimates.push(drift.estimate());
    }
    estimates
}

/// Fixations of 0.4 s, of which 60% are near the leader.
fn usual_gaze(seed: u64, error: Point) -> impl FnMut(&Moment) -> Point {
    let mut rng = Pcg64::seed_from_u64(seed);
    let mut glimpses = 0;
    let mut scatter = ORIGIN;
    move |moment| {
        if glimpses % 4 == 0 {
            let reach = if rng.random_bool(0.6) { 1.5 } else { 12.0 };
            scatter = Point::new(rng.random_range(-reach..reach), rng.random_range(-reach..reach));
        }
        glimpses += 1;
        moment.leader + scatter + error
    }
}

fn after_usual_play(seconds: u32, error: Point) -> Drift {
    let mut drift = Drift::default();
    play(&mut drift, 0..seconds, FAR_AHEAD_TILES, usual_gaze(0, error));
    drift
}

fn worst_error(estimates: &[DriftEstimate], truth: Point) -> f64 {
    estimates.iter().map(|estimate| (estimate.offset - truth).length()).fold(0.0, f64::max)
}

#[test]
fn it_settles_in_seconds() {
    let truth = Point::new(3.0, -2.0);
    assert!(!Drift::default().estimate().is_settled());
    let early = after_usual_play(6, truth).estimate();
    assert!(early.is_settled() && worst_error(&[early], truth) < 0.8);
    assert!(worst_error(&[after_usual_play(90, truth).estimate()], truth) < 0.4);
}

#[test]
fn a_recalibration_is_followed_within_fifteen_seconds_wherever_it_comes() {
    for truth in [Point::new(-2.0, 1.5), Point::new(0.0, 4.0), Point::new(8.0, -6.0)] {
        for start in (40..76).step_by(3) {
            let mut drift = after_usual_play(start, ORIGIN);
            play(&mut drift, start..start + 15, FAR_AHEAD_TILES, usual_gaze(start.into(), truth));
            assert!(worst_error(&[drift.estimate()], truth) < 1.0, "{truth:?} at {start} s");
        }
    }
}

#[test]
fn following_another_object_is_not_drift() {
    let truth = Point::new(1.0, -1.0);
    for other_ahead_tiles in [-6.0, -4.0, -2.0, 2.0, 3.0, 8.0] {
        for usual_s in [0, 40] {
            let mut drift = after_usual_play(usual_s, truth);
            let estimates = play(&mut drift, usual_s..usual_s + 60, other_ahead_tiles, |moment| moment.other + truth);
            // From a cold start, only the first corner shows which of the two is followed.
            let judged = if usual_s == 0 { &estimates[150..] } else { &estimates[..] };
            assert!(worst_error(judged, truth) < 0.6, "{other_ahead_tiles} ahead, after {usual_s} s");
        }
    }
}

#[test]
fn neither_a_stare_nor_looking_far_ahead_is_drift() {
    let habits: [fn(&Moment) -> Point; 3] =
        [|_| Point::new(14.0, 15.0), |_| Point::new(20.0, 8.5), |moment| moment.leader + moment.heading * 5.0];
    for habit in habits {
        let mut drift = after_usual_play(40, ORIGIN);
        assert!(worst_error(&play(&mut drift, 40..80, FAR_AHEAD_TILES, habit), ORIGIN) < 0.8);
    }
}

#[test]
fn a_jump_that_is_not_yet_proven_unsettles_the_estimate() {
    // The leader starts its longest side at 36 s.
    let mut drift = after_usual_play(36, ORIGIN);
    play(&mut drift, 36..42, FAR_AHEAD_TILES, |moment| moment.leader + Point::new(0.0, 5.0));
    assert!(!drift.estimate().is_settled() && worst_error(&[drift.estimate()], ORIGIN) < 0.5);
}

#[test]
fn a_span_excluded_afterwards_is_unlearned() {
    let mut drift = after_usual_play(30, Point::new(1.0, 1.0));
    let before = drift.estimate().offset;
    play(&mut drift, 30..33, FAR_AHEAD_TILES, usual_gaze(1, Point::new(2.0, 2.0)));
    assert!(worst_error(&[drift.estimate()], before) > 0.05);
    drift.exclude([GameTime(30.0), GameTime(33.0)], &PARAMETERS);
    assert!(worst_error(&[drift.estimate()], before) < 0.02);
}

#[test]
fn an_anchor_is_exact_and_then_fades() {
    let mut drift = after_usual_play(30, ORIGIN);
    let target = Point::new(20.0, 9.0);
    let error = Point::new(0.7, 0.0);
    drift.anchor(target + error, target);
    assert!((drift.estimate().at(target) - error).length() < 1e-9 && drift.estimate().is_settled());
    play(&mut drift, 30..130, FAR_AHEAD_TILES, usual_gaze(2, ORIGIN));
    assert!(drift.estimate().at(target).length() < 0.4);
}

#[test]
fn a_stretched_and_sheared_calibration_is_learned() {
    let error = |place: Point| Point::new(1.0 + 0.06 * place.x - 0.04 * place.y, -0.05 * place.y);
    let mut rng = Pcg64::seed_from_u64(1);
    let mut drift = Drift::default();
    play(&mut drift, 0..300, FAR_AHEAD_TILES, |moment| {
        moment.leader + error(moment.leader) + Point::new(rng.random_range(-1.0..1.0), rng.random_range(-1.0..1.0))
    });
    for corner in [Point::new(1.0, 6.0), Point::new(26.0, 6.0), Point::new(1.0, 24.0), Point::new(26.0, 24.0)] {
        assert!((drift.estimate().remove(corner + error(corner)) - corner).length() < 0.3);
    }
}

//! Two made-up clocks, whose messages come with random delays.

use rand::prelude::*;

use super::*;

/// Runs both streams at 100 Hz with random delays, and returns the error of the map at each step.
fn errors(
    clocks: &mut Clocks,
    seconds: std::ops::Range<u32>,
    game: impl Fn(f64) -> f64,
    tracker: impl Fn(f64) -> f64,
) -> Vec<f64> {
    let mut rng = rand_pcg::Pcg64::seed_from_u64(3);
    let mut errors_s = Vec::new();
    for step in seconds.start * 100..seconds.end * 100 {
        let now = f64::from(step) / 100.0;
        let mut arrival = || Arrival::from_seconds(now + 0.001 + 0.008 * rng.random::<f64>().powi(2));
        clocks.observe_game(GameTime(game(now)), arrival());
        clocks.observe_tracker(TrackerTime(tracker(now)), arrival());
        let mapped = clocks.to_game(TrackerTime(tracker(now))).unwrap();
        errors_s.push((mapped.0 - game(now)).abs());
    }
    errors_s
}

fn worst(errors: &[f64]) -> f64 {
    errors.iter().copied().fold(0.0, f64::max)
}

#[test]
fn arrivals_give_the_offset_and_follow_skew() {
    let mut clocks = Clocks::default();
    let errors = errors(&mut clocks, 0..900, |now| now - 40.0, |now| 5000.0 + now * 1.0002);
    assert!(worst(&errors[100..]) < 2.5e-3 && worst(&errors[6000..]) < 3e-4, "{}", worst(&errors[6000..]));
    let back = clocks.to_tracker(GameTime(860.0)).unwrap();
    assert!((back.0 - 5900.18).abs() < 3e-4);
}

#[test]
fn a_jump_or_a_restart_of_either_clock_is_followed() {
    for (game_jump, tracker_jump) in [(0.0, -5000.0), (0.0, 77.0), (0.0, -0.4), (-30.0, 0.0), (0.3, 0.0), (-0.3, 0.0)] {
        let mut clocks = Clocks::default();
        errors(&mut clocks, 0..30, |now| now, |now| 5000.0 + now);
        let errors = errors(&mut clocks, 30..40, |now| now + game_jump, |now| 5000.0 + now + tracker_jump);
        assert!(worst(&errors[120..]) < 1e-3, "{game_jump} {tracker_jump}");
    }
}

#[test]
fn a_backlog_and_stale_stamps_leave_the_map_alone() {
    let mut clocks = Clocks::default();
    errors(&mut clocks, 0..30, |now| now, |now| 5000.0 + now);
    for stamp in [5029.9, 5029.5, 5029.9, 5030.0, 5031.0, 5032.0] {
        let arrival_s = if stamp < 5030.0 { 30.0 } else { 30.9 + (stamp - 5030.0) * 0.6 };
        clocks.observe_tracker(TrackerTime(stamp), Arrival::from_seconds(arrival_s));
        assert!((clocks.to_game(TrackerTime(stamp)).unwrap().0 - (stamp - 5000.0)).abs() < 1e-3);
    }
}

#[test]
fn sync_pairs_win_until_a_clock_restarts() {
    let mut clocks = Clocks::default();
    clocks.sync(GameTime(0.25), TrackerTime(5000.0));
    let with_pair = errors(&mut clocks, 0..30, |now| now, |now| 5000.0 + now);
    assert!((with_pair[2999] - 0.25).abs() < 1e-9);
    clocks.sync(GameTime(30.253), TrackerTime(5030.0));
    assert!((clocks.to_game(TrackerTime(5060.0)).unwrap().0 - 60.256).abs() < 1e-9);
    let after_restart = errors(&mut clocks, 30..35, |now| now, |now| now - 30.0);
    assert!(worst(&after_restart[100..]) < 1e-3);
}

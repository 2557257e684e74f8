//! No prediction may use gaze stamped after its frame, however early that gaze comes.

use gaze::{DriftChange, Fixation};
use units::Pixel;

use super::*;

/// Simulated play with each sample in a message of its own, in game time and in the order of its stamps.
pub fn in_order(seed: u64) -> Vec<(f64, Input)> {
    let rig = Rig::new(Arc::default(), Screen::default(), seed, 250.0, 1);
    let mut messages: Vec<(f64, Input)> = rig.take_while(|(t, _)| *t < 40.0).collect();
    for (t, message) in &mut messages {
        if let Input::Gaze(gaze) = message {
            // Just after any frame of the same time.
            *t += 1e-6;
            gaze.samples[0].t = *t;
            gaze.in_game_time = true;
        }
    }
    messages
}

/// Holds each frame back by the next of `delays_s`. Frames keep their own order.
pub fn with_late_frames(mut messages: Vec<(f64, Input)>, delays_s: &[f64]) -> Vec<(f64, Input)> {
    let frames = messages.iter_mut().filter(|(_, message)| !matches!(message, Input::Gaze(_)));
    let mut last_arrival = 0.0;
    for ((arrival, _), delay_s) in frames.zip(delays_s.iter().cycle()) {
        last_arrival = f64::max(last_arrival, *arrival + delay_s);
        *arrival = last_arrival;
    }
    messages.sort_by(|a, b| a.0.total_cmp(&b.0));
    messages
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(12))]

    #[test]
    fn no_output_changes_when_later_gaze_overtakes_a_frame(
        seed in 0..1000u64,
        delays_s in prop::collection::vec(prop_oneof![Just(0.0), 0.0..0.05, 0.0..2.0], 1..200),
    ) {
        let messages = in_order(seed);
        let mut prompt = Run::new();
        let mut late = Run::new();
        prompt.play(&messages).story();
        late.play(&with_late_frames(messages, &delays_s)).story();
        prop_assert!(prompt.attentions().iter().filter(|attention| attention.gaze_ok).count() > 5);
        prop_assert!(prompt.attentions() == late.attentions());
        prop_assert!(prompt.outcomes() == late.outcomes());
    }
}

#[test]
fn an_anchor_waits_for_a_frame_that_is_later_than_its_gaze() {
    let mut run = Run::new();
    let Pixel(x, y) = run.predictor.settings().screen.pixel(Tile::new(6, 6).centre());
    let fixation = Fixation { at_px: Pixel(x - 50.0, y), start: GameTime(100.5), end: GameTime(100.9) };
    run.give(Input::Drift(DriftChange { mode: Some(gaze::DriftMode::Frozen), ..DriftChange::default() }));
    run.walk(&CROSSING[..1]).look(100.5, 0.5);
    run.give(Input::Drift(DriftChange { anchor: Some(fixation), ..DriftChange::default() }));
    run.walk(&[[5, 6], [4, 6], [5, 6]]);
    let drifts: Vec<units::Point> = run.attentions().iter().map(|attention| attention.drift).collect();
    assert_eq!(drifts, [units::Point::new(0.0, 0.0), units::Point::new(2.0, 0.0)]);
}

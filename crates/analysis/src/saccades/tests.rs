//! Traces whose scores can be worked out by hand. Gaze is at 1000 Hz, so a sample's place is its time in milliseconds.

use files::joined::Conditions;
use files::sitting::Movement;
use landing::Phase;
use units::{GameTime, Point};

use super::judge::Judge;
use super::trace::{End, Message, Sample, Trace};
use super::{Played, Scores, Truth};
use crate::outlooks::Selection;

fn seconds(ms: usize) -> f64 {
    ms as f64 / 1000.0
}

/// Six seconds, with a saccade of 8° to the right at an even 200°/s from each of `onsets_ms`.
fn trace(onsets_ms: &[usize]) -> Trace {
    let sample = |ms: usize| {
        let x = onsets_ms.iter().map(|&onset| 0.2 * ms.saturating_sub(onset).min(40) as f64).sum();
        let is_flying = onsets_ms.iter().any(|&onset| (onset..=onset + 40).contains(&ms));
        let label = Some(if is_flying { Movement::Saccade } else { Movement::Fixation });
        Sample { s: seconds(ms), t: GameTime(seconds(ms)), at: Some(Point::new(x, 0.0)), label, ..Sample::default() }
    };
    Trace { samples: (0..6000).map(sample).collect(), frames: Vec::new(), messages: vec![Vec::new()] }
}

fn flight(id: u64, ms: usize, x: f64, end_ms: usize) -> Message {
    let end = End { s: seconds(end_ms), at: Point::new(x, 0.0), sd: Point::new(1.0, 0.1), object: None };
    Message { s: seconds(ms), id, phase: Phase::Flight, end: Some(end) }
}

fn lost(id: u64, ms: usize) -> Message {
    Message { s: seconds(ms), id, phase: Phase::Lost, end: None }
}

fn score(mut trace: Trace, truth: Truth) -> Scores {
    trace.measure_periods();
    let mut played = Played::new(String::new(), truth);
    let judge = Judge { conditions: &Conditions::default(), needs_trial: false, has_fixation_labels: true };
    judge.judge(&trace, 0..trace.samples.len(), &mut played);
    Scores::new(&[played], Selection::All)
}

#[track_caller]
fn assert_near(value: f64, expected: f64) {
    assert!((value - expected).abs() < 1e-9, "{value} is not {expected}");
}

#[test]
fn each_stage_is_scored_by_the_newest_message_and_a_lost_saccade_where_the_eye_is() {
    let mut trace = trace(&[1000]);
    trace.messages[0] =
        vec![flight(1, 1004, 5.0, 1030), flight(1, 1020, 7.0, 1043), flight(1, 1021, 8.0, 1040), lost(1, 1025)];
    let scores = score(trace, Truth::Labels);
    for (stage, [own, eye, twice]) in scores.stages.iter().zip([[3.0, 6.0, 4.0], [1.0, 4.0, 0.0], [2.0, 2.0, 4.0]]) {
        assert_near(stage.median_error_deg.value, own);
        assert_near(stage.other(0).median_error_deg.value, eye);
        assert_near(stage.other(0).ratio.value, own / eye);
        assert_near(stage.other(1).median_error_deg.value, twice);
    }
    let [quarter, half, three_quarters] = &scores.stages[..] else { panic!("there are three stages") };
    assert_eq!([quarter.coverage.value, half.coverage.value, three_quarters.predicted.value], [0.0, 1.0, 0.0]);
    assert_near(quarter.median_end_error_s.value, 0.01);
    assert_near(quarter.median_end_bias_s.value, -0.01);
    assert_near(scores.coverage.value, 2.0 / 3.0);
}

#[test]
fn a_detection_is_found_false_or_excused_by_its_time() {
    let mut trace = trace(&[1000, 2000, 3000, 4000]);
    trace.samples[5000].at = None;
    // Found early, too early, found on its last sample, too late; then false twice, and excused by the loss.
    let times_ms = [990, 1989, 3040, 4080, 4081, 4849, 4850];
    trace.messages[0] = (0..).zip(times_ms).map(|(id, ms)| flight(id, ms, 0.0, ms)).collect();
    trace.messages[0].insert(5, lost(4, 4090));
    let scores = score(trace, Truth::Labels);
    let detector = &scores.detection[0].scores;
    assert_eq!((scores.scored, detector.found.value), (4, 0.5));
    assert_eq!((detector.false_alarms, detector.false_called_lost), (2, 1));
    assert_near(detector.false_per_minute.value, 2.0 / (5.999 / 60.0));
}

#[test]
fn the_threshold_fires_once_for_a_burst_of_spikes_and_not_where_nobody_labelled() {
    let mut trace = trace(&[1000]);
    for ms in [2000, 2010, 2020, 2100, 5000] {
        trace.samples[ms].at = Some(Point::new(9.0, 0.0));
    }
    trace.samples[4000..].iter_mut().for_each(|sample| sample.label = None);
    let scores = score(trace, Truth::Labels);
    let threshold = &scores.detection[1].scores;
    // 110°/s over 4 ms is 0.44°, which takes three steps of 0.2°.
    assert_near(threshold.median_delay_s.value, 0.003);
    assert_eq!((threshold.found.value, threshold.false_alarms), (1.0, 2));
    assert_near(scores.minutes, 4.0 / 60.0);
}

#[test]
fn the_speed_rule_scores_neither_spikes_nor_wobble_nor_the_edge_of_a_blink() {
    let mut trace = trace(&[1000, 1070, 3000]);
    trace.samples[2000].at = Some(Point::new(30.0, 0.0));
    trace.samples[3060].at = None;
    trace.measure_periods();
    let found: Vec<_> =
        Truth::SpeedRule.saccades(&trace).iter().map(|one| (one.first, one.last, one.is_clear)).collect();
    // A sample beyond each end, the span of 4 ms still holds one step, and that is 50°/s.
    assert_eq!(found, [(999, 1041, true), (1069, 1111, false), (2999, 3041, false)]);
    assert_eq!(score(trace, Truth::SpeedRule).scored, 1);
}

//! The detector on simulated gaze. `tests/test_eval_saccades.py` scores it on people's.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::*;

const ONSET_S: f64 = 1.0;
const DURATION_S: f64 = 0.04;
const RATES_HZ: [f64; 5] = [200.0, 250.0, 500.0, 1000.0, 2000.0];

/// A saccade of 8° to the right.
fn saccade(s: f64) -> f64 {
    let p = ((s - ONSET_S) / DURATION_S).clamp(0.0, 1.0);
    8.0 * p * p * (3.0 - 2.0 * p)
}

/// Each change but `Flew` in 2 s of gaze, with its time and the saccade as it then was.
fn changes(
    rate_hz: f64,
    noise_deg: f64,
    stamp: fn(f64) -> f64,
    x: impl Fn(f64) -> Option<f64>,
) -> Vec<(Change, f64, Option<Saccade>)> {
    let mut rng = Pcg64::seed_from_u64(1);
    let mut noise = || noise_deg * (0..3).map(|_| rng.random_range(-1.0..1.0)).sum::<f64>();
    let mut detector = Detector::default();
    let mut changes = Vec::new();
    for index in 0..(2.0 * rate_hz) as u32 {
        let s = f64::from(index) / rate_hz;
        let at = x(s).map(|x| Point::new(x + noise(), noise()));
        let change = detector.push(stamp(s), at, &SaccadeSettings::default());
        if let Some(change) = change.filter(|&change| change != Change::Flew) {
            changes.push((change, s, detector.saccade().cloned()));
        }
    }
    changes
}

fn kinds(rate_hz: f64, x: impl Fn(f64) -> Option<f64>) -> Vec<Change> {
    changes(rate_hz, 0.02, |s| s, x).into_iter().map(|(change, ..)| change).collect()
}

#[test]
fn a_saccade_is_found_early_and_measured_at_any_rate() {
    let whole_ms: fn(f64) -> f64 = |s| (s * 1000.0 + 1e-6).floor() / 1000.0;
    let exact: fn(f64) -> f64 = |s| s;
    for (rate_hz, stamp) in RATES_HZ.map(|rate_hz| (rate_hz, exact)).into_iter().chain([(2000.0, whole_ms)]) {
        let found = changes(rate_hz, 0.02, stamp, |s| Some(saccade(s)));
        let [(Change::Started, detected_s, _), (Change::Landed, _, Some(landed))] = &found[..] else {
            panic!("{rate_hz}: {found:?}")
        };
        assert!(detected_s - ONSET_S < 0.0055 + 1.2 / rate_hz, "{rate_hz}: {detected_s}");
        assert!((landed.onset_s - ONSET_S).abs() < 0.003, "{rate_hz}: {landed:?}");
        assert!((landed.end_s.unwrap() - ONSET_S - DURATION_S).abs() < 0.0051, "{rate_hz}: {landed:?}");
        assert!((landed.amplitude_deg() - 8.0).abs() < 0.2, "{rate_hz}: {landed:?}");
        assert!((landed.peak_deg_per_s - 300.0).abs() < 20.0, "{rate_hz}: {landed:?}");
    }
}

#[test]
fn slow_gaze_shows_no_saccade() {
    for rate_hz in [30.0, 60.0, 120.0, 150.0] {
        assert_eq!(kinds(rate_hz, |s| Some(saccade(s))), []);
    }
    // Nor do samples that share their batch's stamp.
    assert!(changes(1000.0, 0.02, |s| (s * 60.0).floor() / 60.0, |s| Some(saccade(s))).is_empty());
}

#[test]
fn spikes_jumps_and_pursuit_are_no_saccades() {
    for rate_hz in RATES_HZ {
        for samples in [1.0, 2.0, 5.0] {
            let is_in_spike = |s: f64| ((s + 1e-6) % 0.3) * rate_hz < samples;
            assert_eq!(kinds(rate_hz, |s| Some(3.0 * f64::from(is_in_spike(s)))), [], "{rate_hz} {samples}");
        }
        assert_eq!(kinds(rate_hz, |s| Some(5.0 * f64::from(s > 1.0))), [], "{rate_hz}");
        assert_eq!(kinds(rate_hz, |s| Some(30.0 * s)), [], "{rate_hz}");
    }
}

#[test]
fn the_threshold_follows_the_noise() {
    for rate_hz in RATES_HZ {
        assert!(changes(rate_hz, 0.2, |s| s, |_| Some(0.0)).is_empty(), "{rate_hz}");
        let found = changes(rate_hz, 0.08, |s| s, |s| Some(saccade(s)));
        assert!(matches!(found[..], [(Change::Started, ..), (Change::Landed, ..)]), "{rate_hz}: {found:?}");
    }
}

#[test]
fn the_wobble_after_landing_is_no_second_saccade() {
    let wobble = |s: f64| {
        let since_s = (s - ONSET_S - DURATION_S).max(0.0);
        -1.2 * (-since_s / 0.015).exp() * (since_s * 250.0).sin()
    };
    for rate_hz in RATES_HZ {
        assert_eq!(kinds(rate_hz, |s| Some(saccade(s) + wobble(s))), [Change::Started, Change::Landed], "{rate_hz}");
    }
}

#[test]
fn a_blink_is_lost_and_its_reopening_starts_nothing() {
    // The lid drags gaze away, hides it for 0.15 s, and lets it come back.
    let blink = |s: f64| (!(1.02..1.17).contains(&s)).then(|| saccade(s) - saccade(s - 0.16));
    for rate_hz in RATES_HZ {
        let found = changes(rate_hz, 0.02, |s| s, blink);
        let [(Change::Started, ..), (Change::Lost, lost_s, _)] = found[..] else { panic!("{rate_hz}: {found:?}") };
        assert!(lost_s < 1.035, "{rate_hz}: {lost_s}");
    }
}

#[test]
fn a_lost_sample_or_a_spike_in_flight_does_not_end_it() {
    let is_struck = |s: f64| (s - 1.02).abs() < 1e-6;
    let lost = |s: f64| (!is_struck(s)).then(|| saccade(s));
    let spiked = |s: f64| Some(saccade(s) - f64::from(is_struck(s)) * 1.1);
    for found in [changes(500.0, 0.02, |s| s, lost), changes(500.0, 0.02, |s| s, spiked)] {
        let [(Change::Started, ..), (Change::Landed, _, Some(landed))] = &found[..] else { panic!("{found:?}") };
        assert!((landed.amplitude_deg() - 8.0).abs() < 0.2, "{landed:?}");
    }
}

#[test]
fn a_clock_that_goes_back_in_flight_loses_the_saccade() {
    let found = changes(1000.0, 0.02, |s| if s < 1.02 { s + 100.0 } else { s }, |s| Some(saccade(s)));
    assert!(matches!(found[..], [(Change::Started, ..), (Change::Lost, ..)]), "{found:?}");
}

//! Whether a file's gaze is fast enough to show saccades, as the detector judges it.

use gaze::{Detector, SLOWEST_HZ, SaccadeSettings};
use predictor::Input;

use crate::session::Step;

/// A few dropped samples slow any tracker now and then. Less slow gaze than this share is not worth a word.
const NOTABLE_SHARE: f64 = 0.05;

#[derive(Default)]
pub struct GazeRate {
    /// It is told the samples' times alone.
    detector: Detector,
    last_t: Option<f64>,
    /// How long gaze has been fast enough, and how long too slow. Pauses count as neither.
    fast_s: f64,
    slow_s: f64,
    slow_samples: u64,
}

impl GazeRate {
    pub fn observe(&mut self, step: &Step) {
        let Step::Input(_, Input::Gaze(batch)) = step else { return };
        for sample in &batch.samples {
            self.add(sample.t);
        }
    }

    /// Takes a sample's time, in seconds.
    pub fn add(&mut self, t: f64) {
        self.detector.push(t, None, &SaccadeSettings::default());
        let last_t = self.last_t.replace(t).filter(|&last_t| last_t < t);
        let (Some(last_t), Some(period_s)) = (last_t, self.detector.trail().period_s()) else { return };
        if self.detector.is_fast_enough() {
            self.fast_s += period_s.min(t - last_t);
        } else {
            self.slow_s += period_s;
            self.slow_samples += 1;
        }
    }

    /// Whether any of it can show saccades.
    pub fn shows_saccades(&self) -> bool {
        self.fast_s > 0.0
    }

    /// Why it shows no saccades, or none for some of the time.
    pub fn shortfall(&self) -> Option<String> {
        if self.slow_samples == 0 {
            return (!self.shows_saccades()).then(|| "there is too little gaze to show saccades".into());
        }
        let rate_hz = self.slow_samples as f64 / self.slow_s;
        let too_slow = format!("gaze comes at {rate_hz:.0} Hz, and saccades need {SLOWEST_HZ} Hz or more");
        if !self.shows_saccades() {
            return Some(too_slow);
        }
        let slow_share = self.slow_s / (self.slow_s + self.fast_s);
        (slow_share >= NOTABLE_SHARE).then(|| format!("for {:.0}% of the time {too_slow}", 100.0 * slow_share))
    }
}

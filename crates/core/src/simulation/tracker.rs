//! A simulated eye tracker, which samples at a steady rate, on a clock of its own, and sends batches.

use gaze::{Batch, RawSample};
use units::Pixel;

use super::TRACKER_AHEAD_S;

/// The pupil's size while the eye is open, in the tracker's own units.
const OPEN_PUPIL: f64 = 1500.0;

pub struct Tracker {
    rate_hz: f64,
    samples_per_batch: u64,
    samples_sent: u64,
}

impl Tracker {
    pub fn new(rate_hz: f64, samples_per_batch: u64) -> Self {
        Self { rate_hz, samples_per_batch, samples_sent: 0 }
    }

    /// The game time of the next batch, which is sent with its last sample.
    pub fn batch_due_s(&self) -> f64 {
        self.sample_time_s(self.samples_sent + self.samples_per_batch - 1)
    }

    /// `gaze` gives the eye's place at a game time, or `None` in a blink.
    pub fn next_batch(&mut self, mut gaze: impl FnMut(f64) -> Option<Pixel>) -> Batch {
        let first = self.samples_sent;
        self.samples_sent += self.samples_per_batch;
        let mut samples = Vec::new();
        for number in first..self.samples_sent {
            let game_s = self.sample_time_s(number);
            let at = gaze(game_s);
            let pupil = if at.is_some() { OPEN_PUPIL } else { 0.0 };
            samples.push(RawSample { t: game_s + TRACKER_AHEAD_S, at, pupil: Some(pupil) });
        }
        Batch { samples, seq: Some(first / self.samples_per_batch), in_game_time: false }
    }

    fn sample_time_s(&self, number: u64) -> f64 {
        number as f64 / self.rate_hz
    }
}

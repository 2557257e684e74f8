//! The person's own main sequence (Bahill, Clark and Stark, 1975), learned from each saccade that comes to rest.
//!
//! A saccade of amplitude A is set against a standard one, in four ways:
//!
//! ```text
//! speed       ln(peak speed / (600°/s · (1 − exp(−A / 8°))))
//! duration    ln(duration / (21 ms + 2.2 ms · A))                (Carpenter, 1988)
//! skew        the share of A covered at peak speed, less ½
//! overshoot   how far past its resting place it ended, over √A
//! ```
//!
//! Each has two running means, to which a saccade counts by 1 − w and w, with w = A / (A + 5°). So one describes small
//! saccades and the other large ones. They start at 0, and remember about a hundred saccades.

use gaze::{Detector, Saccade};
use units::Point;

/// A saccade's landing is the mean of gaze between these times after its end, when the wobble has died down.
pub const REST_S: [f64; 2] = [0.016, 0.032];
/// A smaller saccade is mostly the tracker's noise.
const SMALLEST_DEG: f64 = 1.0;
/// A mean starts with the weight of this many saccades, and never has more than that.
const PRIOR_SACCADES: f64 = 2.0;
const MOST_SACCADES: f64 = 100.0;

/// A saccade, and where the eye then rested.
#[derive(Clone, Debug)]
pub struct Rested {
    pub saccade: Saccade,
    pub at: Point,
}

impl Rested {
    /// The detector's newest saccade, once the eye has rested after it.
    pub fn of(detector: &Detector) -> Option<Self> {
        let saccade = detector.saccade()?;
        let [start_s, end_s] = REST_S.map(|after_s| saccade.end_s.unwrap_or(f64::INFINITY) + after_s);
        let trail = detector.trail();
        if trail.newest()?.s < end_s {
            return None;
        }
        const PARTS: u32 = 8;
        let middle_s = |part: u32| start_s + (end_s - start_s) * (f64::from(part) + 0.5) / f64::from(PARTS);
        let sum = (0..PARTS).fold(Point::default(), |sum, part| sum + trail.at(middle_s(part)));
        Some(Self { saccade: saccade.clone(), at: sum * (1.0 / f64::from(PARTS)) })
    }

    pub fn amplitude_deg(&self) -> f64 {
        (self.at - self.saccade.from).length()
    }

    pub fn is_worth_learning(&self) -> bool {
        self.amplitude_deg() >= SMALLEST_DEG
    }

    /// Speed, duration, skew and overshoot. Each is bounded, so that no one artefact counts for much.
    fn against_standard(&self) -> [f64; 4] {
        let Saccade { onset_s, from, to, end_s, peak_deg_per_s, peak_after_deg, .. } = self.saccade;
        let amplitude_deg = self.amplitude_deg();
        let standard_deg_per_s = 600.0 * (1.0 - (-amplitude_deg / 8.0).exp());
        let standard_s = 0.021 + 0.0022 * amplitude_deg;
        let duration_s = end_s.unwrap_or(onset_s) - onset_s;

        let speed = (peak_deg_per_s / standard_deg_per_s).ln();
        let duration = (duration_s / standard_s).ln();
        let skew = peak_after_deg / amplitude_deg - 0.5;
        let overshoot = (to - self.at).dot((self.at - from).unit()) / amplitude_deg.sqrt();
        [speed.clamp(-1.5, 1.5), duration.clamp(-1.5, 1.5), skew.clamp(-0.5, 0.5), overshoot.clamp(-1.0, 1.0)]
    }
}

#[derive(Clone, Debug, Default)]
pub struct Habits {
    pub saccades: f64,
    /// For small saccades and for large ones.
    pub main_sequence: [Band; 2],
    /// The mean of ln(A / 5°), and of its square.
    pub log_amplitude: [f64; 2],
    /// The mean landing, from the screen's centre.
    pub centre: Point,
    /// The mean distance from a saccade's end to its resting place.
    pub wobble_deg: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Band {
    pub saccades: f64,
    pub means: [f64; 4],
}

impl Habits {
    pub fn learn(&mut self, rested: &Rested, screen_deg: Point) {
        let amplitude_deg = rested.amplitude_deg();
        let w = amplitude_deg / (amplitude_deg + 5.0);
        let measured = rested.against_standard();
        for (band, weight) in self.main_sequence.iter_mut().zip([1.0 - w, w]) {
            let alpha = count(&mut band.saccades, weight);
            for (mean, value) in band.means.iter_mut().zip(measured) {
                *mean += alpha * (value - *mean);
            }
        }

        let alpha = count(&mut self.saccades, 1.0);
        let log_amplitude = (amplitude_deg / 5.0).ln().min(3.0);
        self.log_amplitude[0] += alpha * (log_amplitude - self.log_amplitude[0]);
        self.log_amplitude[1] += alpha * (log_amplitude * log_amplitude - self.log_amplitude[1]);
        self.centre = self.centre + (rested.at - screen_deg * 0.5 - self.centre) * alpha;
        self.wobble_deg += alpha * ((rested.at - rested.saccade.to).length().min(3.0) - self.wobble_deg);
    }
}

/// Counts a saccade, and gives the share of a running mean that it takes.
fn count(saccades: &mut f64, weight: f64) -> f64 {
    *saccades = (*saccades + weight).min(MOST_SACCADES);
    weight / (*saccades + PRIOR_SACCADES)
}

//! When a saccade starts.
//!
//! Let d be the movement of gaze over the last k steps: those of 2 ms, and at least two. A saccade starts when d passes
//! all of these tests:
//!
//! ```text
//! test                                                        keeps out
//! |d / σ| > λ, with a σ for each axis                         noise (Engbert and Kliegl, 2003)
//! its speed > 70°/s                                           pursuit
//! each step covers 0.3 / k of d or more                       spikes, and jumps of the tracker
//! |d| > r                                                     a tracker that is flickering
//! it ends |d| / 2 beyond all gaze of the last 40 ms           the return from a spike
//! its speed > 1.5 · the last peak · exp(−time since / 25 ms)  the wobble after landing
//! ```
//!
//! The third is after Schweitzer and Rolfs (2020), who ask the same of several samples' directions. σ and r follow the
//! person and the tracker:
//!
//! ```text
//! ln σ += α · sign(|d| − 0.6745 σ)        α = period / 0.5 s, so σ follows the median of |d|
//! r     = max(r · exp(−period / 0.5 s), the newest jerk)
//! ```
//!
//! A jerk is the change from one step to the next, where the second is shorter or turns back, as none is at a saccade's
//! start. The constants were chosen on labelled saccades: see `docs/results.md`.

use units::Point;

use super::{Saccade, SaccadeSettings, Trail, WOBBLE_S};

const SPAN_S: f64 = 0.002;
const FEWEST_STEPS: usize = 2;
const LEAST_STEP_SHARE: f64 = 0.3;
const RECENT_S: f64 = 0.04;
const WOBBLE_GAIN: f64 = 1.5;
const WOBBLE_TAU_S: f64 = 0.025;
const NOISE_TAU_S: f64 = 0.5;
/// The median of |x|, where x is normal with a standard deviation of 1.
const MEDIAN_PER_SD: f64 = 0.6745;
/// A tracker that reports whole pixels can seem to have no noise at all.
const LEAST_SD_DEG: f64 = 0.005;
/// However wild the tracker has been, it must not hide a real saccade.
const MOST_ROUGHNESS_DEG: f64 = 0.7;

#[derive(Clone, Debug)]
pub struct Noise {
    /// σ.
    pub sd: Point,
    /// r.
    pub roughness_deg: f64,
    pub samples: u64,
}

impl Default for Noise {
    fn default() -> Self {
        Self { sd: Point::new(0.05, 0.05), roughness_deg: 0.0, samples: 0 }
    }
}

impl Noise {
    pub(super) fn is_exceeded_by(&self, movement: &Movement, settings: &SaccadeSettings) -> bool {
        let z = Point::new(movement.d.x / self.sd.x, movement.d.y / self.sd.y);
        z.length() > settings.threshold_sd && movement.deg_per_s > settings.least_deg_per_s
    }

    pub(super) fn learn(&mut self, movement: &Movement, trail: &Trail, last: Option<&Saccade>) {
        let share = trail.period_s().unwrap_or_default() / NOISE_TAU_S;
        self.samples = self.samples.saturating_add(1);
        // The first samples move σ quickly from its guess.
        let alpha = share.max(1.0 / (self.samples as f64 + 3.0));
        let follow = |sd: f64, d: f64| {
            let is_above = d.abs() > MEDIAN_PER_SD * sd;
            if is_above { sd * (1.0 + alpha) } else { (sd / (1.0 + alpha)).max(LEAST_SD_DEG) }
        };
        self.sd = Point::new(follow(self.sd.x, movement.d.x), follow(self.sd.y, movement.d.y));

        let jerk_deg = jerk_deg(trail, movement.steps, last).unwrap_or(0.0);
        self.roughness_deg = (self.roughness_deg * (1.0 - share)).max(jerk_deg).clamp(LEAST_SD_DEG, MOST_ROUGHNESS_DEG);
    }
}

/// The jerk just before the newest `steps`, if there is one and it is not the last saccade's wobble.
fn jerk_deg(trail: &Trail, steps: usize, last: Option<&Saccade>) -> Option<f64> {
    let start = trail.back(steps + 2)?;
    let middle = trail.back(steps + 1)?;
    let end = trail.back(steps)?;
    let first = middle.at - start.at;
    let second = end.at - middle.at;
    let is_wobble = last.and_then(|last| last.end_s).is_some_and(|end_s| start.s < end_s + WOBBLE_S);
    let is_jerk = first.dot(second) < 0.0 || second.length_squared() < first.length_squared();
    (is_jerk && !is_wobble).then(|| (second - first).length())
}

/// The movement of gaze over the last few samples.
pub(super) struct Movement {
    /// k.
    pub steps: usize,
    pub d: Point,
    pub deg_per_s: f64,
}

impl Movement {
    pub fn newest(trail: &Trail) -> Option<Self> {
        let steps = trail.steps_in(SPAN_S).max(FEWEST_STEPS);
        let d = trail.newest()?.at - trail.back(steps)?.at;
        Some(Self { steps, d, deg_per_s: trail.velocity(steps).length() })
    }

    /// The tests after the first two.
    pub fn is_onset(&self, trail: &Trail, noise: &Noise, last: Option<&Saccade>) -> bool {
        let Some(now) = trail.newest() else { return false };
        let heading = self.d.unit();
        let length_deg = self.d.length();
        let progress_deg = |steps_back: usize| trail.back(steps_back).map_or(0.0, |fix| fix.at.dot(heading));

        let least_step_deg = LEAST_STEP_SHARE * length_deg / self.steps as f64;
        let is_smooth = (0..self.steps).all(|step| progress_deg(step) - progress_deg(step + 1) >= least_step_deg);

        let last_end_s = last.and_then(|last| last.end_s).unwrap_or(f64::NEG_INFINITY);
        let start_s = trail.back(self.steps).map_or(now.s, |fix| fix.s);
        let mut before = trail.since((now.s - RECENT_S).max(last_end_s)).take_while(|fix| fix.s < start_s);
        let is_new_ground = before.all(|fix| (now.at - fix.at).dot(heading) >= length_deg / 2.0);

        let last_peak = last.map_or(0.0, |last| last.peak_deg_per_s);
        let wobble_deg_per_s = WOBBLE_GAIN * last_peak * (-(now.s - last_end_s) / WOBBLE_TAU_S).exp();

        is_smooth && length_deg > noise.roughness_deg && is_new_ground && self.deg_per_s > wobble_deg_per_s
    }
}

//! Where and when a saccade will land, from its flight alone.
//!
//! # The model
//!
//! The [network](crate::network) gives six numbers, (a, b, α, β, τ, κ). With u the heading, u⊥ the direction across it,
//! and L = 1° + half the distance covered:
//!
//! ```text
//! landing   = gaze now + L · (a · u + 0.3 · b · u⊥)
//! σ along   = 0.03° + 0.3 · L · exp(α)
//! σ across  = 0.03° + 0.15 · L · exp(β)
//! time left = 20 ms · τ
//! ```
//!
//! A few landings are far from any guess, so training takes the error to follow Student's t, with ν = 3. With
//! z = error / σ, along and across:
//!
//! ```text
//! loss = ln σ along + ln σ across + (ν + 2) / 2 · ln(1 + |z|² / ν)
//! ```
//!
//! A rig gets a standard deviation for x and one for y, and will read them as a Gaussian's. So both are multiplied by
//! exp(κ), and κ is fitted until that Gaussian's 80% region holds 80% of the landings of saccades of 2° or more.
//! τ is fitted to the median.

use units::Point;

use crate::gaussian::Gaussian;
use crate::network::OUTPUTS;
use crate::situation::{Situation, across};

/// The 80% region is where (Δx / sd_x)² + (Δy / sd_y)² is under this, which is −2 ln 0.2.
const REGION_80: f64 = 3.2189;
const NU: f64 = 3.0;
const LEAST_SD_DEG: f64 = 0.03;
/// What b, exp(α) and exp(β) are multiplied by, beside L.
const SIDE_SCALE: f64 = 0.3;
const SPREAD_SCALES: [f64; 2] = [0.3, 0.15];
const TIME_SCALE_S: f64 = 0.02;
/// A saccade that is in flight has from this long to that to go.
const LEFT_S: [f64; 2] = [0.001, 0.15];
/// No one example pulls harder than this on any output.
const MOST_SLOPE: f64 = 8.0;

/// What a guess is trained on.
#[derive(Clone, Copy)]
pub struct Truth {
    pub landing: Point,
    pub left_s: f64,
    /// How much it counts, up to 1.
    pub weight: f64,
    /// Whether it counts towards κ.
    pub is_large: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Guess {
    pub landing: Point,
    heading: Point,
    /// L.
    length_deg: f64,
    /// σ along and across.
    pub sds_deg: [f64; 2],
    /// exp(κ).
    pub widening: f64,
    tau: f64,
}

impl Guess {
    pub fn new(situation: &Situation, outputs: &[f32; OUTPUTS]) -> Self {
        let [a, b, alpha, beta, tau, kappa] = std::array::from_fn(|index| f64::from(outputs[index]));
        let heading = situation.heading;
        let length_deg = 1.0 + situation.covered_deg / 2.0;
        let way = heading * a.clamp(-10.0, 30.0) + across(heading) * (SIDE_SCALE * b.clamp(-30.0, 30.0));
        let sd = |scale: f64, log: f64| LEAST_SD_DEG + scale * length_deg * log.clamp(-6.0, 4.0).exp();
        Self {
            landing: situation.at + way * length_deg,
            heading,
            length_deg,
            sds_deg: [sd(SPREAD_SCALES[0], alpha), sd(SPREAD_SCALES[1], beta)],
            widening: kappa.clamp(-1.5, 1.5).exp(),
            tau,
        }
    }

    pub fn gaussian(&self) -> Gaussian {
        Gaussian::turned(self.landing, self.heading, self.sds_deg[0], self.sds_deg[1])
    }

    pub fn left_s(&self) -> f64 {
        (TIME_SCALE_S * self.tau).clamp(LEFT_S[0], LEFT_S[1])
    }

    /// The loss for the true landing, and the gradient at the network's outputs. With w = (ν + 2) / (ν + |z|²):
    ///
    /// ```text
    /// ∂loss/∂landing = −w · z / σ          ∂loss/∂α = (1 − w · z²) · (σ − 0.03°) / σ
    /// ```
    pub fn loss(&self, Truth { landing, left_s, weight, is_large }: Truth) -> (f64, [f32; OUTPUTS]) {
        let error = landing - self.landing;
        let [sd_along, sd_across] = self.sds_deg;
        let z = Point::new(error.dot(self.heading) / sd_along, error.dot(across(self.heading)) / sd_across);
        let loss = (sd_along * sd_across).ln() + (NU + 2.0) / 2.0 * (1.0 + z.length_squared() / NU).ln();

        let w = (NU + 2.0) / (NU + z.length_squared());
        let d_a = -w * z.x / sd_along * self.length_deg;
        let d_b = -w * z.y / sd_across * self.length_deg * SIDE_SCALE;
        let d_log = |z: f64, sd: f64| (1.0 - w * z * z) * (sd - LEAST_SD_DEG) / sd;
        let d_tau = (TIME_SCALE_S * self.tau - left_s).signum();
        let is_outside = !is_in_region(error, self.gaussian().sd() * self.widening);
        let d_kappa = if is_large { 0.2 - f64::from(is_outside) } else { 0.0 };

        let weighted = [d_a, d_b, d_log(z.x, sd_along), d_log(z.y, sd_across), d_tau];
        let mut slopes = [0.0; OUTPUTS];
        for (slope, d) in slopes.iter_mut().zip(weighted) {
            *slope = (weight * d.clamp(-MOST_SLOPE, MOST_SLOPE)) as f32;
        }
        // Every prediction's region is to be right, so κ takes no weight.
        slopes[weighted.len()] = d_kappa as f32;
        (loss, slopes)
    }
}

/// Whether an error is inside the 80% region of these standard deviations.
pub fn is_in_region(error: Point, sd: Point) -> bool {
    Point::new(error.x / sd.x, error.y / sd.y).length_squared() < REGION_80
}

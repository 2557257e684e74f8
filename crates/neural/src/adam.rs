//! Adam (Kingma and Ba, 2015) with decoupled weight decay. For a weight w whose gradient is g:
//!
//! ```text
//! m = β₁·m + (1 − β₁)·g        v = β₂·v + (1 − β₂)·g²        w −= rate · (m / √v + decay · w)
//! ```
//!
//! The rate warms up, which stands in for the usual correction of m and v for starting at 0. It then falls in a
//! straight line to 0.

const WARM_UP_STEPS: f32 = 200.0;
const WEIGHT_DECAY: f32 = 0.05;
const BETA_1: f32 = 0.9;
const BETA_2: f32 = 0.99;

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub steps: usize,
    /// The rate at its highest.
    pub rate: f32,
    pub seed: u64,
}

impl Plan {
    /// The examples in each step.
    pub const BATCH: usize = 256;

    /// The rate at a step, counted from 1.
    pub fn rate_at(&self, step: usize) -> f32 {
        let warmth = (step as f32 / WARM_UP_STEPS.min(self.steps as f32 / 4.0)).min(1.0);
        let left = 1.0 - (step - 1) as f32 / self.steps as f32;
        self.rate * warmth * left
    }
}

pub struct Adam {
    m: Vec<f32>,
    v: Vec<f32>,
}

impl Adam {
    pub fn new(count: usize) -> Self {
        Self { m: vec![0.0; count], v: vec![0.0; count] }
    }

    pub fn step(&mut self, weights: &mut [f32], gradient: &[f32], rate: f32) {
        // Keeps m and v of a unit that never fires out of the range where floats are slow, and v above 0.
        const TINY: f32 = 1e-10;
        for (((w, g), m), v) in weights.iter_mut().zip(gradient).zip(&mut self.m).zip(&mut self.v) {
            *m = BETA_1 * *m + (1.0 - BETA_1) * g + TINY * TINY;
            *v = BETA_2 * *v + (1.0 - BETA_2) * g * g + TINY;
            *w -= rate * (*m / v.sqrt() + WEIGHT_DECAY * *w);
        }
    }
}

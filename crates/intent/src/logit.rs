//! A conditional logit that learns from one choice at a time.
//!
//! Each exit e has cues x(e). The belief about their weights is a Gaussian, of mean w and covariance Σ.
//!
//! ```text
//! p(e) = exp(w·x(e)) / Σ_{open e′} exp(w·x(e′))
//! ```
//!
//! On seeing the exit that was taken, it makes one Newton step on the posterior. That is Laplace's approximation, or an
//! extended Kalman filter (Spiegelhalter and Lauritzen 1990). With d(e) = x(e) − Σ p(e′)·x(e′):
//!
//! ```text
//! Σ   ← (1 − ρ)·Σ + ρ·Σ₀                  a player changes, so doubt returns towards that about a stranger
//! Σ⁻¹ ← Σ⁻¹ + Σ_e p(e)·d(e)·d(e)ᵀ
//! w   ← w + Σ·d(taken)
//! ```

use crate::Chances;

/// ρ, for each turn.
const RETURN_OF_DOUBT: f64 = 3e-4;

/// One cue's value for each exit.
pub type Cue = [f32; 4];
/// Which of the four directions are exits.
pub type Exits = [bool; 4];

#[derive(Clone, Debug, PartialEq)]
pub struct Logit {
    /// w
    pub weights: Vec<f64>,
    /// Σ, row by row.
    pub covariance: Vec<f64>,
}

impl Logit {
    pub fn new(weights: Vec<f64>, variances: &[f64]) -> Self {
        let count = weights.len();
        let mut covariance = vec![0.0; count * count];
        for (cue, &variance) in variances[..count].iter().enumerate() {
            covariance[cue * count + cue] = variance;
        }
        Self { weights, covariance }
    }

    /// w·x(e)
    pub fn scores(&self, cues: &[Cue]) -> [f64; 4] {
        let mut scores = [0.0; 4];
        for (weight, cue) in self.weights.iter().zip(cues) {
            for exit in 0..4 {
                scores[exit] += weight * f64::from(cue[exit]);
            }
        }
        scores
    }

    pub fn chances(&self, cues: &[Cue], exits: Exits) -> Chances {
        softmax(self.scores(cues), exits)
    }

    /// `chances` are p, and `stranger_variances` are the diagonal of Σ₀.
    pub fn learn(&mut self, cues: &[Cue], chances: Chances, taken: usize, stranger_variances: &[f64]) {
        let count = self.weights.len();
        for value in &mut self.covariance {
            *value *= 1.0 - RETURN_OF_DOUBT;
        }
        for (cue, variance) in stranger_variances[..count].iter().enumerate() {
            self.covariance[cue * count + cue] += RETURN_OF_DOUBT * variance;
        }

        // Each exit adds a term of rank one to Σ⁻¹, so Σ follows by Sherman and Morrison's formula.
        for (exit, &chance) in chances.iter().enumerate().filter(|&(_, &chance)| chance > 0.0) {
            let deviation = deviation(cues, chances, exit);
            let spread = self.covariance_times(&deviation);
            let gain = chance / (1.0 + chance * dot(&deviation, &spread));
            for (row, row_spread) in self.covariance.chunks_mut(count).zip(&spread) {
                for (value, column_spread) in row.iter_mut().zip(&spread) {
                    *value -= gain * (row_spread * column_spread);
                }
            }
        }

        let step = self.covariance_times(&deviation(cues, chances, taken));
        for (weight, change) in self.weights.iter_mut().zip(step) {
            *weight += change;
        }
    }

    fn covariance_times(&self, vector: &[f64]) -> Vec<f64> {
        self.covariance.chunks(vector.len()).map(|row| dot(row, vector)).collect()
    }
}

/// d(exit)
fn deviation(cues: &[Cue], chances: Chances, exit: usize) -> Vec<f64> {
    let less_mean = |cue: &Cue| f64::from(cue[exit]) - dot(&cue.map(f64::from), &chances);
    cues.iter().map(less_mean).collect()
}

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(one, other)| one * other).sum()
}

pub fn softmax(scores: [f64; 4], exits: Exits) -> Chances {
    let open = || (0..4).filter(|&exit| exits[exit]);
    let peak = open().map(|exit| scores[exit]).fold(f64::MIN, f64::max);
    let mut weights = [0.0; 4];
    for exit in open() {
        weights[exit] = (scores[exit] - peak).exp();
    }
    let total: f64 = weights.iter().sum();
    weights.map(|weight| weight / total)
}

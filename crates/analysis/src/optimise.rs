//! Maximises a sum of log-likelihoods over a few dozen parameters θ, under a Gaussian prior.
//!
//! ```text
//! log-posterior(θ) = Σ_j ℓ_j(θ) − ½ Σ_a ((θ_a − prior_mean_a) / σ)²        for cases j and parameters a, b
//! ```
//!
//! This is the method of Berndt, Hall, Hall and Hausman, damped: the outer product of the cases'
//! gradients stands in for the curvature, so one pass of differences gives a Newton-like step.
//!
//! ```text
//! slope_aj     = (ℓ_j(θ with θ_a + h) − ℓ_j(θ)) / h
//! gradient_a   = Σ_j slope_aj − (θ_a − prior_mean_a) / σ²
//! curvature_ab = Σ_j slope_aj · slope_bj, plus 1/σ² where a = b
//!
//! (curvature + damping · its diagonal) · step = gradient
//! ```
//!
//! A step is kept if it gains enough of the `gradient · step` that it promised, and the damping then falls. Otherwise
//! the damping rises and a shorter step is tried. The outer product is the true curvature only near the maximum of a
//! model that fits, and the maximum found is a local one.

/// h. Wide enough to step over the noise of single precision.
const DIFFERENCE: f64 = 0.005;
/// σ. It keeps what a short log cannot show near its starting value.
const PRIOR_SD: f64 = 1.0;
/// A step that gains less than this is the last.
const LEAST_GAIN_NATS: f64 = 0.02;
/// A step that gains far less than its slope promised has overshot, and would swing back and forth.
const LEAST_SHARE_OF_PROMISE: f64 = 0.2;
/// No parameter moves further than this in one step.
const LONGEST_MOVE: f64 = 1.0;
const TRIES_A_STEP: usize = 10;

const FIRST_DAMPING: f64 = 0.01;
const LEAST_DAMPING: f64 = 0.001;
const DAMPING_FALL: f64 = 0.3;
const DAMPING_RISE: f64 = 5.0;

/// The best values found so far.
pub struct Maximum {
    pub values: Vec<f64>,
    pub log_posterior: f64,
    /// Of each case.
    logliks: Vec<f64>,
}

/// `logliks` gives each case's log-likelihood. The search takes at most `steps`.
pub fn maximise(logliks: impl Fn(&[f64]) -> Vec<f64>, prior_mean: &[f64], start: &[f64], steps: usize) -> Maximum {
    let mut search = Search { logliks, prior_mean, damping: FIRST_DAMPING };
    let mut best = search.evaluate(start.to_vec());
    for _ in 0..steps {
        let before = best.log_posterior;
        if let Some(better) = search.step_from(&best) {
            best = better;
        }
        if best.log_posterior < before + LEAST_GAIN_NATS {
            break;
        }
    }
    best
}

struct Search<'a, F> {
    logliks: F,
    prior_mean: &'a [f64],
    damping: f64,
}

impl<F: Fn(&[f64]) -> Vec<f64>> Search<'_, F> {
    fn evaluate(&self, values: Vec<f64>) -> Maximum {
        let logliks = (self.logliks)(&values);
        let z_scores = values.iter().zip(self.prior_mean).map(|(value, mean)| (value - mean) / PRIOR_SD);
        let penalty: f64 = z_scores.map(|z| z.powi(2)).sum();
        let log_posterior = logliks.iter().sum::<f64>() - penalty / 2.0;
        Maximum { values, log_posterior, logliks }
    }

    /// `None` if no try gains enough.
    fn step_from(&mut self, present: &Maximum) -> Option<Maximum> {
        let mut slopes = Vec::new();
        let mut gradient = Vec::new();
        for (a, value) in present.values.iter().enumerate() {
            let of_cases = self.slopes(present, a);
            let prior_pull = (value - self.prior_mean[a]) / PRIOR_SD.powi(2);
            gradient.push(of_cases.iter().sum::<f64>() - prior_pull);
            slopes.push(of_cases);
        }

        for _ in 0..TRIES_A_STEP {
            let step = newton_step(&slopes, &gradient, self.damping);
            let mut values = present.values.clone();
            for (value, change) in values.iter_mut().zip(step) {
                *value += change.clamp(-LONGEST_MOVE, LONGEST_MOVE);
            }
            let tried = self.evaluate(values);

            let moves = tried.values.iter().zip(&present.values).map(|(new, old)| new - old);
            let promised: f64 = gradient.iter().zip(moves).map(|(slope, moved)| slope * moved).sum();
            let gained = tried.log_posterior - present.log_posterior;
            if gained > LEAST_SHARE_OF_PROMISE * promised.max(0.0) {
                self.damping = f64::max(DAMPING_FALL * self.damping, LEAST_DAMPING);
                return Some(tried);
            }
            self.damping *= DAMPING_RISE;
        }
        None
    }

    /// The slope of each case's log-likelihood along parameter `a`.
    fn slopes(&self, present: &Maximum, a: usize) -> Vec<f64> {
        let mut values = present.values.clone();
        values[a] += DIFFERENCE;
        let moved = (self.logliks)(&values);
        moved.iter().zip(&present.logliks).map(|(new, old)| (new - old) / DIFFERENCE).collect()
    }
}

fn newton_step(slopes: &[Vec<f64>], gradient: &[f64], damping: f64) -> Vec<f64> {
    let mut equations = Vec::new();
    for (a, own) in slopes.iter().enumerate() {
        let mut terms: Vec<f64> = slopes.iter().map(|other| dot(other, own)).collect();
        terms[a] = (terms[a] + PRIOR_SD.powi(-2)) * (1.0 + damping);
        terms.push(gradient[a]);
        equations.push(terms);
    }
    solve(equations)
}

fn dot(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(a, b)| a * b).sum()
}

/// Gauss-Jordan elimination of rows that end in their right-hand side. A positive definite matrix needs no pivoting.
fn solve(mut rows: Vec<Vec<f64>>) -> Vec<f64> {
    let unknowns = rows.len();
    for column in 0..unknowns {
        let diagonal = rows[column][column];
        let pivot_row: Vec<f64> = rows[column].iter().map(|term| term / diagonal).collect();
        for row in &mut rows {
            let factor = row[column];
            for (term, pivot) in row.iter_mut().zip(&pivot_row) {
                *term -= factor * pivot;
            }
        }
        rows[column] = pivot_row;
    }
    rows.iter().map(|row| row[unknowns]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_a_gaussians_mean_and_spread_and_leaves_the_rest_at_the_prior() {
        let data: Vec<f64> = (0..3000).map(|index| 3.0 + f64::from(index % 3 - 1)).collect();
        let loglik = |x: f64, mean: f64, log_sd: f64| -log_sd - ((x - mean) / log_sd.exp()).powi(2) / 2.0;
        let logliks = |values: &[f64]| data.iter().map(|&x| loglik(x, values[0], values[1])).collect();
        let found = maximise(logliks, &[0.0, 0.0, 0.7], &[0.0; 3], 100).values;
        let expected = [3.0, (2.0_f64 / 3.0).sqrt().ln(), 0.7];
        assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 0.02), "{found:?}");
    }
}

//! Maximises a sum of log-likelihoods over a few dozen parameters.
//!
//! This is the method of Berndt, Hall, Hall and Hausman, damped: the outer product of the cases'
//! gradients stands in for the curvature, so one pass of differences gives a Newton-like step.

/// Wide enough to step over the noise of single precision.
const DIFFERENCE: f64 = 0.005;
/// A step that gains fewer nats than this is the last.
const LEAST_GAIN: f64 = 0.02;
/// The prior's standard deviation. It keeps what a short log cannot show near its starting value.
const PRIOR: f64 = 1.0;

/// `logliks` gives each case's log-likelihood. The prior is a Gaussian around `centre`.
/// Returns the best values found in at most `steps`, and their log-posterior.
pub fn maximise(logliks: impl Fn(&[f64]) -> Vec<f64>, centre: &[f64], start: &[f64], steps: usize) -> (Vec<f64>, f64) {
    let posterior = |values: &[f64], logliks: &[f64]| {
        let penalty: f64 = values.iter().zip(centre).map(|(value, centre)| ((value - centre) / PRIOR).powi(2)).sum();
        logliks.iter().sum::<f64>() - penalty / 2.0
    };
    let (mut values, mut present, mut damping) = (start.to_vec(), logliks(start), 0.01);
    for _ in 0..steps {
        let slopes = |index: usize| -> Vec<f64> {
            let mut moved = values.clone();
            moved[index] += DIFFERENCE;
            logliks(&moved).iter().zip(&present).map(|(moved, present)| (moved - present) / DIFFERENCE).collect()
        };
        let slopes: Vec<Vec<f64>> = (0..values.len()).map(slopes).collect();
        let gradient = |row: usize| slopes[row].iter().sum::<f64>() - (values[row] - centre[row]) / PRIOR.powi(2);
        let equation = |row: usize, damping: f64| {
            let mut terms: Vec<f64> =
                slopes.iter().map(|other| other.iter().zip(&slopes[row]).map(|(a, b)| a * b).sum()).collect();
            terms[row] = (terms[row] + PRIOR.powi(-2)) * (1.0 + damping);
            terms.push(gradient(row));
            terms
        };
        let before = posterior(&values, &present);
        let better = (0..10).find_map(|_| {
            let step = solve((0..values.len()).map(|row| equation(row, damping)).collect());
            let tried: Vec<f64> = values.iter().zip(step).map(|(value, step)| value + step.clamp(-1.0, 1.0)).collect();
            let found = logliks(&tried);
            // A step that gains far less than its slope promised has overshot, and would swing back and forth.
            let promised: f64 = (0..values.len()).map(|row| gradient(row) * (tried[row] - values[row])).sum();
            let gained = posterior(&tried, &found) - before > 0.2 * promised.max(0.0);
            damping = if gained { f64::max(0.3 * damping, 0.001) } else { 5.0 * damping };
            gained.then_some((tried, found))
        });
        (values, present) = better.unwrap_or((values, present));
        if posterior(&values, &present) < before + LEAST_GAIN {
            break;
        }
    }
    let best = posterior(&values, &present);
    (values, best)
}

/// Gauss-Jordan elimination of rows that end in their right-hand side. A positive definite matrix needs no pivoting.
fn solve(mut rows: Vec<Vec<f64>>) -> Vec<f64> {
    for column in 0..rows.len() {
        let pivot: Vec<f64> = rows[column].iter().map(|term| term / rows[column][column]).collect();
        for row in &mut rows {
            let factor = row[column];
            row.iter_mut().zip(&pivot).for_each(|(term, pivot)| *term -= factor * pivot);
        }
        rows[column] = pivot;
    }
    rows.iter().map(|row| row[rows.len()]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_a_gaussians_mean_and_spread_and_leaves_the_rest_at_the_prior() {
        let data: Vec<f64> = (0..3000).map(|index| 3.0 + f64::from(index % 3 - 1)).collect();
        let logliks = |at: &[f64]| data.iter().map(|x| -at[1] - ((x - at[0]) / at[1].exp()).powi(2) / 2.0).collect();
        let (found, _) = maximise(logliks, &[0.0, 0.0, 0.7], &[0.0; 3], 100);
        let expected = [3.0, (2.0_f64 / 3.0).sqrt().ln(), 0.7];
        assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 0.02), "{found:?}");
    }
}

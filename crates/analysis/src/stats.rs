//! Means, medians and rank correlation.
//!
//! ```text
//! standardised(x)_i = (x_i − mean x) / √(mean (x − mean x)²)
//! spearman(x, y)    = the mean over i of standardised(ranks x)_i · standardised(ranks y)_i
//! ```
//!
//! The variance divides by n, not n − 1. A statistic of no values is NaN.

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut sum = 0.0;
    let mut count = 0.0;
    for value in values {
        sum += value;
        count += 1.0;
    }
    sum / count
}

/// The upper of the two middle values, so that it is one of them.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

/// Of an even count, the mean of the two middle values. They can be far apart where there are few, as of subjects.
pub fn midpoint_median(values: impl IntoIterator<Item = f64>) -> f64 {
    let values: Vec<f64> = values.into_iter().collect();
    let upper = median(values.iter().copied());
    let lower = -median(values.iter().map(|value| -value));
    lower.midpoint(upper)
}

/// The indices of `values`, greatest first. Ties keep their order.
pub fn descending(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}

/// Less their mean, over their standard deviation.
pub fn standardised(values: &[f64]) -> Vec<f64> {
    let centre = mean(values.iter().copied());
    let variance = mean(values.iter().map(|value| (value - centre).powi(2)));
    let standard_deviation = variance.sqrt();
    values.iter().map(|value| (value - centre) / standard_deviation).collect()
}

/// From 0 for the greatest. Ties share their mean rank.
pub fn ranks(values: &[f64]) -> Vec<f64> {
    let mut ranks = vec![0.0; values.len()];
    let mut first_rank = 0;
    for tied in descending(values).chunk_by(|&a, &b| values[a] == values[b]) {
        let mean_rank = first_rank as f64 + (tied.len() - 1) as f64 / 2.0;
        for &index in tied {
            ranks[index] = mean_rank;
        }
        first_rank += tied.len();
    }
    ranks
}

/// NaN where either side is constant.
pub fn spearman(x: &[f64], y: &[f64]) -> f64 {
    let x_scores = standardised(&ranks(x));
    let y_scores = standardised(&ranks(y));
    mean(x_scores.into_iter().zip(y_scores).map(|(x, y)| x * y))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spearman_shares_ranks_among_ties() {
        // scipy.stats.spearmanr gives the same.
        assert!((spearman(&[1.0, 2.0, 3.0, 4.0, 5.0], &[5.0, 6.0, 7.0, 8.0, 7.0]) - 0.820_782_681_668).abs() < 1e-9);
        assert!(spearman(&[1.0, 2.0], &[3.0, 3.0]).is_nan());
    }
}

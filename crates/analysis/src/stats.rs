//! Means, medians and rank correlation.

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// The upper of the two middle values, so that it is one of them.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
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
    let spread = mean(values.iter().map(|value| (value - centre).powi(2))).sqrt();
    values.iter().map(|value| (value - centre) / spread).collect()
}

/// From 0 for the greatest. Ties share their mean rank.
pub fn ranks(values: &[f64]) -> Vec<f64> {
    let (mut ranks, mut first) = (vec![0.0; values.len()], 0);
    for tied in descending(values).chunk_by(|&a, &b| values[a] == values[b]) {
        tied.iter().for_each(|&index| ranks[index] = first as f64 + (tied.len() - 1) as f64 / 2.0);
        first += tied.len();
    }
    ranks
}

/// NaN where either side is constant.
pub fn spearman(first: &[f64], second: &[f64]) -> f64 {
    mean(standardised(&ranks(first)).into_iter().zip(standardised(&ranks(second))).map(|(a, b)| a * b))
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

//! Rank correlation, and intervals from a bootstrap over games.

use rand::prelude::*;
use serde::Serialize;

const DRAWS: usize = 1000;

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

/// A value with its 95% interval, which needs two games or more. NaN stands for "nothing to measure".
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub interval: Option<[f64; 2]>,
}

/// The same resamples of games for every measure, so that differences are paired.
pub struct Bootstrap {
    game_of_case: Vec<usize>,
    /// How often each game is drawn: once in the first row, which is the data as they are.
    draws: Vec<Vec<f64>>,
}

impl Bootstrap {
    pub fn new(game_of_case: Vec<usize>) -> Self {
        let games = game_of_case.iter().max().map_or(0, |last| last + 1);
        let (mut rng, mut draws) = (rand_pcg::Pcg64::seed_from_u64(0), vec![vec![1.0; games]]);
        for _ in 0..if games > 1 { DRAWS } else { 0 } {
            let mut counts = vec![0.0; games];
            (0..games).for_each(|_| counts[rng.random_range(0..games)] += 1.0);
            draws.push(counts);
        }
        Self { game_of_case, draws }
    }

    pub fn games(&self) -> usize {
        self.draws[0].len()
    }

    fn estimate(&self, statistic: impl Fn(&[f64]) -> f64) -> Estimate {
        let mut values: Vec<f64> = self.draws[1..].iter().map(|counts| statistic(counts)).collect();
        values.retain(|value| value.is_finite());
        values.sort_by(f64::total_cmp);
        let tail = values.len() / 40;
        let interval = values.get(tail).map(|&low| [low, values[values.len() - 1 - tail]]);
        Estimate { value: statistic(&self.draws[0]), interval }
    }

    /// A statistic of the sums of a row of numbers for each case. Rows that hold NaN are left out.
    pub fn of_sums<const N: usize>(
        &self,
        rows: impl IntoIterator<Item = [f64; N]>,
        statistic: impl Fn([f64; N]) -> f64,
    ) -> Estimate {
        let mut games = vec![[0.0; N]; self.games()];
        for (row, &game) in rows.into_iter().zip(&self.game_of_case).filter(|(row, _)| !row.iter().any(|x| x.is_nan()))
        {
            games[game].iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        }
        let sum =
            |counts: &[f64], column: usize| games.iter().zip(counts).map(|(game, count)| game[column] * count).sum();
        self.estimate(|counts| statistic(std::array::from_fn(|column| sum(counts, column))))
    }

    /// The pooled mean, from each case's sum and count.
    pub fn pooled(&self, sums: impl IntoIterator<Item = [f64; 2]>) -> Estimate {
        self.of_sums(sums, |[sum, count]| sum / count)
    }

    /// The mean of a value for each case, less those that are NaN.
    pub fn mean(&self, values: impl IntoIterator<Item = f64>) -> Estimate {
        self.pooled(values.into_iter().map(|value| [value, 1.0]))
    }

    /// The median of a value for each case, less those that are NaN.
    pub fn median(&self, values: impl IntoIterator<Item = f64>) -> Estimate {
        let mut sorted: Vec<_> =
            values.into_iter().zip(&self.game_of_case).filter(|(value, _)| !value.is_nan()).collect();
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.estimate(|counts| {
            let mut left = sorted.iter().map(|&(_, &game)| counts[game]).sum::<f64>() / 2.0;
            let middle = sorted.iter().find(|&&(_, &game)| {
                left -= counts[game];
                left < 0.0
            });
            middle.map_or(f64::NAN, |&(value, _)| value)
        })
    }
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

    #[test]
    fn games_are_resampled_whole() {
        // Twenty games of fifty like cases are worth twenty cases, not a thousand.
        let bootstrap = Bootstrap::new((0..1000).map(|case| case / 50).collect());
        let values = || (0..1000).map(|case| f64::from(case / 50 % 2));
        let Estimate { value, interval } = bootstrap.mean(values());
        assert_eq!((value, interval.map(|[low, high]| (0.35..0.55).contains(&(high - low)))), (0.5, Some(true)));
        assert_eq!(bootstrap.median(values().map(|value| if value == 0.0 { f64::NAN } else { 7.0 })).value, 7.0);
        assert!(Bootstrap::new(vec![0, 0]).mean([1.0, 2.0]).interval.is_none());
    }
}

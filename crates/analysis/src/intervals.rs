//! 95% intervals that hold with few games.
//!
//! Junctions of one game are alike, and so are neighbours within it. So the standard error of a
//! statistic θ comes from the jackknife, which leaves out one of G units at a time:
//!
//! ```text
//! se² = (G − 1)/G · Σ (θ without unit g − θ)²        interval = θ ± t(G − 1) · se
//! ```
//!
//! Student's t pays for how little a few units say about their own spread. Two games can also agree
//! by chance, which would give an interval of no width. So the units are taken three ways (games,
//! stretches of successive junctions, and single junctions) and the widest interval is the one given.
//! One game has only the last two, and its interval then says nothing of how games differ.
//!
//! Some statistics need more. Here `margin` is the widest t · se, z is 1.96, and n counts the cases.
//!
//! ```text
//! a share p       also holds Wilson's interval for min(n, p(1 − p) · (z/margin)²) independent tries
//! a correlation   also holds the interval less the bias, (G − 1) · the mean of (θ without stretch g − θ)
//! a median        runs between the quantiles ½ ± margin, for the margin of the share of cases below it
//! a positive mean ends at the μ above θ for which (μ − θ)² = margin² · μ/θ
//! a rate          is a positive mean, and also holds Poisson's interval for its count
//! median a/b      has for its log the margin of the mean of ψ(a) − ψ(b), each case's influence on the two medians
//! ```

use std::array::from_fn;
use std::collections::BTreeSet;

use serde::Serialize;

use crate::stats::{mean, median};

/// The 97.5th percentile of the normal distribution.
const Z: f64 = 1.959_964;
/// A stretch should outlast the memory of the drift and the filter, as far as the play allows.
const JUNCTIONS_A_STRETCH: usize = 20;
const FEWEST_STRETCHES: usize = 4;
const MOST_STRETCHES: usize = 30;
/// The range of fewer values misses their median more than one time in twenty.
const FEWEST_FOR_RANGE: usize = 6;
/// Fewer values do not show how densely they lie around their median.
const FEWEST_FOR_RATIO: usize = 10;

/// One case's sum of a measure, and how many samples or tries went into it.
pub type Tally = [f64; 2];

/// A value with its 95% interval. NaN stands for "nothing to measure".
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    pub value: f64,
    /// `None` where the play shows no spread to judge by, as with one junction.
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    fn around(value: f64, margin: f64) -> Self {
        /// A margin under this is rounding error.
        const LEAST_MARGIN: f64 = 1e-12;
        let is_known = value.is_finite() && margin.is_finite() && margin > LEAST_MARGIN;
        Self { value, interval: is_known.then_some([value - margin, value + margin]) }
    }

    /// For a mean of losses or distances. Their long tail is often missed, which makes both the mean and its spread
    /// look small. So the upper end μ lets the variance grow with the mean: (μ − value)² = margin² · μ/value.
    pub fn of_positive_values(self) -> Self {
        let Some([low, high]) = self.interval else { return self };
        let value = self.value;
        // μ is the greater root of (μ − value)² = k·μ.
        let k = (high - value).powi(2) / value;
        let mu = value + k / 2.0 + (k * value + k * k / 4.0).sqrt();
        Self { value, interval: Some([low.max(0.0), mu]) }
    }

    /// Cuts the interval to the values that the measure can take.
    pub fn within(self, least: f64, most: f64) -> Self {
        let Some([low, high]) = self.interval else { return self };
        Self { interval: Some([low.clamp(least, most), high.clamp(least, most)]), ..self }
    }
}

/// Gives estimates from a value, or a row of values, for each case. Cases with NaN are left out.
pub struct Intervals {
    game_of_case: Vec<usize>,
}

/// A case's game, and its values.
type Row<const N: usize> = (usize, [f64; N]);

impl Intervals {
    /// The cases are in the order played.
    pub fn new(game_of_case: Vec<usize>) -> Self {
        Self { game_of_case }
    }

    pub fn games(&self) -> usize {
        self.game_of_case.iter().collect::<BTreeSet<_>>().len()
    }

    /// The rows that hold no NaN, game by game.
    fn rows<const N: usize>(&self, values: impl IntoIterator<Item = [f64; N]>) -> Vec<Row<N>> {
        let mut rows: Vec<Row<N>> = self.game_of_case.iter().copied().zip(values).collect();
        rows.retain(|(_, values)| !values.iter().any(|value| value.is_nan()));
        rows.sort_by_key(|&(game, _)| game);
        rows
    }

    /// The same for sums and counts. A case that counts nothing is no evidence, and must not pass for a unit.
    fn counted_rows(&self, sums: impl IntoIterator<Item = Tally>) -> Vec<Row<2>> {
        let mut rows = self.rows(sums);
        rows.retain(|&(_, [_, count])| count > 0.0);
        rows
    }

    /// The pooled mean, from each case's sum and count.
    pub fn pooled(&self, sums: impl IntoIterator<Item = Tally>) -> Estimate {
        let rows = self.counted_rows(sums);
        Estimate::around(ratio(total(&rows)), margin(&rows, ratio))
    }

    pub fn mean(&self, values: impl IntoIterator<Item = f64>) -> Estimate {
        self.pooled(values.into_iter().map(|value| [value, 1.0]))
    }

    /// The share of hits, from each case's hits and tries.
    ///
    /// Ten hits in ten show no spread and yet prove little, and a share varies less as it nears 0 or 1. So
    /// the interval also holds Wilson's, for the number of independent tries that the cases are worth.
    pub fn share(&self, hits: impl IntoIterator<Item = Tally>) -> Estimate {
        let rows = self.counted_rows(hits);
        let value = ratio(total(&rows));
        if rows.is_empty() {
            return Estimate { value, interval: None };
        }
        let margin = margin(&rows, ratio);
        let cases = rows.len() as f64;
        // margin = z·√(p(1 − p)/n), solved for n.
        let worth = value * (1.0 - value) * (Z / margin).powi(2);
        let tries = if worth > 0.0 { worth.min(cases) } else { cases };
        let [wilson_low, wilson_high] = wilson(value, tries);
        let low = wilson_low.min(value - margin);
        let high = wilson_high.max(value + margin);
        Estimate { value, interval: Some([low, high]) }.within(0.0, 1.0)
    }

    /// A correlation that is worked out from the sums of the cases' rows.
    ///
    /// Noise in the sums pulls it towards 0, so the interval also reaches over the jackknife's estimate of that bias.
    pub fn correlation_of_sums<const N: usize>(
        &self,
        values: impl IntoIterator<Item = [f64; N]>,
        correlation: impl Fn([f64; N]) -> f64,
    ) -> Estimate {
        let rows = self.rows(values);
        let value = correlation(total(&rows));
        // bias = (G − 1) · (the mean of θ without each unit − θ)
        let shifts = shifts(&stretches(&rows), &correlation);
        let bias = (shifts.len() as f64 - 1.0) * mean(shifts.iter().copied());
        let plain = Estimate::around(value, margin(&rows, &correlation));
        let interval = plain.interval.map(|[low, high]| [low.min(low - bias), high.max(high - bias)]);
        Estimate { value, interval }.within(-1.0, 1.0)
    }

    /// Events in a unit of time, from each case's events and time.
    ///
    /// A few events say little of their own spread, and none say nothing. So the interval also holds that of a Poisson
    /// count k, which is k + z²/2 ± z·√(k + z²/4).
    pub fn rate(&self, events: impl IntoIterator<Item = Tally>) -> Estimate {
        let rows = self.counted_rows(events);
        let [count, time] = total(&rows);
        let plain = Estimate::around(count / time, margin(&rows, ratio)).of_positive_values();
        let reach = Z * (count + Z * Z / 4.0).sqrt();
        let [poisson_low, poisson_high] = [-reach, reach].map(|side| (count + Z * Z / 2.0 + side).max(0.0) / time);
        let [low, high] = plain.interval.unwrap_or([plain.value; 2]);
        let interval = (!rows.is_empty()).then_some([low.min(poisson_low), high.max(poisson_high)]);
        Estimate { interval, ..plain }
    }

    /// The median of a correlation for each case. Beyond the cases, all that is known is that it lies from −1 to 1.
    pub fn median_correlation(&self, values: impl IntoIterator<Item = f64>) -> Estimate {
        self.median_or(values, Some([-1.0, 1.0]))
    }

    /// Where a few units differ too much to say more, the interval is the range of the values.
    pub fn median(&self, values: Vec<f64>) -> Estimate {
        let known = values.iter().copied().filter(|value| !value.is_nan());
        let range = known.clone().fold([f64::NAN; 2], |[low, high], value| [low.min(value), high.max(value)]);
        let widest = (known.count() >= FEWEST_FOR_RANGE).then_some(range);
        self.median_or(values, widest)
    }

    /// `widest` is the interval where the cases are too few to bound it.
    ///
    /// The jackknife fails for a median. Woodruff's method takes the interval of the share of cases
    /// below it instead, and reads the values at that interval's ends.
    fn median_or(&self, values: impl IntoIterator<Item = f64>, widest: Option<[f64; 2]>) -> Estimate {
        let rows = self.rows(values.into_iter().map(|value| [value]));
        let mut sorted: Vec<f64> = rows.iter().map(|&(_, [value])| value).collect();
        sorted.sort_by(f64::total_cmp);
        let median = sorted.get(sorted.len() / 2).copied().unwrap_or(f64::NAN);
        if sorted.len() < 2 {
            return Estimate { value: median, interval: None };
        }
        let count = sorted.len() as f64;
        let below: Vec<Row<2>> = rows.iter().map(|&(game, [value])| (game, [f64::from(value < median), 1.0])).collect();
        // Ties can hide the spread, which is never less than that of a fair coin.
        let coin_margin = Z * 0.5 / count.sqrt();
        let margin = margin(&below, ratio).max(coin_margin);
        // Ranks count from 1.
        let rank = (count * (0.5 - margin) + 0.5).floor() as usize;
        let interval = if rank == 0 { widest } else { Some([sorted[rank - 1], sorted[sorted.len() - rank]]) };
        Estimate { value: median, interval }
    }

    /// The median of one positive value for each case, over the median of another.
    ///
    /// To first order, the log of a median is a mean of each case's influence ψ on it. The jackknife holds for that
    /// mean, and what the two values have in common, such as the size of a person's saccades, cancels in it.
    pub fn ratio_of_medians(&self, above: &[f64], below: &[f64]) -> Estimate {
        let rows = self.rows(above.iter().zip(below).map(|(&above, &below)| [above, below]));
        let [above, below] = from_fn(|side| Vec::from_iter(rows.iter().map(|(_, pair)| pair[side])));
        let value = median(above.iter().copied()) / median(below.iter().copied());
        if rows.len() < FEWEST_FOR_RATIO {
            return Estimate { value, interval: None };
        }
        let shifts = influences(&above).into_iter().zip(influences(&below)).map(|(above, below)| above - below);
        let shift_rows: Vec<Row<2>> = rows.iter().zip(shifts).map(|(&(game, _), shift)| (game, [shift, 1.0])).collect();
        let of_log = Estimate::around(value.ln(), margin(&shift_rows, ratio));
        Estimate { value, interval: of_log.interval.map(|ends| ends.map(f64::exp)) }
    }
}

/// ψ(x) = (½ − [x < median]) · d ln quantile/dp. The slope is across the median's interval, or the middle fifth.
fn influences(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let count = sorted.len() as f64;
    let quantile = |p: f64| sorted[(p * count) as usize];
    let reach = (Z * 0.5 / count.sqrt()).max(0.1);
    let slope = (quantile(0.5 + reach) / quantile(0.5 - reach)).ln() / (2.0 * reach);
    values.iter().map(|&value| (0.5 - f64::from(value < quantile(0.5))) * slope).collect()
}

fn ratio([sum, count]: Tally) -> f64 {
    sum / count
}

fn total<const N: usize>(rows: &[Row<N>]) -> [f64; N] {
    from_fn(|column| rows.iter().map(|(_, values)| values[column]).sum())
}

/// The sums over stretches of successive cases, of equal length to within one.
fn stretches<const N: usize>(rows: &[Row<N>]) -> Vec<[f64; N]> {
    let wanted = (rows.len() / JUNCTIONS_A_STRETCH).clamp(FEWEST_STRETCHES, MOST_STRETCHES);
    let count = wanted.min(rows.len());
    let start = |stretch: usize| stretch * rows.len() / count;
    (0..count).map(|stretch| total(&rows[start(stretch)..start(stretch + 1)])).collect()
}

/// Half the width of the interval of a statistic of the rows' sums: the greatest over the three kinds of unit.
fn margin<const N: usize>(rows: &[Row<N>], statistic: impl Fn([f64; N]) -> f64) -> f64 {
    let by_game = rows.chunk_by(|(game, _), (next_game, _)| game == next_game);
    let games: Vec<[f64; N]> = by_game.map(total).collect();
    let junctions: Vec<[f64; N]> = rows.iter().map(|&(_, values)| values).collect();
    let mut widest: f64 = 0.0;
    for units in [games, stretches(rows), junctions] {
        if units.len() < 2 {
            continue;
        }
        let count = units.len() as f64;
        let squares: f64 = shifts(&units, &statistic).iter().map(|shift| shift * shift).sum();
        let standard_error = ((count - 1.0) / count * squares).sqrt();
        widest = widest.max(student_t(units.len() - 1) * standard_error);
    }
    widest
}

/// How far the statistic moves when each unit is left out.
fn shifts<const N: usize>(units: &[[f64; N]], statistic: impl Fn([f64; N]) -> f64) -> Vec<f64> {
    let sums: [f64; N] = from_fn(|column| units.iter().map(|unit| unit[column]).sum());
    let whole = statistic(sums);
    let without = |unit: &[f64; N]| from_fn(|column| sums[column] - unit[column]);
    units.iter().map(|unit| statistic(without(unit)) - whole).collect()
}

/// The 97.5th percentile of Student's t: a table, then its series in 1/ν.
fn student_t(degrees_of_freedom: usize) -> f64 {
    const TABLE: [f64; 6] = [12.7062, 4.3027, 3.1824, 2.7764, 2.5706, 2.4469];
    let nu = degrees_of_freedom as f64;
    let series = Z + 2.372_27 / nu + 2.822_50 / nu.powi(2) + 2.555_85 / nu.powi(3) + 1.589_53 / nu.powi(4);
    TABLE.get(degrees_of_freedom - 1).copied().unwrap_or(series)
}

/// Wilson's interval for a share p of n tries: (p + z²/2n ± z·√(p(1 − p)/n + z²/4n²)) / (1 + z²/n).
fn wilson(p: f64, n: f64) -> [f64; 2] {
    let centre = p + Z * Z / (2.0 * n);
    let reach = Z * (p * (1.0 - p) / n + (Z / (2.0 * n)).powi(2)).sqrt();
    [centre - reach, centre + reach].map(|end| end / (1.0 + Z * Z / n))
}

#[cfg(test)]
mod tests;

//! How often the intervals hold the truth, in simulated experiments.

use rand::prelude::*;
use rand_pcg::Pcg64;

use super::*;
use crate::stats::spearman;

const EXPERIMENTS: usize = 1000;
/// Of the nominal 95%.
const LEAST_COVERAGE: f64 = 0.92;
const RANKS: usize = 16;

/// A standard normal draw, by Box and Muller's method.
fn normal(rng: &mut Pcg64) -> f64 {
    let radius = (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt();
    radius * (std::f64::consts::TAU * rng.random::<f64>()).cos()
}

/// Games of 10 to 80 junctions. Each junction has a standard normal value, of which its game
/// accounts for `game_share` of the variance. The rest correlates by 0.3 between neighbours.
fn play(games: usize, game_share: f64, rng: &mut Pcg64) -> (Intervals, Vec<f64>) {
    const NEIGHBOUR_CORRELATION: f64 = 0.3;
    let mut game_of_case = Vec::new();
    let mut values = Vec::new();
    for game in 0..games {
        let of_game = normal(rng);
        let mut own = normal(rng);
        for _ in 0..rng.random_range(10..=80) {
            own = NEIGHBOUR_CORRELATION * own
                + (1.0 - NEIGHBOUR_CORRELATION * NEIGHBOUR_CORRELATION).sqrt() * normal(rng);
            game_of_case.push(game);
            values.push(game_share.sqrt() * of_game + (1.0 - game_share).sqrt() * own);
        }
    }
    (Intervals::new(game_of_case), values)
}

fn assert_covers(name: &str, truth: f64, estimate: impl Fn(&Intervals, &[f64], &mut Pcg64) -> Estimate) {
    let mut coverages = Vec::new();
    for games in [1, 2, 3, 5, 11] {
        // One game's interval is of that game alone, so its truth has no part that differs by game.
        let game_shares: &[f64] = if games == 1 { &[0.0] } else { &[0.0, 0.2] };
        for &game_share in game_shares {
            let mut rng = Pcg64::seed_from_u64(games as u64);
            let mut held = 0;
            for _ in 0..EXPERIMENTS {
                let (intervals, values) = play(games, game_share, &mut rng);
                let interval = estimate(&intervals, &values, &mut rng).interval;
                held += usize::from(interval.is_some_and(|[low, high]| (low..=high).contains(&truth)));
            }
            coverages.push((games, game_share, held as f64 / EXPERIMENTS as f64));
        }
    }
    println!("{name}: {coverages:?}");
    assert!(coverages.iter().all(|&(_, _, coverage)| coverage >= LEAST_COVERAGE), "{name}");
    // An interval that is always vast would pass the line above.
    let mut rng = Pcg64::seed_from_u64(0);
    let (intervals, values) = play(11, 0.0, &mut rng);
    let [low, high] = estimate(&intervals, &values, &mut rng).interval.unwrap();
    assert!(high - low < 0.5 * truth, "{name}: {low} to {high}");
}

#[test]
fn a_share_of_turns_is_covered() {
    // 85% of a standard normal lies under 1.0364.
    assert_covers("share", 0.85, |intervals, values, _| {
        intervals.share(values.iter().map(|&value| [f64::from(value < 1.0364), 1.0]))
    });
}

#[test]
fn a_mean_over_unequal_numbers_of_samples_is_covered() {
    assert_covers("pooled", 3.0, |intervals, values, rng| {
        let counts = std::iter::repeat_with(|| f64::from(rng.random_range(0..800)));
        intervals.pooled(values.iter().zip(counts).map(|(value, count)| [count * (3.0 + value), count]))
    });
}

#[test]
fn a_mean_as_skewed_as_log_loss_is_covered() {
    // The mean of exp(σ·x) is exp(σ²/2).
    const SIGMA: f64 = 0.8;
    assert_covers("skewed", (SIGMA * SIGMA / 2.0).exp(), |intervals, values, _| {
        intervals.mean(values.iter().map(|value| (SIGMA * value).exp())).of_positive_values()
    });
}

#[test]
fn a_median_is_covered() {
    assert_covers("median", 1.0_f64.tanh(), |intervals, values, _| {
        intervals.median_correlation(values.iter().map(|value| (1.0 + 0.4 * value).tanh()))
    });
}

#[test]
fn a_ratio_of_medians_is_covered() {
    assert_covers("ratio", 0.5, |intervals, values, rng| {
        let above: Vec<f64> = values.iter().map(|value| (0.7 * value + 0.5 * normal(rng)).exp()).collect();
        let below: Vec<f64> = values.iter().map(|value| 2.0 * (0.4 * value + 0.3 * normal(rng)).exp()).collect();
        intervals.ratio_of_medians(&above, &below)
    });
}

#[test]
fn no_events_in_two_minutes_do_not_show_that_there_are_none() {
    let rate = Intervals::new(vec![0; 4]).rate([[0.0, 0.5]; 4]);
    let [low, high] = rate.interval.unwrap();
    // z² / 2 minutes.
    assert!(rate.value == 0.0 && low == 0.0 && (high - 1.9207).abs() < 1e-3);
}

#[test]
fn the_spearman_of_a_mean_curve_is_covered() {
    let rising: [f64; RANKS] = std::array::from_fn(|rank| rank as f64);
    let curve = rising.map(|rank| rank / 3.0 + (2.4 * rank).sin());
    assert_covers("curve", spearman(&rising, &curve), |intervals, values, rng| {
        let mut row = |value: &f64| {
            let tilt = value / RANKS as f64;
            std::array::from_fn(|rank| curve[rank] + tilt * rising[rank] + rng.random_range(-4.0..4.0))
        };
        intervals.correlation_of_sums(values.iter().map(&mut row), |sums: [f64; RANKS]| spearman(&rising, &sums))
    });
}

#[test]
fn two_games_that_agree_by_chance_are_no_surer_than_their_turns() {
    let intervals = Intervals::new((0..56).map(|case| case / 28).collect());
    let [low, high] = intervals.share((0..56).map(|case| [f64::from(case % 7 != 0), 1.0])).interval.unwrap();
    assert!(low < 0.75 && high > 0.92);
    let [low, high] = intervals.share([[1.0, 1.0]; 56]).interval.unwrap();
    assert!((low - 0.9358).abs() < 1e-4 && high == 1.0);
}

#[test]
fn games_of_like_cases_give_students_interval_for_the_games() {
    let intervals = Intervals::new((0..1000).map(|case| case / 100).collect());
    let [low, high] = intervals.mean((0..1000).map(|case| f64::from(case / 100))).interval.unwrap();
    // scipy.stats.ttest_1samp(range(10), 0).confidence_interval() gives the same.
    assert!((low - 2.3341).abs() < 1e-3 && (high - 6.6659).abs() < 1e-3);
}

#[test]
fn cases_with_nothing_to_measure_are_no_evidence() {
    let intervals = Intervals::new(vec![0, 1, 2]);
    let estimate = intervals.pooled([[0.0, 0.0], [6.0, 2.0], [f64::NAN, 1.0]]);
    assert_eq!(estimate.value, 3.0);
    assert_eq!(estimate.interval, None);
    assert!(intervals.share([[0.0, 0.0]; 3]).value.is_nan());
    assert!(intervals.median_correlation([f64::NAN; 3]).value.is_nan());
}

//! A simulated subject in the paper's task, who always picks the stimulus with its particle's feature.

use rand::prelude::*;
use rand_pcg::Pcg64;

use super::{Choice, Features, Filter, Link, Parameters, Trial};

/// Three dimensions of three features each.
pub const FEATURES: usize = 9;
pub const TRIALS: usize = 20;

/// One game: its target, and each trial's hypothesis and choice. The target pays 75% of the time, and others 25%.
pub fn play(filter: &mut Filter, parameters: &Parameters, rng: &mut Pcg64) -> (usize, Vec<(usize, Choice)>) {
    filter.start_game();
    let target = rng.random_range(0..FEATURES);
    let trial = |_| {
        let hypothesis = filter.particle();
        let feature =
            |dimension| if hypothesis / 3 == dimension { hypothesis } else { 3 * dimension + rng.random_range(0..3) };
        let chosen: Features = (0..3).map(feature).collect();
        let correct = chosen.contains(target);
        let choice = Choice { chosen, rewarded: rng.random_bool(if correct { 0.75 } else { 0.25 }) };
        filter.update(&Trial { choice: Some(choice), looking: Vec::new() }, parameters, &Link::PAPER);
        (hypothesis, choice)
    };
    (target, (0..TRIALS).map(trial).collect())
}

/// The share of `games` in which each trial is right, for the paper's greedy agent with memory `n`.
pub fn learning_curve(n: usize, games: usize) -> [f64; TRIALS] {
    let (mut filter, mut rng, mut curve) = (Filter::new(FEATURES, 1), Pcg64::seed_from_u64(2), [0.0; TRIALS]);
    for _ in 0..games {
        let (target, trials) = play(&mut filter, &Parameters { h: 0.001, p_r: 0.99, n }, &mut rng);
        for (share, (_, choice)) in curve.iter_mut().zip(trials) {
            *share += f64::from(choice.chosen.contains(target)) / games as f64;
        }
    }
    curve
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_what_lets_one_particle_learn() {
        for (n, expected) in [(0, 0.38), (1, 0.54), (5, 0.66)] {
            let found = learning_curve(n, 4000)[TRIALS - 6..].iter().sum::<f64>() / 6.0;
            assert!((found - expected).abs() < 0.03, "n = {n}: {found}");
        }
    }
}

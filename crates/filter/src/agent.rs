//! A simulated subject in the paper's task.
//!
//! A stimulus has one of three features on each of three dimensions. In each game one of the nine
//! features is the target, drawn uniformly.
//!
//! ```text
//! choice      the stimulus with the particle's feature; its other two features are drawn uniformly
//! P(reward) = 0.75 if that stimulus has the target, and otherwise 0.25
//! ```
//!
//! The subject is greedy: it never picks against its hypothesis. It has no gaze.

use rand::prelude::*;
use rand_pcg::Pcg64;

use crate::{Choice, Features, Filter, Link, Parameters, Trial};

const DIMENSIONS: usize = 3;
const FEATURES_PER_DIMENSION: usize = 3;
pub const FEATURES: usize = DIMENSIONS * FEATURES_PER_DIMENSION;
/// The length of a game.
pub const TRIALS: usize = 20;

const REWARD_CHANCE_WITH_TARGET: f64 = 0.75;
const REWARD_CHANCE_WITHOUT_TARGET: f64 = 0.25;

/// Plays one game. Returns its target, and each trial's hypothesis and choice.
pub fn play(filter: &mut Filter, parameters: &Parameters, rng: &mut Pcg64) -> (usize, Vec<(usize, Choice)>) {
    filter.start_game();
    let target = rng.random_range(0..FEATURES);
    let mut trials = Vec::with_capacity(TRIALS);
    for _ in 0..TRIALS {
        let hypothesis = filter.particle();
        let chosen = stimulus_with(hypothesis, rng);
        let reward_chance =
            if chosen.contains(target) { REWARD_CHANCE_WITH_TARGET } else { REWARD_CHANCE_WITHOUT_TARGET };
        let choice = Choice { chosen, rewarded: rng.random_bool(reward_chance) };
        filter.update(&Trial { choice: Some(choice), looking: Vec::new() }, parameters, &Link::PAPER);
        trials.push((hypothesis, choice));
    }
    (target, trials)
}

/// A stimulus that has `feature`, and a random feature on each other dimension.
fn stimulus_with(feature: usize, rng: &mut Pcg64) -> Features {
    let feature_on = |dimension| {
        if dimension == feature / FEATURES_PER_DIMENSION {
            feature
        } else {
            FEATURES_PER_DIMENSION * dimension + rng.random_range(0..FEATURES_PER_DIMENSION)
        }
    };
    (0..DIMENSIONS).map(feature_on).collect()
}

/// The share of `games` in which each trial is right, for the paper's greedy agent with memory `n`.
pub fn learning_curve(n: usize, games: usize) -> [f64; TRIALS] {
    const PARTICLE_SEED: u64 = 1;
    const TASK_SEED: u64 = 2;
    let parameters = Parameters { h: 0.001, p_r: 0.99, n };
    let mut filter = Filter::new(FEATURES, PARTICLE_SEED);
    let mut rng = Pcg64::seed_from_u64(TASK_SEED);

    let mut curve = [0.0; TRIALS];
    for _ in 0..games {
        let (target, trials) = play(&mut filter, &parameters, &mut rng);
        for (share, (_, choice)) in curve.iter_mut().zip(trials) {
            let is_right = choice.chosen.contains(target);
            *share += f64::from(is_right) / games as f64;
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
            let curve = learning_curve(n, 4000);
            let late_accuracy = curve[TRIALS - 6..].iter().sum::<f64>() / 6.0;
            assert!((late_accuracy - expected).abs() < 0.03, "n = {n}: {late_accuracy}");
        }
    }
}

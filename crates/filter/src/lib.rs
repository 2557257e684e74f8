//! The memory-augmented single-particle filter of Radulescu, Niv and Daw, for any number of features.
//!
//! The subject holds one hypothesis about which feature pays, and after each trial redraws it from
//! a proposal that looks back over the last `n + 1` trials. `docs/filter.md` has the equations.
//! Two things are tracked: a sampled particle, which follows choices and rewards alone, and an
//! observer's exact belief about the subject's hypothesis, which also sees where they look.

pub mod agent;
pub mod fit;
mod link;
mod proposal;
mod rival;
pub mod stored;

use std::collections::VecDeque;

use anyhow::{Result, ensure};
use rand::prelude::*;
use rand_pcg::Pcg64;
use serde::{Deserialize, Serialize};

pub use self::link::Link;

/// The most features that a [`Features`] set holds.
pub const MOST_FEATURES: usize = 64;
const LONGEST_MEMORY: usize = 100;

/// A set of features, numbered from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Features(u64);

impl Features {
    pub fn contains(self, feature: usize) -> bool {
        self.0 >> feature & 1 == 1
    }
}

impl FromIterator<usize> for Features {
    fn from_iter<I: IntoIterator<Item = usize>>(features: I) -> Self {
        Self(features.into_iter().fold(0, |set, feature| set | 1 << feature))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub chosen: Features,
    pub rewarded: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trial {
    /// `None` for a missed trial.
    pub choice: Option<Choice>,
    /// The time spent on each feature, in any unit. Empty or all zero when there was no looking.
    pub looking: Vec<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    /// The chance, each trial, that the paying feature is drawn anew.
    pub h: f64,
    /// The chance of reward for choosing it.
    pub p_r: f64,
    /// How many trials before the present one are remembered.
    pub n: usize,
}

impl Parameters {
    /// The control that learns nothing.
    pub const CONTROL: Self = Self { h: 1.0, p_r: 0.5, n: 0 };

    pub fn check(&self) -> Result<()> {
        ensure!((0.0..=1.0).contains(&self.h), "h is {}, and must be from 0 to 1", self.h);
        ensure!((0.001..=0.999).contains(&self.p_r), "p_r is {}, and must be from 0.001 to 0.999", self.p_r);
        ensure!(self.n <= LONGEST_MEMORY, "n is {}, and must be at most {LONGEST_MEMORY}", self.n);
        Ok(())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Filter {
    belief: Vec<f64>,
    particle: usize,
    /// The remembered trials of this game, oldest first.
    memory: VecDeque<Option<Choice>>,
    rng: Pcg64,
}

impl Filter {
    pub fn new(features: usize, seed: u64) -> Self {
        let mut filter =
            Self { belief: vec![0.0; features], particle: 0, memory: VecDeque::new(), rng: Pcg64::seed_from_u64(seed) };
        filter.start_game();
        filter
    }

    pub fn start_game(&mut self) {
        let features = self.belief.len();
        self.belief.fill(1.0 / features as f64);
        self.particle = self.rng.random_range(0..features);
        self.memory.clear();
    }

    /// The probability that the subject's hypothesis on the next trial is each feature.
    pub fn belief(&self) -> &[f64] {
        &self.belief
    }

    pub fn particle(&self) -> usize {
        self.particle
    }

    /// Takes a trial, and returns the log-likelihood of its looking.
    pub fn update(&mut self, trial: &Trial, parameters: &Parameters, link: &Link) -> f64 {
        let mut loglik = 0.0;
        if let Some((densities, log_scale)) = link.densities(&trial.looking) {
            loglik = proposal::observe(self.belief.as_chunks_mut::<1>().0, &densities)[0].ln() + log_scale;
        }
        self.memory.drain(..self.memory.len().saturating_sub(parameters.n));
        self.memory.push_back(trial.choice);

        // The belief and the particle, as a belief that is certain, go through the proposal side by side.
        let certain = |feature| f64::from(feature == self.particle);
        let mut both: Vec<[f64; 2]> =
            self.belief.iter().enumerate().map(|(feature, &belief)| [belief, certain(feature)]).collect();
        let mut totals = both.clone();
        proposal::propose(&mut both, &mut totals, self.memory.make_contiguous(), parameters.h, [parameters.p_r; 2]);
        self.belief.iter_mut().zip(&both).for_each(|(belief, both)| *belief = both[0]);
        let mut draw: f64 = self.rng.random();
        let reached = |both: &[f64; 2]| {
            draw -= both[1];
            draw < 0.0
        };
        self.particle = both.iter().position(reached).unwrap_or(self.particle);
        loglik
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const K: usize = 5;

    fn any_trial() -> impl Strategy<Value = Trial> {
        let choice =
            (0..1u64 << K, any::<bool>()).prop_map(|(set, rewarded)| Choice { chosen: Features(set), rewarded });
        let looking = prop::collection::vec(prop_oneof![Just(0.0), 0.0..2.0], K);
        (prop::option::weighted(0.9, choice), looking).prop_map(|(choice, looking)| Trial { choice, looking })
    }

    /// One row of the proposal, straight from its definition as a product of matrices.
    fn proposal_row(from: usize, trials: &[Trial], Parameters { h, p_r, n }: Parameters) -> [f64; K] {
        let mut row: [f64; K] = std::array::from_fn(|feature| f64::from(feature == from));
        for trial in &trials[trials.len().saturating_sub(n + 1)..] {
            row = std::array::from_fn(|to| {
                let evidence = trial
                    .choice
                    .map_or(1.0, |choice| if choice.chosen.contains(to) == choice.rewarded { p_r } else { 1.0 - p_r });
                (0..K).map(|via| row[via] * ((1.0 - h) * f64::from(via == to) + h / K as f64)).sum::<f64>() * evidence
            });
        }
        row.map(|value| value / row.iter().sum::<f64>())
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(128))]

        #[test]
        fn the_belief_is_the_forward_algorithm(
            trials in prop::collection::vec(any_trial(), 1..30),
            h in 0.0..1.0, p_r in 0.01..0.99, n in 0..7usize,
        ) {
            let (parameters, mut filter, mut belief) = (Parameters { h, p_r, n }, Filter::new(K, 0), [1.0 / K as f64; K]);
            for (index, trial) in trials.iter().enumerate() {
                filter.update(trial, &parameters, &Link::PAPER);
                let total: f64 = trial.looking.iter().sum();
                let seen: Vec<f64> = (0..K).map(|f| belief[f] * if total > 0.0 { (trial.looking[f] / total + 0.001).powi(4) } else { 1.0 }).collect();
                let rows: Vec<_> = (0..K).map(|from| proposal_row(from, &trials[..=index], parameters)).collect();
                belief = std::array::from_fn(|to| (0..K).map(|from| seen[from] * rows[from][to]).sum::<f64>() / seen.iter().sum::<f64>());
                prop_assert!(filter.belief().iter().zip(belief).all(|(found, expected)| (found - expected).abs() < 1e-9));
                prop_assert!(filter.memory.len() <= n + 1);
            }
        }
    }

    #[test]
    fn the_particle_is_drawn_from_its_row_of_the_proposal_and_ignores_looking() {
        let parameters = Parameters { h: 0.4, p_r: 0.8, n: 0 };
        let choice = Some(Choice { chosen: Features(0b00011), rewarded: true });
        let trials = [Trial { choice, looking: vec![0.0, 0.0, 0.0, 0.0, 9.0] }];
        let (mut filter, mut counts) = (Filter::new(K, 1), [0.0; K]);
        for _ in 0..40_000 {
            filter.particle = 2;
            filter.update(&trials[0], &parameters, &Link::PAPER);
            counts[filter.particle()] += 1.0 / 40_000.0;
        }
        assert!(
            counts
                .iter()
                .zip(proposal_row(2, &trials, parameters))
                .all(|(found, expected)| (found - expected).abs() < 0.01)
        );
    }
}

//! The memory-augmented single-particle filter, and its update after each trial: [`Filter::update`].
//!
//! It follows Radulescu, Niv and Daw, "A particle filtering account of selective attention during
//! learning". The equations are a reading of the paper's text.
//!
//! # Model
//!
//! One of K features pays. The subject holds a single hypothesis about which, and attends to that
//! feature. After each trial they redraw the hypothesis from a proposal Q, which asks: had my present
//! hypothesis been right just before the trials that I remember, which feature would pay now?
//!
//! A choice picks one stimulus, and so chooses the *set* of features that it has. On a *missed* trial there was no
//! choice. In Pac-Man a trial is a junction and a feature is a kind of thing on the board: see
//! `crates/core/src/junctions/learning.rs`.
//!
//! ```text
//! h     the chance, on each trial, that the paying feature is drawn anew from all K
//! p_r   the chance of reward when the paying feature is chosen; it is 1 − p_r when it is not
//! n     how many trials before the present one, t, are remembered
//! μ     how strongly the attended feature draws looking
//! ε     how strongly every feature draws looking, attended or not
//!
//! switching   T(f, g) = (1 − h)·[f = g] + h/K
//!
//! evidence    L_t(f)  = p_r        if f was chosen and reward came, or f was not chosen and none came
//!                       1 − p_r    otherwise
//!                       1          on a missed trial
//!
//! proposal    M       = T·diag(L_{t−n}) ··· T·diag(L_t)
//!             Z(f)    = Σ_g M(f, g)
//!             Q(f, g) = M(f, g) / Z(f)       the chance of going from hypothesis f to g
//!
//! looking     D_t(f)  = Dirichlet(shares of looking time; μ·onehot(f) + ε)
//! ```
//!
//! So looking favours the feature of the hypothesis. `link.rs` computes D, and smooths the shares so
//! that none is 0.
//!
//! # Update
//!
//! Two things are tracked. The *particle* is one simulated subject's hypothesis: it follows choices and
//! rewards, and never sees looking. The *belief* is an observer's exact distribution over the real
//! subject's hidden hypothesis, by the forward algorithm. A game starts with a uniform belief, a particle
//! drawn uniformly, and an empty memory. Then, on each trial:
//!
//! ```text
//! 1. observe    likelihood   = Σ_f belief(f)·D_t(f)            skipped when there was no looking
//!               posterior(f) = belief(f)·D_t(f) / likelihood
//! 2. remember   memory       = the choices and rewards of trials t − n to t
//! 3. propose    belief(g)    = Σ_f posterior(f)·Q(f, g)        the prior for trial t + 1
//! 4. draw       particle     ~ Q(particle, ·)
//! ```
//!
//! The update returns ln(likelihood), whose sum over trials `fit.rs` maximises. For speed the fit has a loop of its
//! own over steps 1 to 3, so a change to the rule belongs in both. Forecasts use the belief; the particle is only
//! published.
//!
//! # Assumptions and approximations
//!
//! - Looking reflects the hypothesis held during the trial, before its reward is known. Given that
//!   hypothesis, it is independent of other trials' looking.
//! - Choices are taken as given. They are evidence for the subject, and are not themselves scored.
//! - Memory does not reach into an earlier game, so early in a game M has fewer factors.
//! - With n > 0 a trial enters n + 1 proposals, and so is counted more than once. The subject is no ideal
//!   observer, and it is this rehearsal that lets a single particle learn.
//! - Step 1 keeps each probability above 0, so that underflow never rules a hypothesis out for good.

use std::array::from_fn;
use std::collections::VecDeque;

use anyhow::{Result, ensure};
use rand::prelude::*;
use rand_pcg::Pcg64;
use serde::{Deserialize, Serialize};

use crate::{Choice, Link, Trial};

/// Bounds the cost of a trial, and keeps the product of that many likelihoods within a float's range.
const LONGEST_MEMORY_TRIALS: usize = 100;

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
    /// The control that learns nothing: every row of its Q is uniform.
    pub const CONTROL: Self = Self { h: 1.0, p_r: 0.5, n: 0 };

    pub fn check(&self) -> Result<()> {
        let Self { h, p_r, n } = *self;
        ensure!((0.0..=1.0).contains(&h), "h is {h}, and must be from 0 to 1");
        ensure!((0.001..=0.999).contains(&p_r), "p_r is {p_r}, and must be from 0.001 to 0.999");
        ensure!(n <= LONGEST_MEMORY_TRIALS, "n is {n}, and must be at most {LONGEST_MEMORY_TRIALS}");
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub struct Filter {
    pub(crate) belief: Vec<f64>,
    pub(crate) particle: usize,
    /// The remembered trials of this game, oldest first. A missed trial is `None`.
    pub(crate) memory: VecDeque<Option<Choice>>,
    pub(crate) rng: Pcg64,
}

impl Filter {
    /// A filter over K = `features`, at the start of a game.
    pub fn new(features: usize, seed: u64) -> Self {
        let rng = Pcg64::seed_from_u64(seed);
        let mut filter = Self { belief: vec![0.0; features], particle: 0, memory: VecDeque::new(), rng };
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

    /// The simulated subject's hypothesis on the next trial.
    pub fn particle(&self) -> usize {
        self.particle
    }

    /// Takes a trial, and returns the log-likelihood of its looking, which is 0 when there was none.
    pub fn update(&mut self, trial: &Trial, parameters: &Parameters, link: &Link) -> f64 {
        let Parameters { h, p_r, n } = *parameters;

        // `observe` and `propose` take several distributions side by side, as "lanes" that never mix.

        // 1. Observe the looking.
        let mut loglik = 0.0;
        if let Some(densities) = link.densities(&trial.looking) {
            let (belief_as_one_lane, _) = self.belief.as_chunks_mut::<1>();
            let [relative_likelihood] = observe(belief_as_one_lane, &densities.relative);
            loglik = relative_likelihood.ln() + densities.log_scale;
        }

        // 2. Remember this trial and the n before it.
        let forgotten = self.memory.len().saturating_sub(n);
        self.memory.drain(..forgotten);
        self.memory.push_back(trial.choice);

        // 3. Propose. The particle's row of Q is onehot(particle)·Q, so it goes through beside the posterior.
        let mut lanes = Vec::with_capacity(self.belief.len());
        for (feature, &posterior) in self.belief.iter().enumerate() {
            let onehot = f64::from(feature == self.particle);
            lanes.push([posterior, onehot]);
        }
        let mut room_for_z = vec![[0.0; 2]; lanes.len()];
        propose(&mut lanes, &mut room_for_z, self.memory.make_contiguous(), h, [p_r; 2]);
        for (belief, &[next_prior, _]) in self.belief.iter_mut().zip(&lanes) {
            *belief = next_prior;
        }

        // 4. Draw the particle from its row. If rounding leaves the row's sum short of the draw, it stays.
        let mut draw: f64 = self.rng.random();
        for (feature, &[_, q_from_particle]) in lanes.iter().enumerate() {
            draw -= q_from_particle;
            if draw < 0.0 {
                self.particle = feature;
                break;
            }
        }

        loglik
    }
}

// The steps below work on N distributions side by side, indexed `[feature][lane]`. Lanes never mix, so
// read each step as if there were one. They let the fit try N values of p_r with vector instructions,
// which it gets only for code that is inlined into it.

/// Step 1, Bayes' rule: turns the prior `belief` into the posterior, and returns Σ_f belief(f)·D(f).
#[inline(always)]
pub(crate) fn observe<const N: usize>(belief: &mut [[f64; N]], densities: &[f64]) -> [f64; N] {
    for (chance, density) in belief.iter_mut().zip(densities) {
        *chance = from_fn(|lane| (chance[lane] * density).max(f64::MIN_POSITIVE));
    }
    let likelihood = sum_over_features(belief);
    let normaliser = likelihood.map(f64::recip);
    for chance in belief.iter_mut() {
        *chance = from_fn(|lane| chance[lane] * normaliser[lane]);
    }
    likelihood
}

/// Step 3: turns `belief` into belief·Q, for a `memory` that is oldest first. `z` is working space.
///
/// The K × K matrix Q is never formed. As belief·Q = (belief / Z)·M, two passes over the memory are
/// enough, and a trial costs K × (n + 1) steps.
#[inline(always)]
pub(crate) fn propose<const N: usize>(
    belief: &mut [[f64; N]],
    z: &mut [[f64; N]],
    memory: &[Option<Choice>],
    h: f64,
    p_r: [f64; N],
) {
    let evidence = Evidence { against: p_r.map(|p_r| 1.0 - p_r), in_favour: p_r };

    // Z = M·1, from the newest trial back.
    z.fill([1.0; N]);
    for &choice in memory.iter().rev() {
        multiply_by_evidence(z, choice, &evidence);
        multiply_by_switching(z, h);
    }

    for (chance, z) in belief.iter_mut().zip(z.iter()) {
        *chance = from_fn(|lane| chance[lane] / z[lane]);
    }

    // (belief / Z)·M, from the oldest trial on.
    for &choice in memory {
        multiply_by_switching(belief, h);
        multiply_by_evidence(belief, choice, &evidence);
    }
}

/// The two values that L(f) takes on a trial with a choice.
struct Evidence<const N: usize> {
    against: [f64; N],
    in_favour: [f64; N],
}

/// Multiplies by diag(L).
#[inline(always)]
fn multiply_by_evidence<const N: usize>(values: &mut [[f64; N]], choice: Option<Choice>, evidence: &Evidence<N>) {
    let Some(Choice { chosen, rewarded }) = choice else { return };
    for (feature, value) in values.iter_mut().enumerate() {
        let explains_outcome = chosen.contains(feature) == rewarded;
        let l = if explains_outcome { &evidence.in_favour } else { &evidence.against };
        *value = from_fn(|lane| value[lane] * l[lane]);
    }
}

/// Multiplies by T, which is symmetric, and so the same from either side.
#[inline(always)]
fn multiply_by_switching<const N: usize>(values: &mut [[f64; N]], h: f64) {
    let h_over_k = h / values.len() as f64;
    let redrawn = sum_over_features(values).map(|total| total * h_over_k);
    for value in values.iter_mut() {
        *value = from_fn(|lane| (1.0 - h) * value[lane] + redrawn[lane]);
    }
}

#[inline(always)]
fn sum_over_features<const N: usize>(values: &[[f64; N]]) -> [f64; N] {
    let mut total = [0.0; N];
    for value in values {
        total = from_fn(|lane| total[lane] + value[lane]);
    }
    total
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::Features;

    const K: usize = 5;

    fn any_trial() -> impl Strategy<Value = Trial> {
        let choice =
            (0..1u64 << K, any::<bool>()).prop_map(|(set, rewarded)| Choice { chosen: Features(set), rewarded });
        let looking = prop::collection::vec(prop_oneof![Just(0.0), 0.0..2.0], K);
        (prop::option::weighted(0.9, choice), looking).prop_map(|(choice, looking)| Trial { choice, looking })
    }

    fn normalised(values: [f64; K]) -> [f64; K] {
        let total: f64 = values.iter().sum();
        values.map(|value| value / total)
    }

    /// The product of a row vector and a matrix.
    fn times(row: [f64; K], matrix: impl Fn(usize, usize) -> f64) -> [f64; K] {
        from_fn(|g| (0..K).map(|f| row[f] * matrix(f, g)).sum())
    }

    /// One row of Q, straight from its definition as a product of matrices.
    fn proposal_row(from: usize, trials: &[Trial], Parameters { h, p_r, n }: Parameters) -> [f64; K] {
        let switching = |f, g| (1.0 - h) * f64::from(f == g) + h / K as f64;
        let mut row: [f64; K] = from_fn(|feature| f64::from(feature == from));
        for trial in &trials[trials.len().saturating_sub(n + 1)..] {
            let evidence = |feature| match trial.choice {
                Some(choice) if choice.chosen.contains(feature) == choice.rewarded => p_r,
                Some(_) => 1.0 - p_r,
                None => 1.0,
            };
            row = times(row, |f, g| switching(f, g) * evidence(g));
        }
        normalised(row)
    }

    /// Bayes' rule with the paper's link, in which D(f) is proportional to the fourth power of f's share.
    fn posterior(prior: [f64; K], looking: &[f64]) -> [f64; K] {
        let total: f64 = looking.iter().sum();
        if total == 0.0 {
            return prior;
        }
        normalised(from_fn(|f| prior[f] * (looking[f] / total + 0.001).powi(4)))
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(128))]

        #[test]
        fn the_belief_is_the_forward_algorithm(
            trials in prop::collection::vec(any_trial(), 1..30),
            h in 0.0..1.0, p_r in 0.01..0.99, n in 0..7usize,
        ) {
            let parameters = Parameters { h, p_r, n };
            let mut filter = Filter::new(K, 0);
            let mut belief = [1.0 / K as f64; K];
            for (t, trial) in trials.iter().enumerate() {
                filter.update(trial, &parameters, &Link::PAPER);
                let q: [[f64; K]; K] = from_fn(|from| proposal_row(from, &trials[..=t], parameters));
                belief = times(posterior(belief, &trial.looking), |f, g| q[f][g]);
                for (found, expected) in filter.belief().iter().zip(belief) {
                    prop_assert!((found - expected).abs() < 1e-9);
                }
                prop_assert!(filter.memory.len() <= n + 1);
            }
        }
    }

    #[test]
    fn the_particle_is_drawn_from_its_row_of_the_proposal_and_ignores_looking() {
        const DRAWS: u32 = 40_000;
        let parameters = Parameters { h: 0.4, p_r: 0.8, n: 0 };
        let choice = Some(Choice { chosen: Features(0b00011), rewarded: true });
        let trial = Trial { choice, looking: vec![0.0, 0.0, 0.0, 0.0, 9.0] };
        let mut filter = Filter::new(K, 1);
        let mut shares = [0.0; K];
        for _ in 0..DRAWS {
            filter.particle = 2;
            filter.update(&trial, &parameters, &Link::PAPER);
            shares[filter.particle()] += 1.0 / f64::from(DRAWS);
        }
        for (found, expected) in shares.iter().zip(proposal_row(2, &[trial], parameters)) {
            assert!((found - expected).abs() < 0.01, "{found} is not {expected}");
        }
    }
}

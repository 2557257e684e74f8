//! One head of layer 1, corrected from its result on the empty maze.
//!
//! A patch with no object has the same query, key and value in every state of a maze. So for its
//! query, the sums over all keys are the empty maze's, less the terms of the patches that now hold
//! an object, plus their new terms. The queries of those few patches are worked out directly, and
//! so is any query whose subtraction would cancel too many digits.

use pulp::Simd;

use super::lanes::{Matrix, Row, exponentiate, scale_rows, weighted_sum};
use super::{TOKENS, Tokens};

/// Rows of scores in a block: every key, rounded up for the matrix product.
const KEYS: usize = TOKENS.next_multiple_of(Matrix::GROUP);
/// A corrected sum under this share of the empty maze's has lost too much precision.
const LEAST_SHARE: f32 = 0.05;

/// A head's share of some tokens' queries, keys and values.
#[derive(Clone, Copy)]
pub struct Projected<'a, S: Simd> {
    pub tokens: [&'a Tokens<S>; 3],
    pub first: usize,
    pub size: usize,
}

impl<S: Simd> Projected<'_, S> {
    #[inline(always)]
    fn get(&self, part: usize, token: usize, feature: usize) -> f32 {
        self.tokens[part].get(token, self.first + feature)
    }
}

/// A head's work on the empty maze.
pub struct Base<S: Simd> {
    queries: Tokens<S>,
    keys: Matrix,
    values: Matrix,
    /// Each query's weight on each key, relative to its peak.
    weights: Tokens<S>,
    peaks: Vec<Row<S>>,
    totals: Vec<Row<S>>,
    /// The weighted sums of values, not yet divided by `totals`.
    sums: Tokens<S>,
}

impl<S: Simd> Base<S> {
    #[inline(always)]
    pub fn new(simd: S, all: Projected<S>) -> Self {
        let size = all.size;
        let mut base = Self {
            queries: Tokens::new(size),
            keys: Matrix::new(size, TOKENS),
            values: Matrix::new(TOKENS, size),
            weights: Tokens::new(KEYS),
            peaks: Vec::new(),
            totals: Vec::new(),
            sums: Tokens::new(size),
        };
        for token in 0..TOKENS {
            for feature in 0..size {
                base.queries.set(token, feature, all.get(0, token, feature));
                base.keys.set(feature, token, all.get(1, token, feature));
                base.values.set(token, feature, all.get(2, token, feature));
            }
        }
        for block in 0..Tokens::<S>::BLOCKS {
            let (weights, sums) = (base.weights.block_mut(block), base.sums.block_mut(block));
            let (peak, total) = attend(simd, base.queries.block(block), &base.keys, &base.values, weights, sums);
            base.peaks.push(peak);
            base.totals.push(total);
        }
        base
    }
}

/// Attention over every key, for one block of queries. Returns their peak scores and total weights.
#[inline(always)]
fn attend<S: Simd>(
    simd: S,
    queries: &[Row<S>],
    keys: &Matrix,
    values: &Matrix,
    weights: &mut [Row<S>],
    sums: &mut [Row<S>],
) -> (Row<S>, Row<S>) {
    keys.apply::<S, false>(simd, queries, weights);
    let reference = exponentiate(simd, &mut weights[..TOKENS], Row::splat(simd, f32::MIN));
    values.apply::<S, false>(simd, weights, sums);
    reference
}

/// A head's working memory, which keeps the last state's attention for the rollout.
pub struct Head<S: Simd> {
    keys: Matrix,
    values: Matrix,
    old_values: Matrix,
    old_weights: Vec<Row<S>>,
    /// Corrected queries' weights on the changed keys, `stride` rows a block.
    new_weights: Vec<Row<S>>,
    stride: usize,
    /// What turns the empty maze's weights, and the new ones, into attention.
    old_scales: Vec<Row<S>>,
    new_scales: Vec<Row<S>>,
    /// The queries that are worked out directly, and their attention.
    direct: Vec<usize>,
    direct_weights: Tokens<S>,
    direct_scales: Vec<Row<S>>,
    queries: Vec<Row<S>>,
    sums: Vec<Row<S>>,
}

impl<S: Simd> Head<S> {
    pub fn new(size: usize) -> Self {
        let rows = |count| vec![Row::zero(); count];
        Self {
            keys: Matrix::new(size, TOKENS),
            values: Matrix::new(TOKENS, size),
            old_values: Matrix::new(TOKENS, size),
            old_weights: rows(TOKENS),
            new_weights: rows(Tokens::<S>::BLOCKS * KEYS),
            stride: 0,
            old_scales: rows(Tokens::<S>::BLOCKS),
            new_scales: rows(Tokens::<S>::BLOCKS),
            direct: Vec::with_capacity(TOKENS),
            direct_weights: Tokens::new(KEYS),
            direct_scales: rows(Tokens::<S>::BLOCKS),
            queries: rows(size),
            sums: rows(size),
        }
    }

    /// Writes this head's features of `mixed`. `new` holds the `changed` tokens, in their order.
    #[inline(always)]
    pub fn run(&mut self, simd: S, base: &Base<S>, changed: &[usize], new: Projected<S>, mixed: &mut Tokens<S>) {
        self.direct.clear();
        self.direct.extend(changed);
        self.correct(simd, base, changed, new, mixed);
        self.attend_directly(simd, base, changed, new, mixed);
    }

    #[inline(always)]
    fn correct(&mut self, simd: S, base: &Base<S>, changed: &[usize], new: Projected<S>, mixed: &mut Tokens<S>) {
        let (count, size) = (changed.len(), new.size);
        self.stride = count.next_multiple_of(Matrix::GROUP);
        self.keys.reshape(size, count);
        self.values.reshape(count, size);
        self.old_values.reshape(count, size);
        for (slot, &token) in changed.iter().enumerate() {
            for feature in 0..size {
                self.keys.set(feature, slot, new.get(1, slot, feature));
                self.values.set(slot, feature, new.get(2, slot, feature));
                self.old_values.set(slot, feature, -base.values.get(token, feature));
            }
        }
        for block in 0..Tokens::<S>::BLOCKS {
            let sums = &mut mixed.block_mut(block)[new.first..][..size];
            sums.copy_from_slice(base.sums.block(block));
            let mut kept = base.totals[block];
            for (weight, &token) in self.old_weights.iter_mut().zip(changed) {
                *weight = base.weights.block(block)[token];
                kept = kept.sub(simd, *weight);
            }
            self.old_values.apply::<S, true>(simd, &self.old_weights, sums);

            let weights = &mut self.new_weights[block * self.stride..][..self.stride];
            self.keys.apply::<S, false>(simd, base.queries.block(block), weights);
            let (peak, added) = exponentiate(simd, &mut weights[..count], base.peaks[block]);
            let fade = base.peaks[block].sub(simd, peak).exp2(simd);
            scale_rows(simd, sums, fade);
            self.values.apply::<S, true>(simd, weights, sums);

            let total = kept.mul_add(simd, fade, added);
            let least = base.totals[block].mul(simd, fade).mul(simd, Row::splat(simd, LEAST_SHARE));
            let scale = Row::splat(simd, 1.0).div(simd, total.max(simd, least));
            scale_rows(simd, sums, scale);
            (self.old_scales[block], self.new_scales[block]) = (scale.mul(simd, fade), scale);
            for lane in 0..Row::<S>::LANES {
                let token = block * Row::<S>::LANES + lane;
                if total.lanes()[lane] < least.lanes()[lane] && token < TOKENS && !changed.contains(&token) {
                    self.direct.push(token);
                }
            }
        }
    }

    #[inline(always)]
    fn attend_directly(
        &mut self,
        simd: S,
        base: &Base<S>,
        changed: &[usize],
        new: Projected<S>,
        mixed: &mut Tokens<S>,
    ) {
        self.keys.copy_from(&base.keys);
        self.values.copy_from(&base.values);
        for (slot, &token) in changed.iter().enumerate() {
            for feature in 0..new.size {
                self.keys.set(feature, token, new.get(1, slot, feature));
                self.values.set(token, feature, new.get(2, slot, feature));
            }
        }
        for (block, tokens) in self.direct.chunks(Row::<S>::LANES).enumerate() {
            self.queries.fill(Row::zero());
            for (lane, &token) in tokens.iter().enumerate() {
                let slot = block * Row::<S>::LANES + lane;
                for (feature, query) in self.queries.iter_mut().enumerate() {
                    query.lanes_mut()[lane] =
                        if slot < changed.len() { new.get(0, slot, feature) } else { base.queries.get(token, feature) };
                }
            }
            let weights = self.direct_weights.block_mut(block);
            let (_, total) = attend(simd, &self.queries, &self.keys, &self.values, weights, &mut self.sums);
            self.direct_scales[block] = Row::splat(simd, 1.0).div(simd, total);
            scale_rows(simd, &mut self.sums, self.direct_scales[block]);
            for (lane, &token) in tokens.iter().enumerate() {
                for (feature, sum) in self.sums.iter().enumerate() {
                    mixed.set(token, new.first + feature, sum.lanes()[lane]);
                }
            }
        }
    }

    /// Adds to each key's entry of `flow` the attention paid to it, with each query counted by `shares`.
    /// It uses up the scales that `run` left.
    #[inline(always)]
    pub fn spread(&mut self, simd: S, base: &Base<S>, changed: &[usize], shares: &Tokens<S>, flow: &mut [f32; TOKENS]) {
        let lanes = Row::<S>::LANES;
        for block in 0..Tokens::<S>::BLOCKS {
            self.old_scales[block] = self.old_scales[block].mul(simd, shares.block(block)[0]);
            self.new_scales[block] = self.new_scales[block].mul(simd, shares.block(block)[0]);
        }
        let direct_scales = &mut self.direct_scales[..self.direct.len().div_ceil(lanes)];
        for slot in 0..direct_scales.len() * lanes {
            let mut share = 0.0;
            if let Some(&token) = self.direct.get(slot) {
                share = shares.get(token, 0);
                self.old_scales[token / lanes].lanes_mut()[token % lanes] = 0.0;
                self.new_scales[token / lanes].lanes_mut()[token % lanes] = 0.0;
            }
            direct_scales[slot / lanes].lanes_mut()[slot % lanes] *= share;
        }
        let mut slot = 0;
        for (key, flow) in flow.iter_mut().enumerate() {
            *flow += weighted_sum(simd, direct_scales, &self.direct_weights.rows, key, KEYS);
            if changed.get(slot) == Some(&key) {
                *flow += weighted_sum(simd, &self.new_scales, &self.new_weights, slot, self.stride);
                slot += 1;
            } else {
                *flow += weighted_sum(simd, &self.old_scales, &base.weights.rows, key, KEYS);
            }
        }
    }
}

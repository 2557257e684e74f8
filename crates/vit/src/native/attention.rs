//! One head of layer 1, corrected from its result on the empty maze.
//!
//! A patch with no object has the same query, key and value in every state of a maze. So for its
//! query, the sums over all keys are the empty maze's, less the terms of the patches that now hold
//! an object, plus their new terms. The queries of those few patches are worked out directly, and
//! so is any query whose subtraction would cancel too many digits, or whose new terms are too large.

use pulp::Simd;

use super::lanes::{self, MOST_BITS, Row, exponentiate, scale_rows, sum_products};
use super::matrix::Matrix;
use super::{PATCHES, TOKENS, Tokens};

/// A corrected sum under this share of the empty maze's has lost too much precision.
const LEAST_SHARE: f32 = 0.05;
/// A total under this holds no weight that was cut off.
const MOST_TOTAL: f32 = (1u64 << (MOST_BITS as u32 - 1)) as f32;

/// A head's share of some tokens' queries, keys and values.
#[derive(Clone, Copy)]
pub struct Projected<'a, S: Simd> {
    pub tokens: [&'a Tokens<S>; 3],
    pub first: usize,
    pub size: usize,
}

impl<S: Simd> Projected<'_, S> {
    #[inline(always)]
    fn query(&self, token: usize) -> impl Iterator<Item = f32> {
        self.tokens[0].token(token, self.first)
    }

    #[inline(always)]
    fn key(&self, token: usize) -> impl Iterator<Item = f32> {
        self.tokens[1].token(token, self.first)
    }

    #[inline(always)]
    fn value(&self, token: usize) -> impl Iterator<Item = f32> {
        self.tokens[2].token(token, self.first)
    }
}

/// A head's work on the empty maze, for the patches' queries.
pub struct Base<S: Simd> {
    queries: Tokens<S>,
    keys: Matrix,
    values: Matrix,
    /// Minus `values`.
    negated: Matrix,
    /// Each query's weight relative to its peak, by key and then by block of queries.
    weights: Vec<Row<S>>,
    peaks: Vec<Row<S>>,
    totals: Vec<Row<S>>,
    /// The weighted sums of values, not yet divided by `totals`.
    sums: Tokens<S>,
}

impl<S: Simd> Base<S> {
    const BLOCKS: usize = PATCHES / Row::<S>::LANES;

    #[inline(always)]
    pub fn new(simd: S, all: Projected<S>) -> Self {
        const { assert!(PATCHES.is_multiple_of(Row::<S>::LANES)) };
        let size = all.size;
        let mut base = Self {
            queries: Tokens::new(size),
            keys: Matrix::new(size, TOKENS),
            values: Matrix::new(TOKENS, size),
            negated: Matrix::new(TOKENS, size),
            weights: vec![Row::zero(); TOKENS * Self::BLOCKS],
            peaks: Vec::new(),
            totals: Vec::new(),
            sums: Tokens::new(size),
        };
        for token in 0..TOKENS {
            base.queries.set_token(token, 0, all.query(token));
            base.keys.set_output(token, all.key(token));
            base.values.set_input(token, all.value(token));
            base.negated.set_input(token, all.value(token).map(|value| -value));
        }
        let mut weights = vec![Row::zero(); TOKENS];
        for block in 0..Self::BLOCKS {
            let (queries, sums) = (base.queries.block(block), base.sums.block_mut(block));
            let (peak, total) = attend(simd, queries, &base.keys, &base.values, &mut weights, sums);
            base.peaks.push(peak);
            base.totals.push(total);
            for (key, &weight) in weights.iter().enumerate() {
                base.weights[key * Self::BLOCKS + block] = weight;
            }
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
    keys.apply(simd, queries, weights);
    let peak = lanes::peak(simd, weights);
    let total = exponentiate(simd, weights, peak);
    values.apply(simd, weights, sums);
    (peak, total)
}

/// A head's working memory, which keeps the last state's attention for the rollout.
pub struct Head<S: Simd> {
    keys: Matrix,
    values: Matrix,
    /// The changed tokens' new values, then minus their old ones.
    corrections: Matrix,
    /// For each block of queries, their new weights on the changed keys. The old ones follow while it is in hand.
    weights: Vec<Row<S>>,
    /// What turns those weights into attention.
    scales: Vec<Row<S>>,
    /// The queries that are worked out directly, and their attention.
    direct: Vec<usize>,
    direct_weights: Tokens<S>,
    direct_scales: Vec<Row<S>>,
    /// Only the first block of each is used.
    queries: Tokens<S>,
    sums: Tokens<S>,
}

impl<S: Simd> Head<S> {
    pub fn new(size: usize) -> Self {
        Self {
            keys: Matrix::new(size, TOKENS),
            values: Matrix::new(TOKENS, size),
            corrections: Matrix::new(2 * TOKENS, size),
            weights: vec![Row::zero(); (Base::<S>::BLOCKS + 1) * TOKENS],
            scales: vec![Row::zero(); Base::<S>::BLOCKS],
            direct: Vec::with_capacity(TOKENS),
            direct_weights: Tokens::new(TOKENS),
            direct_scales: vec![Row::zero(); Tokens::<S>::BLOCKS],
            queries: Tokens::new(size),
            sums: Tokens::new(size),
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
        self.keys.reshape(size, count);
        self.corrections.reshape(2 * count, size);
        for (slot, &token) in changed.iter().enumerate() {
            self.keys.set_output(slot, new.key(slot));
            self.corrections.set_input(slot, new.value(slot));
            self.corrections.copy_input(count + slot, &base.negated, token);
        }
        for block in 0..Base::<S>::BLOCKS {
            let weights = &mut self.weights[block * count..][..2 * count];
            let (new_weights, old_weights) = weights.split_at_mut(count);
            self.keys.apply(simd, base.queries.block(block), new_weights);
            for (old, &token) in old_weights.iter_mut().zip(changed) {
                *old = base.weights[token * Base::<S>::BLOCKS + block];
            }
            let added = exponentiate(simd, new_weights, base.peaks[block]);
            let kept = base.totals[block].sub(simd, lanes::total(simd, old_weights));
            let sums = &mut mixed.block_mut(block)[new.first..][..size];
            self.corrections.apply(simd, weights, sums);

            let (total, least) = (kept.add(simd, added), base.totals[block].mul(simd, Row::splat(simd, LEAST_SHARE)));
            let scale = Row::splat(simd, 1.0).div(simd, total.max(simd, least));
            for (sum, empty) in sums.iter_mut().zip(base.sums.block(block)) {
                *sum = sum.add(simd, *empty).mul(simd, scale);
            }
            self.scales[block] = scale;
            let is_sound = |(total, least): (&f32, &f32)| (total >= least) & (*total < MOST_TOTAL);
            if total.lanes().iter().zip(least.lanes()).fold(true, |all, lane| all & is_sound(lane)) {
                continue;
            }
            for (lane, sums) in total.lanes().iter().zip(least.lanes()).enumerate() {
                let token = block * Row::<S>::LANES + lane;
                if !is_sound(sums) && !changed.contains(&token) {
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
            self.keys.set_output(token, new.key(slot));
            self.values.copy_input(token, &self.corrections, slot);
        }
        for (block, tokens) in self.direct.chunks(Row::<S>::LANES).enumerate() {
            // The changed tokens come first, and their queries are in blocks already.
            let ready = changed.len().saturating_sub(block * Row::<S>::LANES);
            match ready {
                0 => self.queries.block_mut(0).fill(Row::zero()),
                _ => self.queries.block_mut(0).copy_from_slice(&new.tokens[0].block(block)[new.first..][..new.size]),
            }
            for (lane, &token) in tokens.iter().enumerate().skip(ready) {
                self.queries.set_token(lane, 0, base.queries.token(token, 0));
            }
            let (weights, sums) = (self.direct_weights.block_mut(block), self.sums.block_mut(0));
            let (_, total) = attend(simd, self.queries.block(0), &self.keys, &self.values, weights, sums);
            self.direct_scales[block] = Row::splat(simd, 1.0).div(simd, total);
            scale_rows(simd, sums, self.direct_scales[block]);
            for (lane, &token) in tokens.iter().enumerate() {
                mixed.set_token(token, new.first, self.sums.token(lane, 0));
            }
        }
    }

    /// Adds to each patch's entry of `flow` the attention paid to it, with each query counted by `shares`.
    /// It uses up the scales that `run` left.
    #[inline(always)]
    pub fn spread(
        &mut self,
        simd: S,
        base: &Base<S>,
        changed: &[usize],
        shares: &Tokens<S>,
        flow: &mut [f32; PATCHES],
    ) {
        let (lanes, blocks) = (Row::<S>::LANES, Base::<S>::BLOCKS);
        for (scale, &share) in self.scales.iter_mut().zip(&shares.rows) {
            *scale = scale.mul(simd, share);
        }
        let direct_scales = &mut self.direct_scales[..self.direct.len().div_ceil(lanes)];
        for slot in 0..direct_scales.len() * lanes {
            let token = self.direct.get(slot).copied();
            direct_scales[slot / lanes].lanes_mut()[slot % lanes] *= token.map_or(0.0, |token| shares.get(token, 0));
            if let Some(token) = token.filter(|&token| token < PATCHES) {
                self.scales[token / lanes].lanes_mut()[token % lanes] = 0.0;
            }
        }
        let (scales, mut slot) = (&self.scales[..blocks], 0);
        for (key, flow) in flow.iter_mut().enumerate() {
            let direct = sum_products(simd, direct_scales, &self.direct_weights.rows[key..], TOKENS);
            let corrected = if changed[slot] == key {
                slot += 1;
                sum_products(simd, scales, &self.weights[slot - 1..], changed.len())
            } else {
                sum_products(simd, scales, &base.weights[key * blocks..][..blocks], 1)
            };
            *flow += direct.add(simd, corrected).sum(simd);
        }
    }
}

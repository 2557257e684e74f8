//! One head of layer 1, corrected from its result on the empty maze.
//!
//! Queries are scaled so that scores are in bits. For query i, over the keys j:
//!
//! ```text
//! peakᵢ  = maxⱼ qᵢ·kⱼ
//! wᵢⱼ    = 2^(qᵢ·kⱼ − peakᵢ)
//! totalᵢ = Σⱼ wᵢⱼ
//! sumᵢ   = Σⱼ wᵢⱼ vⱼ
//!
//! Aᵢⱼ = wᵢⱼ / totalᵢ        mᵢ = sumᵢ / totalᵢ
//! ```
//!
//! A patch with no object has the same query, key and value in every state of a maze. So for its query, the sums over
//! all keys are the empty maze's (°), less the terms of the tokens C that have changed, plus their new terms:
//!
//! ```text
//! wᵢⱼ    = 2^(qᵢ·kⱼ − peak°ᵢ)                  for j in C
//! totalᵢ = total°ᵢ − Σ_C w°ᵢⱼ + Σ_C wᵢⱼ
//! sumᵢ   = sum°ᵢ + Σ_C (wᵢⱼ vⱼ − w°ᵢⱼ v°ⱼ)
//! ```
//!
//! The queries of the few tokens in C are worked out directly, by the first equations. So is any query whose
//! subtraction would cancel too many digits, or whose new terms are too large.

use pacman::PATCHES;
use pulp::Simd;

use super::lanes::{self, MOST_BITS, Row, exponentiate, scale_rows, sum_products};
use super::matrix::Matrix;
use super::tokens::{TOKENS, Tokens};

/// A corrected total under this share of the empty maze's has lost too much precision.
const LEAST_SHARE: f32 = 0.05;
/// A total under this holds no weight that was cut off.
const MOST_TOTAL: f32 = (1u64 << (MOST_BITS as u32 - 1)) as f32;

/// Some tokens' q, k and v, with the heads side by side.
pub struct Projections<S: Simd> {
    pub queries: Tokens<S>,
    pub keys: Tokens<S>,
    pub values: Tokens<S>,
}

impl<S: Simd> Projections<S> {
    pub fn new(width: usize) -> Self {
        Self { queries: Tokens::new(width), keys: Tokens::new(width), values: Tokens::new(width) }
    }

    #[inline(always)]
    pub fn of_head(&self, head: usize, head_size: usize) -> HeadProjections<'_, S> {
        HeadProjections { all: self, first_feature: head * head_size, head_size }
    }
}

/// One head's features of them.
#[derive(Clone, Copy)]
pub struct HeadProjections<'a, S: Simd> {
    all: &'a Projections<S>,
    first_feature: usize,
    head_size: usize,
}

/// The iterators run on into the next heads' features, and whoever reads them stops at `head_size`.
impl<S: Simd> HeadProjections<'_, S> {
    #[inline(always)]
    fn query(&self, token: usize) -> impl Iterator<Item = f32> {
        self.all.queries.token(token, self.first_feature)
    }

    #[inline(always)]
    fn key(&self, token: usize) -> impl Iterator<Item = f32> {
        self.all.keys.token(token, self.first_feature)
    }

    #[inline(always)]
    fn value(&self, token: usize) -> impl Iterator<Item = f32> {
        self.all.values.token(token, self.first_feature)
    }

    #[inline(always)]
    fn query_block(&self, block: usize) -> &[Row<S>] {
        &self.all.queries.block(block)[self.first_feature..][..self.head_size]
    }
}

/// A head's work on the empty maze, for the patches' queries.
pub struct EmptyHead<S: Simd> {
    queries: Tokens<S>,
    /// Maps a query to its scores.
    keys: Matrix,
    /// Maps a query's weights to its sum.
    values: Matrix,
    negated_values: Matrix,
    /// w°, by key and then by block of queries.
    weights: Vec<Row<S>>,
    /// peak°, total° and sum°.
    peaks: Vec<Row<S>>,
    totals: Vec<Row<S>>,
    sums: Tokens<S>,
}

impl<S: Simd> EmptyHead<S> {
    #[inline(always)]
    pub fn new(simd: S, projections: HeadProjections<S>) -> Self {
        const { assert!(PATCHES.is_multiple_of(Row::<S>::LANES)) };
        let blocks = Tokens::<S>::PATCH_BLOCKS;
        let head_size = projections.head_size;
        let mut empty = Self {
            queries: Tokens::new(head_size),
            keys: Matrix::new(head_size, TOKENS),
            values: Matrix::new(TOKENS, head_size),
            negated_values: Matrix::new(TOKENS, head_size),
            weights: vec![Row::zero(); TOKENS * blocks],
            peaks: Vec::new(),
            totals: Vec::new(),
            sums: Tokens::new(head_size),
        };
        for token in 0..TOKENS {
            empty.queries.set_token(token, 0, projections.query(token));
            empty.keys.set_output(token, projections.key(token));
            empty.values.set_input(token, projections.value(token));
            empty.negated_values.set_input(token, projections.value(token).map(|value| -value));
        }
        let mut weights = vec![Row::zero(); TOKENS];
        for block in 0..blocks {
            let queries = empty.queries.block(block);
            let sums = empty.sums.block_mut(block);
            let (peak, total) = attend(simd, queries, &empty.keys, &empty.values, &mut weights, sums);
            empty.peaks.push(peak);
            empty.totals.push(total);
            for (key, &weight) in weights.iter().enumerate() {
                empty.weights[key * blocks + block] = weight;
            }
        }
        empty
    }
}

/// Attention over every key, for one block of queries. Writes their weights and sums, and returns peak and total.
#[inline(always)]
fn attend<S: Simd>(
    simd: S,
    queries: &[Row<S>],
    keys: &Matrix,
    values: &Matrix,
    weights: &mut [Row<S>],
    sums: &mut [Row<S>],
) -> (Row<S>, Row<S>) {
    // `weights` holds the scores at first.
    keys.apply(simd, queries, weights);
    let peak = lanes::peak(simd, weights);
    let total = exponentiate(simd, weights, peak);
    values.apply(simd, weights, sums);
    (peak, total)
}

/// Whether a corrected total can be used. Here and in its caller, `&` in place of `&&` lets all lanes go at once.
#[inline(always)]
fn is_sound(total: f32, least: f32) -> bool {
    (total >= least) & (total < MOST_TOTAL)
}

/// A head's working memory, which keeps the last state's attention for the rollout.
pub struct Head<S: Simd> {
    keys: Matrix,
    values: Matrix,
    /// The changed tokens' v, then their −v°.
    corrections: Matrix,
    /// For each block of queries, their w on the changed keys. Their w° follow while the block is in hand.
    weights: Vec<Row<S>>,
    /// 1 / total, which turns those weights into attention.
    scales: Vec<Row<S>>,
    /// The queries that are worked out directly, with their w and 1 / total.
    direct: Vec<usize>,
    direct_weights: Tokens<S>,
    direct_scales: Vec<Row<S>>,
    /// The direct queries in hand, and their sums. Only the first block of each is used.
    queries: Tokens<S>,
    sums: Tokens<S>,
}

impl<S: Simd> Head<S> {
    pub fn new(head_size: usize) -> Self {
        let blocks = Tokens::<S>::PATCH_BLOCKS;
        Self {
            keys: Matrix::new(head_size, TOKENS),
            values: Matrix::new(TOKENS, head_size),
            corrections: Matrix::new(2 * TOKENS, head_size),
            weights: vec![Row::zero(); (blocks + 1) * TOKENS],
            scales: vec![Row::zero(); blocks],
            direct: Vec::with_capacity(TOKENS),
            direct_weights: Tokens::new(TOKENS),
            direct_scales: vec![Row::zero(); Tokens::<S>::BLOCKS],
            queries: Tokens::new(head_size),
            sums: Tokens::new(head_size),
        }
    }

    /// Writes this head's features of m into `mixed`. `new` holds the `changed` tokens, in their order.
    #[inline(always)]
    pub fn run(
        &mut self,
        simd: S,
        empty: &EmptyHead<S>,
        changed: &[usize],
        new: HeadProjections<S>,
        mixed: &mut Tokens<S>,
    ) {
        self.direct.clear();
        self.direct.extend(changed);
        self.correct(simd, empty, changed, new, mixed);
        self.attend_directly(simd, empty, changed, new, mixed);
    }

    /// Corrects every patch's query, and adds to `direct` those whose result cannot be used.
    #[inline(always)]
    fn correct(
        &mut self,
        simd: S,
        empty: &EmptyHead<S>,
        changed: &[usize],
        new: HeadProjections<S>,
        mixed: &mut Tokens<S>,
    ) {
        let blocks = Tokens::<S>::PATCH_BLOCKS;
        let count = changed.len();
        self.keys.reshape(new.head_size, count);
        self.corrections.reshape(2 * count, new.head_size);
        for (slot, &token) in changed.iter().enumerate() {
            self.keys.set_output(slot, new.key(slot));
            self.corrections.set_input(slot, new.value(slot));
            self.corrections.copy_input(count + slot, &empty.negated_values, token);
        }
        for block in 0..blocks {
            let weights = &mut self.weights[block * count..][..2 * count];
            let (new_weights, old_weights) = weights.split_at_mut(count);
            self.keys.apply(simd, empty.queries.block(block), new_weights);
            for (old, &token) in old_weights.iter_mut().zip(changed) {
                *old = empty.weights[token * blocks + block];
            }
            let added = exponentiate(simd, new_weights, empty.peaks[block]);
            let kept = empty.totals[block].sub(simd, lanes::total(simd, old_weights));

            // Σ_C (w v − w° v°)
            let sums = &mut mixed.block_mut(block)[new.first_feature..][..new.head_size];
            self.corrections.apply(simd, weights, sums);

            // m = sum / total
            let total = kept.add(simd, added);
            let least = empty.totals[block].mul(simd, Row::splat(simd, LEAST_SHARE));
            let scale = total.max(simd, least).reciprocal(simd);
            for (sum, empty_sum) in sums.iter_mut().zip(empty.sums.block(block)) {
                *sum = sum.add(simd, *empty_sum).mul(simd, scale);
            }
            self.scales[block] = scale;

            let mut all_are_sound = true;
            for (&total, &least) in total.lanes().iter().zip(least.lanes()) {
                all_are_sound &= is_sound(total, least);
            }
            if all_are_sound {
                continue;
            }
            for (lane, (&total, &least)) in total.lanes().iter().zip(least.lanes()).enumerate() {
                let token = block * Row::<S>::LANES + lane;
                if !is_sound(total, least) && !changed.contains(&token) {
                    self.direct.push(token);
                }
            }
        }
    }

    /// Works out the queries in `direct` over all keys, and writes over their corrected results.
    #[inline(always)]
    fn attend_directly(
        &mut self,
        simd: S,
        empty: &EmptyHead<S>,
        changed: &[usize],
        new: HeadProjections<S>,
        mixed: &mut Tokens<S>,
    ) {
        self.keys.copy_from(&empty.keys);
        self.values.copy_from(&empty.values);
        for (slot, &token) in changed.iter().enumerate() {
            self.keys.set_output(token, new.key(slot));
            self.values.copy_input(token, &self.corrections, slot);
        }
        for (block, tokens) in self.direct.chunks(Row::<S>::LANES).enumerate() {
            // The changed tokens come first, and their queries are in blocks already.
            let changed_left = changed.len().saturating_sub(block * Row::<S>::LANES);
            if changed_left == 0 {
                self.queries.block_mut(0).fill(Row::zero());
            } else {
                self.queries.block_mut(0).copy_from_slice(new.query_block(block));
            }
            for (lane, &token) in tokens.iter().enumerate().skip(changed_left) {
                self.queries.set_token(lane, 0, empty.queries.token(token, 0));
            }
            let weights = self.direct_weights.block_mut(block);
            let sums = self.sums.block_mut(0);
            let (_, total) = attend(simd, self.queries.block(0), &self.keys, &self.values, weights, sums);
            self.direct_scales[block] = total.reciprocal(simd);
            scale_rows(simd, sums, self.direct_scales[block]);
            for (lane, &token) in tokens.iter().enumerate() {
                mixed.set_token(token, new.first_feature, self.sums.token(lane, 0));
            }
        }
    }

    /// Adds Σᵢ sᵢ Aᵢⱼ to each patch's flowⱼ: the attention paid to it, with each query counted by its share.
    /// It uses up the scales that `run` left.
    #[inline(always)]
    pub fn add_flow(
        &mut self,
        simd: S,
        empty: &EmptyHead<S>,
        changed: &[usize],
        shares: &Tokens<S>,
        flow: &mut [f32; PATCHES],
    ) {
        let lanes = Row::<S>::LANES;
        let blocks = Tokens::<S>::PATCH_BLOCKS;

        // Each scale becomes sᵢ / totalᵢ. It is 0 for a lane with no query, and for a correction that was replaced.
        for (scale, &share) in self.scales.iter_mut().zip(&shares.rows) {
            *scale = scale.mul(simd, share);
        }
        let direct_scales = &mut self.direct_scales[..self.direct.len().div_ceil(lanes)];
        for slot in 0..direct_scales.len() * lanes {
            let token = self.direct.get(slot).copied();
            let share = token.map_or(0.0, |token| shares.get(token, 0));
            direct_scales[slot / lanes].lanes_mut()[slot % lanes] *= share;
            if let Some(token) = token
                && token < PATCHES
            {
                self.scales[token / lanes].lanes_mut()[token % lanes] = 0.0;
            }
        }

        let scales = &self.scales[..blocks];
        // `changed` rises and ends with CLS, so this never runs off its end.
        let mut slot = 0;
        for (key, flow) in flow.iter_mut().enumerate() {
            let from_direct = sum_products(simd, direct_scales, &self.direct_weights.rows[key..], TOKENS);
            let from_corrected = if changed[slot] == key {
                let new_weights = &self.weights[slot..];
                slot += 1;
                sum_products(simd, scales, new_weights, changed.len())
            } else {
                let old_weights = &empty.weights[key * blocks..][..blocks];
                sum_products(simd, scales, old_weights, 1)
            };
            *flow += from_direct.add(simd, from_corrected).sum(simd);
        }
    }
}

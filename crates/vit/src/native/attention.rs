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
//! The queries of CLS and of the few tokens in C are worked out directly, by the first equations. So is any query
//! whose subtraction would cancel too many digits, or whose new terms are too large.

use std::ops::Range;

use pacman::PATCHES;
use pulp::Simd;

use super::cache;
use super::embedding::{Changes, Extended, Part};
use super::lanes::{self, MOST_BITS, Row, VECTORS, exponentiate, sum_products};
use super::matrix::Matrix;
use super::pauses::Pauses;
use super::tokens::{CLS, TOKENS, Tokens, set_lane};

/// A corrected total under this share of the empty maze's has lost too much precision.
const LEAST_SHARE: f32 = 0.05;
/// A total under this holds no weight that was cut off.
const MOST_TOTAL: f32 = (1u64 << (MOST_BITS as u32 - 1)) as f32;

/// A head's work on the empty maze.
pub struct EmptyHead<S: Simd> {
    queries: Tokens<S>,
    /// A row for each token. Further rows are room for a state's changed patches, as [`Changes`] numbers them.
    keys: Matrix,
    values: Matrix,
    /// w° of the patches' queries, by key and then by block of queries.
    weights: Vec<Row<S>>,
    /// peak°, total° and sum°.
    peaks: Vec<Row<S>>,
    totals: Vec<Row<S>>,
    sums: Tokens<S>,
}

impl<S: Simd> EmptyHead<S> {
    /// `projected` holds every token's q, k and v, of which this head has `features`.
    #[inline(always)]
    pub fn new(simd: S, projected: &Extended, features: Range<usize>) -> Self {
        const { assert!(PATCHES.is_multiple_of(Row::<S>::LANES)) };
        let blocks = Tokens::<S>::PATCH_BLOCKS;
        let head_size = features.len();
        let mut empty = Self {
            queries: Tokens::new(head_size),
            keys: Matrix::zeros(TOKENS + PATCHES, head_size),
            values: Matrix::zeros(TOKENS + PATCHES, head_size),
            weights: vec![Row::zero(); PATCHES * blocks],
            peaks: Vec::new(),
            totals: Vec::new(),
            sums: Tokens::new(head_size),
        };
        for token in 0..TOKENS {
            let query = &projected.part(token, Part::Query)[features.clone()];
            empty.queries.set_token(token, 0, query.iter().copied());
            empty.keys.set_row(token, &projected.part(token, Part::Key)[features.clone()]);
            empty.values.set_row(token, &projected.part(token, Part::Value)[features.clone()]);
        }
        let rows: Vec<usize> = (0..TOKENS).collect();
        let mut weights = vec![Row::zero(); TOKENS];
        let mut sums = vec![Row::zero(); head_size];
        for block in 0..blocks {
            let (peak, total) = empty.attend(simd, empty.queries.block(block), &rows, &mut weights, &mut sums);
            empty.peaks.push(peak);
            empty.totals.push(total);
            empty.sums.block_mut(block).copy_from_slice(&sums);
            for (key, &weight) in weights[..PATCHES].iter().enumerate() {
                empty.weights[key * blocks + block] = weight;
            }
        }
        empty
    }

    /// Attention over the keys in `rows`, for the queries in the first `N` vectors of a block.
    /// Writes their weights and sums, and returns peak and total.
    #[inline(always)]
    fn attend<const N: usize>(
        &self,
        simd: S,
        queries: &[Row<S>],
        rows: &[usize],
        weights: &mut [Row<S>],
        sums: &mut [Row<S>],
    ) -> (Row<S, N>, Row<S, N>) {
        // `weights` holds the scores at first.
        self.keys.dot_rows::<S, N>(simd, queries, rows, weights);
        let peak = lanes::peak(simd, weights);
        exponentiate(simd, weights, peak);
        let total = lanes::total(simd, weights);
        self.values.sum_rows::<S, N>(simd, weights, rows, sums);
        (peak, total)
    }

    /// One of as many equal parts of w° as there are blocks of patches.
    #[inline(always)]
    pub fn part_of_weights(&self, part: usize) -> &[Row<S>] {
        &self.weights[part * PATCHES..][..PATCHES]
    }

    /// Reads it into cache, with room for this many changed patches.
    pub fn warm(&self, changed: usize) {
        for rows in [&self.weights, &self.peaks, &self.totals, &self.sums.rows, &self.queries.rows] {
            cache::warm_rows(rows);
        }
        self.keys.warm_rows(TOKENS + changed);
        self.values.warm_rows(TOKENS + changed);
    }
}

/// Whether a corrected total can be used. Here and in its caller, `&` in place of `&&` lets all lanes go at once.
#[inline(always)]
fn is_sound(total: f32, least: f32) -> bool {
    (total >= least) & (total < MOST_TOTAL)
}

/// A head's working memory, which keeps the last state's attention for the rollout.
pub struct Head<S: Simd> {
    /// Its part of each token's q, k, v and m.
    features: Range<usize>,
    /// For each block of queries, their w on the changed keys. Their −w° follow while the block is in hand.
    weights: Vec<Row<S>>,
    /// 1 / total, which turns those weights into attention.
    scales: Vec<Row<S>>,
    /// The queries that are worked out directly, with their w and 1 / total.
    direct: Vec<usize>,
    direct_weights: Tokens<S>,
    direct_scales: Vec<Row<S>>,
    /// The block of direct queries in hand, and their sums.
    queries: Vec<Row<S>>,
    sums: Vec<Row<S>>,
}

impl<S: Simd> Head<S> {
    pub fn new(features: Range<usize>) -> Self {
        let blocks = Tokens::<S>::PATCH_BLOCKS;
        Self {
            weights: vec![Row::zero(); (blocks + 1) * PATCHES],
            scales: vec![Row::zero(); blocks],
            direct: Vec::with_capacity(TOKENS),
            direct_weights: Tokens::new(TOKENS),
            direct_scales: vec![Row::zero(); Tokens::<S>::BLOCKS],
            queries: vec![Row::zero(); features.len()],
            sums: vec![Row::zero(); features.len()],
            features,
        }
    }

    /// Reads into cache what a state with this many changed patches will use.
    pub fn warm(&self, changed: usize) {
        cache::warm_rows(&self.weights[..(Tokens::<S>::PATCH_BLOCKS + 1) * changed]);
        for block in 0..(changed + 1).div_ceil(Row::<S>::LANES) {
            cache::warm_rows(self.direct_weights.block(block));
        }
        cache::warm_rows(&self.queries);
        cache::warm_rows(&self.sums);
    }

    /// Writes this head's features of m into `mixed`.
    #[inline(always)]
    pub fn run(
        &mut self,
        simd: S,
        empty: &mut EmptyHead<S>,
        changes: &Changes,
        mixed: &mut Tokens<S>,
        pauses: &mut Pauses,
    ) -> Option<()> {
        for slot in 0..changes.patches.len() {
            empty.keys.set_row(TOKENS + slot, &changes.tokens.part(slot, Part::Key)[self.features.clone()]);
            empty.values.set_row(TOKENS + slot, &changes.tokens.part(slot, Part::Value)[self.features.clone()]);
        }
        self.direct.clear();
        self.direct.extend(&changes.patches);
        self.direct.push(CLS);
        let work_for_a_key = Row::<S>::LANES * self.features.len();
        for block in 0..Tokens::<S>::PATCH_BLOCKS {
            self.correct(simd, empty, changes, block, mixed);
            pauses.after(3 * changes.patches.len() * work_for_a_key)?;
        }
        for block in 0..self.direct.len().div_ceil(Row::<S>::LANES) {
            if self.is_half_full(block) {
                self.attend_directly::<1>(simd, empty, changes, block, mixed);
            } else {
                self.attend_directly::<VECTORS>(simd, empty, changes, block, mixed);
            }
            pauses.after(2 * TOKENS * work_for_a_key)?;
        }
        Some(())
    }

    /// Whether this block of direct queries fits in its first vector, so that the second can be left alone.
    #[inline(always)]
    fn is_half_full(&self, block: usize) -> bool {
        self.direct.len() - block * Row::<S>::LANES <= S::F32_LANES
    }

    /// Corrects a block of the patches' queries, and adds to `direct` those whose result cannot be used.
    #[inline(always)]
    fn correct(&mut self, simd: S, empty: &EmptyHead<S>, changes: &Changes, block: usize, mixed: &mut Tokens<S>) {
        let count = changes.patches.len();
        let rows = &changes.new_then_old_rows;
        let weights = &mut self.weights[block * count..][..2 * count];
        let (new_weights, old_weights) = weights.split_at_mut(count);
        for (old, &patch) in old_weights.iter_mut().zip(&changes.patches) {
            *old = Row::zero().sub(simd, empty.weights[patch * Tokens::<S>::PATCH_BLOCKS + block]);
        }
        empty.keys.dot_rows::<S, VECTORS>(simd, empty.queries.block(block), &rows[..count], new_weights);
        exponentiate(simd, new_weights, empty.peaks[block]);
        let kept = empty.totals[block].add(simd, lanes::total(simd, old_weights));
        let total = kept.add(simd, lanes::total(simd, new_weights));
        let least = empty.totals[block].mul(simd, Row::splat(simd, LEAST_SHARE));
        let scale = total.max(simd, least).reciprocal(simd);
        self.scales[block] = scale;

        // m = (sum° + Σ_C (w v − w° v°)) / total
        let sums = &mut mixed.block_mut(block)[self.features.clone()];
        empty.values.sum_rows::<S, VECTORS>(simd, weights, rows, sums);
        for (sum, empty_sum) in sums.iter_mut().zip(empty.sums.block(block)) {
            *sum = sum.add(simd, *empty_sum).mul(simd, scale);
        }

        let mut all_are_sound = true;
        for (&total, &least) in total.lanes().iter().zip(least.lanes()) {
            all_are_sound &= is_sound(total, least);
        }
        if all_are_sound {
            return;
        }
        for (lane, (&total, &least)) in total.lanes().iter().zip(least.lanes()).enumerate() {
            let token = block * Row::<S>::LANES + lane;
            if !is_sound(total, least) && changes.slot(token).is_none() {
                self.direct.push(token);
            }
        }
    }

    /// Works out a block of the queries in `direct` over all keys, and writes over their corrected results.
    #[inline(always)]
    fn attend_directly<const N: usize>(
        &mut self,
        simd: S,
        empty: &EmptyHead<S>,
        changes: &Changes,
        block: usize,
        mixed: &mut Tokens<S>,
    ) {
        let tokens = self.direct.chunks(Row::<S>::LANES).nth(block).unwrap_or_default();
        self.queries.fill(Row::zero());
        for (lane, &token) in tokens.iter().enumerate() {
            match changes.slot(token) {
                Some(slot) => {
                    let query = &changes.tokens.part(slot, Part::Query)[self.features.clone()];
                    set_lane(&mut self.queries, lane, query.iter().copied());
                }
                None => set_lane(&mut self.queries, lane, empty.queries.token(token, 0)),
            }
        }
        let weights = self.direct_weights.block_mut(block);
        let (_, total) = empty.attend::<N>(simd, &self.queries, &changes.current_rows, weights, &mut self.sums);
        let scale = total.reciprocal(simd);
        self.direct_scales[block].set_first(scale);
        for sum in &mut self.sums {
            sum.set_first(scale.mul(simd, sum.first()));
        }
        for (lane, &token) in tokens.iter().enumerate() {
            mixed.set_token(token, self.features.start, self.sums.iter().map(|sum| sum.lanes()[lane]));
        }
    }

    /// Adds Σᵢ sᵢ Aᵢⱼ to each patch's flowⱼ: the attention paid to it, with each query counted by its share.
    /// The sum is left spread over the lanes of a vector. It uses up the scales that `run` left.
    #[inline(always)]
    pub fn add_flow(
        &mut self,
        simd: S,
        empty: &EmptyHead<S>,
        changes: &Changes,
        shares: &Tokens<S>,
        flow: &mut [Row<S, 1>],
    ) {
        let lanes = Row::<S>::LANES;
        let blocks = Tokens::<S>::PATCH_BLOCKS;

        // Each scale becomes sᵢ / totalᵢ. It is 0 for a lane with no query, and for a correction that was replaced.
        for (scale, &share) in self.scales.iter_mut().zip(&shares.rows) {
            *scale = scale.mul(simd, share);
        }
        for (block, tokens) in self.direct.chunks(lanes).enumerate() {
            let mut scale = Row::<S>::zero();
            for (lane, &token) in tokens.iter().enumerate() {
                scale.lanes_mut()[lane] = self.direct_scales[block].lanes()[lane] * shares.get(token, 0);
                if token != CLS {
                    self.scales[token / lanes].lanes_mut()[token % lanes] = 0.0;
                }
            }
            let flow_and_weights = flow.iter_mut().zip(self.direct_weights.block(block));
            if self.is_half_full(block) {
                for (flow, weight) in flow_and_weights {
                    *flow = weight.first().mul_add(simd, scale.first(), *flow);
                }
            } else {
                for (flow, weight) in flow_and_weights {
                    *flow = flow.add(simd, weight.mul(simd, scale).folded(simd));
                }
            }
        }

        let scales = &self.scales[..blocks];
        for (key, (flow, old_weights)) in flow.iter_mut().zip(empty.weights.chunks_exact(blocks)).enumerate() {
            let from_corrected = match changes.slot(key) {
                Some(slot) => sum_products(simd, scales, &self.weights[slot..], changes.patches.len()),
                None => sum_products(simd, scales, old_weights, 1),
            };
            *flow = flow.add(simd, from_corrected.folded(simd));
        }
    }
}

//! How tokens lie in memory.
//!
//! A block is as many tokens as a [`Row`] has lanes, and takes one row for each feature:
//!
//! ```text
//! feature f of token i = lane (i mod LANES) of rows[⌊i / LANES⌋ · features + f]
//! ```
//!
//! The patches fill whole blocks, so CLS has the last block to itself.

use pacman::PATCHES;
use pulp::Simd;

use super::lanes::Row;

/// The patches in their order, then CLS.
pub const TOKENS: usize = PATCHES + 1;
pub const CLS: usize = PATCHES;

/// Some features of every token, in blocks.
#[derive(Clone)]
pub struct Tokens<S: Simd> {
    features: usize,
    pub rows: Vec<Row<S>>,
}

impl<S: Simd> Tokens<S> {
    pub const BLOCKS: usize = TOKENS.div_ceil(Row::<S>::LANES);
    /// All but the block of CLS.
    pub const PATCH_BLOCKS: usize = PATCHES / Row::<S>::LANES;

    pub fn new(features: usize) -> Self {
        Self { features, rows: vec![Row::zero(); Self::BLOCKS * features] }
    }

    #[inline(always)]
    pub fn block(&self, block: usize) -> &[Row<S>] {
        &self.rows[block * self.features..][..self.features]
    }

    #[inline(always)]
    pub fn block_mut(&mut self, block: usize) -> &mut [Row<S>] {
        &mut self.rows[block * self.features..][..self.features]
    }

    /// A token's features from `first_feature` on.
    #[inline(always)]
    pub fn token(&self, token: usize, first_feature: usize) -> impl Iterator<Item = f32> {
        let block = self.block(token / Row::<S>::LANES);
        block[first_feature..].iter().map(move |row| row.lanes()[token % Row::<S>::LANES])
    }

    #[inline(always)]
    pub fn set_token(&mut self, token: usize, first_feature: usize, values: impl Iterator<Item = f32>) {
        let block = self.block_mut(token / Row::<S>::LANES);
        set_lane(&mut block[first_feature..], token % Row::<S>::LANES, values);
    }

    #[inline(always)]
    pub fn get(&self, token: usize, feature: usize) -> f32 {
        let row = token / Row::<S>::LANES * self.features + feature;
        self.rows[row].lanes()[token % Row::<S>::LANES]
    }

    #[inline(always)]
    pub fn set(&mut self, token: usize, feature: usize, value: f32) {
        let row = token / Row::<S>::LANES * self.features + feature;
        self.rows[row].lanes_mut()[token % Row::<S>::LANES] = value;
    }
}

/// Writes one token's features into a block.
#[inline(always)]
pub fn set_lane<S: Simd>(block: &mut [Row<S>], lane: usize, values: impl Iterator<Item = f32>) {
    for (row, value) in block.iter_mut().zip(values) {
        row.lanes_mut()[lane] = value;
    }
}

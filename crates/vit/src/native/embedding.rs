//! The tokens that a state changes, with their queries, keys and values for layer 1.
//!
//! The input tensor holds only zeros and ones, so a patch's embedding is a sum of rows of the `embed` matrix, E. The
//! walls' rows are added once for each maze, and a state adds only those of its objects:
//!
//! ```text
//! xᵢ = (positionᵢ + bias + Σ E[wall in patch i]) + Σ E[object in patch i]
//! ```
//!
//! The layer norm only scales a centred token, so q, k and v need no matrix product either:
//!
//! ```text
//! [qᵢ kᵢ vᵢ] = (xᵢ W) / σᵢ + b        σᵢ = √(mean(xᵢ²) + ε)
//! ```
//!
//! Every term of xᵢ is kept *extended*, as [x, x W], so that one sum gives both.

use std::sync::Arc;

use pacman::{CHANNELS, Maze, PATCHES, State, Tile, patch_of};

use super::cache;
use super::matrix::{add_scaled, dot};
use super::tokens::TOKENS;
use super::weights::Weights;

/// The parts of an extended token, each of `width` features.
#[derive(Clone, Copy)]
pub enum Part {
    Token,
    Query,
    Key,
    Value,
}
pub const PARTS: usize = 4;

/// Extended tokens, one after another.
#[derive(Clone)]
pub struct Extended {
    width: usize,
    values: Vec<f32>,
}

impl Extended {
    /// Every token of the empty maze.
    pub fn of_maze(weights: &Weights, maze: &Arc<Maze>) -> Self {
        let mut tokens = Self { width: weights.width, values: weights.blank_tokens.clone() };
        for wall in State::empty(maze).walls() {
            let (token, terms) = embedding(weights, wall);
            add_scaled(tokens.whole_mut(token), terms, 1.0);
        }
        tokens
    }

    #[inline(always)]
    fn whole(&self, token: usize) -> &[f32] {
        &self.values[token * PARTS * self.width..][..PARTS * self.width]
    }

    #[inline(always)]
    fn whole_mut(&mut self, token: usize) -> &mut [f32] {
        &mut self.values[token * PARTS * self.width..][..PARTS * self.width]
    }

    #[inline(always)]
    pub fn part(&self, token: usize, part: Part) -> &[f32] {
        &self.whole(token)[part as usize * self.width..][..self.width]
    }

    /// Turns x W into q, k and v, for the first `count` tokens.
    #[inline(always)]
    pub fn project(&mut self, weights: &Weights, count: usize) {
        for token in 0..count {
            let (x, projections) = self.whole_mut(token).split_at_mut(weights.width);
            let scale = norm_scale(x, weights.epsilon);
            for (projection, bias) in projections.iter_mut().zip(&weights.projection_bias) {
                *projection = *projection * scale + bias;
            }
        }
    }

    pub fn warm(&self, tokens: impl Iterator<Item = usize>) {
        for token in tokens {
            cache::warm(self.whole(token));
        }
    }
}

/// 1 / σ, for a centred token.
#[inline(always)]
pub fn norm_scale(x: &[f32], epsilon: f32) -> f32 {
    let variance = dot(x, x) / x.len() as f32;
    (variance + epsilon).sqrt().recip()
}

/// The patches that hold an object. A patch's *slot* is its place among them.
pub struct Changes {
    /// Rising.
    pub patches: Vec<usize>,
    /// x, q, k and v, by slot.
    pub tokens: Extended,
    /// The rows of a head's keys and values. Row j is token j's in the empty maze, and row `TOKENS + slot` is new.
    /// These are the changed patches' new rows and then their old ones,
    pub new_then_old_rows: Vec<usize>,
    /// and this is each token's row in this state.
    pub current_rows: [usize; TOKENS],
}

impl Changes {
    pub fn new(width: usize) -> Self {
        Self {
            patches: Vec::with_capacity(PATCHES),
            tokens: Extended { width, values: vec![0.0; PATCHES * PARTS * width] },
            new_then_old_rows: Vec::with_capacity(2 * PATCHES),
            current_rows: [0; TOKENS],
        }
    }

    /// The slot of a token that has changed.
    #[inline(always)]
    pub fn slot(&self, token: usize) -> Option<usize> {
        self.current_rows[token].checked_sub(TOKENS)
    }

    #[inline(always)]
    pub fn find(&mut self, weights: &Weights, empty: &Extended, state: &State) {
        let mut has_object = [false; PATCHES];
        for &object in state.objects() {
            has_object[embedding(weights, object).0] = true;
        }
        self.patches.clear();
        self.patches.extend((0..PATCHES).filter(|&patch| has_object[patch]));
        self.new_then_old_rows.clear();
        self.new_then_old_rows.extend(TOKENS..TOKENS + self.patches.len());
        self.new_then_old_rows.extend(&self.patches);

        self.current_rows = std::array::from_fn(|token| token);
        for (slot, &patch) in self.patches.iter().enumerate() {
            self.current_rows[patch] = TOKENS + slot;
            self.tokens.whole_mut(slot).copy_from_slice(empty.whole(patch));
        }
        for &object in state.objects() {
            let (patch, terms) = embedding(weights, object);
            add_scaled(self.tokens.whole_mut(self.current_rows[patch] - TOKENS), terms, 1.0);
        }
        self.tokens.project(weights, self.patches.len());
    }
}

/// The patch that holds this entry of the input tensor, and the extended row of E that a one there adds to it.
#[inline(always)]
fn embedding(weights: &Weights, flat_index: u16) -> (usize, &[f32]) {
    let tile = Tile::from_index(usize::from(flat_index) / CHANNELS);
    let channel = usize::from(flat_index) % CHANNELS;
    let corner = (tile.y % 2 * 2 + tile.x % 2) as usize;
    let length = PARTS * weights.width;
    (patch_of(tile), &weights.embed[(corner * CHANNELS + channel) * length..][..length])
}

//! One pass of the network: the embedding, layer 1 for the patches, and the rollout.
//!
//! The input tensor holds only zeros and ones, so a patch's embedding is a sum of rows of the `embed` matrix, E. The
//! walls' rows are added once for each maze, and a state adds only those of its objects:
//!
//! ```text
//! xᵢ = (positionᵢ + bias + Σ E[wall in patch i]) + Σ E[object in patch i]
//!
//! qᵢ, kᵢ, vᵢ = query(x̂ᵢ), key(x̂ᵢ), value(x̂ᵢ)    only for the tokens that changed
//! mᵢ  = Σⱼ Aᵢⱼ vⱼ                               for each head, in `attention`
//! xᵢ += out(mᵢ)
//! xᵢ += down(GELU(up(x̂ᵢ)))
//! ```
//!
//! x̂ is x normalised, as `weights` explains. `readout` then gives the logits, and s, the CLS row of (Ā₂ + I). The
//! rollout carries s back through layer 1's H heads:
//!
//! ```text
//! flowⱼ    = Σ_heads Σᵢ sᵢ Aᵢⱼ
//! rolloutⱼ ∝ sⱼ + flowⱼ / H        scaled to sum to 1 over the patches
//! ```

use std::sync::Arc;

use anyhow::Result;
use pacman::{CHANNELS, Inference, Maze, PATCHES, State, Tile, patch_of};
use pulp::{Simd, WithSimd};

use super::attention::{EmptyHead, Head, Projections};
use super::lanes::{Row, apply_gelu, normalise};
use super::readout::Readout;
use super::tokens::{CLS, TOKENS, Tokens};
use super::weights::{Weights, add_scaled};
use crate::Engine;

/// How many mazes are kept worked out, at under a megabyte each.
const MOST_MAZES: usize = 8;

/// What is the same in every state of a maze.
struct EmptyMaze<S: Simd> {
    maze: Arc<Maze>,
    /// The embedded tokens, one after another.
    embedded: Vec<f32>,
    /// The same in blocks.
    tokens: Tokens<S>,
    heads: Vec<EmptyHead<S>>,
}

/// The weights, and working memory for a whole pass, so that a pass allocates nothing.
pub struct Kernel<S: Simd> {
    simd: S,
    weights: Weights,
    /// The most recently used comes first.
    mazes: Vec<EmptyMaze<S>>,
    /// The embedded tokens, one after another. Only the changed ones are up to date.
    embedded: Vec<f32>,
    /// The tokens that differ from the empty maze's, rising.
    changed: Vec<usize>,
    /// q, k and v of the changed tokens, in their order.
    projections: Projections<S>,
    /// x.
    tokens: Tokens<S>,
    /// m, what layer 1's heads gather, and later x̂, layer 2's input.
    mixed: Tokens<S>,
    /// x̂ and the MLP's hidden units, for one block.
    normalised: Vec<Row<S>>,
    hidden: Vec<Row<S>>,
    heads: Vec<Head<S>>,
    readout: Readout<S>,
}

impl<S: Simd> Kernel<S> {
    pub fn new(simd: S, weights: Weights) -> Self {
        Self {
            simd,
            mazes: Vec::new(),
            embedded: vec![0.0; TOKENS * weights.width],
            changed: Vec::with_capacity(TOKENS),
            projections: Projections::new(weights.width),
            mixed: Tokens::new(weights.width),
            tokens: Tokens::new(weights.width),
            normalised: vec![Row::zero(); weights.width],
            hidden: vec![Row::zero(); weights.mlp],
            heads: (0..weights.heads).map(|_| Head::new(weights.head_size)).collect(),
            readout: Readout::new(&weights),
            weights,
        }
    }

    /// The state's maze must be first in `mazes`.
    #[inline(always)]
    fn run(&mut self, state: &State) -> Inference {
        self.embed_objects(state);
        self.project_changed();
        self.attend();
        self.finish_layer_1();
        let logits = self.readout.run(self.simd, &self.weights, &mut self.mixed);
        let rollout = self.rollout();
        Inference { logits, rollout }
    }

    /// Starts from the empty maze, and lists the tokens that the objects change.
    #[inline(always)]
    fn embed_objects(&mut self, state: &State) {
        let width = self.weights.width;
        let empty = &self.mazes[0];
        // CLS always counts as changed, so that the list is never empty.
        let mut is_changed = [false; TOKENS];
        is_changed[CLS] = true;
        self.embedded[CLS * width..].copy_from_slice(&self.weights.cls);
        for &object in state.objects() {
            let (token, terms) = embedding(&self.weights, object);
            let x = &mut self.embedded[token * width..][..width];
            if !is_changed[token] {
                is_changed[token] = true;
                x.copy_from_slice(&empty.embedded[token * width..][..width]);
            }
            add_scaled(x, terms, 1.0);
        }
        self.changed.clear();
        self.changed.extend((0..TOKENS).filter(|&token| is_changed[token]));
        self.tokens.rows.copy_from_slice(&empty.tokens.rows);
    }

    /// Copies the changed tokens from `embedded` to `tokens`, and works out their q, k and v.
    #[inline(always)]
    fn project_changed(&mut self) {
        let simd = self.simd;
        let width = self.weights.width;
        let layer = &self.weights.layers[0];
        for (block, tokens) in self.changed.chunks(Row::<S>::LANES).enumerate() {
            // `mixed` is not in use yet, so its first block serves to bring scattered tokens side by side.
            self.mixed.block_mut(0).fill(Row::zero());
            for (lane, &token) in tokens.iter().enumerate() {
                let x = self.embedded[token * width..][..width].iter().copied();
                self.mixed.set_token(lane, 0, x.clone());
                self.tokens.set_token(token, 0, x);
            }
            normalise(simd, self.mixed.block(0), self.weights.epsilon, &mut self.normalised);
            layer.query.packed.apply(simd, &self.normalised, self.projections.queries.block_mut(block));
            layer.key.packed.apply(simd, &self.normalised, self.projections.keys.block_mut(block));
            layer.value.packed.apply(simd, &self.normalised, self.projections.values.block_mut(block));
        }
    }

    /// Leaves m in `mixed`.
    #[inline(always)]
    fn attend(&mut self) {
        let empty_heads = &self.mazes[0].heads;
        // CLS has the last block to itself, and the lanes beside it must not carry anything over.
        self.mixed.block_mut(CLS / Row::<S>::LANES).fill(Row::zero());
        for (index, head) in self.heads.iter_mut().enumerate() {
            let new = self.projections.of_head(index, self.weights.head_size);
            head.run(self.simd, &empty_heads[index], &self.changed, new, &mut self.mixed);
        }
    }

    /// Adds to each patch what its heads gathered, then its MLP, and leaves x̂ in `mixed`. The readout does CLS.
    #[inline(always)]
    fn finish_layer_1(&mut self) {
        let simd = self.simd;
        let layer = &self.weights.layers[0];
        for block in 0..Tokens::<S>::PATCH_BLOCKS {
            let x = self.tokens.block_mut(block);
            let mixed = self.mixed.block_mut(block);
            layer.out.packed.add_to(simd, mixed, x);
            normalise(simd, x, self.weights.epsilon, &mut self.normalised);
            layer.up.packed.apply(simd, &self.normalised, &mut self.hidden);
            apply_gelu(simd, &mut self.hidden);
            layer.down.packed.add_to(simd, &self.hidden, x);
            normalise(simd, x, self.weights.epsilon, mixed);
        }
    }

    #[inline(always)]
    fn rollout(&mut self) -> [f32; PATCHES] {
        let shares = &self.readout.shares;
        let mut flow = [0.0; PATCHES];
        for (head, empty) in self.heads.iter_mut().zip(&self.mazes[0].heads) {
            head.add_flow(self.simd, empty, &self.changed, shares, &mut flow);
        }
        let heads = self.weights.heads as f32;
        let unscaled: [f32; PATCHES] = std::array::from_fn(|patch| shares.get(patch, 0) + flow[patch] / heads);
        let total: f32 = unscaled.iter().sum();
        unscaled.map(|share| share / total)
    }

    #[inline(always)]
    fn work_out_empty(&mut self, maze: &Arc<Maze>) -> EmptyMaze<S> {
        let Weights { width, head_size, .. } = self.weights;
        self.embedded = [&self.weights.positions[..], &self.weights.cls].concat();
        for x in self.embedded.chunks_mut(width).take(PATCHES) {
            add_scaled(x, &self.weights.embed.bias, 1.0);
        }
        for wall in State::empty(maze).walls() {
            let (token, terms) = embedding(&self.weights, wall);
            add_scaled(&mut self.embedded[token * width..], terms, 1.0);
        }
        self.changed = (0..TOKENS).collect();
        self.tokens.rows.fill(Row::zero());
        self.project_changed();
        let mut heads = Vec::new();
        for index in 0..self.weights.heads {
            heads.push(EmptyHead::new(self.simd, self.projections.of_head(index, head_size)));
        }
        EmptyMaze { maze: Arc::clone(maze), embedded: self.embedded.clone(), tokens: self.tokens.clone(), heads }
    }
}

/// The token that holds this entry of the input tensor, and the row of E that a one there adds to it.
#[inline(always)]
fn embedding(weights: &Weights, flat_index: u16) -> (usize, &[f32]) {
    let tile = Tile::from_index(usize::from(flat_index) / CHANNELS);
    let channel = usize::from(flat_index) % CHANNELS;
    let corner = (tile.y % 2 * 2 + tile.x % 2) as usize;
    (patch_of(tile), weights.embed.row(corner * CHANNELS + channel))
}

/// A step for `pulp` to compile for the processor. A closure would leave a call in the way of inlining.
struct Step<'a, S: Simd, T> {
    kernel: &'a mut Kernel<S>,
    input: &'a T,
}

impl<S: Simd> WithSimd for Step<'_, S, State> {
    type Output = Inference;
    #[inline(always)]
    fn with_simd<Same: Simd>(self, _: Same) -> Inference {
        self.kernel.run(self.input)
    }
}

impl<S: Simd> WithSimd for Step<'_, S, Arc<Maze>> {
    type Output = EmptyMaze<S>;
    #[inline(always)]
    fn with_simd<Same: Simd>(self, _: Same) -> EmptyMaze<S> {
        self.kernel.work_out_empty(self.input)
    }
}

impl<S: Simd> Engine for Kernel<S> {
    fn infer(&mut self, state: &State) -> Result<Inference> {
        self.prepare(state.maze());
        Ok(self.simd.vectorize(Step { kernel: self, input: state }))
    }

    /// Brings the maze to the front of `mazes`.
    fn prepare(&mut self, maze: &Arc<Maze>) {
        match self.mazes.iter().position(|empty| empty.maze == *maze) {
            Some(index) => self.mazes[..=index].rotate_right(1),
            None => {
                let empty = self.simd.vectorize(Step { kernel: self, input: maze });
                self.mazes.truncate(MOST_MAZES - 1);
                self.mazes.insert(0, empty);
            }
        }
    }
}

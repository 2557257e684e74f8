//! One pass of the network: its steps in order, layer 1 for the patches, and the rollout.
//!
//! ```text
//! xᵢ, qᵢ, kᵢ, vᵢ                 only for the patches that changed, in `embedding`
//! mᵢ  = Σⱼ Aᵢⱼ vⱼ                for each head, in `attention`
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

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use pacman::{Inference, Maze, PATCHES, State};
use pulp::Simd;

use super::attention::{EmptyHead, Head};
use super::cache;
use super::embedding::{Changes, Extended, Part};
use super::lanes::{Row, apply_gelu, compiled, normalise};
use super::pauses::Pauses;
use super::readout::Readout;
use super::tokens::{CLS, TOKENS, Tokens, set_lane};
use super::weights::Weights;
use crate::Engine;

/// How many mazes are kept worked out, at about a megabyte each.
const MOST_MAZES: usize = 8;

/// What is the same in every state of a maze.
struct EmptyMaze<S: Simd> {
    maze: Arc<Maze>,
    extended: Extended,
    /// x, in blocks.
    tokens: Tokens<S>,
    heads: Vec<EmptyHead<S>>,
}

impl<S: Simd> EmptyMaze<S> {
    #[inline(always)]
    fn new(simd: S, weights: &Weights, maze: &Arc<Maze>) -> Self {
        let extended = Extended::of_maze(weights, maze);
        let mut tokens = Tokens::new(weights.width);
        for patch in 0..PATCHES {
            tokens.set_token(patch, 0, extended.part(patch, Part::Token).iter().copied());
        }
        let mut projected = extended.clone();
        projected.project(weights, TOKENS);
        let mut heads = Vec::new();
        for features in features_by_head(weights) {
            heads.push(EmptyHead::new(simd, &projected, features));
        }
        Self { maze: Arc::clone(maze), extended, tokens, heads }
    }
}

fn features_by_head(weights: &Weights) -> impl Iterator<Item = Range<usize>> {
    (0..weights.heads).map(|head| head * weights.head_size..(head + 1) * weights.head_size)
}

/// The weights, and working memory for a whole pass, so that a pass allocates nothing.
///
/// A pass writes every part of that memory before it reads it, so one that is given up leaves no trace.
pub struct Kernel<S: Simd> {
    simd: S,
    weights: Weights,
    /// The most recently used comes first.
    mazes: Vec<EmptyMaze<S>>,
    changes: Changes,
    /// m, what layer 1's heads gather, and later x̂, layer 2's input.
    mixed: Tokens<S>,
    /// x and the MLP's hidden units, for one block.
    tokens: Vec<Row<S>>,
    hidden: Vec<Row<S>>,
    heads: Vec<Head<S>>,
    readout: Readout<S>,
    /// Each patch's flow, spread over the lanes of a vector.
    flow: Vec<Row<S, 1>>,
}

impl<S: Simd> Kernel<S> {
    pub fn new(simd: S, weights: Weights) -> Self {
        Self {
            simd,
            mazes: Vec::new(),
            changes: Changes::new(weights.width),
            mixed: Tokens::new(weights.width),
            tokens: vec![Row::zero(); weights.width],
            hidden: vec![Row::zero(); weights.mlp],
            heads: features_by_head(&weights).map(Head::new).collect(),
            readout: Readout::new(&weights),
            flow: vec![Row::zero(); PATCHES],
            weights,
        }
    }

    /// The state's maze must be first in `mazes`.
    #[inline(always)]
    fn run(&mut self, state: &State, pauses: &mut Pauses) -> Option<Inference> {
        self.changes.find(&self.weights, &self.mazes[0].extended, state);
        self.attend(pauses)?;
        self.finish_layer_1(pauses)?;
        let logits = self.readout.run(self.simd, &self.weights, &mut self.mixed);
        let rollout = self.rollout();
        Some(Inference { logits, rollout })
    }

    /// Leaves m in `mixed`.
    #[inline(always)]
    fn attend(&mut self, pauses: &mut Pauses) -> Option<()> {
        // CLS has the last block to itself, and the lanes beside it must not carry anything over.
        self.mixed.block_mut(CLS / Row::<S>::LANES).fill(Row::zero());
        for (head, empty) in self.heads.iter_mut().zip(&mut self.mazes[0].heads) {
            head.run(self.simd, empty, &self.changes, &mut self.mixed, pauses)?;
        }
        Some(())
    }

    /// Adds to each patch what its heads gathered, then its MLP, and leaves x̂ in `mixed`. The readout does CLS.
    #[inline(always)]
    fn finish_layer_1(&mut self, pauses: &mut Pauses) -> Option<()> {
        let simd = self.simd;
        let lanes = Row::<S>::LANES;
        let Weights { width, mlp, epsilon, .. } = self.weights;
        let layer = &self.weights.layers[0];
        let mut changed = self.changes.patches.iter().enumerate().peekable();
        for block in 0..Tokens::<S>::PATCH_BLOCKS {
            let x = &mut self.tokens[..];
            x.copy_from_slice(self.mazes[0].tokens.block(block));
            while let Some((slot, patch)) = changed.next_if(|&(_, patch)| patch / lanes == block) {
                set_lane(x, patch % lanes, self.changes.tokens.part(slot, Part::Token).iter().copied());
            }
            let mixed = self.mixed.block_mut(block);
            self.weights.paired_out.add_to(simd, mixed, x);
            // m has been used, so x̂ takes its place.
            let normalised = mixed;
            normalise(simd, x, epsilon, normalised);
            // The rollout reads all of w°, the largest table. Each product fetches some of it for one head.
            let mut for_rollout = self.mazes[0].heads.iter().map(|head| head.part_of_weights(block));
            layer.up.apply(simd, normalised, &mut self.hidden, for_rollout.next().unwrap_or_default());
            apply_gelu(simd, &mut self.hidden);
            layer.down.add_to(simd, &self.hidden, x, for_rollout.next().unwrap_or_default());
            normalise(simd, x, epsilon, normalised);
            pauses.after(lanes * width * 2 * mlp)?;
        }
        Some(())
    }

    #[inline(always)]
    fn rollout(&mut self) -> [f32; PATCHES] {
        let shares = &self.readout.shares;
        self.flow.fill(Row::zero());
        for (head, empty) in self.heads.iter_mut().zip(&self.mazes[0].heads) {
            head.add_flow(self.simd, empty, &self.changes, shares, &mut self.flow);
        }
        let one_over_heads = 1.0 / self.weights.heads as f32;
        let mut rollout = [0.0; PATCHES];
        let mut total = 0.0;
        for (patch, (share, flow)) in rollout.iter_mut().zip(&self.flow).enumerate() {
            *share = shares.get(patch, 0) + flow.sum(self.simd) * one_over_heads;
            total += *share;
        }
        for share in &mut rollout {
            *share /= total;
        }
        rollout
    }
}

impl<S: Simd> Engine for Kernel<S> {
    fn infer(&mut self, state: &State) -> Result<Inference> {
        self.infer_unless(state, &mut || false)?.context("the pass was given up")
    }

    fn infer_unless(
        &mut self,
        state: &State,
        is_wanted_elsewhere: &mut dyn FnMut() -> bool,
    ) -> Result<Option<Inference>> {
        self.prepare(state.maze());
        let mut pauses = Pauses::new(is_wanted_elsewhere);
        Ok(compiled(
            self.simd,
            #[inline(always)]
            || self.run(state, &mut pauses),
        ))
    }

    /// Brings the maze to the front of `mazes`.
    fn prepare(&mut self, maze: &Arc<Maze>) {
        match self.mazes.iter().position(|empty| empty.maze == *maze) {
            Some(index) => self.mazes[..=index].rotate_right(1),
            None => {
                let empty = compiled(
                    self.simd,
                    #[inline(always)]
                    || EmptyMaze::new(self.simd, &self.weights, maze),
                );
                self.mazes.truncate(MOST_MAZES - 1);
                self.mazes.insert(0, empty);
            }
        }
    }

    /// How much working memory a state needs depends on its objects, and the last state is the best guide to those.
    fn warm(&mut self, maze: &Arc<Maze>) {
        self.prepare(maze);
        let empty = &self.mazes[0];
        let changed = self.changes.patches.len();
        // A processor runs wide vectors slowly for a while after a rest, so a product is run only to wake them.
        self.weights.layers[0].up.apply(self.simd, empty.tokens.block(0), &mut self.hidden, &[]);
        self.weights.warm();
        cache::warm_rows(&self.flow);
        for rows in [&empty.tokens.rows, &self.mixed.rows, &self.tokens, &self.hidden] {
            cache::warm_rows(rows);
        }
        for (head, empty) in self.heads.iter().zip(&empty.heads) {
            head.warm(changed);
            empty.warm(changed);
        }
        empty.extended.warm(self.changes.patches.iter().copied());
        self.changes.tokens.warm(0..changed);
    }
}

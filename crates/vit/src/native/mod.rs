//! The native engine: a kernel for two-layer models, in the widest vectors that the processor has.
//!
//! It starts from the empty maze, worked out once, and redoes only what the objects change.

mod attention;
mod graph;
mod lanes;
mod matrix;
mod network;
mod readout;
mod weights;

use std::sync::Arc;

use anyhow::{Context, Result};
use pacman::{CHANNELS, Inference, Maze, PATCHES, State, Tile, patch_of};
use pulp::{Simd, WithSimd};

use self::attention::{Base, Head, Projected};
use self::lanes::{Row, activate, normalise};
use self::readout::Readout;
use self::weights::{Weights, add_scaled};
use super::{Engine, Model};

/// The patches in their order, then CLS.
const TOKENS: usize = PATCHES + 1;
const CLS: usize = PATCHES;
/// How many mazes are kept worked out, at under a megabyte each.
const MAZES: usize = 8;

pub fn load(model: &Model) -> Result<Box<dyn Engine>> {
    struct Build(Weights);
    impl WithSimd for Build {
        type Output = Box<dyn Engine>;
        fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
            Box::new(Kernel::new(simd, self.0))
        }
    }
    let weights = Weights::read(model)?;
    // The kernel reads only the weights, so it would run an edited graph as if it were the usual one.
    graph::check(model, &network::Network::of(&weights))
        .context("the model's graph is not the one that the kernel works out")?;
    Ok(pulp::Arch::new().dispatch(Build(weights)))
}

/// Some features of every token, in blocks.
#[derive(Clone)]
struct Tokens<S: Simd> {
    features: usize,
    rows: Vec<Row<S>>,
}

impl<S: Simd> Tokens<S> {
    const BLOCKS: usize = TOKENS.div_ceil(Row::<S>::LANES);

    fn new(features: usize) -> Self {
        Self { features, rows: vec![Row::zero(); Self::BLOCKS * features] }
    }

    #[inline(always)]
    fn block(&self, block: usize) -> &[Row<S>] {
        &self.rows[block * self.features..][..self.features]
    }

    #[inline(always)]
    fn block_mut(&mut self, block: usize) -> &mut [Row<S>] {
        &mut self.rows[block * self.features..][..self.features]
    }

    /// A token's features from `first` on.
    #[inline(always)]
    fn token(&self, token: usize, first: usize) -> impl Iterator<Item = f32> {
        self.block(token / Row::<S>::LANES)[first..].iter().map(move |row| row.lanes()[token % Row::<S>::LANES])
    }

    #[inline(always)]
    fn set_token(&mut self, token: usize, first: usize, values: impl Iterator<Item = f32>) {
        for (row, value) in self.block_mut(token / Row::<S>::LANES)[first..].iter_mut().zip(values) {
            row.lanes_mut()[token % Row::<S>::LANES] = value;
        }
    }

    #[inline(always)]
    fn get(&self, token: usize, feature: usize) -> f32 {
        self.rows[token / Row::<S>::LANES * self.features + feature].lanes()[token % Row::<S>::LANES]
    }

    #[inline(always)]
    fn set(&mut self, token: usize, feature: usize, value: f32) {
        self.rows[token / Row::<S>::LANES * self.features + feature].lanes_mut()[token % Row::<S>::LANES] = value;
    }
}

struct EmptyMaze<S: Simd> {
    maze: Arc<Maze>,
    /// The embedded tokens, a token after another and in blocks.
    flat: Vec<f32>,
    tokens: Tokens<S>,
    heads: Vec<Base<S>>,
}

struct Kernel<S: Simd> {
    simd: S,
    weights: Weights,
    /// The most recently used comes first.
    mazes: Vec<EmptyMaze<S>>,
    flat: Vec<f32>,
    /// The tokens that differ from the empty maze's, rising.
    changed: Vec<usize>,
    /// Their queries, keys and values, in that order.
    projected: [Tokens<S>; 3],
    tokens: Tokens<S>,
    /// What layer 1's heads gather, and later layer 2's normalised input.
    mixed: Tokens<S>,
    normal: Vec<Row<S>>,
    hidden: Vec<Row<S>>,
    heads: Vec<Head<S>>,
    readout: Readout<S>,
}

impl<S: Simd> Kernel<S> {
    fn new(simd: S, weights: Weights) -> Self {
        let tokens = Tokens::new(weights.width);
        Self {
            simd,
            mazes: Vec::new(),
            flat: vec![0.0; TOKENS * weights.width],
            changed: Vec::with_capacity(TOKENS),
            projected: [tokens.clone(), tokens.clone(), tokens.clone()],
            mixed: tokens.clone(),
            tokens,
            normal: vec![Row::zero(); weights.width],
            hidden: vec![Row::zero(); weights.mlp],
            heads: (0..weights.heads).map(|_| Head::new(weights.head_size)).collect(),
            readout: Readout::new(&weights),
            weights,
        }
    }

    /// The token that a one of the tensor falls in, and what it adds to it.
    #[inline(always)]
    fn embedding(weights: &Weights, one: u16) -> (usize, &[f32]) {
        let (tile, channel) = (Tile::from_index(usize::from(one) / CHANNELS), usize::from(one) % CHANNELS);
        let corner = (tile.y % 2 * 2 + tile.x % 2) as usize;
        (patch_of(tile), weights.embed.row(corner * CHANNELS + channel))
    }

    /// Copies the changed tokens from `flat` to `tokens`, and projects them.
    #[inline(always)]
    fn project(&mut self) {
        let (simd, width, layer) = (self.simd, self.weights.width, &self.weights.layers[0]);
        for (block, tokens) in self.changed.chunks(Row::<S>::LANES).enumerate() {
            self.mixed.block_mut(0).fill(Row::zero());
            for (lane, &token) in tokens.iter().enumerate() {
                let values = self.flat[token * width..][..width].iter().copied();
                self.mixed.set_token(lane, 0, values.clone());
                self.tokens.set_token(token, 0, values);
            }
            normalise(simd, self.mixed.block(0), self.weights.epsilon, &mut self.normal);
            for (linear, projected) in [&layer.query, &layer.key, &layer.value].into_iter().zip(&mut self.projected) {
                linear.packed.apply(simd, &self.normal, projected.block_mut(block));
            }
        }
    }

    #[inline(always)]
    fn work_out_empty(&mut self, maze: &Arc<Maze>) -> EmptyMaze<S> {
        let Weights { width, head_size: size, .. } = self.weights;
        self.flat = [&self.weights.positions[..], &self.weights.cls].concat();
        for token in self.flat.chunks_mut(width).take(PATCHES) {
            add_scaled(token, &self.weights.embed.bias, 1.0);
        }
        for one in State::empty(maze).walls() {
            let (token, terms) = Self::embedding(&self.weights, one);
            add_scaled(&mut self.flat[token * width..], terms, 1.0);
        }
        self.changed = (0..TOKENS).collect();
        self.tokens.rows.fill(Row::zero());
        self.project();
        let mut heads = Vec::new();
        for first in (0..width).step_by(size) {
            heads.push(Base::new(self.simd, Projected { tokens: self.projected.each_ref(), first, size }));
        }
        EmptyMaze { maze: Arc::clone(maze), flat: self.flat.clone(), tokens: self.tokens.clone(), heads }
    }

    #[inline(always)]
    fn embed(&mut self, state: &State) {
        let (width, empty) = (self.weights.width, &self.mazes[0]);
        // CLS always counts as changed, so that the list is never empty.
        let mut is_changed = [false; TOKENS];
        is_changed[CLS] = true;
        self.flat[CLS * width..].copy_from_slice(&self.weights.cls);
        for &one in state.objects() {
            let (token, terms) = Self::embedding(&self.weights, one);
            let values = &mut self.flat[token * width..][..width];
            if !std::mem::replace(&mut is_changed[token], true) {
                values.copy_from_slice(&empty.flat[token * width..][..width]);
            }
            add_scaled(values, terms, 1.0);
        }
        self.changed.clear();
        self.changed.extend((0..TOKENS).filter(|&token| is_changed[token]));
        self.tokens.rows.copy_from_slice(&empty.tokens.rows);
    }

    #[inline(always)]
    fn run(&mut self, state: &State) -> Inference {
        self.embed(state);
        self.project();
        let (simd, weights, bases) = (self.simd, &self.weights, &self.mazes[0].heads);
        // CLS has the last block to itself, and the lanes beside it must not carry anything over.
        self.mixed.block_mut(CLS / Row::<S>::LANES).fill(Row::zero());
        for (index, head) in self.heads.iter_mut().enumerate() {
            let new = Projected {
                tokens: self.projected.each_ref(),
                first: index * weights.head_size,
                size: weights.head_size,
            };
            head.run(simd, &bases[index], &self.changed, new, &mut self.mixed);
        }
        let layer = &weights.layers[0];
        for block in 0..PATCHES / Row::<S>::LANES {
            let (tokens, mixed) = (self.tokens.block_mut(block), self.mixed.block_mut(block));
            layer.out.packed.add_to(simd, mixed, tokens);
            normalise(simd, tokens, weights.epsilon, &mut self.normal);
            layer.up.packed.apply(simd, &self.normal, &mut self.hidden);
            activate(simd, &mut self.hidden);
            layer.down.packed.add_to(simd, &self.hidden, tokens);
            normalise(simd, tokens, weights.epsilon, mixed);
        }
        let logits = self.readout.run(simd, weights, &mut self.mixed);

        let (shares, mut flow) = (&self.readout.shares, [0.0; PATCHES]);
        for (head, base) in self.heads.iter_mut().zip(bases) {
            head.spread(simd, base, &self.changed, shares, &mut flow);
        }
        let rollout: [f32; PATCHES] =
            std::array::from_fn(|patch| shares.get(patch, 0) + flow[patch] / weights.heads as f32);
        let total: f32 = rollout.iter().sum();
        Inference { logits, rollout: rollout.map(|share| share / total) }
    }
}

/// A step for `pulp` to compile for the processor. A closure would leave a call in the way of inlining.
struct Step<'a, S: Simd, T>(&'a mut Kernel<S>, &'a T);

impl<S: Simd> WithSimd for Step<'_, S, State> {
    type Output = Inference;
    #[inline(always)]
    fn with_simd<Same: Simd>(self, _: Same) -> Inference {
        self.0.run(self.1)
    }
}

impl<S: Simd> WithSimd for Step<'_, S, Arc<Maze>> {
    type Output = EmptyMaze<S>;
    #[inline(always)]
    fn with_simd<Same: Simd>(self, _: Same) -> EmptyMaze<S> {
        self.0.work_out_empty(self.1)
    }
}

impl<S: Simd> Engine for Kernel<S> {
    fn infer(&mut self, state: &State) -> Result<Inference> {
        self.prepare(state.maze());
        Ok(self.simd.vectorize(Step(self, state)))
    }

    fn prepare(&mut self, maze: &Arc<Maze>) {
        match self.mazes.iter().position(|empty| empty.maze == *maze) {
            Some(index) => self.mazes[..=index].rotate_right(1),
            None => {
                let empty = self.simd.vectorize(Step(self, maze));
                self.mazes.truncate(MAZES - 1);
                self.mazes.insert(0, empty);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use pacman::testing::any_board;
    use proptest::prelude::*;

    use super::*;

    fn kernel<S: Simd>(simd: S) -> Kernel<S> {
        Kernel::new(simd, Weights::read(&Model::shipped()).unwrap())
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(4))]

        #[test]
        fn the_output_does_not_depend_on_what_ran_before(a in any_board(), b in any_board()) {
            let mazes: Vec<Arc<Maze>> = Maze::built_in().map(|(_, maze)| Arc::new(maze)).collect();
            let state = State::encode(&mazes[0], &a, &a);
            let fresh = load(&Model::shipped()).unwrap().infer(&state).unwrap();
            let mut used = load(&Model::shipped()).unwrap();
            used.infer(&State::encode(&mazes[1], &b, &a)).unwrap();
            used.infer(&State::encode(&mazes[0], &b, &b)).unwrap();
            prop_assert_eq!(used.infer(&state).unwrap(), fresh);
        }

        /// The lane counts of NEON and AVX-512 run here as plain arrays, whatever the processor.
        #[test]
        fn every_vector_width_agrees(a in any_board(), b in any_board()) {
            let state = State::encode(&Arc::default(), &a, &b);
            let expected = load(&Model::shipped()).unwrap().infer(&state).unwrap();
            let engines: [&mut dyn Engine; 3] = [&mut kernel(pulp::Scalar), &mut kernel(pulp::Scalar128b), &mut kernel(pulp::Scalar512b)];
            for engine in engines {
                let found = engine.infer(&state).unwrap();
                prop_assert!(found.distance(&expected) < 1e-4);
            }
        }
    }
}

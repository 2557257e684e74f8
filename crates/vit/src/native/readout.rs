//! CLS alone: the end of its layer 1, then layer 2 and the logits.
//!
//! Layer 2 is asked for no other token, so its key and value projections fold into its one query.

use pulp::Simd;

use super::lanes::{self, Row, sum_products};
use super::weights::{Layer, Weights, add_scaled};
use super::{CLS, TOKENS, Tokens};

pub struct Readout<S: Simd> {
    /// The CLS row of (A + I), with A averaged over heads.
    pub shares: Tokens<S>,
    attention: Tokens<S>,
    /// What each normalised feature adds to a token's score.
    probes: Vec<Row<S>>,
    token: Vec<f32>,
    normal: Vec<f32>,
    query: Vec<f32>,
    mixed: Vec<f32>,
    hidden: Vec<f32>,
}

impl<S: Simd> Readout<S> {
    pub fn new(weights: &Weights) -> Self {
        let token = vec![0.0; weights.width];
        Self {
            shares: Tokens::new(1),
            attention: Tokens::new(1),
            probes: vec![Row::zero(); weights.width],
            normal: token.clone(),
            query: token.clone(),
            mixed: token.clone(),
            token,
            hidden: vec![0.0; weights.mlp],
        }
    }

    /// `tokens` holds the patches' normalised outputs of layer 1, and for CLS what its heads gathered there.
    #[inline(always)]
    pub fn run(&mut self, simd: S, weights: &Weights, tokens: &mut Tokens<S>) -> [f32; 4] {
        self.token.copy_from_slice(&weights.cls);
        self.mixed.clear();
        self.mixed.extend(tokens.token(CLS, 0));
        self.finish(simd, &weights.layers[0], weights.epsilon);
        tokens.set_token(CLS, 0, self.normal.iter().copied());

        self.query.fill(0.0);
        weights.layers[1].query.add_one(&self.normal, &mut self.query);
        self.shares.rows.fill(Row::zero());
        self.shares.set(CLS, 0, 1.0);
        self.mixed.fill(0.0);
        for head in 0..weights.heads {
            self.attend(simd, weights, head * weights.head_size, tokens);
        }
        self.finish(simd, &weights.layers[1], weights.epsilon);

        let mut logits = [0.0; 4];
        weights.head.add_one(&self.normal, &mut logits);
        logits
    }

    /// Adds to CLS what a layer's heads gathered, then its MLP, and normalises the result.
    #[inline(always)]
    fn finish(&mut self, simd: S, layer: &Layer, epsilon: f32) {
        layer.out.add_one(&self.mixed, &mut self.token);
        self.normalise(epsilon);
        self.hidden.fill(0.0);
        layer.up.add_one(&self.normal, &mut self.hidden);
        for values in self.hidden.chunks_mut(Row::<S>::LANES) {
            let mut row = Row::<S>::zero();
            row.lanes_mut()[..values.len()].copy_from_slice(values);
            values.copy_from_slice(&row.gelu(simd).lanes()[..values.len()]);
        }
        layer.down.add_one(&self.hidden, &mut self.token);
        self.normalise(epsilon);
    }

    /// The head whose features start at `first`.
    #[inline(always)]
    fn attend(&mut self, simd: S, weights: &Weights, first: usize, normal: &Tokens<S>) {
        let (layer, head) = (&weights.layers[1], first..first + weights.head_size);
        for (feature, probe) in self.probes.iter_mut().enumerate() {
            let terms = layer.key.row(feature)[head.clone()].iter().zip(&self.query[head.clone()]);
            *probe = Row::splat(simd, terms.map(|(key, query)| key * query).sum());
        }
        for (block, score) in self.attention.rows.iter_mut().enumerate() {
            *score = sum_products(simd, &self.probes, normal.block(block), 1);
        }
        let patches = lanes::peak(simd, &self.attention.rows[..CLS / Row::<S>::LANES]);
        let peak = patches.lanes().iter().copied().fold(self.attention.get(CLS, 0), f32::max);
        for score in &mut self.attention.rows {
            *score = score.sub(simd, Row::splat(simd, peak)).min(simd, Row::zero()).exp2(simd);
        }
        for padding in TOKENS..Tokens::<S>::BLOCKS * Row::<S>::LANES {
            self.attention.set(padding, 0, 0.0);
        }
        let mut total = 0.0;
        for weight in &self.attention.rows {
            total += weight.sum(simd);
        }
        for (share, weight) in self.shares.rows.iter_mut().zip(&self.attention.rows) {
            *share = weight.mul_add(simd, Row::splat(simd, 1.0 / (total * weights.heads as f32)), *share);
        }
        let mixed = &mut self.mixed[head];
        add_scaled(mixed, &layer.value.bias[first..], 1.0);
        for feature in 0..weights.width {
            let mean = sum_products(simd, &self.attention.rows, &normal.rows[feature..], weights.width);
            add_scaled(mixed, &layer.value.row(feature)[first..], mean.sum(simd) / total);
        }
    }

    #[inline(always)]
    fn normalise(&mut self, epsilon: f32) {
        let variance = self.token.iter().map(|value| value * value).sum::<f32>() / self.token.len() as f32;
        let scale = (variance + epsilon).sqrt().recip();
        self.normal.iter_mut().zip(&self.token).for_each(|(normal, value)| *normal = value * scale);
    }
}

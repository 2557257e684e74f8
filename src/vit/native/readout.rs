//! Layer 2 and the logits. Only CLS is asked for, so the key and value projections fold into its one query.

use pulp::Simd;

use super::lanes::{Row, add_products};
use super::weights::{Weights, add_scaled};
use super::{CLS, TOKENS, Tokens};

pub struct Readout<S: Simd> {
    /// The CLS row of (A + I), with A averaged over heads.
    pub shares: Tokens<S>,
    attention: Tokens<S>,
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
            normal: token.clone(),
            query: token.clone(),
            mixed: token.clone(),
            token,
            hidden: vec![0.0; weights.mlp],
        }
    }

    /// `tokens` are layer 1's outputs, and `normal` the same after layer norm.
    #[inline(always)]
    pub fn run(&mut self, simd: S, weights: &Weights, tokens: &Tokens<S>, normal: &Tokens<S>) -> [f32; 4] {
        let layer = &weights.layers[1];
        for feature in 0..weights.width {
            (self.token[feature], self.normal[feature]) = (tokens.get(CLS, feature), normal.get(CLS, feature));
        }
        self.query.fill(0.0);
        layer.query.add_one(&self.normal, 0, &mut self.query);
        self.shares.rows.fill(Row::zero());
        self.shares.set(CLS, 0, 1.0);
        self.mixed.fill(0.0);
        for head in 0..weights.heads {
            self.attend(simd, weights, head * weights.head_size, normal);
        }
        layer.out.add_one(&self.mixed, 0, &mut self.token);

        self.normalise(weights.epsilon);
        self.hidden.fill(0.0);
        layer.up.add_one(&self.normal, 0, &mut self.hidden);
        for values in self.hidden.chunks_mut(Row::<S>::LANES) {
            let mut row = Row::<S>::zero();
            row.lanes_mut()[..values.len()].copy_from_slice(values);
            values.copy_from_slice(&row.gelu(simd).lanes()[..values.len()]);
        }
        layer.down.add_one(&self.hidden, 0, &mut self.token);

        self.normalise(weights.epsilon);
        let mut logits = [0.0; 4];
        weights.head.add_one(&self.normal, 0, &mut logits);
        logits
    }

    /// The head whose features start at `first`.
    #[inline(always)]
    fn attend(&mut self, simd: S, weights: &Weights, first: usize, normal: &Tokens<S>) {
        let (layer, head) = (&weights.layers[1], first..first + weights.head_size);
        self.attention.rows.fill(Row::zero());
        for feature in 0..weights.width {
            let terms = layer.key.row(feature)[head.clone()].iter().zip(&self.query[head.clone()]);
            let probe = Row::splat(simd, terms.map(|(key, query)| key * query).sum());
            for (block, score) in self.attention.rows.iter_mut().enumerate() {
                *score = normal.block(block)[feature].mul_add(simd, probe, *score);
            }
        }
        let peak = (0..TOKENS).map(|token| self.attention.get(token, 0)).fold(f32::MIN, f32::max);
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
            let mean = add_products(simd, Row::zero(), &self.attention.rows, &normal.rows[feature..], weights.width);
            add_scaled(mixed, &layer.value.row(feature)[first..], mean.sum(simd) / total);
        }
    }

    #[inline(always)]
    fn normalise(&mut self, epsilon: f32) {
        let count = self.token.len() as f32;
        let mean = self.token.iter().sum::<f32>() / count;
        let variance = self.token.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / count;
        let scale = (variance + epsilon).sqrt().recip();
        self.normal.iter_mut().zip(&self.token).for_each(|(normal, value)| *normal = (value - mean) * scale);
    }
}

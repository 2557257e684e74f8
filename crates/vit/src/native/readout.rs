//! CLS alone: the end of its layer 1, then layer 2 and the logits.
//!
//! Layer 2 is asked for no other token, so its key and value projections fold into its one query, q, and no token's
//! key or value is worked out. With x̂ⱼ the normalised output of layer 1, for each of the H heads:
//!
//! ```text
//! probe  = W_key q
//! scoreⱼ = x̂ⱼ·probe                       in bits; the key's bias adds the same to all, so it drops out
//! wⱼ     = 2^(scoreⱼ − peak)
//! Aⱼ     = wⱼ / total                     total = Σⱼ wⱼ
//! m      = b_value + (Σⱼ Aⱼ x̂ⱼ) W_value    since the Aⱼ sum to 1
//! ```
//!
//! Both layers end alike for CLS, and the last gives the logits and each token's share in the rollout:
//!
//! ```text
//! x += out(m)
//! x += down(GELU(up(x̂)))
//!
//! logits = head(x̂)
//! sⱼ     = [j is CLS] + Σ_heads Aⱼ / H
//! ```

use pulp::Simd;

use super::lanes::{self, Row, sum_products};
use super::tokens::{CLS, TOKENS, Tokens};
use super::weights::{Layer, Weights, add_scaled};

pub struct Readout<S: Simd> {
    /// s, the CLS row of (A + I), with A averaged over heads.
    pub shares: Tokens<S>,
    /// One head's scores, and then its w.
    attention: Tokens<S>,
    /// What each normalised feature adds to a token's score.
    probe: Vec<Row<S>>,
    /// x, x̂, q and m of CLS, and its MLP's hidden units.
    token: Vec<f32>,
    normalised: Vec<f32>,
    query: Vec<f32>,
    mixed: Vec<f32>,
    hidden: Vec<f32>,
}

impl<S: Simd> Readout<S> {
    pub fn new(weights: &Weights) -> Self {
        Self {
            shares: Tokens::new(1),
            attention: Tokens::new(1),
            probe: vec![Row::zero(); weights.width],
            normalised: vec![0.0; weights.width],
            query: vec![0.0; weights.width],
            mixed: vec![0.0; weights.width],
            token: vec![0.0; weights.width],
            hidden: vec![0.0; weights.mlp],
        }
    }

    /// `tokens` holds the patches' normalised outputs of layer 1, and for CLS what its heads gathered there.
    #[inline(always)]
    pub fn run(&mut self, simd: S, weights: &Weights, tokens: &mut Tokens<S>) -> [f32; 4] {
        self.token.copy_from_slice(&weights.cls);
        self.mixed.clear();
        self.mixed.extend(tokens.token(CLS, 0));
        self.finish_layer(simd, &weights.layers[0], weights.epsilon);
        tokens.set_token(CLS, 0, self.normalised.iter().copied());

        self.query.fill(0.0);
        weights.layers[1].query.add_to(&self.normalised, &mut self.query);
        self.shares.rows.fill(Row::zero());
        self.shares.set(CLS, 0, 1.0);
        self.mixed.fill(0.0);
        for head in 0..weights.heads {
            self.attend(simd, weights, head * weights.head_size, tokens);
        }
        self.finish_layer(simd, &weights.layers[1], weights.epsilon);

        let mut logits = [0.0; 4];
        weights.head.add_to(&self.normalised, &mut logits);
        logits
    }

    /// Adds to CLS what a layer's heads gathered, then its MLP, and normalises the result.
    #[inline(always)]
    fn finish_layer(&mut self, simd: S, layer: &Layer, epsilon: f32) {
        layer.out.add_to(&self.mixed, &mut self.token);
        self.normalise(epsilon);
        self.hidden.fill(0.0);
        layer.up.add_to(&self.normalised, &mut self.hidden);
        for values in self.hidden.chunks_mut(Row::<S>::LANES) {
            let mut row = Row::<S>::zero();
            row.lanes_mut()[..values.len()].copy_from_slice(values);
            let activated = row.gelu(simd);
            values.copy_from_slice(&activated.lanes()[..values.len()]);
        }
        layer.down.add_to(&self.hidden, &mut self.token);
        self.normalise(epsilon);
    }

    /// Adds one head's part to m and to s. `tokens` holds every x̂ⱼ.
    #[inline(always)]
    fn attend(&mut self, simd: S, weights: &Weights, first_feature: usize, tokens: &Tokens<S>) {
        let layer = &weights.layers[1];
        let head_features = first_feature..first_feature + weights.head_size;

        // scoreⱼ = x̂ⱼ·(W_key q)
        for (feature, probe) in self.probe.iter_mut().enumerate() {
            let key_weights = &layer.key.row(feature)[head_features.clone()];
            let query = &self.query[head_features.clone()];
            let products = key_weights.iter().zip(query).map(|(weight, query)| weight * query);
            *probe = Row::splat(simd, products.sum());
        }
        for (block, score) in self.attention.rows.iter_mut().enumerate() {
            *score = sum_products(simd, &self.probe, tokens.block(block), 1);
        }

        // wⱼ = 2^(scoreⱼ − peak). The lanes beside CLS hold no token, so they have no say in the peak, and no weight.
        let patch_peaks = lanes::peak(simd, &self.attention.rows[..Tokens::<S>::PATCH_BLOCKS]);
        let cls_score = self.attention.get(CLS, 0);
        let peak = patch_peaks.lanes().iter().copied().fold(cls_score, f32::max);
        for score in &mut self.attention.rows {
            let power = score.sub(simd, Row::splat(simd, peak)).min(simd, Row::zero());
            *score = power.exp2(simd);
        }
        for padding in TOKENS..Tokens::<S>::BLOCKS * Row::<S>::LANES {
            self.attention.set(padding, 0, 0.0);
        }
        let mut total = 0.0;
        for weight in &self.attention.rows {
            total += weight.sum(simd);
        }

        // sⱼ += Aⱼ / H
        let share_per_weight = Row::splat(simd, 1.0 / (total * weights.heads as f32));
        for (share, weight) in self.shares.rows.iter_mut().zip(&self.attention.rows) {
            *share = weight.mul_add(simd, share_per_weight, *share);
        }

        // m = b_value + (Σⱼ Aⱼ x̂ⱼ) W_value
        let mixed = &mut self.mixed[head_features];
        add_scaled(mixed, &layer.value.bias[first_feature..], 1.0);
        for feature in 0..weights.width {
            let weighted = sum_products(simd, &self.attention.rows, &tokens.rows[feature..], weights.width);
            let mean = weighted.sum(simd) / total;
            add_scaled(mixed, &layer.value.row(feature)[first_feature..], mean);
        }
    }

    /// x̂ = x / √(mean(x²) + ε), since x is centred.
    #[inline(always)]
    fn normalise(&mut self, epsilon: f32) {
        let squares: f32 = self.token.iter().map(|value| value * value).sum();
        let variance = squares / self.token.len() as f32;
        let scale = (variance + epsilon).sqrt().recip();
        for (normalised, value) in self.normalised.iter_mut().zip(&self.token) {
            *normalised = value * scale;
        }
    }
}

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

use super::embedding::norm_scale;
use super::lanes::{self, Row, VECTORS, sum_products};
use super::tokens::{CLS, TOKENS, Tokens};
use super::weights::{Layer, Weights};

pub struct Readout<S: Simd> {
    /// s, the CLS row of (A + I), with A averaged over heads.
    pub shares: Tokens<S>,
    /// One head's scores, and then its w.
    attention: Tokens<S>,
    /// What each normalised feature adds to a token's score.
    probe: Vec<f32>,
    /// Σⱼ Aⱼ x̂ⱼ.
    mean: Vec<f32>,
    /// x, x̂, one head's q, and m of CLS, and its MLP's hidden units.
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
            probe: vec![0.0; weights.width],
            mean: vec![0.0; weights.width],
            normalised: vec![0.0; weights.width],
            query: vec![0.0; weights.head_size],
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

        self.shares.rows.fill(Row::zero());
        self.shares.set(CLS, 0, 1.0);
        self.mixed.fill(0.0);
        for head in 0..weights.heads {
            self.attend(simd, weights, head, tokens);
        }
        self.finish_layer(simd, &weights.layers[1], weights.epsilon);

        let mut logits = [0.0; 4];
        weights.head.add_for_token(simd, &self.normalised, &mut logits);
        logits
    }

    /// Adds to CLS what a layer's heads gathered, then its MLP, and normalises the result.
    #[inline(always)]
    fn finish_layer(&mut self, simd: S, layer: &Layer, epsilon: f32) {
        layer.out.add_for_token(simd, &self.mixed, &mut self.token);
        self.normalise(epsilon);
        self.hidden.fill(0.0);
        layer.up.add_for_token(simd, &self.normalised, &mut self.hidden);
        for values in self.hidden.chunks_mut(Row::<S>::LANES) {
            let mut row = Row::<S>::zero();
            row.lanes_mut()[..values.len()].copy_from_slice(values);
            let activated = row.gelu(simd);
            values.copy_from_slice(&activated.lanes()[..values.len()]);
        }
        layer.down.add_for_token(simd, &self.hidden, &mut self.token);
        self.normalise(epsilon);
    }

    /// Adds one head's part to m and to s. `tokens` holds every x̂ⱼ.
    #[inline(always)]
    fn attend(&mut self, simd: S, weights: &Weights, index: usize, tokens: &Tokens<S>) {
        let head = &weights.last_heads[index];

        // scoreⱼ = x̂ⱼ·(W_key q)
        self.query.fill(0.0);
        head.query.add_for_token(simd, &self.normalised, &mut self.query);
        self.probe.fill(0.0);
        head.probe.add_for_token(simd, &self.query, &mut self.probe);
        for (block, score) in self.attention.rows.iter_mut().enumerate() {
            *score = lanes::weighted_sum(simd, &self.probe, tokens.block(block));
        }

        // wⱼ = 2^(scoreⱼ − peak). The lanes beside CLS hold no token, so they have no say in the peak, and no weight.
        let patch_peaks = lanes::peak::<S, VECTORS>(simd, &self.attention.rows[..Tokens::<S>::PATCH_BLOCKS]);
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
        let attention = &self.attention.rows[..Tokens::<S>::BLOCKS];
        for (feature, mean) in self.mean.iter_mut().enumerate() {
            *mean = sum_products(simd, attention, &tokens.rows[feature..], weights.width).sum(simd) / total;
        }
        let mixed = &mut self.mixed[index * weights.head_size..][..weights.head_size];
        head.value.add_for_token(simd, &self.mean, mixed);
    }

    /// x̂ = x / √(mean(x²) + ε), since x is centred.
    #[inline(always)]
    fn normalise(&mut self, epsilon: f32) {
        let scale = norm_scale(&self.token, epsilon);
        for (normalised, value) in self.normalised.iter_mut().zip(&self.token) {
            *normalised = value * scale;
        }
    }
}

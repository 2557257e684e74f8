//! The network's weights, read from the model file and folded for the kernel.
//!
//! An affine map is y = x W + b. Three foldings save work in each pass, and change only the rounding.
//!
//! A layer norm's scale γ and shift β go into the map after it, which then reads x̂:
//!
//! ```text
//! norm(x) = γ ⊙ x̂ + β        x̂ = (x − mean(x)) / √(var(x) + ε)
//! W ← diag(γ) W              b ← b + β W
//! ```
//!
//! Tokens are read only through layer norms, which ignore their means. So all that is added to a token is centred,
//! and then mean(x) = 0 and need not be found:
//!
//! ```text
//! row ← row − mean(row)      for `positions`, `cls`, and W and b of `embed`, `out` and `down`
//! ```
//!
//! A query takes in the softmax's 1 / √d, for heads of d features, and the change from e to 2 as its base:
//!
//! ```text
//! q ← q · log₂e / √d         so that exp(q·k / √d) becomes 2^(q·k)
//! ```

use std::f32::consts::LOG2_E;

use anyhow::{Result, ensure};
use pacman::{CHANNELS, PATCHES};

use super::matrix::Matrix;
use crate::{Model, PATCH_TILES};

/// Takes its mean from each row of `width` values.
fn centred(mut values: Vec<f32>, width: usize) -> Vec<f32> {
    for row in values.chunks_mut(width) {
        let mean = row.iter().sum::<f32>() / width as f32;
        for value in row {
            *value -= mean;
        }
    }
    values
}

/// An affine map, for one token or for a block of them.
pub struct Linear {
    /// Row-major, `[inputs, outputs]`.
    weight: Vec<f32>,
    pub bias: Vec<f32>,
    /// The same map, for blocks.
    pub packed: Matrix,
}

impl Linear {
    /// Reads a map that follows the layer norm `norm`, folding in that norm's scale and shift, then `gain`.
    fn after_norm(model: &Model, name: &str, [inputs, outputs]: [usize; 2], norm: &str, gain: f32) -> Result<Self> {
        let mut weight = model.weights(&format!("{name}.weight"), &[inputs, outputs])?;
        let mut bias = model.weights(&format!("{name}.bias"), &[outputs])?;
        let gamma = model.weights(&format!("{norm}.weight"), &[inputs])?;
        let beta = model.weights(&format!("{norm}.bias"), &[inputs])?;
        for (index, weight) in weight.iter_mut().enumerate() {
            let input = index / outputs;
            let output = index % outputs;
            bias[output] += beta[input] * *weight;
            *weight *= gamma[input];
        }
        for value in weight.iter_mut().chain(&mut bias) {
            *value *= gain;
        }
        Ok(Self::new(weight, bias, [inputs, outputs]))
    }

    /// Reads a map whose outputs are added to the tokens, and centres it.
    fn onto_tokens(model: &Model, name: &str, [inputs, outputs]: [usize; 2]) -> Result<Self> {
        let weight = model.weights(&format!("{name}.weight"), &[inputs, outputs])?;
        let bias = model.weights(&format!("{name}.bias"), &[outputs])?;
        Ok(Self::new(centred(weight, outputs), centred(bias, outputs), [inputs, outputs]))
    }

    fn new(weight: Vec<f32>, bias: Vec<f32>, [inputs, outputs]: [usize; 2]) -> Self {
        let mut packed = Matrix::new(inputs, outputs);
        for (index, &value) in weight.iter().enumerate() {
            packed.set(index / outputs, index % outputs, value);
        }
        packed.set_bias(&bias);
        Self { weight, bias, packed }
    }

    /// What one input adds to each output.
    #[inline(always)]
    pub fn row(&self, input: usize) -> &[f32] {
        &self.weight[input * self.bias.len()..][..self.bias.len()]
    }

    /// Maps one token, adding to `outputs`.
    #[inline(always)]
    pub fn add_to(&self, inputs: &[f32], outputs: &mut [f32]) {
        add_scaled(outputs, &self.bias, 1.0);
        // Taking four inputs at a time loads and stores each output a quarter as often.
        let (fours, rest) = inputs.as_chunks::<4>();
        for (four, &[x0, x1, x2, x3]) in fours.iter().enumerate() {
            let first_rows = self.row(4 * four).iter().zip(self.row(4 * four + 1));
            let last_rows = self.row(4 * four + 2).iter().zip(self.row(4 * four + 3));
            for (output, ((w0, w1), (w2, w3))) in outputs.iter_mut().zip(first_rows.zip(last_rows)) {
                *output += (x0 * w0 + x1 * w1) + (x2 * w2 + x3 * w3);
            }
        }
        for (index, &input) in rest.iter().enumerate() {
            add_scaled(outputs, self.row(4 * fours.len() + index), input);
        }
    }
}

#[inline(always)]
pub fn add_scaled(sums: &mut [f32], terms: &[f32], scale: f32) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += scale * term;
    }
}

pub struct Layer {
    /// Scaled so that scores come out in bits.
    pub query: Linear,
    pub key: Linear,
    pub value: Linear,
    pub out: Linear,
    pub up: Linear,
    pub down: Linear,
}

impl Layer {
    fn read(model: &Model, index: usize, width: usize, head_size: usize, mlp: usize) -> Result<Self> {
        let name = |part: &str| format!("layers.{index}.{part}");
        let norm1 = name("norm1");
        let norm2 = name("norm2");
        let query_gain = LOG2_E / (head_size as f32).sqrt();
        Ok(Self {
            query: Linear::after_norm(model, &name("query"), [width, width], &norm1, query_gain)?,
            key: Linear::after_norm(model, &name("key"), [width, width], &norm1, 1.0)?,
            value: Linear::after_norm(model, &name("value"), [width, width], &norm1, 1.0)?,
            out: Linear::onto_tokens(model, &name("out"), [width, width])?,
            up: Linear::after_norm(model, &name("up"), [width, mlp], &norm2, 1.0)?,
            down: Linear::onto_tokens(model, &name("down"), [mlp, width])?,
        })
    }
}

pub struct Weights {
    /// The features of a token.
    pub width: usize,
    pub heads: usize,
    pub head_size: usize,
    /// The hidden units of each layer's MLP.
    pub mlp: usize,
    /// The layer norms' ε.
    pub epsilon: f32,
    pub embed: Linear,
    pub positions: Vec<f32>,
    pub cls: Vec<f32>,
    pub layers: [Layer; 2],
    /// Maps CLS to the four directions' logits.
    pub head: Linear,
}

impl Weights {
    pub fn read(model: &Model) -> Result<Self> {
        model.check_format()?;
        let layers: usize = model.fact("layers")?;
        let heads: usize = model.fact("heads")?;
        let width: usize = model.fact("width")?;
        let mlp: usize = model.fact("mlp")?;
        ensure!(layers == 2, "it takes models of 2 layers, and this one has {layers}");
        ensure!(model.metadata("gelu") == Some("tanh"), "it takes only the tanh form of GELU");
        let head_size = width.checked_div(heads).unwrap_or(0);
        ensure!(head_size > 0 && head_size * heads == width, "its {heads} heads do not divide its width of {width}");
        ensure!(mlp > 0, "its MLP has no width");
        let layer = |index| Layer::read(model, index, width, head_size, mlp);
        Ok(Self {
            width,
            heads,
            head_size,
            mlp,
            epsilon: model.fact("layer_norm_epsilon")?,
            embed: Linear::onto_tokens(model, "embed", [PATCH_TILES * CHANNELS, width])?,
            positions: centred(model.weights("positions", &[PATCHES, width])?, width),
            cls: centred(model.weights("cls", &[width])?, width),
            layers: [layer(0)?, layer(1)?],
            head: Linear::after_norm(model, "head", [width, 4], "norm", 1.0)?,
        })
    }
}

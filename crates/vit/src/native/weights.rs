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
use pulp::Simd;

use super::lanes::Row;
use super::matrix::{Matrix, add_scaled};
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

/// An affine map as it is read and folded.
struct Affine {
    /// Row-major, `[inputs, outputs]`.
    weight: Vec<f32>,
    bias: Vec<f32>,
}

impl Affine {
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
        Ok(Self { weight, bias })
    }

    /// Reads a map whose outputs are added to the tokens, and centres it.
    fn onto_tokens(model: &Model, name: &str, [inputs, outputs]: [usize; 2]) -> Result<Self> {
        let weight = model.weights(&format!("{name}.weight"), &[inputs, outputs])?;
        let bias = model.weights(&format!("{name}.bias"), &[outputs])?;
        Ok(Self { weight: centred(weight, outputs), bias: centred(bias, outputs) })
    }

    fn inputs(&self) -> usize {
        self.weight.len() / self.bias.len()
    }

    fn at(&self, input: usize, output: usize) -> f32 {
        self.weight[input * self.bias.len() + output]
    }

    /// x W, without the bias.
    fn times(&self, x: &[f32]) -> Vec<f32> {
        let term = |input: usize, output: usize| f64::from(x[input]) * f64::from(self.at(input, output));
        let sum = |output: usize| (0..x.len()).map(|input| term(input, output)).sum::<f64>();
        (0..self.bias.len()).map(|output| sum(output) as f32).collect()
    }

    /// The map to `count` of the outputs, from `first` on.
    fn part(&self, first: usize, count: usize) -> Linear {
        Linear {
            weight: Matrix::from_fn(self.inputs(), count, |input, output| self.at(input, first + output)),
            bias: Matrix::from_fn(1, count, |_, output| self.bias[first + output]),
        }
    }

    fn whole(&self) -> Linear {
        self.part(0, self.bias.len())
    }
}

/// An affine map, for one token or for a block of them.
pub struct Linear {
    weight: Matrix,
    /// One row.
    bias: Matrix,
}

impl Linear {
    /// Maps a block of tokens, writing over `outputs`.
    #[inline(always)]
    pub fn apply<S: Simd>(&self, simd: S, inputs: &[Row<S>], outputs: &mut [Row<S>]) {
        self.weight.apply::<S, false>(simd, inputs, &self.bias, outputs);
    }

    /// Maps a block of tokens, adding to `outputs`.
    #[inline(always)]
    pub fn add_to<S: Simd>(&self, simd: S, inputs: &[Row<S>], outputs: &mut [Row<S>]) {
        self.weight.apply::<S, true>(simd, inputs, &self.bias, outputs);
    }

    /// Maps one token, adding to `outputs`.
    #[inline(always)]
    pub fn add_for_token<S: Simd>(&self, simd: S, inputs: &[f32], outputs: &mut [f32]) {
        self.bias.add_for_token(simd, &[1.0], outputs);
        self.weight.add_for_token(simd, inputs, outputs);
    }

    fn warm(&self) {
        self.weight.warm();
        self.bias.warm();
    }
}

/// A layer's maps after its attention.
pub struct Layer {
    pub out: Linear,
    pub up: Linear,
    pub down: Linear,
}

impl Layer {
    fn read(model: &Model, index: usize, width: usize, mlp: usize) -> Result<Self> {
        let name = |part: &str| format!("layers.{index}.{part}");
        Ok(Self {
            out: Affine::onto_tokens(model, &name("out"), [width, width])?.whole(),
            up: Affine::after_norm(model, &name("up"), [width, mlp], &name("norm2"), 1.0)?.whole(),
            down: Affine::onto_tokens(model, &name("down"), [mlp, width])?.whole(),
        })
    }
}

/// A layer's query, key and value. The query is scaled so that scores come out in bits.
fn read_projections(model: &Model, index: usize, width: usize, head_size: usize) -> Result<[Affine; 3]> {
    let name = |part: &str| format!("layers.{index}.{part}");
    let read = |part: &str, gain: f32| Affine::after_norm(model, &name(part), [width, width], &name("norm1"), gain);
    let query_gain = LOG2_E / (head_size as f32).sqrt();
    Ok([read("query", query_gain)?, read("key", 1.0)?, read("value", 1.0)?])
}

/// Makes each row x into [x, x W_query, x W_key, x W_value].
fn extended(rows: &[f32], width: usize, projections: &[Affine; 3]) -> Vec<f32> {
    let mut extended = Vec::new();
    for x in rows.chunks(width) {
        extended.extend(x);
        extended.extend(projections.iter().flat_map(|projection| projection.times(x)));
    }
    extended
}

/// One head of layer 2, as `readout` uses it.
pub struct LastHead {
    pub query: Linear,
    /// W_key, transposed: it maps a query to its probe.
    pub probe: Matrix,
    pub value: Linear,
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
    /// The rows of E, extended as `embedding` explains.
    pub embed: Vec<f32>,
    /// Every token before any wall or object is added, also extended.
    pub blank_tokens: Vec<f32>,
    /// The biases of layer 1's query, key and value, side by side.
    pub projection_bias: Vec<f32>,
    pub cls: Vec<f32>,
    pub layers: [Layer; 2],
    pub last_heads: Vec<LastHead>,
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

        let embed = Affine::onto_tokens(model, "embed", [PATCH_TILES * CHANNELS, width])?;
        let cls = centred(model.weights("cls", &[width])?, width);
        let mut blank_tokens = centred(model.weights("positions", &[PATCHES, width])?, width);
        for x in blank_tokens.chunks_mut(width) {
            add_scaled(x, &embed.bias, 1.0);
        }
        blank_tokens.extend(&cls);

        let projections = read_projections(model, 0, width, head_size)?;
        let [query, key, value] = read_projections(model, 1, width, head_size)?;
        let last_head = |first: usize| LastHead {
            query: query.part(first, head_size),
            probe: Matrix::from_fn(head_size, width, |output, input| key.at(input, first + output)),
            value: value.part(first, head_size),
        };
        let layer = |index| Layer::read(model, index, width, mlp);
        Ok(Self {
            width,
            heads,
            head_size,
            mlp,
            epsilon: model.fact("layer_norm_epsilon")?,
            embed: extended(&embed.weight, width, &projections),
            blank_tokens: extended(&blank_tokens, width, &projections),
            projection_bias: projections.iter().flat_map(|projection| projection.bias.clone()).collect(),
            cls,
            layers: [layer(0)?, layer(1)?],
            last_heads: (0..width).step_by(head_size).map(last_head).collect(),
            head: Affine::after_norm(model, "head", [width, 4], "norm", 1.0)?.whole(),
        })
    }

    /// Reads into cache the weights that every pass uses whole.
    pub fn warm(&self) {
        self.head.warm();
        for head in &self.last_heads {
            head.query.warm();
            head.probe.warm();
            head.value.warm();
        }
        for layer in self.layers.iter().rev() {
            layer.down.warm();
            layer.up.warm();
            layer.out.warm();
        }
    }
}

//! The network's weights, read from the model file and folded for the kernel.
//!
//! An affine map is y = x W + b. Four foldings save work in each pass, and change only the rounding.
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
//!
//! Tokens are kept in the axes that `axes` finds, the rows of R, and so are layer 1's values:
//!
//! ```text
//! W ← W Rᵀ    b ← b Rᵀ       for all that is added to a token
//! W ← R W                    for all that reads one
//! ```

use std::f64::consts::LOG2_E;

use anyhow::{Result, ensure};
use pacman::{CHANNELS, PATCHES};

use super::axes::{Axes, Rows, product, transposed};
use super::linear::{Affine, Linear, PairedOut};
use super::matrix::Matrix;
use crate::{Model, PATCH_TILES};

/// A tensor of the model file, in rows as long as its last axis.
fn read_rows(model: &Model, name: &str, shape: &[usize]) -> Result<Rows> {
    let values = model.weights(name, shape)?;
    Ok(values.chunks(shape[shape.len() - 1]).map(|row| row.iter().copied().map(f64::from).collect()).collect())
}

fn read_affine(model: &Model, name: &str, [inputs, outputs]: [usize; 2]) -> Result<Affine> {
    let weight = read_rows(model, &format!("{name}.weight"), &[inputs, outputs])?;
    let bias = read_rows(model, &format!("{name}.bias"), &[outputs])?.concat();
    Ok(Affine { weight, bias })
}

/// The matrix that takes its mean from a token.
fn centring(width: usize) -> Rows {
    let entry = |row: usize, column: usize| f64::from(row == column) - 1.0 / width as f64;
    (0..width).map(|row| (0..width).map(|column| entry(row, column)).collect()).collect()
}

fn single_precision(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}

/// Reads a model's maps, folded for tokens that are centred and turned.
struct Reader<'a> {
    model: &'a Model,
    width: usize,
    /// R.
    axes: Rows,
    /// Centres a token, then multiplies it by Rᵀ.
    onto_axes: Rows,
}

impl Reader<'_> {
    /// A map that follows the layer norm `norm`, with that norm's scale and shift folded in, and then `gain`.
    fn after_norm(&self, name: &str, outputs: usize, norm: &str, gain: f64) -> Result<Affine> {
        let mut map = read_affine(self.model, name, [self.width, outputs])?;
        let gamma = self.model.weights(&format!("{norm}.weight"), &[self.width])?;
        let beta = self.model.weights(&format!("{norm}.bias"), &[self.width])?;
        for (input, row) in map.weight.iter_mut().enumerate() {
            for (weight, bias) in row.iter_mut().zip(&mut map.bias) {
                *bias += f64::from(beta[input]) * *weight;
                *weight *= f64::from(gamma[input]);
            }
        }
        for value in map.weight.iter_mut().flatten().chain(&mut map.bias) {
            *value *= gain;
        }
        Ok(map.after(&self.axes))
    }

    /// A map whose outputs are added to the tokens.
    fn onto_tokens(&self, name: &str, inputs: usize) -> Result<Affine> {
        Ok(read_affine(self.model, name, [inputs, self.width])?.then(&self.onto_axes))
    }

    /// A layer's query, key and value. The query is scaled so that scores come out in bits.
    fn projections(&self, layer: usize, head_size: usize) -> Result<[Affine; 3]> {
        let name = |part: &str| format!("layers.{layer}.{part}");
        let read = |part: &str, gain: f64| self.after_norm(&name(part), self.width, &name("norm1"), gain);
        let query_gain = LOG2_E / (head_size as f64).sqrt();
        Ok([read("query", query_gain)?, read("key", 1.0)?, read("value", 1.0)?])
    }

    fn layer(&self, layer: usize, out: &Affine, mlp: usize) -> Result<Layer> {
        let name = |part: &str| format!("layers.{layer}.{part}");
        Ok(Layer {
            out: out.whole(),
            up: self.after_norm(&name("up"), mlp, &name("norm2"), 1.0)?.whole(),
            down: self.onto_tokens(&name("down"), mlp)?.whole(),
        })
    }
}

/// Makes each row x into [x, x W_query, x W_key, x W_value].
fn extended(rows: &Rows, projections: &[Affine; 3]) -> Vec<f32> {
    let [queries, keys, values] = projections.each_ref().map(|projection| product(rows, &projection.weight));
    let parts = (0..rows.len()).flat_map(|row| [&rows[row], &queries[row], &keys[row], &values[row]]);
    parts.flat_map(|part| single_precision(part)).collect()
}

/// A layer's maps after its attention.
pub struct Layer {
    pub out: Linear,
    pub up: Linear,
    pub down: Linear,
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
    /// Layer 1's `out` again, for the patches.
    pub paired_out: PairedOut,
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

        let centring = centring(width);
        let out = read_affine(model, "layers.0.out", [width, width])?;
        let axes = Axes::of(&out.then(&centring).weight, head_size);
        let turning = transposed(&axes.tokens);
        let reader = Reader { model, width, axes: axes.tokens, onto_axes: product(&centring, &turning) };
        let first_out = Affine { weight: axes.writes, bias: out.then(&centring).bias }.then(&turning);
        let last_out = reader.onto_tokens("layers.1.out", width)?;

        let embed = reader.onto_tokens("embed", PATCH_TILES * CHANNELS)?;
        let cls = product(&read_rows(model, "cls", &[width])?, &reader.onto_axes).concat();
        let mut blank_tokens = product(&read_rows(model, "positions", &[PATCHES, width])?, &reader.onto_axes);
        for (value, bias) in blank_tokens.iter_mut().flatten().zip(embed.bias.iter().cycle()) {
            *value += bias;
        }
        blank_tokens.push(cls.clone());

        let [query, key, value] = reader.projections(0, head_size)?;
        let projections = [query, key, value.then(&axes.values)];
        let [query, key, value] = reader.projections(1, head_size)?;
        let last_head = |first: usize| LastHead {
            query: query.part(first, head_size),
            probe: Matrix::from_fn(head_size, width, |output, input| key.weight[input][first + output] as f32),
            value: value.part(first, head_size),
        };
        Ok(Self {
            width,
            heads,
            head_size,
            mlp,
            epsilon: model.fact("layer_norm_epsilon")?,
            embed: extended(&embed.weight, &projections),
            blank_tokens: extended(&blank_tokens, &projections),
            projection_bias: projections.iter().flat_map(|projection| single_precision(&projection.bias)).collect(),
            cls: single_precision(&cls),
            layers: [reader.layer(0, &first_out, mlp)?, reader.layer(1, &last_out, mlp)?],
            paired_out: PairedOut::new(&first_out, head_size),
            last_heads: (0..width).step_by(head_size).map(last_head).collect(),
            head: reader.after_norm("head", 4, "norm", 1.0)?.whole(),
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

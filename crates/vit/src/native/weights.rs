//! The network's weights, read from the model file and folded for the kernel.

use anyhow::{Result, ensure};
use pacman::{CHANNELS, PATCHES};

use super::matrix::Matrix;
use crate::Model;

/// Takes its mean from each run of `width` values. Tokens are read only through layer norms, which
/// ignore their means, so if all that is added to them is centred those need not find any.
fn centred(mut values: Vec<f32>, width: usize) -> Vec<f32> {
    for run in values.chunks_mut(width) {
        let mean = run.iter().sum::<f32>() / width as f32;
        run.iter_mut().for_each(|value| *value -= mean);
    }
    values
}

/// An affine map, for one token or for a block of them.
pub struct Linear {
    /// Row-major, `[inputs, outputs]`.
    weight: Vec<f32>,
    pub bias: Vec<f32>,
    pub packed: Matrix,
}

impl Linear {
    /// Reads `name`, folding into it the scale and shift of the layer norm before it, then `gain`.
    fn read(model: &Model, name: &str, [inputs, outputs]: [usize; 2], norm: Option<&str>, gain: f32) -> Result<Self> {
        let mut weight = model.weights(&format!("{name}.weight"), &[inputs, outputs])?;
        let mut bias = model.weights(&format!("{name}.bias"), &[outputs])?;
        if let Some(norm) = norm {
            let scale = model.weights(&format!("{norm}.weight"), &[inputs])?;
            let shift = model.weights(&format!("{norm}.bias"), &[inputs])?;
            for (index, weight) in weight.iter_mut().enumerate() {
                bias[index % outputs] += shift[index / outputs] * *weight;
                *weight *= scale[index / outputs];
            }
        }
        weight.iter_mut().chain(&mut bias).for_each(|value| *value *= gain);
        // Only the maps that follow no layer norm write to the tokens.
        if norm.is_none() {
            (weight, bias) = (centred(weight, outputs), centred(bias, outputs));
        }
        let mut packed = Matrix::new(inputs, outputs);
        weight.iter().enumerate().for_each(|(index, &value)| packed.set(index / outputs, index % outputs, value));
        packed.set_bias(&bias);
        Ok(Self { weight, bias, packed })
    }

    /// What one input adds to each output.
    #[inline(always)]
    pub fn row(&self, input: usize) -> &[f32] {
        &self.weight[input * self.bias.len()..][..self.bias.len()]
    }

    /// Maps one token, adding to `outputs`.
    #[inline(always)]
    pub fn add_one(&self, inputs: &[f32], outputs: &mut [f32]) {
        add_scaled(outputs, &self.bias, 1.0);
        let (fours, rest) = inputs.as_chunks::<4>();
        for (four, &[a, b, c, d]) in fours.iter().enumerate() {
            let rows = self.row(4 * four).iter().zip(self.row(4 * four + 1));
            let rows = rows.zip(self.row(4 * four + 2).iter().zip(self.row(4 * four + 3)));
            for (output, ((w, x), (y, z))) in outputs.iter_mut().zip(rows) {
                *output += (a * w + b * x) + (c * y + d * z);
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

pub struct Weights {
    pub width: usize,
    pub heads: usize,
    pub head_size: usize,
    pub mlp: usize,
    pub epsilon: f32,
    pub embed: Linear,
    pub positions: Vec<f32>,
    pub cls: Vec<f32>,
    pub layers: [Layer; 2],
    pub head: Linear,
}

impl Weights {
    pub fn read(model: &Model) -> Result<Self> {
        model.check_format()?;
        let layers: usize = model.fact("layers")?;
        let (heads, width, mlp): (usize, usize, usize) =
            (model.fact("heads")?, model.fact("width")?, model.fact("mlp")?);
        ensure!(layers == 2, "it takes models of 2 layers, and this one has {layers}");
        ensure!(model.metadata("gelu") == Some("tanh"), "it takes only the tanh form of GELU");
        let head_size = width.checked_div(heads).unwrap_or(0);
        ensure!(head_size > 0 && head_size * heads == width, "its {heads} heads do not divide its width of {width}");
        ensure!(mlp > 0, "its MLP has no width");
        let layer = |index: usize| -> Result<Layer> {
            let read = |part: &str, shape, norm: Option<u8>, gain| {
                let norm = norm.map(|norm| format!("layers.{index}.norm{norm}"));
                Linear::read(model, &format!("layers.{index}.{part}"), shape, norm.as_deref(), gain)
            };
            Ok(Layer {
                query: read("query", [width, width], Some(1), std::f32::consts::LOG2_E / (head_size as f32).sqrt())?,
                key: read("key", [width, width], Some(1), 1.0)?,
                value: read("value", [width, width], Some(1), 1.0)?,
                out: read("out", [width, width], None, 1.0)?,
                up: read("up", [width, mlp], Some(2), 1.0)?,
                down: read("down", [mlp, width], None, 1.0)?,
            })
        };
        Ok(Self {
            width,
            heads,
            head_size,
            mlp,
            epsilon: model.fact("layer_norm_epsilon")?,
            embed: Linear::read(model, "embed", [4 * CHANNELS, width], None, 1.0)?,
            positions: centred(model.weights("positions", &[PATCHES, width])?, width),
            cls: centred(model.weights("cls", &[width])?, width),
            layers: [layer(0)?, layer(1)?],
            head: Linear::read(model, "head", [width, 4], Some("norm"), 1.0)?,
        })
    }
}

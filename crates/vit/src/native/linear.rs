//! Affine maps, y = x W + b: in double precision while they are folded, and then as the kernel applies them.

use pulp::Simd;

use super::axes::{Rows, product};
use super::lanes::Row;
use super::matrix::Matrix;

#[derive(Clone)]
pub struct Affine {
    /// A row for each input.
    pub weight: Rows,
    pub bias: Vec<f64>,
}

impl Affine {
    /// x ↦ (x W + b) M
    pub fn then(&self, matrix: &Rows) -> Self {
        Self { weight: product(&self.weight, matrix), bias: product(&vec![self.bias.clone()], matrix).concat() }
    }

    /// x ↦ (x M) W + b
    pub fn after(&self, matrix: &Rows) -> Self {
        Self { weight: product(matrix, &self.weight), bias: self.bias.clone() }
    }

    /// The map to `count` of the outputs, from `first` on.
    pub fn part(&self, first: usize, count: usize) -> Linear {
        Linear {
            weight: Matrix::from_fn(self.weight.len(), count, |row, column| self.weight[row][first + column] as f32),
            bias: Matrix::from_fn(1, count, |_, column| self.bias[first + column] as f32),
        }
    }

    pub fn whole(&self) -> Linear {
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
    pub fn apply<S: Simd>(&self, simd: S, inputs: &[Row<S>], outputs: &mut [Row<S>], wanted_later: &[Row<S>]) {
        self.weight.apply::<S, false>(simd, inputs, &self.bias, outputs, wanted_later);
    }

    /// Maps a block of tokens, adding to `outputs`.
    #[inline(always)]
    pub fn add_to<S: Simd>(&self, simd: S, inputs: &[Row<S>], outputs: &mut [Row<S>], wanted_later: &[Row<S>]) {
        self.weight.apply::<S, true>(simd, inputs, &self.bias, outputs, wanted_later);
    }

    /// Maps one token, adding to `outputs`.
    #[inline(always)]
    pub fn add_for_token<S: Simd>(&self, simd: S, inputs: &[f32], outputs: &mut [f32]) {
        self.bias.add_for_token(simd, &[1.0], outputs);
        self.weight.add_for_token(simd, inputs, outputs);
    }

    pub fn warm(&self) {
        self.weight.warm();
        self.bias.warm();
    }
}

/// Layer 1's `out` for a block of tokens, in the axes that `axes` finds.
pub struct PairedOut {
    bias: Vec<f32>,
    /// cos θ and sin θ, for each feature of head 1. A model with one head has none.
    angles: Vec<(f32, f32)>,
    head_size: usize,
    /// The map from any further heads.
    others: Option<Linear>,
}

impl PairedOut {
    pub fn new(out: &Affine, head_size: usize) -> Self {
        let width = out.bias.len();
        let head_1 = out.weight[head_size..].iter().take(head_size).enumerate();
        let others = out.weight.get(2 * head_size..).filter(|rows| !rows.is_empty());
        Self {
            bias: out.bias.iter().map(|&bias| bias as f32).collect(),
            angles: head_1.map(|(i, row)| (row[i] as f32, row[head_size + i] as f32)).collect(),
            head_size,
            others: others.map(|rows| Affine { weight: rows.to_vec(), bias: vec![0.0; width] }.whole()),
        }
    }

    /// x += out(m)
    #[inline(always)]
    pub fn add_to<S: Simd>(&self, simd: S, m: &[Row<S>], x: &mut [Row<S>]) {
        let d = self.head_size;
        for (x, &bias) in x.iter_mut().zip(&self.bias) {
            *x = x.add(simd, Row::splat(simd, bias));
        }
        for (x, &m) in x.iter_mut().zip(&m[..d]) {
            *x = x.add(simd, m);
        }
        for (i, &(cos, sin)) in self.angles.iter().enumerate() {
            x[i] = m[d + i].mul_add(simd, Row::splat(simd, cos), x[i]);
            x[d + i] = m[d + i].mul_add(simd, Row::splat(simd, sin), x[d + i]);
        }
        if let Some(others) = &self.others {
            others.add_to(simd, &m[2 * d..], x, &[]);
        }
    }
}

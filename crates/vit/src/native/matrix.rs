//! The matrix product, where most of the kernel's time goes.
//!
//! ```text
//! output[o] = bias[o] + Σᵢ input[i] · weight[i, o]
//! ```
//!
//! Each input and output is a [`Row`], so one product maps a whole block of tokens. The outputs are worked out in
//! groups of six, whose sums stay in registers while the inputs go by. The matrix is stored in that order:
//!
//! ```text
//! outputs 0 to 5:     biases, input 0's weights, input 1's weights, …
//! outputs 6 to 11:    biases, input 0's weights, input 1's weights, …
//! ```

use pulp::{Simd, WithSimd};

use super::lanes::Row;

/// Six rows of sums are twelve vectors, which keep both multipliers busy and leave AVX2 a spare
/// register. With none to spare the compiler spills a sum, and the product takes twice as long.
const GROUP: usize = 6;

/// An affine map, stored in the order in which the product reads it.
#[derive(Clone, Default)]
pub struct Matrix {
    inputs: usize,
    /// For each group of outputs, its biases and then each input's weights.
    groups: Vec<[f32; GROUP]>,
}

impl Matrix {
    pub fn new(inputs: usize, outputs: usize) -> Self {
        let mut matrix = Self::default();
        matrix.reshape(inputs, outputs);
        matrix
    }

    /// Makes this a matrix of zeros, keeping its memory.
    pub fn reshape(&mut self, inputs: usize, outputs: usize) {
        self.inputs = inputs;
        self.groups.clear();
        self.groups.resize((inputs + 1) * outputs.div_ceil(GROUP), [0.0; GROUP]);
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.inputs = other.inputs;
        self.groups.clone_from(&other.groups);
    }

    /// The entries that one group of outputs takes.
    #[inline(always)]
    fn stride(&self) -> usize {
        self.inputs + 1
    }

    /// Where the weights of this output's group start, after its biases.
    #[inline(always)]
    fn weights_start(&self, output: usize) -> usize {
        output / GROUP * self.stride() + 1
    }

    pub fn set(&mut self, input: usize, output: usize, weight: f32) {
        let start = self.weights_start(output);
        self.groups[start + input][output % GROUP] = weight;
    }

    pub fn set_bias(&mut self, bias: &[f32]) {
        let stride = self.stride();
        for (group, bias) in self.groups.chunks_exact_mut(stride).zip(bias.chunks(GROUP)) {
            group[0][..bias.len()].copy_from_slice(bias);
        }
    }

    /// Sets each input's weight on one output.
    #[inline(always)]
    pub fn set_output(&mut self, output: usize, weights: impl Iterator<Item = f32>) {
        let start = self.weights_start(output);
        let group = &mut self.groups[start..][..self.inputs];
        for (slots, weight) in group.iter_mut().zip(weights) {
            slots[output % GROUP] = weight;
        }
    }

    /// Sets one input's weight on each output. Any beyond the last output are never used.
    #[inline(always)]
    pub fn set_input(&mut self, input: usize, mut weights: impl Iterator<Item = f32>) {
        let mut index = 1 + input;
        while let Some(slots) = self.groups.get_mut(index) {
            for slot in slots {
                *slot = weights.next().unwrap_or(0.0);
            }
            index += self.stride();
        }
    }

    /// Gives one input the weights of an input of `other`, which has as many outputs.
    #[inline(always)]
    pub fn copy_input(&mut self, input: usize, other: &Self, its_input: usize) {
        let mut to = 1 + input;
        let mut from = 1 + its_input;
        while let (Some(slots), Some(weights)) = (self.groups.get_mut(to), other.groups.get(from)) {
            *slots = *weights;
            to += self.stride();
            from += other.stride();
        }
    }

    /// Maps a block of tokens, writing over `outputs`.
    #[inline(never)]
    pub fn apply<S: Simd>(&self, simd: S, inputs: &[Row<S>], outputs: &mut [Row<S>]) {
        simd.vectorize(Product::<S, false> { simd, matrix: self, inputs, outputs });
    }

    /// Maps a block of tokens, adding to `outputs`.
    #[inline(never)]
    pub fn add_to<S: Simd>(&self, simd: S, inputs: &[Row<S>], outputs: &mut [Row<S>]) {
        simd.vectorize(Product::<S, true> { simd, matrix: self, inputs, outputs });
    }
}

/// Compiled apart from its callers, so that their variables take none of its registers.
struct Product<'a, S: Simd, const ADD: bool> {
    simd: S,
    matrix: &'a Matrix,
    inputs: &'a [Row<S>],
    outputs: &'a mut [Row<S>],
}

impl<S: Simd, const ADD: bool> WithSimd for Product<'_, S, ADD> {
    type Output = ();

    #[inline(always)]
    fn with_simd<Same: Simd>(self, _: Same) {
        let Self { simd, matrix, inputs, outputs } = self;
        for (number, outputs) in outputs.chunks_mut(GROUP).enumerate() {
            let group = &matrix.groups[number * matrix.stride()..][..matrix.stride()];
            let mut sums = [Row::zero(); GROUP];
            for (sum, bias) in sums.iter_mut().zip(group[0]) {
                *sum = Row::splat(simd, bias);
            }
            for (input, weights) in inputs.iter().zip(&group[1..]) {
                for index in 0..GROUP {
                    sums[index] = input.mul_add(simd, Row::splat(simd, weights[index]), sums[index]);
                }
            }
            // A loop of fixed length keeps the sums in registers.
            for (index, sum) in sums.into_iter().enumerate() {
                if let Some(output) = outputs.get_mut(index) {
                    *output = if ADD { output.add(simd, sum) } else { sum };
                }
            }
        }
    }
}

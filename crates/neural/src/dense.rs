//! A fully connected layer, forwards and backwards.
//!
//! ```text
//! forwards    y       = b + Σᵢ xᵢ · Wᵢ              Wᵢ: the row of weights from input i
//! backwards   ∂L/∂Wᵢ += xᵢ · ∂L/∂y          ∂L/∂b += ∂L/∂y          ∂L/∂xᵢ += Wᵢ · ∂L/∂y
//! ```
//!
//! An input of 0 is skipped. About half are, after a rectifier, and their ∂L/∂xᵢ is not wanted either, since no
//! gradient passes a rectifier that is shut.
//!
//! Sums are taken in one fixed order, with no fused multiply-add, so the width of the processor's vectors
//! changes no bit of the result.

use pulp::{Arch, Simd, WithSimd};
use rand::RngExt;
use rand_pcg::Pcg64;

/// A dot product is summed in this many independent parts. Every layer's width is a multiple of it.
const LANES: usize = 16;

/// Aligned so that no vector load straddles two cache lines.
#[derive(Clone, Debug, PartialEq)]
#[repr(align(64))]
pub struct Row<const WIDTH: usize>(pub [f32; WIDTH]);

#[derive(Clone, Debug, PartialEq)]
pub struct Dense<const WIDTH: usize> {
    /// One for each input, and then the bias.
    pub rows: Vec<Row<WIDTH>>,
}

impl<const WIDTH: usize> Dense<WIDTH> {
    pub fn zeros(inputs: usize) -> Self {
        assert!(WIDTH.is_multiple_of(LANES));
        Self { rows: vec![Row([0.0; WIDTH]); inputs + 1] }
    }

    pub fn rows_mut(&mut self) -> Vec<&mut [f32]> {
        self.rows.iter_mut().map(|row| &mut row.0[..]).collect()
    }

    pub fn forward(&self, x: &[f32]) -> [f32; WIDTH] {
        Arch::new().dispatch(Forward { layer: self, x })
    }

    /// Adds to `gradient`, and to `dx` unless that is empty. `dx` and `dy` are ∂L/∂x and ∂L/∂y.
    pub fn backward(&self, gradient: &mut Self, x: &[f32], dy: &[f32; WIDTH], dx: &mut [f32]) {
        Arch::new().dispatch(Backward { layer: self, gradient, x, dy, dx });
    }
}

/// Makes a layer's rows ready for training. Each weight is uniform, with a variance of gain² / the layer's inputs.
pub fn randomise(mut rows: Vec<&mut [f32]>, gain: f32, rng: &mut Pcg64) {
    // The bias stays 0.
    rows.pop();
    let limit = gain * (3.0 / rows.len() as f32).sqrt();
    for weight in rows.into_iter().flatten() {
        *weight = rng.random_range(-limit..limit);
    }
}

// `dispatch` runs these two with the widest vector instructions that the processor has. That holds only for code
// that is inlined into them.

struct Forward<'a, const WIDTH: usize> {
    layer: &'a Dense<WIDTH>,
    x: &'a [f32],
}

impl<const WIDTH: usize> WithSimd for Forward<'_, WIDTH> {
    type Output = [f32; WIDTH];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [f32; WIDTH] {
        let Self { layer, x } = self;
        let mut y = layer.rows[x.len()].0;
        for_each_active(
            x,
            #[inline(always)]
            |i| add_row(simd, &mut y, x[i], &layer.rows[i].0),
        );
        y
    }
}

struct Backward<'a, const WIDTH: usize> {
    layer: &'a Dense<WIDTH>,
    gradient: &'a mut Dense<WIDTH>,
    x: &'a [f32],
    dy: &'a [f32; WIDTH],
    dx: &'a mut [f32],
}

impl<const WIDTH: usize> WithSimd for Backward<'_, WIDTH> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { layer, gradient, x, dy: &dy, dx } = self;
        add_row(simd, &mut gradient.rows[x.len()].0, 1.0, &dy);
        for_each_active(
            x,
            #[inline(always)]
            |i| add_row(simd, &mut gradient.rows[i].0, x[i], &dy),
        );
        if !dx.is_empty() {
            for_each_active(
                x,
                #[inline(always)]
                |i| dx[i] += dot(simd, &layer.rows[i].0, &dy),
            );
        }
    }
}

/// Visits, in order, the index of each input that is not 0. They are first marked in the bits of a word, which spares the
/// processor a branch for each that it could not predict.
#[inline(always)]
fn for_each_active(x: &[f32], mut visit: impl FnMut(usize)) {
    const BITS: usize = u64::BITS as usize;
    for (word, values) in x.chunks(BITS).enumerate() {
        let mut active = 0_u64;
        for (bit, value) in values.iter().enumerate() {
            active |= u64::from(value.to_bits() != 0) << bit;
        }
        while active != 0 {
            visit(word * BITS + active.trailing_zeros() as usize);
            active &= active - 1;
        }
    }
}

#[inline(always)]
pub fn add_scaled<const WIDTH: usize>(sum: &mut [f32; WIDTH], factor: f32, row: &[f32; WIDTH]) {
    for (sum, value) in sum.iter_mut().zip(row) {
        *sum += factor * value;
    }
}

/// [`add_scaled`], a vector at a time.
#[inline(always)]
fn add_row<S: Simd, const WIDTH: usize>(simd: S, sum: &mut [f32; WIDTH], factor: f32, row: &[f32; WIDTH]) {
    let factor = simd.splat_f32s(factor);
    let (sums, _) = S::as_mut_simd_f32s(sum);
    let (values, _) = S::as_simd_f32s(row);
    for (sum, &value) in sums.iter_mut().zip(values) {
        *sum = simd.add_f32s(*sum, simd.mul_f32s(factor, value));
    }
}

#[inline(always)]
fn dot<S: Simd, const WIDTH: usize>(simd: S, a: &[f32; WIDTH], b: &[f32; WIDTH]) -> f32 {
    let mut parts = [0.0; LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
        let (sums, _) = S::as_mut_simd_f32s(&mut parts);
        let (a, _) = S::as_simd_f32s(a);
        let (b, _) = S::as_simd_f32s(b);
        for (index, sum) in sums.iter_mut().enumerate() {
            *sum = simd.add_f32s(*sum, simd.mul_f32s(a[index], b[index]));
        }
    }
    let halves: [f32; 8] = std::array::from_fn(|lane| parts[lane] + parts[lane + 8]);
    let quarters: [f32; 4] = std::array::from_fn(|lane| halves[lane] + halves[lane + 4]);
    (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])
}

/// max(0, a + b)
#[inline(always)]
pub fn rectified_sum<const WIDTH: usize>(a: [f32; WIDTH], b: &[f32; WIDTH]) -> [f32; WIDTH] {
    rectified(std::array::from_fn(|index| a[index] + b[index]))
}

/// max(0, a)
#[inline(always)]
pub fn rectified<const WIDTH: usize>(a: [f32; WIDTH]) -> [f32; WIDTH] {
    a.map(|value| if value > 0.0 { value } else { 0.0 })
}

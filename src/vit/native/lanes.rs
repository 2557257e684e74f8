//! Vector arithmetic with one token in each lane.
//!
//! A block of tokens is a slice of [`Row`]s, one for each feature. Layer norm and softmax then need
//! no sums across lanes, and every matrix product broadcasts its weights.
//!
//! Everything here must inline into the function that `pulp` compiles for the processor, which is
//! why it uses loops and macros where closures would be usual.

use pulp::Simd;

/// With AVX2 a row is then one cache line, and at every width the patches fill whole blocks.
const VECTORS: usize = 2;

/// One value for each token of a block.
#[derive(Clone, Copy)]
pub struct Row<S: Simd>([S::f32s; VECTORS]);

macro_rules! lanewise {
    ($($name:ident($($other:ident),*) => $op:ident;)*) => {$(
        #[inline(always)]
        pub fn $name(self, simd: S, $($other: Self),*) -> Self {
            Self([simd.$op(self.0[0], $($other.0[0]),*), simd.$op(self.0[1], $($other.0[1]),*)])
        }
    )*};
}

impl<S: Simd> Row<S> {
    pub const LANES: usize = VECTORS * S::F32_LANES;

    lanewise! {
        add(other) => add_f32s;
        sub(other) => sub_f32s;
        mul(other) => mul_f32s;
        div(other) => div_f32s;
        max(other) => max_f32s;
        min(other) => min_f32s;
        mul_add(factor, term) => mul_add_e_f32s;
        sqrt() => sqrt_f32s;
    }

    #[inline(always)]
    pub fn zero() -> Self {
        Self(bytemuck::Zeroable::zeroed())
    }

    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self([simd.splat_f32s(value); VECTORS])
    }

    #[inline(always)]
    pub fn lanes(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0)
    }

    #[inline(always)]
    pub fn lanes_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.0)
    }

    #[inline(always)]
    pub fn sum(self, simd: S) -> f32 {
        simd.reduce_sum_f32s(simd.add_f32s(self.0[0], self.0[1]))
    }

    /// 2 to this power, to a relative 3e-7. Powers stop at -60, so that no product is subnormal.
    /// The caller keeps them under 127.
    #[inline(always)]
    pub fn exp2(self, simd: S) -> Self {
        // Adding this rounds to a whole number, and leaves it in the low bits.
        let rounder = Self::splat(simd, 12_582_912.0);
        let power = self.max(simd, Self::splat(simd, -60.0));
        let whole = power.add(simd, rounder);
        let fraction = power.sub(simd, whole.sub(simd, rounder));
        let mut result = Self::splat(simd, 0.001_327_647);
        for term in [0.009_675_541, 0.055_507_13, 0.240_221_2, 0.693_146_94, 1.000_000_1] {
            result = result.mul_add(simd, fraction, Self::splat(simd, term));
        }
        for index in 0..VECTORS {
            let exponent = simd.wrapping_dyn_shl_u32s(bytemuck::cast(whole.0[index]), simd.splat_u32s(23));
            result.0[index] = bytemuck::cast(simd.add_u32s(bytemuck::cast(result.0[index]), exponent));
        }
        result
    }

    /// The tanh form of GELU, as x times a sigmoid.
    #[inline(always)]
    pub fn gelu(self, simd: S) -> Self {
        const SLOPE: f32 = -2.0 * 0.797_884_6 * std::f32::consts::LOG2_E;
        let slope = self.mul(simd, self).mul_add(simd, Self::splat(simd, 0.044_715 * SLOPE), Self::splat(simd, SLOPE));
        let power = self.mul(simd, slope).min(simd, Self::splat(simd, 60.0));
        self.div(simd, power.exp2(simd).add(simd, Self::splat(simd, 1.0)))
    }
}

/// Layer norm without its scale and shift, which are folded into the next matrix.
#[inline(always)]
pub fn normalise<S: Simd>(simd: S, tokens: &[Row<S>], epsilon: f32, normal: &mut [Row<S>]) {
    let share = Row::splat(simd, 1.0 / tokens.len() as f32);
    let (mut mean, mut variance) = (Row::zero(), Row::zero());
    for &row in tokens {
        mean = mean.add(simd, row);
    }
    mean = mean.mul(simd, share);
    for (normal, row) in normal.iter_mut().zip(tokens) {
        *normal = row.sub(simd, mean);
        variance = normal.mul_add(simd, *normal, variance);
    }
    let scale = Row::splat(simd, 1.0).div(simd, variance.mul_add(simd, share, Row::splat(simd, epsilon)).sqrt(simd));
    scale_rows(simd, normal, scale);
}

#[inline(always)]
pub fn scale_rows<S: Simd>(simd: S, rows: &mut [Row<S>], scale: Row<S>) {
    for row in rows {
        *row = row.mul(simd, scale);
    }
}

/// Turns scores, in bits, into weights relative to their peak. Returns that peak and the weights' sum.
#[inline(always)]
pub fn exponentiate<S: Simd>(simd: S, scores: &mut [Row<S>]) -> (Row<S>, Row<S>) {
    let (mut peak, mut total) = (scores[0], Row::zero());
    for &score in &*scores {
        peak = peak.max(simd, score);
    }
    for score in scores {
        *score = score.sub(simd, peak).exp2(simd);
        total = total.add(simd, *score);
    }
    (peak, total)
}

/// Adds to `sum` each of `weights` times every `stride`th of `rows`.
#[inline(always)]
pub fn add_products<S: Simd>(simd: S, mut sum: Row<S>, weights: &[Row<S>], rows: &[Row<S>], stride: usize) -> Row<S> {
    for (index, weight) in weights.iter().enumerate() {
        sum = weight.mul_add(simd, rows[index * stride], sum);
    }
    sum
}

#[cfg(test)]
mod tests {
    use pulp::Scalar;

    use super::*;

    #[test]
    fn exp2_and_gelu_match_their_definitions() {
        for x in (-4000..4000).map(|step| step as f32 / 100.0) {
            let (row, x) = (Row::splat(Scalar, x), f64::from(x));
            assert!((f64::from(row.exp2(Scalar).lanes()[0]) / x.exp2() - 1.0).abs() < 4e-7, "2^{x}");
            let gelu = 0.5 * x * (1.0 + ((2.0 / std::f64::consts::PI).sqrt() * (x + 0.044_715 * x.powi(3))).tanh());
            assert!((f64::from(row.gelu(Scalar).lanes()[0]) - gelu).abs() < 1e-6, "gelu({x})");
        }
    }
}

//! Vector arithmetic with one token in each lane.
//!
//! A block of tokens is a slice of [`Row`]s, one for each feature. Layer norm and softmax then need
//! no sums across lanes, and every matrix product broadcasts its weights.
//!
//! ```text
//! normalise       x̂ = x / √(mean(x²) + ε)          over the features of a centred token
//! exponentiate    w = 2^(score − reference)
//! exp2            2^p = 2^whole · P(fraction)      whole = round(p), fraction = p − whole
//! gelu            GELU(x) = ½ x (1 + tanh u)       u = √(2/π) (x + 0.044715 x³)
//!                         = x / (1 + 2^(−2u log₂e))
//! ```
//!
//! P is a polynomial of degree 5, and powers are cut off at ±[`MOST_BITS`]. Those are the only approximations.
//!
//! Everything here must inline into the function that `pulp` compiles for the processor, which is
//! why it uses loops and macros where closures would be usual.

use pulp::Simd;

/// With AVX2 a row is then one cache line, and at every width the patches fill whole blocks.
const VECTORS: usize = 2;
/// Powers of 2 are kept within this, either way, so that no product overflows or is subnormal.
pub const MOST_BITS: f32 = 60.0;
/// The bits of an `f32` that lie below its exponent.
const MANTISSA_BITS: u32 = 23;
/// 1.5 × 2²³. Adding this rounds to a whole number, and leaves it in the low bits.
const ROUNDER: f32 = 12_582_912.0;
/// P, which is close to 2ˣ from −½ to ½: its coefficient of x⁵, then those of x⁴ down to 1.
const EXP2_LEADING: f32 = 0.001_327_647;
const EXP2_REST: [f32; 5] = [0.009_675_541, 0.055_507_13, 0.240_221_2, 0.693_146_94, 1.000_000_1];
const SQRT_2_OVER_PI: f32 = 0.797_884_6;
/// The coefficients of x and x³ in GELU's power of 2.
const GELU_LINEAR: f32 = -2.0 * SQRT_2_OVER_PI * std::f32::consts::LOG2_E;
const GELU_CUBIC: f32 = 0.044_715 * GELU_LINEAR;

/// One value for each token of a block.
///
/// `pulp` aligns its vectors as single floats, so left alone the wide ones would straddle cache lines.
#[derive(Clone, Copy)]
#[cfg_attr(target_arch = "x86_64", repr(align(64)))]
pub struct Row<S: Simd, const N: usize = VECTORS>([S::f32s; N]);

/// Two rows as one. An exponential is a long chain of steps, and two vectors of it leave the processor waiting.
pub type Pair<S> = Row<S, { 2 * VECTORS }>;

/// Makes each of `pulp`'s operations on a vector into a method of a whole row.
macro_rules! lanewise {
    ($($name:ident($($other:ident),*) => $op:ident;)*) => {$(
        #[inline(always)]
        pub fn $name(mut self, simd: S, $($other: Self),*) -> Self {
            for index in 0..N {
                self.0[index] = simd.$op(self.0[index], $($other.0[index]),*);
            }
            self
        }
    )*};
}

impl<S: Simd> Row<S> {
    pub const LANES: usize = VECTORS * S::F32_LANES;

    /// The sum across the lanes.
    #[inline(always)]
    pub fn sum(self, simd: S) -> f32 {
        simd.reduce_sum_f32s(simd.add_f32s(self.0[0], self.0[1]))
    }

    #[inline(always)]
    pub fn twice(self) -> Pair<S> {
        Row([self.0[0], self.0[1], self.0[0], self.0[1]])
    }
}

impl<S: Simd, const N: usize> Row<S, N> {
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
        Self([bytemuck::Zeroable::zeroed(); N])
    }

    /// The same value in every lane.
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self([simd.splat_f32s(value); N])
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
    pub fn reciprocal(self, simd: S) -> Self {
        Self::splat(simd, 1.0).div(simd, self)
    }

    /// 2 to this power, to a relative 3e-7. The caller keeps powers under [`MOST_BITS`].
    #[inline(always)]
    pub fn exp2(self, simd: S) -> Self {
        let rounder = Self::splat(simd, ROUNDER);
        let power = self.max(simd, Self::splat(simd, -MOST_BITS));
        let whole_in_low_bits = power.add(simd, rounder);
        let whole = whole_in_low_bits.sub(simd, rounder);
        let fraction = power.sub(simd, whole);

        // P(fraction), by Horner's rule.
        let mut result = Self::splat(simd, EXP2_LEADING);
        for coefficient in EXP2_REST {
            result = result.mul_add(simd, fraction, Self::splat(simd, coefficient));
        }
        // Adding `whole` to a float's exponent multiplies it by 2^whole.
        for index in 0..N {
            let whole_bits = bytemuck::cast(whole_in_low_bits.0[index]);
            let exponent = simd.wrapping_dyn_shl_u32s(whole_bits, simd.splat_u32s(MANTISSA_BITS));
            let result_bits = simd.add_u32s(bytemuck::cast(result.0[index]), exponent);
            result.0[index] = bytemuck::cast(result_bits);
        }
        result
    }

    /// The tanh form of GELU, as x times a sigmoid.
    #[inline(always)]
    pub fn gelu(self, simd: S) -> Self {
        let squared = self.mul(simd, self);
        let slope = squared.mul_add(simd, Self::splat(simd, GELU_CUBIC), Self::splat(simd, GELU_LINEAR));
        let power = self.mul(simd, slope).min(simd, Self::splat(simd, MOST_BITS));
        let denominator = power.exp2(simd).add(simd, Self::splat(simd, 1.0));
        self.div(simd, denominator)
    }
}

/// Replaces each of `$rows` by `$value`, which is written for a [`Pair`] of them.
macro_rules! map_pairs {
    ($rows:expr, |$pair:ident| $value:expr) => {{
        let (pairs, odd) = $rows.as_chunks_mut::<2>();
        for [first, second] in pairs {
            let $pair = Row([first.0[0], first.0[1], second.0[0], second.0[1]]);
            let Row([a, b, c, d]) = $value;
            *first = Row([a, b]);
            *second = Row([c, d]);
        }
        for row in odd {
            let $pair = row.twice();
            let Row([a, b, _, _]) = $value;
            *row = Row([a, b]);
        }
    }};
}

#[inline(always)]
pub fn apply_gelu<S: Simd>(simd: S, rows: &mut [Row<S>]) {
    map_pairs!(rows, |pair| pair.gelu(simd));
}

/// Layer norm of centred tokens, without its scale and shift, which are folded into the next matrix.
#[inline(always)]
pub fn normalise<S: Simd>(simd: S, tokens: &[Row<S>], epsilon: f32, normalised: &mut [Row<S>]) {
    let one_over_width = Row::splat(simd, 1.0 / tokens.len() as f32);
    let squares = sum_products(simd, tokens, tokens, 1);
    let variance_plus_epsilon = squares.mul_add(simd, one_over_width, Row::splat(simd, epsilon));
    let scale = variance_plus_epsilon.sqrt(simd).reciprocal(simd);
    for (normalised, row) in normalised.iter_mut().zip(tokens) {
        *normalised = row.mul(simd, scale);
    }
}

#[inline(always)]
pub fn scale_rows<S: Simd>(simd: S, rows: &mut [Row<S>], scale: Row<S>) {
    for row in rows {
        *row = row.mul(simd, scale);
    }
}

/// Folds rows with `$op`, in two chains so that neither waits for the other.
macro_rules! fold {
    ($simd:expr, $rows:expr, $start:expr, $op:ident) => {{
        let (pairs, odd) = $rows.as_chunks::<2>();
        let mut first = $start;
        let mut second = $start;
        for pair in pairs {
            first = first.$op($simd, pair[0]);
            second = second.$op($simd, pair[1]);
        }
        for &row in odd {
            first = first.$op($simd, row);
        }
        first.$op($simd, second)
    }};
}

/// Each lane's largest value.
#[inline(always)]
pub fn peak<S: Simd>(simd: S, rows: &[Row<S>]) -> Row<S> {
    fold!(simd, rows, rows[0], max)
}

/// Each lane's sum.
#[inline(always)]
pub fn total<S: Simd>(simd: S, rows: &[Row<S>]) -> Row<S> {
    fold!(simd, rows, Row::<S>::zero(), add)
}

/// Turns scores, in bits, into weights relative to `reference`, and returns their sum.
/// A score more than [`MOST_BITS`] above it is cut off.
#[inline(always)]
pub fn exponentiate<S: Simd>(simd: S, scores: &mut [Row<S>], reference: Row<S>) -> Row<S> {
    let reference = reference.twice();
    let most = Row::splat(simd, MOST_BITS);
    map_pairs!(scores, |pair| pair.sub(simd, reference).min(simd, most).exp2(simd));
    total(simd, scores)
}

/// `Σₙ weights[n] · rows[n · stride]`, in two chains.
#[inline(always)]
pub fn sum_products<S: Simd>(simd: S, weights: &[Row<S>], rows: &[Row<S>], stride: usize) -> Row<S> {
    let (pairs, odd) = weights.as_chunks::<2>();
    let mut first = Row::zero();
    let mut second = Row::zero();
    for (pair, [one, other]) in pairs.iter().enumerate() {
        first = one.mul_add(simd, rows[2 * pair * stride], first);
        second = other.mul_add(simd, rows[(2 * pair + 1) * stride], second);
    }
    for weight in odd {
        first = weight.mul_add(simd, rows[2 * pairs.len() * stride], first);
    }
    first.add(simd, second)
}

#[cfg(test)]
mod tests {
    use pulp::Scalar;

    use super::*;

    #[test]
    fn exp2_and_gelu_match_their_definitions() {
        for x in (-4000..4000).map(|step| step as f32 / 100.0) {
            let row = Row::<Scalar>::splat(Scalar, x);
            let x = f64::from(x);
            assert!((f64::from(row.exp2(Scalar).lanes()[0]) / x.exp2() - 1.0).abs() < 4e-7, "2^{x}");
            let u = (2.0 / std::f64::consts::PI).sqrt() * (x + 0.044_715 * x.powi(3));
            let gelu = 0.5 * x * (1.0 + u.tanh());
            assert!((f64::from(row.gelu(Scalar).lanes()[0]) - gelu).abs() < 1e-6, "gelu({x})");
        }
    }
}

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
//! why it uses loops and macros where closures would be usual, and marks the closures that it has.

use pulp::Simd;

/// With AVX2 a row is then one cache line, and at every width the patches fill whole blocks.
pub const VECTORS: usize = 2;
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

/// Runs `work`, compiled for the processor. The closure must be marked `#[inline(always)]`.
///
/// Asking for `FnOnce` matters: `pulp` would call any other closure through a shim that is not inlined, and the
/// kernel would be ten times slower.
#[inline(always)]
pub fn compiled<S: Simd, T>(simd: S, work: impl FnOnce() -> T) -> T {
    simd.vectorize(work)
}

/// One value for each token of a block.
///
/// `pulp` aligns its vectors as single floats, so left alone the wide ones would straddle cache lines.
#[derive(Clone, Copy)]
#[cfg_attr(target_arch = "x86_64", repr(align(64)))]
pub struct Row<S: Simd, const N: usize = VECTORS>([S::f32s; N]);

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

    /// The first `N` vectors, for work on a block that is only partly filled.
    #[inline(always)]
    pub fn first<const N: usize>(&self) -> Row<S, N> {
        Row(*self.0.first_chunk().expect("a row has at least N vectors"))
    }

    #[inline(always)]
    pub fn set_first<const N: usize>(&mut self, vectors: Row<S, N>) {
        *self.0.first_chunk_mut().expect("a row has at least N vectors") = vectors.0;
    }

    /// The two vectors, added.
    #[inline(always)]
    pub fn folded(self, simd: S) -> Row<S, 1> {
        Row([simd.add_f32s(self.0[0], self.0[1])])
    }

    /// The sum across the lanes.
    #[inline(always)]
    pub fn sum(self, simd: S) -> f32 {
        self.folded(simd).sum(simd)
    }
}

impl<S: Simd> Row<S, 1> {
    #[inline(always)]
    pub fn sum(self, simd: S) -> f32 {
        simd.reduce_sum_f32s(self.0[0])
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
    fn repeated(self) -> Row<S, ABREAST> {
        Row([self.0[0], self.0[1 % N], self.0[2 % N], self.0[3 % N]])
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

/// An exponential is a long chain of steps, and it takes this many vectors side by side to keep the processor busy.
const ABREAST: usize = 4;

/// Replaces the first `N` vectors of each row by `map` of them. `map` is given the vectors of several rows at once.
#[inline(always)]
fn map_abreast<S: Simd, const N: usize>(rows: &mut [Row<S>], map: impl Fn(Row<S, ABREAST>) -> Row<S, ABREAST>) {
    let mut sets = rows.chunks_exact_mut(ABREAST / N);
    for set in &mut sets {
        let mut vectors = Row::zero();
        for index in 0..ABREAST {
            vectors.0[index] = set[index / N].0[index % N];
        }
        let mapped = map(vectors);
        for index in 0..ABREAST {
            set[index / N].0[index % N] = mapped.0[index];
        }
    }
    for row in sets.into_remainder() {
        let mapped = map(row.first::<N>().repeated());
        row.0[..N].copy_from_slice(&mapped.0[..N]);
    }
}

#[inline(always)]
pub fn apply_gelu<S: Simd>(simd: S, rows: &mut [Row<S>]) {
    map_abreast::<S, VECTORS>(
        rows,
        #[inline(always)]
        |x| x.gelu(simd),
    );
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

/// Folds the first `N` vectors of rows with `$op`, in four chains so that none waits for another.
macro_rules! fold {
    ($simd:expr, $rows:expr, $start:expr, $op:ident) => {{
        let (fours, rest) = $rows.as_chunks::<4>();
        let mut chains = [$start; 4];
        for four in fours {
            for (chain, row) in chains.iter_mut().zip(four) {
                *chain = chain.$op($simd, row.first());
            }
        }
        let [mut a, b, c, d] = chains;
        for row in rest {
            a = a.$op($simd, row.first());
        }
        a.$op($simd, b).$op($simd, c.$op($simd, d))
    }};
}

/// Each lane's largest value.
#[inline(always)]
pub fn peak<S: Simd, const N: usize>(simd: S, rows: &[Row<S>]) -> Row<S, N> {
    fold!(simd, rows, rows[0].first::<N>(), max)
}

/// Each lane's sum.
#[inline(always)]
pub fn total<S: Simd, const N: usize>(simd: S, rows: &[Row<S>]) -> Row<S, N> {
    fold!(simd, rows, Row::<S, N>::zero(), add)
}

/// Turns scores, in bits, into weights relative to `reference`. A score more than [`MOST_BITS`] above it is cut off.
#[inline(always)]
pub fn exponentiate<S: Simd, const N: usize>(simd: S, scores: &mut [Row<S>], reference: Row<S, N>) {
    let reference = reference.repeated();
    let most = Row::splat(simd, MOST_BITS);
    map_abreast::<S, N>(
        scores,
        #[inline(always)]
        |score| score.sub(simd, reference).min(simd, most).exp2(simd),
    );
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

/// `Σₙ weights[n] · rows[n]` with one weight for all lanes, in two chains.
#[inline(always)]
pub fn weighted_sum<S: Simd>(simd: S, weights: &[f32], rows: &[Row<S>]) -> Row<S> {
    let (weight_pairs, odd_weight) = weights.as_chunks::<2>();
    let (row_pairs, odd_row) = rows.as_chunks::<2>();
    let mut first = Row::zero();
    let mut second = Row::zero();
    for (weights, rows) in weight_pairs.iter().zip(row_pairs) {
        first = rows[0].mul_add(simd, Row::splat(simd, weights[0]), first);
        second = rows[1].mul_add(simd, Row::splat(simd, weights[1]), second);
    }
    for (&weight, row) in odd_weight.iter().zip(odd_row) {
        first = row.mul_add(simd, Row::splat(simd, weight), first);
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

//! How much arithmetic the network takes, and how fast this processor can do it.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use pacman::{CHANNELS, PATCHES, State, Tile, patch_of};
use pulp::{Simd, WithSimd};

use super::Model;

const TOKENS: f64 = PATCHES as f64 + 1.0;

/// A two-layer model's sizes. Counts are of the multiply-adds in its matrix products, without padding.
pub struct Sizes {
    width: f64,
    mlp: f64,
}

impl Sizes {
    pub fn of(model: &Model) -> Result<Self> {
        Ok(Self { width: model.fact("width")?, mlp: model.fact("mlp")? })
    }

    /// Layer 1's output projection and MLP, which every token needs.
    fn after_attention(&self) -> f64 {
        TOKENS * self.width * (self.width + 2.0 * self.mlp)
    }

    /// As the ONNX graph does it.
    pub fn dense(&self) -> f64 {
        let (embedding, projections) = ((PATCHES * 4 * CHANNELS) as f64, 5.0 * TOKENS * self.width);
        self.width * (embedding + projections + 2.0 * TOKENS * TOKENS) + self.after_attention()
    }

    /// As the native kernel does it, which depends on how many patches hold an object.
    pub fn native(&self, state: &State) -> f64 {
        let mut has_object = [false; PATCHES];
        for &one in state.objects() {
            has_object[patch_of(Tile::from_index(usize::from(one) / CHANNELS))] = true;
        }
        let changed = 1.0 + has_object.iter().filter(|&&has| has).count() as f64;
        let (corrected, direct) = (3.0 * (TOKENS - changed), 2.0 * TOKENS);
        changed * self.width * (3.0 * self.width + corrected + direct) + self.after_attention()
    }
}

/// The width of the vectors that the native kernel uses here.
pub fn vector_bits() -> usize {
    struct Bits;
    impl WithSimd for Bits {
        type Output = usize;
        fn with_simd<S: Simd>(self, _: S) -> usize {
            32 * S::F32_LANES
        }
    }
    pulp::Arch::new().dispatch(Bits)
}

/// Multiply-adds a second on one core, over a fraction of a millisecond, with every operand in a register.
pub fn peak_rate() -> f64 {
    /// Enough independent sums to hide the instruction's latency.
    const SUMS: usize = 12;
    const STEPS: usize = 100_000;
    struct Spin;
    impl WithSimd for Spin {
        type Output = f64;
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            let start = Instant::now();
            let (term, mut sums) = (simd.splat_f32s(black_box(0.5)), black_box([simd.splat_f32s(1.0); SUMS]));
            for _ in 0..STEPS {
                for sum in &mut sums {
                    *sum = simd.mul_add_e_f32s(term, term, *sum);
                }
            }
            let mut total = term;
            for sum in sums {
                total = simd.add_f32s(total, sum);
            }
            black_box(total);
            (STEPS * SUMS * S::F32_LANES) as f64 / start.elapsed().as_secs_f64()
        }
    }
    pulp::Arch::new().dispatch(Spin)
}

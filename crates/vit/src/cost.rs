//! How much arithmetic the network takes, and how fast this processor can do it.
//!
//! Counts are of the multiply-adds in a two-layer model's matrix products, without padding. There are P patches and
//! T = P + 1 tokens of W features, the MLP has M hidden units, and C patches hold an object.
//!
//! ```text
//! dense  = W (4 P · channels + 5 T W + 2 T² + T W + 2 T M)
//! native = W (3 C (P − C) + 2 C T + P W′ + 2 P M)
//! ```
//!
//! The five dense projections are layer 1's query, key and value, and layer 2's key and value. W′ is the features of
//! the heads after the first two, since only they need a product for `out`. What is done for CLS alone is left out.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use pacman::{CHANNELS, PATCHES, State, Tile, patch_of};
use pulp::{Simd, WithSimd};

use crate::{Model, PATCH_TILES};

const TOKENS: f64 = PATCHES as f64 + 1.0;

/// A two-layer model's sizes.
pub struct Sizes {
    width: f64,
    heads: f64,
    mlp: f64,
}

impl Sizes {
    pub fn of(model: &Model) -> Result<Self> {
        Ok(Self { width: model.fact("width")?, heads: model.fact("heads")?, mlp: model.fact("mlp")? })
    }

    /// As the ONNX graph does it.
    pub fn dense(&self) -> f64 {
        let embedding = (PATCHES * PATCH_TILES * CHANNELS) as f64;
        let projections = 5.0 * TOKENS * self.width;
        let attention = 2.0 * TOKENS * TOKENS;
        let out_and_mlp = TOKENS * (self.width + 2.0 * self.mlp);
        self.width * (embedding + projections + attention + out_and_mlp)
    }

    /// As the native kernel does it, which depends on how many patches hold an object.
    pub fn native(&self, state: &State) -> f64 {
        let mut has_object = [false; PATCHES];
        for &flat_index in state.objects() {
            let tile = Tile::from_index(usize::from(flat_index) / CHANNELS);
            has_object[patch_of(tile)] = true;
        }
        let patches = PATCHES as f64;
        let changed = has_object.iter().filter(|&&has| has).count() as f64;
        // Each other query needs a changed patch's score, new value and old value.
        let corrected = 3.0 * changed * (patches - changed);
        // A changed patch's own query needs every score and value.
        let direct = 2.0 * changed * TOKENS;
        let unpaired_features = (self.heads - 2.0).max(0.0) * self.width / self.heads;
        let out_and_mlp = patches * (unpaired_features + 2.0 * self.mlp);
        self.width * (corrected + direct + out_and_mlp)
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
            let term = simd.splat_f32s(black_box(0.5));
            let mut sums = black_box([simd.splat_f32s(1.0); SUMS]);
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

//! The native engine: a kernel for two-layer models, in the widest vectors that the processor has.
//!
//! The network is a vision transformer. Each 2×2 patch of tiles is a token, and one more token, CLS, gathers the
//! answer. A token x is a row of `width` features, and each head has d = `width / heads` of them.
//!
//! ```text
//! embedding     xᵢ = embed(patchᵢ) + positionᵢ         x_CLS = cls
//!
//! each layer    qᵢ, kᵢ, vᵢ = query(nᵢ), key(nᵢ), value(nᵢ)    where nᵢ = norm1(xᵢ)
//!               Aᵢⱼ = softmaxⱼ(qᵢ·kⱼ / √d)                    for each head
//!               mᵢ  = Σⱼ Aᵢⱼ vⱼ                               the heads side by side
//!               xᵢ += out(mᵢ)
//!               xᵢ += down(GELU(up(norm2(xᵢ))))
//!
//! outputs       logits  = head(norm(x_CLS))
//!               rollout ∝ the CLS row of (Ā₂ + I)(Ā₁ + I), over the patches
//! ```
//!
//! Each `norm` is a layer norm, and the other named maps are affine, with the names that they have in the model file.
//! Ā₁ and Ā₂ are the two layers' attention, averaged over heads.
//!
//! These short cuts make it fast, and change only the rounding:
//!
//! - It starts from the empty maze, worked out once, and redoes only what objects change (`embedding`, `attention`).
//! - The tokens' axes are turned so that layer 1's `out` needs no matrix product for two heads (`axes`).
//! - Layer 2 is worked out for CLS alone (`readout`).
//! - The layer norms' scales and shifts are folded into the maps after them (`weights`).
//!
//! The exponential is a polynomial with a limited range (`lanes`).

mod attention;
mod axes;
mod cache;
mod embedding;
mod graph;
mod kernel;
mod lanes;
mod linear;
mod matrix;
mod network;
mod pauses;
mod readout;
mod tokens;
mod weights;

use anyhow::{Context, Result};
use pulp::{Simd, WithSimd};

use self::kernel::Kernel;
use self::network::Network;
use self::weights::Weights;
use crate::{Engine, Model};

pub fn load(model: &Model) -> Result<Box<dyn Engine>> {
    struct Build(Weights);
    impl WithSimd for Build {
        type Output = Box<dyn Engine>;
        fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
            Box::new(Kernel::new(simd, self.0))
        }
    }
    Ok(pulp::Arch::new().dispatch(Build(checked_weights(model)?)))
}

/// The kernel as a processor without AVX-512 would run it, or `None` unless this one has both that and AVX2.
pub fn load_held_to_avx2(model: &Model) -> Result<Option<Box<dyn Engine>>> {
    let weights = checked_weights(model)?;
    #[cfg(target_arch = "x86_64")]
    if let pulp::Arch::V4(avx512) = pulp::Arch::new() {
        let avx2: pulp::x86::V3 = *avx512;
        return Ok(Some(Box::new(Kernel::new(avx2, weights))));
    }
    drop(weights);
    Ok(None)
}

fn checked_weights(model: &Model) -> Result<Weights> {
    let weights = Weights::read(model)?;
    // The kernel reads only the weights, so it would run an edited graph as if it were the usual one.
    graph::check(model, &Network::of(&weights))
        .context("the model's graph is not the one that the kernel works out")?;
    Ok(weights)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use pacman::testing::any_board;
    use pacman::{Maze, State};
    use proptest::prelude::*;

    use super::*;

    fn kernel<S: Simd>(simd: S) -> Kernel<S> {
        Kernel::new(simd, Weights::read(&Model::shipped()).unwrap())
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(4))]

        #[test]
        fn the_output_does_not_depend_on_what_ran_before(a in any_board(), b in any_board()) {
            let mazes: Vec<Arc<Maze>> = Maze::built_in().map(|(_, maze)| Arc::new(maze)).collect();
            let state = State::encode(&mazes[0], &a, &a);
            let fresh = load(&Model::shipped()).unwrap().infer(&state).unwrap();
            let mut used = load(&Model::shipped()).unwrap();
            used.infer(&State::encode(&mazes[1], &b, &a)).unwrap();
            used.infer(&State::encode(&mazes[0], &b, &b)).unwrap();
            prop_assert_eq!(used.infer(&state).unwrap(), fresh);
        }

        #[test]
        fn a_pass_stops_when_told_and_leaves_no_trace(a in any_board(), b in any_board()) {
            let maze = Arc::default();
            let (state, other) = (State::encode(&maze, &a, &a), State::encode(&maze, &b, &a));
            let mut engine = load(&Model::shipped()).unwrap();
            let expected = engine.infer(&state).unwrap();
            let mut pauses = 0;
            let finished = engine.infer_unless(&other, &mut || { pauses += 1; false }).unwrap();
            prop_assert_eq!(finished, Some(engine.infer(&other).unwrap()));
            prop_assert!(pauses >= 5);
            for last in 1..=pauses {
                let mut asked = 0;
                let given_up = engine.infer_unless(&other, &mut || { asked += 1; asked == last }).unwrap();
                prop_assert_eq!((given_up, asked), (None, last));
                if last % 2 == 0 {
                    engine.warm(&maze);
                }
                prop_assert_eq!(&engine.infer(&state).unwrap(), &expected);
            }
        }

        /// The lane counts of NEON and AVX-512 run here as plain arrays, whatever the processor.
        #[test]
        fn every_vector_width_agrees(a in any_board(), b in any_board()) {
            let state = State::encode(&Arc::default(), &a, &b);
            let expected = load(&Model::shipped()).unwrap().infer(&state).unwrap();
            let engines: [&mut dyn Engine; 3] = [&mut kernel(pulp::Scalar), &mut kernel(pulp::Scalar128b), &mut kernel(pulp::Scalar512b)];
            let mut avx2 = load_held_to_avx2(&Model::shipped()).unwrap();
            for engine in engines.into_iter().chain(avx2.as_deref_mut().map(|engine| engine as &mut dyn Engine)) {
                let found = engine.infer(&state).unwrap();
                prop_assert!(found.distance(&expected) < 1e-4);
            }
        }
    }
}

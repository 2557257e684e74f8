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
//! Three short cuts make it fast, and change only the rounding:
//!
//! - It starts from the empty maze, worked out once, and redoes only what the objects change (`kernel`, `attention`).
//! - Layer 2 is worked out for CLS alone (`readout`).
//! - The layer norms' scales and shifts are folded into the maps after them (`weights`).
//!
//! The exponential is a polynomial with a limited range (`lanes`).

mod attention;
mod graph;
mod kernel;
mod lanes;
mod matrix;
mod network;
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
    let weights = Weights::read(model)?;
    // The kernel reads only the weights, so it would run an edited graph as if it were the usual one.
    graph::check(model, &Network::of(&weights))
        .context("the model's graph is not the one that the kernel works out")?;
    Ok(pulp::Arch::new().dispatch(Build(weights)))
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

        /// The lane counts of NEON and AVX-512 run here as plain arrays, whatever the processor.
        #[test]
        fn every_vector_width_agrees(a in any_board(), b in any_board()) {
            let state = State::encode(&Arc::default(), &a, &b);
            let expected = load(&Model::shipped()).unwrap().infer(&state).unwrap();
            let engines: [&mut dyn Engine; 3] = [&mut kernel(pulp::Scalar), &mut kernel(pulp::Scalar128b), &mut kernel(pulp::Scalar512b)];
            for engine in engines {
                let found = engine.infer(&state).unwrap();
                prop_assert!(found.distance(&expected) < 1e-4);
            }
        }
    }
}

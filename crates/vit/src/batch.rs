//! Runs the network on many states at once, for offline work.

use anyhow::Result;
use pacman::State;
use rayon::prelude::*;

use super::{EngineKind, Inference, Model};

/// Returns the outputs in the states' order, and the engine that gave them.
/// `Auto` takes the CPU engine that the daemon would, on every core. The GPU is used only when it is asked for.
pub fn infer_all(model: &Model, kind: EngineKind, states: &[State]) -> Result<(EngineKind, Vec<Inference>)> {
    #[cfg(feature = "ort")]
    if matches!(kind, EngineKind::Cuda | EngineKind::Ort) {
        let on_gpu = kind == EngineKind::Cuda;
        let inferences = super::onnx_runtime::infer_batches(model, on_gpu, states)
            .map_err(|error| error.context(format!("the {kind} engine failed")))?;
        return Ok((kind, inferences));
    }
    // Loading settles `Auto` and proves the engine once, so each thread need only start its own.
    let (kind, _) = kind.load(model)?;
    let states_per_thread = states.len().div_ceil(rayon::current_num_threads()).max(1);
    let shares = states.par_chunks(states_per_thread);
    let by_thread: Vec<Vec<Inference>> = shares.map(|share| infer_each(model, kind, share)).collect::<Result<_>>()?;
    Ok((kind, by_thread.concat()))
}

fn infer_each(model: &Model, kind: EngineKind, states: &[State]) -> Result<Vec<Inference>> {
    let mut engine = kind.start(model)?;
    states.iter().map(|state| engine.infer(state).and_then(crate::checked)).collect()
}

//! Runs the network on many states at once, for offline work.

use anyhow::Result;
use rayon::prelude::*;

use super::{EngineKind, Inference, Model};
use crate::game::State;

/// Returns the outputs in the states' order, and the engine that gave them.
/// `Auto` takes the GPU where there is one, and otherwise a CPU engine on every core.
pub fn infer_all(model: &Model, kind: EngineKind, states: &[State]) -> Result<(EngineKind, Vec<Inference>)> {
    #[cfg(feature = "ort")]
    match kind {
        EngineKind::Cuda => return Ok((kind, super::onnx_runtime::infer_batches(model, true, states)?)),
        EngineKind::Ort => return Ok((kind, super::onnx_runtime::infer_batches(model, false, states)?)),
        EngineKind::Auto => {
            if let Ok(inferences) = super::onnx_runtime::infer_batches(model, true, states) {
                return Ok((EngineKind::Cuda, inferences));
            }
        }
        _ => {}
    }
    let kind = kind.load(model)?.0;
    let run = |share: &[State]| -> Result<Vec<Inference>> {
        let mut engine = kind.load(model)?.1;
        share.iter().map(|state| engine.infer(state)?.checked()).collect()
    };
    let shares = states.par_chunks(states.len().div_ceil(rayon::current_num_threads()).max(1));
    Ok((kind, shares.map(run).collect::<Result<Vec<_>>>()?.concat()))
}

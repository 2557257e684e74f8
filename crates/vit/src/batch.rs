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
        let inferences = super::onnx_runtime::infer_batches(model, kind == EngineKind::Cuda, states);
        return Ok((kind, inferences.map_err(|error| error.context(format!("the {kind} engine failed")))?));
    }
    let kind = kind.load(model)?.0;
    let run = |share: &[State]| -> Result<Vec<Inference>> {
        let mut engine = kind.start(model)?;
        share.iter().map(|state| crate::checked(engine.infer(state)?)).collect()
    };
    let shares = states.par_chunks(states.len().div_ceil(rayon::current_num_threads()).max(1));
    Ok((kind, shares.map(run).collect::<Result<Vec<_>>>()?.concat()))
}

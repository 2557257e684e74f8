//! Checks on what an engine gives.

use anyhow::{Result, ensure};
use pacman::Inference;

#[cfg(any(feature = "ort", feature = "tract"))]
pub fn from_slices(logits: &[f32], rollout: &[f32]) -> Result<Inference> {
    use anyhow::Context;
    use pacman::PATCHES;
    let logits = logits.try_into().with_context(|| format!("the model gave {} logits, not 4", logits.len()))?;
    let rollout = rollout
        .try_into()
        .with_context(|| format!("the model's rollout has {} values, not {PATCHES}", rollout.len()))?;
    Ok(Inference { logits, rollout })
}

/// Refuses outputs that no forecast could be made from.
pub fn checked(inference: Inference) -> Result<Inference> {
    ensure!(inference.logits.iter().all(|logit| logit.is_finite()), "the model gave logits that are not finite");
    let total: f32 = inference.rollout.iter().sum();
    let is_map = inference.rollout.iter().all(|&share| share >= 0.0) && total.is_finite() && total > 0.0;
    ensure!(is_map, "the model gave a rollout that is negative, all zero or not finite");
    Ok(inference)
}

//! Scores `saccade` messages against the true saccades. `docs/evaluation.md` says what each measure is.
//!
//! | file | holds |
//! | --- | --- |
//! | `study.rs` | gathers gaze, frames and messages a minute at a time, with a predictor for each ablation |
//! | `trace.rs` | that minute |
//! | `truth.rs` | the true saccades in it, from labels or by a speed rule |
//! | `detection.rs` | saccades found and false alarms, of the detector and of a speed threshold |
//! | `landings.rs` | each guess's error, part of the way through a saccade |
//! | `judge.rs`, `played.rs` | which of all that counts, and what is kept of it |
//! | `scores.rs` | the measures, pooled over files, with their intervals |
//! | `tables.rs` | those, for people |

mod detection;
mod judge;
mod landings;
mod played;
mod scores;
mod study;
pub mod tables;
#[cfg(test)]
mod tests;
mod trace;
mod truth;

pub use played::Played;
pub use scores::Scores;
pub(crate) use study::Study;
pub use truth::Truth;

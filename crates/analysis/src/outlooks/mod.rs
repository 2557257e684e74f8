//! Scores outlooks against the gaze that followed them. `docs/evaluation.md` says what each measure is.
//!
//! | file | holds |
//! | --- | --- |
//! | `study.rs` | the predictor's outlooks, and those of a copy for each ablation |
//! | `scorer.rs`, `truth.rs` | each outlook's wait for its gaze, and which sample is the truth at a horizon |
//! | `played.rs` | what is kept of each outlook, which is far less than its mixtures |
//! | `scores.rs` | bits, rivals, ablations and coverage, pooled over files, with their intervals |
//! | `reliability.rs` | whether each object's chance can be taken at face value |
//! | `triggers.rs` | looks caught, false triggers and warning time, by threshold |
//! | `tables.rs` | all of that, for people |
//!
//! The equations of the score and of the rivals are in [`outlook::scoring`].

mod played;
mod reliability;
mod scorer;
mod scores;
mod study;
pub mod tables;
mod triggers;
mod truth;

pub use played::Played;
pub use reliability::{Bin, reliability};
pub use scores::{HorizonScores, Scores, Selection, Units};
pub(crate) use study::Study;
pub use study::is_of_objects;
pub use triggers::{KindTriggers, triggers};

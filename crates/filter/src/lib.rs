//! Models of a subject who learns which of several features pays. They know nothing of any game.
//!
//! | file | holds |
//! | --- | --- |
//! | `particle_filter.rs` | the particle filter of Radulescu, Niv and Daw: its model, and its update after each trial |
//! | `rival.rs` | its rival, feature reinforcement learning with decay |
//! | `link.rs` | the likelihood of the subject's looking, which both models use |
//! | `fit.rs` | the fit of either model to a subject |
//! | `agent.rs` | a simulated subject in the paper's task |
//! | `trial.rs` | what is observed on a trial |
//! | `stored.rs` | the filter as recordings keep it |

pub mod agent;
pub mod fit;
mod link;
mod particle_filter;
mod rival;
pub mod stored;
mod trial;

pub use link::Link;
pub use particle_filter::{Filter, Parameters};
pub use trial::{Choice, Features, MOST_FEATURES, Trial};

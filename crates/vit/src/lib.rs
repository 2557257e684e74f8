//! The vision transformer: its file, and the engines that run it.
//!
//! The network's equations are at the head of `native/mod.rs`.

mod batch;
pub mod cost;
mod external;
mod model;
mod native;
#[cfg(feature = "ort")]
mod onnx_runtime;
mod outputs;
mod probes;
mod proto;
mod runner;
mod tensors;
#[cfg(feature = "tract")]
mod tract;

use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result};
use pacman::{Inference, Maze, State};
use serde::{Deserialize, Serialize};

pub use self::batch::infer_all;
pub use self::model::Model;
pub use self::native::load_held_to_avx2 as native_held_to_avx2;
pub use self::outputs::checked;
pub use self::runner::Runner;

/// The tiles of a 2×2 patch. Each has weights of its own for every channel.
const PATCH_TILES: usize = 4;

/// Runs the network. Its output depends on the state alone, never on what ran before.
pub trait Engine {
    fn infer(&mut self, state: &State) -> Result<Inference>;

    /// Like [`Self::infer`], but gives up with `None` as soon as `is_wanted_elsewhere` says yes. The native kernel
    /// asks between short steps of its work. The other engines cannot stop, and never ask.
    fn infer_unless(
        &mut self,
        state: &State,
        _is_wanted_elsewhere: &mut dyn FnMut() -> bool,
    ) -> Result<Option<Inference>> {
        self.infer(state).map(Some)
    }

    /// Does ahead of time whatever the first state in this maze would otherwise wait for.
    fn prepare(&mut self, _maze: &Arc<Maze>) {}

    /// Reads into the processor's caches what a state in this maze will need. It changes no output.
    fn warm(&mut self, _maze: &Arc<Maze>) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum EngineKind {
    /// The first of native, ort and tract that loads
    Auto,
    /// ONNX Runtime on an NVIDIA GPU
    Cuda,
    /// ONNX Runtime on one CPU thread
    Ort,
    /// tract, which is built in and takes any ONNX model
    Tract,
    /// The built-in kernel for the two-layer models that gazecast-train writes
    Native,
}

impl EngineKind {
    /// Fastest first, as `gazecast bench` measures them.
    pub const CPU: [Self; 3] = [Self::Native, Self::Ort, Self::Tract];

    /// Loads the engine and proves it on trial states, which also warms it up.
    pub fn load(self, model: &Model) -> Result<(Self, Box<dyn Engine>)> {
        if self == Self::Auto {
            return Self::first_of(&Self::CPU, model);
        }
        let cannot_load = || format!("the {self} engine cannot load");
        let mut engine = self.start(model).with_context(cannot_load)?;
        probes::prove(&mut *engine).with_context(cannot_load)?;
        Ok((self, engine))
    }

    /// An engine that has not been proved.
    fn start(self, model: &Model) -> Result<Box<dyn Engine>> {
        Ok(match self {
            Self::Native => native::load(model)?,
            #[cfg(feature = "ort")]
            Self::Ort => Box::new(onnx_runtime::Cpu::load(model)?),
            #[cfg(feature = "ort")]
            Self::Cuda => Box::new(onnx_runtime::Cuda::load(model)?),
            #[cfg(feature = "tract")]
            Self::Tract => Box::new(tract::Tract::load(model)?),
            _ => anyhow::bail!("this build leaves it out; build with the default features"),
        })
    }

    /// The first of `kinds` that loads.
    pub fn first_of(kinds: &[Self], model: &Model) -> Result<(Self, Box<dyn Engine>)> {
        let mut reasons = String::new();
        for kind in kinds {
            match kind.load(model) {
                Ok(loaded) => return Ok(loaded),
                Err(error) => {
                    tracing::info!("{error:#}");
                    reasons += &format!("\n  {error:#}");
                }
            }
        }
        anyhow::bail!("no engine can run {}{reasons}", model.name())
    }
}

impl fmt::Display for EngineKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

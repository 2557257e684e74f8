//! The vision transformer: its file, and the engines that run it.

mod batch;
pub mod cost;
mod external;
mod model;
mod native;
#[cfg(feature = "ort")]
mod onnx_runtime;
mod probes;
mod proto;
mod runner;
mod tensors;
#[cfg(feature = "tract")]
mod tract;

use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use self::batch::infer_all;
pub use self::model::Model;
pub use self::runner::Runner;
use crate::game::{HEIGHT, Maze, State, Tile, WIDTH};

pub const PATCH_COLUMNS: usize = WIDTH / 2;
pub const PATCH_ROWS: usize = HEIGHT / 2;
pub const PATCHES: usize = PATCH_COLUMNS * PATCH_ROWS;

/// The 2×2 patch that holds `tile`, or the nearest one to a tile off the grid.
pub fn patch_of(tile: Tile) -> usize {
    let Tile { x, y } = tile.clamped();
    y as usize / 2 * PATCH_COLUMNS + x as usize / 2
}

/// The network's outputs for one state.
#[derive(Clone, Debug, PartialEq)]
pub struct Inference {
    pub logits: [f32; 4],
    pub rollout: [f32; PATCHES],
}

impl Inference {
    /// What a network that knows nothing would say.
    pub const BLANK: Self = Self { logits: [0.0; 4], rollout: [1.0 / PATCHES as f32; PATCHES] };

    /// A softmax over the junction's exits alone.
    pub fn choice(&self, maze: &Maze, junction: Tile) -> [f64; 4] {
        let exits = || maze.exits(junction).map(|(exit, _)| exit as usize);
        let peak = exits().map(|exit| self.logits[exit]).fold(f32::MIN, f32::max);
        let mut weights = [0.0; 4];
        exits().for_each(|exit| weights[exit] = f64::from(self.logits[exit] - peak).exp());
        weights.map(|weight| weight / weights.iter().sum::<f64>())
    }

    #[cfg(any(feature = "ort", feature = "tract"))]
    fn from_slices(logits: &[f32], rollout: &[f32]) -> Result<Self> {
        Ok(Self {
            logits: logits.try_into().with_context(|| format!("the model gave {} logits, not 4", logits.len()))?,
            rollout: rollout
                .try_into()
                .with_context(|| format!("the model's rollout has {} values, not {PATCHES}", rollout.len()))?,
        })
    }

    /// The largest difference between any two of their values.
    pub fn distance(&self, other: &Self) -> f32 {
        let pairs = self.logits.iter().zip(&other.logits).chain(self.rollout.iter().zip(&other.rollout));
        pairs.map(|(own, other)| (own - other).abs()).max_by(f32::total_cmp).unwrap_or(0.0)
    }

    pub fn checked(self) -> Result<Self> {
        ensure!(self.logits.iter().all(|logit| logit.is_finite()), "the model gave logits that are not finite");
        let total: f32 = self.rollout.iter().sum();
        let is_map = self.rollout.iter().all(|&share| share >= 0.0) && total.is_finite() && total > 0.0;
        ensure!(is_map, "the model gave a rollout that is negative, all zero or not finite");
        Ok(self)
    }
}

/// Runs the network. Its output depends on the state alone, never on what ran before.
pub trait Engine {
    fn infer(&mut self, state: &State) -> Result<Inference>;

    /// Does ahead of time whatever the first state in this maze would otherwise wait for.
    fn prepare(&mut self, _maze: &Arc<Maze>) {}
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

    fn first_of(kinds: &[Self], model: &Model) -> Result<(Self, Box<dyn Engine>)> {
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

//! The engines side by side, on one thread, with warm caches and no work done ahead.
//!
//! A *pass* runs the network on every junction of the play, with every engine. The engines alternate in short blocks
//! of junctions, so that all meet the same machine. Each call is timed by itself, and a junction's time is its
//! median over the passes:
//!
//! ```text
//! time(junction) = median over passes
//! mean_us        = mean of time(junction)
//! speed          = Σ time(junction) on the reference / Σ time(junction)
//! gflops         = 2 × mean multiply-adds for a junction / mean time
//! ```
//!
//! Where the processor has AVX-512, the native kernel also takes a turn held to AVX2, as most desktops would run it.
//!
//! The processor's peak rate is probed after every block, and the best is kept. The outputs of the last pass are
//! compared with the reference engine's.

use std::sync::Arc;
use std::time::Instant;

use analysis::median;
use anyhow::Result;
use pacman::{Inference, Maze, State};
use serde::Serialize;
use vit::{Engine, EngineKind, Model, cost};

use super::{Play, Progress};

/// An engine runs about this many successive junctions before the next engine does. The number
/// changes with each pass, so that no junction is always the one that finds the caches cold.
const BLOCK_JUNCTIONS: usize = 32;
/// Millions and billions of operations in one multiply-add.
const MFLOP_A_MULTIPLY_ADD: f64 = 2e-6;
const GFLOP_A_MULTIPLY_ADD: f64 = 2e-9;

#[derive(Serialize)]
pub struct Kernels {
    pub junctions: usize,
    pub passes: usize,
    /// The engine that the others are compared with: `ort` if it loads.
    pub reference: EngineKind,
    pub engines: Vec<Timing>,
    /// The native kernel held to AVX2, where the processor has wider vectors too. The reference is not held.
    pub native_avx2: Option<Timing>,
    /// How near the native kernel comes to the processor's limit.
    pub native: Option<Efficiency>,
}

/// Each junction's time is its median over the passes.
#[derive(Serialize)]
pub struct Timing {
    pub engine: EngineKind,
    pub mean_us: f64,
    pub slowest_us: f64,
    /// The reference's mean time over this engine's.
    pub speed: f64,
    /// From the reference, in any logit or rollout value.
    pub largest_difference: f32,
}

/// Multiply-adds in matrix products, each counted as two operations.
#[derive(Serialize)]
pub struct Efficiency {
    pub vector_bits: usize,
    pub peak_gflops: f64,
    pub gflops: f64,
    /// Millions of operations for each junction, as the kernel does it.
    pub mflop: f64,
    /// The same, as the ONNX graph does it.
    pub dense_mflop: f64,
}

impl Efficiency {
    fn of(native: &Timing, model: &Model, states: &[&State], peak_multiply_adds_per_s: f64) -> Result<Self> {
        let sizes = cost::Sizes::of(model)?;
        let total_mflop: f64 = states.iter().map(|state| MFLOP_A_MULTIPLY_ADD * sizes.native(state)).sum();
        let mflop = total_mflop / states.len() as f64;
        Ok(Self {
            vector_bits: cost::vector_bits(),
            peak_gflops: GFLOP_A_MULTIPLY_ADD * peak_multiply_adds_per_s,
            // One MFLOP a microsecond is a thousand GFLOP a second.
            gflops: 1e3 * mflop / native.mean_us,
            mflop,
            dense_mflop: MFLOP_A_MULTIPLY_ADD * sizes.dense(),
        })
    }
}

/// An engine, and what has been measured of it.
struct TimedEngine {
    kind: EngineKind,
    engine: Box<dyn Engine>,
    /// By junction, then pass.
    times_us: Vec<Vec<f64>>,
    /// Of the latest pass, by junction.
    outputs: Vec<Inference>,
}

impl TimedEngine {
    fn new(kind: EngineKind, mut engine: Box<dyn Engine>, maze: &Arc<Maze>, junctions: usize) -> Self {
        engine.prepare(maze);
        Self { kind, engine, times_us: vec![Vec::new(); junctions], outputs: Vec::new() }
    }

    fn run(&mut self, junction: usize, state: &State) -> Result<()> {
        let start = Instant::now();
        let output = vit::checked(self.engine.infer(state)?)?;
        self.times_us[junction].push(start.elapsed().as_secs_f64() * 1e6);
        self.outputs.push(output);
        Ok(())
    }

    /// Each junction's median over the passes.
    fn junction_times_us(&self) -> impl Iterator<Item = f64> {
        self.times_us.iter().map(|passes| median(passes.iter().copied()))
    }

    fn timing(&self, reference: &Self) -> Timing {
        let total_us: f64 = self.junction_times_us().sum();
        let reference_total_us: f64 = reference.junction_times_us().sum();
        let differences = self.outputs.iter().zip(&reference.outputs).map(|(own, other)| own.distance(other));
        Timing {
            engine: self.kind,
            mean_us: total_us / self.times_us.len() as f64,
            slowest_us: self.junction_times_us().fold(0.0, f64::max),
            speed: reference_total_us / total_us,
            largest_difference: differences.fold(0.0, f32::max),
        }
    }
}

/// Makes whole passes over the junctions until each engine has had `seconds`, on average.
pub fn compare(play: &Play, model: &Model, kinds: &[EngineKind], seconds: f64, progress: &Progress) -> Result<Kernels> {
    let states: Vec<&State> = play.states().collect();
    let junctions = states.len();
    let mut engines = Vec::new();
    for &kind in kinds {
        let (kind, engine) = kind.load(model)?;
        engines.push(TimedEngine::new(kind, engine, play.maze(), junctions));
    }
    if engines.iter().any(|engine| engine.kind == EngineKind::Native)
        && let Some(engine) = vit::native_held_to_avx2(model)?
    {
        engines.push(TimedEngine::new(EngineKind::Native, engine, play.maze(), junctions));
    }

    let total_s = seconds * kinds.len() as f64;
    let mut passes = 0;
    let mut peak_multiply_adds_per_s = 0.0_f64;
    let start = Instant::now();
    while passes == 0 || start.elapsed().as_secs_f64() < total_s {
        passes += 1;
        for engine in &mut engines {
            engine.outputs.clear();
        }
        let block_length = BLOCK_JUNCTIONS + passes % BLOCK_JUNCTIONS;
        for (block_index, block) in states.chunks(block_length).enumerate() {
            progress.show(format_args!("engines, pass {passes}"))?;
            let first_junction = block_index * block_length;
            for engine in &mut engines {
                for (junction, state) in (first_junction..).zip(block) {
                    engine.run(junction, state)?;
                }
            }
            peak_multiply_adds_per_s = peak_multiply_adds_per_s.max(cost::peak_rate());
        }
    }

    let reference = engines.iter().find(|engine| engine.kind == EngineKind::Ort).unwrap_or(&engines[0]);
    let mut timings: Vec<Timing> = engines.iter().map(|engine| engine.timing(reference)).collect();
    let native_avx2 = timings.split_off(kinds.len()).pop();
    let native = match timings.iter().find(|timing| timing.engine == EngineKind::Native) {
        Some(timing) => Some(Efficiency::of(timing, model, &states, peak_multiply_adds_per_s)?),
        None => None,
    };
    Ok(Kernels { junctions, passes, reference: reference.kind, engines: timings, native_avx2, native })
}

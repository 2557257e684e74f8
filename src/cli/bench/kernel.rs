//! The engines side by side, on one thread, with warm caches and no work done ahead.

use std::time::Instant;

use analysis::median;
use anyhow::Result;
use pacman::{Inference, State};
use serde::Serialize;
use vit::{Engine, EngineKind, Model, cost};

use super::{Play, Progress};

/// An engine runs about this many successive junctions before the next has its turn. The number
/// changes with each pass, so that no junction is always the one that finds the caches cold.
const TURN: usize = 32;

#[derive(Serialize)]
pub struct Kernels {
    pub junctions: usize,
    pub passes: usize,
    /// The engine that the others are compared with: `ort` if it loads.
    pub reference: EngineKind,
    pub engines: Vec<Timing>,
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
    /// Millions of operations for each junction: as the kernel does it, and as the ONNX graph does.
    pub mflop: f64,
    pub dense_mflop: f64,
}

struct Entrant {
    kind: EngineKind,
    engine: Box<dyn Engine>,
    /// By junction, then pass.
    micros: Vec<Vec<f64>>,
    outputs: Vec<Inference>,
}

impl Entrant {
    fn run(&mut self, junction: usize, state: &State) -> Result<()> {
        let start = Instant::now();
        let output = vit::checked(self.engine.infer(state)?)?;
        self.micros[junction].push(start.elapsed().as_secs_f64() * 1e6);
        self.outputs.push(output);
        Ok(())
    }

    fn timing(&self, reference: &Self) -> Timing {
        let times = || self.micros.iter().map(|passes| median(passes.iter().copied()));
        let reference_total: f64 = reference.micros.iter().map(|passes| median(passes.iter().copied())).sum();
        let differences = self.outputs.iter().zip(&reference.outputs).map(|(own, other)| own.distance(other));
        Timing {
            engine: self.kind,
            mean_us: times().sum::<f64>() / self.micros.len() as f64,
            slowest_us: times().fold(0.0, f64::max),
            speed: reference_total / times().sum::<f64>(),
            largest_difference: differences.fold(0.0, f32::max),
        }
    }
}

/// Makes whole passes over the junctions until each engine has had `seconds`, on average.
pub fn compare(play: &Play, model: &Model, kinds: &[EngineKind], seconds: f64, progress: &Progress) -> Result<Kernels> {
    let states: Vec<(usize, &State)> = play.states().enumerate().collect();
    let enter = |kind: &EngineKind| {
        let (kind, mut engine) = kind.load(model)?;
        engine.prepare(play.maze());
        Ok(Entrant { kind, engine, micros: vec![Vec::new(); states.len()], outputs: Vec::new() })
    };
    let mut entrants = kinds.iter().map(enter).collect::<Result<Vec<_>>>()?;
    let (start, mut passes, mut peak) = (Instant::now(), 0, 0.0f64);
    while passes == 0 || start.elapsed().as_secs_f64() < seconds * kinds.len() as f64 {
        passes += 1;
        entrants.iter_mut().for_each(|entrant| entrant.outputs.clear());
        for turn in states.chunks(TURN + passes % TURN) {
            progress.show(format_args!("engines, pass {passes}"))?;
            for entrant in &mut entrants {
                turn.iter().try_for_each(|&(junction, state)| entrant.run(junction, state))?;
            }
            peak = peak.max(cost::peak_rate());
        }
    }
    let reference = entrants.iter().find(|entrant| entrant.kind == EngineKind::Ort).unwrap_or(&entrants[0]);
    let engines: Vec<Timing> = entrants.iter().map(|entrant| entrant.timing(reference)).collect();
    let efficiency = |native: &Timing| -> Result<Efficiency> {
        let sizes = cost::Sizes::of(model)?;
        let mflop = play.states().map(|state| 2e-6 * sizes.native(state)).sum::<f64>() / states.len() as f64;
        Ok(Efficiency {
            vector_bits: cost::vector_bits(),
            peak_gflops: 2e-9 * peak,
            gflops: 1e3 * mflop / native.mean_us,
            mflop,
            dense_mflop: 2e-6 * sizes.dense(),
        })
    };
    let native = engines.iter().find(|timing| timing.engine == EngineKind::Native).map(efficiency).transpose()?;
    Ok(Kernels { junctions: states.len(), passes, reference: reference.kind, engines, native })
}

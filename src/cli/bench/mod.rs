//! The benchmarks behind `gazecast bench`. Each file gives its method, and `docs/latency.md` the results.
//!
//! | benchmark | what it measures |
//! | --- | --- |
//! | [`kernel`] | the network alone, on each engine |
//! | [`stages`] | each step from a frame to its prediction, with no sockets |
//! | [`latency`] | from frame to prediction over real sockets, beside two yardsticks |
//! | [`outlooks`] | from `objects` to `outlook` over real sockets, beside a bare echo |
//! | [`saccades`] | from the deciding sample to `saccade` over real sockets, beside a bare echo |
//! | [`memory`] | whether memory grows over a long day, or with a recording's length |

mod block;
mod command;
mod figures;
#[path = "../../../bench/floor.rs"]
pub mod floor;
mod ghosts;
pub mod kernel;
pub mod latency;
pub mod memory;
pub mod outlooks;
mod play;
mod plot;
mod quota;
mod rows;
pub mod saccades;
mod servers;
pub mod stages;
mod swarm;
mod system;
pub mod tables;
pub mod workloads;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish};
use serde::Serialize;
use vit::Model;

pub use self::command::{Args, run};
use self::play::Pace;
pub use self::play::Play;
pub use self::servers::{Launcher, Reply, Server, Transport};

/// What `--json` prints. A benchmark that was not run is `None`.
#[derive(Serialize)]
pub struct Report {
    version: &'static str,
    processor: Option<String>,
    cores: usize,
    model: String,
    /// A file's name, or `simulated`.
    play: String,
    /// Why each engine or yardstick that is missing could not run.
    pub skipped: BTreeMap<String, String>,
    pub kernel: Option<kernel::Kernels>,
    pub stages: Option<Vec<stages::Stages>>,
    pub latency: Option<Vec<figures::Figures>>,
    pub outlook: Option<Vec<outlooks::Row>>,
    pub saccade: Option<Vec<outlooks::Row<saccades::Case>>>,
    pub memory: Option<memory::Memory>,
}

impl Report {
    pub fn new(model: &Model, file: Option<String>) -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION"),
            processor: system::processor(),
            cores: system::cores(),
            model: model.name().into(),
            play: file.unwrap_or_else(|| "simulated".into()),
            skipped: BTreeMap::new(),
            kernel: None,
            stages: None,
            latency: None,
            outlook: None,
            saccade: None,
            memory: None,
        }
    }
}

/// Says on a terminal what is being measured, and notices Ctrl-C.
pub struct Progress {
    pub line: ProgressBar,
    stop: Arc<AtomicBool>,
}

impl Progress {
    /// The line is redrawn only between timed blocks, so that it disturbs none.
    pub fn new(stop: Arc<AtomicBool>) -> Self {
        Self { line: ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear), stop }
    }

    fn show(&self, what: std::fmt::Arguments) -> Result<()> {
        self.line.set_message(what.to_string());
        self.check()
    }

    /// Shows which case is being timed, and names it if `time` fails.
    fn time<T>(&self, share_done: f64, case: impl Display, time: impl FnOnce() -> Result<T>) -> Result<T> {
        self.show(format_args!("{:.0}% done, {case}", 100.0 * share_done))?;
        let timed = time();
        // Ctrl-C stops the server too, which must not be reported as its failure.
        self.check()?;
        timed.with_context(|| format!("cannot time {case}"))
    }

    /// Fails if the user has asked to stop.
    fn check(&self) -> Result<()> {
        ensure!(!self.stop.load(Ordering::Relaxed), "the benchmark was interrupted");
        Ok(())
    }
}

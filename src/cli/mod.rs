//! The command line: one file for each command.

pub mod bench;
mod dataset;
mod demo;
mod eval;
mod export;
mod fit;
mod inspect;
mod model;
mod options;
mod provenance;
mod replay;
mod send;
mod serve;
mod setup;
mod warnings;
mod watch;

use std::io::{ErrorKind, Write};
use std::ops::RangeInclusive;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::prelude::*;

/// How many log lines may wait for a terminal that is not reading. Later ones are dropped.
const LOG_QUEUE_LINES: usize = 1024;
/// As clap gives it.
const USAGE_EXIT_CODE: u8 = 2;
/// What a flag that must be positive may be.
const POSITIVE: RangeInclusive<f64> = 1e-3..=1e9;

/// Forecasts where a player will look, on every frame of any task, and which way they will turn in Pac-Man
#[derive(Parser)]
#[command(name = "gazecast", version)]
enum Command {
    /// Run a simulated rig, the daemon and a viewer, with no set-up
    Demo(demo::Args),
    /// Run the daemon
    Serve(serve::Args),
    /// Run the predictor on a recording, a lab log or a sitting, and print its messages as JSON lines
    Replay(replay::Args),
    /// Play a recording, a lab log, a sitting or an ASC file into a running daemon
    Send(send::Args),
    /// Show a running daemon, or a recording, on a local web page
    Watch(watch::Args),
    /// Say what a recording, a lab log, a sitting or an ASC file holds
    Inspect(inspect::Args),
    /// Write a recording as a table of its junctions, outlooks, saccades, gaze, frames or events
    Export(export::Args),
    /// Measure speed, latency and memory on this machine
    Bench(bench::Args),
    /// The bare echo that `bench` times
    #[command(hide = true)]
    BenchFloor(bench::floor::Args),
    /// Score the outlooks, saccades, junctions or feature-learning trials of sittings, recordings or lab logs
    Eval(eval::Args),
    /// Fit the filter to the feature-learning task, the junction forecast to Pac-Man play, or outlooks to any task
    Fit(fit::Args),
    /// Encode play as a training set, for gazecast-train
    Dataset(dataset::Args),
    /// Write the built-in network to a file, or print an outlook model's card
    Model(model::Args),
}

impl Command {
    fn run(self) -> Result<()> {
        match self {
            Self::Demo(args) => demo::run(args),
            Self::Serve(args) => serve::run(args),
            Self::Replay(args) => replay::run(args),
            Self::Send(args) => send::run(args),
            Self::Watch(args) => watch::run(args),
            Self::Inspect(args) => inspect::run(args),
            Self::Export(args) => export::run(args),
            Self::Bench(args) => bench::run(args),
            Self::BenchFloor(args) => bench::floor::run(args),
            Self::Eval(args) => eval::run(args),
            Self::Fit(args) => fit::run(args),
            Self::Dataset(args) => dataset::run(args),
            Self::Model(args) => model::run(args),
        }
    }
}

/// The `gazecast` program.
pub fn run() -> ExitCode {
    let command = Command::parse();
    let log = start_log();
    abort_on_panic();
    let result = command.run();
    // This flushes the log, so that an error is the last line.
    drop(log);
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        // A fault of the arguments that only their files could show.
        Err(error) if error.is::<clap::Error>() => {
            writeln!(std::io::stderr(), "{error}").ok();
            ExitCode::from(USAGE_EXIT_CODE)
        }
        Err(error) => {
            writeln!(std::io::stderr(), "gazecast: {error:#}").ok();
            ExitCode::FAILURE
        }
    }
}

/// Logs to standard error from a thread of its own, until the guard is dropped.
fn start_log() -> WorkerGuard {
    let (writer, guard) = NonBlockingBuilder::default().buffered_lines_limit(LOG_QUEUE_LINES).finish(std::io::stderr());
    let log = tracing_subscriber::fmt().with_writer(writer).with_target(false).with_max_level(tracing::Level::INFO);
    log.finish().with(warnings::Keeper).init();
    guard
}

/// A panic on any thread ends the process, so that no half-dead daemon stays up.
fn abort_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
}

/// A reader that has had enough, such as `head`, is no failure.
fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}

/// A flag that is set when the process is asked to stop. Asking twice stops it at once.
fn stop_signal() -> Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 1, Arc::clone(&stop))?;
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }
    // Neither a closed terminal nor a file at its size limit is a reason to stop predicting.
    for signal in [SIGHUP, SIGXFSZ] {
        signal_hook::flag::register(signal, Arc::default())?;
    }
    Ok(stop)
}

/// Prints a line, and returns an error where `println!` would panic.
fn say(line: impl std::fmt::Display) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{line}")?)
}

/// Sleeps until `due_s` after `start`, or not at all if that has passed.
fn sleep_until(start: Instant, due_s: f64) {
    let left = Duration::from_secs_f64(due_s).saturating_sub(start.elapsed());
    std::thread::sleep(left);
}

/// Parses a flag's value.
fn positive(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(number) if POSITIVE.contains(&number) => Ok(number),
        _ => Err("expected a positive number"),
    }
}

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
mod replay;
mod send;
mod serve;
mod watch;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use clap::Parser;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

/// How many log lines may wait for a terminal that is not reading. Later ones are dropped.
const LOG_QUEUE: usize = 1024;

/// Predicts, before each Pac-Man junction, where the player will look and turn
#[derive(Parser)]
#[command(name = "gazecast", version)]
enum Command {
    /// Run a simulated rig, the daemon and a viewer, with no set-up
    Demo(demo::Args),
    /// Run the daemon
    Serve(serve::Args),
    /// Run the predictor on a recording or a lab log, and print its messages as JSON lines
    Replay(replay::Args),
    /// Play a recording, a lab log or an ASC file into a running daemon
    Send(send::Args),
    /// Show a running daemon, or a recording, on a local web page
    Watch(watch::Args),
    /// Say what a recording, a lab log or an ASC file holds
    Inspect(inspect::Args),
    /// Write a recording as one row for each junction
    Export(export::Args),
    /// Measure speed, latency and memory on this machine
    Bench(bench::Args),
    /// The bare echo that `bench` times
    #[command(hide = true)]
    BenchFloor(bench::floor::Args),
    /// Score the predictions on recordings or lab logs, with the papers' analyses
    Eval(eval::Args),
    /// Fit the filter to the feature-learning task, or the filter and the forecast to Pac-Man play
    Fit(fit::Args),
    /// Encode play as a training set, for gazecast-train
    Dataset(dataset::Args),
    /// Write the built-in model to a file
    Model(model::Args),
}

/// The `gazecast` program.
pub fn run() -> ExitCode {
    let command = Command::parse();
    let (log, flush_log) = tracing_appender::non_blocking::NonBlockingBuilder::default()
        .buffered_lines_limit(LOG_QUEUE)
        .finish(std::io::stderr());
    tracing_subscriber::fmt().with_writer(log).with_target(false).with_max_level(tracing::Level::INFO).init();
    // A panic on any thread ends the process, so that no half-dead daemon stays up.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
    let result = match command {
        Command::Demo(args) => demo::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Send(args) => send::run(args),
        Command::Watch(args) => watch::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Export(args) => export::run(args),
        Command::Bench(args) => bench::run(args),
        Command::BenchFloor(args) => bench::floor::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Fit(args) => fit::run(args),
        Command::Dataset(args) => dataset::run(args),
        Command::Model(args) => model::run(args),
    };
    drop(flush_log);
    match result {
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_none_or(|error| error.kind() != ErrorKind::BrokenPipe) =>
        {
            writeln!(std::io::stderr(), "gazecast: {error:#}").ok();
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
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

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&number: &f64| (1e-3..=1e9).contains(&number)).ok_or("expected a positive number")
}

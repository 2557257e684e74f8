//! `gazecast demo`: a simulated rig, the daemon and a viewer, joined by real sockets.

mod junctions;
mod looks;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result};
use files::config::{Sockets, default_settings};
use predictor::simulation::{PreyRig, Rig};
use predictor::{Input, Settings};
use serde_json::Value;
use wire::Command;
use wire::output::Output;

use self::looks::Looks;
use super::options::Predicting;
use super::{positive, say, sleep_until, stop_signal};
use crate::daemon::Daemon;
use crate::daemon::client::{Link, meet};
use crate::watch::{Live, Score, Server, Source};

const GAZE_HZ: f64 = 1000.0;
const SAMPLES_A_MESSAGE: u64 = 4;
/// How long to wait for more outcomes once play has finished.
const LAST_OUTCOME_PATIENCE_MS: i64 = 100;

#[derive(clap::Args)]
pub struct Args {
    /// The simulated task
    #[arg(long, value_enum, default_value_t = Task::Pacman)]
    task: Task,
    /// How long to run [default: until Ctrl-C]
    #[arg(long, value_parser = positive)]
    seconds: Option<f64>,
    /// Record the run to this new file
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// The page's port on 127.0.0.1 [default: any that is free]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    #[command(flatten)]
    predicting: Predicting,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Task {
    /// Pac-Man, with a prediction at each junction
    Pacman,
    /// Prey pursuit, with a trigger that warns of looks
    Prey,
}

/// What the demo prints about a task.
trait Commentary: Send {
    /// Those that it needs to hear.
    fn topics(&self) -> &[&str];
    /// A line about a message, if that is worth one.
    fn remark(&mut self, output: &Output) -> Option<String>;
    /// The last words, given the daemon's last `status`.
    fn summary(&self, status: &Value) -> String;
}

struct Simulation {
    rig: Box<dyn Iterator<Item = (f64, Input)> + Send>,
    commentary: Box<dyn Commentary>,
}

impl Simulation {
    fn new(task: Task, settings: &Settings) -> Self {
        match task {
            Task::Pacman => {
                let maze = Arc::clone(&settings.mazes[&settings.maze]);
                let rig = Rig::new(maze, settings.screen, settings.seed, GAZE_HZ, SAMPLES_A_MESSAGE);
                Self { rig: Box::new(rig), commentary: Box::new(Score::default()) }
            }
            Task::Prey => {
                let rig = PreyRig::new(settings.seed, GAZE_HZ, SAMPLES_A_MESSAGE);
                Self { rig: Box::new(rig), commentary: Box::new(Looks::default()) }
            }
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    let stop = stop_signal()?;
    let mut config = args.predicting.config()?;
    config.sockets = Sockets::at(|_| "tcp://127.0.0.1:*".into());
    let mut settings = config.apply(default_settings())?;
    if args.task == Task::Prey {
        settings.screen = PreyRig::screen();
    }
    let simulation = Simulation::new(args.task, &settings);
    let pipeline = files::playback::pipeline_with(&config, settings)?;
    let engine = pipeline.runner.kind();

    let mut daemon = Daemon::new(pipeline, config, None)?;
    let endpoints = daemon.endpoints().clone();
    let is_simulated = true;
    let live = Live::new(endpoints.clone(), is_simulated)?;
    let page = Server::bind(args.port, Source::Live(live.into()))?;
    // Only now, so that a busy port leaves no file in the way of another try.
    if let Some(path) = &args.record {
        daemon.record_at(path)?;
    }
    say("gazecast demo: the game, the player and the 1 kHz gaze are all SIMULATED.")?;
    match args.task {
        Task::Pacman => {
            say(format_args!("The daemon runs the {engine} engine, and publishes at {}.", endpoints.publish))?
        }
        Task::Prey => say(format_args!("The daemon publishes at {}.\n{}", endpoints.publish, looks::introduction()))?,
    }
    say(format_args!("Open {} in a browser to watch. Ctrl-C stops the demo.", page.url()))?;

    // The rig stops first, then the daemon, then the page, so that the rig's last questions are answered.
    let duration_s = args.seconds.unwrap_or(f64::INFINITY);
    let rig_is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        let rig_thread = scope.spawn(|| {
            let result = play(simulation, &endpoints, duration_s, &stop);
            rig_is_done.store(true, Relaxed);
            result
        });
        let page_thread = scope.spawn(|| page.serve(&stop));
        let daemon_result = daemon.serve(&rig_is_done);
        stop.store(true, Relaxed);
        let rig_result = rig_thread.join().expect("a panic ends the process");
        let page_result = page_thread.join().expect("a panic ends the process");
        daemon_result.and(rig_result).and(page_result)
    })
}

/// Plays the rig in real time, and prints what the daemon says.
fn play(simulation: Simulation, endpoints: &Sockets, duration_s: f64, stop: &AtomicBool) -> Result<()> {
    let Simulation { rig, mut commentary } = simulation;
    let context = zmq::Context::new();
    let subscriber = meet(&context, zmq::SUB, &endpoints.publish)?;
    for topic in commentary.topics().iter().chain(&["status"]) {
        subscriber.set_subscribe(topic.as_bytes())?;
    }
    let link = Link::connect(&context, endpoints)?;
    // Once a status has come, the subscription holds and no prediction can be missed.
    subscriber.recv_msg(0).context("the daemon published no status")?;

    let start = Instant::now();
    for (due_s, input) in rig {
        if due_s >= duration_s || stop.load(Relaxed) {
            break;
        }
        sleep_until(start, due_s);
        link.send_input(input)?;
        print_remarks(&subscriber, &mut *commentary, 0)?;
    }
    link.control.ask(&Command::Finish)?;
    print_remarks(&subscriber, &mut *commentary, LAST_OUTCOME_PATIENCE_MS)?;
    let status = link.control.ask(&Command::Status)?;
    say(saccade_summary(&status["saccades"]))?;
    say(commentary.summary(&status))
}

fn saccade_summary(saccades: &Value) -> String {
    format!(
        "Saccades of the simulated eye: {} detected, in {} messages with {} µs median latency.",
        saccades["detected"],
        saccades["published"],
        figure(saccades["latency_us"]["p50"].as_f64(), 0),
    )
}

fn figure(value: Option<f64>, decimals: usize) -> String {
    match value {
        Some(number) => format!("{number:.decimals$}"),
        None => "no".into(),
    }
}

/// Comments on what the daemon publishes, until nothing has come for `patience_ms`.
fn print_remarks(subscriber: &zmq::Socket, commentary: &mut dyn Commentary, patience_ms: i64) -> Result<()> {
    while subscriber.poll(zmq::POLLIN, patience_ms).unwrap_or(0) > 0 {
        let bytes = subscriber.recv_bytes(0)?;
        let (topic, body) = wire::split(&bytes, None).map_err(anyhow::Error::msg)?;
        if let Some(output) = Output::decode(topic, body)?
            && let Some(line) = commentary.remark(&output)
        {
            say(line)?;
        }
    }
    Ok(())
}

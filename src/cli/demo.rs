//! `gazecast demo`: a simulated rig, the daemon and a viewer, joined by real sockets.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result};
use files::config::Sockets;
use predictor::simulation::Rig;
use wire::Command;
use wire::output::Output;

use super::options::Predicting;
use super::{positive, say, sleep_until, stop_signal};
use crate::daemon::Daemon;
use crate::daemon::client::{Link, meet};
use crate::watch::{Live, Score, Server, Source, Verdict};

const GAZE_HZ: f64 = 1000.0;
const SAMPLES_A_MESSAGE: u64 = 4;
/// How long to wait for more outcomes once play has finished.
const LAST_OUTCOME_PATIENCE_MS: i64 = 100;

#[derive(clap::Args)]
pub struct Args {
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

pub fn run(args: Args) -> Result<()> {
    let stop = stop_signal()?;
    let mut config = args.predicting.config()?;
    config.sockets = Sockets::at(|_| "tcp://127.0.0.1:*".into());
    let pipeline = files::playback::pipeline(&config)?;
    let engine = pipeline.runner.kind();
    let settings = pipeline.predictor.settings();
    let maze = Arc::clone(&settings.mazes[&settings.maze]);
    let rig = Rig::new(maze, settings.screen, settings.seed, GAZE_HZ, SAMPLES_A_MESSAGE);

    let daemon = Daemon::new(pipeline, config, args.record.as_deref())?;
    let endpoints = daemon.endpoints().clone();
    let is_simulated = true;
    let live = Live::new(endpoints.clone(), is_simulated)?;
    let page = Server::bind(args.port, Source::Live(live.into()))?;
    say("gazecast demo: the game, the player and the 1 kHz gaze are all SIMULATED.")?;
    say(format_args!("The daemon runs the {engine} engine, and publishes at {}.", endpoints.publish))?;
    say(format_args!("Open {} in a browser to watch. Ctrl-C stops the demo.", page.url()))?;

    // The rig stops first, then the daemon, then the page, so that the rig's last questions are answered.
    let duration_s = args.seconds.unwrap_or(f64::INFINITY);
    let rig_is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        let rig_thread = scope.spawn(|| {
            let result = play(rig, &endpoints, duration_s, &stop);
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
fn play(rig: Rig, endpoints: &Sockets, duration_s: f64, stop: &AtomicBool) -> Result<()> {
    let context = zmq::Context::new();
    let subscriber = meet(&context, zmq::SUB, &endpoints.publish)?;
    for topic in ["attention", "outcome", "status"] {
        subscriber.set_subscribe(topic.as_bytes())?;
    }
    let link = Link::connect(&context, endpoints)?;
    // Once a status has come, the subscription holds and no prediction can be missed.
    subscriber.recv_msg(0).context("the daemon published no status")?;

    let mut score = Score::default();
    let start = Instant::now();
    for (due_s, input) in rig {
        if due_s >= duration_s || stop.load(Relaxed) {
            break;
        }
        sleep_until(start, due_s);
        link.send_input(input)?;
        print_outcomes(&subscriber, &mut score, 0)?;
    }
    link.control.ask(&Command::Finish)?;
    print_outcomes(&subscriber, &mut score, LAST_OUTCOME_PATIENCE_MS)?;

    let status = link.control.ask(&Command::Status)?;
    say(format_args!(
        "On simulated play: {} predictions, {} of {} turns right, {} bits of information on gaze, {} µs median latency.",
        status["predictions"]["published"],
        score.right,
        score.turns,
        figure(&status["bits"], 2),
        figure(&status["latency_us"]["p50"], 0),
    ))
}

fn figure(value: &serde_json::Value, decimals: usize) -> String {
    match value.as_f64() {
        Some(number) => format!("{number:.decimals$}"),
        None => "no".into(),
    }
}

/// Prints a line for each outcome, until none has come for `patience_ms`.
fn print_outcomes(subscriber: &zmq::Socket, score: &mut Score, patience_ms: i64) -> Result<()> {
    while subscriber.poll(zmq::POLLIN, patience_ms).unwrap_or(0) > 0 {
        let bytes = subscriber.recv_bytes(0)?;
        let (topic, body) = wire::split(&bytes, None).map_err(anyhow::Error::msg)?;
        if let Some(output) = Output::decode(topic, body)?
            && let Some(verdict) = score.take(&output)
        {
            say(outcome_line(&verdict))?;
        }
    }
    Ok(())
}

fn outcome_line(verdict: &Verdict) -> String {
    let t_s = verdict.t.0;
    // These are made strings first, so that they are padded.
    let junction = verdict.junction.to_string();
    let predicted = verdict.predicted.to_string();
    let went = verdict.went.map_or("nowhere".into(), |direction| direction.to_string());
    let percent = 100.0 * verdict.probability;
    let x_px = verdict.peak_px.0;
    let y_px = verdict.peak_px.1;
    let bits = verdict.bits.map_or("no gaze".into(), |bits| format!("{bits:+.1} bits"));
    let latency_us = verdict.latency_us;
    format!(
        "{t_s:6.1} s  junction {junction:8}  predicted {predicted:5} ({percent:3.0}%), went {went:7}  \
         gaze near ({x_px:4.0}, {y_px:3.0}) px, {bits:9}  {latency_us:4.0} µs"
    )
}

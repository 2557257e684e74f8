//! `gazecast demo`: a simulated rig, the daemon and a viewer, joined by real sockets.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use files::config::Sockets;
use predictor::simulation::Rig;
use wire::Command;
use wire::output::Output;

use super::options::Predicting;
use super::{positive, say, stop_signal};
use crate::daemon::Daemon;
use crate::daemon::client::{Link, meet};
use crate::watch::{Live, Score, Server, Source, Verdict};

const GAZE_RATE: f64 = 1000.0;
const GAZE_BATCH: u64 = 4;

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
    let (settings, engine) = (pipeline.predictor.settings(), pipeline.runner.kind());
    let rig =
        Rig::new(Arc::clone(&settings.mazes[&settings.maze]), settings.screen, settings.seed, GAZE_RATE, GAZE_BATCH);
    let daemon = Daemon::new(pipeline, config, args.record.as_deref())?;
    let endpoints = daemon.endpoints().clone();
    let page = Server::bind(args.port, Source::Live(Live::new(endpoints.clone(), true)?.into()))?;
    say("gazecast demo: the game, the player and the 1 kHz gaze are all SIMULATED.")?;
    say(format_args!("The daemon runs the {engine} engine, and publishes at {}.", endpoints.publish))?;
    say(format_args!("Open {} in a browser to watch. Ctrl-C stops the demo.", page.url()))?;

    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        let rig = scope.spawn(|| {
            let result = play(rig, &endpoints, args.seconds.unwrap_or(f64::INFINITY), &stop);
            done.store(true, Relaxed);
            result
        });
        let page = scope.spawn(|| page.serve(&stop));
        let served = daemon.serve(&done);
        stop.store(true, Relaxed);
        [rig, page].into_iter().map(|thread| thread.join().expect("a panic ends the process")).fold(served, Result::and)
    })
}

/// Plays the rig in real time, and prints what the daemon says.
fn play(rig: Rig, endpoints: &Sockets, seconds: f64, stop: &AtomicBool) -> Result<()> {
    let context = zmq::Context::new();
    let subscriber = meet(&context, zmq::SUB, &endpoints.publish)?;
    ["attention", "outcome", "status"].iter().try_for_each(|topic| subscriber.set_subscribe(topic.as_bytes()))?;
    let link = Link::connect(&context, endpoints)?;
    subscriber.recv_msg(0).context("the daemon published no status")?;

    let (start, mut score) = (Instant::now(), Score::default());
    for (t, input) in rig.take_while(|(t, _)| *t < seconds && !stop.load(Relaxed)) {
        thread::sleep(Duration::from_secs_f64(t).saturating_sub(start.elapsed()));
        link.send_input(input)?;
        report(&subscriber, &mut score, 0)?;
    }
    link.control.ask(&Command::Finish)?;
    report(&subscriber, &mut score, 100)?;
    let status = link.control.ask(&Command::Status)?;
    let figure = |value: &serde_json::Value, digits: usize| {
        value.as_f64().map_or("no".into(), |value| format!("{value:.digits$}"))
    };
    say(format_args!(
        "On simulated play: {} predictions, {} of {} turns right, {} bits of information on gaze, {} µs median latency.",
        status["predictions"]["published"],
        score.right,
        score.turns,
        figure(&status["bits"], 2),
        figure(&status["latency_us"]["p50"], 0),
    ))
}

/// Prints a line for each outcome, until none has come for `patience_ms`.
fn report(subscriber: &zmq::Socket, score: &mut Score, patience_ms: i64) -> Result<()> {
    while subscriber.poll(zmq::POLLIN, patience_ms).unwrap_or(0) > 0 {
        let bytes = subscriber.recv_bytes(0)?;
        let (topic, body) = wire::split(&bytes, None).map_err(anyhow::Error::msg)?;
        Output::decode(topic, body)?.and_then(|output| score.take(&output)).map(line).map_or(Ok(()), say)?;
    }
    Ok(())
}

fn line(Verdict { t, junction, predicted, probability, peak_px, latency_us, went, bits, .. }: Verdict) -> String {
    format!(
        "{:6.1} s  junction {:8}  predicted {:5} ({:3.0}%), went {:7}  gaze near ({:4.0}, {:3.0}) px, {:9}  {latency_us:4.0} µs",
        t.0,
        junction.to_string(),
        predicted.to_string(),
        100.0 * probability,
        went.map_or("nowhere".into(), |direction| direction.to_string()),
        peak_px.0,
        peak_px.1,
        bits.map_or("no gaze".into(), |bits| format!("{bits:+.1} bits")),
    )
}

//! `gazecast demo`: a simulated rig, the daemon and a viewer, joined by real sockets.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::options::{self, Predicting};
use super::{positive, say, stop_signal};
use crate::daemon::Daemon;
use crate::daemon::client::{Link, meet};
use crate::files::config::Sockets;
use crate::game::Direction;
use crate::sim::Rig;
use crate::wire::output::{Attention, Output};
use crate::wire::{self, Command};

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
    #[command(flatten)]
    predicting: Predicting,
}

pub fn run(args: Args) -> Result<()> {
    let stop = stop_signal()?;
    let mut config = args.predicting.config()?;
    config.sockets = Sockets::at(|_| "tcp://127.0.0.1:*".into());
    let predictor = options::predictor(&config)?;
    let (settings, engine) = (predictor.settings(), predictor.runner().kind());
    let rig =
        Rig::new(Arc::clone(&settings.mazes[&settings.maze]), settings.screen, settings.seed, GAZE_RATE, GAZE_BATCH);
    let daemon = Daemon::new(predictor, config, args.record.as_deref())?;
    let endpoints = daemon.endpoints().clone();
    say("gazecast demo: the game, the player and the 1 kHz gaze are all SIMULATED.")?;
    say(format_args!("The daemon runs the {engine} engine, and publishes at {}.", endpoints.publish))?;

    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        let rig = scope.spawn(|| {
            let result = play(rig, &endpoints, args.seconds.unwrap_or(f64::INFINITY), &stop);
            done.store(true, Relaxed);
            result
        });
        let served = daemon.serve(&done);
        stop.store(true, Relaxed);
        served.and(rig.join().expect("a panic ends the process"))
    })
}

/// Plays the rig in real time, and prints what the daemon says.
fn play(rig: Rig, endpoints: &Sockets, seconds: f64, stop: &AtomicBool) -> Result<()> {
    let context = zmq::Context::new();
    let subscriber = meet(&context, zmq::SUB, &endpoints.publish)?;
    ["attention", "outcome", "status"].iter().try_for_each(|topic| subscriber.set_subscribe(topic.as_bytes()))?;
    let link = Link::connect(&context, endpoints)?;
    subscriber.recv_msg(0).context("the daemon published no status")?;

    let (start, mut viewer) = (Instant::now(), Viewer::default());
    for (t, message) in rig.take_while(|(t, _)| *t < seconds && !stop.load(Relaxed)) {
        thread::sleep(Duration::from_secs_f64(t).saturating_sub(start.elapsed()));
        link.send(&message)?;
        viewer.show(&subscriber, 0)?;
    }
    link.control.ask(&Command::Finish)?;
    viewer.show(&subscriber, 100)?;
    let status = link.control.ask(&Command::Status)?;
    let figure = |value: &serde_json::Value, digits: usize| {
        value.as_f64().map_or("no".into(), |value| format!("{value:.digits$}"))
    };
    say(format_args!(
        "On simulated play: {} predictions, {} of {} turns right, {} bits of information on gaze, {} µs median latency.",
        status["predictions"]["published"],
        viewer.right,
        viewer.turns,
        figure(&status["bits"], 2),
        figure(&status["latency_us"]["p50"], 0),
    ))
}

#[derive(Default)]
struct Viewer {
    open: Vec<Attention>,
    turns: u32,
    right: u32,
}

impl Viewer {
    /// Prints a line for each outcome, until none has come for `patience_ms`.
    fn show(&mut self, subscriber: &zmq::Socket, patience_ms: i64) -> Result<()> {
        while subscriber.poll(zmq::POLLIN, patience_ms).unwrap_or(0) > 0 {
            let bytes = subscriber.recv_bytes(0)?;
            let (topic, body) = wire::split(&bytes, None).map_err(anyhow::Error::msg)?;
            match Output::decode(topic, body)? {
                Some(Output::Attention(attention)) => self.open.push(*attention),
                Some(Output::Outcome(outcome)) => {
                    let Some(attention) = self.open.extract_if(.., |open| open.seq == outcome.attention_seq).next()
                    else {
                        continue;
                    };
                    let guess = Direction::likeliest(&attention.choice);
                    self.turns += u32::from(outcome.direction.is_some());
                    self.right += u32::from(outcome.direction == Some(guess));
                    say(format_args!(
                        "{:6.1} s  junction {:8}  predicted {guess:5} ({:3.0}%), went {:7}  gaze near ({:4.0}, {:3.0}) px, {:9}  {:4.0} µs",
                        attention.frame_t.0,
                        attention.junction.to_string(),
                        100.0 * attention.choice[guess as usize],
                        outcome.direction.map_or("nowhere".into(), |direction| direction.to_string()),
                        attention.peak_px.0,
                        attention.peak_px.1,
                        outcome.bits.map_or("no gaze".into(), |bits| format!("{bits:+.1} bits")),
                        attention.latency_us,
                    ))?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

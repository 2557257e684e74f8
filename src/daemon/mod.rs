//! The daemon: one thread that owns the predictor and the four sockets.
//!
//! Frames come first. Gaze is taken in small batches, and everything else (commands, scenes, work
//! done ahead) only when no frame waits. Disk, logging and peers' comings and goings have threads
//! of their own, so nothing between a frame and its prediction can block.

pub mod client;
mod closing;
mod control;
mod diagnosis;
mod door;
mod engines;
mod inbox;
mod peers;
mod realtime;
mod recorder;
mod reports;
mod sockets;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use files::config::{Config, Sockets};
use files::pipeline::Pipeline;
use files::recording::{EngineChange, Record, topic};
use hdrhistogram::Histogram;
use predictor::{Input, Predictor};
use units::Arrival;
use wire::output::{Output, Predictions};
use wire::{Message, Socket};

use self::closing::Closing;
use self::control::HeldReply;
use self::diagnosis::Warnings;
use self::engines::Engines;
use self::inbox::{Inbox, Letter};
use self::recorder::Recorder;
use self::reports::Schedule;
pub use self::reports::{histogram, percentiles};
use self::sockets::Wires;
pub use self::sockets::{check as check_endpoints, check_far_end};

/// A prediction is stale when its frame is this many seconds late.
const STALE_S: f64 = 0.1;
/// How many game messages are read ahead, to see whether a frame is already out of date.
const LOOKAHEAD: usize = 64;
/// How many messages are taken from one socket before the others are looked at.
const BATCH: usize = 8;
/// Gaze that keeps coming is collected at this interval, which saves a wake-up for each sample.
const GAZE_INTERVAL: Duration = Duration::from_millis(4);
/// After a prediction the daemon waits this long for nothing but a frame or a command, which
/// leaves the processor to the threads that carry it.
const REST: Duration = Duration::from_millis(1);
/// Guesses after the first start only this soon after a frame, so that a slow engine is idle when the next comes.
const AHEAD_SPAN: Duration = Duration::from_millis(8);
const TICK: Duration = Duration::from_millis(10);
/// How long a backlog from a peer that has just connected is given to arrive.
const BACKLOG_WAIT: Duration = Duration::from_millis(20);

/// The system's time at the start, carried forward by a clock that never jumps.
struct Clock {
    start: Instant,
    epoch: Duration,
}

impl Clock {
    fn at(&self, instant: Instant) -> Arrival {
        Arrival((self.epoch + (instant - self.start)).as_nanos() as u64)
    }

    fn now(&self) -> Arrival {
        self.at(Instant::now())
    }
}

/// What is counted about predictions.
struct Tally {
    predictions: Predictions,
    /// In nanoseconds.
    latency: Histogram<u64>,
    /// The sum of outcomes' bits, and how many had any.
    bits: (f64, f64),
}

pub struct Daemon {
    predictor: Predictor,
    engines: Engines,
    config: Config,
    run: String,
    clock: Clock,
    wires: Wires,
    game: Inbox,
    gaze: Inbox,
    backlog: VecDeque<Letter>,
    /// The game socket's disconnects when it was last read, or `None` before its first message.
    game_peer: Option<u64>,
    /// Until this moment, frames may have waited out a stall of the daemon.
    catching_up: Instant,
    recorder: Option<Recorder>,
    closing: Closing,
    /// The reply to a `record` command that stopped a recording.
    held_reply: Option<HeldReply>,
    tally: Tally,
    schedule: Schedule,
    warnings: Warnings,
    /// Whom to tell, at the very end, that the `shutdown` command has been carried out.
    stopping: Option<Vec<zmq::Message>>,
}

impl Daemon {
    /// Opens the sockets, and takes the calling thread as the daemon's.
    pub fn new(pipeline: Pipeline, mut config: Config, record: Option<&Path>) -> Result<Self> {
        // ZeroMQ's threads carry every frame, so they inherit the priority. They do not share the core.
        realtime::raise(config.realtime)?;
        let wires = Wires::open(&mut config.sockets)?;
        let (start, epoch) = (Instant::now(), SystemTime::UNIX_EPOCH.elapsed()?);
        let mut daemon = Self {
            predictor: pipeline.predictor,
            engines: Engines::new(pipeline.runner),
            run: format!("{}-{:x}", epoch.as_millis(), std::process::id()),
            clock: Clock { start, epoch },
            wires,
            game: Inbox::new(Socket::Game),
            gaze: Inbox::new(Socket::Gaze),
            backlog: VecDeque::new(),
            game_peer: None,
            catching_up: start,
            recorder: None,
            closing: Closing::default(),
            held_reply: None,
            tally: Tally { predictions: Predictions::default(), latency: histogram(), bits: (0.0, 0.0) },
            schedule: Schedule::new(start),
            warnings: Warnings::default(),
            stopping: None,
            config,
        };
        realtime::pin(daemon.config.realtime)?;
        if let Some(path) = record {
            daemon.start_recording(if path.is_dir() { path.join(daemon.recording_name()) } else { path.into() })?;
        }
        Ok(daemon)
    }

    /// The endpoints, with any `*` replaced by the port that was given.
    pub fn endpoints(&self) -> &Sockets {
        &self.config.sockets
    }

    /// Serves until `stop` is set or the `shutdown` command comes. It is an error if any recording of the run failed.
    pub fn serve(mut self, stop: &AtomicBool) -> Result<()> {
        let (mut last_round, mut is_busy) = (Instant::now(), false);
        let (mut last_frame, mut has_guessed) = (last_round, false);
        while self.stopping.is_none() && !stop.load(Ordering::Relaxed) {
            let gaze_is_flowing = self.gaze.last_heard().is_some_and(|heard| heard.elapsed() < GAZE_INTERVAL);
            let patience = match () {
                () if is_busy || self.config.realtime.busy_poll => Duration::ZERO,
                () if gaze_is_flowing => GAZE_INTERVAL,
                () => TICK,
            };
            let has_command = self.wires.wait(patience, !gaze_is_flowing)?;
            let now = Instant::now();
            if (now - std::mem::replace(&mut last_round, now)).as_secs_f64() > STALE_S {
                self.catching_up = now + Duration::from_secs(1);
            }
            let (published, had_frames) = (self.tally.predictions.published, self.take_game()?);
            if had_frames {
                (last_frame, has_guessed) = (now, false);
            }
            if self.tally.predictions.published > published && self.backlog.is_empty() && !has_command {
                self.rest()?;
            }
            is_busy = self.take_gaze()? || !self.backlog.is_empty();
            if has_command {
                self.take_command()?;
            }
            self.keep_schedule(now)?;
            let has_time = !self.config.realtime.no_work_ahead && (!has_guessed || last_frame.elapsed() < AHEAD_SPAN);
            if has_time && !is_busy {
                // One more round first, in case another frame is waiting.
                is_busy = had_frames || self.work_ahead(!has_guessed);
                has_guessed = !had_frames;
            }
        }
        self.feed(Input::Finish, self.record_of(topic::CONTROL, wire::encode_body(&wire::Command::Finish))).ok();
        self.close_down()
    }

    /// Runs the network on one more guess at the next junction, and says whether there was one.
    fn work_ahead(&mut self, is_first_since_frame: bool) -> bool {
        if is_first_since_frame {
            self.engines.runner.expect(self.predictor.likely_network_inputs());
        }
        self.engines.runner.work_ahead()
    }

    fn rest(&self) -> Result<()> {
        if self.config.realtime.busy_poll {
            std::thread::yield_now();
            return Ok(());
        }
        self.wires.wait(REST, false).map(drop)
    }

    /// Takes a batch of game messages, and says whether there were any.
    fn take_game(&mut self) -> Result<bool> {
        for taken in 0..BATCH {
            self.read_ahead()?;
            let Some(letter) = self.backlog.pop_front() else { return Ok(taken > 0) };
            self.deliver(Socket::Game, letter);
        }
        Ok(true)
    }

    fn read_ahead(&mut self) -> Result<()> {
        while self.backlog.len() < LOOKAHEAD
            && let heard = self.game.last_heard()
            && let Some(letter) = self.game.receive(&self.wires.game)?
        {
            // A new peer may have queued frames while it was apart, and its first cannot show that.
            let was_apart = heard.is_none_or(|heard| (letter.received - heard).as_secs_f64() > STALE_S);
            self.backlog.push_back(letter);
            let peer = Some(self.wires.peers.disconnects()[0]);
            if std::mem::replace(&mut self.game_peer, peer) != peer && was_apart {
                std::thread::sleep(BACKLOG_WAIT);
            }
        }
        Ok(())
    }

    /// Takes a batch of gaze, and says whether more may be waiting.
    fn take_gaze(&mut self) -> Result<bool> {
        for _ in 0..BATCH {
            let Some(letter) = self.gaze.receive(&self.wires.gaze)? else { return Ok(false) };
            self.deliver(Socket::Gaze, letter);
        }
        Ok(true)
    }

    fn deliver(&mut self, socket: Socket, Letter { parts, received, message }: Letter) {
        let (taken, well_formed) = (self.clock.now(), message.is_ok());
        let mut records = Vec::new();
        let result = message.and_then(|message| {
            let (topic, stale) = (message.topic(), self.is_stale(&message, received, taken));
            self.handle(taken, &Input::from(message), received, stale, &mut records).map(|()| topic)
        });
        if self.recorder.is_some() {
            let (topic, body) = match &result {
                Ok(topic) => (*topic, parts.body()),
                Err(error) => (topic::REJECTED, parts.rejected(socket, error, well_formed)),
            };
            self.record(Record { topic: topic.into(), received: self.clock.at(received), taken, body }, records);
        }
        if let Err(error) = result {
            if socket == Socket::Game { &mut self.game } else { &mut self.gaze }.reject(error);
        }
    }

    /// Whether a frame has waited: newer ones are behind it, or it sat out a stall.
    fn is_stale(&self, message: &Message, received: Instant, taken: Arrival) -> bool {
        let Message::Frame(frame) = message else { return false };
        let is_newer =
            |letter: &Letter| matches!(&letter.message, Ok(Message::Frame(next)) if next.t - frame.t > STALE_S);
        self.backlog.iter().any(is_newer)
            || taken.since(self.clock.at(received)) > STALE_S
            || (received < self.catching_up && self.predictor.clocks().frame_delay(frame.t, taken) > STALE_S)
    }

    /// Gives the predictor an input of the daemon's own, which `record` stands for in a recording.
    fn feed(&mut self, input: Input, record: Record) -> Result<(), String> {
        let mut records = Vec::new();
        let result = self.handle(record.taken, &input, Instant::now(), false, &mut records);
        self.record(record, records);
        result
    }

    /// Runs the predictor and publishes what it says. While recording, adds that to `records`.
    fn handle(
        &mut self,
        taken: Arrival,
        input: &Input,
        received: Instant,
        stale: bool,
        records: &mut Vec<Record>,
    ) -> Result<(), String> {
        let engine = self.engines.runner.kind();
        let inference = self.predictor.network_input(taken, input).and_then(|state| self.engines.infer(&state));
        let tally = &mut self.tally;
        let result = self.predictor.handle(taken, input, inference.as_ref(), &mut |output| {
            let mut output = Output::of(output);
            output.set_run(&self.run);
            if let Output::Attention(attention) = &mut output {
                (attention.stale, attention.latency_us) = (stale, received.elapsed().as_nanos() as f64 / 1e3);
            }
            let bytes = wire::encode(output.topic(), &output);
            self.wires.publish(&bytes);
            match &output {
                Output::Attention(attention) => {
                    tally.latency.saturating_record((attention.latency_us * 1e3) as u64);
                    tally.predictions.published += 1;
                    tally.predictions.stale += u64::from(stale);
                }
                Output::Outcome(outcome) => {
                    tally.bits = outcome.bits.map_or(tally.bits, |bits| (tally.bits.0 + bits, tally.bits.1 + 1.0))
                }
                _ => {}
            }
            if self.recorder.is_some() {
                records.push(Record {
                    topic: output.topic().into(),
                    received: taken,
                    taken,
                    body: bytes[output.topic().len() + 1..].to_vec(),
                });
            }
        });
        let runner = &self.engines.runner;
        if runner.kind() != engine {
            tracing::error!("{}; carrying on with {}", self.engines.last_failure().unwrap_or_default(), runner.kind());
            // The input was answered by the new engine, so the change goes before it.
            let body = wire::encode_body(&EngineChange { engine: runner.kind() });
            self.record(Record { topic: topic::ENGINE.into(), received: taken, taken, body }, Vec::new());
        }
        result.map_err(|refusal| refusal.to_string())?;
        if let Input::Maze { name, .. } = input
            && let Some(maze) = self.predictor.maze(name)
        {
            self.engines.runner.prepare(maze);
        }
        Ok(())
    }

    fn record_of(&self, topic: &'static str, body: Vec<u8>) -> Record {
        let now = self.clock.now();
        Record { topic: topic.into(), received: now, taken: now, body }
    }

    /// An input and its outputs are recorded together or not at all.
    fn record(&mut self, first: Record, mut rest: Vec<Record>) {
        if let Some(recorder) = &mut self.recorder {
            rest.insert(0, first);
            recorder.push(rest);
        }
    }

    fn recording_name(&self) -> String {
        format!("gazecast-{}.mcap", self.clock.now().0 / 1_000_000)
    }

    fn start_recording(&mut self, path: PathBuf) -> Result<()> {
        let (runner, settings) = (&self.engines.runner, self.predictor.settings());
        let facts = [
            ("run", self.run.clone()),
            ("engine", runner.kind().to_string()),
            ("seed", settings.seed.to_string()),
            ("maze", settings.maze.clone()),
            ("config", self.describe()["config"].to_string()),
        ];
        let facts = facts.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        let recorder =
            Recorder::start(path, runner.model().clone(), facts, self.clock.now(), self.predictor.snapshot())?;
        tracing::info!("recording to {}", recorder.status().path);
        if let Some(failed) = self.recorder.replace(recorder) {
            self.release_reply(true);
            self.closing.push(failed);
        }
        Ok(())
    }
}

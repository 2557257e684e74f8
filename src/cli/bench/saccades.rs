//! End-to-end latency for saccades: from sending the deciding sample to receiving its `saccade`, over real sockets.
//!
//! The deciding sample is the one whose stamp is the message's `t`. The play is that of [`swarm`](super::swarm), with
//! gaze and frames on a thread each, so that the third does nothing but listen. In each round the floor follows the
//! daemon. It meets the same play, and echoes the samples that the daemon answered, at the size of the daemon's answers.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use anyhow::{Result, ensure};
use predictor::Settings;
use serde::{Deserialize, Serialize};
use vit::EngineKind;
use wire::Message;
use wire::output::{Saccade, SaccadePhase};

use super::block::{self, Answer, Block, Meter, Script};
use super::latency::GAZE_HZ;
use super::outlooks::{Row, reply_bytes, write_server};
use super::quota::{Quota, furthest_behind};
use super::servers::{Launcher, Process, Reply, Running, Server, Transport};
use super::swarm::Swarm;
use super::{Pace, Progress};
use crate::cli::sleep_until;

const OBJECTS: usize = 16;
/// About how many messages of flight come a second.
pub const FLIGHT_HZ: f64 = 100.0;
/// How long a block may run past its end while answers are still due.
const PATIENCE_S: f64 = 20.0;
/// How often a listener that hears nothing looks whether the server has stopped.
const POLL_MS: i32 = 100;

/// Which messages a row counts.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Messages {
    /// The first of each saccade.
    Detection,
    /// All before it lands, the first included.
    Flight,
}

/// One row of the table.
#[derive(Clone, Copy, Serialize)]
pub struct Case {
    #[serde(flatten)]
    pub server: Server,
    pub transport: Transport,
    pub messages: Messages,
    pub gaze_hz: f64,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_server(f, self.transport, self.server)?;
        f.write_str(", ")?;
        self.messages.serialize(f)
    }
}

/// The samples that are timed, by their number, and whether each is a detection.
type Deciding = BTreeMap<usize, bool>;

fn sample_number(t_s: f64) -> usize {
    (t_s * GAZE_HZ).round() as usize
}

/// An answer as it came.
struct Heard {
    sample: usize,
    at: Instant,
    inside_us: Option<f64>,
    bytes: usize,
}

/// What the client reads of the floor's answer, which is the `gaze` message itself.
#[derive(Deserialize)]
struct Echo {
    t: [f64; 1],
}

struct Listener<'a> {
    replies: zmq::Socket,
    process: Process,
    progress: &'a Progress,
    /// When game time was 0.
    start: Instant,
    /// The game time at which the block is to end.
    end_s: f64,
    /// It starts with the last answer of the warm-up.
    meter: Meter,
    heard: Vec<Heard>,
}

impl Listener<'_> {
    /// The next message and when it came, or `None` once patience has run out.
    fn receive<T: serde::de::DeserializeOwned>(&mut self) -> Result<Option<(T, Instant, usize)>> {
        while self.start.elapsed().as_secs_f64() < self.end_s + PATIENCE_S {
            let message = self.replies.recv_msg(0);
            let at = Instant::now();
            self.progress.check()?;
            let Ok(bytes) = message else {
                self.process.check()?;
                continue;
            };
            let (_topic, body) = wire::split(&bytes, None).map_err(anyhow::Error::msg)?;
            return Ok(Some((rmp_serde::from_slice(body)?, at, bytes.len())));
        }
        Ok(None)
    }

    /// Starting it reads files, which must not hold up an answer that is timed.
    fn restart_meter(&mut self) {
        if self.heard.is_empty() {
            self.meter = Meter::start(self.process.id());
        }
    }

    /// Times whole saccades from after the warm-up, until one ends after the block should.
    fn hear_daemon(&mut self) -> Result<Deciding> {
        let mut deciding = Deciding::new();
        let mut last_id = None;
        while let Some((saccade, at, bytes)) = self.receive::<Saccade>()? {
            if saccade.phase != SaccadePhase::Flight {
                if saccade.t.0 >= self.end_s && !deciding.is_empty() {
                    break;
                }
                self.restart_meter();
                continue;
            }
            // The first saccade that is heard may have begun before the subscription arrived.
            let is_detection = last_id.replace(saccade.id).is_some_and(|id| id != saccade.id);
            if !deciding.is_empty() || (is_detection && saccade.t.0 >= block::WARM_UP_S) {
                let sample = sample_number(saccade.t.0);
                deciding.insert(sample, is_detection);
                self.heard.push(Heard { sample, at, inside_us: Some(saccade.latency_us), bytes });
            }
        }
        ensure!(!deciding.is_empty(), "it reports no saccade");
        Ok(deciding)
    }

    fn hear_floor(&mut self, deciding: &Deciding) -> Result<()> {
        while let Some((Echo { t: [t_s] }, at, bytes)) = self.receive()? {
            let sample = sample_number(t_s);
            if deciding.contains_key(&sample) {
                self.heard.push(Heard { sample, at, inside_us: None, bytes });
            }
            self.restart_meter();
            if deciding.last_key_value().is_some_and(|(&last, _)| sample >= last) {
                break;
            }
        }
        Ok(())
    }
}

/// One server's turn, as a block for each kind of row.
struct Turn {
    deciding: Deciding,
    detection: Block,
    flight: Block,
}

/// The floor echoes a sample that has a pupil size. Those before the first that is timed warm it up.
fn marked(mut message: Message, deciding: &Deciding) -> Message {
    /// Of the samples in the warm-up, one in this many.
    const WARMING: usize = 100;
    if let Message::Gaze(batch) = &mut message {
        for sample in &mut batch.samples {
            let number = sample_number(sample.t);
            let is_warming = number.is_multiple_of(WARMING) && deciding.range(..number + WARMING).next().is_none();
            sample.pupil = (is_warming || deciding.contains_key(&number)).then_some(0.0);
        }
    }
    message
}

/// Acts as the game until `done`. It keeps its own time, so that frames meet samples at every phase.
fn send_frames(socket: zmq::Socket, mut swarm: Swarm, start: Instant, done: &AtomicBool) {
    while !done.load(Relaxed) {
        let cue = swarm.next_cue(Pace::Real);
        let bytes = cue.message.encode();
        sleep_until(start, cue.due_s);
        socket.send(bytes.as_slice(), 0).ok();
    }
}

/// Runs one turn, and stops the server. The floor is given the samples `to_echo`, and the daemon finds its own.
fn run(server: Running, swarm: &Swarm, to_echo: Option<&Deciding>, seconds: f64, progress: &Progress) -> Result<Turn> {
    let Running { time_to_ready, game, gaze, replies, process, .. } = server;
    replies.set_rcvtimeo(POLL_MS)?;
    let samples = swarm.clone().gaze_with_saccades(GAZE_HZ).map(|(due_s, message)| match to_echo {
        Some(deciding) => (due_s, marked(message, deciding)),
        None => (due_s, message),
    });

    let done = AtomicBool::new(false);
    let start = Instant::now();
    let end_s = block::WARM_UP_S + seconds;
    let meter = Meter::start(process.id());
    let mut listener = Listener { replies, process, progress, start, end_s, meter, heard: Vec::new() };
    let mut sent_at = Vec::new();
    let (deciding, usage) = std::thread::scope(|scope| {
        scope.spawn(|| block::send_gaze(gaze, samples, start, &done, |at| sent_at.push(at)));
        scope.spawn(|| send_frames(game, swarm.clone(), start, &done));
        let deciding = match to_echo {
            Some(deciding) => listener.hear_floor(deciding).map(|()| deciding.clone()),
            None => listener.hear_daemon(),
        };
        let usage = listener.meter.stop(time_to_ready.as_secs_f64());
        done.store(true, Relaxed);
        (deciding, usage)
    });
    let deciding = deciding?;

    let answer = |heard: &Heard| {
        let sent = sent_at[heard.sample];
        let late_s = (sent - start).as_secs_f64() - heard.sample as f64 / GAZE_HZ;
        let total_ns = (heard.at - sent).as_nanos() as u64;
        Answer { total_ns, inside_us: heard.inside_us, late_ns: (late_s * 1e9) as u64, bytes: heard.bytes }
    };
    let block = |messages| {
        let is_counted = |sample: &usize| messages == Messages::Flight || deciding[sample];
        let answers: Vec<Answer> =
            listener.heard.iter().filter(|heard| is_counted(&heard.sample)).map(answer).collect();
        let due = deciding.keys().filter(|sample| is_counted(sample)).count();
        Block { unanswered: due.saturating_sub(answers.len()), answers, ..usage }
    };
    Ok(Turn { detection: block(Messages::Detection), flight: block(Messages::Flight), deciding })
}

/// One server's blocks so far, on one transport.
#[derive(Default)]
struct Blocks {
    detection: Vec<Block>,
    flight: Vec<Block>,
}

impl Blocks {
    fn add(&mut self, turn: Turn) -> Deciding {
        self.detection.push(turn.detection);
        self.flight.push(turn.flight);
        turn.deciding
    }

    fn of(&self, messages: Messages) -> &[Block] {
        match messages {
            Messages::Detection => &self.detection,
            Messages::Flight => &self.flight,
        }
    }
}

/// The quota's answers are messages of flight. The daemon loads `engine`, though no saccade uses it.
pub fn compare(
    settings: &Settings,
    launcher: &Launcher,
    engine: EngineKind,
    transports: &[Transport],
    quota: Quota,
    progress: &Progress,
) -> Result<Vec<Row<Case>>> {
    let daemon = Server::Gazecast { engine, work_ahead: true };
    let swarm = Swarm::new(OBJECTS, settings);
    let case = |server, transport, messages| Case { server, transport, messages, gaze_hz: GAZE_HZ };
    let mut all: Vec<(Transport, Blocks, Blocks)> =
        transports.iter().map(|&transport| (transport, Blocks::default(), Blocks::default())).collect();

    while let Some((index, share_done)) = furthest_behind(all.iter().map(|(_, _, own)| quota.share_done(&own.flight))) {
        let (transport, floor_blocks, daemon_blocks) = &mut all[index];
        let time = |server, to_echo: Option<&Deciding>, bytes| {
            progress.time(share_done, case(server, *transport, Messages::Flight), || {
                let running = launcher.start(server, *transport, Reply { topic: "saccade", bytes })?;
                run(running, &swarm, to_echo, quota.turn_s, progress)
            })
        };
        let deciding = daemon_blocks.add(time(daemon, None, 0)?);
        floor_blocks.add(time(Server::Floor, Some(&deciding), reply_bytes(&daemon_blocks.flight))?);
    }

    let mut rows = Vec::new();
    for (transport, floor_blocks, daemon_blocks) in &all {
        for messages in [Messages::Detection, Messages::Flight] {
            let floor = (case(Server::Floor, *transport, messages), floor_blocks.of(messages));
            rows.extend(Row::pair(floor, (case(daemon, *transport, messages), daemon_blocks.of(messages))));
        }
    }
    Ok(rows)
}

//! One block of a latency benchmark: a client plays frames and gaze into a server, and times its answers.
//!
//! A block has three phases:
//!
//! 1. Warm-up, which lasts until the first answer at least. Its answers are discarded.
//! 2. Measurement. A frame that is timed carries a tag, which its `attention` or `outlook` repeats. Latency runs from
//!    just before the frame is sent to just after that answer is received, both on the client's clock.
//! 3. A wait for the last answers. Frames that still have none are counted as unanswered.
//!
//! Frames go out on a fixed schedule whether or not answers have come, so a stall is counted
//! against every prediction that it holds up. Gaze goes out from a thread of its own, as from a tracker.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use anyhow::{Result, ensure};
use pacman::FRAME_RATE_HZ;
use serde::Deserialize;
use wire::{Command, Message};

use super::servers::{Process, Running};
use super::{Pace, Progress, system};
use crate::cli::sleep_until;
use crate::daemon::client::Control;

/// The tracker wakes this often, and sends each sample that is due. It is out of step with the
/// frames, so that they meet gaze at every phase.
const GAZE_WAKE_S: f64 = 0.000_49;
/// The longest warm-up, unless the first answer takes longer.
pub const WARM_UP_S: f64 = 0.5;
/// A short block warms up for only this share of its length.
const WARM_UP_SHARE: f64 = 0.25;
const FIRST_ANSWER_PATIENCE_S: f64 = 30.0;
const LAST_ANSWER_PATIENCE_S: f64 = 5.0;

/// How the client plays during a block.
pub struct Load {
    pub pace: Pace,
    pub duration_s: f64,
}

/// The frames that a client sends, without end.
pub trait Script {
    fn next_cue(&mut self, pace: Pace) -> Cue;
}

/// A frame, and the game time at which to send it.
pub struct Cue {
    pub due_s: f64,
    pub message: Message,
    /// The frame's tag, if it is to be answered.
    pub tag: Option<u64>,
}

/// The timing of one prediction.
pub struct Answer {
    /// From sending the frame to receiving its answer.
    pub total_ns: u64,
    /// What the server says that it took.
    pub inside_us: Option<f64>,
    /// How far behind its schedule the client sent the frame.
    pub late_ns: u64,
    /// The answer's size.
    pub bytes: usize,
}

impl Answer {
    pub fn inside_ns(&self) -> Option<u64> {
        Some((self.inside_us? * 1e3) as u64)
    }

    /// The time spent outside the server.
    pub fn transport_ns(&self) -> Option<u64> {
        Some(self.total_ns.saturating_sub(self.inside_ns()?))
    }
}

/// The daemon's own count of its junctions, from `status`. The yardsticks have none.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Predictions {
    pub published: u64,
    pub ahead: u64,
}

/// What was measured in a block.
pub struct Block {
    pub answers: Vec<Answer>,
    pub unanswered: usize,
    pub predictions: Predictions,
    pub duration_s: f64,
    /// The processor time that the server used.
    pub cpu_s: Option<f64>,
    /// The processor time that a hypervisor gave to other guests, summed over cores.
    pub stolen_s: Option<f64>,
    /// The server's peak resident memory.
    pub memory_mb: Option<f64>,
    /// From starting the server to its listening.
    pub ready_s: f64,
}

/// The keys of an answer that the client reads.
#[derive(Deserialize)]
struct Reply {
    tag: Option<u64>,
    latency_us: Option<f64>,
}

/// A triggering frame that has no answer yet.
struct Pending {
    sent: Instant,
    late_ns: u64,
}

struct Client<'a, S> {
    game: zmq::Socket,
    replies: zmq::Socket,
    control: Option<Control>,
    process: Process,
    progress: &'a Progress,
    frames: S,
    /// When game time was 0.
    start: Instant,
    /// By tag.
    pending: BTreeMap<u64, Pending>,
    answers: Vec<Answer>,
}

impl<S: Script> Client<'_, S> {
    /// Sends the next frame when it is due, and listens until the one after nearly is. Returns its time in seconds.
    fn send_frame(&mut self, pace: Pace) -> Result<f64> {
        self.progress.check()?;
        self.process.check()?;
        let Cue { due_s, message, tag } = self.frames.next_cue(pace);
        let message = zmq::Message::from(message.encode().as_slice());

        sleep_until(self.start, due_s);
        let sent = Instant::now();
        self.game.send(message, 0)?;
        if let Some(tag) = tag {
            let late_s = (sent - self.start).as_secs_f64() - due_s;
            self.pending.insert(tag, Pending { sent, late_ns: (late_s * 1e9) as u64 });
        }
        self.listen(due_s + 1.0 / FRAME_RATE_HZ)?;
        Ok(due_s)
    }

    /// Takes answers until none is pending, or until this game time.
    fn listen(&mut self, until_s: f64) -> Result<()> {
        while !self.pending.is_empty() {
            let left_s = until_s - self.start.elapsed().as_secs_f64();
            let left_ms = (left_s * 1e3).max(0.0) as i64;
            if self.replies.poll(zmq::POLLIN, left_ms).unwrap_or(0) == 0 {
                break;
            }
            let bytes = self.replies.recv_msg(0)?;
            let received = Instant::now();

            let (_topic, body) = wire::split(&bytes, None).map_err(anyhow::Error::msg)?;
            let reply: Reply = rmp_serde::from_slice(body)?;
            if let Some(tag) = reply.tag
                && let Some(Pending { sent, late_ns }) = self.pending.remove(&tag)
            {
                let total_ns = (received - sent).as_nanos() as u64;
                self.answers.push(Answer { total_ns, inside_us: reply.latency_us, late_ns, bytes: bytes.len() });
            }
        }
        Ok(())
    }

    /// Returns the game time at which the warm-up ended, in seconds.
    fn warm_up(&mut self, load: &Load) -> Result<f64> {
        let shortest_s = WARM_UP_S.min(WARM_UP_SHARE * load.duration_s);
        let mut now_s = 0.0;
        while self.answers.is_empty() || now_s < shortest_s {
            now_s = self.send_frame(Pace::Fast)?;
            ensure!(now_s < FIRST_ANSWER_PATIENCE_S, "it answers no frame");
        }
        self.answers.clear();
        self.pending.clear();
        Ok(now_s)
    }

    /// At the fast pace junctions are never far apart, so even the shortest block goes on until it has met one.
    fn play_until(&mut self, end_s: f64, pace: Pace) -> Result<()> {
        loop {
            let now_s = self.send_frame(pace)?;
            let has_met_junction = !self.answers.is_empty() || !self.pending.is_empty();
            if now_s >= end_s && (has_met_junction || pace == Pace::Real) {
                return Ok(());
            }
        }
    }

    fn predictions(&self) -> Result<Predictions> {
        let Some(control) = &self.control else { return Ok(Predictions::default()) };
        Ok(Predictions::deserialize(&control.ask(&Command::Status)?["predictions"])?)
    }

    fn measure(mut self, load: &Load, ready_s: f64) -> Result<Block> {
        // The first request waits for the connection, so it is made before the warm-up.
        self.predictions()?;
        let warm_s = self.warm_up(load)?;
        let before = self.predictions()?;

        let meter = Meter::start(self.process.id());
        self.play_until(warm_s + load.duration_s, load.pace)?;
        let usage = meter.stop(ready_s);

        self.listen(self.start.elapsed().as_secs_f64() + LAST_ANSWER_PATIENCE_S)?;
        let after = self.predictions()?;
        let predictions =
            Predictions { published: after.published - before.published, ahead: after.ahead - before.ahead };
        Ok(Block { predictions, answers: self.answers, unanswered: self.pending.len(), ..usage })
    }
}

/// Measures what a server uses of the machine.
pub struct Meter {
    pid: u32,
    cpu_before_s: Option<f64>,
    stolen_before_s: Option<f64>,
    began: Instant,
}

impl Meter {
    pub fn start(pid: u32) -> Self {
        let cpu_before_s = system::cpu_seconds(pid);
        Self { pid, cpu_before_s, stolen_before_s: system::stolen_seconds(), began: Instant::now() }
    }

    /// A block with everything but its answers.
    pub fn stop(&self, ready_s: f64) -> Block {
        Block {
            answers: Vec::new(),
            unanswered: 0,
            predictions: Predictions::default(),
            duration_s: self.began.elapsed().as_secs_f64(),
            cpu_s: increase(self.cpu_before_s, system::cpu_seconds(self.pid)),
            stolen_s: increase(self.stolen_before_s, system::stolen_seconds()),
            memory_mb: system::peak_resident_mb(self.pid),
            ready_s,
        }
    }
}

fn increase(before: Option<f64>, after: Option<f64>) -> Option<f64> {
    Some(after? - before?)
}

/// Acts as the tracker until `done`, and tells `on_send` the moment just before each sample left.
pub fn send_gaze(
    socket: zmq::Socket,
    samples: impl Iterator<Item = (f64, Message)>,
    start: Instant,
    done: &AtomicBool,
    mut on_send: impl FnMut(Instant),
) {
    for (due_s, message) in samples {
        if done.load(Relaxed) {
            break;
        }
        let bytes = message.encode();
        let next_wake_s = (due_s / GAZE_WAKE_S).ceil() * GAZE_WAKE_S;
        sleep_until(start, next_wake_s);
        let sent = Instant::now();
        socket.send(bytes.as_slice(), 0).ok();
        on_send(sent);
    }
}

/// Runs one block, and stops the server. Each of gaze's `samples` comes with the time at which it is due.
pub fn run(
    server: Running,
    frames: impl Script,
    samples: impl Iterator<Item = (f64, Message)> + Send,
    load: &Load,
    progress: &Progress,
) -> Result<Block> {
    let Running { time_to_ready, game, gaze, replies, control, process } = server;
    let done = AtomicBool::new(false);
    let start = Instant::now();
    let client = Client {
        game,
        replies,
        control,
        process,
        progress,
        frames,
        start,
        pending: BTreeMap::new(),
        answers: Vec::new(),
    };
    std::thread::scope(|scope| {
        scope.spawn(|| send_gaze(gaze, samples, start, &done, |_| {}));
        let block = client.measure(load, time_to_ready.as_secs_f64());
        done.store(true, Relaxed);
        block
    })
}

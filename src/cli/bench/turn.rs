//! One turn: a client plays frames and gaze into a server, and times its answers.
//!
//! Frames go out on a fixed schedule whether or not answers have come, so a stall is counted
//! against every prediction that it holds up.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use pacman::FRAME_RATE;
use serde::Deserialize;
use wire::Message;

use super::play::Reel;
use super::servers::{Process, Running};
use super::{Pace, Play, Progress, sleep_until, system};

/// The tracker wakes this often, and sends each sample that is due. It is out of step with the
/// frames, so that they meet gaze at every phase.
const GAZE_WAKE_S: f64 = 0.000_49;
/// The longest warm-up, unless the first answer takes longer.
const WARM_UP_S: f64 = 0.5;
const FIRST_ANSWER_PATIENCE_S: f64 = 30.0;
const LAST_ANSWER_PATIENCE_S: f64 = 5.0;

pub struct Load {
    pub gaze_hz: f64,
    pub pace: Pace,
    /// How far through the play to start, from 0 to 1.
    pub start: f64,
    pub seconds: f64,
}

pub struct Answer {
    /// From sending the frame to receiving `attention`.
    pub total_ns: u64,
    /// What the server says that it took.
    pub inside_us: Option<f64>,
    /// How far behind its schedule the client sent the frame.
    pub late_ns: u64,
}

pub struct Turn {
    pub answers: Vec<Answer>,
    pub unanswered: usize,
    pub seconds: f64,
    pub cpu_s: Option<f64>,
    pub stolen_s: Option<f64>,
    pub memory_mb: Option<f64>,
    pub ready_s: f64,
}

#[derive(Deserialize)]
struct Reply {
    tag: Option<u64>,
    latency_us: Option<f64>,
}

struct Client<'a> {
    game: zmq::Socket,
    replies: zmq::Socket,
    process: Process,
    progress: &'a Progress,
    reel: Reel<'a>,
    start: Instant,
    /// When each unanswered frame was sent, and how late, by its tag.
    waiting: BTreeMap<u64, (Instant, u64)>,
    answers: Vec<Answer>,
}

impl Client<'_> {
    /// Sends the next frame when it is due, and listens until the one after nearly is. Returns its time.
    fn step(&mut self, pace: Pace) -> Result<f64> {
        self.progress.check()?;
        self.process.check()?;
        let (frame, state) = self.reel.next(pace);
        let (seq, t, message) = (frame.seq, frame.t.0, zmq::Message::from(&Message::Frame(frame).encode()[..]));
        sleep_until(self.start, t);
        let sent = Instant::now();
        self.game.send(message, 0)?;
        if state.is_some() {
            self.waiting.insert(seq, (sent, (((sent - self.start).as_secs_f64() - t) * 1e9) as u64));
        }
        self.listen(t + 1.0 / FRAME_RATE)?;
        Ok(t)
    }

    fn listen(&mut self, until: f64) -> Result<()> {
        while !self.waiting.is_empty() {
            let left_ms = ((until - self.start.elapsed().as_secs_f64()) * 1e3).max(0.0) as i64;
            if self.replies.poll(zmq::POLLIN, left_ms).unwrap_or(0) == 0 {
                break;
            }
            let (bytes, received) = (self.replies.recv_msg(0)?, Instant::now());
            let Reply { tag, latency_us } =
                rmp_serde::from_slice(wire::split(&bytes, None).map_err(|error| anyhow!(error))?.1)?;
            if let Some((sent, late_ns)) = tag.and_then(|tag| self.waiting.remove(&tag)) {
                let total_ns = (received - sent).as_nanos() as u64;
                self.answers.push(Answer { total_ns, inside_us: latency_us, late_ns });
            }
        }
        Ok(())
    }

    fn play(mut self, load: &Load, ready_s: f64) -> Result<Turn> {
        let mut warm = 0.0;
        while self.answers.is_empty() || warm < WARM_UP_S.min(load.seconds / 4.0) {
            warm = self.step(Pace::Fast)?;
            ensure!(warm < FIRST_ANSWER_PATIENCE_S, "it answers no frame");
        }
        self.answers.clear();
        self.waiting.clear();

        let pid = self.process.id();
        let (cpu, stolen, since) = (system::cpu_seconds(pid), system::stolen_seconds(), Instant::now());
        while self.step(load.pace)? < warm + load.seconds
            || (load.pace == Pace::Fast && self.answers.is_empty() && self.waiting.is_empty())
        {}
        let (seconds, used) = (since.elapsed().as_secs_f64(), |now: Option<f64>, then: Option<f64>| Some(now? - then?));
        let (cpu_s, stolen_s) = (used(system::cpu_seconds(pid), cpu), used(system::stolen_seconds(), stolen));
        self.listen(self.start.elapsed().as_secs_f64() + LAST_ANSWER_PATIENCE_S)?;
        let (unanswered, memory_mb) = (self.waiting.len(), system::peak_resident_mb(pid));
        Ok(Turn { answers: self.answers, unanswered, seconds, cpu_s, stolen_s, memory_mb, ready_s })
    }
}

fn track(socket: zmq::Socket, gaze: impl Iterator<Item = (f64, Message)>, start: Instant, done: &AtomicBool) {
    for (due, message) in gaze.take_while(|_| !done.load(Relaxed)) {
        let bytes = message.encode();
        sleep_until(start, (due / GAZE_WAKE_S).ceil() * GAZE_WAKE_S);
        socket.send(bytes.as_slice(), 0).ok();
    }
}

pub fn take(server: Running, play: &Play, load: &Load, progress: &Progress) -> Result<Turn> {
    let Running { ready, game, gaze, replies, process } = server;
    let (samples, reel, done) = (play.gaze(load.gaze_hz), play.reel(load.start), AtomicBool::new(false));
    let start = Instant::now();
    let client =
        Client { game, replies, process, progress, reel, start, waiting: BTreeMap::new(), answers: Vec::new() };
    std::thread::scope(|scope| {
        scope.spawn(|| track(gaze, samples, start, &done));
        let turn = client.play(load, ready.as_secs_f64());
        done.store(true, Relaxed);
        turn
    })
}

//! End-to-end latency: from sending a frame to receiving its `attention`, over real sockets.
//!
//! A *case* is a server, a transport, a gaze rate and a pace. The servers are the daemon on each engine, and two
//! yardsticks: the floor, a bare echo that no daemon can beat, and the peer, a daemon in Python.
//!
//! A machine's speed wanders, so the cases are interleaved and all meet the same conditions. Each round gives every
//! case one short block (see [`block`]), with a fresh server and the same stretch of play. Percentiles are of a
//! case's answers pooled over its blocks. Each block's own median is kept too, to show how steady the machine was.

use std::fmt;

use analysis::median;
use anyhow::Result;
use hdrhistogram::Histogram;
use serde::Serialize;
use vit::EngineKind;
use wire::output::Latency;

use super::block::{self, Answer, Block, Load};
use super::servers::{Launcher, Reply, Server, Transport};
use super::{Pace, Play, Progress, system};
use crate::daemon::{histogram, percentiles};

/// The fastest EyeLink's sampling rate.
pub const GAZE_HZ: f64 = 2000.0;
/// Ten times that, to show whether gaze holds up frames.
const FLOOD_HZ: f64 = 20_000.0;
pub const LONGEST_BLOCK_S: f64 = 3.0;

/// One row of the table.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Case {
    #[serde(flatten)]
    pub server: Server,
    pub transport: Transport,
    pub gaze_hz: f64,
    pub pace: Pace,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.transport.serialize(&mut *f)?;
        match self.server {
            Server::Floor => write!(f, " floor")?,
            Server::Peer => write!(f, " Python peer")?,
            Server::Gazecast { engine, work_ahead: true } => write!(f, " {engine}")?,
            Server::Gazecast { engine, work_ahead: false } => write!(f, " {engine}, no work ahead")?,
        }
        if self.gaze_hz != GAZE_HZ {
            write!(f, ", {} kHz", self.gaze_hz / 1e3)?;
        }
        if self.pace == Pace::Real {
            write!(f, ", real pace")?;
        }
        Ok(())
    }
}

/// A case's figures over all its blocks.
#[derive(Serialize)]
pub struct Figures<C = Case> {
    #[serde(flatten)]
    pub case: C,
    pub answers: u64,
    pub unanswered: usize,
    pub latency_us: Latency,
    /// The server's own `latency_us`.
    pub inside_us: Latency,
    /// The rest of each answer's time.
    pub transport_us: Latency,
    /// How far behind its schedule the client sent triggering frames.
    pub client_late_us: Latency,
    /// The median latency of each block that had an answer.
    #[serde(rename = "turn_p50_us")]
    pub block_p50_us: Vec<f64>,
    /// The share of one core that the server used.
    pub cpu: Option<f64>,
    /// The share of the whole machine that a hypervisor gave to other guests.
    pub stolen: Option<f64>,
    /// The server's peak resident memory, in its worst block.
    pub memory_mb: Option<f64>,
    /// The median time from starting the process to its listening.
    pub ready_s: f64,
    #[serde(skip)]
    pub tail: Vec<TailPoint>,
}

/// A latency, and the share of answers that took at least as long.
pub struct TailPoint {
    pub latency_us: f64,
    pub share: f64,
}

/// Pools one of the answers' times over blocks.
fn pooled_ns(blocks: &[Block], time_ns: fn(&Answer) -> Option<u64>) -> Histogram<u64> {
    let mut pooled = histogram();
    for block in blocks {
        for nanoseconds in block.answers.iter().filter_map(time_ns) {
            pooled.saturating_record(nanoseconds);
        }
    }
    pooled
}

fn latencies_ns(blocks: &[Block]) -> Histogram<u64> {
    pooled_ns(blocks, |answer| Some(answer.total_ns))
}

fn median_latency_us(block: &Block) -> Option<f64> {
    percentiles(&latencies_ns(std::slice::from_ref(block))).p50
}

fn tail(latencies_ns: &Histogram<u64>) -> Vec<TailPoint> {
    let mut points = Vec::new();
    for bin in latencies_ns.iter_recorded() {
        let share_longer = 1.0 - bin.quantile();
        let share_equal = bin.count_at_value() as f64 / latencies_ns.len() as f64;
        points.push(TailPoint { latency_us: bin.value_iterated_to() as f64 / 1e3, share: share_longer + share_equal });
    }
    points
}

impl<C> Figures<C> {
    pub fn of(case: C, blocks: &[Block]) -> Self {
        let latencies_ns = latencies_ns(blocks);
        let cores = system::cores() as f64;
        let duration_s: f64 = blocks.iter().map(|block| block.duration_s).sum();
        let cpu_s: Option<f64> = blocks.iter().map(|block| block.cpu_s).sum();
        let stolen_per_core_s: Option<f64> = blocks.iter().map(|block| Some(block.stolen_s? / cores)).sum();
        Self {
            case,
            answers: latencies_ns.len(),
            unanswered: blocks.iter().map(|block| block.unanswered).sum(),
            latency_us: percentiles(&latencies_ns),
            inside_us: percentiles(&pooled_ns(blocks, Answer::inside_ns)),
            transport_us: percentiles(&pooled_ns(blocks, Answer::transport_ns)),
            client_late_us: percentiles(&pooled_ns(blocks, |answer| Some(answer.late_ns))),
            block_p50_us: blocks.iter().filter_map(median_latency_us).collect(),
            cpu: cpu_s.map(|cpu_s| cpu_s / duration_s),
            stolen: stolen_per_core_s.map(|stolen_s| stolen_s / duration_s),
            memory_mb: blocks.iter().filter_map(|block| block.memory_mb).reduce(f64::max),
            ready_s: median(blocks.iter().map(|block| block.ready_s)),
            tail: tail(&latencies_ns),
        }
    }
}

/// Every server on every transport at the fast pace, then the first engine at the real pace.
pub fn cases(engines: &[EngineKind], transports: &[Transport], with_peer: bool) -> Vec<Case> {
    let mut cases = Vec::new();
    for &transport in transports {
        let fast = |server, gaze_hz| Case { server, transport, gaze_hz, pace: Pace::Fast };
        cases.push(fast(Server::Floor, GAZE_HZ));
        cases.push(fast(Server::Floor, FLOOD_HZ));
        if with_peer {
            cases.push(fast(Server::Peer, GAZE_HZ));
        }
        for &engine in engines {
            cases.push(fast(Server::Gazecast { engine, work_ahead: true }, GAZE_HZ));
            cases.push(fast(Server::Gazecast { engine, work_ahead: true }, FLOOD_HZ));
            cases.push(fast(Server::Gazecast { engine, work_ahead: false }, GAZE_HZ));
        }
    }
    cases.push(Case {
        server: Server::Gazecast { engine: engines[0], work_ahead: true },
        transport: transports[0],
        gaze_hz: GAZE_HZ,
        pace: Pace::Real,
    });
    cases
}

/// Gives each case `seconds` in all. Within a round, every case plays the same junctions.
pub fn compare(
    play: &Play,
    launcher: &Launcher,
    cases: &[Case],
    attention_bytes: usize,
    seconds: f64,
    progress: &Progress,
) -> Result<Vec<Figures>> {
    let rounds = (seconds / LONGEST_BLOCK_S).ceil();
    let reply = Reply { topic: "attention", bytes: attention_bytes };
    let mut blocks_by_case: Vec<Vec<Block>> = cases.iter().map(|_| Vec::new()).collect();
    for round in 0..rounds as u64 {
        for (&case, blocks) in cases.iter().zip(&mut blocks_by_case) {
            let load = Load { pace: case.pace, duration_s: seconds / rounds };
            blocks.push(progress.time(round + 1, rounds, case, || {
                let frames = play.frames_from(round as f64 / rounds);
                let gaze = play.gaze(case.gaze_hz);
                let server = launcher.start(case.server, case.transport, reply)?;
                block::run(server, frames, gaze, &load, progress)
            })?);
        }
    }
    Ok(cases.iter().zip(&blocks_by_case).map(|(&case, blocks)| Figures::of(case, blocks)).collect())
}

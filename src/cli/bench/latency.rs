//! End to end: the daemon, the floor and the peer in short turns, so that all meet the same machine.

use std::fmt;

use analysis::median;
use anyhow::{Context, Result};
use hdrhistogram::Histogram;
use serde::Serialize;
use vit::EngineKind;
use wire::output::Latency;

use super::servers::{Launcher, Server, Transport};
use super::turn::{self, Answer, Load, Turn};
use super::{Pace, Play, Progress, cores};
use crate::daemon::{histogram, percentiles};

/// The fastest EyeLink's samples a second, and ten times that.
pub const GAZE_RATE: f64 = 2000.0;
const FLOOD_RATE: f64 = 20_000.0;
const LONGEST_TURN_S: f64 = 3.0;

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
            Server::Floor => write!(f, " floor"),
            Server::Peer => write!(f, " Python peer"),
            Server::Gazecast { engine, work_ahead: true } => write!(f, " {engine}"),
            Server::Gazecast { engine, work_ahead: false } => write!(f, " {engine}, no work ahead"),
        }?;
        if self.gaze_hz != GAZE_RATE {
            write!(f, ", {} kHz", self.gaze_hz / 1e3)?;
        }
        f.write_str(if self.pace == Pace::Real { ", real pace" } else { "" })
    }
}

/// A case's figures over all its turns.
#[derive(Serialize)]
pub struct Figures {
    #[serde(flatten)]
    pub case: Case,
    pub answers: u64,
    pub unanswered: usize,
    pub latency_us: Latency,
    /// The server's own `latency_us`, and the rest of each answer's time.
    pub inside_us: Latency,
    pub transport_us: Latency,
    /// How far behind its schedule the client sent triggering frames.
    pub client_late_us: Latency,
    pub turn_p50_us: Vec<f64>,
    /// Shares of one core, then of the whole machine.
    pub cpu: Option<f64>,
    pub stolen: Option<f64>,
    pub memory_mb: Option<f64>,
    /// The median time from starting the process to its listening.
    pub ready_s: f64,
    /// Latencies in microseconds, each with the share of answers that took at least as long.
    #[serde(skip)]
    pub tail: Vec<(f64, f64)>,
}

fn spread<'a>(turns: impl IntoIterator<Item = &'a Turn>, nanoseconds: fn(&Answer) -> Option<u64>) -> Histogram<u64> {
    let mut spread = histogram();
    let answers = turns.into_iter().flat_map(|turn| &turn.answers);
    answers.filter_map(nanoseconds).for_each(|value| spread.saturating_record(value));
    spread
}

impl Figures {
    fn of(case: Case, turns: &[Turn]) -> Self {
        let total = |answer: &Answer| Some(answer.total_ns);
        let (totals, seconds) = (spread(turns, total), turns.iter().map(|turn| turn.seconds).sum::<f64>());
        let share = |used: fn(&Turn) -> Option<f64>| Some(turns.iter().map(used).sum::<Option<f64>>()? / seconds);
        let outside = |answer: &Answer| Some(answer.total_ns.saturating_sub((answer.inside_us? * 1e3) as u64));
        let tail = totals.iter_recorded().map(|step| {
            let share = 1.0 - step.quantile() + step.count_at_value() as f64 / totals.len() as f64;
            (step.value_iterated_to() as f64 / 1e3, share)
        });
        Self {
            case,
            answers: totals.len(),
            unanswered: turns.iter().map(|turn| turn.unanswered).sum(),
            latency_us: percentiles(&totals),
            inside_us: percentiles(&spread(turns, |answer| Some((answer.inside_us? * 1e3) as u64))),
            transport_us: percentiles(&spread(turns, outside)),
            client_late_us: percentiles(&spread(turns, |answer| Some(answer.late_ns))),
            turn_p50_us: turns.iter().filter_map(|turn| percentiles(&spread([turn], total)).p50).collect(),
            cpu: share(|turn| turn.cpu_s),
            stolen: share(|turn| Some(turn.stolen_s? / cores() as f64)),
            memory_mb: turns.iter().filter_map(|turn| turn.memory_mb).reduce(f64::max),
            ready_s: median(turns.iter().map(|turn| turn.ready_s)),
            tail: tail.collect(),
        }
    }
}

pub fn cases(engines: &[EngineKind], transports: &[Transport], with_peer: bool) -> Vec<Case> {
    let daemon = |engine, work_ahead| Server::Gazecast { engine, work_ahead };
    let mut loads = vec![(Server::Floor, GAZE_RATE), (Server::Floor, FLOOD_RATE)];
    loads.extend(with_peer.then_some((Server::Peer, GAZE_RATE)));
    for &engine in engines {
        let [usual, unprepared] = [true, false].map(|work_ahead| daemon(engine, work_ahead));
        loads.extend([(usual, GAZE_RATE), (usual, FLOOD_RATE), (unprepared, GAZE_RATE)]);
    }
    let over =
        |&transport| loads.iter().map(move |&(server, gaze_hz)| Case { server, transport, gaze_hz, pace: Pace::Fast });
    let real =
        Case { server: daemon(engines[0], true), transport: transports[0], gaze_hz: GAZE_RATE, pace: Pace::Real };
    transports.iter().flat_map(over).chain([real]).collect()
}

/// Gives each case `seconds` in all. Within a round, every case plays the same junctions.
pub fn compare(
    play: &Play,
    launcher: &Launcher,
    cases: &[Case],
    seconds: f64,
    progress: &Progress,
) -> Result<Vec<Figures>> {
    let rounds = (seconds / LONGEST_TURN_S).ceil();
    let mut turns: Vec<Vec<Turn>> = cases.iter().map(|_| Vec::new()).collect();
    for round in 0..rounds as u64 {
        for (&case, turns) in cases.iter().zip(&mut turns) {
            progress.show(format_args!("round {} of {rounds}, {case}", round + 1))?;
            let Case { server, transport, gaze_hz, pace } = case;
            let load = Load { gaze_hz, pace, start: round as f64 / rounds, seconds: seconds / rounds };
            let turn = launcher.start(server, transport).and_then(|server| turn::take(server, play, &load, progress));
            progress.check()?;
            turns.push(turn.with_context(|| format!("cannot time {case}"))?);
        }
    }
    Ok(cases.iter().zip(&turns).map(|(&case, turns)| Figures::of(case, turns)).collect())
}

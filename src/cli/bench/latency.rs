//! End-to-end latency: from sending a frame to receiving its `attention`, over real sockets.
//!
//! A *case* is a server, a transport, a gaze rate, a pace and the ghosts' timing. The servers are the daemon on each
//! engine, and two yardsticks: the floor, a bare echo that no daemon can beat, and the peer, a daemon in Python.
//!
//! A machine's speed wanders, so the cases take turns and all meet the same conditions. A turn is one short block (see
//! [`block`]) with a fresh server, and every case's nth turn starts at the same place in the play. Percentiles are of a
//! case's answers pooled over its blocks. Each block's own median is kept too, to show how steady the machine was.

use std::fmt;

use anyhow::Result;
use serde::Serialize;

use super::block::{self, Block, Load};
use super::figures::Figures;
use super::ghosts::Ghosts;
use super::quota::{Quota, furthest_behind};
use super::servers::{Launcher, Reply, Server, Transport};
use super::{Pace, Play, Progress};

/// The fastest EyeLink's sampling rate.
pub const GAZE_HZ: f64 = 2000.0;
/// About how many junctions the fast pace gives a second.
const JUNCTIONS_HZ: f64 = 8.0;
/// Each turn starts this share of the play after the last. The golden ratio spreads any number of turns evenly.
const TURN_STRIDE: f64 = 0.618_034;

/// One row of the table.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Case {
    #[serde(flatten)]
    pub server: Server,
    pub transport: Transport,
    pub gaze_hz: f64,
    pub pace: Pace,
    pub ghosts: Ghosts,
    /// Whether that timing is not the play's own.
    #[serde(skip)]
    pub is_retimed: bool,
}

impl Case {
    /// Whether it has the usual gaze, pace and play.
    pub fn is_usual(&self) -> bool {
        self.gaze_hz == GAZE_HZ && self.pace == Pace::Fast && !self.is_retimed
    }

    /// Whether it is the row of this yardstick that `other` is set beside.
    pub fn is_yardstick(&self, yardstick: Server, other: &Self) -> bool {
        self.server == yardstick && self.transport == other.transport && self.is_usual()
    }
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
        if self.is_retimed {
            write!(f, ", ghosts: ")?;
            self.ghosts.serialize(f)?;
        }
        Ok(())
    }
}

/// A case, and its blocks so far.
struct Row {
    case: Case,
    quota: Quota,
    retimed_play: Option<Play>,
    blocks: Vec<Block>,
}

/// Gives each case `seconds` in all, or longer if it needs that for the answers that come with it.
pub fn compare(
    play: &Play,
    launcher: &Launcher,
    cases: &[(Case, usize)],
    attention_bytes: usize,
    seconds: f64,
    progress: &Progress,
) -> Result<Vec<Figures>> {
    let reply = Reply { topic: "attention", bytes: attention_bytes };
    let mut rows = Vec::new();
    for &(case, answers) in cases {
        let retimed_play = case.is_retimed.then(|| play.with_ghosts(case.ghosts)).transpose()?;
        rows.push(Row { case, quota: Quota::new(seconds, answers, JUNCTIONS_HZ), retimed_play, blocks: Vec::new() });
    }

    while let Some((index, share_done)) = furthest_behind(rows.iter().map(|row| row.quota.share_done(&row.blocks))) {
        let Row { case, quota, retimed_play, blocks } = &mut rows[index];
        let play = retimed_play.as_ref().unwrap_or(play);
        let load = Load { pace: case.pace, duration_s: quota.turn_s };
        let start_share = (blocks.len() as f64 * TURN_STRIDE).fract();
        blocks.push(progress.time(share_done, *case, || {
            let frames = play.frames_from(start_share);
            let gaze = play.gaze(case.gaze_hz);
            let server = launcher.start(case.server, case.transport, reply)?;
            block::run(server, frames, gaze, &load, progress)
        })?);
    }

    let figures = |row: &Row| {
        let floor = rows.iter().find(|other| other.case.is_yardstick(Server::Floor, &row.case));
        Figures::of(row.case, &row.blocks).beside_floor(floor.map_or(&[], |floor| &floor.blocks))
    };
    Ok(rows.iter().map(figures).collect())
}

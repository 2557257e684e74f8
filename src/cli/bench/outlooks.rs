//! End-to-end latency for any task: from sending `objects` to receiving its `outlook`, over real sockets.
//!
//! The method is that of [`latency`](super::latency), with the play of [`swarm`](super::swarm), in which every frame is
//! timed. The yardstick is the floor, which echoes the same `objects`. In each round it follows the daemon, so that its
//! reply can be padded to the size of that daemon's outlooks.

use std::fmt;

use analysis::median;
use anyhow::Result;
use predictor::Settings;
use serde::Serialize;
use vit::EngineKind;

use super::block::{self, Block, Load};
use super::figures::Figures;
use super::quota::{Quota, furthest_behind};
use super::servers::{Launcher, Reply, Server, Transport};
use super::swarm::Swarm;
use super::{Pace, Progress};

const GAZE_HZ: f64 = 1000.0;

/// One row of the table.
#[derive(Clone, Copy, Serialize)]
pub struct Case {
    #[serde(flatten)]
    pub server: Server,
    pub transport: Transport,
    pub objects: usize,
    pub gaze_hz: f64,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_server(f, self.transport, self.server)?;
        write!(f, ", {} objects", self.objects)
    }
}

/// How the name of a row beside the floor starts, as "ipc floor".
pub fn write_server(f: &mut fmt::Formatter<'_>, transport: Transport, server: Server) -> fmt::Result {
    transport.serialize(&mut *f)?;
    f.write_str(if server == Server::Floor { " floor" } else { " gazecast" })
}

#[derive(Serialize)]
pub struct Row<C = Case> {
    #[serde(flatten)]
    pub figures: Figures<C>,
    /// The median size of an answer.
    pub reply_bytes: usize,
}

impl<C> Row<C> {
    /// The floor's row and the daemon's, each from its case and its blocks.
    pub fn pair(floor: (C, &[Block]), daemon: (C, &[Block])) -> [Self; 2] {
        let floor_blocks = floor.1;
        [floor, daemon].map(|(case, blocks)| Self {
            figures: Figures::of(case, blocks).beside_floor(floor_blocks),
            reply_bytes: reply_bytes(blocks),
        })
    }
}

/// The daemon and the floor under one load, and their blocks so far.
struct Pair {
    daemon: Case,
    floor: Case,
    daemon_blocks: Vec<Block>,
    floor_blocks: Vec<Block>,
}

impl Pair {
    fn new(engine: EngineKind, transport: Transport, objects: usize) -> Self {
        let floor = Case { server: Server::Floor, transport, objects, gaze_hz: GAZE_HZ };
        let daemon = Case { server: Server::Gazecast { engine, work_ahead: true }, ..floor };
        Self { daemon, floor, daemon_blocks: Vec::new(), floor_blocks: Vec::new() }
    }

    fn rows(&self) -> [Row; 2] {
        Row::pair((self.floor, &self.floor_blocks), (self.daemon, &self.daemon_blocks))
    }
}

pub fn reply_bytes(blocks: &[Block]) -> usize {
    let answers = blocks.iter().flat_map(|block| &block.answers);
    median(answers.map(|answer| answer.bytes as f64)) as usize
}

/// The daemon loads `engine`, though no outlook uses it.
pub fn compare(
    settings: &Settings,
    launcher: &Launcher,
    engine: EngineKind,
    transports: &[Transport],
    object_counts: &[u8],
    quota: Quota,
    progress: &Progress,
) -> Result<Vec<Row>> {
    let mut pairs = Vec::new();
    for &transport in transports {
        pairs.extend(object_counts.iter().map(|&objects| Pair::new(engine, transport, objects.into())));
    }
    let load = Load { pace: Pace::Fast, duration_s: quota.turn_s };
    let share_done = |pair: &Pair| quota.share_done(&pair.daemon_blocks).min(quota.share_done(&pair.floor_blocks));
    while let Some((index, share_done)) = furthest_behind(pairs.iter().map(share_done)) {
        let time = |case: Case, bytes: usize| {
            progress.time(share_done, case, || {
                let swarm = Swarm::new(case.objects, settings);
                let gaze = swarm.clone().gaze(case.gaze_hz);
                let server = launcher.start(case.server, case.transport, Reply { topic: "outlook", bytes })?;
                block::run(server, swarm, gaze, &load, progress)
            })
        };
        let pair = &mut pairs[index];
        pair.daemon_blocks.push(time(pair.daemon, 0)?);
        pair.floor_blocks.push(time(pair.floor, reply_bytes(&pair.daemon_blocks))?);
    }
    Ok(pairs.iter().flat_map(Pair::rows).collect())
}

//! The training set: encoded approaches as an `.npz` archive. `docs/training.md` lists its arrays.

use std::fs::File;
use std::sync::Arc;

use anyhow::Result;
use pacman::{CHANNELS, Direction, HEIGHT, Maze, STATE_LEN, State, Tile, WIDTH};

use super::npz::Npz;

/// Where an approach comes from.
#[derive(Clone, Copy)]
pub enum Origin {
    Played,
    Rearranged,
    Simulated,
}

pub struct Entry {
    pub state: State,
    pub junction: Tile,
    pub heading: Direction,
    pub exit: Option<Direction>,
    pub origin: Origin,
    /// The input file and the game that it was played in or made from, each counted from 0.
    pub source: Option<(usize, usize)>,
}

#[derive(Default)]
pub struct Dataset {
    mazes: Vec<Arc<Maze>>,
    objects: Vec<u16>,
    ends: Vec<i64>,
    facts: Vec<[i32; 8]>,
    /// For each input file, how many of its junctions were left out for being in excluded spans.
    pub excluded: Vec<i64>,
}

impl Dataset {
    pub fn push(&mut self, entry: &Entry) {
        let maze = self.mazes.iter().position(|maze| maze == entry.state.maze()).unwrap_or_else(|| {
            self.mazes.push(Arc::clone(entry.state.maze()));
            self.mazes.len() - 1
        });
        self.objects.extend(entry.state.objects());
        self.ends.push(self.objects.len() as i64);
        let (file, game) = entry.source.map_or((-1, -1), |(file, game)| (file as i32, game as i32));
        let (Tile { x, y }, exit) = (entry.junction, entry.exit.map_or(-1, |exit| exit as i32));
        self.facts.push([maze as i32, x.into(), y.into(), entry.heading as i32, exit, entry.origin as i32, file, game]);
    }

    pub fn write(&self, file: File) -> Result<()> {
        let mut archive = Npz::new(file);
        archive.add("objects", &[], &self.objects)?;
        archive.add("ends", &[], &self.ends)?;
        for (column, name) in ["maze", "x", "y", "heading", "exit", "origin", "file", "game"].into_iter().enumerate() {
            archive.add(name, &[], &self.facts.iter().map(|facts| facts[column]).collect::<Vec<_>>())?;
        }
        archive.add("excluded", &[], &self.excluded)?;
        let mut empty = vec![0.0; self.mazes.len() * STATE_LEN];
        for (maze, tensor) in self.mazes.iter().zip(empty.chunks_mut(STATE_LEN)) {
            State::empty(maze).write_dense(tensor);
        }
        archive.add("empty", &[HEIGHT, WIDTH, CHANNELS], &empty)?;
        let cells = self.mazes.iter().flat_map(|maze| maze.rows().concat().into_bytes());
        archive.add("cells", &[HEIGHT, WIDTH], &cells.collect::<Vec<_>>())?;
        archive.finish()
    }
}

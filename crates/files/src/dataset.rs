//! The training set: encoded approaches as an `.npz` archive. `docs/training.md` lists its arrays.

use std::fs::File;
use std::sync::Arc;

use anyhow::Result;
use pacman::{CHANNELS, Direction, HEIGHT, Maze, STATE_LEN, State, Tile, WIDTH};

use super::npz::Npz;

/// Stands for an exit, a file or a game that an approach does not have.
const NONE: i32 = -1;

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

/// An approach's row of the archive's plain columns.
struct Facts {
    maze: i32,
    x: i32,
    y: i32,
    heading: i32,
    exit: i32,
    origin: i32,
    file: i32,
    game: i32,
}

#[derive(Default)]
pub struct Dataset {
    mazes: Vec<Arc<Maze>>,
    /// Every approach's objects, one approach after another, and where each approach's end.
    objects: Vec<u16>,
    ends: Vec<i64>,
    facts: Vec<Facts>,
    /// For each input file, how many of its junctions were left out for being in excluded spans.
    pub excluded: Vec<i64>,
}

impl Dataset {
    pub fn push(&mut self, entry: &Entry) {
        let maze = self.maze_index(entry.state.maze());
        self.objects.extend(entry.state.objects());
        self.ends.push(self.objects.len() as i64);
        self.facts.push(Facts {
            maze: maze as i32,
            x: entry.junction.x.into(),
            y: entry.junction.y.into(),
            heading: entry.heading as i32,
            exit: entry.exit.map_or(NONE, |exit| exit as i32),
            origin: entry.origin as i32,
            file: entry.source.map_or(NONE, |(file, _)| file as i32),
            game: entry.source.map_or(NONE, |(_, game)| game as i32),
        });
    }

    /// Adds the maze if it is new.
    fn maze_index(&mut self, maze: &Arc<Maze>) -> usize {
        if let Some(index) = self.mazes.iter().position(|known| known == maze) {
            return index;
        }
        self.mazes.push(Arc::clone(maze));
        self.mazes.len() - 1
    }

    pub fn write(&self, file: File) -> Result<()> {
        let mut archive = Npz::new(file);
        archive.add("objects", &[], &self.objects)?;
        archive.add("ends", &[], &self.ends)?;
        archive.add("maze", &[], &self.column(|facts| facts.maze))?;
        archive.add("x", &[], &self.column(|facts| facts.x))?;
        archive.add("y", &[], &self.column(|facts| facts.y))?;
        archive.add("heading", &[], &self.column(|facts| facts.heading))?;
        archive.add("exit", &[], &self.column(|facts| facts.exit))?;
        archive.add("origin", &[], &self.column(|facts| facts.origin))?;
        archive.add("file", &[], &self.column(|facts| facts.file))?;
        archive.add("game", &[], &self.column(|facts| facts.game))?;
        archive.add("excluded", &[], &self.excluded)?;
        archive.add("empty", &[HEIGHT, WIDTH, CHANNELS], &self.empty_tensors())?;
        archive.add("cells", &[HEIGHT, WIDTH], &self.maze_cells())?;
        archive.finish()
    }

    fn column(&self, get: fn(&Facts) -> i32) -> Vec<i32> {
        self.facts.iter().map(get).collect()
    }

    /// Each maze's tensor with no objects in it.
    fn empty_tensors(&self) -> Vec<f32> {
        let mut tensors = vec![0.0; self.mazes.len() * STATE_LEN];
        for (maze, tensor) in self.mazes.iter().zip(tensors.chunks_mut(STATE_LEN)) {
            State::empty(maze).write_dense(tensor);
        }
        tensors
    }

    /// Each maze's text, a byte for each tile.
    fn maze_cells(&self) -> Vec<u8> {
        self.mazes.iter().flat_map(|maze| maze.rows().concat().into_bytes()).collect()
    }
}

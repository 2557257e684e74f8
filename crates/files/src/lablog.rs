//! The Yang lab's Pac-Man tables, in their 2018 and 2019 layouts, and with a row for every frame.
//!
//! A log has frame numbers and no times, so its trials are laid end to end on one clock:
//!
//! ```text
//! t = trial_start + number / FRAME_RATE_HZ
//! ```
//!
//! The first trial starts at 0. Each later one starts so that its first row comes `BETWEEN_TRIALS_S` after the row
//! before it.

pub(crate) mod board;
mod cells;
pub(crate) mod panel;
mod settings;

use std::collections::HashSet;
use std::io::Read;
use std::sync::Arc;

use anyhow::{Context, Result};
use pacman::{Board, FRAME_RATE_HZ, Frame, Maze, Sprites, Tile};
use units::{GameTime, Label, Pixel};

use self::board::{Boards, keep_ghosts_in_house};
use self::cells::{GhostColumns, PixelColumns};
pub use self::settings::Settings;
use super::session::warn_once;
use super::table::{Column, Table};

/// The frames from one row to the next, in which Pac-Man crosses a tile.
const STEP_FRAMES: i64 = 25;
pub(crate) const BETWEEN_TRIALS_S: f64 = 1.0;

pub struct Row {
    /// In a table.
    pub line: Option<u64>,
    /// Its sprites are in the pixels of the task's panel, until [`crate::session::Log`] has put them on the screen.
    pub frame: Frame,
    pub gaze: Option<RowGaze>,
    /// The frame's number within its trial.
    pub number: i64,
    /// That of the row's own board, if it has one.
    pub maze: Option<Arc<Maze>>,
}

impl Row {
    /// Where a user finds it.
    pub fn place(&self) -> String {
        match self.line {
            Some(line) => format!("line {line}"),
            None => format!("life {}, frame {}", self.frame.trial, self.number),
        }
    }
}

#[derive(Clone, Copy)]
pub struct RowGaze {
    /// After the frame, so that a prediction never sees its own row's gaze.
    pub t: GameTime,
    /// `None` where the tracker lost the eye.
    pub at: Option<GazeAt>,
    pub pupil: Option<f64>,
}

#[derive(Clone, Copy)]
pub enum GazeAt {
    Tile(Tile),
    /// In the tracker's pixels, which are the screen's or the panel's.
    Tracker(Pixel),
}

struct Columns {
    trial: Column,
    number: Column,
    pacman: Column,
    ghosts: [GhostColumns; 2],
    pellets: Column,
    energizers: Column,
    fruit: Column,
    fruit_kind: Column,
    /// Pac-Man's and the ghosts'.
    sprites: [Option<PixelColumns>; 3],
    map: Option<Column>,
    tracker_gaze: Option<PixelColumns>,
    gaze: Option<Column>,
    pupil: Option<Column>,
    joystick: Option<Column>,
}

impl Columns {
    fn find(table: &Table) -> Result<Self> {
        Ok(Self {
            trial: table.column(&["file", "DayTrial"])?,
            number: table.column(&["origin_index", "Step"])?,
            pacman: table.column(&["pacmanPos"])?,
            ghosts: [
                GhostColumns::find(table, "ghost1Pos", "ifscared1")?,
                GhostColumns::find(table, "ghost2Pos", "ifscared2")?,
            ],
            pellets: table.column(&["beans"])?,
            energizers: table.column(&["energizers"])?,
            fruit: table.column(&["fruitPos"])?,
            fruit_kind: table.column(&["fruitType", "Reward"])?,
            sprites: [
                PixelColumns::find(table, "ppX", "ppY")?,
                PixelColumns::find(table, "g1pX", "g1pY")?,
                PixelColumns::find(table, "g2pX", "g2pY")?,
            ],
            map: table.optional(&["Map"])?,
            tracker_gaze: PixelColumns::find(table, "elX", "elY")?,
            gaze: table.optional(&["pos"])?,
            pupil: table.optional(&["eye_size"])?,
            joystick: table.optional(&["handler", "JoyStick"])?,
        })
    }
}

/// Reads a log a row at a time.
pub struct LabLog {
    table: Table,
    columns: Columns,
    boards: Boards,
    /// A row waits here until the next one shows how long its step was.
    held: Option<Row>,
    trial_start: GameTime,
    finished_trials: HashSet<Label>,
}

impl LabLog {
    pub fn new(source: Box<dyn Read>) -> Result<Self> {
        let table = Table::new(source, &["pacmanPos"])?;
        let columns = Columns::find(&table)?;
        let mut log = Self {
            table,
            columns,
            boards: Boards::default(),
            held: None,
            trial_start: GameTime(0.0),
            finished_trials: HashSet::new(),
        };
        let first_row = log.read_row(None)?.context("the log has a header but no rows")?;
        log.held = Some(first_row);
        Ok(log)
    }

    fn read_row(&mut self, previous: Option<&Row>) -> Result<Option<Row>> {
        if !self.table.advance()? {
            return Ok(None);
        }
        let name = self.table.required(self.columns.trial, cells::owned_text)?;
        let number = self.table.required(self.columns.number, Table::whole)?;
        let game = game_of(&name);
        let trial = Label::Text(name);
        self.check_order(previous, &trial, number)?;

        let since_trial_start_s = number as f64 / FRAME_RATE_HZ;
        if let Some(previous) = previous
            && previous.frame.trial != trial
        {
            self.finished_trials.insert(previous.frame.trial.clone());
            self.trial_start = previous.frame.t + (BETWEEN_TRIALS_S - since_trial_start_s);
        }
        let t = self.trial_start + since_trial_start_s;
        let seq = previous.map_or(0, |previous| previous.frame.seq + 1);
        let joystick = match self.columns.joystick {
            Some(column) => cells::joystick(&self.table, column)?,
            None => None,
        };
        let maze_before = previous.filter(|row| row.frame.trial == trial).and_then(|row| row.maze.clone());
        let maze = self.maze().or(maze_before);
        let mut board = self.board()?;
        if let Some(maze) = &maze {
            keep_ghosts_in_house(&mut board, maze);
        }
        let frame = Frame { game: Some(game), joystick, sprites: self.sprites()?, ..Frame::new(seq, t, trial, board) };
        Ok(Some(Row { line: Some(self.table.line()), frame, gaze: self.gaze(t, number)?, number, maze }))
    }

    /// `None` where `Map` is empty. A column that holds no boards is left out, since `--maze` can stand in for it.
    fn maze(&mut self) -> Option<Arc<Maze>> {
        let column = self.columns.map?;
        // Python prints a board that is in a list with brackets and quotes.
        let symbols = self.table.text(column).ok()??.trim_matches(['[', ']', '\'', '"']);
        match self.boards.read(symbols.as_bytes()) {
            Ok((maze, _food)) => Some(maze),
            Err(error) => {
                let line = self.table.line();
                warn_once(format!("line {line}, column Map: {error:#}; the column is left out from there on"));
                self.columns.map = None;
                None
            }
        }
    }

    fn sprites(&self) -> Result<Sprites> {
        let read = |columns: Option<PixelColumns>| columns.map_or(Ok(None), |columns| columns.read(&self.table));
        let [pacman, first_ghost, second_ghost] = self.columns.sprites;
        let ghosts_px = [read(first_ghost)?, read(second_ghost)?];
        Ok(Sprites { pacman_px: read(pacman)?, ghosts_px, ..Sprites::default() })
    }

    fn check_order(&self, previous: Option<&Row>, trial: &Label, number: i64) -> Result<()> {
        if self.finished_trials.contains(trial) {
            let problem = "is a trial that has ended: sort the rows by trial, then by frame";
            return Err(self.table.fault(self.columns.trial, problem));
        }
        if let Some(previous) = previous
            && previous.frame.trial == *trial
            && number <= previous.number
        {
            let problem =
                format!("does not come after frame {}: the rows are repeated or out of order", previous.number);
            return Err(self.table.fault(self.columns.number, &problem));
        }
        Ok(())
    }

    fn board(&self) -> Result<Board> {
        let Self { table, columns, .. } = self;
        let fruit = cells::fruit(table, columns.fruit, columns.fruit_kind)?;
        let fruit_tile = fruit.map(|fruit| fruit.tile);
        let energizers = cells::grid_tiles(table, columns.energizers)?;
        // The 2019 layout lists the energizers and the fruit among the pellets as well.
        let mut pellets = cells::grid_tiles(table, columns.pellets)?;
        pellets.retain(|&tile| !energizers.contains(&tile) && Some(tile) != fruit_tile);
        let ghosts = [cells::ghost(table, columns.ghosts[0])?, cells::ghost(table, columns.ghosts[1])?];
        let pacman = table.required(columns.pacman, cells::actor)?;
        Ok(Board { pacman, ghosts, pellets, energizers, fruit })
    }

    fn gaze(&self, frame_t: GameTime, number: i64) -> Result<Option<RowGaze>> {
        let (t, at) = if let Some(columns) = self.columns.tracker_gaze {
            // It is the mean from this frame to the next, and so is known only when the next begins.
            let frame_end = self.trial_start + (number + 1) as f64 / FRAME_RATE_HZ;
            (frame_end, cells::tracker_gaze(&self.table, columns)?.map(GazeAt::Tracker))
        } else if let Some(column) = self.columns.gaze {
            let step_s = STEP_FRAMES as f64 / FRAME_RATE_HZ;
            (frame_t + step_s / 2.0, cells::gaze(&self.table, column)?.map(GazeAt::Tile))
        } else {
            return Ok(None);
        };
        let pupil = match self.columns.pupil {
            Some(column) => self.table.number(column)?,
            None => None,
        };
        Ok(Some(RowGaze { t, at, pupil }))
    }
}

impl Iterator for LabLog {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        let mut row = self.held.take()?;
        self.held = match self.read_row(Some(&row)) {
            Ok(next) => next,
            Err(error) => return Some(Err(error)),
        };
        // After a step that is shorter than usual, gaze must still come before the next frame.
        if let Some(next) = &self.held
            && let Some(gaze) = &mut row.gaze
            && self.columns.tracker_gaze.is_none()
            && next.frame.trial == row.frame.trial
            && next.number - row.number < STEP_FRAMES
        {
            let step_s = next.frame.t - row.frame.t;
            gaze.t = row.frame.t + step_s / 2.0;
        }
        Some(Ok(row))
    }
}

/// A trial is named `game-trial-monkey-date…`, and its game is that without the trial.
pub(crate) fn game_of(trial: &str) -> Label {
    let parts: Vec<&str> = trial.splitn(3, '-').collect();
    let game = match parts[..] {
        [game, _, rest] => format!("{game}-{rest}"),
        [game, _] => game.to_owned(),
        _ => trial.to_owned(),
    };
    Label::Text(game)
}

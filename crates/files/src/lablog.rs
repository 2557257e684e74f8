//! The Yang lab's Pac-Man tables, in their 2018 and 2019 layouts.
//!
//! A log has frame numbers and no times, so its trials are laid end to end on one clock:
//!
//! ```text
//! t = trial_start + number / FRAME_RATE_HZ
//! ```
//!
//! The first trial starts at 0. Each later one starts so that its first row comes `BETWEEN_TRIALS_S` after the row
//! before it.

mod cells;

use std::collections::HashSet;
use std::io::Read;

use anyhow::{Context, Result};
use pacman::{Board, FRAME_RATE_HZ, Frame, Tile};
use units::{GameTime, Label};

use self::cells::GhostColumns;
use super::table::{Column, Table};

/// The frames from one row to the next, in which Pac-Man crosses a tile.
const STEP_FRAMES: i64 = 25;
const BETWEEN_TRIALS_S: f64 = 1.0;

pub struct Row {
    pub line: u64,
    pub frame: Frame,
    pub gaze: Option<RowGaze>,
    /// The frame's number within its trial.
    pub number: i64,
}

pub struct RowGaze {
    /// Half a step after the frame, so that a prediction never sees its own row's gaze.
    pub t: GameTime,
    /// `None` where the tracker lost the eye.
    pub tile: Option<Tile>,
    pub pupil: Option<f64>,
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
    /// A row waits here until the next one shows how long its step was.
    held: Option<Row>,
    trial_start: GameTime,
    finished_trials: HashSet<Label>,
}

impl LabLog {
    pub fn new(source: Box<dyn Read>) -> Result<Self> {
        let table = Table::new(source, &["pacmanPos"])?;
        let columns = Columns::find(&table)?;
        let mut log = Self { table, columns, held: None, trial_start: GameTime(0.0), finished_trials: HashSet::new() };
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
        let frame = Frame { game: Some(game), joystick, ..Frame::new(seq, t, trial, self.board()?) };
        Ok(Some(Row { line: self.table.line(), frame, gaze: self.gaze(t)?, number }))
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

    fn gaze(&self, frame_t: GameTime) -> Result<Option<RowGaze>> {
        let Some(column) = self.columns.gaze else { return Ok(None) };
        let tile = cells::gaze(&self.table, column)?;
        let pupil = match self.columns.pupil {
            Some(column) => self.table.number(column)?,
            None => None,
        };
        let step_s = STEP_FRAMES as f64 / FRAME_RATE_HZ;
        Ok(Some(RowGaze { t: frame_t + step_s / 2.0, tile, pupil }))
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
fn game_of(trial: &str) -> Label {
    let parts: Vec<&str> = trial.splitn(3, '-').collect();
    let game = match parts[..] {
        [game, _, rest] => format!("{game}-{rest}"),
        [game, _] => game.to_owned(),
        _ => trial.to_owned(),
    };
    Label::Text(game)
}

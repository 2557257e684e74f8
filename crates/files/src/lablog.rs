//! The Yang lab's Pac-Man tables, in their 2018 and 2019 layouts.

use std::collections::HashSet;
use std::io::Read;

use anyhow::{Context, Result};
use pacman::{Board, Frame, Fruit, FruitKind, Ghost, GhostMode, Tile};
use units::{GameTime, Label};

use super::table::{Column, Table};

const FRAME_RATE: f64 = 60.0;
/// The frames from one row to the next, in which Pac-Man crosses a tile.
const STEP: i64 = 25;
const SECONDS_BETWEEN_TRIALS: f64 = 1.0;
/// Our tile (0, 0) on the lab's 1-based 28×36 grid.
const LAB_ORIGIN: Tile = Tile::new(1, 3);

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
    ghosts: [(Column, Column); 2],
    pellets: Column,
    energizers: Column,
    fruit: Column,
    fruit_kind: Column,
    gaze: Option<Column>,
    pupil: Option<Column>,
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
        let ghost = |tile, mode| anyhow::Ok((table.column(&[tile])?, table.column(&[mode])?));
        let columns = Columns {
            trial: table.column(&["file", "DayTrial"])?,
            number: table.column(&["origin_index", "Step"])?,
            pacman: table.column(&["pacmanPos"])?,
            ghosts: [ghost("ghost1Pos", "ifscared1")?, ghost("ghost2Pos", "ifscared2")?],
            pellets: table.column(&["beans"])?,
            energizers: table.column(&["energizers"])?,
            fruit: table.column(&["fruitPos"])?,
            fruit_kind: table.column(&["fruitType", "Reward"])?,
            gaze: table.optional(&["pos"])?,
            pupil: table.optional(&["eye_size"])?,
        };
        let mut log = Self { table, columns, held: None, trial_start: GameTime(0.0), finished_trials: HashSet::new() };
        log.held = Some(log.read_row(None)?.context("the log has a header but no rows")?);
        Ok(log)
    }

    fn read_row(&mut self, previous: Option<&Row>) -> Result<Option<Row>> {
        if !self.table.advance()? {
            return Ok(None);
        }
        let (table, columns) = (&self.table, &self.columns);
        let name = table.required(columns.trial, |table, column| Ok(table.text(column)?.map(str::to_owned)))?;
        let number = table.required(columns.number, Table::whole)?;
        let (game, trial) = (game_of(&name), Label::Text(name));
        match previous {
            _ if self.finished_trials.contains(&trial) => {
                return Err(
                    table.fault(columns.trial, "is a trial that has ended: sort the rows by trial, then by frame")
                );
            }
            Some(previous) if previous.frame.trial != trial => {
                self.finished_trials.insert(previous.frame.trial.clone());
                self.trial_start = previous.frame.t + (SECONDS_BETWEEN_TRIALS - number as f64 / FRAME_RATE);
            }
            Some(previous) if number <= previous.number => {
                let problem =
                    format!("does not come after frame {}: the rows are repeated or out of order", previous.number);
                return Err(table.fault(columns.number, &problem));
            }
            _ => {}
        }
        let t = self.trial_start + number as f64 / FRAME_RATE;
        let seq = previous.map_or(0, |previous| previous.frame.seq + 1);
        let frame = Frame { game: Some(game), ..Frame::new(seq, t, trial, self.board()?) };
        Ok(Some(Row { line: table.line(), frame, gaze: self.gaze(t)?, number }))
    }

    fn board(&self) -> Result<Board> {
        let (table, columns) = (&self.table, &self.columns);
        let fruit = match tiles(table, columns.fruit, on_grid)?[..] {
            [] => None,
            [tile] => Some(Fruit { tile, kind: fruit_kind(table, columns.fruit_kind)? }),
            _ => return Err(table.fault(columns.fruit, "holds more than one tile")),
        };
        let energizers = tiles(table, columns.energizers, on_grid)?;
        // The 2019 layout lists the energizers and the fruit among the pellets as well.
        let mut pellets = tiles(table, columns.pellets, on_grid)?;
        pellets.retain(|tile| !energizers.contains(tile) && fruit.is_none_or(|fruit| fruit.tile != *tile));
        let ghosts = [ghost(table, columns.ghosts[0])?, ghost(table, columns.ghosts[1])?];
        Ok(Board { pacman: table.required(columns.pacman, actor)?, ghosts, pellets, energizers, fruit })
    }

    fn gaze(&self, frame_t: GameTime) -> Result<Option<RowGaze>> {
        let Some(column) = self.columns.gaze else { return Ok(None) };
        let lost = from_lab(0, 0);
        Ok(Some(RowGaze {
            t: frame_t + STEP as f64 / FRAME_RATE / 2.0,
            tile: one_tile(&self.table, column, |_| true)?.filter(|&tile| tile != lost),
            pupil: self.columns.pupil.map(|column| self.table.number(column)).transpose()?.flatten(),
        }))
    }
}

impl Iterator for LabLog {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        let mut row = self.held.take()?;
        Some(self.read_row(Some(&row)).map(|next| {
            self.held = next;
            if let (Some(next), Some(gaze)) = (&self.held, &mut row.gaze)
                && next.frame.trial == row.frame.trial
                && next.number - row.number < STEP
            {
                gaze.t = row.frame.t + (next.frame.t - row.frame.t) / 2.0;
            }
            row
        }))
    }
}

/// A trial is named `game-trial-monkey-date…`, and its game is that without the trial.
fn game_of(trial: &str) -> Label {
    Label::Text(match trial.splitn(3, '-').collect::<Vec<_>>()[..] {
        [game, _, rest] => format!("{game}-{rest}"),
        [game, _] => game.to_owned(),
        _ => trial.to_owned(),
    })
}

fn from_lab(x: i16, y: i16) -> Tile {
    Tile::new(x.saturating_sub(LAB_ORIGIN.x), y.saturating_sub(LAB_ORIGIN.y))
}

fn on_grid(tile: Tile) -> bool {
    tile.index().is_some()
}

/// Reads `(x, y)` or a list of them, as Python prints either, with or without NumPy's type names.
fn parse_tiles(text: &str) -> Option<Vec<Tile>> {
    let closed = |open, close| text.matches(open).count() == text.matches(close).count();
    let words = text.split(|c: char| "()[],".contains(c) || c.is_whitespace());
    let numbers: Vec<i16> = (words.filter(|word| !word.is_empty() && !word.starts_with("np.")))
        .map(|word| word.parse::<f64>().ok().filter(|number| number.fract() == 0.0).map(|number| number as i16))
        .collect::<Option<_>>()?;
    let (pairs, odd) = numbers.as_chunks();
    (odd.is_empty() && closed('(', ')') && closed('[', ']'))
        .then(|| pairs.iter().map(|&[x, y]| from_lab(x, y)).collect())
}

fn tiles(table: &Table, column: Column, allowed: fn(Tile) -> bool) -> Result<Vec<Tile>> {
    let tiles = table.parsed(column, "a tile such as (14, 27), or a list of them", parse_tiles)?.unwrap_or_default();
    if !tiles.iter().copied().all(allowed) {
        return Err(table.fault(column, "lies outside the maze"));
    }
    Ok(tiles)
}

fn one_tile(table: &Table, column: Column, allowed: fn(Tile) -> bool) -> Result<Option<Tile>> {
    match tiles(table, column, allowed)?[..] {
        [_, _, ..] => Err(table.fault(column, "holds more than one tile")),
        ref tile => Ok(tile.first().copied()),
    }
}

fn actor(table: &Table, column: Column) -> Result<Option<Tile>> {
    one_tile(table, column, Tile::is_within_reach)
}

fn ghost(table: &Table, (tile, mode): (Column, Column)) -> Result<Option<Ghost>> {
    let Some(tile) = actor(table, tile)? else { return Ok(None) };
    let mode = match table.required(mode, Table::whole)? {
        1 | 2 => GhostMode::Normal,
        3 => GhostMode::Beaten,
        4 => GhostMode::Scared,
        5 => GhostMode::Flashing,
        _ => return Err(table.fault(mode, "is not a ghost mode from 1 to 5")),
    };
    Ok(Some(Ghost { tile, mode }))
}

fn fruit_kind(table: &Table, column: Column) -> Result<FruitKind> {
    Ok(match table.required(column, Table::whole)? {
        3 => FruitKind::Cherry,
        4 => FruitKind::Strawberry,
        5 => FruitKind::Orange,
        6 => FruitKind::Apple,
        7 => FruitKind::Melon,
        _ => return Err(table.fault(column, "is not a fruit from 3 to 7")),
    })
}

//! One life of the lab's task, frame by frame.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use pacman::{Board, Direction, FRAME_RATE_HZ, Frame, Ghost, GhostMode, PELLET_DROPS, Phase, Sprites, Tile};
use units::{GameTime, Label, Pixel};

use super::Entry;
use super::fields::{Fields, Series};
use crate::lablog::Row;
use crate::lablog::board::{Boards, from_lab, keep_ghosts_in_house};
use crate::mat_reader::{MatFile, Matrix};
use crate::session::warn_once;
use crate::text;

/// The codes of `result`. The others are for a subject who did not move, and for quitting.
const WON: f64 = 0.0;
const DIED_OR_PAUSED: f64 = 1.0;

/// Pac-Man, in row 0, or the ghosts.
struct Actors {
    tile_x: Series,
    tile_y: Series,
    pixel_x: Series,
    pixel_y: Series,
}

impl Actors {
    fn read(fields: &Fields, name: &str) -> Result<Self> {
        Ok(Self {
            tile_x: fields.required(&format!("{name}.tile_x"))?,
            tile_y: fields.required(&format!("{name}.tile_y"))?,
            pixel_x: fields.optional(&format!("{name}.pixel_x"))?,
            pixel_y: fields.optional(&format!("{name}.pixel_y"))?,
        })
    }

    /// `None` for a ghost that is not in the game: its row is absent or `Inf`.
    fn tile(&self, row: usize, frame: usize) -> Result<Option<Tile>> {
        let x = self.tile_x.row_at(row, frame);
        let y = self.tile_y.row_at(row, frame);
        if !x.is_finite() || !y.is_finite() {
            return Ok(None);
        }
        let tile = from_lab(x as i16, y as i16);
        ensure!(x.fract() == 0.0 && y.fract() == 0.0 && tile.is_within_reach(), "({x}, {y}) is no tile of the maze");
        Ok(Some(tile))
    }

    fn panel_px(&self, row: usize, frame: usize) -> Option<Pixel> {
        let x_px = self.pixel_x.row_at(row, frame);
        let y_px = self.pixel_y.row_at(row, frame);
        (x_px.is_finite() && y_px.is_finite()).then_some(Pixel(x_px, y_px))
    }
}

/// All are counted in frames, but for `flashes`.
struct Energizer {
    count: Series,
    duration: Series,
    flashes: Series,
    flash_interval: Series,
    points_frames_left: Series,
}

impl Energizer {
    fn read(fields: &Fields) -> Result<Self> {
        Ok(Self {
            count: fields.required("energizer.count")?,
            duration: fields.required("energizer.duration")?,
            flashes: fields.required("energizer.flashes")?,
            flash_interval: fields.required("energizer.flashInterval")?,
            points_frames_left: fields.required("energizer.pointsFramesLeft")?,
        })
    }

    /// floor((duration − count) / flashInterval) ≤ 2·flashes − 1
    fn is_flashing(&self, frame: usize) -> bool {
        let frames_left = self.duration.at(frame) - self.count.at(frame);
        let intervals_left = (frames_left / self.flash_interval.at(frame)).floor();
        intervals_left <= 2.0 * self.flashes.at(frame) - 1.0
    }
}

pub struct Life {
    entry: Entry,
    /// What an error starts with.
    unreadable: String,
    /// The next one to be read, from 0.
    frame: usize,
    flips_s: Vec<f64>,
    symbols: Matrix<u8>,
    boards: Boards,
    pacman: Actors,
    ghosts: Actors,
    modes: Series,
    scared: Series,
    energizer: Energizer,
    joystick: Vec<(Direction, Series)>,
    /// In valve frames or pump pulses: the sum so far, and what one pellet gives.
    reward: Series,
    pellet_reward: Series,
    /// A file of one life has none.
    result: Option<f64>,
}

impl Life {
    /// `None` if it has no frames.
    pub fn read(mat: &MatFile, entry: Entry, path: &Path) -> Result<Option<Self>> {
        let mut fields = Fields { mat, place: &entry.place, frames: 0 };
        let is_blank = mat.names(&entry.place)?.is_empty();
        if !is_blank {
            fields.frames = fields.matrix("pacMan.tile_x", drop)?.values.len();
        }
        if fields.frames == 0 {
            warn_once(format!("{}: {} has no frames, and is left out", path.display(), entry.place));
            return Ok(None);
        }
        let symbols = fields.matrix("gameMap.currentTiles", |code| code as u8)?;
        fields.check_columns("gameMap.currentTiles", symbols.columns())?;
        let mut joystick = Vec::new();
        for direction in Direction::ALL {
            joystick.push((direction, fields.optional(&format!("direction.{direction}"))?));
        }
        let result = mat.matrix(&format!("{}_info.result", entry.place), |code| code)?;
        Ok(Some(Self {
            unreadable: text::cannot_read(path),
            frame: 0,
            flips_s: flip_times(&fields, path)?,
            symbols,
            boards: Boards::default(),
            pacman: Actors::read(&fields, "pacMan")?,
            ghosts: Actors::read(&fields, "ghosts")?,
            modes: fields.required("ghosts.mode")?,
            scared: fields.required("ghosts.scared")?,
            energizer: Energizer::read(&fields)?,
            joystick,
            reward: fields.optional("rewd.reward")?,
            pellet_reward: fields.optional("rewd.magdot")?,
            result: result.and_then(|result| result.values.first().copied()),
            entry,
        }))
    }

    pub fn start(&self) -> GameTime {
        GameTime(self.flips_s[0])
    }

    pub fn next_row(&mut self, seq: u64) -> Result<Option<Row>> {
        if self.frame == self.flips_s.len() {
            return Ok(None);
        }
        let row = self.row(seq, self.frame);
        self.frame += 1;
        row.map(Some).with_context(|| format!("{}: {}, frame {}", self.unreadable, self.entry.place, self.frame))
    }

    fn row(&mut self, seq: u64, frame: usize) -> Result<Row> {
        let symbols = self.symbols.column(frame.min(self.symbols.columns() - 1));
        let (maze, mut board) = self.boards.read(symbols)?;
        board.pacman = self.pacman.tile(0, frame)?.context("Pac-Man has no tile")?;
        board.ghosts = [self.ghost(0, frame)?, self.ghost(1, frame)?];
        keep_ghosts_in_house(&mut board, &maze);

        let ghosts_px = [0, 1].map(|row| board.ghosts[row].and(self.ghosts.panel_px(row, frame)));
        let trial = Label::Text(self.entry.trial.clone());
        let number = frame as i64 + 1;
        let frame = Frame {
            game: Some(self.entry.game.clone()),
            sprites: Sprites { pacman_px: self.pacman.panel_px(0, frame), ghosts_px, ..Sprites::default() },
            joystick: self.pushed(frame),
            phase: self.phase(frame, &board),
            juice: self.juice_drops(frame),
            ..Frame::new(seq, GameTime(self.flips_s[frame]), trial, board)
        };
        Ok(Row { line: None, frame, gaze: None, number, maze: Some(maze) })
    }

    /// The task's modes are 0 outside, 1 eaten, 2 going home, 3 entering it, 4 pacing there and 5 leaving it.
    fn ghost(&self, row: usize, frame: usize) -> Result<Option<Ghost>> {
        let Some(tile) = self.ghosts.tile(row, frame)? else { return Ok(None) };
        let code = self.modes.row_at(row, frame);
        ensure!((0.0..=5.0).contains(&code), "{code} is not one of the task's ghost modes, 0 to 5");
        let is_scared = self.scared.row_at(row, frame) > 0.0;
        let mode = if (1.0..=3.0).contains(&code) {
            GhostMode::Beaten
        } else if !is_scared {
            GhostMode::Normal
        } else if self.energizer.is_flashing(frame) {
            GhostMode::Flashing
        } else {
            GhostMode::Scared
        };
        Ok(Some(Ghost { tile, mode }))
    }

    /// A joystick that is pushed two ways at once shows no direction.
    fn pushed(&self, frame: usize) -> Option<Direction> {
        let mut pushed = self.joystick.iter().filter(|(_, series)| series.at(frame) > 0.0);
        let &(direction, _) = pushed.next()?;
        pushed.next().is_none().then_some(direction)
    }

    /// drops = PELLET_DROPS · reward / magdot
    fn juice_drops(&self, frame: usize) -> Option<f64> {
        // One scale serves the whole life, since the reward is a sum.
        let drops = PELLET_DROPS * self.reward.at(frame) / self.pellet_reward.at(0);
        drops.is_finite().then_some(drops)
    }

    fn phase(&self, frame: usize, board: &Board) -> Phase {
        if frame + 1 == self.flips_s.len() {
            ending(self.result, board)
        } else if self.energizer.points_frames_left.at(frame) > 0.0 {
            Phase::Frozen
        } else {
            Phase::Playing
        }
    }
}

/// The task gives a death and a pause one code, and gives a file of one life none. The last board tells them apart.
fn ending(result: Option<f64>, board: &Board) -> Phase {
    let is_cleared = board.pellets.is_empty() && board.energizers.is_empty();
    let touches_pacman = |tile: Tile| (tile.x - board.pacman.x).abs() <= 1 && (tile.y - board.pacman.y).abs() <= 1;
    let is_caught =
        board.ghosts.iter().flatten().any(|ghost| ghost.mode == GhostMode::Normal && touches_pacman(ghost.tile));
    match result {
        Some(WON) => Phase::Won,
        None if is_cleared => Phase::Won,
        Some(DIED_OR_PAUSED) | None if is_caught => Phase::Died,
        _ => Phase::Aborted,
    }
}

/// When each frame was shown. The first and the last are saved outside the trial's loop, and may have no flip of their
/// own. They are then put one refresh from their neighbours.
fn flip_times(fields: &Fields, path: &Path) -> Result<Vec<f64>> {
    let stated_refresh_s = fields.optional("time.ifi")?.at(0);
    let refresh_s = if stated_refresh_s > 0.0 { stated_refresh_s } else { 1.0 / FRAME_RATE_HZ };
    let vbl = fields.optional("time.vbl")?;
    let mut flips_s: Vec<f64> = (0..fields.frames).map(|frame| vbl.at(frame)).collect();
    if !flips_s.iter().any(|&flip_s| flip_s > 0.0) {
        warn_once(format!("{} has no flip times in time.vbl, so its frames are spaced evenly", path.display()));
        return Ok((0..fields.frames).map(|frame| frame as f64 * refresh_s).collect());
    }
    if let [first_s, second_s, ..] = &mut flips_s[..] {
        let is_flip = *first_s > 0.0 && first_s < second_s;
        if !is_flip && *second_s > 0.0 {
            *first_s = *second_s - refresh_s;
        }
    }
    if let [.., before_s, last_s] = &mut flips_s[..] {
        let is_flip = last_s > before_s;
        if !is_flip {
            *last_s = *before_s + refresh_s;
        }
    }
    let mut before_s = f64::NEG_INFINITY;
    for (number, &flip_s) in (1..).zip(&flips_s) {
        let place = fields.place;
        ensure!(flip_s.is_finite() && flip_s > before_s, "{place}.time.vbl does not rise at frame {number}");
        before_s = flip_s;
    }
    Ok(flips_s)
}

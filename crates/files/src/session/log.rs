//! A lab log, which is a table or the task's own files, as steps, and the mazes that it is played in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use gaze::{Batch, RawSample, Screen};
use pacman::{Frame, Maze, Tile};
use predictor::{Input, Settings};
use units::{Arrival, Pixel};
use wire::Message;

use super::step::{Step, Steps};
use super::warn_once;
use crate::game_files::{GameFiles, is_game_files};
use crate::lablog::panel::{self, GazePixels, Looks};
use crate::lablog::{self, GazeAt, LabLog, Row};
use crate::text;

pub type Rows = Box<dyn Iterator<Item = Result<Row>>>;

/// How a lab log's maze is chosen, if it has no boards of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum LogMaze {
    /// The settings' own.
    Default,
    /// For commands that take logs from several years at once.
    FirstThatFits,
}

/// A lab log's rows as they are written, with the file named in each error.
pub fn log_rows(path: &Path, lab: &lablog::Settings) -> Result<Rows> {
    if is_game_files(path) {
        return Ok(Box::new(GameFiles::open(lab.files_of(path)?)?));
    }
    let unreadable = text::cannot_read(path);
    let log = LabLog::new(text::open(path)?).context(unreadable.clone())?;
    Ok(Box::new(log.map(move |row| row.with_context(|| unreadable.clone()))))
}

pub fn is_lab_log(path: &Path) -> bool {
    log_rows(path, &lablog::Settings::default()).is_ok()
}

/// A lab log that has been read through once, and is ready to be played.
#[derive(Clone)]
pub struct Log {
    pub path: PathBuf,
    lab: lablog::Settings,
    screen: Screen,
    gaze_pixels: GazePixels,
    /// Those of its own boards, by name.
    mazes: BTreeMap<String, Arc<Maze>>,
}

impl Log {
    /// Refuses a log with a row that is unreadable or does not fit its maze. Gives `settings` the log's mazes.
    pub fn open(path: &Path, lab: &lablog::Settings, settings: &mut Settings, choice: LogMaze) -> Result<Self> {
        let mut own = OwnMazes::default();
        let mut fits = Fits::new(settings);
        let mut looks = Looks::default();
        for row in log_rows(path, lab)? {
            let row = row?;
            match &row.maze {
                Some(maze) => own.add(&row, maze, path, settings)?,
                None => fits.add(&row),
            }
            if let Some(GazeAt::Tracker(at)) = row.gaze.and_then(|gaze| gaze.at) {
                looks.0.push((at, row.frame.board.pacman));
            }
        }
        if fits.rows > 0 {
            settings.maze = fits.choose(path, &settings.maze, choice)?;
        } else if let Some((name, _)) = own.frames.iter().max_by_key(|&(_, frames)| frames) {
            settings.maze = name.clone();
        }
        settings.mazes.extend(own.mazes.clone());
        if let Some(stray) = own.stray {
            warn_once(format!("{}: {stray}", path.display()));
        }
        let (gaze_pixels, warning) = looks.choose(lab.gaze_pixels, settings.screen);
        if let Some(warning) = warning {
            warn_once(format!("{}: {warning}", path.display()));
        }
        Ok(Self { path: path.into(), lab: lab.clone(), screen: settings.screen, gaze_pixels, mazes: own.mazes })
    }

    /// Whether its times are the screen's own, and not a count of frames.
    pub fn has_flip_times(&self) -> bool {
        is_game_files(&self.path)
    }

    /// Its rows, each frame with its maze's name and with its sprites on the screen.
    pub fn rows(&self) -> Result<Rows> {
        let log = self.clone();
        let rows = log_rows(&self.path, &self.lab)?.map(move |row| {
            let mut row = row?;
            row.frame.maze = row.maze.as_ref().and_then(|maze| name_among(&log.mazes, maze));
            log.put_sprites_on_screen(&mut row.frame);
            Ok(row)
        });
        Ok(Box::new(rows))
    }

    fn put_sprites_on_screen(&self, Frame { board, sprites, .. }: &mut Frame) {
        let on_screen = |panel_px: Option<Pixel>, tile: Option<Tile>| {
            let (panel_px, tile) = panel_px.zip(tile)?;
            if !panel::is_at(panel_px, tile) {
                let path = self.path.display();
                warn_once(format!("{path}: some actors' pixels are not the panel's at their tiles, and are left out"));
                return None;
            }
            Some(panel::on_screen(panel_px, self.screen))
        };
        sprites.pacman_px = on_screen(sprites.pacman_px, Some(board.pacman));
        for (ghost_px, ghost) in sprites.ghosts_px.iter_mut().zip(board.ghosts) {
            *ghost_px = on_screen(*ghost_px, ghost.map(|ghost| ghost.tile));
        }
    }

    /// Each row's frame and then its gaze, in game time, arriving as they are stamped.
    pub fn steps(self) -> Result<Steps> {
        let steps = self.rows()?.flat_map(move |row| match row {
            Ok(row) => self.row_steps(row),
            Err(error) => vec![Err(error)],
        });
        let finish = Step::Input(Arrival::default(), Input::Finish);
        Ok(Box::new(steps.chain([Ok(finish)])))
    }

    fn row_steps(&self, Row { frame, gaze, .. }: Row) -> Vec<Result<Step>> {
        let seq = frame.seq;
        let frame_step = Step::Input(Arrival::from_seconds(frame.t.0), Input::from(Message::Frame(frame)));
        let Some(gaze) = gaze else { return vec![Ok(frame_step)] };

        let at = gaze.at.map(|at| match at {
            GazeAt::Tile(tile) => self.screen.pixel(tile.centre()),
            GazeAt::Tracker(at) => self.gaze_pixels.on_screen(at, self.screen),
        });
        let sample = RawSample { t: gaze.t.0, at, pupil: gaze.pupil };
        let batch = Batch { samples: vec![sample], seq: Some(seq), in_game_time: true };
        let gaze_step = Step::Input(Arrival::from_seconds(gaze.t.0), Input::from(Message::Gaze(batch)));
        vec![Ok(frame_step), Ok(gaze_step)]
    }
}

fn name_among(mazes: &BTreeMap<String, Arc<Maze>>, maze: &Arc<Maze>) -> Option<String> {
    mazes.iter().find(|&(_, known)| known == maze).map(|(name, _)| name.clone())
}

/// The name of a maze that a board gave: that of the same one among `known`, or else one made from its walls.
pub fn maze_name(known: &BTreeMap<String, Arc<Maze>>, maze: &Arc<Maze>) -> String {
    name_among(known, maze).unwrap_or_else(|| format!("lab-{:08x}", crc32fast::hash(maze.rows().concat().as_bytes())))
}

/// The mazes of a log's own boards.
#[derive(Default)]
struct OwnMazes {
    mazes: BTreeMap<String, Arc<Maze>>,
    /// How many frames each has.
    frames: BTreeMap<String, u64>,
    stray: Option<String>,
}

impl OwnMazes {
    fn add(&mut self, row: &Row, maze: &Arc<Maze>, path: &Path, settings: &Settings) -> Result<()> {
        let board = &row.frame.board;
        if let Err(error) = board.check_pacman(maze) {
            bail!("{} does not fit its own board: {}: {error}", path.display(), row.place());
        }
        if self.stray.is_none() {
            self.stray = board.stray(maze).map(|stray| format!("{}: {stray}", row.place()));
        }
        let name = name_among(&self.mazes, maze).unwrap_or_else(|| maze_name(&settings.mazes, maze));
        *self.frames.entry(name.clone()).or_default() += 1;
        self.mazes.entry(name).or_insert_with(|| Arc::clone(maze));
        Ok(())
    }
}

/// How the rows that have no board of their own fit each of the settings' mazes.
struct Fits {
    rows: u64,
    by_name: BTreeMap<String, Fit>,
}

struct Fit {
    maze: Arc<Maze>,
    first_misfit: Option<String>,
    first_stray: Option<String>,
}

impl Fits {
    fn new(settings: &Settings) -> Self {
        let untried = |maze: &Arc<Maze>| Fit { maze: Arc::clone(maze), first_misfit: None, first_stray: None };
        Self { rows: 0, by_name: settings.mazes.iter().map(|(name, maze)| (name.clone(), untried(maze))).collect() }
    }

    fn add(&mut self, row: &Row) {
        self.rows += 1;
        let board = &row.frame.board;
        for fit in self.by_name.values_mut().filter(|fit| fit.first_misfit.is_none()) {
            fit.first_misfit = board.check_pacman(&fit.maze).err().map(|error| format!("{}: {error}", row.place()));
            if fit.first_stray.is_none() {
                fit.first_stray = board.stray(&fit.maze).map(|stray| format!("{}: {stray}", row.place()));
            }
        }
    }

    fn choose(&self, path: &Path, default: &str, choice: LogMaze) -> Result<String> {
        let first_that_fits = self.by_name.iter().find(|(_, fit)| fit.first_misfit.is_none()).map(|(name, _)| name);
        let name = match (&self.by_name[default].first_misfit, first_that_fits) {
            (None, _) => default,
            (Some(_), Some(name)) if choice == LogMaze::FirstThatFits => name,
            (Some(misfit), other) => {
                let advice = other.map_or("give its maze with --maze".into(), |name| format!("it fits --maze {name}"));
                bail!("{} does not fit the maze {default:?}: {misfit}; {advice}", path.display());
            }
        };
        if let Some(stray) = &self.by_name[name].first_stray {
            warn_once(format!("{}: {stray}", path.display()));
        }
        Ok(name.to_owned())
    }
}

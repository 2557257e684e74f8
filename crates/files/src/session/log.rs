//! A lab log as steps, and whether it fits a maze.

use std::path::Path;

use anyhow::{Context, Result, bail};
use gaze::{Batch, RawSample, Screen};
use predictor::{Input, Settings};
use units::Arrival;
use wire::Message;

use super::step::{Step, Steps};
use crate::lablog::{LabLog, Row};
use crate::text;

/// A lab log's rows, with the file named in each error.
pub fn log_rows(path: &Path) -> Result<impl Iterator<Item = Result<Row>> + use<>> {
    let unreadable = text::cannot_read(path);
    let log = LabLog::new(text::open(path)?).context(unreadable.clone())?;
    Ok(log.map(move |row| row.with_context(|| unreadable.clone())))
}

/// Reads a whole log, and refuses it if any row is unreadable or does not fit the settings' maze.
pub fn check_log(path: &Path, settings: &Settings) -> Result<()> {
    let maze = &settings.mazes[&settings.maze];
    let mut fitting_mazes: Vec<_> = settings.mazes.iter().collect();
    let mut first_misfit = None;
    let mut first_stray = None;
    for row in log_rows(path)? {
        let Row { line, frame, .. } = row?;
        fitting_mazes.retain(|(_, other)| frame.board.check_pacman(other).is_ok());
        if first_misfit.is_none()
            && let Err(error) = frame.board.check_pacman(maze)
        {
            first_misfit = Some(format!("line {line}: {error}"));
        }
        if first_stray.is_none()
            && let Some(stray) = frame.board.stray(maze)
        {
            first_stray = Some(format!("line {line}: {stray}"));
        }
    }

    if let Some(misfit) = first_misfit {
        let advice = match fitting_mazes.first() {
            Some((name, _)) => format!("it fits --maze {name}"),
            None => "give its maze with --maze".into(),
        };
        bail!("{} does not fit the maze {:?}: {misfit}; {advice}", path.display(), settings.maze);
    }
    if let Some(stray) = first_stray {
        tracing::warn!("{}: {stray}", path.display());
    }
    Ok(())
}

/// The first of the settings' mazes that a log fits, trying the default first. The default if it fits none.
pub fn fitting_maze(path: &Path, settings: &Settings) -> Result<String> {
    let mut mazes: Vec<_> = settings.mazes.iter().collect();
    mazes.sort_by_key(|(name, _)| **name != settings.maze);
    for row in log_rows(path)? {
        let board = row?.frame.board;
        mazes.retain(|(_, maze)| board.check_pacman(maze).is_ok());
    }
    match mazes.first() {
        Some(&(name, _)) => Ok(name.clone()),
        None => Ok(settings.maze.clone()),
    }
}

/// Each row's frame and then its gaze, in game time, arriving as they are stamped.
pub fn log_steps(path: &Path, screen: Screen) -> Result<Steps> {
    let steps = log_rows(path)?.flat_map(move |row| match row {
        Ok(row) => row_steps(row, screen),
        Err(error) => vec![Err(error)],
    });
    let finish = Step::Input(Arrival::default(), Input::Finish);
    Ok(Box::new(steps.chain([Ok(finish)])))
}

fn row_steps(Row { frame, gaze, .. }: Row, screen: Screen) -> Vec<Result<Step>> {
    let seq = frame.seq;
    let frame_step = Step::Input(Arrival::from_seconds(frame.t.0), Input::from(Message::Frame(frame)));
    let Some(gaze) = gaze else { return vec![Ok(frame_step)] };

    let at = gaze.tile.map(|tile| screen.pixel(tile.centre()));
    let sample = RawSample { t: gaze.t.0, at, pupil: gaze.pupil };
    let batch = Batch { samples: vec![sample], seq: Some(seq), in_game_time: true };
    let gaze_step = Step::Input(Arrival::from_seconds(gaze.t.0), Input::from(Message::Gaze(batch)));
    vec![Ok(frame_step), Ok(gaze_step)]
}

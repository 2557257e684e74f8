//! An ASC file as gaze for the predictor: alone, or in place of a lab log's own.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use predictor::Input;
use units::Arrival;

use super::align::Aligned;
use super::batch::{Clock, next_batch};
use super::item::Item;
use super::reader::Reader;
use super::settings::Settings;
use super::summary::{Summary, is_asc};
use crate::session::{self, Log, Step, Steps};
use crate::{sitting, text};

/// A file's gaze alone, on the tracker's clock.
pub fn gaze_steps(path: &Path, settings: &Settings) -> Result<Steps> {
    ensure!(settings.file.is_none(), "--asc goes beside a lab log, and {} is not one", path.display());
    let summary = Summary::read(path, |_, _| Ok(()))?;
    settings.check(path, &summary)?;
    settings.warn_of(path, &summary);

    let settings = settings.clone();
    let unreadable = text::cannot_read(path);
    let gaze_of = move |item: Result<Item>| match item {
        Ok(Item::Sample(sample)) => Some(Ok(settings.gaze(&sample))),
        Ok(Item::Message(_) | Item::Header) => None,
        Err(error) => Some(Err(error.context(unreadable.clone()))),
    };
    let mut samples = Reader::new(text::open(path)?).filter_map(gaze_of).peekable();
    let steps = std::iter::from_fn(move || next_batch(&mut samples, f64::INFINITY, Clock::Tracker).transpose());
    Ok(Box::new(steps))
}

/// A lab log's steps, with the gaze of the settings' ASC file if they name one.
pub fn log_steps(log: Log, settings: &Settings) -> Result<Steps> {
    let Some(path) = &settings.file else { return log.steps() };
    let mut aligned = Aligned::open(&log, path, settings)?;
    let steps = std::iter::from_fn(move || aligned.next_step().transpose());
    let finish = Step::Input(Arrival::default(), Input::Finish);
    Ok(Box::new(steps.chain([Ok(finish)])))
}

/// Refuses an ASC file where a game is needed, and a recording or a sitting beside one.
pub fn check_pair(path: &Path, settings: &Settings) -> Result<()> {
    let name = path.display();
    if sitting::is_sitting(path) {
        ensure!(settings.file.is_none(), "--asc goes beside a lab log; {name} is a sitting, and has its own gaze");
    } else if session::is_recording(path)? {
        ensure!(settings.file.is_none(), "--asc goes beside a lab log; {name} is a recording, and has its own gaze");
    } else if is_asc(path)? {
        let summary = Summary::read(path, |_, _| Ok(()))?;
        settings.check(path, &summary)?;
        bail!("{name} holds gaze but no game; give the game's log, and this file with --asc");
    }
    Ok(())
}

//! A sitting: a folder with a table of gaze and perhaps one of objects, from any tracker. See `docs/sittings.md`.
//!
//! Both tables are read a row at a time, so a sitting of any length takes little memory.

mod cells;
mod folder;
mod frames;
mod labels;
mod samples;
mod steps;
mod summary;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub(crate) use self::folder::has_gaze_table;
pub use self::folder::is_sitting;
use self::frames::Frames;
pub use self::labels::Movement;
use self::samples::Samples;
use self::steps::Merged;
pub use self::summary::Summary;
use crate::session::{Steps, warn_once};
use crate::text;

/// Whether `path` is a sitting with no table of objects, and so with no frames.
pub fn is_gaze_alone(path: &Path) -> bool {
    is_sitting(path) && Sitting::find(path).is_ok_and(|sitting| sitting.objects.is_none())
}

/// Whether a file has the columns that both of a sitting's tables have, whatever its name.
pub fn has_sitting_columns(path: &Path) -> bool {
    text::open(path).and_then(|source| Samples::new(source, path)).is_ok()
}

/// The steps of two tables that are not files. Each row is checked only as it is reached.
pub fn steps_of_tables(gaze: Box<dyn Read>, objects: Box<dyn Read>) -> Result<Steps> {
    let samples = Samples::new(gaze, folder::GAZE.as_ref())?;
    let frames = Frames::new(objects, folder::OBJECTS.as_ref())?;
    Ok(Merged::new(samples, Some(frames))?.into_steps())
}

pub struct Sitting {
    /// As the user gave it.
    path: PathBuf,
    gaze: PathBuf,
    objects: Option<PathBuf>,
}

impl Sitting {
    /// The tables of the sitting at `path`, which is its folder or one of them. None is read yet.
    pub fn find(path: &Path) -> Result<Self> {
        let gaze = folder::find_table(path, folder::GAZE)?;
        let gaze = gaze.with_context(|| folder::why_no_sitting(path))?;
        let objects = folder::find_table(path, folder::OBJECTS)?;
        Ok(Self { path: path.into(), gaze, objects })
    }

    pub fn into_tables(self) -> impl Iterator<Item = PathBuf> {
        std::iter::once(self.gaze).chain(self.objects)
    }

    /// Reads the whole sitting, and refuses it if a row is bad or its times cannot be seconds on one clock.
    pub fn summary(&self) -> Result<Summary> {
        let summary = Summary::read(self.samples()?, self.frames()?)?;
        summary.check_times(self)?;
        Ok(summary)
    }

    /// Gaze and frames in the order of their times, and then the end of play.
    ///
    /// The whole sitting is checked first, so that nothing is played from one that turns out to be wrong.
    pub fn steps(&self) -> Result<Steps> {
        let summary = self.summary()?;
        for warning in summary.warnings() {
            warn_once(format!("{}: {warning}", self.path.display()));
        }
        Ok(Merged::new(self.samples()?, self.frames()?)?.into_steps())
    }

    /// The label of each sample, or none if the table of gaze has no such column.
    pub fn labels(&self) -> Result<Vec<Option<Movement>>> {
        labels::read(text::open(&self.gaze)?).with_context(|| text::cannot_read(&self.gaze))
    }

    fn samples(&self) -> Result<Samples> {
        Samples::new(text::open(&self.gaze)?, &self.gaze)
    }

    fn frames(&self) -> Result<Option<Frames>> {
        let Some(path) = &self.objects else { return Ok(None) };
        Frames::new(text::open(path)?, path).map(Some)
    }
}

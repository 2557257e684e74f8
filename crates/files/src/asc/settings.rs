//! The user's choices for an ASC file, and what the choice of eye makes of its samples.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use gaze::RawSample;
use serde::Deserialize;
use units::Pixel;

use super::item::{Eye, Reading, Sample};
use super::summary::{EyeSummary, Summary};

/// The config's `[asc]` table, and the flags that override it.
#[derive(Clone, Debug, Default, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[group(id = "asc")]
#[command(next_help_heading = "EyeLink files")]
pub struct Settings {
    /// Take a lab log's gaze from this EyeLink file (.asc, .asc.gz)
    #[arg(id = "asc_file", long = "asc", value_name = "FILE")]
    #[serde(skip)]
    pub file: Option<PathBuf>,
    /// Matches the message that starts a trial; a group, if any, holds its name [default: "Trial Start"]
    #[arg(id = "asc_trial", long = "asc-trial", value_name = "REGEX")]
    pub trial: Option<String>,
    /// Matches the message sent at a frame; a group holds its number [default: "Frame:\s*(\d+)"]
    #[arg(id = "asc_frame", long = "asc-frame", value_name = "REGEX")]
    pub frame: Option<String>,
    /// Which eye of a binocular file to use [default: mean]
    #[arg(id = "asc_eye", long = "asc-eye", value_name = "EYE")]
    pub eye: Option<EyeChoice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum EyeChoice {
    Left,
    Right,
    /// The mean of the eyes that are tracked at each moment
    Mean,
}

impl Settings {
    /// These flags, with the config for whatever they leave out.
    pub fn over(self, config: Self) -> Self {
        Self {
            file: self.file.or(config.file),
            trial: self.trial.or(config.trial),
            frame: self.frame.or(config.frame),
            eye: self.eye.or(config.eye),
        }
    }

    fn uses(&self, eye: Eye) -> bool {
        match self.eye {
            Some(EyeChoice::Left) => eye != Eye::Right,
            Some(EyeChoice::Right) => eye != Eye::Left,
            Some(EyeChoice::Mean) | None => true,
        }
    }

    /// The readings of the chosen eyes that have gaze.
    fn valid_readings(&self, sample: &Sample) -> impl Iterator<Item = Reading> {
        sample.readings.into_iter().flatten().filter(|reading| self.uses(reading.eye) && reading.at.is_some())
    }

    fn chosen_eyes<'a>(&self, summary: &'a Summary) -> impl Iterator<Item = &'a EyeSummary> {
        summary.eyes.iter().filter(|&(&eye, _)| self.uses(eye)).map(|(_, eye_summary)| eye_summary)
    }

    /// The chosen eye's gaze, in seconds on the tracker's clock.
    pub(super) fn gaze(&self, sample: &Sample) -> RawSample {
        let positions = || self.valid_readings(sample).filter_map(|reading| reading.at);
        let x_px = mean(positions().map(|Pixel(x, _)| x));
        let y_px = mean(positions().map(|Pixel(_, y)| y));
        let at = x_px.zip(y_px).map(|(x, y)| Pixel(x, y));
        let pupil = mean(self.valid_readings(sample).filter_map(|reading| reading.pupil));
        RawSample { t: sample.ms / 1e3, at, pupil }
    }

    /// Whether the eye that was not chosen has gaze.
    pub(super) fn other_eye_sees(&self, sample: &Sample) -> bool {
        sample.readings.iter().flatten().any(|reading| !self.uses(reading.eye) && reading.at.is_some())
    }

    /// Refuses a file that cannot drive a prediction.
    pub(super) fn check(&self, path: &Path, summary: &Summary) -> Result<()> {
        if let Some(problem) = summary.unusable() {
            bail!("{} cannot drive a prediction: {problem}", path.display());
        }
        let has_eye = self.chosen_eyes(summary).any(|eye| eye.samples() > 0);
        ensure!(has_eye, "{} has samples of the other eye only; change --asc-eye or asc.eye", path.display());
        Ok(())
    }

    /// Warns of gaze that is absent or may be misplaced, in a file that has passed [`Self::check`].
    pub(super) fn warn_of(&self, path: &Path, summary: &Summary) {
        let name = path.display();
        if !summary.eyes.values().any(EyeSummary::has_gaze) {
            tracing::warn!("{name} has no gaze: every sample is lost, whichever eye --asc-eye or asc.eye names");
        } else if !self.chosen_eyes(summary).any(EyeSummary::has_gaze) {
            tracing::warn!("{name} has no gaze in the chosen eye, but has in the other; change --asc-eye or asc.eye");
        }
        let tracked: u64 = self.chosen_eyes(summary).map(EyeSummary::samples).sum();
        if tracked < summary.samples {
            tracing::warn!(
                "{name}: the chosen eye is not tracked in {} of {} samples, which get no gaze; set --asc-eye or \
                asc.eye to mean, which takes whichever eye is tracked",
                summary.samples - tracked,
                summary.samples
            );
        }
        if let Some(axes) = summary.shifted_axes {
            tracing::warn!(
                "{name}: GAZE_COORDS puts the screen's top left at ({}, {}), not (0, 0); screen.origin_px must be \
                counted in the same way",
                axes.left,
                axes.top
            );
        }
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut sum = 0.0;
    let mut count = 0.0;
    for value in values {
        sum += value;
        count += 1.0;
    }
    if count > 0.0 { Some(sum / count) } else { None }
}

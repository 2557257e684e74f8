//! An ASC file as gaze for the predictor: alone, or in place of a lab log's own.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use gaze::{Batch, RawSample, Screen};
use predictor::Input;
use serde::Deserialize;
use units::{Arrival, Pixel};

use super::align::Aligned;
use super::{Eye, Item, Reader, Sample, Summary, is_asc};
use crate::session::{self, Step, Steps};
use crate::text;

/// A `gaze` message spans about this many seconds, and no more than this many samples.
const BATCH_S: f64 = 0.008;
const BATCH_SAMPLES: usize = 64;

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
    pub fn over(self, config: Self) -> Self {
        Self {
            file: self.file.or(config.file),
            trial: self.trial.or(config.trial),
            frame: self.frame.or(config.frame),
            eye: self.eye.or(config.eye),
        }
    }

    fn uses(&self, eye: Eye) -> bool {
        !matches!((self.eye, eye), (Some(EyeChoice::Left), Eye::Right) | (Some(EyeChoice::Right), Eye::Left))
    }

    /// The chosen eye's gaze, in seconds on the tracker's clock.
    pub(super) fn gaze(&self, sample: &Sample) -> RawSample {
        let valid = || sample.readings.iter().flatten().filter(|seen| self.uses(seen.eye) && seen.at.is_some());
        let places = || valid().filter_map(|reading| reading.at);
        let at = mean(places().map(|at| at.0)).zip(mean(places().map(|at| at.1))).map(|(x, y)| Pixel(x, y));
        RawSample { t: sample.ms / 1e3, at, pupil: mean(valid().filter_map(|reading| reading.pupil)) }
    }

    /// Whether the eye that was not chosen has gaze.
    pub(super) fn other_eye_sees(&self, sample: &Sample) -> bool {
        sample.readings.iter().flatten().any(|seen| !self.uses(seen.eye) && seen.at.is_some())
    }

    /// Refuses a file that cannot drive a prediction.
    pub(super) fn check(&self, path: &Path, summary: &Summary) -> Result<()> {
        if let Some(problem) = summary.unusable() {
            bail!("{} cannot drive a prediction: {problem}", path.display());
        }
        let has_eye = summary.eyes.iter().any(|(&eye, seen)| self.uses(eye) && seen.missing.is_some());
        ensure!(has_eye, "{} has samples of the other eye only; change --asc-eye or asc.eye", path.display());
        Ok(())
    }

    /// Warns of gaze that is absent or may be misplaced, in a file that has passed [`Self::check`].
    pub(super) fn warn_of(&self, path: &Path, summary: &Summary) {
        let name = path.display();
        let has_gaze = summary.eyes.iter().any(|(&eye, seen)| self.uses(eye) && seen.has_gaze());
        if !summary.eyes.values().any(|seen| seen.has_gaze()) {
            tracing::warn!("{name} has no gaze: every sample is lost, whichever eye --asc-eye or asc.eye names");
        } else if !has_gaze {
            tracing::warn!("{name} has no gaze in the chosen eye, but has in the other; change --asc-eye or asc.eye");
        }
        let chosen = summary.eyes.iter().filter(|&(&eye, _)| self.uses(eye));
        let tracked: u64 = chosen.map(|(_, seen)| seen.samples()).sum();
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
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// Takes the next message's worth of the samples before `end`. It arrives with its last sample.
pub(super) fn batch(
    samples: &mut std::iter::Peekable<impl Iterator<Item = Result<RawSample>>>,
    mut end: f64,
    in_game_time: bool,
) -> Result<Option<Step>> {
    let mut gaze = Batch { samples: Vec::new(), seq: None, in_game_time };
    while gaze.samples.len() < BATCH_SAMPLES
        && let Some(sample) = samples.next_if(|next| next.as_ref().ok().is_none_or(|next| next.t < end)).transpose()?
    {
        end = end.min(sample.t + BATCH_S);
        gaze.samples.push(sample);
    }
    let arrival = gaze.samples.last().map(|last| Arrival::from_seconds(last.t));
    Ok(arrival.map(|arrival| Step::Input(arrival, Input::Gaze(gaze))))
}

/// A file's gaze alone, on the tracker's clock.
pub fn gaze_steps(path: &Path, settings: &Settings) -> Result<Steps> {
    ensure!(settings.file.is_none(), "--asc goes beside a lab log, and {} is not one", path.display());
    let summary = Summary::read(path, |_, _| Ok(()))?;
    settings.check(path, &summary)?;
    settings.warn_of(path, &summary);
    let (settings, name) = (settings.clone(), format!("cannot read {}", path.display()));
    let gaze = move |item| match item {
        Ok(Item::Sample(sample)) => Some(Ok(settings.gaze(&sample))),
        item => item.with_context(|| name.clone()).err().map(Err),
    };
    let mut samples = Reader::new(text::open(path)?).filter_map(gaze).peekable();
    Ok(Box::new(std::iter::from_fn(move || batch(&mut samples, f64::INFINITY, false).transpose())))
}

/// A lab log's steps, with the gaze of the settings' ASC file if they name one.
pub fn log_steps(log: &Path, screen: Screen, settings: &Settings) -> Result<Steps> {
    let Some(path) = &settings.file else { return session::log_steps(log, screen) };
    let mut aligned = Aligned::open(log, path, settings)?;
    let steps = std::iter::from_fn(move || aligned.next_step().transpose());
    Ok(Box::new(steps.chain([Ok(Step::Input(Arrival::default(), Input::Finish))])))
}

/// Refuses an ASC file where a game is needed, and a recording beside one.
pub fn check_pair(path: &Path, settings: &Settings) -> Result<()> {
    let name = path.display();
    if session::is_recording(path)? {
        ensure!(settings.file.is_none(), "--asc goes beside a lab log; {name} is a recording, and has its own gaze");
    } else if is_asc(path)? {
        settings.check(path, &Summary::read(path, |_, _| Ok(()))?)?;
        bail!("{name} holds gaze but no game; give the game's log, and this file with --asc");
    }
    Ok(())
}

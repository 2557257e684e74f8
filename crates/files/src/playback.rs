//! From a config, and perhaps a file, to a predictor that is ready to run.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use predictor::Settings;
use vit::{EngineKind, Model, Runner};

use crate::config::{Config, default_settings, load_model};
use crate::pipeline::Pipeline;
pub use crate::session::LogMaze;
use crate::session::{self, Log, Recorded, Steps};
use crate::sitting::{Sitting, is_sitting};
use crate::{asc, recording};

/// A file that is ready to be played into its predictor.
pub struct Playback {
    pub pipeline: Pipeline,
    pub steps: Steps,
    /// Whether the engine changes where the recorded one did.
    pub follow_engine: bool,
}

impl Playback {
    /// Offline, an engine that fails makes the whole result wrong.
    pub fn check_engine(&self) -> Result<()> {
        if let Some(failure) = &self.pipeline.failure {
            bail!("{failure}");
        }
        Ok(())
    }
}

/// The config's model, or else the built-in one.
pub fn model(config: &Config) -> Result<Arc<Model>> {
    let model = match &config.model {
        Some(path) => load_model(path)?,
        None => Model::shipped(),
    };
    Ok(Arc::new(model))
}

/// The config's model or, failing that, the one in the recording at `path`, or the built-in one.
pub fn model_for(config: &Config, path: &Path) -> Result<Arc<Model>> {
    if config.model.is_none() && session::is_recording(path)? {
        return Ok(Arc::new(Recorded::open(path)?.model()?));
    }
    model(config)
}

/// Whether `path` is of a task that sends `objects`: a sitting, or a recording of one.
pub fn has_objects(path: &Path) -> Result<bool> {
    if session::is_recording(path)? {
        return Ok(recording::topics(path)?.contains("objects"));
    }
    Ok(is_sitting(path))
}

pub fn pipeline_with(config: &Config, settings: Settings) -> Result<Pipeline> {
    Pipeline::new(settings, model(config)?, config.engine.unwrap_or(EngineKind::Auto))
}

pub fn pipeline(config: &Config) -> Result<Pipeline> {
    pipeline_with(config, config.apply(default_settings())?)
}

/// A recording brings its own settings, model and engine, and the config changes only what it gives.
pub fn playback(config: &Config, path: &Path, maze: LogMaze) -> Result<Playback> {
    asc::check_pair(path, &config.asc)?;
    if session::is_recording(path)? {
        return recording_playback(config, path);
    }
    let (settings, steps) = steps(config, path, maze)?;
    Ok(Playback { pipeline: pipeline_with(config, settings)?, steps, follow_engine: false })
}

fn recording_playback(config: &Config, path: &Path) -> Result<Playback> {
    let mut recorded = Recorded::open(path)?;
    let settings = config.apply(recorded.settings())?;
    let follow_engine = config.engine.is_none() && config.model.is_none();
    let engine = if follow_engine { recorded.engine() } else { config.engine };
    let model = if config.model.is_some() { model(config)? } else { Arc::new(recorded.model()?) };
    let runner = match Runner::new(model, engine.unwrap_or(EngineKind::Auto)) {
        Err(error) if follow_engine => {
            return Err(error.context("choose another engine than the recorded one with --engine"));
        }
        runner => runner?,
    };
    let pipeline = Pipeline::with_runner(settings, runner)?;
    Ok(Playback { pipeline, steps: Box::new(recorded), follow_engine })
}

/// The settings and steps of a file or a sitting, with no model loaded.
pub fn steps(config: &Config, path: &Path, maze: LogMaze) -> Result<(Settings, Steps)> {
    if session::is_recording(path)? {
        let recorded = Recorded::open(path)?;
        return Ok((config.apply(recorded.settings())?, Box::new(recorded)));
    }
    let mut settings = config.apply(default_settings())?;
    if is_sitting(path) {
        return Ok((settings, Sitting::find(path)?.steps()?));
    }
    let maze = if config.maze.is_some() { LogMaze::Default } else { maze };
    let named = settings.maze.clone();
    let log = Log::open(path, &config.lab, &mut settings, maze)?;
    if config.maze.is_some() && settings.mazes[&settings.maze] != settings.mazes[&named] {
        session::warn_once(format!("{} is played in the mazes of its own boards, not in {named:?}", path.display()));
    }
    let steps = asc::log_steps(log, &config.asc)?;
    Ok((settings, steps))
}

//! The flags that several commands share, and what they resolve to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use crate::files::asc;
use crate::files::config::{Config, Sockets, load_model};
use crate::files::session::{self, Recorded, Steps};
use crate::predictor::{Predictor, Settings};
use crate::vit::{EngineKind, Model, Runner};

#[derive(Clone, Default, clap::Args)]
pub struct Predicting {
    /// A TOML config; flags override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// An ONNX model [default: the built-in one]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// A maze file, or one of 2019, omega-2018 and patamon-2018 [default: 2019]
    #[arg(long)]
    maze: Option<String>,
    /// A parameters file from `gazecast fit` [default: the built-in one]
    #[arg(long, value_name = "FILE")]
    parameters: Option<PathBuf>,
    /// Seeds the filter's particle [default: 0]
    #[arg(long)]
    seed: Option<u64>,
    /// What runs the network [default: auto]
    #[arg(long)]
    engine: Option<EngineKind>,
}

/// A file that is ready to be played into its predictor.
pub struct Playback {
    pub predictor: Predictor,
    pub steps: Steps,
    /// Whether the engine changes where the recorded one did.
    pub follow_engine: bool,
}

impl Playback {
    /// Offline, an engine that fails makes the whole result wrong.
    pub fn check_engine(&self) -> Result<()> {
        self.predictor.runner().failure().map_or(Ok(()), |failure| Err(anyhow::anyhow!("{failure}")))
    }
}

impl Predicting {
    /// The config file with these flags laid over it.
    pub fn config(&self) -> Result<Config> {
        let mut config = self.config.as_deref().map_or_else(|| Ok(Config::default()), Config::load)?;
        if self.maze.is_some() {
            (config.maze, config.folder) = (self.maze.clone(), PathBuf::new());
        }
        config.model = self.model.clone().or(config.model);
        config.parameters = self.parameters.clone().or(config.parameters);
        (config.seed, config.engine) = (self.seed.or(config.seed), self.engine.or(config.engine));
        Ok(config)
    }

    /// The same, for a command that also takes `--asc`.
    pub fn config_with(&self, flags: asc::Settings) -> Result<Config> {
        let mut config = self.config()?;
        config.asc = flags.over(config.asc);
        Ok(config)
    }
}

pub fn model(config: &Config) -> Result<Arc<Model>> {
    Ok(Arc::new(config.model.as_deref().map_or_else(|| Ok(Model::shipped()), load_model)?))
}

fn predictor_with(config: &Config, settings: Settings) -> Result<Predictor> {
    Predictor::new(settings, Runner::new(model(config)?, config.engine.unwrap_or(EngineKind::Auto))?)
}

pub fn predictor(config: &Config) -> Result<Predictor> {
    predictor_with(config, config.apply(Settings::default())?)
}

/// How a lab log's maze is chosen when the config names none.
#[derive(Clone, Copy, PartialEq)]
pub enum LogMaze {
    Default,
    /// For commands that take logs from several years at once.
    FirstThatFits,
}

/// A recording brings its own settings, model and engine, and the config changes only what it gives.
pub fn playback(config: &Config, path: &Path, maze: LogMaze) -> Result<Playback> {
    asc::check_pair(path, &config.asc)?;
    if session::is_recording(path)? {
        let mut recorded = Recorded::open(path)?;
        let settings = config.apply(recorded.settings())?;
        let follow_engine = config.engine.is_none() && config.model.is_none();
        let engine = if follow_engine { recorded.engine() } else { config.engine };
        let model = if config.model.is_some() { model(config)? } else { Arc::new(recorded.model()?) };
        let runner = Runner::new(model, engine.unwrap_or(EngineKind::Auto));
        let runner = runner.map_err(|error| {
            if follow_engine {
                error.context("choose another engine than the recorded one with --engine")
            } else {
                error
            }
        })?;
        return Ok(Playback { predictor: Predictor::new(settings, runner)?, steps: Box::new(recorded), follow_engine });
    }
    let (settings, steps) = steps(config, path, maze)?;
    Ok(Playback { predictor: predictor_with(config, settings)?, steps, follow_engine: false })
}

/// A file's settings and steps, with no model loaded.
pub fn steps(config: &Config, path: &Path, maze: LogMaze) -> Result<(Settings, Steps)> {
    if session::is_recording(path)? {
        let recorded = Recorded::open(path)?;
        return Ok((config.apply(recorded.settings())?, Box::new(recorded)));
    }
    let mut settings = config.apply(Settings::default())?;
    if maze == LogMaze::FirstThatFits && config.maze.is_none() {
        settings.maze = session::fitting_maze(path, &settings)?;
    }
    session::check_log(path, &settings)?;
    let steps = asc::log_steps(path, settings.screen, &config.asc)?;
    Ok((settings, steps))
}

/// An endpoint that starts with `>` is one that the daemon connects to instead of binding.
#[derive(Clone, Default, clap::Args)]
pub struct Endpoints {
    /// The endpoint for frames, events, sync pairs and trials [default: tcp://127.0.0.1:5555]
    #[arg(long, value_name = "ENDPOINT")]
    game: Option<String>,
    /// The endpoint for gaze [default: tcp://127.0.0.1:5556]
    #[arg(long, value_name = "ENDPOINT")]
    gaze: Option<String>,
    /// The endpoint for predictions [default: tcp://127.0.0.1:5557]
    #[arg(long, value_name = "ENDPOINT")]
    publish: Option<String>,
    /// The endpoint for commands [default: tcp://127.0.0.1:5558]
    #[arg(long, value_name = "ENDPOINT")]
    control: Option<String>,
}

impl Endpoints {
    pub fn over(self, sockets: Sockets) -> Sockets {
        Sockets {
            game: self.game.unwrap_or(sockets.game),
            gaze: self.gaze.unwrap_or(sockets.gaze),
            publish: self.publish.unwrap_or(sockets.publish),
            control: self.control.unwrap_or(sockets.control),
            allow: sockets.allow,
        }
    }
}

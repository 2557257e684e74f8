//! The flags that several commands share, and what they resolve to.

use std::path::{Path, PathBuf};

use anyhow::Result;
use files::asc;
use files::config::{Config, Sockets};
use vit::EngineKind;

/// The config that `--config` names, or the default one.
pub fn load_config(path: Option<&Path>) -> Result<Config> {
    match path {
        Some(path) => Config::load(path),
        None => Ok(Config::default()),
    }
}

/// Applies `--maze`. Its path starts from the working folder, and not from the config's.
pub fn override_maze(config: &mut Config, maze: Option<&str>) {
    if let Some(maze) = maze {
        config.maze = Some(maze.to_owned());
        config.folder = PathBuf::new();
    }
}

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
    /// A parameters file from `gazecast fit`, or built-in [default: a recording's own, or else the built-in one]
    #[arg(long, value_name = "FILE")]
    parameters: Option<PathBuf>,
    /// An outlook model from `gazecast fit` [default: the built-in one]
    #[arg(long, value_name = "FILE")]
    outlook_model: Option<PathBuf>,
    /// A landing model from `gazecast fit --landing` [default: the built-in one]
    #[arg(long, value_name = "FILE")]
    landing_model: Option<PathBuf>,
    /// What has been learned of this player's turns. `serve` creates the file, and keeps it up to date
    #[arg(long, value_name = "FILE")]
    player: Option<PathBuf>,
    /// Seeds the filter's particle [default: 0]
    #[arg(long)]
    seed: Option<u64>,
    /// What runs the network [default: auto]
    #[arg(long)]
    engine: Option<EngineKind>,
}

impl Predicting {
    /// The config file with these flags laid over it.
    pub fn config(&self) -> Result<Config> {
        let mut config = load_config(self.config.as_deref())?;
        override_maze(&mut config, self.maze.as_deref());
        config.model = self.model.clone().or(config.model);
        config.parameters = self.parameters.clone().or(config.parameters);
        config.outlook_model = self.outlook_model.clone().or(config.outlook_model);
        config.landing_model = self.landing_model.clone().or(config.landing_model);
        config.player = self.player.clone().or(config.player);
        config.seed = self.seed.or(config.seed);
        config.engine = self.engine.or(config.engine);
        Ok(config)
    }

    /// The same, for a command that also takes `--asc`.
    pub fn config_with(&self, flags: asc::Settings) -> Result<Config> {
        let mut config = self.config()?;
        config.asc = flags.over(config.asc);
        Ok(config)
    }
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
    /// The config's endpoints with these flags laid over them.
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

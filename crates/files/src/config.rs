//! The TOML config file, and the files that it names. See `docs/configuration.md`.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use gaze::{DriftSettings, SaccadeSettings, Screen};
use intent::IntentSettings;
use ipnet::IpNet;
use outlook::OutlookSettings;
use pacman::Maze;
use predictor::{GazeSettings, Settings, TaskSettings};
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize};
use units::Label;
use vit::{EngineKind, Model};

pub use crate::parameters::default_settings;
use crate::{asc, condensed, lablog, models, parameters, text};

/// The game's socket has this port by default, and the other three follow it.
const FIRST_PORT: usize = 5555;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub model: Option<PathBuf>,
    pub engine: Option<EngineKind>,
    pub parameters: Option<PathBuf>,
    pub outlook_model: Option<PathBuf>,
    pub landing_model: Option<PathBuf>,
    /// What has been learned of the player's turns. Only `serve` writes to it.
    pub player: Option<PathBuf>,
    /// A maze's name, or its file.
    #[serde(deserialize_with = "maze_name")]
    pub maze: Option<String>,
    pub seed: Option<u64>,
    mazes: BTreeMap<String, PathBuf>,
    screen: Option<Screen>,
    gaze: Option<GazeSettings>,
    drift: Option<DriftSettings>,
    task: Option<TaskSettings>,
    outlook: Option<OutlookSettings>,
    saccade: Option<SaccadeSettings>,
    intent: Option<IntentSettings>,
    pub sockets: Sockets,
    pub recording: Recording,
    pub realtime: Realtime,
    pub asc: asc::Settings,
    pub lab: lablog::Settings,
    /// The command's own choice, which no file can make.
    #[serde(skip)]
    pub outlooks: Outlooks,
    /// What a relative path in `maze` starts from.
    #[serde(skip)]
    pub folder: PathBuf,
    /// The file that this was read from.
    #[serde(skip)]
    pub path: Option<PathBuf>,
    /// The file as it was written, which tells a key that was given from one left at its default.
    #[serde(skip)]
    given: toml::Table,
}

/// Whether frames get outlooks, which take most of the time of a pass over a file. Saccades draw on them, and are
/// reported only if they are made.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Outlooks {
    /// They do, except in a recording that was made without them. Only with this does one that was made without
    /// `intent` stay without it.
    #[default]
    AsRecorded,
    /// Such a recording gets the built-in models.
    Always,
    Never,
}

/// A name such as 2019 is often typed without quotes.
fn maze_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let label = Label::deserialize(deserializer).map_err(|_| de::Error::custom("expected a maze's name or file"))?;
    Ok(Some(label.to_string()))
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sockets {
    pub game: String,
    pub gaze: String,
    pub publish: String,
    pub control: String,
    pub allow: Vec<Peers>,
}

impl Default for Sockets {
    fn default() -> Self {
        Self::at(|index| format!("tcp://127.0.0.1:{}", FIRST_PORT + index))
    }
}

impl Sockets {
    /// Takes the endpoints in the order game, gaze, publish, control.
    pub fn at(endpoint: impl FnMut(usize) -> String) -> Self {
        let [game, gaze, publish, control] = std::array::from_fn(endpoint);
        Self { game, gaze, publish, control, allow: Vec::new() }
    }
}

/// An address, or a network such as `10.0.0.0/24`.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct Peers(pub IpNet);

impl TryFrom<String> for Peers {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        if let Ok(network) = text.parse::<IpNet>() {
            return Ok(Self(network));
        }
        match text.parse::<IpAddr>() {
            Ok(address) => Ok(Self(address.into())),
            Err(_) => Err(format!("{text:?} is not an IP address, or a network such as 10.0.0.0/24")),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recording {
    /// Where the `record` command may write.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct Realtime {
    /// Pin the predicting thread to this core
    #[arg(long, value_name = "CORE")]
    pub core: Option<usize>,
    /// Run at this real-time priority, from 1 to 99
    #[arg(long)]
    pub priority: Option<u8>,
    /// Keep the daemon's memory from being paged out
    #[arg(long)]
    pub lock_memory: bool,
    /// Spin instead of sleeping between messages, which takes a whole core
    #[arg(long)]
    pub busy_poll: bool,
    /// Leave the network idle until a junction's frame has come
    #[arg(long)]
    pub no_work_ahead: bool,
    /// Stay asleep until each frame has come, which saves CPU and makes answers slower
    #[arg(long)]
    pub no_rehearsal: bool,
}

impl Config {
    /// Paths in the file are taken from its own folder.
    pub fn load(path: &Path) -> Result<Self> {
        let text = text::read(path)?;
        let mut config: Self =
            toml::from_str(&text).with_context(|| format!("{} is not a valid config", path.display()))?;
        config.given = toml::from_str(&text)?;
        config.path = Some(path.to_owned());
        config.folder = path.parent().unwrap_or(path).to_owned();
        let named = [
            &mut config.model,
            &mut config.parameters,
            &mut config.outlook_model,
            &mut config.landing_model,
            &mut config.player,
            &mut config.recording.folder,
        ];
        for file in named.into_iter().flatten().chain(config.mazes.values_mut()) {
            *file = config.folder.join(&file);
        }
        Ok(config)
    }

    pub fn with_outlooks(&self, outlooks: Outlooks) -> Self {
        Self { outlooks, ..self.clone() }
    }

    /// Every file that this config has a command read: itself, the model with its data files, the parameters, the
    /// mazes, the ASC file and the lives that were joined. They need not exist.
    pub fn input_files(&self) -> Vec<PathBuf> {
        let named = [
            &self.path,
            &self.model,
            &self.parameters,
            &self.outlook_model,
            &self.landing_model,
            &self.player,
            &self.asc.file,
        ];
        let mut files: Vec<PathBuf> = named.into_iter().flatten().cloned().collect();
        if let Some(model) = &self.model {
            files.extend(Model::data_files(model));
        }
        files.extend(self.mazes.values().cloned());
        files.extend(self.lab.joined_files());
        if let Some(maze) = &self.maze {
            let is_name = self.mazes.contains_key(maze) || Maze::built_in().any(|(name, _)| name == maze);
            if !is_name {
                files.push(self.folder.join(maze));
            }
        }
        files
    }

    /// Changes in `settings` what this config gives.
    pub fn apply(&self, mut settings: Settings) -> Result<Settings> {
        for (name, path) in &self.mazes {
            settings.mazes.insert(name.clone(), Arc::new(load_maze(path)?));
        }
        if let Some(maze) = &self.maze {
            settings.maze = choose_maze(&mut settings, maze, &self.folder)?;
        }
        if let Some(path) = &self.parameters {
            let invalid = || format!("{} is not a valid parameters file", path.display());
            let text = parameters::read(path)?;
            settings.parameters = parameters::parse(&text).with_context(invalid)?;
        }
        if let Some(path) = &self.outlook_model {
            settings.outlook_model = Some(Arc::new(models::read_outlook(path)?));
        }
        if let Some(path) = &self.landing_model {
            settings.landing_model = Some(Arc::new(models::read_landing(path)?));
        }
        if let Some(path) = &self.player {
            settings.player = Some(Arc::new(models::read_player(path)?));
        }
        match self.outlooks {
            Outlooks::AsRecorded => {}
            Outlooks::Always => {
                settings.outlook_model.get_or_insert_with(models::shipped_outlook);
                settings.landing_model.get_or_insert_with(models::shipped_landing);
            }
            Outlooks::Never => {
                settings.outlook_model = None;
                settings.landing_model = None;
            }
        }
        if self.outlooks != Outlooks::AsRecorded {
            settings.player.get_or_insert_with(models::shipped_player);
        }
        settings.outlook = self.overlay("outlook", self.outlook.clone(), settings.outlook)?;
        settings.outlook.pacman |= self.outlooks == Outlooks::Always;
        settings.saccade = self.overlay("saccade", self.saccade, settings.saccade)?;
        settings.intent = self.overlay("intent", self.intent, settings.intent)?;
        settings.seed = self.seed.unwrap_or(settings.seed);
        settings.screen = self.overlay("screen", self.screen, settings.screen)?;
        settings.gaze = self.overlay("gaze", self.gaze, settings.gaze)?;
        settings.drift = self.overlay("drift", self.drift.clone(), settings.drift)?;
        settings.task = self.overlay("task", self.task, settings.task)?;
        settings.check()?;
        Ok(settings)
    }

    /// `base`, with those values of a section that the file gives.
    fn overlay<T: Serialize + DeserializeOwned>(&self, name: &str, section: Option<T>, base: T) -> Result<T> {
        let Some(section) = section else { return Ok(base) };
        let Some(given) = self.given.get(name) else { return Ok(base) };
        let mut table = toml::Table::try_from(base)?;
        for (key, value) in toml::Table::try_from(section)? {
            if given.get(&key).is_some() {
                table.insert(key, value);
            }
        }
        Ok(table.try_into()?)
    }
}

/// Returns the name of the maze that `wanted` names, or loads it as a file under the file's stem.
pub fn choose_maze(settings: &mut Settings, wanted: &str, folder: &Path) -> Result<String> {
    if settings.mazes.contains_key(wanted) {
        return Ok(wanted.into());
    }
    let path = folder.join(wanted);
    ensure!(path.exists(), "the maze {wanted:?} is neither a file nor one of {:?}", settings.mazes.keys());
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    settings.mazes.insert(name.clone(), Arc::new(load_maze(&path)?));
    Ok(name)
}

fn load_maze(path: &Path) -> Result<Maze> {
    let text = text::read(path)?;
    let error = match Maze::parse(&text) {
        Ok(maze) => return Ok(maze),
        Err(error) => error,
    };
    match error.row().and_then(|row| line_of_row(&text, row)) {
        Some(line) => bail!("{} is not a maze: line {line}: {error}", path.display()),
        None => bail!("{} is not a maze: {error}", path.display()),
    }
}

/// The line on which a maze's row is, both counted from 1. Blank lines are not rows.
fn line_of_row(text: &str, row: usize) -> Option<usize> {
    let mut rows = text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty());
    let (index, _) = rows.nth(row - 1)?;
    Some(index + 1)
}

/// Reads a model, and refuses it if its condensed model is faulty, whether or not the command will use that.
pub fn load_model(path: &Path) -> Result<Model> {
    let model = Model::read(path)?;
    condensed::of(&model)?;
    Ok(model)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_input_files_are_all_that_the_config_names() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        let text = "model = 'm.onnx'\nparameters = 'p.toml'\nmaze = 'first.txt'\n[mazes]\nother = 'second.txt'";
        std::fs::write(at("rig.toml"), text).unwrap();
        // A graph with one initializer, which is external and has the location w.bin.
        std::fs::write(at("m.onnx"), b"\x3a\x17\x2a\x15\x6a\x11\x0a\x08location\x12\x05w.bin\x70\x01").unwrap();
        let mut config = Config::load(&at("rig.toml")).unwrap();
        config.asc.file = Some(at("eye.asc"));
        let files = ["rig.toml", "m.onnx", "p.toml", "eye.asc", "w.bin", "second.txt", "first.txt"].map(at);
        assert_eq!(config.input_files(), files);
        for name in ["other", "2019"] {
            config.maze = Some(name.into());
            assert_eq!(config.input_files(), files[..6]);
        }
    }
}

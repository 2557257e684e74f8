//! Everything but the model that decides what the predictor says.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use filter::MOST_FEATURES;
use gaze::{DriftSettings, SaccadeSettings, Screen};
use intent::{IntentSettings, Player};
use outlook::{Display, OutlookSettings};
use pacman::Maze;
use serde::{Deserialize, Serialize};
use units::Pixel;

use crate::InvalidSettings;
use crate::attention::Parameters;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub seed: u64,
    /// The maze of a frame that names none.
    pub maze: String,
    pub mazes: BTreeMap<String, Arc<Maze>>,
    pub screen: Screen,
    pub gaze: GazeSettings,
    #[serde(default)]
    pub drift: DriftSettings,
    pub task: TaskSettings,
    pub parameters: Parameters,
    #[serde(default)]
    pub outlook: OutlookSettings,
    /// With none, as in a recording from before there were outlooks, frames get no outlook.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outlook_model: Option<Arc<outlook::Model>>,
    #[serde(default)]
    pub saccade: SaccadeSettings,
    /// With none, likewise, saccades are detected but not reported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub landing_model: Option<Arc<landing::Model>>,
    #[serde(default)]
    pub intent: IntentSettings,
    /// The player that the run begins with. With none, likewise, there is no `intent`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub player: Option<Arc<Player>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GazeSettings {
    /// Gaze faster than this is no fixation, whether or not a saccade was detected.
    pub saccade_tiles_per_s: f64,
}

/// The feature-learning task.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TaskSettings {
    pub features: usize,
    /// These three are the filter's: see [`filter::Parameters`].
    pub h: f64,
    pub p_r: f64,
    pub n: usize,
}

impl Settings {
    /// The defaults, with a player's parameters and no outlook model, landing model or model of turns.
    pub fn new(parameters: Parameters) -> Self {
        Self {
            seed: 0,
            maze: Maze::DEFAULT.into(),
            mazes: Maze::built_in().map(|(name, maze)| (name.into(), Arc::new(maze))).collect(),
            screen: Screen::default(),
            gaze: GazeSettings::default(),
            drift: DriftSettings::default(),
            task: TaskSettings::default(),
            parameters,
            outlook: OutlookSettings::default(),
            outlook_model: None,
            saccade: SaccadeSettings::default(),
            landing_model: None,
            intent: IntentSettings::default(),
            player: None,
        }
    }

    pub fn display(&self) -> Display {
        Display { size_px: self.screen.size_px(), px_per_deg: self.screen.px_per_deg() }
    }
}

impl Default for GazeSettings {
    fn default() -> Self {
        Self { saccade_tiles_per_s: 40.0 }
    }
}

impl Default for TaskSettings {
    /// Of the fits to the public subjects, the higher of the two middle values.
    fn default() -> Self {
        Self { features: 9, h: 0.321, p_r: 0.681, n: 2 }
    }
}

impl TaskSettings {
    pub fn parameters(&self) -> filter::Parameters {
        filter::Parameters { h: self.h, p_r: self.p_r, n: self.n }
    }
}

impl Settings {
    pub fn check(&self) -> Result<(), InvalidSettings> {
        self.check_each().map_err(|error| InvalidSettings(format!("{error:#}")))
    }

    fn check_each(&self) -> Result<()> {
        let Screen { origin_px: Pixel(x, y), tile_px, size_px, px_per_deg } = self.screen;
        ensure!(x.is_finite() && y.is_finite(), "screen.origin_px must be finite");
        ensure!(tile_px.is_normal() && tile_px > 0.0, "screen.tile_px is {tile_px}, and must be positive");
        if let Some(size @ [width, height]) = size_px {
            let is_in_range = size.iter().all(|px| (16.0..=100_000.0).contains(px));
            ensure!(is_in_range, "screen.size_px is [{width}, {height}], and must be the screen's size in pixels");
        }
        if px_per_deg.is_some() {
            let is_in_range = self.screen.px_per_deg().iter().all(|px| (1.0..=1000.0).contains(px));
            ensure!(is_in_range, "screen.px_per_deg must be from 1 to 1000: it is pixels to a degree, often 25 to 50");
        }
        self.outlook.check().map_err(|error| anyhow!("outlook.{error}"))?;
        self.saccade.check().map_err(|error| anyhow!("saccade.{error}"))?;
        ensure!(self.gaze.saccade_tiles_per_s > 0.0, "gaze.saccade_tiles_per_s must be positive");
        ensure!((2..=MOST_FEATURES).contains(&self.task.features), "task.features must be from 2 to {MOST_FEATURES}");
        ensure!(self.mazes.contains_key(&self.maze), "there is no maze named {:?}", self.maze);
        self.drift.check().map_err(|error| anyhow!("drift.{error}"))?;
        self.task.parameters().check().context("in [task]")?;
        self.parameters.check()
    }
}

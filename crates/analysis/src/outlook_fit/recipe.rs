//! A recipe for training an outlook model or a landing model from nothing, on several tasks. `models/` has those of the
//! built-in ones.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use files::config::Config;
use files::{sitting, text};
use outlook::Plan;
use serde::Deserialize;

use super::Source;
use crate::TrialNames;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    seed: u64,
    steps: usize,
    rate: f32,
    #[serde(rename = "task")]
    tasks: Vec<Task>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Task {
    /// It holds a `rig.toml` and sittings.
    folder: PathBuf,
    weight: f64,
    /// These two are for outlooks alone.
    #[serde(default)]
    disguised: f64,
    #[serde(default)]
    props_share: f64,
    #[serde(default)]
    left_out_sittings: Vec<String>,
    #[serde(default)]
    left_out_trials: Vec<String>,
}

impl Recipe {
    pub fn read(path: &Path) -> Result<Self> {
        let invalid = || format!("{} is not a valid recipe", path.display());
        let recipe: Self = toml::from_str(&text::read(path)?).with_context(invalid)?;
        recipe.check().with_context(invalid)?;
        Ok(recipe)
    }

    fn check(&self) -> Result<()> {
        ensure!(self.steps > 0 && !self.tasks.is_empty(), "it needs at least one step and one [[task]]");
        ensure!(self.rate > 0.0 && self.rate <= 0.1, "rate must be over 0, and at most 0.1");
        for task in &self.tasks {
            ensure!(task.weight > 0.0 && task.weight.is_finite(), "each weight must be positive");
            let are_shares = [task.disguised, task.props_share].iter().all(|share| (0.0..=1.0).contains(share));
            ensure!(are_shares, "disguised and props_share must be from 0 to 1");
        }
        Ok(())
    }

    pub fn plan(&self) -> Plan {
        Plan { steps: self.steps, rate: self.rate, seed: self.seed }
    }

    /// The tasks' files, where `data` holds their folders.
    pub fn sources(&self, data: &Path) -> Result<Vec<Source>> {
        self.tasks.iter().map(|task| task.source(&data.join(&task.folder))).collect()
    }
}

impl Task {
    fn source(&self, folder: &Path) -> Result<Source> {
        let mut files = Vec::new();
        for entry in std::fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
            files.push(entry?.path());
        }
        files.retain(|path| path.is_dir() && sitting::is_sitting(path));
        files.sort();
        // A misspelt name would put held-back data in the fit, and nothing would show it.
        for name in &self.left_out_sittings {
            let place = files.iter().position(|path| path.ends_with(name));
            files.remove(place.with_context(|| format!("{} has no sitting {name:?} to leave out", folder.display()))?);
        }
        ensure!(!files.is_empty(), "{} has no sitting to fit to", folder.display());
        Ok(Source {
            config: Config::load(&folder.join("rig.toml"))?,
            files,
            left_out_trials: TrialNames(self.left_out_trials.clone()),
            weight: self.weight,
            disguised: self.disguised,
            props_share: self.props_share,
        })
    }
}

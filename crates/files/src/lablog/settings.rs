//! The config's `[lab]` table, and which of a command's files are played as one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::panel::GazePixels;
use crate::game_files::{self, is_game_files};
use crate::session::warn_once;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Worked out from the gaze if it is not given.
    pub gaze_pixels: Option<GazePixels>,
    /// The task's files that are played as one log, by the path that stands for them.
    #[serde(skip)]
    joined: BTreeMap<PathBuf, Vec<PathBuf>>,
}

impl Settings {
    /// The logs to play, each from a fresh start. One subject's lives of one day make one log, which goes by the name
    /// of its folder or of its first life. Files of other kinds stay as they are.
    pub fn join_days(&mut self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        Ok(self.join_numbered_days(paths)?.into_iter().map(|(_, log)| log).collect())
    }

    /// The same, each with the index of the first of `paths` that it came from.
    pub fn join_numbered_days(&mut self, paths: &[PathBuf]) -> Result<Vec<(usize, PathBuf)>> {
        let mut logs = Vec::new();
        let lives: Vec<PathBuf> = paths.iter().filter(|path| is_game_files(path)).cloned().collect();
        let mut days = game_files::days(&lives)?;
        if days.len() > 1 {
            days.retain(|day| {
                let Some(problem) = game_files::why_foreign(&day[0]) else { return true };
                warn_once(format!("{problem}; it is left out"));
                false
            });
            ensure!(!days.is_empty(), "none of the .mat files holds a game");
        }
        for (index, path) in paths.iter().enumerate() {
            if !lives.contains(path) {
                logs.push((index, path.clone()));
                continue;
            }
            let is_from_here = |file: &PathBuf| file == path || file.parent() == Some(path);
            let here: Vec<_> = days.extract_if(.., |day| day.iter().any(is_from_here)).collect();
            let is_whole_folder = path.is_dir() && here.len() == 1;
            for day in here {
                let name = if is_whole_folder { path.clone() } else { day[0].clone() };
                self.joined.insert(name.clone(), day);
                logs.push((index, name));
            }
        }
        Ok(logs)
    }

    /// For a command that plays one log: the path that stands for all of `paths`.
    pub fn join_all(&mut self, paths: &[PathBuf]) -> Result<PathBuf> {
        if let [only] = paths {
            return Ok(only.clone());
        }
        for path in paths {
            ensure!(is_game_files(path), "give {} alone: only the lab's .mat files can be joined", path.display());
        }
        let files = game_files::days(paths)?.concat();
        let name = files[0].clone();
        self.joined.insert(name.clone(), files);
        Ok(name)
    }

    /// The task's files that `path` stands for, in the order of play.
    pub fn files_of(&self, path: &Path) -> Result<Vec<PathBuf>> {
        match self.joined.get(path) {
            Some(files) => Ok(files.clone()),
            None => Ok(game_files::days(&[path.into()])?.concat()),
        }
    }

    pub fn joined_files(&self) -> impl Iterator<Item = PathBuf> {
        self.joined.values().flatten().cloned()
    }
}

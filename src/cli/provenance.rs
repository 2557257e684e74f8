//! What a report was made from: the release, the files, what each was played with, and what was wrong with any.

use std::fmt;
use std::path::{Path, PathBuf};

use analysis::report::Page;
use files::config::Config;
use serde_json::{Value, json};

use super::warnings;

const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// A key in JSON, and its value in words.
pub type Fact = (&'static str, String);

#[derive(Default)]
pub struct Provenance {
    files: Vec<(PathBuf, Vec<Fact>)>,
    /// Those that are of no one file.
    facts: Vec<Fact>,
}

impl Provenance {
    /// Starts with the files that `config` has a command read besides its arguments.
    pub fn with_config(config: &Config) -> Self {
        let mut provenance = Self::default();
        for (key, path) in [("config", &config.path), ("gaze_file", &config.asc.file)] {
            if let Some(path) = path {
                provenance.add(key, path.display());
            }
        }
        if let Some(maze) = &config.maze {
            provenance.add("maze", maze);
        }
        let lives: Vec<PathBuf> = config.lab.joined_files().collect();
        if !lives.is_empty() {
            provenance.add("joined_files", listed(lives.iter()));
        }
        provenance
    }

    pub fn add_file(&mut self, path: &Path, facts: Vec<Fact>) {
        self.files.push((path.into(), facts));
    }

    pub fn add(&mut self, key: &'static str, value: impl ToString) {
        self.facts.push((key, value.to_string()));
    }

    /// Each value of a fact, with the files that have it unless all do.
    fn by_file(&self, key: &str) -> String {
        let mut groups: Vec<(&str, Vec<String>)> = Vec::new();
        for (path, facts) in &self.files {
            let Some((_, value)) = facts.iter().find(|(own, _)| *own == key) else { continue };
            let name = path.display().to_string();
            match groups.iter_mut().find(|(known, _)| known == value) {
                Some((_, names)) => names.push(name),
                None => groups.push((value, vec![name])),
            }
        }
        let describe = |(value, names): &(&str, Vec<String>)| {
            if names.len() == self.files.len() {
                (*value).to_owned()
            } else {
                format!("{value}, for {}", names.join(", "))
            }
        };
        Vec::from_iter(groups.iter().map(describe)).join("; ")
    }

    fn rows(&self) -> Vec<(String, String)> {
        let names = listed(self.files.iter().map(|(path, _)| path));
        let mut rows = vec![("release", format!("gazecast {RELEASE}")), ("files", names)];
        for &(key, _) in self.files.iter().flat_map(|(_, facts)| facts) {
            if rows.iter().all(|&(known, _)| known != key) {
                rows.push((key, self.by_file(key)));
            }
        }
        rows.extend(self.facts.iter().cloned());
        rows.into_iter().map(|(key, value)| (key.replace('_', " "), value)).collect()
    }

    pub fn add_to(&self, page: &mut Page) {
        page.facts(&self.rows());
        for warning in warnings::so_far() {
            page.warning(&format!("Warning: {warning}."));
        }
    }

    /// `object`, with the keys `provenance` and `warnings`.
    pub fn added_to(&self, mut object: Value) -> Value {
        let with_facts = |mut object: Value, facts: &[Fact]| {
            for (key, value) in facts {
                object[key] = value.as_str().into();
            }
            object
        };
        let files =
            self.files.iter().map(|(path, facts)| with_facts(json!({"name": path.display().to_string()}), facts));
        object["provenance"] = with_facts(json!({"release": RELEASE, "files": Vec::from_iter(files)}), &self.facts);
        object["warnings"] = warnings::so_far().into();
        object
    }
}

fn listed<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> String {
    Vec::from_iter(paths.map(|path| path.display().to_string())).join(", ")
}

impl fmt::Display for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts = self.rows().into_iter().map(|(name, value)| format!("{name:<14} {value}"));
        let warnings = warnings::so_far().into_iter().map(|warning| format!("Warning: {warning}."));
        let lines: Vec<String> = facts.chain(warnings).map(|line| line.replace(char::is_control, " ")).collect();
        f.write_str(&lines.join("\n"))
    }
}

//! Finds the task's files, and puts them in the order of play by their names: `<round>-<life>-<Subject>-<dd-Mmm-yyyy>`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;

use crate::mat_reader::is_mat_file;
use crate::{sitting, text};

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

static DATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("([0-9]{1,2})-([A-Za-z]{3})-([0-9]{4})").expect("the pattern is valid"));

/// Whether `path` is a MAT-file, or a folder of them that is not a sitting.
pub fn is_game_files(path: &Path) -> bool {
    if path.is_dir() {
        return !sitting::has_gaze_table(path) && mat_files_in(path).is_ok_and(|files| !files.is_empty());
    }
    path.is_file() && is_mat_file(path)
}

fn mat_files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir().with_context(|| text::cannot_read(folder))? {
        let entry = entry?;
        // A Mac leaves a `._` file beside each one that it copies.
        let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
        if !is_hidden && text::has_extension(&entry.path(), "mat") {
            files.push(entry.path());
        }
    }
    Ok(files)
}

/// The round and the life that lead a file's name, and the rest of it.
fn split_name(path: &Path) -> Option<([u64; 2], &str)> {
    let mut parts = path.file_stem()?.to_str()?.splitn(3, '-');
    let round = parts.next()?.parse().ok()?;
    let life = parts.next()?.parse().ok()?;
    // `2025-03-14` is a date.
    let rest = parts.next().unwrap_or_default();
    let is_date = round >= 2000 && rest.starts_with(|first: char| first.is_ascii_digit());
    (!is_date).then_some(([round, life], rest))
}

pub fn is_numbered(path: &Path) -> bool {
    split_name(path).is_some()
}

/// The year, the month and the day in a name.
fn date_in(name: &str) -> Option<[usize; 3]> {
    let (_, [day, month, year]) = DATE.captures(name)?.extract();
    let month = MONTHS.iter().position(|known| month.eq_ignore_ascii_case(known))?;
    Some([year.parse().ok()?, month, day.parse().ok()?])
}

/// The files, and those in the folders, a list for each subject's day. Days and lives are in the order of play.
pub fn days(paths: &[PathBuf]) -> Result<Vec<Vec<PathBuf>>> {
    let mut days: BTreeMap<_, BTreeMap<_, PathBuf>> = BTreeMap::new();
    for path in paths {
        let is_folder = path.is_dir();
        let files = if is_folder { mat_files_in(path)? } else { vec![path.clone()] };
        for file in files {
            let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let (numbers, day_name) = split_name(&file).unwrap_or(([0, 0], &name));
            let day = (date_in(day_name), day_name.to_owned(), file.parent().map(Path::to_owned));
            days.entry(day).or_default().insert((numbers, name.clone()), file);
        }
    }
    Ok(days.into_values().map(|lives| lives.into_values().collect()).collect())
}

//! Finds a sitting's tables in its folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::game_files::is_game_files;
use crate::{session, text};

pub const GAZE: &str = "gaze";
pub const OBJECTS: &str = "objects";

/// Whether `path` is meant as a sitting: any folder is, unless it holds the lab's files, and so is a table that has a
/// sitting's name for it.
pub fn is_sitting(path: &Path) -> bool {
    if path.is_dir() {
        return !is_game_files(path);
    }
    let has_table_name = is_table(path, GAZE) || is_table(path, OBJECTS);
    // A lab log may have any name.
    has_table_name && path.is_file() && !session::is_lab_log(path)
}

pub fn has_gaze_table(folder: &Path) -> bool {
    entries(folder).is_ok_and(|entries| entries.iter().any(|entry| is_table(entry, GAZE)))
}

/// Whether the file is named `NAME.csv` or `NAME.csv.gz`, in any letter case.
fn is_table(path: &Path, name: &str) -> bool {
    let file_name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    matches!(file_name.strip_prefix(name), Some(".csv" | ".csv.gz"))
}

/// The table of this name in the sitting at `path`, which is the folder or one of its tables.
pub fn find_table(path: &Path, name: &str) -> Result<Option<PathBuf>> {
    if path.is_file() && is_table(path, name) {
        return Ok(Some(path.into()));
    }
    let mut found = entries(folder_of(path))?;
    found.retain(|entry| is_table(entry, name));
    if let [first, second, ..] = &found[..] {
        bail!("{} and {} could each be the table of {name}; remove one", first.display(), second.display());
    }
    Ok(found.pop())
}

/// What to tell someone whose folder has no table of gaze.
pub fn why_no_sitting(path: &Path) -> String {
    let folder = folder_of(path);
    let problem = format!("{} is not a sitting: it has no gaze.csv or gaze.csv.gz", folder.display());
    let has_gaze = |inner: &&PathBuf| inner.is_dir() && matches!(find_table(inner, GAZE), Ok(Some(_)));
    match entries(folder).unwrap_or_default().iter().find(has_gaze) {
        Some(inner) => format!("{problem}; name the sittings in it, such as {}", inner.display()),
        None => problem,
    }
}

fn folder_of(path: &Path) -> &Path {
    if !path.is_file() {
        return path;
    }
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

/// All that is in a folder, by name.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in folder.read_dir().with_context(|| text::cannot_read(folder))? {
        paths.push(entry?.path());
    }
    paths.sort();
    Ok(paths)
}

//! Tells whether a file that an output would replace holds someone's data.

use std::io::Read;
use std::path::Path;

use anyhow::Result;

use crate::{session, sitting, text};

/// The endings of the files that people give to gazecast.
const INPUT_ENDINGS: [&str; 9] = ["mcap", "mat", "csv", "tsv", "asc", "edf", "gz", "onnx", "toml"];
/// How gzip, zstd, LZ4, xz and bzip2 files start. No command writes one, so it is never an earlier output.
const COMPRESSED_STARTS: [&[u8]; 5] = [b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\x04\x22\x4d\x18", b"\xfd7zXZ", b"BZh9"];
/// How the lines at the top of an EyeLink ASC file start.
const ASC_STARTS: [&str; 4] = ["** CONVERTED FROM", "** DATE:", "MSG\t", "START\t"];
/// So much of a file is read to tell what it is.
const SNIFFED_BYTES: u64 = 4096;

pub fn start_of(path: &Path) -> Result<Vec<u8>> {
    Ok(text::first_bytes(text::open_file(path)?, SNIFFED_BYTES)?)
}

/// What an existing file is, if it is data and not an earlier output that ends in `ending`.
///
/// In `eval --html day3.csv day4.csv` the report's name was forgotten, and `day3.csv` is not among the inputs.
pub fn data_in(path: &Path, ending: &str) -> Result<Option<String>> {
    let start = start_of(path)?;
    let real_path = path.canonicalize().unwrap_or_else(|_| path.into());
    let is_named = |ending| text::has_extension(path, ending) || text::has_extension(&real_path, ending);
    if start.starts_with(mcap::MAGIC) || is_named("mcap") {
        return Ok(Some("a recording".into()));
    }
    if start.is_empty() {
        return Ok(None);
    }
    if COMPRESSED_STARTS.iter().any(|magic| start.starts_with(magic)) {
        return Ok(Some("a compressed file, which may hold a recording or a log".into()));
    }
    if session::is_lab_log(path) {
        return Ok(Some("a lab log".into()));
    }
    if sitting::has_sitting_columns(path) {
        return Ok(Some("a table of a sitting".into()));
    }
    if has_asc_line(path)? {
        return Ok(Some("an EyeLink ASC file".into()));
    }
    let other_ending = INPUT_ENDINGS.into_iter().find(|&other| other != ending && is_named(other));
    Ok(other_ending.map(|other| format!("a .{other} file, not an earlier .{ending} output")))
}

fn has_asc_line(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    // A file that cannot be decoded is no ASC file.
    text::open(path)?.take(SNIFFED_BYTES).read_to_end(&mut start).ok();
    Ok(String::from_utf8_lossy(&start).lines().any(is_asc_line))
}

fn is_asc_line(line: &str) -> bool {
    ASC_STARTS.iter().any(|start| line.starts_with(start))
}

//! `gazecast inspect`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use files::asc::{Summary, is_asc};
use files::config::Config;
use files::lablog::Row;
use files::recording::Reader;
use files::{diagnose, session, text};
use pacman::Maze;
use serde_json::{Value, json};

use super::say;

#[derive(clap::Args)]
pub struct Args {
    /// A recording (.mcap), a lab log (.csv, .csv.gz) or an EyeLink file (.asc, .asc.gz)
    file: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(Args { file, json }: Args) -> Result<()> {
    let report = match () {
        () if session::is_recording(&file)? => with_warnings(recording(&file)?, &file),
        () if is_asc(&file)? => asc(&file)?,
        () => with_warnings(lab_log(&file)?, &file),
    };
    if json { say(report) } else { print(&report, 0) }
}

/// A file that cannot be played, such as a log of an unknown maze, is still described.
fn with_warnings(mut report: Value, path: &Path) -> Value {
    let warnings = diagnose::file(&Config::default(), path);
    report["warnings"] = json!(warnings.unwrap_or_else(|error| vec![format!("{error:#}")]));
    report
}

fn recording(path: &Path) -> Result<Value> {
    let unreadable = || format!("cannot read {}", path.display());
    let mut reader = Reader::new(text::open_file(path)?).with_context(unreadable)?;
    let (mut topics, mut first, mut seconds) = (BTreeMap::<_, u64>::new(), None, 0.0);
    while let Some(record) = reader.next_record().with_context(unreadable)? {
        if !session::is_decodable(&record) {
            reader.damage.get_or_insert_with(|| format!("a {} record cannot be decoded", record.topic));
            continue;
        }
        seconds = record.taken.since(*first.get_or_insert(record.taken));
        *topics.entry(record.topic).or_default() += 1;
    }
    let mut report = json!({ "kind": "recording", "seconds": seconds, "cut_short": reader.is_cut });
    report["damage"] = json!(reader.damage);
    session::warn_of_faults(path, &reader);
    for key in ["format", "version", "run", "engine", "model", "model_sha256", "maze", "seed"] {
        report[key] = json!(reader.facts.get(key));
    }
    report["topics"] = json!(topics);
    Ok(report)
}

fn asc(path: &Path) -> Result<Value> {
    #[derive(serde::Serialize)]
    struct Report {
        kind: &'static str,
        #[serde(flatten)]
        summary: Summary,
        cannot_predict: Option<String>,
    }
    let summary = Summary::read(path, |_, _| Ok(()))?;
    Ok(json!(Report { kind: "asc", cannot_predict: summary.unusable(), summary }))
}

fn lab_log(path: &Path) -> Result<Value> {
    let mut mazes: Vec<_> = Maze::built_in().collect();
    let (mut trials, mut games) = (BTreeSet::new(), BTreeSet::new());
    let (mut rows, mut seconds, mut samples, mut missing) = (0, 0.0, 0, 0);
    for row in session::log_rows(path)? {
        let Row { frame, gaze, .. } = row?;
        mazes.retain(|(_, maze)| frame.board.check_pacman(maze).is_ok());
        (rows, seconds) = (frame.seq + 1, frame.t.0);
        samples += u64::from(gaze.is_some());
        missing += u64::from(gaze.is_some_and(|gaze| gaze.tile.is_none()));
        trials.insert(frame.trial);
        games.insert(frame.game);
    }
    Ok(json!({
        "kind": "lab log",
        "rows": rows,
        "trials": trials.len(),
        "games": games.len(),
        "seconds": seconds,
        "fits_mazes": mazes.iter().map(|(name, _)| name).collect::<Vec<_>>(),
        "gaze": { "samples": samples, "missing": missing },
    }))
}

/// Prints a key a line, with what lies under it indented.
fn print(report: &Value, indent: usize) -> Result<()> {
    for (key, value) in report.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        let key = format!("{:indent$}{}", "", key.escape_debug());
        if value.is_object() {
            say(key)?;
            print(value, indent + 2)?;
        } else {
            say(format_args!("{key:15} {}", plain(value)))?;
        }
    }
    Ok(())
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.escape_debug().to_string(),
        Value::Bool(flag) => if *flag { "yes" } else { "no" }.into(),
        Value::Array(values) if values.is_empty() => "none".into(),
        Value::Array(values) => values.iter().map(plain).collect::<Vec<_>>().join(", "),
        _ => value.as_f64().map_or_else(|| value.to_string(), |number| ((number * 100.0).round() / 100.0).to_string()),
    }
}

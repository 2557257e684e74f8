//! `gazecast inspect`: describes a file as a JSON object, which is printed as it is or as indented text.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use files::asc::{Item, Summary, is_asc};
use files::config::{Config, default_settings};
use files::gaze_rate::GazeRate;
use files::lablog::Row;
use files::recording::Reader;
use files::session::{self, Step};
use files::sitting::{Sitting, is_sitting};
use files::{diagnose, text};
use outlook::Kind;
use pacman::Maze;
use predictor::{Input, Settings};
use serde_json::{Value, json};
use wire::output::{Output, SaccadePhase};

use super::options::load_config;
use super::say;

#[derive(clap::Args)]
pub struct Args {
    /// A recording (.mcap), a lab log (.csv, .csv.gz), a sitting's folder, an EyeLink file (.asc, .asc.gz), or the lab's .mat files or their folder
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// The rig's config, by whose screen and mazes the warnings are judged
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(Args { files, json, config }: Args) -> Result<()> {
    let mut config = load_config(config.as_deref())?;
    let file = config.lab.join_all(&files)?;
    let report = if is_sitting(&file) {
        describe_sitting(&config, &file)?
    } else if session::is_recording(&file)? {
        with_warnings(describe_recording(&file)?, &config, &file)
    } else if is_asc(&file)? {
        describe_asc(&file)?
    } else {
        with_warnings(describe_lab_log(&config, &file)?, &config, &file)
    };
    if json { say(report) } else { print(&report, 0) }
}

/// A file that cannot be played, such as a log of an unknown maze, is still described.
fn warnings(config: &Config, path: &Path) -> Vec<String> {
    match diagnose::file(config, path) {
        Ok(warnings) => warnings,
        Err(error) => vec![format!("{error:#}")],
    }
}

fn with_warnings(mut report: Value, config: &Config, path: &Path) -> Value {
    report["warnings"] = json!(warnings(config, path));
    report
}

/// Whether a file's gaze can show saccades.
fn describe_rate(gaze_rate: &GazeRate) -> Value {
    json!({ "available": gaze_rate.shows_saccades(), "why_not": gaze_rate.shortfall() })
}

/// A joystick at rest is logged as none, so a file has one only if it was ever pushed.
fn describe_joystick(pushed_frames: u64) -> Value {
    json!({ "present": pushed_frames > 0, "pushed_frames": pushed_frames })
}

fn describe_sitting(config: &Config, path: &Path) -> Result<Value> {
    let summary = Sitting::find(path)?.summary()?;
    let mut report = json!({ "kind": "sitting", "seconds": summary.duration_s() });
    report["gaze"] = json!({
        "samples": summary.samples.count,
        "missing": summary.lost_samples,
        "rate_hz": summary.samples.usual_step_s().map(f64::recip),
    });
    report["objects"] = json!({
        "frames": summary.frames.count,
        "rate_hz": summary.frames.usual_step_s().map(f64::recip),
        "trials": summary.trials,
        "kinds": summary.kinds,
        "most_at_once": summary.most_objects,
    });
    report["saccades"] = describe_rate(&summary.gaze_rate);
    report["warnings"] = json!([summary.warnings(), warnings(config, path)].concat());
    Ok(report)
}

/// What a recording shows of its objects and outlooks.
#[derive(Default)]
struct Scenes {
    /// Those of its first state.
    settings: Option<Settings>,
    kinds: BTreeSet<Kind>,
    most_objects: usize,
}

impl Scenes {
    fn follow(&mut self, step: Step) {
        match step {
            Step::Restore(snapshot) if self.settings.is_none() => self.settings = Some(snapshot.settings),
            Step::Input(_, Input::Objects(frame)) => {
                self.most_objects = self.most_objects.max(frame.objects.len());
                self.kinds.extend(frame.objects.into_iter().map(|object| object.kind));
            }
            _ => {}
        }
    }

    fn add_to(self, report: &mut Value) {
        if self.most_objects > 0 {
            report["objects"] = json!({ "kinds": self.kinds, "most_at_once": self.most_objects });
        }
        if let Some(settings) = &self.settings
            && let Some(model) = &settings.outlook_model
        {
            report["outlook"] = json!({
                "model": model.name,
                "horizons": settings.outlook.horizons,
                "size_px": settings.screen.size_px(),
                "px_per_deg": settings.screen.px_per_deg(),
            });
        }
    }
}

/// What a recording shows of its saccades.
#[derive(Default)]
struct Saccades {
    gaze_rate: GazeRate,
    /// The landing model's name. A run with none reported no saccades.
    model: Option<String>,
    newest_id: Option<u64>,
    recorded: u64,
    landed: u64,
    lost: u64,
}

impl Saccades {
    fn follow(&mut self, step: &Step) {
        self.gaze_rate.observe(step);
        match step {
            Step::Restore(snapshot) => {
                self.model = snapshot.settings.landing_model.as_ref().map(|model| model.name.clone());
            }
            Step::Published(Output::Saccade(message)) => {
                self.recorded += u64::from(self.newest_id.replace(message.id) != Some(message.id));
                self.landed += u64::from(message.phase == SaccadePhase::Landed);
                self.lost += u64::from(message.phase == SaccadePhase::Lost);
            }
            _ => {}
        }
    }

    fn describe(&self) -> Value {
        let mut report = describe_rate(&self.gaze_rate);
        report["model"] = json!(self.model);
        report["recorded"] = json!(self.recorded);
        report["landed"] = json!(self.landed);
        report["lost"] = json!(self.lost);
        report
    }
}

fn describe_recording(path: &Path) -> Result<Value> {
    let unreadable = || format!("cannot read {}", path.display());
    let mut reader = Reader::new(text::open_file(path)?).with_context(unreadable)?;
    let mut records_by_topic: BTreeMap<_, u64> = BTreeMap::new();
    let mut scenes = Scenes::default();
    let mut saccades = Saccades::default();
    let mut pushed_frames = 0;
    let mut first_taken = None;
    let mut duration_s = 0.0;
    while let Some(record) = reader.next_record().with_context(unreadable)? {
        let Ok(step) = session::decode_step(&record) else {
            reader.damage.get_or_insert_with(|| format!("a {} record cannot be decoded", record.topic));
            continue;
        };
        if let Some(step) = step {
            if let Step::Input(_, Input::Frame(frame)) = &step {
                pushed_frames += u64::from(frame.joystick.is_some());
            }
            saccades.follow(&step);
            scenes.follow(step);
        }
        let start = *first_taken.get_or_insert(record.taken);
        duration_s = record.taken.since(start);
        *records_by_topic.entry(record.topic).or_default() += 1;
    }
    let mut report = json!({ "kind": "recording", "seconds": duration_s, "cut_short": reader.is_cut });
    report["damage"] = json!(reader.damage);
    session::warn_of_faults(path, &reader);
    for key in ["format", "version", "run", "engine", "model", "model_sha256", "maze", "seed"] {
        report[key] = json!(reader.facts.get(key));
    }
    scenes.add_to(&mut report);
    if records_by_topic.contains_key("frame") {
        report["joystick"] = describe_joystick(pushed_frames);
    }
    report["saccades"] = saccades.describe();
    report["topics"] = json!(records_by_topic);
    Ok(report)
}

fn describe_asc(path: &Path) -> Result<Value> {
    #[derive(serde::Serialize)]
    struct Report {
        kind: &'static str,
        #[serde(flatten)]
        summary: Summary,
        cannot_predict: Option<String>,
        saccades: Value,
    }
    let mut gaze_rate = GazeRate::default();
    let summary = Summary::read(path, |item, _line| {
        if let Item::Sample(sample) = item {
            gaze_rate.add(sample.ms / 1000.0);
        }
        Ok(())
    })?;
    Ok(json!(Report { kind: "asc", cannot_predict: summary.unusable(), summary, saccades: describe_rate(&gaze_rate) }))
}

fn describe_lab_log(config: &Config, path: &Path) -> Result<Value> {
    let mut fitting_mazes: Vec<_> = Maze::built_in().collect();
    let mut trials = BTreeSet::new();
    let mut games = BTreeSet::new();
    let mut rows = 0;
    let mut start_s = None;
    let mut duration_s = 0.0;
    let known_mazes = default_settings().mazes;
    let mut own_mazes = BTreeSet::new();
    let mut phases: BTreeMap<_, u64> = BTreeMap::new();
    let mut samples = 0_u64;
    let mut missing_samples = 0_u64;
    let mut pushed_frames = 0;
    let mut gaze_rate = GazeRate::default();
    for row in session::log_rows(path, &config.lab)? {
        let Row { line, frame, gaze, maze, .. } = row?;
        own_mazes.extend(maze.map(|maze| session::maze_name(&known_mazes, &maze)));
        if line.is_none() {
            *phases.entry(plain(&json!(frame.phase))).or_default() += 1;
        }
        fitting_mazes.retain(|(_, maze)| frame.board.check_pacman(maze).is_ok());
        rows = frame.seq + 1;
        // A table's clock starts at 0, and the task's files have the rig's.
        duration_s = frame.t.0 - *start_s.get_or_insert(if line.is_some() { 0.0 } else { frame.t.0 });
        pushed_frames += u64::from(frame.joystick.is_some());
        if let Some(gaze) = gaze {
            samples += 1;
            gaze_rate.add(gaze.t.0);
            if gaze.at.is_none() {
                missing_samples += 1;
            }
        }
        trials.insert(frame.trial);
        games.insert(frame.game);
    }
    let maze_names: Vec<_> = fitting_mazes.iter().map(|(name, _)| name).collect();
    let mut report = json!({
        "kind": "lab log",
        "rows": rows,
        "trials": trials.len(),
        "games": games.len(),
        "seconds": duration_s,
        "fits_mazes": maze_names,
        "gaze": { "samples": samples, "missing": missing_samples },
        "joystick": describe_joystick(pushed_frames),
        "saccades": describe_rate(&gaze_rate),
    });
    if !own_mazes.is_empty() {
        report["own_mazes"] = json!(own_mazes);
    }
    if !phases.is_empty() {
        report["phases"] = json!(phases);
    }
    Ok(report)
}

/// Prints a key a line, with what lies under it indented.
fn print(report: &Value, indent: usize) -> Result<()> {
    let Some(object) = report.as_object() else { return Ok(()) };
    for (key, value) in object {
        let label = format!("{:indent$}{}", "", key.escape_debug());
        match value {
            Value::Null => {}
            Value::Object(_) => {
                say(label)?;
                print(value, indent + 2)?;
            }
            _ => say(format_args!("{label:15} {}", plain(value)))?,
        }
    }
    Ok(())
}

/// A value for people: text has its control characters escaped, and numbers have two decimals at most.
fn plain(value: &Value) -> String {
    if let Some(number) = value.as_f64() {
        let rounded = (number * 100.0).round() / 100.0;
        return rounded.to_string();
    }
    match value {
        Value::String(text) => text.escape_debug().to_string(),
        Value::Bool(true) => "yes".into(),
        Value::Bool(false) => "no".into(),
        Value::Array(values) if values.is_empty() => "none".into(),
        Value::Array(values) => values.iter().map(plain).collect::<Vec<_>>().join(", "),
        _ => value.to_string(),
    }
}

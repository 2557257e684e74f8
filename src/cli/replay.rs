//! `gazecast replay`: runs the predictor on a file, and prints its outputs or compares them with the recorded ones.

mod verify;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use files::config::Outlooks;
use files::diagnose::FileDiagnosis;
use files::gaze_rate::GazeRate;
use files::playback::{LogMaze, Playback, has_objects, playback};
use files::session::{self, Recorded};
use files::{asc, recording, sitting};
use serde::Serialize;
use wire::output::Output;

use self::verify::verify;
use super::options::Predicting;

/// These come many times a second.
const FREQUENT: [&str; 2] = ["outlook", "saccade"];

#[derive(clap::Args)]
pub struct Args {
    /// A recording (.mcap), a lab log (.csv, .csv.gz), a sitting's folder, or the lab's .mat files or their folder
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Check that the recording's predictions come out again bit for bit, instead of printing them
    #[arg(long)]
    verify: bool,
    /// Print only these, set apart by commas [default: all, but no outlook or saccade for Pac-Man]
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(all_topics()), conflicts_with = "verify")]
    topics: Vec<String>,
    #[command(flatten)]
    predicting: Predicting,
    #[command(flatten)]
    asc: asc::Settings,
}

#[derive(Serialize)]
struct Line<'a> {
    topic: &'a str,
    #[serde(flatten)]
    output: &'a Output,
}

fn all_topics() -> impl Iterator<Item = &'static str> {
    Output::TOPICS.into_iter().chain(FREQUENT)
}

/// Pac-Man's outlooks and saccades would bury its junctions, so they are printed only on request.
fn usual_topics(path: &Path) -> Result<Vec<String>> {
    let prints_all = has_objects(path)? || is_recording_of_gaze_alone(path)?;
    Ok(all_topics().filter(|topic| prints_all || !FREQUENT.contains(topic)).map(String::from).collect())
}

fn is_recording_of_gaze_alone(path: &Path) -> Result<bool> {
    if !session::is_recording(path)? {
        return Ok(false);
    }
    let recorded = recording::topics(path)?;
    Ok(!recorded.contains("frame") && !recorded.contains("trial"))
}

fn includes(topics: &[String], wanted: &str) -> bool {
    topics.iter().any(|topic| topic == wanted)
}

/// Outlooks take most of a replay's time, so they are made only if they are printed or saccades draw on them.
fn outlooks_for(topics: &[String], path: &Path) -> Result<Outlooks> {
    if includes(topics, "outlook") {
        return Ok(Outlooks::Always);
    }
    if !includes(topics, "saccade") {
        return Ok(Outlooks::Never);
    }
    // A run that gave Pac-Man no outlooks predicted its landings without them.
    let had_saccades = session::is_recording(path)? && Recorded::open(path)?.settings().landing_model.is_some();
    Ok(if had_saccades { Outlooks::AsRecorded } else { Outlooks::Always })
}

pub fn run(args: Args) -> Result<()> {
    let mut config = args.predicting.config_with(args.asc)?;
    let path = config.lab.join_all(&args.files)?;
    ensure!(
        !args.verify || session::is_recording(&path)?,
        "--verify needs a recording, and {} is not one",
        path.display()
    );
    let topics = if args.topics.is_empty() { usual_topics(&path)? } else { args.topics };
    if !args.verify {
        config.outlooks = outlooks_for(&topics, &path)?;
    }
    let playback = playback(&config, &path, LogMaze::Default)?;
    tracing::info!("replaying on the {} engine", playback.pipeline.runner.kind());
    if let Some(warning) = playback.pipeline.model_warning() {
        tracing::warn!("{warning}");
    }
    if sitting::is_gaze_alone(&path) {
        let file = path.display();
        tracing::warn!("{file} has no objects.csv or objects.csv.gz, so no outlooks, and its saccades name no object");
    }
    let mut diagnosis = FileDiagnosis::new(playback.pipeline.predictor.settings().clone())?;
    let result = if args.verify {
        verify(playback, &topics, &mut diagnosis)
    } else {
        print(playback, &topics, &path, &mut diagnosis)
    };
    diagnosis.report(&path);
    if args.verify
        && result.is_err()
        && let Some(release) = Recorded::open(&path)?.other_release()
    {
        return result.context(format!("gazecast {release} made it, so verify it with that release"));
    }
    result
}

fn print(mut playback: Playback, topics: &[String], path: &Path, diagnosis: &mut FileDiagnosis) -> Result<()> {
    let mut stdout = BufWriter::new(std::io::stdout().lock());
    let mut outputs = Vec::new();
    let mut gaze_rate = GazeRate::default();
    for step in playback.steps.by_ref() {
        let step = step?;
        diagnosis.observe(&step);
        gaze_rate.observe(&step);
        step.apply(&mut playback.pipeline, playback.follow_engine, &mut |output| outputs.push(output))?;
        diagnosis.judge_pipeline(&mut playback.pipeline);
        outputs.retain(|output| includes(topics, output.topic()));
        for mut output in outputs.drain(..) {
            output.set_run("replay");
            let line = serde_json::to_string(&Line { topic: output.topic(), output: &output })?;
            writeln!(stdout, "{line}")?;
        }
    }
    stdout.flush()?;
    if includes(topics, "saccade")
        && let Some(shortfall) = gaze_rate.shortfall()
    {
        tracing::warn!("{}: {shortfall}", path.display());
    }
    playback.check_engine()
}

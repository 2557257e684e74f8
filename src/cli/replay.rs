//! `gazecast replay`: runs the predictor on a file, and prints its outputs or compares them with the recorded ones.

mod verify;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use files::config::Outlooks;
use files::diagnose::FileDiagnosis;
use files::playback::{LogMaze, Playback, has_objects, playback};
use files::session::{self, Recorded};
use files::{asc, sitting};
use serde::Serialize;
use wire::output::Output;

use self::verify::verify;
use super::options::Predicting;

/// These come many times a second.
const FREQUENT: [&str; 2] = ["outlook", "saccade"];

#[derive(clap::Args)]
pub struct Args {
    /// A recording (.mcap), a lab log (.csv, .csv.gz) or a sitting's folder
    file: PathBuf,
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
    let has_objects = has_objects(path)?;
    Ok(all_topics().filter(|topic| has_objects || !FREQUENT.contains(topic)).map(String::from).collect())
}

pub fn run(args: Args) -> Result<()> {
    ensure!(
        !args.verify || session::is_recording(&args.file)?,
        "--verify needs a recording, and {} is not one",
        args.file.display()
    );
    let mut config = args.predicting.config_with(args.asc)?;
    let topics = if args.topics.is_empty() { usual_topics(&args.file)? } else { args.topics };
    if !args.verify {
        let wants_frequent = topics.iter().any(|topic| FREQUENT.contains(&topic.as_str()));
        config.outlooks = if wants_frequent { Outlooks::Always } else { Outlooks::Never };
    }
    let playback = playback(&config, &args.file, LogMaze::Default)?;
    tracing::info!("replaying on the {} engine", playback.pipeline.runner.kind());
    if let Some(warning) = playback.pipeline.model_warning() {
        tracing::warn!("{warning}");
    }
    if sitting::is_gaze_alone(&args.file) {
        tracing::warn!("{} has no objects.csv or objects.csv.gz, so no frames and no outlooks", args.file.display());
    }
    let mut diagnosis = FileDiagnosis::new(playback.pipeline.predictor.settings().clone())?;
    let result =
        if args.verify { verify(playback, &topics, &mut diagnosis) } else { print(playback, &topics, &mut diagnosis) };
    diagnosis.report(&args.file);
    if args.verify
        && result.is_err()
        && let Some(release) = Recorded::open(&args.file)?.other_release()
    {
        return result.context(format!("gazecast {release} made it, so verify it with that release"));
    }
    result
}

fn print(mut playback: Playback, topics: &[String], diagnosis: &mut FileDiagnosis) -> Result<()> {
    let mut stdout = BufWriter::new(std::io::stdout().lock());
    let mut outputs = Vec::new();
    for step in playback.steps.by_ref() {
        let step = step?;
        diagnosis.observe(&step);
        step.apply(&mut playback.pipeline, playback.follow_engine, &mut |output| outputs.push(output))?;
        outputs.retain(|output| topics.iter().any(|topic| topic == output.topic()));
        for mut output in outputs.drain(..) {
            output.set_run("replay");
            let line = serde_json::to_string(&Line { topic: output.topic(), output: &output })?;
            writeln!(stdout, "{line}")?;
        }
    }
    stdout.flush()?;
    playback.check_engine()
}

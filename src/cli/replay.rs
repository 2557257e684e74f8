//! `gazecast replay`: runs the predictor on a file, and prints its outputs or compares them with the recorded ones.

use std::collections::VecDeque;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use files::asc;
use files::diagnose::FileDiagnosis;
use files::playback::{LogMaze, Playback, playback};
use files::session::{self, Recorded, Step};
use serde::Serialize;
use wire::encode_body;
use wire::output::Output;

use super::options::Predicting;
use super::say;

#[derive(clap::Args)]
pub struct Args {
    /// A recording (.mcap) or a lab log (.csv, .csv.gz)
    file: PathBuf,
    /// Check that the recording's predictions come out again bit for bit, instead of printing them
    #[arg(long)]
    verify: bool,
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

pub fn run(args: Args) -> Result<()> {
    ensure!(
        !args.verify || session::is_recording(&args.file)?,
        "--verify needs a recording, and {} is not one",
        args.file.display()
    );
    let config = args.predicting.config_with(args.asc)?;
    let playback = playback(&config, &args.file, LogMaze::Default)?;
    tracing::info!("replaying on the {} engine", playback.pipeline.runner.kind());
    if let Some(warning) = playback.pipeline.model_warning() {
        tracing::warn!("{warning}");
    }
    let mut diagnosis = FileDiagnosis::new(playback.pipeline.predictor.settings().clone())?;
    let result = if args.verify { verify(playback, &mut diagnosis) } else { print(playback, &mut diagnosis) };
    diagnosis.report(&args.file);
    if args.verify
        && result.is_err()
        && let Some(release) = Recorded::open(&args.file)?.other_release()
    {
        return result.context(format!("gazecast {release} made it, so verify it with that release"));
    }
    result
}

fn print(mut playback: Playback, diagnosis: &mut FileDiagnosis) -> Result<()> {
    let mut stdout = BufWriter::new(std::io::stdout().lock());
    let mut outputs = Vec::new();
    for step in playback.steps.by_ref() {
        let step = step?;
        diagnosis.observe(&step);
        step.apply(&mut playback.pipeline, playback.follow_engine, &mut |output| outputs.push(output))?;
        for mut output in outputs.drain(..) {
            output.set_run("replay");
            let line = serde_json::to_string(&Line { topic: output.topic(), output: &output })?;
            writeln!(stdout, "{line}")?;
        }
    }
    stdout.flush()?;
    playback.check_engine()
}

/// An output's keys and values, less those that only a live run can know.
fn comparable(mut output: Output) -> Result<Vec<(rmpv::Value, rmpv::Value)>> {
    output.set_run("");
    if let Output::Attention(attention) = &mut output {
        attention.stale = false;
        attention.latency_us = 0.0;
    }
    let body: rmpv::Value = rmp_serde::from_slice(&encode_body(&output))?;
    Ok(body.as_map().cloned().unwrap_or_default())
}

fn differing_keys(recorded: Output, replayed: Output) -> Result<Vec<String>> {
    let mut keys = Vec::new();
    for (recorded, replayed) in comparable(recorded)?.iter().zip(&comparable(replayed)?) {
        // Bytes are compared, since as numbers NaN would differ from itself, and -0 would equal 0.
        if encode_body(recorded) != encode_body(replayed) {
            let (key, _value) = recorded;
            keys.push(key.to_string());
        }
    }
    Ok(keys)
}

fn verify(playback: Playback, diagnosis: &mut FileDiagnosis) -> Result<()> {
    let Playback { mut pipeline, steps, follow_engine } = playback;
    // Outputs of the replay that wait for their recorded counterparts.
    let mut unmatched: VecDeque<Output> = VecDeque::new();
    let mut verified = 0;
    for step in steps {
        let step = step?;
        diagnosis.observe(&step);
        if let Step::Published(recorded) = step {
            let topic = recorded.topic();
            let Some(replayed) = unmatched.pop_front().filter(|replayed| replayed.topic() == topic) else {
                bail!("after {verified} identical messages, replay lacks a recorded {topic}");
            };
            let keys = differing_keys(recorded, replayed)?;
            if !keys.is_empty() {
                bail!("after {verified} identical messages, replay's {topic} differs in {}", keys.join(", "));
            }
            verified += 1;
        } else {
            // An input's outputs follow it at once, so only a cut can leave some unmatched.
            if let Some(extra) = unmatched.front() {
                bail!("after {verified} identical messages, replay has an extra {}", extra.topic());
            }
            step.apply(&mut pipeline, follow_engine, &mut |output| unmatched.push_back(output))?;
        }
    }
    say(format_args!("verified: {verified} messages are identical, bit for bit"))
}

//! `gazecast replay`.

use std::collections::VecDeque;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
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
    let playback = playback(&args.predicting.config_with(args.asc)?, &args.file, LogMaze::Default)?;
    tracing::info!("replaying on the {} engine", playback.pipeline.runner.kind());
    if let Some(warning) = playback.pipeline.model_warning() {
        tracing::warn!("{warning}");
    }
    let mut diagnosis = FileDiagnosis::new(playback.pipeline.predictor.settings().clone())?;
    let result = if args.verify { verify(playback, &mut diagnosis) } else { print(playback, &mut diagnosis) };
    diagnosis.report(&args.file);
    match result {
        Err(error) if args.verify => match Recorded::open(&args.file)?.other_release() {
            Some(release) => Err(error.context(format!("gazecast {release} made it, so verify it with that release"))),
            None => Err(error),
        },
        result => result,
    }
}

fn print(mut playback: Playback, diagnosis: &mut FileDiagnosis) -> Result<()> {
    let (mut stdout, mut outputs) = (BufWriter::new(std::io::stdout().lock()), Vec::new());
    for step in playback.steps.by_ref() {
        let step = step?;
        diagnosis.observe(&step);
        step.apply(&mut playback.pipeline, playback.follow_engine, &mut |output| outputs.push(output))?;
        for mut output in outputs.drain(..) {
            output.set_run("replay");
            writeln!(stdout, "{}", serde_json::to_string(&Line { topic: output.topic(), output: &output })?)?;
        }
    }
    stdout.flush()?;
    playback.check_engine()
}

/// An output's keys and values, less those that only a live run can know.
fn comparable(mut output: Output) -> Result<Vec<(rmpv::Value, rmpv::Value)>> {
    output.set_run("");
    if let Output::Attention(attention) = &mut output {
        (attention.stale, attention.latency_us) = (false, 0.0);
    }
    Ok(rmp_serde::from_slice::<rmpv::Value>(&encode_body(&output))?.as_map().cloned().unwrap_or_default())
}

fn verify(Playback { mut pipeline, steps, follow_engine }: Playback, diagnosis: &mut FileDiagnosis) -> Result<()> {
    let (mut replayed, mut verified) = (VecDeque::new(), 0);
    for step in steps {
        let step = step?;
        diagnosis.observe(&step);
        match step {
            Step::Published(recorded) => {
                let (topic, again): (_, Option<Output>) = (recorded.topic(), replayed.pop_front());
                let Some(again) = again.filter(|again| again.topic() == topic) else {
                    bail!("after {verified} identical messages, replay lacks a recorded {topic}");
                };
                let pairs = comparable(recorded)?.into_iter().zip(comparable(again)?);
                let keys: Vec<String> = pairs
                    .filter(|(a, b)| encode_body(a) != encode_body(b))
                    .map(|((key, _), _)| key.to_string())
                    .collect();
                ensure!(
                    keys.is_empty(),
                    "after {verified} identical messages, replay's {topic} differs in {}",
                    keys.join(", ")
                );
                verified += 1;
            }
            step => {
                // An input's outputs follow it at once, so only a cut can leave some unmatched.
                if let Some(extra) = replayed.front() {
                    bail!("after {verified} identical messages, replay has an extra {}", extra.topic());
                }
                step.apply(&mut pipeline, follow_engine, &mut |output| replayed.push_back(output))?;
            }
        }
    }
    say(format_args!("verified: {verified} messages are identical, bit for bit"))
}

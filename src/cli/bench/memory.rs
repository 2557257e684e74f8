//! Memory over a long day of simulated play in virtual time, and in the replay of ever longer recordings.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use files::pipeline::Pipeline;
use files::recording::{Record, Writer, state, topic};
use predictor::Input;
use predictor::simulation::Rig;
use serde::Serialize;
use units::Arrival;
use wire::Message;
use wire::output::Output;

use super::latency::GAZE_RATE;
use super::{Progress, system};

/// Gaze samples in each message.
const BATCH: u64 = 8;
const READINGS: u32 = 8;
/// The recordings' lengths, as shares of the day. An hour takes about 400 MB of disk.
const RECORDINGS: [f64; 3] = [1.0 / 512.0, 1.0 / 64.0, 1.0 / 8.0];

#[derive(Serialize)]
pub struct Memory {
    pub play: Vec<Reading>,
    pub replay: Vec<Replayed>,
}

/// This process's resident memory, after so much play.
#[derive(Serialize)]
pub struct Reading {
    pub hours: f64,
    pub predictions: u64,
    pub memory_mb: Option<f64>,
}

/// The peak resident memory of `gazecast replay`.
#[derive(Serialize)]
pub struct Replayed {
    pub hours: f64,
    pub file_mb: f64,
    pub messages: usize,
    pub memory_mb: Option<f64>,
}

fn rig(pipeline: &Pipeline) -> Rig {
    let settings = pipeline.predictor.settings();
    Rig::new(Arc::clone(&settings.mazes[&settings.maze]), settings.screen, settings.seed, GAZE_RATE, BATCH)
}

pub fn measure(mut pipeline: Pipeline, hours: f64, progress: &Progress) -> Result<Memory> {
    let replay = RECORDINGS.iter().map(|share| replay(&pipeline, share * hours, progress)).collect::<Result<_>>()?;
    let (mut rig, mut play, mut predictions) = (rig(&pipeline), Vec::new(), 0);
    for reading in 1..=READINGS {
        let hours = hours * f64::from(reading) / f64::from(READINGS);
        progress.show(format_args!("memory, up to {hours} hours of play"))?;
        for (t, input) in rig.by_ref().take_while(|(t, _)| *t < hours * 3600.0) {
            let mut sink = |output| predictions += u64::from(matches!(output, Output::Attention(_)));
            pipeline.handle(Arrival::from_seconds(t), &input, &mut sink)?;
            if matches!(input, Input::Frame(_)) {
                pipeline.runner.expect(pipeline.predictor.likely_network_inputs());
                pipeline.runner.work_ahead();
                progress.check()?;
            }
        }
        play.push(Reading { hours, predictions, memory_mb: system::resident_mb(std::process::id()) });
    }
    Ok(Memory { play, replay })
}

/// Writes the inputs alone, which are nearly all of a recording.
fn record(pipeline: &Pipeline, path: &Path, hours: f64, progress: &Progress) -> Result<()> {
    let facts = BTreeMap::from([("engine".into(), pipeline.runner.kind().to_string())]);
    let mut writer = Writer::new(File::create_new(path)?, pipeline.runner.model(), facts)?;
    let mut write = |topic: &'static str, t: f64, body| {
        let now = Arrival::from_seconds(t);
        writer.write(&Record { topic: topic.into(), received: now, taken: now, body })
    };
    write(topic::STATE, 0.0, state::encode(pipeline.predictor.snapshot()))?;
    for (t, input) in rig(pipeline).take_while(|(t, _)| *t < hours * 3600.0) {
        let Ok(message) = Message::try_from(input) else { continue };
        write(message.topic(), t, wire::encode_body(&message))?;
        progress.check()?;
    }
    writer.finish()
}

fn replay(pipeline: &Pipeline, hours: f64, progress: &Progress) -> Result<Replayed> {
    progress.show(format_args!("memory, replay of {:.1} minutes", hours * 60.0))?;
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let path = folder.path().join("simulated.mcap");
    record(pipeline, &path, hours, progress).with_context(|| format!("cannot write {}", path.display()))?;

    let mut command = Command::new(std::env::current_exe()?);
    let mut child = command.arg("replay").arg(&path).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    // The pipe holds only a few predictions, so the last reading is from near the end of the file.
    let (mut messages, mut memory_mb) = (0, None);
    for line in BufReader::new(child.stdout.take().context("replay has no output")?).lines() {
        line?;
        (messages, memory_mb) = (messages + 1, system::peak_resident_mb(child.id()).or(memory_mb));
    }
    let ended = child.wait_with_output()?;
    ensure!(ended.status.success(), "replay failed: {}", String::from_utf8_lossy(&ended.stderr));
    Ok(Replayed { hours, file_mb: path.metadata()?.len() as f64 / 1e6, messages, memory_mb })
}

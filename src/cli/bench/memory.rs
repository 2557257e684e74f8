//! Whether memory grows with time. Both measurements should come out flat.
//!
//! - **Play.** A long day of simulated play goes through the predictor in this process, in virtual time, so as fast as
//!   it can. The process's resident memory is read at even intervals.
//! - **Replay.** Ever longer simulated recordings are written, and `gazecast replay` runs on each in a process of its
//!   own. That process's peak resident memory is read after each line that it prints.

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

use super::latency::GAZE_HZ;
use super::{Progress, system};

const SECONDS_AN_HOUR: f64 = 3600.0;
const SAMPLES_A_MESSAGE: u64 = 8;
const READINGS: u32 = 8;
/// The recordings' lengths, as shares of the day.
const RECORDING_SHARES: [f64; 3] = [1.0 / 512.0, 1.0 / 64.0, 1.0 / 8.0];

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

fn simulated_rig(pipeline: &Pipeline) -> Rig {
    let settings = pipeline.predictor.settings();
    let maze = Arc::clone(&settings.mazes[&settings.maze]);
    Rig::new(maze, settings.screen, settings.seed, GAZE_HZ, SAMPLES_A_MESSAGE)
}

pub fn measure(pipeline: Pipeline, hours: f64, progress: &Progress) -> Result<Memory> {
    let mut replay = Vec::new();
    for share in RECORDING_SHARES {
        replay.push(measure_replay(&pipeline, share * hours, progress)?);
    }
    let play = measure_play(pipeline, hours, progress)?;
    Ok(Memory { play, replay })
}

fn measure_play(mut pipeline: Pipeline, day_hours: f64, progress: &Progress) -> Result<Vec<Reading>> {
    let mut rig = simulated_rig(&pipeline);
    let mut readings = Vec::new();
    let mut predictions = 0;
    for reading in 1..=READINGS {
        let hours = day_hours * f64::from(reading) / f64::from(READINGS);
        let end_s = hours * SECONDS_AN_HOUR;
        progress.show(format_args!("memory, up to {hours} hours of play"))?;
        for (t_s, input) in rig.by_ref().take_while(|(t_s, _)| *t_s < end_s) {
            let mut count_predictions = |output| {
                if let Output::Attention(_) = output {
                    predictions += 1;
                }
            };
            pipeline.handle(Arrival::from_seconds(t_s), &input, &mut count_predictions)?;
            // The daemon works ahead between frames, and what that keeps must be counted.
            if matches!(input, Input::Frame(_)) {
                pipeline.runner.expect(pipeline.predictor.likely_network_inputs());
                pipeline.runner.work_ahead();
                progress.check()?;
            }
        }
        readings.push(Reading { hours, predictions, memory_mb: system::resident_mb(std::process::id()) });
    }
    Ok(readings)
}

/// Writes the inputs alone, which are nearly all of a recording.
fn record(pipeline: &Pipeline, path: &Path, hours: f64, progress: &Progress) -> Result<()> {
    let facts = BTreeMap::from([("engine".into(), pipeline.runner.kind().to_string())]);
    let mut writer = Writer::new(File::create_new(path)?, tempfile::tempfile()?, pipeline.runner.model(), facts)?;
    let mut write = |topic: &'static str, t_s: f64, body| {
        let now = Arrival::from_seconds(t_s);
        writer.write(&Record { topic: topic.into(), received: now, taken: now, body })
    };
    write(topic::STATE, 0.0, state::encode(pipeline.predictor.snapshot()))?;
    let end_s = hours * SECONDS_AN_HOUR;
    for (t_s, input) in simulated_rig(pipeline).take_while(|(t_s, _)| *t_s < end_s) {
        let Ok(message) = Message::try_from(input) else { continue };
        write(message.topic(), t_s, wire::encode_body(&message))?;
        progress.check()?;
    }
    writer.finish()
}

fn measure_replay(pipeline: &Pipeline, hours: f64, progress: &Progress) -> Result<Replayed> {
    progress.show(format_args!("memory, replay of {:.1} minutes", hours * 60.0))?;
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let path = folder.path().join("simulated.mcap");
    record(pipeline, &path, hours, progress).with_context(|| format!("cannot write {}", path.display()))?;

    let mut command = Command::new(std::env::current_exe()?);
    command.arg("replay").arg(&path).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn()?;
    let stdout = child.stdout.take().context("replay has no output")?;

    // The pipe holds only a few predictions, so the last reading is from near the end of the file.
    let mut messages = 0;
    let mut memory_mb = None;
    for line in BufReader::new(stdout).lines() {
        line?;
        messages += 1;
        memory_mb = system::peak_resident_mb(child.id()).or(memory_mb);
    }
    let ended = child.wait_with_output()?;
    ensure!(ended.status.success(), "replay failed: {}", String::from_utf8_lossy(&ended.stderr));
    let file_mb = path.metadata()?.len() as f64 / 1e6;
    Ok(Replayed { hours, file_mb, messages, memory_mb })
}

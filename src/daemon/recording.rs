//! What the daemon's thread does for a recording. `recorder` does the writing.

use std::path::PathBuf;

use anyhow::Result;
use files::recording::{EngineChange, Record, topic};
use units::Arrival;

use super::Daemon;
use super::recorder::Recorder;

impl Daemon {
    pub(super) fn start_recording(&mut self, path: PathBuf) -> Result<()> {
        let runner = &self.engines.runner;
        let settings = self.predictor.settings();
        let facts = [
            ("run", self.run.clone()),
            ("engine", runner.kind().to_string()),
            ("seed", settings.seed.to_string()),
            ("maze", settings.maze.clone()),
            ("config", self.describe()["config"].to_string()),
        ];
        let facts = facts.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        let model = runner.model().clone();
        let recorder = Recorder::start(path, model, facts, self.clock.now(), self.predictor.snapshot())?;
        tracing::info!("recording to {}", recorder.status().path);
        if let Some(failed) = self.recorder.replace(recorder) {
            self.release_reply(true);
            self.closing.push(failed);
        }
        Ok(())
    }

    /// A file name from the time, in milliseconds since 1970.
    pub(super) fn recording_name(&self) -> String {
        format!("gazecast-{}.mcap", self.clock.now().0 / 1_000_000)
    }

    /// An input and its outputs are recorded together or not at all.
    pub(super) fn record(&mut self, first: Record, mut rest: Vec<Record>) {
        if let Some(recorder) = &mut self.recorder {
            rest.insert(0, first);
            recorder.push(rest);
        }
    }

    /// A record of something that happens now.
    pub(super) fn record_of(&self, topic: &'static str, body: Vec<u8>) -> Record {
        let now = self.clock.now();
        Record { topic: topic.into(), received: now, taken: now, body }
    }

    /// A record of the engine in use.
    pub(super) fn engine_record(&self, at: Arrival) -> Record {
        let body = wire::encode_body(&EngineChange { engine: self.engines.runner.kind() });
        Record { topic: topic::ENGINE.into(), received: at, taken: at, body }
    }

    /// Collects the recordings that have closed, and ends a gap once the disk has caught up.
    pub(super) fn tend_recordings(&mut self) {
        self.closing.collect(false);
        self.release_reply(false);
        if !self.recorder.as_ref().is_some_and(Recorder::can_resume) {
            return;
        }
        let engine = self.engine_record(self.clock.now());
        if let Some(recorder) = &mut self.recorder {
            recorder.resume(engine, self.predictor.snapshot());
        }
    }
}

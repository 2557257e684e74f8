//! Recordings that have been stopped, and how they ended.

use anyhow::{Result, anyhow, ensure};
use wire::output::RecordingStatus;

use super::recorder::Recorder;

#[derive(Default)]
pub struct Closing {
    /// The one that was stopped last, and those before it, while they may still be writing.
    last: Option<Recorder>,
    earlier: Vec<Recorder>,
    /// How the last one ended, if that was badly.
    last_failure: Option<RecordingStatus>,
    /// What is wrong with each file of this run that is not complete.
    complaints: Vec<String>,
}

fn complaint(status: &RecordingStatus) -> String {
    format!("the recording {} is not complete: {}", status.path, status.error.as_deref().unwrap_or_default())
}

impl Closing {
    pub fn push(&mut self, mut recorder: Recorder) {
        recorder.close();
        self.earlier.extend(self.last.replace(recorder));
        self.last_failure = None;
    }

    /// Takes note of those that have closed. With `wait`, that is all of them.
    pub fn collect(&mut self, wait: bool) {
        let is_over = |recorder: &mut Recorder| recorder.close() || wait;
        let over: Vec<Recorder> = self.earlier.extract_if(.., is_over).collect();
        for recorder in over {
            self.finish(recorder);
        }
        if let Some(recorder) = self.last.take_if(is_over) {
            self.last_failure = self.finish(recorder);
        }
    }

    /// Gives the recording's status if it failed.
    fn finish(&mut self, recorder: Recorder) -> Option<RecordingStatus> {
        let status = Some(recorder.finish()).filter(|status| status.error.is_some())?;
        tracing::error!("{}", complaint(&status));
        self.complaints.push(complaint(&status));
        Some(status)
    }

    /// Whether the one that was stopped last has nothing more to write.
    pub fn is_last_written(&self) -> bool {
        self.last.as_ref().is_none_or(Recorder::is_written)
    }

    /// The one that was stopped last, if it has failed.
    pub fn last_failure(&self) -> Option<RecordingStatus> {
        let status = self.last.as_ref().map(Recorder::status).or_else(|| self.last_failure.clone());
        status.filter(|status| status.error.is_some())
    }

    pub fn check_last(&self) -> Result<()> {
        self.last_failure().map_or(Ok(()), |status| Err(anyhow!(complaint(&status))))
    }

    /// An error if any recording of this run has failed.
    pub fn check_all(&self) -> Result<()> {
        ensure!(self.complaints.is_empty(), "{}", self.complaints.join("; "));
        Ok(())
    }
}

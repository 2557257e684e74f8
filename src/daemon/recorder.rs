//! Writes a recording on a thread of its own, behind a bounded queue.
//!
//! When the disk falls behind, records are dropped and counted. Once it has caught up the
//! predictor's state is saved again, so that replay stays exact after the gap.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TryRecvError, bounded};

use super::realtime;
use crate::files::recording::{Gap, Record, Writer, topic};
use crate::gaze::Arrival;
use crate::predictor::Snapshot;
use crate::vit::Model;
use crate::wire::encode_body;
use crate::wire::output::RecordingStatus;

const QUEUE: usize = 1 << 16;
const QUEUE_BYTES: usize = 32 << 20;
/// The writer looks at the queue, and flushes, this often. It is never woken, since that would cost the daemon a system call.
const FLUSH: Duration = Duration::from_millis(50);
/// How often the file is forced to the disk, against a power cut.
const SYNC: Duration = Duration::from_secs(5);

enum Job {
    Records(Vec<Record>),
    /// Serialising a snapshot is slow, so it is done here too.
    State(Arrival, Box<Snapshot>),
}

#[derive(Default)]
struct Shared {
    queued_bytes: AtomicUsize,
    written_bytes: AtomicU64,
    /// Whether the writer has nothing more to add to the file.
    is_written: AtomicBool,
    error: OnceLock<String>,
}

pub struct Recorder {
    path: PathBuf,
    /// `None` once stopped.
    jobs: Option<Sender<Job>>,
    shared: Arc<Shared>,
    thread: JoinHandle<()>,
    dropped: u64,
    /// The records dropped since the last one that was queued.
    gap: u64,
}

fn size(records: &[Record]) -> usize {
    records.iter().map(|record| record.body.len()).sum()
}

impl Recorder {
    /// Never overwrites a file.
    pub fn start(
        path: PathBuf,
        model: Arc<Model>,
        facts: BTreeMap<String, String>,
        now: Arrival,
        snapshot: Snapshot,
    ) -> Result<Self> {
        let file = File::create_new(&path).with_context(|| format!("cannot record to {}", path.display()))?;
        let ((jobs, queue), shared) = (bounded(QUEUE), Arc::new(Shared::default()));
        jobs.send(Job::State(now, Box::new(snapshot))).ok();
        let (theirs, name) = (Arc::clone(&shared), path.display().to_string());
        let thread = thread::Builder::new().name("recorder".into()).spawn(move || {
            realtime::release();
            if let Err(error) = write(&file, &model, facts, &queue, &theirs) {
                tracing::error!("recording to {name} has failed, and predictions go on: {error:#}");
                theirs.error.get_or_init(|| format!("{error:#}"));
            }
        })?;
        Ok(Self { path, jobs: Some(jobs), shared, thread, dropped: 0, gap: 0 })
    }

    pub fn push(&mut self, records: Vec<Record>) {
        let (count, bytes) = (records.len() as u64, size(&records));
        let has_room = self.shared.queued_bytes.fetch_add(bytes, Relaxed) < QUEUE_BYTES && self.gap == 0;
        if !has_room || self.jobs.as_ref().is_none_or(|jobs| jobs.try_send(Job::Records(records)).is_err()) {
            self.shared.queued_bytes.fetch_sub(bytes, Relaxed);
            (self.dropped, self.gap) = (self.dropped + count, self.gap + count);
        }
    }

    /// Whether records have been dropped, and the writer is ready for more.
    pub fn can_resume(&self) -> bool {
        self.gap > 0 && !self.has_failed() && self.jobs.as_ref().is_some_and(Sender::is_empty)
    }

    /// Ends a gap. `engine` is the record of the engine now in use.
    pub fn resume(&mut self, engine: Record, snapshot: Snapshot) {
        let (now, body) = (engine.taken, encode_body(&Gap { dropped: std::mem::take(&mut self.gap) }));
        self.push(vec![Record { topic: topic::GAP.into(), received: now, taken: now, body }, engine]);
        self.jobs.as_ref().map(|jobs| jobs.try_send(Job::State(now, Box::new(snapshot))));
    }

    pub fn is_written(&self) -> bool {
        self.shared.is_written.load(Relaxed) || self.has_failed()
    }

    pub fn has_failed(&self) -> bool {
        self.shared.error.get().is_some()
    }

    pub fn status(&self) -> RecordingStatus {
        RecordingStatus {
            path: self.path.display().to_string(),
            state: if self.has_failed() { "failed" } else { "recording" },
            error: self.shared.error.get().cloned(),
            bytes: self.shared.written_bytes.load(Relaxed),
            dropped: self.dropped,
        }
    }

    /// Lets the writer close the file, and says whether it has.
    pub fn close(&mut self) -> bool {
        self.jobs = None;
        self.thread.is_finished()
    }

    pub fn finish(mut self) {
        self.close();
        self.thread.join().ok();
    }
}

fn write(
    file: &File,
    model: &Model,
    facts: BTreeMap<String, String>,
    queue: &Receiver<Job>,
    shared: &Shared,
) -> Result<()> {
    let mut writer = Writer::new(file.try_clone()?, model, facts)?;
    thread::scope(|scope| {
        // Syncing can take seconds, and must not hold up the flushes.
        let (_writing, done) = bounded::<()>(0);
        scope.spawn(move || {
            while done.recv_timeout(SYNC) == Err(RecvTimeoutError::Timeout) {
                file.sync_data().ok();
            }
        });
        let mut flushed = Instant::now();
        loop {
            let job = queue.try_recv();
            match &job {
                Ok(Job::Records(records)) => {
                    shared.queued_bytes.fetch_sub(size(records), Relaxed);
                    records.iter().try_for_each(|record| writer.write(record))?;
                }
                Ok(Job::State(now, snapshot)) => {
                    writer.write(&Record {
                        topic: topic::STATE.into(),
                        received: *now,
                        taken: *now,
                        body: encode_body(snapshot),
                    })?;
                }
                Err(TryRecvError::Empty) => {}
                Err(TryRecvError::Disconnected) => return anyhow::Ok(()),
            }
            if job.is_err() || flushed.elapsed() > FLUSH {
                writer.flush()?;
                shared.written_bytes.store(file.metadata()?.len(), Relaxed);
                flushed = Instant::now();
            }
            if job.is_err() {
                thread::sleep(FLUSH);
            }
        }
    })?;
    writer.finish()?;
    shared.is_written.store(true, Relaxed);
    Ok(file.sync_all()?)
}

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
    /// The records dropped since the last one that was queued, and the time of the last of them.
    gap: u64,
    gap_end: Arrival,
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
        Ok(Self { path, jobs: Some(jobs), shared, thread, dropped: 0, gap: 0, gap_end: now })
    }

    pub fn push(&mut self, records: Vec<Record>) {
        let (count, bytes) = (records.len() as u64, size(&records));
        let last = records.last().map_or(self.gap_end, |record| record.taken);
        let has_room = self.shared.queued_bytes.fetch_add(bytes, Relaxed) < QUEUE_BYTES && self.gap == 0;
        // The queue's last place is kept for the record of a gap.
        let jobs = self.jobs.as_ref().filter(|jobs| has_room && jobs.len() < QUEUE - 1);
        if jobs.is_none_or(|jobs| jobs.try_send(Job::Records(records)).is_err()) {
            self.shared.queued_bytes.fetch_sub(bytes, Relaxed);
            (self.dropped, self.gap, self.gap_end) = (self.dropped + count, self.gap + count, last);
        }
    }

    /// Whether records have been dropped, and the writer is ready for more.
    pub fn can_resume(&self) -> bool {
        self.gap > 0 && !self.has_failed() && self.jobs.as_ref().is_some_and(Sender::is_empty)
    }

    /// Ends a gap. `engine` is the record of the engine now in use.
    pub fn resume(&mut self, engine: Record, snapshot: Snapshot) {
        let now = engine.taken;
        self.mark_gap();
        self.push(vec![engine]);
        self.jobs.as_ref().map(|jobs| jobs.try_send(Job::State(now, Box::new(snapshot))));
    }

    fn mark_gap(&mut self) {
        let (body, taken) = (encode_body(&Gap { dropped: std::mem::take(&mut self.gap) }), self.gap_end);
        self.shared.queued_bytes.fetch_add(body.len(), Relaxed);
        let record = Record { topic: topic::GAP.into(), received: taken, taken, body };
        self.jobs.as_ref().map(|jobs| jobs.try_send(Job::Records(vec![record])));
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
        if self.gap > 0 {
            self.mark_gap();
        }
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

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;
    use crate::files::recording::Reader;
    use crate::predictor::{Predictor, Settings};
    use crate::vit::{EngineKind, Runner};

    fn record(topic: &'static str) -> Record {
        Record { topic: topic.into(), received: Arrival(1), taken: Arrival(1), body: vec![0x80] }
    }

    /// The topics in a recording's bytes, and whether they end early.
    fn topics(bytes: &[u8]) -> (Vec<String>, bool) {
        let mut reader = Reader::new(Box::new(Cursor::new(bytes.to_vec())));
        let topics = std::iter::from_fn(|| reader.next_record().unwrap()).map(|record| record.topic.into()).collect();
        (topics, reader.is_cut)
    }

    /// A recording whose disk fell behind twice, and had caught up only the first time.
    fn with_gaps() -> Vec<u8> {
        let (folder, model) = (tempfile::tempdir().unwrap(), Arc::new(Model::shipped()));
        let runner = Runner::new(model.clone(), EngineKind::Native).unwrap();
        let (path, state) = (folder.path().join("a.mcap"), Predictor::new(Settings::default(), runner).unwrap());
        let mut recorder = Recorder::start(path.clone(), model, BTreeMap::new(), Arrival(0), state.snapshot()).unwrap();
        let fall_behind = |recorder: &mut Recorder| {
            recorder.shared.queued_bytes.fetch_add(QUEUE_BYTES, Relaxed);
            recorder.push(vec![record("lost")]);
            recorder.shared.queued_bytes.fetch_sub(QUEUE_BYTES, Relaxed);
            recorder.push(vec![record("lost")]);
        };
        recorder.push(vec![record("before")]);
        fall_behind(&mut recorder);
        while !recorder.can_resume() {
            thread::yield_now();
        }
        recorder.resume(record(topic::ENGINE), state.snapshot());
        recorder.push(vec![record("after")]);
        fall_behind(&mut recorder);
        assert_eq!(recorder.status().dropped, 4);
        recorder.finish();
        std::fs::read(path).unwrap()
    }

    #[test]
    fn each_gap_is_marked_and_the_state_is_saved_after_it() {
        let (topics, is_cut) = topics(&with_gaps());
        assert_eq!(topics, ["state", "before", "gap", "engine", "state", "after", "gap"]);
        assert!(!is_cut);
    }

    #[test]
    fn a_file_cut_at_any_byte_is_read_up_to_the_cut() {
        let bytes = with_gaps();
        let (whole, model_size, mut most) = (topics(&bytes).0, Model::shipped().bytes().len(), 0);
        // Cuts inside the model are all alike.
        for size in (0..1000).chain(model_size..bytes.len()) {
            let (found, is_cut) = topics(&bytes[..size]);
            assert!(is_cut && found.len() >= most && whole.starts_with(&found), "cut at {size}");
            most = found.len();
        }
        assert_eq!(most, whole.len());
    }
}

//! Writes a recording on a thread of its own, behind a bounded queue.
//!
//! When the disk falls behind, records are dropped and counted. Once it has caught up the
//! predictor's state is saved again, so that replay stays exact after the gap.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TryRecvError, bounded};
use files::recording::{Gap, Record, Writer, state, topic};
use predictor::Snapshot;
use units::Arrival;
use vit::Model;
use wire::encode_body;
use wire::output::RecordingStatus;

use super::realtime;

const QUEUE: usize = 1 << 16;
const QUEUE_BYTES: usize = 32 << 20;
/// The writer looks at the queue this often. It is never woken, since that would cost the daemon a system call.
const POLL: Duration = Duration::from_millis(50);
/// How often a chunk goes to the file. Longer ones compress only a little better, and a kill loses the last one.
const FLUSH: Duration = Duration::from_millis(200);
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
    /// Whether the whole file is on the disk.
    is_written: AtomicBool,
    error: OnceLock<String>,
}

pub struct Recorder {
    path: PathBuf,
    /// `None` once stopped.
    jobs: Option<Sender<Job>>,
    shared: Arc<Shared>,
    /// `None` once it has been waited for.
    thread: Option<JoinHandle<()>>,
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
        let (jobs, queue) = bounded(QUEUE);
        let shared = Arc::new(Shared::default());
        jobs.send(Job::State(now, Box::new(snapshot))).ok();
        let theirs = Arc::clone(&shared);
        let their_path = path.clone();
        let thread = thread::Builder::new().name("recorder".into()).spawn(move || {
            realtime::release();
            if let Err(error) = write(&file, &their_path, &model, facts, &queue, &theirs) {
                let name = their_path.display();
                tracing::error!("recording to {name} has failed, and predictions go on: {error:#}");
                theirs.error.get_or_init(|| format!("{error:#}"));
            }
        })?;
        Ok(Self { path, jobs: Some(jobs), shared, thread: Some(thread), dropped: 0, gap: 0, gap_end: now })
    }

    pub fn push(&mut self, records: Vec<Record>) {
        let count = records.len() as u64;
        let bytes = size(&records);
        let last = records.last().map_or(self.gap_end, |record| record.taken);
        let has_room = self.shared.queued_bytes.fetch_add(bytes, Relaxed) < QUEUE_BYTES && self.gap == 0;
        // The queue's last place is kept for the record of a gap.
        let has_place = self.jobs.as_ref().is_some_and(|jobs| jobs.len() < QUEUE - 1);
        let is_queued = has_room && has_place && self.queue(Job::Records(records));
        if !is_queued {
            self.shared.queued_bytes.fetch_sub(bytes, Relaxed);
            self.dropped += count;
            self.gap += count;
            self.gap_end = last;
        }
    }

    /// Says whether the writer will get the job.
    fn queue(&self, job: Job) -> bool {
        self.jobs.as_ref().is_some_and(|jobs| jobs.try_send(job).is_ok())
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
        self.queue(Job::State(now, Box::new(snapshot)));
    }

    fn mark_gap(&mut self) {
        let body = encode_body(&Gap { dropped: std::mem::take(&mut self.gap) });
        let taken = self.gap_end;
        self.shared.queued_bytes.fetch_add(body.len(), Relaxed);
        let record = Record { topic: topic::GAP.into(), received: taken, taken, body };
        self.queue(Job::Records(vec![record]));
    }

    pub fn is_written(&self) -> bool {
        self.shared.is_written.load(Relaxed) || self.has_failed()
    }

    pub fn has_failed(&self) -> bool {
        self.shared.error.get().is_some()
    }

    /// Why the file lacks something that it should hold, if it does.
    fn fault(&self) -> Option<String> {
        let dropped = || format!("{} records were dropped, since the disk fell behind", self.dropped);
        self.shared.error.get().cloned().or_else(|| (self.dropped > 0).then(dropped))
    }

    pub fn status(&self) -> RecordingStatus {
        // A recording with gaps goes on, and has failed only once it is over.
        let has_failed = self.has_failed() || (self.dropped > 0 && self.jobs.is_none());
        RecordingStatus {
            path: self.path.display().to_string(),
            state: if has_failed { "failed" } else { "recording" },
            error: self.fault(),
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
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Waits for the file to be closed, and says how it ended.
    pub fn finish(mut self) -> RecordingStatus {
        self.close();
        if let Some(thread) = self.thread.take() {
            thread.join().ok();
        }
        self.status()
    }
}

/// A nameless file for the index. It goes beside the recording if it can, since the temporary folder may be in memory.
fn spool_beside(path: &Path) -> Result<File> {
    let beside = tempfile::tempfile_in(path.with_file_name("."));
    beside.or_else(|_| tempfile::tempfile()).context("cannot make a temporary file for the index")
}

fn write(
    file: &File,
    path: &Path,
    model: &Model,
    facts: BTreeMap<String, String>,
    queue: &Receiver<Job>,
    shared: &Shared,
) -> Result<()> {
    let mut writer = Writer::new(file.try_clone()?, spool_beside(path)?, model, facts)?;
    // Writing to a deleted file succeeds. Some network drives count no links at all.
    let had_name = file.metadata()?.nlink() > 0;
    let bytes_on_disk = || {
        let metadata = file.metadata()?;
        ensure!(metadata.nlink() > 0 || !had_name, "the file was deleted while it was being written");
        Ok(metadata.len())
    };
    thread::scope(|scope| {
        // Syncing can take seconds, and must not hold up the flushes.
        let (writing, done) = bounded::<()>(0);
        let syncer = scope.spawn(move || {
            while done.recv_timeout(SYNC) == Err(RecvTimeoutError::Timeout) {
                // The system reports a write that it lost only once, so this error must not be dropped.
                file.sync_data()?;
            }
            anyhow::Ok(())
        });
        let mut flushed = Instant::now();
        while !syncer.is_finished() {
            let job = queue.try_recv();
            match &job {
                Ok(Job::Records(records)) => {
                    shared.queued_bytes.fetch_sub(size(records), Relaxed);
                    for record in records {
                        writer.write(record)?;
                    }
                }
                Ok(Job::State(now, snapshot)) => {
                    writer.write(&Record {
                        topic: topic::STATE.into(),
                        received: *now,
                        taken: *now,
                        body: state::encode(Snapshot::clone(snapshot)),
                    })?;
                }
                Err(TryRecvError::Empty) => {}
                Err(TryRecvError::Disconnected) => break,
            }
            if flushed.elapsed() >= FLUSH {
                writer.flush()?;
                shared.written_bytes.store(bytes_on_disk()?, Relaxed);
                flushed = Instant::now();
            }
            if job.is_err() {
                thread::sleep(POLL);
            }
        }
        drop(writing);
        syncer.join().expect("a panic ends the process")
    })?;
    writer.finish()?;
    file.sync_all()?;
    shared.written_bytes.store(bytes_on_disk()?, Relaxed);
    shared.is_written.store(true, Relaxed);
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use files::recording::Reader;
    use predictor::{Predictor, Settings};

    use super::*;

    fn record(topic: &'static str) -> Record {
        static CLOCK: AtomicU64 = AtomicU64::new(1);
        let now = Arrival(CLOCK.fetch_add(1, Relaxed));
        Record { topic: topic.into(), received: now, taken: now, body: vec![0x80] }
    }

    /// The topics in a recording's bytes, and whether they end early.
    fn topics(bytes: &[u8]) -> (Vec<String>, bool) {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        let mut reader = Reader::new(file).unwrap();
        assert_eq!(reader.damage, None);
        let topics = std::iter::from_fn(|| reader.next_record().unwrap()).map(|record| record.topic.into()).collect();
        (topics, reader.is_cut)
    }

    /// A recording whose disk fell behind twice, and had caught up only the first time.
    fn with_gaps() -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        let model = Arc::new(Model::shipped());
        let path = folder.path().join("a.mcap");
        // With no outlook model the saved states are small, so a test can cut them all over.
        let settings = Settings { outlook_model: None, landing_model: None, ..files::config::default_settings() };
        let state = Predictor::new(settings, None).unwrap();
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
        assert_eq!(recorder.status().state, "recording");
        let ended = recorder.finish();
        assert_eq!(ended.state, "failed");
        assert!(ended.error.unwrap().starts_with("4 records were dropped"));
        std::fs::read(path).unwrap()
    }

    #[test]
    fn each_gap_is_marked_and_the_state_is_saved_after_it() {
        let (topics, is_cut) = topics(&with_gaps());
        assert_eq!(topics, ["state", "before", "gap", "engine", "state", "after", "gap"]);
        assert!(!is_cut);
    }

    #[test]
    fn a_file_cut_anywhere_is_read_up_to_the_cut() {
        let bytes = with_gaps();
        let (whole, _) = topics(&bytes);
        let model_size = Model::shipped().bytes().len();
        let mut most = 0;
        // Cuts inside the model are all alike. No record is as short as the step between the later ones.
        for size in (0..1000).chain((model_size..bytes.len()).step_by(7)) {
            let (found, is_cut) = topics(&bytes[..size]);
            assert!(is_cut && found.len() >= most && whole.starts_with(&found), "cut at {size}");
            most = found.len();
        }
        assert_eq!(most, whole.len());
    }
}

//! The daemon: one thread that owns the predictor and the four sockets.
//!
//! Frames come first, but for the gaze that a frame's outlook needs. Other gaze is taken in small
//! batches, and everything else (commands, scenes, work done ahead) only when no frame waits. Disk,
//! logging and peers' comings and goings have threads of their own, so nothing between a frame and
//! its prediction can block. While anyone awaits saccades, gaze is taken the moment it comes, though
//! still after any frame.
//!
//! This file has the loop. A message goes from it through `intake` to `predict`. `ahead` uses the time between.

mod ahead;
mod audience;
pub mod client;
mod closing;
mod control;
mod diagnosis;
mod door;
mod endpoints;
mod engines;
mod gaze_queue;
mod inbox;
mod intake;
mod peers;
mod player;
mod predict;
mod realtime;
mod recorder;
mod recording;
mod reports;
mod rhythm;
mod saccades;
mod sockets;
mod tally;

use std::collections::VecDeque;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use files::config::{Config, Sockets};
use files::pipeline::Pipeline;
use files::recording::topic;
use predictor::{Input, ObjectsFrame, Predictor};
use units::Arrival;
use wire::{Command, Socket};

use self::ahead::Ahead;
use self::audience::Audience;
use self::closing::Closing;
use self::control::{Envelope, HeldReply};
use self::diagnosis::Warnings;
pub use self::endpoints::{check as check_endpoints, check_far_end};
use self::engines::Engines;
use self::gaze_queue::GazeQueue;
use self::inbox::{Inbox, Received};
use self::intake::STALE_S;
use self::player::Keeper;
use self::recorder::Recorder;
use self::reports::Schedule;
use self::sockets::OpenSockets;
use self::tally::Tally;
pub use self::tally::histogram;

/// Unless saccades are awaited, gaze that keeps coming is collected at this interval, which saves a wake-up for each
/// sample.
const GAZE_INTERVAL: Duration = Duration::from_millis(4);
/// After a prediction, an outlook or an awaited saccade, the daemon does nothing for this long that can wait,
/// which leaves the processor to the threads that carry it.
const REST: Duration = Duration::from_millis(1);
/// The longest that the loop sleeps.
const LONGEST_WAIT: Duration = Duration::from_millis(10);
/// For this long after a stall of the daemon, frames may be ones that waited it out.
const CATCH_UP: Duration = Duration::from_secs(1);

/// The system's time at the start, carried forward by a clock that never jumps.
struct Clock {
    start: Instant,
    since_epoch: Duration,
}

impl Clock {
    fn at(&self, instant: Instant) -> Arrival {
        let since_epoch = self.since_epoch + (instant - self.start);
        Arrival(since_epoch.as_nanos() as u64)
    }

    fn now(&self) -> Arrival {
        self.at(Instant::now())
    }
}

pub struct Daemon {
    predictor: Predictor,
    engines: Engines,
    config: Config,
    /// Names this run in every message, so that a client can see a restart.
    run: String,
    clock: Clock,
    sockets: OpenSockets,
    game: Inbox,
    gaze: GazeQueue,
    audience: Audience,
    ahead: Ahead,
    /// Game messages that have been read and not yet taken.
    backlog: VecDeque<Received>,
    /// The game socket's disconnects when it was last read, or `None` before its first message.
    game_peer: Option<u64>,
    /// When the loop last woke.
    last_round: Instant,
    catching_up_until: Instant,
    /// The newest frame, for `scene`, if that was an `objects` message. The predictor keeps a Pac-Man frame.
    objects: Option<ObjectsFrame>,
    recorder: Option<Recorder>,
    closing: Closing,
    /// There is none unless the player has a file to be saved in.
    keeper: Option<Keeper>,
    /// The reply to a `record` command that stopped a recording.
    held_reply: Option<HeldReply>,
    tally: Tally,
    schedule: Schedule,
    warnings: Warnings,
    /// Whom to tell, at the very end, that the `shutdown` command has been carried out.
    stopping: Option<Envelope>,
}

impl Daemon {
    /// Opens the sockets, and takes the calling thread as the daemon's.
    pub fn new(pipeline: Pipeline, mut config: Config, record: Option<&Path>) -> Result<Self> {
        // ZeroMQ's threads carry every frame, so they inherit the priority. They do not share the core.
        realtime::raise(config.realtime)?;
        let sockets = OpenSockets::open(&mut config.sockets)?;
        let start = Instant::now();
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed()?;
        let mut daemon = Self {
            predictor: pipeline.predictor,
            engines: Engines::new(pipeline.runner),
            run: format!("{}-{:x}", since_epoch.as_millis(), std::process::id()),
            clock: Clock { start, since_epoch },
            sockets,
            game: Inbox::new(Socket::Game),
            gaze: GazeQueue::new(),
            audience: Audience::default(),
            ahead: Ahead::default(),
            backlog: VecDeque::new(),
            game_peer: None,
            last_round: start,
            catching_up_until: start,
            objects: None,
            recorder: None,
            closing: Closing::default(),
            keeper: None,
            held_reply: None,
            tally: Tally::default(),
            schedule: Schedule::new(start),
            warnings: Warnings::default(),
            stopping: None,
            config,
        };
        realtime::pin(daemon.config.realtime)?;
        if let Some(path) = record {
            daemon.record_at(path)?;
        }
        Ok(daemon)
    }

    /// Starts to record to this new file, or to a new file in this folder.
    pub(crate) fn record_at(&mut self, path: &Path) -> Result<()> {
        let file = if path.is_dir() { path.join(self.recording_name()) } else { path.into() };
        self.start_recording(file)?;
        Ok(())
    }

    /// The endpoints, with any `*` replaced by the port that was given.
    pub fn endpoints(&self) -> &Sockets {
        &self.config.sockets
    }

    /// Serves until `stop` is set or the `shutdown` command comes. It is an error if any recording of the run failed,
    /// or if the player could not be saved.
    pub fn serve(mut self, stop: &AtomicBool) -> Result<()> {
        self.last_round = Instant::now();
        let mut is_busy = false;
        while self.stopping.is_none() && !stop.load(Ordering::Relaxed) {
            let has_command = self.wait(is_busy)?;
            let now = Instant::now();
            if (now - self.last_round).as_secs_f64() > STALE_S {
                self.catching_up_until = now + CATCH_UP;
            }
            self.last_round = now;

            let answers_before = self.tally.answers();
            let had_frames = self.take_game()?;
            let has_published = self.tally.answers() > answers_before;
            let may_rest = self.backlog.is_empty() && !has_command;
            if has_published && may_rest {
                self.rest()?;
            }

            let saccades_before = self.tally.saccades.published;
            let has_more_gaze = self.take_gaze()?;
            let is_awaited = self.audience.awaits_saccades();
            let has_told_of_saccade = is_awaited && self.tally.saccades.published > saccades_before;
            if has_told_of_saccade && may_rest {
                self.rest()?;
            }
            // A frame may have ended that rest.
            is_busy = has_told_of_saccade || has_more_gaze || self.has_backlog();
            if has_command {
                self.take_command()?;
            }
            if self.ahead.is_frame_near(now) {
                self.rehearse_if_due(now);
            } else {
                self.keep_schedule(now)?;
                // After a frame comes one more round, in case another frame is waiting.
                is_busy = is_busy || had_frames || self.work_ahead();
            }
        }
        let record = self.record_of(topic::CONTROL, wire::encode_body(&Command::Finish));
        self.feed(Input::Finish, record).ok();
        self.close_down()
    }

    /// Whether anything has been read, or is known to wait, and has not been taken.
    fn has_backlog(&self) -> bool {
        !self.backlog.is_empty() || self.gaze.waiting() > 0 || self.audience.has_more_notices()
    }

    /// Sleeps until there may be something to do, and says whether a command has come.
    fn wait(&self, is_busy: bool) -> Result<bool> {
        let gaze_is_flowing = self.gaze.inbox.last_heard().is_some_and(|heard| heard.elapsed() < GAZE_INTERVAL);
        let patience = if is_busy || self.config.realtime.busy_poll {
            Duration::ZERO
        } else if gaze_is_flowing {
            GAZE_INTERVAL
        } else {
            LONGEST_WAIT
        };
        let now = Instant::now();
        if self.ahead.is_keeping_vigil(now) {
            // The thread that will carry the frame may need this core.
            std::thread::yield_now();
        }
        let patience = patience.min(self.ahead.patience(now));
        let wakes_for_gaze = !gaze_is_flowing || self.audience.awaits_saccades();
        Ok(self.sockets.wait(patience, wakes_for_gaze)?.command)
    }

    /// A frame or a command ends the rest.
    fn rest(&mut self) -> Result<()> {
        if self.config.realtime.busy_poll {
            std::thread::yield_now();
        } else if self.audience.awaits_saccades() {
            self.rest_between_samples()?;
        } else {
            self.sockets.wait(REST, false)?;
        }
        Ok(())
    }

    /// Any sample may start a saccade, so each is taken as it comes.
    fn rest_between_samples(&mut self) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < REST && self.gaze.waiting() == 0 {
            let ready = self.sockets.wait(REST, true)?;
            if ready.frame || ready.command || !ready.gaze {
                break;
            }
            self.take_gaze()?;
        }
        Ok(())
    }
}

//! What the daemon does by the clock: subscriptions, ticks, `scene` and `status`.

use std::time::{Duration, Instant};

use anyhow::Result;
use files::recording::topic;
use predictor::Input;
use predictor::diagnosis::{Fault, Sockets, Warning};
use units::{GameTime, Pixel};
use wire::output::{Inputs, ModelStatus, Outlooks, Predictions, Scene, SceneGaze, Status};
use wire::{FrameBody, ObjectsBody, VERSION};

use super::{Daemon, Tally};

/// How often each thing is done.
const CHORES: Duration = Duration::from_millis(5);
const SCENE: Duration = Duration::from_millis(34);
const STATUS: Duration = Duration::from_secs(1);
/// A scene has the newest of its gaze, up to this many samples.
const SCENE_SAMPLES: usize = 1024;
/// An empty MessagePack map.
const TICK_BODY: [u8; 1] = [0x80];

/// When each thing is next due, and what was last sent.
pub struct Schedule {
    audience: Instant,
    chores: Instant,
    scene: Instant,
    status: Instant,
    scene_seq: u64,
    status_seq: u64,
    /// The newest frame and gaze that a scene has shown.
    shown_frame: Option<GameTime>,
    shown_gaze: Option<GameTime>,
}

impl Schedule {
    pub fn new(start: Instant) -> Self {
        Self {
            audience: start,
            chores: start,
            scene: start,
            status: start,
            scene_seq: 0,
            status_seq: 0,
            shown_frame: None,
            shown_gaze: None,
        }
    }
}

fn is_due(due: &mut Instant, now: Instant, interval: Duration) -> bool {
    let is_due = now >= *due;
    if is_due {
        *due = now + interval;
    }
    is_due
}

impl Daemon {
    pub(super) fn keep_schedule(&mut self, now: Instant) -> Result<()> {
        if is_due(&mut self.schedule.audience, now, CHORES) || self.audience.has_more_notices() {
            self.audience.update(&self.sockets)?;
        }
        // While frames wait in a backlog, a silence is the daemon's own.
        if self.backlog.is_empty() && is_due(&mut self.schedule.chores, now, CHORES) {
            self.tick_if_due();
            self.tend_recordings();
            self.tend_player(now);
        }
        if is_due(&mut self.schedule.scene, now, SCENE) {
            self.publish_scene();
        }
        if is_due(&mut self.schedule.status, now, STATUS) {
            self.sockets.revive(&self.config.sockets)?;
            self.publish_status();
        }
        Ok(())
    }

    /// Ticks are recorded like any other input, so that replay needs no clock.
    fn tick_if_due(&mut self) {
        if self.predictor.next_deadline().is_some_and(|deadline| deadline <= self.clock.now()) {
            let record = self.record_of(topic::TICK, TICK_BODY.into());
            self.feed(Input::Tick, record).ok();
        }
    }

    fn publish_status(&mut self) {
        self.review_warnings();
        self.schedule.status_seq += 1;
        let body = self.sockets.publish("status", &self.status());
        self.record(self.record_of("status", body), Vec::new());
    }

    pub(super) fn review_warnings(&mut self) {
        let silence_s = |heard: Option<Instant>| heard.map(|heard| heard.elapsed().as_secs_f64());
        let sockets = Sockets {
            uptime_s: self.clock.start.elapsed().as_secs_f64(),
            game_silence_s: silence_s(self.game.last_heard()),
            gaze_silence_s: silence_s(self.gaze.inbox.last_heard()),
        };
        let mut standing = self.predictor.warnings(self.clock.now(), Some(sockets));
        standing.extend(self.player_warning());
        let model = self.engines.runner.model();
        if let Some(text) = self.predictor.settings().parameters.model_warning(model.name(), model.sha256()) {
            standing.push(Warning { fault: Fault::Parameters, text });
        }
        standing.extend(self.predictor.skill_warnings(model.name(), &standing));
        standing.extend(self.saccades_warning());
        self.warnings.update(standing);
    }

    fn publish_scene(&mut self) {
        let frame = self.predictor.frame();
        let objects = self.objects.as_ref();
        let frame_t = frame.map(|frame| frame.t).or(objects.map(|objects| objects.t));
        let history = self.predictor.history();
        let shown_frame = std::mem::replace(&mut self.schedule.shown_frame, frame_t);
        let shown_gaze = std::mem::replace(&mut self.schedule.shown_gaze, history.newest());
        if shown_frame == self.schedule.shown_frame && shown_gaze == self.schedule.shown_gaze {
            return;
        }
        let samples = history.between(shown_gaze.unwrap_or(GameTime(f64::MIN)), GameTime(f64::MAX));
        let mut gaze = SceneGaze::default();
        for sample in samples.rev().take(SCENE_SAMPLES).rev() {
            let Pixel(x, y) = self.predictor.settings().screen.pixel(sample.at);
            gaze.t.push(sample.t.0);
            gaze.x.push(x);
            gaze.y.push(y);
        }
        self.schedule.scene_seq += 1;
        let scene = Scene {
            v: VERSION,
            seq: self.schedule.scene_seq,
            run: &self.run,
            frame: frame.map(FrameBody::from),
            objects: objects.map(ObjectsBody::from),
            maze: self.predictor.maze_name(),
            gaze,
        };
        let body = self.sockets.publish("scene", &scene);
        self.record(self.record_of("scene", body), Vec::new());
    }

    pub(super) fn status(&self) -> Status<'_> {
        let runner = &self.engines.runner;
        let [game_disconnects, gaze_disconnects, subscriber_disconnects, _] = self.sockets.peers.disconnects();
        let Tally { attention, outlooks, .. } = &self.tally;
        Status {
            v: VERSION,
            seq: self.schedule.status_seq,
            run: &self.run,
            version: env!("CARGO_PKG_VERSION"),
            engine: runner.kind().to_string(),
            engine_error: self.engines.last_failure(),
            model: ModelStatus { name: runner.model().name(), sha256: runner.model().sha256() },
            recording: self.recorder.as_ref().map(|recorder| recorder.status()).or_else(|| self.closing.last_failure()),
            latency_us: attention.latency_us(),
            bits: self.tally.mean_bits(),
            turns: self.predictor.turn_scores(),
            predictions: Predictions { published: attention.published, stale: attention.stale, ahead: runner.reused() },
            outlooks: Outlooks {
                published: outlooks.published,
                stale: outlooks.stale,
                latency_us: outlooks.latency_us(),
            },
            saccades: self.saccades_status(),
            inputs: Inputs { game: self.game.status(game_disconnects), gaze: self.gaze.inbox.status(gaze_disconnects) },
            clock: if self.predictor.clocks().is_synced() { "sync" } else { "arrival" },
            drift: self.predictor.drift_status(),
            player: self.player_status(),
            disconnects: subscriber_disconnects,
            overflows: self.sockets.overflows.get(),
            refused_peers: self.sockets.peers.refused(),
            warnings: self.warnings.texts(),
        }
    }
}

//! What the daemon does by the clock: ticks, `scene` and `status`.

use std::time::{Duration, Instant};

use anyhow::Result;
use files::recording::{EngineChange, topic};
use hdrhistogram::Histogram;
use predictor::Input;
use predictor::diagnosis::{Fault, Sockets, Warning};
use serde::Serialize;
use units::{GameTime, Pixel};
use wire::output::{Inputs, Latency, ModelStatus, Predictions, Scene, SceneGaze, Status};
use wire::{FrameBody, VERSION};

use super::{Daemon, TICK};

const SCENE: Duration = Duration::from_millis(34);
const STATUS: Duration = Duration::from_secs(1);
/// A scene has the newest of its gaze, up to this many samples.
const SCENE_SAMPLES: usize = 1024;
/// An empty MessagePack map.
const TICK_BODY: [u8; 1] = [0x80];

/// For nanoseconds, up to a minute, to three digits.
pub fn histogram() -> Histogram<u64> {
    Histogram::new_with_bounds(10, 60_000_000_000, 3).expect("the bounds are valid")
}

/// In microseconds.
pub fn percentiles(nanoseconds: &Histogram<u64>) -> Latency {
    let [p50, p99, p999, max] = [0.5, 0.99, 0.999, 1.0]
        .map(|share| (!nanoseconds.is_empty()).then(|| nanoseconds.value_at_quantile(share) as f64 / 1e3));
    Latency { p50, p99, p999, max }
}

/// When each thing is next due, and what was last sent.
pub struct Schedule {
    tick: Instant,
    scene: Instant,
    status: Instant,
    scene_seq: u64,
    status_seq: u64,
    /// The newest frame and gaze that a scene has shown.
    shown: [Option<GameTime>; 2],
    /// The latency's percentiles, and how many predictions they cover. They take a while to work out.
    latency: (u64, Latency),
}

impl Schedule {
    pub fn new(start: Instant) -> Self {
        Self {
            tick: start,
            scene: start,
            status: start,
            scene_seq: 0,
            status_seq: 0,
            shown: [None; 2],
            latency: Default::default(),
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
        // While frames wait in a backlog, a silence is the daemon's own.
        if self.backlog.is_empty() && is_due(&mut self.schedule.tick, now, TICK / 2) {
            if self.predictor.next_deadline().is_some_and(|deadline| deadline <= self.clock.now()) {
                self.feed(Input::Tick, self.record_of(topic::TICK, TICK_BODY.into())).ok();
            }
            self.tend_recordings();
        }
        if is_due(&mut self.schedule.scene, now, SCENE) {
            self.publish_scene();
        }
        if is_due(&mut self.schedule.status, now, STATUS) {
            self.wires.revive(&self.config.sockets)?;
            self.review_warnings();
            self.schedule.status_seq += 1;
            let bytes = self.publish("status", &self.status());
            self.schedule.latency = (self.tally.latency.len(), self.latency());
            self.record(self.record_of("status", bytes), Vec::new());
        }
        Ok(())
    }

    pub(super) fn review_warnings(&mut self) {
        let silence_s = |heard: Option<Instant>| heard.map(|heard| heard.elapsed().as_secs_f64());
        let sockets = Sockets {
            uptime_s: self.clock.start.elapsed().as_secs_f64(),
            game_silence_s: silence_s(self.game.last_heard()),
            gaze_silence_s: silence_s(self.gaze.last_heard()),
        };
        let mut standing = self.predictor.warnings(self.clock.now(), Some(sockets));
        let model = self.engines.runner.model();
        if let Some(text) = self.predictor.settings().parameters.model_warning(model.name(), model.sha256()) {
            standing.push(Warning { fault: Fault::Parameters, text });
        }
        self.warnings.update(standing);
    }

    fn tend_recordings(&mut self) {
        self.closing.collect(false);
        self.release_reply(false);
        if self.recorder.as_ref().is_some_and(|recorder| recorder.can_resume()) {
            let engine =
                self.record_of(topic::ENGINE, wire::encode_body(&EngineChange { engine: self.engines.runner.kind() }));
            if let Some(recorder) = &mut self.recorder {
                recorder.resume(engine, self.predictor.snapshot());
            }
        }
    }

    /// Returns the message's body.
    fn publish(&self, topic: &str, message: &impl Serialize) -> Vec<u8> {
        let bytes = wire::encode(topic, message);
        self.wires.publish(&bytes);
        bytes[topic.len() + 1..].to_vec()
    }

    fn publish_scene(&mut self) {
        let (frame, history) = (self.predictor.frame(), self.predictor.history());
        let newest = [frame.map(|frame| frame.t), history.newest()];
        let shown = std::mem::replace(&mut self.schedule.shown, newest);
        if shown == newest {
            return;
        }
        let samples = history.between(shown[1].unwrap_or(GameTime(f64::MIN)), GameTime(f64::MAX));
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
            maze: self.predictor.maze_name(),
            gaze,
        };
        let body = self.publish("scene", &scene);
        self.record(self.record_of("scene", body), Vec::new());
    }

    fn latency(&self) -> Latency {
        match self.schedule.latency {
            (count, latency) if count == self.tally.latency.len() => latency,
            _ => percentiles(&self.tally.latency),
        }
    }

    pub(super) fn status(&self) -> Status<'_> {
        let (runner, [game, gaze, subscribers, _]) = (&self.engines.runner, self.wires.peers.disconnects());
        let (bits, scored) = self.tally.bits;
        Status {
            v: VERSION,
            seq: self.schedule.status_seq,
            run: &self.run,
            version: env!("CARGO_PKG_VERSION"),
            engine: runner.kind().to_string(),
            engine_error: self.engines.last_failure(),
            model: ModelStatus { name: runner.model().name(), sha256: runner.model().sha256() },
            recording: self.recorder.as_ref().map(|recorder| recorder.status()).or_else(|| self.closing.last_failure()),
            latency_us: self.latency(),
            bits: (scored > 0.0).then(|| bits / scored),
            predictions: Predictions { ahead: runner.reused(), ..self.tally.predictions },
            inputs: Inputs { game: self.game.status(game), gaze: self.gaze.status(gaze) },
            clock: if self.predictor.clocks().is_synced() { "sync" } else { "arrival" },
            drift: self.predictor.drift_status(),
            disconnects: subscribers,
            overflows: self.wires.overflows.get(),
            refused_peers: self.wires.peers.refused(),
            warnings: self.warnings.texts(),
        }
    }
}

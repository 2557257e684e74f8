//! Answers control commands.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use files::recording::{Record, topic};
use files::session::command_input;
use pacman::{HEIGHT, WIDTH};
use predictor::attention::{Target, WINDOW_S};
use serde_json::{Value, json};
use wire::{Command, MOST_BYTES, PlayerAction, RecordAction, VERSION};

use super::Daemon;
use super::sockets::receive;

/// A request has a peer's identity, an empty frame and its body. Proxies add a few more.
const MOST_FRAMES: usize = 8;
/// How long the reply to stopping a recording waits for its file to be complete.
const CLOSE_WAIT: Duration = Duration::from_secs(1);

/// The frames before a request's body, which lead a reply back to its client.
pub type Envelope = Vec<zmq::Message>;

/// A reply that waits for a recording to close, so that the client can open the file at once.
pub struct HeldReply {
    envelope: Envelope,
    reply: Value,
    since: Instant,
}

pub fn with_result(mut reply: Value, result: &Result<()>) -> Value {
    reply["ok"] = result.is_ok().into();
    if let Err(error) = result {
        reply["error"] = format!("{error:#}").into();
    }
    reply
}

impl Daemon {
    pub(super) fn take_command(&mut self) -> Result<()> {
        let mut frames = Vec::new();
        while frames.last().is_none_or(zmq::Message::get_more) {
            let Some(frame) = receive(&self.sockets.control)? else { return Ok(()) };
            frames.truncate(MOST_FRAMES - 1);
            frames.push(frame);
        }
        let request = frames.pop().expect("the loop ends with a frame");
        let command = Command::decode(&request);
        let is_stop = matches!(command, Ok(Command::Record { action: RecordAction::Stop, .. }));
        let is_shutdown = matches!(command, Ok(Command::Shutdown));
        let is_drift = matches!(command, Ok(Command::Drift(_)));
        let is_player = matches!(command, Ok(Command::Player { .. }));
        let is_save = matches!(command, Ok(Command::Player { action: PlayerAction::Save }));
        let record = self.record_of(topic::CONTROL, request[..request.len().min(MOST_BYTES + 1)].to_vec());
        let result = self.carry_out(command, record);
        let is_ok = result.is_ok();
        let mut reply = result.unwrap_or_else(|error| json!({ "error": format!("{error:#}") }));
        reply["ok"] = is_ok.into();
        if is_drift {
            reply["drift"] = json!(self.predictor.drift_status());
        }
        if is_player {
            reply["player"] = json!(self.player_status());
        }
        if is_save {
            self.save_player_for(frames);
        } else if is_ok && is_stop {
            self.held_reply = Some(HeldReply { envelope: frames, reply, since: Instant::now() });
        } else if is_shutdown {
            self.stopping = Some(frames);
        } else {
            self.reply(frames, &reply);
        }
        Ok(())
    }

    /// Records a command, and returns what its reply holds.
    fn carry_out(&mut self, command: Result<Command, String>, record: Record) -> Result<Value> {
        if let Some(input) = command.clone().ok().and_then(command_input) {
            self.feed(input, record)?;
            return Ok(json!({}));
        }
        self.record(record, Vec::new());
        self.answer(command.map_err(|error| anyhow!(error))?)
    }

    /// A client that has gone, or does not read, gets no reply.
    pub(super) fn reply(&self, mut envelope: Envelope, reply: &Value) {
        envelope.push(wire::encode_body(reply).into());
        self.sockets.control.send_multipart(envelope, zmq::DONTWAIT).ok();
    }

    /// Sends the held reply if its file is complete, if it has waited long enough, or if `at_once`.
    pub(super) fn release_reply(&mut self, at_once: bool) {
        let closed = self.closing.is_last_written();
        let is_due = |held: &mut HeldReply| closed || at_once || held.since.elapsed() > CLOSE_WAIT;
        if let Some(HeldReply { envelope, mut reply, .. }) = self.held_reply.take_if(is_due) {
            let result = self.closing.check_last();
            reply["closed"] = (closed && result.is_ok()).into();
            self.reply(envelope, &with_result(reply, &result));
        }
    }

    /// Saves the player and closes the recordings, and only then answers `shutdown`, so that its reply can tell of a
    /// failure.
    pub(super) fn close_down(&mut self) -> Result<()> {
        let saved = self.close_player();
        self.closing.collect(true);
        self.release_reply(true);
        if let Some(recorder) = self.recorder.take() {
            self.closing.push(recorder);
            self.closing.collect(true);
        }
        let result = match (saved, self.closing.check_all()) {
            (Err(of_player), Err(of_recordings)) => Err(anyhow!("{of_player}; {of_recordings}")),
            (saved, recorded) => saved.and(recorded),
        };
        if let Some(envelope) = self.stopping.take() {
            self.reply(envelope, &with_result(json!({}), &result));
        }
        result
    }

    fn answer(&mut self, command: Command) -> Result<Value> {
        match command {
            Command::Ping => Ok(self.ping()),
            Command::Status => {
                self.review_warnings();
                Ok(serde_json::to_value(self.status())?)
            }
            Command::Describe => Ok(self.describe()),
            Command::Record { action: RecordAction::Start, name } => self.record_to(name),
            Command::Record { action: RecordAction::Stop, .. } => self.stop_recording(),
            Command::Shutdown
            | Command::Maze { .. }
            | Command::Drift(_)
            | Command::Player { .. }
            | Command::Reset
            | Command::Finish => Ok(json!({})),
        }
    }

    fn ping(&self) -> Value {
        // Messages that are read ahead but not yet taken do not count, so that a client can wait on these.
        let game = self.game.status(0).received - self.backlog.len() as u64;
        let gaze = self.gaze.inbox.status(0).received - self.gaze.waiting() as u64;
        json!({ "v": VERSION, "run": self.run, "taken": { "game": game, "gaze": gaze } })
    }

    fn stop_recording(&mut self) -> Result<Value> {
        let recorder = self.recorder.take().context("nothing is being recorded")?;
        let reply = json!({ "path": recorder.status().path });
        self.release_reply(true);
        self.closing.push(recorder);
        Ok(reply)
    }

    fn record_to(&mut self, name: Option<String>) -> Result<Value> {
        let folder =
            self.config.recording.folder.as_ref().context("the config names no recording.folder to record in")?;
        ensure!(
            self.recorder.as_ref().is_none_or(|recorder| recorder.has_failed()),
            "a recording is under way; stop it first"
        );
        let mut name = name.unwrap_or_else(|| self.recording_name());
        ensure!(Path::new(&name).file_name() == Some(name.as_ref()), "{name:?} is not a plain file name");
        if !name.ends_with(".mcap") {
            name += ".mcap";
        }
        let path = folder.join(name);
        self.start_recording(path.clone())?;
        Ok(json!({ "path": path.display().to_string() }))
    }

    pub(super) fn describe(&self) -> Value {
        let settings = self.predictor.settings();
        let config = &self.config;
        let outlook_model = settings.outlook_model.as_ref().map(|model| &model.name);
        let landing_model = settings.landing_model.as_ref().map(|model| &model.name);
        let mut screen = json!(settings.screen);
        screen["size_px"] = json!(settings.screen.size_px());
        screen["px_per_deg"] = json!(settings.screen.px_per_deg());
        json!({
            "v": VERSION,
            "run": self.run,
            "maze": settings.maze,
            "mazes": self.predictor.mazes(),
            "geometry": {
                "width": WIDTH,
                "height": HEIGHT,
                "origin_px": settings.screen.origin_px,
                "tile_px": settings.screen.tile_px,
                "size_px": screen["size_px"],
                "px_per_deg": screen["px_per_deg"],
                "window_s": WINDOW_S,
            },
            "features": Target::NAMES,
            "outlook": {
                "horizons": settings.outlook.horizons,
                "reach_deg": settings.outlook.reach_deg,
                "learn": settings.outlook.learn,
                "pacman": settings.outlook.pacman,
                "model": outlook_model,
            },
            "saccade": {
                "threshold_sd": settings.saccade.threshold_sd,
                "least_deg_per_s": settings.saccade.least_deg_per_s,
                "learn": settings.saccade.learn,
                "slowest_hz": gaze::SLOWEST_HZ,
                "model": landing_model,
            },
            "intent": settings.intent,
            "config": {
                "model": self.engines.runner.model().name(),
                "engine": self.engines.runner.kind(),
                "maze": settings.maze,
                "seed": settings.seed,
                "screen": screen,
                "gaze": settings.gaze,
                "drift": settings.drift,
                "task": settings.task,
                "outlook": settings.outlook,
                "outlook_model": outlook_model,
                "saccade": settings.saccade,
                "landing_model": landing_model,
                "intent": settings.intent,
                "player": settings.player.as_ref().map(|player| &player.name),
                "parameters": settings.parameters,
                "sockets": config.sockets,
                "recording": { "folder": config.recording.folder.as_ref().map(|folder| folder.display().to_string()) },
                "realtime": config.realtime,
            },
        })
    }
}

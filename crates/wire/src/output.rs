//! What the daemon publishes. `proto/README.md` says what each key means.

use std::collections::BTreeMap;

use gaze::DriftStatus;
pub use landing::Phase as SaccadePhase;
use pacman::{Direction, Ending, Tile};
use predictor::attention::{Map, Shares};
use predictor::skill::TurnScores;
use serde::{Deserialize, Serialize};
use units::{GameTime, Label, Pixel};

/// The prediction for one approach to a junction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attention {
    pub v: u32,
    pub seq: u64,
    pub run: String,
    pub frame_seq: u64,
    pub frame_t: GameTime,
    pub trial: Label,
    #[doc(hidden)]
    pub tag: Option<rmpv::Value>,
    pub expires_t: GameTime,
    pub stale: bool,
    pub junction: Tile,
    pub heading: Direction,
    pub choice: [f64; 4],
    /// `choice` revised by the joystick, gaze and this player's turns so far. Older releases do not give it.
    #[serde(default)]
    pub intent: Option<[f64; 4]>,
    /// Whether a joystick went into `intent`, be that at rest.
    #[serde(default)]
    pub joystick_ok: bool,
    pub rollout: Map,
    pub condensed: Option<Map>,
    pub forecast: Map,
    pub forecast_tracker: Map,
    pub targets: Shares,
    pub peak_px: Pixel,
    pub drift: [f64; 2],
    pub drift_ok: bool,
    pub focus: Belief,
    pub gaze_ok: bool,
    pub latency_us: f64,
}

impl Attention {
    /// The triggering frame's `tag` as a `T`, or `None` if it had none of that shape.
    pub fn tag<T: serde::de::DeserializeOwned>(&self) -> Option<T> {
        rmpv::ext::from_value(self.tag.clone()?).ok()
    }
}

/// The filter's state in Pac-Man.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Belief {
    pub features: Vec<String>,
    pub belief: Vec<f64>,
    /// A place in `features`, from 1.
    pub particle: usize,
}

/// What happened after a prediction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    pub v: u32,
    pub seq: u64,
    pub run: String,
    pub attention_seq: u64,
    pub trial: Label,
    pub end: Ending,
    pub direction: Option<Direction>,
    pub entered_t: Option<GameTime>,
    pub left_t: Option<GameTime>,
    pub looking: Shares,
    /// The same with no correction for drift. Release 0.1 does not give it.
    #[serde(default)]
    pub looking_raw: Option<Shares>,
    pub gaze_valid_s: f64,
    pub bits: Option<f64>,
}

/// The filter's state in the feature-learning task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Focus {
    pub v: u32,
    pub seq: u64,
    pub run: String,
    pub game: Label,
    pub id: Option<Label>,
    pub looking: Option<Vec<f64>>,
    pub features: Vec<usize>,
    pub belief: Vec<f64>,
    pub particle: usize,
}

/// The forecast of gaze from one frame of any task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outlook {
    pub v: u32,
    pub seq: u64,
    pub run: String,
    pub frame_seq: u64,
    pub frame_t: GameTime,
    pub trial: Label,
    #[doc(hidden)]
    pub tag: Option<rmpv::Value>,
    pub stale: bool,
    pub now: Now,
    /// Measured minus true gaze.
    pub drift_px: Pixel,
    /// One for each of the config's horizons, in its order.
    pub ahead: Vec<Ahead>,
    /// The particle filter's belief that each kind on the display is the attended one.
    pub belief: BTreeMap<String, f32>,
    /// In Pac-Man, the junction that he is nearing or is on, and the chance of each of its exits.
    #[serde(default)]
    pub junction: Option<Tile>,
    #[serde(default)]
    pub intent: Option<[f64; 4]>,
    /// Whether a joystick went into `intent`, be that at rest.
    #[serde(default)]
    pub joystick_ok: bool,
    pub gaze_ok: bool,
    pub latency_us: f64,
}

impl Outlook {
    /// The frame's `tag` as a `T`, or `None` if it had none of that shape.
    pub fn tag<T: serde::de::DeserializeOwned>(&self) -> Option<T> {
        rmpv::ext::from_value(self.tag.clone()?).ok()
    }
}

/// Where gaze is at an outlook's frame. All of it is `None` in a blink or a silence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Now {
    /// The newest gaze, less drift.
    pub at_px: Option<Pixel>,
    /// The id and the kind of the object that it is on.
    pub object: Option<Label>,
    pub kind: Option<String>,
}

/// An outlook at one horizon.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ahead {
    /// The horizon, in seconds.
    pub s: f64,
    /// Where the tracker will report gaze: Gaussians `[weight, x, y, sd_x, sd_y]`, in pixels.
    pub mixture: Vec<[f32; 5]>,
    /// The weight of a uniform spread over the screen.
    pub anywhere: f64,
    /// The likeliest place on the display.
    pub peak_px: Pixel,
    /// The chance that gaze is on each object, by its id as text, for those over 0.01.
    pub objects: BTreeMap<String, f32>,
    /// The same for any object of each kind.
    pub kinds: BTreeMap<String, f32>,
}

/// The news of a saccade, published as gaze comes in. Places are the tracker's pixels, with no drift taken off.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Saccade {
    pub v: u32,
    pub seq: u64,
    pub run: String,
    /// Counts saccades from 1. Each has several messages, of which the last is `Landed` or `Lost`.
    pub id: u64,
    pub phase: SaccadePhase,
    /// The newest sample that went into it, and the newest valid gaze.
    pub t: GameTime,
    pub at_px: Pixel,
    pub onset_t: GameTime,
    pub from_px: Pixel,
    /// These four are predicted in flight, measured once landed, and `None` once lost.
    pub end_t: Option<GameTime>,
    pub landing_px: Option<Pixel>,
    /// Along x and y.
    pub sd_px: Option<[f64; 2]>,
    pub amplitude_deg: Option<f64>,
    /// The greatest speed so far.
    pub peak_deg_per_s: f64,
    /// The id and the kind of the object that it most likely goes to, and the chance that it does.
    pub object: Option<Label>,
    pub kind: Option<String>,
    pub chance: Option<f64>,
    /// That of the last frame before its onset.
    pub trial: Option<Label>,
    pub stale: bool,
    pub latency_us: f64,
}

/// A prediction or its result.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Output {
    Attention(Box<Attention>),
    Outcome(Outcome),
    Focus(Focus),
    Outlook(Box<Outlook>),
    Saccade(Box<Saccade>),
}

impl Output {
    /// Those that every subscriber gets. `outlook` and `saccade` come many times a second, and only to those who ask.
    #[doc(hidden)]
    pub const TOPICS: [&str; 3] = ["attention", "outcome", "focus"];

    pub fn topic(&self) -> &'static str {
        match self {
            Self::Attention(_) => "attention",
            Self::Outcome(_) => "outcome",
            Self::Focus(_) => "focus",
            Self::Outlook(_) => "outlook",
            Self::Saccade(_) => "saccade",
        }
    }

    /// `None` for any other topic.
    #[doc(hidden)]
    pub fn decode(topic: &str, body: &[u8]) -> Result<Option<Self>, rmp_serde::decode::Error> {
        Ok(Some(match topic {
            "attention" => Self::Attention(rmp_serde::from_slice(body)?),
            "outcome" => Self::Outcome(rmp_serde::from_slice(body)?),
            "focus" => Self::Focus(rmp_serde::from_slice(body)?),
            "outlook" => Self::Outlook(rmp_serde::from_slice(body)?),
            "saccade" => Self::Saccade(rmp_serde::from_slice(body)?),
            _ => return Ok(None),
        }))
    }

    #[doc(hidden)]
    pub fn run(&self) -> &str {
        match self {
            Self::Attention(attention) => &attention.run,
            Self::Outcome(outcome) => &outcome.run,
            Self::Focus(focus) => &focus.run,
            Self::Outlook(outlook) => &outlook.run,
            Self::Saccade(saccade) => &saccade.run,
        }
    }

    #[doc(hidden)]
    pub fn set_run(&mut self, run: &str) {
        let own_run = match self {
            Self::Attention(attention) => &mut attention.run,
            Self::Outcome(outcome) => &mut outcome.run,
            Self::Focus(focus) => &mut focus.run,
            Self::Outlook(outlook) => &mut outlook.run,
            Self::Saccade(saccade) => &mut saccade.run,
        };
        run.clone_into(own_run);
    }

    /// Sets what only a live run can know, where the message has it.
    #[doc(hidden)]
    pub fn set_timing(&mut self, is_stale: bool, latency_us: f64) {
        let (own_stale, own_latency_us) = match self {
            Self::Attention(attention) => (&mut attention.stale, &mut attention.latency_us),
            Self::Outlook(outlook) => (&mut outlook.stale, &mut outlook.latency_us),
            Self::Saccade(saccade) => (&mut saccade.stale, &mut saccade.latency_us),
            Self::Outcome(_) | Self::Focus(_) => return,
        };
        *own_stale = is_stale;
        *own_latency_us = latency_us;
    }
}

/// An event of the rig's, repeated for those who mark it elsewhere.
#[derive(Serialize)]
pub struct RepeatedEvent<'a> {
    pub v: u32,
    pub seq: u64,
    pub run: &'a str,
    #[serde(flatten)]
    pub event: crate::Message,
}

/// The newest frame and the gaze since the last scene, for viewers.
#[derive(Serialize)]
pub struct Scene<'a> {
    pub v: u32,
    pub seq: u64,
    pub run: &'a str,
    pub frame: Option<crate::FrameBody>,
    /// The newest frame, if that was an `objects` message.
    pub objects: Option<crate::ObjectsBody>,
    /// The name of the maze in use.
    pub maze: &'a str,
    pub gaze: SceneGaze,
}

/// Valid samples in game time and screen pixels.
#[derive(Default, Serialize)]
pub struct SceneGaze {
    pub t: Vec<f64>,
    pub x: Vec<f64>,
    pub y: Vec<f64>,
}

/// The daemon's health.
#[derive(Serialize)]
pub struct Status<'a> {
    pub v: u32,
    pub seq: u64,
    pub run: &'a str,
    pub version: &'static str,
    pub engine: String,
    pub engine_error: Option<&'a str>,
    pub model: ModelStatus<'a>,
    pub recording: Option<RecordingStatus>,
    pub latency_us: Latency,
    pub bits: Option<f64>,
    pub turns: TurnScores,
    pub predictions: Predictions,
    pub outlooks: Outlooks,
    pub saccades: Saccades,
    pub inputs: Inputs,
    /// `"sync"` or `"arrival"`: what maps the tracker's clock to the game's.
    pub clock: &'static str,
    pub drift: DriftStatus,
    pub player: Option<PlayerStatus<'a>>,
    /// Subscribers that have gone, times that one's queue filled, and peers that the allow-list turned away.
    pub disconnects: u64,
    pub overflows: u64,
    pub refused_peers: u64,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct ModelStatus<'a> {
    pub name: &'a str,
    pub sha256: &'a str,
}

#[derive(Serialize)]
pub struct PlayerStatus<'a> {
    pub name: &'a str,
    /// Those learned from, on all days.
    pub turns: u64,
    pub learning: bool,
    pub file: Option<&'a str>,
    /// By how many `turns` differs from the file's, or with no file from the start's.
    pub unsaved_turns: u64,
    /// Why the last save failed, if it did.
    pub error: Option<&'a str>,
}

#[derive(Clone, Serialize)]
pub struct RecordingStatus {
    pub path: String,
    /// `"recording"` or `"failed"`.
    pub state: &'static str,
    pub error: Option<String>,
    pub bytes: u64,
    /// Records lost because the disk fell behind.
    pub dropped: u64,
}

/// Percentiles in microseconds since the daemon started, all `None` before the first prediction.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Latency {
    pub p50: Option<f64>,
    pub p99: Option<f64>,
    pub p999: Option<f64>,
    pub max: Option<f64>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Predictions {
    pub published: u64,
    pub stale: u64,
    /// Those whose network pass had been done ahead.
    pub ahead: u64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Outlooks {
    pub published: u64,
    pub stale: u64,
    pub latency_us: Latency,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Saccades {
    /// Messages, of which each saccade has several.
    pub published: u64,
    pub detected: u64,
    pub stale: u64,
    pub latency_us: Latency,
    /// The rate of the samples that the detector reads. Of a tracker at 2 kHz it reads every other one.
    pub rate_hz: Option<f64>,
    /// Whether this gaze can show saccades, and if not, why.
    pub available: bool,
    pub why_not: Option<String>,
    /// Whether anyone has subscribed to `saccade` by name, so that gaze is taken the moment it comes.
    pub subscribed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inputs {
    pub game: InputStatus,
    pub gaze: InputStatus,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct InputStatus {
    /// Every message, rejected ones included.
    pub received: u64,
    pub rejected: u64,
    pub lost: u64,
    pub disconnects: u64,
    pub age_s: Option<f64>,
    pub last_error: Option<String>,
}

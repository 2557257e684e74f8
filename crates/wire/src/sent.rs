//! Inputs as a rig would send them, for `send`, the demo and the benchmarks.

use gaze::{Batch, RawSample};
use outlook::Visibility;
use pacman::{Board, Direction, Frame, Fruit, Ghost, GhostMode, Phase, Tile};
use predictor::{Event, ObjectsFrame, SyncPair, TaskTrial};
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use units::{GameTime, Label, Pixel};

use crate::{Message, Tag};

/// A frame, in a `frame` message or a `scene`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrameBody {
    pub seq: u64,
    pub t: GameTime,
    pub trial: Label,
    pub pacman: Tile,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pacman_px: Option<Pixel>,
    pub ghosts: [Option<GhostBody>; 2],
    pub pellets: Vec<Tile>,
    pub energizers: Vec<Tile>,
    pub fruit: Option<Fruit>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub joystick: Option<Direction>,
    pub game: Option<Label>,
    pub phase: Phase,
    pub juice: Option<f64>,
    pub maze: Option<String>,
    pub tag: Option<Tag>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct GhostBody {
    pub tile: Tile,
    pub mode: GhostMode,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub px: Option<Pixel>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
}

impl From<&Frame> for FrameBody {
    fn from(frame: &Frame) -> Self {
        let Frame { seq, t, trial, board, sprites, joystick, game, phase, juice, maze, tag } = frame.clone();
        let Board { pacman, ghosts, pellets, energizers, fruit } = board;
        let ghosts = [0, 1].map(|slot| {
            let Ghost { tile, mode } = ghosts[slot]?;
            Some(GhostBody { tile, mode, px: sprites.ghosts_px[slot], hidden: sprites.hidden_ghosts[slot] })
        });
        let pacman_px = sprites.pacman_px;
        let tag = tag.map(Tag::from);
        Self {
            seq,
            t,
            trial,
            pacman,
            pacman_px,
            ghosts,
            pellets,
            energizers,
            fruit,
            joystick,
            game,
            phase,
            juice,
            maze,
            tag,
        }
    }
}

/// A frame of any task, in an `objects` message or a `scene`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ObjectsBody {
    pub seq: u64,
    pub t: GameTime,
    pub trial: Label,
    pub phase: Phase,
    pub objects: Vec<ObjectBody>,
    pub tag: Option<Tag>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ObjectBody {
    pub id: Label,
    pub kind: outlook::Kind,
    pub x: f64,
    pub y: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub radius: Option<f64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
}

impl From<&ObjectsFrame> for ObjectsBody {
    fn from(frame: &ObjectsFrame) -> Self {
        let body = |object: outlook::Object| ObjectBody {
            id: object.id,
            kind: object.kind,
            x: object.at.0,
            y: object.at.1,
            radius: (object.radius_px > 0.0).then_some(object.radius_px),
            hidden: object.visibility != Visibility::Drawn,
        };
        let ObjectsFrame { seq, t, trial, phase, tag, objects } = frame.clone();
        Self { seq, t, trial, phase, tag: tag.map(Tag::from), objects: objects.into_iter().map(body).collect() }
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Frame(frame) => FrameBody::from(frame).serialize(serializer),
            Self::Objects(frame) => ObjectsBody::from(frame).serialize(serializer),
            Self::Gaze(batch) => write_gaze(batch, serializer),
            Self::Event(event) => write_event(event, serializer),
            Self::Trial(trial) => write_trial(trial, serializer),
            Self::Sync(pair) => write_sync(pair, serializer),
        }
    }
}

fn write_sync<S: Serializer>(pair: &SyncPair, serializer: S) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(Some(2))?;
    map.serialize_entry("game_t", &pair.game_t)?;
    map.serialize_entry("tracker_t", &pair.tracker_t)?;
    map.end()
}

fn write_gaze<S: Serializer>(batch: &Batch, serializer: S) -> Result<S::Ok, S::Error> {
    let column = |value: fn(&RawSample) -> Option<f64>| batch.samples.iter().map(value).collect::<Vec<_>>();
    let mut map = serializer.serialize_map(Some(6))?;
    map.serialize_entry("t", &column(|sample| Some(sample.t)))?;
    map.serialize_entry("x", &column(|sample| Some(sample.at?.0)))?;
    map.serialize_entry("y", &column(|sample| Some(sample.at?.1)))?;
    map.serialize_entry("pupil", &column(|sample| sample.pupil))?;
    map.serialize_entry("seq", &batch.seq)?;
    map.serialize_entry("clock", if batch.in_game_time { "game" } else { "tracker" })?;
    map.end()
}

fn write_event<S: Serializer>(event: &Event, serializer: S) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(Some(5))?;
    map.serialize_entry("t", &event.t)?;
    map.serialize_entry("label", &event.label)?;
    map.serialize_entry("attention_seq", &event.attention_seq)?;
    map.serialize_entry("data", &event.data.as_ref().map(Tag::of))?;
    map.serialize_entry("exclude", &event.exclude)?;
    map.end()
}

fn write_trial<S: Serializer>(trial: &TaskTrial, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Area {
        feature: usize,
        rect: [f64; 4],
    }
    let mut map = serializer.serialize_map(None)?;
    map.serialize_entry("game", &trial.game)?;
    map.serialize_entry("id", &trial.id)?;
    map.serialize_entry("chosen", &trial.chosen)?;
    map.serialize_entry("rewarded", &trial.rewarded)?;
    map.serialize_entry("looking", &trial.looking)?;
    if let Some(looking) = &trial.measure {
        let areas: Vec<Area> =
            looking.areas.iter().map(|area| Area { feature: area.feature, rect: area.rect }).collect();
        map.serialize_entry("areas", &areas)?;
        map.serialize_entry("start", &looking.start)?;
        map.serialize_entry("end", &looking.end)?;
    }
    map.end()
}

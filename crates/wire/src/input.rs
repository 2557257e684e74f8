//! What rigs send: inputs and control commands.

use filter::MOST_FEATURES;
use gaze::{Batch, DriftChange, Fixation, RawSample};
use pacman::{Board, Frame, Fruit, Ghost, Maze, TILES};
use predictor::{Area, Event, Input, Looking, SyncPair, TaskTrial};
use serde::Serialize;
use units::{GameTime, Pixel, TrackerTime};

use super::fields::{Field, Result, parse};
use crate::Tag;

const LARGEST_TAG: usize = 1 << 10;
const LARGEST_EVENT_DATA: usize = 1 << 16;
const MOST_AREAS: usize = 256;
/// EyeLink's mark for missing data.
const MISSING: f64 = -32768.0;

/// The two input sockets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Socket {
    Game,
    Gaze,
}

impl Socket {
    pub fn name(self) -> &'static str {
        ["game", "gaze"][self as usize]
    }
}

/// What a rig sends on the two input sockets.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    Frame(Frame),
    Gaze(Batch),
    Sync(SyncPair),
    Event(Event),
    Trial(TaskTrial),
}

impl Message {
    pub const TOPICS: [&str; 5] = ["frame", "gaze", "sync", "event", "trial"];

    pub fn decode(topic: &str, body: &[u8]) -> Result<Self> {
        let read: fn(Field) -> Result<Self> = match topic {
            "frame" => |map| frame(map).map(Self::Frame),
            "gaze" => |map| gaze(map).map(Self::Gaze),
            "sync" => |map| sync(map).map(Self::Sync),
            "event" => |map| event(map).map(Self::Event),
            "trial" => |map| trial(map).map(Self::Trial),
            _ => return Err(format!("unknown topic {topic:?}; the topics are {}", Self::TOPICS.join(", "))),
        };
        parse(body, read).map_err(|error| format!("{topic}: {error}"))
    }

    pub fn topic(&self) -> &'static str {
        Self::TOPICS[match self {
            Self::Frame(_) => 0,
            Self::Gaze(_) => 1,
            Self::Sync(_) => 2,
            Self::Event(_) => 3,
            Self::Trial(_) => 4,
        }]
    }

    pub fn socket(&self) -> Socket {
        if matches!(self, Self::Gaze(_)) { Socket::Gaze } else { Socket::Game }
    }

    pub fn encode(&self) -> Vec<u8> {
        super::encode(self.topic(), self)
    }
}

impl From<Message> for Input {
    fn from(message: Message) -> Self {
        match message {
            Message::Frame(frame) => Self::Frame(frame),
            Message::Gaze(batch) => Self::Gaze(batch),
            Message::Sync(pair) => Self::Sync(pair),
            Message::Event(event) => Self::Event(event),
            Message::Trial(trial) => Self::Trial(trial),
        }
    }
}

impl TryFrom<Input> for Message {
    /// An input that is a command or a tick, given back.
    type Error = Input;

    fn try_from(input: Input) -> std::result::Result<Self, Input> {
        match input {
            Input::Frame(frame) => Ok(Self::Frame(frame)),
            Input::Gaze(batch) => Ok(Self::Gaze(batch)),
            Input::Sync(pair) => Ok(Self::Sync(pair)),
            Input::Event(event) => Ok(Self::Event(event)),
            Input::Trial(trial) => Ok(Self::Trial(trial)),
            other => Err(other),
        }
    }
}

fn time(field: Field) -> Result<GameTime> {
    field.number().map(GameTime)
}

fn frame(map: Field) -> Result<Frame> {
    let ghost = |ghost: Field| -> Result<Option<Ghost>> {
        if ghost.is_nothing() {
            return Ok(None);
        }
        Ok(Some(Ghost { tile: ghost.required("tile", Field::actor)?, mode: ghost.required("mode", Field::variant)? }))
    };
    let fruit = |fruit: Field| {
        Ok(Fruit { tile: fruit.required("tile", Field::tile)?, kind: fruit.required("kind", Field::variant)? })
    };
    let tiles = |key| map.optional(key, |list| list.tiles(TILES)).map(Option::unwrap_or_default);
    let ghosts = map.optional("ghosts", |list| list.list(2, ghost))?.unwrap_or_default();
    Ok(Frame {
        seq: map.required("seq", Field::count)?,
        t: map.required("t", time)?,
        trial: map.required("trial", Field::label)?,
        board: Board {
            pacman: map.required("pacman", Field::actor)?,
            ghosts: [0, 1].map(|index| ghosts.get(index).copied().flatten()),
            pellets: tiles("pellets")?,
            energizers: tiles("energizers")?,
            fruit: map.optional("fruit", fruit)?,
        },
        game: map.optional("game", Field::label)?,
        phase: map.optional("phase", Field::variant)?.unwrap_or_default(),
        juice: map.optional("juice", Field::number)?,
        maze: map.optional("maze", Field::label)?.map(|name| name.to_string()),
        tag: map
            .entry("tag")?
            .filter(|tag| !tag.is_nil())
            .map(|tag| tag.small(LARGEST_TAG).map(|value| Tag(value).into()))
            .transpose()
            .map_err(|error| format!("tag: {error}"))?,
    })
}

fn gaze(map: Field) -> Result<Batch> {
    let column = |key: &str| -> Result<Option<Vec<Option<f64>>>> {
        let value = |value: Field| {
            Ok(if value.is_nothing() {
                None
            } else {
                Some(value.float()?).filter(|&number| number.abs() < 1e15 && number != MISSING)
            })
        };
        map.entry(key)?.map(|list| list.list(usize::MAX, value)).transpose().map_err(|error| format!("{key}: {error}"))
    };
    let [t, x, y] = ["t", "x", "y"].map(|key| column(key)?.ok_or_else(|| format!("{key} is missing")));
    let (t, x, y, pupil) = (t?, x?, y?, column("pupil")?.filter(|pupil| pupil.iter().any(Option::is_some)));
    if let Some(other) = [Some(&x), Some(&y), pupil.as_ref()].into_iter().flatten().find(|other| other.len() != t.len())
    {
        return Err(format!(
            "t, x, y and pupil must have one length, but one has {} values and another {}",
            t.len(),
            other.len()
        ));
    }
    let sample = |index: usize| {
        let at = x[index].zip(y[index]).map(|(x, y)| Pixel(x, y));
        Some(RawSample { t: t[index]?, at, pupil: pupil.as_ref().and_then(|pupil| pupil[index]) })
    };
    let samples: Vec<RawSample> = (0..t.len()).filter_map(sample).collect();
    if samples.is_empty() && x.iter().any(Option::is_some) {
        return Err("t: no sample has a valid time".into());
    }
    let clock = |clock: Field| match clock.text()?.as_str() {
        name @ ("game" | "tracker") => Ok(name == "game"),
        _ => clock.wrong("\"game\" or \"tracker\""),
    };
    Ok(Batch {
        samples,
        seq: map.optional("seq", Field::count)?,
        in_game_time: map.optional("clock", clock)?.unwrap_or(false),
    })
}

fn sync(map: Field) -> Result<SyncPair> {
    Ok(SyncPair {
        game_t: map.required("game_t", time)?,
        tracker_t: TrackerTime(map.required("tracker_t", Field::number)?),
    })
}

fn event(map: Field) -> Result<Event> {
    let span = |span: Field| match span.numbers("[t0, t1]")? {
        [from, to] if from <= to => Ok([GameTime(from), GameTime(to)]),
        _ => span.wrong("a span that does not end before it starts"),
    };
    Ok(Event {
        t: map.required("t", time)?,
        label: map.required("label", Field::label)?.to_string(),
        attention_seq: map.optional("attention_seq", Field::count)?,
        data: map.optional("data", |data| data.small(LARGEST_EVENT_DATA))?.map(|value| Tag(value).into()),
        exclude: map.optional("exclude", span)?,
    })
}

fn trial(map: Field) -> Result<TaskTrial> {
    let feature = |feature: Field| match feature.whole()? {
        number @ 1.. => Ok(number as usize),
        _ => feature.wrong("a feature, numbered from 1"),
    };
    let rect =
        |rect: Field| rect.numbers("[x0, y0, x1, y1]").map(|[a, b, c, d]| [a.min(c), b.min(d), a.max(c), b.max(d)]);
    let area =
        |area: Field| Ok(Area { feature: area.required("feature", feature)?, rect: area.required("rect", rect)? });
    let seconds = |time: Field| match time.is_nil() || time.float()?.is_nan() {
        true => Ok(0.0),
        false => Some(time.number()?).filter(|&time| time >= 0.0).map_or_else(|| time.wrong("seconds, from 0"), Ok),
    };
    let (id, chosen) =
        (map.optional("id", Field::label)?, map.optional("chosen", |list| list.list(MOST_FEATURES, feature))?);
    let looking = map.optional("looking", |list| list.list(MOST_FEATURES, seconds))?;
    let measure = match map.optional("areas", |list| list.list(MOST_AREAS, area))? {
        Some(_) if looking.is_some() => return Err("give looking or areas, not both".into()),
        Some(areas) => Some(Looking { areas, start: map.required("start", time)?, end: map.required("end", time)? }),
        None => None,
    };
    if measure.as_ref().is_some_and(|measure| measure.end < measure.start) {
        return Err("end is before start".into());
    }
    if id.is_none() && (chosen.is_some() || looking.is_some() || measure.is_some()) {
        return Err("id is missing".into());
    }
    let rewarded = chosen.is_some() && map.required("rewarded", Field::flag)?;
    Ok(TaskTrial { game: map.required("game", Field::label)?, id, chosen, rewarded, looking, measure })
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "cmd", rename_all = "lowercase")]
pub enum Command {
    Ping,
    Status,
    Describe,
    Maze { name: String, rows: Maze },
    Drift(DriftChange),
    Reset,
    Finish,
    Record { action: RecordAction, name: Option<String> },
    Shutdown,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RecordAction {
    Start,
    Stop,
}

fn fixation(map: Field) -> Result<Fixation> {
    let [x, y] = map.required("at_px", |pixel| pixel.numbers("[x, y]"))?;
    let start = map.required("start", time)?;
    let end = map.required("end", time)?;
    if end <= start {
        return Err("end must be after start".into());
    }
    Ok(Fixation { at_px: Pixel(x, y), start, end })
}

fn drift_change(map: Field) -> Result<DriftChange> {
    let change = DriftChange {
        mode: map.optional("mode", Field::variant)?,
        limit_tiles: map.optional("limit_tiles", Field::number)?,
        offset_tiles: map.optional("offset_tiles", |offset| offset.numbers("[x, y]"))?,
        anchor: map.optional("anchor", fixation)?,
    };
    if change.offset_tiles.is_some() && change.anchor.is_some() {
        return Err("give offset_tiles or anchor, not both".into());
    }
    Ok(change)
}

impl Command {
    pub fn decode(body: &[u8]) -> Result<Self> {
        if body.len() > super::MOST_BYTES {
            return Err("the request is over the limit of 1 MiB".into());
        }
        parse(body, Self::read)
    }

    fn read(map: Field) -> Result<Self> {
        let rows = |rows: Field| Maze::try_from(rows.list(TILES, Field::text)?).map_err(|error| error.to_string());
        Ok(match map.required("cmd", Field::text)?.as_str() {
            "ping" => Self::Ping,
            "status" => Self::Status,
            "describe" => Self::Describe,
            "maze" => {
                Self::Maze { name: map.required("name", Field::label)?.to_string(), rows: map.required("rows", rows)? }
            }
            "drift" => Self::Drift(drift_change(map)?),
            "reset" => Self::Reset,
            "finish" => Self::Finish,
            "record" => Self::Record {
                action: map.required("action", Field::variant)?,
                name: map.optional("name", Field::text)?,
            },
            "shutdown" => Self::Shutdown,
            other => {
                return Err(format!(
                    "unknown command {other:?}; the commands are ping, status, describe, maze, drift, reset, finish, record and shutdown"
                ));
            }
        })
    }
}

//! Reads the body of each input message. `sent.rs` writes them.
//!
//! Only a message's first fault is reported, so the order in which keys are read decides what the rig is told.

mod objects;

use filter::MOST_FEATURES;
use gaze::{Batch, RawSample};
use pacman::{Board, Frame, Fruit, Ghost, Sprites, TILES};
use predictor::{Area, Event, Looking, SyncPair, TaskTrial};
use units::{GameTime, Note, Pixel, TrackerTime};

pub use self::objects::objects;
use crate::fields::{Field, LARGEST_NUMBER};
use crate::{GhostBody, Result, Tag};

const MOST_TAG_BYTES: usize = 1 << 10;
const MOST_EVENT_DATA_BYTES: usize = 1 << 16;
const MOST_AREAS: usize = 256;
const MOST_GHOSTS: usize = 2;
/// EyeLink's mark for missing data.
pub const EYELINK_MISSING: f64 = -32768.0;

pub fn frame(map: Field) -> Result<Frame> {
    let ghosts = map.optional("ghosts", |list| list.list(MOST_GHOSTS, ghost))?.unwrap_or_default();
    let ghosts = [0, 1].map(|index| ghosts.get(index).copied().flatten());
    Ok(Frame {
        seq: map.required("seq", Field::count)?,
        t: map.required("t", Field::game_time)?,
        trial: map.required("trial", Field::label)?,
        board: Board {
            pacman: map.required("pacman", Field::actor_tile)?,
            ghosts: ghosts.map(|slot| slot.map(|GhostBody { tile, mode, .. }| Ghost { tile, mode })),
            pellets: map.optional("pellets", |list| list.tiles(TILES))?.unwrap_or_default(),
            energizers: map.optional("energizers", |list| list.tiles(TILES))?.unwrap_or_default(),
            fruit: map.optional("fruit", fruit)?,
        },
        sprites: Sprites {
            pacman_px: map.optional("pacman_px", place_px)?.flatten(),
            ghosts_px: ghosts.map(|slot| slot?.px),
            hidden_ghosts: ghosts.map(|slot| slot.is_some_and(|ghost| ghost.hidden)),
        },
        joystick: map.optional("joystick", Field::variant)?,
        game: map.optional("game", Field::label)?,
        phase: map.optional("phase", Field::variant)?.unwrap_or_default(),
        juice: map.optional("juice", Field::number)?,
        maze: map.optional("maze", Field::label)?.map(|name| name.to_string()),
        tag: map.if_present("tag", tag)?.flatten(),
    })
}

fn ghost(map: Field) -> Result<Option<GhostBody>> {
    if map.is_nothing() {
        return Ok(None);
    }
    Ok(Some(GhostBody {
        tile: map.required("tile", Field::actor_tile)?,
        mode: map.required("mode", Field::variant)?,
        px: map.optional("px", place_px)?.flatten(),
        hidden: map.optional("hidden", Field::flag)?.unwrap_or(false),
    }))
}

/// `[x, y]`, or `None` if either is not known.
fn place_px(field: Field) -> Result<Option<Pixel>> {
    match field.list(2, coordinate_px).as_deref() {
        Ok(&[x, y]) => Ok(x.zip(y).map(|(x, y)| Pixel(x, y))),
        _ => field.expected("[x, y] in pixels"),
    }
}

/// `None` for NaN or nothing, which is how MATLAB and numpy say that there is no value.
fn coordinate_px(field: Field) -> Result<Option<f64>> {
    if field.is_nothing() || field.float()?.is_nan() {
        return Ok(None);
    }
    field.number().map(Some)
}

fn fruit(map: Field) -> Result<Fruit> {
    let tile = map.required("tile", Field::tile)?;
    let kind = map.required("kind", Field::variant)?;
    Ok(Fruit { tile, kind })
}

/// An empty list is a tag like any other, which the rig gets back.
fn tag(field: Field) -> Result<Option<Note>> {
    if field.is_nil() {
        return Ok(None);
    }
    note(field, MOST_TAG_BYTES).map(Some)
}

fn note(field: Field, most_bytes: usize) -> Result<Note> {
    let value = field.any_value(most_bytes)?;
    Ok(Tag(value).into())
}

pub fn gaze(map: Field) -> Result<Batch> {
    let t = required_column(map, "t")?;
    let x = required_column(map, "x")?;
    let y = required_column(map, "y")?;
    let pupil = map.if_present("pupil", column)?;
    let pupil = pupil.filter(|sizes| sizes.iter().any(Option::is_some));
    check_same_length(&t, &x)?;
    check_same_length(&t, &y)?;
    if let Some(pupil) = &pupil {
        check_same_length(&t, pupil)?;
    }

    let mut samples = Vec::new();
    for (index, &time) in t.iter().enumerate() {
        let Some(time) = time else { continue };
        let at = x[index].zip(y[index]).map(|(x, y)| Pixel(x, y));
        let pupil = pupil.as_ref().and_then(|sizes| sizes[index]);
        samples.push(RawSample { t: time, at, pupil });
    }
    if samples.is_empty() && x.iter().any(Option::is_some) {
        return Err("t: no sample has a valid time".into());
    }
    Ok(Batch {
        samples,
        seq: map.optional("seq", Field::count)?,
        in_game_time: map.optional("clock", is_game_clock)?.unwrap_or(false),
    })
}

/// One quantity of every sample, with `None` where the tracker did not measure it.
type Column = Vec<Option<f64>>;

fn required_column(map: Field, key: &str) -> Result<Column> {
    map.if_present(key, column)?.ok_or_else(|| format!("{key} is missing"))
}

fn column(list: Field) -> Result<Column> {
    list.list(usize::MAX, measurement)
}

fn measurement(field: Field) -> Result<Option<f64>> {
    if field.is_nothing() {
        return Ok(None);
    }
    let number = field.float()?;
    let is_valid = number.abs() < LARGEST_NUMBER && number != EYELINK_MISSING;
    Ok(is_valid.then_some(number))
}

fn check_same_length(times: &Column, other: &Column) -> Result<()> {
    if times.len() == other.len() {
        return Ok(());
    }
    Err(format!(
        "t, x, y and pupil must have one length, but one has {} values and another {}",
        times.len(),
        other.len()
    ))
}

fn is_game_clock(clock: Field) -> Result<bool> {
    match clock.text()?.as_str() {
        "game" => Ok(true),
        "tracker" => Ok(false),
        _ => clock.expected("\"game\" or \"tracker\""),
    }
}

pub fn sync(map: Field) -> Result<SyncPair> {
    Ok(SyncPair {
        game_t: map.required("game_t", Field::game_time)?,
        tracker_t: TrackerTime(map.required("tracker_t", Field::number)?),
    })
}

pub fn event(map: Field) -> Result<Event> {
    Ok(Event {
        t: map.required("t", Field::game_time)?,
        label: map.required("label", Field::label)?.to_string(),
        attention_seq: map.optional("attention_seq", Field::count)?,
        data: map.optional("data", |data| note(data, MOST_EVENT_DATA_BYTES))?,
        exclude: map.optional("exclude", time_span)?,
    })
}

fn time_span(field: Field) -> Result<[GameTime; 2]> {
    let [start, end] = field.numbers("[t0, t1]")?;
    if end < start {
        return field.expected("a span that does not end before it starts");
    }
    Ok([GameTime(start), GameTime(end)])
}

pub fn trial(map: Field) -> Result<TaskTrial> {
    let id = map.optional("id", Field::label)?;
    let chosen = map.optional("chosen", |list| list.list(MOST_FEATURES, feature))?;
    let looking = map.optional("looking", |list| list.list(MOST_FEATURES, looking_time_s))?;
    let areas = map.optional("areas", |list| list.list(MOST_AREAS, area))?;
    let measure = match areas {
        Some(_) if looking.is_some() => return Err("give looking or areas, not both".into()),
        Some(areas) => Some(looking_to_measure(map, areas)?),
        None => None,
    };
    let has_results = chosen.is_some() || looking.is_some() || measure.is_some();
    if has_results && id.is_none() {
        return Err("id is missing".into());
    }
    let rewarded = chosen.is_some() && map.required("rewarded", Field::flag)?;
    let game = map.required("game", Field::label)?;
    Ok(TaskTrial { game, id, chosen, rewarded, looking, measure })
}

fn looking_to_measure(trial: Field, areas: Vec<Area>) -> Result<Looking> {
    let start = trial.required("start", Field::game_time)?;
    let end = trial.required("end", Field::game_time)?;
    if end < start {
        return Err("end is before start".into());
    }
    Ok(Looking { areas, start, end })
}

fn feature(field: Field) -> Result<usize> {
    let number = field.whole()?;
    if number < 1 {
        return field.expected("a feature, numbered from 1");
    }
    Ok(number as usize)
}

/// Nil and NaN count as no looking.
fn looking_time_s(field: Field) -> Result<f64> {
    if field.is_nil() || field.float()?.is_nan() {
        return Ok(0.0);
    }
    let time_s = field.number()?;
    if time_s < 0.0 {
        return field.expected("seconds, from 0");
    }
    Ok(time_s)
}

fn area(map: Field) -> Result<Area> {
    let feature = map.required("feature", feature)?;
    let rect = map.required("rect", rectangle_px)?;
    Ok(Area { feature, rect })
}

/// Left, top, right and bottom, from any two opposite corners.
fn rectangle_px(field: Field) -> Result<[f64; 4]> {
    let [x0, y0, x1, y1] = field.numbers("[x0, y0, x1, y1]")?;
    Ok([x0.min(x1), y0.min(y1), x0.max(x1), y0.max(y1)])
}

//! Reads an `objects` message.
//!
//! It may have a thousand objects, and its outlook waits for them all. So each object's keys are read in one pass,
//! and objects of one kind share its name.

use std::collections::HashSet;

use outlook::{Kind, MOST_OBJECTS, Object, Visibility};
use predictor::ObjectsFrame;
use units::{Label, Pixel};

use super::{coordinate_px, tag};
use crate::Result;
use crate::fields::{Field, optional, required};

/// Only this many kinds are looked through for one to share, so that a frame of a thousand kinds stays quick.
const MOST_SHARED_KINDS: usize = 32;

pub fn objects(map: Field) -> Result<ObjectsFrame> {
    Ok(ObjectsFrame {
        seq: map.required("seq", Field::count)?,
        t: map.required("t", Field::game_time)?,
        trial: map.required("trial", Field::label)?,
        objects: object_list(map)?,
        phase: map.optional("phase", Field::variant)?.unwrap_or_default(),
        tag: map.if_present("tag", tag)?.flatten(),
    })
}

fn object_list(map: Field) -> Result<Vec<Object>> {
    // Were the key optional, a misspelt one would pass for an empty display.
    let list = map.if_present("objects", Ok)?.ok_or("objects is missing; send an empty list for an empty display")?;
    let items = list.items();
    if items.len() > MOST_OBJECTS {
        return Err(format!("there are {} objects, over the limit of {MOST_OBJECTS}", items.len()));
    }
    let mut objects = Vec::with_capacity(items.len());
    let mut kinds = Vec::new();
    for (index, item) in items.enumerate() {
        if item.is_nothing() {
            continue;
        }
        let object = object(item, &mut kinds).map_err(|error| format!("{}: {error}", name_of(item, index)))?;
        objects.extend(object);
    }
    check_ids_differ_as_text(&objects)?;
    Ok(objects)
}

/// What an error calls an object: its place in the list, from 1, and its id if it has one.
#[cold]
fn name_of(item: Field, index: usize) -> String {
    let number = index + 1;
    match item.required("id", |id| id.label().map(|_| id.describe())) {
        Ok(id) => format!("object {number} (id {id})"),
        Err(_) => format!("object {number}"),
    }
}

/// The values of an object's keys, as they were sent.
#[derive(Default)]
struct Values<'a> {
    id: Option<Field<'a>>,
    kind: Option<Field<'a>>,
    x: Option<Field<'a>>,
    y: Option<Field<'a>>,
    radius: Option<Field<'a>>,
    hidden: Option<Field<'a>>,
}

impl<'a> Values<'a> {
    fn of(map: Field<'a>) -> Result<Self> {
        let mut values = Self::default();
        for (key, value) in map.entries()? {
            let slot = match key.text_bytes() {
                Some(b"id") => &mut values.id,
                Some(b"kind") => &mut values.kind,
                Some(b"x") => &mut values.x,
                Some(b"y") => &mut values.y,
                Some(b"radius") => &mut values.radius,
                Some(b"hidden") => &mut values.hidden,
                _ => continue,
            };
            slot.get_or_insert(value);
        }
        Ok(values)
    }
}

/// `None` for an object that has no place. It is not on the display, as after a row with an empty `x` in a sitting.
fn object(map: Field, kinds: &mut Vec<Kind>) -> Result<Option<Object>> {
    let values = Values::of(map)?;
    let id = required("id", values.id, Field::label)?;
    let kind = required("kind", values.kind, |name| shared_kind(name, kinds))?;
    let is_hidden = optional("hidden", values.hidden, Field::flag)?.unwrap_or(false);
    let x = coordinate("x", values.x, is_hidden)?;
    let y = coordinate("y", values.y, is_hidden)?;
    let radius_px = optional("radius", values.radius, radius_px)?.unwrap_or(0.0);
    let visibility = if is_hidden { Visibility::Hidden } else { Visibility::Drawn };
    Ok(x.zip(y).map(|(x, y)| Object { id, kind, at: Pixel(x, y), radius_px, visibility }))
}

/// Only a hidden object may leave the key out, so that a misspelt one is noticed.
fn coordinate(key: &str, value: Option<Field>, is_hidden: bool) -> Result<Option<f64>> {
    if value.is_none() && !is_hidden {
        return Err(format!("{key} is missing"));
    }
    Ok(optional(key, value, coordinate_px)?.flatten())
}

/// NaN, as in the empty cell of a table, counts as a point.
fn radius_px(field: Field) -> Result<f64> {
    let radius_px = coordinate_px(field)?.unwrap_or(0.0);
    if radius_px < 0.0 {
        return field.expected("pixels, from 0");
    }
    Ok(radius_px)
}

/// `kinds` are those that the frame has had so far.
fn shared_kind(name: Field, kinds: &mut Vec<Kind>) -> Result<Kind> {
    let bytes = name.text_bytes();
    if let Some(kind) = kinds.iter().find(|kind| Some(kind.as_bytes()) == bytes) {
        return Ok(Kind::clone(kind));
    }
    let kind = Kind::from(name.label()?.to_string());
    if kinds.len() < MOST_SHARED_KINDS {
        kinds.push(Kind::clone(&kind));
    }
    Ok(kind)
}

/// An outlook's chances are keyed by ids as text, where 1 and "1" would be one object.
fn check_ids_differ_as_text(objects: &[Object]) -> Result<()> {
    let number = |object: &Object| match object.id {
        Label::Number(number) => Some(number),
        Label::Text(_) => None,
    };
    let mut texts_of_numbers = objects.iter().filter_map(|object| number_spelt_by(&object.id)).peekable();
    if texts_of_numbers.peek().is_none() {
        return Ok(());
    }
    let numbers: HashSet<i64> = objects.iter().filter_map(number).collect();
    match texts_of_numbers.find(|number| numbers.contains(number)) {
        Some(id) => Err(format!("two objects have the ids {id} and \"{id}\", which an outlook cannot tell apart")),
        None => Ok(()),
    }
}

/// 7 for "7", but nothing for "07" or for 7 itself.
fn number_spelt_by(id: &Label) -> Option<i64> {
    let Label::Text(text) = id else { return None };
    let number: i64 = text.parse().ok()?;
    (number.to_string() == *text).then_some(number)
}

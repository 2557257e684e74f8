//! Reads MessagePack maps the way that rigs write them, within limits, and names the key at fault.
//!
//! MATLAB's encoders send whole numbers as floats, a one-element list as its element and an empty
//! list as nil. All three are accepted everywhere.

use std::cell::Cell;
use std::fmt;

use rmpv::{Value, ValueRef};
use serde::Deserialize;
use serde::de::{self, DeserializeOwned, DeserializeSeed, IgnoredAny, IntoDeserializer};

use crate::game::{Label, Tile};

const DEEPEST: usize = 16;
const LONGEST_LIST: usize = 1 << 14;
const MOST_VALUES: usize = 1 << 17;
const LONGEST_TEXT: usize = 256;

pub type Result<T> = std::result::Result<T, String>;

/// Checks the limits, without allocating, and then decodes.
pub fn parse(bytes: &[u8]) -> Result<ValueRef<'_>> {
    if !matches!(bytes.first(), Some(0x80..=0x8f | 0xde | 0xdf)) {
        let hint = if bytes.starts_with(b"{") { ", but looks like JSON" } else { "" };
        return Err(format!("the body is not a MessagePack map{hint}"));
    }
    let limits = Limits { depth: 0, values: &Cell::new(0) };
    limits.deserialize(&mut rmp_serde::Deserializer::from_read_ref(bytes)).map_err(|error| match error {
        rmp_serde::decode::Error::Syntax(limit) => limit,
        _ => "the MessagePack body is malformed or cut short".into(),
    })?;
    let mut rest = bytes;
    let value = rmpv::decode::read_value_ref(&mut rest)
        .map_err(|error| format!("the MessagePack body is malformed: {error}"))?;
    if rest.is_empty() { Ok(value) } else { Err(format!("{} bytes follow the MessagePack map", rest.len())) }
}

/// Walks a value, and stops at the first limit that it breaks.
#[derive(Clone, Copy)]
struct Limits<'a> {
    depth: usize,
    values: &'a Cell<usize>,
}

impl Limits<'_> {
    fn enter<E: de::Error>(self, length: Option<usize>) -> std::result::Result<Self, E> {
        let length = length.unwrap_or(0);
        self.values.set(self.values.get().saturating_add(length));
        if length > LONGEST_LIST {
            Err(E::custom(format_args!("a list has {length} entries, over the limit of {LONGEST_LIST}")))
        } else if self.depth >= DEEPEST {
            Err(E::custom(format_args!("the message is nested over {DEEPEST} deep")))
        } else if self.values.get() > MOST_VALUES {
            Err(E::custom(format_args!("the message has over {MOST_VALUES} values")))
        } else {
            Ok(Self { depth: self.depth + 1, ..self })
        }
    }
}

impl<'de> DeserializeSeed<'de> for Limits<'_> {
    type Value = ();
    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> std::result::Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($visit:ident($($type:ty)?)),*) => { $(fn $visit<E>(self $(, _: $type)?) -> std::result::Result<(), E> { Ok(()) })* };
}

impl<'de> de::Visitor<'de> for Limits<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    accept!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str),
        visit_bytes(&[u8])
    );

    fn visit_newtype_struct<D: de::Deserializer<'de>>(self, extension: D) -> std::result::Result<(), D::Error> {
        IgnoredAny::deserialize(extension).map(drop)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> std::result::Result<(), A::Error> {
        let inner = self.enter(list.size_hint())?;
        while list.next_element_seed(inner)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> std::result::Result<(), A::Error> {
        let inner = self.enter(map.size_hint())?;
        while map.next_entry_seed(inner, inner)?.is_some() {}
        Ok(())
    }
}

fn off_grid(tile: Tile) -> String {
    format!("{tile} is outside the 28×32 grid; tiles are 0-based")
}

/// One value of a message.
#[derive(Clone, Copy)]
pub struct Field<'a>(pub &'a ValueRef<'a>);

impl<'a> Field<'a> {
    pub fn is_nil(self) -> bool {
        matches!(self.0, ValueRef::Nil)
    }

    /// Nil, or the empty list that MATLAB writes for nothing.
    pub fn is_nothing(self) -> bool {
        self.is_nil() || matches!(self.0, ValueRef::Array(list) if list.is_empty())
    }

    pub fn wrong<T>(self, wanted: &str) -> Result<T> {
        let found = match self.0 {
            ValueRef::Array(list) if list.len() > 4 => format!("a list of {}", list.len()),
            ValueRef::Map(_) => "a map".into(),
            ValueRef::Binary(_) | ValueRef::Ext(..) => "bytes".into(),
            value => value
                .to_string()
                .chars()
                .take(40)
                .flat_map(|c| if c.is_control() { c.escape_default().collect() } else { vec![c] })
                .collect(),
        };
        Err(format!("expected {wanted}, found {found}"))
    }

    /// The value of a key of this map, whatever it is.
    pub fn entry(self, key: &str) -> Result<Option<Self>> {
        let ValueRef::Map(entries) = self.0 else { return self.wrong("a map") };
        let named = |name: &ValueRef| matches!(name, ValueRef::String(name) if name.as_bytes() == key.as_bytes());
        Ok(entries.iter().find(|(name, _)| named(name)).map(|(_, value)| Self(value)))
    }

    /// A key of this map, which may be absent or nothing.
    pub fn optional<T>(self, key: &str, read: impl FnOnce(Self) -> Result<T>) -> Result<Option<T>> {
        self.entry(key)?
            .filter(|value| !value.is_nothing())
            .map(read)
            .transpose()
            .map_err(|error| format!("{key}: {error}"))
    }

    pub fn required<T>(self, key: &str, read: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        self.optional(key, read)?.ok_or_else(|| format!("{key} is missing"))
    }

    /// The entries of a list. Anything else is a list of itself.
    pub fn items(self) -> &'a [ValueRef<'a>] {
        match self.0 {
            ValueRef::Array(list) => list,
            value => std::slice::from_ref(value),
        }
    }

    pub fn list<T>(self, most: usize, read: impl Fn(Self) -> Result<T>) -> Result<Vec<T>> {
        match self.items() {
            items if items.len() > most => Err(format!("has {} entries, over the limit of {most}", items.len())),
            items => items.iter().map(|item| read(Self(item))).collect(),
        }
    }

    /// A number, which may be NaN.
    pub fn float(self) -> Result<f64> {
        match *self.0 {
            ValueRef::F64(number) => Ok(number),
            ValueRef::F32(number) => Ok(number.into()),
            ValueRef::Integer(number) => Ok(number.as_f64().unwrap_or(f64::NAN)),
            _ => self.wrong("a number"),
        }
    }

    /// A number that is small enough to be seconds, pixels or drops.
    pub fn number(self) -> Result<f64> {
        Some(self.float()?)
            .filter(|number| number.abs() < 1e15)
            .map_or_else(|| self.wrong("a finite number under 1e15"), Ok)
    }

    pub fn numbers<const N: usize>(self, wanted: &str) -> Result<[f64; N]> {
        self.list(N, Self::number)
            .ok()
            .and_then(|numbers| numbers.try_into().ok())
            .map_or_else(|| self.wrong(wanted), Ok)
    }

    pub fn whole(self) -> Result<i64> {
        let whole = match *self.0 {
            ValueRef::Integer(number) => number.as_i64(),
            _ => self.number().ok().filter(|number| number.fract() == 0.0).map(|number| number as i64),
        };
        whole.map_or_else(|| self.wrong("a whole number"), Ok)
    }

    pub fn count(self) -> Result<u64> {
        self.whole()?.try_into().or_else(|_| self.wrong("a whole number from 0"))
    }

    pub fn flag(self) -> Result<bool> {
        match (self.0, self.float()) {
            (&ValueRef::Boolean(flag), _) => Ok(flag),
            (_, Ok(number @ (0.0 | 1.0))) => Ok(number == 1.0),
            _ => self.wrong("true or false"),
        }
    }

    pub fn text(self) -> Result<String> {
        match self.0 {
            ValueRef::String(text) if text.as_bytes().len() > LONGEST_TEXT => {
                Err(format!("is over {LONGEST_TEXT} bytes long"))
            }
            ValueRef::String(text) => Ok(String::from_utf8_lossy(text.as_bytes()).into_owned()),
            _ => self.wrong("text"),
        }
    }

    /// The name of one of an enum's variants.
    pub fn variant<T: DeserializeOwned>(self) -> Result<T> {
        T::deserialize(self.text()?.into_deserializer())
            .map_err(|error: de::value::Error| error.to_string().replace("variant", "name").escape_debug().to_string())
    }

    pub fn label(self) -> Result<Label> {
        match self.0 {
            ValueRef::String(_) => self.text().map(Label::Text),
            _ => self.whole().map(Label::Number).or_else(|_| self.wrong("text or a whole number")),
        }
    }

    /// A tile that is on the grid or in the tunnel.
    pub fn actor(self) -> Result<Tile> {
        let coordinate = |value| Self(value).whole().ok().map(|whole| whole.clamp(-9999, 9999) as i16);
        let tile = match self.items() {
            [x, y] => coordinate(x).zip(coordinate(y)).map(|(x, y)| Tile::new(x, y)),
            _ => None,
        };
        match tile {
            Some(tile) if tile.is_within_reach() => Ok(tile),
            Some(tile) => Err(off_grid(tile)),
            None => self.wrong("a tile [x, y] of whole numbers"),
        }
    }

    /// A tile that is on the grid.
    pub fn tile(self) -> Result<Tile> {
        let tile = self.actor()?;
        tile.index().map(|_| tile).ok_or_else(|| off_grid(tile))
    }

    /// A list of tiles, of which a bare `[x, y]` is one.
    pub fn tiles(self, most: usize) -> Result<Vec<Tile>> {
        match self.items().first() {
            Some(ValueRef::Array(_)) => self.list(most, Self::tile),
            _ => Ok(vec![self.tile()?]),
        }
    }

    /// Any value of at most `most` bytes that JSON can hold too.
    pub fn small(self, most: usize) -> Result<Value> {
        let value = self.0.to_owned();
        if super::encode_body(&value).len() > most {
            return Err(format!("is over {most} bytes long"));
        }
        serde_json::to_writer(std::io::sink(), &value).map_err(|_| "has a map whose keys are not text or numbers")?;
        Ok(value)
    }
}

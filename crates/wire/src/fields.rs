//! Reads MessagePack maps the way that rigs write them, within limits, and names the key at fault.
//!
//! MATLAB's encoders send whole numbers as floats, a one-element list as its element and an empty
//! list as nil. All three are accepted everywhere. So is text that is packed as bin, as Python 2
//! and Python's `bytes` give it.

use pacman::Tile;
use rmpv::{Value, ValueRef};
use serde::de::{self, DeserializeOwned, IntoDeserializer};
use units::{GameTime, Label};

use crate::Result;
use crate::tokens::{self, Kind, Token};

/// Seconds, pixels and drops all stay under this.
pub const LARGEST_NUMBER: f64 = 1e15;
pub const MOST_TEXT_BYTES: usize = 256;
/// A tile's coordinates are cut to this, which is far off the grid and fits their type.
const FARTHEST_TILE: i64 = 9999;
/// How much of a wrong value an error shows.
const MOST_SHOWN_ENTRIES: usize = 4;
const MOST_SHOWN_CHARACTERS: usize = 40;

/// Checks the limits, and gives the message's map to `read`.
pub fn parse<T>(message: &[u8], read: impl FnOnce(Field) -> Result<T>) -> Result<T> {
    let tokens = tokens::split(message)?;
    read(Field { tokens: &tokens, message })
}

/// Reads the `value` that a map has for `key`, which may be absent or nothing.
pub fn optional<'a, T>(
    key: &str,
    value: Option<Field<'a>>,
    read: impl FnOnce(Field<'a>) -> Result<T>,
) -> Result<Option<T>> {
    match value {
        Some(value) if !value.is_nothing() => read(value).map(Some).map_err(|error| format!("{key}: {error}")),
        _ => Ok(None),
    }
}

pub fn required<'a, T>(key: &str, value: Option<Field<'a>>, read: impl FnOnce(Field<'a>) -> Result<T>) -> Result<T> {
    optional(key, value, read)?.ok_or_else(|| format!("{key} is missing"))
}

fn off_grid(tile: Tile) -> String {
    format!("{tile} is outside the 28×32 grid; tiles are 0-based")
}

/// One value of a message.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// The message's tokens from this value on.
    tokens: &'a [Token<'a>],
    message: &'a [u8],
}

impl<'a> Field<'a> {
    fn kind(self) -> Kind<'a> {
        self.tokens[0].kind
    }

    /// The value as a general decoder reads it.
    fn value(self) -> ValueRef<'a> {
        let start = self.tokens[0].start as usize;
        rmpv::decode::read_value_ref(&mut &self.message[start..]).unwrap_or(ValueRef::Nil)
    }

    /// `count` values side by side, from the token at `first`.
    fn siblings(self, mut first: usize, count: usize) -> impl ExactSizeIterator<Item = Self> {
        (0..count).map(move |_| {
            let tokens = &self.tokens[first..];
            first += tokens[0].span as usize;
            Self { tokens, ..self }
        })
    }

    pub fn is_nil(self) -> bool {
        matches!(self.kind(), Kind::Nil)
    }

    /// Nil, or the empty list that MATLAB writes for nothing.
    pub fn is_nothing(self) -> bool {
        matches!(self.kind(), Kind::Nil | Kind::List(0))
    }

    /// The error for a value that is not what was `wanted`.
    pub fn expected<T>(self, wanted: &str) -> Result<T> {
        Err(format!("expected {wanted}, found {}", self.describe()))
    }

    #[cold]
    pub fn describe(self) -> String {
        match self.kind() {
            Kind::List(length) if length > MOST_SHOWN_ENTRIES => format!("a list of {length}"),
            Kind::Map(_) => "a map".into(),
            Kind::Binary(_) | Kind::Extension => "bytes".into(),
            _ => on_one_short_line(&self.value().to_string()),
        }
    }

    /// This map's keys and values, in the order sent.
    pub fn entries(self) -> Result<impl Iterator<Item = (Self, Self)>> {
        let Kind::Map(length) = self.kind() else { return self.expected("a map") };
        let mut keys_and_values = self.siblings(1, 2 * length);
        Ok(std::iter::from_fn(move || keys_and_values.next().zip(keys_and_values.next())))
    }

    /// The value of a key of this map, whatever it is.
    fn entry(self, key: &str) -> Result<Option<Self>> {
        let found = self.entries()?.find(|(name, _)| name.text_bytes() == Some(key.as_bytes()));
        Ok(found.map(|(_, value)| value))
    }

    /// A key of this map, which may be absent. Nil and the empty list are given to `read` like any other value.
    pub fn if_present<T>(self, key: &str, read: impl FnOnce(Self) -> Result<T>) -> Result<Option<T>> {
        match self.entry(key)? {
            Some(value) => read(value).map(Some).map_err(|error| format!("{key}: {error}")),
            None => Ok(None),
        }
    }

    /// A key of this map, which may be absent or nothing.
    pub fn optional<T>(self, key: &str, read: impl FnOnce(Self) -> Result<T>) -> Result<Option<T>> {
        optional(key, self.entry(key)?, read)
    }

    pub fn required<T>(self, key: &str, read: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        required(key, self.entry(key)?, read)
    }

    /// The entries of a list. Anything else is a list of itself.
    pub fn items(self) -> impl ExactSizeIterator<Item = Self> {
        match self.kind() {
            Kind::List(length) => self.siblings(1, length),
            _ => self.siblings(0, 1),
        }
    }

    pub fn list<T>(self, most: usize, read: impl Fn(Self) -> Result<T>) -> Result<Vec<T>> {
        let items = self.items();
        if items.len() > most {
            return Err(format!("has {} entries, over the limit of {most}", items.len()));
        }
        let mut list = Vec::with_capacity(items.len());
        for item in items {
            list.push(read(item)?);
        }
        Ok(list)
    }

    /// A number, which may be NaN.
    pub fn float(self) -> Result<f64> {
        match self.kind() {
            Kind::Float(number) => Ok(number),
            Kind::Whole(number) => Ok(number as f64),
            _ => self.expected("a number"),
        }
    }

    /// A number that is small enough to be seconds, pixels or drops.
    pub fn number(self) -> Result<f64> {
        let number = self.float()?;
        if number.abs() < LARGEST_NUMBER { Ok(number) } else { self.expected("a finite number under 1e15") }
    }

    pub fn game_time(self) -> Result<GameTime> {
        self.number().map(GameTime)
    }

    /// A list of exactly `N` numbers, which an error calls `wanted`.
    pub fn numbers<const N: usize>(self, wanted: &str) -> Result<[f64; N]> {
        let Ok(numbers) = self.list(N, Self::number) else { return self.expected(wanted) };
        numbers.try_into().or_else(|_| self.expected(wanted))
    }

    pub fn whole(self) -> Result<i64> {
        match self.kind() {
            Kind::Whole(number) => Ok(number),
            Kind::Float(number) if number.abs() < LARGEST_NUMBER && number.fract() == 0.0 => Ok(number as i64),
            _ => self.expected("a whole number"),
        }
    }

    pub fn count(self) -> Result<u64> {
        self.whole()?.try_into().or_else(|_| self.expected("a whole number from 0"))
    }

    /// True or false, which may be sent as 1 or 0.
    pub fn flag(self) -> Result<bool> {
        match self.kind() {
            Kind::Flag(flag) => Ok(flag),
            Kind::Whole(0) | Kind::Float(0.0) => Ok(false),
            Kind::Whole(1) | Kind::Float(1.0) => Ok(true),
            _ => self.expected("true or false"),
        }
    }

    /// The bytes of text, unchecked and not copied.
    pub fn text_bytes(self) -> Option<&'a [u8]> {
        match self.kind() {
            Kind::Text(bytes) | Kind::Binary(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn text(self) -> Result<String> {
        match self.kind() {
            Kind::Text(text) | Kind::Binary(text) if text.len() > MOST_TEXT_BYTES => {
                Err(format!("is over {MOST_TEXT_BYTES} bytes long"))
            }
            Kind::Text(text) => Ok(String::from_utf8_lossy(text).into_owned()),
            Kind::Binary(bytes) => {
                String::from_utf8(bytes.to_vec()).map_err(|_| "is bytes that are not UTF-8 text".into())
            }
            _ => self.expected("text"),
        }
    }

    /// The name of one of an enum's variants.
    pub fn variant<T: DeserializeOwned>(self) -> Result<T> {
        let name = self.text()?;
        T::deserialize(name.into_deserializer()).map_err(|error: de::value::Error| {
            let reason = error.to_string().replace("variant", "name");
            reason.escape_debug().to_string()
        })
    }

    pub fn label(self) -> Result<Label> {
        match self.kind() {
            Kind::Text(_) | Kind::Binary(_) => self.text().map(Label::Text),
            _ => self.whole().map(Label::Number).or_else(|_| self.expected("text or a whole number")),
        }
    }

    fn coordinate(self) -> Option<i16> {
        let whole = self.whole().ok()?;
        Some(whole.clamp(-FARTHEST_TILE, FARTHEST_TILE) as i16)
    }

    /// `[x, y]`, wherever that is.
    fn any_tile(self) -> Option<Tile> {
        let mut items = self.items();
        if items.len() != 2 {
            return None;
        }
        let x = items.next()?.coordinate()?;
        let y = items.next()?.coordinate()?;
        Some(Tile::new(x, y))
    }

    /// A tile that is on the grid or in the tunnel, as Pac-Man's or a ghost's may be.
    pub fn actor_tile(self) -> Result<Tile> {
        match self.any_tile() {
            Some(tile) if tile.is_within_reach() => Ok(tile),
            Some(tile) => Err(off_grid(tile)),
            None => self.expected("a tile [x, y] of whole numbers"),
        }
    }

    /// A tile that is on the grid.
    pub fn tile(self) -> Result<Tile> {
        let tile = self.actor_tile()?;
        if tile.index().is_none() {
            return Err(off_grid(tile));
        }
        Ok(tile)
    }

    /// A list of tiles, of which a bare `[x, y]` is one.
    pub fn tiles(self, most: usize) -> Result<Vec<Tile>> {
        match self.items().next().map(Self::kind) {
            Some(Kind::List(_)) => self.list(most, Self::tile),
            _ => Ok(vec![self.tile()?]),
        }
    }

    fn holds_bin(self) -> bool {
        let own = &self.tokens[..self.tokens[0].span as usize];
        own.iter().any(|token| matches!(token.kind, Kind::Binary(_)))
    }

    fn has_bin_keys(self) -> bool {
        let Kind::Map(length) = self.kind() else { return false };
        let mut keys = self.siblings(1, 2 * length).step_by(2);
        keys.any(|key| matches!(key.kind(), Kind::Binary(_)))
    }

    /// Any value of at most `most_bytes` that JSON can hold too.
    pub fn any_value(self, most_bytes: usize) -> Result<Value> {
        let mut value = self.value().to_owned();
        if self.holds_bin() {
            let message_has_bin_keys = parse(self.message, |map| Ok(map.has_bin_keys()))?;
            bin_to_text(&mut value, message_has_bin_keys);
        }
        if crate::encode_body(&value).len() > most_bytes {
            return Err(format!("is over {most_bytes} bytes long"));
        }
        serde_json::to_writer(std::io::sink(), &value).map_err(|_| "has a map whose keys are not text or numbers")?;
        Ok(value)
    }
}

fn on_one_short_line(text: &str) -> String {
    let mut line = String::new();
    for character in text.chars().take(MOST_SHOWN_CHARACTERS) {
        if character.is_control() {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

/// Finds the text in a value of the rig's own. Bin keys show that the rig packs its text as bin, so bin below them is
/// text. Elsewhere the rig tells the two apart, and gets its bytes back as bytes.
fn bin_to_text(value: &mut Value, below_bin_keys: bool) {
    match value {
        Value::Binary(bytes) if below_bin_keys => {
            if let Ok(text) = str::from_utf8(bytes) {
                *value = Value::from(text);
            }
        }
        Value::Array(items) => {
            for item in items {
                bin_to_text(item, below_bin_keys);
            }
        }
        Value::Map(entries) => {
            let has_bin_keys = entries.iter().any(|(key, _)| matches!(key, Value::Binary(_)));
            for (key, item) in entries {
                bin_to_text(key, true);
                bin_to_text(item, below_bin_keys || has_bin_keys);
            }
        }
        _ => {}
    }
}

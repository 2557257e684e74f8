//! Reads MessagePack maps the way that rigs write them, within limits, and names the key at fault.
//!
//! MATLAB's encoders send whole numbers as floats, a one-element list as its element and an empty
//! list as nil. All three are accepted everywhere. So is text that is packed as bin, as Python 2
//! and Python's `bytes` give it.

use pacman::Tile;
use rmpv::{Value, ValueRef};
use serde::de::{self, DeserializeOwned, IntoDeserializer};
use units::Label;

use super::tokens::{self, Kind, Token};

const LONGEST_TEXT: usize = 256;

pub type Result<T> = std::result::Result<T, String>;

/// Checks the limits, and gives the message's map to `read`.
pub fn parse<T>(message: &[u8], read: impl FnOnce(Field) -> Result<T>) -> Result<T> {
    read(Field { tokens: &tokens::split(message)?, message })
}

fn off_grid(tile: Tile) -> String {
    format!("{tile} is outside the 28×32 grid; tiles are 0-based")
}

/// One value of a message.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// The value's own come first.
    tokens: &'a [Token<'a>],
    message: &'a [u8],
}

impl<'a> Field<'a> {
    fn kind(self) -> Kind<'a> {
        self.tokens[0].kind
    }

    /// The value as a general decoder reads it.
    fn value(self) -> ValueRef<'a> {
        rmpv::decode::read_value_ref(&mut &self.message[self.tokens[0].start as usize..]).unwrap_or(ValueRef::Nil)
    }

    /// `count` values side by side, from the token at `first`.
    fn run(self, mut first: usize, count: usize) -> impl ExactSizeIterator<Item = Self> {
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

    pub fn wrong<T>(self, wanted: &str) -> Result<T> {
        Err(format!("expected {wanted}, found {}", self.describe()))
    }

    #[cold]
    fn describe(self) -> String {
        match self.kind() {
            Kind::List(length @ 5..) => format!("a list of {length}"),
            Kind::Map(_) => "a map".into(),
            Kind::Binary(_) | Kind::Extension => "bytes".into(),
            _ => (self.value().to_string().chars().take(40))
                .flat_map(|c| if c.is_control() { c.escape_default().collect() } else { vec![c] })
                .collect(),
        }
    }

    /// The value of a key of this map, whatever it is.
    pub fn entry(self, key: &str) -> Result<Option<Self>> {
        let Kind::Map(length) = self.kind() else { return self.wrong("a map") };
        let mut parts = self.run(1, 2 * length);
        while let Some((name, value)) = parts.next().zip(parts.next()) {
            if matches!(name.kind(), Kind::Text(name) | Kind::Binary(name) if name == key.as_bytes()) {
                return Ok(Some(value));
            }
        }
        Ok(None)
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
    fn items(self) -> impl ExactSizeIterator<Item = Self> {
        match self.kind() {
            Kind::List(length) => self.run(1, length),
            _ => self.run(0, 1),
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
        match self.kind() {
            Kind::Whole(number) => Ok(number),
            Kind::Float(number) if number.abs() < 1e15 && number.fract() == 0.0 => Ok(number as i64),
            _ => self.wrong("a whole number"),
        }
    }

    pub fn count(self) -> Result<u64> {
        self.whole()?.try_into().or_else(|_| self.wrong("a whole number from 0"))
    }

    pub fn flag(self) -> Result<bool> {
        match (self.kind(), self.float()) {
            (Kind::Flag(flag), _) => Ok(flag),
            (_, Ok(number @ (0.0 | 1.0))) => Ok(number == 1.0),
            _ => self.wrong("true or false"),
        }
    }

    pub fn text(self) -> Result<String> {
        match self.kind() {
            Kind::Text(text) | Kind::Binary(text) if text.len() > LONGEST_TEXT => {
                Err(format!("is over {LONGEST_TEXT} bytes long"))
            }
            Kind::Text(text) => Ok(String::from_utf8_lossy(text).into_owned()),
            Kind::Binary(bytes) => {
                String::from_utf8(bytes.to_vec()).map_err(|_| "is bytes that are not UTF-8 text".into())
            }
            _ => self.wrong("text"),
        }
    }

    /// The name of one of an enum's variants.
    pub fn variant<T: DeserializeOwned>(self) -> Result<T> {
        T::deserialize(self.text()?.into_deserializer())
            .map_err(|error: de::value::Error| error.to_string().replace("variant", "name").escape_debug().to_string())
    }

    pub fn label(self) -> Result<Label> {
        match self.kind() {
            Kind::Text(_) | Kind::Binary(_) => self.text().map(Label::Text),
            _ => self.whole().map(Label::Number).or_else(|_| self.wrong("text or a whole number")),
        }
    }

    /// A tile that is on the grid or in the tunnel.
    pub fn actor(self) -> Result<Tile> {
        let coordinate = |value: Self| value.whole().ok().map(|whole| whole.clamp(-9999, 9999) as i16);
        let mut items = self.items().map(coordinate);
        let tile = match items.len() {
            2 => items.next().flatten().zip(items.next().flatten()).map(|(x, y)| Tile::new(x, y)),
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
        self.run(1, 2 * length).step_by(2).any(|key| matches!(key.kind(), Kind::Binary(_)))
    }

    /// Any value of at most `most` bytes that JSON can hold too.
    pub fn small(self, most: usize) -> Result<Value> {
        let mut value = self.value().to_owned();
        if self.holds_bin() {
            bin_to_text(&mut value, parse(self.message, |map| Ok(map.has_bin_keys()))?);
        }
        if super::encode_body(&value).len() > most {
            return Err(format!("is over {most} bytes long"));
        }
        serde_json::to_writer(std::io::sink(), &value).map_err(|_| "has a map whose keys are not text or numbers")?;
        Ok(value)
    }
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
        Value::Array(items) => items.iter_mut().for_each(|item| bin_to_text(item, below_bin_keys)),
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

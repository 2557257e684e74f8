//! Splits a MessagePack map into a flat list of values, within limits.
//!
//! A general decoder allocates a list for each of a frame's hundred tiles, and needs a pass before it
//! to check the limits. That took a third of the time from a frame to its prediction.

use super::fields::Result;

const DEEPEST: usize = 16;
const LONGEST_LIST: usize = 1 << 14;
const MOST_VALUES: usize = 1 << 17;
/// Room for an ordinary frame's tokens.
const USUAL_TOKENS: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind<'a> {
    Nil,
    Flag(bool),
    Whole(i64),
    /// Also a whole number that is too large for `Whole`.
    Float(f64),
    Text(&'a [u8]),
    Binary(&'a [u8]),
    Extension,
    /// With the number of entries.
    List(usize),
    Map(usize),
}

/// A value. The entries of a list, or the keys and values of a map, are the tokens after it.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind<'a>,
    /// Where it starts in the message.
    pub start: u32,
    /// How many tokens it takes, with all that it holds.
    pub span: u32,
}

struct Reader<'a> {
    size: usize,
    rest: &'a [u8],
    values: usize,
    tokens: Vec<Token<'a>>,
}

pub fn split(bytes: &[u8]) -> Result<Vec<Token<'_>>> {
    if !matches!(bytes.first(), Some(0x80..=0x8f | 0xde | 0xdf)) {
        let hint = if bytes.starts_with(b"{") { ", but looks like JSON" } else { "" };
        return Err(format!("the body is not a MessagePack map{hint}"));
    }
    let tokens = Vec::with_capacity(bytes.len().min(USUAL_TOKENS));
    let mut reader = Reader { size: bytes.len(), rest: bytes, values: 0, tokens };
    reader.values(1, 0)?;
    match reader.rest.len() {
        0 => Ok(reader.tokens),
        extra => Err(format!("{extra} bytes follow the MessagePack map")),
    }
}

impl<'a> Reader<'a> {
    fn values(&mut self, count: usize, depth: usize) -> Result<()> {
        for _ in 0..count {
            let (index, start) = (self.tokens.len(), (self.size - self.rest.len()) as u32);
            let kind = self.kind().ok_or("the MessagePack body is malformed or cut short")?;
            self.tokens.push(Token { kind, start, span: 1 });
            if let Kind::List(length) | Kind::Map(length) = kind {
                self.admit(length, depth)?;
                self.values(if matches!(kind, Kind::Map(_)) { 2 * length } else { length }, depth + 1)?;
                self.tokens[index].span = (self.tokens.len() - index) as u32;
            }
        }
        Ok(())
    }

    fn admit(&mut self, length: usize, depth: usize) -> Result<()> {
        self.values = self.values.saturating_add(length);
        match () {
            () if length > LONGEST_LIST => {
                Err(format!("a list has {length} entries, over the limit of {LONGEST_LIST}"))
            }
            () if depth >= DEEPEST => Err(format!("the message is nested over {DEEPEST} deep")),
            () if self.values > MOST_VALUES => Err(format!("the message has over {MOST_VALUES} values")),
            () => Ok(()),
        }
    }

    fn take(&mut self, count: u64) -> Option<&'a [u8]> {
        self.rest.split_off(..usize::try_from(count).ok()?)
    }

    /// A big-endian number of 1, 2, 4 or 8 bytes, for a `size` of 0, 1, 2 or 3.
    fn number(&mut self, size: u8) -> Option<u64> {
        Some(self.take(1 << size)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn kind(&mut self) -> Option<Kind<'a>> {
        let marker = *self.rest.split_off_first()?;
        Some(match marker {
            0x00..=0x7f | 0xe0..=0xff => Kind::Whole((marker as i8).into()),
            0x80..=0x8f => Kind::Map((marker - 0x80).into()),
            0x90..=0x9f => Kind::List((marker - 0x90).into()),
            0xa0..=0xbf => Kind::Text(self.take((marker - 0xa0).into())?),
            0xc0 => Kind::Nil,
            0xc1 => return None,
            0xc2 | 0xc3 => Kind::Flag(marker == 0xc3),
            0xc4..=0xc6 => Kind::Binary(self.number(marker - 0xc4).and_then(|length| self.take(length))?),
            0xc7..=0xc9 => {
                self.number(marker - 0xc7).and_then(|length| self.take(length + 1)).and(Some(Kind::Extension))?
            }
            0xca => Kind::Float(f32::from_bits(self.number(2)? as u32).into()),
            0xcb => Kind::Float(f64::from_bits(self.number(3)?)),
            0xcc..=0xcf => {
                let number = self.number(marker - 0xcc)?;
                number.try_into().map_or(Kind::Float(number as f64), Kind::Whole)
            }
            0xd0..=0xd3 => {
                let unused_bits = 64 - (8 << (marker - 0xd0));
                Kind::Whole((self.number(marker - 0xd0)? << unused_bits) as i64 >> unused_bits)
            }
            0xd4..=0xd8 => self.take(1 + (1 << (marker - 0xd4))).and(Some(Kind::Extension))?,
            0xd9..=0xdb => Kind::Text(self.number(marker - 0xd9).and_then(|length| self.take(length))?),
            0xdc | 0xdd => Kind::List(self.number(marker - 0xdb)? as usize),
            0xde | 0xdf => Kind::Map(self.number(marker - 0xdd)? as usize),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rmpv::ValueRef;

    use super::*;

    /// What the general decoder finds, as each token's kind and span.
    fn flatten<'a>(value: &'a ValueRef<'a>) -> Vec<(Kind<'a>, u32)> {
        let (kind, inside) = match value {
            ValueRef::Nil => (Kind::Nil, vec![]),
            ValueRef::Boolean(flag) => (Kind::Flag(*flag), vec![]),
            ValueRef::Integer(whole) => {
                (whole.as_i64().map_or(Kind::Float(whole.as_f64().unwrap()), Kind::Whole), vec![])
            }
            ValueRef::F32(number) => (Kind::Float((*number).into()), vec![]),
            ValueRef::F64(number) => (Kind::Float(*number), vec![]),
            ValueRef::String(text) => (Kind::Text(text.as_bytes()), vec![]),
            ValueRef::Binary(bytes) => (Kind::Binary(bytes), vec![]),
            ValueRef::Ext(..) => (Kind::Extension, vec![]),
            ValueRef::Array(list) => (Kind::List(list.len()), list.iter().flat_map(flatten).collect()),
            ValueRef::Map(map) => {
                (Kind::Map(map.len()), map.iter().flat_map(|(a, b)| [a, b]).flat_map(flatten).collect())
            }
        };
        [(kind, 1 + inside.len() as u32)].into_iter().chain(inside).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(256))]

        /// Small bytes are common, so that lengths often fit.
        #[test]
        fn every_marker_reads_as_a_general_decoder_reads_it(
            tail in prop::collection::vec(prop_oneof![6 => Just(0u8), 2 => 1..4u8, 2 => 0xc2..=0xffu8, 1 => 0..0xc1u8], 40),
        ) {
            for marker in (0..=0xff).filter(|&marker| marker != 0xc1) {
                let bytes = [&[0x81, 0x00, marker][..], &tail].concat();
                let mut rest = &bytes[..];
                let value = rmpv::decode::read_value_ref(&mut rest);
                let used = if value.is_ok() { &bytes[..bytes.len() - rest.len()] } else { &bytes };
                let found = split(used).map(|tokens| tokens.iter().map(|token| (token.kind, token.span)).collect::<Vec<_>>());
                // As text, so that NaN equals itself.
                prop_assert_eq!(format!("{:?}", found.ok()), format!("{:?}", value.as_ref().ok().map(flatten)));
                prop_assert!(value.is_err() || split(&used[..used.len() - 1]).is_err());
            }
        }
    }
}

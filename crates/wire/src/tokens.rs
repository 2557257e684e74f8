//! Splits a MessagePack map into a flat list of values, within limits.
//!
//! A general decoder allocates a list for each of a frame's hundred tiles, and needs a pass before it
//! to check the limits. That took a third of the time from a frame to its prediction.
//!
//! ```text
//! {"pacman": [13, 23]}    kind   Map(1)   Text("pacman")   List(2)   Whole(13)   Whole(23)
//!                         span   5        1                3         1           1
//! ```

use crate::Result;

const DEEPEST: usize = 16;
const LONGEST_LIST: usize = 1 << 14;
const MOST_VALUES: usize = 1 << 17;
/// Room for an ordinary frame's tokens.
const USUAL_TOKENS: usize = 512;
/// A longer message gets room for a token in every three bytes, which is enough for a list of objects. Growing the
/// list would copy it.
const BYTES_A_TOKEN: usize = 3;
const MOST_RESERVED_TOKENS: usize = 1 << 14;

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
    /// With the number of keys.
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
    message_bytes: usize,
    unread: &'a [u8],
    /// The sum of the lengths that the lists and maps so far have claimed.
    claimed_entries: usize,
    tokens: Vec<Token<'a>>,
}

pub fn split(bytes: &[u8]) -> Result<Vec<Token<'_>>> {
    let starts_with_map = matches!(bytes.first(), Some(0x80..=0x8f | 0xde | 0xdf));
    if !starts_with_map {
        let hint = if bytes.starts_with(b"{") { ", but looks like JSON" } else { "" };
        return Err(format!("the body is not a MessagePack map{hint}"));
    }
    let room = (bytes.len() / BYTES_A_TOKEN).clamp(USUAL_TOKENS, MOST_RESERVED_TOKENS);
    let tokens = Vec::with_capacity(room.min(bytes.len()));
    let mut reader = Reader { message_bytes: bytes.len(), unread: bytes, claimed_entries: 0, tokens };
    reader.read_values(1, 0)?;
    match reader.unread.len() {
        0 => Ok(reader.tokens),
        extra => Err(format!("{extra} bytes follow the MessagePack map")),
    }
}

impl<'a> Reader<'a> {
    /// Reads `count` values in a row, with all that they hold.
    fn read_values(&mut self, count: usize, depth: usize) -> Result<()> {
        for _ in 0..count {
            let index = self.tokens.len();
            let start = (self.message_bytes - self.unread.len()) as u32;
            let kind = self.read_kind().ok_or("the MessagePack body is malformed or cut short")?;
            self.tokens.push(Token { kind, start, span: 1 });
            if let Kind::List(length) | Kind::Map(length) = kind {
                self.check_limits(length, depth)?;
                let values_inside = if matches!(kind, Kind::Map(_)) { 2 * length } else { length };
                self.read_values(values_inside, depth + 1)?;
                self.tokens[index].span = (self.tokens.len() - index) as u32;
            }
        }
        Ok(())
    }

    /// Counts a list or a map against the limits, before any of its entries is read.
    fn check_limits(&mut self, length: usize, depth: usize) -> Result<()> {
        self.claimed_entries = self.claimed_entries.saturating_add(length);
        if length > LONGEST_LIST {
            return Err(format!("a list has {length} entries, over the limit of {LONGEST_LIST}"));
        }
        if depth >= DEEPEST {
            return Err(format!("the message is nested over {DEEPEST} deep"));
        }
        if self.claimed_entries > MOST_VALUES {
            return Err(format!("the message has over {MOST_VALUES} values"));
        }
        Ok(())
    }

    fn read_bytes(&mut self, count: u64) -> Option<&'a [u8]> {
        let count = usize::try_from(count).ok()?;
        self.unread.split_off(..count)
    }

    fn read_array<const COUNT: usize>(&mut self) -> Option<[u8; COUNT]> {
        self.read_bytes(COUNT as u64)?.try_into().ok()
    }

    /// A big-endian number of 1, 2, 4 or 8 bytes, for a `log2_bytes` of 0, 1, 2 or 3.
    fn read_unsigned(&mut self, log2_bytes: u8) -> Option<u64> {
        let mut number = 0;
        for &byte in self.read_bytes(1 << log2_bytes)? {
            number = number << 8 | u64::from(byte);
        }
        Some(number)
    }

    /// Reads one value, or only the length of a list or a map. The comments give MessagePack's names for the markers.
    ///
    /// In a family such as uint 8, 16, 32 and 64, each marker's number takes twice the bytes of the one before.
    fn read_kind(&mut self) -> Option<Kind<'a>> {
        let marker = *self.unread.split_off_first()?;
        Some(match marker {
            // fixint, fixmap, fixarray and fixstr hold their value or length in the marker itself.
            0x00..=0x7f | 0xe0..=0xff => Kind::Whole((marker as i8).into()),
            0x80..=0x8f => Kind::Map((marker - 0x80).into()),
            0x90..=0x9f => Kind::List((marker - 0x90).into()),
            0xa0..=0xbf => Kind::Text(self.read_bytes((marker - 0xa0).into())?),
            0xc0 => Kind::Nil,
            // never used
            0xc1 => return None,
            0xc2 | 0xc3 => Kind::Flag(marker == 0xc3),
            // bin 8 to 32
            0xc4..=0xc6 => {
                let length = self.read_unsigned(marker - 0xc4)?;
                Kind::Binary(self.read_bytes(length)?)
            }
            // ext 8 to 32, whose length leaves out the byte for its type
            0xc7..=0xc9 => {
                let length = self.read_unsigned(marker - 0xc7)?;
                self.read_bytes(length + 1)?;
                Kind::Extension
            }
            // float 32 and 64
            0xca => Kind::Float(f32::from_be_bytes(self.read_array()?).into()),
            0xcb => Kind::Float(f64::from_be_bytes(self.read_array()?)),
            // uint 8 to 64
            0xcc..=0xcf => {
                let number = self.read_unsigned(marker - 0xcc)?;
                match i64::try_from(number) {
                    Ok(whole) => Kind::Whole(whole),
                    Err(_) => Kind::Float(number as f64),
                }
            }
            // int 8 to 64. Shifting up and back down extends the sign.
            0xd0..=0xd3 => {
                let log2_bytes = marker - 0xd0;
                let unused_bits = 64 - (8 << log2_bytes);
                let shifted_up = self.read_unsigned(log2_bytes)? << unused_bits;
                Kind::Whole(shifted_up as i64 >> unused_bits)
            }
            // fixext 1 to 16, after the byte for its type
            0xd4..=0xd8 => {
                let length = 1 << (marker - 0xd4);
                self.read_bytes(length + 1)?;
                Kind::Extension
            }
            // str 8 to 32
            0xd9..=0xdb => {
                let length = self.read_unsigned(marker - 0xd9)?;
                Kind::Text(self.read_bytes(length)?)
            }
            // array 16 and 32, then map 16 and 32
            0xdc | 0xdd => Kind::List(self.read_unsigned(marker - 0xdc + 1)? as usize),
            0xde | 0xdf => Kind::Map(self.read_unsigned(marker - 0xde + 1)? as usize),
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

    fn kinds_and_spans(tokens: Vec<Token<'_>>) -> Vec<(Kind<'_>, u32)> {
        tokens.iter().map(|token| (token.kind, token.span)).collect()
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
                let found = split(used).ok().map(kinds_and_spans);
                let expected = value.as_ref().ok().map(flatten);
                // As text, so that NaN equals itself.
                prop_assert_eq!(format!("{:?}", found), format!("{:?}", expected));
                prop_assert!(value.is_err() || split(&used[..used.len() - 1]).is_err());
            }
        }
    }
}

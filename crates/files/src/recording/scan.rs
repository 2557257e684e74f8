//! Walks an MCAP file in the order of its bytes: through chunks, and past damage.
//!
//! A record is an opcode, a length of eight bytes, and a body. Nothing marks where one starts, so after damage the
//! walk looks for the next place at which a whole record makes sense.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::Result;
use mcap::MAGIC;
use mcap::records::{Record, op};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::chunk::{CHUNK_HEAD_BYTES, Chunk};
use super::{ENCODING, LONGEST_RECORD_BYTES, METADATA, MODEL_TYPE};

/// A record's opcode and length.
pub const HEAD_BYTES: u64 = 9;
/// A message's channel, sequence number and two times.
pub const MESSAGE_HEAD_BYTES: usize = 22;
pub const FOOTER_BYTES: u64 = 20;
/// The file is read in blocks of this size.
const BLOCK_BYTES: usize = 1 << 18;
/// Only chunks and other tools' attachments may be longer than [`LONGEST_RECORD_BYTES`].
const LONGEST_OF_ALL_BYTES: u64 = 1 << 40;
/// So much of a body shows whether it is worth parsing.
const PREVIEW_BYTES: usize = 1024;
/// The kinds of record that are read. Indexes and the like are passed over.
const WANTED: [u8; 6] = [op::HEADER, op::METADATA, op::ATTACHMENT, op::CHANNEL, op::MESSAGE, op::DATA_END];

pub struct Found {
    pub opcode: u8,
    pub body: Vec<u8>,
    /// Where the record starts in the file, unless it is compressed.
    pub offset: Option<u64>,
}

pub struct Scan {
    file: Arc<File>,
    /// As it was when the file was opened, since a daemon may still be adding to it.
    file_bytes: u64,
    /// The part of the file that was read last, and where it starts.
    block: Vec<u8>,
    block_start: u64,
    position: u64,
    /// The rest of the compressed chunk that is being read.
    chunk: Option<Box<dyn Read + Send>>,
    pub has_chunks: bool,
    /// Whether the last chunk was compressed.
    is_compressed: bool,
    pub has_footer: bool,
    /// How many places had to be skipped, and the first one's byte.
    pub skips: u64,
    pub first_skip: Option<u64>,
    /// Whether a checksum failed for bytes that were read all the same.
    pub has_wrong_checksum: bool,
}

impl Scan {
    pub fn new(file: Arc<File>, file_bytes: u64) -> Self {
        Self {
            file,
            file_bytes,
            block: Vec::new(),
            block_start: 0,
            position: 0,
            chunk: None,
            has_chunks: false,
            is_compressed: false,
            has_footer: false,
            skips: 0,
            first_skip: None,
            has_wrong_checksum: false,
        }
    }

    /// Whether the file starts as MCAP does, as far as it goes.
    pub fn has_magic(&mut self) -> Result<bool> {
        Ok(MAGIC.starts_with(self.bytes(0, MAGIC.len())?))
    }

    pub fn next_record(&mut self) -> Result<Option<Found>> {
        if self.position == 0 {
            self.position = MAGIC.len() as u64;
        }
        while !self.has_footer {
            if let Some(found) = self.next_in_chunk() {
                return Ok(Some(found));
            }
            let offset = self.position;
            if offset >= self.file_bytes {
                break;
            }
            let Some((opcode, length)) = self.head(offset)? else {
                self.skip_damage(offset)?;
                continue;
            };
            let end = offset + HEAD_BYTES + length;
            if opcode == op::CHUNK {
                self.enter_chunk(offset)?;
            } else if opcode == op::FOOTER && self.is_sure(offset)? {
                self.has_footer = true;
            } else if end > self.file_bytes || !self.ends_well(offset, end)? {
                self.skip_damage(offset)?;
            } else {
                self.position = end;
                if WANTED.contains(&opcode) && length <= LONGEST_RECORD_BYTES as u64 {
                    let body = self.bytes(offset + HEAD_BYTES, length as usize)?.to_vec();
                    return Ok(Some(Found { opcode, body, offset: Some(offset) }));
                }
            }
        }
        Ok(None)
    }

    /// Fewer than `count` at the end of the file.
    fn bytes(&mut self, offset: u64, count: usize) -> Result<&[u8]> {
        let offset = offset.min(self.file_bytes);
        let count = (self.file_bytes - offset).min(count as u64) as usize;
        let block_end = self.block_start + self.block.len() as u64;
        if offset < self.block_start || offset + count as u64 > block_end {
            let filled = (self.file_bytes - offset).min(count.max(BLOCK_BYTES) as u64);
            self.block.resize(filled as usize, 0);
            self.block_start = offset;
            self.file.read_exact_at(&mut self.block, offset)?;
        }
        let start = (offset - self.block_start) as usize;
        Ok(&self.block[start..start + count])
    }

    /// The opcode and length at `offset`, if a record could have them.
    fn head(&mut self, offset: u64) -> Result<Option<(u8, u64)>> {
        let bytes = self.bytes(offset, HEAD_BYTES as usize)?;
        let Some((opcode, length)) = parse_head(bytes) else { return Ok(None) };
        let longest = match opcode {
            op::CHUNK | op::ATTACHMENT => LONGEST_OF_ALL_BYTES,
            _ => LONGEST_RECORD_BYTES as u64,
        };
        let is_possible = opcode != 0 && length <= longest;
        Ok(is_possible.then_some((opcode, length)))
    }

    /// Whether a record can be trusted, given what follows it. Damage after it may have begun inside it.
    fn ends_well(&mut self, offset: u64, end: u64) -> Result<bool> {
        if self.head(end)?.is_some() {
            return Ok(true);
        }
        let last_byte = self.bytes(end - 1, 1)?[0];
        let is_edge = match self.bytes(end, 1)?.first() {
            None => return Ok(true),
            // Zeros, as a power cut leaves them, that start only here.
            Some(0) => last_byte != 0,
            Some(opcode) => (op::HEADER..=op::DATA_END).contains(opcode),
        };
        let is_message = self.bytes(offset, 1)? == [op::MESSAGE];
        let is_at_cut = end + HEAD_BYTES > self.file_bytes;
        Ok(is_edge && (!is_message || is_at_cut || self.is_sure(offset)?))
    }

    /// Whether a record starts at `offset` beyond reasonable doubt.
    fn is_sure(&mut self, offset: u64) -> Result<bool> {
        let Some((opcode, length)) = self.head(offset)? else { return Ok(false) };
        let end = offset + HEAD_BYTES + length;
        match opcode {
            op::CHUNK => return Ok(self.chunk_at(offset)?.is_some()),
            op::FOOTER => return Ok(length == FOOTER_BYTES && self.bytes(end, MAGIC.len())? == MAGIC),
            _ if end > self.file_bytes || length > LONGEST_RECORD_BYTES as u64 => return Ok(false),
            op::MESSAGE | op::CHANNEL | op::METADATA | op::ATTACHMENT => {}
            _ => return Ok(false),
        }
        // The start is looked at first, since most places that only seem to be a record claim to be a long one.
        let start = self.bytes(offset + HEAD_BYTES, (length as usize).min(PREVIEW_BYTES))?;
        if !starts_well(opcode, start) {
            return Ok(false);
        }
        let body = self.bytes(offset + HEAD_BYTES, length as usize)?;
        Ok(match mcap::parse_record(opcode, body) {
            Ok(Record::Message { data, .. }) => is_one_value(&data),
            Ok(Record::Channel(channel)) => channel.message_encoding == ENCODING,
            other => other.is_ok(),
        })
    }

    /// Moves to the next sure record. If there is none, the file was cut here.
    fn skip_damage(&mut self, offset: u64) -> Result<()> {
        for next in offset + 1..self.file_bytes {
            // Compression leaves some bytes as they were. They can look like a message, and lack a part of it.
            let may_be_remnant = self.is_compressed && self.bytes(next, 1)? == [op::MESSAGE];
            if !may_be_remnant && self.is_sure(next)? {
                self.note_skip(offset);
                self.position = next;
                return Ok(());
            }
        }
        self.position = self.file_bytes;
        Ok(())
    }

    fn note_skip(&mut self, offset: u64) {
        self.skips += 1;
        self.first_skip.get_or_insert(offset);
    }

    /// The chunk at `offset`, if its sizes agree with each other.
    fn chunk_at(&mut self, offset: u64) -> Result<Option<Chunk>> {
        let Some((_, length)) = self.head(offset)? else { return Ok(None) };
        let head = self.bytes(offset + HEAD_BYTES, CHUNK_HEAD_BYTES)?;
        Ok(Chunk::parse(head, offset + HEAD_BYTES, length))
    }

    fn enter_chunk(&mut self, offset: u64) -> Result<()> {
        let Some(chunk) = self.chunk_at(offset)? else { return self.skip_damage(offset) };
        self.has_chunks = true;
        self.is_compressed = chunk.is_compressed();
        let records = chunk.unpack_whole(&self.file, self.file_bytes);
        let is_cut = chunk.end > self.file_bytes;
        if !chunk.is_compressed() {
            // Its records lie in the open, and are read like any others.
            self.has_wrong_checksum |= records.is_none() && !is_cut;
            self.position = chunk.start;
            return Ok(());
        }
        if records.is_some() {
            self.position = chunk.end;
            self.chunk = records;
            return Ok(());
        }
        self.skip_damage(offset)?;
        // What a damaged chunk unpacks to can look right and be wrong. What comes before a cut is sound.
        if is_cut && self.position == self.file_bytes {
            self.chunk = chunk.unpack(&self.file, self.file_bytes).ok();
        }
        Ok(())
    }

    fn next_in_chunk(&mut self) -> Option<Found> {
        let mut chunk = self.chunk.take()?;
        loop {
            let mut head = [0; HEAD_BYTES as usize];
            chunk.read_exact(&mut head).ok()?;
            let (opcode, length) = parse_head(&head)?;
            let mut body = Vec::new();
            let most_bytes = length.min(LONGEST_RECORD_BYTES as u64);
            let bytes_read = chunk.by_ref().take(most_bytes).read_to_end(&mut body);
            let is_whole = bytes_read.is_ok_and(|count| count == length as usize);
            if opcode == 0 || !is_whole {
                if self.position < self.file_bytes {
                    self.note_skip(self.position);
                }
                return None;
            }
            if WANTED.contains(&opcode) {
                self.chunk = Some(chunk);
                return Some(Found { opcode, body, offset: None });
            }
        }
    }
}

pub fn parse_head(bytes: &[u8]) -> Option<(u8, u64)> {
    let (&opcode, rest) = bytes.split_first()?;
    Some((opcode, u64::from_le_bytes(*rest.first_chunk()?)))
}

/// Whether a body starts as the daemon's records of that kind do.
fn starts_well(opcode: u8, start: &[u8]) -> bool {
    let has = |text: &str| memchr::memmem::find(start, text.as_bytes()).is_some();
    match opcode {
        op::MESSAGE => start.get(MESSAGE_HEAD_BYTES).is_some_and(|&marker| starts_map(marker)),
        op::CHANNEL => has(ENCODING),
        op::METADATA => has(METADATA),
        _ => has(MODEL_TYPE),
    }
}

/// Whether a byte is one of MessagePack's markers for a map: fixmap, map 16 or map 32.
fn starts_map(marker: u8) -> bool {
    matches!(marker, 0x80..=0x8f | 0xde | 0xdf)
}

/// Whether the bytes are one MessagePack value, with nothing left over.
fn is_one_value(mut bytes: &[u8]) -> bool {
    let is_value = IgnoredAny::deserialize(&mut rmp_serde::Deserializer::new(&mut bytes)).is_ok();
    is_value && bytes.is_empty()
}

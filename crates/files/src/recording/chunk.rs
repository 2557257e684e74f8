//! MCAP's chunks: runs of records, often compressed. This reads the daemon's, and those of other tools.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::sync::Arc;

use super::span::{Span, checksum};

/// A chunk's two times, size, checksum, name of its compression and compressed size fit in this.
pub const CHUNK_HEAD_BYTES: usize = 64;
/// The times of its first and last messages.
const TIMES_BYTES: usize = 16;
/// A chunk that unpacks to no more than this is held in memory, so that checking and reading it unpack it only once.
const MOST_HELD_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Compression {
    None,
    Zstd,
    Lz4,
}

pub struct Chunk {
    unpacked_bytes: u64,
    /// 0 if the writer left it out.
    crc: u32,
    compression: Compression,
    /// Where its stored records start and end.
    pub start: u64,
    pub end: u64,
}

impl Chunk {
    /// Reads the `head` of a chunk record's body. `None` unless its sizes agree with each other.
    pub fn parse(head: &[u8], body_offset: u64, body_bytes: u64) -> Option<Self> {
        let (_times, rest) = head.split_first_chunk::<TIMES_BYTES>()?;
        let (unpacked_bytes, rest) = split_u64(rest)?;
        let (crc, rest) = split_u32(rest)?;
        let (name_bytes, rest) = split_u32(rest)?;
        let (name, rest) = rest.split_at_checked(name_bytes as usize)?;
        let (stored_bytes, rest) = split_u64(rest)?;
        let compression = match name {
            b"" if unpacked_bytes == stored_bytes => Compression::None,
            b"zstd" => Compression::Zstd,
            b"lz4" => Compression::Lz4,
            _ => return None,
        };
        let start = body_offset + (head.len() - rest.len()) as u64;
        let end = start.checked_add(stored_bytes)?;
        let fills_record = end == body_offset.checked_add(body_bytes)?;
        fills_record.then_some(Self { unpacked_bytes, crc, compression, start, end })
    }

    pub fn is_compressed(&self) -> bool {
        self.compression != Compression::None
    }

    /// A chunk can be of any size, so it is unpacked as a stream.
    pub fn unpack(&self, file: &Arc<File>, file_bytes: u64) -> io::Result<Box<dyn Read + Send>> {
        let stored = Span { file: Arc::clone(file), start: self.start, end: self.end.min(file_bytes) };
        let unpacked: Box<dyn Read + Send> = match self.compression {
            Compression::Zstd => Box::new(zstd::Decoder::new(stored)?),
            Compression::Lz4 => Box::new(lz4_flex::frame::FrameDecoder::new(stored)),
            Compression::None => Box::new(stored),
        };
        Ok(Box::new(BufReader::new(unpacked.take(self.unpacked_bytes))))
    }

    /// Its records, if it unpacks to its stated size and checksum.
    pub fn unpack_whole(&self, file: &Arc<File>, file_bytes: u64) -> Option<Box<dyn Read + Send>> {
        let is_right = |crc, bytes| bytes == self.unpacked_bytes && (self.crc == 0 || crc == self.crc);
        let mut unpacked = self.unpack(file, file_bytes).ok()?;
        if self.unpacked_bytes > MOST_HELD_BYTES {
            let (crc, bytes) = checksum(unpacked).ok()?;
            return self.unpack(file, file_bytes).ok().filter(|_| is_right(crc, bytes));
        }
        let mut records = Vec::with_capacity(self.unpacked_bytes as usize);
        unpacked.read_to_end(&mut records).ok()?;
        if !is_right(crc32fast::hash(&records), records.len() as u64) {
            return None;
        }
        Some(Box::new(Cursor::new(records)))
    }
}

fn split_u32(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (number, rest) = bytes.split_first_chunk()?;
    Some((u32::from_le_bytes(*number), rest))
}

fn split_u64(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (number, rest) = bytes.split_first_chunk()?;
    Some((u64::from_le_bytes(*number), rest))
}

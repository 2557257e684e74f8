//! Lists the parts of a recording that is as the daemon wrote it, with none of them unpacked.
//!
//! A finished file lists them in its summary. One that was cut, or is still being written, has no summary, so there the
//! listing hops from chunk to chunk. The message indexes after each say which topics it has.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use mcap::MAGIC;
use mcap::records::{Record as McapRecord, op};
use units::Arrival;

use super::chunk::Chunk;
use super::part::{Part, Topics};
use super::scan::{FOOTER_BYTES, HEAD_BYTES, parse_head};
use super::span::{Span, checksum};
use super::{ENCODING, FORMAT, LIBRARY, METADATA};

/// Enough of a chunk, an attachment or a message index to know what it is.
const PEEK_BYTES: u64 = 64;
/// Any other record is read whole, and the daemon writes none longer than this.
const LONGEST_READ_BYTES: u64 = 1 << 20;
/// No record between the chunks is longer than this, so a cut in one leaves no more.
const LONGEST_REMNANT_BYTES: u64 = 1 << 16;

pub struct Listing {
    /// In order of time.
    pub parts: Vec<Part>,
    /// Whether the file ends before its footer.
    pub is_cut: bool,
}

impl Listing {
    /// `None` for a file with no chunks, one that another tool rewrote, or one with damage that could hide a part.
    pub fn of(file: &Arc<File>, wanted: &[&'static str]) -> Option<Self> {
        let size = file.metadata().ok()?.len();
        if !has_magic(file, 0) {
            return None;
        }
        let mut hops = Hops { file, size, wanted, topics: Topics::new(), has_facts: false, parts: Vec::new() };
        let start = MAGIC.len() as u64;
        let is_cut = !has_magic(file, size.checked_sub(start)?);
        if is_cut {
            hops.go(start, op::DATA_END)?;
            // The cut may have taken some of the last chunk's indexes.
            hops.parts.last_mut()?.topics = hops.topics.clone();
        } else {
            hops.go(start, op::CHUNK)?;
            hops.go(summary_start(file, size)?, op::FOOTER)?;
        }
        let Hops { parts, has_facts, .. } = hops;
        let has_indexes = parts.first().is_some_and(|part| !part.topics.is_empty());
        let is_in_order = parts.iter().flat_map(|part| [part.first, part.last]).is_sorted();
        (has_facts && has_indexes && is_in_order).then_some(Self { parts, is_cut })
    }
}

fn has_magic(file: &File, offset: u64) -> bool {
    let mut found = vec![0; MAGIC.len()];
    file.read_exact_at(&mut found, offset).is_ok() && found == MAGIC
}

/// `None` unless the file has a summary, and that passes its checksum.
fn summary_start(file: &Arc<File>, size: u64) -> Option<u64> {
    let footer_end = size - MAGIC.len() as u64;
    let mut body = [0; FOOTER_BYTES as usize];
    file.read_exact_at(&mut body, footer_end.checked_sub(FOOTER_BYTES)?).ok()?;
    let McapRecord::Footer(footer) = mcap::parse_record(op::FOOTER, &body).ok()? else { return None };
    let (start, end) = (footer.summary_start, footer_end - size_of::<u32>() as u64);
    if !(1..end).contains(&start) {
        return None;
    }
    let (crc, _) = checksum(Span { file: Arc::clone(file), start, end }).ok()?;
    (crc == footer.summary_crc).then_some(start)
}

fn read(source: &mut impl Read, count: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; count.try_into().ok()?];
    source.read_exact(&mut bytes).ok()?;
    Some(bytes)
}

struct Hops<'a> {
    file: &'a Arc<File>,
    size: u64,
    wanted: &'a [&'static str],
    topics: Topics,
    has_facts: bool,
    parts: Vec<Part>,
}

impl Hops<'_> {
    /// Takes each record from `offset` to one of the `last_opcode`, or to the cut. `None` if one is not as it should be.
    fn go(&mut self, mut offset: u64, last_opcode: u8) -> Option<()> {
        let mut source = BufReader::new(&**self.file);
        source.seek(SeekFrom::Start(offset)).ok()?;
        while offset + HEAD_BYTES <= self.size {
            let (opcode, length) = parse_head(&read(&mut source, HEAD_BYTES)?)?;
            if opcode == last_opcode {
                break;
            }
            let left_bytes = self.size - offset - HEAD_BYTES;
            let is_peeked = [op::CHUNK, op::ATTACHMENT, op::MESSAGE_INDEX].contains(&opcode);
            let most_bytes = if is_peeked { PEEK_BYTES } else { LONGEST_READ_BYTES };
            let start = read(&mut source, length.min(most_bytes).min(left_bytes))?;
            let is_chunk = opcode == op::CHUNK && Chunk::parse(&start, offset + HEAD_BYTES, length).is_some();
            if length > left_bytes {
                // A damaged length also reaches past the end, and may hide much that can be read.
                return (is_chunk || left_bytes < LONGEST_REMNANT_BYTES).then_some(());
            }
            if is_chunk {
                self.take_chunk(&start, offset)?;
            } else {
                self.take(opcode, &start)?;
            }
            source.seek_relative((length - start.len() as u64).try_into().ok()?).ok()?;
            offset += HEAD_BYTES + length;
        }
        Some(())
    }

    fn take_chunk(&mut self, start: &[u8], offset: u64) -> Option<()> {
        let (first, rest) = start.split_first_chunk()?;
        let [first, last] = [first, rest.first_chunk()?].map(|bytes| Arrival(u64::from_le_bytes(*bytes)));
        self.parts.push(Part { first, last, topics: Topics::new(), file: Arc::clone(self.file), offset });
        Some(())
    }

    /// Takes the `start` of any other record's body.
    fn take(&mut self, opcode: u8, start: &[u8]) -> Option<()> {
        match opcode {
            op::ATTACHMENT | op::ATTACHMENT_INDEX | op::METADATA_INDEX | op::STATISTICS | op::SUMMARY_OFFSET => {}
            op::MESSAGE_INDEX => {
                let channel = u16::from_le_bytes(*start.first_chunk()?);
                self.parts.last_mut()?.topics.extend(self.topics.get_key_value(&channel));
            }
            _ => match mcap::parse_record(opcode, start).ok()? {
                McapRecord::Header(header) if header.library == LIBRARY => {}
                McapRecord::Metadata(facts) if facts.name == METADATA && !self.has_facts => {
                    self.has_facts = facts.metadata.get("format")? == FORMAT;
                }
                McapRecord::Channel(channel) if channel.message_encoding == ENCODING => {
                    let topic = self.wanted.iter().find(|&&topic| topic == channel.topic);
                    self.topics.extend(topic.map(|&topic| (channel.id, topic)));
                }
                McapRecord::ChunkIndex(index) => self.parts.push(Part::indexed(self.file, &index, &self.topics)),
                _ => return None,
            },
        }
        Some(())
    }
}

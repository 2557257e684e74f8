//! A short stretch of a recording that can be read alone: one chunk, with its times and its topics.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use mcap::records::{ChunkIndex, Record as McapRecord};
use units::Arrival;

use super::Record;
use super::chunk::{CHUNK_HEAD_BYTES, Chunk};
use super::scan::{HEAD_BYTES, parse_head};

/// The topics that are wanted, by channel.
pub type Topics = BTreeMap<u16, &'static str>;

#[derive(Clone)]
pub struct Part {
    /// When its first and last records were taken.
    pub first: Arrival,
    pub last: Arrival,
    /// Only those that it has.
    pub(super) topics: Topics,
    pub(super) file: Arc<File>,
    /// Where the chunk's record starts.
    pub(super) offset: u64,
}

impl Part {
    pub(super) fn indexed(file: &Arc<File>, index: &ChunkIndex, wanted: &Topics) -> Self {
        let channels = index.message_index_offsets.keys();
        Self {
            first: Arrival(index.message_start_time),
            last: Arrival(index.message_end_time),
            topics: channels.filter_map(|&channel| Some((channel, *wanted.get(&channel)?))).collect(),
            file: Arc::clone(file),
            offset: index.chunk_start_offset,
        }
    }

    pub fn has(&self, topic: &str) -> bool {
        self.topics.values().any(|&own| own == topic)
    }

    fn unpack(&self) -> Option<Vec<u8>> {
        let mut head = [0; HEAD_BYTES as usize + CHUNK_HEAD_BYTES];
        self.file.read_exact_at(&mut head, self.offset).ok()?;
        let (_, length) = parse_head(&head)?;
        let chunk = Chunk::parse(&head[HEAD_BYTES as usize..], self.offset + HEAD_BYTES, length)?;
        let mut bytes = Vec::new();
        chunk.unpack_whole(&self.file, chunk.end)?.read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    /// Those of the wanted topics, or `None` if it is damaged.
    pub fn records(&self) -> Option<Vec<Record>> {
        let bytes = self.unpack()?;
        let mut rest = bytes.as_slice();
        let mut records = Vec::new();
        while let Some((opcode, length)) = parse_head(rest) {
            let (body, after) = rest[HEAD_BYTES as usize..].split_at_checked(length.try_into().ok()?)?;
            rest = after;
            if let McapRecord::Message { header, data } = mcap::parse_record(opcode, body).ok()?
                && let Some(&topic) = self.topics.get(&header.channel_id)
            {
                let (received, taken) = (Arrival(header.publish_time), Arrival(header.log_time));
                records.push(Record { topic: topic.into(), received, taken, body: data.into_owned() });
            }
        }
        Some(records)
    }
}

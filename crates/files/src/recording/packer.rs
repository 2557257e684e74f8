//! Gathers messages, and writes them as one compressed chunk with its message indexes.

use std::collections::BTreeMap;

use anyhow::Result;
use mcap::records::{ChunkHeader, ChunkIndex, MessageHeader, MessageIndex, MessageIndexEntry, op};
use zstd::bulk::Compressor;

use super::sink::{Sink, encode, write_record};

const COMPRESSION: &str = "zstd";
/// Most of a recording is the low digits of numbers, so higher levels cost much more and gain little.
const LEVEL: i32 = 3;

pub struct Packer {
    compressor: Compressor<'static>,
    records: Vec<u8>,
    /// By channel, each message's time and place in `records`.
    entries: BTreeMap<u16, Vec<MessageIndexEntry>>,
}

impl Packer {
    pub fn new() -> Result<Self> {
        Ok(Self { compressor: Compressor::new(LEVEL)?, records: Vec::new(), entries: BTreeMap::new() })
    }

    pub fn waiting_bytes(&self) -> usize {
        self.records.len()
    }

    pub fn add(&mut self, header: &MessageHeader, body: &[u8]) -> Result<()> {
        let entry = MessageIndexEntry { log_time: header.log_time, offset: self.records.len() as u64 };
        self.entries.entry(header.channel_id).or_default().push(entry);
        Ok(write_record(&mut self.records, op::MESSAGE, &[&encode(header)?, body])?)
    }

    /// Writes the messages that wait, if any do, and says where they are.
    pub fn write_chunk(&mut self, sink: &mut Sink) -> Result<Option<ChunkIndex>> {
        let times = self.entries.values().flatten().map(|entry| entry.log_time);
        let Some((message_start_time, message_end_time)) = times.clone().min().zip(times.max()) else {
            return Ok(None);
        };
        let records = std::mem::take(&mut self.records);
        let compressed = self.compressor.compress(&records)?;
        let header = ChunkHeader {
            message_start_time,
            message_end_time,
            uncompressed_size: records.len() as u64,
            uncompressed_crc: crc32fast::hash(&records),
            compression: COMPRESSION.into(),
            compressed_size: compressed.len() as u64,
        };
        let chunk_start = sink.position;
        write_record(sink, op::CHUNK, &[&encode(&header)?, &compressed])?;
        let chunk_end = sink.position;

        let mut message_index_offsets = BTreeMap::new();
        for (channel_id, records) in std::mem::take(&mut self.entries) {
            message_index_offsets.insert(channel_id, sink.position);
            write_record(sink, op::MESSAGE_INDEX, &[&encode(&MessageIndex { channel_id, records })?])?;
        }
        Ok(Some(ChunkIndex {
            message_start_time,
            message_end_time,
            chunk_start_offset: chunk_start,
            chunk_length: chunk_end - chunk_start,
            message_index_offsets,
            message_index_length: sink.position - chunk_end,
            compression: header.compression,
            compressed_size: header.compressed_size,
            uncompressed_size: header.uncompressed_size,
        }))
    }
}

//! The end of a recording, which tells MCAP's tools what it holds and where.
//!
//! The `mcap` crate's writer keeps each chunk's index in memory, and a day has some 400,000 chunks. Here they wait in a
//! temporary file.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use anyhow::{Context, Result};
use mcap::MAGIC;
use mcap::records::{ChunkIndex, DataEnd, Statistics, SummaryOffset, op};

use super::scan::FOOTER_BYTES;
use super::sink::{Sink, encode, head, write_record};

const SPOOL_FAULT: &str = "cannot keep the index in a temporary file";

pub struct Summary {
    /// Whole records, in the groups in which they will be written.
    pub channels: Vec<u8>,
    pub metadata_indexes: Vec<u8>,
    pub attachment_indexes: Vec<u8>,
    chunk_indexes: BufWriter<File>,
    pub statistics: Statistics,
}

impl Summary {
    /// `spool` is an empty temporary file.
    pub fn new(spool: File) -> Self {
        Self {
            channels: Vec::new(),
            metadata_indexes: Vec::new(),
            attachment_indexes: Vec::new(),
            chunk_indexes: BufWriter::new(spool),
            statistics: Statistics::default(),
        }
    }

    pub fn add_chunk(&mut self, index: &ChunkIndex) -> Result<()> {
        let statistics = &mut self.statistics;
        if statistics.chunk_count == 0 || index.message_start_time < statistics.message_start_time {
            statistics.message_start_time = index.message_start_time;
        }
        statistics.message_end_time = statistics.message_end_time.max(index.message_end_time);
        statistics.chunk_count += 1;
        write_record(&mut self.chunk_indexes, op::CHUNK_INDEX, &[&encode(index)?]).context(SPOOL_FAULT)
    }

    /// Ends the data with its checksum, and writes all that follows it.
    pub fn write(mut self, sink: &mut Sink) -> Result<()> {
        let data_end = DataEnd { data_section_crc: sink.take_checksum() };
        write_record(sink, op::DATA_END, &[&encode(&data_end)?])?;
        // The summary's own checksum starts here.
        sink.take_checksum();

        let mut statistics = Vec::new();
        write_record(&mut statistics, op::STATISTICS, &[&encode(&self.statistics)?])?;
        self.chunk_indexes.rewind().context(SPOOL_FAULT)?;
        let groups: [(u8, &mut dyn io::Read); 5] = [
            (op::CHANNEL, &mut self.channels.as_slice()),
            (op::STATISTICS, &mut statistics.as_slice()),
            (op::METADATA_INDEX, &mut self.metadata_indexes.as_slice()),
            (op::ATTACHMENT_INDEX, &mut self.attachment_indexes.as_slice()),
            (op::CHUNK_INDEX, self.chunk_indexes.get_mut()),
        ];
        let summary_start = sink.position;
        let mut offsets = Vec::new();
        for (group_opcode, records) in groups {
            let group_start = sink.position;
            let group_length = io::copy(records, sink)?;
            if group_length > 0 {
                offsets.push(SummaryOffset { group_opcode, group_start, group_length });
            }
        }
        let offsets_start = sink.position;
        for offset in &offsets {
            write_record(sink, op::SUMMARY_OFFSET, &[&encode(offset)?])?;
        }

        // The footer ends with a checksum that covers its own start.
        sink.write_all(&head(op::FOOTER, FOOTER_BYTES as usize))?;
        sink.write_all(&summary_start.to_le_bytes())?;
        sink.write_all(&offsets_start.to_le_bytes())?;
        let checksum = sink.take_checksum();
        sink.write_all(&checksum.to_le_bytes())?;
        Ok(sink.write_all(MAGIC)?)
    }
}

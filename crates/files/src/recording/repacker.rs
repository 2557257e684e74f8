//! Makes parts of a recording that has none to list, by reading it through and packing it into a temporary file.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use mcap::records::MessageHeader;
use units::Arrival;

use super::Reader;
use super::packer::Packer;
use super::part::{Part, Topics};
use super::sink::Sink;
use super::writer::CHUNK_BYTES;

pub struct Repacker {
    reader: Reader,
    wanted: Topics,
    packer: Packer,
    sink: Sink,
    file: Arc<File>,
    newest: Arrival,
}

impl Repacker {
    pub fn new(reader: Reader, wanted: &[&'static str]) -> Result<Self> {
        let file = tempfile::tempfile().context("cannot make a file in the temporary folder, which TMPDIR names")?;
        let sink = Sink::new(file.try_clone()?);
        let wanted = (0..=u16::MAX).zip(wanted.iter().copied()).collect();
        Ok(Self { reader, wanted, packer: Packer::new()?, sink, file: Arc::new(file), newest: Arrival(0) })
    }

    pub fn next_part(&mut self) -> Result<Option<Part>> {
        while self.packer.waiting_bytes() < CHUNK_BYTES
            && let Some(record) = self.reader.next_record()?
        {
            // Parts must stay in order, even if a record's time steps back.
            self.newest = self.newest.max(record.taken);
            let Some((&channel_id, _)) = self.wanted.iter().find(|&(_, &topic)| topic == record.topic) else {
                continue;
            };
            let (log_time, publish_time) = (self.newest.0, record.received.0);
            self.packer.add(&MessageHeader { channel_id, sequence: 0, log_time, publish_time }, &record.body)?;
        }
        let unwritable = "cannot write in the temporary folder, which TMPDIR names";
        let index = self.packer.write_chunk(&mut self.sink).context(unwritable)?;
        self.sink.flush().context(unwritable)?;
        Ok(index.map(|index| Part::indexed(&self.file, &index, &self.wanted)))
    }
}

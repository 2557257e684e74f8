//! Writes a recording: the metadata, the model, the records in compressed chunks, and a summary.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Write;

use anyhow::Result;
use mcap::MAGIC;
use mcap::records::{AttachmentHeader, AttachmentIndex, Channel, Header, MessageHeader, Metadata, MetadataIndex, op};
use vit::Model;

use super::packer::Packer;
use super::sink::{Sink, encode, write_record};
use super::summary::Summary;
use super::{ENCODING, FORMAT, LIBRARY, LONGEST_RECORD_BYTES, METADATA, MODEL_TYPE, Record, topic};

/// A chunk ends once it holds this much, since damage costs a whole one.
pub const CHUNK_BYTES: usize = 1 << 17;
/// MCAP's schema number for a channel that has none.
const NO_SCHEMA: u16 = 0;

pub struct Writer {
    sink: Sink,
    packer: Packer,
    summary: Summary,
    /// Each topic's number.
    channels: HashMap<Cow<'static, str>, u16>,
}

impl Writer {
    /// `facts` join the format version and the model's name and hash in the file's metadata. The index waits in
    /// `spool`, an empty temporary file.
    pub fn new(file: File, spool: File, model: &Model, mut facts: BTreeMap<String, String>) -> Result<Self> {
        let mut sink = Sink::new(file);
        sink.write_all(MAGIC)?;
        let header = Header { profile: String::new(), library: LIBRARY.into() };
        write_record(&mut sink, op::HEADER, &[&encode(&header)?])?;
        let mut writer = Self { sink, packer: Packer::new()?, summary: Summary::new(spool), channels: HashMap::new() };

        let own = [
            ("format", FORMAT),
            ("version", env!("CARGO_PKG_VERSION")),
            ("model", model.name()),
            ("model_sha256", model.sha256()),
        ];
        facts.extend(own.map(|(key, value)| (key.into(), value.into())));
        writer.write_facts(facts)?;
        if model.bytes().len() < LONGEST_RECORD_BYTES / 2 {
            writer.attach(model)?;
        } else {
            tracing::warn!("{} is too large for the recording to hold: keep it, for replay's --model", model.name());
        }
        Ok(writer)
    }

    fn write_facts(&mut self, facts: BTreeMap<String, String>) -> Result<()> {
        let offset = self.sink.position;
        let metadata = Metadata { name: METADATA.into(), metadata: facts };
        write_record(&mut self.sink, op::METADATA, &[&encode(&metadata)?])?;
        let index = MetadataIndex { offset, length: self.sink.position - offset, name: metadata.name };
        write_record(&mut self.summary.metadata_indexes, op::METADATA_INDEX, &[&encode(&index)?])?;
        self.summary.statistics.metadata_count += 1;
        Ok(())
    }

    fn attach(&mut self, model: &Model) -> Result<()> {
        let offset = self.sink.position;
        let header =
            AttachmentHeader { log_time: 0, create_time: 0, name: model.name().into(), media_type: MODEL_TYPE.into() };
        let data_size = model.bytes().len() as u64;
        let body = [&encode(&header)?, data_size.to_le_bytes().as_slice(), model.bytes()].concat();
        write_record(&mut self.sink, op::ATTACHMENT, &[&body, &crc32fast::hash(&body).to_le_bytes()])?;

        let AttachmentHeader { log_time, create_time, name, media_type } = header;
        let length = self.sink.position - offset;
        let index = AttachmentIndex { offset, length, log_time, create_time, data_size, name, media_type };
        write_record(&mut self.summary.attachment_indexes, op::ATTACHMENT_INDEX, &[&encode(&index)?])?;
        self.summary.statistics.attachment_count += 1;
        Ok(())
    }

    /// A channel stands outside the chunks, so that a damaged one does not cost later records their topic.
    fn add_channel(&mut self, topic: Cow<'static, str>) -> Result<()> {
        let id = u16::try_from(self.channels.len() + 1)?;
        let channel = encode(&Channel {
            id,
            schema_id: NO_SCHEMA,
            topic: topic.to_string(),
            message_encoding: ENCODING.into(),
            metadata: BTreeMap::new(),
        })?;
        write_record(&mut self.sink, op::CHANNEL, &[&channel])?;
        write_record(&mut self.summary.channels, op::CHANNEL, &[&channel])?;
        self.summary.statistics.channel_count += 1;
        self.channels.insert(topic, id);
        Ok(())
    }

    /// The record may wait in memory until [`Self::flush`].
    pub fn write(&mut self, record: &Record) -> Result<()> {
        if !self.channels.contains_key(&record.topic) {
            self.add_channel(record.topic.clone())?;
        }
        let channel_id = self.channels[&record.topic];
        let statistics = &mut self.summary.statistics;
        statistics.message_count += 1;
        let count = statistics.channel_message_counts.entry(channel_id).or_default();
        *count += 1;
        let header = MessageHeader {
            channel_id,
            sequence: *count as u32,
            log_time: record.taken.0,
            publish_time: record.received.0,
        };
        self.packer.add(&header, &record.body)?;
        // A state is long, and so the likeliest to be damaged. It must not take what follows with it.
        if self.packer.waiting_bytes() >= CHUNK_BYTES || record.topic == topic::STATE {
            self.end_chunk()?;
        }
        Ok(())
    }

    fn end_chunk(&mut self) -> Result<()> {
        match self.packer.write_chunk(&mut self.sink)? {
            Some(index) => self.summary.add_chunk(&index),
            None => Ok(()),
        }
    }

    /// Ends the chunk, and gives the system all that has been written.
    pub fn flush(&mut self) -> Result<()> {
        self.end_chunk()?;
        Ok(self.sink.flush()?)
    }

    pub fn finish(mut self) -> Result<()> {
        self.end_chunk()?;
        self.summary.write(&mut self.sink)?;
        Ok(self.sink.flush()?)
    }
}

//! Writes a recording: the metadata, the model, and then each record as it comes.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufWriter, Write};

use anyhow::Result;
use mcap::records::{MessageHeader, Metadata};
use mcap::write::NoSeek;
use mcap::{Attachment, WriteOptions};
use vit::Model;

use super::{ENCODING, FORMAT, LIBRARY, LONGEST_RECORD_BYTES, METADATA, MODEL_TYPE, Record};

const BUFFER_BYTES: usize = 1 << 16;
/// MCAP's schema number for a channel that has none.
const NO_SCHEMA: u16 = 0;

/// Where one topic's records go.
struct Channel {
    id: u16,
    /// How many records it has had.
    count: u32,
}

pub struct Writer {
    mcap: mcap::Writer<NoSeek<BufWriter<File>>>,
    channels: HashMap<Cow<'static, str>, Channel>,
}

impl Writer {
    /// `facts` join the format version and the model's name and hash in the file's metadata.
    pub fn new(file: File, model: &Model, mut facts: BTreeMap<String, String>) -> Result<Self> {
        let options = WriteOptions::new().library(LIBRARY).use_chunks(false).disable_seeking(true);
        let file = BufWriter::with_capacity(BUFFER_BYTES, file);
        let mut mcap = options.create(NoSeek::new(file))?;
        let own = [
            ("format", FORMAT),
            ("version", env!("CARGO_PKG_VERSION")),
            ("model", model.name()),
            ("model_sha256", model.sha256()),
        ];
        facts.extend(own.map(|(key, value)| (key.into(), value.into())));
        mcap.write_metadata(&Metadata { name: METADATA.into(), metadata: facts })?;
        if model.bytes().len() < LONGEST_RECORD_BYTES / 2 {
            mcap.attach(&Attachment {
                log_time: 0,
                create_time: 0,
                name: model.name().into(),
                media_type: MODEL_TYPE.into(),
                data: model.bytes().into(),
            })?;
        } else {
            tracing::warn!("{} is too large for the recording to hold: keep it, for replay's --model", model.name());
        }
        Ok(Self { mcap, channels: HashMap::new() })
    }

    pub fn write(&mut self, record: &Record) -> Result<()> {
        if !self.channels.contains_key(&record.topic) {
            let id = self.mcap.add_channel(NO_SCHEMA, &record.topic, ENCODING, &BTreeMap::new())?;
            self.channels.insert(record.topic.clone(), Channel { id, count: 0 });
        }
        let channel = self.channels.get_mut(&record.topic).expect("just added");
        channel.count = channel.count.wrapping_add(1);
        let header = MessageHeader {
            channel_id: channel.id,
            sequence: channel.count,
            log_time: record.taken.0,
            publish_time: record.received.0,
        };
        Ok(self.mcap.write_to_known_channel(&header, &record.body)?)
    }

    pub fn flush(&mut self) -> Result<()> {
        Ok(self.mcap.flush()?)
    }

    pub fn finish(mut self) -> Result<()> {
        self.mcap.finish()?;
        Ok(self.mcap.into_inner().flush()?)
    }
}

//! Recordings: MCAP files, written with no chunks so that whatever reached the disk can be read.
//!
//! `docs/recording.md` describes the format.

mod order;
mod reader;
mod scan;
pub mod state;
mod survey;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::BufWriter;

use anyhow::Result;
use mcap::records::{MessageHeader, Metadata};
use mcap::write::NoSeek;
use mcap::{Attachment, WriteOptions};
use serde::{Deserialize, Serialize};
use units::Arrival;
use vit::{EngineKind, Model};
use wire::Socket;

pub use self::reader::Reader;

const FORMAT: &str = "1";
const METADATA: &str = "gazecast";
const LIBRARY: &str = "gazecast";
const ENCODING: &str = "msgpack";
const MODEL_TYPE: &str = "application/onnx";
/// No record is longer, so a damaged length cannot exhaust memory. A model over half of it is left out.
const LONGEST_RECORD: usize = 64 << 20;

/// The topics that are not the protocol's own.
pub mod topic {
    pub const STATE: &str = "state";
    pub const TICK: &str = "tick";
    pub const CONTROL: &str = "control";
    pub const ENGINE: &str = "engine";
    pub const REJECTED: &str = "rejected";
    pub const GAP: &str = "gap";
}

pub struct Record {
    pub topic: Cow<'static, str>,
    /// When it came off its socket, and when the predictor took it.
    pub received: Arrival,
    pub taken: Arrival,
    /// A MessagePack map.
    pub body: Vec<u8>,
}

/// The body of a `rejected` record.
#[derive(Serialize, Deserialize)]
pub struct Rejected {
    pub socket: Socket,
    pub error: String,
    /// Whether it was well formed, so that another maze or config might take it.
    pub well_formed: bool,
    /// The ZeroMQ frames, each cut at 1 MiB.
    pub frames: Vec<serde_bytes::ByteBuf>,
}

/// The body of an `engine` record.
#[derive(Serialize, Deserialize)]
pub struct EngineChange {
    pub engine: EngineKind,
}

/// The body of a `gap` record.
#[derive(Serialize, Deserialize)]
pub struct Gap {
    pub dropped: u64,
}

pub struct Writer {
    mcap: mcap::Writer<NoSeek<BufWriter<File>>>,
    /// Each topic's channel and how many records it has had.
    channels: HashMap<Cow<'static, str>, (u16, u32)>,
}

impl Writer {
    /// `facts` join the format version and the model's name and hash in the file's metadata.
    pub fn new(file: File, model: &Model, mut facts: BTreeMap<String, String>) -> Result<Self> {
        let options = WriteOptions::new().library(LIBRARY).use_chunks(false).disable_seeking(true);
        let mut mcap = options.create(NoSeek::new(BufWriter::with_capacity(1 << 16, file)))?;
        let own = [
            ("format", FORMAT),
            ("version", env!("CARGO_PKG_VERSION")),
            ("model", model.name()),
            ("model_sha256", model.sha256()),
        ];
        facts.extend(own.map(|(key, value)| (key.into(), value.into())));
        mcap.write_metadata(&Metadata { name: METADATA.into(), metadata: facts })?;
        if model.bytes().len() < LONGEST_RECORD / 2 {
            let (name, media_type) = (model.name().into(), MODEL_TYPE.into());
            mcap.attach(&Attachment { log_time: 0, create_time: 0, name, media_type, data: model.bytes().into() })?;
        } else {
            tracing::warn!("{} is too large for the recording to hold: keep it, for replay's --model", model.name());
        }
        Ok(Self { mcap, channels: HashMap::new() })
    }

    pub fn write(&mut self, record: &Record) -> Result<()> {
        if !self.channels.contains_key(&record.topic) {
            let channel = self.mcap.add_channel(0, &record.topic, ENCODING, &BTreeMap::new())?;
            self.channels.insert(record.topic.clone(), (channel, 0));
        }
        let (channel_id, count) = self.channels.get_mut(&record.topic).expect("just added");
        *count = count.wrapping_add(1);
        let header = MessageHeader {
            channel_id: *channel_id,
            sequence: *count,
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
        Ok(std::io::Write::flush(&mut self.mcap.into_inner())?)
    }
}

//! Recordings: MCAP files, written in short compressed chunks, so that whatever reached the disk can be read.
//!
//! `docs/recording.md` describes the format.

mod chunk;
mod listing;
mod order;
mod packer;
mod part;
mod reader;
mod repacker;
mod scan;
mod sink;
mod span;
pub mod state;
mod summary;
mod survey;
mod writer;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use units::Arrival;
use vit::EngineKind;
use wire::Socket;

pub use self::listing::Listing;
pub use self::part::Part;
pub use self::reader::Reader;
pub use self::repacker::Repacker;
use self::survey::Survey;
pub use self::writer::Writer;
use crate::text;

const FORMAT: &str = "1";
const METADATA: &str = "gazecast";
const LIBRARY: &str = "gazecast";
const ENCODING: &str = "msgpack";
const MODEL_TYPE: &str = "application/onnx";
/// No record is longer, so a damaged length cannot exhaust memory. A model over half of it is left out.
const LONGEST_RECORD_BYTES: usize = 64 << 20;

/// The topics that are not the protocol's own.
pub mod topic {
    pub const STATE: &str = "state";
    pub const TICK: &str = "tick";
    pub const CONTROL: &str = "control";
    pub const ENGINE: &str = "engine";
    pub const REJECTED: &str = "rejected";
    pub const GAP: &str = "gap";
}

/// The topics that a recording has.
pub fn topics(path: &Path) -> Result<BTreeSet<String>> {
    let file = text::open_file(path)?;
    let size = file.metadata()?.len();
    let survey = Survey::of(&Arc::new(file), size).with_context(|| text::cannot_read(path))?;
    Ok(survey.topics.into_values().collect())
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

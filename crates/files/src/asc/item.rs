//! What is read from an ASC file: samples of one or both eyes, and the task's messages.

use serde::Serialize;
use units::Pixel;

use super::message::Message;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Eye {
    Left,
    Right,
    /// The one eye of a file with no header.
    Unknown,
}

/// One eye at one moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    pub eye: Eye,
    /// `None` where gaze was lost.
    pub at: Option<Pixel>,
    pub pupil: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// Milliseconds on the tracker's clock, as written.
    pub written_ms: f64,
    /// The same, with the half that 2000 Hz files leave out.
    pub ms: f64,
    pub readings: [Option<Reading>; 2],
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Sample(Sample),
    Message(Message),
    /// A block starts, or its header has said more: see [`Reader::header`](super::Reader::header).
    Header,
}

//! Puts a recording's messages back in the order in which the daemon took them.
//!
//! That is the order of `log_time`, and within one time the order of [`rank`]. A file that is not in order of time is
//! sorted in runs, which wait in a temporary file and are then merged, so that a long one takes no more memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::span::Span;
use super::topic;

const RUN_BYTES: usize = 4 << 20;
/// Small, since every run has a buffer while they are merged.
const RUN_BUFFER_BYTES: usize = 4096;
/// The rank of whatever the predictor takes.
pub const INPUT: u8 = 3;

/// Messages compare in the daemon's order.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Message {
    pub log_time: u64,
    pub rank: u8,
    pub publish_time: u64,
    pub sequence: u32,
    /// How many messages come before it in the file.
    pub index: u64,
    pub channel: u16,
    #[serde(with = "serde_bytes")]
    pub body: Vec<u8>,
}

/// An input shares its `log_time` with its outputs, and with a change of engine that goes before it.
pub fn rank(name: &str) -> u8 {
    match name {
        topic::GAP => 0,
        topic::ENGINE => 1,
        topic::STATE => 2,
        "attention" => INPUT + 1,
        "outlook" => INPUT + 2,
        "outcome" => INPUT + 3,
        "focus" => INPUT + 4,
        "scene" | "status" => INPUT + 5,
        topic::TICK | topic::CONTROL | topic::REJECTED => INPUT,
        _ if wire::Message::TOPICS.contains(&name) => INPUT,
        _ => INPUT + 6,
    }
}

pub struct Sorted {
    runs: Vec<BufReader<Span>>,
    /// The first message of each run that has any left, and which run that is.
    firsts: BinaryHeap<Reverse<(Message, usize)>>,
}

impl Sorted {
    pub fn new(mut next: impl FnMut() -> Result<Option<Message>>) -> Result<Self> {
        let file = Arc::new(tempfile::tempfile()?);
        let mut writer = BufWriter::new(&*file);
        let mut sorted = Self { runs: Vec::new(), firsts: BinaryHeap::new() };
        loop {
            let mut run = next_run(&mut next)?;
            if run.is_empty() {
                return Ok(sorted);
            }
            run.sort_unstable();
            let start = writer.stream_position()?;
            for message in &run {
                rmp_serde::encode::write(&mut writer, message)?;
            }
            writer.flush()?;
            let span = Span { file: Arc::clone(&file), start, end: writer.stream_position()? };
            sorted.runs.push(BufReader::with_capacity(RUN_BUFFER_BYTES, span));
            sorted.advance(sorted.runs.len() - 1)?;
        }
    }

    pub fn next_message(&mut self) -> Result<Option<Message>> {
        let Some(Reverse((message, run))) = self.firsts.pop() else { return Ok(None) };
        self.advance(run)?;
        Ok(Some(message))
    }

    /// Moves a run's next message to `firsts`.
    fn advance(&mut self, run: usize) -> Result<()> {
        let source = &mut self.runs[run];
        if !source.fill_buf()?.is_empty() {
            let message = rmp_serde::from_read(source)?;
            self.firsts.push(Reverse((message, run)));
        }
        Ok(())
    }
}

/// As many messages as are sorted in memory at once.
fn next_run(next: &mut impl FnMut() -> Result<Option<Message>>) -> Result<Vec<Message>> {
    let mut run = Vec::new();
    let mut run_bytes = 0;
    while run_bytes < RUN_BYTES
        && let Some(message) = next()?
    {
        run_bytes += size_of::<Message>() + message.body.len();
        run.push(message);
    }
    Ok(run)
}

//! Reads a recording's messages in the daemon's order, whatever has rewritten, cut or damaged the file.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fs::File;
use std::sync::Arc;

use anyhow::{Context, Result};
use mcap::records::{Record as McapRecord, op};
use units::Arrival;

use super::Record;
use super::order::{INPUT, Message, Sorted, rank};
use super::scan::Scan;
use super::survey::Survey;

/// No input has this many outputs, so a file in which all times are equal is not held in memory.
const MOST_AT_ONE_TIME: usize = 4096;

pub struct Reader {
    in_file_order: InFileOrder,
    /// Takes its place if the file is not in order of time.
    sorted: Option<Sorted>,
    /// The messages that share one time, and the first of the next.
    ready: VecDeque<Message>,
    held: Option<Message>,
    /// The `gazecast` metadata. It is empty if the file was cut before it, or damaged there.
    pub facts: BTreeMap<String, String>,
    pub model: Option<Vec<u8>>,
    /// Whether the file ends before its footer.
    pub is_cut: bool,
    /// What else is wrong with the file, in words.
    pub damage: Option<String>,
}

struct InFileOrder {
    scan: Scan,
    topics: HashMap<u16, String>,
    count: u64,
}

impl InFileOrder {
    /// The survey has counted the messages that are passed over here.
    fn next_message(&mut self) -> Result<Option<Message>> {
        while let Some(found) = self.scan.next_record()? {
            if found.opcode == op::MESSAGE
                && let Ok(McapRecord::Message { header, data }) = mcap::parse_record(found.opcode, &found.body)
                && let Some(topic) = self.topics.get(&header.channel_id)
            {
                self.count += 1;
                return Ok(Some(Message {
                    log_time: header.log_time,
                    rank: rank(topic),
                    publish_time: header.publish_time,
                    sequence: header.sequence,
                    index: self.count,
                    channel: header.channel_id,
                    body: data.into_owned(),
                }));
            }
        }
        Ok(None)
    }
}

impl Reader {
    pub fn new(file: File) -> Result<Self> {
        let size = file.metadata()?.len();
        let file = Arc::new(file);
        let survey = Survey::of(&file, size)?;
        let mut in_file_order = InFileOrder { scan: Scan::new(file, size), topics: survey.topics, count: 0 };
        let sorted = if survey.needs_sorting {
            let sorted = Sorted::new(|| in_file_order.next_message());
            Some(sorted.context("its messages cannot be sorted in the temporary folder, which TMPDIR names")?)
        } else {
            None
        };
        Ok(Self {
            sorted,
            in_file_order,
            ready: VecDeque::new(),
            held: None,
            facts: survey.facts,
            model: survey.model,
            is_cut: survey.is_cut,
            damage: survey.damage.describe(),
        })
    }

    pub fn next_record(&mut self) -> Result<Option<Record>> {
        if self.ready.is_empty() {
            self.gather_one_time()?;
        }
        let Some(message) = self.ready.pop_front() else { return Ok(None) };
        Ok(Some(Record {
            topic: self.in_file_order.topics[&message.channel].clone().into(),
            received: Arrival(message.publish_time),
            taken: Arrival(message.log_time),
            body: message.body,
        }))
    }

    fn next_message(&mut self) -> Result<Option<Message>> {
        if let Some(held) = self.held.take() {
            return Ok(Some(held));
        }
        match &mut self.sorted {
            Some(sorted) => sorted.next_message(),
            None => self.in_file_order.next_message(),
        }
    }

    /// A tool that sorts by time leaves the messages of one time in any order.
    fn gather_one_time(&mut self) -> Result<()> {
        while self.ready.len() < MOST_AT_ONE_TIME
            && let Some(message) = self.next_message()?
        {
            if self.ready.front().is_some_and(|first| first.log_time != message.log_time) {
                self.held = Some(message);
                break;
            }
            self.ready.push_back(message);
        }
        // On a coarse clock several inputs can share a time, and then only the file tells whose each output is.
        let inputs = self.ready.iter().filter(|message| message.rank == INPUT).count();
        if inputs <= 1 {
            self.ready.make_contiguous().sort_unstable();
        }
        Ok(())
    }
}

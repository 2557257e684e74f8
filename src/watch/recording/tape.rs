//! A recording's records by time, with the parts that were last read kept unpacked.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Arc;

use files::recording::{Part, Record};
use serde::de::DeserializeOwned;

/// Enough for a gaze trail, and the last message of each other topic.
const MOST_UNPACKED: usize = 48;

/// A record's part and its place in that, which put records in the order recorded.
pub type Place = (usize, usize);

/// A record, where it is, and its seconds from the start.
pub struct Found {
    pub place: Place,
    pub time_s: f64,
    records: Arc<[Record]>,
}

impl Found {
    pub fn record(&self) -> &Record {
        &self.records[self.place.1]
    }

    /// `None` if it is malformed, which the reading of the whole file tells of.
    pub fn decode<T: DeserializeOwned>(&self) -> Option<T> {
        rmp_serde::from_slice(&self.record().body).ok()
    }
}

#[derive(Default)]
pub struct Tape {
    pub parts: Vec<Part>,
    /// Each with its place in `parts`, the newest read last.
    unpacked: VecDeque<(usize, Arc<[Record]>)>,
}

impl Tape {
    pub fn seconds(&self, taken: units::Arrival) -> f64 {
        self.parts.first().map_or(0.0, |part| taken.since(part.first))
    }

    pub fn duration_s(&self) -> f64 {
        self.parts.last().map_or(0.0, |part| self.seconds(part.last))
    }

    pub fn has(&self, topic: &str) -> bool {
        self.parts.iter().any(|part| part.has(topic))
    }

    /// A damaged part has no records. The survey of the file tells of it.
    fn found_in(&mut self, part: usize, topic: &str) -> Vec<Found> {
        if !self.parts[part].has(topic) {
            return Vec::new();
        }
        let kept = self.unpacked.iter().position(|&(kept, _)| kept == part);
        let records = match kept.and_then(|kept| self.unpacked.remove(kept)) {
            Some((_, records)) => records,
            None => self.parts[part].records().unwrap_or_default().into(),
        };
        self.unpacked.push_back((part, Arc::clone(&records)));
        if self.unpacked.len() > MOST_UNPACKED {
            self.unpacked.pop_front();
        }
        let of_topic = records.iter().enumerate().filter(|(_, record)| record.topic == topic);
        let found = |(place, record): (usize, &Record)| Found {
            place: (part, place),
            time_s: self.seconds(record.taken),
            records: Arc::clone(&records),
        };
        of_topic.map(found).collect()
    }

    /// A topic's records up to and including `time_s`, newest first, for as long as `is_wanted`.
    pub fn back(&mut self, topic: &str, time_s: f64, mut is_wanted: impl FnMut(&Found) -> bool) -> Vec<Found> {
        let begun = self.parts.partition_point(|part| self.seconds(part.first) <= time_s);
        let newest_first = (0..begun).rev().flat_map(|part| self.found_in(part, topic).into_iter().rev());
        newest_first.filter(|found| found.time_s <= time_s).take_while(|found| is_wanted(found)).collect()
    }

    pub fn last(&mut self, topic: &str, time_s: f64) -> Option<Found> {
        let begun = self.parts.partition_point(|part| self.seconds(part.first) <= time_s);
        (0..begun).rev().find_map(|part| self.found_in(part, topic).into_iter().rfind(|found| found.time_s <= time_s))
    }

    /// Gives `visit` each of a topic's records after `place`, until it breaks off.
    pub fn onward<T>(&mut self, topic: &str, place: Place, visit: impl FnMut(Found) -> ControlFlow<T>) -> Option<T> {
        let (first_part, _) = place;
        let all = (first_part..self.parts.len()).flat_map(|part| self.found_in(part, topic));
        all.filter(|found| found.place > place).try_for_each(visit).break_value()
    }
}

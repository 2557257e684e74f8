//! Reads a recording from end to end, while the page may already be showing it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use files::recording::{Listing, Part, Reader, Record, Repacker, topic};
use rayon::prelude::*;

use super::day::{Content, Day};
use super::faults::Faults;
use super::index::Index;
use super::tape::Tape;
use super::{Known, lock};

/// All that a view or a list is made from. Gaze is shown from `scene`.
const TOPICS: [&str; 12] = [
    "frame",
    "objects",
    "event",
    "scene",
    "attention",
    "outcome",
    "focus",
    "status",
    "outlook",
    "saccade",
    topic::STATE,
    topic::CONTROL,
];
/// About 25 s of play.
const PARTS_AT_ONCE: usize = 128;

pub struct Reading {
    path: PathBuf,
    file: Arc<File>,
    /// There is one for a file whose parts could not be listed at the start.
    repacker: Option<Repacker>,
    parts_read: usize,
    day: Day,
    known: Arc<Mutex<Known>>,
}

impl Reading {
    /// Reads what the first view needs.
    pub fn start(path: &Path, file: File) -> Result<(Self, Arc<Mutex<Known>>)> {
        let file = Arc::new(file);
        let mut faults = Faults::new(Arc::clone(&file))?;
        let mut tape = Tape::default();
        let mut repacker = None;
        if let Some(Listing { parts, is_cut }) = Listing::of(&file, &TOPICS) {
            tape.parts = parts;
            faults.is_cut = is_cut;
        } else {
            let reader = Reader::new(file.try_clone()?)?;
            faults.is_cut = reader.is_cut;
            faults.damage.clone_from(&reader.damage);
            repacker = Some(Repacker::new(reader, &TOPICS)?);
        }
        faults.wait_for_growth();

        let known = Arc::new(Mutex::new(Known { tape, index: Index::default(), faults, day: None, is_reading: true }));
        let day = Day::default();
        let mut reading = Self { path: path.into(), file, repacker, parts_read: 0, day, known: Arc::clone(&known) };
        // The first part has the settings.
        reading.read_parts(1)?;
        Ok((reading, known))
    }

    pub fn finish(mut self) {
        let read = self.read_rest();
        let has_no_play = !self.day.has_play();
        let day = serde_json::to_string(&self.day.into_lists()).ok();
        lock(&self.known).day = day;
        // Listing the parts does not look into them.
        let survey = self.repacker.is_none().then(|| Reader::new(self.file.try_clone()?));

        let known = &mut *lock(&self.known);
        match read.and(survey.transpose()) {
            Ok(Some(reader)) => known.faults.damage = reader.damage,
            Ok(None) => {}
            Err(error) => known.faults.unread = Some(format!("the recording could not be read to its end: {error:#}")),
        }
        known.faults.has_no_play = has_no_play;
        known.is_reading = false;
        for fault in known.faults.describe() {
            tracing::warn!("{}: {fault}", self.path.display());
        }
    }

    fn read_rest(&mut self) -> Result<()> {
        while self.read_parts(PARTS_AT_ONCE)? {}
        Ok(())
    }

    fn next_parts(&mut self, count: usize) -> Result<Vec<Part>> {
        if let Some(repacker) = &mut self.repacker {
            let made = std::iter::from_fn(|| repacker.next_part().transpose());
            let made: Vec<Part> = made.take(count).collect::<Result<_>>()?;
            lock(&self.known).tape.parts.extend(made);
        }
        let parts: Vec<Part> = lock(&self.known).tape.parts[self.parts_read..].iter().take(count).cloned().collect();
        self.parts_read += parts.len();
        Ok(parts)
    }

    /// Whether there were any. They are decoded on every core, with no lock held, so that the page does not wait.
    fn read_parts(&mut self, count: usize) -> Result<bool> {
        let parts = self.next_parts(count)?;
        let decoded: Vec<_> = parts.par_iter().map(decode_part).collect();
        let known = &mut *lock(&self.known);
        for (record, content) in decoded.into_iter().flatten() {
            if let Err(error) = content.and_then(|content| take(known, &mut self.day, &record, content)) {
                let fault = format!("damaged records were skipped, the first a {}: {error}", record.topic);
                known.faults.unread.get_or_insert(fault);
            }
        }
        Ok(!parts.is_empty())
    }
}

/// Outlooks are half of a recording, and no list needs them.
fn decode_part(part: &Part) -> Vec<(Record, Result<Content>)> {
    let records = part.records().unwrap_or_default().into_iter().filter(|record| record.topic != "outlook");
    let with_content = |record| {
        let content = Content::of(&record);
        (record, content)
    };
    records.map(with_content).collect()
}

fn take(Known { tape, index, .. }: &mut Known, day: &mut Day, record: &Record, content: Content) -> Result<()> {
    let time_s = tape.seconds(record.taken);
    let output = if let Content::Output(output) = &content { Some(output) } else { None };
    index.take(time_s, record, output)?;
    day.take(time_s, content, &index.stage(time_s).stage.screen);
    Ok(())
}

//! Reads a recording from end to end, while the page may already be showing it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use files::recording::{Listing, Part, Reader, Record, Repacker, topic};
use wire::output::Output;

use super::day::Day;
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
        reading.read_part()?;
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
        while self.read_part()? {}
        Ok(())
    }

    fn next_part(&mut self) -> Result<Option<Part>> {
        if let Some(repacker) = &mut self.repacker {
            let part = repacker.next_part()?;
            lock(&self.known).tape.parts.extend(part);
        }
        self.parts_read += 1;
        Ok(lock(&self.known).tape.parts.get(self.parts_read - 1).cloned())
    }

    /// Whether there was one. It is unpacked and decoded with no lock held, so that the page does not wait for that.
    fn read_part(&mut self) -> Result<bool> {
        let Some(part) = self.next_part()? else { return Ok(false) };
        for record in part.records().unwrap_or_default() {
            // Outlooks are half of a recording, and no list needs them.
            if record.topic != "outlook"
                && let Err(error) = self.take(&record)
            {
                let fault = format!("damaged records were skipped, the first a {}: {error}", record.topic);
                lock(&self.known).faults.unread.get_or_insert(fault);
            }
        }
        Ok(true)
    }

    fn take(&mut self, record: &Record) -> Result<()> {
        let output = Output::decode(&record.topic, &record.body)?;
        let mut known = lock(&self.known);
        let time_s = known.tape.seconds(record.taken);
        known.index.take(time_s, record, output.as_ref())?;
        let screen = known.index.stage(time_s).stage.screen;
        drop(known);
        match output {
            Some(output) => self.day.take_output(time_s, output, &screen),
            None => self.day.take_other(time_s, record)?,
        }
        Ok(())
    }
}

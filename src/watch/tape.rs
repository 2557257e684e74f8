//! A recording, indexed so that the view at any moment takes a few dozen small reads.

use std::cell::Cell;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::view::{RECENT, Stage, TRAIL_S, View};
use super::{Score, Verdict};
use crate::files::recording::{Reader, Record, topic};
use crate::files::text;
use crate::predictor::{Settings, Snapshot};
use crate::wire::Command;
use crate::wire::output::Output;

/// A view has the latest message of each of these, and enough scenes for a gaze trail.
const SHOWN: [&str; 4] = ["scene", "attention", "focus", "status"];

/// Scenes are no farther apart than this while frames come.
const SCENE_WAIT_S: f64 = 0.1;

/// Things with their seconds from the start, in order.
type Timeline<T> = Vec<(f64, T)>;

fn until<T>(timeline: &Timeline<T>, t: f64) -> &[(f64, T)] {
    &timeline[..timeline.partition_point(|&(at, _)| at <= t)]
}

/// Where a message's body is in the file.
#[derive(Clone, Copy)]
struct Place {
    offset: u64,
    length: usize,
}

pub struct Tape {
    file: File,
    name: String,
    seconds: f64,
    messages: [Timeline<Place>; SHOWN.len()],
    verdicts: Timeline<Verdict>,
    stages: Timeline<Stage>,
    problems: Vec<String>,
}

/// Counts the bytes taken. A record's body ends where the reader stops, since it never reads ahead.
struct Counted(BufReader<File>, Rc<Cell<u64>>);

impl Read for Counted {
    fn read(&mut self, bytes: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(bytes).inspect(|&count| self.1.update(|taken| taken + count as u64))
    }
}

impl BufRead for Counted {
    fn fill_buf(&mut self) -> std::io::Result<&[u8]> {
        self.0.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.1.update(|taken| taken + count as u64);
        self.0.consume(count);
    }
}

impl Tape {
    pub fn open(path: &Path) -> Result<Self> {
        let (file, taken) = (text::open_file(path)?, Rc::new(Cell::new(0)));
        let mut reader = Reader::new(Box::new(Counted(BufReader::new(file.try_clone()?), Rc::clone(&taken))));
        let mut tape = Self {
            file,
            name: path.file_name().unwrap_or_default().to_string_lossy().into(),
            seconds: 0.0,
            messages: Default::default(),
            verdicts: Vec::new(),
            stages: vec![(0.0, Settings::default().into())],
            problems: Vec::new(),
        };
        let (mut start, mut score, mut damaged) = (None, Score::default(), None);
        while let Some(record) = reader.next_record().with_context(|| format!("cannot read {}", path.display()))? {
            tape.seconds = record.taken.since(*start.get_or_insert(record.taken)).max(tape.seconds);
            if let Err(error) = tape.index(&record, taken.get(), &mut score) {
                damaged.get_or_insert(format!("damaged records were skipped, the first a {}: {error}", record.topic));
            }
        }
        tape.problems.extend(reader.is_cut.then(|| "the recording is cut short, and is shown up to the cut".into()));
        tape.problems.extend(damaged);
        Ok(tape)
    }

    fn index(&mut self, Record { topic, body, .. }: &Record, end: u64, score: &mut Score) -> Result<()> {
        let t = self.seconds;
        self.verdicts.extend(Output::decode(topic, body)?.and_then(|output| Some((t, score.take(&output)?))));
        if let Some(shown) = SHOWN.iter().position(|shown| shown == topic) {
            self.messages[shown].push((t, Place { offset: end - body.len() as u64, length: body.len() }));
        } else if topic == topic::STATE {
            let snapshot: Snapshot = rmp_serde::from_slice(body)?;
            let mut stage = Stage::from(snapshot.settings.clone());
            stage.mazes.extend(snapshot.commanded_mazes().clone());
            self.stages.push((t, stage));
        } else if topic == topic::CONTROL
            && let Ok(Command::Maze { name, rows }) = Command::decode(body)
        {
            let mut stage = self.stage(t).clone();
            stage.mazes.insert(name, rows.into());
            self.stages.push((t, stage));
        }
        Ok(())
    }

    fn stage(&self, t: f64) -> &Stage {
        &until(&self.stages, t).last().unwrap_or(&self.stages[0]).1
    }

    /// What a viewer showed `t` seconds into the recording.
    pub fn describe(&self, t: f64, held: Option<&str>) -> Value {
        let mut wanted = Vec::new();
        for (topic, timeline) in SHOWN.into_iter().zip(&self.messages) {
            let past = until(timeline, t);
            let count = match past.last() {
                Some((last, _)) if topic == "scene" => past.len() - until(timeline, last - TRAIL_S).len(),
                _ => 1,
            };
            wanted.extend(past.iter().rev().take(count).map(|&(_, place)| (topic, place)));
        }
        wanted.sort_by_key(|(_, place)| place.offset);

        let (mut view, mut problems) = (View::default(), self.problems.clone());
        let shown = wanted.into_iter().try_for_each(|(topic, Place { offset, length })| {
            let mut body = vec![0; length];
            self.file.read_exact_at(&mut body, offset).context("the recording can no longer be read")?;
            view.take(topic, &body)
        });
        problems.extend(shown.err().map(|error| format!("{error:#}")));
        view.recent = until(&self.verdicts, t).iter().rev().take(RECENT).rev().map(|&(_, verdict)| verdict).collect();

        let [scenes, predictions, ..] = &self.messages;
        // The frame behind a prediction is first seen in the scene that follows it.
        let seen = |&(at, _): &(f64, Place)| {
            scenes.get(until(scenes, at).len()).map_or(at, |&(scene, _)| scene.min(at + SCENE_WAIT_S))
        };
        let previous = predictions[..predictions.partition_point(|prediction| seen(prediction) < t)].last().map(seen);
        let next = predictions.get(predictions.partition_point(|prediction| seen(prediction) <= t)).map(seen);
        let mut page = view.describe(self.stage(t), held);
        page["source"] =
            json!({ "name": self.name, "seconds": self.seconds, "t": t, "previous": previous, "next": next });
        page["problems"] = problems.into();
        page
    }
}

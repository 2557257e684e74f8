//! A recording, indexed so that the view at any moment takes a few dozen small reads.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result};
use files::recording::{Reader, Record, topic};
use files::{session, text};
use serde_json::{Value, json};
use wire::Command;
use wire::output::Output;

use super::view::{RECENT, Stage, TRAIL_S, View};
use super::{Score, Verdict};

/// A view has the latest message of each of these, and enough scenes for a gaze trail.
const SHOWN: [&str; 4] = ["scene", "attention", "focus", "status"];

/// Scenes are no farther apart than this while frames come.
const SCENE_WAIT_S: f64 = 0.1;

/// Things with their seconds from the start, in order.
type Timeline<T> = Vec<(f64, T)>;

fn until<T>(timeline: &Timeline<T>, t: f64) -> &[(f64, T)] {
    &timeline[..timeline.partition_point(|&(at, _)| at <= t)]
}

/// Where a message's body is.
#[derive(Clone, Copy)]
struct Place {
    /// How many records come before it.
    number: u64,
    /// Whether `offset` is in [`Tape::unpacked`], and not in the recording.
    is_unpacked: bool,
    offset: u64,
    length: usize,
}

pub struct Tape {
    file: File,
    /// A temporary file of the shown messages that the recording holds compressed.
    unpacked: Option<File>,
    records: u64,
    name: String,
    seconds: f64,
    messages: [Timeline<Place>; SHOWN.len()],
    verdicts: Timeline<Verdict>,
    stages: Timeline<Stage>,
    problems: Vec<String>,
}

impl Tape {
    pub fn open(path: &Path) -> Result<Self> {
        let file = text::open_file(path)?;
        let unreadable = || format!("cannot read {}", path.display());
        let mut reader = Reader::new(file.try_clone()?).with_context(unreadable)?;
        session::warn_of_faults(path, &reader);
        let mut tape = Self {
            file,
            unpacked: None,
            records: 0,
            name: path.file_name().unwrap_or_default().to_string_lossy().into(),
            seconds: 0.0,
            messages: Default::default(),
            verdicts: Vec::new(),
            stages: vec![(0.0, files::config::default_settings().into())],
            problems: Vec::new(),
        };
        let (mut start, mut score, mut damaged) = (None, Score::default(), None);
        while let Some(record) = reader.next_record().with_context(unreadable)? {
            tape.seconds = record.taken.since(*start.get_or_insert(record.taken)).max(tape.seconds);
            tape.records += 1;
            if let Err(error) = tape.index(&record, &mut score) {
                damaged.get_or_insert(format!("damaged records were skipped, the first a {}: {error}", record.topic));
            } else if let Some(shown) = SHOWN.iter().position(|shown| *shown == record.topic) {
                let place = tape.place(&record.body, reader.body_offset).context("cannot write a temporary file")?;
                tape.messages[shown].push((tape.seconds, place));
            }
        }
        tape.problems.extend(reader.is_cut.then(|| "the recording is cut short, and is shown up to the cut".into()));
        tape.problems.extend(reader.damage.map(|damage| format!("the recording is damaged: {damage}")));
        tape.problems.extend(damaged);
        Ok(tape)
    }

    fn place(&mut self, body: &[u8], offset: Option<u64>) -> Result<Place> {
        let (number, length) = (self.records, body.len());
        if let Some(offset) = offset {
            return Ok(Place { number, is_unpacked: false, offset, length });
        }
        let unpacked = match &self.unpacked {
            Some(file) => file,
            None => self.unpacked.insert(tempfile::tempfile()?),
        };
        let offset = unpacked.metadata()?.len();
        unpacked.write_all_at(body, offset)?;
        Ok(Place { number, is_unpacked: true, offset, length })
    }

    fn index(&mut self, Record { topic, body, .. }: &Record, score: &mut Score) -> Result<()> {
        let t = self.seconds;
        self.verdicts.extend(Output::decode(topic, body)?.and_then(|output| Some((t, score.take(&output)?))));
        if topic == topic::STATE {
            let snapshot = files::recording::state::decode(body)?;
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
        wanted.sort_by_key(|(_, place)| place.number);

        let (mut view, mut problems) = (View::default(), self.problems.clone());
        let shown = wanted.into_iter().try_for_each(|(topic, Place { is_unpacked, offset, length, .. })| {
            let mut body = vec![0; length];
            let file = self.unpacked.as_ref().filter(|_| is_unpacked).unwrap_or(&self.file);
            file.read_exact_at(&mut body, offset).context("the recording can no longer be read")?;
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

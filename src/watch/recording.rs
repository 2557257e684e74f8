//! A recording, indexed so that the view at any moment takes a few dozen small reads.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result};
use files::recording::{Reader, Record, topic};
use files::{session, text};
use serde_json::{Value, json};
use wire::Command;
use wire::output::{Output, SaccadePhase};

use super::saccades::{self, Flight};
use super::view::{RECENT_VERDICTS, Stage, TRAIL_S, View};
use super::{Score, Verdict};

/// A view has the latest message of each of these, enough scenes for a gaze trail, and the last few saccades.
const SHOWN: [&str; 6] = ["scene", "attention", "focus", "status", "outlook", "saccade"];
/// Each saccade has three messages in the index at most, and the oldest of these may be only the end of one.
const SACCADE_MESSAGES: usize = 3 * (saccades::MOST_SHOWN + 1);

/// Scenes are no farther apart than this while frames come.
const SCENE_WAIT_S: f64 = 0.1;

/// Things with their seconds from the start, in order.
type Timeline<T> = Vec<(f64, T)>;

/// The entries up to and including `time_s`.
fn until<T>(timeline: &Timeline<T>, time_s: f64) -> &[(f64, T)] {
    let count = timeline.partition_point(|&(entry_s, _)| entry_s <= time_s);
    &timeline[..count]
}

/// Where a message's body is.
#[derive(Clone, Copy)]
struct Place {
    /// How many shown messages come before it.
    number: usize,
    /// Whether `offset` is in [`Recording::unpacked`], and not in the recording.
    is_unpacked: bool,
    offset: u64,
    length: u32,
}

/// A record that may yet be indexed, with its seconds from the start and its body's offset.
type Held = (Record, f64, Option<u64>);

/// Where the page's two arrows lead from a moment.
struct Steps {
    name: &'static str,
    previous_s: Option<f64>,
    next_s: Option<f64>,
}

pub struct Recording {
    file: File,
    /// A temporary file of the shown messages that the recording holds compressed.
    unpacked: Option<File>,
    name: String,
    duration_s: f64,
    /// For each topic of [`SHOWN`].
    messages: [Timeline<Place>; SHOWN.len()],
    verdicts: Timeline<Verdict>,
    stages: Timeline<Stage>,
    problems: Vec<String>,
}

impl Recording {
    pub fn open(path: &Path) -> Result<Self> {
        let file = text::open_file(path)?;
        let unreadable = || format!("cannot read {}", path.display());
        let mut reader = Reader::new(file.try_clone()?).with_context(unreadable)?;
        session::warn_of_faults(path, &reader);
        let mut recording = Self {
            file,
            unpacked: None,
            name: path.file_name().unwrap_or_default().to_string_lossy().into(),
            duration_s: 0.0,
            messages: Default::default(),
            verdicts: Vec::new(),
            stages: vec![(0.0, files::config::default_settings().into())],
            problems: Vec::new(),
        };

        let mut start = None;
        let mut score = Score::default();
        let mut first_skipped = None;
        // Only the last outlook before each scene is ever shown, so the others take no room in the index.
        let mut newest_outlook = None;
        let mut flight = Flight::default();
        while let Some(record) = reader.next_record().with_context(unreadable)? {
            let start = *start.get_or_insert(record.taken);
            // Timelines must stay in order, even if a record's time steps back.
            recording.duration_s = record.taken.since(start).max(recording.duration_s);
            if record.topic == "outlook" {
                newest_outlook = Some((record, reader.body_offset));
                continue;
            }
            let time_s = recording.duration_s;
            let output = match recording.index(&record, &mut score) {
                Ok(output) => output,
                Err(error) => {
                    let problem = format!("damaged records were skipped, the first a {}: {error}", record.topic);
                    first_skipped.get_or_insert(problem);
                    continue;
                }
            };
            if let Some(Output::Saccade(message)) = output {
                if !flight.is_of(&message) {
                    recording.add_saccade(&mut flight)?;
                }
                let has_ended = message.phase != SaccadePhase::Flight;
                flight.push(*message, (record, time_s, reader.body_offset));
                if has_ended {
                    recording.add_saccade(&mut flight)?;
                }
                continue;
            }
            if record.topic == "scene"
                && let Some((outlook, offset)) = newest_outlook.take()
            {
                recording.add(&outlook, time_s, offset)?;
            }
            recording.add(&record, time_s, reader.body_offset)?;
        }
        recording.add_saccade(&mut flight)?;

        if reader.is_cut {
            recording.problems.push("the recording is cut short, and is shown up to the cut".into());
        }
        if let Some(damage) = reader.damage {
            recording.problems.push(format!("the recording is damaged: {damage}"));
        }
        recording.problems.extend(first_skipped);
        Ok(recording)
    }

    /// Empties `flight` into the index. Most of a saccade's messages add nothing to its picture, and are left out.
    fn add_saccade(&mut self, flight: &mut Flight<Held>) -> Result<()> {
        for (record, time_s, offset) in std::mem::take(flight).into_outline() {
            self.add(&record, time_s, offset)?;
        }
        Ok(())
    }

    /// Puts a message that is shown at the end of its timeline.
    fn add(&mut self, record: &Record, time_s: f64, offset: Option<u64>) -> Result<()> {
        let Some(shown) = SHOWN.iter().position(|shown| *shown == record.topic) else { return Ok(()) };
        let place = self.place(&record.body, offset).context("cannot write a temporary file")?;
        self.messages[shown].push((time_s, place));
        Ok(())
    }

    /// A body with no `offset` in the recording was compressed, and is copied to the temporary file.
    fn place(&mut self, body: &[u8], offset: Option<u64>) -> Result<Place> {
        let number = self.messages.iter().map(Vec::len).sum();
        let length = body.len().try_into()?;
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

    /// Notes the verdict or the change of stage that the newest record brings, and gives its output if it is one.
    fn index(&mut self, Record { topic, body, .. }: &Record, score: &mut Score) -> Result<Option<Output>> {
        let time_s = self.duration_s;
        let output = Output::decode(topic, body)?;
        if let Some(verdict) = output.as_ref().and_then(|output| score.take(output)) {
            self.verdicts.push((time_s, verdict));
        }
        if topic == topic::STATE {
            let snapshot = files::recording::state::decode(body)?;
            let mut stage = Stage::from(snapshot.settings.clone());
            stage.mazes.extend(snapshot.commanded_mazes().clone());
            self.stages.push((time_s, stage));
        } else if topic == topic::CONTROL
            && let Ok(Command::Maze { name, rows }) = Command::decode(body)
        {
            let mut stage = self.stage(time_s).clone();
            stage.mazes.insert(name, rows.into());
            self.stages.push((time_s, stage));
        }
        Ok(output)
    }

    fn stage(&self, time_s: f64) -> &Stage {
        let (_, stage) = until(&self.stages, time_s).last().unwrap_or(&self.stages[0]);
        stage
    }

    /// What a viewer showed `time_s` into the recording. `held` names the prediction that the page has already.
    pub fn describe(&self, time_s: f64, held: Option<&str>) -> Value {
        let mut view = View::default();
        let mut problems = self.problems.clone();
        if let Err(error) = self.fill(&mut view, time_s) {
            problems.push(format!("{error:#}"));
        }
        let verdicts = until(&self.verdicts, time_s);
        let first_shown = verdicts.len().saturating_sub(RECENT_VERDICTS);
        view.recent = verdicts[first_shown..].iter().map(|&(_, verdict)| verdict).collect();

        let mut page = view.describe(self.stage(time_s), held, time_s);
        let Steps { name, previous_s, next_s } = self.steps(time_s);
        page["source"] = json!({
            "name": self.name,
            "seconds": self.duration_s,
            "t": time_s,
            "step": name,
            "previous": previous_s,
            "next": next_s,
        });
        page["problems"] = problems.into();
        page
    }

    /// Gives `view` the messages that were on show at `time_s`, in the order recorded.
    fn fill(&self, view: &mut View, time_s: f64) -> Result<()> {
        let mut wanted = Vec::new();
        for (topic, timeline) in SHOWN.into_iter().zip(&self.messages) {
            let past = until(timeline, time_s);
            let Some(&(last_s, _)) = past.last() else { continue };
            let first = match topic {
                "scene" => until(timeline, last_s - TRAIL_S).len(),
                "saccade" => past.len().saturating_sub(SACCADE_MESSAGES),
                _ => past.len() - 1,
            };
            for &(entry_s, place) in &past[first..] {
                wanted.push((topic, entry_s, place));
            }
        }
        wanted.sort_by_key(|(_, _, place)| place.number);
        for (topic, entry_s, place) in wanted {
            view.take(topic, &self.read(place)?, entry_s)?;
        }
        Ok(())
    }

    fn read(&self, place: Place) -> Result<Vec<u8>> {
        let file = match &self.unpacked {
            Some(unpacked) if place.is_unpacked => unpacked,
            _ => &self.file,
        };
        let mut body = vec![0; place.length as usize];
        file.read_exact_at(&mut body, place.offset).context("the recording can no longer be read")?;
        Ok(body)
    }

    /// From junction to junction or, in a task that has none, from scene to scene.
    fn steps(&self, time_s: f64) -> Steps {
        let [scenes, predictions, ..] = &self.messages;
        if !predictions.is_empty() {
            let previous_s = self.previous_prediction_s(time_s);
            return Steps { name: "Junction", previous_s, next_s: self.next_prediction_s(time_s) };
        }
        let seen = until(scenes, time_s).len();
        let time_of = |index: usize| scenes.get(index).map(|&(scene_s, _)| scene_s);
        Steps { name: "Step", previous_s: seen.checked_sub(2).and_then(time_of), next_s: time_of(seen) }
    }

    /// The frame behind a prediction is first seen in the scene that follows it.
    fn first_seen_s(&self, predicted_s: f64) -> f64 {
        let [scenes, ..] = &self.messages;
        let following = until(scenes, predicted_s).len();
        match scenes.get(following) {
            Some(&(scene_s, _)) => scene_s.min(predicted_s + SCENE_WAIT_S),
            None => predicted_s,
        }
    }

    fn previous_prediction_s(&self, time_s: f64) -> Option<f64> {
        let [_, predictions, ..] = &self.messages;
        let earlier = predictions.partition_point(|&(predicted_s, _)| self.first_seen_s(predicted_s) < time_s);
        let &(predicted_s, _) = predictions[..earlier].last()?;
        Some(self.first_seen_s(predicted_s))
    }

    fn next_prediction_s(&self, time_s: f64) -> Option<f64> {
        let [_, predictions, ..] = &self.messages;
        let seen = predictions.partition_point(|&(predicted_s, _)| self.first_seen_s(predicted_s) <= time_s);
        let &(predicted_s, _) = predictions.get(seen)?;
        Some(self.first_seen_s(predicted_s))
    }
}

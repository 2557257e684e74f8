//! A lab log or a recording, as the steps that drive a predictor.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use super::lablog::{LabLog, Row};
use super::recording::{EngineChange, Gap, Reader, Record, Rejected, topic};
use super::text;
use crate::game::Maze;
use crate::gaze::{Arrival, Screen};
use crate::predictor::{Input, Predictor, Settings, Sink, Snapshot};
use crate::vit::{EngineKind, Model, Runner};
use crate::wire::output::Output;
use crate::wire::{self, Command, Gaze, GazeSample, Message};

pub enum Step {
    Input(Arrival, Input),
    /// The predictor's state at the start of a recording, or after a gap in it.
    Restore(Box<Snapshot>),
    Engine(EngineKind),
    /// What the live run published.
    Published(Output),
}

pub type Steps = Box<dyn Iterator<Item = Result<Step>>>;

impl Step {
    /// Gives the step to a predictor. A change of engine is followed only if `follow_engine`.
    pub fn apply(self, predictor: &mut Predictor, follow_engine: bool, sink: Sink) -> Result<()> {
        match self {
            // An input that is refused here was refused live, or does not fit the config that is being tried.
            Self::Input(arrival, input) => drop(predictor.handle(arrival, &input, sink)),
            Self::Restore(snapshot) => predictor.restore(*snapshot)?,
            Self::Engine(kind) if follow_engine => {
                *predictor.runner_mut() = Runner::new(predictor.runner().model().clone(), kind)?
            }
            Self::Engine(_) | Self::Published(_) => {}
        }
        Ok(())
    }
}

pub fn is_recording(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    text::open_file(path)?
        .take(mcap::MAGIC.len() as u64)
        .read_to_end(&mut start)
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(start == mcap::MAGIC || text::has_extension(path, "mcap"))
}

/// A lab log's rows, with the file named in each error.
pub fn log_rows(path: &Path) -> Result<impl Iterator<Item = Result<Row>> + use<>> {
    let name = format!("cannot read {}", path.display());
    Ok(LabLog::new(text::open(path)?).context(name.clone())?.map(move |row| row.with_context(|| name.clone())))
}

/// Reads a whole log, and refuses it if any row is unreadable or does not fit the settings' maze.
pub fn check_log(path: &Path, settings: &Settings) -> Result<()> {
    let (maze, mut others): (_, Vec<_>) = (&settings.mazes[&settings.maze], settings.mazes.iter().collect());
    let (mut misfit, mut odd) = (None, None);
    for row in log_rows(path)? {
        let Row { line, frame, .. } = row?;
        others.retain(|(_, other)| frame.board.check_pacman(other).is_ok());
        misfit = misfit.or_else(|| frame.board.check_pacman(maze).err().map(|error| format!("line {line}: {error}")));
        odd = odd.or_else(|| frame.board.stray(maze).map(|stray| format!("line {line}: {stray}")));
    }
    if let Some(misfit) = misfit {
        let advice =
            others.first().map_or("give its maze with --maze".into(), |(name, _)| format!("it fits --maze {name}"));
        bail!("{} does not fit the maze {:?}: {misfit}; {advice}", path.display(), settings.maze);
    }
    odd.inspect(|odd| tracing::warn!("{}: {odd}", path.display()));
    Ok(())
}

/// The first of the settings' mazes that a log fits, trying the default first.
pub fn fitting_maze(path: &Path, settings: &Settings) -> Result<String> {
    let mut mazes: Vec<(&String, &Maze)> = settings.mazes.iter().map(|(name, maze)| (name, &**maze)).collect();
    mazes.sort_by_key(|(name, _)| **name != settings.maze);
    for row in log_rows(path)? {
        let board = row?.frame.board;
        mazes.retain(|(_, maze)| board.check_pacman(maze).is_ok());
    }
    Ok(mazes.first().map_or(&settings.maze, |(name, _)| name).clone())
}

/// Each row's frame and then its gaze, in game time, arriving as they are stamped.
pub fn log_steps(path: &Path, screen: Screen) -> Result<Steps> {
    let steps = move |row: Result<Row>| match row {
        Err(error) => vec![Err(error)],
        Ok(Row { frame, gaze, .. }) => {
            let gaze = gaze.map(|gaze| {
                let sample = GazeSample {
                    t: gaze.t.0,
                    at: gaze.tile.map(|tile| screen.pixel(tile.centre())),
                    pupil: gaze.pupil,
                };
                (gaze.t, Message::Gaze(Gaze { samples: vec![sample], seq: Some(frame.seq), in_game_time: true }))
            });
            let messages = [(frame.t, Message::Frame(frame))].into_iter().chain(gaze);
            messages.map(|(t, message)| Ok(Step::Input(Arrival::from_seconds(t.0), Input::Message(message)))).collect()
        }
    };
    Ok(Box::new(log_rows(path)?.flat_map(steps).chain([Ok(Step::Input(Arrival::default(), Input::Finish))])))
}

/// A recording that has been read as far as its first record.
pub struct Recorded {
    path: PathBuf,
    reader: Reader,
    /// `None` if the file was cut before it.
    start: Option<Box<Snapshot>>,
}

impl Recorded {
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(path, Box::new(BufReader::new(text::open_file(path)?)))
    }

    pub fn read(path: &Path, source: Box<dyn BufRead>) -> Result<Self> {
        let mut recorded = Self { path: path.into(), reader: Reader::new(source), start: None };
        recorded.start = match recorded.next().transpose()? {
            Some(Step::Restore(snapshot)) => Some(snapshot),
            Some(_) => bail!("{} is damaged: it does not start with the predictor's state", path.display()),
            None => None,
        };
        Ok(recorded)
    }

    pub fn settings(&self) -> Settings {
        self.start.as_ref().map_or_else(Settings::default, |start| start.settings.clone())
    }

    pub fn engine(&self) -> Option<EngineKind> {
        clap::ValueEnum::from_str(self.reader.facts.get("engine")?, false).ok()
    }

    /// The model that made the recording.
    pub fn model(&mut self) -> Result<Model> {
        let fact = |key| self.reader.facts.get(key).cloned().unwrap_or_default();
        let (name, hash) = (fact("model"), fact("model_sha256"));
        let model = self
            .reader
            .model
            .take()
            .map_or_else(|| Ok(Model::shipped()), |bytes| Model::parse(name.clone(), bytes.into()))?;
        if self.start.is_some() && model.sha256() != hash {
            bail!(
                "{} does not hold its model, {name} with SHA-256 {hash}; give that with --model",
                self.path.display()
            );
        }
        Ok(model)
    }

    fn unreadable(&self, Record { topic, .. }: &Record) -> String {
        match self.reader.facts.get("version").filter(|version| *version != env!("CARGO_PKG_VERSION")) {
            Some(version) => format!("a {topic} record is damaged, or needs gazecast {version}, which made it"),
            None => format!("the recording is damaged, in a {topic} record"),
        }
    }

    fn next_step(&mut self) -> Result<Option<Step>> {
        let was_cut = self.reader.is_cut;
        while let Some(record) = self.reader.next_record()? {
            match step(&record) {
                Ok(None) => {}
                // The last record before a power cut can end in zeros.
                Err(_) if self.reader.next_record().is_ok_and(|next| next.is_none()) && self.reader.is_cut => {}
                step => return step.with_context(|| self.unreadable(&record)),
            }
        }
        if self.reader.is_cut && !was_cut {
            tracing::warn!("{} is cut short; it was read up to the cut", self.path.display());
        }
        Ok(None)
    }
}

impl Iterator for Recorded {
    type Item = Result<Step>;

    fn next(&mut self) -> Option<Result<Step>> {
        match self.start.take() {
            Some(start) => Some(Ok(Step::Restore(start))),
            None => self.next_step().with_context(|| format!("cannot read {}", self.path.display())).transpose(),
        }
    }
}

/// The input that a control command is, if it changes the predictor.
pub fn command_input(command: Command) -> Option<Input> {
    match command {
        Command::Maze { name, rows } => Some(Input::Maze { name, maze: rows }),
        Command::Reset => Some(Input::Reset),
        Command::Finish => Some(Input::Finish),
        _ => None,
    }
}

fn step(Record { topic, taken, body, .. }: &Record) -> Result<Option<Step>> {
    let input = |input| Step::Input(*taken, input);
    Ok(match &**topic {
        topic::TICK => Some(input(Input::Tick)),
        topic::CONTROL => Command::decode(body).ok().and_then(command_input).map(input),
        topic::STATE => {
            let snapshot: Box<Snapshot> = rmp_serde::from_slice(body)?;
            snapshot.settings.check()?;
            Some(Step::Restore(snapshot))
        }
        topic::ENGINE => Some(Step::Engine(rmp_serde::from_slice::<EngineChange>(body)?.engine)),
        topic::GAP => {
            tracing::warn!(
                "the recording lacks {} records here: the disk fell behind",
                rmp_serde::from_slice::<Gap>(body)?.dropped
            );
            None
        }
        topic::REJECTED => {
            let Rejected { well_formed, frames, .. } = rmp_serde::from_slice(body)?;
            let parts = frames
                .first()
                .filter(|_| well_formed)
                .and_then(|first| wire::split(first, frames.get(1).map(|body| &body[..])).ok());
            parts
                .and_then(|(topic, body)| Message::decode(topic, body).ok())
                .map(|message| input(Input::Message(message)))
        }
        topic if Message::TOPICS.contains(&topic) => {
            Some(input(Input::Message(Message::decode(topic, body).map_err(|error| anyhow!(error))?)))
        }
        topic => Output::decode(topic, body)?.map(Step::Published),
    })
}

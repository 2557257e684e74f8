//! A lab log or a recording, as the steps that drive a predictor.

use std::collections::{BTreeSet, VecDeque};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow, bail};
use gaze::{Batch, RawSample, Screen};
use pacman::Maze;
use predictor::{Input, Settings, Snapshot};
use units::{Arrival, Label};
use vit::{EngineKind, Model, Runner};
use wire::output::Output;
use wire::{Command, Message};

use super::lablog::{LabLog, Row};
use super::recording::{EngineChange, Gap, Reader, Record, Rejected, topic};
use super::text;
use crate::pipeline::Pipeline;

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
    pub fn apply(self, pipeline: &mut Pipeline, follow_engine: bool, sink: &mut dyn FnMut(Output)) -> Result<()> {
        match self {
            // An input that is refused here was refused live, or does not fit the config that is being tried.
            Self::Input(arrival, input) => drop(pipeline.handle(arrival, &input, sink)),
            Self::Restore(snapshot) => pipeline.predictor.restore(*snapshot)?,
            Self::Engine(kind) if follow_engine => {
                pipeline.runner = Runner::new(pipeline.runner.model().clone(), kind)?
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
                let sample =
                    RawSample { t: gaze.t.0, at: gaze.tile.map(|tile| screen.pixel(tile.centre())), pupil: gaze.pupil };
                (gaze.t, Message::Gaze(Batch { samples: vec![sample], seq: Some(frame.seq), in_game_time: true }))
            });
            let messages = [(frame.t, Message::Frame(frame))].into_iter().chain(gaze);
            messages.map(|(t, message)| Ok(Step::Input(Arrival::from_seconds(t.0), Input::from(message)))).collect()
        }
    };
    Ok(Box::new(log_rows(path)?.flat_map(steps).chain([Ok(Step::Input(Arrival::default(), Input::Finish))])))
}

/// A recording that has been read as far as its first record.
pub struct Recorded {
    path: PathBuf,
    reader: Reader,
    /// Those that it starts with.
    settings: Settings,
    is_empty: bool,
    /// Steps that have been read and not yet given.
    ready: VecDeque<Step>,
    /// When the last input was taken, and the last frame's trial.
    last_input: Option<Arrival>,
    last_trial: Option<Label>,
    /// How many records could not be decoded.
    undecoded: u64,
}

/// Commands such as `fit` read a file many times, and need say only once what is wrong with it.
pub fn warn_once(warning: String) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(warning.clone()) {
        tracing::warn!("{warning}");
    }
}

/// Says what is wrong with a recording, if anything is.
pub fn warn_of_faults(path: &Path, reader: &Reader) {
    if reader.is_cut {
        warn_once(format!("{} is cut short; it was read up to the cut", path.display()));
    }
    if let Some(damage) = &reader.damage {
        warn_of_damage(path, damage);
    }
}

fn warn_of_damage(path: &Path, damage: &str) {
    warn_once(format!(
        "{} is damaged: {damage}. The rest is read. Where inputs were lost, predictions that are worked out again \
         differ from the live ones from there on, and may be numbered differently",
        path.display()
    ));
}

impl Recorded {
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(path, text::open_file(path)?)
    }

    pub fn read(path: &Path, file: File) -> Result<Self> {
        let reader = Reader::new(file).with_context(|| format!("cannot read {}", path.display()))?;
        warn_of_faults(path, &reader);
        let mut recorded = Self {
            path: path.into(),
            reader,
            settings: crate::config::default_settings(),
            is_empty: false,
            ready: VecDeque::new(),
            last_input: None,
            last_trial: None,
            undecoded: 0,
        };
        let Some(first) = recorded.next().transpose()? else {
            recorded.is_empty = true;
            return Ok(recorded);
        };
        recorded.settings = match &first {
            Step::Restore(snapshot) => snapshot.settings.clone(),
            _ => recorded.settings_from_facts(),
        };
        recorded.ready.push_front(first);
        Ok(recorded)
    }

    /// The metadata repeat the settings, all but the mazes, which serves if the first state is lost.
    fn settings_from_facts(&self) -> Settings {
        let overlay = || {
            let config: serde_json::Value = serde_json::from_str(self.reader.facts.get("config")?).ok()?;
            let mut settings = serde_json::to_value(crate::config::default_settings()).ok()?;
            for (key, value) in settings.as_object_mut()? {
                *value = config.get(key).unwrap_or(value).clone();
            }
            serde_json::from_value(settings).ok()
        };
        let settings = overlay();
        let stand_in = match settings {
            Some(_) => "its recorded settings but only the built-in mazes",
            None => "the DEFAULT settings; give the rig's with --config",
        };
        let path = self.path.display();
        warn_once(format!(
            "{path} is damaged: it lacks the predictor's first state. Replay starts afresh, with {stand_in}"
        ));
        settings.unwrap_or_else(crate::config::default_settings)
    }

    pub fn settings(&self) -> Settings {
        self.settings.clone()
    }

    /// The release that made the recording, if it is not this one.
    pub fn other_release(&self) -> Option<&str> {
        self.reader.facts.get("version").map(String::as_str).filter(|version| *version != env!("CARGO_PKG_VERSION"))
    }

    pub fn engine(&self) -> Option<EngineKind> {
        clap::ValueEnum::from_str(self.reader.facts.get("engine")?, false).ok()
    }

    /// The model that made the recording.
    pub fn model(&mut self) -> Result<Model> {
        let fact = |key| self.reader.facts.get(key).cloned().unwrap_or_default();
        let (name, hash) = (fact("model"), fact("model_sha256"));
        if let Some(bytes) = self.reader.model.take() {
            match Model::parse(name.clone(), bytes.into()) {
                Ok(model) if hash.is_empty() || model.sha256() == hash => return Ok(model),
                Err(error) if self.reader.damage.is_none() => return Err(error),
                _ => {}
            }
        }
        let (shipped, path) = (Model::shipped(), self.path.display());
        match () {
            () if self.is_empty || shipped.sha256() == hash => Ok(shipped),
            () if hash.is_empty() => bail!("{path} has lost its model and the model's name; give that with --model"),
            () => bail!("{path} does not hold its model, {name} with SHA-256 {hash}; give that with --model"),
        }
    }

    /// Skips a record that cannot be decoded, unless that is because a later release wrote it.
    fn skip(&mut self, Record { topic, .. }: &Record, error: anyhow::Error) -> Result<()> {
        let numbers =
            |version: &str| Vec::from_iter(version.split(['.', '-']).map_while(|part| part.parse::<u64>().ok()));
        if let Some(version) = self.reader.facts.get("version")
            && numbers(version) > numbers(env!("CARGO_PKG_VERSION"))
        {
            return Err(
                error.context(format!("a {topic} record is damaged, or needs gazecast {version}, which made it"))
            );
        }
        self.undecoded += 1;
        if self.undecoded == 1 {
            warn_of_damage(&self.path, &format!("records that cannot be decoded are skipped, the first a {topic}"));
        }
        Ok(())
    }

    /// Queues a step. An output whose input was lost must not pass for the previous input's.
    fn queue(&mut self, step: Step, taken: Arrival) {
        match &step {
            Step::Input(_, input) => {
                self.last_input = Some(taken);
                if let Input::Frame(frame) = input {
                    self.last_trial = Some(frame.trial.clone());
                }
            }
            Step::Published(output) if self.last_input != Some(taken) => {
                // Only a frame of its trial says which game and maze a prediction belongs to.
                if matches!(output, Output::Attention(attention) if self.last_trial.as_ref() != Some(&attention.trial))
                {
                    return warn_of_damage(&self.path, "a prediction is left out, since its trial's frames are lost");
                }
                self.queue(Step::Input(taken, Input::Tick), taken);
            }
            _ => {}
        }
        self.ready.push_back(step);
    }

    fn next_step(&mut self) -> Result<Option<Step>> {
        while self.ready.is_empty()
            && let Some(record) = self.reader.next_record()?
        {
            match step(&record) {
                Ok(Some(step)) => self.queue(step, record.taken),
                Ok(None) => {}
                Err(error) => self.skip(&record, error)?,
            }
        }
        Ok(self.ready.pop_front())
    }
}

impl Iterator for Recorded {
    type Item = Result<Step>;

    fn next(&mut self) -> Option<Result<Step>> {
        self.next_step().with_context(|| format!("cannot read {}", self.path.display())).transpose()
    }
}

/// Whether a record's body is what its topic should hold.
pub fn is_decodable(record: &Record) -> bool {
    step(record).is_ok()
}

/// The input that a control command is, if it changes the predictor.
pub fn command_input(command: Command) -> Option<Input> {
    match command {
        Command::Maze { name, rows } => Some(Input::Maze { name, maze: rows }),
        Command::Drift(change) => Some(Input::Drift(change)),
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
        topic::STATE => Some(Step::Restore(Box::new(crate::recording::state::decode(body)?))),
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
            parts.and_then(|(topic, body)| Message::decode(topic, body).ok()).map(|message| input(Input::from(message)))
        }
        topic if Message::TOPICS.contains(&topic) => {
            Some(input(Input::from(Message::decode(topic, body).map_err(|error| anyhow!(error))?)))
        }
        topic => Output::decode(topic, body)?.map(Step::Published),
    })
}

//! The predictor: inputs in, predictions out, with no sockets, files or clock of its own.
//!
//! The daemon, replay, evaluation and tests all drive this one type. Whatever changes its state is
//! an [`Input`], so the same inputs from the same [`Snapshot`] give the same outputs, bit for bit.

mod calibration;
mod frames;
mod junction;
mod learning;
mod settings;
mod task;
#[cfg(test)]
mod tests;
mod trace;
mod warnings;
mod window;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use self::calibration::Calibration;
pub use self::calibration::DriftSettings;
use self::frames::Play;
use self::learning::Learner;
pub use self::settings::{GazeSettings, Settings, TaskSettings};
use self::task::Task;
pub use self::trace::Trace;
use self::warnings::TileCheck;
pub use self::window::Case;
use self::window::Window;
use crate::attention::{Condensed, Parameters};
use crate::diagnosis::Diagnosis;
use crate::game::{Frame, GameTime, Maze, Tile};
use crate::gaze::{Arrival, Clocks, Exclusions, Glimpse, History, RESTART_S, TrackerTime};
use crate::vit::Runner;
use crate::wire::output::Output;
use crate::wire::{DriftChange, Gaze, Message};

const MOST_MAZES: usize = 64;
/// Gaze this many tiles from the maze is no place on any screen, and counts as lost.
const FARTHEST_GAZE: f64 = 500.0;
/// In a pause between frames, only this many of the newest glimpses wait.
const MOST_HELD: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Message(Message),
    /// Time has passed.
    Tick,
    Maze {
        name: String,
        maze: Maze,
    },
    Drift(DriftChange),
    /// Forget the junction history, the filters and the drift.
    Reset,
    /// Play is over: give every open prediction its outcome.
    Finish,
}

/// Where outputs go, each as soon as it is ready.
pub type Sink<'a> = &'a mut dyn FnMut(Output);

/// All that the predictor remembers.
#[derive(Clone, Serialize, Deserialize)]
struct Memory {
    /// Those that the `maze` command gave. They hide the settings' mazes of the same name.
    mazes: BTreeMap<String, Arc<Maze>>,
    play: Play,
    clocks: Clocks,
    history: History,
    exclusions: Exclusions,
    /// The newest gaze sample's stamp as it was sent, and when it came.
    last_gaze: Option<(f64, Arrival)>,
    /// Glimpses that are newer than the newest frame, each with the stamp of the sample that completed it.
    /// They wait for a later frame, so that a frame which comes late cannot see its own future.
    #[serde(default)]
    held: VecDeque<(GameTime, Glimpse)>,
    #[serde(default)]
    calibration: Calibration,
    learner: Learner,
    task: Task,
    windows: VecDeque<Window>,
    /// The last `seq` of `attention` and of `outcome`.
    attention_seq: u64,
    outcome_seq: u64,
}

/// A predictor at one moment, less its engine. Recordings store it, so its fields are a file format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Snapshot {
    pub settings: Settings,
    memory: Memory,
}

impl Snapshot {
    pub fn clocks(&self) -> &Clocks {
        &self.memory.clocks
    }

    /// The mazes that the `maze` command had given.
    pub fn commanded_mazes(&self) -> &BTreeMap<String, Arc<Maze>> {
        &self.memory.mazes
    }
}

pub struct Predictor {
    settings: Settings,
    memory: Memory,
    runner: Runner,
    condensed: Option<Condensed>,
    trace: Option<Trace>,
    /// How many guesses at the next junction's state have been worked out since the last frame.
    guessed: usize,
    /// These two change no output, so a snapshot leaves them out.
    diagnosis: Diagnosis,
    tile_check: TileCheck,
}

impl Predictor {
    pub fn new(settings: Settings, runner: Runner) -> Result<Self> {
        settings.check()?;
        let memory = Memory {
            mazes: BTreeMap::new(),
            play: Play::default(),
            clocks: Clocks::default(),
            history: History::default(),
            exclusions: Exclusions::default(),
            last_gaze: None,
            held: VecDeque::new(),
            calibration: Calibration::default(),
            learner: Learner::new(&settings),
            task: Task::new(&settings),
            windows: VecDeque::new(),
            attention_seq: 0,
            outcome_seq: 0,
        };
        let condensed = Condensed::of(runner.model())?;
        let mut predictor = Self {
            settings,
            memory,
            runner,
            condensed,
            trace: None,
            guessed: 0,
            diagnosis: Diagnosis::default(),
            tile_check: TileCheck::default(),
        };
        predictor.settings.mazes.clone().values().for_each(|maze| predictor.prepare(maze));
        Ok(predictor)
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot { settings: self.settings.clone(), memory: self.memory.clone() }
    }

    /// Takes up a snapshot's memory, keeping this predictor's own settings.
    pub fn restore(&mut self, Snapshot { settings, mut memory }: Snapshot) -> Result<()> {
        if settings.seed != self.settings.seed {
            memory.learner.reseed(self.settings.seed);
        }
        if settings.seed != self.settings.seed || settings.task.features != self.settings.task.features {
            memory.task.restart(&self.settings);
        }
        if settings.drift.offset_tiles != self.settings.drift.offset_tiles {
            memory.learner.forget_drift(&self.settings);
        }
        let is_whole = memory.learner.is_whole()
            && memory.task.is_whole(&self.settings)
            && memory.windows.iter().all(Window::is_whole);
        is_whole.then(|| self.memory = memory).context("the saved state is damaged")
    }

    /// Takes one input. An error says why it was refused, and leaves everything as it was.
    pub fn handle(&mut self, now: Arrival, input: &Input, sink: Sink) -> Result<(), String> {
        match input {
            Input::Message(Message::Frame(frame)) => {
                let taken = self.take_frame(now, frame, sink);
                self.diagnosis.observe_frame(now, frame, self.memory.history.newest());
                self.tile_check.refused = taken.is_err().then(|| frame.clone());
                self.tile_check.last_frame = now;
                taken.map_err(|error| format!("frame: {error}"))?
            }
            Input::Message(message @ Message::Gaze(gaze)) => {
                message.set_clocks(&mut self.memory.clocks, now);
                self.take_gaze(now, gaze);
                self.diagnosis.observe_gaze(now, gaze, self.settings.screen);
            }
            Input::Message(Message::Sync(pair)) => {
                self.memory.clocks.sync(pair.game_t, pair.tracker_t);
                self.diagnosis.observe_sync(now, pair.game_t, pair.tracker_t);
            }
            Input::Message(Message::Event(event)) => {
                if let Some(span) = event.exclude {
                    self.exclude(span);
                }
                self.anchor_on(event);
            }
            Input::Message(Message::Trial(trial)) => {
                self.take_trial(now, trial, sink).map_err(|error| format!("trial: {error}"))?
            }
            Input::Tick => self.notice_silence(now),
            Input::Maze { name, maze } => self.add_maze(now, name, maze)?,
            Input::Drift(change) => self.change_drift(change)?,
            Input::Reset => {
                self.finish(sink);
                self.start_game();
                self.memory.learner.forget_drift(&self.settings);
                self.memory.calibration.forget_anchors();
                self.memory.task.restart(&self.settings);
            }
            Input::Finish => self.finish(sink),
        }
        self.settle_windows(Some(now), sink);
        self.settle_task(Some(now), sink);
        self.revise_drift();
        Ok(())
    }

    /// Whether an output is waiting for time to pass, so that ticks matter.
    pub fn is_waiting(&self) -> bool {
        !self.memory.windows.is_empty() || self.memory.task.is_waiting() || self.memory.play.is_under_way()
    }

    fn finish(&mut self, sink: Sink) {
        self.end_trial();
        self.memory.play.forget_frames();
        self.settle_windows(None, sink);
        self.settle_task(None, sink);
    }

    fn take_gaze(&mut self, now: Arrival, gaze: &Gaze) {
        for sample in &gaze.samples {
            if self.memory.last_gaze.is_some_and(|(last, _)| (last - RESTART_S..last).contains(&sample.t)) {
                continue;
            }
            self.memory.last_gaze = Some((sample.t, now));
            let t = if gaze.in_game_time {
                Some(GameTime(sample.t))
            } else {
                self.memory.clocks.to_game(TrackerTime(sample.t))
            };
            let at = sample.at.map(|pixel| self.settings.screen.point(pixel)).filter(|at| at.length() < FARTHEST_GAZE);
            let Some(t) = t else { continue };
            if let Some(glimpse) = self.memory.history.push(t, at, self.settings.gaze.saccade_tiles_per_s) {
                self.hold(glimpse);
            }
        }
        self.measure_awaited_fixation();
        if let Some(frame) = self.frame() {
            self.learn_up_to(frame.t);
        }
    }

    fn hold(&mut self, glimpse: Glimpse) {
        let known_at = self.memory.history.newest().unwrap_or(glimpse.end);
        let held = &mut self.memory.held;
        // Gaze's clock has gone back, so these will never be due.
        while held.back().is_some_and(|&(other, _)| other > known_at) {
            held.pop_back();
        }
        if held.len() == MOST_HELD {
            held.pop_front();
        }
        held.push_back((known_at, glimpse));
    }

    /// Learns from the gaze that was complete before `t`, and from no other.
    fn learn_up_to(&mut self, t: GameTime) {
        while let Some((_, glimpse)) = self.memory.held.pop_front_if(|(known_at, _)| *known_at < t) {
            self.learn_from(glimpse);
        }
        self.apply_anchor(t);
    }

    fn add_maze(&mut self, now: Arrival, name: &str, maze: &Maze) -> Result<(), String> {
        if self.memory.mazes.len() >= MOST_MAZES && !self.memory.mazes.contains_key(name) {
            return Err(format!("the daemon holds at most {MOST_MAZES} mazes from commands"));
        }
        if name == self.maze_name() && self.maze(name).is_some_and(|current| **current != *maze) {
            self.end_trial();
        }
        self.tile_check.replaced = self.maze(name).map(|old| (Arc::clone(old), now));
        let maze = Arc::new(maze.clone());
        self.prepare(&maze);
        self.memory.mazes.insert(name.to_owned(), maze);
        Ok(())
    }

    /// Fills the caches that a maze's first prediction would otherwise wait for.
    fn prepare(&mut self, maze: &Arc<Maze>) {
        self.runner.prepare(maze);
        for tile in Tile::all().filter(|&tile| maze.is_corridor(tile)) {
            maze.routes(tile);
        }
    }

    pub fn maze(&self, name: &str) -> Option<&Arc<Maze>> {
        self.memory.mazes.get(name).or_else(|| self.settings.mazes.get(name))
    }

    pub fn mazes(&self) -> BTreeMap<&str, &Maze> {
        self.settings.mazes.iter().chain(&self.memory.mazes).map(|(name, maze)| (name.as_str(), &**maze)).collect()
    }

    /// The name of the maze in use.
    pub fn maze_name(&self) -> &str {
        self.frame().and_then(|frame| frame.maze.as_deref()).unwrap_or(&self.settings.maze)
    }

    /// The newest frame that was taken.
    pub fn frame(&self) -> Option<&Frame> {
        self.memory.play.frame()
    }

    pub fn history(&self) -> &History {
        &self.memory.history
    }

    pub fn clocks(&self) -> &Clocks {
        &self.memory.clocks
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn runner(&self) -> &Runner {
        &self.runner
    }

    pub fn runner_mut(&mut self) -> &mut Runner {
        &mut self.runner
    }

    /// From now on keeps a [`Trace`], which grows with the run, and uses `parameters` if there are any.
    pub fn start_trace(&mut self, parameters: Option<&Parameters>) {
        self.settings.parameters = *parameters.unwrap_or(&self.settings.parameters);
        self.trace = Some(Trace::new(self.runner.model().clone()));
    }

    pub fn take_trace(&mut self) -> Option<Trace> {
        self.trace.take()
    }
}

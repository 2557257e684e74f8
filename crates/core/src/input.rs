//! Everything that can change the predictor's state.

use gaze::{Batch, Clocks, DriftChange};
use outlook::Object;
use pacman::{Frame, Maze, Phase};
use units::{Arrival, GameTime, Label, Note, TrackerTime};

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Frame(Frame),
    Objects(ObjectsFrame),
    Gaze(Batch),
    Sync(SyncPair),
    Event(Event),
    Trial(TaskTrial),
    /// Time has passed. See [`crate::Predictor::next_deadline`].
    Tick,
    /// Add a maze, or replace one.
    Maze {
        name: String,
        maze: Maze,
    },
    Drift(DriftChange),
    Player(PlayerChange),
    /// Forget the junction history, the filters, the drift, and what intents, outlooks and landings have learned.
    Reset,
    /// Play is over: give every open prediction its outcome.
    Finish,
}

impl Input {
    /// Tells `clocks` what this input shows of the game's clock and the tracker's, as the predictor would.
    pub fn set_clocks(&self, clocks: &mut Clocks, arrival: Arrival) {
        match self {
            Self::Frame(frame) => clocks.observe_game(frame.t, arrival),
            Self::Objects(frame) => clocks.observe_game(frame.t, arrival),
            Self::Sync(pair) => clocks.sync(pair.game_t, pair.tracker_t),
            Self::Gaze(batch) => batch.set_clock(clocks, arrival),
            _ => {}
        }
    }
}

/// A command to the model of the player.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PlayerChange {
    Freeze,
    Learn,
    /// Go back to the player that the run began with.
    Reset,
}

/// One video frame of any task.
#[derive(Clone, Debug, PartialEq)]
pub struct ObjectsFrame {
    pub seq: u64,
    pub t: GameTime,
    pub trial: Label,
    pub phase: Phase,
    pub tag: Option<Note>,
    pub objects: Vec<Object>,
}

/// Both clocks, read at one moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SyncPair {
    pub game_t: GameTime,
    pub tracker_t: TrackerTime,
}

/// Something that the rig did.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub t: GameTime,
    pub label: String,
    /// The prediction that it acted on.
    pub attention_seq: Option<u64>,
    pub data: Option<Note>,
    /// A span whose gaze must teach nothing.
    pub exclude: Option<[GameTime; 2]>,
}

/// A trial of the feature-learning task or, with no `id`, the start of a game.
#[derive(Clone, Debug, PartialEq)]
pub struct TaskTrial {
    pub game: Label,
    pub id: Option<Label>,
    /// Features from 1, or `None` for a missed trial.
    pub chosen: Option<Vec<usize>>,
    pub rewarded: bool,
    /// Seconds on each feature.
    pub looking: Option<Vec<f64>>,
    pub measure: Option<Looking>,
}

/// Looking that the predictor is to measure.
#[derive(Clone, Debug, PartialEq)]
pub struct Looking {
    pub areas: Vec<Area>,
    pub start: GameTime,
    pub end: GameTime,
}

/// Where on the screen a feature is shown.
#[derive(Clone, Debug, PartialEq)]
pub struct Area {
    /// From 1.
    pub feature: usize,
    /// Left, top, right and bottom, in pixels.
    pub rect: [f64; 4],
}

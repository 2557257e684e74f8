//! The predictor's state as recordings keep it: the `state` record of format 1.
//!
//! **These types are frozen.** Their names, shapes and nesting are in users' files. The predictor's own
//! types may change freely, and then only the conversions here follow. A field may be added, with a
//! `#[serde(default)]` that leaves old files as they were. `tests/recordings` holds files that must open.
//!
//! Tiles, labels, maps, settings and parameters are stored as the protocol and the config write them,
//! which is frozen too. `Tag` is the file's own type for a frame's tag.

mod outlooks;

use std::collections::BTreeMap;
use std::sync::Arc;

use pacman::{Direction, Maze, Phase, Tile};
use serde::{Deserialize, Serialize};
use units::{Arrival, Frozen, GameTime, Label, Note, Point, frozen};

use self::outlooks::{Outlooks, Sprites};
use crate::attention::{Map, Shares, TargetMap};
use crate::feature_task::FeatureTask;
use crate::junctions::{Junctions, learning, play, window};
use crate::{Settings, Snapshot, input};

#[derive(Serialize, Deserialize)]
pub struct State<Tag> {
    settings: Settings,
    memory: Memory<Tag>,
}

#[derive(Serialize, Deserialize)]
struct Memory<Tag> {
    mazes: BTreeMap<String, Arc<Maze>>,
    play: Play<Tag>,
    clocks: gaze::stored::Clocks,
    history: gaze::stored::History,
    exclusions: gaze::stored::Exclusions,
    last_gaze: Option<(f64, Arrival)>,
    #[serde(default)]
    held: Vec<(GameTime, gaze::stored::Glimpse)>,
    #[serde(default)]
    calibration: gaze::stored::Calibration,
    learner: Learner,
    task: Task,
    windows: Vec<Window>,
    attention_seq: u64,
    outcome_seq: u64,
    /// Files from before there were outlooks have none.
    #[serde(default)]
    outlooks: Option<Outlooks>,
    /// Nor have those from before there were saccades.
    #[serde(default)]
    detector: Option<gaze::stored::Detector>,
    #[serde(default)]
    saccades: Option<Saccades>,
    /// Nor those from before there was `intent`.
    #[serde(default)]
    intents: Option<Intents>,
}

#[derive(Serialize, Deserialize)]
struct Intents {
    follower: intent::stored::Follower,
    learning: Option<intent::stored::Learning>,
    commanded_to_learn: Option<bool>,
}

impl Frozen<crate::intents::Intents> for Intents {
    fn freeze(crate::intents::Intents { follower, learning, commanded_to_learn, .. }: crate::intents::Intents) -> Self {
        Self { follower: Frozen::freeze(follower), learning: Frozen::freeze(learning), commanded_to_learn }
    }

    fn thaw(self) -> crate::intents::Intents {
        let Self { follower, learning, commanded_to_learn } = self;
        let learning = learning.thaw();
        crate::intents::Intents { follower: follower.thaw(), learning, commanded_to_learn, ..Default::default() }
    }
}

frozen! {
    struct Saccades for crate::saccades::Saccades {
        follower: landing::stored::Follower,
        published: u64,
    }
}

impl<Tag: From<Note>> From<Snapshot> for State<Tag> {
    fn from(Snapshot { settings, gaze, junctions, intents, outlooks, saccades, task }: Snapshot) -> Self {
        let gaze = gaze::stored::GazeView::from(gaze);
        let learner = Learner {
            filter: junctions.learner.filter.into(),
            drift: gaze.drift,
            open: junctions.learner.open.map(Into::into),
            last: junctions.learner.last_glimpse.map(|(glimpse, pacman)| (glimpse.into(), pacman)),
        };
        let memory = Memory {
            mazes: junctions.mazes,
            play: junctions.play.into(),
            clocks: gaze.clocks,
            history: gaze.history,
            exclusions: gaze.exclusions,
            last_gaze: gaze.last_gaze,
            held: gaze.held,
            calibration: gaze.calibration,
            learner,
            task: task.into(),
            windows: junctions.windows.into_iter().map(Into::into).collect(),
            attention_seq: junctions.predictions,
            outcome_seq: junctions.outcomes,
            outlooks: Some(outlooks.into()),
            detector: gaze.detector,
            saccades: Some(Saccades::freeze(saccades)),
            intents: Some(Intents::freeze(intents)),
        };
        Self { settings, memory }
    }
}

impl<Tag: Into<Note>> From<State<Tag>> for Snapshot {
    fn from(State { settings, memory }: State<Tag>) -> Self {
        let gaze = gaze::stored::GazeView {
            clocks: memory.clocks,
            detector: memory.detector,
            history: memory.history,
            exclusions: memory.exclusions,
            last_gaze: memory.last_gaze,
            held: memory.held,
            calibration: memory.calibration,
            drift: memory.learner.drift,
        };
        let learner = learning::Learner {
            filter: memory.learner.filter.into(),
            open: memory.learner.open.map(Into::into),
            last_glimpse: memory.learner.last.map(|(glimpse, pacman)| (glimpse.into(), pacman)),
        };
        let junctions = Junctions {
            mazes: memory.mazes,
            play: memory.play.into(),
            learner,
            windows: memory.windows.into_iter().map(Into::into).collect(),
            predictions: memory.attention_seq,
            outcomes: memory.outcome_seq,
            trace: None,
        };
        let outlooks = match memory.outlooks {
            Some(outlooks) => outlooks.into(),
            None => crate::outlooks::Outlooks { last_t: junctions.play.last_t, ..Default::default() },
        };
        let saccades = memory.saccades.thaw().unwrap_or_default();
        let intents = memory.intents.thaw().unwrap_or_default();
        Self { settings, gaze: gaze.into(), junctions, intents, outlooks, saccades, task: memory.task.into() }
    }
}

type Pose = (Tile, Option<Direction>);

#[derive(Serialize, Deserialize)]
struct Play<Tag> {
    last: Option<(Frame<Tag>, Arrival)>,
    last_t: Option<GameTime>,
    approaches: pacman::stored::Approaches,
    trail: Vec<(GameTime, Option<Pose>)>,
}

impl<Tag: From<Note>> From<play::Play> for Play<Tag> {
    fn from(live: play::Play) -> Self {
        Self {
            last: live.last.map(|(frame, came)| (frame.into(), came)),
            last_t: live.last_t,
            approaches: live.approaches.into(),
            trail: live.trail.into(),
        }
    }
}

impl<Tag: Into<Note>> From<Play<Tag>> for play::Play {
    fn from(stored: Play<Tag>) -> Self {
        Self {
            last: stored.last.map(|(frame, came)| (frame.into(), came)),
            last_t: stored.last_t,
            approaches: stored.approaches.into(),
            trail: stored.trail.into(),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Frame<Tag> {
    seq: u64,
    t: GameTime,
    trial: Label,
    #[serde(flatten)]
    board: pacman::stored::Board,
    #[serde(default)]
    sprites: Sprites,
    #[serde(default)]
    joystick: Option<Direction>,
    game: Option<Label>,
    phase: Phase,
    juice: Option<f64>,
    maze: Option<String>,
    tag: Option<Tag>,
}

impl<Tag: From<Note>> From<pacman::Frame> for Frame<Tag> {
    fn from(live: pacman::Frame) -> Self {
        let pacman::Frame { seq, t, trial, board, sprites, joystick, game, phase, juice, maze, tag } = live;
        let tag = tag.map(Tag::from);
        Self { seq, t, trial, board: board.into(), sprites: sprites.into(), joystick, game, phase, juice, maze, tag }
    }
}

impl<Tag: Into<Note>> From<Frame<Tag>> for pacman::Frame {
    fn from(stored: Frame<Tag>) -> Self {
        let Frame { seq, t, trial, board, sprites, joystick, game, phase, juice, maze, tag } = stored;
        let tag = tag.map(Tag::into);
        Self { seq, t, trial, board: board.into(), sprites: sprites.into(), joystick, game, phase, juice, maze, tag }
    }
}

#[derive(Serialize, Deserialize)]
struct Learner {
    filter: filter::stored::Filter,
    drift: gaze::stored::Drift,
    open: Option<OpenTrial>,
    last: Option<(gaze::stored::Glimpse, Point)>,
}

#[derive(Serialize, Deserialize)]
struct OpenTrial {
    approach: u64,
    options: [filter::stored::Features; 4],
    chosen: Option<filter::stored::Features>,
    juice: f64,
    looks: Vec<(gaze::stored::Glimpse, usize)>,
}

impl From<learning::OpenTrial> for OpenTrial {
    fn from(live: learning::OpenTrial) -> Self {
        Self {
            approach: live.approach,
            options: live.features_by_exit.map(Into::into),
            chosen: live.chosen.map(Into::into),
            juice: live.juice_drops,
            looks: live.looks.into_iter().map(|(glimpse, target)| (glimpse.into(), target)).collect(),
        }
    }
}

impl From<OpenTrial> for learning::OpenTrial {
    fn from(stored: OpenTrial) -> Self {
        Self {
            approach: stored.approach,
            features_by_exit: stored.options.map(Into::into),
            chosen: stored.chosen.map(Into::into),
            juice_drops: stored.juice,
            looks: stored.looks.into_iter().map(|(glimpse, target)| (glimpse.into(), target)).collect(),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Window {
    approach: u64,
    attention_seq: u64,
    trial: Label,
    start: GameTime,
    forecast: Map,
    /// For each tile, the number of the target that owns it.
    #[serde(with = "serde_bytes")]
    targets: Vec<u8>,
    drift: gaze::stored::DriftEstimate,
    measured: Option<Measured>,
    end: Option<pacman::stored::ApproachEnd>,
}

#[derive(Serialize, Deserialize)]
struct Measured {
    looking: Shares,
    #[serde(default)]
    looking_raw: Option<Shares>,
    valid_s: f64,
    bits: Option<f64>,
}

impl From<window::Window> for Window {
    fn from(live: window::Window) -> Self {
        let measured = live.measured.map(|measured| {
            let window::Measured { looking, looking_raw, valid_s, bits } = measured;
            Measured { looking, looking_raw, valid_s, bits }
        });
        Self {
            approach: live.approach,
            attention_seq: live.attention_seq,
            trial: live.trial,
            start: live.start,
            forecast: live.forecast,
            targets: live.targets.0,
            drift: live.drift.into(),
            measured,
            end: live.end.map(Into::into),
        }
    }
}

impl From<Window> for window::Window {
    fn from(stored: Window) -> Self {
        let measured = stored.measured.map(|measured| {
            let Measured { looking, looking_raw, valid_s, bits } = measured;
            window::Measured { looking, looking_raw, valid_s, bits }
        });
        Self {
            approach: stored.approach,
            attention_seq: stored.attention_seq,
            trial: stored.trial,
            start: stored.start,
            forecast: stored.forecast,
            targets: TargetMap(stored.targets),
            drift: stored.drift.into(),
            measured,
            end: stored.end.map(Into::into),
            traced: None,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Task {
    filter: filter::stored::Filter,
    game: Option<Label>,
    waiting: Option<(TaskTrial, Arrival)>,
    focus_seq: u64,
}

impl From<FeatureTask> for Task {
    fn from(live: FeatureTask) -> Self {
        Self {
            filter: live.filter.into(),
            game: live.game,
            waiting: live.waiting.map(|(trial, came)| (trial.into(), came)),
            focus_seq: live.published,
        }
    }
}

impl From<Task> for FeatureTask {
    fn from(stored: Task) -> Self {
        Self {
            filter: stored.filter.into(),
            game: stored.game,
            waiting: stored.waiting.map(|(trial, came)| (trial.into(), came)),
            published: stored.focus_seq,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct TaskTrial {
    game: Label,
    id: Option<Label>,
    chosen: Option<Vec<usize>>,
    rewarded: bool,
    looking: Option<Vec<f64>>,
    #[serde(flatten)]
    measure: Option<Looking>,
}

#[derive(Serialize, Deserialize)]
struct Looking {
    areas: Vec<Area>,
    start: GameTime,
    end: GameTime,
}

#[derive(Serialize, Deserialize)]
struct Area {
    feature: usize,
    rect: [f64; 4],
}

impl From<input::TaskTrial> for TaskTrial {
    fn from(live: input::TaskTrial) -> Self {
        let input::TaskTrial { game, id, chosen, rewarded, looking, measure } = live;
        let measure = measure.map(|input::Looking { areas, start, end }| {
            let areas = areas.into_iter().map(|input::Area { feature, rect }| Area { feature, rect });
            Looking { areas: areas.collect(), start, end }
        });
        Self { game, id, chosen, rewarded, looking, measure }
    }
}

impl From<TaskTrial> for input::TaskTrial {
    fn from(stored: TaskTrial) -> Self {
        let TaskTrial { game, id, chosen, rewarded, looking, measure } = stored;
        let measure = measure.map(|Looking { areas, start, end }| {
            let areas = areas.into_iter().map(|Area { feature, rect }| input::Area { feature, rect });
            input::Looking { areas: areas.collect(), start, end }
        });
        Self { game, id, chosen, rewarded, looking, measure }
    }
}

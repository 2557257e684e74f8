//! The Pac-Man experiment: a prediction before each junction, and its outcome afterwards.
//!
//! A frame is admitted ([`play`]), may start an approach and so a prediction ([`prediction`]), and
//! opens a window that closes with the outcome ([`window`]). In between, gaze and turns teach the
//! particle filter ([`learning`]).

mod counts;
pub mod learning;
pub mod play;
mod prediction;
mod trace;
pub mod window;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use gaze::{DriftEstimate, GazeView, Glimpse, Scene};
use pacman::{ApproachEnd, Frame, Maze, State};
use units::Arrival;

pub use self::counts::Counts;
use self::learning::Learner;
use self::play::Play;
pub use self::prediction::Sources;
pub use self::trace::{Case, Trace};
use self::window::Window;
use crate::continuity::Continuity;
use crate::output::Output;
use crate::{Refusal, Settings, Sink};

const MOST_MAZES: usize = 64;
/// With no frame for this long, the trial is over.
const SILENCE_S: f64 = 10.0;
/// Beyond this many open windows, as when the game's clock stands still, the oldest is closed.
const MOST_WINDOWS: usize = 64;

#[derive(Clone)]
pub struct Junctions {
    /// Those that the `maze` command gave. They hide the settings' mazes of the same name.
    pub mazes: BTreeMap<String, Arc<Maze>>,
    pub play: Play,
    pub learner: Learner,
    /// Predictions that have no outcome yet, oldest first.
    pub windows: VecDeque<Window>,
    /// How many of each have been published.
    pub predictions: u64,
    pub outcomes: u64,
    /// Only offline commands keep one.
    pub trace: Option<Trace>,
}

/// A frame that fits its maze and its place in the stream.
pub struct Admitted {
    pub maze: Arc<Maze>,
    pub continuity: Continuity,
    starts_game: bool,
}

impl Junctions {
    pub fn new(seed: u64) -> Self {
        Self {
            mazes: BTreeMap::new(),
            play: Play::default(),
            learner: Learner::new(seed),
            windows: VecDeque::new(),
            predictions: 0,
            outcomes: 0,
            trace: None,
        }
    }

    /// Whether a restored state has the right sizes, so that no index can be out of range.
    pub fn is_whole(&self) -> bool {
        self.learner.is_whole() && self.windows.iter().all(Window::is_whole)
    }

    /// Checks a frame, and changes nothing.
    pub fn admit(&self, now: Arrival, frame: &Frame, settings: &Settings) -> Result<Admitted, Refusal> {
        let name = frame.maze.as_ref().unwrap_or(&settings.maze);
        let Some(maze) = self.maze(name, settings) else {
            let known = self.all_mazes(settings).into_keys().map(String::from).collect();
            return Err(Refusal::UnknownMaze { name: name.clone(), known });
        };
        if let Err(problem) = frame.board.check_pacman(maze) {
            return Err(Refusal::PacmanMisplaced { problem, maze: name.clone() });
        }
        Ok(Admitted {
            maze: Arc::clone(maze),
            continuity: self.play.continuity(frame, now)?,
            starts_game: self.play.frame().is_none_or(|last| last.game != frame.game),
        })
    }

    /// The network's input, if [`Self::take_frame`] would predict on this frame.
    pub fn network_input(&self, now: Arrival, frame: &Frame, settings: &Settings) -> Option<State> {
        // An approach starts with a step, and most frames have none.
        let has_stepped = self.play.frame()?.board.pacman != frame.board.pacman;
        if !has_stepped || frame.phase.ends_trial() {
            return None;
        }
        let Admitted { maze, continuity, .. } = self.admit(now, frame, settings).ok()?;
        if continuity != Continuity::SameTrial {
            return None;
        }
        let approach = self.play.approaches.clone().advance(&maze, &frame.board, frame.t, &mut Vec::new())?;
        Some(State::encode(&maze, &frame.board, &approach.earlier))
    }

    pub fn take_frame(&mut self, now: Arrival, frame: &Frame, admitted: Admitted, sources: &Sources, sink: Sink) {
        match (admitted.continuity, self.play.frame()) {
            (Continuity::SameTrial, Some(last)) => self.learner.reward(drops_between(last, frame)),
            _ => self.end_trial(sources.settings),
        }
        if admitted.starts_game {
            self.start_game();
        }
        if frame.phase.ends_trial() {
            self.end_trial(sources.settings);
        } else {
            let mut ends = Vec::new();
            let approach = self.play.approaches.advance(&admitted.maze, &frame.board, frame.t, &mut ends);
            self.take_ends(ends);
            if let Some(approach) = approach {
                self.close_filter_trial(sources.settings);
                self.predict(&admitted.maze, frame, approach, sources, sink);
            }
        }
        self.play.remember(frame, now);
    }

    /// Takes steady gaze. If that was during play, returns what was on the display.
    pub fn take_glimpse(&mut self, glimpse: Glimpse, drift: &DriftEstimate, settings: &Settings) -> Option<Scene> {
        self.play.pacman_at(glimpse.start)?;
        let pacman = self.play.pacman_at(glimpse.end)?;
        let maze = Arc::clone(self.maze(self.maze_name(settings), settings)?);
        let board = &self.play.frame()?.board;
        Some(self.learner.take_glimpse(glimpse, drift, pacman, board, &maze, &settings.parameters))
    }

    pub fn start_game(&mut self) {
        self.learner.filter.start_game();
        if let Some(trace) = &mut self.trace {
            trace.start_game();
        }
    }

    fn end_trial(&mut self, settings: &Settings) {
        let mut ends = Vec::new();
        self.play.approaches.end_trial(&mut ends);
        self.take_ends(ends);
        self.close_filter_trial(settings);
    }

    fn take_ends(&mut self, ends: Vec<ApproachEnd>) {
        for end in ends {
            self.learner.turn(&end);
            for window in &mut self.windows {
                window.take_end(end);
            }
        }
    }

    fn close_filter_trial(&mut self, settings: &Settings) {
        let trial = self.learner.close_trial(&settings.parameters);
        if let (Some(trace), Some(trial)) = (&mut self.trace, trial) {
            trace.add_trial(self.predictions, trial);
        }
    }

    /// Ends play, and closes every window on the gaze that there is.
    pub fn finish(&mut self, gaze: &GazeView, settings: &Settings, sink: Sink) {
        self.end_trial(settings);
        self.play.forget_frames();
        self.publish_outcomes(None, gaze, sink);
    }

    /// Says whether the silence has ended the trial.
    pub fn notice_silence(&mut self, now: Arrival, settings: &Settings) -> bool {
        let is_over = self.play.newest().is_some_and(|(_, came)| now.since(came) > SILENCE_S);
        if is_over {
            self.end_trial(settings);
        }
        is_over
    }

    /// The first moment at which silence alone would end the trial or close a window.
    pub fn next_deadline(&self, gaze: &GazeView) -> Option<Arrival> {
        let (frame_t, came) = self.play.newest()?;
        let awaits_turn = self.windows.iter().any(|window| window.end.is_none());
        let trial_ends = (awaits_turn || self.play.is_under_way()).then(|| came.just_after(SILENCE_S));
        let window_closes = self.windows.iter().filter_map(|window| window.deadline(frame_t, came, gaze));
        window_closes.chain(trial_ends).min()
    }

    /// Publishes the outcomes that are ready. With no `now`, no window waits for more gaze.
    pub fn publish_outcomes(&mut self, now: Option<Arrival>, gaze: &GazeView, sink: Sink) {
        let mut index = 0;
        while index < self.windows.len() {
            let is_crowded = self.windows.len() > MOST_WINDOWS;
            let window = &mut self.windows[index];
            let has_all_gaze = match (now, self.play.newest()) {
                (Some(now), Some((frame_t, came))) => window.has_all_gaze(now, frame_t, came, gaze),
                _ => true,
            };
            if has_all_gaze || is_crowded {
                window.measure(&gaze.history);
            }
            let Some(outcome) = window.outcome(self.outcomes + 1) else {
                index += 1;
                continue;
            };
            self.outcomes += 1;
            let closed = self.windows.remove(index);
            if let (Some(trace), Some(traced)) = (&mut self.trace, closed.and_then(|window| window.traced)) {
                trace.cases.push(traced.into_case(outcome.clone()));
            }
            sink(Output::Outcome(outcome));
        }
    }
}

/// Mazes.
impl Junctions {
    /// Returns the maze that had this name before.
    pub fn add_maze(&mut self, name: &str, maze: &Maze, settings: &Settings) -> Result<Option<Arc<Maze>>, Refusal> {
        if self.mazes.len() >= MOST_MAZES && !self.mazes.contains_key(name) {
            return Err(Refusal::TooManyMazes { most: MOST_MAZES });
        }
        let replaced = self.maze(name, settings).cloned();
        let is_changed = replaced.as_deref().is_some_and(|old| old != maze);
        if is_changed && name == self.maze_name(settings) {
            self.end_trial(settings);
        }
        let maze = Arc::new(maze.clone());
        maze.find_all_routes();
        self.mazes.insert(name.to_owned(), maze);
        Ok(replaced)
    }

    pub fn maze<'a>(&'a self, name: &str, settings: &'a Settings) -> Option<&'a Arc<Maze>> {
        self.mazes.get(name).or_else(|| settings.mazes.get(name))
    }

    pub fn all_mazes<'a>(&'a self, settings: &'a Settings) -> BTreeMap<&'a str, &'a Maze> {
        settings.mazes.iter().chain(&self.mazes).map(|(name, maze)| (name.as_str(), &**maze)).collect()
    }

    /// The name of the maze in use.
    pub fn maze_name<'a>(&'a self, settings: &'a Settings) -> &'a str {
        self.play.frame().and_then(|frame| frame.maze.as_deref()).unwrap_or(&settings.maze)
    }
}

/// The juice between two frames: by the rig's own count where it sends one, or else by what was eaten.
fn drops_between(earlier: &Frame, later: &Frame) -> f64 {
    match (earlier.juice, later.juice) {
        (Some(before), Some(after)) => after - before,
        _ => later.board.juice_since(&earlier.board),
    }
}

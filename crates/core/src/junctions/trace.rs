//! What analyses need beyond the messages. Only offline commands keep it, since it grows with the run.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use filter::Trial;
use gaze::History;
use pacman::{Frame, Maze};
use units::{GameTime, Label, Point};

use super::Counts;
use crate::attention::{Situation, WINDOW_S};
use crate::output::Outcome;

/// The time that Pac-Man takes to cross a tile.
const TILE_S: f64 = 25.0 / 60.0;
/// How many of a window's samples a case keeps, to draw.
const MOST_GAZE_POINTS: usize = 16;

/// A prediction with what came of it.
#[derive(Clone)]
pub struct Case {
    pub situation: Situation,
    pub maze: Arc<Maze>,
    pub frame: Frame,
    pub outcome: Outcome,
    /// The gaze in its window, and over the three tiles before its junction.
    pub gaze: Counts,
    pub gaze_before: Counts,
    /// A few of the window's samples, evenly spaced.
    pub gaze_points: Vec<Point>,
    /// These three take the whole recording to know, so its reader fills them in.
    pub stale: bool,
    pub excluded: bool,
    pub event_labels: BTreeSet<String>,
}

impl Case {
    /// The unit that splits and intervals keep whole: its game, or its trial where frames name no game.
    pub fn game(&self) -> &Label {
        self.frame.game.as_ref().unwrap_or(&self.frame.trial)
    }

    /// The times between which `gaze_before` is taken, for a prediction made at `frame_t`.
    pub fn span_before(frame_t: GameTime) -> [GameTime; 2] {
        [frame_t + -2.0 * TILE_S, frame_t + TILE_S]
    }
}

/// A case that has no outcome yet. Its size does not follow the tracker's rate.
#[derive(Clone)]
pub struct Traced {
    situation: Situation,
    maze: Arc<Maze>,
    frame: Frame,
    gaze: Counts,
    gaze_before: Counts,
    gaze_points: Vec<Point>,
}

impl Traced {
    pub fn new(situation: Situation, maze: Arc<Maze>, frame: Frame) -> Self {
        Self {
            situation,
            maze,
            frame,
            gaze: Counts::default(),
            gaze_before: Counts::default(),
            gaze_points: Vec::new(),
        }
    }

    pub fn take_gaze(&mut self, history: &History) {
        let window = history.between(self.frame.t, self.frame.t + WINDOW_S);
        let [from, to] = Case::span_before(self.frame.t);
        let spacing = window.len() / MOST_GAZE_POINTS + 1;
        self.gaze = Counts::of(window.clone());
        self.gaze_before = Counts::of(history.between(from, to));
        self.gaze_points = window.step_by(spacing).map(|sample| sample.at).collect();
    }

    pub fn into_case(self, outcome: Outcome) -> Case {
        Case {
            situation: self.situation,
            maze: self.maze,
            frame: self.frame,
            outcome,
            gaze: self.gaze,
            gaze_before: self.gaze_before,
            gaze_points: self.gaze_points,
            stale: false,
            excluded: false,
            event_labels: BTreeSet::new(),
        }
    }
}

#[derive(Clone)]
pub struct Trace {
    /// In the order of their outcomes.
    pub cases: Vec<Case>,
    /// How many cases [`Trace::leave_out_excluded`] took away.
    pub left_out: usize,
    /// The filter's trials, game by game, each with the `seq` of the prediction that began it.
    games: Vec<Vec<(u64, Trial)>>,
}

impl Trace {
    pub(crate) fn new() -> Self {
        Self { cases: Vec::new(), left_out: 0, games: vec![Vec::new()] }
    }

    pub(super) fn start_game(&mut self) {
        self.games.push(Vec::new());
    }

    /// Takes the filter's trial that began with the prediction `attention_seq`.
    pub(super) fn add_trial(&mut self, attention_seq: u64, trial: Trial) {
        if let Some(game) = self.games.last_mut() {
            game.push((attention_seq, trial));
        }
    }

    pub fn leave_out_excluded(&mut self) {
        self.left_out += self.cases.iter().filter(|case| case.excluded).count();
        self.cases.retain(|case| !case.excluded);
    }

    /// The filter's trials, game by game. One whose junction is not among the cases is a missed trial,
    /// so that the trials on either side of it do not become neighbours.
    pub fn filter_games(&self) -> Vec<Vec<Trial>> {
        let kept: HashSet<u64> = self.cases.iter().map(|case| case.outcome.attention_seq).collect();
        let trial = |(seq, trial): &(u64, Trial)| if kept.contains(seq) { trial.clone() } else { Trial::default() };
        self.games.iter().map(|game| game.iter().map(trial).collect()).collect()
    }
}

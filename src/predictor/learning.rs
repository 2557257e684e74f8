//! What is learned during Pac-Man play: the tracker's drift, and the filter's belief.
//!
//! For the filter a trial is a junction. It opens when a prediction fires and closes at the next;
//! the chosen features are those that the exit leads towards, and reward is any juice in between.

use serde::{Deserialize, Serialize};

use super::{Predictor, Settings};
use crate::attention::{RecentGaze, Target, TargetMap};
use crate::filter::{Choice, Features, Filter, Trial};
use crate::game::{ApproachEnd, Board, GameTime, Point};
use crate::gaze::{Drift, DriftEstimate, DriftMode, Glimpse, Object, View};

/// A glimpse older than this says nothing about the next window.
const RECENT_S: f64 = 0.6;
const MOST_LOOKS: usize = 512;
/// How strongly an energizer or a fruit explains gaze, where Pac-Man and a ghost have 1.
const PRIZE_WEIGHT: f64 = 0.3;
/// A bound on the objects that one glimpse is compared with.
const MOST_PRIZES: usize = 8;

#[derive(Clone, Serialize, Deserialize)]
struct OpenTrial {
    approach: u64,
    /// What each exit would choose.
    options: [Features; 4],
    chosen: Option<Features>,
    juice: f64,
    /// Each glimpse that fell on a target, with that target's number.
    looks: Vec<(Glimpse, usize)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Learner {
    pub filter: Filter,
    pub drift: Drift,
    open: Option<OpenTrial>,
    /// The last glimpse during play, and where gaze on Pac-Man would have been.
    last: Option<(Glimpse, Point)>,
}

impl Learner {
    pub fn new(settings: &Settings) -> Self {
        Self {
            filter: Filter::new(Target::COUNT, settings.seed),
            drift: settings.drift.start(),
            open: None,
            last: None,
        }
    }

    pub fn is_whole(&self) -> bool {
        let looks = self.open.iter().flat_map(|open| &open.looks);
        self.filter.belief().len() == Target::COUNT && looks.into_iter().all(|&(_, target)| target < Target::COUNT)
    }

    pub fn reseed(&mut self, seed: u64) {
        self.filter = Filter::new(Target::COUNT, seed);
    }

    pub fn forget_drift(&mut self, settings: &Settings) {
        self.drift = settings.drift.start();
        self.last = None;
    }

    pub fn forget_times(&mut self) {
        self.drift.forget_times();
        self.last = None;
    }

    pub fn open_trial(&mut self, approach: u64, options: [Features; 4]) {
        self.open = Some(OpenTrial { approach, options, chosen: None, juice: 0.0, looks: Vec::new() });
    }

    pub fn turn(&mut self, end: &ApproachEnd) {
        if let Some(open) = self.open.as_mut().filter(|open| open.approach == end.number) {
            open.chosen = end.exit.map(|exit| open.options[exit as usize]);
        }
    }

    pub fn reward(&mut self, drops: f64) {
        if let Some(open) = &mut self.open {
            open.juice += drops;
        }
    }

    pub fn recent_gaze(&self, t: GameTime, drift: &DriftEstimate) -> Option<RecentGaze> {
        let (glimpse, pacman) = self.last.filter(|(glimpse, _)| (0.0..=RECENT_S).contains(&(t - glimpse.end)))?;
        Some(RecentGaze { at: drift.remove(glimpse.at), pacman })
    }
}

/// Everything but Pac-Man that gaze may be on. `gaze` is less drift.
fn other_objects(board: &Board, gaze: Point) -> Vec<Object> {
    let mut objects = Vec::new();
    for ghost in board.ghosts.iter().flatten() {
        objects.push(Object { at: ghost.tile.centre(), log_weight: 0.0 });
    }
    let prizes = board.fruit.iter().map(|fruit| &fruit.tile).chain(&board.energizers);
    for tile in prizes.take(MOST_PRIZES) {
        objects.push(Object { at: tile.centre(), log_weight: PRIZE_WEIGHT.ln() });
    }
    // The pellets share one prize's weight. In a full maze one is near any place, and that explains little.
    let distance = |pellet: &Point| (*pellet - gaze).length_squared();
    let nearest = board.pellets.iter().map(|tile| tile.centre()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
    if let Some(at) = nearest {
        objects.push(Object { at, log_weight: (PRIZE_WEIGHT / board.pellets.len() as f64).ln() });
    }
    objects
}

impl Predictor {
    pub(super) fn learn_from(&mut self, glimpse: Glimpse) {
        let (play, parameters) = (&self.memory.play, &self.settings.parameters);
        let Some((tile, heading)) = play.whereabouts(glimpse.start).and(play.whereabouts(glimpse.end)) else { return };
        let (Some(frame), Some(maze)) = (self.frame(), self.maze(self.maze_name())) else { return };
        if self.memory.exclusions.touch(glimpse.start, glimpse.end) {
            return;
        }
        let ahead = heading.map_or(Point::default(), |heading| heading.step().centre());
        let expected = tile.centre() + ahead * parameters.drift.lead;
        let targets = TargetMap::new(&frame.board, expected.tile(), maze.routes(tile), parameters.targets);

        let gaze = self.drift().remove(glimpse.at);
        let view = View::new(expected, ahead, other_objects(&frame.board, gaze));
        let is_following = self.drift_mode() == DriftMode::Follow;

        self.diagnosis.observe_look(glimpse.at, &view);
        let learner = &mut self.memory.learner;
        if is_following {
            learner.drift.observe(glimpse, view, &parameters.drift);
        }
        learner.last = Some((glimpse, expected));
        let target = targets.owner(gaze.tile());
        if let Some((open, target)) = learner.open.as_mut().filter(|open| open.looks.len() < MOST_LOOKS).zip(target) {
            open.looks.push((glimpse, target));
        }
    }

    /// To be called once an input's outputs have left.
    pub(super) fn revise_drift(&mut self) {
        self.memory.learner.drift.revise(&self.settings.parameters.drift);
    }

    /// Gaze in the span teaches nothing from now on, and what it has taught is taken back where it can be.
    pub(super) fn exclude(&mut self, span: [GameTime; 2]) {
        if self.drift_mode() == DriftMode::Follow {
            self.memory.learner.drift.exclude(span, &self.settings.parameters.drift);
        }
        let memory = &mut self.memory;
        memory.exclusions.add(span);
        memory.learner.last.take_if(|(glimpse, _)| memory.exclusions.touch(glimpse.start, glimpse.end));
        if let Some(open) = &mut memory.learner.open {
            open.looks.retain(|(glimpse, _)| !memory.exclusions.touch(glimpse.start, glimpse.end));
        }
    }

    pub(super) fn close_filter_trial(&mut self) {
        let Some(open) = self.memory.learner.open.take() else { return };
        let mut looking = vec![0.0; Target::COUNT];
        open.looks.iter().for_each(|(glimpse, target)| looking[*target] += glimpse.seconds);
        let trial = Trial { choice: open.chosen.map(|chosen| Choice { chosen, rewarded: open.juice > 0.0 }), looking };
        self.memory.learner.filter.update(&trial, &self.settings.parameters.filter, &self.settings.parameters.looking);
        if let Some(trace) = &mut self.trace {
            trace.add_trial(self.memory.attention_seq, trial);
        }
    }

    pub(super) fn start_game(&mut self) {
        self.memory.learner.filter.start_game();
        if let Some(trace) = &mut self.trace {
            trace.start_game();
        }
    }
}

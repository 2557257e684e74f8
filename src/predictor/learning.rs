//! What is learned during Pac-Man play: the tracker's drift, and the filter's belief.
//!
//! For the filter a trial is a junction. It opens when a prediction fires and closes at the next;
//! the chosen features are those that the exit leads towards, and reward is any juice in between.

use serde::{Deserialize, Serialize};

use super::Predictor;
use crate::attention::{RecentGaze, Target, TargetMap};
use crate::filter::{Choice, Features, Filter, Trial};
use crate::game::{ApproachEnd, GameTime, Point};
use crate::gaze::{Drift, Glimpse};

/// A glimpse older than this says nothing about the next window.
const RECENT_S: f64 = 0.6;
const MOST_LOOKS: usize = 512;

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
    pub fn new(seed: u64) -> Self {
        Self { filter: Filter::new(Target::COUNT, seed), drift: Drift::default(), open: None, last: None }
    }

    pub fn is_whole(&self) -> bool {
        let looks = self.open.iter().flat_map(|open| &open.looks);
        self.filter.belief().len() == Target::COUNT && looks.into_iter().all(|&(_, target)| target < Target::COUNT)
    }

    pub fn reseed(&mut self, seed: u64) {
        self.filter = Filter::new(Target::COUNT, seed);
    }

    pub fn forget_drift(&mut self) {
        (self.drift, self.last) = (Drift::default(), None);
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

    pub fn recent_gaze(&self, t: GameTime) -> Option<RecentGaze> {
        let (glimpse, pacman) = self.last.filter(|(glimpse, _)| (t - glimpse.end).abs() <= RECENT_S)?;
        Some(RecentGaze { at: self.drift.estimate().remove(glimpse.at), pacman })
    }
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

        let learner = &mut self.memory.learner;
        learner.drift.learn(glimpse, expected, &parameters.drift);
        learner.last = Some((glimpse, expected));
        let target = targets.owner(learner.drift.estimate().remove(glimpse.at).tile());
        if let Some((open, target)) = learner.open.as_mut().filter(|open| open.looks.len() < MOST_LOOKS).zip(target) {
            open.looks.push((glimpse, target));
        }
    }

    /// Gaze in the span teaches nothing from now on, and what it has taught is taken back where it can be.
    pub(super) fn exclude(&mut self, span: [GameTime; 2]) {
        let (memory, drift) = (&mut self.memory, &self.settings.parameters.drift);
        memory.exclusions.add(span);
        memory.learner.drift.exclude(span, drift);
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

//! What gaze and turns teach during Pac-Man play.
//!
//! For the particle filter a trial is a junction, and the features are the kinds of [`Target`]. A trial opens
//! with a prediction and closes at the next. Its chosen features are those that the exit leads towards, its
//! reward is any juice in between, and its looking is the seconds of steady gaze on each kind.

use filter::{Choice, Features, Filter, Trial};
use gaze::{DriftEstimate, Exclusions, Glimpse, Object, Scene};
use pacman::{ApproachEnd, Board, Maze, Tile};
use units::{GameTime, Point};

use super::play::Pose;
use crate::attention::{Parameters, RecentGaze, Target, TargetMap};

/// A glimpse older than this says nothing about the next window.
const RECENT_S: f64 = 0.6;
/// Bounds a trial's memory when no junction comes.
const MOST_LOOKS: usize = 512;
/// How strongly an energizer or a fruit explains gaze, where Pac-Man and a ghost have 1.
const PRIZE_WEIGHT: f64 = 0.3;
/// Bounds the objects that one glimpse is compared with.
const MOST_PRIZES: usize = 8;

#[derive(Clone)]
pub struct OpenTrial {
    pub approach: u64,
    /// The features that each exit would choose.
    pub features_by_exit: [Features; 4],
    pub chosen: Option<Features>,
    pub juice_drops: f64,
    /// Each glimpse that fell on a target, with that target's number.
    pub looks: Vec<(Glimpse, usize)>,
}

#[derive(Clone)]
pub struct Learner {
    pub filter: Filter,
    pub open: Option<OpenTrial>,
    /// The last glimpse during play, and where gaze on Pac-Man would have been.
    pub last_glimpse: Option<(Glimpse, Point)>,
}

impl Learner {
    pub fn new(seed: u64) -> Self {
        Self { filter: Filter::new(Target::COUNT, seed), open: None, last_glimpse: None }
    }

    pub fn is_whole(&self) -> bool {
        let mut looks = self.open.iter().flat_map(|open| &open.looks);
        self.filter.belief().len() == Target::COUNT && looks.all(|&(_, target)| target < Target::COUNT)
    }

    pub fn reseed(&mut self, seed: u64) {
        self.filter = Filter::new(Target::COUNT, seed);
    }

    pub fn open_trial(&mut self, approach: u64, features_by_exit: [Features; 4]) {
        self.open = Some(OpenTrial { approach, features_by_exit, chosen: None, juice_drops: 0.0, looks: Vec::new() });
    }

    /// Makes the open trial one whose turn will never be seen.
    pub fn miss_turn(&mut self) {
        const NO_APPROACH: u64 = u64::MAX;
        self.open_trial(NO_APPROACH, Default::default());
    }

    pub fn turn(&mut self, end: &ApproachEnd) {
        if let Some(open) = &mut self.open
            && open.approach == end.number
        {
            open.chosen = end.exit.map(|exit| open.features_by_exit[exit as usize]);
        }
    }

    pub fn reward(&mut self, drops: f64) {
        if let Some(open) = &mut self.open {
            open.juice_drops += drops;
        }
    }

    /// Counts a glimpse towards the open trial, and returns what was on the display, for the drift.
    pub fn take_glimpse(
        &mut self,
        glimpse: Glimpse,
        drift: &DriftEstimate,
        (tile, heading): Pose,
        board: &Board,
        maze: &Maze,
        parameters: &Parameters,
    ) -> Scene {
        let step = heading.map_or(Point::default(), |heading| heading.step().centre());
        // A player who watches Pac-Man looks a little ahead of him.
        let on_pacman = tile.centre() + step * parameters.drift.lead;
        self.last_glimpse = Some((glimpse, on_pacman));

        let gaze = drift.remove(glimpse.at);
        let targets = TargetMap::new(board, Tile::containing(on_pacman), maze.routes(tile), parameters.targets);
        if let Some(open) = &mut self.open
            && let Some(target) = targets.owner(Tile::containing(gaze))
            && open.looks.len() < MOST_LOOKS
        {
            open.looks.push((glimpse, target));
        }
        Scene::new(on_pacman, step, other_objects(board, gaze))
    }

    /// Drops the gaze that falls in an excluded span. What the filter has already learned stays.
    pub fn unlearn(&mut self, exclusions: &Exclusions) {
        let is_excluded = |glimpse: &Glimpse| exclusions.touch(glimpse.start, glimpse.end);
        self.last_glimpse.take_if(|(glimpse, _)| is_excluded(glimpse));
        if let Some(open) = &mut self.open {
            open.looks.retain(|(glimpse, _)| !is_excluded(glimpse));
        }
    }

    /// Gives the filter the open trial, if there is one, and returns it.
    pub fn close_trial(&mut self, parameters: &Parameters) -> Option<Trial> {
        let open = self.open.take()?;
        let mut looking = vec![0.0; Target::COUNT];
        for (glimpse, target) in open.looks {
            looking[target] += glimpse.seconds;
        }
        let choice = open.chosen.map(|chosen| Choice { chosen, rewarded: open.juice_drops > 0.0 });
        let trial = Trial { choice, looking };
        self.filter.update(&trial, &parameters.filter, &parameters.looking);
        Some(trial)
    }

    /// Where the player was looking just before `t`.
    pub fn recent_gaze(&self, t: GameTime, drift: &DriftEstimate) -> Option<RecentGaze> {
        let (glimpse, pacman) = self.last_glimpse?;
        let is_recent = (0.0..=RECENT_S).contains(&(t - glimpse.end));
        is_recent.then(|| RecentGaze { at: drift.remove(glimpse.at), pacman })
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
    let pellets = board.pellets.iter().map(|tile| tile.centre());
    if let Some(nearest) = pellets.min_by(|a, b| distance(a).total_cmp(&distance(b))) {
        objects.push(Object { at: nearest, log_weight: (PRIZE_WEIGHT / board.pellets.len() as f64).ln() });
    }
    objects
}

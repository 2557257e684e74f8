//! What a forecast is made from.

use gaze::DriftEstimate;
use pacman::{Board, Direction, Inference, Maze, Routes, Tile};
use units::Point;

use super::{Map, TargetMap, TargetRules};

/// All that is known one tile before a junction.
#[derive(Clone, Debug)]
pub struct Situation {
    pub board: Board,
    /// The board when Pac-Man came onto his last tile, which shows how the ghosts are moving.
    pub earlier: Board,
    pub junction: Tile,
    /// From Pac-Man to the junction.
    pub heading: Direction,
    /// The network's chance of each exit, in the order of [`Direction::ALL`].
    pub choice: [f64; 4],
    /// The network's attention to each patch.
    pub rollout: Map,
    /// The filter's belief in each kind of [`super::Target`].
    pub belief: Vec<f64>,
    pub recent: Option<RecentGaze>,
    pub drift: DriftEstimate,
}

/// Where the player last looked, with drift removed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RecentGaze {
    pub at: Point,
    /// Where gaze on Pac-Man would have been then.
    pub pacman: Point,
}

impl Situation {
    /// Puts another of the network's answers in the place of `choice` and `rollout`.
    pub fn take_inference(&mut self, inference: &Inference, maze: &Maze) {
        self.choice = inference.choice(maze, self.junction);
        self.rollout = Map::normalised(inference.rollout.to_vec());
    }

    /// What gaze in the window counts towards. Pac-Man is at the junction, on average, during it.
    pub fn targets(&self, routes: &Routes, target_rules: TargetRules) -> TargetMap {
        TargetMap::new(&self.board, self.junction, routes, target_rules)
    }
}

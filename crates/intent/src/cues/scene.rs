//! The board as seen from a junction.
//!
//! With s(o, e) the steps to object o by way of exit e, and γ the discount for each step:
//!
//! ```text
//! beyond(e)    = Σ γ^s(o, e)        over the objects to which e is a shortest way
//! reachable(e) = Σ γ^s(o, e)        over all of them
//! ```
//!
//! The eye sees through walls. With r(o) the distance in tiles, θ(o, e) the angle from the exit, and λ the reach:
//!
//! ```text
//! pull(e) = Σ exp(−r/λ)·cos θ
//! ```

use pacman::{Maze, Routes, Tile};

use super::{add, along_exits};
use crate::logit::Cue;

/// Stands for the steps by way of a wall, or to a place that cannot be reached or is as far as this.
const NO_WAY_STEPS: u16 = 127;
/// A smaller power is taken as 0, which keeps subnormal numbers, and their slow arithmetic, out of the sums.
const NEGLIGIBLE: f64 = 1e-20;

/// γ^s for each number of steps, and 0 for no way.
pub struct Discount([f32; NO_WAY_STEPS as usize + 1]);

impl Discount {
    pub const fn new(gamma: f64) -> Self {
        let mut powers = [0.0; NO_WAY_STEPS as usize + 1];
        let mut power = 1.0;
        let mut steps = 0;
        while steps < NO_WAY_STEPS as usize && power > NEGLIGIBLE {
            powers[steps] = power as f32;
            power *= gamma;
            steps += 1;
        }
        Self(powers)
    }

    pub fn after(&self, steps: u16) -> f32 {
        self.0[usize::from(steps.min(NO_WAY_STEPS))]
    }
}

/// The [`Discount`] of this γ, worked out when the program is compiled.
macro_rules! gamma {
    ($gamma:literal) => {
        &const { $crate::cues::scene::Discount::new($gamma) }
    };
}
pub(super) use gamma;

/// An object, as seen from the junction.
#[derive(Clone, Copy)]
pub struct Seen {
    pub tile: Tile,
    /// s
    pub steps: [u16; 4],
    pub fewest_steps: u16,
    /// r
    distance_tiles: f32,
    /// cos θ
    cosine: Cue,
}

impl Seen {
    /// 1 for each exit that is a shortest way to it.
    pub fn shortest_ways(&self) -> Cue {
        self.steps.map(|steps| f32::from(steps == self.fewest_steps && steps != NO_WAY_STEPS))
    }
}

pub struct View<'a> {
    junction: Tile,
    /// From the first tile of each exit.
    routes: [Option<&'a Routes>; 4],
}

impl<'a> View<'a> {
    pub fn new(maze: &'a Maze, junction: Tile) -> Self {
        let mut routes = [None; 4];
        for (exit, next) in maze.exits(junction) {
            routes[exit as usize] = Some(maze.routes(next));
        }
        Self { junction, routes }
    }

    pub fn see(&self, tile: Tile) -> Seen {
        let by_way_of = |routes: Option<&Routes>| Some(routes?.steps(tile)? + 1);
        let steps = self.routes.map(|routes| by_way_of(routes).map_or(NO_WAY_STEPS, |steps| steps.min(NO_WAY_STEPS)));
        let offset = tile.centre() - self.junction.centre();
        let distance_tiles = offset.length_squared().sqrt() as f32;
        Seen {
            tile,
            steps,
            fewest_steps: steps.into_iter().fold(NO_WAY_STEPS, u16::min),
            distance_tiles,
            cosine: along_exits(offset).map(|tiles| tiles / distance_tiles.max(1.0)),
        }
    }
}

pub fn beyond(objects: &[Seen], gamma: &Discount) -> Cue {
    let mut total = [0.0; 4];
    for object in objects {
        add(&mut total, object.shortest_ways(), gamma.after(object.fewest_steps));
    }
    total
}

pub fn reachable(objects: &[Seen], gamma: &Discount) -> Cue {
    let mut total = [0.0; 4];
    for object in objects {
        add(&mut total, object.steps.map(|steps| gamma.after(steps)), 1.0);
    }
    total
}

pub fn pull(objects: &[Seen], reach_tiles: f32) -> Cue {
    pull_and_nearness(objects, reach_tiles).0
}

/// pull(e) / Σ exp(−r/λ), which is the same for one object as for many in its place.
pub fn mean_pull(objects: &[Seen], reach_tiles: f32) -> Cue {
    let (pull, nearness) = pull_and_nearness(objects, reach_tiles);
    pull.map(|pull| pull / (nearness + 1e-6))
}

fn pull_and_nearness(objects: &[Seen], reach_tiles: f32) -> (Cue, f32) {
    let mut pull = [0.0; 4];
    let mut total_nearness = 0.0;
    for object in objects {
        let nearness = (-object.distance_tiles / reach_tiles).exp();
        add(&mut pull, object.cosine, nearness);
        total_nearness += nearness;
    }
    (pull, total_nearness)
}

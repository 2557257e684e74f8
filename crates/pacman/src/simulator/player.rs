//! The simulated player: it takes the way with the most juice and the least danger, with some noise.
//!
//! On each tile it scores every exit, and takes the best. An object counts for an exit only if a shortest
//! way to it starts there, and counts for less with each of the s steps of that way.
//!
//! ```text
//! food   = Σ 0.75^s                              over pellets, energizers and the fruit
//! fruit  = 0.2·drops·0.85^s                      drops is the fruit's juice
//! ghosts = Σ_scared 4·0.85^s − Σ_normal 20·0.6^s
//!
//! worth  = ln(food + fruit + 10⁻⁶) + ghosts − 2·[the exit turns back]
//! score  = worth + Uniform(0, 1)
//! ```
//!
//! The logarithm keeps distant food worth walking to when none is near. Flashing and beaten ghosts are
//! ignored. The weights are this player's tastes, and are not amounts of juice: `juice.rs` has those.

use rand::prelude::*;
use rand_pcg::Pcg64;

use crate::{Board, Direction, GhostMode, Maze, Routes, Tile};

const FOOD_DISCOUNT: f64 = 0.75;
/// For the fruit and scared ghosts, which are worth a longer walk.
const PRIZE_DISCOUNT: f64 = 0.85;
const DANGER_DISCOUNT: f64 = 0.6;

const FRUIT_WEIGHT_PER_DROP: f64 = 0.2;
const SCARED_GHOST_WEIGHT: f64 = 4.0;
const NORMAL_GHOST_WEIGHT: f64 = -20.0;
const TURNING_BACK_COST: f64 = 2.0;
/// Keeps the logarithm finite for an exit that leads to no food.
const FOOD_FLOOR: f64 = 1e-6;

/// Pac-Man's next step, or `None` if he is walled in.
pub fn steer(maze: &Maze, board: &Board, heading: Direction, rng: &mut Pcg64) -> Option<(Direction, Tile)> {
    let routes = maze.routes(board.pacman);
    let mut best_step = None;
    let mut best_score = f64::NEG_INFINITY;
    for (exit, next) in maze.exits(board.pacman) {
        let score = worth(exit, board, routes, heading) + rng.random::<f64>();
        if score >= best_score {
            best_score = score;
            best_step = Some((exit, next));
        }
    }
    best_step
}

fn worth(exit: Direction, board: &Board, routes: &Routes, heading: Direction) -> f64 {
    let nearness = |tile: Tile, discount: f64| match routes.steps(tile) {
        Some(steps) if routes.leads(exit, tile) => discount.powi(i32::from(steps)),
        _ => 0.0,
    };

    let food: f64 = board.food().map(|tile| nearness(tile, FOOD_DISCOUNT)).sum();
    let fruit = match board.fruit {
        Some(fruit) => FRUIT_WEIGHT_PER_DROP * fruit.kind.juice_drops() * nearness(fruit.tile, PRIZE_DISCOUNT),
        None => 0.0,
    };
    let mut ghosts = 0.0;
    for ghost in board.ghosts.iter().flatten() {
        ghosts += match ghost.mode {
            GhostMode::Normal => NORMAL_GHOST_WEIGHT * nearness(ghost.tile, DANGER_DISCOUNT),
            GhostMode::Scared => SCARED_GHOST_WEIGHT * nearness(ghost.tile, PRIZE_DISCOUNT),
            GhostMode::Flashing | GhostMode::Beaten => 0.0,
        };
    }
    let turning_cost = if exit == heading.opposite() { TURNING_BACK_COST } else { 0.0 };

    (food + fruit + FOOD_FLOOR).ln() + ghosts - turning_cost
}

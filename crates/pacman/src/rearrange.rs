//! Made-up junction approaches for a teacher to label: real boards with the actors moved around.
//!
//! A real approach may be mirrored. Then its food is stirred, Pac-Man is put on a path into some
//! junction, and most ghosts are moved. The order of the random draws is part of what a seed gives.

use rand::prelude::*;

use crate::{Board, Direction, Fruit, FruitKind, Ghost, GhostMode, Maze, Tile};

const MIRROR_CHANCE: f64 = 0.5;
/// Pac-Man often stays where he was, since what lies ahead of a real player is not random.
const KEEP_PATH_CHANCE: f64 = 0.5;

const KEEP_PELLET_CHANCE: f64 = 0.93;
const KEEP_FRUIT_CHANCE: f64 = 0.7;
const MOVE_ENERGIZER_CHANCE: f64 = 0.5;
const NEW_FRUIT_CHANCE: f64 = 0.15;
/// A pellet is nudged by fewer steps than this.
const NUDGE_LIMIT_STEPS: i32 = 3;

const MOVE_GHOST_CHANCE: f64 = 0.7;
/// A moved ghost is within one of these distances of the junction, each as likely as the others.
const GHOST_REACHES_STEPS: [u16; 4] = [6, 12, 20, 60];
/// Edible ghosts are slow, so most are on the same tile in both boards.
const EDIBLE_GHOST_STILL_CHANCE: f64 = 0.7;
const NORMAL_GHOST_NEARING_CHANCE: f64 = 0.6;

pub struct Rearranged {
    /// The board with Pac-Man next to the junction.
    pub near: Board,
    /// The board one tile before that.
    pub earlier: Board,
    pub junction: Tile,
    pub heading: Direction,
}

/// Pac-Man's last two tiles before a junction, and his step onto it.
struct Path {
    earlier: Tile,
    near: Tile,
    junction: Tile,
    heading: Direction,
}

/// Makes an approach in `maze` from the two boards of a real one, which may come from another maze.
pub fn rearrange(maze: &Maze, near: &Board, earlier: &Board, rng: &mut impl Rng) -> Option<Rearranged> {
    let is_mirrored = rng.random_bool(MIRROR_CHANCE);
    let reflect = |tile: Tile| if is_mirrored { tile.mirrored() } else { tile };
    let mut board = near.moved(reflect);
    let real_earlier = earlier.moved(reflect);
    stir_food(maze, &mut board, rng);

    let path = match real_path(maze, real_earlier.pacman, board.pacman) {
        Some(path) if rng.random_bool(KEEP_PATH_CHANCE) => path,
        _ => random_path(maze, &board, rng)?,
    };

    let mut earlier_ghosts = real_earlier.ghosts;
    for (ghost, earlier_ghost) in board.ghosts.iter_mut().zip(&mut earlier_ghosts) {
        let Some(ghost) = ghost else { continue };
        if maze.is_wall(ghost.tile) || rng.random_bool(MOVE_GHOST_CHANCE) {
            ghost.tile = random_ghost_tile(maze, path.junction, rng)?;
            let tile = earlier_ghost_tile(maze, *ghost, path.junction, rng)?;
            *earlier_ghost = Some(Ghost { tile, mode: ghost.mode });
        }
    }

    board.eat(path.earlier);
    let earlier = Board { pacman: path.earlier, ghosts: earlier_ghosts, ..board.clone() };
    board.eat(path.near);
    board.pacman = path.near;
    Some(Rearranged { near: board, earlier, junction: path.junction, heading: path.heading })
}

/// Nudges pellets along their corridors and replaces the rarer items, so that no board comes twice.
fn stir_food(maze: &Maze, board: &mut Board, rng: &mut impl Rng) {
    let Board { pellets, energizers, fruit, .. } = board;

    // Food from another maze may be inside a wall of this one.
    pellets.retain(|&tile| maze.is_corridor(tile) && rng.random_bool(KEEP_PELLET_CHANCE));
    energizers.retain(|&tile| maze.is_corridor(tile));
    *fruit = fruit.filter(|fruit| maze.is_corridor(fruit.tile) && rng.random_bool(KEEP_FRUIT_CHANCE));

    for pellet in pellets.iter_mut() {
        let steps = rng.random_range(0..NUDGE_LIMIT_STEPS);
        for _ in 0..steps {
            if let Some((_, next)) = maze.exits(*pellet).choose(rng) {
                *pellet = next;
            }
        }
    }
    for energizer in energizers.iter_mut() {
        if let Some(pellet) = pellets.choose_mut(rng)
            && rng.random_bool(MOVE_ENERGIZER_CHANCE)
        {
            std::mem::swap(energizer, pellet);
        }
    }
    if let Some(&tile) = pellets.choose(rng)
        && rng.random_bool(NEW_FRUIT_CHANCE)
    {
        *fruit = FruitKind::ALL.choose(rng).map(|&kind| Fruit { tile, kind });
    }

    // No pellet may lie under an energizer or the fruit.
    let fruit_tile = fruit.map(|fruit| fruit.tile);
    pellets.retain(|&tile| !energizers.contains(&tile) && Some(tile) != fruit_tile);
}

/// The real player's path, if it leads into a junction in this maze too.
fn real_path(maze: &Maze, earlier: Tile, near: Tile) -> Option<Path> {
    if !maze.is_corridor(earlier) {
        return None;
    }
    let (heading, junction) = maze.exits(near).find(|&(_, next)| next != earlier && maze.is_junction(next))?;
    Some(Path { earlier, near, junction, heading })
}

/// A path into a random junction. Junctions near food are likelier: the nearest of one or two is taken.
fn random_path(maze: &Maze, board: &Board, rng: &mut impl Rng) -> Option<Path> {
    let steps_to_food = |&junction: &Tile| {
        let routes = maze.routes(junction);
        board.food().filter_map(|tile| routes.steps(tile)).min()
    };
    let junctions: Vec<Tile> = maze.junctions().collect();
    let draws = rng.random_range(1..=2);
    let candidates = (0..draws).filter_map(|_| junctions.choose(rng).copied());
    let junction = candidates.min_by_key(steps_to_food)?;

    let (outwards, near) = maze.exits(junction).choose(rng)?;
    let (_, earlier) = maze.exits(near).filter(|&(_, tile)| tile != junction).choose(rng)?;
    Some(Path { earlier, near, junction, heading: outwards.opposite() })
}

/// A new place for a ghost, more often than not somewhere near the junction.
fn random_ghost_tile(maze: &Maze, junction: Tile, rng: &mut impl Rng) -> Option<Tile> {
    let routes = maze.routes(junction);
    let reach_steps = *GHOST_REACHES_STEPS.choose(rng)?;
    let is_within_reach = |&tile: &Tile| routes.steps(tile).is_some_and(|steps| (1..=reach_steps).contains(&steps));
    Tile::all().filter(is_within_reach).choose(rng)
}

/// Where a moved ghost was a step before.
fn earlier_ghost_tile(maze: &Maze, ghost: Ghost, junction: Tile, rng: &mut impl Rng) -> Option<Tile> {
    if ghost.mode.is_edible() && rng.random_bool(EDIBLE_GHOST_STILL_CHANCE) {
        return Some(ghost.tile);
    }
    let neighbours = maze.openings(ghost.tile).map(|(_, tile)| tile);
    if ghost.mode == GhostMode::Normal && rng.random_bool(NORMAL_GHOST_NEARING_CHANCE) {
        let routes = maze.routes(junction);
        return neighbours.max_by_key(|&tile| routes.steps(tile));
    }
    neighbours.choose(rng)
}

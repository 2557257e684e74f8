//! How the simulated ghosts move.
//!
//! A normal ghost takes the exit that is nearest to its goal in a straight line, and an edible one takes
//! a random exit. Neither turns back unless it must. A beaten ghost takes the shortest way home, where it
//! turns normal again.

use rand::prelude::*;
use rand_pcg::Pcg64;

use super::{nearest_tile, squared_distance};
use crate::{Direction, Ghost, GhostMode, Maze, Tile};

const HOME: Tile = Tile::new(13, 15);
const STARTS: [Tile; 2] = [HOME, Tile::new(14, 16)];
const HOUSE_DOOR: Tile = Tile::new(13, 12);
/// No ghost starts fewer steps than this from Pac-Man, as one would in a maze with no ghost house.
const HEAD_START_STEPS: u16 = 4;

/// Ghost 2 is shy: it heads for a corner when it is close to Pac-Man.
const SHY_GHOST_INDEX: usize = 1;
const SHY_WITHIN_TILES: i32 = 8;
const SHY_CORNER: Tile = Tile::new(0, 31);

/// A scared ghost flashes for this long before it turns normal.
const FLASHING_FRAMES: u32 = 140;

const TUNNEL_ROW: i16 = 15;
const COLUMNS_BETWEEN_TUNNELS: std::ops::Range<i16> = 5..23;

const FULL_PX_PER_FRAME: f64 = 1.0;
const SLOWED_PX_PER_FRAME: f64 = 0.5;
const EDIBLE_PX_PER_FRAME: f64 = 5.0 / 16.0;

/// The ghosts at the start of a trial. They are `None` in a maze too small for a ghost.
pub fn at_start(maze: &Maze, pacman: Tile) -> [Option<Ghost>; 2] {
    let routes = maze.routes(pacman);
    let is_far = |tile| routes.steps(tile).is_none_or(|steps| steps >= HEAD_START_STEPS);
    let can_start_on = |tile| !maze.is_wall(tile) && is_far(tile);
    STARTS.map(|wanted| {
        let tile = nearest_tile(wanted, can_start_on)?;
        Some(Ghost { tile, mode: GhostMode::Normal })
    })
}

pub fn next_mode(maze: &Maze, ghost: Ghost, scared_frames_left: u32) -> GhostMode {
    match ghost.mode {
        GhostMode::Beaten if is_home(maze, ghost.tile) => GhostMode::Normal,
        GhostMode::Scared | GhostMode::Flashing if scared_frames_left == 0 => GhostMode::Normal,
        GhostMode::Scared if scared_frames_left <= FLASHING_FRAMES => GhostMode::Flashing,
        unchanged => unchanged,
    }
}

/// A ghost with no way home counts as home, or it would stay beaten for good.
fn is_home(maze: &Maze, tile: Tile) -> bool {
    maze.routes(HOME).steps(tile).is_none_or(|steps| steps <= 1)
}

pub fn px_per_frame(maze: &Maze, ghost: Ghost) -> f64 {
    let is_in_tunnel = ghost.tile.y == TUNNEL_ROW && !COLUMNS_BETWEEN_TUNNELS.contains(&ghost.tile.x);
    match ghost.mode {
        GhostMode::Scared | GhostMode::Flashing => EDIBLE_PX_PER_FRAME,
        GhostMode::Normal if is_in_tunnel || maze.is_house(ghost.tile) => SLOWED_PX_PER_FRAME,
        GhostMode::Normal | GhostMode::Beaten => FULL_PX_PER_FRAME,
    }
}

/// Where the ghost of this index heads from `tile`, if it is normal.
pub fn goal(index: usize, tile: Tile, pacman: Tile) -> Tile {
    let is_close = squared_distance(tile, pacman) < SHY_WITHIN_TILES.pow(2);
    if index == SHY_GHOST_INDEX && is_close { SHY_CORNER } else { pacman }
}

/// The ghost's next step, or `None` if it is walled in.
pub fn steer(maze: &Maze, ghost: Ghost, heading: Direction, goal: Tile, rng: &mut Pcg64) -> Option<(Direction, Tile)> {
    let onward = maze.exits(ghost.tile).filter(|&(direction, _)| direction != heading.opposite());
    let step = if ghost.mode == GhostMode::Beaten {
        step_towards(maze, ghost.tile, HOME)
    } else if maze.is_house(ghost.tile) {
        step_towards(maze, ghost.tile, HOUSE_DOOR)
    } else if ghost.mode.is_edible() {
        onward.choose(rng)
    } else {
        onward.min_by_key(|&(_, next)| squared_distance(next, goal))
    };
    // In a dead end, the only step is back.
    step.or_else(|| maze.openings(ghost.tile).next())
}

/// A step along the shortest way.
fn step_towards(maze: &Maze, from: Tile, to: Tile) -> Option<(Direction, Tile)> {
    let routes = maze.routes(to);
    maze.openings(from).min_by_key(|&(_, next)| routes.steps(next))
}

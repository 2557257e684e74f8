//! Made-up junction approaches for a teacher to label: real boards with the actors moved around.

use rand::prelude::*;

use super::{Board, Direction, Fruit, FruitKind, Ghost, GhostMode, Maze, Tile};

pub struct Rearranged {
    pub near: Board,
    pub earlier: Board,
    pub junction: Tile,
    pub heading: Direction,
}

/// Makes an approach in `maze` from the two boards of a real one, which may come from another maze.
pub fn rearrange(maze: &Maze, near: &Board, earlier: &Board, rng: &mut impl Rng) -> Option<Rearranged> {
    let mirror = rng.random_bool(0.5);
    let place = |tile: Tile| if mirror { tile.mirrored() } else { tile };
    let (mut board, was) = (near.moved(place), earlier.moved(place));
    stir_food(maze, &mut board, rng);

    // Half of the time he stays where he was, since what lies ahead of a real player is not random.
    let kept = maze.exits(board.pacman).find(|&(_, next)| next != was.pacman && maze.is_junction(next));
    let (path, heading) = match kept.filter(|_| maze.is_corridor(was.pacman) && rng.random_bool(0.5)) {
        Some((heading, junction)) => ([was.pacman, board.pacman, junction], heading),
        None => random_path(maze, &board, rng)?,
    };
    let mut ghosts_before = was.ghosts;
    for (ghost, before) in board.ghosts.iter_mut().zip(&mut ghosts_before) {
        if let Some(ghost) = ghost.as_mut().filter(|ghost| maze.is_wall(ghost.tile) || rng.random_bool(0.7)) {
            *before = Some(Ghost { tile: move_ghost(maze, ghost, path[2], rng)?, ..*ghost });
        }
    }
    board.eat(path[0]);
    let earlier = Board { pacman: path[0], ghosts: ghosts_before, ..board.clone() };
    board.eat(path[1]);
    board.pacman = path[1];
    Some(Rearranged { near: board, earlier, junction: path[2], heading })
}

/// Nudges pellets along their corridors and replaces the rarer items, so that no board comes twice.
fn stir_food(maze: &Maze, board: &mut Board, rng: &mut impl Rng) {
    board.pellets.retain(|&tile| maze.is_corridor(tile) && rng.random_bool(0.93));
    board.energizers.retain(|&tile| maze.is_corridor(tile));
    board.fruit = board.fruit.filter(|fruit| maze.is_corridor(fruit.tile) && rng.random_bool(0.7));
    for pellet in &mut board.pellets {
        for _ in 0..rng.random_range(0..3) {
            *pellet = maze.exits(*pellet).choose(rng).map_or(*pellet, |exit| exit.1);
        }
    }
    for energizer in &mut board.energizers {
        if let Some(pellet) = board.pellets.choose_mut(rng).filter(|_| rng.random_bool(0.5)) {
            std::mem::swap(energizer, pellet);
        }
    }
    if let Some(&tile) = board.pellets.choose(rng).filter(|_| rng.random_bool(0.15)) {
        board.fruit = FruitKind::ALL.choose(rng).map(|&kind| Fruit { tile, kind });
    }
    board
        .pellets
        .retain(|tile| !board.energizers.contains(tile) && board.fruit.is_none_or(|fruit| fruit.tile != *tile));
}

/// Two tiles that lead into a junction, then the junction. Junctions near food are likelier.
fn random_path(maze: &Maze, board: &Board, rng: &mut impl Rng) -> Option<([Tile; 3], Direction)> {
    let junctions: Vec<Tile> = maze.junctions().collect();
    let to_food = |&junction: &Tile| board.food().filter_map(|tile| maze.routes(junction).steps(tile)).min();
    let tries = rng.random_range(1..=2);
    let junction = (0..tries).filter_map(|_| junctions.choose(rng).copied()).min_by_key(to_food)?;
    let (out, near) = maze.exits(junction).choose(rng)?;
    let (_, earlier) = maze.exits(near).filter(|&(_, tile)| tile != junction).choose(rng)?;
    Some(([earlier, near, junction], out.opposite()))
}

/// Moves a ghost, more often than not to somewhere near the junction, and returns its tile a step before.
fn move_ghost(maze: &Maze, ghost: &mut Ghost, junction: Tile, rng: &mut impl Rng) -> Option<Tile> {
    let routes = maze.routes(junction);
    let reach = *[6, 12, 20, 60].choose(rng)?;
    let within = |&tile: &Tile| routes.steps(tile).is_some_and(|steps| (1..=reach).contains(&steps));
    ghost.tile = Tile::all().filter(within).choose(rng)?;
    let neighbours = maze.openings(ghost.tile).map(|(_, tile)| tile);
    match ghost.mode {
        mode if mode.is_edible() && rng.random_bool(0.7) => Some(ghost.tile),
        GhostMode::Normal if rng.random_bool(0.6) => neighbours.max_by_key(|&tile| routes.steps(tile)),
        _ => neighbours.choose(rng),
    }
}

//! The cues from which a player's habits are learned: what lies beyond each exit, and how he has moved lately.
//!
//! The board is taken as he will find it, with the food on his way to the junction eaten. [`super::scene`] defines
//! `beyond`, `reachable` and `pull`. Most come at several discounts, so that a player's own reach can be learned.

use pacman::{Board, Direction, GhostMode, HEIGHT, Maze, TILES, Tile};

use super::scene::{Discount, Seen, View, beyond, gamma, mean_pull, pull, reachable};
use super::{Bearings, along_exits, each_exit, only, product, scaled};
use crate::ahead::Ahead;
use crate::logit::{Cue, Exits};
use crate::trail::Trail;

pub const COUNT: usize = 59;
/// The first this many are of direction alone, in which players can differ most.
pub const OF_DIRECTION: usize = 11;

/// Food that is farther than this, or absent, counts as this far.
const FARTHEST_FOOD_STEPS: u16 = 60;
/// How far back his drift across the maze is measured, and how far ahead a route is planned.
const MOMENTUM_STEPS: usize = 10;
const PLANNED_STEPS: usize = 12;
const PLAN_DISCOUNT: f32 = 0.9;
/// The memory of having been down an exit fades over this many steps.
const VISIT_MEMORY_STEPS: f32 = 30.0;

pub fn cues(maze: &Maze, board: &Board, ahead: &Ahead, trail: &Trail) -> Vec<Cue> {
    let objects = Objects::new(maze, board, ahead, trail);
    let food = Food::new(&objects, ahead.exits);
    let bearings = Bearings::of(ahead);
    let mut cues = Vec::with_capacity(COUNT);
    cues.extend(of_direction(ahead, &bearings, trail));
    cues.extend(of_food(&objects, &food));
    cues.extend(of_ghosts(&objects, &food));
    cues.extend(of_turning_back(&objects, &food, bearings.back));
    cues.extend(on_screen(&objects));
    cues.extend(of_corridors(maze, ahead, &objects));
    cues.extend(of_visits(maze, ahead, &bearings, trail));
    cues.extend(of_momentum(ahead, &bearings, &objects, trail));
    cues.extend(of_plans(maze, ahead, &objects));
    cues
}

#[derive(Default)]
struct Objects {
    pellets: Vec<Seen>,
    energizers: Vec<Seen>,
    fruit: Vec<Seen>,
    fruit_drops: f32,
    /// All three.
    food: Vec<Seen>,
    /// For each tile, whether it has any.
    has_food: Vec<bool>,
    eats_on_the_way: bool,
    /// Ghost 1 and ghost 2, each while it can kill.
    hunters: [Vec<Seen>; 2],
    /// Those of them whose last step was towards the junction.
    closing: Vec<Seen>,
    scared: Vec<Seen>,
    flashing: Vec<Seen>,
    beaten: Vec<Seen>,
}

impl Objects {
    fn new(maze: &Maze, board: &Board, ahead: &Ahead, trail: &Trail) -> Self {
        let view = View::new(maze, ahead.junction);
        let uneaten = |tiles: &[Tile]| -> Vec<Seen> {
            // Neither a list's order nor a tile that it has twice changes a cue.
            let mut tiles = tiles.to_vec();
            tiles.sort_unstable_by_key(|tile| (tile.y, tile.x));
            tiles.dedup();
            let stays = |tile: &Tile| *tile != board.pacman && !ahead.passes(*tile);
            tiles.into_iter().filter(stays).map(|tile| view.see(tile)).collect()
        };
        let mut objects = Self {
            pellets: uneaten(&board.pellets),
            energizers: uneaten(&board.energizers),
            fruit: uneaten(board.fruit.map(|fruit| fruit.tile).as_slice()),
            fruit_drops: board.fruit.map_or(0.0, |fruit| fruit.kind.juice_drops() as f32),
            eats_on_the_way: board.food().any(|tile| ahead.passes(tile)),
            ..Self::default()
        };
        objects.food = [&objects.pellets[..], &objects.energizers, &objects.fruit].concat();
        objects.has_food = vec![false; TILES];
        for index in objects.food.iter().filter_map(|food| food.tile.index()) {
            objects.has_food[index] = true;
        }

        let will_scare = board.energizers.iter().any(|&tile| ahead.passes(tile));
        let routes = maze.routes(ahead.junction);
        for (slot, ghost) in board.ghosts.iter().enumerate() {
            let Some(ghost) = ghost else { continue };
            let seen = view.see(ghost.tile);
            match ghost.mode {
                GhostMode::Beaten => objects.beaten.push(seen),
                GhostMode::Scared => objects.scared.push(seen),
                _ if will_scare => objects.scared.push(seen),
                GhostMode::Flashing => objects.flashing.push(seen),
                GhostMode::Normal => {
                    objects.hunters[slot].push(seen);
                    if trail.ghosts[slot].is_some_and(|[now, before]| routes.steps(now) < routes.steps(before)) {
                        objects.closing.push(seen);
                    }
                }
            }
        }
        objects
    }

    fn food_on(&self, tile: Tile) -> f32 {
        f32::from(tile.index().is_some_and(|index| self.has_food[index]))
    }
}

/// The measures of food that several cues share.
struct Food {
    exits: Exits,
    near_pellets: Cue,
    steps_to_nearest: [u16; 4],
    nearest: Cue,
}

impl Food {
    fn new(objects: &Objects, exits: Exits) -> Self {
        let fewest = |exit: usize| objects.food.iter().map(|food| food.steps[exit]).fold(FARTHEST_FOOD_STEPS, u16::min);
        let steps_to_nearest: [u16; 4] = std::array::from_fn(fewest);
        Self {
            exits,
            near_pellets: beyond(&objects.pellets, gamma!(0.7)).map(f32::ln_1p),
            steps_to_nearest,
            nearest: steps_to_nearest.map(|steps| gamma!(0.8).after(steps)),
        }
    }
}

fn of_direction(ahead: &Ahead, bearings: &Bearings, trail: &Trail) -> [Cue; OF_DIRECTION] {
    let to_his_left = only(ahead.heading.map(Direction::to_the_left));
    let to_his_right = only(ahead.heading.map(|heading| heading.to_the_left().opposite()));
    let [up, down, left, right] = Direction::ALL.map(|direction| only(Some(direction)));
    // −½ at the top of the maze, and ½ at the bottom.
    let depth = f32::from(ahead.junction.y) / HEIGHT as f32 - 0.5;
    let up_when_low = each_exit(|exit| depth * (up[exit] - down[exit]));
    let as_last_exit = only(trail.last_turn.map(|[_, exit]| exit));
    let as_last_turn = match trail.last_turn {
        Some([heading, exit]) if exit == heading => bearings.straight,
        Some([heading, exit]) if exit == heading.opposite() => bearings.back,
        Some([heading, exit]) if exit == heading.to_the_left() => to_his_left,
        Some(_) => to_his_right,
        None => [0.0; 4],
    };
    let Bearings { straight, back, .. } = *bearings;
    [straight, back, to_his_left, to_his_right, up, down, left, right, up_when_low, as_last_exit, as_last_turn]
}

fn of_food(objects: &Objects, food: &Food) -> [Cue; 13] {
    let pellets = |gamma: &Discount| beyond(&objects.pellets, gamma).map(f32::ln_1p);
    let share = |gamma: &Discount| {
        let reached = reachable(&objects.food, gamma);
        let amounts = each_exit(|exit| if food.exits[exit] { reached[exit] + 1e-9 } else { 0.0 });
        scaled(amounts, amounts.iter().sum::<f32>().recip())
    };
    let fewest_steps = food.steps_to_nearest.into_iter().fold(FARTHEST_FOOD_STEPS, u16::min);
    let shortness_of_detour = food.steps_to_nearest.map(|steps| gamma!(0.7).after(steps - fewest_steps));
    let log_steps_to_nearest = food.steps_to_nearest.map(|steps| f32::from(steps).ln_1p() / 2.0);
    [
        pellets(gamma!(0.5)),
        food.near_pellets,
        pellets(gamma!(0.85)),
        pellets(gamma!(0.95)),
        share(gamma!(0.5)),
        share(gamma!(0.85)),
        food.nearest,
        shortness_of_detour,
        log_steps_to_nearest,
        beyond(&objects.energizers, gamma!(0.7)),
        beyond(&objects.energizers, gamma!(0.9)),
        beyond(&objects.fruit, gamma!(0.8)),
        scaled(beyond(&objects.fruit, gamma!(0.92)), objects.fruit_drops / 10.0),
    ]
}

fn of_ghosts(objects: &Objects, food: &Food) -> [Cue; 13] {
    // Food may have another worth while there is a ghost to hunt.
    let is_hunting = f32::from(!objects.scared.is_empty() || !objects.flashing.is_empty());
    [
        reachable(&objects.hunters[0], gamma!(0.7)),
        reachable(&objects.hunters[0], gamma!(0.88)),
        reachable(&objects.hunters[1], gamma!(0.7)),
        reachable(&objects.hunters[1], gamma!(0.88)),
        beyond(&objects.closing, gamma!(0.7)),
        beyond(&objects.closing, gamma!(0.88)),
        beyond(&objects.scared, gamma!(0.75)),
        beyond(&objects.scared, gamma!(0.9)),
        beyond(&objects.scared, gamma!(0.97)),
        beyond(&objects.flashing, gamma!(0.85)),
        beyond(&objects.beaten, gamma!(0.85)),
        scaled(beyond(&objects.energizers, gamma!(0.8)), is_hunting),
        scaled(food.near_pellets, is_hunting),
    ]
}

/// It may take a stronger reason to turn back than to go on.
fn of_turning_back(objects: &Objects, food: &Food, back: Cue) -> [Cue; 4] {
    let greatest_threat = reachable(&objects.hunters.concat(), gamma!(0.7)).into_iter().fold(0.0, f32::max);
    [
        product(back, food.near_pellets),
        product(back, food.nearest),
        scaled(back, greatest_threat),
        product(back, beyond(&objects.scared, gamma!(0.75))),
    ]
}

fn on_screen(objects: &Objects) -> [Cue; 6] {
    [
        mean_pull(&objects.food, 3.0),
        mean_pull(&objects.food, 30.0),
        pull(&objects.hunters.concat(), 6.0),
        pull(&objects.scared, 10.0),
        pull(&objects.energizers, 8.0),
        pull(&objects.fruit, 10.0),
    ]
}

/// Each exit's corridor, as far as the next junction.
fn of_corridors(maze: &Maze, ahead: &Ahead, objects: &Objects) -> [Cue; 4] {
    let mut length = [0.0; 4];
    let mut food_count = [0.0; 4];
    for exit in Direction::ALL {
        for (_, tile) in maze.corridor(ahead.junction, exit).take(usize::from(FARTHEST_FOOD_STEPS)) {
            length[exit as usize] += 0.1;
            food_count[exit as usize] += objects.food_on(tile);
        }
    }
    let is_empty = food_count.map(|count| f32::from(count == 0.0));
    [is_empty, food_count.map(f32::ln_1p), length, product(is_empty, length)]
}

/// Whether he has been down each exit of late, other than the one that he comes by.
fn of_visits(maze: &Maze, ahead: &Ahead, bearings: &Bearings, trail: &Trail) -> [Cue; 2] {
    let mut was_visited = [0.0; 4];
    let mut recency = [0.0; 4];
    for (exit, next) in maze.exits(ahead.junction).filter(|&(exit, _)| bearings.back[exit as usize] == 0.0) {
        if let Some(steps_ago) = trail.tiles.iter().position(|&tile| tile == next) {
            was_visited[exit as usize] = 1.0;
            recency[exit as usize] = (-(steps_ago as f32) / VISIT_MEMORY_STEPS).exp();
        }
    }
    [was_visited, recency]
}

/// A player who is on the way somewhere, or is eating a row of pellets, tends to go on. The network cannot see that.
fn of_momentum(ahead: &Ahead, bearings: &Bearings, objects: &Objects, trail: &Trail) -> [Cue; 4] {
    let oldest = trail.tiles.iter().take(MOMENTUM_STEPS).next_back().unwrap_or(&ahead.junction);
    let moved = ahead.junction.centre() - oldest.centre();
    // A way through the tunnel looks like a leap across the maze, and counts for nothing.
    let is_walk = moved.length() <= (MOMENTUM_STEPS + ahead.way.len()) as f64;
    let drift = scaled(along_exits(moved), f32::from(is_walk) / (MOMENTUM_STEPS + ahead.way.len()) as f32);

    let has_just_eaten = trail.steps_since_eating.is_some_and(|steps| steps <= 1);
    let is_eating = f32::from(has_just_eaten || objects.eats_on_the_way);
    let is_new_life = f32::from(trail.tiles.len() < MOMENTUM_STEPS);
    [
        drift,
        scaled(bearings.straight, is_eating),
        scaled(bearings.back, is_eating),
        scaled(bearings.straight, is_new_life),
    ]
}

/// The most food that one route by each exit can gather. Sums such as `beyond` count food that no one route reaches.
fn of_plans(maze: &Maze, ahead: &Ahead, objects: &Objects) -> [Cue; 2] {
    let mut gathered = [0.0; 4];
    for (exit, next) in maze.exits(ahead.junction) {
        gathered[exit as usize] = best_route(maze, objects, exit, next, PLANNED_STEPS);
    }
    let most = gathered.into_iter().fold(0.0, f32::max);
    [gathered.map(f32::ln_1p), gathered.map(|food| f32::from(food > 0.0 && food == most))]
}

/// Discounted food on the best route of `steps` that starts by coming onto `tile`, and never turns back.
fn best_route(maze: &Maze, objects: &Objects, came_by: Direction, tile: Tile, steps: usize) -> f32 {
    if steps == 0 {
        return 0.0;
    }
    let onward = maze.exits(tile).filter(|&(direction, _)| direction != came_by.opposite());
    let routes = onward.map(|(direction, next)| best_route(maze, objects, direction, next, steps - 1));
    objects.food_on(tile) + PLAN_DISCOUNT * routes.fold(0.0, f32::max)
}

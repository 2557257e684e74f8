//! The lab's Pac-Man, a video frame at a time, with a simulated player at the joystick.

use std::sync::Arc;

use rand::prelude::*;
use rand_pcg::Pcg64;
use units::{GameTime, Label};

use crate::{Board, Direction, FRAME_RATE, Frame, Fruit, FruitKind, Ghost, GhostMode, Maze, Phase, Tile};

/// Ends the name of every simulated trial, so that a recording of one says what it is.
pub const TRIAL_SUFFIX: &str = "-simulated";

const TILE_PIXELS: f64 = 25.0;
const SCARED_FRAMES: u32 = 840;
const FLASHING_FRAMES: u32 = 140;
const PAUSE_FRAMES: u32 = 45;
const ITEMS: usize = 88;
const ENERGIZERS: usize = 4;
const PACMAN_START: Tile = Tile::new(13, 24);
const GHOST_STARTS: [Tile; 2] = [Tile::new(13, 15), Tile::new(14, 16)];
const HOUSE_DOOR: Tile = Tile::new(13, 12);
/// No ghost starts fewer steps than this from Pac-Man, as one would in a maze with no ghost house.
const HEAD_START_STEPS: u16 = 4;
/// Where ghost 2 heads when it is close to Pac-Man.
const CORNER: Tile = Tile::new(0, 31);

#[derive(Clone, Copy)]
struct Motion {
    heading: Direction,
    pixels: f64,
}

impl Motion {
    /// Moves on, and says whether the next tile is reached.
    fn advance(&mut self, speed: f64) -> bool {
        let total = self.pixels + speed;
        self.pixels = total % TILE_PIXELS;
        total >= TILE_PIXELS
    }
}

/// An endless run of simulated games.
pub struct Game {
    maze: Arc<Maze>,
    rng: Pcg64,
    frame: Frame,
    pacman: Motion,
    ghosts: [Motion; 2],
    scared: u32,
    /// Frames until the present pause is over.
    pause: u32,
    games: i64,
    trials: u32,
}

impl Game {
    pub fn new(maze: Arc<Maze>, seed: u64) -> Self {
        let still = Motion { heading: Direction::Up, pixels: 0.0 };
        let frame = Frame::new(0, GameTime(0.0), Label::Number(0), Board::default());
        let rng = Pcg64::seed_from_u64(seed);
        let mut game =
            Self { maze, rng, frame, pacman: still, ghosts: [still; 2], scared: 0, pause: 0, games: 0, trials: 0 };
        game.start_trial();
        game
    }

    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    /// Plays one video frame.
    pub fn step(&mut self) {
        self.frame.seq += 1;
        self.frame.t = GameTime(self.frame.seq as f64 / FRAME_RATE);
        self.pause = self.pause.saturating_sub(1);
        match self.frame.phase {
            _ if self.pause > 0 => {}
            Phase::Playing | Phase::Frozen => self.play(),
            _ => self.start_trial(),
        }
    }

    /// The open tile nearest to `wanted`, so that any maze can be played.
    fn nearest(wanted: Tile, is_open: impl Fn(Tile) -> bool) -> Option<Tile> {
        Tile::all().filter(|&tile| is_open(tile)).min_by_key(|&tile| squared_distance(tile, wanted))
    }

    /// `None` in a maze too small for a ghost.
    fn new_ghost(&self, wanted: Tile, pacman: Tile) -> Option<Ghost> {
        let routes = self.maze.routes(pacman);
        let is_far = |tile| routes.steps(tile).is_none_or(|steps| steps >= HEAD_START_STEPS);
        let tile = Self::nearest(wanted, |tile| !self.maze.is_wall(tile) && is_far(tile))?;
        Some(Ghost { tile, mode: GhostMode::Normal })
    }

    fn start_trial(&mut self) {
        let pacman = Self::nearest(PACMAN_START, |tile| self.maze.is_corridor(tile)).expect("a maze has a corridor");
        if self.frame.board.food().next().is_none() {
            let places = Tile::all().filter(|&tile| tile != pacman && self.maze.is_corridor(tile));
            let mut pellets: Vec<Tile> =
                places.filter(|&tile| self.maze.routes(pacman).steps(tile).is_some()).collect();
            pellets.shuffle(&mut self.rng);
            pellets.truncate(ITEMS);
            let energizers = pellets.split_off(pellets.len().saturating_sub(ENERGIZERS));
            let kind = FruitKind::ALL.get(self.rng.random_range(0..8));
            let fruit = kind.and_then(|&kind| Some(Fruit { tile: pellets.pop()?, kind }));
            self.frame.board = Board { pellets, energizers, fruit, ..Board::default() };
            (self.games, self.trials) = (self.games + 1, 0);
        }
        self.trials += 1;
        self.frame.board.ghosts = GHOST_STARTS.map(|tile| self.new_ghost(tile, pacman));
        self.frame.board.pacman = pacman;
        self.frame.trial = Label::Text(format!("{}-{}{TRIAL_SUFFIX}", self.games, self.trials));
        self.frame.game = Some(Label::Number(self.games));
        (self.frame.phase, self.frame.juice) = (Phase::Frozen, Some(0.0));
        (self.pause, self.scared) = (PAUSE_FRAMES, 0);
        for ghost in &mut self.ghosts {
            ghost.pixels = self.rng.random_range(0.0..TILE_PIXELS).floor();
        }
    }

    fn play(&mut self) {
        let before = self.frame.board.clone();
        self.frame.phase = Phase::Playing;
        if self.pacman.advance(1.0) {
            self.move_pacman();
        }
        self.meet_ghosts();
        self.scared = self.scared.saturating_sub(1);
        (0..2).for_each(|index| self.move_ghost(index));
        self.meet_ghosts();
        self.frame.juice = self.frame.juice.map(|drops| drops + self.frame.board.juice_since(&before));
        if self.frame.board.food().next().is_none() {
            self.frame.phase = Phase::Won;
        }
        if self.frame.phase.ends_trial() {
            self.pause = PAUSE_FRAMES;
        }
    }

    fn move_pacman(&mut self) {
        let board = &mut self.frame.board;
        let Some((way, next)) = steer(&self.maze, board, self.pacman.heading, &mut self.rng) else { return };
        (self.pacman.heading, board.pacman) = (way, next);
        if board.energizers.contains(&next) {
            self.scared = SCARED_FRAMES;
            for (ghost, motion) in board.ghosts.iter_mut().flatten().zip(&mut self.ghosts) {
                if ghost.mode != GhostMode::Beaten {
                    (ghost.mode, motion.heading) = (GhostMode::Scared, motion.heading.opposite());
                }
            }
        }
        board.eat(next);
    }

    fn meet_ghosts(&mut self) {
        let board = &mut self.frame.board;
        for ghost in board.ghosts.iter_mut().flatten().filter(|ghost| ghost.tile == board.pacman) {
            match ghost.mode {
                GhostMode::Normal => self.frame.phase = Phase::Died,
                _ => ghost.mode = GhostMode::Beaten,
            }
        }
    }

    fn move_ghost(&mut self, index: usize) {
        let (maze, motion, pacman) = (&self.maze, &mut self.ghosts[index], self.frame.board.pacman);
        let Some(ghost) = &mut self.frame.board.ghosts[index] else { return };
        let way_home = maze.routes(GHOST_STARTS[0]);
        ghost.mode = match ghost.mode {
            GhostMode::Beaten if way_home.steps(ghost.tile).is_none_or(|steps| steps <= 1) => GhostMode::Normal,
            mode if mode.is_edible() && self.scared == 0 => GhostMode::Normal,
            mode if mode.is_edible() && self.scared <= FLASHING_FRAMES => GhostMode::Flashing,
            mode => mode,
        };
        let in_tunnel = ghost.tile.y == GHOST_STARTS[0].y && !(5..23).contains(&ghost.tile.x);
        let speed = match ghost.mode {
            mode if mode.is_edible() => 5.0 / 16.0,
            GhostMode::Normal if in_tunnel || maze.is_house(ghost.tile) => 0.5,
            _ => 1.0,
        };
        if !motion.advance(speed) {
            return;
        }
        let back = motion.heading.opposite();
        let onward = maze.exits(ghost.tile).filter(|&(way, _)| way != back);
        let step = if ghost.mode == GhostMode::Beaten {
            maze.openings(ghost.tile).min_by_key(|&(_, next)| way_home.steps(next))
        } else if maze.is_house(ghost.tile) {
            maze.openings(ghost.tile).min_by_key(|&(_, next)| maze.routes(HOUSE_DOOR).steps(next))
        } else if ghost.mode.is_edible() {
            onward.choose(&mut self.rng)
        } else {
            let goal = if index == 1 && squared_distance(ghost.tile, pacman) < 64 { CORNER } else { pacman };
            onward.min_by_key(|&(_, next)| squared_distance(next, goal))
        };
        if let Some(step) = step.or_else(|| maze.openings(ghost.tile).next()) {
            (motion.heading, ghost.tile) = step;
        }
    }
}

fn squared_distance(a: Tile, b: Tile) -> i32 {
    (a.centre() - b.centre()).length_squared() as i32
}

/// The simulated player: it takes the way with the most juice and the least danger, with some noise.
fn steer(maze: &Maze, board: &Board, heading: Direction, rng: &mut Pcg64) -> Option<(Direction, Tile)> {
    let routes = maze.routes(board.pacman);
    let worth = |way: Direction| {
        let pull = |tile: Tile, decay: f64| match routes.steps(tile) {
            Some(steps) if routes.leads(way, tile) => decay.powi(i32::from(steps)),
            _ => 0.0,
        };
        let food: f64 = board.food().map(|tile| pull(tile, 0.75)).sum();
        let fruit = board.fruit.map_or(0.0, |fruit| 0.2 * fruit.kind.juice() * pull(fruit.tile, 0.85));
        let ghosts = board.ghosts.iter().flatten().map(|ghost| match ghost.mode {
            GhostMode::Normal => -20.0 * pull(ghost.tile, 0.6),
            GhostMode::Scared => 4.0 * pull(ghost.tile, 0.85),
            _ => 0.0,
        });
        (food + fruit + 1e-6).ln() + ghosts.sum::<f64>() - if way == heading.opposite() { 2.0 } else { 0.0 }
    };
    let scored = maze.exits(board.pacman).map(|exit| (worth(exit.0) + rng.random::<f64>(), exit));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, exit)| exit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn simulated_play_keeps_the_rules_and_clears_boards() {
        for (_, maze) in Maze::built_in() {
            let maze = Arc::new(maze);
            let mut game = Game::new(Arc::clone(&maze), 7);
            let mut scared = false;
            for _ in 0..60_000 {
                let before = game.frame().clone();
                game.step();
                let Frame { board, trial, .. } = game.frame();
                assert!(maze.is_corridor(board.pacman));
                assert!(board.ghosts.iter().flatten().all(|ghost| !maze.is_wall(ghost.tile)));
                assert!(*trial != before.trial || maze.routes(before.board.pacman).steps(board.pacman) <= Some(1));
                scared |= board.ghosts.iter().flatten().any(|ghost| ghost.mode == GhostMode::Flashing);
            }
            assert!(scared && game.games >= 3, "{} games", game.games);
        }
    }

    #[test]
    fn a_corridor_of_any_length_is_played() {
        for length in [1, 2, 5, 24, 28] {
            let mut rows = vec!["#".repeat(28); 32];
            rows[15] = format!("{:#^28}", ".".repeat(length));
            let maze = Arc::new(Maze::try_from(rows).unwrap());
            let mut game = Game::new(Arc::clone(&maze), 7);
            let start = game.frame().board.pacman;
            let mut has_moved = false;
            for _ in 0..5000 {
                game.step();
                assert!(maze.is_corridor(game.frame().board.pacman));
                has_moved |= game.frame().board.pacman != start;
            }
            assert_eq!(has_moved, length > 1, "{length} tiles");
        }
    }
}

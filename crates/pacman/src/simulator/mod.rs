//! The lab's Pac-Man, a video frame at a time, with a simulated player at the joystick.
//!
//! A game is one board of food. A trial is one of Pac-Man's lives, and ends when a ghost catches him or
//! the board is clear. Play pauses before and after each trial. This file has the rules, `ghosts.rs`
//! moves the ghosts, `player.rs` steers Pac-Man, and `hand.rs` shows that on the joystick.

mod ghosts;
mod hand;
mod player;

use std::collections::VecDeque;
use std::sync::Arc;

use rand::prelude::*;
use rand_pcg::Pcg64;
use units::{GameTime, Label};

use self::hand::{FORESIGHT_FRAMES, Hand};
use crate::{Board, Direction, FRAME_RATE_HZ, Frame, Fruit, FruitKind, GhostMode, Maze, Phase, Tile};

/// Ends the name of every simulated trial, so that a recording of one says what it is.
pub const TRIAL_SUFFIX: &str = "-simulated";

const TILE_PX: f64 = 25.0;
const PACMAN_PX_PER_FRAME: f64 = 1.0;
const PACMAN_START: Tile = Tile::new(13, 24);

/// How long an energizer keeps the ghosts edible.
const SCARED_FRAMES: u32 = 840;
const PAUSE_FRAMES: u32 = 45;

/// The pellets, energizers and fruit of a new board, together.
const FOOD_ITEMS: usize = 88;
const ENERGIZERS: usize = 4;
/// Each kind of fruit comes in one game out of this many, and the other games have none.
const GAMES_PER_FRUIT_KIND: usize = 8;

/// An actor's progress towards its next tile.
#[derive(Clone, Copy)]
struct Motion {
    heading: Direction,
    progress_px: f64,
}

impl Motion {
    /// Moves on by one frame, and says whether the next tile is reached.
    fn advance(&mut self, px_per_frame: f64) -> bool {
        let total_px = self.progress_px + px_per_frame;
        self.progress_px = total_px % TILE_PX;
        total_px >= TILE_PX
    }
}

/// An endless run of simulated games.
pub struct Game {
    play: Play,
    hand: Hand,
    /// The frame that is shown, and those that have been played after it.
    coming: VecDeque<Frame>,
}

impl Game {
    pub fn new(maze: Arc<Maze>, seed: u64) -> Self {
        let play = Play::new(maze, seed);
        let hand = Hand::new(play.pacman_motion.heading, seed);
        let mut game = Self { coming: VecDeque::from([play.frame.clone()]), play, hand };
        for _ in 0..FORESIGHT_FRAMES {
            game.play_ahead();
        }
        game
    }

    pub fn frame(&self) -> &Frame {
        &self.coming[0]
    }

    /// Goes on by one video frame.
    pub fn step(&mut self) {
        self.coming.pop_front();
        self.play_ahead();
    }

    fn play_ahead(&mut self) {
        self.play.step();
        self.hand.add(self.play.frame.clone(), self.play.pacman_motion.heading, &mut self.coming);
    }
}

/// The games themselves, with no joystick.
struct Play {
    maze: Arc<Maze>,
    rng: Pcg64,
    frame: Frame,
    pacman_motion: Motion,
    ghost_motions: [Motion; 2],
    scared_frames_left: u32,
    pause_frames_left: u32,
    /// The games so far, the present one included.
    games: i64,
    /// The trials so far in the present game.
    trials: u32,
}

impl Play {
    fn new(maze: Arc<Maze>, seed: u64) -> Self {
        let at_rest = Motion { heading: Direction::Up, progress_px: 0.0 };
        let mut game = Self {
            maze,
            rng: Pcg64::seed_from_u64(seed),
            frame: Frame::new(0, GameTime(0.0), Label::Number(0), Board::default()),
            pacman_motion: at_rest,
            ghost_motions: [at_rest; 2],
            scared_frames_left: 0,
            pause_frames_left: 0,
            games: 0,
            trials: 0,
        };
        game.start_trial();
        game
    }

    /// Plays one video frame.
    fn step(&mut self) {
        self.frame.seq += 1;
        self.frame.t = GameTime(self.frame.seq as f64 / FRAME_RATE_HZ);
        self.pause_frames_left = self.pause_frames_left.saturating_sub(1);
        if self.pause_frames_left > 0 {
            return;
        }
        if self.frame.phase.ends_trial() {
            self.start_trial();
        } else {
            self.play();
        }
    }

    fn is_board_clear(&self) -> bool {
        self.frame.board.food().next().is_none()
    }

    fn start_trial(&mut self) {
        let pacman = nearest_tile(PACMAN_START, |tile| self.maze.is_corridor(tile)).expect("a maze has a corridor");
        if self.is_board_clear() {
            self.frame.board = self.scatter_food(pacman);
            self.games += 1;
            self.trials = 0;
        }
        self.trials += 1;

        self.frame.board.pacman = pacman;
        self.frame.board.ghosts = ghosts::at_start(&self.maze, pacman);
        self.frame.trial = Label::Text(format!("{}-{}{TRIAL_SUFFIX}", self.games, self.trials));
        self.frame.game = Some(Label::Number(self.games));
        self.frame.phase = Phase::Frozen;
        self.frame.juice = Some(0.0);
        self.pause_frames_left = PAUSE_FRAMES;
        self.scared_frames_left = 0;
        for motion in &mut self.ghost_motions {
            motion.progress_px = self.rng.random_range(0.0..TILE_PX).floor();
        }
    }

    /// A board with food on random tiles that Pac-Man can reach.
    fn scatter_food(&mut self, pacman: Tile) -> Board {
        let routes = self.maze.routes(pacman);
        let can_hold_food =
            |&tile: &Tile| tile != pacman && self.maze.is_corridor(tile) && routes.steps(tile).is_some();
        let mut pellets: Vec<Tile> = Tile::all().filter(can_hold_food).collect();
        pellets.shuffle(&mut self.rng);
        pellets.truncate(FOOD_ITEMS);

        let energizers = pellets.split_off(pellets.len().saturating_sub(ENERGIZERS));
        let mut fruit = None;
        let fruit_draw = self.rng.random_range(0..GAMES_PER_FRUIT_KIND);
        if let Some(&kind) = FruitKind::ALL.get(fruit_draw) {
            fruit = pellets.pop().map(|tile| Fruit { tile, kind });
        }
        Board { pellets, energizers, fruit, ..Board::default() }
    }

    fn play(&mut self) {
        let before = self.frame.board.clone();
        self.frame.phase = Phase::Playing;

        // Meetings are settled after each side's move, so that he and a ghost cannot pass through each other.
        if self.pacman_motion.advance(PACMAN_PX_PER_FRAME) {
            self.move_pacman();
        }
        self.meet_ghosts();
        self.scared_frames_left = self.scared_frames_left.saturating_sub(1);
        self.move_ghosts();
        self.meet_ghosts();

        if let Some(drops) = &mut self.frame.juice {
            *drops += self.frame.board.juice_since(&before);
        }
        if self.is_board_clear() {
            self.frame.phase = Phase::Won;
        }
        if self.frame.phase.ends_trial() {
            self.pause_frames_left = PAUSE_FRAMES;
        }
    }

    fn move_pacman(&mut self) {
        let exit = player::steer(&self.maze, &self.frame.board, self.pacman_motion.heading, &mut self.rng);
        let Some((heading, next)) = exit else { return };
        self.pacman_motion.heading = heading;
        self.frame.board.pacman = next;
        if self.frame.board.energizers.contains(&next) {
            self.scare_ghosts();
        }
        self.frame.board.eat(next);
    }

    fn scare_ghosts(&mut self) {
        self.scared_frames_left = SCARED_FRAMES;
        let ghosts = self.frame.board.ghosts.iter_mut().flatten();
        for (ghost, motion) in ghosts.zip(&mut self.ghost_motions) {
            if ghost.mode != GhostMode::Beaten {
                ghost.mode = GhostMode::Scared;
                motion.heading = motion.heading.opposite();
            }
        }
    }

    /// A normal ghost on Pac-Man's tile catches him, and any other is beaten.
    fn meet_ghosts(&mut self) {
        let board = &mut self.frame.board;
        for ghost in board.ghosts.iter_mut().flatten() {
            if ghost.tile != board.pacman {
                continue;
            }
            if ghost.mode == GhostMode::Normal {
                self.frame.phase = Phase::Died;
            } else {
                ghost.mode = GhostMode::Beaten;
            }
        }
    }

    fn move_ghosts(&mut self) {
        let maze = &self.maze;
        let board = &mut self.frame.board;
        for (index, motion) in self.ghost_motions.iter_mut().enumerate() {
            let Some(ghost) = &mut board.ghosts[index] else { continue };
            ghost.mode = ghosts::next_mode(maze, *ghost, self.scared_frames_left);
            let has_reached_tile = motion.advance(ghosts::px_per_frame(maze, *ghost));
            if !has_reached_tile {
                continue;
            }
            let goal = ghosts::goal(index, ghost.tile, board.pacman);
            if let Some((heading, next)) = ghosts::steer(maze, *ghost, motion.heading, goal, &mut self.rng) {
                motion.heading = heading;
                ghost.tile = next;
            }
        }
    }
}

/// The allowed tile nearest to `wanted`, so that any maze can be played.
fn nearest_tile(wanted: Tile, is_allowed: impl Fn(Tile) -> bool) -> Option<Tile> {
    let allowed = Tile::all().filter(|&tile| is_allowed(tile));
    allowed.min_by_key(|&tile| squared_distance(tile, wanted))
}

/// In a straight line, through walls.
fn squared_distance(a: Tile, b: Tile) -> i32 {
    (a.centre() - b.centre()).length_squared() as i32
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
            assert!(scared && game.play.games >= 3, "{} games", game.play.games);
        }
    }

    #[test]
    fn the_joystick_leads_every_turn_and_leaves_play_as_it_is() {
        let maze = Arc::new(Maze::built_in().next().unwrap().1);
        let mut game = Game::new(Arc::clone(&maze), 7);
        let mut play = Play::new(maze, 7);
        let mut pushes = vec![None];
        let mut turns = 0;
        for _ in 0..5000 {
            let last_heading = play.pacman_motion.heading;
            game.step();
            play.step();
            assert_eq!(Frame { joystick: None, ..game.frame().clone() }, play.frame);
            pushes.push(game.frame().joystick);
            let heading = play.pacman_motion.heading;
            if heading != last_heading {
                assert!(pushes.iter().rev().take(24).all(|&push| push == Some(heading)));
                turns += 1;
            }
        }
        let at_rest = pushes.iter().filter(|push| push.is_none()).count();
        assert!(turns > 20 && at_rest > 1000, "{turns} turns, and {at_rest} frames at rest");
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

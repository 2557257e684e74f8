//! A Pac-Man frame as objects on the screen, with what the game knows of them.
//!
//! | id | kind |
//! | --- | --- |
//! | `pacman` | `pacman` |
//! | `ghost1`, `ghost2` | `ghost`, `scared_ghost` or `beaten_ghost` |
//! | `fruit` | `fruit` |
//! | `energizer_X_Y`, `pellet_X_Y`, by their tiles | `energizer`, `pellet` |
//!
//! The game knows two more things. An actor whose frame gives only its tile really glides across it, along its
//! corridor. And Pac-Man's *way ahead* follows the maze, and the turn that the network expects.

use gaze::Screen;
use outlook::{Kind, Object, Visibility};
use pacman::{Board, Direction, Frame, GhostMode, Glide, Maze, Tile};
use units::{GameTime, Label, Pixel, Point};

/// The way ahead ends this many steps from Pac-Man, or at a junction whose turn has not been predicted.
const WAY_AHEAD_STEPS: usize = 4;

#[derive(Clone, Default)]
pub struct MazeScene {
    /// Pac-Man's and then the ghosts'.
    pub glides: [Option<Glide>; 3],
    /// The newest junction that had a prediction, and its likeliest exit.
    pub expected_turn: Option<(Tile, Direction)>,
    /// The last frame's objects, with the pellets and energizers first. Those seldom change, so they are reused.
    objects: Vec<Object>,
    pellets: Vec<Tile>,
    energizers: Vec<Tile>,
    food_count: usize,
}

impl MazeScene {
    /// From all that a recording keeps of it. The objects are made again at the next frame.
    pub fn resume(glides: [Option<Glide>; 3], expected_turn: Option<(Tile, Direction)>) -> Self {
        Self { glides, expected_turn, ..Self::default() }
    }

    /// `elapsed_s` is the time since the last frame of this trial.
    pub fn objects(&mut self, frame: &Frame, elapsed_s: Option<f64>, maze: &Maze, screen: Screen) -> &[Object] {
        let Frame { board, sprites, t, .. } = frame;
        if elapsed_s.is_none() {
            self.glides = [None; 3];
            self.expected_turn = None;
        }
        // A turn is expected only until it is made. He may come back to that junction by another way.
        let last_tile = self.glides[0].map(|glide| glide.tile);
        self.expected_turn.take_if(|(junction, _)| last_tile == Some(*junction) && board.pacman != *junction);
        self.keep_food(board, screen);
        if let Some(fruit) = board.fruit {
            self.add("fruit", "fruit", screen.pixel(fruit.tile.centre()), Visibility::Drawn);
        }

        let shows_gliding = elapsed_s.is_some_and(Glide::shows_in);
        let place = |glide: Glide, turn| {
            screen.pixel(if shows_gliding { glided(glide, *t, maze, turn) } else { glide.tile.centre() })
        };
        for (slot, id) in ["ghost1", "ghost2"].into_iter().enumerate() {
            let Some(ghost) = board.ghosts[slot] else {
                self.glides[1 + slot] = None;
                continue;
            };
            let glide = Glide::follow(&mut self.glides[1 + slot], ghost.tile, *t);
            let kind = match ghost.mode {
                GhostMode::Normal => "ghost",
                GhostMode::Scared | GhostMode::Flashing => "scared_ghost",
                GhostMode::Beaten => "beaten_ghost",
            };
            let visibility = if sprites.hidden_ghosts[slot] { Visibility::Hidden } else { Visibility::Drawn };
            self.add(id, kind, sprites.ghosts_px[slot].unwrap_or_else(|| place(glide, None)), visibility);
        }

        let glide = Glide::follow(&mut self.glides[0], board.pacman, *t);
        let at = sprites.pacman_px.unwrap_or_else(|| place(glide, self.expected_turn));
        self.add("pacman", "pacman", at, Visibility::Drawn);
        let way_ahead = screen.pixel(way_ahead(glide, *t, shows_gliding, maze, self.expected_turn));
        self.add("way ahead", "way ahead", way_ahead, Visibility::Hint);
        &self.objects
    }

    fn add(&mut self, id: &str, kind: &str, at: Pixel, visibility: Visibility) {
        self.objects.push(Object { visibility, ..Object::new(Label::Text(id.into()), kind.into(), at) });
    }

    /// Leaves only the board's pellets and energizers in the list.
    fn keep_food(&mut self, board: &Board, screen: Screen) {
        if self.pellets == board.pellets && self.energizers == board.energizers {
            return self.objects.truncate(self.food_count);
        }
        self.pellets.clone_from(&board.pellets);
        self.energizers.clone_from(&board.energizers);
        // What has not been eaten is in the old list in the same order, and keeps its object.
        self.objects.truncate(self.food_count);
        let mut old = std::mem::take(&mut self.objects).into_iter();
        for (name, tiles) in [("pellet", &board.pellets), ("energizer", &board.energizers)] {
            let kind = Kind::from(name);
            // Neither a list's order nor a tile that it has twice changes the outlook.
            let mut tiles = tiles.clone();
            tiles.sort_unstable_by_key(|tile| (tile.y, tile.x));
            tiles.dedup();
            for tile in tiles {
                let at = screen.pixel(tile.centre());
                let id = || Label::Text(format!("{name}_{}_{}", tile.x, tile.y));
                let kept = old.find(|object| object.at == at && object.kind == kind);
                self.objects.push(kept.unwrap_or_else(|| Object::new(id(), kind.clone(), at)));
            }
        }
        self.food_count = self.objects.len();
    }
}

/// Where on its tile an actor is.
fn glided(glide: Glide, t: GameTime, maze: &Maze, turn: Option<(Tile, Direction)>) -> Point {
    let progress = glide.progress(t);
    let along = if progress < 0.0 { glide.step } else { onward(glide.tile, glide.step, maze, turn) };
    glide.tile.centre() + along.map_or(Point::default(), |direction| direction.step().centre() * progress)
}

fn way_ahead(glide: Glide, t: GameTime, shows_gliding: bool, maze: &Maze, turn: Option<(Tile, Direction)>) -> Point {
    let mut ahead = glide;
    for _ in 0..WAY_AHEAD_STEPS {
        let Some(direction) = onward(ahead.tile, ahead.step, maze, turn) else { return ahead.tile.centre() };
        ahead.tile = Tile::containing(ahead.tile.centre() + direction.step().centre());
        ahead.step = Some(direction);
    }
    if shows_gliding { glided(ahead, t, maze, turn) } else { ahead.tile.centre() }
}

/// The way out of `tile` for one who came in by `step`, if there is only one or the turn is expected.
fn onward(tile: Tile, step: Option<Direction>, maze: &Maze, turn: Option<(Tile, Direction)>) -> Option<Direction> {
    let back = step?.opposite();
    if let Some((junction, exit)) = turn
        && junction == tile
    {
        return Some(exit);
    }
    let mut ways = maze.exits(tile).map(|(direction, _)| direction).filter(|&direction| direction != back);
    let way = ways.next()?;
    ways.next().is_none().then_some(way)
}

//! Guesses at the next junction's frame, so that the network can run before it comes.
//!
//! A guess is used only if it turns out exact, so a wrong one costs time and changes no output. Between two frames, each of
//! these may happen or not, and a guess's chance is the product of its parts':
//!
//! - Pac-Man steps onto a tile that starts an approach. He may turn, or turn back, to do so.
//! - He eats what is there. An energizer scares the ghosts, and a ghost that he meets is beaten.
//! - Each ghost steps. That is likely if it is due by the time that he is, by its pixels or else by its pace.
//! - The ghosts' fright runs on to its next stage, or a beaten one recovers in its house.
//!
//! The chances only put the guesses in order, and were not fitted.

use gaze::Screen;
use pacman::{Board, Direction, FRAME_RATE_HZ, Frame, Ghost, GhostMode, Maze, Tile};
use units::{GameTime, Point};

/// A guess that is less likely than this is not worth a pass of the network.
const LEAST_CHANCE: f64 = 1e-3;
const MOST_GUESSES: usize = 40;
/// Two actors that are due within this time of each other may step in the same frame.
const SAME_FRAME_S: f64 = 2.5 / FRAME_RATE_HZ;

/// Something that may happen, with its chance.
type Chanced<T> = (f64, T);

/// How Pac-Man and then the two ghosts have been moving.
#[derive(Default)]
pub struct Guesser {
    paces: [Option<Pace>; 3],
}

#[derive(Clone, Copy)]
struct Pace {
    tile: Tile,
    came_from: Option<Tile>,
    entered: GameTime,
    /// Its place at the newest frame, where the rig sends pixels.
    place: Option<(GameTime, Point)>,
    /// The tile that its pixels are moving towards.
    towards: Option<Tile>,
    /// When it will next change tile.
    due: Option<GameTime>,
}

impl Pace {
    fn follow(last: Option<Self>, tile: Tile, place: Option<Point>, t: GameTime) -> Self {
        let mut pace = match last {
            Some(last) if last.tile == tile => last,
            Some(last) => {
                let due = last.came_from.map(|_| t + (t - last.entered));
                Self { tile, came_from: Some(last.tile), entered: t, place: None, towards: None, due }
            }
            None => Self { tile, came_from: None, entered: t, place: None, towards: None, due: None },
        };
        pace.place = place.map(|place| (t, place));
        if let Some(((last_t, last_place), place)) = last.and_then(|last| last.place).zip(place) {
            let moved = place - last_place;
            let speed = moved.length() / (t - last_t);
            let offset = place - tile.centre();
            let to_edge_tiles = 0.5 - (offset.x * moved.x + offset.y * moved.y) / moved.length();
            // Pixels that are not on the tile show a wrong `[screen]`, and say nothing.
            if speed > 0.0 && (0.0..=1.05).contains(&to_edge_tiles) {
                pace.due = Some(t + to_edge_tiles / speed);
                pace.towards = Some(Tile::containing(tile.centre() + moved * moved.length().recip()));
            }
        }
        pace
    }
}

impl Guesser {
    pub fn follow(&mut self, frame: &Frame, screen: Screen) {
        let [ghost1, ghost2] = frame.board.ghosts.map(|ghost| ghost.map(|ghost| ghost.tile));
        let tiles = [Some(frame.board.pacman), ghost1, ghost2];
        let places_px = [frame.sprites.pacman_px, frame.sprites.ghosts_px[0], frame.sprites.ghosts_px[1]];
        for ((pace, tile), place_px) in self.paces.iter_mut().zip(tiles).zip(places_px) {
            let place = place_px.map(|px| screen.point(px));
            *pace = tile.map(|tile| Pace::follow(*pace, tile, place, frame.t));
        }
    }

    /// The boards that may follow `frame` with Pac-Man on a tile that `starts_approach`, likeliest first.
    pub fn boards(&self, frame: &Frame, maze: &Maze, starts_approach: impl Fn(Tile) -> bool) -> Vec<Board> {
        let Some(pacman) = self.paces[0] else { return Vec::new() };
        let mut steps = steps_of(pacman, |tile| !maze.is_wall(tile) && !maze.is_house(tile));
        steps.retain(|&(_, tile)| starts_approach(tile));
        if steps.is_empty() {
            return Vec::new();
        }

        let step_t = pacman.due.map_or(frame.t, |due| if due > frame.t { due } else { frame.t });
        let [ghost1, ghost2] = [0, 1].map(|slot| self.moves_of_ghost(slot, frame, step_t, maze));
        let mut guesses = Vec::new();
        for (step_chance, tile) in steps {
            for (meal_chance, fed) in meals(&frame.board, tile) {
                for (&(chance1, tile1), &(chance2, tile2)) in pairs(&ghost1, &ghost2) {
                    let chance = step_chance * meal_chance * chance1 * chance2;
                    let moved = [tile1, tile2];
                    let ghosts = [0, 1].map(|slot| Some(Ghost { tile: moved[slot]?, ..fed.ghosts[slot]? }));
                    for (mode_chance, ghosts) in changes_of_mode(ghosts, tile, maze) {
                        if chance * mode_chance >= LEAST_CHANCE {
                            guesses.push((chance * mode_chance, Board { ghosts, ..fed.clone() }));
                        }
                    }
                }
            }
        }
        guesses.sort_by(|one, other| other.0.total_cmp(&one.0));
        guesses.into_iter().take(MOST_GUESSES).map(|(_, board)| board).collect()
    }

    /// Where a ghost may be when Pac-Man steps, at `step_t`.
    fn moves_of_ghost(&self, slot: usize, frame: &Frame, step_t: GameTime, maze: &Maze) -> Vec<Chanced<Option<Tile>>> {
        let Some(pace) = self.paces[1 + slot] else { return vec![(1.0, None)] };
        let has_just_stepped = pace.entered == frame.t && step_t - frame.t < SAME_FRAME_S;
        let step_chance = match pace.due {
            _ if has_just_stepped => 0.05,
            Some(due) if (due - step_t).abs() < SAME_FRAME_S => 0.7,
            Some(due) if due > step_t => 0.15,
            _ => 0.4,
        };
        let steps = steps_of(pace, |tile| !maze.is_wall(tile));
        let moves = steps.into_iter().map(|(chance, tile)| (step_chance * chance, Some(tile)));
        moves.chain([(1.0 - step_chance, Some(pace.tile))]).collect()
    }
}

fn pairs<'a, T>(ones: &'a [T], others: &'a [T]) -> impl Iterator<Item = (&'a T, &'a T)> {
    ones.iter().flat_map(move |one| others.iter().map(move |other| (one, other)))
}

/// The tiles that an actor may step onto. It seldom turns back, and mostly goes where its pixels are going.
fn steps_of(pace: Pace, is_open: impl Fn(Tile) -> bool) -> Vec<Chanced<Tile>> {
    let is_in_tunnel = pace.tile.index().is_none();
    let neighbours = Direction::ALL.map(|direction| Tile::containing(pace.tile.centre() + direction.step().centre()));
    let may_enter = |tile: &Tile| tile.is_within_reach() && is_open(*tile) && (!is_in_tunnel || tile.y == pace.tile.y);
    let weighed = |tile| match Some(tile) {
        next if next == pace.towards => (10.0, tile),
        next if next == pace.came_from => (0.1, tile),
        _ => (1.0, tile),
    };
    let mut steps: Vec<_> = neighbours.into_iter().filter(may_enter).map(weighed).collect();
    let total: f64 = steps.iter().map(|(weight, _)| weight).sum();
    for (weight, _) in &mut steps {
        *weight /= total;
    }
    steps
}

/// The board once he is on `tile`. Games differ in whether food goes as he comes onto its tile, or later.
fn meals(board: &Board, tile: Tile) -> Vec<Chanced<Board>> {
    let mut arrived = Board { pacman: tile, ..board.clone() };
    arrived.eat(board.pacman);
    let mut eaten = arrived.clone();
    eaten.eat(tile);
    if eaten == arrived {
        return vec![(1.0, arrived)];
    }
    if !board.energizers.contains(&tile) {
        return vec![(0.85, eaten), (0.15, arrived)];
    }
    let scare = |ghost: Ghost| match ghost.mode {
        GhostMode::Beaten => ghost,
        _ => Ghost { mode: GhostMode::Scared, ..ghost },
    };
    let scared = Board { ghosts: eaten.ghosts.map(|ghost| ghost.map(scare)), ..eaten.clone() };
    vec![(0.7, scared), (0.15, eaten), (0.15, arrived)]
}

/// The ghosts as they are, with their fright a stage on, and with one beaten or made whole again.
fn changes_of_mode(ghosts: [Option<Ghost>; 2], pacman: Tile, maze: &Maze) -> Vec<Chanced<[Option<Ghost>; 2]>> {
    let mut changes = vec![(1.0, ghosts)];
    let calm = |ghost: Ghost| match ghost.mode {
        GhostMode::Scared => Ghost { mode: GhostMode::Flashing, ..ghost },
        GhostMode::Flashing => Ghost { mode: GhostMode::Normal, ..ghost },
        _ => ghost,
    };
    let calmer = ghosts.map(|ghost| ghost.map(calm));
    if calmer != ghosts {
        changes.push((0.05, calmer));
    }
    for (slot, ghost) in ghosts.into_iter().enumerate() {
        let Some(ghost) = ghost else { continue };
        let is_beside_him = (ghost.tile.centre() - pacman.centre()).length() <= 1.0;
        let (chance, mode) = match ghost.mode {
            GhostMode::Scared | GhostMode::Flashing if is_beside_him => (0.5, GhostMode::Beaten),
            GhostMode::Beaten if maze.is_house(ghost.tile) => (0.2, GhostMode::Normal),
            _ => continue,
        };
        let mut changed = ghosts;
        changed[slot] = Some(Ghost { mode, ..ghost });
        changes.push((chance, changed));
    }
    changes
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use pacman::simulator::Game;
    use units::{Arrival, Label};

    use super::*;
    use crate::attention::Parameters;
    use crate::{Input, Predictor, Settings};

    /// The place of each junction's state among the guesses before it, if it was there.
    fn places_among_guesses(frames: impl Iterator<Item = Frame>) -> Vec<Option<usize>> {
        let mut predictor = Predictor::new(Settings::new(Parameters::START), None).unwrap();
        let mut places = Vec::new();
        for frame in frames {
            let now = Arrival::from_seconds(frame.t.0);
            let input = Input::Frame(frame);
            if let Some(state) = predictor.network_input(now, &input) {
                places.push(predictor.likely_network_inputs().iter().position(|guess| *guess == state));
            }
            predictor.handle(now, &input, None, &mut |_| {}).unwrap();
        }
        places
    }

    #[test]
    fn nearly_every_junction_of_simulated_play_is_guessed_even_if_the_ghosts_move_with_him() {
        let mut game = Game::new(Arc::default(), 1);
        let step = || {
            game.step();
            game.frame().clone()
        };
        let frames: Vec<Frame> = std::iter::repeat_with(step).take(30_000).collect();
        let mut steps = frames.clone();
        steps.dedup_by_key(|frame| frame.board.pacman);
        for (play, least_share) in [(frames, 0.98), (steps, 0.9)] {
            let places = places_among_guesses(play.into_iter());
            let share = places.iter().flatten().count() as f64 / places.len() as f64;
            assert!(places.len() > 100 && share >= least_share, "{share} of {}", places.len());
        }
    }

    #[test]
    fn pixels_tell_of_a_ghost_that_will_step_with_him() {
        let screen = Screen::default();
        let frames = (0..=40).map(|seq| {
            let moved = Point::new(seq as f64 / 25.0, 0.0);
            let pacman = Point::new(2.92, 6.0) + moved;
            let ghost = Point::new(15.42, 6.0) + moved * 0.05 + Point::new(0.001, 0.0);
            let ghosts = [Some(Ghost { tile: Tile::containing(ghost), mode: GhostMode::Normal }), None];
            let board = Board { pacman: Tile::containing(pacman), ghosts, ..Board::default() };
            let mut frame = Frame::new(seq, GameTime(seq as f64 / FRAME_RATE_HZ), Label::Number(1), board);
            frame.sprites.pacman_px = Some(screen.pixel(pacman));
            frame.sprites.ghosts_px[0] = Some(screen.pixel(ghost));
            frame
        });
        let without_pixels = frames.clone().map(|frame| Frame { sprites: Default::default(), ..frame });
        assert!(places_among_guesses(frames)[0].unwrap() < places_among_guesses(without_pixels)[0].unwrap());
    }
}

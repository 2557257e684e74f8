//! Finds each approach to a junction, and how it ends.
//!
//! An approach starts on Pac-Man's first frame on a tile next to a junction, unless he has just
//! come from that junction. When frames are lost he is taken to have walked the shortest way, so
//! that leaving a junction is never mistaken for nearing it.

use serde::{Deserialize, Serialize};
use units::GameTime;

use crate::{Board, Direction, Maze, Tile};

/// A longer move than this is a jump: which way he went is anyone's guess.
pub const LONGEST_GAP_STEPS: u16 = 6;

/// An approach, as it starts.
#[derive(Clone, Debug, PartialEq)]
pub struct Approach {
    pub junction: Tile,
    /// The step that would take him onto the junction.
    pub heading: Direction,
    /// The first board on Pac-Man's previous tile.
    pub earlier: Board,
}

/// How an approach ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// He reached the junction and left it.
    Crossed,
    /// He went back before reaching it.
    TurnedBack,
    /// Play stopped first.
    Ended,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ApproachEnd {
    /// Counts approaches from 0.
    pub number: u64,
    pub ending: Ending,
    /// The way that he left the junction, if he crossed it.
    pub exit: Option<Direction>,
    /// When he stepped onto the junction.
    pub entered: Option<GameTime>,
    /// When he stepped off it.
    pub left: Option<GameTime>,
}

/// An approach that has started and not yet ended.
#[derive(Clone, Debug)]
pub(crate) struct OpenApproach {
    pub number: u64,
    pub junction: Tile,
    pub entered: Option<GameTime>,
}

impl OpenApproach {
    /// Follows one step of Pac-Man's, and returns the end if that step brings it.
    fn step(&mut self, direction: Direction, onto: Tile, t: GameTime) -> Option<ApproachEnd> {
        if self.entered.is_some() {
            Some(ApproachEnd { exit: Some(direction), left: Some(t), ..self.end(Ending::Crossed) })
        } else if onto == self.junction {
            self.entered = Some(t);
            None
        } else {
            Some(self.end(Ending::TurnedBack))
        }
    }

    fn end(&self, ending: Ending) -> ApproachEnd {
        ApproachEnd { number: self.number, ending, exit: None, entered: self.entered, left: None }
    }
}

/// Follows Pac-Man from frame to frame.
#[derive(Clone, Debug, Default)]
pub struct Approaches {
    /// The first board on his present tile.
    pub(crate) arrival: Option<Board>,
    /// His last step.
    pub(crate) heading: Option<Direction>,
    /// Two at most, where junctions touch.
    pub(crate) open: Vec<OpenApproach>,
    pub(crate) started: u64,
}

impl Approaches {
    /// How many approaches there have been, which is the next one's number.
    pub fn started(&self) -> u64 {
        self.started
    }

    /// The first board on his present tile, which is the earlier one of an approach that his next step starts.
    pub fn arrival(&self) -> Option<&Board> {
        self.arrival.as_ref()
    }

    pub fn heading(&self) -> Option<Direction> {
        self.heading
    }

    /// Takes the next frame of a trial, and returns the approach that it starts. Those that it ends go to `ends`.
    pub fn advance(
        &mut self,
        maze: &Maze,
        board: &Board,
        t: GameTime,
        ends: &mut Vec<ApproachEnd>,
    ) -> Option<Approach> {
        let is_on_same_tile = self.arrival.as_ref().is_some_and(|arrival| arrival.pacman == board.pacman);
        if is_on_same_tile {
            return None;
        }
        let earlier = self.arrival.replace(board.clone())?;
        let from = earlier.pacman.clamped();
        let here = board.pacman.clamped();

        let has_jumped = maze.routes(from).steps(here).is_none_or(|steps| steps > LONGEST_GAP_STEPS);
        if has_jumped {
            self.end_trial(ends);
            self.arrival = Some(board.clone());
            return None;
        }

        let came_from = match self.walk(maze, from, here, t, ends) {
            Some(tile) => tile,
            // Out of the tunnel he makes no step on the grid, and comes from the far side.
            None => across_tunnel(maze, here)?,
        };
        let is_in_tunnel = board.pacman != here;
        let is_already_approaching = self.open.iter().any(|open| open.entered.is_none());
        if is_in_tunnel || is_already_approaching {
            return None;
        }

        let (heading, junction) = self.junction_ahead(maze, here, came_from)?;
        self.open.push(OpenApproach { number: self.started, junction, entered: None });
        self.started += 1;
        Some(Approach { junction, heading, earlier })
    }

    /// Takes each step of the shortest way from `from` to `to`. Returns the tile that the last step left.
    fn walk(&mut self, maze: &Maze, from: Tile, to: Tile, t: GameTime, ends: &mut Vec<ApproachEnd>) -> Option<Tile> {
        let mut came_from = None;
        let mut here = from;
        while let Some((direction, next)) = maze.first_step(here, to) {
            self.heading = Some(direction);
            self.open.retain_mut(|open| {
                let end = open.step(direction, next, t);
                ends.extend(end);
                end.is_none()
            });
            came_from = Some(here);
            here = next;
        }
        came_from
    }

    /// A junction next to `here` that he has not just left, and the way to it. One straight ahead comes first.
    fn junction_ahead(&self, maze: &Maze, here: Tile, came_from: Tile) -> Option<(Direction, Tile)> {
        let junctions = maze.exits(here).filter(|&(_, next)| next != came_from && maze.is_junction(next));
        let needs_a_turn = |&(direction, _): &(Direction, Tile)| Some(direction) != self.heading;
        junctions.min_by_key(needs_a_turn)
    }

    /// Ends the open approaches and forgets where he was.
    pub fn end_trial(&mut self, ends: &mut Vec<ApproachEnd>) {
        self.arrival = None;
        self.heading = None;
        for open in self.open.drain(..) {
            ends.push(open.end(Ending::Ended));
        }
    }
}

/// The tunnel's other mouth, if `mouth` is one.
fn across_tunnel(maze: &Maze, mouth: Tile) -> Option<Tile> {
    let mut neighbours = maze.exits(mouth).map(|(_, next)| next);
    neighbours.find(|next| (next.x - mouth.x).abs() > 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Direction::*;
    use super::Ending::*;
    use super::*;

    /// The junction and heading of each approach, and then the ending and exit of each.
    type Walked = (Vec<([i16; 2], Direction)>, Vec<(Ending, Option<Direction>)>);

    fn walk_in(maze: &Maze, path: &[[i16; 2]]) -> Walked {
        let mut approaches = Approaches::default();
        let mut starts = Vec::new();
        let mut ends = Vec::new();
        for &tile in path {
            let board = Board { pacman: tile.into(), ..Board::default() };
            let start = approaches.advance(maze, &board, GameTime(0.0), &mut ends);
            starts.extend(start.map(|start| (<[i16; 2]>::from(start.junction), start.heading)));
        }
        approaches.end_trial(&mut ends);
        ends.sort_by_key(|end| end.number);
        (starts, ends.iter().map(|end| (end.ending, end.exit)).collect())
    }

    fn walk(path: &[[i16; 2]]) -> Walked {
        walk_in(&Maze::default(), path)
    }

    /// The 2019 maze with junctions at [6, 6], [7, 6] and [9, 6].
    fn crowded() -> Maze {
        let mut rows = Maze::default().rows();
        rows[5].replace_range(6..8, "#.");
        Maze::try_from(rows).unwrap()
    }

    #[test]
    fn a_stop_does_not_double_an_approach() {
        let seen = walk(&[[4, 6], [5, 6], [5, 6], [5, 6], [6, 6], [6, 6], [6, 5]]);
        assert_eq!(seen, (vec![([6, 6], Right)], vec![(Crossed, Some(Up))]));
    }

    #[test]
    fn going_back_differs_before_and_at_the_junction() {
        assert_eq!(walk(&[[4, 6], [5, 6], [4, 6]]).1, [(TurnedBack, None)]);
        assert_eq!(walk(&[[4, 6], [5, 6], [6, 6], [5, 6]]).1, [(Crossed, Some(Left))]);
        assert_eq!(walk(&[[4, 6], [5, 6], [6, 6]]).1, [(Ended, None)]);
    }

    #[test]
    fn a_trial_that_starts_next_to_a_junction_has_no_approach() {
        assert_eq!(walk(&[[5, 6], [6, 6], [6, 5]]), (vec![], vec![]));
    }

    #[test]
    fn lost_frames_neither_double_nor_invent_an_approach() {
        assert_eq!(walk(&[[4, 6], [5, 6], [6, 5]]), (vec![([6, 6], Right)], vec![(Crossed, Some(Up))]));
        assert_eq!(walk(&[[4, 6], [6, 5]]), (vec![], vec![]));
        assert_eq!(walk(&[[3, 6], [5, 6]]).0, [([6, 6], Right)]);
    }

    #[test]
    fn a_jump_ends_the_approach() {
        assert_eq!(walk(&[[4, 6], [5, 6], [20, 21]]), (vec![([6, 6], Right)], vec![(Ended, None)]));
    }

    #[test]
    fn the_tunnel_leads_to_the_far_side() {
        let path = [1, 0, -1, -2, 29, 28, 27, 26, 25, 24, 23, 22].map(|x| [x, 15]);
        assert_eq!(walk(&path).0, [([21, 15], Left)]);
    }

    #[test]
    fn close_junctions_each_get_one_approach() {
        let (starts, ends) = walk_in(&crowded(), &[4, 5, 6, 7, 8, 9, 10].map(|x| [x, 6]));
        assert_eq!(starts, [([6, 6], Right), ([7, 6], Right), ([9, 6], Right)]);
        assert_eq!(ends, [(Crossed, Some(Right)); 3]);
    }

    #[test]
    fn the_earlier_board_is_the_first_on_the_previous_tile() {
        let maze = Maze::default();
        let mut approaches = Approaches::default();
        let board =
            |x, pellets| Board { pacman: Tile::new(x, 6), pellets: vec![Tile::new(1, 2); pellets], ..Board::default() };
        let mut advance = |board| approaches.advance(&maze, &board, GameTime(0.0), &mut Vec::new());
        assert_eq!(advance(board(4, 2)), None);
        assert_eq!(advance(board(4, 1)), None);
        assert_eq!(advance(board(5, 0)).unwrap().earlier, board(4, 2));
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(256))]

        #[test]
        fn every_approach_ends_once_whatever_is_repeated_or_lost(
            moves in prop::collection::vec((0..12usize, 0..3usize), 1..200),
            is_crowded: bool,
        ) {
            let maze = if is_crowded { crowded() } else { Maze::default() };
            let mut tile = Tile::new(4, 6);
            let mut whole = Vec::new();
            let mut stuttered = Vec::new();
            let mut lossy = Vec::new();
            for (pick, copies) in moves {
                let exits: Vec<_> = maze.exits(tile).collect();
                tile = exits[pick % exits.len()].1;
                whole.push(tile.into());
                stuttered.extend(vec![<[i16; 2]>::from(tile); copies + 1]);
                lossy.extend(vec![<[i16; 2]>::from(tile); copies]);
            }
            prop_assert_eq!(walk_in(&maze, &whole), walk_in(&maze, &stuttered));
            for path in [whole, lossy] {
                let (starts, ends) = walk_in(&maze, &path);
                prop_assert_eq!(starts.len(), ends.len());
                for ((junction, _), (_, exit)) in starts.into_iter().zip(ends) {
                    prop_assert!(maze.is_junction(junction.into()));
                    prop_assert!(exit.is_none_or(|exit| maze.exits(junction.into()).any(|(way, _)| way == exit)));
                }
            }
        }
    }
}

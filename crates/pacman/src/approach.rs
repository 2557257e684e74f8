//! Finds each approach to a junction, and how it ends.
//!
//! An approach starts on Pac-Man's first frame on a tile next to a junction, unless he has just
//! come from that junction. When frames are lost he is taken to have walked the shortest way, so
//! that leaving a junction is never mistaken for nearing it.

use serde::{Deserialize, Serialize};
use units::GameTime;

use crate::{Board, Direction, Maze, Tile};

/// A longer move than this is a jump: which way he went is anyone's guess.
const LONGEST_GAP: u16 = 6;

#[derive(Clone, Debug, PartialEq)]
pub struct Approach {
    pub junction: Tile,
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApproachEnd {
    /// Counts approaches from 0.
    pub number: u64,
    pub ending: Ending,
    pub exit: Option<Direction>,
    pub entered: Option<GameTime>,
    pub left: Option<GameTime>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Open {
    number: u64,
    junction: Tile,
    entered: Option<GameTime>,
}

/// Follows Pac-Man from frame to frame.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Approaches {
    /// The first board on his present tile.
    arrival: Option<Board>,
    /// His last step.
    heading: Option<Direction>,
    /// Two at most, where junctions touch.
    open: Vec<Open>,
    started: u64,
}

impl Approaches {
    /// How many approaches there have been, which is the next one's number.
    pub fn started(&self) -> u64 {
        self.started
    }

    pub fn heading(&self) -> Option<Direction> {
        self.heading
    }

    /// Takes the next frame of a trial. Approaches that it ends are pushed to `ends`.
    pub fn advance(
        &mut self,
        maze: &Maze,
        board: &Board,
        t: GameTime,
        ends: &mut Vec<ApproachEnd>,
    ) -> Option<Approach> {
        if self.arrival.as_ref().is_some_and(|arrival| arrival.pacman == board.pacman) {
            return None;
        }
        let earlier = self.arrival.replace(board.clone())?;
        let (mut here, goal) = (earlier.pacman.clamped(), board.pacman.clamped());
        if maze.routes(here).steps(goal).is_none_or(|steps| steps > LONGEST_GAP) {
            self.end_trial(ends);
            self.arrival = Some(board.clone());
            return None;
        }
        let mut before = None;
        while let Some((way, next)) = maze.exits(here).find(|&(way, _)| maze.routes(here).leads(way, goal)) {
            self.step(way, next, t, ends);
            before = Some(std::mem::replace(&mut here, next));
        }
        // Out of the tunnel he makes no step on the grid, and comes from the far side.
        let before = before.or_else(|| maze.exits(goal).map(|exit| exit.1).find(|tile| (tile.x - goal.x).abs() > 1))?;
        if board.pacman != goal || !self.open.iter().all(|open| open.entered.is_some()) {
            return None;
        }
        let (heading, junction) = (maze.exits(goal))
            .filter(|&(_, next)| next != before && maze.is_junction(next))
            .min_by_key(|&(way, _)| Some(way) != self.heading)?;
        self.open.push(Open { number: self.started, junction, entered: None });
        self.started += 1;
        Some(Approach { junction, heading, earlier })
    }

    fn step(&mut self, way: Direction, onto: Tile, t: GameTime, ends: &mut Vec<ApproachEnd>) {
        self.heading = Some(way);
        self.open.retain_mut(|open| {
            let (ending, exit, left) = match open.entered {
                None if onto == open.junction => {
                    open.entered = Some(t);
                    return true;
                }
                None => (Ending::TurnedBack, None, None),
                Some(_) => (Ending::Crossed, Some(way), Some(t)),
            };
            ends.push(ApproachEnd { number: open.number, ending, exit, entered: open.entered, left });
            false
        });
    }

    /// Ends the open approaches and forgets where he was.
    pub fn end_trial(&mut self, ends: &mut Vec<ApproachEnd>) {
        (self.arrival, self.heading) = (None, None);
        ends.extend(self.open.drain(..).map(|Open { number, entered, .. }| ApproachEnd {
            number,
            ending: Ending::Ended,
            exit: None,
            entered,
            left: None,
        }));
    }

    /// The tile on which the next approach starts if he walks on, and the board that would be its earlier one.
    pub fn upcoming(&self, maze: &Maze) -> Option<(Tile, &Board)> {
        let (arrival, back) = (self.arrival.as_ref()?, self.heading?.opposite());
        let here = arrival.pacman;
        let triggers = |tile| maze.exits(tile).any(|(_, next)| next != here && maze.is_junction(next));
        maze.exits(here).find(|&(way, next)| way != back && triggers(next)).map(|(_, next)| (next, arrival))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Direction::*;
    use super::Ending::*;
    use super::*;

    type Walked = (Vec<([i16; 2], Direction)>, Vec<(Ending, Option<Direction>)>);

    fn walk_in(maze: &Maze, path: &[[i16; 2]]) -> Walked {
        let (mut approaches, mut starts, mut ends) = (Approaches::default(), Vec::new(), Vec::new());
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
        let (maze, mut approaches) = (Maze::default(), Approaches::default());
        let board =
            |x, pellets| Board { pacman: Tile::new(x, 6), pellets: vec![Tile::new(1, 2); pellets], ..Board::default() };
        let mut advance = |board| approaches.advance(&maze, &board, GameTime(0.0), &mut Vec::new());
        assert_eq!((advance(board(4, 2)), advance(board(4, 1))), (None, None));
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
            let (mut whole, mut stuttered, mut lossy) = (Vec::new(), Vec::new(), Vec::new());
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

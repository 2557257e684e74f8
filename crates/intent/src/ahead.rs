//! The next junction, and the way to it.

use pacman::{Direction, Maze, Tile};

use crate::logit::Exits;

#[derive(Clone, Debug, PartialEq)]
pub struct Ahead {
    pub junction: Tile,
    /// The step onto it. There is none in a life that starts on it.
    pub heading: Option<Direction>,
    /// Each step from Pac-Man's tile, with the tile that it leads to. It is empty while he is on the junction.
    pub way: Vec<(Direction, Tile)>,
    pub exits: Exits,
}

impl Ahead {
    /// `None` if the corridor leads to no junction.
    ///
    /// Until his first step he has no `heading`. He then goes where the joystick points, or else to the nearest one.
    pub fn find(maze: &Maze, here: Tile, heading: Option<Direction>, joystick: Option<Direction>) -> Option<Self> {
        if maze.is_junction(here) {
            return Some(Self { junction: here, heading, way: Vec::new(), exits: exits_of(maze, here) });
        }
        let back = heading.map(Direction::opposite);
        let onward = maze.exits(here).map(|(first, _)| first).filter(|&first| Some(first) != back);
        let ways = onward.filter_map(|first| Self::by_way_of(maze, here, first));
        ways.min_by_key(|ahead| (Some(ahead.way[0].0) != joystick, ahead.way.len()))
    }

    /// The junction that a `first` step from `here` leads to.
    pub fn by_way_of(maze: &Maze, here: Tile, first: Direction) -> Option<Self> {
        let way: Vec<_> = maze.corridor(here, first).collect();
        let &(heading, junction) = way.last().filter(|&&(_, end)| maze.is_junction(end))?;
        Some(Self { junction, heading: Some(heading), way, exits: exits_of(maze, junction) })
    }

    pub fn passes(&self, tile: Tile) -> bool {
        self.way.iter().any(|&(_, on_way)| on_way == tile)
    }
}

fn exits_of(maze: &Maze, junction: Tile) -> Exits {
    let mut exits = [false; 4];
    for (exit, _) in maze.exits(junction) {
        exits[exit as usize] = true;
    }
    exits
}

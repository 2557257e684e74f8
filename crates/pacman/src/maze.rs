//! A maze: its walls, its junctions and the shortest ways through it.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::{Direction, HEIGHT, Routes, TILES, Tile, WIDTH};

const BUILT_IN: [(&str, &str); 3] = [
    ("2019", include_str!("../mazes/2019.txt")),
    ("omega-2018", include_str!("../mazes/omega-2018.txt")),
    ("patamon-2018", include_str!("../mazes/patamon-2018.txt")),
];

const WALL: u8 = b'#';
const CORRIDOR: u8 = b'.';
const HOUSE: u8 = b'-';

/// Why some text is not a maze.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum MazeError {
    #[error("a maze has {HEIGHT} rows, but this one has {0}")]
    Height(usize),
    #[error("row {row} of the maze has {width} tiles, not {WIDTH}")]
    Width { row: usize, width: usize },
    #[error("row {row} of the maze has {found:?}; use '#' for wall, '.' for corridor and '-' for the ghost house")]
    Symbol { row: usize, found: char },
    #[error("the maze has no corridor; use '.' for the tiles that Pac-Man can walk on")]
    NoCorridor,
}

impl MazeError {
    /// The row at fault, from 1. Blank lines are not rows.
    pub fn row(&self) -> Option<usize> {
        match *self {
            Self::Width { row, .. } | Self::Symbol { row, .. } => Some(row),
            Self::Height(_) | Self::NoCorridor => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Maze {
    /// The symbol of each tile, in row-major order.
    cells: Vec<u8>,
    /// For each tile, the next one in each direction that Pac-Man can step onto.
    steps: Vec<[Option<Tile>; 4]>,
    /// Filled on first use, by starting tile.
    routes: Vec<OnceLock<Box<Routes>>>,
}

impl Maze {
    /// The name of the maze that is used when none is given.
    pub const DEFAULT: &str = BUILT_IN[0].0;

    /// Reads one row a line. Blank lines and space around a row are ignored.
    pub fn parse(text: &str) -> Result<Self, MazeError> {
        let rows: Vec<&str> = text.split(['\n', '\r']).map(str::trim).filter(|row| !row.is_empty()).collect();
        if rows.len() != HEIGHT {
            return Err(MazeError::Height(rows.len()));
        }
        let symbols = [WALL, CORRIDOR, HOUSE].map(char::from);
        for (row, text) in (1..).zip(&rows) {
            if let Some(found) = text.chars().find(|symbol| !symbols.contains(symbol)) {
                return Err(MazeError::Symbol { row, found });
            }
            if text.len() != WIDTH {
                return Err(MazeError::Width { row, width: text.len() });
            }
        }
        let mut maze =
            Self { cells: rows.concat().into_bytes(), steps: Vec::new(), routes: vec![OnceLock::new(); TILES] };
        if !maze.cells.contains(&CORRIDOR) {
            return Err(MazeError::NoCorridor);
        }
        maze.steps = Tile::all().map(|tile| maze.find_steps(tile)).collect();
        Ok(maze)
    }

    /// The mazes of the public logs, by name.
    pub fn built_in() -> impl Iterator<Item = (&'static str, Self)> {
        BUILT_IN.into_iter().map(|(name, text)| (name, Self::parse(text).expect("built-in mazes are valid")))
    }

    pub fn rows(&self) -> Vec<String> {
        let as_text = |row: &[u8]| row.iter().copied().map(char::from).collect();
        self.cells.chunks(WIDTH).map(as_text).collect()
    }

    fn cell(&self, tile: Tile) -> Option<u8> {
        tile.index().map(|index| self.cells[index])
    }

    pub fn is_wall(&self, tile: Tile) -> bool {
        self.cell(tile) == Some(WALL)
    }

    pub fn is_corridor(&self, tile: Tile) -> bool {
        self.cell(tile) == Some(CORRIDOR)
    }

    pub fn is_house(&self, tile: Tile) -> bool {
        self.cell(tile) == Some(HOUSE)
    }

    /// The next tile that is not wall. Rows wrap; the ghost house counts as open.
    fn open_neighbour(&self, tile: Tile, direction: Direction) -> Option<Tile> {
        let step = direction.step();
        let x = (tile.x + step.x).rem_euclid(WIDTH as i16);
        let next = Tile::new(x, tile.y + step.y);
        if self.cell(next)? == WALL { None } else { Some(next) }
    }

    fn find_steps(&self, tile: Tile) -> [Option<Tile>; 4] {
        Direction::ALL.map(|direction| self.open_neighbour(tile, direction).filter(|&next| self.is_corridor(next)))
    }

    /// Where a ghost can step from `tile`.
    pub fn openings(&self, tile: Tile) -> impl Iterator<Item = (Direction, Tile)> + '_ {
        Direction::ALL.into_iter().filter_map(move |direction| {
            let next = self.open_neighbour(tile, direction)?;
            Some((direction, next))
        })
    }

    /// Where Pac-Man can step from `tile`.
    pub fn exits(&self, tile: Tile) -> impl Iterator<Item = (Direction, Tile)> + '_ {
        let steps = tile.index().map_or_else(|| self.find_steps(tile), |index| self.steps[index]);
        Direction::ALL.into_iter().filter_map(move |direction| Some((direction, steps[direction as usize]?)))
    }

    /// A corridor tile with three or four exits.
    pub fn is_junction(&self, tile: Tile) -> bool {
        self.is_corridor(tile) && self.exits(tile).count() >= 3
    }

    pub fn junctions(&self) -> impl Iterator<Item = Tile> + '_ {
        Tile::all().filter(|&tile| self.is_junction(tile))
    }

    /// The first step of a shortest way, if Pac-Man can take it.
    pub fn first_step(&self, from: Tile, to: Tile) -> Option<(Direction, Tile)> {
        let routes = self.routes(from);
        self.exits(from).find(|&(direction, _)| routes.leads(direction, to))
    }

    /// Each step from `from` that starts with `first`, round any corners, as far as a junction or a dead end.
    pub fn corridor(&self, from: Tile, first: Direction) -> impl Iterator<Item = (Direction, Tile)> + '_ {
        let first_step = self.exits(from).find(|&(direction, _)| direction == first);
        std::iter::successors(first_step, move |&(came_by, tile)| {
            let mut onward = self.exits(tile).filter(|&(direction, _)| direction != came_by.opposite());
            let step = onward.next()?;
            // A ring with no junction ends where it began.
            (onward.next().is_none() && tile != from).then_some(step)
        })
    }

    /// Does now the searches that the maze's first predictions would otherwise wait for.
    pub fn find_all_routes(&self) {
        for tile in Tile::all().filter(|&tile| self.is_corridor(tile)) {
            self.routes(tile);
        }
    }

    /// The shortest ways from `from` to every tile.
    pub fn routes(&self, from: Tile) -> &Routes {
        let from = from.clamped();
        let index = from.index().expect("clamped");
        self.routes[index].get_or_init(|| Box::new(Routes::search(self, from)))
    }
}

impl PartialEq for Maze {
    fn eq(&self, other: &Self) -> bool {
        self.cells == other.cells
    }
}

impl Default for Maze {
    fn default() -> Self {
        let (_name, maze) = Self::built_in().next().expect("there is a built-in maze");
        maze
    }
}

impl TryFrom<Vec<String>> for Maze {
    type Error = MazeError;
    fn try_from(rows: Vec<String>) -> Result<Self, MazeError> {
        Self::parse(&rows.join("\n"))
    }
}

impl From<Maze> for Vec<String> {
    fn from(maze: Maze) -> Self {
        maze.rows()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ghost_house_is_no_exit() {
        let maze = Maze::default();
        assert!(maze.is_house(Tile::new(13, 13)));
        assert!(!maze.is_junction(Tile::new(13, 12)));
        assert!(maze.is_junction(Tile::new(12, 12)));
    }

    #[test]
    fn line_ends_and_blank_lines_do_not_matter() {
        let maze = Maze::default();
        for end in ["\r\n", "\r", " \n\n"] {
            assert_eq!(Maze::parse(&maze.rows().join(end)).unwrap(), maze);
        }
    }

    #[test]
    fn faults_name_the_row() {
        let mut rows = Maze::default().rows();
        rows[4].pop();
        assert_eq!(Maze::try_from(rows.clone()), Err(MazeError::Width { row: 5, width: 27 }));
        rows[4].push('o');
        assert_eq!(Maze::try_from(rows.clone()), Err(MazeError::Symbol { row: 5, found: 'o' }));
        assert_eq!(Maze::try_from(rows[1..].to_vec()), Err(MazeError::Height(31)));
        assert_eq!(Maze::try_from(vec!["#".repeat(WIDTH); HEIGHT]), Err(MazeError::NoCorridor));
    }
}

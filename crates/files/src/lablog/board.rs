//! The task's own board: 28×36 characters, which hold its maze and its food.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use pacman::{Board, Fruit, FruitKind, Maze, Tile, WIDTH};

/// Our tile (0, 0) on the lab's 1-based grid.
pub const LAB_ORIGIN: Tile = Tile::new(1, 3);
const LAB_HEIGHT: usize = 36;
pub const BOARD_TILES: usize = WIDTH * LAB_HEIGHT;
/// The index on the board of our tile (0, 0).
const FIRST_INDEX: usize = WIDTH * (LAB_ORIGIN.y as usize - 1);

const WALL: u8 = b'|';
const DOOR: u8 = b'-';
/// Both the inside of the house, and what lies outside the maze.
const VOID: u8 = b'_';
const FLOOR: u8 = b' ';
const PELLET: u8 = b'.';
const ENERGIZER: u8 = b'o';

pub fn from_lab(x: i16, y: i16) -> Tile {
    Tile::new(x.saturating_sub(LAB_ORIGIN.x), y.saturating_sub(LAB_ORIGIN.y))
}

fn fruit_kind(symbol: u8) -> Option<FruitKind> {
    match symbol {
        b'C' => Some(FruitKind::Cherry),
        b'S' => Some(FruitKind::Strawberry),
        b'O' => Some(FruitKind::Orange),
        b'A' => Some(FruitKind::Apple),
        b'M' => Some(FruitKind::Melon),
        _ => None,
    }
}

/// Reads one board after another. Most are the same as the one before, and are not read again.
#[derive(Default)]
pub struct Boards {
    symbols: Vec<u8>,
    last: Option<(Arc<Maze>, Board)>,
}

impl Boards {
    /// The maze, and a board with its food and no actors.
    pub fn read(&mut self, symbols: &[u8]) -> Result<(Arc<Maze>, Board)> {
        if let Some(last) = &self.last
            && self.symbols == symbols
        {
            return Ok(last.clone());
        }
        ensure!(symbols.len() == BOARD_TILES, "the board has {} tiles, not {BOARD_TILES}", symbols.len());
        let rows = maze_rows(symbols)?;
        let maze = match &self.last {
            Some((maze, _)) if maze.rows() == rows => Arc::clone(maze),
            _ => Arc::new(Maze::try_from(rows).context("the board is no maze")?),
        };
        self.symbols = symbols.to_vec();
        Ok(self.last.insert((maze, food(symbols))).clone())
    }
}

fn maze_rows(symbols: &[u8]) -> Result<Vec<String>> {
    let is_house = find_house(symbols);
    let mut rows = vec![String::new(); pacman::HEIGHT];
    for (index, tile) in (FIRST_INDEX..).zip(Tile::all()) {
        let cell = match symbols[index] {
            DOOR => '-',
            VOID if is_house[index] => '-',
            VOID | WALL => '#',
            FLOOR | PELLET | ENERGIZER => '.',
            symbol if fruit_kind(symbol).is_some() => '.',
            symbol => bail!("the board has {:?}, which is none of the task's symbols", char::from(symbol)),
        };
        rows[tile.y as usize].push(cell);
    }
    Ok(rows)
}

/// The house is the void behind a door. Void that runs on to the board's edge is the outside.
fn find_house(symbols: &[u8]) -> Vec<bool> {
    let all = 0..BOARD_TILES;
    let outside = flood(all.clone().filter(|&index| neighbours(index).count() < 4), |index| symbols[index] == VOID);
    let is_inside = |index: usize| symbols[index] == DOOR || (symbols[index] == VOID && !outside[index]);
    flood(all.filter(|&index| symbols[index] == DOOR), is_inside)
}

/// Which tiles can be reached from `starts` through open ones.
fn flood(starts: impl Iterator<Item = usize>, is_open: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut is_reached = vec![false; BOARD_TILES];
    let mut waiting: Vec<usize> = starts.collect();
    while let Some(index) = waiting.pop() {
        if is_open(index) && !is_reached[index] {
            is_reached[index] = true;
            waiting.extend(neighbours(index));
        }
    }
    is_reached
}

fn neighbours(index: usize) -> impl Iterator<Item = usize> {
    let x = index % WIDTH;
    let up = index.checked_sub(WIDTH);
    let down = (index + WIDTH < BOARD_TILES).then_some(index + WIDTH);
    let left = (x > 0).then(|| index - 1);
    let right = (x + 1 < WIDTH).then_some(index + 1);
    [up, down, left, right].into_iter().flatten()
}

fn food(symbols: &[u8]) -> Board {
    let mut board = Board::default();
    for (&symbol, tile) in symbols[FIRST_INDEX..].iter().zip(Tile::all()) {
        match symbol {
            PELLET => board.pellets.push(tile),
            ENERGIZER => board.energizers.push(tile),
            _ => board.fruit = board.fruit.or(fruit_kind(symbol).map(|kind| Fruit { tile, kind })),
        }
    }
    board
}

/// A ghost that comes home overshoots into the wall under the house, at the lab's (14, 20). It is put in the house.
pub fn keep_ghosts_in_house(board: &mut Board, maze: &Maze) {
    for ghost in board.ghosts.iter_mut().flatten() {
        let above = Tile::new(ghost.tile.x, ghost.tile.y - 1);
        if maze.is_wall(ghost.tile) && maze.is_house(above) {
            ghost.tile = above;
        }
    }
}

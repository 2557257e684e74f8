//! The cells of a lab log: tiles on the lab's grid, and its codes for ghosts and fruit.

use anyhow::Result;
use pacman::{Direction, Fruit, FruitKind, Ghost, GhostMode, Tile};
use units::Pixel;

use super::board::from_lab;
use crate::table::{Column, Table};

#[derive(Clone, Copy)]
pub struct GhostColumns {
    tile: Column,
    mode: Column,
}

impl GhostColumns {
    pub fn find(table: &Table, tile_name: &str, mode_name: &str) -> Result<Self> {
        Ok(Self { tile: table.column(&[tile_name])?, mode: table.column(&[mode_name])? })
    }
}

/// The two columns of a place in pixels.
#[derive(Clone, Copy)]
pub struct PixelColumns([Column; 2]);

impl PixelColumns {
    /// A table has both or neither.
    pub fn find(table: &Table, x_name: &str, y_name: &str) -> Result<Option<Self>> {
        if table.optional(&[x_name])?.is_none() && table.optional(&[y_name])?.is_none() {
            return Ok(None);
        }
        Ok(Some(Self([table.column(&[x_name])?, table.column(&[y_name])?])))
    }

    pub fn read(self, table: &Table) -> Result<Option<Pixel>> {
        // The task writes `Inf` for a ghost that is not in the game.
        let is_infinite = |column| table.bytes(column).eq_ignore_ascii_case(b"inf");
        if self.0.into_iter().any(is_infinite) {
            return Ok(None);
        }
        let [x, y] = self.0;
        Ok(table.number(x)?.zip(table.number(y)?).map(|(x_px, y_px)| Pixel(x_px, y_px)))
    }
}

/// The lab writes (−1, −1) where the tracker lost the eye. The tracker's own marks for that are far off any screen.
pub fn tracker_gaze(table: &Table, columns: PixelColumns) -> Result<Option<Pixel>> {
    const LOST: Pixel = Pixel(-1.0, -1.0);
    const TRACKERS_LOST_PX: f64 = 32768.0;
    let is_measured = |&Pixel(x_px, y_px): &Pixel| x_px.abs() < TRACKERS_LOST_PX && y_px.abs() < TRACKERS_LOST_PX;
    Ok(columns.read(table)?.filter(|&at| at != LOST).filter(is_measured))
}

pub fn owned_text(table: &Table, column: Column) -> Result<Option<String>> {
    Ok(table.text(column)?.map(str::to_owned))
}

fn on_grid(tile: Tile) -> bool {
    tile.index().is_some()
}

/// Reads `(x, y)` or a list of them, as Python prints either, with or without NumPy's type names.
fn parse_tiles(text: &str) -> Option<Vec<Tile>> {
    let is_balanced = |open, close| text.matches(open).count() == text.matches(close).count();
    if !is_balanced('(', ')') || !is_balanced('[', ']') {
        return None;
    }
    let words = text.split(|symbol: char| "()[],".contains(symbol) || symbol.is_whitespace());
    let numerals = words.filter(|word| !word.is_empty() && !word.starts_with("np."));
    let numbers: Vec<i16> = numerals.map(parse_coordinate).collect::<Option<_>>()?;
    let (pairs, unpaired) = numbers.as_chunks();
    if !unpaired.is_empty() {
        return None;
    }
    Some(pairs.iter().map(|&[x, y]| from_lab(x, y)).collect())
}

/// A whole number, which may be written as `14.0`.
fn parse_coordinate(word: &str) -> Option<i16> {
    let number: f64 = word.parse().ok()?;
    (number.fract() == 0.0).then_some(number as i16)
}

fn tiles(table: &Table, column: Column, allowed: fn(Tile) -> bool) -> Result<Vec<Tile>> {
    let tiles = table.parsed(column, "a tile such as (14, 27), or a list of them", parse_tiles)?.unwrap_or_default();
    if !tiles.iter().copied().all(allowed) {
        return Err(table.fault(column, "lies outside the maze"));
    }
    Ok(tiles)
}

fn one_tile(table: &Table, column: Column, allowed: fn(Tile) -> bool) -> Result<Option<Tile>> {
    match tiles(table, column, allowed)?[..] {
        [] => Ok(None),
        [tile] => Ok(Some(tile)),
        _ => Err(table.fault(column, "holds more than one tile")),
    }
}

pub fn grid_tiles(table: &Table, column: Column) -> Result<Vec<Tile>> {
    tiles(table, column, on_grid)
}

/// Gaze may be anywhere. The lab writes (0, 0) where the tracker lost the eye.
pub fn gaze(table: &Table, column: Column) -> Result<Option<Tile>> {
    let lost = from_lab(0, 0);
    let tile = one_tile(table, column, |_| true)?;
    Ok(tile.filter(|&tile| tile != lost))
}

/// The tile of Pac-Man or of a ghost.
pub fn actor(table: &Table, column: Column) -> Result<Option<Tile>> {
    one_tile(table, column, Tile::is_within_reach)
}

pub fn ghost(table: &Table, columns: GhostColumns) -> Result<Option<Ghost>> {
    let Some(tile) = actor(table, columns.tile)? else { return Ok(None) };
    let mode = match table.required(columns.mode, Table::whole)? {
        1 | 2 => GhostMode::Normal,
        3 => GhostMode::Beaten,
        4 => GhostMode::Scared,
        5 => GhostMode::Flashing,
        _ => return Err(table.fault(columns.mode, "is not a ghost mode from 1 to 5")),
    };
    Ok(Some(Ghost { tile, mode }))
}

/// The 2019 layout has a code, and the 2018 one a word. `None` is at rest.
pub fn joystick(table: &Table, column: Column) -> Result<Option<Direction>> {
    let parse = |text: &str| match parse_coordinate(text) {
        Some(0) => Some(None),
        Some(code) => Direction::ALL.get(usize::try_from(code).ok()? - 1).copied().map(Some),
        None => {
            Direction::ALL.into_iter().find(|direction| text.eq_ignore_ascii_case(&direction.to_string())).map(Some)
        }
    };
    Ok(table.parsed(column, "a joystick's code from 0 to 4, or up, down, left or right", parse)?.flatten())
}

pub fn fruit(table: &Table, tile_column: Column, kind_column: Column) -> Result<Option<Fruit>> {
    let Some(tile) = one_tile(table, tile_column, on_grid)? else { return Ok(None) };
    Ok(Some(Fruit { tile, kind: fruit_kind(table, kind_column)? }))
}

fn fruit_kind(table: &Table, column: Column) -> Result<FruitKind> {
    Ok(match table.required(column, Table::whole)? {
        3 => FruitKind::Cherry,
        4 => FruitKind::Strawberry,
        5 => FruitKind::Orange,
        6 => FruitKind::Apple,
        7 => FruitKind::Melon,
        _ => return Err(table.fault(column, "is not a fruit from 3 to 7")),
    })
}

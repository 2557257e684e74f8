//! The table of marked tiles for `eval`: a row for each, with `attention_seq`, `x` and `y`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use pacman::{HEIGHT, Tile, WIDTH};

use super::table::{Column, Table};
use super::text;

const SEQ: [&str; 2] = ["attention_seq", "seq"];

/// The marked tiles of each prediction, by its `seq`, none twice.
pub type Marks = BTreeMap<u64, Vec<Tile>>;

/// `is_predicted` says whether the play has a prediction with that `seq`.
pub fn read(path: &Path, is_predicted: impl Fn(u64) -> bool) -> Result<Marks> {
    read_table(path, is_predicted).with_context(|| text::cannot_read(path))
}

fn read_table(path: &Path, is_predicted: impl Fn(u64) -> bool) -> Result<Marks> {
    let mut table = Table::new(text::open(path)?, &SEQ)?;
    let seq_column = table.column(&SEQ)?;
    let x_column = table.column(&["x"])?;
    let y_column = table.column(&["y"])?;
    let mut marks = Marks::new();
    while table.advance()? {
        let x = coordinate(&table, x_column, WIDTH)?;
        let y = coordinate(&table, y_column, HEIGHT)?;
        let tile = Tile::new(x, y);
        let written_seq = table.required(seq_column, Table::whole)?;
        let seq = match u64::try_from(written_seq) {
            Ok(seq) if is_predicted(seq) => seq,
            _ => return Err(table.fault(seq_column, "is no prediction of this play")),
        };
        let tiles = marks.entry(seq).or_default();
        if !tiles.contains(&tile) {
            tiles.push(tile);
        }
    }
    ensure!(!marks.is_empty(), "the table has a header but no rows");
    Ok(marks)
}

fn coordinate(table: &Table, column: Column, size_tiles: usize) -> Result<i16> {
    let value = table.required(column, Table::whole)?;
    if !(0..size_tiles as i64).contains(&value) {
        return Err(table.fault(column, &format!("is not from 0 to {}", size_tiles - 1)));
    }
    Ok(value as i16)
}

//! The table of marked tiles for `eval`: a row for each, with `attention_seq`, `x` and `y`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use pacman::{HEIGHT, Tile, WIDTH};

use super::table::Table;
use super::text;

const SEQ: [&str; 2] = ["attention_seq", "seq"];

/// The marked tiles of each prediction, by its `seq`, none twice.
pub type Marks = BTreeMap<u64, Vec<Tile>>;

/// `is_predicted` says whether the play has a prediction with that `seq`.
pub fn read(path: &Path, is_predicted: impl Fn(u64) -> bool) -> Result<Marks> {
    let read = || {
        let (mut table, mut marks) = (Table::new(text::open(path)?, &SEQ)?, Marks::new());
        let (seq, x, y) = (table.column(&SEQ)?, table.column(&["x"])?, table.column(&["y"])?);
        while table.advance()? {
            let within = |column, size: usize| match table.required(column, Table::whole)? {
                value if (0..size as i64).contains(&value) => Ok(value as i16),
                _ => Err(table.fault(column, &format!("is not from 0 to {}", size - 1))),
            };
            let tile = Tile::new(within(x, WIDTH)?, within(y, HEIGHT)?);
            let number = u64::try_from(table.required(seq, Table::whole)?).ok().filter(|&number| is_predicted(number));
            let tiles =
                marks.entry(number.ok_or_else(|| table.fault(seq, "is no prediction of this play"))?).or_default();
            tiles.extend(Some(tile).filter(|tile| !tiles.contains(tile)));
        }
        ensure!(!marks.is_empty(), "the table has a header but no rows");
        Ok(marks)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

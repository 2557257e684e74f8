//! The cells of a sitting's tables: times, places, labels and flags.

use anyhow::Result;
use units::{Label, Pixel};
use wire::{LARGEST_NUMBER, MOST_TEXT_BYTES};

use crate::table::{Column, Table};

/// What EyeLink's and SPSS's exports write for a missing value.
pub const DOT: &str = ".";

#[derive(Clone, Copy)]
pub struct PlaceColumns {
    t: Column,
    x: Column,
    y: Column,
}

impl PlaceColumns {
    pub fn find(table: &Table) -> Result<Self> {
        Ok(Self { t: table.column(&["t"])?, x: table.column(&["x"])?, y: table.column(&["y"])? })
    }
}

/// A number that a message could carry too.
pub fn number(table: &Table, column: Column) -> Result<Option<f64>> {
    if table.bytes(column) == DOT.as_bytes() {
        return Ok(None);
    }
    match table.number(column)? {
        Some(number) if number.abs() >= LARGEST_NUMBER => Err(table.fault(column, "is too large")),
        number => Ok(number),
    }
}

/// `None` where x is missing, whatever y is.
pub fn place(table: &Table, columns: PlaceColumns) -> Result<Option<Pixel>> {
    let Some(x) = number(table, columns.x)? else { return Ok(None) };
    let Some(y) = number(table, columns.y)? else {
        return Err(table.fault(columns.y, "is missing, but x is given; give both, or leave x empty too"));
    };
    check_decimal_marks(table, [columns.t, columns.x, columns.y])?;
    Ok(Some(Pixel(x, y)))
}

/// Beside `0.5`, the cell `1,061` has a mark for thousands, and must not be read as 1.061.
fn check_decimal_marks(table: &Table, columns: [Column; 3]) -> Result<()> {
    let first_with = |mark| columns.into_iter().find(|&column| table.bytes(column).contains(&mark));
    if let Some(column) = first_with(b',')
        && first_with(b'.').is_some()
    {
        let problem = "has a comma, and another number in its row a point; save them with no mark for thousands";
        return Err(table.fault(column, problem));
    }
    Ok(())
}

/// An id, a kind or a trial.
pub fn label(table: &Table, column: Column) -> Result<Option<Label>> {
    let text = table.verbatim(column)?;
    // These mark a missing number, but are fair names for a kind or a condition.
    let is_word = text.eq_ignore_ascii_case("none") || text.eq_ignore_ascii_case("null");
    if text == DOT || (!is_word && table.text(column)?.is_none()) {
        return Ok(None);
    }
    if text.len() > MOST_TEXT_BYTES {
        return Err(table.fault(column, &format!("is over {MOST_TEXT_BYTES} bytes long")));
    }
    Ok(Some(whole_number(text).map_or_else(|| Label::Text(text.into()), Label::Number)))
}

/// `7`, or `7.0` as pandas writes it in a column with gaps. Any other spelling, such as `007` or `7e3`, is a name.
fn whole_number(text: &str) -> Option<i64> {
    let (digits, decimals) = text.split_once(['.', ',']).unwrap_or((text, "0"));
    // Three zeros may be a group of thousands.
    if !matches!(decimals, "0" | "00") {
        return None;
    }
    let number: i64 = digits.parse().ok()?;
    (number.to_string() == digits).then_some(number)
}

pub fn flag(table: &Table, column: Column) -> Result<Option<bool>> {
    table.parsed(column, "true or false, or 1 or 0", |text| match text.to_lowercase().as_str() {
        "true" | "yes" => Some(true),
        "false" | "no" | DOT => Some(false),
        other => whole_number(other).filter(|number| (0..=1).contains(number)).map(|number| number == 1),
    })
}

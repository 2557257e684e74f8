//! A table of named columns. [`Parts`] writes it.

mod parts;

use predictor::attention::Map;
use serde::{Deserialize, Serialize};

pub use self::parts::Parts;

#[derive(Clone, Serialize, Deserialize)]
enum Values {
    /// NaN where there is none.
    Numbers(Vec<f64>),
    Counts(Vec<i64>),
    Flags(Vec<bool>),
    Texts(Vec<String>),
    /// Their height and width. CSV leaves these out.
    Maps([usize; 2], Vec<f32>),
}

pub struct Columns {
    rows: usize,
    columns: Vec<(String, Values)>,
}

/// Makes [`Columns`] from a row for each `T`.
pub struct Builder<'a, T> {
    rows: &'a [T],
    columns: Vec<(String, Values)>,
}

impl<'a, T> Builder<'a, T> {
    pub fn new(rows: &'a [T]) -> Self {
        Self { rows, columns: Vec::new() }
    }

    pub fn number<N: Into<Option<f64>>>(&mut self, name: &str, get: impl Fn(&'a T) -> N) {
        let values = self.rows.iter().map(|row| get(row).into().unwrap_or(f64::NAN));
        self.columns.push((name.into(), Values::Numbers(values.collect())));
    }

    pub fn count(&mut self, name: &str, get: impl Fn(&'a T) -> i64) {
        self.columns.push((name.into(), Values::Counts(self.rows.iter().map(get).collect())));
    }

    pub fn flag(&mut self, name: &str, get: impl Fn(&'a T) -> bool) {
        self.columns.push((name.into(), Values::Flags(self.rows.iter().map(get).collect())));
    }

    pub fn text<S: ToString>(&mut self, name: &str, get: impl Fn(&'a T) -> Option<S>) {
        let values = self.rows.iter().map(|row| match get(row) {
            Some(text) => text.to_string(),
            None => String::new(),
        });
        self.columns.push((name.into(), Values::Texts(values.collect())));
    }

    /// A row with no map of this shape gets NaN.
    pub fn map(&mut self, name: &str, shape: [usize; 2], get: impl Fn(&'a T) -> Option<&'a Map>) {
        let [height, width] = shape;
        let cells = height * width;
        let mut values = Vec::with_capacity(self.rows.len() * cells);
        for row in self.rows {
            match get(row) {
                Some(map) if map.len() == cells => values.extend_from_slice(&map[..]),
                _ => values.extend(std::iter::repeat_n(f32::NAN, cells)),
            }
        }
        self.columns.push((name.into(), Values::Maps(shape, values)));
    }

    pub fn finish(self) -> Columns {
        Columns { rows: self.rows.len(), columns: self.columns }
    }
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn inert(text: &str) -> String {
    let is_number = text.ends_with(|last: char| last.is_ascii_digit()) && text.parse::<f64>().is_ok();
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    if is_formula && !is_number { format!("'{text}") } else { text.into() }
}

impl Values {
    /// Whether each row's value fits in a cell.
    fn is_plain(&self) -> bool {
        !matches!(self, Self::Maps(..))
    }

    fn extend(&mut self, more: Self) {
        match (self, more) {
            (Self::Numbers(values), Self::Numbers(more)) => values.extend(more),
            (Self::Counts(values), Self::Counts(more)) => values.extend(more),
            (Self::Flags(values), Self::Flags(more)) => values.extend(more),
            (Self::Texts(values), Self::Texts(more)) => values.extend(more),
            (Self::Maps(_, values), Self::Maps(_, more)) => values.extend(more),
            _ => unreachable!("every part of a table has the same columns"),
        }
    }

    fn cell(&self, row: usize) -> String {
        match self {
            Self::Numbers(values) if !values[row].is_nan() => format!("{:?}", values[row]),
            Self::Counts(values) => values[row].to_string(),
            Self::Flags(values) => u8::from(values[row]).to_string(),
            Self::Texts(values) => inert(&values[row]),
            Self::Numbers(_) | Self::Maps(..) => String::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_made_inert_and_numbers_are_left() {
        for live in ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "-inf"] {
            assert_eq!(inert(live), format!("'{live}"));
        }
        for plain in ["-3", "-0.5", "a=b", "", "stim"] {
            assert_eq!(inert(plain), plain);
        }
    }
}

//! A table of named columns, and how it is written as CSV, for NumPy and for MATLAB.

use std::fs::File;
use std::io::Write;

use anyhow::Result;
use predictor::attention::Map;

use super::mat::Mat;
use super::npz::Npz;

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

impl Columns {
    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn csv(&self) -> Result<Vec<u8>> {
        let columns = || self.columns.iter().filter(|(_, values)| !matches!(values, Values::Maps(..)));
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(columns().map(|(name, _)| name))?;
        for row in 0..self.rows {
            writer.write_record(columns().map(|(_, values)| values.cell(row)))?;
        }
        Ok(writer.into_inner()?)
    }

    pub fn write_csv(&self, mut file: File) -> Result<()> {
        Ok(file.write_all(&self.csv()?)?)
    }

    pub fn write_npz(&self, file: File) -> Result<()> {
        let mut npz = Npz::new(file);
        for (name, values) in &self.columns {
            match values {
                Values::Numbers(values) => npz.add(name, &[], values),
                Values::Counts(values) => npz.add(name, &[], values),
                Values::Flags(values) => npz.add(name, &[], values),
                Values::Texts(values) => npz.add_texts(name, values),
                Values::Maps(shape, values) => npz.add(name, shape, values),
            }?;
        }
        npz.finish()
    }

    pub fn write_mat(&self, file: File) -> Result<()> {
        let mut mat = Mat::new(file)?;
        for (name, values) in &self.columns {
            match values {
                Values::Numbers(values) => mat.add_numbers(name, values),
                // MATLAB's integers round whatever they are mixed with.
                Values::Counts(values) => {
                    let numbers: Vec<f64> = values.iter().map(|&count| count as f64).collect();
                    mat.add_numbers(name, &numbers)
                }
                Values::Flags(values) => mat.add_flags(name, values),
                Values::Texts(values) => mat.add_texts(name, values),
                Values::Maps(shape, values) => mat.add_maps(name, *shape, values),
            }?;
        }
        mat.finish()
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

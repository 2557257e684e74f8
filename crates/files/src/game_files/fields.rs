//! The fields of one life's struct, each with a column for each frame.

use anyhow::{Context, Result, ensure};

use crate::mat_reader::{MatFile, Matrix};

/// A field's value in every frame.
pub struct Series(Matrix<f64>);

impl Series {
    /// Both count from 0. A field with one column holds for all frames, and a row that is not there is NaN.
    pub fn row_at(&self, row: usize, frame: usize) -> f64 {
        if self.0.values.is_empty() {
            return f64::NAN;
        }
        let column = self.0.column(frame.min(self.0.columns() - 1));
        column.get(row).copied().unwrap_or(f64::NAN)
    }

    pub fn at(&self, frame: usize) -> f64 {
        self.row_at(0, frame)
    }
}

pub struct Fields<'a> {
    pub mat: &'a MatFile,
    pub place: &'a str,
    pub frames: usize,
}

impl Fields<'_> {
    pub fn matrix<T>(&self, name: &str, convert: impl Fn(f64) -> T) -> Result<Matrix<T>> {
        let place = format!("{}.{name}", self.place);
        self.mat.matrix(&place, convert)?.with_context(|| format!("it has no {place}"))
    }

    pub fn required(&self, name: &str) -> Result<Series> {
        self.series(name, self.matrix(name, |value| value)?)
    }

    /// All NaN if the file lacks it.
    pub fn optional(&self, name: &str) -> Result<Series> {
        let matrix = self.mat.matrix(&format!("{}.{name}", self.place), |value| value)?;
        self.series(name, matrix.unwrap_or(Matrix { rows: 0, values: Vec::new() }))
    }

    fn series(&self, name: &str, matrix: Matrix<f64>) -> Result<Series> {
        let is_constant = matrix.values.len() <= 1;
        if !is_constant {
            self.check_columns(name, matrix.columns())?;
        }
        Ok(Series(matrix))
    }

    /// The last column is written after the trial's loop, and a field may lack it.
    pub fn check_columns(&self, name: &str, columns: usize) -> Result<()> {
        let Self { place, frames, .. } = *self;
        let fits = columns > 0 && columns.abs_diff(frames) <= 1;
        ensure!(fits, "{place}.{name} has {columns} columns, but pacMan.tile_x has {frames}");
        Ok(())
    }
}

//! A table that is built a part at a time, and how it is written as CSV, for NumPy and for MATLAB.
//!
//! A day of outlooks has tens of millions of rows, so all parts but the last wait in temporary files, one for each
//! column. CSV then needs one part in memory at a time, and the other formats one column.

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, Write};

use anyhow::{Context, Result};

use super::{Columns, Values};
use crate::mat::Mat;
use crate::npz::Npz;

pub struct Parts {
    /// For each column, its values in each earlier part.
    earlier: Vec<File>,
    /// How many rows each earlier part has.
    earlier_rows: Vec<usize>,
    last: Columns,
}

impl From<Columns> for Parts {
    fn from(first: Columns) -> Self {
        Self { earlier: Vec::new(), earlier_rows: Vec::new(), last: first }
    }
}

impl Parts {
    /// Adds rows, which must have the same columns.
    pub fn push(&mut self, next: Columns) -> Result<()> {
        if self.last.rows > 0 {
            self.put_away_last().context("the table has no room in the temporary folder, which TMPDIR names")?;
        }
        self.last = next;
        Ok(())
    }

    fn put_away_last(&mut self) -> Result<()> {
        while self.earlier.len() < self.last.columns.len() {
            self.earlier.push(tempfile::tempfile()?);
        }
        for (file, (_, values)) in self.earlier.iter_mut().zip(&self.last.columns) {
            let mut file = BufWriter::new(file);
            rmp_serde::encode::write(&mut file, values)?;
            file.flush()?;
        }
        self.earlier_rows.push(self.last.rows);
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.earlier_rows.iter().sum::<usize>() + self.last.rows
    }

    /// All the rows of one column.
    fn column(&self, index: usize) -> Result<Values> {
        let (_, last) = &self.last.columns[index];
        let Some(file) = self.earlier.get(index) else { return Ok(last.clone()) };
        let mut source = from_start(file)?;
        let mut values: Values = rmp_serde::from_read(&mut source)?;
        for _ in 1..self.earlier_rows.len() {
            values.extend(rmp_serde::from_read(&mut source)?);
        }
        values.extend(last.clone());
        Ok(values)
    }

    /// Maps are left out.
    pub fn write_csv(&self, sink: impl Write) -> Result<()> {
        let mut writer = csv::Writer::from_writer(sink);
        let plain_columns = self.last.columns.iter().filter(|(_, values)| values.is_plain());
        writer.write_record(plain_columns.map(|(name, _)| name)).map_err(io_error)?;
        let mut sources: Vec<_> = self.earlier.iter().map(from_start).collect::<Result<_>>()?;
        for &rows in &self.earlier_rows {
            let part: Vec<Values> = sources.iter_mut().map(rmp_serde::from_read).collect::<Result<_, _>>()?;
            write_rows(&mut writer, rows, part.iter())?;
        }
        write_rows(&mut writer, self.last.rows, self.last.columns.iter().map(|(_, values)| values))?;
        Ok(writer.flush()?)
    }

    pub fn write_npz(&self, file: File) -> Result<()> {
        let mut npz = Npz::new(file);
        for (index, (name, _)) in self.last.columns.iter().enumerate() {
            match &self.column(index)? {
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
        for (index, (name, _)) in self.last.columns.iter().enumerate() {
            match &self.column(index)? {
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

fn from_start(mut file: &File) -> Result<BufReader<&File>> {
    file.rewind()?;
    Ok(BufReader::new(file))
}

fn write_rows<'a>(
    writer: &mut csv::Writer<impl Write>,
    rows: usize,
    columns: impl Iterator<Item = &'a Values>,
) -> Result<()> {
    let plain_columns: Vec<&Values> = columns.filter(|values| values.is_plain()).collect();
    for row in 0..rows {
        writer.write_record(plain_columns.iter().map(|values| values.cell(row))).map_err(io_error)?;
    }
    Ok(())
}

/// The system's own error, by which a command knows that its reader, such as `head`, has merely had enough.
fn io_error(error: csv::Error) -> anyhow::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => std::io::Error::new(cause.kind(), cause.to_string()).into(),
        _ => error.into(),
    }
}

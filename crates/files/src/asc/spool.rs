//! Keeps rows of numbers in a temporary file, so that a long session takes no more memory than a short one.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use anyhow::{Context, Result};

const SPOOLING: &str = "cannot use a temporary file for its samples; TMPDIR names the folder";

/// Rows of `N` numbers.
pub struct Spool<const N: usize> {
    file: BufWriter<File>,
    rows: u64,
}

impl<const N: usize> Spool<N> {
    const ROW_BYTES: u64 = size_of::<[f64; N]>() as u64;

    pub fn new() -> Result<Self> {
        let file = tempfile::tempfile().context(SPOOLING)?;
        Ok(Self { file: BufWriter::new(file), rows: 0 })
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn push(&mut self, row: [f64; N]) -> Result<()> {
        self.file.write_all(bytemuck::cast_slice(&row)).context(SPOOLING)?;
        self.rows += 1;
        Ok(())
    }

    /// The rows are good until the next call, which moves the file's position.
    pub fn read(&mut self, rows: Range<u64>) -> Result<impl Iterator<Item = Result<[f64; N]>> + use<N>> {
        self.file.seek(SeekFrom::Start(rows.start * Self::ROW_BYTES)).context(SPOOLING)?;
        let mut file = BufReader::new(self.file.get_ref().try_clone()?);
        Ok(rows.map(move |_| {
            let mut row = [0.0; N];
            file.read_exact(bytemuck::cast_slice_mut(&mut row)).context(SPOOLING)?;
            Ok(row)
        }))
    }
}

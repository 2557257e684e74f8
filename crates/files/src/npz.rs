//! Writes NumPy's `.npz` archives: uncompressed ZIP files, with an `.npy` file for each array.

use std::fs::File;
use std::io::{BufWriter, Write};

use anyhow::Result;
use npyz::{AutoSerialize, DType, Serialize, WriteOptions, WriterBuilder};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub struct Npz(ZipWriter<BufWriter<File>>);

impl Npz {
    pub fn new(file: File) -> Self {
        Self(ZipWriter::new(BufWriter::new(file)))
    }

    /// Adds an array whose rows each have the shape `row_shape`, which is empty for a plain column.
    pub fn add<T: AutoSerialize>(&mut self, name: &str, row_shape: &[usize], values: &[T]) -> Result<()> {
        let values_per_row: usize = row_shape.iter().product();
        let rows = values.len() / values_per_row;
        let mut shape = vec![rows as u64];
        shape.extend(row_shape.iter().map(|&size| size as u64));
        self.write(name, T::default_dtype(), &shape, values)
    }

    /// Adds a column of fixed-width strings, which NumPy loads without unpickling.
    pub fn add_texts(&mut self, name: &str, values: &[String]) -> Result<()> {
        let width = values.iter().map(|text| text.chars().count()).fold(1, usize::max);
        let dtype = DType::new_scalar(format!("<U{width}").parse()?);
        self.write(name, dtype, &[values.len() as u64], values)
    }

    fn write<T: Serialize>(&mut self, name: &str, dtype: DType, shape: &[u64], values: &[T]) -> Result<()> {
        self.0.start_file(format!("{name}.npy"), SimpleFileOptions::default().large_file(true))?;
        // Values are written one by one, and the archive's checksum is slow on such small pieces.
        let mut entry = BufWriter::new(&mut self.0);
        let mut array = WriteOptions::<T>::new().dtype(dtype).shape(shape).writer(&mut entry).begin_nd()?;
        for value in values {
            array.push(value)?;
        }
        array.finish()?;
        Ok(entry.flush()?)
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.0.finish()?.flush()?)
    }
}

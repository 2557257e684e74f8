//! Writes NumPy's `.npz` archives.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::iter::repeat;

use anyhow::Result;
use bytemuck::NoUninit;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub trait Element: NoUninit {
    const DTYPE: &str;
}

macro_rules! elements {
    ($($type:ty => $dtype:literal),*) => { $(impl Element for $type { const DTYPE: &str = $dtype; })* };
}
elements!(bool => "|b1", u8 => "|u1", u16 => "<u2", i32 => "<i4", i64 => "<i8", f32 => "<f4", f64 => "<f8");

pub struct Npz(ZipWriter<BufWriter<File>>);

impl Npz {
    pub fn new(file: File) -> Self {
        Self(ZipWriter::new(BufWriter::new(file)))
    }

    /// Adds an array whose rows each have the shape `row`.
    pub fn add<T: Element>(&mut self, name: &str, row: &[usize], values: &[T]) -> Result<()> {
        let rows = values.len() / row.iter().product::<usize>();
        self.write(name, T::DTYPE, &[&[rows], row].concat(), bytemuck::cast_slice(values))
    }

    /// Adds a column of fixed-width strings, which NumPy loads without unpickling.
    pub fn add_texts(&mut self, name: &str, values: &[String]) -> Result<()> {
        let width = values.iter().map(|text| text.chars().count()).fold(1, usize::max);
        let padded: Vec<char> = values.iter().flat_map(|text| text.chars().chain(repeat('\0')).take(width)).collect();
        self.write(name, &format!("<U{width}"), &[values.len()], bytemuck::cast_slice(&padded))
    }

    fn write(&mut self, name: &str, dtype: &str, shape: &[usize], data: &[u8]) -> Result<()> {
        let shape: String = shape.iter().map(|size| format!("{size},")).collect();
        // With its ten leading bytes the header is 128 long, so that the data are aligned.
        let header = format!("{:117}\n", format!("{{'descr':'{dtype}','fortran_order':False,'shape':({shape})}}"));
        self.0.start_file(format!("{name}.npy"), SimpleFileOptions::default().large_file(true))?;
        self.0.write_all(b"\x93NUMPY\x01\x00\x76\x00")?;
        self.0.write_all(header.as_bytes())?;
        Ok(self.0.write_all(data)?)
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.0.finish()?.flush()?)
    }
}

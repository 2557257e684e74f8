//! Writes NumPy's `.npz` archives, which MATLAB can also unzip and read.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use bytemuck::Pod;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub trait Element: Pod {
    const DTYPE: &str;
}

macro_rules! elements {
    ($($type:ty => $dtype:literal),*) => { $(impl Element for $type { const DTYPE: &str = $dtype; })* };
}
elements!(u8 => "|u1", u16 => "<u2", i32 => "<i4", i64 => "<i8", f32 => "<f4", f64 => "<f8");

pub struct Npz(ZipWriter<BufWriter<File>>);

impl Npz {
    pub fn create(path: &Path) -> Result<Self> {
        let file = File::create(path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self(ZipWriter::new(BufWriter::new(file))))
    }

    /// Adds an array whose rows each have the shape `row`.
    pub fn add<T: Element>(&mut self, name: &str, row: &[usize], values: &[T]) -> Result<()> {
        let rows = values.len() / row.iter().product::<usize>();
        let shape: String = [rows].iter().chain(row).map(|size| format!("{size},")).collect();
        // With its ten leading bytes the header is 128 long, so that the data are aligned.
        let header = format!("{:117}\n", format!("{{'descr':'{}','fortran_order':False,'shape':({shape})}}", T::DTYPE));
        self.0.start_file(format!("{name}.npy"), SimpleFileOptions::default().large_file(true))?;
        self.0.write_all(b"\x93NUMPY\x01\x00\x76\x00")?;
        self.0.write_all(header.as_bytes())?;
        Ok(self.0.write_all(bytemuck::cast_slice(values))?)
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.0.finish()?.flush()?)
    }
}

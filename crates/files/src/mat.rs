//! Writes level 5 MAT-files, which MATLAB, Octave and SciPy load.

use std::fs::File;
use std::io::{BufWriter, Write};

use anyhow::{Context, Result};

/// The file opens with this much text, padded with spaces.
const HEADER_TEXT_BYTES: usize = 124;
const VERSION: u16 = 0x0100;
/// A reader learns the byte order from the order in which it finds these letters.
const BYTE_ORDER_MARK: u16 = u16::from_be_bytes(*b"MI");
/// Each data element is padded to a multiple of this.
const ALIGNMENT_BYTES: usize = 8;
const REPLACEMENT_CHARACTER: u16 = char::REPLACEMENT_CHARACTER as u16;

/// The format's types of data element.
mod element {
    pub const INT8: u32 = 1;
    pub const UINT8: u32 = 2;
    pub const INT32: u32 = 5;
    pub const UINT32: u32 = 6;
    pub const SINGLE: u32 = 7;
    pub const DOUBLE: u32 = 9;
    pub const MATRIX: u32 = 14;
    pub const UTF16: u32 = 17;
}

/// The format's classes of array.
mod class {
    pub const CELL: u32 = 1;
    pub const CHAR: u32 = 4;
    pub const DOUBLE: u32 = 6;
    pub const SINGLE: u32 = 7;
    /// `uint8` with the logical flag.
    pub const LOGICAL: u32 = 0x209;
}

/// Each variable's first dimension is its rows.
pub struct Mat(BufWriter<File>);

/// A data element: its type, its size and its data.
fn tagged(kind: u32, data: &[u8]) -> Result<Vec<u8>> {
    let size = i32::try_from(data.len()).context("a MAT-file's variable holds at most 2 GB; write .npz instead")?;
    let mut bytes = [&kind.to_ne_bytes(), &size.to_ne_bytes(), data].concat();
    bytes.resize(bytes.len().next_multiple_of(ALIGNMENT_BYTES), 0);
    Ok(bytes)
}

/// An array: its class, its shape, its name, and `contents`, which are tagged already.
fn matrix(name: &str, class: u32, shape: &[usize], contents: Vec<u8>) -> Result<Vec<u8>> {
    let shape: Vec<i32> = shape.iter().map(|&size| size as i32).collect();
    let parts = [
        tagged(element::UINT32, bytemuck::cast_slice(&[class, 0]))?,
        tagged(element::INT32, bytemuck::cast_slice(&shape))?,
        tagged(element::INT8, name.as_bytes())?,
        contents,
    ];
    tagged(element::MATRIX, &parts.concat())
}

impl Mat {
    pub fn new(file: File) -> Result<Self> {
        let mut file = BufWriter::new(file);
        write!(file, "{:HEADER_TEXT_BYTES$}", "MATLAB 5.0 MAT-file, written by gazecast")?;
        file.write_all(bytemuck::cast_slice(&[VERSION, BYTE_ORDER_MARK]))?;
        Ok(Self(file))
    }

    fn add(&mut self, name: &str, class: u32, shape: &[usize], contents: Vec<u8>) -> Result<()> {
        let variable = matrix(name, class, shape, contents)?;
        Ok(self.0.write_all(&variable)?)
    }

    pub fn add_numbers(&mut self, name: &str, values: &[f64]) -> Result<()> {
        let contents = tagged(element::DOUBLE, bytemuck::cast_slice(values))?;
        self.add(name, class::DOUBLE, &[values.len(), 1], contents)
    }

    pub fn add_flags(&mut self, name: &str, values: &[bool]) -> Result<()> {
        let contents = tagged(element::UINT8, bytemuck::cast_slice(values))?;
        self.add(name, class::LOGICAL, &[values.len(), 1], contents)
    }

    /// A cell array. Readers disagree on the length of a character beyond 16 bits, so it is replaced.
    pub fn add_texts(&mut self, name: &str, values: &[String]) -> Result<()> {
        let mut cells = Vec::new();
        for text in values {
            let units: Vec<u16> =
                text.chars().map(|symbol| u16::try_from(symbol).unwrap_or(REPLACEMENT_CHARACTER)).collect();
            // Empty text is 0 by 0, and any other is one row.
            let shape = [units.len().min(1), units.len()];
            let contents = tagged(element::UTF16, bytemuck::cast_slice(&units))?;
            cells.extend(matrix("", class::CHAR, &shape, contents)?);
        }
        self.add(name, class::CELL, &[values.len(), 1], cells)
    }

    /// `values` are row-major maps, one after another, and are stored column-major.
    pub fn add_maps(&mut self, name: &str, [height, width]: [usize; 2], values: &[f32]) -> Result<()> {
        let maps = values.chunks(height * width);
        let mut stored = Vec::with_capacity(values.len());
        for x in 0..width {
            for y in 0..height {
                stored.extend(maps.clone().map(|map| map[y * width + x]));
            }
        }
        let shape = [maps.len(), height, width];
        let contents = tagged(element::SINGLE, bytemuck::cast_slice(&stored))?;
        self.add(name, class::SINGLE, &shape, contents)
    }

    pub fn finish(mut self) -> Result<()> {
        Ok(self.0.flush()?)
    }
}

//! Reads the matrices in a MAT-file's structs, whether MATLAB saved it with `-v7` or with `-v7.3`.

mod v7;
mod v73;

use std::path::Path;

use anyhow::{Result, bail, ensure};

use crate::text;

/// Both versions open with a header of this size. It starts with text, and ends with the version and the byte order.
const HEADER_BYTES: usize = 128;
const START: &[u8] = b"MATLAB ";
const V7_END: &[u8] = b"\x00\x01IM";
const V73_END: &[u8] = b"\x00\x02IM";

/// In MATLAB's order: one column after another.
pub struct Matrix<T> {
    pub rows: usize,
    pub values: Vec<T>,
}

impl<T> Matrix<T> {
    pub fn columns(&self) -> usize {
        self.values.len().checked_div(self.rows).unwrap_or(0)
    }

    /// Counted from 0.
    pub fn column(&self, index: usize) -> &[T] {
        &self.values[index * self.rows..][..self.rows]
    }
}

/// A place in it is named as in MATLAB: `data.pacMan.tile_x`.
pub enum MatFile {
    /// All of it is in memory, since a variable is compressed as a whole.
    V7(v7::Variables),
    /// A matrix is read when it is asked for.
    V73(v73::Hdf5),
}

/// Whether a file is meant as one, by its name or by its first bytes.
pub fn is_mat_file(path: &Path) -> bool {
    let header = text::open_file(path).and_then(|file| Ok(text::first_bytes(file, HEADER_BYTES as u64)?));
    let has_header = header.is_ok_and(|header| header.ends_with(V7_END) || header.ends_with(V73_END));
    has_header || text::has_extension(path, "mat")
}

impl MatFile {
    pub fn open(path: &Path) -> Result<Self> {
        let header = text::first_bytes(text::open_file(path)?, HEADER_BYTES as u64)?;
        ensure!(!header.is_empty(), "it is empty");
        ensure!(header.len() == HEADER_BYTES || !header.starts_with(START), "it is cut short, within its header");
        if header.ends_with(V7_END) {
            Ok(Self::V7(v7::Variables::read(path)?))
        } else if header.ends_with(V73_END) {
            Ok(Self::V73(v73::Hdf5::open(path)?))
        } else {
            bail!("it has no header of a PC's MAT-file; load it in MATLAB or Octave, and save it with -v7 or -v7.3")
        }
    }

    /// The fields of the struct at `place`, or the file's variables if that is empty. None if it is no struct.
    pub fn names(&self, place: &str) -> Result<Vec<String>> {
        match self {
            Self::V7(file) => Ok(file.names(place)),
            Self::V73(file) => file.names(place),
        }
    }

    /// Numbers, logicals or characters, each given to `convert` as a number. `None` if there is no such field.
    pub fn matrix<T>(&self, place: &str, convert: impl Fn(f64) -> T) -> Result<Option<Matrix<T>>> {
        match self {
            Self::V7(file) => file.matrix(place, convert),
            Self::V73(file) => file.matrix(place, convert),
        }
    }
}

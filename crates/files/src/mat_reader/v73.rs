//! MAT-files saved with `-v7.3`, which are HDF5, through `hdf5-reader`.
//!
//! A struct is a group, and a matrix is a dataset with its dimensions reversed. Characters are 16-bit numbers.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use hdf5_reader::{Dataset, Datatype, H5Type, Hdf5File, OpenOptions};

use super::Matrix;

const DAMAGED: &str = "it is cut short or damaged; copy it again";

pub struct Hdf5(Hdf5File);

impl Hdf5 {
    pub fn open(path: &Path) -> Result<Self> {
        // Each matrix is read once, so a cache would only take memory.
        let options = OpenOptions::default().with_chunk_cache_bytes(1 << 20);
        let file = Hdf5File::open_with_options(path, options).context(DAMAGED)?;
        let length = path.metadata()?.len();
        let stated = file.superblock().eof_address;
        ensure!(length >= stated, "it is cut short, with {length} of its {stated} bytes; copy it again");
        Ok(Self(file))
    }

    /// The names of the structs and of the matrices at `place`. There are none if it is not a struct.
    fn members(&self, place: &str) -> Result<(Vec<String>, Vec<String>)> {
        let mut group = self.0.root_group().context(DAMAGED)?;
        for name in place.split_terminator('.') {
            group = match group.group(name) {
                Ok(inner) => inner,
                Err(hdf5_reader::error::Error::GroupNotFound(_)) => return Ok(Default::default()),
                Err(error) => return Err(error).context(DAMAGED),
            };
        }
        group.member_names().context(DAMAGED)
    }

    pub fn names(&self, place: &str) -> Result<Vec<String>> {
        let (structs, matrices) = self.members(place)?;
        // MATLAB keeps the contents of cells in `#refs#`.
        Ok(structs.into_iter().chain(matrices).filter(|name| !name.starts_with('#')).collect())
    }

    pub fn matrix<T>(&self, place: &str, convert: impl Fn(f64) -> T) -> Result<Option<Matrix<T>>> {
        let (parent, name) = place.rsplit_once('.').unwrap_or(("", place));
        let (_, matrices) = self.members(parent)?;
        if !matrices.iter().any(|found| found == name) {
            return Ok(None);
        }
        let dataset = self.0.dataset(&place.replace('.', "/")).context(DAMAGED)?;
        // An empty matrix is stored as the list of its dimensions.
        if dataset.attribute("MATLAB_empty").is_ok() {
            return Ok(Some(Matrix { rows: 0, values: Vec::new() }));
        }
        let values = match *dataset.dtype() {
            Datatype::FloatingPoint { size: 8, .. } => read(&dataset, |value: f64| convert(value)),
            Datatype::FloatingPoint { size: 4, .. } => read(&dataset, |value: f32| convert(value.into())),
            Datatype::FixedPoint { size, signed, .. } => match (size, signed) {
                (1, false) => read(&dataset, |value: u8| convert(value.into())),
                (1, true) => read(&dataset, |value: i8| convert(value.into())),
                (2, false) => read(&dataset, |value: u16| convert(value.into())),
                (2, true) => read(&dataset, |value: i16| convert(value.into())),
                (4, false) => read(&dataset, |value: u32| convert(value.into())),
                (4, true) => read(&dataset, |value: i32| convert(value.into())),
                (_, false) => read(&dataset, |value: u64| convert(value as f64)),
                (_, true) => read(&dataset, |value: i64| convert(value as f64)),
            },
            _ => bail!("{place} is not a matrix"),
        };
        let rows = dataset.shape().last().map_or(1, |&rows| rows as usize);
        Ok(Some(Matrix { rows, values: values.with_context(|| format!("{place}: {DAMAGED}"))? }))
    }
}

fn read<V: H5Type + Copy, T>(dataset: &Dataset, convert: impl Fn(V) -> T) -> Result<Vec<T>> {
    Ok(dataset.read_array::<V>()?.iter().map(|&value| convert(value)).collect())
}

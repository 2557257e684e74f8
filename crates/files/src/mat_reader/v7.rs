//! MAT-files saved with `-v7`, through `matrw`.
//!
//! It takes a file that ends early for a shorter one, and panics on damage. So each variable's length and checksum
//! are checked here before it sees them.

use std::collections::BTreeMap;
use std::io::Read;
use std::panic;
use std::path::Path;
use std::sync::Once;

use anyhow::{Context, Result, bail, ensure};
use flate2::read::ZlibDecoder;
use matrw::{MatVariable, MatlabType};

use super::{HEADER_BYTES, Matrix, V7_END};

/// A variable is led by its type and its length, of four bytes each.
const TAG_BYTES: usize = 8;
const COMPRESSED: u32 = 15;
/// Where a variable states its class, and the code of a struct.
const CLASS_BYTE: usize = 16;
const STRUCT_CLASS: u8 = 2;
/// `matrw` insists on this wording, which writers differ in.
const HEADER_TEXT: &[u8] = b"MATLAB 5.0 MAT-file, ";
const CUT_SHORT: &str = "it is cut short, in the middle of a variable; copy it again";
const UNREADABLE: &str = "it holds a struct that cannot be read; save it again with -v7.3";

pub struct Variables(BTreeMap<String, MatVariable>);

impl Variables {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path)?;
        let mut rest = bytes.get(HEADER_BYTES..).context(CUT_SHORT)?;
        let mut variables = BTreeMap::new();
        while !rest.is_empty() {
            let tag = rest.get(..TAG_BYTES).context(CUT_SHORT)?;
            let [kind, length]: [u32; 2] = bytemuck::pod_read_unaligned(tag);
            let (variable, after) = rest.split_at_checked(TAG_BYTES + length as usize).context(CUT_SHORT)?;
            rest = after;

            let mut alone = HEADER_TEXT.to_vec();
            alone.resize(HEADER_BYTES - V7_END.len(), 0);
            alone.extend(V7_END);
            if kind == COMPRESSED {
                ZlibDecoder::new(&variable[TAG_BYTES..]).read_to_end(&mut alone).context("it is damaged")?;
            } else {
                alone.extend(variable);
            }
            match parse(&alone) {
                Some(parsed) => variables.extend(parsed),
                // Only a struct can hold a game.
                None => ensure!(alone.get(HEADER_BYTES + CLASS_BYTE) != Some(&STRUCT_CLASS), UNREADABLE),
            }
        }
        Ok(Self(variables))
    }

    fn find(&self, place: &str) -> Option<&MatVariable> {
        let mut names = place.split('.');
        let variable = self.0.get(names.next()?)?;
        names.try_fold(variable, |parent, name| match parent {
            MatVariable::Structure(fields) => fields.get(name),
            _ => None,
        })
    }

    pub fn names(&self, place: &str) -> Vec<String> {
        if place.is_empty() {
            return self.0.keys().cloned().collect();
        }
        self.find(place).and_then(MatVariable::fieldnames).unwrap_or_default()
    }

    pub fn matrix<T>(&self, place: &str, convert: impl Fn(f64) -> T) -> Result<Option<Matrix<T>>> {
        let Some(variable) = self.find(place) else { return Ok(None) };
        let MatVariable::NumericArray(array) = variable else { bail!("{place} is not a matrix") };
        let values = match &array.value {
            MatlabType::F64(values) => converted(values, convert),
            MatlabType::F32(values) => converted(values, convert),
            MatlabType::U8(values) => converted(values, convert),
            MatlabType::I8(values) => converted(values, convert),
            MatlabType::U16(values) => converted(values, convert),
            MatlabType::I16(values) => converted(values, convert),
            MatlabType::U32(values) => converted(values, convert),
            MatlabType::I32(values) => converted(values, convert),
            MatlabType::BOOL(values) => converted(values, convert),
            MatlabType::U64(values) => values.iter().map(|&value| convert(value as f64)).collect(),
            MatlabType::I64(values) => values.iter().map(|&value| convert(value as f64)).collect(),
            MatlabType::UTF8(letters) | MatlabType::UTF16(letters) => {
                letters.iter().map(|&letter| convert(f64::from(letter as u32))).collect()
            }
        };
        Ok(Some(Matrix { rows: array.dim.first().copied().unwrap_or(0), values }))
    }
}

/// `matrw` also panics on what it does not support, such as objects. That is an answer, and is not printed.
fn parse(file: &[u8]) -> Option<matrw::MatFile> {
    static QUIETENED: Once = Once::new();
    QUIETENED.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !info.location().is_some_and(|place| place.file().contains("matrw")) {
                report(info);
            }
        }));
    });
    panic::catch_unwind(|| matrw::load_matfile_from_u8(file)).ok()?.ok()
}

fn converted<V: Copy + Into<f64>, T>(values: &[V], convert: impl Fn(f64) -> T) -> Vec<T> {
    values.iter().map(|&value| convert(value.into())).collect()
}

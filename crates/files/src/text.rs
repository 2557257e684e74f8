//! Opens users' text files, in UTF-8 or with a byte-order mark, gzipped when named `.gz`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

/// What an error in reading a file starts with.
pub(crate) fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

/// The first `count` bytes, or all that there are.
pub(crate) fn first_bytes(source: impl Read, count: u64) -> std::io::Result<Vec<u8>> {
    let mut start = Vec::new();
    source.take(count).read_to_end(&mut start)?;
    Ok(start)
}

pub fn open_file(path: &Path) -> Result<File> {
    File::open(path).with_context(|| format!("cannot open {}", path.display()))
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    let file = open_file(path)?;
    let bytes: Box<dyn Read> =
        if has_extension(path, "gz") { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    Ok(Box::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes)))
}

/// The whole text, with LF at the end of each line, whether the file has LF, CRLF or CR.
pub fn read(path: &Path) -> Result<String> {
    let text = std::io::read_to_string(open(path)?).with_context(|| cannot_read(path))?;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

//! MCAP records on their way to a file, with the place and the checksum of all that has been written.

use std::fs::File;
use std::io::{self, BufWriter, Cursor, Write};

use anyhow::Result;
use binrw::BinWrite;

const BUFFER_BYTES: usize = 1 << 16;

/// A record's opcode and length, which go before its body.
pub fn head(opcode: u8, body_bytes: usize) -> Vec<u8> {
    [[opcode].as_slice(), &(body_bytes as u64).to_le_bytes()].concat()
}

/// One of the `mcap` crate's records, as bytes.
pub fn encode(fields: &impl for<'a> BinWrite<Args<'a> = ()>) -> Result<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    fields.write_le(&mut bytes)?;
    Ok(bytes.into_inner())
}

/// Writes a record whose body is these parts, one after another.
pub fn write_record(out: &mut impl Write, opcode: u8, parts: &[&[u8]]) -> io::Result<()> {
    out.write_all(&head(opcode, parts.iter().map(|part| part.len()).sum()))?;
    parts.iter().try_for_each(|part| out.write_all(part))
}

pub struct Sink {
    file: BufWriter<File>,
    /// How many bytes have been written.
    pub position: u64,
    checksum: crc32fast::Hasher,
}

impl Sink {
    pub fn new(file: File) -> Self {
        Self { file: BufWriter::with_capacity(BUFFER_BYTES, file), position: 0, checksum: crc32fast::Hasher::new() }
    }

    /// The CRC-32 of what has been written since the last call.
    pub fn take_checksum(&mut self) -> u32 {
        std::mem::take(&mut self.checksum).finalize()
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        self.checksum.update(&bytes[..count]);
        self.position += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

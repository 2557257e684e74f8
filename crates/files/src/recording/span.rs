//! A stretch of a file, and its checksum.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

const CHECKSUM_BLOCK_BYTES: usize = 1 << 16;

/// Some of a file's bytes, read without moving the file's own position.
pub struct Span {
    pub file: Arc<File>,
    pub start: u64,
    pub end: u64,
}

impl Read for Span {
    fn read(&mut self, bytes: &mut [u8]) -> std::io::Result<usize> {
        let left = self.end.saturating_sub(self.start);
        let most = left.min(bytes.len() as u64) as usize;
        let count = self.file.read_at(&mut bytes[..most], self.start)?;
        self.start += count as u64;
        Ok(count)
    }
}

/// The CRC-32 of all that `source` gives, and how many bytes that is.
pub fn checksum(mut source: impl Read) -> std::io::Result<(u32, u64)> {
    let mut hasher = crc32fast::Hasher::new();
    let mut block = vec![0; CHECKSUM_BLOCK_BYTES];
    let mut total = 0;
    loop {
        let count = source.read(&mut block)?;
        if count == 0 {
            return Ok((hasher.finalize(), total));
        }
        hasher.update(&block[..count]);
        total += count as u64;
    }
}

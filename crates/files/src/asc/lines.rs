//! Splits a file into lines that end in LF, CRLF or CR, with a bound on the memory that one takes.

use std::io::{self, BufRead, BufReader, Read};

/// The rest of a longer line is ignored.
const LONGEST_LINE_BYTES: usize = 1 << 12;
const BUFFER_BYTES: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    LineBreak,
    /// The file may have been cut in this line.
    EndOfFile,
}

pub struct Lines<R> {
    source: BufReader<R>,
    /// The last line's number, from 1.
    pub number: u64,
    /// Whether the last line ended in CR, so that an LF would belong to it.
    is_after_return: bool,
}

impl<R: Read> Lines<R> {
    pub fn new(source: R) -> Self {
        Self { source: BufReader::with_capacity(BUFFER_BYTES, source), number: 0, is_after_return: false }
    }

    /// Fills `text` with the next line. `None` after the last.
    pub fn read(&mut self, text: &mut Vec<u8>) -> io::Result<Option<Ending>> {
        text.clear();
        self.number += 1;
        loop {
            let bytes = self.source.fill_buf()?;
            if bytes.is_empty() {
                return Ok(if text.is_empty() { None } else { Some(Ending::EndOfFile) });
            }
            let was_after_return = std::mem::take(&mut self.is_after_return);
            if was_after_return && bytes[0] == b'\n' {
                self.source.consume(1);
                continue;
            }

            let line_break = bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let length = line_break.unwrap_or(bytes.len());
            let room = LONGEST_LINE_BYTES - text.len();
            text.extend(&bytes[..length.min(room)]);
            if line_break.is_some() {
                self.is_after_return = bytes[length] == b'\r';
                self.source.consume(length + 1);
                return Ok(Some(Ending::LineBreak));
            }
            self.source.consume(length);
        }
    }
}

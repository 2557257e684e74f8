//! Rewrites the ends of lines so that the CSV reader's line numbers are those that an editor shows.
//!
//! That reader counts only LF, and takes a row to start where the last one stopped: before the LF of a CRLF, and
//! before any empty lines. So every line end becomes one LF, and an empty line gets a space, which makes it a blank row.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};

pub struct CountableLines<R> {
    source: BufReader<R>,
    rewritten: VecDeque<u8>,
    /// The source's last byte.
    previous: u8,
}

impl<R: Read> CountableLines<R> {
    pub fn new(source: R) -> Self {
        Self { source: BufReader::new(source), rewritten: VecDeque::new(), previous: b'\n' }
    }
}

impl<R: Read> Read for CountableLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.rewritten.is_empty() {
            let chunk = self.source.fill_buf()?;
            if chunk.is_empty() {
                break;
            }
            let mut start = 0;
            for end in memchr::memchr2_iter(b'\r', b'\n', chunk) {
                self.rewritten.extend(&chunk[start..end]);
                let before = if end == 0 { self.previous } else { chunk[end - 1] };
                match (before, chunk[end]) {
                    (b'\r', b'\n') => {}
                    (b'\r' | b'\n', _) => self.rewritten.extend(b" \n"),
                    _ => self.rewritten.push_back(b'\n'),
                }
                start = end + 1;
            }
            self.rewritten.extend(&chunk[start..]);
            self.previous = chunk[chunk.len() - 1];
            let length = chunk.len();
            self.source.consume(length);
        }
        self.rewritten.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crlf_that_is_split_between_two_reads_is_one_line_end() {
        let source = b"a\r".chain(&b"\n"[..]).chain(&b"b"[..]);
        assert_eq!(io::read_to_string(CountableLines::new(source)).unwrap(), "a\nb");
    }
}

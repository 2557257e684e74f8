//! Tables as spreadsheets and pandas save them.
//!
//! The header is the first line that names a key column, and the separator is the one that sets
//! that name apart. Names match in any letter case. Blank rows and repeated headers are skipped.

mod lines;

use std::io::{BufRead, BufReader, Cursor, Read};

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::{ByteRecord, ReaderBuilder};

use self::lines::CountableLines;

/// How far down the header may be.
const HEADER_LINES: u64 = 20;
/// In the order in which they are tried.
const SEPARATORS: [u8; 4] = *b",;\t|";
/// What spreadsheets, R and pandas write for a missing value, in any letter case.
const MISSING: [&str; 8] = ["", "nan", "na", "n/a", "#n/a", "none", "null", "<na>"];
/// An `f64` holds every whole number up to this.
const LARGEST_WHOLE: f64 = 1e15;
/// An error quotes no more of a cell.
const QUOTED_CHARS: usize = 40;

pub struct Table {
    reader: csv::Reader<Box<dyn Read>>,
    header: Vec<String>,
    record: ByteRecord,
    /// How many lines come before the header.
    lines_above: u64,
    decimal_comma: bool,
}

#[derive(Clone, Copy)]
pub struct Column(usize);

impl Table {
    /// `key` holds the names, one of which marks the header.
    pub fn new(source: Box<dyn Read>, key: &[&str]) -> Result<Self> {
        let mut source = BufReader::new(CountableLines::new(source));
        // A quoted name may hold line breaks, so the header may run on below the line where it starts.
        let mut top = Vec::new();
        for _ in 0..2 * HEADER_LINES {
            source.read_until(b'\n', &mut top)?;
        }
        let mut rest = &top[..];
        for lines_above in 0..HEADER_LINES {
            for separator in SEPARATORS {
                let mut builder = ReaderBuilder::new();
                builder.delimiter(separator).flexible(true);
                let header: Vec<String> = builder.from_reader(rest).byte_headers()?.iter().map(normal_name).collect();
                if is_header_with(key, &header) {
                    let from_header: Box<dyn Read> = Box::new(Cursor::new(rest.to_vec()).chain(source));
                    let reader = builder.from_reader(from_header);
                    let decimal_comma = separator != b',';
                    return Ok(Self { reader, header, record: ByteRecord::new(), lines_above, decimal_comma });
                }
            }
            rest.skip_until(b'\n')?;
        }
        bail!("found no header line with a column named {}", key.join(" or "))
    }

    /// The column with the first of `names` that the header has.
    pub fn optional(&self, names: &[&str]) -> Result<Option<Column>> {
        for name in names {
            let wanted = normal_name(name.as_bytes());
            let mut found = (0..self.header.len()).filter(|&index| self.header[index] == wanted);
            let Some(index) = found.next() else { continue };
            ensure!(found.next().is_none(), "line {}: two columns are named {name}", self.header_line());
            return Ok(Some(Column(index)));
        }
        Ok(None)
    }

    pub fn column(&self, names: &[&str]) -> Result<Column> {
        let missing = || format!("line {}: no column is named {}", self.header_line(), names.join(" or "));
        self.optional(names)?.with_context(missing)
    }

    /// Moves to the next row, and says whether there is one.
    pub fn advance(&mut self) -> Result<bool> {
        while self.reader.read_byte_record(&mut self.record)? {
            if !self.is_blank_row() && !self.is_repeated_header() {
                self.check_row_length()?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_blank_row(&self) -> bool {
        self.record.iter().all(is_blank)
    }

    fn is_repeated_header(&self) -> bool {
        // Nearly every row has a number where the header has a word, and that is much the quicker test.
        let is_number_for_name =
            |(cell, name): (&[u8], &String)| starts_with_digit(cell) && !starts_with_digit(name.as_bytes());
        if self.record.iter().zip(&self.header).any(is_number_for_name) {
            return false;
        }
        let names = self.header.iter().map(String::as_str);
        self.record.iter().map(normal_name).eq(names)
    }

    /// Empty cells at the end of the header or of the row do not count.
    fn check_row_length(&self) -> Result<()> {
        if self.record.len() == self.header.len() {
            return Ok(());
        }
        let last_named = self.header.iter().rposition(|name| !name.is_empty());
        let named = last_named.map_or(0, |last| last + 1);
        let cells = self.record.len();
        let has_extra_cells = self.record.iter().skip(self.header.len()).any(|cell| !is_blank(cell));
        if cells < named || has_extra_cells {
            bail!("line {}: the row has {cells} cells, but the header has {named}", self.line());
        }
        Ok(())
    }

    fn header_line(&self) -> u64 {
        self.lines_above + 1
    }

    /// The line of the file on which the present row starts, from 1.
    pub fn line(&self) -> u64 {
        self.lines_above + self.record.position().map_or(0, csv::Position::line)
    }

    /// A cell, less the spaces around it.
    pub fn bytes(&self, column: Column) -> &[u8] {
        self.record[column.0].trim_ascii()
    }

    /// The same as text, even if that marks a missing value.
    pub fn verbatim(&self, column: Column) -> Result<&str> {
        match str::from_utf8(self.bytes(column)) {
            Ok(text) => Ok(text.trim()),
            Err(_) => Err(self.fault(column, "is not UTF-8; save the file as UTF-8")),
        }
    }

    /// A cell, or `None` where it is empty or marked as missing.
    pub fn text(&self, column: Column) -> Result<Option<&str>> {
        let text = self.verbatim(column)?;
        let is_missing = MISSING.iter().any(|mark| text.eq_ignore_ascii_case(mark));
        Ok(if is_missing { None } else { Some(text) })
    }

    /// A cell read by `parse`, which returns `None` when the cell is not `what` it should be.
    pub fn parsed<T>(&self, column: Column, what: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let Some(text) = self.text(column)? else { return Ok(None) };
        match parse(text) {
            Some(value) => Ok(Some(value)),
            None => Err(self.fault(column, &format!("is not {what}"))),
        }
    }

    pub fn number(&self, column: Column) -> Result<Option<f64>> {
        // Most cells are plain numbers, and a table of gaze has millions.
        if let Ok(number) = self.verbatim(column)?.parse::<f64>()
            && number.is_finite()
        {
            return Ok(Some(number));
        }
        self.parsed(column, "a number", |text| {
            let number = if self.decimal_comma { text.replace(',', ".").parse() } else { text.parse() };
            number.ok().filter(|number: &f64| number.is_finite())
        })
    }

    /// A whole number, which may be written as `5.0`.
    pub fn whole(&self, column: Column) -> Result<Option<i64>> {
        let Some(number) = self.number(column)? else { return Ok(None) };
        if number.fract() != 0.0 || number.abs() > LARGEST_WHOLE {
            return Err(self.fault(column, "is not a whole number"));
        }
        Ok(Some(number as i64))
    }

    /// Refuses a missing value.
    pub fn required<T>(&self, column: Column, read: impl Fn(&Self, Column) -> Result<Option<T>>) -> Result<T> {
        read(self, column)?.ok_or_else(|| self.fault(column, "is missing"))
    }

    /// An error that names the line, the column and the cell.
    pub fn fault(&self, column: Column, problem: &str) -> anyhow::Error {
        let cell: String = String::from_utf8_lossy(self.bytes(column)).chars().take(QUOTED_CHARS).collect();
        anyhow!("line {}, column {}: {cell:?} {problem}", self.line(), self.header[column.0])
    }
}

/// A line that stays in one piece was split at the wrong separator.
fn is_header_with(key: &[&str], names: &[String]) -> bool {
    names.len() > 1 && key.iter().any(|name| names.contains(&normal_name(name.as_bytes())))
}

fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

fn starts_with_digit(cell: &[u8]) -> bool {
    cell.first().is_some_and(u8::is_ascii_digit)
}

fn normal_name(name: &[u8]) -> String {
    String::from_utf8_lossy(name).trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}').to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_knows_the_line_on_which_it_starts() {
        let text = "\"A title\nof two lines\"\n\n\"long\nnote\",line\n,6\n\n\n\"a\n\nb\n\",9\n,\n,14\n\nc,\"16";
        for end in ["\n", "\r\n", "\r"] {
            let mut table = Table::new(Box::new(Cursor::new(text.replace('\n', end))), &["line"]).unwrap();
            let column = table.column(&["line"]).unwrap();
            let mut lines = Vec::new();
            while table.advance().unwrap() {
                assert_eq!(table.whole(column).unwrap(), Some(table.line() as i64));
                lines.push(table.line());
            }
            assert_eq!(lines, [6, 9, 14, 16], "{end:?}");
            assert!(table.column(&["absent"]).err().unwrap().to_string().starts_with("line 4:"));
        }
    }
}

//! Tables as spreadsheets and pandas save them.
//!
//! The header is the first line that names a key column, and the separator is the one that sets
//! that name apart. Names match in any letter case. Blank rows and repeated headers are skipped.

mod lines;

use std::io::{BufRead, BufReader, Cursor, Read};

use anyhow::{Context, Result, anyhow, bail};
use csv::{ByteRecord, ReaderBuilder, Trim};

use self::lines::CountableLines;

/// How far down the header may be.
const HEADER_LINES: u64 = 20;

pub struct Table {
    reader: csv::Reader<Box<dyn Read>>,
    header: Vec<String>,
    record: ByteRecord,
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
            for separator in *b",;\t|" {
                let mut builder = ReaderBuilder::new();
                builder.delimiter(separator).flexible(true).trim(Trim::All);
                let header: Vec<String> = builder.from_reader(rest).byte_headers()?.iter().map(normal_name).collect();
                if header.len() > 1 && key.iter().any(|name| header.contains(&normal_name(name.as_bytes()))) {
                    let reader =
                        builder.from_reader(Box::new(Cursor::new(rest.to_vec()).chain(source)) as Box<dyn Read>);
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
            match (found.next(), found.next()) {
                (Some(_), Some(_)) => bail!("line {}: two columns are named {name}", self.lines_above + 1),
                (Some(index), None) => return Ok(Some(Column(index))),
                _ => {}
            }
        }
        Ok(None)
    }

    pub fn column(&self, names: &[&str]) -> Result<Column> {
        let missing = || format!("line {}: no column is named {}", self.lines_above + 1, names.join(" or "));
        self.optional(names)?.with_context(missing)
    }

    /// Moves to the next row, and says whether there is one.
    pub fn advance(&mut self) -> Result<bool> {
        while self.reader.read_byte_record(&mut self.record)? {
            let is_header = || self.record.iter().map(normal_name).eq(self.header.iter().map(String::as_str));
            if self.record.iter().all(<[u8]>::is_empty) || is_header() {
                continue;
            }
            let named = self.header.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
            if self.record.len() < named || self.record.iter().skip(self.header.len()).any(|cell| !cell.is_empty()) {
                bail!("line {}: the row has {} cells, but the header has {named}", self.line(), self.record.len());
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// The line of the file on which the present row starts, from 1.
    pub fn line(&self) -> u64 {
        self.lines_above + self.record.position().map_or(0, csv::Position::line)
    }

    /// A cell, or `None` where it is empty or marked as missing.
    pub fn text(&self, column: Column) -> Result<Option<&str>> {
        let text = str::from_utf8(&self.record[column.0])
            .map_err(|_| self.fault(column, "is not UTF-8; save the file as UTF-8"))?;
        let text = text.trim();
        let missing = ["", "nan", "na", "n/a", "#n/a", "none", "null", "<na>"];
        Ok(Some(text).filter(|text| !missing.iter().any(|mark| text.eq_ignore_ascii_case(mark))))
    }

    /// A cell read by `parse`, which returns `None` when the cell is not `what` it should be.
    pub fn parsed<T>(&self, column: Column, what: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        self.text(column)?
            .map(|text| parse(text).ok_or_else(|| self.fault(column, &format!("is not {what}"))))
            .transpose()
    }

    pub fn number(&self, column: Column) -> Result<Option<f64>> {
        self.parsed(column, "a number", |text| {
            let number = if self.decimal_comma { text.replace(',', ".").parse() } else { text.parse() };
            number.ok().filter(|number: &f64| number.is_finite())
        })
    }

    /// A whole number, which may be written as `5.0`.
    pub fn whole(&self, column: Column) -> Result<Option<i64>> {
        match self.number(column)? {
            Some(number) if number.fract() != 0.0 || number.abs() > 1e15 => {
                Err(self.fault(column, "is not a whole number"))
            }
            number => Ok(number.map(|number| number as i64)),
        }
    }

    /// Refuses a missing value.
    pub fn required<T>(&self, column: Column, read: impl Fn(&Self, Column) -> Result<Option<T>>) -> Result<T> {
        read(self, column)?.ok_or_else(|| self.fault(column, "is missing"))
    }

    /// An error that names the line, the column and the cell.
    pub fn fault(&self, column: Column, problem: &str) -> anyhow::Error {
        let cell: String = String::from_utf8_lossy(&self.record[column.0]).chars().take(40).collect();
        anyhow!("line {}, column {}: {cell:?} {problem}", self.line(), self.header[column.0])
    }
}

fn normal_name(name: &[u8]) -> String {
    String::from_utf8_lossy(name).trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}').to_lowercase()
}

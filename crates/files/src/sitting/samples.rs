//! The table of gaze, a sample at a time.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use gaze::RawSample;
use wire::EYELINK_MISSING;

use super::cells::{self, PlaceColumns};
use crate::table::{Column, Table};
use crate::text;

pub struct Samples {
    table: Table,
    /// What each error starts with.
    unreadable: String,
    t: Column,
    place: PlaceColumns,
    last_t: f64,
}

impl Samples {
    /// `path` names the table in errors.
    pub fn new(source: Box<dyn Read>, path: &Path) -> Result<Self> {
        let unreadable = text::cannot_read(path);
        Self::from_header(source, unreadable.clone()).context(unreadable)
    }

    fn from_header(source: Box<dyn Read>, unreadable: String) -> Result<Self> {
        let table = Table::new(source, &["t"])?;
        let t = table.column(&["t"])?;
        let place = PlaceColumns::find(&table)?;
        Ok(Self { table, unreadable, t, place, last_t: f64::NEG_INFINITY })
    }

    pub fn next_sample(&mut self) -> Result<Option<RawSample>> {
        self.read_row().with_context(|| self.unreadable.clone())
    }

    fn read_row(&mut self) -> Result<Option<RawSample>> {
        if !self.table.advance()? {
            return Ok(None);
        }
        let t = self.table.required(self.t, cells::number)?;
        if t < self.last_t {
            let problem = format!(
                "is before the row above, at {}; rows must be in order of time, on one clock that never restarts",
                self.last_t
            );
            return Err(self.table.fault(self.t, &problem));
        }
        self.last_t = t;
        let at = cells::place(&self.table, self.place)?;
        let at = at.filter(|at| at.0 != EYELINK_MISSING && at.1 != EYELINK_MISSING);
        Ok(Some(RawSample { t, at, pupil: None }))
    }
}

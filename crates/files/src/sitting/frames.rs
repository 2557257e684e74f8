//! The table of objects, a frame at a time.
//!
//! A row tells only of a change, so the display is carried from each frame to the next.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use outlook::{Kind, MOST_OBJECTS, Object, Visibility};
use pacman::Phase;
use predictor::ObjectsFrame;
use units::{GameTime, Label, Pixel};

use super::cells::{self, PlaceColumns};
use crate::table::{Column, Table};
use crate::text;

struct Columns {
    t: Column,
    trial: Column,
    id: Column,
    kind: Column,
    place: PlaceColumns,
    radius: Option<Column>,
    hidden: Option<Column>,
}

/// An object, and what this frame's rows have said of it.
struct Entry {
    object: Object,
    /// The line that placed it in this frame, if one did.
    placed_on: Option<u64>,
    is_gone: bool,
}

pub struct Frames {
    table: Table,
    /// What each error starts with.
    unreadable: String,
    columns: Columns,
    /// The time of the table's present row, which is the first of the next frame.
    next_t: Option<f64>,
    /// How many frames have been read, and the time and trial of the last.
    count: u64,
    t: f64,
    trial: Label,
    /// The display, in order of first appearance, and each id's place in it.
    entries: Vec<Entry>,
    places: HashMap<Label, usize>,
    /// Every kind so far, by its label, so that objects of one kind share it.
    kinds: HashMap<Label, Kind>,
}

impl Frames {
    /// `path` names the table in errors.
    pub fn new(source: Box<dyn Read>, path: &Path) -> Result<Self> {
        let unreadable = text::cannot_read(path);
        Self::from_header(source, unreadable.clone()).context(unreadable)
    }

    fn from_header(source: Box<dyn Read>, unreadable: String) -> Result<Self> {
        let table = Table::new(source, &["t"])?;
        let columns = Columns {
            t: table.column(&["t"])?,
            trial: table.column(&["trial"])?,
            id: table.column(&["id"])?,
            kind: table.column(&["kind"])?,
            place: PlaceColumns::find(&table)?,
            radius: table.optional(&["radius"])?,
            hidden: table.optional(&["hidden"])?,
        };
        let mut frames = Self {
            table,
            unreadable,
            columns,
            next_t: None,
            count: 0,
            t: f64::NEG_INFINITY,
            trial: Label::Number(0),
            entries: Vec::new(),
            places: HashMap::new(),
            kinds: HashMap::new(),
        };
        frames.next_row()?;
        Ok(frames)
    }

    /// The time of the frame that [`Self::advance`] will read, if there is one.
    pub fn next_t(&self) -> Option<f64> {
        self.next_t
    }

    /// Reads the next frame, and returns its time.
    pub fn advance(&mut self) -> Result<Option<f64>> {
        let Some(t) = self.next_t else { return Ok(None) };
        self.read_frame(t).with_context(|| self.unreadable.clone())?;
        Ok(Some(t))
    }

    /// The frame that was read last.
    pub fn frame(&self) -> ObjectsFrame {
        ObjectsFrame {
            seq: self.count - 1,
            t: GameTime(self.t),
            trial: self.trial.clone(),
            phase: Phase::Playing,
            tag: None,
            objects: self.entries.iter().map(|entry| entry.object.clone()).collect(),
        }
    }

    pub fn trial(&self) -> &Label {
        &self.trial
    }

    pub fn object_count(&self) -> usize {
        self.entries.len()
    }

    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.kinds.values()
    }

    fn read_frame(&mut self, t: f64) -> Result<()> {
        self.t = t;
        let mut last_line = self.table.line();
        let mut has_new_trial = false;
        let mut is_first_row = self.count == 0;
        while self.next_t == Some(t) {
            let trial = self.table.required(self.columns.trial, cells::label)?;
            if is_first_row {
                self.trial = trial;
            } else if trial != self.trial {
                // One trial may end at the moment when the next begins, but no more can share a time.
                if has_new_trial {
                    let problem = format!("shares its time with trial {}; trials must follow one another", self.trial);
                    return Err(self.table.fault(self.columns.trial, &problem));
                }
                has_new_trial = true;
                self.start_trial(trial);
            }
            is_first_row = false;
            self.take_row()?;
            last_line = self.table.line();
            self.next_row()?;
        }
        self.end_frame();
        let count = self.entries.len();
        ensure!(
            count <= MOST_OBJECTS,
            "line {last_line}: the frame has {count} objects, over the limit of {MOST_OBJECTS}; \
             an object stays until a row with its id and an empty x, or a new trial"
        );
        Ok(())
    }

    fn next_row(&mut self) -> Result<()> {
        self.next_t = None;
        if !self.table.advance()? {
            return Ok(());
        }
        let t = self.table.required(self.columns.t, cells::number)?;
        if t < self.t {
            let trial = cells::label(&self.table, self.columns.trial)?;
            let advice = if trial.is_some_and(|trial| trial != self.trial) {
                "t must run on from trial to trial, on the clock of the gaze"
            } else {
                "sort the rows by t, and not by id"
            };
            return Err(self.table.fault(self.columns.t, &format!("is before the row above, at {}; {advice}", self.t)));
        }
        self.next_t = Some(t);
        Ok(())
    }

    fn start_trial(&mut self, trial: Label) {
        self.trial = trial;
        self.entries.clear();
        self.places.clear();
    }

    /// A row with neither an id nor a place only marks a frame.
    fn take_row(&mut self) -> Result<()> {
        if let Some(at) = cells::place(&self.table, self.columns.place)? {
            return self.place_object(at);
        }
        if let Some(id) = cells::label(&self.table, self.columns.id)?
            && let Some(&place) = self.places.get(&id)
        {
            self.entries[place].is_gone = true;
        }
        Ok(())
    }

    fn place_object(&mut self, at: Pixel) -> Result<()> {
        let id = self.table.required(self.columns.id, cells::label)?;
        let kind = self.kind()?;
        let place = self.places.get(&id).copied();
        let earlier = place.map(|place| &self.entries[place]);
        let Some(kind) = kind.or_else(|| earlier.map(|entry| entry.object.kind.clone())) else {
            return Err(self.table.fault(self.columns.kind, &format!("is missing, and {id} is a new object")));
        };
        let earlier_radius_px = earlier.map_or(0.0, |entry| entry.object.radius_px);
        let radius_px = self.radius_px()?.unwrap_or(earlier_radius_px);
        let object = Object { id, kind, at, radius_px, visibility: self.visibility()? };

        if let Some(Entry { object: other, placed_on: Some(line), is_gone: false }) = earlier
            && *other != object
        {
            let problem = format!("has another row with the same t, on line {line}; each object needs its own id");
            return Err(self.table.fault(self.columns.id, &problem));
        }
        let entry = Entry { object, placed_on: Some(self.table.line()), is_gone: false };
        if let Some(place) = place {
            self.entries[place] = entry;
        } else {
            self.places.insert(entry.object.id.clone(), self.entries.len());
            self.entries.push(entry);
        }
        Ok(())
    }

    fn kind(&mut self) -> Result<Option<Kind>> {
        let Some(label) = cells::label(&self.table, self.columns.kind)? else { return Ok(None) };
        let kind = self.kinds.entry(label).or_insert_with_key(|label| label.to_string().into());
        Ok(Some(kind.clone()))
    }

    fn radius_px(&self) -> Result<Option<f64>> {
        let Some(column) = self.columns.radius else { return Ok(None) };
        match cells::number(&self.table, column)? {
            Some(radius_px) if radius_px < 0.0 => Err(self.table.fault(column, "is negative")),
            radius_px => Ok(radius_px),
        }
    }

    fn visibility(&self) -> Result<Visibility> {
        let Some(column) = self.columns.hidden else { return Ok(Visibility::Drawn) };
        let is_hidden = cells::flag(&self.table, column)?.unwrap_or(false);
        Ok(if is_hidden { Visibility::Hidden } else { Visibility::Drawn })
    }

    fn end_frame(&mut self) {
        self.count += 1;
        self.entries.retain(|entry| !entry.is_gone);
        for entry in &mut self.entries {
            entry.placed_on = None;
        }
        if self.places.len() != self.entries.len() {
            let ids = self.entries.iter().map(|entry| entry.object.id.clone());
            self.places = ids.zip(0..).collect();
        }
    }
}

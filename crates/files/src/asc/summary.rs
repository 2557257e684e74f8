//! What an ASC file holds, and whether that can drive a prediction.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use units::Pixel;

use super::axes::Axes;
use super::header::Header;
use super::item::{Eye, Item, Sample};
use super::reader::{Damage, Reader};
use crate::text;

/// How the preamble that `edf2asc` writes starts.
const PREAMBLE: &[u8] = b"** ";

#[derive(Default, Serialize)]
pub struct Summary {
    /// The first block's.
    rate_hz: Option<f64>,
    blocks: u64,
    pub samples: u64,
    /// Anything but pixels, if any sample has it.
    sample_units: Option<&'static str>,
    pub eyes: BTreeMap<Eye, EyeSummary>,
    /// Milliseconds, as written.
    first_ts: Option<f64>,
    last_ts: Option<f64>,
    pub messages: u64,
    damaged_lines: u64,
    /// The first axes that a sample had which do not start from 0.
    #[serde(skip)]
    pub(super) shifted_axes: Option<Axes>,
}

/// All `None` for an eye with no samples.
#[derive(Default, Serialize)]
pub struct EyeSummary {
    pub missing: Option<u64>,
    mean_x: Option<f64>,
    mean_y: Option<f64>,
    #[serde(skip)]
    valid: u64,
}

impl EyeSummary {
    /// How many samples have this eye, with gaze or without.
    pub(super) fn samples(&self) -> u64 {
        self.missing.unwrap_or(0) + self.valid
    }

    pub(super) fn has_gaze(&self) -> bool {
        self.valid > 0
    }

    fn add(&mut self, at: Option<Pixel>) {
        let missing = self.missing.get_or_insert(0);
        let Some(Pixel(x, y)) = at else {
            *missing += 1;
            return;
        };
        self.valid += 1;
        self.mean_x = Some(running_mean(self.mean_x, x, self.valid));
        self.mean_y = Some(running_mean(self.mean_y, y, self.valid));
    }
}

/// The mean of `count` values, from that of the ones before `value`.
fn running_mean(earlier_mean: Option<f64>, value: f64, count: u64) -> f64 {
    match earlier_mean {
        Some(mean) => mean + (value - mean) / count as f64,
        None => value,
    }
}

/// Whether a file is the tracker's, by its name or by the preamble that `edf2asc` writes.
pub fn is_asc(path: &Path) -> Result<bool> {
    if path.is_dir() {
        return Ok(false);
    }
    let name = if text::has_extension(path, "gz") { path.with_extension("") } else { path.into() };
    let start = text::first_bytes(text::open(path)?, PREAMBLE.len() as u64).with_context(|| text::cannot_read(path))?;
    Ok(start == PREAMBLE || text::has_extension(&name, "asc") || text::has_extension(&name, "edf"))
}

impl Summary {
    /// Reads a whole file, and shows `each` every item with its line.
    pub fn read(path: &Path, mut each: impl FnMut(Item, u64) -> Result<()>) -> Result<Self> {
        let mut reader = Reader::new(text::open(path)?);
        let mut summary = Self::default();
        while let Some(item) = reader.next() {
            let item = item.with_context(|| text::cannot_read(path))?;
            summary.add(&item, reader.header());
            each(item, reader.line()).with_context(|| text::cannot_read(path))?;
        }
        ensure!(
            summary.blocks + summary.samples + summary.messages > 0,
            "{} is not an ASC file: it has no START line, sample or message",
            path.display()
        );
        if let Some(Damage { first_line, lines }) = reader.damage() {
            summary.damaged_lines = lines;
            tracing::warn!("{}: skipped damaged lines: {lines}, the first at line {first_line}", path.display());
        }
        Ok(summary)
    }

    fn add(&mut self, item: &Item, header: &Header) {
        match item {
            Item::Header => {
                self.blocks = header.blocks;
                self.rate_hz = self.rate_hz.or(header.rate_hz);
                for &eye in header.eyes {
                    self.eyes.entry(eye).or_default();
                }
            }
            Item::Message(_) => self.messages += 1,
            Item::Sample(sample) => self.add_sample(sample, header),
        }
    }

    fn add_sample(&mut self, sample: &Sample, header: &Header) {
        self.samples += 1;
        self.first_ts.get_or_insert(sample.written_ms);
        self.last_ts = Some(sample.written_ms);
        if self.shifted_axes.is_none() {
            self.shifted_axes = header.axes.filter(|axes| axes.is_shifted());
        }
        if let Some(units) = header.units
            && (units != "GAZE" || self.sample_units.is_none())
        {
            self.sample_units = Some(units);
        }
        for reading in sample.readings.iter().flatten() {
            self.eyes.entry(reading.eye).or_default().add(reading.at);
        }
    }

    /// Why the file cannot drive a prediction, and what to do about it.
    pub fn unusable(&self) -> Option<String> {
        if self.samples == 0 {
            let problem = "it has only events; convert the EDF file again with `edf2asc -sg`, and without -e or -ns, \
                which leave the samples out";
            return Some(problem.into());
        }
        let units = self.sample_units.filter(|&units| units != "GAZE")?;
        Some(format!(
            "its samples are in {units} units, not screen pixels; convert the EDF file again with `edf2asc -sg`"
        ))
    }
}

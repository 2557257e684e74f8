//! What an ASC file holds, and whether that can drive a prediction.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use units::Pixel;

use super::axes::Axes;
use super::{Damage, Eye, Header, Item, Reader};
use crate::text;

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
    /// The first of a sample that do not start from 0.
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
    valid: f64,
}

impl EyeSummary {
    /// How many samples have this eye, with gaze or without.
    pub(super) fn samples(&self) -> u64 {
        self.missing.unwrap_or(0) + self.valid as u64
    }

    pub(super) fn has_gaze(&self) -> bool {
        self.valid > 0.0
    }

    fn add(&mut self, at: Option<Pixel>) {
        *self.missing.get_or_insert(0) += u64::from(at.is_none());
        let Some(Pixel(x, y)) = at else { return };
        self.valid += 1.0;
        for (mean, value) in [(&mut self.mean_x, x), (&mut self.mean_y, y)] {
            *mean = Some(mean.map_or(value, |mean| mean + (value - mean) / self.valid));
        }
    }
}

/// Whether a file is the tracker's, by its name or by the preamble that `edf2asc` writes.
pub fn is_asc(path: &Path) -> Result<bool> {
    let name = if text::has_extension(path, "gz") { path.with_extension("") } else { path.into() };
    let mut start = Vec::new();
    text::open(path)?.take(3).read_to_end(&mut start).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(start == b"** " || ["asc", "edf"].iter().any(|extension| text::has_extension(&name, extension)))
}

impl Summary {
    /// Reads a whole file, and shows `each` every item with its line.
    pub fn read(path: &Path, mut each: impl FnMut(Item, u64) -> Result<()>) -> Result<Self> {
        let (mut reader, mut summary) = (Reader::new(text::open(path)?), Self::default());
        while let Some(item) = reader.next() {
            let taken = item.and_then(|item| {
                summary.add(&item, reader.header());
                each(item, reader.line())
            });
            taken.with_context(|| format!("cannot read {}", path.display()))?;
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
                (self.blocks, self.rate_hz) = (header.blocks, self.rate_hz.or(header.rate_hz));
                for &eye in header.eyes {
                    self.eyes.entry(eye).or_default();
                }
            }
            Item::Message(_) => self.messages += 1,
            Item::Sample(sample) => {
                self.samples += 1;
                self.shifted_axes = self.shifted_axes.or(header.axes.filter(|axes| axes.is_shifted()));
                (self.first_ts, self.last_ts) = (self.first_ts.or(Some(sample.written_ms)), Some(sample.written_ms));
                self.sample_units =
                    header.units.filter(|&units| units != "GAZE").or(self.sample_units).or(header.units);
                for reading in sample.readings.iter().flatten() {
                    self.eyes.entry(reading.eye).or_default().add(reading.at);
                }
            }
        }
    }

    /// Why the file cannot drive a prediction, and what to do about it.
    pub fn unusable(&self) -> Option<String> {
        let problem = match self.sample_units {
            _ if self.samples == 0 => {
                "it has only events; convert the EDF file again with `edf2asc -sg`, and without -e or -ns, which \
                leave the samples out"
                    .into()
            }
            Some(units) if units != "GAZE" => format!(
                "its samples are in {units} units, not screen pixels; convert the EDF file again with `edf2asc -sg`"
            ),
            _ => return None,
        };
        Some(problem)
    }
}

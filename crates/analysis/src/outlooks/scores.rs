//! Bits, rivals, ablations and coverage, pooled over the files.
//!
//! Every forecast that has a truth counts equally. Neighbouring frames are far from independent, so the cases that
//! [`Intervals`] is given are *blocks* of about 2 s, and its games are files or, with few files, trials.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use outlook::scoring::{Clues, DRAWS, FittedRival, Rival, TrueGaze};
use rayon::prelude::*;
use serde::Serialize;

use super::Played;
use super::played::{ABLATIONS, Score};
use crate::Intervals;
use crate::intervals::{Estimate, Tally};

const BLOCK_S: f64 = 2.0;
/// Fewer files than this say too little of their own spread.
const FEWEST_FILES: usize = 5;
/// The regions whose coverage is measured, in percent.
pub(super) const LEVELS: [u32; 3] = [50, 80, 95];

/// Each with its key in JSON, and its name for people.
const RIVALS: [(Rival, &str, &str); 4] = [
    (Rival::GazeStays, "gaze_stays", "gaze stays"),
    (Rival::StaysOrObjects, "stays_or_objects", "gaze stays, or goes to a moving object"),
    (Rival::GazeGoesOn, "gaze_goes_on", "gaze goes on"),
    (Rival::FixedMap, "fixed_map", "a fixed map"),
];

/// Which of the chosen trials' frames to score.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    /// All but the forecasts that touch an excluded span.
    All,
    /// Those with this value of `--by`. A group keeps its excluded forecasts, as it does its junctions.
    Group(Option<&'a str>),
}

impl Selection<'_> {
    pub(crate) fn has_group(self, group: Option<&str>) -> bool {
        match self {
            Self::All => true,
            Self::Group(value) => group == value,
        }
    }
}

/// What the intervals are over.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Units {
    Files,
    Trials,
}

impl Units {
    pub(crate) fn for_files(count: usize) -> Self {
        if count >= FEWEST_FILES { Self::Files } else { Self::Trials }
    }
}

pub struct Scores {
    pub outlooks: usize,
    pub units: Units,
    pub unit_count: usize,
    pub horizons: Vec<HorizonScores>,
}

pub struct HorizonScores {
    pub s: f64,
    pub counts: Counts,
    pub bits: Estimate,
    /// "Gaze stays" is the first.
    pub rivals: Vec<Comparison>,
    pub ablations: Vec<Comparison>,
    /// The share of gaze in each of the [`LEVELS`]' regions, and in those made of whole cells.
    pub coverage: Vec<(u32, Estimate)>,
    pub coverage_by_cells: Vec<(u32, Estimate)>,
}

/// Each outlook is counted under the first of `stale`, `excluded`, `no_gaze` and `scored` that fits it.
/// A group's `excluded` are not left out, and so are counted again.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub scored: usize,
    pub stale: usize,
    pub excluded: usize,
    pub no_gaze: usize,
}

/// Another forecast of the same gaze.
pub struct Comparison {
    pub key: &'static str,
    pub name: &'static str,
    pub bits: Estimate,
    /// The outlook's bits less these, frame by frame.
    pub lead: Estimate,
}

/// Successive frames of one trial.
struct Block<'a> {
    file: &'a Played,
    frames: Range<usize>,
    file_number: usize,
    /// From 0, through all the files.
    trial_number: usize,
}

impl Scores {
    /// The files have the same horizons.
    pub fn new(files: &[Played], selection: Selection) -> Self {
        let blocks = blocks(files, selection);
        let file_count = blocks.iter().map(|block| block.file_number).collect::<BTreeSet<_>>().len();
        let units = Units::for_files(file_count);
        let unit_of = |block: &Block| if units == Units::Files { block.file_number } else { block.trial_number };
        let intervals = Intervals::new(blocks.iter().map(unit_of).collect());
        let at_horizon = |(horizon, s)| Scored::gather(&blocks, horizon, selection, &intervals).summarise(s);
        Self {
            outlooks: blocks.iter().map(|block| block.frames.len()).sum(),
            units,
            unit_count: intervals.games(),
            horizons: files[0].horizons_s().into_par_iter().enumerate().map(at_horizon).collect(),
        }
    }

    /// The values that `--by` found, in the order of [`crate::Split::groups`].
    pub fn group_values(files: &[Played]) -> Vec<Option<&str>> {
        let frames = files.iter().flat_map(|file| &file.frames);
        crate::split::distinct(frames.map(|frame| frame.group.as_deref()))
    }
}

fn blocks<'a>(files: &'a [Played], selection: Selection) -> Vec<Block<'a>> {
    let mut blocks = Vec::new();
    let mut trial_numbers = HashMap::new();
    for (file_number, file) in files.iter().enumerate() {
        for trial in &file.trials {
            let next_number = trial_numbers.len();
            let trial_number = *trial_numbers.entry((file_number, &trial.label)).or_insert(next_number);
            let mut start = trial.frames.start;
            while start < trial.frames.end {
                let rest = &file.frames[start..trial.frames.end];
                let first = &rest[0];
                let alike = rest.iter().take_while(|frame| frame.t - first.t < BLOCK_S && frame.group == first.group);
                let end = start + alike.count();
                if selection.has_group(first.group.as_deref()) {
                    blocks.push(Block { file, frames: start..end, file_number, trial_number });
                }
                start = end;
            }
        }
    }
    blocks
}

/// The forecasts that are scored at one horizon.
struct Scored<'a> {
    counts: Counts,
    forecasts: Vec<(&'a Clues, &'a Score)>,
    /// Each block's part of `forecasts`.
    by_block: Vec<Range<usize>>,
    intervals: &'a Intervals,
}

impl<'a> Scored<'a> {
    fn gather(blocks: &[Block<'a>], horizon: usize, selection: Selection, intervals: &'a Intervals) -> Self {
        let mut counts = Counts::default();
        let mut forecasts = Vec::new();
        let mut by_block = Vec::new();
        for Block { file, frames, .. } in blocks {
            let start = forecasts.len();
            for index in frames.clone() {
                let frame = &file.frames[index];
                let verdict = &file.horizons[horizon].verdicts[index];
                if frame.is_stale {
                    counts.stale += 1;
                    continue;
                }
                counts.excluded += usize::from(verdict.is_excluded);
                if verdict.is_excluded && matches!(selection, Selection::All) {
                    continue;
                }
                match &verdict.score {
                    Some(score) => forecasts.push((&frame.clues, score)),
                    None => counts.no_gaze += 1,
                }
            }
            by_block.push(start..forecasts.len());
        }
        counts.scored = forecasts.len();
        Self { counts, forecasts, by_block, intervals }
    }

    fn summarise(&self, s: f64) -> HorizonScores {
        let with_truths: Vec<(&Clues, TrueGaze)> =
            self.forecasts.iter().map(|&(clues, score)| (clues, score.gaze)).collect();
        let rivals = RIVALS.par_iter().map(|&(rival, key, name)| {
            let fitted = FittedRival::new(rival, s, &with_truths);
            let bits: Vec<f32> = with_truths.iter().map(|&(clues, gaze)| fitted.bits(clues, gaze)).collect();
            self.compare(key, name, &bits)
        });

        let mut ablations = Vec::new();
        for (place, (_, key, name)) in ABLATIONS.into_iter().enumerate() {
            ablations.push(self.compare(key, name, &self.values(&|score| score.ablated_bits[place])));
        }
        ablations.retain(|ablation| ablation.bits.value.is_finite());

        let is_in_region = |score: &Score, level| 100 * u32::from(score.denser_draws) < level * u32::from(DRAWS + 1);
        let is_in_cells = |score: &Score, level| {
            let likelier = score.share_in_likelier_cells;
            if likelier.is_nan() { f32::NAN } else { f32::from(100.0 * likelier < level as f32) }
        };
        HorizonScores {
            s,
            counts: self.counts,
            bits: self.mean(&self.values(&|score| score.bits)),
            rivals: rivals.collect(),
            ablations,
            coverage: self.coverage(&|score, level| f32::from(is_in_region(score, level))),
            coverage_by_cells: self.coverage(&is_in_cells),
        }
    }

    fn values(&self, value_of: &dyn Fn(&Score) -> f32) -> Vec<f32> {
        self.forecasts.iter().map(|(_, score)| value_of(score)).collect()
    }

    /// Each block's sum and count, of a value for each forecast.
    fn tallies(&self, values: &[f32]) -> Vec<Tally> {
        let tally = |own: &[f32]| [own.iter().copied().map(f64::from).sum(), own.len() as f64];
        self.by_block.iter().map(|range| tally(&values[range.clone()])).collect()
    }

    fn mean(&self, values: &[f32]) -> Estimate {
        self.intervals.pooled(self.tallies(values))
    }

    fn compare(&self, key: &'static str, name: &'static str, bits: &[f32]) -> Comparison {
        let leads: Vec<f32> = self.forecasts.iter().zip(bits).map(|((_, score), bits)| score.bits - bits).collect();
        Comparison { key, name, bits: self.mean(bits), lead: self.mean(&leads) }
    }

    /// `is_inside` gives 1 or 0, for a forecast and a level.
    fn coverage(&self, is_inside: &dyn Fn(&Score, u32) -> f32) -> Vec<(u32, Estimate)> {
        let share = |level| self.intervals.share(self.tallies(&self.values(&|score| is_inside(score, level))));
        LEVELS.into_iter().map(|level| (level, share(level))).collect()
    }
}

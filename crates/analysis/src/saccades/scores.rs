//! Detection, landings and their intervals, pooled over the files. Every saccade counts equally.
//!
//! The names of the fields are the keys of the JSON.

use std::collections::{BTreeSet, HashMap};

use serde::{Serialize, Serializer};

use super::Played;
use super::landings::{Landing, RIVALS, STAGES, Said};
use super::played::{ABLATIONS, Block, Condition, DETECTORS, Judged};
use crate::intervals::{Estimate, Intervals};
use crate::outlooks::{Selection, Units};

#[derive(Serialize)]
pub struct Scores {
    #[serde(rename = "intervals_over")]
    pub units: Units,
    #[serde(skip)]
    pub unit_count: usize,
    /// Of valid gaze, in which a false alarm would count.
    pub minutes: f64,
    /// The true saccades that are scored for detection, and those that are for their landing.
    pub scored: usize,
    pub landings: usize,
    /// Those that are left out, under the first that fits. A group keeps its `excluded`.
    pub stale: usize,
    pub excluded: usize,
    #[serde(serialize_with = "by_key")]
    pub detection: Vec<Named<DetectorScores>>,
    pub stages: Vec<StageScores>,
    /// The share of all messages in flight whose 80% region held the landing.
    pub coverage: Estimate,
}

pub struct Named<T> {
    pub key: &'static str,
    pub name: &'static str,
    pub scores: T,
}

fn by_key<T: Serialize, S: Serializer>(all: &[Named<T>], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(all.iter().map(|one| (one.key, &one.scores)))
}

#[derive(Serialize)]
pub struct DetectorScores {
    pub found: Estimate,
    pub median_delay_s: Estimate,
    pub false_alarms: usize,
    pub false_per_minute: Estimate,
    pub false_called_lost: usize,
}

#[derive(Serialize)]
pub struct StageScores {
    pub share_of_duration: f64,
    pub median_error_deg: Estimate,
    /// "Where the eye is now" is the first.
    #[serde(serialize_with = "by_key")]
    pub rivals: Vec<Named<Comparison>>,
    #[serde(serialize_with = "by_key")]
    pub ablations: Vec<Named<Comparison>>,
    /// The share of saccades that had a prediction by then. What follows is of those.
    pub predicted: Estimate,
    pub coverage: Estimate,
    /// Of the size of the error of `end_t`, and of that error, which is positive when late.
    pub median_end_error_s: Estimate,
    pub median_end_bias_s: Estimate,
    pub objects: ObjectScores,
}

/// Another guess at the same landings.
#[derive(Serialize)]
pub struct Comparison {
    pub median_error_deg: Estimate,
    /// The prediction's median error over this one.
    pub ratio: Estimate,
}

/// Of the landings at which a frame says what gaze was on.
#[derive(Serialize)]
pub struct ObjectScores {
    /// Those that were on an object, and the share of them for which it was named.
    pub landed_on: usize,
    pub found: Estimate,
    /// Those for which an object was named, and the share of them that landed on it.
    pub named: usize,
    pub right: Estimate,
}

/// Saccades or blocks, each with the number of its file and its condition.
type Cases<'a, T> = Vec<(usize, &'a Condition, &'a T)>;

/// Cases, with the intervals that go with them.
struct Pool<'a, T> {
    cases: Vec<&'a T>,
    intervals: Intervals,
}

impl<'a, T> Pool<'a, T> {
    fn new(cases: Cases<'a, T>, units: Units) -> Self {
        let mut numbers = HashMap::new();
        let mut unit_of_case = Vec::new();
        for (file, condition, _) in &cases {
            let trial = condition.trial.as_ref().filter(|_| units == Units::Trials);
            let next_number = numbers.len();
            unit_of_case.push(*numbers.entry((*file, trial)).or_insert(next_number));
        }
        Self { cases: cases.into_iter().map(|(.., case)| case).collect(), intervals: Intervals::new(unit_of_case) }
    }

    /// Cases that give `None` are left out, here and below.
    fn values(&self, value_of: impl Fn(&'a T) -> Option<f64>) -> Vec<f64> {
        self.cases.iter().map(|&case| value_of(case).unwrap_or(f64::NAN)).collect()
    }

    fn median(&self, value_of: impl Fn(&'a T) -> Option<f64>) -> Estimate {
        self.intervals.median(self.values(value_of))
    }

    fn share(&self, is_hit: impl Fn(&'a T) -> Option<bool>) -> Estimate {
        self.intervals.share(self.values(|case| is_hit(case).map(f64::from)).into_iter().map(|hit| [hit, 1.0]))
    }

    fn count(&self, is_counted: impl Fn(&'a T) -> bool) -> usize {
        self.cases.iter().filter(|&&case| is_counted(case)).count()
    }
}

impl Scores {
    pub fn new(files: &[Played], selection: Selection) -> Self {
        let is_selected = |condition: &Condition| selection.has_group(condition.group.as_deref());
        let is_kept = |condition: &Condition| !condition.is_excluded || matches!(selection, Selection::Group(_));
        let mut saccades: Cases<Judged> = Vec::new();
        let mut blocks: Cases<Block> = Vec::new();
        for (number, file) in files.iter().enumerate() {
            saccades.extend(file.saccades.iter().map(|saccade| (number, &saccade.condition, saccade)));
            blocks.extend(file.blocks.iter().map(|block| (number, &block.condition, block)));
        }
        blocks.retain(|(_, condition, _)| is_selected(condition) && is_kept(condition));
        saccades.retain(|(_, condition, _)| is_selected(condition));
        let stale = saccades.extract_if(.., |(.., saccade)| saccade.is_stale).count();
        let excluded = saccades.iter().filter(|(_, condition, _)| condition.is_excluded).count();
        saccades.retain(|(_, condition, _)| is_kept(condition));

        let file_count = blocks.iter().map(|&(file, ..)| file).collect::<BTreeSet<_>>().len();
        let has_trials = blocks.iter().any(|(_, condition, _)| condition.trial.is_some());
        let units = if has_trials { Units::for_files(file_count) } else { Units::Files };
        let with_landing = saccades.iter().filter_map(|&(file, at, one)| Some((file, at, one.landing.as_ref()?)));
        let landings = Pool::new(with_landing.collect(), units);
        let saccades = Pool::new(saccades, units);
        let blocks = Pool::new(blocks, units);

        let mut detection = Vec::new();
        for (detector, (key, name)) in DETECTORS.into_iter().enumerate() {
            detection.push(Named { key, name, scores: DetectorScores::new(detector, &saccades, &blocks) });
        }
        let inside = landings.cases.iter().map(|landing| [landing.messages_inside as f64, landing.messages as f64]);
        Self {
            units,
            unit_count: saccades.intervals.games().max(1),
            minutes: blocks.cases.iter().fold(0.0, |minutes, block| minutes + block.valid_s / 60.0),
            scored: saccades.count(|saccade| saccade.delays_s.is_some()),
            landings: landings.cases.len(),
            stale,
            excluded,
            detection,
            stages: (0..STAGES.len()).map(|stage| StageScores::new(stage, &landings)).collect(),
            coverage: landings.intervals.share(inside),
        }
    }

    /// The values that `--by` found, in the order of [`crate::Split::groups`].
    pub fn group_values(files: &[Played]) -> Vec<Option<&str>> {
        let blocks = files.iter().flat_map(|file| &file.blocks);
        crate::split::distinct(blocks.map(|block| block.condition.group.as_deref()))
    }
}

impl DetectorScores {
    fn new(detector: usize, saccades: &Pool<Judged>, blocks: &Pool<Block>) -> Self {
        let by_block = blocks.cases.iter().map(|block| [block.false_alarms[detector] as f64, block.valid_s / 60.0]);
        Self {
            found: saccades.share(|saccade| Some(saccade.delays_s?[detector].is_some())),
            median_delay_s: saccades.median(|saccade| saccade.delays_s?[detector]),
            false_alarms: blocks.cases.iter().map(|block| block.false_alarms[detector]).sum(),
            false_per_minute: blocks.intervals.rate(by_block),
            false_called_lost: blocks.cases.iter().map(|block| block.called_lost[detector]).sum(),
        }
    }
}

impl StageScores {
    /// The rivals, and then the ablations.
    pub fn others(&self) -> impl Iterator<Item = &Named<Comparison>> {
        self.rivals.iter().chain(&self.ablations)
    }

    pub fn other(&self, place: usize) -> &Comparison {
        &self.others().nth(place).expect("every stage has the same guesses").scores
    }

    fn new<'a>(stage: usize, landings: &Pool<'a, Landing>) -> Self {
        let error_of = |guess: usize| landings.values(|landing| landing.stages[stage].errors_deg.get(guess).copied());
        let errors_deg = error_of(0);
        let compare = |(key, name), others_deg: Vec<f64>| {
            let ratio = landings.intervals.ratio_of_medians(&errors_deg, &others_deg);
            Named { key, name, scores: Comparison { median_error_deg: landings.intervals.median(others_deg), ratio } }
        };
        let mut rivals = Vec::new();
        for (place, names) in RIVALS.into_iter().enumerate() {
            rivals.push(compare(names, landings.values(|landing| Some(landing.stages[stage].rival_errors_deg[place]))));
        }
        let mut ablations = Vec::new();
        for (place, names) in ABLATIONS.into_iter().enumerate() {
            ablations.push(compare(names, error_of(1 + place)));
        }
        ablations.retain(|ablation| ablation.scores.median_error_deg.value.is_finite());

        let said = |landing: &'a Landing| -> Option<&'a Said> { landing.stages[stage].said.as_ref() };
        let is_named_right = |landing: &'a Landing| landing.is_on_object.and(said(landing)?.is_right_object);
        let is_found = |landing: &'a Landing| landing.is_on_object?.then(|| is_named_right(landing) == Some(true));
        Self {
            share_of_duration: STAGES[stage],
            rivals,
            ablations,
            predicted: landings.share(|landing| Some(said(landing).is_some())),
            coverage: landings.share(|landing| Some(said(landing)?.is_inside)),
            median_end_error_s: landings.median(|landing| Some(said(landing)?.end_error_s.abs())),
            median_end_bias_s: landings.median(|landing| Some(said(landing)?.end_error_s)),
            objects: ObjectScores {
                landed_on: landings.count(|landing| is_found(landing).is_some()),
                found: landings.share(is_found),
                named: landings.count(|landing| is_named_right(landing).is_some()),
                right: landings.share(is_named_right),
            },
            median_error_deg: landings.intervals.median(errors_deg),
        }
    }
}

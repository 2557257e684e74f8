//! How a trigger on one kind of object would have done, by threshold. All of it is worked out within trials.
//!
//! - A **trigger** fires at an outlook in which the kind's chance has reached the threshold, if it was below that in
//!   the one before, and `now` is not on that kind. A blink does not stop it, and a stale outlook is passed over.
//! - A **look** starts at a frame whose `now` is on the kind, having been seen elsewhere. It goes on until gaze has been
//!   seen elsewhere for [`LEAST_AWAY_S`], so neither flicker nor a blink starts another. It must hold gaze for
//!   [`LEAST_LOOK_S`] in all, so a saccade that only crosses an object is none.
//! - A trigger's **window** is the horizon and [`GRACE_S`] more. A look that starts in it is **caught**, and its
//!   **warning** is the time from the first such trigger to its start.
//! - A trigger with no look in its window is **false**. But if gaze was lost for most of the window, it is **unjudged**.
//!
//! Left out are the triggers and minutes whose window touches an excluded span, and the looks that such a trigger could
//! have caught.

use std::collections::BTreeMap;

use outlook::Kind;
use serde::Serialize;
use units::GameTime;

use super::Played;
use super::played::{Frame, Looking, Rise, Trial};
use super::truth::ROUNDING_S;
use crate::stats::median;

const THRESHOLDS: [f64; 10] = [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];
const LEAST_AWAY_S: f64 = 0.2;
const LEAST_LOOK_S: f64 = 0.1;
const GRACE_S: f64 = 0.25;
/// A frame stands for the time until the next, but for no longer than this.
const LONGEST_FRAME_S: f64 = 0.5;

/// One kind at one horizon.
#[derive(Serialize)]
pub struct KindTriggers {
    pub looks: usize,
    pub minutes: f64,
    pub thresholds: Vec<Row>,
}

/// One threshold.
#[derive(Default, Serialize)]
pub struct Row {
    pub threshold: f64,
    /// Looks.
    pub caught: usize,
    /// Not counting those that are unjudged.
    pub triggers: usize,
    pub false_triggers: usize,
    pub unjudged: usize,
    pub false_per_minute: f64,
    /// NaN if no look was caught.
    pub median_warning_s: f64,
    #[serde(skip)]
    warnings_s: Vec<f64>,
}

fn crosses(from: f32, to: f32, threshold: f64) -> bool {
    f64::from(from) < threshold && threshold <= f64::from(to)
}

pub(super) fn crosses_a_threshold(from: f32, to: f32) -> bool {
    to > from && THRESHOLDS.iter().any(|&threshold| crosses(from, to, threshold))
}

/// At the horizon with this index, for each kind that had a look or a trigger.
pub fn triggers(files: &[Played], horizon: usize) -> BTreeMap<Kind, KindTriggers> {
    let mut by_kind = BTreeMap::new();
    let mut seconds = 0.0;
    for file in files {
        for trial in &file.trials {
            let timeline = Timeline::new(file, trial, horizon);
            seconds += timeline.seconds();
            for (kind, (looks, rises)) in timeline.by_kind() {
                by_kind.entry(kind.clone()).or_insert_with(KindTriggers::new).add(&timeline, &looks, &rises);
            }
        }
    }
    for table in by_kind.values_mut() {
        table.minutes = seconds / 60.0;
        for row in &mut table.thresholds {
            row.false_per_minute = row.false_triggers as f64 / table.minutes;
            row.median_warning_s = median(row.warnings_s.drain(..));
        }
    }
    by_kind
}

impl KindTriggers {
    fn new() -> Self {
        let thresholds = THRESHOLDS.map(|threshold| Row { threshold, ..Row::default() }).into();
        Self { looks: 0, minutes: 0.0, thresholds }
    }

    /// Adds one trial, in which looks at this kind started at the times `looks`.
    fn add(&mut self, timeline: &Timeline, looks: &[GameTime], rises: &[&Rise]) {
        let window_s = timeline.window_s;
        let mut counted_looks = looks.to_vec();
        counted_looks.retain(|&start| !timeline.is_excluded(start + -window_s));
        self.looks += counted_looks.len();

        for row in &mut self.thresholds {
            let crossings = rises.iter().filter(|rise| crosses(rise.from, rise.to, row.threshold));
            let fired: Vec<GameTime> = crossings.map(|rise| timeline.file.frames[rise.frame].t).collect();
            for &start in &counted_looks {
                let first_in_reach = fired.partition_point(|&t| start - t > window_s);
                if let Some(&t) = fired.get(first_in_reach).filter(|&&t| t < start) {
                    row.caught += 1;
                    row.warnings_s.push(start - t);
                }
            }
            for &t in fired.iter().filter(|&&t| !timeline.is_excluded(t)) {
                let next_look = looks.get(looks.partition_point(|&start| start <= t));
                let is_true = next_look.is_some_and(|&start| start - t <= window_s);
                if !is_true && timeline.is_mostly_lost(t) {
                    row.unjudged += 1;
                } else {
                    row.triggers += 1;
                    row.false_triggers += usize::from(!is_true);
                }
            }
        }
    }
}

/// One trial at one horizon.
struct Timeline<'a> {
    file: &'a Played,
    epoch: usize,
    frames: &'a [Frame],
    rises: &'a [Rise],
    window_s: f64,
}

/// Gaze's stay on one kind, which may prove to be a look.
struct Visit {
    /// `None` if it was under way when gaze was first seen, or has been counted.
    start: Option<GameTime>,
    held_s: f64,
    /// For how long gaze had been seen in the trial, when it was last on the kind.
    seen_by_then_s: f64,
}

impl<'a> Timeline<'a> {
    fn new(file: &'a Played, trial: &Trial, horizon: usize) -> Self {
        let horizon = &file.horizons[horizon];
        let rises_before = |frame: usize| horizon.rises.partition_point(|rise| rise.frame < frame);
        Self {
            file,
            epoch: trial.epoch,
            frames: &file.frames[trial.frames.clone()],
            rises: &horizon.rises[rises_before(trial.frames.start)..rises_before(trial.frames.end)],
            window_s: horizon.s + GRACE_S + ROUNDING_S,
        }
    }

    /// How long the frame at this index stands for.
    fn duration_s(&self, index: usize) -> f64 {
        let Some(next) = self.frames.get(index + 1) else { return 0.0 };
        (next.t - self.frames[index].t).clamp(0.0, LONGEST_FRAME_S)
    }

    fn seconds(&self) -> f64 {
        let counted = (0..self.frames.len()).filter(|&index| !self.is_excluded(self.frames[index].t));
        counted.map(|index| self.duration_s(index)).sum()
    }

    /// Whether a span touches the window of a trigger at `t`.
    fn is_excluded(&self, t: GameTime) -> bool {
        self.file.conditions.spans(self.epoch).touch(t, t + self.window_s)
    }

    /// Whether gaze was lost at most of the frames in the window of a trigger at `t`.
    fn is_mostly_lost(&self, t: GameTime) -> bool {
        let later = &self.frames[self.frames.partition_point(|frame| frame.t <= t)..];
        let window = &later[..later.partition_point(|frame| frame.t - t <= self.window_s)];
        let lost = window.iter().filter(|frame| matches!(frame.now, Looking::Lost)).count();
        2 * lost > window.len()
    }

    /// When each kind's looks started, and its rises.
    fn by_kind(&self) -> BTreeMap<&'a Kind, (Vec<GameTime>, Vec<&'a Rise>)> {
        let mut by_kind: BTreeMap<&Kind, (Vec<GameTime>, Vec<&Rise>)> = BTreeMap::new();
        for (kind, start) in self.looks() {
            by_kind.entry(kind).or_default().0.push(start);
        }
        for rise in self.rises {
            by_kind.entry(&rise.kind).or_default().1.push(rise);
        }
        by_kind
    }

    fn looks(&self) -> Vec<(&'a Kind, GameTime)> {
        let mut looks = Vec::new();
        let mut visits: BTreeMap<&Kind, Visit> = BTreeMap::new();
        let mut seen_s = 0.0;
        for (index, frame) in self.frames.iter().enumerate() {
            let duration_s = self.duration_s(index);
            if let Looking::At(kind) = &frame.now {
                let new_visit =
                    || Visit { start: (seen_s > 0.0).then_some(frame.t), held_s: 0.0, seen_by_then_s: seen_s };
                let visit = visits.entry(kind).or_insert_with(new_visit);
                let away_s = seen_s - visit.seen_by_then_s;
                if away_s >= LEAST_AWAY_S - ROUNDING_S {
                    *visit = new_visit();
                }
                visit.held_s += duration_s;
                visit.seen_by_then_s = seen_s + duration_s;
                if visit.held_s >= LEAST_LOOK_S - ROUNDING_S {
                    looks.extend(visit.start.take().map(|start| (kind, start)));
                }
            }
            if !matches!(frame.now, Looking::Lost) {
                seen_s += duration_s;
            }
        }
        looks
    }
}

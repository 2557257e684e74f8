//! What a whole sitting holds, and whether its times can be seconds on one clock.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, bail, ensure};

use super::Sitting;
use super::frames::Frames;
use super::samples::Samples;
use crate::gaze_rate::GazeRate;

/// The usual step of a table's times is judged from its first steps: so many at most, and for a refusal at least.
const MOST_JUDGED_STEPS: usize = 10_000;
const FEWEST_JUDGED_STEPS: usize = 10;
/// No tracker is this slow, and the fastest has steps of 0.5 when they are written in milliseconds.
const SLOWEST_SAMPLE_S: f64 = 0.25;
/// Frames are not in seconds if they are this far apart, and last this many times as long as the gaze.
const SLOWEST_FRAME_S: f64 = 1.0;
const MOST_SPAN_RATIO: f64 = 100.0;
/// Two tables are on different clocks if one ends this long before the other begins.
const LONGEST_GAP_S: f64 = 5.0;
/// A frame this near to the gaze's first or last sample counts as having gaze.
const EDGE_S: f64 = 1.0;

/// The times of one table.
#[derive(Default)]
pub struct Times {
    pub count: u64,
    /// The first and the last.
    pub span: Option<[f64; 2]>,
    /// How many are the same as the one before.
    pub repeated: u64,
    first_steps: Vec<f64>,
}

impl Times {
    fn add(&mut self, t: f64) {
        self.count += 1;
        let Some([_, last]) = &mut self.span else {
            self.span = Some([t, t]);
            return;
        };
        if t == *last {
            self.repeated += 1;
        } else if self.first_steps.len() < MOST_JUDGED_STEPS {
            self.first_steps.push(t - *last);
        }
        *last = t;
    }

    /// The median step, which pauses do not change.
    pub fn usual_step_s(&self) -> Option<f64> {
        let mut steps = self.first_steps.clone();
        steps.sort_by(f64::total_cmp);
        steps.get(steps.len() / 2).copied()
    }

    /// The usual step, if there are enough steps to show that it is at least `step_s`.
    fn step_of_at_least(&self, step_s: f64) -> Option<f64> {
        let has_enough = self.first_steps.len() >= FEWEST_JUDGED_STEPS;
        self.usual_step_s().filter(|&usual| has_enough && usual >= step_s)
    }
}

#[derive(Default)]
pub struct Summary {
    pub samples: Times,
    pub lost_samples: u64,
    pub gaze_rate: GazeRate,
    pub frames: Times,
    pub trials: usize,
    pub kinds: BTreeSet<String>,
    /// In any one frame.
    pub most_objects: usize,
    has_objects_table: bool,
    /// Those before the gaze begins or after it ends.
    frames_without_gaze: u64,
}

impl Summary {
    pub(super) fn read(mut samples: Samples, frames: Option<Frames>) -> Result<Self> {
        let mut summary = Self::default();
        while let Some(sample) = samples.next_sample()? {
            summary.samples.add(sample.t);
            summary.gaze_rate.add(sample.t);
            summary.lost_samples += u64::from(sample.at.is_none());
        }
        let Some(mut frames) = frames else { return Ok(summary) };
        summary.has_objects_table = true;
        let mut trials = HashSet::new();
        while let Some(t) = frames.advance()? {
            summary.frames.add(t);
            summary.most_objects = summary.most_objects.max(frames.object_count());
            let has_gaze = summary.samples.span.is_some_and(|[first, last]| first - EDGE_S <= t && t <= last + EDGE_S);
            summary.frames_without_gaze += u64::from(!has_gaze);
            trials.insert(frames.trial().clone());
        }
        summary.trials = trials.len();
        summary.kinds = frames.kinds().map(|kind| kind.to_string()).collect();
        Ok(summary)
    }

    /// From the first row of either table to the last.
    pub fn duration_s(&self) -> f64 {
        let ends = || [self.samples.span, self.frames.span].into_iter().flatten().flatten();
        ends().reduce(f64::max).unwrap_or(0.0) - ends().reduce(f64::min).unwrap_or(0.0)
    }

    pub(super) fn check_times(&self, sitting: &Sitting) -> Result<()> {
        let gaze = sitting.gaze.display();
        ensure!(self.samples.count + self.frames.count > 0, "{gaze} has no rows");
        if let Some(step) = self.samples.step_of_at_least(SLOWEST_SAMPLE_S) {
            bail!(
                "{gaze}: t must be in seconds, but samples are {step:.1} apart; if it is in milliseconds, divide it by 1000"
            );
        }

        let Some(objects) = sitting.objects.as_ref().map(|path| path.display()) else { return Ok(()) };
        let Some([first_sample, last_sample]) = self.samples.span else { return Ok(()) };
        let Some([first_frame, last_frame]) = self.frames.span else { return Ok(()) };
        let spans =
            format!("t runs from {first_frame} to {last_frame}, and in {gaze} from {first_sample} to {last_sample}");
        let is_far_longer = last_frame - first_frame > MOST_SPAN_RATIO * (last_sample - first_sample);
        if is_far_longer && self.frames.step_of_at_least(SLOWEST_FRAME_S).is_some() {
            bail!("{objects}: {spans}; both must be in seconds, so if it is in milliseconds, divide it by 1000");
        }
        let gap_s = (first_frame - last_sample).max(first_sample - last_frame);
        ensure!(gap_s <= LONGEST_GAP_S, "{objects}: {spans}; both tables must be on one clock");
        Ok(())
    }

    /// What is odd, but may be meant.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let Times { count, repeated, .. } = self.samples;
        if count == self.lost_samples {
            warnings.push("no row of gaze has an x".into());
        } else if 2 * self.frames_without_gaze > self.frames.count {
            warnings.push(format!(
                "{} of {} frames come before the gaze begins or after it ends; are both tables on one clock?",
                self.frames_without_gaze, self.frames.count
            ));
        }
        if self.has_objects_table && self.frames.count == 0 {
            warnings.push("the table of objects has no rows, so there are no frames".into());
        }
        if repeated > 0 {
            warnings.push(format!(
                "{repeated} of {count} rows of gaze have the same t as the row above; was t rounded, or has each eye a row?"
            ));
        }
        warnings
    }
}

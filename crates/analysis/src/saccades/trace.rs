//! A stretch of gaze, with the frames that were shown and the messages that were sent.
//!
//! Places are the tracker's degrees. Times named `s` are on the samples' own clock, as the detector's are, so that a
//! better estimate of the game's clock is not a movement.

use std::ops::Range;
use std::sync::Arc;

use files::sitting::Movement;
use gaze::LONGEST_PERIOD_S;
use landing::Phase;
use outlook::Now;
use units::{GameTime, Label, Point};

use crate::stats::median;

/// Times that differ by less than this are the same, but for rounding.
pub const ROUNDING_S: f64 = 1e-6;
/// Gaze is missing where no sample came for longer than this.
const GAP_S: f64 = 0.03;
/// The tracker's period is the median over this many samples, since one file may hold several rates.
const SAMPLES_A_PERIOD: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub s: f64,
    pub t: GameTime,
    pub epoch: usize,
    /// `None` where gaze was lost.
    pub at: Option<Point>,
    pub label: Option<Movement>,
    /// Whether the recording has a message of this sample as stale.
    pub is_stale: bool,
    /// The usual time between samples here. [`Trace::measure_periods`] sets it.
    pub period_s: f64,
}

impl Sample {
    pub fn is_fast(&self) -> bool {
        self.period_s > 0.0 && self.period_s <= LONGEST_PERIOD_S
    }

    /// How many steps from sample to sample come nearest to `span_s`. It is at least 1.
    pub fn steps_in(&self, span_s: f64) -> usize {
        ((span_s / self.period_s).round() as usize).clamp(1, SAMPLES_A_PERIOD)
    }
}

pub struct Frame {
    pub t: GameTime,
    pub epoch: usize,
    pub trial: Label,
    /// Whether `--trials` takes it, and what `--by` found in its tag.
    pub is_chosen: bool,
    pub group: Option<Arc<str>>,
    /// Its outlook's.
    pub now: Now,
}

pub struct Message {
    /// The stamp of the newest sample that went into it.
    pub s: f64,
    pub id: u64,
    pub phase: Phase,
    /// `None` once lost.
    pub end: Option<End>,
}

pub struct End {
    pub s: f64,
    pub at: Point,
    pub sd: Point,
    pub object: Option<Label>,
}

/// Each list is in the order of time.
#[derive(Default)]
pub struct Trace {
    pub samples: Vec<Sample>,
    pub frames: Vec<Frame>,
    /// The whole predictor's, and then each ablation's.
    pub messages: Vec<Vec<Message>>,
}

impl Trace {
    pub fn measure_periods(&mut self) {
        for start in (0..self.samples.len()).step_by(SAMPLES_A_PERIOD) {
            let end = self.samples.len().min(start + SAMPLES_A_PERIOD);
            let around = &self.samples[end.saturating_sub(SAMPLES_A_PERIOD)..end];
            // Over two steps, since a tracker may give its stamps in pairs.
            let period_s = median(around.windows(3).map(|three| (three[2].s - three[0].s) / 2.0));
            self.samples[start..end].iter_mut().for_each(|sample| sample.period_s = period_s);
        }
    }

    /// The places of the samples from `start_s` to `end_s`, both included.
    pub fn between(&self, start_s: f64, end_s: f64) -> Range<usize> {
        let start = self.samples.partition_point(|sample| sample.s < start_s - ROUNDING_S);
        start..self.samples.partition_point(|sample| sample.s <= end_s + ROUNDING_S)
    }

    /// Whether the tracker fell silent just before the sample at `index`.
    pub fn follows_gap(&self, index: usize) -> bool {
        index == 0 || self.samples[index].s - self.samples[index - 1].s > GAP_S
    }

    /// Whether gaze is lost at `index`, or the tracker falls silent next to it.
    pub fn is_at_loss(&self, index: usize) -> bool {
        let is_last = index + 1 == self.samples.len();
        self.samples[index].at.is_none() || self.follows_gap(index) || is_last || self.follows_gap(index + 1)
    }

    /// The mean speed between two samples, in degrees a second. It is 0 if either is lost.
    pub fn speed(&self, from: usize, to: usize) -> f64 {
        let (Some(first), Some(last)) = (self.samples.get(from), self.samples.get(to)) else { return 0.0 };
        let (Some(start), Some(end)) = (first.at, last.at) else { return 0.0 };
        // Samples that were stamped as they arrived may bunch up, though they were taken evenly.
        let elapsed_s = (last.s - first.s).max((to - from).max(1) as f64 * last.period_s);
        (end - start).length() / elapsed_s
    }

    /// The longest runs of samples that pass a test. A gap ends a run.
    pub fn runs(&self, passes: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        for index in (0..self.samples.len()).filter(|&index| passes(index)) {
            match runs.last_mut() {
                Some(run) if run.end == index && !self.follows_gap(index) => run.end += 1,
                _ => runs.push(index..index + 1),
            }
        }
        runs
    }

    /// How many frames had been shown by this time.
    pub fn frames_by(&self, epoch: usize, t: GameTime) -> usize {
        self.frames.partition_point(|frame| frame.epoch < epoch || (frame.epoch == epoch && frame.t.0 <= t.0))
    }

    /// The frame that was on the display at a sample.
    pub fn frame_at(&self, sample: &Sample) -> Option<&Frame> {
        self.frames[..self.frames_by(sample.epoch, sample.t)].last()
    }

    pub fn forget_before(&mut self, s: f64) {
        self.samples.retain(|sample| sample.s >= s);
        for messages in &mut self.messages {
            messages.retain(|message| message.s >= s);
        }
        if let Some(first) = self.samples.first() {
            self.frames.drain(..self.frames_by(first.epoch, first.t).saturating_sub(1));
        }
    }
}

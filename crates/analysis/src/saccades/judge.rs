//! Judges the part of a trace that has enough gaze on both sides of it.

use std::ops::Range;

use files::joined::Conditions;
use landing::REST_S;
use units::Point;

use super::detection::{self, Detection, EARLY_S};
use super::landings::Landing;
use super::played::{Block, Condition, DETECTORS, Judged};
use super::trace::{Frame, Sample, Trace};
use super::truth::TrueSaccade;
use super::{Played, Truth};

const LEAST_AMPLITUDE_DEG: f64 = 2.0;
const BLOCK_S: f64 = 2.0;
/// Gaze that goes this long with no label was not looked at, so a detection in it is neither true nor false.
const UNLABELLED_S: f64 = 1.0;

pub struct Judge<'a> {
    pub conditions: &'a Conditions,
    /// Whether only the chosen trials count, and so not the time before the first frame.
    pub needs_trial: bool,
    /// Whether fixations have labels too. If only saccades do, an empty label says that there was none.
    pub has_fixation_labels: bool,
}

type Detections = [Vec<Detection>; DETECTORS.len()];

impl Judge<'_> {
    /// Adds to `played` what begins among the samples of `part`.
    pub fn judge(&self, trace: &Trace, part: Range<usize>, played: &mut Played) {
        for sample in &trace.samples[part.clone()] {
            if sample.is_fast() {
                played.fast_samples += 1;
            } else if sample.period_s > 0.0 {
                played.slow_samples += 1;
                played.slow_period_s = Some(sample.period_s);
            }
        }
        let saccades = played.truth.saccades(trace);
        let detections = [detection::of_messages(&trace.messages[0]), detection::of_threshold(trace)];
        let scored = saccades.iter().filter(|saccade| saccade.is_clear && part.contains(&saccade.first));
        played.saccades.extend(scored.filter_map(|saccade| self.saccade(saccade, &detections, trace)));

        for (condition, samples) in self.blocks(trace, part, played.truth) {
            let own = &trace.samples[samples.clone()];
            let next_s = trace.samples.get(samples.end).map_or(f64::INFINITY, |next| next.s);
            let is_false_alarm =
                |one: &&Detection| (own[0].s..next_s).contains(&one.s) && one.is_false(&saccades, trace);
            let false_alarms = detections.each_ref().map(|all| Vec::from_iter(all.iter().filter(is_false_alarm)));
            played.blocks.push(Block {
                condition,
                valid_s: own.iter().filter(|sample| sample.at.is_some()).map(|sample| sample.period_s).sum(),
                called_lost: false_alarms.each_ref().map(|all| all.iter().filter(|one| one.was_called_lost).count()),
                false_alarms: false_alarms.map(|all| all.len()),
            });
        }
    }

    /// `None` if it is not to be scored at all.
    fn saccade(&self, saccade: &TrueSaccade, detections: &Detections, trace: &Trace) -> Option<Judged> {
        let first = &trace.samples[saccade.first];
        let last = &trace.samples[saccade.last];
        let frame = trace.frame_at(first);
        let from = first.at.filter(|_| self.counts(first, frame))?;
        let is_far = |to: &Point| (*to - from).length() >= LEAST_AMPLITUDE_DEG;
        let delays_s =
            last.at.filter(is_far).map(|_| detections.each_ref().map(|all| detection::delay_s(all, saccade)));
        let landing = saccade.rest(trace).filter(is_far).map(|rest| Landing::new(saccade, from, rest, trace));
        if delays_s.is_none() && landing.is_none() {
            return None;
        }
        let is_excluded = self.conditions.spans(first.epoch).touch(first.t, last.t + REST_S[1]);
        let its_samples = &trace.samples[trace.between(saccade.onset_s - EARLY_S, saccade.end_s)];
        let is_stale = its_samples.iter().any(|sample| sample.is_stale);
        Some(Judged { condition: condition(frame, is_excluded), is_stale, delays_s, landing })
    }

    fn counts(&self, sample: &Sample, frame: Option<&Frame>) -> bool {
        sample.is_fast() && frame.map_or(!self.needs_trial, |frame| frame.is_chosen)
    }

    /// The samples among which a false alarm counts.
    fn blocks(&self, trace: &Trace, part: Range<usize>, truth: Truth) -> Vec<(Condition, Range<usize>)> {
        let mut is_unlabelled = vec![false; trace.samples.len()];
        if truth == Truth::Labels && self.has_fixation_labels {
            for run in trace.runs(|index| trace.samples[index].label.is_none()) {
                let duration_s = trace.samples[run.end - 1].s - trace.samples[run.start].s;
                is_unlabelled[run].fill(duration_s >= UNLABELLED_S);
            }
        }

        let mut blocks: Vec<(Condition, Range<usize>)> = Vec::new();
        for index in part {
            let sample = &trace.samples[index];
            let frame = trace.frame_at(sample);
            if is_unlabelled[index] || !self.counts(sample, frame) {
                continue;
            }
            let own = condition(frame, self.conditions.spans(sample.epoch).touch(sample.t, sample.t));
            let goes_on =
                |block: &Range<usize>| block.end == index && sample.s - trace.samples[block.start].s < BLOCK_S;
            match blocks.last_mut() {
                Some((condition, block)) if goes_on(block) && *condition == own => block.end += 1,
                _ => blocks.push((own, index..index + 1)),
            }
        }
        blocks
    }
}

fn condition(frame: Option<&Frame>, is_excluded: bool) -> Condition {
    let trial = frame.map(|frame| frame.trial.clone());
    Condition { trial, group: frame.and_then(|frame| frame.group.clone()), is_excluded }
}

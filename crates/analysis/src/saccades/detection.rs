//! When the detector and its rival fired, and whether they were right to.
//!
//! The rival is what rigs use: it fires when the speed over the last 4 ms passes 110°/s. It is armed again once the
//! speed has been under that for 20 ms, so that a saccade with its wobble, or a burst of noise, counts once.

use files::sitting::Movement;
use landing::Phase;

use super::trace::{Message, ROUNDING_S, Trace};
use super::truth::TrueSaccade;

const THRESHOLD_DEG_PER_S: f64 = 110.0;
const THRESHOLD_SPAN_S: f64 = 0.004;
const REFRACTORY_S: f64 = 0.02;
/// A label may start late, so what was said this long before it is of the same saccade.
pub const EARLY_S: f64 = 0.01;
/// A detection is no false alarm this near a saccade, or this near a blink or a loss.
const NEAR_SACCADE_S: f64 = 0.04;
const NEAR_LOSS_S: f64 = 0.15;

pub struct Detection {
    /// The stamp of the deciding sample.
    pub s: f64,
    pub was_called_lost: bool,
}

pub fn of_messages(messages: &[Message]) -> Vec<Detection> {
    let by_saccade = messages.chunk_by(|first, second| first.id == second.id);
    let detection = |own: &[Message]| Detection {
        s: own[0].s,
        was_called_lost: own.iter().any(|message| message.phase == Phase::Lost),
    };
    by_saccade.map(detection).collect()
}

/// The speed over the 4 ms that end at `index`.
pub fn recent_speed(trace: &Trace, index: usize) -> f64 {
    let steps = trace.samples[index].steps_in(THRESHOLD_SPAN_S);
    index.checked_sub(steps).map_or(0.0, |before| trace.speed(before, index))
}

pub fn of_threshold(trace: &Trace) -> Vec<Detection> {
    let mut detections = Vec::new();
    let mut last_fast_s = f64::NEG_INFINITY;
    for (index, sample) in trace.samples.iter().enumerate() {
        if sample.is_fast() && recent_speed(trace, index) > THRESHOLD_DEG_PER_S {
            if sample.s - last_fast_s > REFRACTORY_S + ROUNDING_S {
                detections.push(Detection { s: sample.s, was_called_lost: false });
            }
            last_fast_s = sample.s;
        }
    }
    detections
}

/// From a saccade's onset to the sample that it was detected on, or `None` if it was missed.
pub fn delay_s(detections: &[Detection], saccade: &TrueSaccade) -> Option<f64> {
    let next = detections.partition_point(|detection| detection.s < saccade.onset_s - EARLY_S - ROUNDING_S);
    let first = detections.get(next).filter(|detection| detection.s <= saccade.end_s + ROUNDING_S)?;
    Some(first.s - saccade.onset_s)
}

impl Detection {
    pub fn is_false(&self, saccades: &[TrueSaccade], trace: &Trace) -> bool {
        let near_s = NEAR_SACCADE_S + ROUNDING_S;
        let next = saccades.partition_point(|saccade| saccade.end_s < self.s - near_s);
        let is_near_saccade = saccades.get(next).is_some_and(|saccade| saccade.onset_s <= self.s + near_s);
        let is_blind = |index: usize| trace.is_at_loss(index) || trace.samples[index].label == Some(Movement::Blink);
        !is_near_saccade && !trace.between(self.s - NEAR_LOSS_S, self.s + NEAR_LOSS_S).any(is_blind)
    }
}

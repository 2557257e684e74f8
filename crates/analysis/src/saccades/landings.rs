//! How far each guess was from a saccade's landing, a quarter, half and three quarters of the way through its time.
//!
//! With x₀ the true start, and x the eye's newest place, the rivals are
//!
//! ```text
//! where the eye is now          x
//! twice the way so far          x₀ + 2 · (x − x₀)
//! twice the way at peak speed   x₀ + 2 · (xₚ − x₀), or x once the eye has gone farther
//! ```
//!
//! xₚ is the middle of the fastest 4 ms so far. Both doublings take the speed to rise and fall alike, and both are
//! given the true start, which favours them.

use landing::{Phase, REST_S, is_in_region};
use units::{Label, Point};

use super::detection::{EARLY_S, recent_speed};
use super::trace::{End, Message, ROUNDING_S, Trace};
use super::truth::TrueSaccade;

/// Shares of the true duration.
pub const STAGES: [f64; 3] = [0.25, 0.5, 0.75];
/// Each with its key in JSON, and its name for people.
pub const RIVALS: [(&str, &str); 3] = [
    ("eye_now", "where the eye is now"),
    ("twice_so_far", "twice the way so far"),
    ("twice_at_peak", "twice the way at peak speed"),
];
/// Half the span of [`recent_speed`].
const SPEED_LAG_S: f64 = 0.002;
/// The object landed on is read from the first frame of the eye's rest, if that is within this long, and gaze is
/// still this near.
const LONGEST_TO_FRAME_S: f64 = 0.1;
const STILL_THERE_DEG: f64 = 1.0;

pub struct Landing {
    pub stages: [Stage; STAGES.len()],
    /// How many messages its flight had, and how many of their 80% regions held it.
    pub messages: usize,
    pub messages_inside: usize,
    /// `None` where no frame says.
    pub is_on_object: Option<bool>,
}

/// What was known at one of the [`STAGES`].
pub struct Stage {
    /// The whole predictor's, and then each ablation's.
    pub errors_deg: Vec<f64>,
    pub rival_errors_deg: [f64; RIVALS.len()],
    /// `None` where there was no prediction.
    pub said: Option<Said>,
}

pub struct Said {
    pub is_inside: bool,
    /// The predicted end less the true one.
    pub end_error_s: f64,
    /// `None` where it named no object.
    pub is_right_object: Option<bool>,
}

impl Landing {
    /// The saccade went `from` one place, and came to `rest` at another.
    pub fn new(saccade: &TrueSaccade, from: Point, rest: Point, trace: &Trace) -> Self {
        let object = object_landed_on(saccade, rest, trace);
        let stage = |share: f64| {
            let now_s = saccade.onset_s + share * (saccade.end_s - saccade.onset_s);
            let newest = trace.between(saccade.onset_s, now_s).end - 1;
            let rivals = rival_guesses(saccade, from, newest, trace);
            let eye = rivals[0];
            let ends: Vec<Option<&End>> =
                trace.messages.iter().map(|messages| sent(messages, saccade, now_s).last()?.end.as_ref()).collect();
            let said = |end: &End| Said {
                is_inside: is_in_region(rest - end.at, end.sd),
                end_error_s: end.s - saccade.end_s,
                is_right_object: end.object.as_ref().map(|named| object.flatten() == Some(named)),
            };
            Stage {
                errors_deg: ends.iter().map(|end| (end.map_or(eye, |end| end.at) - rest).length()).collect(),
                rival_errors_deg: rivals.map(|guess| (guess - rest).length()),
                said: ends[0].map(said),
            }
        };

        let messages = sent(&trace.messages[0], saccade, saccade.end_s);
        let in_flight = messages.iter().filter(|message| message.phase == Phase::Flight);
        let ends: Vec<&End> = in_flight.filter_map(|message| message.end.as_ref()).collect();
        Self {
            stages: STAGES.map(stage),
            messages: ends.len(),
            messages_inside: ends.iter().filter(|end| is_in_region(rest - end.at, end.sd)).count(),
            is_on_object: object.map(|object| object.is_some()),
        }
    }
}

/// The messages of a saccade's time, up to `now_s`.
fn sent<'a>(messages: &'a [Message], saccade: &TrueSaccade, now_s: f64) -> &'a [Message] {
    let start = messages.partition_point(|message| message.s < saccade.onset_s - EARLY_S - ROUNDING_S);
    let end = messages.partition_point(|message| message.s <= now_s + ROUNDING_S);
    &messages[start..end]
}

/// In the order of [`RIVALS`], from the samples up to the one at `newest`.
fn rival_guesses(saccade: &TrueSaccade, from: Point, newest: usize, trace: &Trace) -> [Point; RIVALS.len()] {
    let last_seen = |index: usize| trace.samples[..=index].iter().rev().find_map(|sample| sample.at).unwrap_or(from);
    let doubled = |at: Point| from + (at - from) * 2.0;
    let eye = last_seen(newest);

    let by_speed = |&a: &usize, &b: &usize| recent_speed(trace, a).total_cmp(&recent_speed(trace, b));
    let fastest = (saccade.first..=newest).max_by(by_speed).unwrap_or(newest);
    let middle = fastest.saturating_sub(trace.samples[fastest].steps_in(SPEED_LAG_S)).max(saccade.first);
    let from_peak = doubled(last_seen(middle));
    let is_passed = (eye - from).length() > (from_peak - from).length();
    [eye, doubled(eye), if is_passed { eye } else { from_peak }]
}

/// The `now.object` of the first outlook of the eye's rest, or `None` if there is no such outlook.
fn object_landed_on<'a>(saccade: &TrueSaccade, rest: Point, trace: &'a Trace) -> Option<Option<&'a Label>> {
    let end = &trace.samples[saccade.last];
    let rest_t = end.t + REST_S[0];
    let frame = trace.frames.get(trace.frames_by(end.epoch, rest_t))?;
    let is_same_trial = frame.epoch == end.epoch && frame.trial == trace.frame_at(&trace.samples[saccade.first])?.trial;
    if !is_same_trial || frame.t - rest_t > LONGEST_TO_FRAME_S || frame.now.at_px.is_none() {
        return None;
    }
    let frame_s = end.s + (frame.t - end.t);
    let eye = trace.samples[trace.between(end.s, frame_s)].last()?.at?;
    ((eye - rest).length() <= STILL_THERE_DEG).then(|| frame.now.object.as_ref().map(|(id, _)| id))
}

//! The last few saccades, as the page draws them.
//!
//! A saccade has a message every 2 ms, and the page gets one small entry for it. In flight that has the newest
//! prediction. Once landed it has the one from halfway, since the last ones only repeat where the eye already is.

use std::collections::VecDeque;

use serde::Serialize;
use units::{GameTime, Label, Pixel};
use wire::output::{Saccade, SaccadePhase};

use super::view::TRAIL_S;

pub const MOST_SHOWN: usize = 4;
/// No saccade has this many messages, but what a viewer keeps must not depend on that.
const MOST_MESSAGES: usize = 256;

/// The messages so far of the saccade in flight, each with whatever its owner keeps beside it.
pub struct Flight<T>(Vec<(Saccade, T)>);

impl<T> Default for Flight<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Flight<T> {
    pub fn is_of(&self, message: &Saccade) -> bool {
        self.0.first().is_some_and(|(first, _)| first.id == message.id)
    }

    pub fn push(&mut self, message: Saccade, kept: T) {
        self.0.truncate(MOST_MESSAGES - 1);
        self.0.push((message, kept));
    }

    /// The place of the last prediction that was made by half its duration, or else of the first.
    pub fn halfway(&self) -> usize {
        let Some((last, _)) = self.0.last() else { return 0 };
        let half_s = (last.end_t.unwrap_or(last.t) - last.onset_t) / 2.0;
        self.0.iter().rposition(|(message, _)| message.t - last.onset_t <= half_s).unwrap_or(0)
    }

    pub fn into_kept(self) -> impl Iterator<Item = T> {
        self.0.into_iter().map(|(_, kept)| kept)
    }
}

/// Where a message says that a saccade ends. Ids are text, since JavaScript would round a large number.
#[derive(Serialize)]
struct End {
    at_px: [f64; 2],
    sd_px: [f64; 2],
    object: Option<String>,
    amplitude_deg: f64,
    duration_s: f64,
}

impl End {
    fn of(message: &Saccade) -> Option<Self> {
        Some(Self {
            at_px: rounded(message.landing_px?),
            sd_px: message.sd_px?.map(to_tenths),
            object: message.object.as_ref().map(Label::to_string),
            amplitude_deg: to_tenths(message.amplitude_deg?),
            duration_s: message.end_t? - message.onset_t,
        })
    }
}

fn to_tenths(value: f64) -> f64 {
    (10.0 * value).round() / 10.0
}

fn rounded(Pixel(x, y): Pixel) -> [f64; 2] {
    [x, y].map(to_tenths)
}

#[derive(Serialize)]
pub struct Shown {
    id: u64,
    phase: SaccadePhase,
    t: GameTime,
    from_px: [f64; 2],
    at_px: [f64; 2],
    predicted: Option<End>,
    landed: Option<End>,
}

#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Saccades {
    /// Oldest first.
    shown: VecDeque<Shown>,
    #[serde(skip)]
    flight: Flight<()>,
}

impl Saccades {
    pub fn take(&mut self, message: Saccade) {
        if !self.flight.is_of(&message) {
            self.flight = Flight::default();
        }
        self.flight.push(message.clone(), ());
        let has_landed = message.phase == SaccadePhase::Landed;
        let prediction = if has_landed { &self.flight.0[self.flight.halfway()].0 } else { &message };

        self.shown.retain(|shown| shown.id != message.id);
        if self.shown.len() == MOST_SHOWN {
            self.shown.pop_front();
        }
        self.shown.push_back(Shown {
            id: message.id,
            phase: message.phase,
            t: message.t,
            from_px: rounded(message.from_px),
            at_px: rounded(message.at_px),
            predicted: End::of(prediction).filter(|_| prediction.phase == SaccadePhase::Flight),
            landed: End::of(&message).filter(|_| has_landed),
        });
    }

    /// Keeps those that the gaze trail, which ends at `now`, still covers. One far ahead is of an old clock.
    pub fn keep_near(&mut self, now: GameTime) {
        self.shown.retain(|shown| (now - shown.t).abs() < TRAIL_S);
    }
}

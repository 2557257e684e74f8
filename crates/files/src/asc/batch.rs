//! Groups a file's samples into `gaze` messages, as a tracker's computer would send them.

use std::iter::Peekable;

use anyhow::Result;
use gaze::{Batch, RawSample};
use predictor::Input;
use units::Arrival;

use crate::session::Step;

/// A message spans about this long, and has no more than this many samples.
const BATCH_S: f64 = 0.008;
const BATCH_SAMPLES: usize = 64;

/// The clock that the samples' times are on.
#[derive(Clone, Copy, PartialEq)]
pub enum Clock {
    Tracker,
    Game,
}

/// Takes the next message's worth of the samples before `end_s`. It arrives with its last sample.
pub fn next_batch(
    samples: &mut Peekable<impl Iterator<Item = Result<RawSample>>>,
    mut end_s: f64,
    clock: Clock,
) -> Result<Option<Step>> {
    let mut taken = Vec::new();
    while taken.len() < BATCH_SAMPLES
        && let Some(sample) = samples.next_if(|next| is_due(next, end_s))
    {
        let sample = sample?;
        end_s = end_s.min(sample.t + BATCH_S);
        taken.push(sample);
    }
    let Some(last) = taken.last() else { return Ok(None) };
    let arrival = Arrival::from_seconds(last.t);
    let batch = Batch { samples: taken, seq: None, in_game_time: clock == Clock::Game };
    Ok(Some(Step::Input(arrival, Input::Gaze(batch))))
}

/// An error is due at once.
fn is_due(sample: &Result<RawSample>, end_s: f64) -> bool {
    match sample {
        Ok(sample) => sample.t < end_s,
        Err(_) => true,
    }
}

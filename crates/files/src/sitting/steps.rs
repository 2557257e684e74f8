//! Merges a sitting's two tables into the messages that a rig would have sent.

use anyhow::Result;
use gaze::{Batch, RawSample};
use predictor::Input;
use units::Arrival;

use super::frames::Frames;
use super::samples::Samples;
use crate::session::{Step, Steps};

/// A batch of gaze spans less than this, and has no more than this many samples.
const BATCH_S: f64 = 0.05;
const BATCH_SAMPLES: usize = 256;

pub struct Merged {
    samples: Samples,
    frames: Option<Frames>,
    next_sample: Option<RawSample>,
    /// Arrivals count from the sitting's first time, since its clock may start anywhere, even below 0.
    start_t: Option<f64>,
    last_arrival: Arrival,
    is_finished: bool,
}

impl Merged {
    pub fn new(mut samples: Samples, frames: Option<Frames>) -> Result<Self> {
        let next_sample = samples.next_sample()?;
        Ok(Self { samples, frames, next_sample, start_t: None, last_arrival: Arrival::default(), is_finished: false })
    }

    pub fn into_steps(mut self) -> Steps {
        Box::new(std::iter::from_fn(move || self.next_step().transpose()))
    }

    fn next_step(&mut self) -> Result<Option<Step>> {
        let frame_t = self.frames.as_ref().and_then(Frames::next_t);
        let samples = self.samples_through(frame_t.unwrap_or(f64::INFINITY))?;
        if let Some(&RawSample { t, .. }) = samples.last() {
            let batch = Batch { samples, seq: None, in_game_time: true };
            return Ok(Some(self.arriving(t, Input::Gaze(batch))));
        }
        if let Some(frames) = &mut self.frames
            && let Some(t) = frames.advance()?
        {
            let frame = frames.frame();
            return Ok(Some(self.arriving(t, Input::Objects(frame))));
        }
        if self.is_finished {
            return Ok(None);
        }
        self.is_finished = true;
        Ok(Some(Step::Input(self.last_arrival, Input::Finish)))
    }

    /// The next batch of the samples that are stamped no later than `last_t`.
    fn samples_through(&mut self, last_t: f64) -> Result<Vec<RawSample>> {
        let mut taken: Vec<RawSample> = Vec::new();
        while let Some(sample) = self.next_sample.take_if(|next| next.t <= last_t && has_room(&taken, next)) {
            taken.push(sample);
            self.next_sample = self.samples.next_sample()?;
        }
        Ok(taken)
    }

    fn arriving(&mut self, t: f64, input: Input) -> Step {
        let start_t = *self.start_t.get_or_insert(t);
        self.last_arrival = Arrival::from_seconds(t - start_t);
        Step::Input(self.last_arrival, input)
    }
}

fn has_room(batch: &[RawSample], next: &RawSample) -> bool {
    batch.len() < BATCH_SAMPLES && batch.first().is_none_or(|first| next.t - first.t < BATCH_S)
}

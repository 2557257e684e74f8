//! Gives one input to the network and the predictor, and publishes what comes out.

use std::time::Instant;

use files::recording::Record;
use hdrhistogram::Histogram;
use predictor::{Input, Refusal};
use units::Arrival;
use wire::output::{Output, Predictions};

use super::{Daemon, histogram};

/// When an input came off its socket, and when the predictor took it.
#[derive(Clone, Copy)]
pub struct Timing {
    pub received: Instant,
    pub taken: Arrival,
    pub is_stale: bool,
}

/// What `status` says about the predictions so far.
pub struct Tally {
    pub predictions: Predictions,
    pub latency_ns: Histogram<u64>,
    total_bits: f64,
    scored_outcomes: f64,
}

impl Tally {
    pub fn new() -> Self {
        Self { predictions: Predictions::default(), latency_ns: histogram(), total_bits: 0.0, scored_outcomes: 0.0 }
    }

    pub fn mean_bits(&self) -> Option<f64> {
        (self.scored_outcomes > 0.0).then(|| self.total_bits / self.scored_outcomes)
    }

    fn count(&mut self, output: &Output) {
        if let Output::Attention(attention) = output {
            self.latency_ns.saturating_record((attention.latency_us * 1e3) as u64);
            self.predictions.published += 1;
            self.predictions.stale += u64::from(attention.stale);
        }
        if let Output::Outcome(outcome) = output
            && let Some(bits) = outcome.bits
        {
            self.total_bits += bits;
            self.scored_outcomes += 1.0;
        }
    }
}

impl Daemon {
    /// Gives the predictor an input of the daemon's own, which `record` stands for in a recording.
    pub(super) fn feed(&mut self, input: Input, record: Record) -> Result<(), Refusal> {
        let timing = Timing { received: Instant::now(), taken: record.taken, is_stale: false };
        let mut output_records = Vec::new();
        let result = self.predict(&input, timing, &mut output_records);
        self.record(record, output_records);
        result
    }

    /// Runs the predictor and publishes what it says. While recording, adds that to `records`.
    pub(super) fn predict(&mut self, input: &Input, timing: Timing, records: &mut Vec<Record>) -> Result<(), Refusal> {
        let Timing { received, taken, is_stale } = timing;
        let engine_before = self.engines.runner.kind();
        let state = self.predictor.network_input(taken, input);
        let inference = state.and_then(|state| self.engines.infer(&state));

        let mut publish = |said| {
            let mut output = Output::of(said);
            output.set_run(&self.run);
            if let Output::Attention(attention) = &mut output {
                attention.stale = is_stale;
                attention.latency_us = received.elapsed().as_nanos() as f64 / 1e3;
            }
            let topic = output.topic();
            let body = self.sockets.publish(topic, &output);
            self.tally.count(&output);
            if self.recorder.is_some() {
                records.push(Record { topic: topic.into(), received: taken, taken, body });
            }
        };
        let result = self.predictor.handle(taken, input, inference.as_ref(), &mut publish);

        let engine = self.engines.runner.kind();
        if engine != engine_before {
            tracing::error!("{}; carrying on with {engine}", self.engines.last_failure().unwrap_or_default());
            // The input was answered by the new engine, so the change goes before it.
            self.record(self.engine_record(taken), Vec::new());
        }
        if let Input::Maze { name, .. } = input
            && let Some(maze) = self.predictor.maze(name)
        {
            self.engines.runner.prepare(maze);
        }
        result
    }
}

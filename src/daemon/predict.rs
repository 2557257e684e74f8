//! Gives one input to the network and the predictor, and publishes what comes out.

use std::time::Instant;

use files::recording::Record;
use pacman::State;
use predictor::{Input, Refusal};
use units::Arrival;
use wire::output::{Output, RepeatedEvent};
use wire::{Message, VERSION};

use super::Daemon;

/// When an input came off its socket, and when the predictor took it.
#[derive(Clone, Copy)]
pub struct Timing {
    pub received: Instant,
    pub taken: Arrival,
    pub is_stale: bool,
}

impl Daemon {
    /// Gives the predictor an input of the daemon's own, which `record` stands for in a recording.
    pub(super) fn feed(&mut self, input: Input, record: Record) -> Result<(), Refusal> {
        let timing = Timing { received: Instant::now(), taken: record.taken, is_stale: false };
        let mut output_records = Vec::new();
        let result = self.predict(input, None, timing, &mut output_records);
        self.record(record, output_records);
        result
    }

    /// Runs the predictor and publishes what it says. While recording, adds that to `records`.
    ///
    /// `approach` is the network's input, for a frame that starts an approach to a junction.
    pub(super) fn predict(
        &mut self,
        input: Input,
        approach: Option<State>,
        timing: Timing,
        records: &mut Vec<Record>,
    ) -> Result<(), Refusal> {
        let Timing { received, taken, is_stale } = timing;
        let engine_before = self.engines.runner.kind();
        let inference = approach.and_then(|state| self.engines.infer(&state));

        let mut publish = |said| {
            let mut output = Output::of(said);
            output.set_run(&self.run);
            let is_stale = match (&output, &input) {
                (Output::Saccade(saccade), Input::Gaze(_)) => self.gaze.is_stale(saccade.t, &self.sockets.gaze),
                // Anything else can only give a saccade up, which is news at that moment.
                (Output::Saccade(_), _) => false,
                _ => is_stale,
            };
            let latency_us = received.elapsed().as_nanos() as f64 / 1e3;
            output.set_timing(is_stale, latency_us);
            let topic = output.topic();
            let body = self.sockets.publish(topic, &output);
            if matches!(output, Output::Attention(_)) {
                // The thread that carries it may be waiting for this core, and must not wait out the outlook too.
                std::thread::yield_now();
            }
            self.tally.count(&output);
            if self.recorder.is_some() {
                records.push(Record { topic: topic.into(), received: taken, taken, body });
            }
        };
        let result = self.predictor.handle(taken, &input, inference.as_ref(), &mut publish);

        let engine = self.engines.runner.kind();
        if engine != engine_before {
            tracing::error!("{}; carrying on with {engine}", self.engines.last_failure().unwrap_or_default());
            // The input was answered by the new engine, so the change goes before it.
            self.record(self.engine_record(taken), Vec::new());
        }
        result?;
        match input {
            Input::Objects(frame) => self.objects = Some(frame),
            Input::Frame(_) | Input::Reset | Input::Finish => self.objects = None,
            Input::Event(event) => {
                self.tally.events += 1;
                let event = Message::Event(event);
                self.sockets
                    .publish("event", &RepeatedEvent { v: VERSION, seq: self.tally.events, run: &self.run, event });
            }
            Input::Maze { name, .. } => {
                if let Some(maze) = self.predictor.maze(&name) {
                    self.engines.runner.prepare(maze);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

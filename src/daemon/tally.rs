//! What `status` says about the outputs so far.

use std::cell::OnceCell;

use hdrhistogram::Histogram;
use wire::output::{Latency, Output, SaccadePhase};

/// For nanoseconds, up to a minute, to three digits.
pub fn histogram() -> Histogram<u64> {
    Histogram::new_with_bounds(10, 60_000_000_000, 3).expect("the bounds are valid")
}

/// In microseconds.
pub fn percentiles(nanoseconds: &Histogram<u64>) -> Latency {
    let at_us = |share| (!nanoseconds.is_empty()).then(|| nanoseconds.value_at_quantile(share) as f64 / 1e3);
    Latency { p50: at_us(0.5), p99: at_us(0.99), p999: at_us(0.999), max: at_us(1.0) }
}

/// The answers to frames, or to gaze, on one topic.
pub struct Answers {
    pub published: u64,
    pub stale: u64,
    latency_ns: Histogram<u64>,
    /// They take a while to work out, so they are kept until the next answer.
    percentiles: OnceCell<Latency>,
}

impl Default for Answers {
    fn default() -> Self {
        Self { published: 0, stale: 0, latency_ns: histogram(), percentiles: OnceCell::new() }
    }
}

impl Answers {
    fn count(&mut self, is_stale: bool, latency_us: f64) {
        self.published += 1;
        self.stale += u64::from(is_stale);
        self.latency_ns.saturating_record((latency_us * 1e3) as u64);
        self.percentiles.take();
    }

    pub fn latency_us(&self) -> Latency {
        *self.percentiles.get_or_init(|| percentiles(&self.latency_ns))
    }
}

#[derive(Default)]
pub struct Tally {
    pub attention: Answers,
    pub outlooks: Answers,
    pub saccades: Answers,
    pub saccades_detected: u64,
    pub events: u64,
    /// Whether the last `saccade` was of one in flight.
    pub is_in_flight: bool,
    total_bits: f64,
    scored_outcomes: f64,
}

impl Tally {
    pub fn count(&mut self, output: &Output) {
        match output {
            Output::Attention(attention) => self.attention.count(attention.stale, attention.latency_us),
            Output::Outlook(outlook) => self.outlooks.count(outlook.stale, outlook.latency_us),
            Output::Saccade(saccade) => {
                self.saccades.count(saccade.stale, saccade.latency_us);
                self.saccades_detected = saccade.id;
                self.is_in_flight = saccade.phase == SaccadePhase::Flight;
            }
            Output::Outcome(outcome) => {
                if let Some(bits) = outcome.bits {
                    self.total_bits += bits;
                    self.scored_outcomes += 1.0;
                }
            }
            _ => {}
        }
    }

    /// How many answers to frames have been published, on both topics.
    pub fn answers(&self) -> u64 {
        self.attention.published + self.outlooks.published
    }

    pub fn mean_bits(&self) -> Option<f64> {
        (self.scored_outcomes > 0.0).then(|| self.total_bits / self.scored_outcomes)
    }
}

//! Pools a row's blocks into its figures.

use analysis::median;
use hdrhistogram::Histogram;
use serde::Serialize;

use super::block::{Answer, Block};
use super::latency::Case;
use super::system;
use crate::daemon::histogram;

/// A percentile of the tail means little unless this many answers lie beyond it. So p99 needs 1,000 in all.
const FEWEST_BEYOND: u64 = 10;

/// In microseconds.
#[derive(Serialize)]
pub struct Percentiles {
    pub p50: Option<f64>,
    p95: Option<f64>,
    p99: Option<f64>,
    p999: Option<f64>,
    pub max: Option<f64>,
    /// Those of the tail that too few answers support.
    too_few_for: Vec<&'static str>,
}

impl Percentiles {
    fn of(nanoseconds: &Histogram<u64>) -> Self {
        let at_us = |share| (!nanoseconds.is_empty()).then(|| nanoseconds.value_at_quantile(share) as f64 / 1e3);
        let mut too_few_for = Vec::new();
        for (name, one_beyond_in) in [("p95", 20), ("p99", 100), ("p999", 1000)] {
            if nanoseconds.len() < FEWEST_BEYOND * one_beyond_in {
                too_few_for.push(name);
            }
        }
        Self { p50: at_us(0.5), p95: at_us(0.95), p99: at_us(0.99), p999: at_us(0.999), max: at_us(1.0), too_few_for }
    }

    /// This and the next two are `None` without enough answers.
    pub fn p95(&self) -> Option<f64> {
        self.p95.filter(|_| !self.too_few_for.contains(&"p95"))
    }

    pub fn p99(&self) -> Option<f64> {
        self.p99.filter(|_| !self.too_few_for.contains(&"p99"))
    }

    pub fn p999(&self) -> Option<f64> {
        self.p999.filter(|_| !self.too_few_for.contains(&"p999"))
    }
}

pub fn ratio(own_us: Option<f64>, other_us: Option<f64>) -> Option<f64> {
    Some(own_us? / other_us?)
}

/// A case's figures over all its blocks.
#[derive(Serialize)]
pub struct Figures<C = Case> {
    #[serde(flatten)]
    pub case: C,
    pub answers: u64,
    pub unanswered: usize,
    pub latency_us: Percentiles,
    /// Its p50 over the floor's, on the same transport.
    pub ratio_to_floor: Option<f64>,
    /// The same for p99, if both have enough answers.
    pub p99_ratio_to_floor: Option<f64>,
    /// The share of predictions whose pass of the network had been done ahead.
    pub ahead: Option<f64>,
    /// The server's own `latency_us`.
    pub inside_us: Percentiles,
    /// The rest of each answer's time.
    pub transport_us: Percentiles,
    /// How far behind its schedule the client sent triggering frames.
    pub client_late_us: Percentiles,
    /// The median latency of each block that had an answer.
    #[serde(rename = "turn_p50_us")]
    pub block_p50_us: Vec<f64>,
    /// The share of one core that the server used.
    pub cpu: Option<f64>,
    /// The share of the whole machine that a hypervisor gave to other guests.
    pub stolen: Option<f64>,
    /// The server's peak resident memory, in its worst block.
    pub memory_mb: Option<f64>,
    /// The median time from starting the process to its listening.
    pub ready_s: f64,
    #[serde(skip)]
    pub tail: Vec<TailPoint>,
}

/// A latency, and the share of answers that took at least as long.
pub struct TailPoint {
    pub latency_us: f64,
    pub share: f64,
}

/// Pools one of the answers' times over blocks.
fn pooled_ns(blocks: &[Block], time_ns: fn(&Answer) -> Option<u64>) -> Histogram<u64> {
    let mut pooled = histogram();
    for block in blocks {
        for nanoseconds in block.answers.iter().filter_map(time_ns) {
            pooled.saturating_record(nanoseconds);
        }
    }
    pooled
}

fn latencies_ns(blocks: &[Block]) -> Histogram<u64> {
    pooled_ns(blocks, |answer| Some(answer.total_ns))
}

fn median_latency_us(block: &Block) -> Option<f64> {
    Percentiles::of(&latencies_ns(std::slice::from_ref(block))).p50
}

fn tail(latencies_ns: &Histogram<u64>) -> Vec<TailPoint> {
    let mut points = Vec::new();
    for bin in latencies_ns.iter_recorded() {
        let share_longer = 1.0 - bin.quantile();
        let share_equal = bin.count_at_value() as f64 / latencies_ns.len() as f64;
        points.push(TailPoint { latency_us: bin.value_iterated_to() as f64 / 1e3, share: share_longer + share_equal });
    }
    points
}

impl<C> Figures<C> {
    pub fn of(case: C, blocks: &[Block]) -> Self {
        let latencies_ns = latencies_ns(blocks);
        let cores = system::cores() as f64;
        let duration_s: f64 = blocks.iter().map(|block| block.duration_s).sum();
        let cpu_s: Option<f64> = blocks.iter().map(|block| block.cpu_s).sum();
        let stolen_per_core_s: Option<f64> = blocks.iter().map(|block| Some(block.stolen_s? / cores)).sum();
        let predictions: u64 = blocks.iter().map(|block| block.predictions.published).sum();
        let ahead: u64 = blocks.iter().map(|block| block.predictions.ahead).sum();
        Self {
            case,
            ratio_to_floor: None,
            p99_ratio_to_floor: None,
            ahead: (predictions > 0).then(|| ahead as f64 / predictions as f64),
            answers: latencies_ns.len(),
            unanswered: blocks.iter().map(|block| block.unanswered).sum(),
            latency_us: Percentiles::of(&latencies_ns),
            inside_us: Percentiles::of(&pooled_ns(blocks, Answer::inside_ns)),
            transport_us: Percentiles::of(&pooled_ns(blocks, Answer::transport_ns)),
            client_late_us: Percentiles::of(&pooled_ns(blocks, |answer| Some(answer.late_ns))),
            block_p50_us: blocks.iter().filter_map(median_latency_us).collect(),
            cpu: cpu_s.map(|cpu_s| cpu_s / duration_s),
            stolen: stolen_per_core_s.map(|stolen_s| stolen_s / duration_s),
            memory_mb: blocks.iter().filter_map(|block| block.memory_mb).reduce(f64::max),
            ready_s: median(blocks.iter().map(|block| block.ready_s)),
            tail: tail(&latencies_ns),
        }
    }

    pub fn beside_floor(self, floor_blocks: &[Block]) -> Self {
        let floor_us = Percentiles::of(&latencies_ns(floor_blocks));
        let ratio_to_floor = ratio(self.latency_us.p50, floor_us.p50);
        let p99_ratio_to_floor = ratio(self.latency_us.p99(), floor_us.p99());
        Self { ratio_to_floor, p99_ratio_to_floor, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_needs_ten_answers_beyond_it() {
        let supported = |answers| {
            let mut nanoseconds = histogram();
            nanoseconds.record_n(1000, answers).unwrap();
            let percentiles = Percentiles::of(&nanoseconds);
            [percentiles.p95(), percentiles.p99(), percentiles.p999()].iter().flatten().count()
        };
        assert_eq!([199, 200, 999, 1000, 9999, 10_000].map(supported), [0, 1, 1, 2, 2, 3]);
    }
}

//! Real gaze as a worse tracker would have given it: slower, later, and with outages.
//!
//! Its rate and delay change every 20 s, so that one pass over a file teaches the whole range.

use gaze::RawSample;
use predictor::Input;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const BLOCK_S: f64 = 20.0;
/// The slowest is that of the lab's logs, which have one sample for each tile that Pac-Man crosses.
const RATES_HZ: [f64; 12] = [2000.0, 2000.0, 2000.0, 500.0, 250.0, 120.0, 60.0, 60.0, 30.0, 20.0, 20.0, 2.4];
const LONGEST_DELAY_S: f64 = 0.035;
const LONGEST_OUTAGE_S: f64 = 4.5;

pub struct WorseTracker {
    rng: Pcg64,
    block: std::ops::Range<f64>,
    period_s: f64,
    delay_s: f64,
    outage: std::ops::Range<f64>,
    last_kept_t: f64,
    /// Samples that are still on their way.
    delayed: Vec<RawSample>,
}

impl WorseTracker {
    pub fn new(seed: u64) -> Self {
        let rng = Pcg64::seed_from_u64(seed);
        Self {
            rng,
            block: 0.0..0.0,
            period_s: 0.0,
            delay_s: 0.0,
            outage: 0.0..0.0,
            last_kept_t: 0.0,
            delayed: Vec::new(),
        }
    }

    pub fn degrade(&mut self, input: &mut Input) {
        let Input::Gaze(batch) = input else { return };
        let Some(newest_t) = batch.samples.last().map(|sample| sample.t) else { return };
        if !self.block.contains(&newest_t) {
            self.start_block(newest_t);
        }
        for sample in batch.samples.drain(..) {
            let is_due = (sample.t - self.last_kept_t).abs() >= 0.99 * self.period_s;
            if is_due && !self.outage.contains(&sample.t) {
                self.last_kept_t = sample.t;
                self.delayed.push(sample);
            }
        }
        let is_on_its_way = |sample: &RawSample| sample.t > newest_t - self.delay_s && sample.t <= newest_t;
        let arrived = self.delayed.iter().position(is_on_its_way).unwrap_or(self.delayed.len());
        batch.samples.extend(self.delayed.drain(..arrived));
    }

    fn start_block(&mut self, t: f64) {
        let rng = &mut self.rng;
        self.block = t..t + BLOCK_S;
        self.period_s = RATES_HZ.choose(rng).map_or(0.0, |rate_hz| 1.0 / rate_hz);
        // Cubes make short delays and outages the commonest.
        self.delay_s = LONGEST_DELAY_S * rng.random::<f64>().powi(3);
        let outage_starts = rng.random_range(self.block.clone());
        self.outage = outage_starts..outage_starts + LONGEST_OUTAGE_S * rng.random::<f64>().powi(3);
    }
}

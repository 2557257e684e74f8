//! Fits the network by maximum likelihood, with [`Adam`].
//!
//! ```text
//! loss = −ln p(gaze at the horizon) − ½ · ln P(what was looked at then)
//! ```
//!
//! Each example is drawn at random and scored at three random horizons: one short, one middling and one long.
//!
//! So that one network serves tasks that it has never met, an example is often *disguised*: its kinds become
//! unknown, and its screen is mirrored, turned and scaled at random ([`View`]). Now and then it also loses its habits, the
//! filter's belief or its objects, so that the forecast holds up without them and an ablation is fair.
//!
//! The same examples, plan and seed give the same model, on any number of cores.

use neural::{Adam, Plan};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;

use crate::mixture::Mixture;
use crate::network::Network;
use crate::view::View;
use crate::{Ablation, Examples, KnownKind, Model};

const HORIZON_RANGES_S: [[f64; 2]; 3] = [[0.01, 0.16], [0.12, 0.4], [0.3, 1.0]];
const LOOK_WEIGHT: f32 = 0.5;
/// A batch is this many shards of this many examples. Shards run side by side.
const SHARDS: usize = 2;
const SHARD_EXAMPLES: usize = Plan::BATCH / SHARDS;
/// No one example pulls harder than this on any output.
const MOST_SLOPE: f32 = 8.0;
const REPORTS: usize = 20;

/// The play of one task.
pub struct TrainingTask {
    pub examples: Vec<Examples>,
    /// Its part in each batch, relative to the other tasks'.
    pub weight: f64,
    /// The share of its examples that are disguised. With 1, the model does not come to know its kinds.
    pub disguised: f64,
}

/// Trains from `start`, or from random weights. `report` is given the steps done and the recent mean loss, in nats.
///
/// Every task must have an example.
pub fn train(tasks: &[TrainingTask], start: Option<&Model>, plan: Plan, report: &mut dyn FnMut(usize, f32)) -> Model {
    let mut rng = Pcg64::seed_from_u64(plan.seed);
    let mut model = match start {
        Some(model) => model.clone(),
        None => {
            Model { name: String::new(), card: String::new(), kinds: Vec::new(), network: Network::random(&mut rng) }
        }
    };
    let pool = Pool::new(tasks, &mut model);
    let mut weights = model.network.weights();
    let mut adam = Adam::new(weights.len());
    let mut shards: Vec<Shard> = (0..SHARDS).map(|_| Shard::new(&model, &mut rng)).collect();

    for step in 1..=plan.steps {
        shards.par_iter_mut().for_each(|shard| shard.add_batch(&model.network, &pool));
        let mut gradient = vec![0.0; weights.len()];
        for shard in &mut shards {
            shard.move_gradient_to(&mut gradient);
        }
        adam.step(&mut weights, &gradient, plan.rate_at(step));
        model.network.set_weights(&weights);

        if step.is_multiple_of(plan.steps.div_ceil(REPORTS)) || step == plan.steps {
            let loss: f64 = shards.iter_mut().map(|shard| std::mem::take(&mut shard.loss)).sum();
            let forecasts: f64 = shards.iter_mut().map(|shard| std::mem::take(&mut shard.forecasts)).sum();
            report(step, (loss / forecasts) as f32);
        }
    }
    model
}

/// Every stretch of play, ready to be drawn from.
struct Pool<'a> {
    stretches: Vec<Stretch<'a>>,
    /// The running sum of their chances of being drawn.
    cumulative: Vec<f64>,
}

struct Stretch<'a> {
    examples: &'a Examples,
    disguised: f64,
    /// For each of the examples' kinds, its place among the model's.
    known_kinds: Vec<Option<usize>>,
}

impl<'a> Pool<'a> {
    /// Adds to `model` the kinds that it is to learn.
    fn new(tasks: &'a [TrainingTask], model: &mut Model) -> Self {
        let mut pool = Self { stretches: Vec::new(), cumulative: Vec::new() };
        let mut total = 0.0;
        for task in tasks {
            let count: usize = task.examples.iter().map(Examples::len).sum();
            for examples in task.examples.iter().filter(|examples| !examples.is_empty()) {
                let mut known_kinds = Vec::new();
                for name in &examples.kinds {
                    let kind = KnownKind { name: name.to_string(), screen_px: examples.screen_px };
                    known_kinds.push(if task.disguised < 1.0 { find_or_add(model, kind) } else { None });
                }
                total += task.weight * examples.len() as f64 / count as f64;
                pool.stretches.push(Stretch { examples, disguised: task.disguised, known_kinds });
                pool.cumulative.push(total);
            }
        }
        pool
    }

    fn draw(&self, rng: &mut Pcg64) -> &Stretch<'a> {
        let total = self.cumulative[self.cumulative.len() - 1];
        let draw = rng.random_range(0.0..total);
        &self.stretches[self.cumulative.partition_point(|&sum| sum <= draw)]
    }
}

/// `None` once the model is full, as when a task names a new kind on every trial.
fn find_or_add(model: &mut Model, kind: KnownKind) -> Option<usize> {
    const MOST_KNOWN_KINDS: usize = 256;
    if !model.kinds.contains(&kind) && model.kinds.len() < MOST_KNOWN_KINDS {
        model.kinds.push(kind.clone());
        model.network.add_kind();
    }
    model.kinds.iter().position(|other| *other == kind)
}

/// One thread's part of each batch.
struct Shard {
    rng: Pcg64,
    gradient: Network,
    /// Since the last report.
    loss: f64,
    forecasts: f64,
}

impl Shard {
    fn new(model: &Model, rng: &mut Pcg64) -> Self {
        Self { rng: Pcg64::from_rng(rng), gradient: Network::zeros(model.kinds.len()), loss: 0.0, forecasts: 0.0 }
    }

    fn add_batch(&mut self, network: &Network, pool: &Pool) {
        for _ in 0..SHARD_EXAMPLES {
            let stretch = pool.draw(&mut self.rng);
            self.add_example(network, stretch);
        }
    }

    fn add_example(&mut self, network: &Network, stretch: &Stretch) {
        let rng = &mut self.rng;
        let example = &stretch.examples.all[rng.random_range(0..stretch.examples.len())];
        let mut situation = example.situation.clone();
        for object in &mut situation.objects {
            object.known_kind = stretch.known_kinds[object.kind];
        }
        let is_disguised = rng.random_bool(stretch.disguised);
        let view = if is_disguised { View::disguised(rng) } else { View::nudged(rng) };
        situation.disguise(view);
        let without = Ablation {
            objects: rng.random_bool(0.04),
            known_kinds: is_disguised,
            learning: rng.random_bool(0.1),
            filter: rng.random_bool(0.2),
        };
        situation.ablate(without);

        let encoded = network.encode(&situation);
        let mut horizons = Vec::with_capacity(HORIZON_RANGES_S.len());
        for range_s in HORIZON_RANGES_S {
            let Some(truth) = stretch.examples.draw_truth(example, range_s, rng) else { continue };
            let decoded = network.decode(&encoded, truth.horizon_s);
            let mixture = Mixture::new(&situation, &decoded.outputs, truth.horizon_s);
            let (mut loss, mut slopes) = mixture.gaze_loss(view.place(truth.gaze));
            if let Some(looked_at) = truth.looked_at.filter(|_| !without.objects) {
                loss += mixture.look_loss(looked_at, LOOK_WEIGHT, &mut slopes);
            }
            for slope in slopes.free.iter_mut().chain(slopes.objects.as_flattened_mut()) {
                // Slopes near 0 would soon make floats too small for the processor to multiply at speed.
                *slope = if slope.abs() < 1e-7 { 0.0 } else { slope.clamp(-MOST_SLOPE, MOST_SLOPE) };
            }
            self.loss += f64::from(loss);
            self.forecasts += 1.0;
            horizons.push((decoded, slopes));
        }
        network.backward(&mut self.gradient, &encoded, &horizons);
    }

    fn move_gradient_to(&mut self, sum: &mut [f32]) {
        let mut start = 0;
        self.gradient.each_row(|row| {
            for (sum, slope) in sum[start..].iter_mut().zip(row.iter_mut()) {
                *sum += std::mem::take(slope);
            }
            start += row.len();
        });
    }
}

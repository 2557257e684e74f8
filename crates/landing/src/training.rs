//! Fits the network to the saccades that the detector finds in real gaze, so it needs no labels.
//!
//! An example is one moment of a flight, and its truth is where the eye then rested. Each trace is played several
//! times, all but the first in a [`Disguise`], as if by another person with another tracker. The network can then tell
//! a fast eye from a large saccade only by the [habits](crate::habits), and so learns to use them.
//!
//! Long saccades count no more than short ones, and those under 2° count half. The middle of a flight counts about
//! three times as much as its ends, since that is when a rig must commit to a change.
//!
//! The same traces, plan and seed give the same model, on any number of cores.

use gaze::{Change, Detector, Saccade, SaccadeSettings};
use neural::{Adam, Plan};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;
use units::Point;

use crate::guess::{Guess, Truth};
use crate::habits::{Habits, Rested};
use crate::network::Network;
use crate::situation::{Context, FLIGHT_INPUTS, INPUTS, Situation};
use crate::{Model, calibration};

/// Moments that are nearer than this are too alike to be worth their memory.
const SPACING_S: f64 = 0.0029;
/// The habits are forgotten after a saccade with this chance, so that the start of a day is trained for too.
const FORGET_CHANCE: f64 = 0.01;
/// A longer saccade than this has more moments, and each of them counts for less.
const SHORT_S: f64 = 0.02;
/// Up to this much noise is added to each input of the flight, and to each of its context. With few people to learn
/// from, it keeps the network from knowing their saccades by heart.
const FLIGHT_BLUR: f32 = 0.03;
const CONTEXT_BLUR: f32 = 0.25;
const REPORTS: usize = 20;

/// One person's gaze, in degrees from the screen's top left.
pub struct Trace {
    /// Each has its stamp, and its place unless it was lost.
    pub samples: Vec<(f64, Option<Point>)>,
    pub screen_deg: Point,
}

/// Another way in which a trace might have come.
struct Disguise {
    /// Time and space are multiplied by these.
    slowing: f64,
    zoom: f64,
    is_mirrored: bool,
    /// Samples are dropped until they are at least this far apart.
    least_period_s: f64,
    noise_deg: f64,
}

impl Disguise {
    const NONE: Self = Self { slowing: 1.0, zoom: 1.0, is_mirrored: false, least_period_s: 0.0, noise_deg: 0.0 };

    fn random(rng: &mut Pcg64) -> Self {
        // A monkey's saccades take little over half the time of a person's.
        let log_slowing = if rng.random_bool(0.15) { -0.65..-0.2 } else { -0.25..0.25 };
        Self {
            slowing: f64::exp(rng.random_range(log_slowing)),
            zoom: f64::exp(rng.random_range(-0.3..0.3)),
            is_mirrored: rng.random(),
            least_period_s: [0.0, 0.0, 0.0, 0.0015, 0.0035][rng.random_range(0..5)],
            noise_deg: [0.0, 0.0, 0.02, 0.05][rng.random_range(0..4)],
        }
    }

    fn place(&self, at: Point, screen_deg: Point, rng: &mut Pcg64) -> Point {
        let x = if self.is_mirrored { screen_deg.x - at.x } else { at.x };
        let noise = Point::new(rng.random_range(-1.0..1.0), rng.random_range(-1.0..1.0)) * self.noise_deg;
        Point::new(x, at.y) * self.zoom + noise
    }
}

struct Example {
    situation: Situation,
    truth: Truth,
}

#[derive(Default)]
pub struct Examples {
    all: Vec<Example>,
    /// How many real saccades they are from.
    pub saccades: usize,
}

impl Examples {
    /// Those of each trace, played `plays` times.
    pub fn of(traces: &[Trace], settings: &SaccadeSettings, plays: usize, seed: u64) -> Self {
        let play = |number: usize| {
            let mut rng = Pcg64::new(seed.into(), number as u128);
            let is_real = number.is_multiple_of(plays);
            let disguise = if is_real { Disguise::NONE } else { Disguise::random(&mut rng) };
            let examples = Self::played(&traces[number / plays], &disguise, settings, &mut rng);
            Self { saccades: if is_real { examples.saccades } else { 0 }, ..examples }
        };
        let played: Vec<Self> = (0..traces.len() * plays).into_par_iter().map(play).collect();
        let saccades = played.iter().map(|examples| examples.saccades).sum();
        Self { all: played.into_iter().flat_map(|examples| examples.all).collect(), saccades }
    }

    fn played(trace: &Trace, disguise: &Disguise, settings: &SaccadeSettings, rng: &mut Pcg64) -> Self {
        let screen_deg = trace.screen_deg * disguise.zoom;
        let mut examples = Self::default();
        let mut detector = Detector::default();
        let mut habits = Habits::default();
        let mut previous: Option<Saccade> = None;
        let mut moments: Vec<Situation> = Vec::new();
        let mut last_s = f64::NEG_INFINITY;
        for &(stamp_s, at) in &trace.samples {
            let s = stamp_s * disguise.slowing;
            if (s - last_s).abs() < disguise.least_period_s {
                continue;
            }
            last_s = s;
            let change = detector.push(s, at.map(|at| disguise.place(at, trace.screen_deg, rng)), settings);
            if matches!(change, Some(Change::Started | Change::Lost)) {
                moments.clear();
            }
            let is_due = moments.last().is_none_or(|last| s - last.s >= SPACING_S);
            match change {
                Some(Change::Started | Change::Flew) if is_due => {
                    let context = Context { habits: &habits, previous: previous.as_ref(), screen_deg };
                    moments.extend(Situation::of(&detector, context));
                }
                Some(Change::Landed) => previous = detector.saccade().cloned(),
                None if !moments.is_empty() => {
                    let Some(rested) = Rested::of(&detector) else { continue };
                    examples.add(&mut moments, &rested);
                    if rng.random_bool(FORGET_CHANCE) {
                        habits = Habits::default();
                    } else if rested.is_worth_learning() {
                        habits.learn(&rested, screen_deg);
                    }
                }
                _ => {}
            }
        }
        examples
    }

    fn add(&mut self, moments: &mut Vec<Situation>, rested: &Rested) {
        self.saccades += 1;
        let Saccade { onset_s, end_s, .. } = rested.saccade;
        let duration_s = end_s.unwrap_or(onset_s) - onset_s;
        let is_large = rested.amplitude_deg() >= calibration::SMALLEST_DEG;
        let for_size = if is_large { 1.0 } else { 0.5 };
        let for_duration = (SHORT_S / duration_s).min(1.0);
        for situation in moments.drain(..) {
            let elapsed_s = situation.s - onset_s;
            let from_halfway = (2.0 * elapsed_s / duration_s - 1.0).abs().min(1.0);
            let weight = for_size * for_duration * (1.0 - 0.7 * from_halfway);
            let truth = Truth { landing: rested.at, left_s: duration_s - elapsed_s, weight, is_large };
            self.all.push(Example { situation, truth });
        }
    }
}

/// The saccades of one task, and its part in each batch, relative to the other tasks'.
pub struct TrainingTask {
    pub examples: Examples,
    pub weight: f64,
}

/// Trains from `start`, or from random weights. `report` is given the steps done and the recent mean loss, in nats.
///
/// Every task must have a saccade.
pub fn train(tasks: &[TrainingTask], start: Option<&Model>, plan: Plan, report: &mut dyn FnMut(usize, f32)) -> Model {
    let mut rng = Pcg64::seed_from_u64(plan.seed);
    let mut network = start.map_or_else(|| Network::random(&mut rng), |model| model.network.clone());
    let mut weights = network.weights();
    let mut adam = Adam::new(weights.len());
    let mut losses = Vec::new();
    for step in 1..=plan.steps {
        let mut gradient = Network::zeros();
        for _ in 0..Plan::BATCH {
            let Example { situation, truth } = draw(tasks, &mut rng);
            let inputs = blurred(situation.inputs, &mut rng);
            let pass = network.forward(&inputs);
            let (loss, slopes) = Guess::new(situation, &pass.outputs).loss(*truth);
            network.backward(&mut gradient, &inputs, &pass, &slopes);
            losses.push(loss);
        }
        adam.step(&mut weights, &gradient.weights(), plan.rate_at(step));
        network.set_weights(&weights);
        if step.is_multiple_of(plan.steps.div_ceil(REPORTS)) || step == plan.steps {
            report(step, (losses.iter().sum::<f64>() / losses.len() as f64) as f32);
            losses.clear();
        }
    }
    Model { name: String::new(), card: String::new(), network }
}

fn blurred(mut inputs: [f32; INPUTS], rng: &mut Pcg64) -> [f32; INPUTS] {
    for (index, input) in inputs.iter_mut().enumerate() {
        let most = if index < FLIGHT_INPUTS { FLIGHT_BLUR } else { CONTEXT_BLUR };
        *input += rng.random_range(-most..most);
    }
    inputs
}

fn draw<'a>(tasks: &'a [TrainingTask], rng: &mut Pcg64) -> &'a Example {
    let mut left = rng.random_range(0.0..tasks.iter().map(|task| task.weight).sum::<f64>());
    let drawn = tasks.iter().find(|task| {
        left -= task.weight;
        left < 0.0
    });
    let examples = &drawn.unwrap_or(&tasks[0]).examples.all;
    &examples[rng.random_range(0..examples.len())]
}

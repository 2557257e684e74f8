//! The follower on a simulated eye, with a small model trained here. `tests/test_eval_saccades.py` scores the built-in
//! one on people.

use std::sync::LazyLock;

use gaze::{Detector, Exclusions, SaccadeSettings, Screen};
use outlook::Target;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use units::{Frozen, GameTime, Label, Pixel, Point};

use super::*;
use crate::gaussian::Gaussian;
use crate::guess::{Guess, Truth};
use crate::network::OUTPUTS;
use crate::situation::{INPUTS, Situation};

const SCREEN_DEG: Point = Point::new(76.8, 43.2);
/// There is a saccade in each stretch of this length.
const FIXATION_S: f64 = 0.2;

/// Places from which gaze picks at random.
fn places(count: usize) -> Vec<Point> {
    let mut rng = Pcg64::seed_from_u64(count as u64);
    (0..count).map(|_| Point::new(rng.random_range(25.0..50.0), rng.random_range(12.0..30.0))).collect()
}

/// Gaze at 500 Hz, and where each saccade went. `slowing` multiplies their durations.
fn eye(places: &[Point], saccades: usize, slowing: f64, seed: u64) -> (Trace, Vec<Point>) {
    let mut rng = Pcg64::seed_from_u64(seed);
    let mut samples = Vec::new();
    let mut landings = Vec::new();
    let mut from = places[0];
    while landings.len() < saccades {
        let to = *places.choose(&mut rng).unwrap();
        let amplitude_deg = (to - from).length();
        if amplitude_deg < 3.0 {
            continue;
        }
        let duration_s = slowing * (0.021 + 0.0022 * amplitude_deg) * rng.random_range(0.85..1.15);
        for step in 0..100 {
            let s = f64::from(step) * 0.002;
            let p = ((s - 0.05) / duration_s).clamp(0.0, 1.0);
            let noise = Point::new(rng.random_range(-0.03..0.03), rng.random_range(-0.03..0.03));
            let at = from + (to - from) * (p * p * (3.0 - 2.0 * p)) + noise;
            samples.push((landings.len() as f64 * FIXATION_S + s, Some(at)));
        }
        landings.push(to);
        from = to;
    }
    (Trace { samples, screen_deg: SCREEN_DEG }, landings)
}

fn trained(steps: usize) -> Model {
    let traces = [0, 1].map(|seed| eye(&places(500), 150, 1.0, seed).0);
    let examples = Examples::of(&traces, &SaccadeSettings::default(), 16, 0);
    train(&[TrainingTask { examples, weight: 1.0 }], None, Plan { steps, rate: 0.004, seed: 0 }, &mut |_, _| {})
}

static MODEL: LazyLock<Model> = LazyLock::new(|| trained(1200));

struct Run {
    detector: Detector,
    follower: Follower,
    exclusions: Exclusions,
    may_learn: bool,
}

impl Run {
    fn new() -> Self {
        let (detector, follower, exclusions) = Default::default();
        Self { detector, follower, exclusions, may_learn: true }
    }

    /// With an object at each place, whose id is its index.
    fn among(places: &[Point], t: f64) -> Self {
        let target = |(index, &at): (usize, &Point)| Target {
            id: Label::Number(index as i64),
            kind: "target".into(),
            at_px: Screen::default().pixel_of_degrees(at),
            velocity_deg_per_s: Point::default(),
            radius_deg: 0.0,
            is_still: true,
            members: places.len() as u16,
        };
        let mut run = Self::new();
        let targets = places.iter().enumerate().map(target).collect();
        let trial = Label::Number(1);
        run.follower.show(Scene { t: GameTime(t), trial, drift_px: Pixel(0.0, 0.0), outlook: Vec::new(), targets });
        run
    }

    fn play(&mut self, samples: &[(f64, Option<Point>)]) -> Vec<Report> {
        let mut reports = Vec::new();
        for &(s, at) in samples {
            let change = self.detector.push(s, at, &SaccadeSettings::default());
            let Self { detector, exclusions, may_learn, .. } = self;
            let screen = Screen::default();
            let from = Sources { model: &MODEL, detector, exclusions, screen, reach_deg: 2.0, may_learn: *may_learn };
            reports.extend(self.follower.take(GameTime(s), change, &from));
        }
        reports
    }
}

/// Each saccade's first prediction once it is 40% of the way, with the true landing.
fn midway<'a>(reports: &'a [Report], landings: &[Point]) -> Vec<(&'a End, Point)> {
    let degrees = |at| Screen::default().degrees(at);
    let of_one = |flight: &'a [Report]| {
        let landing = landings[(flight[0].t.0 / FIXATION_S) as usize];
        let from = degrees(flight[0].from_px);
        let is_midway = |report: &&Report| (degrees(report.at_px) - from).length() > 0.4 * (landing - from).length();
        (flight.iter().find(is_midway).unwrap().end.as_ref().unwrap(), landing)
    };
    reports.chunk_by(|a, b| a.id == b.id).map(of_one).collect()
}

fn error((end, landing): &(&End, Point)) -> Point {
    Screen::default().degrees(end.landing_px) - *landing
}

/// Over the second half of a run.
fn median_error_deg(mut run: Run, (trace, landings): &(Trace, Vec<Point>)) -> f64 {
    let reports = run.play(&trace.samples);
    let mut errors: Vec<f64> = midway(&reports, landings).iter().map(|one| error(one).length()).collect();
    let late = &mut errors[landings.len() / 2..];
    late.sort_by(f64::total_cmp);
    late[late.len() / 2]
}

#[test]
fn each_saccade_is_reported_through_its_flight_and_lands_where_it_went() {
    let (trace, landings) = eye(&places(300), 50, 1.0, 5);
    let reports = Run::new().play(&trace.samples);
    let flights: Vec<&[Report]> = reports.chunk_by(|a, b| a.id == b.id).collect();
    assert_eq!(flights.len(), landings.len());
    for (flight, landing) in flights.into_iter().zip(landings) {
        let (last, in_flight) = flight.split_last().unwrap();
        assert_eq!(last.phase, Phase::Landed);
        assert!(error(&(last.end.as_ref().unwrap(), landing)).length() < 0.1);
        assert!(flight.windows(2).all(|pair| pair[1].t - pair[0].t < 0.0021));
        assert!(
            in_flight.iter().all(|report| report.phase == Phase::Flight && report.end.as_ref().unwrap().t > report.t)
        );
    }
}

#[test]
fn a_fast_eye_is_predicted_better_once_its_main_sequence_is_learned() {
    let fast = eye(&places(300), 200, 0.65, 6);
    let learned_deg = median_error_deg(Run::new(), &fast);
    let frozen_deg = median_error_deg(Run { may_learn: false, ..Run::new() }, &fast);
    assert!(learned_deg < 0.7 * frozen_deg, "{learned_deg} {frozen_deg}");
}

#[test]
fn the_regions_come_to_hold_four_landings_in_five() {
    // Slower than any eye that the model has met.
    let (trace, landings) = eye(&places(300), 800, 1.4, 7);
    let reports = Run::new().play(&trace.samples);
    let is_inside = |report: &&Report| {
        let end = report.end.as_ref().unwrap();
        let sd = Screen::default().degrees(Pixel(end.sd_px[0], end.sd_px[1]));
        is_in_region(error(&(end, landings[(report.t.0 / FIXATION_S) as usize])), sd)
    };
    let late = || reports.iter().filter(|report| report.phase == Phase::Flight && report.id > 400);
    let share = late().filter(is_inside).count() as f64 / late().count() as f64;
    assert!((0.75..0.85).contains(&share), "{share}");
}

#[test]
fn clear_targets_sharpen_the_landing_and_are_named() {
    let targets = places(6);
    let play = eye(&targets, 200, 1.0, 8);
    let with_deg = median_error_deg(Run::among(&targets, 0.0), &play);
    let without_deg = median_error_deg(Run::new(), &play);
    assert!(with_deg < 0.7 * without_deg, "{with_deg} {without_deg}");

    let reports = Run::among(&targets, 0.0).play(&play.0.samples);
    let is_right = |(end, landing): &&(&End, Point)| {
        let index = targets.iter().position(|target| target == landing).unwrap();
        end.aim.as_ref().is_some_and(|aim| aim.id == Label::Number(index as i64))
    };
    let right = midway(&reports, &play.1).iter().filter(is_right).count();
    assert!(right > 160, "{right}");
}

#[test]
fn objects_that_gaze_ignores_soon_do_no_harm() {
    let play = eye(&places(300), 200, 1.0, 9);
    let with_deg = median_error_deg(Run::among(&places(6), 0.0), &play);
    let without_deg = median_error_deg(Run::new(), &play);
    assert!(with_deg < 1.1 * without_deg, "{with_deg} {without_deg}");
}

#[test]
fn a_scene_stamped_after_the_onset_is_not_used() {
    let targets = places(6);
    let (trace, _) = eye(&targets, 5, 1.0, 10);
    assert_eq!(Run::among(&targets, 1.0).play(&trace.samples), Run::new().play(&trace.samples));
}

#[test]
fn an_excluded_span_teaches_nothing() {
    let (trace, _) = eye(&places(300), 30, 0.7, 11);
    let mut excluded = Run::new();
    excluded.exclusions.add([GameTime(0.0), GameTime(100.0)]);
    let frozen = Run { may_learn: false, ..Run::new() }.play(&trace.samples);
    assert_eq!(excluded.play(&trace.samples), frozen);
    assert_ne!(Run::new().play(&trace.samples), frozen);
}

#[test]
fn a_stored_follower_goes_on_as_it_would_have() {
    let targets = places(6);
    let (trace, _) = eye(&targets, 30, 1.0, 12);
    let whole = Run::among(&targets, 0.0).play(&trace.samples);
    let mut run = Run::among(&targets, 0.0);
    let mut pieced = Vec::new();
    for piece in trace.samples.chunks(37) {
        pieced.extend(run.play(piece));
        let stored = (gaze::stored::Detector::freeze(run.detector), stored::Follower::freeze(run.follower));
        let text = serde_json::to_string(&stored).unwrap();
        let (detector, follower): (gaze::stored::Detector, stored::Follower) = serde_json::from_str(&text).unwrap();
        run = Run { detector: detector.thaw(), follower: follower.thaw(), ..Run::new() };
    }
    assert_eq!(pieced, whole);
}

#[test]
fn training_repeats_itself() {
    assert!(trained(3) == trained(3));
}

#[test]
fn the_gradient_is_that_of_the_loss() {
    let heading = Point::new(0.6, -0.8);
    let situation = Situation { s: 0.0, at: Point::new(3.0, 4.0), heading, covered_deg: 2.0, inputs: [0.0; INPUTS] };
    let truth = Truth { landing: Point::new(4.5, 2.7), left_s: 0.02, weight: 1.0, is_large: true };
    let loss = |outputs: [f32; OUTPUTS]| Guess::new(&situation, &outputs).loss(truth);
    let outputs = [0.3; OUTPUTS];
    let (here, slopes) = loss(outputs);
    for index in 0..4 {
        let mut moved = outputs;
        moved[index] += 1e-3;
        let measured = (loss(moved).0 - here) / 1e-3;
        assert!((measured - f64::from(slopes[index])).abs() < 0.02, "{index}: {measured} {slopes:?}");
    }
}

#[test]
fn a_product_of_gaussians_is_their_product_everywhere() {
    let first = Gaussian::turned(Point::new(1.0, 2.0), Point::new(0.6, 0.8), 2.0, 0.5);
    let second = Gaussian::upright(Point::new(2.0, 2.5), Point::new(0.7, 1.1));
    let (integral, product) = first.product(&second).unwrap();
    for at in [Point::new(1.5, 2.0), Point::new(3.0, 4.0), Point::new(0.0, 2.5)] {
        let ratio = first.density(at) * second.density(at) / (integral * product.density(at));
        assert!((ratio - 1.0).abs() < 1e-9);
    }
}

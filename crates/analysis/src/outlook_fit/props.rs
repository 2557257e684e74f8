//! Simulated objects, added to real gaze for training alone. No score is ever taken on them.
//!
//! The public tasks have few kinds of object, and none that appears and is then looked at. Props supply both, so
//! that the network learns to judge an unknown kind by the habits that it has learned of it:
//!
//! - *Decoys* lie or drift anywhere, and have nothing to do with gaze.
//! - *Targets*, in a sitting with no objects of its own, are put with hindsight where the eye is about to land. They
//!   appear either one reaction time before the saccade, or seconds before it, and have foils of their own kind.
//!
//! The kinds and their ways change every 90 s, so each pass has many fresh starts.

use std::ops::Range;

use outlook::{Display, Kind, Object};
use predictor::Input;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use units::{Label, Pixel};

const BLOCK_S: f64 = 90.0;
/// A fixation is gaze that stays within this distance of where it began, for this long.
const FIXATION_DEG: f64 = 1.3;
const FIXATION_S: f64 = 0.12;
const SACCADE_S: f64 = 0.04;
const REACTION_S: Range<f64> = 0.13..0.3;

struct Prop {
    object: Object,
    life: Range<f64>,
    px_per_s: [f64; 2],
}

pub struct Props {
    rng: Pcg64,
    display: Display,
    gaze: Vec<(f64, Pixel)>,
    block: Range<f64>,
    props: Vec<Prop>,
    /// Numbers the ids and the kinds.
    made: u64,
}

impl Props {
    /// `gaze` is the whole sitting's, in order of time.
    pub fn new(gaze: Vec<(f64, Pixel)>, display: Display, seed: u64) -> Self {
        Self { rng: Pcg64::seed_from_u64(seed), display, gaze, block: 0.0..0.0, props: Vec::new(), made: 0 }
    }

    pub fn add_to(&mut self, input: &mut Input) {
        let Input::Objects(frame) = input else { return };
        let t = frame.t.0;
        if !self.block.contains(&t) {
            self.block = t..t + BLOCK_S;
            self.props.clear();
            if frame.objects.is_empty() && self.rng.random_bool(0.85) {
                self.plant_targets();
            }
            for _ in 0..self.rng.random_range(usize::from(self.props.is_empty())..=2) {
                self.plant_decoys();
            }
        }
        for prop in self.props.iter().filter(|prop| prop.life.contains(&t)) {
            let Pixel(x, y) = prop.object.at;
            let [width, height] = self.display.size_px;
            let age_s = t - prop.life.start;
            let at = Pixel(bounce(x + prop.px_per_s[0] * age_s, width), bounce(y + prop.px_per_s[1] * age_s, height));
            frame.objects.push(Object { at, ..prop.object.clone() });
        }
    }

    fn plant_decoys(&mut self) {
        let (kind, radius_px) = self.new_kind();
        let speed_px_per_s = if self.rng.random() { 0.0 } else { self.px(1.0..12.0) };
        let longest_life_s = self.rng.random_range(1.0..30.0);
        let most_at_once = if self.rng.random_bool(0.15) { 12 } else { 3 };
        for _ in 0..self.rng.random_range(1..=most_at_once) {
            let mut t = self.block.start;
            while t < self.block.end {
                let life = t..t + longest_life_s * self.rng.random_range(0.3..1.0);
                t = life.end + self.rng.random_range(0.0..1.0);
                let (sin, cos) = self.rng.random_range(0.0..std::f64::consts::TAU).sin_cos();
                let at = self.any_place();
                self.plant(&kind, radius_px, at, life, [speed_px_per_s * cos, speed_px_per_s * sin]);
            }
        }
    }

    fn plant_targets(&mut self) {
        let (kind, radius_px) = self.new_kind();
        let is_sudden = self.rng.random_bool(0.6);
        let planted_share = self.rng.random_range(0.4..1.3_f64).min(1.0);
        let foil_chance = self.rng.random_range(-0.5..0.8_f64).max(0.0);
        let scatter_px = self.px(0.3..1.2) + radius_px / 2.0;
        let lingers_s = if is_sudden { self.rng.random_range(-0.25..0.3) } else { self.rng.random_range(0.0..2.0) };
        for (fixation, Pixel(x, y)) in self.fixations() {
            let warning_s = SACCADE_S + self.rng.random_range(if is_sudden { REACTION_S } else { 0.5..3.0 });
            let life = fixation.start - warning_s..fixation.end + lingers_s;
            if self.rng.random_bool(planted_share) {
                // The sum of two uniform draws is bell-shaped enough.
                let mut scatter = || scatter_px * (self.rng.random::<f64>() - self.rng.random::<f64>());
                let at = Pixel(x + scatter(), y + scatter());
                self.plant(&kind, radius_px, at, life.clone(), [0.0; 2]);
            }
            if self.rng.random_bool(foil_chance) {
                let at = self.any_place();
                self.plant(&kind, radius_px, at, life, [0.0; 2]);
            }
        }
    }

    /// The block's fixations, each with its place.
    fn fixations(&self) -> Vec<(Range<f64>, Pixel)> {
        let first = self.gaze.partition_point(|(t, _)| *t < self.block.start);
        let after_last = self.gaze.partition_point(|(t, _)| *t < self.block.end);
        let reach_px = FIXATION_DEG * self.display.px_per_deg[0];
        let mut fixations = Vec::new();
        let mut rest = &self.gaze[first..after_last];
        while let Some(&(start, Pixel(x0, y0))) = rest.first() {
            let count = rest.iter().take_while(|(_, Pixel(x, y))| (x - x0).hypot(y - y0) <= reach_px).count();
            let (end, _) = rest[count - 1];
            if end - start >= FIXATION_S {
                let (_, place) = rest[count / 2];
                fixations.push((start..end, place));
            }
            rest = &rest[count..];
        }
        fixations
    }

    fn plant(&mut self, kind: &Kind, radius_px: f64, at: Pixel, life: Range<f64>, px_per_s: [f64; 2]) {
        self.made += 1;
        let object = Object::new(Label::Text(format!("prop {}", self.made)), kind.clone(), at);
        self.props.push(Prop { object: Object { radius_px, ..object }, life, px_per_s });
    }

    /// A kind, and its objects' radius in pixels.
    fn new_kind(&mut self) -> (Kind, f64) {
        self.made += 1;
        let radius_px = if self.rng.random() { 0.0 } else { self.px(0.2..2.5) };
        (format!("prop {}", self.made).into(), radius_px)
    }

    /// As often as not, it is a place that this player looks at, so that place alone does not give a decoy away.
    fn any_place(&mut self) -> Pixel {
        if self.rng.random() && !self.gaze.is_empty() {
            let (_, place) = self.gaze[self.rng.random_range(0..self.gaze.len())];
            return place;
        }
        let [width, height] = self.display.size_px;
        Pixel(self.rng.random_range(0.0..width), self.rng.random_range(0.0..height))
    }

    fn px(&mut self, range_deg: Range<f64>) -> f64 {
        self.rng.random_range(range_deg) * self.display.px_per_deg[0]
    }
}

/// Where something is that bounces between 0 and `limit`, if with no walls it would be at `place`.
fn bounce(place: f64, limit: f64) -> f64 {
    limit - (place.rem_euclid(2.0 * limit) - limit).abs()
}

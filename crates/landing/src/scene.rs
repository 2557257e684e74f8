//! The scene as a prior on a saccade's landing, and the object that the landing is on.
//!
//! # The model
//!
//! Before the saccade starts, its landing x comes from one of three sources:
//!
//! ```text
//! p(x) = w₀ · p₀(x) + w₁ · outlook(x) + w₂ · objects(x)
//!
//! p₀(x)        any saccade: no direction is favoured, and its length is exponential, with a mean of 6°
//! outlook(x)   the last outlook's mixture at the horizon nearest 0.25 s, less what stays within 1°
//! objects(x)   a Gaussian 95% of the way to each object, with σ² = (0.4°)² + (7% of the way)² + radius² / 2
//! ```
//!
//! Each kind has an equal part of `objects`. The network's [guess](crate::guess) g(x) was fitted to saccades of all
//! sorts, so p₀ is in it already, and Bayes' rule gives
//!
//! ```text
//! p(x | flight, scene) ∝ g(x) · p(x) / p₀(x)
//! ```
//!
//! The weights w are a running mean of each source's share of p at the real landings, which is online
//! expectation-maximisation. So the scene counts for much in a task of clear targets, and for little where gaze ignores it.
//!
//! # Approximations
//!
//! - p₀ is taken to be flat within each product of two Gaussians, and the result is reduced to one Gaussian.
//! - The scene is the last before the onset, with its objects carried on at their speeds. A change made in flight, such as
//!   a swap, therefore moves no prediction.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use gaze::Screen;
use outlook::{Target, counted_distance_deg};
use units::{GameTime, Label, Pixel, Point};

use crate::Aim;
use crate::gaussian::Gaussian;

pub const SOURCES: usize = 3;
const MEAN_AMPLITUDE_DEG: f64 = 6.0;
/// What is nearer than this to the start is where the eye is leaving.
const STAYS_DEG: f64 = 1.0;
const GAIN: f64 = 0.95;
const LEAST_SCATTER_DEG: f64 = 0.4;
const SCATTER_SHARE: f64 = 0.07;
/// An outlook is used, and objects are carried on, for no longer than this after their frame.
const FRESH_S: f64 = 0.25;
/// Objects are put where they will be this long after the onset.
const FLIGHT_S: f64 = 0.04;
/// w starts with the weight of this many saccades, and never has more than that.
const PRIOR_SACCADES: f64 = 10.0;
const MOST_SACCADES: f64 = 200.0;
/// No source falls under this weight, from which it can come back.
const LEAST_WEIGHT: f64 = 0.02;
/// An object's chance is the share of this many places, spread evenly over the landing's distribution, that are on it.
const PLACES: usize = 32;
/// With no chance as great as this, no object is named.
const LEAST_CHANCE: f64 = 0.25;

/// What a frame showed, and what its outlook expected.
#[derive(Clone, Debug)]
pub struct Scene {
    pub t: GameTime,
    pub trial: Label,
    /// Measured minus true gaze.
    pub drift_px: Pixel,
    /// Where the tracker will report gaze about [`Self::HORIZON_S`] later.
    pub outlook: Vec<outlook::Gaussian>,
    pub targets: Vec<Target>,
}

impl Scene {
    pub const HORIZON_S: f64 = 0.25;
}

/// w.
#[derive(Clone, Debug)]
pub struct Reliance {
    pub weights: [f64; SOURCES],
    pub saccades: f64,
}

impl Default for Reliance {
    fn default() -> Self {
        Self { weights: [0.5, 0.3, 0.2], saccades: 0.0 }
    }
}

impl Reliance {
    /// `densities` has each source's at a landing.
    pub fn learn(&mut self, densities: [f64; SOURCES]) {
        self.saccades = (self.saccades + 1.0).min(MOST_SACCADES);
        let alpha = 1.0 / (self.saccades + PRIOR_SACCADES);
        let total: f64 = self.weights.iter().zip(densities).map(|(weight, density)| weight * density).sum();
        for (weight, density) in self.weights.iter_mut().zip(densities) {
            let share = *weight * density / total;
            *weight = (*weight + alpha * (share - *weight)).max(LEAST_WEIGHT);
        }
    }
}

/// A scene as one saccade meets it, in the tracker's degrees. Each source's weights sum to 1, unless it is empty.
pub struct Prior<'a> {
    from: Point,
    outlook: Vec<(f64, Gaussian)>,
    objects: Vec<(f64, Gaussian)>,
    targets: Vec<(&'a Target, Point)>,
}

impl<'a> Prior<'a> {
    pub fn new(scene: &'a Scene, onset_t: GameTime, from: Point, screen: Screen) -> Self {
        let age_s = onset_t - scene.t;
        let is_fresh = age_s <= FRESH_S;
        let in_degrees = |x: f32, y: f32| screen.degrees(Pixel(x.into(), y.into()));
        let mut outlook = Vec::with_capacity(scene.outlook.len());
        for part in scene.outlook.iter().filter(|_| is_fresh) {
            let gaussian = Gaussian::upright(in_degrees(part.x, part.y), in_degrees(part.sd_x, part.sd_y));
            let stays = (gaussian.mean - from).length() < STAYS_DEG && gaussian.sd().length() < STAYS_DEG;
            if !stays {
                outlook.push((f64::from(part.weight), gaussian));
            }
        }

        let drift = screen.degrees(scene.drift_px);
        let carried_s = if is_fresh { age_s + FLIGHT_S } else { 0.0 };
        let mut objects = Vec::with_capacity(scene.targets.len());
        let mut targets = Vec::with_capacity(scene.targets.len());
        for target in &scene.targets {
            let at = screen.degrees(target.at_px) + drift + target.velocity_deg_per_s * carried_s;
            targets.push((target, at));
            let way = at - from;
            if way.length_squared() >= STAYS_DEG * STAYS_DEG {
                let variance = LEAST_SCATTER_DEG.powi(2)
                    + SCATTER_SHARE.powi(2) * way.length_squared()
                    + f64::from(target.radius_deg).powi(2) / 2.0;
                let gaussian = Gaussian { mean: from + way * GAIN, xx: variance, xy: 0.0, yy: variance };
                objects.push((1.0 / f64::from(target.members.max(1)), gaussian));
            }
        }
        Self { from, outlook: normalised(outlook), objects: normalised(objects), targets }
    }

    /// p₀(x), per square degree.
    fn any_saccade(&self, x: Point) -> f64 {
        let amplitude_deg = (x - self.from).length().clamp(STAYS_DEG, 30.0);
        (-amplitude_deg / MEAN_AMPLITUDE_DEG).exp() / (TAU * amplitude_deg * MEAN_AMPLITUDE_DEG)
    }

    /// Each source's density at a landing. One that is empty has nothing to add to p₀.
    pub fn densities(&self, x: Point) -> [f64; SOURCES] {
        let any = self.any_saccade(x);
        let density = |parts: &[(f64, Gaussian)]| {
            if parts.is_empty() { any } else { parts.iter().map(|(weight, part)| weight * part.density(x)).sum() }
        };
        [any, density(&self.outlook), density(&self.objects)]
    }

    /// p(x | flight, scene), from g(x).
    pub fn posterior(&self, guess: Gaussian, reliance: &Reliance) -> Gaussian {
        let [any_weight, outlook_weight, objects_weight] = reliance.weights;
        let mut parts = vec![(any_weight, guess)];
        for (source_weight, source) in [(outlook_weight, &self.outlook), (objects_weight, &self.objects)] {
            if source.is_empty() {
                parts.push((source_weight, guess));
            }
            for (weight, part) in source {
                if let Some((overlap, product)) = guess.product(part) {
                    parts.push((source_weight * weight * overlap / self.any_saccade(product.mean), product));
                }
            }
        }
        Gaussian::of_mixture(&parts)
    }

    /// The object that gaze is likeliest to be on after this landing, by the outlook's rule for being looked at.
    pub fn aim(&self, landing: Gaussian, reach_deg: f64) -> Option<Aim> {
        let within_deg = reach_deg + 3.0 * landing.sd().length();
        let is_near = |(target, at): &&(&Target, Point)| {
            (*at - landing.mean).length_squared() <= (within_deg + f64::from(target.radius_deg)).powi(2)
        };
        let near: Vec<_> = self.targets.iter().filter(is_near).collect();

        let mut votes = vec![0_u32; near.len()];
        for &z in STANDARD_PLACES.iter().filter(|_| !near.is_empty()) {
            let place = landing.place(z);
            let counted_deg = near.iter().map(|(target, at)| {
                counted_distance_deg(
                    (*at - place).length() as f32,
                    target.radius_deg,
                    target.is_still,
                    reach_deg as f32,
                )
            });
            let nearest = counted_deg.enumerate().min_by(|(_, a), (_, b)| a.total_cmp(b));
            if let Some((index, _)) = nearest.filter(|(_, counted_deg)| counted_deg.is_finite()) {
                votes[index] += 1;
            }
        }
        let ((target, _), most) = near.into_iter().zip(votes).max_by_key(|&(_, votes)| votes)?;
        let chance = f64::from(most) / PLACES as f64;
        (chance >= LEAST_CHANCE).then(|| Aim { id: target.id.clone(), kind: target.kind.clone(), chance })
    }
}

fn normalised(mut parts: Vec<(f64, Gaussian)>) -> Vec<(f64, Gaussian)> {
    let total: f64 = parts.iter().map(|(weight, _)| weight).sum();
    parts.iter_mut().for_each(|(weight, _)| *weight /= total);
    parts
}

/// A sunflower's spiral, on which each place stands for an equal part of a standard normal distribution.
static STANDARD_PLACES: LazyLock<[Point; PLACES]> = LazyLock::new(|| {
    const GOLDEN_ANGLE: f64 = 2.399_963;
    std::array::from_fn(|index| {
        let share_within = (index as f64 + 0.5) / PLACES as f64;
        let radius = (-2.0 * (1.0 - share_within).ln()).sqrt();
        let angle = GOLDEN_ANGLE * index as f64;
        Point::new(angle.cos(), angle.sin()) * radius
    })
});

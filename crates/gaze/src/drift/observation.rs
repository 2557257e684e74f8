//! One piece of evidence about the drift, and its likelihood: a glimpse, with the objects that it may have been on.
//!
//! For measured gaze `g`, the warp `u` there, objects at `x_k` with prior weights `a_k`, and an offset `d`:
//!
//! ```text
//! gaze error      e_k  = g − u − x_k
//! residual               e_k − d
//! closeness       c(d) = max over k of  a_k · exp(−|e_k − d|² / 2σ²)
//! likelihood      L(d) = c(d) + ε          ε: the density of gaze on nothing
//! responsibility  r    = c(d) / L(d)       the chance that gaze was on that object
//! ```
//!
//! Successive glimpses are correlated, so one of `s` seconds counts as `n = s / 0.4 s` independent observations.
//!
//! The best object takes the whole observation. A sum over objects would pull the estimate to the midpoint
//! whenever the player follows one of two objects that travel together.

use units::{GameTime, Point};

use super::warp::Measurement;
use super::{DriftEstimate, Scene};
use crate::Glimpse;

/// σ: the scatter of gaze around what it is on, along each axis.
pub const SIGMA_TILES: f64 = 1.3;
/// ε: the density of gaze on nothing, relative to that at the centre of an object of weight 1.
const EPSILON: f64 = 0.05;
/// Beyond 3σ an object explains nothing, so that no amount of gaze elsewhere can tug at the estimate.
const LEAST_LOG_CLOSENESS: f64 = -4.5;
/// Gaze is independent of itself after about this long.
const INDEPENDENT_S: f64 = 0.4;

/// The object that best explains an observation, under some offset.
pub struct BestObject {
    /// `x_k`.
    at: Point,
    /// `e_k`, which is the offset if gaze was exactly on it.
    pub gaze_error: Point,
    /// `c(d)`.
    closeness: f64,
}

impl BestObject {
    /// `unwarped` is `g − u`.
    fn find(unwarped: Point, scene: &Scene, offset: Point) -> Self {
        let mut at = scene.leader();
        let mut best_log_closeness = f64::NEG_INFINITY;
        for object in &scene.objects {
            let residual = unwarped - object.at - offset;
            let log_closeness = object.log_weight - residual.length_squared() / (2.0 * SIGMA_TILES * SIGMA_TILES);
            if log_closeness > best_log_closeness {
                best_log_closeness = log_closeness;
                at = object.at;
            }
        }
        let closeness = if best_log_closeness > LEAST_LOG_CLOSENESS { best_log_closeness.exp() } else { 0.0 };
        Self { at, gaze_error: unwarped - at, closeness }
    }

    /// `L(d)`.
    fn likelihood(&self) -> f64 {
        self.closeness + EPSILON
    }

    /// `r`.
    pub fn responsibility(&self) -> f64 {
        self.closeness / self.likelihood()
    }
}

#[derive(Clone, Debug)]
pub struct Observation {
    /// `None` once the game's clock has restarted.
    pub span: Option<[GameTime; 2]>,
    /// `g`.
    pub measured: Point,
    /// `d`, as it was known at the time.
    pub offset: Point,
    /// `u`, as it was known at the time.
    pub warp: Point,
    pub scene: Scene,
    /// What the warp's Kalman filter was given.
    pub measurement: Measurement,
}

impl Observation {
    pub fn new(glimpse: Glimpse, scene: Scene, drift: &DriftEstimate) -> Self {
        let warp = drift.warp_at(glimpse.at);
        let best = BestObject::find(glimpse.at - warp, &scene, drift.offset);
        // While the offset is in doubt, so is which object was looked at.
        let responsibility = if drift.is_settled() { best.responsibility() } else { 0.0 };
        let weight = responsibility * glimpse.seconds / INDEPENDENT_S;
        let measurement = Measurement {
            place: best.at,
            error: glimpse.at - best.at,
            precision: weight / (SIGMA_TILES * SIGMA_TILES),
            seconds: glimpse.seconds,
        };
        let span = Some([glimpse.start, glimpse.end]);
        Self { span, measured: glimpse.at, offset: drift.offset, warp, scene, measurement }
    }

    /// `s`: the seconds of evidence in it.
    pub fn seconds(&self) -> f64 {
        self.measurement.seconds
    }

    /// `n`: how many independent observations it is worth.
    pub fn independent_count(&self) -> f64 {
        self.seconds() / INDEPENDENT_S
    }

    pub fn best_object(&self, offset: Point) -> BestObject {
        BestObject::find(self.measured - self.warp, &self.scene, offset)
    }

    /// `n · ln L(d)`, in nats.
    pub fn log_likelihood(&self, offset: Point) -> f64 {
        let likelihood = self.best_object(offset).likelihood();
        self.independent_count() * likelihood.ln()
    }

    /// The offset, if gaze was exactly on the leader.
    fn error_from_leader(&self) -> Point {
        self.measured - self.warp - self.scene.leader()
    }

    pub fn touches(&self, [from, to]: [GameTime; 2]) -> bool {
        self.span.is_some_and(|[start, end]| start <= to && end >= from)
    }
}

/// The observations of the last `seconds` of evidence, from a list that has the newest first.
pub fn newest(observations: &[Observation], seconds: f64) -> &[Observation] {
    let mut total_s = 0.0;
    for (count, observation) in observations.iter().enumerate() {
        total_s += observation.seconds();
        if total_s > seconds {
            return &observations[..count];
        }
    }
    observations
}

/// The gaze error from the leader that has most others near it: where the search for another offset starts.
///
/// It is the observed error `e` with the greatest kernel density, `Σ s_i · max(0, 1 − |e_i − e|² / (2σ)²)`.
pub fn commonest_error(observations: &[Observation]) -> Point {
    let bandwidth_squared = (2.0 * SIGMA_TILES).powi(2);
    let mut commonest = Point::default();
    let mut greatest_density = 0.0;
    for candidate in observations.iter().map(Observation::error_from_leader) {
        let mut density = 0.0;
        for observation in observations {
            let distance_squared = (observation.error_from_leader() - candidate).length_squared();
            let kernel = (1.0 - distance_squared / bandwidth_squared).max(0.0);
            density += observation.seconds() * kernel;
        }
        if density > greatest_density {
            greatest_density = density;
            commonest = candidate;
        }
    }
    commonest
}

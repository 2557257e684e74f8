//! One piece of evidence about the drift: a glimpse, with the objects that it may have been on.
//!
//! For gaze `g` less the warp, objects at `x_k` with weights `a_k`, and a drift `d`:
//!
//! ```text
//! closeness  c(d) = max over k of  a_k · exp(−|g − x_k − d|² / 2σ²)
//! likelihood L(d) = c(d) + ε                 ε: the density of gaze on nothing
//! responsibility  = c(d) / L(d)              the chance that gaze was on that object
//! ```
//!
//! The best object takes the whole look. A sum over objects would pull the estimate to the midpoint
//! whenever the player follows one of two objects that travel together.

use serde::{Deserialize, Serialize};
use units::{GameTime, Point};

use super::DriftEstimate;
use crate::Glimpse;
use crate::warp::Lesson;

/// σ: the scatter of gaze around what it is on, in tiles.
pub const SPREAD: f64 = 1.3;
/// ε: the density of gaze on nothing, relative to that at the centre of an object of weight 1.
const ELSEWHERE: f64 = 0.05;
/// Beyond 3σ an object explains nothing, so that no amount of gaze elsewhere can tug at the estimate.
const LEAST_LOG_CLOSENESS: f64 = -4.5;
/// Gaze is independent of itself after about this long.
const INDEPENDENT_S: f64 = 0.4;
/// What stays within this many tiles of one place is new evidence for only this long.
const DWELL_RADIUS: f64 = 1.5;
const DWELL_S: f64 = 1.0;

/// Something that gaze may be on.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Object {
    /// Where gaze on it would be, with no drift.
    pub at: Point,
    /// The logarithm of `a_k`: 0 for whatever a player may follow for long, and less for the rest.
    pub log_weight: f64,
}

/// What was on the display during a glimpse.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scene {
    /// The first is the leader: the one that the player steers, and mostly watches.
    objects: Vec<Object>,
    /// The leader's last step, or zero.
    pub heading: Point,
}

impl Scene {
    pub fn new(leader: Point, heading: Point, others: impl IntoIterator<Item = Object>) -> Self {
        let mut objects = vec![Object { at: leader, log_weight: 0.0 }];
        objects.extend(others);
        Self { objects, heading }
    }

    pub fn leader(&self) -> Point {
        self.objects.first().map_or(Point::default(), |leader| leader.at)
    }

    /// The places of whatever a player may follow for long, the leader first.
    pub fn followed(&self) -> impl Iterator<Item = Point> {
        self.objects.iter().filter(|object| object.log_weight == 0.0).map(|object| object.at)
    }
}

/// The object that best explains a look.
pub struct Explanation {
    pub object_at: Point,
    /// `g − x_k`, which is the drift if gaze was exactly on it.
    pub miss: Point,
    closeness: f64,
}

impl Explanation {
    fn of(gaze: Point, view: &Scene, offset: Point) -> Self {
        let mut object_at = view.leader();
        let mut best = f64::NEG_INFINITY;
        for object in &view.objects {
            let residual = gaze - object.at - offset;
            let log_closeness = object.log_weight - residual.length_squared() / (2.0 * SPREAD * SPREAD);
            if log_closeness > best {
                best = log_closeness;
                object_at = object.at;
            }
        }
        let closeness = if best > LEAST_LOG_CLOSENESS { best.exp() } else { 0.0 };
        Self { object_at, miss: gaze - object_at, closeness }
    }

    pub fn responsibility(&self) -> f64 {
        self.closeness / (self.closeness + ELSEWHERE)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Look {
    /// `None` once the game's clock has restarted.
    pub span: Option<[GameTime; 2]>,
    pub measured: Point,
    /// The offset, and the warp there, as they were known at the time.
    pub offset: Point,
    pub warp: Point,
    pub view: Scene,
    /// What it taught the warp.
    pub lesson: Lesson,
}

impl Look {
    pub fn new(glimpse: Glimpse, view: Scene, drift: &DriftEstimate) -> Self {
        let warp = drift.warp_at(glimpse.at);
        let explanation = Explanation::of(glimpse.at - warp, &view, drift.offset());
        // While the offset is in doubt, so is which object was looked at.
        let trust = if drift.is_settled() { explanation.responsibility() } else { 0.0 };
        let lesson = Lesson {
            place: explanation.object_at,
            error: glimpse.at - explanation.object_at,
            precision: trust * glimpse.seconds / INDEPENDENT_S / (SPREAD * SPREAD),
            seconds: glimpse.seconds,
        };
        Self {
            span: Some([glimpse.start, glimpse.end]),
            measured: glimpse.at,
            offset: drift.offset(),
            warp,
            view,
            lesson,
        }
    }

    pub fn seconds(&self) -> f64 {
        self.lesson.seconds
    }

    pub fn independent_looks(&self) -> f64 {
        self.seconds() / INDEPENDENT_S
    }

    pub fn explain(&self, offset: Point) -> Explanation {
        Explanation::of(self.measured - self.warp, &self.view, offset)
    }

    /// `n · ln L(d)`, in nats.
    pub fn log_likelihood(&self, offset: Point) -> f64 {
        self.independent_looks() * (self.explain(offset).closeness + ELSEWHERE).ln()
    }

    /// The drift, if gaze was exactly on the leader.
    pub fn miss_from_leader(&self) -> Point {
        self.measured - self.warp - self.view.leader()
    }

    pub fn touches(&self, [from, to]: [GameTime; 2]) -> bool {
        self.span.is_some_and(|[start, end]| start <= to && end >= from)
    }
}

/// The looks of the last `seconds` of evidence, from a list that has the newest first.
pub fn newest(looks: &[Look], seconds: f64) -> &[Look] {
    let mut total_s = 0.0;
    for (count, look) in looks.iter().enumerate() {
        total_s += look.seconds();
        if total_s > seconds {
            return &looks[..count];
        }
    }
    looks
}

/// How long something has stayed in one place.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Dwell {
    at: Point,
    seconds: f64,
}

impl Dwell {
    /// Takes some more `seconds` at a place, and returns how many of them are new evidence.
    pub fn new_seconds(&mut self, at: Point, seconds: f64) -> f64 {
        if (at - self.at).length() > DWELL_RADIUS {
            *self = Self { at, seconds: 0.0 };
        }
        let new_s = (DWELL_S - self.seconds).clamp(0.0, seconds);
        self.seconds += seconds;
        new_s
    }
}

//! The drift's estimator, in format 1. These types are [frozen](super). The model is in [`crate::drift`].

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use units::{GameTime, Point};

use crate::drift::{self, dwell, observation, warp};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Drift {
    /// Release 0.1 kept these in the place of `looks`. They are read, and never written.
    #[serde(skip_serializing)]
    misses: Vec<LeaderObservation>,
    looks: Vec<Observation>,
    estimate: DriftEstimate,
    warp: Warp,
    old_warp: Warp,
    anchor: Option<Prior>,
    /// Release 0.1 lacks it. It is always written.
    is_established: Option<bool>,
    has_news: bool,
    gaze_dwell: Dwell,
    scene_dwell: Dwell,
}

impl From<drift::Drift> for Drift {
    fn from(live: drift::Drift) -> Self {
        Self {
            misses: Vec::new(),
            looks: live.observations.into_iter().map(Into::into).collect(),
            estimate: live.estimate.into(),
            warp: live.warp.into(),
            old_warp: live.old_warp.into(),
            anchor: live.anchor.map(Into::into),
            is_established: Some(live.is_established),
            has_news: live.needs_revision,
            gaze_dwell: live.gaze_dwell.into(),
            scene_dwell: live.scene_dwell.into(),
        }
    }
}

impl From<Drift> for drift::Drift {
    fn from(stored: Drift) -> Self {
        let estimate = crate::DriftEstimate::from(stored.estimate);
        let mut observations: VecDeque<_> = stored.looks.into_iter().map(Into::into).collect();
        for old in stored.misses {
            observations.push_back(old.into_observation(estimate.offset));
        }
        Self {
            observations,
            estimate,
            warp: stored.warp.into(),
            old_warp: stored.old_warp.into(),
            anchor: stored.anchor.map(Into::into),
            is_established: stored.is_established.unwrap_or(estimate.is_settled()),
            needs_revision: stored.has_news,
            gaze_dwell: stored.gaze_dwell.into(),
            scene_dwell: stored.scene_dwell.into(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct DriftEstimate {
    offset: Point,
    shape: Shape,
    variance: f64,
    #[serde(default)]
    limit_tiles: Option<f64>,
}

impl Default for DriftEstimate {
    /// What a file without an estimate means, whatever the live prior becomes.
    fn default() -> Self {
        Self { offset: Point::default(), shape: Shape::default(), variance: 4.0, limit_tiles: None }
    }
}

impl From<crate::DriftEstimate> for DriftEstimate {
    fn from(live: crate::DriftEstimate) -> Self {
        let crate::DriftEstimate { offset, shape, variance, limit_tiles } = live;
        Self { offset, shape: Shape(shape.0), variance, limit_tiles }
    }
}

impl From<DriftEstimate> for crate::DriftEstimate {
    fn from(stored: DriftEstimate) -> Self {
        let DriftEstimate { offset, shape, variance, limit_tiles } = stored;
        Self { offset, shape: warp::Shape(shape.0), variance, limit_tiles }
    }
}

#[derive(Serialize, Deserialize)]
struct Observation {
    span: Option<[GameTime; 2]>,
    measured: Point,
    offset: Point,
    warp: Point,
    view: Scene,
    lesson: Measurement,
}

impl From<observation::Observation> for Observation {
    fn from(live: observation::Observation) -> Self {
        let observation::Observation { span, measured, offset, warp, scene, measurement } = live;
        Self { span, measured, offset, warp, view: scene.into(), lesson: measurement.into() }
    }
}

impl From<Observation> for observation::Observation {
    fn from(stored: Observation) -> Self {
        let Observation { span, measured, offset, warp, view, lesson } = stored;
        Self { span, measured, offset, warp, scene: view.into(), measurement: lesson.into() }
    }
}

/// An observation of release 0.1, which measured gaze against the leader alone.
#[derive(Deserialize)]
struct LeaderObservation {
    span: [GameTime; 2],
    /// The measurement's error, less the warp.
    at: Point,
    lesson: Measurement,
}

impl LeaderObservation {
    /// The offset at the time was not kept, so `offset` stands for it. Nor was the heading.
    fn into_observation(self, offset: Point) -> observation::Observation {
        let measurement = warp::Measurement::from(self.lesson);
        observation::Observation {
            span: Some(self.span),
            measured: measurement.place + measurement.error,
            offset,
            warp: measurement.error - self.at,
            scene: crate::Scene::new(measurement.place, Point::default(), []),
            measurement,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Scene {
    objects: Vec<Object>,
    heading: Point,
}

impl From<crate::Scene> for Scene {
    fn from(live: crate::Scene) -> Self {
        Self { objects: live.objects.into_iter().map(Into::into).collect(), heading: live.heading }
    }
}

impl From<Scene> for crate::Scene {
    fn from(stored: Scene) -> Self {
        Self { objects: stored.objects.into_iter().map(Into::into).collect(), heading: stored.heading }
    }
}

#[derive(Serialize, Deserialize)]
struct Object {
    at: Point,
    log_weight: f64,
}

impl From<crate::Object> for Object {
    fn from(live: crate::Object) -> Self {
        let crate::Object { at, log_weight } = live;
        Self { at, log_weight }
    }
}

impl From<Object> for crate::Object {
    fn from(stored: Object) -> Self {
        let Object { at, log_weight } = stored;
        Self { at, log_weight }
    }
}

#[derive(Serialize, Deserialize)]
struct Measurement {
    place: Point,
    error: Point,
    precision: f64,
    seconds: f64,
}

impl From<warp::Measurement> for Measurement {
    fn from(live: warp::Measurement) -> Self {
        let warp::Measurement { place, error, precision, seconds } = live;
        Self { place, error, precision, seconds }
    }
}

impl From<Measurement> for warp::Measurement {
    fn from(stored: Measurement) -> Self {
        let Measurement { place, error, precision, seconds } = stored;
        Self { place, error, precision, seconds }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Shape([Point; 6]);

#[derive(Default, Serialize, Deserialize)]
struct Warp {
    shape: Shape,
    covariance: Option<[[f64; 6]; 6]>,
}

impl From<warp::Warp> for Warp {
    fn from(live: warp::Warp) -> Self {
        Self { shape: Shape(live.shape.0), covariance: live.covariance }
    }
}

impl From<Warp> for warp::Warp {
    fn from(stored: Warp) -> Self {
        Self { shape: warp::Shape(stored.shape.0), covariance: stored.covariance }
    }
}

#[derive(Serialize, Deserialize)]
struct Prior {
    offset: Point,
    weight: f64,
}

impl From<drift::Prior> for Prior {
    fn from(live: drift::Prior) -> Self {
        let drift::Prior { offset, weight } = live;
        Self { offset, weight }
    }
}

impl From<Prior> for drift::Prior {
    fn from(stored: Prior) -> Self {
        let Prior { offset, weight } = stored;
        Self { offset, weight }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Dwell {
    at: Point,
    seconds: f64,
}

impl From<dwell::Dwell> for Dwell {
    fn from(live: dwell::Dwell) -> Self {
        let dwell::Dwell { at, seconds } = live;
        Self { at, seconds }
    }
}

impl From<Dwell> for dwell::Dwell {
    fn from(stored: Dwell) -> Self {
        let Dwell { at, seconds } = stored;
        Self { at, seconds }
    }
}

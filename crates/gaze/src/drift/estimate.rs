//! The drift at one moment, as it is applied to gaze and to forecasts.

use serde::{Deserialize, Serialize};
use units::Point;

use super::PRIOR_SD;
use crate::warp::Shape;

/// The estimate has settled when its standard deviation is under this, in tiles.
const SETTLED_SD: f64 = 0.7;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DriftEstimate {
    offset: Point,
    shape: Shape,
    /// In square tiles, along each axis.
    pub variance: f64,
    /// The longest correction that the experimenter allows.
    #[serde(default)]
    limit_tiles: Option<f64>,
}

impl DriftEstimate {
    pub(super) fn new(offset: Point, variance: f64) -> Self {
        Self { offset, shape: Shape::default(), variance, limit_tiles: None }
    }

    /// A drift that is certain, and the same everywhere.
    pub fn fixed(offset: Point) -> Self {
        Self::new(offset, 0.0)
    }

    pub(super) fn with_shape(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    pub fn limited_to(self, limit_tiles: Option<f64>) -> Self {
        Self { limit_tiles, ..self }
    }

    pub(super) fn offset(&self) -> Point {
        self.offset
    }

    /// The part of the drift that varies over the screen, for gaze measured at `measured`.
    pub(super) fn warp_at(&self, measured: Point) -> Point {
        self.shape.at(measured - self.offset)
    }

    /// The drift of gaze that is truly at `place`.
    pub fn at(&self, place: Point) -> Point {
        let drift = self.offset + self.shape.at(place);
        match self.limit_tiles {
            Some(limit) if drift.length() > limit => drift * (limit / drift.length()),
            _ => drift,
        }
    }

    /// Where gaze that was measured at `measured` truly is.
    pub fn remove(&self, measured: Point) -> Point {
        measured - self.at(measured - self.offset)
    }

    /// The offset's length in tiles, if the limit leaves more of it uncorrected than a settled estimate would.
    pub fn beyond_limit(&self) -> Option<f64> {
        let length = self.offset.length();
        (length > self.limit_tiles? + SETTLED_SD).then_some(length)
    }

    pub fn is_settled(&self) -> bool {
        self.variance < SETTLED_SD * SETTLED_SD && self.beyond_limit().is_none()
    }
}

impl Default for DriftEstimate {
    fn default() -> Self {
        Self::new(Point::default(), PRIOR_SD * PRIOR_SD)
    }
}

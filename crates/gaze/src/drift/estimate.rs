//! The drift at one moment, as it is applied to gaze and to forecasts.
//!
//! With the offset `d` and the warp `u` of the [drift model](super):
//!
//! ```text
//! drift(x)  = d + u(x)            for gaze that is truly at x; shortened to the limit, if there is one
//! true gaze ≈ g − drift(g − d)    for gaze that was measured at g
//! ```
//!
//! The second is approximate because the warp is read at `g − d`, not at true gaze.
//! The warp is smooth, so that is near enough.

use units::Point;

use super::PRIOR_SD_TILES;
use super::warp::Shape;

/// The estimate has settled when its standard deviation is under this.
const SETTLED_SD_TILES: f64 = 0.7;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DriftEstimate {
    /// `d`.
    pub(crate) offset: Point,
    /// `u`.
    pub(crate) shape: Shape,
    /// The offset's variance along each axis, in square tiles.
    pub variance: f64,
    /// The longest correction that the experimenter allows.
    pub(crate) limit_tiles: Option<f64>,
}

impl DriftEstimate {
    pub(super) fn new(offset: Point, variance: f64) -> Self {
        Self { offset, shape: Shape::default(), variance, limit_tiles: None }
    }

    /// A drift that is certain, and the same everywhere.
    pub fn fixed(offset: Point) -> Self {
        Self::new(offset, 0.0)
    }

    pub fn limited_to(self, limit_tiles: Option<f64>) -> Self {
        Self { limit_tiles, ..self }
    }

    /// The part of the drift that varies over the screen, for gaze measured at `measured`.
    pub(super) fn warp_at(&self, measured: Point) -> Point {
        self.shape.at(measured - self.offset)
    }

    /// The drift of gaze that is truly at `place`.
    pub fn at(&self, place: Point) -> Point {
        let drift = self.offset + self.shape.at(place);
        match self.limit_tiles {
            Some(limit_tiles) if drift.length() > limit_tiles => drift * (limit_tiles / drift.length()),
            _ => drift,
        }
    }

    /// Where gaze that was measured at `measured` truly is.
    pub fn remove(&self, measured: Point) -> Point {
        let roughly_true = measured - self.offset;
        measured - self.at(roughly_true)
    }

    /// The offset's length in tiles, if the limit leaves more of it uncorrected than a settled estimate would.
    pub fn beyond_limit_tiles(&self) -> Option<f64> {
        let limit_tiles = self.limit_tiles?;
        let length_tiles = self.offset.length();
        if length_tiles > limit_tiles + SETTLED_SD_TILES { Some(length_tiles) } else { None }
    }

    pub fn is_settled(&self) -> bool {
        self.variance < SETTLED_SD_TILES * SETTLED_SD_TILES && self.beyond_limit_tiles().is_none()
    }
}

impl Default for DriftEstimate {
    /// The prior: no drift, and much doubt.
    fn default() -> Self {
        Self::new(Point::default(), PRIOR_SD_TILES * PRIOR_SD_TILES)
    }
}

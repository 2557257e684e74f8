//! Measures a fixation on a known place, so that it can anchor the drift.
//!
//! Its measured place is the median, along each axis, of the steady samples in its span. It is refused if
//! they cover too little of the span, or if too few of them are near that median.

use serde::Serialize;
use units::{GameTime, Pixel, Point};

use crate::{History, Sample};

/// A fixation needs steady gaze for this share of its span.
const LEAST_STEADY_SHARE: f64 = 0.3;
/// This share of the steady samples must be within `FIXATION_RADIUS_TILES` of their median.
const LEAST_NEAR_SHARE: f64 = 0.8;
const FIXATION_RADIUS_TILES: f64 = 1.5;

/// A span in which the player is known to have looked at one place.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Fixation {
    pub at_px: Pixel,
    pub start: GameTime,
    pub end: GameTime,
}

/// Why the gaze of a span cannot anchor the drift.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum NoFixation {
    #[error("no gaze has been put in game time yet")]
    NoGaze,
    #[error("it ends at {:.3} s, and the newest gaze is at {:.3} s", .end.0, .newest.0)]
    OtherClock { end: GameTime, newest: GameTime },
    #[error("there is too little steady gaze from {:.3} to {:.3} s of game time", .0.start.0, .0.end.0)]
    TooLittleGaze(Fixation),
    #[error("gaze did not hold still from {:.3} to {:.3} s of game time", .0.start.0, .0.end.0)]
    Moved(Fixation),
}

/// The median of the steady gaze in a fixation's span, if it held still.
pub(super) fn measure(history: &History, fixation: Fixation) -> Result<Point, NoFixation> {
    let in_span = history.between(fixation.start, fixation.end);
    let steady: Vec<&Sample> = in_span.filter(|sample| sample.steady).collect();
    let steady_s: f64 = steady.iter().map(|sample| sample.seconds).sum();
    let span_s = fixation.end - fixation.start;
    if steady.is_empty() || steady_s < LEAST_STEADY_SHARE * span_s {
        return Err(NoFixation::TooLittleGaze(fixation));
    }

    let x = median(steady.iter().map(|sample| sample.at.x).collect());
    let y = median(steady.iter().map(|sample| sample.at.y).collect());
    let centre = Point::new(x, y);

    let near = steady.iter().filter(|sample| (sample.at - centre).length() <= FIXATION_RADIUS_TILES);
    if (near.count() as f64) < LEAST_NEAR_SHARE * steady.len() as f64 {
        return Err(NoFixation::Moved(fixation));
    }
    Ok(centre)
}

/// Of an even number of values, the upper of the middle two.
fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

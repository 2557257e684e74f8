//! The saccade detector, in format 1. These types are [frozen](super).

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use units::{Frozen, Point, frozen};

use crate::saccades;

frozen! {
    pub struct Detector for saccades::Detector {
        trail: Trail,
        noise: Noise,
        has_moved: bool,
        blindness: Option<Blindness>,
        saccade: Option<Saccade>,
    }

    struct Trail for saccades::Trail {
        fixes: VecDeque<Fix>,
        last_stamp_s: Option<f64>,
        intervals_s: VecDeque<f64>,
        period_s: Option<f64>,
    }

    struct Fix for saccades::Fix {
        s: f64,
        at: Point,
    }

    struct Noise for saccades::Noise {
        sd: Point,
        roughness_deg: f64,
        samples: u64,
    }

    struct Blindness for saccades::Blindness {
        since_s: f64,
        last_moved_s: f64,
    }

    pub struct Saccade for saccades::Saccade {
        onset_s: f64,
        from: Point,
        to: Point,
        end_s: Option<f64>,
        peak_deg_per_s: f64,
        peak_s: f64,
        peak_after_deg: f64,
    }
}

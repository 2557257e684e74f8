//! The follower as recordings keep it, in the `state` record of format 1.
//!
//! **These types are frozen.** Their field names, shapes and order are in users' files. The live types
//! may change freely, and then only the conversions here follow. A field may be added, with a
//! `#[serde(default)]` that leaves old files as they were.

use std::collections::VecDeque;
use std::sync::Arc;

use gaze::stored::Saccade;
use serde::{Deserialize, Serialize};
use units::{Frozen, GameTime, Label, Pixel, Point, frozen};

use crate::{calibration, follower, habits, lessons, scene};

frozen! {
    pub struct Follower for crate::Follower {
        count: u64,
        scenes: VecDeque<Scene>,
        flight: Option<Flight>,
        settling: Option<Flight>,
        previous: Option<Saccade>,
        waiting: VecDeque<Lesson>,
        learned: Learned,
    }

    struct Scene for scene::Scene {
        t: GameTime,
        trial: Label,
        drift_px: Pixel,
        outlook: Vec<Gaussian>,
        targets: Vec<Target>,
    }

    struct Gaussian for outlook::Gaussian {
        weight: f32,
        x: f32,
        y: f32,
        sd_x: f32,
        sd_y: f32,
    }

    struct Target for outlook::Target {
        id: Label,
        kind: Arc<str>,
        at_px: Pixel,
        velocity_deg_per_s: Point,
        radius_deg: f32,
        is_still: bool,
        members: u16,
    }

    struct Flight for follower::Flight {
        saccade: Saccade,
        onset_t: GameTime,
        t: GameTime,
        reported_s: Option<f64>,
        scene: Option<Scene>,
        said: Vec<Said>,
    }

    struct Said for calibration::Said {
        stage: usize,
        landing: Point,
        sd: Point,
    }

    struct Lesson for lessons::Lesson {
        span: [GameTime; 2],
        rested: Rested,
        excess_misses: [f64; 3],
        densities: Option<[f64; 3]>,
    }

    struct Rested for habits::Rested {
        saccade: Saccade,
        at: Point,
    }

    struct Learned for lessons::Learned {
        habits: Habits,
        calibration: Calibration,
        reliance: Reliance,
    }

    struct Habits for habits::Habits {
        saccades: f64,
        main_sequence: [Band; 2],
        log_amplitude: [f64; 2],
        centre: Point,
        wobble_deg: f64,
    }

    struct Band for habits::Band {
        saccades: f64,
        means: [f64; 4],
    }

    struct Calibration for calibration::Calibration {
        saccades: f64,
        log_widenings: [f64; 3],
    }

    struct Reliance for scene::Reliance {
        weights: [f64; 3],
        saccades: f64,
    }
}

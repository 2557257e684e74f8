//! What one saccade teaches, and all that has been learned of the person.

use gaze::{Exclusions, Screen};
use units::GameTime;

use crate::calibration::{self, Calibration, STAGES};
use crate::habits::{Habits, Rested};
use crate::scene::{Reliance, SOURCES};

#[derive(Clone, Debug)]
pub struct Lesson {
    pub span: [GameTime; 2],
    pub rested: Rested,
    pub excess_misses: [f64; STAGES],
    /// Those of the scene's sources at its landing, if there was a scene.
    pub densities: Option<[f64; SOURCES]>,
}

#[derive(Clone, Debug, Default)]
pub struct Learned {
    pub habits: Habits,
    pub calibration: Calibration,
    pub reliance: Reliance,
}

impl Learned {
    pub fn learn(&mut self, lesson: Lesson, exclusions: &Exclusions, screen: Screen) {
        let Lesson { span: [start, end], rested, excess_misses, densities } = lesson;
        if exclusions.touch(start, end) {
            return;
        }
        self.habits.learn(&rested, screen.size_deg());
        if rested.amplitude_deg() >= calibration::SMALLEST_DEG {
            self.calibration.learn(excess_misses);
        }
        if let Some(densities) = densities {
            self.reliance.learn(densities);
        }
    }
}

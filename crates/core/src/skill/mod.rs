//! Keeps score of the models as they run, and says when one predicts this player little better than a simple rival.
//!
//! It changes no output, a snapshot leaves it out, and its work is done after an input's outputs have left.
//! Each rival learns as it runs, and is scored before it learns. A verdict is revised with each score, and not by the
//! clock, so a live run and its replay reach the same ones.

mod blend;
mod forecasts;
mod ledger;
mod outlooks;
#[cfg(test)]
mod tests;
mod turn_rival;
mod turns;
mod verdict;

use gaze::GazeView;
use intent::Crossing;
use units::GameTime;

use self::forecasts::Forecasts;
pub(crate) use self::outlooks::Outlooks;
use self::turns::Turns;
pub use self::turns::{Score, Scores, TurnScores};
use crate::Settings;
use crate::diagnosis::{Fault, Warning};

/// A fault of the set-up may have stood for this long before it was found.
const UNNOTICED_S: f64 = 60.0;

#[derive(Default)]
pub(crate) struct Skill {
    pub turns: Turns,
    pub forecasts: Forecasts,
    pub outlooks: Outlooks,
}

impl Skill {
    /// Scores whatever the newest input has settled.
    pub fn catch_up(&mut self, crossings: &[Crossing], gaze: &GazeView, settings: &Settings) {
        for crossing in crossings {
            if !gaze.exclusions.touch(crossing.near_t, crossing.left_t) {
                self.turns.take(crossing);
            }
        }
        self.forecasts.catch_up(gaze);
        self.outlooks.catch_up(gaze, settings);
    }

    pub fn exclude(&mut self, span: [GameTime; 2]) {
        self.turns.exclude(span);
        self.exclude_gaze(span);
    }

    fn exclude_gaze(&mut self, span: [GameTime; 2]) {
        self.forecasts.exclude(span);
        self.outlooks.exclude(span);
    }

    pub fn restart_clock(&mut self) {
        self.turns.restart_clock();
        self.forecasts.restart_clock();
        self.outlooks.restart_clock();
    }

    /// `standing` has the other warnings, and `t` is the newest frame's time.
    pub fn warnings(
        &mut self,
        model_name: &str,
        standing: &[Warning],
        t: Option<GameTime>,
        settings: &Settings,
    ) -> Vec<Warning> {
        let mut found = Vec::new();
        if standing.iter().all(|warning| !spoils_turns(warning.fault)) {
            found.push((Fault::PoorTurns, self.turns.warning(model_name)));
        }
        if standing.iter().all(|warning| !spoils_gaze(warning.fault)) {
            found.push((Fault::PoorForecast, self.forecasts.warning(model_name)));
            found.push((Fault::PoorOutlook, self.outlooks.warning(settings)));
        } else if let Some(t) = t {
            // So that no model is blamed for this gaze once the fault is mended.
            self.exclude_gaze([t + -UNNOTICED_S, t]);
        }
        found.into_iter().filter_map(|(fault, text)| Some(Warning { fault, text: text? })).collect()
    }
}

fn spoils_turns(fault: Fault) -> bool {
    matches!(fault, Fault::Tiles | Fault::SecondGameSender)
}

/// [`Fault::GazeUnrelated`] is not among these, since a player may really look elsewhere.
fn spoils_gaze(fault: Fault) -> bool {
    use Fault::*;
    let is_of_time = matches!(fault, SecondGazeSender | FrameStamps | GazeStamps | Clocks);
    let is_of_place = matches!(fault, GazeCoverage | Geometry | DriftLimit | ScreenUnset | ObjectPlaces | ObjectIds);
    spoils_turns(fault) || is_of_time || is_of_place
}

//! Keeps score of the models as they run, and says when one predicts this player little better than a simple rival.
//!
//! It changes no output, a snapshot leaves it out, and its work is done after an input's outputs have left.
//! Each rival learns as it runs, and is scored before it learns. A verdict is revised with each score, and not by the
//! clock, so a live run and its replay reach the same ones.

mod ledger;
mod turn_rival;
mod turns;
mod verdict;

use gaze::Exclusions;
use intent::Crossing;
use units::GameTime;

use self::turns::Turns;
pub use self::turns::{Score, Scores, TurnScores};
use crate::diagnosis::{Fault, Warning};

#[derive(Default)]
pub(crate) struct Skill {
    pub turns: Turns,
}

impl Skill {
    pub fn take_crossings(&mut self, crossings: &[Crossing], exclusions: &Exclusions) {
        for crossing in crossings {
            if !exclusions.touch(crossing.near_t, crossing.left_t) {
                self.turns.take(crossing);
            }
        }
    }

    pub fn exclude(&mut self, span: [GameTime; 2]) {
        self.turns.exclude(span);
    }

    pub fn restart_clock(&mut self) {
        self.turns.restart_clock();
    }

    pub fn warnings(&self, model_name: &str) -> Vec<Warning> {
        self.turns.warning(model_name).map(|text| Warning { fault: Fault::PoorTurns, text }).into_iter().collect()
    }
}

//! What analyses need beyond the messages. Only offline commands keep it, since it grows with the run.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Case, Predictor, Snapshot};
use crate::filter::Trial;
use crate::game::{Frame, GameTime};
use crate::gaze::{Arrival, Exclusions};
use crate::vit::Model;

pub struct Trace {
    pub model: Arc<Model>,
    /// In the order of their outcomes.
    pub cases: Vec<Case>,
    /// How many cases [`Trace::leave_out_excluded`] took away.
    pub left_out: usize,
    /// The filter's trials, game by game, each with the `seq` of the prediction that began it.
    games: Vec<Vec<(u64, Trial)>>,
}

impl Trace {
    pub(super) fn new(model: Arc<Model>) -> Self {
        Self { model, cases: Vec::new(), left_out: 0, games: vec![Vec::new()] }
    }

    pub(super) fn start_game(&mut self) {
        self.games.push(Vec::new());
    }

    /// Takes the filter's trial that began with the prediction `attention_seq`.
    pub(super) fn add_trial(&mut self, attention_seq: u64, trial: Trial) {
        if let Some(game) = self.games.last_mut() {
            game.push((attention_seq, trial));
        }
    }

    pub fn leave_out_excluded(&mut self) {
        self.left_out += self.cases.iter().filter(|case| case.excluded).count();
        self.cases.retain(|case| !case.excluded);
    }

    /// The filter's trials, game by game. One whose junction is not among the cases is a missed trial,
    /// so that the trials on either side of it do not become neighbours.
    pub fn filter_games(&self) -> Vec<Vec<Trial>> {
        let kept: HashSet<u64> = self.cases.iter().map(|case| case.outcome.attention_seq).collect();
        let trial = |(seq, trial): &(u64, Trial)| if kept.contains(seq) { trial.clone() } else { Trial::default() };
        self.games.iter().map(|game| game.iter().map(trial).collect()).collect()
    }
}

/// A fit knows every excluded span beforehand, which the live predictor cannot.
impl Predictor {
    /// Makes `spans` the ones in which gaze teaches nothing.
    pub fn foresee(&mut self, spans: &[[GameTime; 2]]) {
        self.memory.exclusions = Exclusions::default();
        spans.iter().for_each(|&span| self.memory.exclusions.add(span));
    }

    /// Takes back what a restored state had learned in `spans`.
    pub fn unlearn(&mut self, spans: &[[GameTime; 2]]) {
        spans.iter().for_each(|&span| self.exclude(span));
    }

    /// Keeps the turn at the newest junction from the filter.
    pub fn miss_turn(&mut self) {
        const NO_APPROACH: u64 = u64::MAX;
        self.memory.learner.open_trial(NO_APPROACH, Default::default());
    }
}

/// What a recording's saved state says of the play before it.
impl Snapshot {
    pub fn excluded_spans(&self) -> Vec<[GameTime; 2]> {
        self.memory.exclusions.spans().collect()
    }

    /// The newest frame and when it came, unless play has been finished since.
    pub fn last_frame(&self) -> Option<(Frame, Arrival)> {
        let (_, arrival) = self.memory.play.newest()?;
        Some((self.memory.play.frame()?.clone(), arrival))
    }

    /// The newest frame's time, even if play has been finished since.
    pub fn last_frame_t(&self) -> Option<GameTime> {
        self.memory.play.last_t()
    }
}

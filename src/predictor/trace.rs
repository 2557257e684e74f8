//! What analyses need beyond the messages. Only offline commands keep it, since it grows with the run.

use std::sync::Arc;

use super::Case;
use crate::filter::Trial;
use crate::vit::Model;

pub struct Trace {
    pub model: Arc<Model>,
    /// In the order of their outcomes.
    pub cases: Vec<Case>,
    /// The filter's trials, game by game.
    pub games: Vec<Vec<Trial>>,
}

impl Trace {
    pub(super) fn new(model: Arc<Model>) -> Self {
        Self { model, cases: Vec::new(), games: vec![Vec::new()] }
    }

    pub(super) fn start_game(&mut self) {
        self.games.push(Vec::new());
    }

    /// Takes the filter's trial that began with the prediction `_attention_seq`.
    pub(super) fn add_trial(&mut self, _attention_seq: u64, trial: Trial) {
        if let Some(game) = self.games.last_mut() {
            game.push(trial);
        }
    }
}

//! Gives the scorer the predictor's outlooks, and those of a copy of it for each ablation.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use files::joined::Conditions;
use files::{playback, recording, session};
use outlook::scoring::Clues;
use predictor::output::Output;
use predictor::{Input, Predictor, Settings};
use units::GameTime;

use super::Played;
use super::played::ABLATIONS;
use super::scorer::Scorer;
use crate::play::{Plan, Turn};

/// Whether a file is a sitting, or a recording with `objects` and no Pac-Man frame.
pub fn is_of_objects(path: &Path) -> Result<bool> {
    let has_pacman = session::is_recording(path)? && recording::topics(path)?.contains("frame");
    Ok(!has_pacman && playback::has_objects(path)?)
}

pub(crate) struct Study<'a> {
    pub ablated: Vec<Predictor>,
    scorer: Scorer<'a>,
}

impl<'a> Study<'a> {
    pub fn new(plan: &'a Plan, settings: &Settings, conditions: &Arc<Conditions>) -> Result<Self> {
        let mut ablated = Vec::new();
        if plan.with_ablations {
            for (without, ..) in ABLATIONS {
                let mut predictor = Predictor::new(Settings { landing_model: None, ..settings.clone() }, None)?;
                predictor.ablate_outlooks(without);
                ablated.push(predictor);
            }
        }
        let model = settings.outlook_model.as_ref().expect("outlooks are always made").name.clone();
        Ok(Self { ablated, scorer: Scorer::new(plan, settings, model, Arc::clone(conditions)) })
    }

    /// `whole` has taken this turn already, and gave `outputs`.
    pub fn take(&mut self, turn: &Turn, whole: &Predictor, outputs: Vec<Output>) {
        let ablated_outputs = self.ablated.iter_mut().flat_map(|predictor| turn.give_to(predictor));
        let mut outlooks = Vec::new();
        for output in outputs.into_iter().chain(ablated_outputs) {
            if let Output::Outlook(outlook) = output {
                outlooks.push(*outlook);
            }
        }
        if let Input::Gaze(batch) = turn.input {
            self.scorer.take_gaze(batch, whole.clocks());
        }
        if let Some(frame_t) = outlooks.first().map(|outlook| outlook.frame_t) {
            self.scorer.take_frame(outlooks, clues(whole, frame_t), turn.epoch);
        }
    }

    pub fn take_published(&mut self, published: &wire::output::Output) {
        if let wire::output::Output::Outlook(outlook) = published
            && outlook.stale
        {
            self.scorer.mark_stale(outlook.frame_seq, outlook.frame_t);
        }
    }

    pub fn finish(self) -> Played {
        self.scorer.finish()
    }
}

fn clues(predictor: &Predictor, frame_t: GameTime) -> Clues {
    let settings = predictor.settings();
    Clues::new(frame_t, predictor.watcher(), predictor.history(), settings.screen, &settings.display())
}

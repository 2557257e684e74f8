//! The feature-learning task: `trial` in, `focus` out.

use serde::{Deserialize, Serialize};

use super::{Predictor, Settings, Sink};
use crate::filter::{Choice, Filter, Link, Trial};
use crate::game::Label;
use crate::gaze::{Arrival, Pixel};
use crate::wire::output::{Focus, Output};
use crate::wire::{Looking, TaskTrial, VERSION};

/// How long a trial waits for late gaze. The daemon's next tick then brings it to 50 ms at most.
const WAIT_S: f64 = 0.035;

#[derive(Clone, Serialize, Deserialize)]
pub struct Task {
    filter: Filter,
    game: Option<Label>,
    waiting: Option<(TaskTrial, Arrival)>,
    focus_seq: u64,
}

impl Task {
    pub fn new(settings: &Settings) -> Self {
        Self { filter: Filter::new(settings.task.features, settings.seed), game: None, waiting: None, focus_seq: 0 }
    }

    pub fn restart(&mut self, settings: &Settings) {
        *self = Self { focus_seq: self.focus_seq, ..Self::new(settings) };
    }

    pub fn is_waiting(&self) -> bool {
        self.waiting.is_some()
    }

    pub fn is_whole(&self, settings: &Settings) -> bool {
        let features = settings.task.features;
        self.filter.belief().len() == features && self.waiting.iter().all(|(trial, _)| check(trial, features).is_ok())
    }
}

fn check(trial: &TaskTrial, features: usize) -> Result<(), String> {
    let areas = trial.measure.iter().flat_map(|measure| &measure.areas).map(|area| &area.feature);
    if let Some(feature) = trial.chosen.iter().flatten().chain(areas).find(|feature| !(1..=features).contains(feature))
    {
        return Err(format!("there is no feature {feature}: the config has {features}"));
    }
    match &trial.looking {
        Some(looking) if looking.len() != features => {
            Err(format!("looking has {} values, but the config has {features} features", looking.len()))
        }
        _ => Ok(()),
    }
}

impl Predictor {
    pub(super) fn take_trial(&mut self, now: Arrival, trial: &TaskTrial, sink: Sink) -> Result<(), String> {
        check(trial, self.settings.task.features)?;
        self.settle_task(None, sink);
        self.memory.task.waiting = Some((trial.clone(), now));
        Ok(())
    }

    /// Seconds of steady gaze inside each feature's areas.
    fn measure(&self, Looking { areas, start, end }: &Looking) -> Vec<f64> {
        let mut seconds = vec![0.0; self.settings.task.features];
        let samples = self.memory.history.between(*start, *end);
        for sample in samples.filter(|sample| sample.steady && !self.memory.exclusions.touch(sample.t, sample.t)) {
            let Pixel(x, y) = self.settings.screen.pixel(sample.at);
            let inside =
                |[left, top, right, bottom]: [f64; 4]| (left..right).contains(&x) && (top..bottom).contains(&y);
            // A feature's overlapping areas count once.
            let mut counted = 0u64;
            for area in areas.iter().filter(|area| inside(area.rect)) {
                if counted >> (area.feature - 1) & 1 == 0 {
                    counted |= 1 << (area.feature - 1);
                    seconds[area.feature - 1] += sample.seconds;
                }
            }
        }
        seconds
    }

    /// Answers the waiting trial once its gaze is in, or at once with no `now`.
    pub(super) fn settle_task(&mut self, now: Option<Arrival>, sink: Sink) {
        let newest = self.memory.history.newest();
        let is_ready = |(trial, since): &mut (TaskTrial, Arrival)| {
            let has_gaze =
                trial.measure.as_ref().is_none_or(|measure| newest.is_some_and(|newest| newest >= measure.end));
            has_gaze || now.is_none_or(|now| now.since(*since) >= WAIT_S)
        };
        let Some((trial, _)) = self.memory.task.waiting.take_if(is_ready) else { return };
        let looking = trial.measure.as_ref().map(|measure| self.measure(measure)).or(trial.looking);
        let task = &mut self.memory.task;
        if task.game.replace(trial.game.clone()).as_ref() != Some(&trial.game) || trial.id.is_none() {
            task.filter.start_game();
        }
        if trial.id.is_some() {
            let choice = trial.chosen.map(|chosen| Choice {
                chosen: chosen.iter().map(|feature| feature - 1).collect(),
                rewarded: trial.rewarded,
            });
            let seen = Trial { choice, looking: looking.clone().unwrap_or_default() };
            task.filter.update(&seen, &self.settings.task.parameters(), &Link::PAPER);
        }
        task.focus_seq += 1;
        sink(Output::Focus(Focus {
            v: VERSION,
            seq: task.focus_seq,
            run: String::new(),
            game: trial.game,
            id: trial.id,
            looking,
            features: (1..=self.settings.task.features).collect(),
            belief: task.filter.belief().to_vec(),
            particle: task.filter.particle() + 1,
        }));
    }
}

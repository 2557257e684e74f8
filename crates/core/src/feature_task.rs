//! The feature-learning experiment: each trial updates the particle filter, whose belief is published.

use filter::{Choice, Filter, Link, Trial};
use gaze::{GazeView, Screen};
use units::{Arrival, Label, Pixel};

use crate::output::{Focus, Output};
use crate::{Area, Looking, Refusal, Settings, Sink, TaskTrial};

/// How long a trial waits for late gaze. The daemon's next tick then brings it to 50 ms at most.
const WAIT_S: f64 = 0.035;

#[derive(Clone)]
pub struct FeatureTask {
    pub filter: Filter,
    pub game: Option<Label>,
    /// A trial whose gaze may still be on its way, and when it came.
    pub waiting: Option<(TaskTrial, Arrival)>,
    pub published: u64,
}

impl FeatureTask {
    pub fn new(settings: &Settings) -> Self {
        Self { filter: Filter::new(settings.task.features, settings.seed), game: None, waiting: None, published: 0 }
    }

    pub fn restart(&mut self, settings: &Settings) {
        *self = Self { published: self.published, ..Self::new(settings) };
    }

    /// Whether a restored state fits the settings, so that no index can be out of range.
    pub fn is_whole(&self, settings: &Settings) -> bool {
        let features = settings.task.features;
        let trial_fits = self.waiting.iter().all(|(trial, _)| check(trial, features).is_ok());
        self.filter.belief().len() == features && trial_fits
    }

    pub fn take_trial(
        &mut self,
        now: Arrival,
        trial: &TaskTrial,
        gaze: &GazeView,
        settings: &Settings,
        sink: Sink,
    ) -> Result<(), Refusal> {
        check(trial, settings.task.features)?;
        self.publish(gaze, settings, sink);
        self.waiting = Some((trial.clone(), now));
        Ok(())
    }

    pub fn next_deadline(&self) -> Option<Arrival> {
        let (_, came) = self.waiting.as_ref()?;
        Some(came.just_after(WAIT_S))
    }

    /// Answers the waiting trial if its gaze is in, or has been waited for long enough.
    pub fn publish_if_ready(&mut self, now: Arrival, gaze: &GazeView, settings: &Settings, sink: Sink) {
        let Some((trial, came)) = &self.waiting else { return };
        let has_gaze = match &trial.measure {
            Some(looking) => gaze.history.newest().is_some_and(|newest| newest >= looking.end),
            None => true,
        };
        if has_gaze || now.since(*came) >= WAIT_S {
            self.publish(gaze, settings, sink);
        }
    }

    /// Answers the waiting trial, if there is one, with the gaze that there is.
    pub fn publish(&mut self, gaze: &GazeView, settings: &Settings, sink: Sink) {
        let Some((trial, _)) = self.waiting.take() else { return };
        let looking_s = match &trial.measure {
            Some(looking) => Some(seconds_on_features(looking, gaze, settings.screen, settings.task.features)),
            None => trial.looking,
        };

        let only_starts_a_game = trial.id.is_none();
        if only_starts_a_game || self.game.as_ref() != Some(&trial.game) {
            self.filter.start_game();
        }
        self.game = Some(trial.game.clone());
        if !only_starts_a_game {
            let choice = trial.chosen.map(|chosen| Choice {
                chosen: chosen.iter().map(|feature| feature - 1).collect(),
                rewarded: trial.rewarded,
            });
            let seen = Trial { choice, looking: looking_s.clone().unwrap_or_default() };
            self.filter.update(&seen, &settings.task.parameters(), &Link::PAPER);
        }

        self.published += 1;
        sink(Output::Focus(Focus {
            seq: self.published,
            game: trial.game,
            id: trial.id,
            looking: looking_s,
            belief: self.filter.belief().to_vec(),
            particle: self.filter.particle(),
        }));
    }
}

fn check(trial: &TaskTrial, features: usize) -> Result<(), Refusal> {
    let areas = trial.measure.iter().flat_map(|looking| &looking.areas);
    let chosen = trial.chosen.iter().flatten().copied();
    for feature in chosen.chain(areas.map(|area| area.feature)) {
        if !(1..=features).contains(&feature) {
            return Err(Refusal::NoSuchFeature { feature, features });
        }
    }
    match &trial.looking {
        Some(looking) if looking.len() != features => Err(Refusal::LookingLength { values: looking.len(), features }),
        _ => Ok(()),
    }
}

/// Seconds of steady gaze inside each feature's areas.
fn seconds_on_features(looking: &Looking, gaze: &GazeView, screen: Screen, features: usize) -> Vec<f64> {
    let mut seconds = vec![0.0; features];
    for sample in gaze.history.between(looking.start, looking.end) {
        if !sample.steady || gaze.exclusions.touch(sample.t, sample.t) {
            continue;
        }
        let pixel = screen.pixel(sample.at);
        // A set, so that a feature's overlapping areas count once.
        let hit = looking.areas.iter().filter(|area| holds(area, pixel));
        let looked_at: filter::Features = hit.map(|area| area.feature - 1).collect();
        for (feature, total) in seconds.iter_mut().enumerate() {
            if looked_at.contains(feature) {
                *total += sample.seconds;
            }
        }
    }
    seconds
}

fn holds(area: &Area, Pixel(x, y): Pixel) -> bool {
    let [left, top, right, bottom] = area.rect;
    (left..right).contains(&x) && (top..bottom).contains(&y)
}

//! The experiment that every sample takes part in: a report of each saccade, from its onset to its end.
//!
//! The `gaze` crate detects saccades and the `landing` crate predicts them. This numbers what they say, and sees that
//! a saccade ends even if gaze stops coming.

use gaze::{Change, GazeView};
use landing::{Follower, Report, Sources};
use units::{Arrival, GameTime};

use crate::output::{Output, Saccade};
use crate::{Settings, Sink};

/// A saccade in flight is lost once no gaze has come for this long. It is longer than any batch.
const SILENCE_S: f64 = 0.5;

#[derive(Clone, Default)]
pub struct Saccades {
    pub follower: Follower,
    /// How many reports have been published.
    pub published: u64,
}

impl Saccades {
    /// Takes what the detector made of the sample at `t`.
    pub fn take(&mut self, t: GameTime, change: Option<Change>, gaze: &GazeView, settings: &Settings, sink: Sink) {
        let Some(model) = &settings.landing_model else { return };
        let sources = sources(model, gaze, settings);
        let report = self.follower.take(t, change, &sources);
        self.publish(report, sink);
    }

    pub fn rehearse(&self, gaze: &GazeView, settings: &Settings) {
        if let Some(model) = &settings.landing_model {
            self.follower.rehearse(&sources(model, gaze, settings));
        }
    }

    pub fn next_deadline(&self, gaze: &GazeView) -> Option<Arrival> {
        let heard = gaze.last_heard().filter(|_| self.follower.is_in_flight())?;
        Some(heard.just_after(SILENCE_S))
    }

    pub fn notice_silence(&mut self, now: Arrival, gaze: &GazeView, settings: &Settings, sink: Sink) {
        if self.next_deadline(gaze).is_some_and(|deadline| now >= deadline) {
            let report = self.follower.lose(settings.screen);
            self.publish(report, sink);
        }
    }

    pub fn finish(&mut self, settings: &Settings, sink: Sink) {
        let report = self.follower.lose(settings.screen);
        self.publish(report, sink);
        self.follower.clear_scenes();
    }

    fn publish(&mut self, report: Option<Report>, sink: Sink) {
        let Some(report) = report else { return };
        self.published += 1;
        sink(Output::Saccade(Box::new(Saccade { seq: self.published, report })));
    }
}

fn sources<'a>(model: &'a landing::Model, gaze: &'a GazeView, settings: &Settings) -> Sources<'a> {
    Sources {
        model,
        detector: &gaze.detector,
        exclusions: &gaze.exclusions,
        screen: settings.screen,
        reach_deg: settings.outlook.reach_deg,
        may_learn: settings.saccade.learn,
    }
}

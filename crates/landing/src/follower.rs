//! Follows each saccade that the detector finds: predicts its landing, reports its end, and then learns from it.

use std::collections::VecDeque;
use std::hint::black_box;

use gaze::{Change, Detector, Exclusions, RESTART_S, Saccade, Screen};
use units::{GameTime, Pixel, Point};

use crate::calibration::{self, Said};
use crate::gaussian::Gaussian;
use crate::guess::Guess;
use crate::habits::Rested;
use crate::lessons::{Learned, Lesson};
use crate::scene::Prior;
use crate::situation::{Context, INPUTS, Situation};
use crate::{End, Model, Phase, Report, Scene};

/// A flight is reported every 2 ms, or on every sample of a slower tracker. This leaves room for rounding.
const REPORT_INTERVAL_S: f64 = 0.0019;
/// A saccade is learned from this long after it, so that an `event` has time to exclude it.
const LESSON_DELAY_S: f64 = 2.0;
/// Gaze may come this many frames late, and still meet the scene of its time.
const MOST_SCENES: usize = 8;
/// A landed eye is taken to settle by at least this much.
const LEAST_WOBBLE_DEG: f64 = 0.15;

/// What a report draws on beyond the follower's own memory.
pub struct Sources<'a> {
    pub model: &'a Model,
    pub detector: &'a Detector,
    pub exclusions: &'a Exclusions,
    pub screen: Screen,
    /// Gaze this near an object's edge is on it.
    pub reach_deg: f64,
    pub may_learn: bool,
}

/// All that is remembered from sample to sample.
#[derive(Clone, Debug, Default)]
pub struct Follower {
    /// How many saccades there have been.
    pub(crate) count: u64,
    /// Those of the last few frames, oldest first.
    pub(crate) scenes: VecDeque<Scene>,
    pub(crate) flight: Option<Flight>,
    /// One that has landed, until the eye has rested.
    pub(crate) settling: Option<Flight>,
    pub(crate) previous: Option<Saccade>,
    pub(crate) waiting: VecDeque<Lesson>,
    pub(crate) learned: Learned,
}

#[derive(Clone, Debug)]
pub(crate) struct Flight {
    /// As of its newest valid sample.
    pub saccade: Saccade,
    pub onset_t: GameTime,
    /// The time of the newest sample, and that of the last report on the samples' own clock.
    pub t: GameTime,
    pub reported_s: Option<f64>,
    pub scene: Option<Scene>,
    pub said: Vec<Said>,
}

impl Follower {
    pub fn show(&mut self, scene: Scene) {
        if self.scenes.len() >= MOST_SCENES {
            self.scenes.pop_front();
        }
        self.scenes.push_back(scene);
    }

    /// Takes what the detector made of the sample at `t`, and gives the report that is due, if one is.
    pub fn take(&mut self, t: GameTime, change: Option<Change>, from: &Sources) -> Option<Report> {
        let Some(change) = change else {
            self.learn(t, from);
            return None;
        };
        if change == Change::Started {
            self.start(t, from.detector);
        }
        let flight = self.flight.as_mut()?;
        flight.t = t;
        if let Some(saccade) = from.detector.saccade() {
            flight.saccade = saccade.clone();
        }
        match change {
            Change::Started | Change::Flew => self.predict(from),
            Change::Landed => self.land(from),
            Change::Lost => self.lose(from.screen),
        }
    }

    fn start(&mut self, t: GameTime, detector: &Detector) {
        let (Some(saccade), Some(now)) = (detector.saccade(), detector.trail().newest()) else { return };
        let onset_t = t + (saccade.onset_s - now.s);
        let scene = self.scenes.iter().rfind(|scene| scene.t < onset_t).cloned();
        self.count += 1;
        self.settling = None;
        self.flight = Some(Flight { saccade: saccade.clone(), onset_t, t, reported_s: None, scene, said: Vec::new() });
    }

    fn predict(&mut self, from: &Sources) -> Option<Report> {
        let Learned { habits, calibration, reliance } = &self.learned;
        let flight = self.flight.as_mut()?;
        let s = from.detector.trail().newest()?.s;
        if flight.reported_s.is_some_and(|reported_s| s - reported_s < REPORT_INTERVAL_S) {
            return None;
        }
        flight.reported_s = Some(s);

        let context = Context { habits, previous: self.previous.as_ref(), screen_deg: from.screen.size_deg() };
        let situation = Situation::of(from.detector, context)?;
        let guess = Guess::new(&situation, &from.model.network.forward(&situation.inputs).outputs);
        let prior = flight.prior(from.screen);
        let landing = prior.as_ref().map_or(guess.gaussian(), |prior| prior.posterior(guess.gaussian(), reliance));

        let stage = calibration::stage(situation.covered_deg, (landing.mean - situation.at).length());
        let landing = landing.widened(guess.widening * calibration.widening(stage));
        let end = flight.end(flight.t + guess.left_s(), landing, prior.as_ref(), from);
        flight.said.push(Said { stage, landing: landing.mean, sd: landing.sd() });
        Some(flight.report(self.count, Phase::Flight, Some(end), from.screen))
    }

    /// Brings the network's weights and the newest scene back into the processor's caches.
    pub fn rehearse(&self, from: &Sources) {
        black_box(from.model.network.forward(black_box(&[0.5; INPUTS])));
        black_box(self.scenes.back().map(|scene| Prior::new(scene, scene.t, Point::default(), from.screen)));
    }

    fn land(&mut self, from: &Sources) -> Option<Report> {
        let flight = self.flight.take()?;
        let saccade = &flight.saccade;
        let wobble_deg = self.learned.habits.wobble_deg.max(LEAST_WOBBLE_DEG);
        let landing = Gaussian::upright(saccade.to, Point::new(wobble_deg, wobble_deg));
        let end_t = flight.onset_t + (saccade.end_s? - saccade.onset_s);
        let end = flight.end(end_t, landing, flight.prior(from.screen).as_ref(), from);
        let report = flight.report(self.count, Phase::Landed, Some(end), from.screen);
        self.previous = Some(saccade.clone());
        self.settling = Some(flight);
        Some(report)
    }

    /// Gives up the saccade that is in flight, if one is.
    pub fn lose(&mut self, screen: Screen) -> Option<Report> {
        Some(self.flight.take()?.report(self.count, Phase::Lost, None, screen))
    }

    pub fn is_in_flight(&self) -> bool {
        self.flight.is_some()
    }

    fn learn(&mut self, t: GameTime, from: &Sources) {
        if self.settling.is_some()
            && let Some(rested) = Rested::of(from.detector)
            && let Some(flight) = self.settling.take()
            && rested.is_worth_learning()
            && from.may_learn
        {
            let excess_misses = calibration::excess_misses(&flight.said, rested.at);
            let densities = flight.prior(from.screen).map(|prior| prior.densities(rested.at));
            self.waiting.push_back(Lesson { span: [flight.onset_t, t], rested, excess_misses, densities });
        }

        // A lesson from the future is from before gaze's clock went back.
        let is_due = |lesson: &mut Lesson| !(-RESTART_S..LESSON_DELAY_S).contains(&(t - lesson.span[1]));
        while let Some(lesson) = self.waiting.pop_front_if(is_due) {
            self.learned.learn(lesson, from.exclusions, from.screen);
        }
    }

    /// Forgets the frames so far, as at the end of play.
    pub fn clear_scenes(&mut self) {
        self.scenes.clear();
    }

    /// Forgets every time on the game's old clock, on which nothing more can now be excluded.
    pub fn restart_clock(&mut self, exclusions: &Exclusions, screen: Screen) {
        self.settling = None;
        for lesson in self.waiting.drain(..) {
            self.learned.learn(lesson, exclusions, screen);
        }
    }

    /// Forgets the person.
    pub fn reset(&mut self) {
        self.settling = None;
        self.waiting.clear();
        self.learned = Learned::default();
    }
}

impl Flight {
    fn prior(&self, screen: Screen) -> Option<Prior<'_>> {
        Some(Prior::new(self.scene.as_ref()?, self.onset_t, self.saccade.from, screen))
    }

    fn end(&self, t: GameTime, landing: Gaussian, prior: Option<&Prior>, from: &Sources) -> End {
        let Pixel(sd_x, sd_y) = from.screen.pixel_of_degrees(landing.sd());
        End {
            t,
            landing_px: from.screen.pixel_of_degrees(landing.mean),
            sd_px: [sd_x, sd_y],
            amplitude_deg: (landing.mean - self.saccade.from).length(),
            aim: prior.and_then(|prior| prior.aim(landing, from.reach_deg)),
        }
    }

    fn report(&self, id: u64, phase: Phase, end: Option<End>, screen: Screen) -> Report {
        Report {
            id,
            phase,
            t: self.t,
            at_px: screen.pixel_of_degrees(self.saccade.to),
            onset_t: self.onset_t,
            from_px: screen.pixel_of_degrees(self.saccade.from),
            peak_deg_per_s: self.saccade.peak_deg_per_s,
            end,
            trial: self.scene.as_ref().map(|scene| scene.trial.clone()),
        }
    }
}

//! Saccades through the whole predictor, in simulated prey pursuit.

use std::sync::LazyLock;

use gaze::{Batch, SaccadeSettings};
use landing::{Examples, Model, Plan, Report, Trace, TrainingTask};

use super::*;
use crate::simulation::PreyRig;

/// Barely trained, but every input moves its outputs.
static MODEL: LazyLock<Arc<Model>> = LazyLock::new(|| {
    let screen = PreyRig::screen();
    let samples = samples(&play(1000.0)).map(|sample| (sample.t, sample.at.map(|at| screen.degrees(at)))).collect();
    let traces = [Trace { samples, screen_deg: screen.size_deg() }];
    let task = TrainingTask { examples: Examples::of(&traces, &SaccadeSettings::default(), 1, 0), weight: 1.0 };
    Arc::new(landing::train(&[task], None, Plan { steps: 30, rate: 0.004, seed: 1 }, &mut |_, _| {}))
});

/// Eight seconds, with each sample in a message of its own, in game time.
fn play(rate_hz: f64) -> Vec<(f64, Input)> {
    let mut messages: Vec<_> = PreyRig::new(4, rate_hz, 1).take_while(|(t, _)| *t < 8.0).collect();
    for (t, message) in &mut messages {
        if let Input::Gaze(batch) = message {
            // Just after any frame of the same time.
            batch.samples[0].t = *t + 1e-6;
            batch.in_game_time = true;
        }
    }
    messages
}

fn samples(messages: &[(f64, Input)]) -> impl Iterator<Item = RawSample> {
    messages.iter().filter_map(|(_, input)| if let Input::Gaze(batch) = input { Some(batch.samples[0]) } else { None })
}

/// The same play, with up to `most` samples to a message. Gaze and frames keep their order.
fn batched(messages: &[(f64, Input)], most: usize) -> Vec<(f64, Input)> {
    let are_gaze = |a: &(f64, Input), b: &(f64, Input)| matches!((&a.1, &b.1), (Input::Gaze(_), Input::Gaze(_)));
    let as_one = |few: &[(f64, Input)]| match &few[few.len() - 1] {
        (t, Input::Gaze(_)) => {
            (*t, Input::Gaze(Batch { samples: samples(few).collect(), seq: None, in_game_time: true }))
        }
        frame => frame.clone(),
    };
    messages.chunk_by(are_gaze).flat_map(|run| run.chunks(most)).map(as_one).collect()
}

impl Run {
    fn with_saccades() -> Self {
        let settings = Settings {
            screen: PreyRig::screen(),
            outlook_model: Some(Arc::clone(&outlooks::MODEL)),
            landing_model: Some(Arc::clone(&MODEL)),
            ..Settings::new(Parameters::START)
        };
        Self { predictor: Predictor::new(settings, None).unwrap(), ..Self::new() }
    }

    fn reports(&self) -> Vec<Report> {
        let report =
            |output: &Output| if let Output::Saccade(saccade) = output { Some(saccade.report.clone()) } else { None };
        self.outputs.iter().filter_map(report).collect()
    }

    /// Plays until a saccade is in flight, and gives the messages that are left.
    fn play_into_flight<'a>(&mut self, mut messages: &'a [(f64, Input)]) -> &'a [(f64, Input)] {
        while self.reports().is_empty() {
            self.play(&messages[..1]);
            messages = &messages[1..];
        }
        messages
    }
}

fn reports(messages: &[(f64, Input)]) -> Vec<Report> {
    Run::with_saccades().play(messages).reports()
}

#[test]
fn reports_do_not_depend_on_how_samples_are_batched() {
    for rate_hz in [250.0, 2000.0] {
        let messages = play(rate_hz);
        let one_by_one = reports(&messages);
        let aims = one_by_one.iter().filter(|report| report.end.as_ref().is_some_and(|end| end.aim.is_some()));
        assert!(aims.count() > 30);
        for most in [3, 100] {
            assert!(reports(&batched(&messages, most)) == one_by_one, "{rate_hz} {most}");
        }
    }
}

#[test]
fn a_state_saved_in_flight_changes_no_report() {
    let messages = play(1000.0);
    let mut first = Run::with_saccades();
    let rest = first.play_into_flight(&messages[3000..]);
    let mut second = Run::with_saccades();
    let state: stored::State<outlooks::Tag> = rmp_serde::from_slice(&first.saved()).unwrap();
    second.predictor.restore(state.into()).unwrap();
    first.outputs.clear();
    assert!(first.play(rest).reports().len() > 50);
    assert!(second.play(rest).outputs == first.outputs);
}

#[test]
fn a_saccade_is_lost_once_when_gaze_stops_or_play_ends() {
    let messages = play(1000.0);
    for ending in [None, Some(Input::Finish), Some(Input::Reset)] {
        let mut run = Run::with_saccades();
        run.play_into_flight(&messages);
        if let Some(input) = ending.clone() {
            run.give(input);
        }
        assert_eq!(run.follow_deadlines().len(), usize::from(ending.is_none()));
        let phases: Vec<_> = run.reports().iter().map(|report| (report.id, report.phase)).collect();
        assert_eq!(phases, [(1, landing::Phase::Flight), (1, landing::Phase::Lost)]);
    }
}

#[test]
fn no_sample_of_a_reported_flight_counts_as_a_fixation() {
    let mut run = Run::with_saccades();
    let reports = run.play(&play(1000.0)).reports();
    let history = run.predictor.history();
    for report in reports.iter().filter(|report| report.phase == landing::Phase::Flight) {
        let sample = history.nearest(report.t, 0.0).unwrap();
        assert!(!sample.steady && !sample.is_fixating);
    }
    let all = || history.between(GameTime(0.0), GameTime(8.0));
    assert!(all().filter(|sample| sample.steady && sample.is_fixating).count() > all().count() * 7 / 10);
}

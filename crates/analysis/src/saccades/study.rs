//! Gathers gaze, frames and messages into a trace, has it judged a minute at a time, and lets that minute go.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;
use files::joined::Conditions;
use files::sitting::Movement;
use gaze::{Batch, Clocks, RESTART_S, Screen};
use landing::Report;
use predictor::output::{Outlook, Output};
use predictor::{Input, Predictor, Settings};
use units::Pixel;

use super::judge::Judge;
use super::trace::{End, Frame, Message, Sample, Trace};
use super::{Played, Truth};
use crate::play::{Plan, Turn};

const STRETCH_S: f64 = 60.0;
/// Gaze is judged with this much of the trace on either side of it.
const MARGIN_S: f64 = 3.0;
/// No eye turns this far, so it is a tracker's mark for lost gaze.
const FARTHEST_DEG: f64 = 360.0;

pub(crate) struct Study<'a> {
    /// In the order of [`super::played::ABLATIONS`].
    pub ablated: Vec<Predictor>,
    plan: &'a Plan<'a>,
    screen: Screen,
    conditions: Arc<Conditions>,
    /// Those of the samples that are yet to come.
    labels: std::slice::Iter<'a, Option<Movement>>,
    has_fixation_labels: bool,
    trace: Trace,
    /// Gaze before this has been judged.
    judged_s: f64,
    played: Played,
}

impl<'a> Study<'a> {
    pub fn new(
        plan: &'a Plan,
        settings: &Settings,
        conditions: &Arc<Conditions>,
        labels: &'a [Option<Movement>],
    ) -> Result<Self> {
        let mut ablated = Vec::new();
        if plan.with_ablations {
            // With no outlooks, saccades are shown no scene at all.
            let without_scene = Settings { outlook_model: None, ..settings.clone() };
            let mut without_learning = settings.clone();
            without_learning.saccade.learn = false;
            ablated = vec![Predictor::new(without_scene, None)?, Predictor::new(without_learning, None)?];
        }
        let model = settings.landing_model.as_ref().expect("saccades are always reported").name.clone();
        let truth = if labels.contains(&Some(Movement::Saccade)) { Truth::Labels } else { Truth::SpeedRule };
        let messages = (0..=ablated.len()).map(|_| Vec::new()).collect();
        Ok(Self {
            ablated,
            plan,
            screen: settings.screen,
            conditions: Arc::clone(conditions),
            labels: labels.iter(),
            has_fixation_labels: labels.contains(&Some(Movement::Fixation)),
            trace: Trace { messages, ..Trace::default() },
            judged_s: f64::NEG_INFINITY,
            played: Played::new(model, truth),
        })
    }

    /// `whole` has taken this turn already, and gave `outputs`.
    pub fn take(&mut self, turn: &Turn, whole: &Predictor, outputs: &[Output]) {
        let mut reports = vec![reports_in(outputs)];
        reports.extend(self.ablated.iter_mut().map(|predictor| reports_in(&turn.give_to(predictor))));
        if let Input::Gaze(batch) = turn.input {
            self.take_gaze(batch, whole.clocks(), turn.epoch, &mut reports);
        }
        // These were not set off by a sample, as when gaze stops coming.
        self.take_reports(&mut reports, |_| true);
        for output in outputs {
            if let Output::Outlook(outlook) = output {
                self.take_frame(outlook, turn.epoch);
            }
        }

        if let [first, .., last] = self.trace.samples[..]
            && last.s - first.s > STRETCH_S
        {
            self.judge_before(last.s - MARGIN_S);
            self.trace.forget_before(self.judged_s - MARGIN_S);
        }
    }

    /// A recording has a message straight after its gaze, which has then not been judged.
    pub fn take_published(&mut self, published: &wire::output::Output) {
        if let wire::output::Output::Saccade(message) = published
            && message.stale
            && let Some(sample) = self.trace.samples.iter_mut().rfind(|sample| sample.t <= message.t)
        {
            sample.is_stale = true;
        }
    }

    pub fn finish(mut self) -> Played {
        self.judge_before(f64::INFINITY);
        self.played
    }

    fn take_gaze(&mut self, batch: &Batch, clocks: &Clocks, epoch: usize, reports: &mut [VecDeque<Report>]) {
        for raw in &batch.samples {
            let label = self.labels.next().copied().flatten();
            let Some(t) = batch.game_time(raw, clocks) else { continue };
            if let Some(last) = self.trace.samples.last().filter(|last| raw.t < last.s) {
                let is_out_of_order = last.s - raw.t <= RESTART_S && last.epoch == epoch;
                if is_out_of_order {
                    continue;
                }
                self.restart_clock();
            }
            let at = raw.at.map(|at| self.screen.degrees(at)).filter(|at| at.length() < FARTHEST_DEG);
            self.trace.samples.push(Sample { s: raw.t, t, epoch, at, label, ..Sample::default() });
            self.take_reports(reports, |report| report.t <= t);
        }
    }

    /// Moves the reports that are due into the trace, as messages of its newest sample.
    fn take_reports(&mut self, reports: &mut [VecDeque<Report>], is_due: impl Fn(&Report) -> bool) {
        let Some(sample) = self.trace.samples.last() else { return };
        for (reports, messages) in reports.iter_mut().zip(&mut self.trace.messages) {
            while let Some(report) = reports.pop_front_if(|report| is_due(report)) {
                let end = report.end.map(|end| End {
                    s: sample.s + (end.t - report.t),
                    at: self.screen.degrees(end.landing_px),
                    sd: self.screen.degrees(Pixel(end.sd_px[0], end.sd_px[1])),
                    object: end.aim.map(|aim| aim.id),
                });
                messages.push(Message { s: sample.s, id: report.id, phase: report.phase, end });
            }
        }
    }

    fn take_frame(&mut self, outlook: &Outlook, epoch: usize) {
        self.played.trials.insert(outlook.trial.clone());
        self.trace.frames.push(Frame {
            t: outlook.frame_t,
            epoch,
            trial: outlook.trial.clone(),
            is_chosen: self.plan.trials.is_none_or(|names| names.contains(&outlook.trial)),
            group: self.plan.by.and_then(|split| split.value_in(outlook.tag.as_ref())).map(Arc::from),
            now: outlook.forecast.now.clone(),
        });
    }

    fn restart_clock(&mut self) {
        self.judge_before(f64::INFINITY);
        self.trace.forget_before(f64::INFINITY);
        self.judged_s = f64::NEG_INFINITY;
    }

    fn judge_before(&mut self, s: f64) {
        self.trace.measure_periods();
        let place_of = |s: f64| self.trace.samples.partition_point(|sample| sample.s < s);
        let judge = Judge {
            conditions: &self.conditions,
            needs_trial: self.plan.trials.is_some(),
            has_fixation_labels: self.has_fixation_labels,
        };
        judge.judge(&self.trace, place_of(self.judged_s)..place_of(s), &mut self.played);
        self.judged_s = s;
    }
}

fn reports_in(outputs: &[Output]) -> VecDeque<Report> {
    let mut reports = VecDeque::new();
    for output in outputs {
        if let Output::Saccade(saccade) = output {
            reports.push_back(saccade.report.clone());
        }
    }
    reports
}

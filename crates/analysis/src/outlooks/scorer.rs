//! Holds each outlook until the gaze at its horizons has come, scores it, and lets its mixtures go.

use std::collections::VecDeque;
use std::sync::Arc;

use files::joined::Conditions;
use gaze::{Batch, Clocks};
use outlook::scoring::{Clues, Spread, TrueGaze};
use outlook::{Display, Kind, Now};
use predictor::Settings;
use predictor::output::Outlook;
use rand::SeedableRng;
use rand_pcg::Pcg64;
use units::{GameTime, Label};

use super::Played;
use super::played::{ABLATIONS, Frame, Horizon, Looking, Rise, Score, Trial, Verdict};
use super::triggers::crosses_a_threshold;
use super::truth::{LONGEST_WAIT_S, RecentGaze};
use crate::Plan;

/// What was looked at, at a horizon, is read from the nearest frame if that is within this long.
const NEAREST_FRAME_S: f64 = 0.06;

/// A frame that has not been scored yet.
struct Waiting {
    /// Its place among the file's frames, and its trial's.
    frame: usize,
    trial: usize,
    whole: Outlook,
    ablated: Vec<Outlook>,
}

pub(super) struct Scorer<'a> {
    plan: &'a Plan<'a>,
    display: Display,
    played: Played,
    waiting: VecDeque<Waiting>,
    /// How long after a frame its last truth may be stamped.
    wait_s: f64,
    gaze: RecentGaze,
    /// The newest frame's time, trial and epoch, whether or not it was chosen.
    newest: Option<(GameTime, Label, usize)>,
    /// By horizon, each kind's chance in the trial's last outlook that was not stale.
    last_chances: Vec<Vec<(Kind, f32)>>,
    rng: Pcg64,
}

impl<'a> Scorer<'a> {
    pub fn new(plan: &'a Plan, settings: &Settings, model: String, conditions: Arc<Conditions>) -> Self {
        let horizons_s = &settings.outlook.horizons;
        let played = Played {
            model,
            labels: Vec::new(),
            frames: Vec::new(),
            trials: Vec::new(),
            horizons: horizons_s.iter().map(|&s| Horizon { s, ..Horizon::default() }).collect(),
            conditions,
        };
        Self {
            plan,
            display: settings.display(),
            played,
            waiting: VecDeque::new(),
            wait_s: horizons_s.iter().copied().fold(0.0, f64::max) + NEAREST_FRAME_S,
            gaze: RecentGaze::default(),
            newest: None,
            last_chances: vec![Vec::new(); horizons_s.len()],
            rng: Pcg64::seed_from_u64(0),
        }
    }

    /// `clocks` have taken this batch already.
    pub fn take_gaze(&mut self, batch: &Batch, clocks: &Clocks) {
        for sample in &batch.samples {
            let Some(t) = batch.game_time(sample, clocks) else { continue };
            if self.gaze.is_restart(t) {
                self.score_all();
                self.gaze = RecentGaze::default();
            }
            self.gaze.add(t, sample.at);
        }
        // Frames may have paused, or be late.
        let Some(newest) = self.gaze.newest() else { return };
        self.score_until(newest + -LONGEST_WAIT_S);
        self.gaze.forget_before(newest + -LONGEST_WAIT_S);
    }

    /// `outlooks` are the whole predictor's, and then the ablations'.
    pub fn take_frame(&mut self, mut outlooks: Vec<Outlook>, clues: Clues, epoch: usize) {
        let whole = outlooks.remove(0);
        let t = whole.frame_t;
        let last = self.newest.replace((t, whole.trial.clone(), epoch));
        let is_same_trial =
            last.as_ref().is_some_and(|(_, trial, last_epoch)| *trial == whole.trial && *last_epoch == epoch);
        if let Some((last_t, _, last_epoch)) = last
            && last_epoch != epoch
        {
            self.restart_clock(last_t, t);
        }
        if !is_same_trial {
            self.played.labels.push(whole.trial.clone());
        }
        if self.plan.trials.is_none_or(|names| names.contains(&whole.trial)) {
            if !is_same_trial {
                let first = self.played.frames.len();
                self.played.trials.push(Trial { label: whole.trial.clone(), epoch, frames: first..first });
            }
            self.keep(whole, outlooks, clues);
        }

        let both_have_come_to = self.gaze.newest().map_or(f64::NEG_INFINITY, |newest| newest.0.min(t.0));
        self.score_until(GameTime(both_have_come_to.max(t.0 - LONGEST_WAIT_S) - self.wait_s));
    }

    /// A recording has an outlook straight after its frame, which is then still waiting.
    pub fn mark_stale(&mut self, frame_seq: u64, frame_t: GameTime) {
        let is_it = |waiting: &&Waiting| waiting.whole.frame_seq == frame_seq && waiting.whole.frame_t == frame_t;
        if let Some(waiting) = self.waiting.iter().rfind(is_it) {
            self.played.frames[waiting.frame].is_stale = true;
        }
    }

    pub fn finish(mut self) -> Played {
        self.score_all();
        self.played
    }

    fn restart_clock(&mut self, old_t: GameTime, new_t: GameTime) {
        self.score_all();
        // Gaze on the new clock may have overtaken its first frame.
        let gaze_has_restarted = self.gaze.newest().is_some_and(|t| (t - new_t).abs() < (t - old_t).abs());
        if !gaze_has_restarted {
            self.gaze = RecentGaze::default();
        }
    }

    fn keep(&mut self, whole: Outlook, ablated: Vec<Outlook>, clues: Clues) {
        let Played { frames, trials, .. } = &mut self.played;
        let now = match &whole.forecast.now {
            Now { object: Some((_, kind)), .. } => Looking::At(kind.clone()),
            Now { at_px: Some(_), .. } => Looking::AtNothing,
            _ => Looking::Lost,
        };
        let group = self.plan.by.and_then(|split| split.value_in(whole.tag.as_ref())).map(Arc::from);
        frames.push(Frame { t: whole.frame_t, is_stale: false, now, group, clues });
        let trial = trials.len() - 1;
        trials[trial].frames.end = frames.len();
        self.waiting.push_back(Waiting { frame: frames.len() - 1, trial, whole, ablated });
    }

    fn score_all(&mut self) {
        self.score_until(GameTime(f64::INFINITY));
    }

    /// Scores the frames from before `t`.
    fn score_until(&mut self, t: GameTime) {
        while let Some(first) = self.waiting.pop_front_if(|waiting| waiting.whole.frame_t.0 < t.0) {
            if first.frame == self.played.trials[first.trial].frames.start {
                self.last_chances.iter_mut().for_each(Vec::clear);
            }
            for horizon in 0..self.played.horizons.len() {
                let verdict = self.verdict(&first, horizon);
                if !self.played.frames[first.frame].is_stale {
                    self.note_rises(&first, horizon);
                    if !verdict.is_excluded {
                        self.check_chances(&first, horizon);
                    }
                }
                self.played.horizons[horizon].verdicts.push(verdict);
            }
        }
    }

    fn verdict(&mut self, waiting: &Waiting, horizon: usize) -> Verdict {
        let frame_t = waiting.whole.frame_t;
        let horizon_s = self.played.horizons[horizon].s;
        let truth = self.gaze.truth(frame_t, horizon_s);
        let end_s = truth.map_or(horizon_s, |(truth_t, _)| horizon_s.max(truth_t - frame_t));
        let spans = self.played.conditions.spans(self.played.trials[waiting.trial].epoch);
        let is_excluded = spans.touch(frame_t, frame_t + end_s);
        let gaze = truth.and_then(|(_, at)| TrueGaze::new(at, &self.display));
        Verdict { is_excluded, score: gaze.map(|gaze| self.score(waiting, horizon, gaze)) }
    }

    fn score(&mut self, waiting: &Waiting, horizon: usize, gaze: TrueGaze) -> Score {
        let spread_of = |outlook: &Outlook| Spread::of(&outlook.forecast.ahead[horizon], &self.display);
        let mut ablated_bits = [f32::NAN; ABLATIONS.len()];
        for (bits, outlook) in ablated_bits.iter_mut().zip(&waiting.ablated) {
            *bits = spread_of(outlook).bits(gaze);
        }
        let spread = spread_of(&waiting.whole);
        Score {
            gaze,
            bits: spread.bits(gaze),
            ablated_bits,
            denser_draws: spread.denser_draws(gaze, &mut self.rng),
            share_in_likelier_cells: spread.share_in_likelier_cells(gaze),
        }
    }

    fn note_rises(&mut self, waiting: &Waiting, horizon: usize) {
        let chances = &waiting.whole.forecast.ahead[horizon].kinds;
        let last_chances = &mut self.last_chances[horizon];
        let looked_at = waiting.whole.forecast.now.object.as_ref().map(|(_, kind)| kind);
        for (kind, to) in chances.iter().cloned() {
            let from = last_chances.iter().find(|(other, _)| *other == kind).map_or(0.0, |&(_, chance)| chance);
            if looked_at != Some(&kind) && crosses_a_threshold(from, to) {
                self.played.horizons[horizon].rises.push(Rise { frame: waiting.frame, kind, from, to });
            }
        }
        last_chances.clone_from(chances);
    }

    /// Sets each object's chance against the `now` of a later frame of the trial.
    fn check_chances(&mut self, waiting: &Waiting, horizon: usize) {
        let ahead = &waiting.whole.forecast.ahead[horizon];
        let then = waiting.whole.frame_t + ahead.s;
        let distance_s = |later: &&Waiting| (later.whole.frame_t - then).abs();
        let next = self.waiting.partition_point(|later| later.whole.frame_t.0 < then.0);
        let neighbours = self.waiting.range(next.saturating_sub(1)..self.waiting.len().min(next + 1));
        let Some(nearest) = neighbours.min_by(|a, b| distance_s(a).total_cmp(&distance_s(b))) else { return };
        if nearest.trial != waiting.trial || distance_s(&nearest) > NEAREST_FRAME_S {
            return;
        }

        let Now { at_px: Some(_), object } = &nearest.whole.forecast.now else { return };
        for (id, chance) in &ahead.objects {
            let was_looked_at = object.as_ref().is_some_and(|(other, _)| other == id);
            self.played.horizons[horizon].reliability.add(*chance, was_looked_at);
        }
    }
}

//! The tracker's drift: measured minus true gaze.
//!
//! # Model
//!
//! The tracker reports `g = true gaze + d + warp(place)`. The offset `d` is estimated here, and
//! [`Warp`] learns how the error varies over the screen. True gaze is on one of the objects on the
//! display, give or take σ, or else anywhere (see [`Look`]). With `m_i` the miss of look `i` from
//! the object that best explains it, and `r_i` the chance that it was on that object at all,
//!
//! ```text
//! w_i      = n_i · r_i · exp(−age_i / memory_s)       n_i: its length, in independent looks
//! d        = (w_0 · d_0 + Σ w_i · m_i) / (w_0 + Σ w_i)
//! variance = σ² / (w_0 + Σ w_i)
//! ```
//!
//! `m_i` and `r_i` depend on `d`, so the equations are repeated: this is expectation-maximisation.
//! The prior `d_0`, of weight `w_0`, is no drift, or else the last anchor. Age is counted in seconds
//! of evidence, so nothing fades in a pause.
//!
//! That follows slow drift only, since a look that misses by much has `r_i` near 0. A sudden change,
//! as at a recalibration, is found by [`jump`].
//!
//! # Assumptions
//!
//! - Gaze on any object is behaviour. Only what no object explains is blamed on the tracker.
//! - A habit of looking to one side of everything cannot be told from drift, and counts as drift.
//! - A stare is one piece of evidence however long it lasts, and so is a scene that stands still.

mod estimate;
mod jump;
mod look;
mod released;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use units::{GameTime, Point};

pub use self::estimate::DriftEstimate;
use self::jump::Verdict;
use self::look::{Dwell, Look, SPREAD, newest};
pub use self::look::{Object, Scene};
use super::Glimpse;
use super::warp::Warp;

/// The drift's standard deviation before any gaze, and just after an anchor, in tiles.
const PRIOR_SD: f64 = 2.0;
const ANCHOR_SD: f64 = 0.25;
/// A jump of more tiles than this may be a new calibration, with a warp of its own.
const NEW_CALIBRATION: f64 = 3.0;
/// Until it rests on this much evidence, the estimate is a first guess that any better one replaces.
const FIRST_GUESS_S: f64 = 8.0;
const MOST_LOOKS: usize = 1024;
/// Evidence is ignored once it has faded by e this many times.
const FADES: f64 = 4.0;
/// Each new look brings this many more steps of expectation-maximisation, so it converges.
const STEPS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DriftParameters {
    /// How far ahead of Pac-Man the player looks, in tiles.
    pub lead: f64,
    /// The seconds of gaze over which old evidence fades by a factor of e.
    pub memory_s: f64,
    /// How much the error is expected to vary over ten tiles of screen. With 0 it is the same everywhere.
    pub warp: f64,
}

/// What is believed before any look: `d_0` and `w_0`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Prior {
    offset: Point,
    weight: f64,
}

impl Prior {
    const NO_DRIFT: Self = Self { offset: Point::new(0.0, 0.0), weight: (SPREAD / PRIOR_SD) * (SPREAD / PRIOR_SD) };
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "released::StoredDrift")]
pub struct Drift {
    /// Newest first.
    looks: VecDeque<Look>,
    estimate: DriftEstimate,
    warp: Warp,
    /// The warp as it was before the oldest of `looks`, from which it can be learned again.
    old_warp: Warp,
    anchor: Option<Prior>,
    /// Whether the estimate is more than a first guess, so that only a proven jump may replace it.
    is_established: bool,
    /// Whether looks have come since the estimate was last revised.
    has_news: bool,
    gaze_dwell: Dwell,
    scene_dwell: Dwell,
}

impl Drift {
    /// A drift that is known, as from a fixation on a known place, and is the same everywhere.
    pub fn known(offset: Point) -> Self {
        let variance = ANCHOR_SD * ANCHOR_SD;
        Self {
            estimate: DriftEstimate::new(offset, variance),
            anchor: Some(Prior { offset, weight: SPREAD * SPREAD / variance }),
            is_established: true,
            ..Self::default()
        }
    }

    pub fn estimate(&self) -> DriftEstimate {
        self.estimate.with_shape(self.warp.shape())
    }

    /// Takes as certain that gaze reported at `measured` was truly at `target`.
    pub fn anchor(&mut self, measured: Point, target: Point) {
        let error = measured - target;
        let surprise = error - self.estimate().at(target);
        self.loosen_warp(surprise.length());
        let warp = self.warp.clone();
        let offset = error - warp.shape().at(target);
        *self = Self { old_warp: warp.clone(), warp, ..Self::known(offset) };
    }

    /// Takes a glimpse, with what was on the display. It counts from the next [`Self::revise`].
    pub fn observe(&mut self, glimpse: Glimpse, view: Scene, parameters: &DriftParameters) {
        let new_in_gaze_s = self.gaze_dwell.new_seconds(glimpse.at, glimpse.seconds);
        let new_in_scene_s = self.scene_dwell.new_seconds(view.leader(), glimpse.seconds);
        let seconds = new_in_gaze_s.min(new_in_scene_s);
        if seconds == 0.0 {
            return;
        }
        if let Some(oldest) = self.looks.remove(MOST_LOOKS - 1) {
            self.old_warp.learn(&oldest.lesson, parameters.warp);
        }
        if let Some(anchor) = &mut self.anchor {
            anchor.weight *= fade(seconds, parameters.memory_s);
        }
        let look = Look::new(Glimpse { seconds, ..glimpse }, view, &self.estimate());
        self.warp.learn(&look.lesson, parameters.warp);
        self.looks.push_front(look);
        self.has_news = true;
    }

    /// Brings the estimate up to date. This is the costly part, so it is kept off a prediction's path.
    pub fn revise(&mut self, parameters: &DriftParameters) {
        if !std::mem::take(&mut self.has_news) {
            return;
        }
        let prior = self.anchor.filter(|anchor| anchor.weight > Prior::NO_DRIFT.weight).unwrap_or(Prior::NO_DRIFT);
        let memory_s = parameters.memory_s;
        let looks = &*self.looks.make_contiguous();
        if !self.is_established {
            self.estimate = first_guess(looks, self.estimate.offset(), memory_s);
            self.is_established = newest(looks, FIRST_GUESS_S).len() < looks.len();
            return self.stand_by_estimate();
        }

        self.estimate = fit(newest(looks, FADES * memory_s), self.estimate.offset(), prior, memory_s);
        let recent = newest(looks, jump::RIVAL_S);
        let rival = fit(recent, jump::commonest_miss(recent), Prior::NO_DRIFT, memory_s).offset();
        // The estimate has already crept towards a small jump, so the rival is set against the one from before.
        let before = newest(looks, jump::SEARCH_S).last().map_or(self.estimate.offset(), |oldest| oldest.offset);
        match jump::judge(looks, before, rival) {
            Verdict::NoJump => {}
            // If the rival is right, the error is the gap between the two, shared between the axes.
            Verdict::Doubt => self.estimate.variance += (rival - self.estimate.offset()).length_squared() / 4.0,
            Verdict::Jump { looks_since } => self.start_again(looks_since, (rival - before).length(), memory_s),
        }
    }

    /// After a jump of `size` tiles, keeps only the newest looks.
    fn start_again(&mut self, kept: usize, size: f64, memory_s: f64) {
        self.looks.truncate(kept);
        self.loosen_warp(size);
        self.anchor = None;
        let looks = &*self.looks.make_contiguous();
        self.estimate = fit(looks, jump::commonest_miss(looks), Prior::NO_DRIFT, memory_s);
        self.stand_by_estimate();
    }

    /// A small jump is a slip of the head, which leaves the warp's shape. A large one may be a new calibration.
    fn loosen_warp(&mut self, jump_size: f64) {
        if jump_size > NEW_CALIBRATION {
            self.warp.doubt_shape();
        }
        self.warp.doubt_height();
        self.old_warp = self.warp.clone();
        for look in &mut self.looks {
            look.lesson.precision = 0.0;
        }
    }

    /// Takes the estimate to have held for every look so far.
    fn stand_by_estimate(&mut self) {
        for look in &mut self.looks {
            look.offset = self.estimate.offset();
        }
    }

    /// Unlearns what a span taught.
    pub fn exclude(&mut self, span: [GameTime; 2], parameters: &DriftParameters) {
        let before = self.looks.len();
        self.looks.retain(|look| !look.touches(span));
        if self.looks.len() == before {
            return;
        }
        self.warp = self.old_warp.clone();
        for look in self.looks.iter().rev() {
            self.warp.learn(&look.lesson, parameters.warp);
        }
        self.has_news = true;
        self.revise(parameters);
    }

    /// After the game's clock restarts, no span on the new clock can mean these looks.
    pub fn forget_times(&mut self) {
        self.looks.iter_mut().for_each(|look| look.span = None);
    }
}

/// `exp(−seconds / memory_s)`, to first order.
fn fade(seconds: f64, memory_s: f64) -> f64 {
    1.0 / (1.0 + seconds / memory_s)
}

/// The equations at the top of this file, from a starting `offset`.
fn fit(looks: &[Look], mut offset: Point, prior: Prior, memory_s: f64) -> DriftEstimate {
    let mut total_weight = prior.weight;
    for _ in 0..STEPS {
        let mut weighted_misses = prior.offset * prior.weight;
        let mut faded = 1.0;
        total_weight = prior.weight;
        for look in looks {
            let explanation = look.explain(offset);
            let weight = look.independent_looks() * explanation.responsibility() * faded;
            weighted_misses = weighted_misses + explanation.miss * weight;
            total_weight += weight;
            faded *= fade(look.seconds(), memory_s);
        }
        offset = weighted_misses * total_weight.recip();
    }
    DriftEstimate::new(offset, SPREAD * SPREAD / total_weight)
}

/// The likeliest of three fits: from the last guess, from no drift, and from the commonest miss.
fn first_guess(looks: &[Look], last_guess: Point, memory_s: f64) -> DriftEstimate {
    let log_posterior = |estimate: &DriftEstimate| {
        let offset = estimate.offset();
        let log_likelihood: f64 = looks.iter().map(|look| look.log_likelihood(offset)).sum();
        log_likelihood - offset.length_squared() / (2.0 * PRIOR_SD * PRIOR_SD)
    };
    let starts = [last_guess, Point::default(), jump::commonest_miss(looks)];
    let fits = starts.map(|start| fit(looks, start, Prior::NO_DRIFT, memory_s));
    fits.into_iter().max_by(|a, b| log_posterior(a).total_cmp(&log_posterior(b))).expect("there are three")
}

//! The drift model: the tracker's error, which is measured minus true gaze, learned without fixation targets.
//!
//! The player mostly looks at objects whose places are known. So the drift is the shift that best lines
//! gaze up with those objects. All lengths are in the game's tiles, each about a degree on the default screen.
//! The constants were chosen, not fitted. Those that are fitted are the [`DriftParameters`].
//!
//! # Model
//!
//! An observation `i` is a [`Glimpse`] (about 0.1 s of fixation or pursuit) with the [`Scene`] on the display.
//! The scene's *leader* is the object that the player steers and mostly watches, and its *heading* is its last step.
//!
//! ```text
//! g_i = true gaze + d + u_i
//!
//! g_i   measured gaze
//! d     the offset: the part of the drift that is the same all over the screen
//! u_i   the warp at that place: the part that varies over the screen
//! ```
//!
//! True gaze is on one of the scene's objects, with Gaussian scatter σ, or else on nothing, with a flat
//! density ε, which is relative to the peak on an object of weight 1. Object `k` is at `x_k` and has a prior
//! weight `a_k`. The object that fits best is taken to be the one that was looked at, and `x_i` is its place:
//!
//! ```text
//! c_i(d) = max over k of  a_k · exp(−|g_i − u_i − x_k − d|² / 2σ²)    closeness; 0 if under exp(−4.5)
//! L_i(d) = c_i(d) + ε                                                 likelihood
//! r_i    = c_i(d) / L_i(d)                responsibility: the chance that gaze was on that object at all
//! e_i    = g_i − u_i − x_i                gaze error: the offset, if gaze was exactly on it
//!
//! σ = 1.3 tiles    ε = 0.05
//! ```
//!
//! The experiment gives the weights. In Pac-Man `a_k` is 1 for him and the ghosts, and 0.3 for an energizer or a
//! fruit. The N pellets share 0.3, so from N = 28 they explain nothing: in a full maze one is near any place.
//!
//! # The offset
//!
//! The estimate is a weighted mean of the gaze errors and of a Gaussian prior with mean `d_0` (see [`fit`]):
//!
//! ```text
//! n_i      = s_i / 0.4 s                  its duration s_i, as a count of independent observations
//! f_i      = Π 1 / (1 + s_j / memory_s)   over every newer j; this is about exp(−age / memory_s)
//! w_i      = n_i · r_i · f_i
//! d        = (w_0 · d_0 + Σ w_i · e_i) / (w_0 + Σ w_i)
//! variance = σ² / (w_0 + Σ w_i)           along each axis
//! ```
//!
//! `e_i` and `r_i` depend on `d`, so the equations are repeated: this is expectation-maximisation (EM).
//! Age is counted in seconds of evidence, so nothing fades in a pause. The shipped `memory_s` is 20 s. The offset
//! has *settled* when its standard deviation is under 0.7 tiles, and it is within the experimenter's limit.
//!
//! The prior's weight is `w_0 = σ² / sd²`. It is `d_0 = 0` with `sd = 2` tiles, unless there has been an
//! anchor: a fixation on a known place, or an offset given by the experimenter. An anchor discards every
//! observation, and sets `d_0` with `sd = 0.25` tiles. Its weight then fades like an observation's, until the
//! usual prior outweighs it and takes over.
//!
//! EM finds only the nearest peak. So with no anchor, for the first 8 s of evidence, it is run from three
//! starts, and the fit with the greatest posterior is kept (see [`first_guess`]).
//!
//! # Jumps
//!
//! EM follows slow drift only, since gaze that is far from every object has `r_i` near 0. To find a sudden
//! change, as at a recalibration, a rival offset `d'` is fitted to the last 6 s of evidence. It is set against
//! the offset `d` of 15 s ago, with the newest observation first (Page's CUSUM, in [`jump`]):
//!
//! ```text
//! evidence = max over m of  Σ (i = 1 … m)  n_i · ln(L_i(d') / L_i(d))
//! ```
//!
//! A jump needs 12 nats, with 3.5 of them from outside the best heading, and from gaze that is spread over 1.5 tiles
//! (RMS). Then only those `m` observations are kept, any anchor is dropped, and the offset is fitted afresh. A jump
//! of over 3 tiles also makes the warp uncertain again. While the evidence is that strong but not that broad, the
//! offset stays, and its variance grows by a quarter of its squared distance from the rival.
//!
//! # The warp
//!
//! A calibration also stretches, shears and bows. A Kalman filter (in [`warp`]) fits a quadratic surface to
//! `g_i − x_i` as a function of `x_i`, over minutes. Each observation has a precision of `n_i · r_i / σ²`, or
//! of 0 while the offset has not settled. The surface less its constant term is the warp, and the drift of
//! gaze that is truly at `x` is `d + u(x)` (see [`DriftEstimate`]).
//!
//! # Assumptions
//!
//! - Gaze on any object is behaviour. Only what no object explains is blamed on the tracker.
//! - Scatter around an object has a mean of zero. So a habit of looking to one side of everything cannot be
//!   told from drift, and counts as drift.
//! - A stare is one piece of evidence however long it lasts, and so is a scene that stands still: `s_i`
//!   counts only the first second in which gaze, or the scene's leader, stays in one place (see [`dwell`]).
//! - A tracker's error holds at every place and for every heading, and behaviour that mimics it does not.
//!
//! # Approximations
//!
//! - The best object takes the whole observation. A sum over objects would pull the estimate to the midpoint
//!   whenever the player follows one of two objects that travel together.
//! - The offset and the warp are fitted in turn, not jointly. `u_i` is the warp as it was known when `i` came.
//! - The variance takes each `x_i` and `r_i` as known, and leaves out the uncertainty of the warp.
//! - Each revision takes three steps of EM from the last estimate. Observations older than 4 · `memory_s`
//!   are ignored, and at most 1,024 are kept.

pub(crate) mod dwell;
mod estimate;
mod jump;
pub(crate) mod observation;
mod scene;
#[cfg(test)]
mod tests;
pub(crate) mod warp;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use units::{GameTime, Point};

use self::dwell::Dwell;
pub use self::estimate::DriftEstimate;
use self::jump::Verdict;
use self::observation::{Observation, SIGMA_TILES, commonest_error, newest};
pub use self::scene::{Object, Scene};
use self::warp::Warp;
use crate::Glimpse;

/// The offset's standard deviation before any gaze.
const PRIOR_SD_TILES: f64 = 2.0;
/// The offset's standard deviation just after an anchor.
const ANCHOR_SD_TILES: f64 = 0.25;
/// A longer jump than this may be a new calibration, with a warp of its own.
const NEW_CALIBRATION_TILES: f64 = 3.0;
/// Until it rests on this much evidence, the estimate is a first guess that any better one replaces.
const FIRST_GUESS_S: f64 = 8.0;
const MOST_OBSERVATIONS: usize = 1024;
/// Evidence is ignored once it is this many times as old as `memory_s`.
const OLDEST_IN_MEMORIES: f64 = 4.0;
/// Each revision takes this many more steps from the last estimate, so EM converges as observations come.
const EM_STEPS: usize = 3;

/// The `drift` table of a parameters file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DriftParameters {
    /// How far ahead of the leader the player looks, in tiles. Whoever makes the [`Scene`] adds it.
    pub lead: f64,
    /// The seconds of gaze over which old evidence fades by a factor of e.
    pub memory_s: f64,
    /// How many tiles the error is expected to vary by over ten tiles of screen. With 0 it is the same everywhere.
    pub warp: f64,
}

/// What is believed of the offset before any observation.
#[derive(Clone, Copy, Debug)]
pub struct Prior {
    /// `d_0`.
    pub offset: Point,
    /// `w_0`, in independent observations.
    pub weight: f64,
}

impl Prior {
    const NO_DRIFT: Self =
        Self { offset: Point::new(0.0, 0.0), weight: (SIGMA_TILES / PRIOR_SD_TILES) * (SIGMA_TILES / PRIOR_SD_TILES) };
}

/// The estimator: the evidence so far, and what has been fitted to it.
#[derive(Clone, Debug, Default)]
pub struct Drift {
    /// Newest first.
    pub(crate) observations: VecDeque<Observation>,
    /// The offset and its variance. [`Self::estimate`] adds the warp.
    pub(crate) estimate: DriftEstimate,
    pub(crate) warp: Warp,
    /// The warp as it was before the oldest of `observations`, from which it can be learned again.
    pub(crate) old_warp: Warp,
    pub(crate) anchor: Option<Prior>,
    /// Whether the estimate is more than a first guess, so that only a proven jump may replace it.
    pub(crate) is_established: bool,
    /// Whether the observations have changed since the estimate was last revised.
    pub(crate) needs_revision: bool,
    pub(crate) gaze_dwell: Dwell,
    pub(crate) scene_dwell: Dwell,
}

impl Drift {
    /// A drift that is known, as from a fixation on a known place, and is the same everywhere.
    pub fn known(offset: Point) -> Self {
        let variance = ANCHOR_SD_TILES * ANCHOR_SD_TILES;
        Self {
            estimate: DriftEstimate::new(offset, variance),
            anchor: Some(Prior { offset, weight: SIGMA_TILES * SIGMA_TILES / variance }),
            is_established: true,
            ..Self::default()
        }
    }

    pub fn estimate(&self) -> DriftEstimate {
        DriftEstimate { shape: self.warp.shape, ..self.estimate }
    }

    /// Takes as certain that gaze reported at `measured` was truly at `target`.
    pub fn anchor(&mut self, measured: Point, target: Point) {
        let error = measured - target;
        let residual = error - self.estimate().at(target);
        self.loosen_warp(residual.length());
        let warp = self.warp.clone();
        let offset = error - warp.shape.at(target);
        *self = Self { old_warp: warp.clone(), warp, ..Self::known(offset) };
    }

    /// Takes a glimpse, with what was on the display. It counts from the next [`Self::revise`].
    pub fn observe(&mut self, glimpse: Glimpse, scene: Scene, parameters: &DriftParameters) {
        let new_in_gaze_s = self.gaze_dwell.new_seconds(glimpse.at, glimpse.seconds);
        let new_in_scene_s = self.scene_dwell.new_seconds(scene.leader(), glimpse.seconds);
        let evidence_s = new_in_gaze_s.min(new_in_scene_s);
        if evidence_s == 0.0 {
            return;
        }
        if let Some(oldest) = self.observations.remove(MOST_OBSERVATIONS - 1) {
            self.old_warp.update(&oldest.measurement, parameters.warp);
        }
        if let Some(anchor) = &mut self.anchor {
            anchor.weight *= fade(evidence_s, parameters.memory_s);
        }
        let counted = Glimpse { seconds: evidence_s, ..glimpse };
        let observation = Observation::new(counted, scene, &self.estimate());
        self.warp.update(&observation.measurement, parameters.warp);
        self.observations.push_front(observation);
        self.needs_revision = true;
    }

    /// Brings the estimate up to date. This is the costly part, so it is kept off a prediction's path.
    pub fn revise(&mut self, parameters: &DriftParameters) {
        if !self.needs_revision {
            return;
        }
        self.needs_revision = false;
        if self.is_established {
            self.follow_slow_drift(parameters.memory_s);
            self.look_for_jump(parameters.memory_s);
        } else {
            self.revise_first_guess(parameters.memory_s);
        }
    }

    fn revise_first_guess(&mut self, memory_s: f64) {
        let observations = self.observations.make_contiguous();
        self.estimate = first_guess(observations, self.estimate.offset, memory_s);
        self.is_established = newest(observations, FIRST_GUESS_S).len() < observations.len();
        self.backdate_estimate();
    }

    fn follow_slow_drift(&mut self, memory_s: f64) {
        let prior = match self.anchor {
            Some(anchor) if anchor.weight > Prior::NO_DRIFT.weight => anchor,
            _ => Prior::NO_DRIFT,
        };
        let remembered = newest(self.observations.make_contiguous(), OLDEST_IN_MEMORIES * memory_s);
        self.estimate = fit(remembered, self.estimate.offset, prior, memory_s);
    }

    fn look_for_jump(&mut self, memory_s: f64) {
        let observations = self.observations.make_contiguous();
        let rival = fit_afresh(newest(observations, jump::RIVAL_S), memory_s).offset;

        // The estimate has already crept towards a small jump, so the rival is set against the one from before.
        let searched = newest(observations, jump::SEARCH_S);
        let before = match searched.last() {
            Some(oldest) => oldest.offset,
            None => self.estimate.offset,
        };

        match jump::judge(searched, before, rival) {
            Verdict::NoJump => {}
            Verdict::Doubt => {
                // If the rival is right, the error is the gap between the two. A quarter of its square is
                // that error at even odds, shared between the two axes.
                let gap = rival - self.estimate.offset;
                self.estimate.variance += gap.length_squared() / 4.0;
            }
            Verdict::Jump { observations_since } => {
                let jump_tiles = (rival - before).length();
                self.start_again(observations_since, jump_tiles, memory_s);
            }
        }
    }

    /// Keeps only the observations that came after a jump, and fits the offset to them.
    fn start_again(&mut self, observations_since: usize, jump_tiles: f64, memory_s: f64) {
        self.observations.truncate(observations_since);
        self.loosen_warp(jump_tiles);
        self.anchor = None;
        self.estimate = fit_afresh(self.observations.make_contiguous(), memory_s);
        self.backdate_estimate();
    }

    /// A small jump is a slip of the head, which leaves the warp's shape. A large one may be a new calibration.
    fn loosen_warp(&mut self, jump_tiles: f64) {
        if jump_tiles > NEW_CALIBRATION_TILES {
            self.warp.doubt_shape();
        }
        self.warp.doubt_height();
        // `old_warp` now holds every observation, so none may count again if the warp is learned anew from it.
        self.old_warp = self.warp.clone();
        for observation in &mut self.observations {
            observation.measurement.precision = 0.0;
        }
    }

    /// Takes the estimate to have held for every observation so far, so that reaching it is not seen as a jump.
    fn backdate_estimate(&mut self) {
        for observation in &mut self.observations {
            observation.offset = self.estimate.offset;
        }
    }

    /// Unlearns what a span taught.
    pub fn exclude(&mut self, span: [GameTime; 2], parameters: &DriftParameters) {
        let count_before = self.observations.len();
        self.observations.retain(|observation| !observation.touches(span));
        if self.observations.len() == count_before {
            return;
        }
        self.warp = self.old_warp.clone();
        for observation in self.observations.iter().rev() {
            self.warp.update(&observation.measurement, parameters.warp);
        }
        self.needs_revision = true;
        self.revise(parameters);
    }

    /// After the game's clock restarts, no span on the new clock can mean these observations.
    pub fn forget_times(&mut self) {
        for observation in &mut self.observations {
            observation.span = None;
        }
    }
}

/// One factor of `f_i`: `exp(−seconds / memory_s)`, to first order.
fn fade(seconds: f64, memory_s: f64) -> f64 {
    1.0 / (1.0 + seconds / memory_s)
}

/// EM for the offset, from `start`: the equations under "The offset" at the top of this file.
fn fit(observations: &[Observation], start: Point, prior: Prior, memory_s: f64) -> DriftEstimate {
    let mut d = start;
    let mut sum_of_weights = prior.weight;
    for _ in 0..EM_STEPS {
        let mut sum_of_weighted_errors = prior.offset * prior.weight;
        sum_of_weights = prior.weight;
        let mut f_i = 1.0;
        for observation in observations {
            let best = observation.best_object(d);
            let e_i = best.gaze_error;
            let r_i = best.responsibility();
            let n_i = observation.independent_count();
            let w_i = n_i * r_i * f_i;
            sum_of_weighted_errors = sum_of_weighted_errors + e_i * w_i;
            sum_of_weights += w_i;
            f_i *= fade(observation.seconds(), memory_s);
        }
        d = sum_of_weighted_errors * sum_of_weights.recip();
    }
    let variance = SIGMA_TILES * SIGMA_TILES / sum_of_weights;
    DriftEstimate::new(d, variance)
}

/// A fit that owes nothing to an earlier estimate or to an anchor.
fn fit_afresh(observations: &[Observation], memory_s: f64) -> DriftEstimate {
    fit(observations, commonest_error(observations), Prior::NO_DRIFT, memory_s)
}

/// The most probable of three fits: from the last guess, from no drift, and from the commonest gaze error.
fn first_guess(observations: &[Observation], last_guess: Point, memory_s: f64) -> DriftEstimate {
    let starts = [last_guess, Point::default(), commonest_error(observations)];
    let fits = starts.map(|start| fit(observations, start, Prior::NO_DRIFT, memory_s));
    let scored = fits.map(|estimate| (estimate, log_posterior(observations, estimate.offset)));
    let (best, _) = scored.into_iter().max_by(|(_, a), (_, b)| a.total_cmp(b)).expect("there are three");
    best
}

/// `Σ n_i · ln L_i(d) − |d|² / 2sd²`, under the prior of no drift and up to a constant.
fn log_posterior(observations: &[Observation], d: Point) -> f64 {
    let log_likelihood: f64 = observations.iter().map(|observation| observation.log_likelihood(d)).sum();
    let log_prior = -d.length_squared() / (2.0 * PRIOR_SD_TILES * PRIOR_SD_TILES);
    log_likelihood + log_prior
}

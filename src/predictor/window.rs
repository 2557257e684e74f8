//! A prediction from when it is published until its outcome is known.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Predictor, Sink};
use crate::analysis::Counts;
use crate::attention::{Map, Shares, Situation, TargetMap, WINDOW_S};
use crate::game::{ApproachEnd, Frame, GameTime, Label, Maze, Point, TILES};
use crate::gaze::{Arrival, DriftEstimate, History, Sample};
use crate::wire::VERSION;
use crate::wire::output::{Outcome, Output};

/// Gaze that has been silent for this long is not waited for.
const GAZE_SILENCE_S: f64 = 0.25;
/// Gaze that keeps coming is waited for until it is this far behind the frames.
const GAZE_LAG_S: f64 = 5.0;
/// With no input at all, a window closes this long after it should have.
const SILENCE_S: f64 = 1.5;
/// Beyond this many open windows, as when the game's clock stands still, the oldest is closed.
const MOST_WINDOWS: usize = 64;
/// The time that Pac-Man takes to cross a tile.
const TILE_S: f64 = 25.0 / 60.0;
/// How many of a window's samples a case keeps, to draw.
const MOST_GAZE_POINTS: usize = 16;

/// What a prediction was made from.
#[derive(Clone)]
pub struct Basis {
    pub situation: Situation,
    pub maze: Arc<Maze>,
    pub frame: Frame,
}

/// A prediction with what came of it, for analyses.
#[derive(Clone)]
pub struct Case {
    pub situation: Situation,
    pub maze: Arc<Maze>,
    pub frame: Frame,
    pub outcome: Outcome,
    /// The gaze in its window, and over the three tiles before its junction.
    pub gaze: Counts,
    pub gaze_before: Counts,
    /// A few of the window's samples, evenly spaced.
    pub gaze_points: Vec<Point>,
    /// These three take the whole recording to know, so its reader fills them in.
    pub stale: bool,
    pub excluded: bool,
    pub event_labels: BTreeSet<String>,
}

impl Case {
    /// The unit that splits and intervals keep whole: its game, or its trial where frames name no game.
    pub fn game(&self) -> &Label {
        self.frame.game.as_ref().unwrap_or(&self.frame.trial)
    }

    /// The times between which `gaze_before` is taken, for a prediction made at `frame_t`.
    pub fn span_before(frame_t: GameTime) -> [GameTime; 2] {
        [frame_t + -2.0 * TILE_S, frame_t + TILE_S]
    }
}

/// The gaze that a case keeps. Its size does not follow the tracker's rate.
#[derive(Clone, Default)]
struct Traced {
    gaze: Counts,
    gaze_before: Counts,
    gaze_points: Vec<Point>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Measured {
    looking: Shares,
    #[serde(default)]
    looking_raw: Option<Shares>,
    valid_s: f64,
    bits: Option<f64>,
    #[serde(skip)]
    traced: Traced,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Window {
    approach: u64,
    attention_seq: u64,
    trial: Label,
    start: GameTime,
    forecast: Map,
    targets: TargetMap,
    drift: DriftEstimate,
    measured: Option<Measured>,
    end: Option<ApproachEnd>,
    #[serde(skip)]
    pub basis: Option<Box<Basis>>,
}

impl Window {
    pub fn new(
        approach: u64,
        attention_seq: u64,
        frame: &Frame,
        forecast: Map,
        targets: TargetMap,
        drift: DriftEstimate,
    ) -> Self {
        let (trial, start) = (frame.trial.clone(), frame.t);
        Self { approach, attention_seq, trial, start, forecast, targets, drift, measured: None, end: None, basis: None }
    }

    pub fn is_whole(&self) -> bool {
        self.forecast.len() == TILES
    }

    pub fn take_end(&mut self, end: ApproachEnd) {
        if end.number == self.approach {
            self.end = Some(end);
        }
    }

    fn measure(&self, history: &History) -> Measured {
        let samples = || history.between(self.start, self.start + WINDOW_S);
        let traced = || {
            let [from, to] = Case::span_before(self.start);
            let spaced = samples().step_by(samples().len() / MOST_GAZE_POINTS + 1);
            Traced {
                gaze: Counts::of(samples()),
                gaze_before: Counts::of(history.between(from, to)),
                gaze_points: spaced.map(|sample| sample.at).collect(),
            }
        };
        let looking = |drift: DriftEstimate| {
            let on_grid = |sample: &Sample| Some((drift.remove(sample.at).tile().index()?, sample.seconds));
            self.targets.shares(samples().filter_map(on_grid))
        };
        Measured {
            looking: looking(self.drift),
            looking_raw: Some(looking(DriftEstimate::fixed(Point::default()))),
            valid_s: samples().fold(0.0, |sum, sample| sum + sample.seconds).min(WINDOW_S),
            bits: self.forecast.bits(samples().map(|sample| sample.at.tile())),
            traced: if self.basis.is_some() { traced() } else { Traced::default() },
        }
    }
}

impl Predictor {
    /// Whether all the gaze up to `expiry` has come, or never will.
    fn has_passed(&self, expiry: GameTime, now: Arrival) -> bool {
        let gaze_silence = self.memory.last_gaze.map_or(f64::INFINITY, |(_, arrival)| now.since(arrival));
        let Some((t, arrival)) = self.memory.play.newest() else { return true };
        self.memory.history.newest().is_some_and(|newest| newest > expiry)
            || t - expiry > if gaze_silence > GAZE_SILENCE_S { 0.0 } else { GAZE_LAG_S }
            || now.since(arrival).min(gaze_silence) > (expiry - t).clamp(0.0, WINDOW_S) + SILENCE_S
            || now.since(arrival) > GAZE_LAG_S
    }

    /// Publishes the outcomes that are ready. With no `now`, windows close on the gaze that there is.
    pub(super) fn settle_windows(&mut self, now: Option<Arrival>, sink: Sink) {
        let mut index = 0;
        while let Some(window) = self.memory.windows.get(index) {
            let crowded = self.memory.windows.len() > MOST_WINDOWS;
            if window.measured.is_none()
                && (crowded || now.is_none_or(|now| self.has_passed(window.start + WINDOW_S, now)))
            {
                self.memory.windows[index].measured = Some(window.measure(&self.memory.history));
            }
            let Window { measured: Some(_), end: Some(_), .. } = self.memory.windows[index] else {
                index += 1;
                continue;
            };
            if let Some(Window { attention_seq, trial, measured: Some(measured), end: Some(end), basis, .. }) =
                self.memory.windows.remove(index)
            {
                self.memory.outcome_seq += 1;
                let outcome = Outcome {
                    v: VERSION,
                    seq: self.memory.outcome_seq,
                    run: String::new(),
                    attention_seq,
                    trial,
                    end: end.ending,
                    direction: end.exit,
                    entered_t: end.entered,
                    left_t: end.left,
                    looking: measured.looking,
                    looking_raw: measured.looking_raw,
                    gaze_valid_s: measured.valid_s,
                    bits: measured.bits,
                };
                if let Some((trace, basis)) = self.trace.as_mut().zip(basis) {
                    let Basis { situation, maze, frame } = *basis;
                    let Traced { gaze, gaze_before, gaze_points } = measured.traced;
                    trace.cases.push(Case {
                        situation,
                        maze,
                        frame,
                        outcome: outcome.clone(),
                        gaze,
                        gaze_before,
                        gaze_points,
                        stale: false,
                        excluded: false,
                        event_labels: BTreeSet::new(),
                    });
                }
                sink(Output::Outcome(outcome));
            }
        }
    }
}

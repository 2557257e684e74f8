//! The one view of gaze that every experiment reads: samples in game time, glimpses, and the drift.
//!
//! Gaze and frames come on different sockets, so gaze may overtake a frame. Samples go into the history at
//! once, since only outcomes read that. Glimpses, which predictions learn from, are held until a later frame
//! has come. So no prediction sees its own future, and the order of arrival changes nothing.

use std::collections::VecDeque;

use units::{Arrival, GameTime, Pixel, Point, TrackerTime};

use crate::{
    Change, Clocks, Correction, Detector, DriftSettings, Exclusions, Glimpse, History, RESTART_S, SaccadeSettings,
    Screen,
};

/// Gaze this many tiles from the origin is no place on any screen, and counts as lost.
const FARTHEST_TILES: f64 = 500.0;
/// In a pause between frames, only this many of the newest glimpses are held.
const MOST_HELD: usize = 256;

/// A sample as the rig sent it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RawSample {
    /// Seconds, on the clock that its batch names.
    pub t: f64,
    /// `None` where gaze was lost.
    pub at: Option<Pixel>,
    pub pupil: Option<f64>,
}

impl RawSample {
    /// Its place in tiles, or `None` if it counts as lost.
    fn place(&self, screen: Screen) -> Option<Point> {
        let place = screen.point(self.at?);
        if place.length() < FARTHEST_TILES { Some(place) } else { None }
    }
}

/// Samples that came together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    pub samples: Vec<RawSample>,
    /// The rig's count of batches.
    pub seq: Option<u64>,
    /// Whether the samples' times are the game's, not the tracker's.
    pub in_game_time: bool,
}

impl Batch {
    /// The game time of one of its samples. `None` while `clocks` cannot relate the tracker's clock to the game's.
    pub fn game_time(&self, sample: &RawSample, clocks: &Clocks) -> Option<GameTime> {
        if self.in_game_time { Some(GameTime(sample.t)) } else { clocks.to_game(TrackerTime(sample.t)) }
    }

    /// Tells `clocks` what this batch shows of the tracker's clock.
    pub fn set_clock(&self, clocks: &mut Clocks, arrival: Arrival) {
        if self.in_game_time {
            return;
        }
        let stamps = self.samples.iter().map(|sample| sample.t);
        if let Some(newest) = stamps.reduce(f64::max) {
            clocks.observe_tracker(TrackerTime(newest), arrival);
        }
    }
}

/// The settings that say how samples are read.
#[derive(Clone, Copy)]
pub struct Rules {
    pub screen: Screen,
    pub saccade: SaccadeSettings,
    pub saccade_tiles_per_s: f64,
}

/// All that is known of gaze. Batches go in by [`Self::take`], and glimpses come out by [`Self::next_glimpse_before`].
#[derive(Clone)]
pub struct GazeView {
    pub clocks: Clocks,
    pub detector: Detector,
    pub history: History,
    pub exclusions: Exclusions,
    pub correction: Correction,
    /// The newest sample's stamp as it was sent, and when it came.
    pub(crate) last_sample: Option<(f64, Arrival)>,
    /// Glimpses that wait for a later frame, each with the time of the sample that completed it.
    pub(crate) held: VecDeque<(GameTime, Glimpse)>,
}

impl GazeView {
    pub fn new(drift: &DriftSettings) -> Self {
        Self {
            clocks: Clocks::default(),
            detector: Detector::default(),
            history: History::default(),
            exclusions: Exclusions::default(),
            correction: Correction::new(drift),
            last_sample: None,
            held: VecDeque::new(),
        }
    }

    /// When the newest sample came.
    pub fn last_heard(&self) -> Option<Arrival> {
        self.last_sample.map(|(_, came)| came)
    }

    /// Takes a batch that came at `now`. Samples that cannot yet be put in game time are dropped.
    ///
    /// `on_sample` is called as soon as the detector has seen each, with its time and what it has changed.
    pub fn take(
        &mut self,
        now: Arrival,
        batch: &Batch,
        rules: Rules,
        on_sample: &mut dyn FnMut(&Self, GameTime, Option<Change>),
    ) {
        let screen = rules.screen;
        batch.set_clock(&mut self.clocks, now);
        for sample in &batch.samples {
            if self.is_out_of_order(sample) {
                continue;
            }
            self.last_sample = Some((sample.t, now));
            let Some(t) = batch.game_time(sample, &self.clocks) else { continue };
            let place = sample.place(screen);

            // The detector keeps the sample's own clock, so that a better estimate of the game's is not a movement.
            let degrees = place.and(sample.at).map(|at| screen.degrees(at));
            let change = self.detector.push(sample.t, degrees, &rules.saccade);
            on_sample(self, t, change);

            if let Some(glimpse) = self.history.push(t, place, self.detector.motion(), rules.saccade_tiles_per_s) {
                self.hold(glimpse);
            }
        }
        self.correction.measure_awaited_fixation(&self.history, screen);
    }

    /// Whether a sample is older than the last, but by too little for its clock to have restarted.
    fn is_out_of_order(&self, sample: &RawSample) -> bool {
        let Some((last_stamp, _)) = self.last_sample else { return false };
        (last_stamp - RESTART_S..last_stamp).contains(&sample.t)
    }

    fn hold(&mut self, glimpse: Glimpse) {
        let completed = self.history.newest().unwrap_or(glimpse.end);
        // Gaze's clock has gone back, so these will never be due.
        while self.held.back().is_some_and(|&(other, _)| other > completed) {
            self.held.pop_back();
        }
        if self.held.len() == MOST_HELD {
            self.held.pop_front();
        }
        self.held.push_back((completed, glimpse));
    }

    /// Gives up the oldest glimpse that was complete before `t` and is in no excluded span.
    pub fn next_glimpse_before(&mut self, t: GameTime) -> Option<Glimpse> {
        loop {
            let (_, glimpse) = self.held.pop_front_if(|(completed, _)| *completed < t)?;
            if !self.exclusions.touch(glimpse.start, glimpse.end) {
                return Some(glimpse);
            }
        }
    }

    /// Forgets every time on the game's old clock, which last read `old_t` and now reads `new_t`.
    pub fn restart_clock(&mut self, old_t: Option<GameTime>, new_t: GameTime) {
        // Gaze on the new clock may have overtaken its first frame.
        let gaze_has_restarted = match (self.history.newest(), old_t) {
            (Some(gaze_t), Some(old_t)) => (gaze_t - new_t).abs() < (gaze_t - old_t).abs(),
            _ => false,
        };
        if !gaze_has_restarted {
            self.history = History::default();
            self.held.clear();
            self.last_sample = None;
        }
        self.exclusions = Exclusions::default();
        self.correction.forget_times();
        // An anchor on the old clock is in the past, whatever its time reads.
        let past_until = if gaze_has_restarted { new_t } else { GameTime(f64::INFINITY) };
        self.correction.apply_anchor_before(past_until);
    }
}

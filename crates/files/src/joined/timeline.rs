//! Puts a recording's gaze in game time as the daemon did, and says which epoch each sample and frame is in.
//!
//! Gaze and frames come on different sockets, so near a restart of the game's clock a sample may be on either side of
//! it. It belongs to the epoch whose clock was nearest to its time when it came:
//!
//! ```text
//! an epoch's clock at an arrival = t of its nearest frame + (arrival − that frame's arrival)
//! ```
//!
//! The Python client's `recording_timeline.py` does the same for NWB files, and `tests/test_nwb.py` compares the two.

use std::path::Path;

use anyhow::Result;
use gaze::{Batch, Clocks, RESTART_S, RawSample};
use predictor::Input;
use units::{Arrival, GameTime, TrackerTime};

use super::Epochs;
use crate::session::{Recorded, Step};

/// As in the daemon's history of gaze, time stands still rather than go back by up to this much.
const LONGEST_HOLD_S: f64 = 0.5;
/// Gaze can stay on the old clock for this long after a restart, until the clocks have been related again.
const LONGEST_LAG_S: f64 = 2.0;

/// What the game's clock read at an arrival.
#[derive(Clone, Copy)]
struct Reading {
    t: GameTime,
    arrival_s: f64,
}

impl Reading {
    /// How far `other` is from this clock.
    fn distance_s(self, other: Self) -> f64 {
        ((other.t - self.t) - (other.arrival_s - self.arrival_s)).abs()
    }
}

/// An epoch's first and last frames.
#[derive(Clone, Copy)]
struct Ends {
    first: Reading,
    last: Reading,
}

pub struct TimedSample {
    pub sample: RawSample,
    /// `None` if the daemon could not use it: the clocks were not yet related, or it came out of order.
    pub t: Option<GameTime>,
    pub tracker_t: Option<TrackerTime>,
    pub epoch: usize,
    pub arrival: Arrival,
}

#[derive(Default)]
pub struct Timeline {
    clocks: Clocks,
    epochs: Epochs,
    /// Of every epoch in the recording, if they were [foreseen](Self::of). Empty too if there are no frames.
    ends: Vec<Ends>,
    newest_frame: Option<Reading>,
    /// The newest sample's stamp as it was sent, and its game time.
    last_stamp_s: Option<f64>,
    newest_gaze_t: Option<GameTime>,
    /// With no frames, only gaze can show that the clock has restarted.
    gaze_restarts: usize,
}

impl Timeline {
    /// Reads the recording once, to learn where its epochs begin and end. Only gaze needs that.
    pub fn of(path: &Path) -> Result<Self> {
        let mut ahead = Self::default();
        let mut ends: Vec<Ends> = Vec::new();
        for step in Recorded::open(path)?.without_refused() {
            ahead.follow(&step?);
            let Some(frame) = ahead.newest_frame else { continue };
            match ends.get_mut(ahead.epoch()) {
                Some(ends) => ends.last = frame,
                None => ends.push(Ends { first: frame, last: frame }),
            }
        }
        Ok(Self { ends, ..Self::default() })
    }

    /// That of the newest frame.
    pub fn epoch(&self) -> usize {
        self.epochs.number()
    }

    pub fn tracker_t(&self, t: GameTime) -> Option<TrackerTime> {
        self.clocks.to_tracker(t)
    }

    /// Takes the recording's next step, and gives the samples of gaze that it has.
    pub fn follow(&mut self, step: &Step) -> Vec<TimedSample> {
        let old_epoch = self.epoch();
        let old_frame = self.newest_frame;
        self.epochs.follow(step);
        match step {
            Step::Restore(snapshot) => {
                self.clocks = snapshot.clocks().clone();
                if let Some(t) = snapshot.last_frame_t() {
                    // The arrival at which a frame of that time would have had no delay.
                    let arrival_s = -self.clocks.frame_delay_s(t, Arrival::default());
                    self.newest_frame = Some(Reading { t, arrival_s });
                }
            }
            Step::Input(arrival, input) => {
                input.set_clocks(&mut self.clocks, *arrival);
                let arrival_s = arrival.seconds();
                match input {
                    Input::Frame(frame) => self.newest_frame = Some(Reading { t: frame.t, arrival_s }),
                    Input::Objects(frame) => self.newest_frame = Some(Reading { t: frame.t, arrival_s }),
                    Input::Gaze(batch) => {
                        return batch.samples.iter().map(|sample| self.time(sample, batch, *arrival)).collect();
                    }
                    _ => {}
                }
            }
            Step::Published(_) | Step::Engine(_) => {}
        }
        if self.epoch() > old_epoch
            && let Some((old, new)) = old_frame.zip(self.newest_frame)
        {
            self.restart_clock(old.t, new.t);
        }
        Vec::new()
    }

    /// Forgets gaze on the old clock. Gaze on the new one may have overtaken its first frame.
    fn restart_clock(&mut self, old_t: GameTime, new_t: GameTime) {
        let gaze_has_restarted = self.newest_gaze_t.is_some_and(|t| (t - new_t).abs() < (t - old_t).abs());
        if !gaze_has_restarted {
            self.last_stamp_s = None;
            self.newest_gaze_t = None;
        }
    }

    fn time(&mut self, sample: &RawSample, batch: &Batch, arrival: Arrival) -> TimedSample {
        let t = self.game_time(sample, batch);
        let tracker_t =
            if batch.in_game_time { self.tracker_t(GameTime(sample.t)) } else { Some(TrackerTime(sample.t)) };
        let epoch = match t {
            _ if self.ends.is_empty() => self.gaze_restarts,
            Some(t) => self.epoch_of(Reading { t, arrival_s: arrival.seconds() }),
            None => self.epoch(),
        };
        TimedSample { sample: *sample, t, tracker_t, epoch, arrival }
    }

    fn game_time(&mut self, sample: &RawSample, batch: &Batch) -> Option<GameTime> {
        let is_out_of_order = self.last_stamp_s.is_some_and(|last_s| (last_s - RESTART_S..last_s).contains(&sample.t));
        if is_out_of_order {
            return None;
        }
        self.last_stamp_s = Some(sample.t);
        let t = batch.game_time(sample, &self.clocks)?;
        let back_s = self.newest_gaze_t.map_or(0.0, |newest| newest - t);
        if back_s > LONGEST_HOLD_S {
            self.gaze_restarts += 1;
        } else if back_s > 0.0 {
            return self.newest_gaze_t;
        }
        self.newest_gaze_t = Some(t);
        Some(t)
    }

    fn epoch_of(&self, sample: Reading) -> usize {
        let own = self.epoch();
        let (Some(frame), Some(ends)) = (self.newest_frame, self.ends.get(own)) else { return own };
        let mut nearest = (frame.distance_s(sample), own);
        let mut consider = |other: Reading, epoch| {
            if other.distance_s(sample) < nearest.0 {
                nearest = (other.distance_s(sample), epoch);
            }
        };
        if own > 0 && sample.arrival_s - ends.first.arrival_s < LONGEST_LAG_S {
            consider(self.ends[own - 1].last, own - 1);
        }
        if sample.arrival_s >= ends.last.arrival_s
            && let Some(next) = self.ends.get(own + 1)
        {
            consider(next.first, own + 1);
        }
        nearest.1
    }
}

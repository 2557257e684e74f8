//! Notices a second program on one socket.
//!
//! ZeroMQ does not say who sent a message. But one sender that breaks off, at a new trial or a
//! restart, does not come back to where it was. With two, each stream keeps resuming.

use std::collections::VecDeque;

use units::{Arrival, Label, Point};

use super::shown::{Shown, Topic};

/// A message carries on from another if it is stamped, and comes, within this long after it.
const CARRIES_ON_S: f64 = 1.0;
/// Pac-Man cannot move this many tiles from one frame to the next.
const LEAP_TILES: f64 = 6.0;
/// A stream that resumes this often within `WINDOW_S` is one of two.
const RESUMPTIONS: usize = 4;
const WINDOW_S: f64 = 10.0;
/// The verdict stands for this long after the last resumption.
const STANDS_S: f64 = 3.0;

/// Where a stream had got to at one message.
pub struct Mark {
    arrival: Arrival,
    /// On the stream's own clock.
    stamp_s: f64,
    seq: u64,
    trial: Option<Label>,
    pacman: Point,
}

impl Mark {
    pub fn of_frame(frame: &Shown, arrival: Arrival) -> Self {
        let trial = Some(frame.trial.clone());
        // Objects may rightly leap, come and go.
        let pacman = if frame.topic == Topic::Frame { frame.pose } else { Point::default() };
        Self { arrival, stamp_s: frame.t.0, seq: frame.seq, trial, pacman }
    }

    /// Gaze has only its stamp to go by.
    pub fn of_gaze(stamp_s: f64, arrival: Arrival) -> Self {
        Self { arrival, stamp_s, seq: 0, trial: None, pacman: Point::default() }
    }

    fn carries_on_from(&self, earlier: &Self) -> bool {
        self.trial == earlier.trial
            && self.seq >= earlier.seq
            && (0.0..CARRIES_ON_S).contains(&(self.stamp_s - earlier.stamp_s))
            && self.arrival.since(earlier.arrival) < CARRIES_ON_S
            && (self.pacman - earlier.pacman).length() < LEAP_TILES
    }
}

#[derive(Default)]
pub struct Senders {
    last: Option<Mark>,
    /// The last message before the latest break.
    broken_off: Option<Mark>,
    /// The latest times at which a stream resumed, newest first.
    resumed: VecDeque<Arrival>,
}

impl Senders {
    pub fn observe(&mut self, mark: Mark) {
        if self.broken_off.as_ref().is_some_and(|other| mark.carries_on_from(other)) {
            self.resumed.truncate(RESUMPTIONS - 1);
            self.resumed.push_front(mark.arrival);
            self.broken_off = None;
        }
        if self.last.as_ref().is_some_and(|last| !mark.carries_on_from(last)) {
            self.broken_off = self.last.take();
        }
        self.last = Some(mark);
    }

    pub fn are_several(&self, now: Arrival) -> bool {
        let Some(&newest) = self.resumed.front() else { return false };
        let Some(&oldest) = self.resumed.get(RESUMPTIONS - 1) else { return false };
        newest.since(oldest) < WINDOW_S && now.since(newest) < STANDS_S
    }
}

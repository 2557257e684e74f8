//! Gaze on its way from its socket to the predictor, and whether a saccade that it shows is stale.
//!
//! A `saccade` is stale when the sample at its `t` is known to be old:
//!
//! ```text
//! age = the time from that sample to the end of its batch + the batch's wait
//! ```
//!
//! The batch's wait is the longest of three: the time since it was read, the span of the gaze that has come behind it,
//! and, just after a stall of the daemon, how much later it is than the gaze before the stall.

use std::collections::VecDeque;
use std::time::Instant;

use anyhow::Result;
use gaze::{Batch, Clocks};
use units::{Arrival, GameTime, TrackerTime};
use wire::{Message, Socket};

use super::inbox::{Inbox, Received};

/// About as long as a small saccade lasts, and longer than a batch that is sent once a video frame.
const STALE_S: f64 = 0.025;
/// No more messages are read ahead than this. They span `STALE_S` even at 5 kHz.
const LOOKAHEAD: usize = 128;

/// The last sample of a batch.
#[derive(Clone, Copy)]
pub struct BatchEnd {
    /// As it was sent.
    stamp_s: f64,
    /// `None` while gaze cannot be put in game time.
    pub t: Option<GameTime>,
    pub received: Instant,
}

pub struct GazeQueue {
    pub inbox: Inbox,
    /// Messages that have been read and not yet taken. They are read ahead only to judge a saccade.
    backlog: VecDeque<Received>,
    /// That of the batch that the predictor has, or had last.
    newest: Option<BatchEnd>,
    /// That of the last batch that cannot have sat out a stall.
    before_stall: Option<BatchEnd>,
    /// The newest stamp that two samples in a row have had.
    shared_stamp_s: Option<f64>,
}

fn last_stamp_s(received: &Received) -> Option<f64> {
    let Ok(Message::Gaze(batch)) = &received.message else { return None };
    Some(batch.samples.last()?.t)
}

impl GazeQueue {
    pub fn new() -> Self {
        let inbox = Inbox::new(Socket::Gaze);
        Self { inbox, backlog: VecDeque::new(), newest: None, before_stall: None, shared_stamp_s: None }
    }

    /// The next message, if one is waiting.
    pub fn pop(&mut self, socket: &zmq::Socket) -> Result<Option<Received>> {
        match self.backlog.pop_front() {
            Some(received) => Ok(Some(received)),
            None => self.inbox.receive(socket),
        }
    }

    /// How many messages have been read ahead.
    pub fn waiting(&self) -> usize {
        self.backlog.len()
    }

    /// Notes a batch that the predictor is about to take, at `taken`.
    pub fn note(&mut self, batch: &Batch, clocks: &Clocks, received: Instant, taken: Arrival, is_after_stall: bool) {
        let Some(last) = batch.samples.last() else { return };
        let last_but_one_s = batch.samples.iter().nth_back(1).map(|sample| sample.t);
        if last_but_one_s.or(self.newest.map(|end| end.stamp_s)) == Some(last.t) {
            self.shared_stamp_s = Some(last.t);
        }
        let t = if batch.in_game_time {
            Some(GameTime(last.t))
        } else {
            // The batch itself moves the predictor's estimate of the clocks.
            let mut clocks = clocks.clone();
            batch.set_clock(&mut clocks, taken);
            clocks.to_game(TrackerTime(last.t))
        };
        self.newest = Some(BatchEnd { stamp_s: last.t, t, received });
        if !is_after_stall {
            self.before_stall = self.newest;
        }
    }

    pub fn newest(&self) -> Option<BatchEnd> {
        self.newest
    }

    /// Whether samples have shared a stamp within the last second of gaze.
    pub fn shares_stamps(&self) -> bool {
        self.newest.zip(self.shared_stamp_s).is_some_and(|(end, shared_s)| (end.stamp_s - shared_s).abs() < 1.0)
    }

    /// Whether the sample at `t`, of the batch that was noted last, is too old to act on.
    pub fn is_stale(&mut self, t: GameTime, socket: &zmq::Socket) -> bool {
        let Some(end) = self.newest else { return false };
        let in_batch_s = end.t.map_or(0.0, |end_t| end_t - t);
        let longest_wait_s = STALE_S - in_batch_s;

        let since = self.before_stall.unwrap_or(end);
        let stalled_s = since.received.elapsed().as_secs_f64() - (end.stamp_s - since.stamp_s);
        let waited_s = end.received.elapsed().as_secs_f64().max(stalled_s);
        waited_s > longest_wait_s || self.has_gaze_after(end.stamp_s + longest_wait_s, socket)
    }

    /// Reads ahead, but only as far as it takes to tell.
    fn has_gaze_after(&mut self, stamp_s: f64, socket: &zmq::Socket) -> bool {
        while self.backlog.back().and_then(last_stamp_s).is_none_or(|newest_s| newest_s <= stamp_s) {
            if self.backlog.len() >= LOOKAHEAD {
                return false;
            }
            // A failure of the socket is reported when it is next read.
            let Ok(Some(received)) = self.inbox.receive(socket) else { return false };
            self.backlog.push_back(received);
        }
        true
    }
}

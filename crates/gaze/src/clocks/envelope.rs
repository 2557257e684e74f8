//! Ties one stream's clock to the daemon's, from when its messages arrive.
//!
//! ```text
//! arrival − stamp = offset + skew · stamp + delay,    delay ≥ 0
//! ```
//!
//! A message can be late but never early, so the lower envelope of `arrival − stamp` follows the clock.
//! The least-delayed message of each 2 s of stamps is kept, as that bucket's `(t_b, o_b)`. Then
//!
//! ```text
//! skew      = the slope from the lowest bucket of the oldest third to the lowest of the newest third
//! offset(t) = min over the newest 5 buckets of  o_b + skew · (t − t_b)
//! ```
//!
//! The stream's shortest delay is assumed constant, and is counted into the offset. The envelope starts
//! afresh when the clock jumps, which shows in one of three ways: a stamp goes far back, a message is much
//! too early, or messages are all about equally late for a second.

use std::collections::VecDeque;
use std::ops::Range;

use units::Arrival;

use super::offset::Offset;
use super::{BUCKET_S, MOST_BUCKETS, RESTART_S};

/// The offset comes from this many of the newest buckets.
const RECENT_BUCKETS: usize = 5;
/// A lasting change of offset beyond this is a jump.
const JUMP_S: f64 = 0.05;
/// Messages that are equally late for this long show a jump, not a backlog.
const LATE_FOR_S: f64 = 1.0;

/// A run of messages that have all been late.
#[derive(Clone, Copy, Debug)]
pub struct LateRun {
    /// When it began, on the daemon's clock.
    pub since_s: f64,
    pub least_late: Offset,
}

/// One stream's clock against the daemon's.
#[derive(Clone, Debug, Default)]
pub struct Envelope {
    /// The least-delayed message of each stretch of `BUCKET_S`, oldest first.
    pub buckets: VecDeque<Offset>,
    pub skew: f64,
    pub newest_stamp_s: f64,
    pub late_run: Option<LateRun>,
}

impl Envelope {
    /// The daemon's clock minus the stream's, at one of the stream's stamps.
    pub fn offset_s(&self, stamp_s: f64) -> Option<f64> {
        let recent = self.buckets.iter().rev().take(RECENT_BUCKETS);
        recent.map(|bucket| bucket.at(stamp_s, self.skew)).reduce(f64::min)
    }

    /// Takes a message, and says whether its clock has plainly restarted.
    pub fn observe(&mut self, stamp_s: f64, arrival: Arrival) -> bool {
        let now_s = arrival.seconds();
        let mut message = Offset { stamp_s, offset_s: now_s - stamp_s };
        let delay_s = match self.offset_s(stamp_s) {
            Some(expected_s) => message.offset_s - expected_s,
            None => 0.0,
        };
        let has_restarted = !self.buckets.is_empty() && stamp_s < self.newest_stamp_s - RESTART_S;
        self.newest_stamp_s = self.newest_stamp_s.max(stamp_s);

        if delay_s > JUMP_S && !has_restarted {
            let run = self.extend_late_run(message, now_s);
            let may_be_backlog = now_s - run.since_s < LATE_FOR_S;
            if may_be_backlog {
                return false;
            }
            message = run.least_late;
        }

        let has_jumped = delay_s.abs() > JUMP_S;
        if has_jumped || has_restarted {
            *self = Self { newest_stamp_s: stamp_s, ..Self::default() };
        }
        self.late_run = None;
        self.add_to_buckets(message);
        has_restarted
    }

    /// After a jump every message is about equally late, while a backlog shrinks.
    /// So a run begins again when its delay changes by much.
    fn extend_late_run(&mut self, message: Offset, now_s: f64) -> LateRun {
        let new_run = LateRun { since_s: now_s, least_late: message };
        let run = self.late_run.get_or_insert(new_run);
        let change_s = message.offset_s - run.least_late.offset_s;
        let is_catching_up = change_s < -JUMP_S;
        let is_falling_behind = change_s > JUMP_S && now_s - run.since_s >= LATE_FOR_S;
        if is_catching_up || is_falling_behind {
            *run = new_run;
        } else if change_s < 0.0 {
            run.least_late = message;
        }
        *run
    }

    fn add_to_buckets(&mut self, message: Offset) {
        let bucket_number = |offset: Offset| (offset.stamp_s / BUCKET_S).floor();
        match self.buckets.back_mut() {
            Some(last) if bucket_number(message) <= bucket_number(*last) => {
                if message.offset_s < last.offset_s {
                    *last = message;
                }
            }
            _ => {
                let surplus = self.buckets.len().saturating_sub(MOST_BUCKETS);
                self.buckets.drain(..surplus);
                // The new bucket has only one message, which may be late, so the skew is estimated without it.
                self.estimate_skew();
                self.buckets.push_back(message);
            }
        }
    }

    fn estimate_skew(&mut self) {
        let count = self.buckets.len();
        let third = count / 3;
        let Some(early) = self.lowest_bucket(0..third) else { return };
        let Some(late) = self.lowest_bucket(count - third..count) else { return };
        self.skew = early.skew_to(late);
    }

    /// The least-delayed of some buckets, once the skew is allowed for.
    fn lowest_bucket(&self, indices: Range<usize>) -> Option<Offset> {
        let by_delay = |a: &Offset, b: &Offset| a.at(b.stamp_s, self.skew).total_cmp(&b.offset_s);
        self.buckets.range(indices).copied().min_by(by_delay)
    }
}

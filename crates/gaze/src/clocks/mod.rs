//! Maps the tracker's clock to the game's.
//!
//! ```text
//! game time = tracker time + offset(tracker time)
//! ```
//!
//! With `sync` pairs, which read both clocks at once, the offset is a line through the newest pair, with the
//! slope from the oldest pair to that one. Without them, each stream's clock is tied to the daemon's by its
//! least-delayed messages (see [`envelope`]), and
//!
//! ```text
//! offset = (daemon − tracker) − (daemon − game)
//! ```
//!
//! That takes the two streams' shortest delays to be equal, and is wrong by their difference. Both ways
//! assume that, between jumps, each clock runs at a steady rate over the last few minutes.

pub(crate) mod envelope;
pub(crate) mod offset;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use units::{Arrival, GameTime, TrackerTime};

use self::envelope::Envelope;
use self::offset::{MOST_SKEW, Offset};

/// A clock that goes back by more than this has restarted; by less, a stamp is out of order.
pub const RESTART_S: f64 = 1.0;
/// One offset is kept for each stretch of this length, from arrivals and from `sync` pairs alike.
const BUCKET_S: f64 = 2.0;
/// This many are kept, besides the newest.
const MOST_BUCKETS: usize = 60;
/// Two `sync` pairs whose offsets differ by this much more than skew can explain show a jump.
const SYNC_JUMP_S: f64 = 0.01;

#[derive(Clone, Debug, Default)]
pub struct Clocks {
    pub(crate) game: Envelope,
    pub(crate) tracker: Envelope,
    /// Game time minus tracker time, from `sync` pairs about `BUCKET_S` or more apart, and from the newest.
    pub(crate) pairs: VecDeque<Offset>,
    /// Whether a pair has come since the game's last message.
    pub(crate) paired_since_game: bool,
    /// Whether a pair has come since the tracker's last message.
    pub(crate) paired_since_tracker: bool,
}

impl Clocks {
    pub fn observe_game(&mut self, t: GameTime, arrival: Arrival) {
        let has_restarted = self.game.observe(t.0, arrival);
        if has_restarted {
            let pair_ahead_s = |pair: &Offset| pair.stamp_s + pair.offset_s - t.0;
            self.forget_pairs_from_before_restart(self.paired_since_game, pair_ahead_s);
        }
        self.paired_since_game = false;
    }

    pub fn observe_tracker(&mut self, t: TrackerTime, arrival: Arrival) {
        let has_restarted = self.tracker.observe(t.0, arrival);
        if has_restarted {
            let pair_ahead_s = |pair: &Offset| pair.stamp_s - t.0;
            self.forget_pairs_from_before_restart(self.paired_since_tracker, pair_ahead_s);
        }
        self.paired_since_tracker = false;
    }

    /// Pairs from before a restart no longer hold, but one that has just come may be on the new clock already.
    /// `pair_ahead_s` is how far a pair lies after the restarted clock's first stamp.
    fn forget_pairs_from_before_restart(&mut self, has_just_paired: bool, pair_ahead_s: impl Fn(&Offset) -> f64) {
        let fits_new_clock = self.pairs.back().is_some_and(|pair| pair_ahead_s(pair) < RESTART_S);
        if !(has_just_paired && fits_new_clock) {
            self.pairs.clear();
        }
    }

    /// Takes a `sync` pair: what the two clocks read at one moment.
    pub fn sync(&mut self, game: GameTime, tracker: TrackerTime) {
        let pair = Offset { stamp_s: tracker.0, offset_s: game.0 - tracker.0 };
        if let Some(last) = self.pairs.back() {
            let elapsed_s = pair.stamp_s - last.stamp_s;
            let has_restarted = elapsed_s < -RESTART_S;
            let tolerance_s = SYNC_JUMP_S + MOST_SKEW * elapsed_s.abs();
            let has_jumped = (pair.offset_s - last.offset_s).abs() > tolerance_s;
            if has_restarted || has_jumped {
                self.pairs.clear();
            }
        }

        // Frequent pairs replace the newest, so that those kept span long enough to show the skew.
        let last_but_one = self.pairs.iter().nth_back(1);
        if last_but_one.is_some_and(|kept| pair.stamp_s - kept.stamp_s < BUCKET_S) {
            self.pairs.pop_back();
        }
        let surplus = self.pairs.len().saturating_sub(MOST_BUCKETS);
        self.pairs.drain(..surplus);
        self.pairs.push_back(pair);
        self.paired_since_game = true;
        self.paired_since_tracker = true;
    }

    pub fn is_synced(&self) -> bool {
        !self.pairs.is_empty()
    }

    /// Game time minus tracker time, near one of the tracker's stamps.
    fn offset_s(&self, stamp_s: f64) -> Option<f64> {
        self.offset_by_pairs_s(stamp_s).or_else(|| self.offset_by_arrival_s(stamp_s))
    }

    fn offset_by_pairs_s(&self, stamp_s: f64) -> Option<f64> {
        let oldest = self.pairs.front()?;
        let newest = self.pairs.back()?;
        let skew = oldest.skew_to(*newest);
        Some(newest.at(stamp_s, skew))
    }

    fn offset_by_arrival_s(&self, stamp_s: f64) -> Option<f64> {
        let daemon_less_tracker_s = self.tracker.offset_s(stamp_s)?;
        // The game's offset depends a little on the game time that is being sought, so that is guessed first.
        let newest_daemon_less_game_s = self.game.offset_s(self.game.newest_stamp_s)?;
        let rough_game_s = stamp_s + daemon_less_tracker_s - newest_daemon_less_game_s;
        let daemon_less_game_s = self.game.offset_s(rough_game_s)?;
        Some(daemon_less_tracker_s - daemon_less_game_s)
    }

    /// The offset that the pairs give less the one that arrivals give, in seconds.
    /// It changes only if a clock has moved.
    pub fn sync_less_arrival_s(&self) -> Option<f64> {
        let stamp_s = self.tracker.newest_stamp_s;
        Some(self.offset_s(stamp_s)? - self.offset_by_arrival_s(stamp_s)?)
    }

    /// `None` until both clocks have been heard from.
    pub fn to_game(&self, t: TrackerTime) -> Option<GameTime> {
        Some(GameTime(t.0 + self.offset_s(t.0)?))
    }

    /// The inverse of [`Self::to_game`].
    pub fn to_tracker(&self, t: GameTime) -> Option<TrackerTime> {
        // The offset depends a little on the tracker time that is being sought, so that is guessed first.
        let recent_stamp_s = match self.pairs.back() {
            Some(pair) => pair.stamp_s,
            None => self.tracker.newest_stamp_s,
        };
        let rough_stamp_s = t.0 - self.offset_s(recent_stamp_s)?;
        Some(TrackerTime(t.0 - self.offset_s(rough_stamp_s)?))
    }

    /// How many seconds later than the least-delayed frames one stamped `t` has arrived.
    pub fn frame_delay_s(&self, t: GameTime, arrival: Arrival) -> f64 {
        match self.game.offset_s(t.0) {
            Some(offset_s) => arrival.seconds() - t.0 - offset_s,
            None => 0.0,
        }
    }
}

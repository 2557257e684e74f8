//! Maps the tracker's clock to the game's.
//!
//! With `sync` pairs the map is a line through them. Without, each stream's clock is tied to the
//! daemon's by its least-delayed messages: a message can be late but never early, so the lower
//! envelope of arrival minus stamp follows the clock's offset and skew. That takes the two streams'
//! shortest delays to be equal, and is wrong by their difference.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use units::{Arrival, GameTime, TrackerTime};

/// A clock that goes back by more than this has restarted; by less, a stamp is out of order.
pub const RESTART_S: f64 = 1.0;
/// Crystals differ by tens of parts in a million. More than this is not skew.
const MOST_SKEW: f64 = 5e-4;
/// Skew is not estimated over less time than this.
const SKEW_SPAN_S: f64 = 20.0;
const BUCKET_S: f64 = 2.0;
const BUCKETS: usize = 60;
/// The offset comes from this many of the newest buckets.
const RECENT_BUCKETS: usize = 5;
/// A lasting change of offset beyond these is a jump, without and with `sync` pairs.
const ARRIVAL_JUMP_S: f64 = 0.05;
const SYNC_JUMP_S: f64 = 0.01;
/// Messages that are equally late for this long show a jump, not a backlog.
const LATE_FOR_S: f64 = 1.0;

/// Another clock minus this one, at one of this one's stamps.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Offset {
    stamp: f64,
    offset: f64,
}

impl Offset {
    fn at(self, stamp: f64, skew: f64) -> f64 {
        self.offset + skew * (stamp - self.stamp)
    }

    fn skew_to(self, later: Self) -> f64 {
        let span = later.stamp - self.stamp;
        if span < SKEW_SPAN_S / 2.0 { 0.0 } else { ((later.offset - self.offset) / span).clamp(-MOST_SKEW, MOST_SKEW) }
    }
}

/// One stream's clock against the daemon's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Envelope {
    /// The least-delayed message of each stretch of `BUCKET_S`.
    buckets: VecDeque<Offset>,
    skew: f64,
    newest: f64,
    /// Since when every message has been late, and the least late of them.
    late: Option<(f64, Offset)>,
}

impl Envelope {
    fn offset(&self, stamp: f64) -> Option<f64> {
        self.buckets.iter().rev().take(RECENT_BUCKETS).map(|bucket| bucket.at(stamp, self.skew)).reduce(f64::min)
    }

    /// Takes a message, and says whether its clock has plainly restarted.
    fn observe(&mut self, stamp: f64, arrival: Arrival) -> bool {
        let (now, mut seen) = (arrival.seconds(), Offset { stamp, offset: arrival.seconds() - stamp });
        let excess = self.offset(stamp).map_or(0.0, |offset| seen.offset - offset);
        let restarted = !self.buckets.is_empty() && stamp < self.newest - RESTART_S;
        if excess > ARRIVAL_JUMP_S && !restarted {
            let (since, least) = self.late.get_or_insert((now, seen));
            // After a jump every message is about equally late, while a backlog shrinks.
            let change = seen.offset - least.offset;
            if change < -ARRIVAL_JUMP_S || (change > ARRIVAL_JUMP_S && now - *since >= LATE_FOR_S) {
                (*since, *least) = (now, seen);
            } else if change < 0.0 {
                *least = seen;
            }
            self.newest = self.newest.max(stamp);
            if now - *since < LATE_FOR_S {
                return false;
            }
            seen = *least;
        }
        if excess.abs() > ARRIVAL_JUMP_S || restarted {
            *self = Self { newest: stamp, ..Self::default() };
        }
        (self.late, self.newest) = (None, self.newest.max(stamp));
        match self.buckets.back_mut() {
            Some(last) if (seen.stamp / BUCKET_S).floor() <= (last.stamp / BUCKET_S).floor() => {
                *last = if seen.offset < last.offset { seen } else { *last };
            }
            _ => {
                self.estimate_skew();
                self.buckets.push_back(seen);
            }
        }
        restarted
    }

    fn estimate_skew(&mut self) {
        self.buckets.drain(..self.buckets.len().saturating_sub(BUCKETS));
        let (third, skew) = (self.buckets.len() / 3, self.skew);
        let lowest =
            |range| self.buckets.range(range).copied().min_by(|a: &Offset, b| a.at(b.stamp, skew).total_cmp(&b.offset));
        if let (Some(early), Some(late)) = (lowest(0..third), lowest(self.buckets.len() - third..self.buckets.len())) {
            self.skew = early.skew_to(late);
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Clocks {
    game: Envelope,
    tracker: Envelope,
    /// Game time minus tracker time, from `sync` pairs at least `BUCKET_S` apart, and from the newest.
    pairs: VecDeque<Offset>,
    /// Whether a pair has come since each clock's last message: the game's, then the tracker's.
    fresh_pair: [bool; 2],
}

impl Clocks {
    pub fn observe_game(&mut self, t: GameTime, arrival: Arrival) {
        let restarted = self.game.observe(t.0, arrival);
        self.check_pairs(restarted, 0, |pair| pair.stamp + pair.offset - t.0);
    }

    pub fn observe_tracker(&mut self, t: TrackerTime, arrival: Arrival) {
        let restarted = self.tracker.observe(t.0, arrival);
        self.check_pairs(restarted, 1, |pair| pair.stamp - t.0);
    }

    /// Pairs from before a restart no longer hold. `ahead` is how far a pair lies after the new stamp.
    fn check_pairs(&mut self, restarted: bool, clock: usize, ahead: impl Fn(&Offset) -> f64) {
        let fresh = std::mem::take(&mut self.fresh_pair[clock]);
        if restarted && !self.pairs.back().is_some_and(|pair| fresh && ahead(pair) < RESTART_S) {
            self.pairs.clear();
        }
    }

    pub fn sync(&mut self, game: GameTime, tracker: TrackerTime) {
        let pair = Offset { stamp: tracker.0, offset: game.0 - tracker.0 };
        if let Some(last) = self.pairs.back() {
            let elapsed = pair.stamp - last.stamp;
            if elapsed < -RESTART_S || (pair.offset - last.offset).abs() > SYNC_JUMP_S + MOST_SKEW * elapsed.abs() {
                self.pairs.clear();
            }
        }
        if self.pairs.iter().nth_back(1).is_some_and(|kept| pair.stamp - kept.stamp < BUCKET_S) {
            self.pairs.pop_back();
        }
        self.pairs.drain(..self.pairs.len().saturating_sub(BUCKETS));
        self.pairs.push_back(pair);
        self.fresh_pair = [true; 2];
    }

    pub fn is_synced(&self) -> bool {
        !self.pairs.is_empty()
    }

    /// Game time minus tracker time, near the tracker's `stamp`.
    fn offset(&self, stamp: f64) -> Option<f64> {
        if let (Some(first), Some(last)) = (self.pairs.front(), self.pairs.back()) {
            return Some(last.at(stamp, first.skew_to(*last)));
        }
        self.offset_by_arrival(stamp)
    }

    /// The offset that the pairs give less the one that arrivals give. It changes only if a clock has moved.
    pub fn sync_less_arrival(&self) -> Option<f64> {
        let stamp = self.tracker.newest;
        Some(self.offset(stamp)? - self.offset_by_arrival(stamp)?)
    }

    fn offset_by_arrival(&self, stamp: f64) -> Option<f64> {
        let to_daemon = self.tracker.offset(stamp)?;
        let roughly = stamp + to_daemon - self.game.offset(self.game.newest)?;
        Some(to_daemon - self.game.offset(roughly)?)
    }

    /// `None` until both clocks have been heard from.
    pub fn to_game(&self, t: TrackerTime) -> Option<GameTime> {
        Some(GameTime(t.0 + self.offset(t.0)?))
    }

    pub fn to_tracker(&self, t: GameTime) -> Option<TrackerTime> {
        let roughly = t.0 - self.offset(self.pairs.back().map_or(self.tracker.newest, |pair| pair.stamp))?;
        Some(TrackerTime(t.0 - self.offset(roughly)?))
    }

    /// How much later than the least-delayed frames one stamped `t` has arrived.
    pub fn frame_delay(&self, t: GameTime, arrival: Arrival) -> f64 {
        self.game.offset(t.0).map_or(0.0, |offset| arrival.seconds() - t.0 - offset)
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    /// Runs both streams at 100 Hz with random delays, and returns the error of the map at each step.
    fn errors(
        clocks: &mut Clocks,
        seconds: std::ops::Range<u32>,
        game: impl Fn(f64) -> f64,
        tracker: impl Fn(f64) -> f64,
    ) -> Vec<f64> {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(3);
        let steps = (seconds.start * 100..seconds.end * 100).map(|step| f64::from(step) / 100.0);
        steps
            .map(|now| {
                let mut arrival = || Arrival::from_seconds(now + 0.001 + 0.008 * rng.random::<f64>().powi(2));
                clocks.observe_game(GameTime(game(now)), arrival());
                clocks.observe_tracker(TrackerTime(tracker(now)), arrival());
                (clocks.to_game(TrackerTime(tracker(now))).unwrap().0 - game(now)).abs()
            })
            .collect()
    }

    fn worst(errors: &[f64]) -> f64 {
        errors.iter().copied().fold(0.0, f64::max)
    }

    #[test]
    fn arrivals_give_the_offset_and_follow_skew() {
        let mut clocks = Clocks::default();
        let errors = errors(&mut clocks, 0..900, |now| now - 40.0, |now| 5000.0 + now * 1.0002);
        assert!(worst(&errors[100..]) < 2.5e-3 && worst(&errors[6000..]) < 3e-4, "{}", worst(&errors[6000..]));
        let back = clocks.to_tracker(GameTime(860.0)).unwrap();
        assert!((back.0 - 5900.18).abs() < 3e-4);
    }

    #[test]
    fn a_jump_or_a_restart_of_either_clock_is_followed() {
        for (game_jump, tracker_jump) in
            [(0.0, -5000.0), (0.0, 77.0), (0.0, -0.4), (-30.0, 0.0), (0.3, 0.0), (-0.3, 0.0)]
        {
            let mut clocks = Clocks::default();
            errors(&mut clocks, 0..30, |now| now, |now| 5000.0 + now);
            let errors = errors(&mut clocks, 30..40, |now| now + game_jump, |now| 5000.0 + now + tracker_jump);
            assert!(worst(&errors[120..]) < 1e-3, "{game_jump} {tracker_jump}");
        }
    }

    #[test]
    fn a_backlog_and_stale_stamps_leave_the_map_alone() {
        let mut clocks = Clocks::default();
        errors(&mut clocks, 0..30, |now| now, |now| 5000.0 + now);
        for stamp in [5029.9, 5029.5, 5029.9, 5030.0, 5031.0, 5032.0] {
            clocks.observe_tracker(
                TrackerTime(stamp),
                Arrival::from_seconds(if stamp < 5030.0 { 30.0 } else { 30.9 + (stamp - 5030.0).max(0.0) * 0.6 }),
            );
            assert!((clocks.to_game(TrackerTime(stamp)).unwrap().0 - (stamp - 5000.0)).abs() < 1e-3);
        }
    }

    #[test]
    fn sync_pairs_win_until_a_clock_restarts() {
        let mut clocks = Clocks::default();
        clocks.sync(GameTime(0.25), TrackerTime(5000.0));
        assert!((errors(&mut clocks, 0..30, |now| now, |now| 5000.0 + now)[2999] - 0.25).abs() < 1e-9);
        clocks.sync(GameTime(30.253), TrackerTime(5030.0));
        assert!((clocks.to_game(TrackerTime(5060.0)).unwrap().0 - 60.256).abs() < 1e-9);
        assert!(worst(&errors(&mut clocks, 30..35, |now| now, |now| now - 30.0)[100..]) < 1e-3);
    }
}

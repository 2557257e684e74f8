"""Relates the tracker's clock to the game's, as the daemon did while it recorded.

This follows `crates/gaze/src/clocks` step for step, which has the equations and their reasons. It is repeated here
because the client is installed without the program too. `tests/test_nwb.py` compares the two.
"""

import math
from typing import Any, NamedTuple

#: A clock that goes back by more than this has restarted; by less, a stamp is out of order.
RESTART_S = 1.0
BUCKET_S = 2.0
MOST_BUCKETS = 60
RECENT_BUCKETS = 5
JUMP_S = 0.05
LATE_FOR_S = 1.0
SYNC_JUMP_S = 0.01
MOST_SKEW = 5e-4
LEAST_SKEW_SPAN_S = 10.0


class Offset(NamedTuple):
    """Another clock minus this one, at one of this one's stamps."""

    stamp: float
    offset: float

    def at(self, stamp: float, skew: float) -> float:
        return self.offset + skew * (stamp - self.stamp)

    def skew_to(self, later: "Offset") -> float:
        span_s = later.stamp - self.stamp
        if span_s < LEAST_SKEW_SPAN_S:
            return 0.0
        return min(max((later.offset - self.offset) / span_s, -MOST_SKEW), MOST_SKEW)


class Envelope:
    """One stream's clock against the daemon's, by its least-delayed messages."""

    def __init__(self, stored: dict[str, Any] | None = None) -> None:
        stored = stored or {"buckets": [], "skew": 0.0, "newest": 0.0, "late": None}
        self.newest_stamp: float = stored["newest"]
        self._buckets = [Offset(**bucket) for bucket in stored["buckets"]]
        self._skew: float = stored["skew"]
        #: When a run of late messages began, and the least late of them.
        self._late_run = (stored["late"][0], Offset(**stored["late"][1])) if stored["late"] else None
        #: The recent buckets' lines are parallel, so one of them is the lowest at every stamp.
        self._lowest = self._lowest_of(self._buckets[-RECENT_BUCKETS:]) if self._buckets else None

    def offset_s(self, stamp: float) -> float:
        """The daemon's clock minus the stream's. NaN until the stream has been heard."""
        return math.nan if self._lowest is None else self._lowest.at(stamp, self._skew)

    def observe(self, stamp: float, now_s: float) -> bool:
        """Takes a message, and says whether its clock has plainly restarted."""
        message = Offset(stamp, now_s - stamp)
        delay_s = message.offset - self.offset_s(stamp) if self._buckets else 0.0
        has_restarted = bool(self._buckets) and stamp < self.newest_stamp - RESTART_S
        self.newest_stamp = max(self.newest_stamp, stamp)

        if delay_s > JUMP_S and not has_restarted:
            since_s, least_late = self._extend_late_run(message, now_s)
            may_be_backlog = now_s - since_s < LATE_FOR_S
            if may_be_backlog:
                return False
            message = least_late

        if abs(delay_s) > JUMP_S or has_restarted:
            self._buckets = []
            self._skew = 0.0
            self.newest_stamp = stamp
        self._late_run = None
        self._add_to_buckets(message)
        return has_restarted

    def _extend_late_run(self, message: Offset, now_s: float) -> tuple[float, Offset]:
        since_s, least_late = self._late_run or (now_s, message)
        change_s = message.offset - least_late.offset
        is_catching_up = change_s < -JUMP_S
        is_falling_behind = change_s > JUMP_S and now_s - since_s >= LATE_FOR_S
        if is_catching_up or is_falling_behind:
            self._late_run = (now_s, message)
        else:
            self._late_run = (since_s, message if change_s < 0 else least_late)
        return self._late_run

    def _add_to_buckets(self, message: Offset) -> None:
        buckets = self._buckets
        if buckets and message.stamp // BUCKET_S <= buckets[-1].stamp // BUCKET_S:
            if message.offset >= buckets[-1].offset:
                return
            buckets[-1] = message
        else:
            del buckets[:-MOST_BUCKETS]
            third = len(buckets) // 3
            if third:
                self._skew = self._lowest_of(buckets[:third]).skew_to(self._lowest_of(buckets[-third:]))
            buckets.append(message)
        self._lowest = self._lowest_of(buckets[-RECENT_BUCKETS:])

    def _lowest_of(self, buckets: list[Offset]) -> Offset:
        return min(buckets, key=lambda bucket: bucket.at(buckets[-1].stamp, self._skew))


class Clocks:
    """A time that cannot yet be converted gives NaN."""

    def __init__(self, stored: dict[str, Any] | None = None) -> None:
        """`stored` is the `clocks` of a `state` record."""
        stored = stored or {"game": None, "tracker": None, "pairs": [], "fresh_pair": [False, False]}
        self.game = Envelope(stored["game"])
        self._tracker = Envelope(stored["tracker"])
        #: Game time minus tracker time.
        self._pairs = [Offset(**pair) for pair in stored["pairs"]]
        self._pair_skew = self._pairs[0].skew_to(self._pairs[-1]) if self._pairs else 0.0
        self._paired_since_game, self._paired_since_tracker = stored["fresh_pair"]

    def observe_game(self, t: float, now_s: float) -> None:
        if self.game.observe(t, now_s) and self._pairs:
            newest = self._pairs[-1]
            self._forget_old_pairs(self._paired_since_game, newest.stamp + newest.offset - t)
        self._paired_since_game = False

    def observe_tracker(self, tracker_t: float, now_s: float) -> None:
        if self._tracker.observe(tracker_t, now_s) and self._pairs:
            self._forget_old_pairs(self._paired_since_tracker, self._pairs[-1].stamp - tracker_t)
        self._paired_since_tracker = False

    def _forget_old_pairs(self, has_just_paired: bool, pair_ahead_s: float) -> None:
        """A pair that has just come may be on the new clock already."""
        if not (has_just_paired and pair_ahead_s < RESTART_S):
            self._pairs.clear()

    def sync(self, game_t: float, tracker_t: float) -> None:
        pairs = self._pairs
        pair = Offset(tracker_t, game_t - tracker_t)
        if pairs:
            elapsed_s = pair.stamp - pairs[-1].stamp
            has_jumped = abs(pair.offset - pairs[-1].offset) > SYNC_JUMP_S + MOST_SKEW * abs(elapsed_s)
            if elapsed_s < -RESTART_S or has_jumped:
                pairs.clear()
        if len(pairs) >= 2 and pair.stamp - pairs[-2].stamp < BUCKET_S:
            pairs.pop()
        del pairs[:-MOST_BUCKETS]
        pairs.append(pair)
        self._pair_skew = pairs[0].skew_to(pair)
        self._paired_since_game = True
        self._paired_since_tracker = True

    def _offset_s(self, tracker_t: float) -> float:
        """Game time minus tracker time."""
        if self._pairs:
            return self._pairs[-1].at(tracker_t, self._pair_skew)
        daemon_less_tracker_s = self._tracker.offset_s(tracker_t)
        rough_game_t = tracker_t + daemon_less_tracker_s - self.game.offset_s(self.game.newest_stamp)
        return daemon_less_tracker_s - self.game.offset_s(rough_game_t)

    def to_game(self, tracker_t: float) -> float:
        return tracker_t + self._offset_s(tracker_t)

    def to_tracker(self, t: float) -> float:
        recent_tracker_t = self._pairs[-1].stamp if self._pairs else self._tracker.newest_stamp
        rough_tracker_t = t - self._offset_s(recent_tracker_t)
        return t - self._offset_s(rough_tracker_t)

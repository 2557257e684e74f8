"""The one clock of an NWB file, which counts seconds from the start of the session.

    time = game time + shift of its epoch

An epoch lasts until the game's clock restarts. The first shift makes the first frame or sample time 0. Each later one
puts its epoch as long after the last as the daemon's own clock showed, and never over it.
"""

from datetime import datetime, timezone

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .nwb_spool import Indices, Numbers, blocks, on_disk
from .recording_timeline import LONGEST_HOLD_S

#: Gaze can stay on the old clock for this long after a restart, until the clocks have been related again.
LONGEST_LAG_S = 2.0
#: With no frames, the clock is read at every so many samples of gaze.
SAMPLES_PER_READING = 50
#: In frames.
LONGEST_QUEUE = 4096
#: Epochs are at least this far apart, in seconds.
LEAST_PAUSE_S = 1e-4


class SessionClock:
    def __init__(
        self, readings: Numbers, frames: dict[str, Numbers], gaze: dict[str, Numbers], first_unix_t: float
    ) -> None:
        """`readings` are a `Timeline`'s. `first_unix_t` starts a session that has neither frames nor gaze."""
        #: Whose seconds are counted: the game's or, if nothing shows those, the tracker's or the computer's.
        self.source = "game"
        self._gaze_t = gaze["t"]
        self._gaze_epochs = np.zeros(len(gaze["t"]), np.int32)
        if len(readings):
            self._take_readings(readings)
            for block in blocks(len(gaze["t"])):
                self._gaze_epochs[block] = self.epochs_of(gaze["t"][block], gaze["unix_t"][block])
        else:
            self._take_readings(self._readings_of_gaze(gaze, first_unix_t))

        #: By epoch, the earliest and the latest game time of any frame or sample. NaN if it has none.
        self.first_t = np.full(len(self._firsts), np.nan)
        self.last_t = self.first_t.copy()
        for t, epochs in ((frames["t"], frames["epoch"].astype(int)), (self._gaze_t, self._gaze_epochs)):
            for block in blocks(len(t)):
                np.fmin.at(self.first_t, epochs[block], t[block])
                np.fmax.at(self.last_t, epochs[block], t[block])
        self.shifts = self._chained_shifts()

    def _take_readings(self, readings: Numbers) -> None:
        self._read_at, self._t, self._arrival, epochs = readings.T
        self._epochs = epochs.astype(int)
        numbers = np.arange(self._epochs[-1] + 1)
        # By epoch, the places of its first and last readings.
        self._firsts = np.searchsorted(self._epochs, numbers)
        self._lasts = np.searchsorted(self._epochs, numbers, "right") - 1

    def _readings_of_gaze(self, gaze: dict[str, Numbers], first_unix_t: float) -> Numbers:
        """With no frames, only gaze can show the clock and its restarts."""
        if np.isnan(self._gaze_t).all():
            self.source = "tracker"
            self._gaze_t = np.where(gaze["in_order"], gaze["tracker_t"], np.nan)
        is_timed = ~np.isnan(self._gaze_t)
        if not is_timed.any():
            self.source = "computer"
            return np.array([[first_unix_t, first_unix_t, first_unix_t, 0]])
        timed = np.flatnonzero(is_timed)
        t = self._gaze_t[timed]
        restarts = np.flatnonzero(t[1:] < t[:-1]) + 1
        self._gaze_epochs[timed[restarts]] = 1
        np.cumsum(self._gaze_epochs, out=self._gaze_epochs)
        read = np.unique(np.r_[timed[::SAMPLES_PER_READING], timed[restarts - 1], timed[restarts], timed[-1]])
        arrivals = gaze["unix_t"][read]
        return np.column_stack([arrivals, self._gaze_t[read], arrivals, self._gaze_epochs[read]])

    def _chained_shifts(self) -> Numbers:
        shifts = np.zeros(len(self._firsts))
        for epoch in range(1, len(shifts)):
            old, new = self._lasts[epoch - 1], self._firsts[epoch]
            pause_s = self._arrival[new] - self._arrival[old]
            by_arrival = self._t[old] + pause_s - self._t[new]
            least = self.last_t[epoch - 1] + LEAST_PAUSE_S - self.first_t[epoch]
            shifts[epoch] = shifts[epoch - 1] + np.fmax(by_arrival, least)
        starts = (self.first_t + shifts)[~np.isnan(self.first_t)]
        first_time: float = starts.min() if len(starts) else self._t[0]
        return shifts - first_time

    def start_at(self, zero_t: float) -> None:
        """Makes this game time, in the first epoch that has frames or gaze, time 0."""
        first_epoch = np.argmax(~np.isnan(self.first_t))
        self.shifts -= zero_t + self.shifts[first_epoch]

    def start_time(self) -> datetime:
        """The computer's date and time at time 0."""
        # A saved state's frame may be from long before, so the first one that was recorded is better.
        first = np.argmax(self._arrival == self._read_at)
        unix_t = self._arrival[first] - (self._t[first] + self.shifts[self._epochs[first]])
        return datetime.fromtimestamp(unix_t, timezone.utc).astimezone()

    def _newest_readings(self, unix_t: ArrayLike) -> Indices:
        return np.maximum(np.searchsorted(self._read_at, np.asarray(unix_t), "right") - 1, 0)

    def epochs_of(self, t: ArrayLike, unix_t: ArrayLike) -> Indices:
        """Of game times that came at `unix_t`. Near a restart, each goes to the epoch whose clock it was nearest to."""
        t, unix_t = np.asarray(t, float), np.asarray(unix_t, float)

        def distance_s(readings: Indices) -> Numbers:
            ahead_s: Numbers = (t - self._t[readings]) - (unix_t - self._arrival[readings])
            return np.abs(ahead_s)

        newest = self._newest_readings(unix_t)
        own = self._epochs[newest]
        before = np.maximum(own - 1, 0)
        after = np.minimum(own + 1, len(self._firsts) - 1)
        may_be_late = (before < own) & (unix_t - self._arrival[self._firsts[own]] < LONGEST_LAG_S)
        may_be_early = (after > own) & (newest == self._lasts[own])
        distances_s = [
            distance_s(newest),
            np.where(may_be_late, distance_s(self._lasts[before]), np.inf),
            np.where(may_be_early, distance_s(self._firsts[after]), np.inf),
        ]
        epochs: Indices = np.choose(np.argmin(distances_s, axis=0), [own, before, after])
        return epochs

    def at_arrival(self, unix_t: ArrayLike) -> Numbers:
        """The time at which the daemon took a message."""
        newest = self._newest_readings(unix_t)
        since_s = np.asarray(unix_t, float) - self._arrival[newest]
        times: Numbers = self._t[newest] + self.shifts[self._epochs[newest]] + since_s
        return times

    def shifts_of(self, t: ArrayLike, unix_t: ArrayLike) -> Numbers:
        """What to add to each game time. If nothing ties the game's clock to this one, its arrival stands for it."""
        if self.source != "game":
            shifts: Numbers = self.at_arrival(unix_t) - np.asarray(t, float)
            return shifts
        return self.shifts[self.epochs_of(t, unix_t)]

    def shifts_of_frames(self, t: Numbers, received_s: Numbers) -> Numbers:
        """The same for frames' own times. Each was taken after it was received, though not always at once."""
        shifts = self.shifts_of(t, received_s)
        for place, newest in enumerate(self._newest_readings(received_s)):
            # The daemon's queue of frames is no longer than this.
            same = np.flatnonzero(self._t[newest : newest + LONGEST_QUEUE] == t[place])
            if len(same):
                shifts[place] = self.shifts[self._epochs[newest + same[0]]]
        return shifts

    def place_gaze(self) -> tuple[Numbers, Indices, Indices]:
        """Each sample's time; the samples that have a place on this clock, in order of time; and the others."""
        times = on_disk(self._gaze_t.shape)
        for block in blocks(len(times)):
            times[block] = self._gaze_t[block] + self.shifts[self._gaze_epochs[block]]
        placed = np.flatnonzero(~np.isnan(times))
        if np.any(np.diff(times[placed]) < 0):
            placed = placed[_not_overridden(times[placed])]
            placed = placed[np.argsort(times[placed], kind="stable")]
        is_unplaced = np.ones(len(times), bool)
        is_unplaced[placed] = False
        return times, placed, np.flatnonzero(is_unplaced)


def _not_overridden(times: Numbers) -> NDArray[np.bool_]:
    """Where gaze went over the same time twice, the later samples stand, as they did for the daemon.

    That happens when the game's clock was paused, or a first `sync` pair put a wrong estimate right.
    """
    kept = np.ones(len(times), bool)
    steps_s = np.diff(times)
    # A piece has no step back and no gap.
    starts = np.r_[0, np.flatnonzero((steps_s < 0) | (steps_s > LONGEST_HOLD_S)) + 1]
    stops = np.r_[starts[1:], len(times)]
    firsts, lasts = times[starts], times[stops - 1]
    latest_before = np.maximum.accumulate(lasts)
    for piece in np.flatnonzero(firsts[1:] < latest_before[:-1]) + 1:
        for earlier in np.flatnonzero((lasts[:piece] >= firsts[piece]) & (firsts[:piece] <= lasts[piece])):
            start = starts[earlier]
            earlier_times = times[start : stops[earlier]]
            low = np.searchsorted(earlier_times, firsts[piece])
            high = np.searchsorted(earlier_times, lasts[piece], "right")
            kept[start + low : start + high] = False
    return kept

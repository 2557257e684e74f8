"""Follows a recording's inputs, to give each sample of gaze its game time and each frame its epoch.

An epoch lasts until the game's clock restarts. The rules are those of `crates/files/src/joined/timeline.rs`, so that an
NWB file agrees with `gazecast export`.
"""

import math
from array import array
from typing import Any

from .recording_clocks import RESTART_S, Clocks

#: As in the daemon's history of gaze, time stands still rather than go back by up to this much.
LONGEST_HOLD_S = 0.5


class Timeline:
    """`now_s` is always when the daemon took the input."""

    def __init__(self) -> None:
        self.clocks = Clocks()
        self.epoch = 0
        #: For each frame, and each saved state's last frame: when it was read, its `t`, its arrival and its epoch.
        self.readings = array("d")
        self._frame_t = math.nan
        #: The newest frame's labels and `seq`, until play is finished.
        self._last_frame: tuple[object, int] | None = None
        #: The newest sample's stamp as it was sent, and its game time.
        self._last_stamp = math.nan
        self._gaze_t = math.nan

    def restore(self, memory: dict[str, Any], now_s: float) -> None:
        self.clocks = Clocks(memory["clocks"])
        t = memory["play"]["last_t"]
        if t is not None:
            offset_s = self.clocks.game.offset_s(t)
            self._advance(t, t < self._frame_t, now_s, now_s if math.isnan(offset_s) else t + offset_s)
        self.finish()

    def finish(self) -> None:
        self._last_frame = None

    def take_frame(self, t: float, seq: int, labels: object, now_s: float) -> None:
        """A small step back within a trial, with a rising `seq`, is no restart."""
        back_s = self._frame_t - t
        goes_on = self._last_frame is not None and self._last_frame[0] == labels and self._last_frame[1] < seq
        self._advance(t, back_s > (RESTART_S if goes_on else 0), now_s, now_s)
        self._last_frame = (labels, seq)
        self.clocks.observe_game(t, now_s)

    def _advance(self, t: float, restarts: bool, now_s: float, arrival_s: float) -> None:
        if restarts:
            self.epoch += 1
            # Gaze on the new clock may have overtaken its first frame.
            gaze_has_restarted = abs(self._gaze_t - t) < abs(self._gaze_t - self._frame_t)
            if not gaze_has_restarted:
                self._last_stamp = self._gaze_t = math.nan
        self._frame_t = t
        self.readings.extend((now_s, t, arrival_s, self.epoch))

    def take_sample(self, stamp: float, in_game_time: bool) -> tuple[float, float, bool]:
        """Its game time and its tracker time, each NaN if unknown, and whether it came in order."""
        tracker_t = self.clocks.to_tracker(stamp) if in_game_time else stamp
        if self._last_stamp - RESTART_S <= stamp < self._last_stamp:
            return math.nan, tracker_t, False
        self._last_stamp = stamp
        t = stamp if in_game_time else self.clocks.to_game(stamp)
        if 0 < self._gaze_t - t <= LONGEST_HOLD_S:
            t = self._gaze_t
        if not math.isnan(t):
            self._gaze_t = t
        return t, tracker_t, True

"""Relates the game's clock to this computer's LSL clock: LSL time = game time + offset."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from .reminder import Reminder

WAYS = ("rig", "lsl", "unix", "arrival")
READINGS = 5
#: Arrivals are kept this long, over which two crystals 50 parts in a million apart differ by 0.5 ms.
WINDOW_S = 10.0
#: Messages that are all this much later than the least-delayed, for `JUMP_LASTS_S`, show that the game's clock moved.
JUMP_S = 0.05
JUMP_LASTS_S = 1.0
#: No usual delay explains a greater difference between an exact offset and the one from arrivals.
DISAGREEMENT_S = 0.1
#: The rig's newest pair is doubted at the first age or once its stream is lost, and dropped at the second.
PAIR_FRESH_S = 5.0
PAIR_LASTS_S = 30.0


class Pair(NamedTuple):
    game_t: float
    lsl_t: float

    @property
    def offset_s(self) -> float:
        return self.lsl_t - self.game_t


class Relation(NamedTuple):
    offset_s: float
    #: One of `WAYS`.
    way: str


def read_together(clock: Callable[[], float], lsl_clock: Callable[[], float]) -> Pair:
    """Reads `clock` between two readings of LSL's. The quickest of several tries was the least interrupted."""
    tries = []
    for _ in range(READINGS):
        before_s = lsl_clock()
        game_t = clock()
        after_s = lsl_clock()
        tries.append((after_s - before_s, Pair(game_t, (before_s + after_s) / 2)))
    return min(tries)[1]


class GameClock:
    """One thread gives it arrivals, and any may give it pairs or ask."""

    def __init__(self, way: str, lsl_clock: Callable[[], float]) -> None:
        self._way = way
        self._lsl_clock = lsl_clock
        self._pair: Pair | None = None
        self._is_rig_gone = False
        #: Those that may yet be the least delayed in the window. Their offsets rise.
        self._arrivals: deque[Pair] = deque()
        self._arrival_offset_s: float | None = None
        self._on_time_s = -math.inf
        self._disagreement = Reminder()

    def take_pair(self, pair: Pair) -> None:
        self._pair = pair
        self._is_rig_gone = False

    def lose_rig(self) -> None:
        self._is_rig_gone = True

    def take_arrival(self, arrival: Pair) -> None:
        """Takes a message's game time, and when it came. Then offset = min(arrival − game time)."""
        kept = self._arrivals
        is_late = bool(kept) and arrival.offset_s - kept[0].offset_s > JUMP_S
        has_jumped = is_late and arrival.lsl_t - self._on_time_s > JUMP_LASTS_S
        if has_jumped:
            kept.clear()
        if has_jumped or not is_late:
            self._on_time_s = arrival.lsl_t
        while kept and kept[-1].offset_s >= arrival.offset_s:
            kept.pop()
        kept.append(arrival)
        while arrival.lsl_t - kept[0].lsl_t > WINDOW_S:
            kept.popleft()
        self._arrival_offset_s = kept[0].offset_s

    def check(self) -> None:
        """Warns if the frames that have just come do not fit the clock that they are said to be on."""
        exact = self.exact()
        if exact and self._disagrees(exact.offset_s):
            delay_s = (self._arrival_offset_s or 0) - exact.offset_s
            self._disagreement.warn(
                f"by --game-clock {exact.way}, frames arrive {delay_s:+.3f} s from their `t`. "
                "If that is not the clock of `t`, gaze and markers are out by as much"
            )

    def exact(self) -> Relation | None:
        """The relation from reading both clocks, if there is one."""
        if self._way == "lsl":
            return Relation(0.0, "lsl")
        if self._way == "unix":
            return Relation(read_together(time.time, self._lsl_clock).offset_s, "unix")
        pair = self._pair
        if pair is None:
            return None
        # A task that has ended leaves outcomes to be stamped, but the next may have another clock.
        age_s = self._lsl_clock() - pair.lsl_t
        is_doubted = self._is_rig_gone or age_s > PAIR_FRESH_S
        if age_s > PAIR_LASTS_S or (is_doubted and self._disagrees(pair.offset_s)):
            return None
        return Relation(pair.offset_s, "rig")

    def best(self) -> Relation | None:
        by_arrival = None if self._arrival_offset_s is None else Relation(self._arrival_offset_s, "arrival")
        return self.exact() or by_arrival

    def _disagrees(self, offset_s: float) -> bool:
        return self._arrival_offset_s is not None and abs(self._arrival_offset_s - offset_s) > DISAGREEMENT_S

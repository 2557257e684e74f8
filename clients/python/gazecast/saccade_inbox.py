"""Keeps the newest news of a saccade, and hands it over only while it is current. It also keeps how each one ended.

Durations here are read from `time.perf_counter`, since on Windows `time.monotonic` may move in steps of 16 ms.
"""

import time
from collections.abc import Callable, Mapping
from typing import Any

from .health import Health
from .lateness import BACKLOG, Lateness
from .messages import Label, Status, unpack
from .saccade import Saccade, Wanted, build_saccade
from .scenes import Moment

#: No later message replaces an end, so it stays news for long enough that a rig which looks once a frame sees it.
END_MAX_AGE_S = 0.1
#: A message from further in the future than this is on another clock, as after the game's has gone back.
MOST_AHEAD_S = 0.1
#: A rig that looked this recently was watching, and not between trials.
WATCHING_S = 0.05
#: Several minutes' worth.
MOST_ENDS = 1000

#: A saccade's run and its id.
Key = tuple[str, int]


class SaccadeInbox:
    def __init__(self, health: Health, max_age_s: float, clock: Callable[[], float] | None) -> None:
        self._health = health
        self._max_age_s = max_age_s
        self._clock = clock
        self._tile_px = 0.0
        self._drift_tiles = [0.0, 0.0]
        self._frame: Moment | None = None
        self._body: dict[str, Any] | None = None
        self._is_unread = False
        self._looked_s = time.perf_counter()
        #: The newest message came between these two moments.
        self._earliest_s = self._latest_s = self._looked_s
        self._ends: dict[Key, dict[str, Any]] = {}
        #: The last saccade that ended a wait, and the last that was counted as in time or as late.
        self._caught: Key | None = None
        self._judged: Key | None = None
        self._lateness = Lateness("saccades")

    def configure(self, described: Mapping[str, Any]) -> None:
        """Takes a reply to `describe`."""
        self._tile_px = described["geometry"]["tile_px"]

    def end_look(self, status: Status) -> None:
        """Ends a look at the sockets. `status` is the newest."""
        self._looked_s = time.perf_counter()
        if "drift" in status:
            self._drift_tiles = status["drift"]["offset_tiles"]

    def note_frame(self, t: float, trial: Label) -> None:
        self._frame = Moment(t, trial, time.perf_counter())

    def put_newest(self, packed: bytes) -> None:
        self._body = unpack(packed)
        self._earliest_s = self._looked_s
        self._latest_s = time.perf_counter()
        self._is_unread = True

    def keep_if_end(self, packed: bytes) -> None:
        body = unpack(packed)
        if body["phase"] == "flight":
            return
        self._ends[_key(body)] = body
        if len(self._ends) > MOST_ENDS:
            del self._ends[next(iter(self._ends))]

    def take_unread(self) -> Saccade | None:
        news = self._current() if self._is_unread else None
        if news:
            self._is_unread = False
        return news

    def catch(self, wanted: Wanted) -> Saccade | None:
        """The saccade in flight, if it is as wanted and has not been caught before."""
        news = self._current()
        if news is None or news.phase != "flight" or (news.run, news.id) == self._caught:
            return None
        # An id names an object only within its trial.
        is_other_trial = self._frame is not None and news.trial != self._frame.trial
        if (wanted.is_aimed and is_other_trial) or not wanted.is_met_by(news):
            return None
        self._caught = (news.run, news.id)
        return news

    def end_of(self, saccade: Saccade) -> Saccade | None:
        if saccade.phase != "flight":
            return saccade
        body = self._ends.get((saccade.run, saccade.id))
        if body is None and self._body and self._body["phase"] != "flight":
            body = self._body if _key(self._body) == (saccade.run, saccade.id) else None
        if body is None:
            return None
        game_t = self._game_t() if self._body else body["t"]
        return self._build(body, max(0.0, game_t - body["t"]))

    def _current(self) -> Saccade | None:
        body = self._body
        if body is None or not self._health.is_present(body["run"]):
            return None
        is_flight = body["phase"] == "flight"
        # Its end has come on the other socket, and is about to on this one.
        if is_flight and _key(body) in self._ends:
            return None
        age_s = self._game_t() - body["t"]
        max_age_s = self._max_age_s if is_flight else max(self._max_age_s, END_MAX_AGE_S)

        cause = None
        if body["stale"]:
            cause = BACKLOG
        elif age_s < -MOST_AHEAD_S:
            cause = f"was {-age_s:.3f} s in the future, so its gaze is not on the clock of the frames"
        else:
            if self._clock is None:
                # A frame is sent some time after its `t`, so the clock that it gives runs behind.
                age_s = max(age_s, time.perf_counter() - self._latest_s)
            if age_s > max_age_s:
                cause = f"was {age_s:.3f} s old, and saccade_max_age_s is {self._max_age_s:g}"
        self._judge(body, cause)
        return None if cause else self._build(body, max(0.0, age_s))

    def _judge(self, body: Mapping[str, Any], cause: str | None) -> None:
        """Counts the saccades in a row that a watching rig could not have acted on."""
        is_flight = body["phase"] == "flight"
        is_watching = time.perf_counter() - self._earliest_s < WATCHING_S
        if is_flight and cause is None:
            self._lateness.clear()
        elif _key(body) != self._judged and (is_flight or is_watching):
            self._lateness.count(cause or "was over before it was heard of; forward gaze at once")
        self._judged = _key(body)

    def _game_t(self) -> float:
        if self._clock:
            return float(self._clock())
        assert self._body
        # With no frames of its own, a client knows only the earliest that the newest message can have come.
        known = self._frame or Moment(self._body["t"], "", self._earliest_s)
        return known.game_t_at(time.perf_counter())

    def _build(self, body: Mapping[str, Any], age_s: float) -> Saccade:
        drift_px = [tiles * self._tile_px for tiles in self._drift_tiles]
        return build_saccade(body, age_s, drift_px)


def _key(body: Mapping[str, Any]) -> Key:
    return body["run"], body["id"]

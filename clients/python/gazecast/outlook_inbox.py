"""Keeps the newest outlook, and hands it over only while it is current.

An outlook is decoded only when the rig asks for one, so a rig that seldom asks pays little.
"""

import time
from collections.abc import Mapping
from typing import Any

from .health import Health
from .lateness import BACKLOG, Lateness
from .messages import unpack
from .outlook import Outlook, build_outlook
from .scenes import Moment


class OutlookInbox:
    def __init__(self, health: Health, max_age_s: float, described: Mapping[str, Any]) -> None:
        self._health = health
        self._max_age_s = max_age_s
        self.configure(described)
        self._packed: bytes | None = None
        self._body: dict[str, Any] | None = None
        #: The last `time.monotonic()` at which it had not come.
        self._earliest_s = 0.0
        self._is_unread = False
        #: The last frame that this client sent before a reset.
        self._forgotten_frame = 0
        self._lateness = Lateness("outlooks")

    def configure(self, described: Mapping[str, Any]) -> None:
        """Takes a reply to `describe`. A daemon that makes no outlooks does not give the screen's size."""
        self._screen_px = tuple(described["geometry"].get("size_px", ()))

    def put(self, packed: bytes, earliest_s: float) -> None:
        self._packed = packed
        self._earliest_s = earliest_s
        self._is_unread = True

    def forget(self, last_frame: int) -> None:
        """No outlook up to this frame holds any longer, though one may still be on its way."""
        self._packed = self._body = None
        self._forgotten_frame = last_frame

    def frame_seq(self) -> int:
        """The frame that the newest outlook answers, or -1."""
        body = self._newest()
        return body["frame_seq"] if body else -1

    def take_unread(self, newest_frame: Moment | None, origin: tuple[int, int] = (0, 0)) -> Outlook | None:
        return self.take(newest_frame, origin) if self._is_unread else None

    def take(self, newest_frame: Moment | None, origin: tuple[int, int] = (0, 0)) -> Outlook | None:
        """The newest outlook, if it is current. `newest_frame` is the last that this client sent."""
        body = self._newest()
        if body is None:
            return None
        is_first_look = self._is_unread
        self._is_unread = False
        # With no frames of its own, a client knows only the earliest that the outlook can have come.
        known = newest_frame or Moment(body["frame_t"], body["trial"], self._earliest_s)
        is_forgotten = newest_frame is not None and body["frame_seq"] <= self._forgotten_frame
        if is_forgotten or body["trial"] != known.trial or body["frame_t"] > known.game_t:
            return None

        age_s = known.game_t_at(time.monotonic()) - body["frame_t"]
        if body["stale"] or age_s > self._max_age_s:
            if is_first_look:
                too_old = f"was {age_s:.3f} s old, and outlook_max_age_s is {self._max_age_s:g}"
                self._lateness.count(BACKLOG if body["stale"] else too_old)
            return None
        self._lateness.clear()
        return build_outlook(body, age_s, self._screen_px, origin)

    def _newest(self) -> dict[str, Any] | None:
        """None for one from an earlier run, and until it is known which run is the present one."""
        if self._packed is not None:
            self._body = unpack(self._packed)
            self._packed = None
        return self._body if self._body and self._health.is_present(self._body["run"]) else None

"""Picks out the `focus` that answers the last trial sent.

The daemon answers trials in order, and repeats their `game` and `id`. Those need not be unique, so each
answer goes to the oldest trial that waits with the same two. A trial that the daemon refuses gets no
answer, and must not wait for another's.
"""

import math
from typing import Any, NamedTuple

from .messages import Focus, Label

#: A trial is answered within 50 ms. One that has waited through this many `status` messages never will be.
PATIENCE_STATUSES = 3


class _Waiting(NamedTuple):
    game: Label
    id: Label | None
    #: That of the newest `status` when it was sent, if this connection had brought one.
    status_seq: int | None


class Answers:
    def __init__(self, features: int) -> None:
        #: The answer to the last trial or, for a client that has sent none, the newest to anyone's.
        self.focus: Focus | None = None
        #: How many the daemon's task has.
        self.features = features
        self._waiting: list[_Waiting] = []
        self._status_seq: int | None = None
        self._has_sent = False
        self._is_last_waiting = False

    def expect(self, trial: dict[str, Any], is_sent: bool) -> None:
        """Takes a trial as the daemon will decode it."""
        self.focus = None
        self._has_sent = True
        self._is_last_waiting = is_sent and not _is_refused(trial, self.features)
        if self._is_last_waiting:
            self._waiting.append(_Waiting(trial["game"], trial["id"], self._status_seq))

    def take(self, focus: Focus) -> None:
        if not self._has_sent:
            self.focus = focus
        for place, trial in enumerate(self._waiting):
            if (trial.game, trial.id) == (focus.game, focus.id):
                # Answers come in order, so the trials before this one will get none.
                del self._waiting[: place + 1]
                if self._is_last_waiting and not self._waiting:
                    self.focus = focus
                return

    def expire(self, status_seq: int) -> None:
        """Gives up on the trials that have waited too long."""
        self._status_seq = status_seq
        waiting = []
        for trial in self._waiting:
            sent_at_seq = status_seq if trial.status_seq is None else trial.status_seq
            if status_seq < sent_at_seq + PATIENCE_STATUSES:
                waiting.append(trial._replace(status_seq=sent_at_seq))
        self._waiting = waiting

    def forget(self) -> None:
        """No answer to a trial from before holds any longer."""
        self.focus = None
        self._is_last_waiting = False

    def reconnect(self) -> None:
        """Trials that were on their way have been lost."""
        self._waiting.clear()
        self._status_seq = None


def _is_refused(trial: dict[str, Any], features: int) -> bool:
    """Whether a trial is sure to be refused, by the protocol's rules."""
    chosen = trial["chosen"] or []
    areas = trial["areas"]
    looking = trial["looking"] or []
    if not isinstance(looking, list):
        looking = [looking]
    named_features = chosen + [area["feature"] for area in areas]

    if trial["id"] is None and (chosen or looking or areas):
        return True
    if any(feature not in range(1, features + 1) for feature in named_features):
        return True
    if chosen and trial["rewarded"] not in (False, True):
        return True
    if looking:
        has_time_for_each = len(looking) == features and all(_is_seconds(value) for value in looking)
        # Looking is given as times or as areas, and never as both.
        return bool(areas) or not has_time_for_each
    if areas:
        has_span = _is_finite(trial["start"]) and _is_finite(trial["end"]) and trial["start"] <= trial["end"]
        has_rects = all(_is_rect(area["rect"]) for area in areas)
        return not (has_span and has_rects)
    return False


def _is_finite(value: Any) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _is_seconds(value: Any) -> bool:
    """None and NaN count as 0."""
    if value is None:
        return True
    if not isinstance(value, int | float):
        return False
    return not (value < 0 or math.isinf(value))


def _is_rect(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 4 and all(map(_is_finite, value))

"""Tells the rig when what it asked for keeps coming too late to be handed over."""

import time

from .complaints import REPEAT_S
from .health import log

#: A late one now and then is usual. This many in a row mean that the rig's trigger cannot fire.
LATE_IN_A_ROW = 10
BACKLOG = "had waited in a backlog at the daemon"


class Lateness:
    def __init__(self, plural: str) -> None:
        self._plural = plural
        self._in_a_row = 0
        self._warning_due_s = 0.0

    def clear(self) -> None:
        self._in_a_row = 0

    def count(self, cause: str) -> None:
        self._in_a_row += 1
        now = time.monotonic()
        if self._in_a_row < LATE_IN_A_ROW or now < self._warning_due_s:
            return
        self._warning_due_s = now + REPEAT_S
        log.warning("gazecast: withheld %d late %s in a row; the last %s", self._in_a_row, self._plural, cause)

"""Repeats the daemon's diagnosis in the rig's console: at once, and then steadily for as long as it stands."""

import re
import time

from .health import log
from .messages import Status

REPEAT_S = 30.0
REFUSALS_INTERVAL_S = 10.0
#: With no game message for this long, the task is between trials.
PAUSE_S = 1.0
GAME_SILENT = "the game socket has gone silent"
GAZE_SILENT = "the gaze socket has gone silent"
NUMBER = re.compile(r"[-+−]?\d+(\.\d+)?(e[-+]?\d+)?")


def faults(status: Status) -> list[str]:
    """Those that are not among its `warnings`."""
    found = []
    if status["engine_error"]:
        found.append(f"an engine has failed, and {status['engine']} is in use: {status['engine_error']}")
    if status["recording"] and status["recording"]["error"]:
        found.append(f"recording has failed: {status['recording']['error']}")
    return found


def _is_pause(warning: str, status: Status) -> bool:
    """Whether the warning says only that the task is resting. Gaze that stops during play is a fault."""
    is_game_silent = any(other.startswith(GAME_SILENT) for other in status["warnings"])
    since_last_game_message_s = status["inputs"]["game"]["age_s"] or 0
    is_resting = is_game_silent or since_last_game_message_s >= PAUSE_S
    return is_resting and warning.startswith((GAME_SILENT, GAZE_SILENT))


class Complaints:
    def __init__(self, status: Status) -> None:
        self._start(status)
        self._rejected = {name: counts["rejected"] for name, counts in status["inputs"].items()}
        # The warnings are about the time before this rig came, so they are told only if they last.
        self._tell(faults(status), status)

    def _start(self, status: Status) -> None:
        self.status = status
        #: When each kind of complaint that stands is next to be told.
        self._due: dict[str, float] = {}
        self._told_pauses: set[str] = set()
        self._rejected = {}
        self._refusals_due = 0.0

    @property
    def standing(self) -> list[str]:
        return self.status["warnings"] + faults(self.status)

    def review(self, status: Status) -> None:
        if status["run"] != self.status["run"]:
            self._start(status)
        # A reply may have overtaken a published status.
        if status["seq"] >= self.status["seq"]:
            self.status = status
            self._tell(self.standing, status)
            self._tell_refusals(status)

    def _tell(self, complaints: list[str], status: Status) -> None:
        now = time.monotonic()
        due = {}
        for complaint in complaints:
            # A complaint's figures change from second to second.
            kind = NUMBER.sub("#", complaint)
            is_pause = _is_pause(complaint, status)
            # An input falls silent between any two trials, so after the first time only a long pause is news.
            is_familiar = is_pause and kind in self._told_pauses
            first_due = now + REPEAT_S if is_familiar else now
            due[kind] = self._due.get(kind, first_due)
            if now >= due[kind]:
                log.warning("gazecast: %s", complaint)
                due[kind] = now + REPEAT_S
            if is_pause:
                self._told_pauses.add(kind)
        self._due = due

    def _tell_refusals(self, status: Status) -> None:
        now = time.monotonic()
        if now < self._refusals_due:
            return
        for name, counts in status["inputs"].items():
            refused = counts["rejected"] - self._rejected.get(name, 0)
            if refused > 0:
                log.warning("gazecast: refused %d on the %s socket: %s", refused, name, counts["last_error"])
                self._rejected[name] = counts["rejected"]
                self._refusals_due = now + REFUSALS_INTERVAL_S

"""Follows the daemon's life and its complaints, and logs each change."""

import logging
import re
import time

from .messages import Status

#: The daemon publishes its status every second.
SILENCE_S = 3.0
COMPLAINT_INTERVAL_S = 10.0

log = logging.getLogger("gazecast")


class Health:
    def __init__(self, status: Status) -> None:
        self.run, self.restarts, self.is_alive = status["run"], 0, True
        self._past_runs: set[str] = set()
        self._heard = time.monotonic()
        self._rejected = {name: counts["rejected"] for name, counts in status["inputs"].items()}
        self._told: set[str] = set()
        self._complained = -COMPLAINT_INTERVAL_S

    def hear(self, run: str) -> None:
        """Takes the `run` of any message. One from an earlier run may still have been in a queue."""
        if run in self._past_runs:
            return
        self._heard = time.monotonic()
        if run != self.run:
            self._past_runs.add(self.run)
            self.run, self.restarts, self._rejected, self._told = run, self.restarts + 1, {}, set()
            log.warning("gazecast has restarted: its filter and drift start afresh")

    def review(self, status: Status) -> None:
        self.hear(status["run"])
        if status["run"] != self.run or self._heard - self._complained < COMPLAINT_INTERVAL_S:
            return
        complaints = list(status["warnings"])
        if status["recording"] and status["recording"]["error"]:
            complaints.append(f"recording has failed: {status['recording']['error']}")
        # Each kind is told once, since an input falls silent at every pause in the task.
        kinds = {re.sub(r"-?\d+", "", complaint): complaint for complaint in complaints}
        news = [complaint for kind, complaint in kinds.items() if kind not in self._told]
        for name, counts in status["inputs"].items():
            if (refused := counts["rejected"] - self._rejected.get(name, 0)) > 0:
                news.append(f"refused {refused} on the {name} socket: {counts['last_error']}")
            self._rejected[name] = counts["rejected"]
        self._told.update(kinds)
        for complaint in news:
            self._complained = self._heard
            log.warning("gazecast: %s", complaint)

    def judge(self, is_connected: bool) -> None:
        was_alive, self.is_alive = self.is_alive, is_connected and time.monotonic() - self._heard < SILENCE_S
        if was_alive != self.is_alive:
            log.warning("gazecast is back" if self.is_alive else "gazecast has stopped answering: no predictions")

"""Follows the daemon's life, and logs each change.

A client reads only when the rig calls it, so a message shows no more than that the daemon was alive at
some moment since the look before. Where that leaves it open, the daemon is asked.
"""

import logging
import time

#: The daemon publishes its status every second.
SILENCE_S = 3.0
#: How long the daemon has to answer, when it is asked whether it is there.
PROBE_S = 0.5
NO_ANSWER = "gazecast has stopped answering: no predictions"

log = logging.getLogger("gazecast")


class Health:
    def __init__(self, run: str) -> None:
        self.run = run
        self.is_alive = True
        #: False while `is_alive` or `run` waits on an answer.
        self.is_settled = True
        self._runs = {run}
        #: The run from before a connection was made anew, until a reply says which daemon is there now.
        self._doubted_run: str | None = None
        #: When the sockets were last read.
        self._looked_s = time.monotonic()
        #: The earliest that the newest message can have come.
        self._heard_s = self._looked_s
        #: When the daemon was asked whether it is there, if it has not answered since.
        self._probed_s: float | None = None

    @property
    def restarts(self) -> int:
        return len(self._runs) - 1

    def is_present(self, run: str) -> bool:
        return run == self.run and run != self._doubted_run

    def reconnect(self) -> None:
        self._doubted_run = self._doubted_run or self.run
        self._probed_s = None

    def hear(self, run: str) -> None:
        """Takes the `run` of a published message. One from an earlier run may still have been in a queue."""
        if run not in self._runs:
            self._runs.add(run)
            self.run = run
            log.warning("gazecast has restarted: its filter and drift start afresh")
        if run == self.run:
            self._heard_s = self._looked_s
            self._probed_s = None

    def hear_reply(self, run: str | None) -> None:
        """Replies come in order, so one that names a run settles which is the present one."""
        if run is not None:
            self.hear(run)
            self.run = run
            self._doubted_run = None
        self.hear(self.run)

    def judge(self, is_connected: bool) -> bool:
        """Ends a look at the sockets. Says whether the daemon is to be asked for its status now."""
        now = time.monotonic()
        self._looked_s = now
        silence_s = now - self._heard_s
        is_silent = silence_s >= SILENCE_S
        is_doubted = self._doubted_run is not None

        # Asking early lets a rig that looks every frame know at 3 s, with no wait.
        is_nearly_silent = silence_s >= SILENCE_S - PROBE_S
        must_ask = is_connected and self._probed_s is None and (is_doubted or is_nearly_silent)
        if must_ask:
            self._probed_s = now

        may_answer = is_connected and self._probed_s is not None and now - self._probed_s < PROBE_S
        needs_answer = is_doubted or is_silent
        self.is_settled = not (needs_answer and may_answer)
        is_alive = is_connected and not is_silent
        if self.is_settled and is_alive != self.is_alive:
            self.is_alive = is_alive
            log.warning("gazecast is back" if is_alive else NO_ANSWER)
        return must_ask

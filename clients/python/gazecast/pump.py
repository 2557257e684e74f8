"""Calls a function over and over, as soon as the operating system allows, on a thread of its own."""

import sys
import threading
import time
from collections.abc import Callable

from .health import log

#: The rest between two looks at a tracker. On Windows before Python 3.11 any sleep may last 16 ms, so it only yields.
SHORT_PAUSE_S = 0.0 if sys.platform == "win32" and sys.version_info < (3, 11) else 0.0001
#: How long a busy thread keeps the GIL from one that wants it. Python's own 5 ms would be paid at each of its turns.
SWITCH_INTERVAL_S = 0.0002


class Pump:
    def __init__(self, turn: Callable[[], object]) -> None:
        #: What ended the thread, if anything has.
        self.failure: Exception | None = None
        self._turn = turn
        self._must_stop = False
        self._switch_interval_s = sys.getswitchinterval()
        sys.setswitchinterval(min(self._switch_interval_s, SWITCH_INTERVAL_S))
        self._thread = threading.Thread(target=self._run, name="gazecast-gaze", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._must_stop = True
        self._thread.join()
        sys.setswitchinterval(self._switch_interval_s)

    def _run(self) -> None:
        try:
            while not self._must_stop:
                self._turn()
                time.sleep(SHORT_PAUSE_S)
        except Exception as error:
            log.warning("gazecast: gaze is no longer being forwarded: %r", error)
            self.failure = error

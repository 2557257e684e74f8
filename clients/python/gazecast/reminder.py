"""A warning that is given at once, and then steadily for as long as its cause stands."""

import math
import time

from .complaints import REPEAT_S
from .health import log


class Reminder:
    def __init__(self) -> None:
        self._due_s = -math.inf

    def warn(self, text: str) -> None:
        if time.monotonic() >= self._due_s:
            self._due_s = time.monotonic() + REPEAT_S
            log.warning("gazecast: %s", text)

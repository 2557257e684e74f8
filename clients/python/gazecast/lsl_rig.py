"""The task's side of Lab Streaming Layer: a stream of its clock."""

import threading
from collections.abc import Callable
from typing import Any

from .health import log
from .lsl_clock import read_together
from .lsl_streams import load_pylsl, open_outlet

PAIR_INTERVAL_S = 0.1


class LslRig:
    """Publishes the game's clock as the LSL stream `<name>-clock`.

    `clock` reads the clock of the frames' `t`, in seconds. A thread calls it too, ten times a second.
    `name` is the one that `gazecast-lsl` has. It sends the daemon nothing, so gaze may come from any bridge.
    """

    def __init__(self, clock: Callable[[], float], *, name: str = "gazecast") -> None:
        self._clock = clock
        self._lsl_clock = load_pylsl().local_clock
        # A clock that cannot be read must fail here, and not in the thread.
        read_together(clock, self._lsl_clock)
        self._must_stop = threading.Event()
        outlet = open_outlet(f"{name}-clock", "Clock", "game_t", "double64")
        self._thread = threading.Thread(target=self._publish_clock, args=[outlet], name="gazecast-clock", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Ends the stream."""
        self._must_stop.set()
        self._thread.join()

    def __enter__(self) -> "LslRig":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _publish_clock(self, outlet: Any) -> None:
        try:
            while not self._must_stop.wait(PAIR_INTERVAL_S):
                pair = read_together(self._clock, self._lsl_clock)
                outlet.push_sample([pair.game_t], pair.lsl_t)
        except Exception as error:
            log.warning("gazecast: the game's clock is no longer being published: %r", error)

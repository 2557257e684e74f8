"""The task's side of Lab Streaming Layer: streams of its clock and of its events."""

import threading
from collections.abc import Callable
from typing import Any

from . import messages
from .client import Client
from .health import log
from .lsl_clock import read_together
from .lsl_streams import MarkerOutlets, load_pylsl, open_outlet

PAIR_INTERVAL_S = 0.1


class LslRig:
    """Publishes the game's clock as the LSL stream `<name>-clock`, and the client's events as `<name>-events`.

    `clock` reads the clock of the frames' `t`, in seconds. A thread calls it too, ten times a second.
    `name` is the one that `gazecast-lsl` has. It sends the daemon nothing, so gaze may come from any bridge.
    """

    def __init__(self, client: Client, clock: Callable[[], float], *, name: str = "gazecast") -> None:
        self._client = client
        self._clock = clock
        self._lsl_clock = load_pylsl().local_clock
        # A clock that cannot be read must fail here, and not in the thread.
        read_together(clock, self._lsl_clock)
        self._events = MarkerOutlets(f"{name}-events")
        self._must_stop = threading.Event()
        outlet = open_outlet(f"{name}-clock", "Clock", "game_t", "double64")
        self._thread = threading.Thread(target=self._publish_clock, args=[outlet], name="gazecast-clock", daemon=True)
        self._thread.start()
        client.on_event = self._mirror

    def close(self) -> None:
        """Ends the streams."""
        if not self._must_stop.is_set():
            self._must_stop.set()
            self._thread.join()
            self._client.on_event = None
            del self._events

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

    def _mirror(self, event: dict[str, Any]) -> None:
        # As the daemon decodes it, so that arrays are lists.
        event = messages.unpack(messages.pack(event))
        lsl_t = event["t"] + read_together(self._clock, self._lsl_clock).offset_s
        self._events.push(str(event["label"]), {"game_t": event["t"], "clock": "rig", **event}, lsl_t)

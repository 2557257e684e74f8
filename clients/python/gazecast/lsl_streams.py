"""Lab Streaming Layer's streams: finding one and following it through restarts, and publishing markers."""

import json
import socket
import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .control import GazecastError
from .health import log
from .reminder import Reminder

#: How long each search listens. It is always waited out, so that a second stream of the same sort is noticed.
SEARCH_S = 1.0
CONNECT_S = 5.0
PULL_S = 0.1
#: A stream that is silent for this long is searched for, since a computer that vanishes closes no connection.
SILENCE_S = 5.0
#: The daemon keeps 30 s of gaze.
BUFFER_S = 30

Floats = NDArray[np.float64]
#: Takes rows of samples, their stamps, and the seconds to add to those for this computer's LSL clock.
Taker = Callable[[Floats, Floats, float], None]


class StreamRefused(GazecastError):
    """A stream cannot be read without guessing."""


def load_pylsl() -> Any:
    try:
        import pylsl
    except ImportError as error:
        raise GazecastError("Lab Streaming Layer needs pylsl: pip install 'gazecast[lsl]'") from error
    except RuntimeError as error:
        raise GazecastError(f"pylsl cannot load its library, liblsl: {error}") from error
    return pylsl


def open_outlet(name: str, kind: str, label: str, channel_format: str) -> Any:
    """A stream of one channel. Its source id lets a recorder take it up again after a restart."""
    pylsl = load_pylsl()
    info = pylsl.StreamInfo(name, kind, 1, pylsl.IRREGULAR_RATE, channel_format, f"{name}@{socket.gethostname()}")
    info.set_channel_labels([label])
    return pylsl.StreamOutlet(info)


class MarkerOutlets:
    """Two streams with the same stamps: a bare label, for programs that match text, and the details as JSON."""

    def __init__(self, name: str) -> None:
        self._labels = open_outlet(name, "Markers", "label", "string")
        self._details = open_outlet(f"{name}-details", "Markers", "json", "string")

    def push(self, label: str, details: Mapping[str, Any], lsl_t: float) -> None:
        self._labels.push_sample([label], lsl_t)
        self._details.push_sample([json.dumps({"label": label, **details}, default=repr)], lsl_t)


class Follower(threading.Thread):
    """Reads the one stream that has the properties in `wanted`, and finds it again whenever it restarts.

    `begin` is given each new stream's description, and returns what takes its samples.
    """

    def __init__(
        self, wanted: Mapping[str, str], begin: Callable[[Any], Taker], *, is_needed: bool, dejitter: bool = False
    ) -> None:
        super().__init__(name="gazecast-lsl", daemon=True)
        #: What ended the thread, if anything has.
        self.failure: Exception | None = None
        self.on_lost: Callable[[], None] = lambda: None
        self._pylsl = load_pylsl()
        self._wanted = wanted
        self._begin = begin
        self._is_needed = is_needed
        self._flags = self._pylsl.proc_dejitter if dejitter else self._pylsl.proc_none
        self._must_stop = threading.Event()
        self._has_begun = False
        self._absence = Reminder()
        self._refusal = Reminder()

    def stop(self) -> None:
        self._must_stop.set()

    def run(self) -> None:
        try:
            while not self._must_stop.is_set():
                self._find_and_read()
        except Exception as error:
            self.failure = error

    def _find_and_read(self) -> None:
        try:
            if (found := self._find()) is not None:
                self._read(found)
        except (self._pylsl.util.LostError, self._pylsl.util.TimeoutError):
            self.on_lost()
            log.warning("gazecast: lost the LSL stream with %s; looking for it again", self._sought())
        except StreamRefused as refusal:
            # In the middle of a session, the bridge's other work must go on.
            if not self._has_begun:
                raise
            self._refusal.warn(str(refusal))

    def _sought(self) -> str:
        return " and ".join(f"{key} {value!r}" for key, value in self._wanted.items())

    def _find(self) -> Any:
        streams = self._pylsl.resolve_streams(SEARCH_S)
        matches = [stream for stream in streams if self._is_wanted(stream)]
        if len(matches) > 1:
            raise StreamRefused(f"{len(matches)} LSL streams have {self._sought()}: {_listed(matches)}. Name one")
        if not matches and self._is_needed:
            self._absence.warn(f"waiting for an LSL stream with {self._sought()}; found: {_listed(streams)}")
        return matches[0] if matches else None

    def _is_wanted(self, stream: Any) -> bool:
        # Programs differ in the case of a type, as in "Gaze" and "gaze".
        return all(getattr(stream, key)().casefold() == value.casefold() for key, value in self._wanted.items())

    def _read(self, found: Any) -> None:
        # LSL's own recovery would keep the old description, though a restarted stream may have other channels.
        inlet = self._pylsl.StreamInlet(found, max_buflen=BUFFER_S, recover=False, processing_flags=self._flags)
        if found.channel_format() == self._pylsl.cf_string:
            raise StreamRefused(f"the LSL stream {found.name()!r} holds text, not numbers")
        take = self._begin(inlet.info(CONNECT_S))
        self._has_begun = True
        # The first estimate takes a while. Later ones are made in the background.
        inlet.time_correction(CONNECT_S)
        inlet.open_stream(CONNECT_S)
        log.info("reading %s", _listed([found]))
        heard_s = self._pylsl.local_clock()
        while not self._must_stop.is_set():
            first, first_stamp_s = inlet.pull_sample(PULL_S)
            if first is not None:
                rest, stamps_s = inlet.pull_chunk(0.0)
                rows = np.array([first, *rest], float)
                take(rows, np.array([first_stamp_s, *stamps_s]), inlet.time_correction(CONNECT_S))
                heard_s = self._pylsl.local_clock()
            elif self._pylsl.local_clock() - heard_s >= SILENCE_S:
                if not self._pylsl.resolve_byprop("uid", found.uid(), timeout=CONNECT_S):
                    raise self._pylsl.util.LostError
                heard_s = self._pylsl.local_clock()


def _listed(streams: list[Any]) -> str:
    described = (f"{s.name()!r} (type {s.type()!r}, source id {s.source_id()!r}, on {s.hostname()})" for s in streams)
    return ", ".join(sorted(described)) or "none"

"""Makes `gaze` messages, and sends them from a thread other than the client's."""

import weakref
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import zmq
from numpy.typing import ArrayLike

from .sockets import Link, Outlet, close

#: Longer runs of gaze are split, to stay well within the daemon's limits.
GAZE_BATCH = 4096

GazeClock = Literal["tracker", "game"]


def gaze_bodies(
    t: ArrayLike, x: ArrayLike, y: ArrayLike, pupil: ArrayLike | None, clock: GazeClock, seqs: Iterator[int]
) -> Iterator[dict[str, Any]]:
    given = {"t": t, "x": x, "y": y}
    if pupil is not None:
        given["pupil"] = pupil
    columns = {name: np.asarray(values, float).ravel() for name, values in given.items()}
    count = len(columns["t"])
    if any(len(values) != count for values in columns.values()):
        lengths = ", ".join(f"{name} has {len(values)}" for name, values in columns.items())
        raise ValueError(f"gaze needs as many of each, but {lengths}")
    for start in range(0, count, GAZE_BATCH):
        batch = {name: values[start : start + GAZE_BATCH] for name, values in columns.items()}
        yield {**batch, "seq": next(seqs), "clock": clock}


class GazeSender:
    """A connection for gaze alone, from `Client.gaze_sender`. Use it from one thread at a time."""

    def __init__(self, endpoint: str, deadline: float, seqs: Iterator[int]) -> None:
        #: How many messages could not be sent, because the daemon was absent or not reading.
        self.dropped = 0
        self._seqs = seqs
        context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        context.linger = 0
        socket = context.socket(zmq.XPUB)
        self._link = Link(socket)
        self._close = weakref.finalize(self, close, context, [self._link])
        try:
            self._outlet = Outlet(socket, self._link, "gaze", endpoint, deadline)
        except BaseException:
            self.close()
            raise
        self._poller = zmq.Poller()
        self._poller.register(socket, zmq.POLLIN)
        self._poller.register(self._link.socket, zmq.POLLIN)

    def send_gaze(
        self, t: ArrayLike, x: ArrayLike, y: ArrayLike, pupil: ArrayLike | None = None, *, clock: GazeClock = "tracker"
    ) -> None:
        """As `Client.send_gaze`."""
        # Each call into ZeroMQ gives up the GIL, and may wait to get it back, so there are as few as can be.
        if self._poller.poll(0):
            self._link.tend()
            self._outlet.tend()
        for body in gaze_bodies(t, x, y, pupil, clock, self._seqs):
            if not self._outlet.send("gaze", body):
                self.dropped += 1

    def close(self) -> None:
        """Gives what has been sent up to a second to leave."""
        self._close()

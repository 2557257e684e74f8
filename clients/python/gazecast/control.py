"""Requests to the daemon's control socket, and the client's errors."""

import time
from collections.abc import Callable
from typing import Any

import zmq

from .messages import pack, unpack


class GazecastError(Exception):
    """The base of this package's errors."""


class DaemonUnavailable(GazecastError, TimeoutError):
    """The daemon did not answer in time."""


class CommandRefused(GazecastError):
    """The daemon answered a command with an error."""


def milliseconds_until(deadline: float) -> int:
    """Rounded up, so that a poll never ends early."""
    left_s = deadline - time.monotonic()
    return max(0, int(left_s * 1000 + 0.999))


class Control:
    """Numbers each request, so that a late reply is never taken for the next one's."""

    def __init__(self, socket: zmq.Socket[bytes], endpoint: str) -> None:
        self.socket = socket
        self.endpoint = endpoint
        self._requests = 0
        #: Is shown every reply, also those to commands that were posted or that timed out.
        self.on_reply: Callable[[dict[str, Any]], None] = lambda reply: None

    def post(self, cmd: str, **keys: Any) -> bool:
        """Sends a command without waiting, and says whether it could."""
        self._requests += 1
        body = pack({"cmd": cmd, **keys})
        try:
            # The daemon sends back whatever comes before the empty frame.
            self.socket.send_multipart([self._newest_number(), b"", body], zmq.DONTWAIT)
        except zmq.Again:
            return False
        return True

    def _newest_number(self) -> bytes:
        return str(self._requests).encode()

    def tend(self) -> None:
        """Takes the replies that are waiting."""
        while self.socket.poll(0):
            *_, body = self.socket.recv_multipart()
            self.on_reply(unpack(body))

    def ask(self, cmd: str, deadline: float, /, **keys: Any) -> dict[str, Any]:
        """Sends a command, and waits for its reply until `time.monotonic()` reaches `deadline`."""
        if self.post(cmd, **keys):
            while self.socket.poll(milliseconds_until(deadline)):
                number, *_, body = self.socket.recv_multipart()
                reply: dict[str, Any] = unpack(body)
                self.on_reply(reply.copy())
                if number == self._newest_number():
                    if not reply.pop("ok"):
                        raise CommandRefused(f"{cmd}: {reply['error']}")
                    return reply
        # Discards the request if it has not left, or a daemon that starts later would obey it.
        self.socket.disconnect(self.endpoint)
        self.socket.connect(self.endpoint)
        raise DaemonUnavailable(f"no answer to {cmd} from {self.endpoint}; is `gazecast serve` running there?")

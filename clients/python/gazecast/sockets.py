"""The client's sockets: how each is opened, and how it is known to be connected."""

from collections.abc import Iterator
from typing import Any

import zmq
from zmq.utils.monitor import recv_monitor_message

from .control import DaemonUnavailable, GazecastError, milliseconds_until
from .messages import pack

#: How long a closing socket may take to send what it holds.
LINGER_MS = 1000
#: A ZeroMQ socket otherwise waits up to 200 ms before it looks for a restarted daemon.
RECONNECT_MS = 20
KEEPALIVE_IDLE_S = 5
KEEPALIVE_INTERVAL_S = 1
#: How a subscription starts. Any other message to a publisher ends one.
SUBSCRIBE = b"\x01"


def locate(name: str, bound: str, control: str) -> str:
    """Where to reach a socket that the daemon describes as `bound`."""
    if bound.startswith(">"):
        raise GazecastError(
            f"the daemon connects its {name} socket to {bound[1:]}, and this client needs it bound; "
            f"to do without it, pass endpoints={{{name!r}: None}}"
        )
    host, _, port = bound.rpartition(":")
    if host not in ("tcp://0.0.0.0", "tcp://[::]"):
        return bound
    # It listens on every interface of its machine, which is the one that has the control socket.
    if control.startswith("tcp:"):
        control_host, _, _ = control.rpartition(":")
        return f"{control_host}:{port}"
    return f"tcp://127.0.0.1:{port}"


def connect(socket: zmq.Socket[bytes], endpoint: str) -> zmq.Socket[bytes]:
    socket.reconnect_ivl = RECONNECT_MS
    socket.ipv6 = "[" in endpoint
    # Keep-alives find a machine that has vanished.
    socket.tcp_keepalive = 1
    socket.tcp_keepalive_idle = KEEPALIVE_IDLE_S
    socket.tcp_keepalive_intvl = KEEPALIVE_INTERVAL_S
    try:
        socket.connect(endpoint)
    except zmq.ZMQError as error:
        raise GazecastError(f"{endpoint!r} is not an endpoint such as tcp://127.0.0.1:5558") from error
    return socket


def subscribe(socket: zmq.Socket[bytes], endpoint: str, topic: str, deadline: float) -> zmq.Socket[bytes]:
    """Returns once the connection is made. The subscription is the first thing sent on it."""
    socket.subscribe(topic + " ")
    with socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED) as monitor:
        connect(socket, endpoint)
        is_connected = monitor.poll(milliseconds_until(deadline))
        socket.disable_monitor()
    if not is_connected:
        raise DaemonUnavailable(f"cannot reach the daemon's publish socket at {endpoint}")
    return socket


def drain(socket: zmq.Socket[bytes]) -> Iterator[bytes]:
    """Every ZeroMQ frame that is waiting."""
    while socket.poll(0):
        yield socket.recv()


class Link:
    """Knows whether a socket is connected. Make it before the socket connects, and close it before the socket.

    ZeroMQ reports here as things happen. The socket itself learns of a loss only after it has been used again.
    """

    def __init__(self, watched: zmq.Socket[bytes]) -> None:
        self._watched = watched
        self.is_up = False
        address = f"inproc://link-{id(self)}"
        watched.monitor(address, zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED)
        self.socket = watched.context.socket(zmq.PAIR)
        # A full queue of reports would stop ZeroMQ's own thread.
        self.socket.rcvhwm = 0
        self.socket.connect(address)

    def tend(self) -> bool:
        """Says whether the connection has been made anew."""
        is_new = False
        while self.socket.poll(0):
            report = recv_monitor_message(self.socket)
            self.is_up = report["event"] == zmq.EVENT_HANDSHAKE_SUCCEEDED
            is_new = self.is_up
        return is_new

    def close(self) -> None:
        self._watched.disable_monitor()


class Outlet:
    """Publishes to one of the daemon's inputs, and knows whether the daemon is listening."""

    def __init__(self, socket: zmq.Socket[bytes], link: Link, name: str, endpoint: str, deadline: float) -> None:
        socket.linger = LINGER_MS
        # A message that finds the queue full must be counted as dropped, and not vanish.
        socket.xpub_nodrop = True
        # `tend` counts subscriptions, so it must be shown those that repeat.
        socket.xpub_verboser = True
        # Nothing is queued for an absent daemon, and a lost connection shows as a lost subscription.
        # This also discards unread messages at a disconnect, so the sockets that read must do without it.
        socket.immediate = True
        self.socket = connect(socket, endpoint)
        self._link = link
        self._subscriptions = 0
        #: What the daemon's count of this input reaches once it has taken all that was sent.
        self.expected = 0
        if not socket.poll(milliseconds_until(deadline)):
            raise DaemonUnavailable(f"cannot reach the daemon's {name} socket at {endpoint}")
        self.tend()

    @property
    def is_heard(self) -> bool:
        return self._link.is_up and self._subscriptions > 0

    def tend(self) -> bool:
        """Follows the daemon's subscription, and says whether it has been made anew."""
        # They are counted, since a dead daemon's may end after its successor's has begun.
        is_new = False
        for message in drain(self.socket):
            if message.startswith(SUBSCRIBE):
                self._subscriptions += 1
                self.expected = 0
                is_new = True
            else:
                self._subscriptions -= 1
        return is_new

    def send(self, topic: str, body: dict[str, Any]) -> bool:
        """Never blocks. Says whether the message is on its way."""
        message = topic.encode() + b" " + pack(body)
        if not self.is_heard:
            return False
        try:
            self.socket.send(message, zmq.DONTWAIT)
        except zmq.Again:
            return False
        self.expected += 1
        return True


def close(context: zmq.Context[zmq.Socket[bytes]], links: list[Link]) -> None:
    for link in links:
        link.close()
    context.destroy()

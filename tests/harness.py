"""Runs the real program, and talks to it with plain pyzmq."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import msgpack
import zmq

ROOT = Path(__file__).parents[1]
GAZECAST = os.environ["GAZECAST"]
SOCKETS = ("game", "gaze", "publish", "control")
PATIENCE_S = 30


def run(*arguments, **options):
    """The standard output of a command that must succeed."""
    done = subprocess.run([GAZECAST, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(*arguments, **options):
    """The message of a command that must fail cleanly."""
    done = subprocess.run([GAZECAST, *map(str, arguments)], capture_output=True, text=True, timeout=60, **options)
    assert done.returncode in (1, 2), (done.returncode, done.stderr)
    return done.stderr


def replay(*arguments, topic=None):
    messages = map(json.loads, run("replay", *arguments).splitlines())
    return [message for message in messages if topic in (None, message["topic"])]


def until(condition):
    """Waits for something to be true, and returns it."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


class Daemon:
    def __init__(self, log, *flags, endpoints=None, **options):
        self.log, self.context = log, zmq.Context()
        self.context.linger, self.context.rcvtimeo = 0, PATIENCE_S * 1000
        self.sockets = []
        given = [f"--{name}={(endpoints or {}).get(name, 'tcp://127.0.0.1:*')}" for name in SOCKETS]
        with log.open("w") as stderr:
            self.process = subprocess.Popen([GAZECAST, "serve", *given, *map(str, flags)], stderr=stderr, **options)
        until(lambda: re.search(r"control=\S+\n", log.read_text()) or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()
        self.endpoints = dict(re.findall(rf"({'|'.join(SOCKETS)})=(\S+)", log.read_text()))
        #: What points another command at this daemon.
        self.flags = [f"--{name}={endpoint}" for name, endpoint in self.endpoints.items()]
        self.control = self.connect(zmq.REQ, "control")

    def connect(self, kind, name, **options):
        socket = self.context.socket(kind)
        for option, value in options.items():
            setattr(socket, option, value)
        socket.connect(self.endpoints[name])
        self.sockets.append(socket)
        return socket

    def ask(self, cmd, **keys):
        self.control.send(msgpack.packb({"cmd": cmd, **keys}))
        return msgpack.unpackb(self.control.recv())

    def publisher(self, name):
        """A socket to `game` or `gaze` that the daemon is known to be listening to."""
        socket = self.connect(zmq.XPUB, name, sndhwm=0)
        socket.recv()
        return socket

    def subscriber(self, *topics):
        """A socket whose subscriptions are known to be in place. It also gets `status`."""
        socket = self.connect(zmq.SUB, "publish", rcvhwm=0)
        for topic in (*topics, "status"):
            socket.subscribe(topic)
        while receive(socket)[0] != "status":
            pass
        return socket

    def close(self):
        self.process.kill()
        self.process.wait()
        self.context.destroy()


def send(socket, topic, body):
    socket.send(topic.encode() + b" " + msgpack.packb(body))


def receive(socket):
    topic, body = socket.recv().split(b" ", 1)
    return topic.decode(), msgpack.unpackb(body)

"""A rig's connection to the daemon."""

import os
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import TracebackType
from typing import Any, Literal, cast

import numpy as np
import zmq
from numpy.typing import ArrayLike, NDArray

from . import messages
from .answers import Answers
from .complaints import Complaints
from .control import Control, DaemonUnavailable, GazecastError, milliseconds_until
from .health import NO_ANSWER, Health, log
from .messages import (
    Attention,
    Belief,
    Drift,
    DriftMode,
    Focus,
    FruitKind,
    GhostMode,
    Label,
    Outcome,
    Phase,
    Status,
    Tile,
)
from .sockets import Link, Outlet, close, connect, drain, locate, subscribe

DEFAULT_CONTROL = "tcp://127.0.0.1:5558"
#: Longer runs of gaze are split, to stay well within the daemon's limits.
GAZE_BATCH = 4096
MOST_OUTCOMES = 10_000
#: Ends a wait for the daemon's health, should its connections keep coming and going.
SETTLE_S = 2.0


class Client:
    """Connects to a daemon, and returns once it is listening and its predictions will arrive.

    `control` is the daemon's control socket: by default `$GAZECAST_CONTROL`, or else port 5558 of this
    machine. The daemon says where its other sockets are. `endpoints` overrides that for "game", "gaze"
    or "publish", and None leaves one unused. `origin` is what the rig calls the maze's top left tile.
    `timeout` is the seconds to wait for the daemon, here and in each command.

    Sending and `latest` never block, and never raise because of the daemon. Use a client from one thread.
    """

    def __init__(
        self,
        control: str | None = None,
        *,
        origin: tuple[int, int] = (0, 0),
        timeout: float = 10.0,
        endpoints: Mapping[Literal["game", "gaze", "publish"], str | None] | None = None,
    ) -> None:
        self.origin, self.timeout = origin, timeout
        #: How many messages could not be sent, because the daemon was absent or not reading.
        self.dropped = 0
        self._frame_seq = self._gaze_seq = 0
        #: The newest frame's time and trial, and when it was sent.
        self._frame: tuple[float, Label, float] | None = None
        #: The newest prediction, and the last moment at which it had not come.
        self._attention: tuple[dict[str, Any], float] | None = None
        self._is_unread = False
        self._outcomes: deque[Outcome] = deque(maxlen=MOST_OUTCOMES)
        self._mazes: dict[str, list[str]] = {}
        self._must_greet = False
        #: What a restarted daemon is to be told of the drift, and the run that has been told.
        self._drift: dict[str, Any] = {}
        self._drift_run = ""
        self._replies: deque[dict[str, Any]] = deque()
        self._links: list[Link] = []
        self._context = zmq.Context()
        self._context.linger = 0
        # The links must close first, also where the rig never calls `close`.
        self._close = weakref.finalize(self, close, self._context, self._links)
        try:
            self._shake_hands(control or os.environ.get("GAZECAST_CONTROL") or DEFAULT_CONTROL, endpoints or {})
        except BaseException:
            self.close()
            raise

    def _shake_hands(self, control: str, given: Mapping[Any, str | None]) -> None:
        deadline, socket = time.monotonic() + self.timeout, self._context.socket
        dealer = socket(zmq.DEALER)
        self._links.append(Link(dealer))
        self._control = Control(connect(dealer, control), control)
        described = self._control.ask("describe", deadline)
        if described["v"] != messages.VERSION:
            raise GazecastError(f"the daemon speaks protocol {described['v']}, and this client {messages.VERSION}")
        game, gaze, publish = (
            given[name] if name in given else locate(name, described["config"]["sockets"][name], control)
            for name in ("game", "gaze", "publish")
        )
        self._topics: dict[str, zmq.Socket[bytes]] = {}
        for topic in ("attention", "focus", "outcome", "status") if publish else ():
            subscriber = socket(zmq.SUB)
            # Conflation keeps one message a socket, so each topic has its own.
            subscriber.conflate = topic in ("attention", "status")
            if topic == "focus":
                # A full queue would lose the newest.
                subscriber.rcvhwm = 0
            self._topics[topic] = subscribe(subscriber, str(publish), topic, deadline)
        self._outlets: dict[str, Outlet] = {}
        for name, endpoint in (("game", game), ("gaze", gaze)):
            if endpoint:
                publisher = socket(zmq.XPUB)
                self._links.append(Link(publisher))
                self._outlets[name] = Outlet(publisher, self._links[-1], name, endpoint, deadline)
        status = cast(Status, self._control.ask("status", deadline))
        for name, outlet in self._outlets.items():
            outlet.expected = status["inputs"][name]["received"]
        for link in self._links:
            link.tend()
        self._health = Health(status["run"])
        self._complaints = Complaints(status)
        self._answers = Answers(described["config"]["task"]["features"])
        self._looked = time.monotonic()
        self._control.on_reply = self._replies.append
        self._poller = zmq.Poller()
        senders = [self._control.socket, *(outlet.socket for outlet in self._outlets.values())]
        for watched in (*senders, *self._topics.values(), *(link.socket for link in self._links)):
            self._poller.register(watched, zmq.POLLIN)

    def close(self) -> None:
        """Gives what has been sent up to a second to leave."""
        self._close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def send_frame(
        self,
        t: float,
        trial: Label,
        pacman: Tile,
        *,
        ghosts: Iterable[tuple[Tile, GhostMode] | None] = (),
        pellets: Iterable[Tile] | NDArray[Any] = (),
        energizers: Iterable[Tile] | NDArray[Any] = (),
        fruit: tuple[Tile, FruitKind] | None = None,
        game: Label | None = None,
        phase: Phase = "playing",
        juice: float | None = None,
        maze: str | None = None,
        tag: Any = None,
    ) -> int:
        """Sends the state that reached the screen at `t` seconds, and returns the frame's number."""
        body = {
            "seq": self._frame_seq + 1,
            "t": t,
            "trial": trial,
            "pacman": self._tile(pacman),
            "ghosts": [ghost and {"tile": self._tile(ghost[0]), "mode": ghost[1]} for ghost in ghosts],
            "pellets": self._tiles(pellets),
            "energizers": self._tiles(energizers),
            "fruit": fruit and {"tile": self._tile(fruit[0]), "kind": fruit[1]},
            "game": game,
            "phase": phase,
            "juice": juice,
            "maze": maze,
            "tag": tag,
        }
        self._send("game", "frame", body)
        self._frame_seq, self._frame = self._frame_seq + 1, (t, trial, time.monotonic())
        return self._frame_seq

    def send_gaze(
        self,
        t: ArrayLike,
        x: ArrayLike,
        y: ArrayLike,
        pupil: ArrayLike | None = None,
        *,
        clock: Literal["tracker", "game"] = "tracker",
    ) -> None:
        """Sends one sample or many: seconds, and pixels from the screen's top left. NaN is lost gaze."""
        given = {"t": t, "x": x, "y": y} | ({} if pupil is None else {"pupil": pupil})
        columns = {name: np.asarray(values, float).ravel() for name, values in given.items()}
        if len({len(values) for values in columns.values()}) > 1:
            lengths = ", ".join(f"{name} has {len(values)}" for name, values in columns.items())
            raise ValueError(f"gaze needs as many of each, but {lengths}")
        for start in range(0, len(columns["t"]), GAZE_BATCH):
            self._gaze_seq += 1
            batch = {name: values[start : start + GAZE_BATCH] for name, values in columns.items()}
            self._send("gaze", "gaze", {**batch, "seq": self._gaze_seq, "clock": clock})

    def send_sync(self, game_t: float, tracker_t: float) -> None:
        """Sends the two clocks, read together, in seconds."""
        self._send("game", "sync", {"game_t": game_t, "tracker_t": tracker_t})

    def send_event(
        self,
        t: float,
        label: str,
        *,
        attention: Attention | None = None,
        data: Any = None,
        exclude: tuple[float, float] | None = None,
    ) -> None:
        """Records what the rig did, and on which prediction. Gaze in the span `exclude` teaches nothing."""
        # A restarted daemon numbers its predictions afresh, and would credit the event to another.
        self._tend()
        seq = attention.seq if attention and self._health.is_present(attention.run) else None
        self._send("game", "event", {"t": t, "label": label, "attention_seq": seq, "data": data, "exclude": exclude})

    def send_trial(
        self,
        game: Label,
        id: Label | None = None,
        *,
        chosen: Iterable[int] | None = None,
        rewarded: bool = False,
        looking: ArrayLike | None = None,
        areas: Iterable[tuple[int, Sequence[float]]] = (),
        start: float | None = None,
        end: float | None = None,
    ) -> None:
        """Sends a trial of the feature-learning task or, with `game` alone, starts a game.

        Give `looking` (seconds on each feature), or `areas` (pairs of a feature and its rectangle in
        pixels) with `start` and `end`. The answer comes from `focus`.
        """
        body = {
            "game": game,
            "id": id,
            "chosen": None if chosen is None else list(chosen),
            "rewarded": rewarded,
            "looking": looking,
            "areas": [{"feature": feature, "rect": rect} for feature, rect in areas],
            "start": start,
            "end": end,
        }
        # A trial that cannot even be packed is not answered by the one before.
        self._answers.forget()
        is_sent = self._send("game", "trial", body)
        self._answers.expect(messages.unpack(messages.pack(body)), is_sent)

    def latest(self, timeout: float = 0.0) -> Attention | None:
        """The newest prediction, if one has come since the last was handed over. Older ones are skipped."""

        def has_news() -> bool:
            return self._is_unread and self._attention is not None and self._attention[0]["run"] == self._health.run

        return self._hand_over() if self._wait(has_news, timeout) else None

    def wait_for(self, frame: int, timeout: float = 0.005) -> Attention | None:
        """The prediction for the frame that `send_frame` numbered so.

        Most frames trigger none, and for those this returns None after the whole `timeout`.
        """

        def newest() -> int:
            return self._attention[0]["frame_seq"] if self._attention else -1

        self._wait(lambda: frame <= newest() <= self._frame_seq, timeout)
        return self._hand_over() if newest() == frame else None

    def outcomes(self, *, earlier_runs: bool = True) -> list[Outcome]:
        """Those that have come since the last call, oldest first.

        A restarted daemon numbers its predictions afresh, so match them by `run` as well as `attention_seq`.
        With `earlier_runs=False`, those from before a restart are left out, with a warning.
        """
        self._settle()
        kept = [outcome for outcome in self._outcomes if earlier_runs or outcome.run == self._health.run]
        if left_out := len(self._outcomes) - len(kept):
            log.warning("gazecast: left out %d outcomes from before the restart", left_out)
        self._outcomes.clear()
        return kept

    def focus(self, timeout: float = 0.0) -> Focus | None:
        """The answer to the last `send_trial`. None if that has none, or if the filter has since started afresh."""

        def is_answered() -> bool:
            return self._answers.focus is not None and self._health.is_present(self._answers.focus.run)

        self._settle()
        return self._answers.focus if self._wait(is_answered, timeout) else None

    @property
    def alive(self) -> bool:
        """False once the daemon has closed its connections or been silent for 3 s, until it is back.

        The first look after a pause or a restart asks the daemon, and waits up to 0.5 s for its answer.
        """
        self._settle()
        return self._health.is_alive

    @property
    def warnings(self) -> list[str]:
        """What is wrong now: the daemon's warnings, a failed engine or recording, or that it does not answer."""
        return self._complaints.standing if self.alive else [NO_ANSWER]

    @property
    def run(self) -> str:
        """The daemon's name for its present run."""
        self._settle()
        return self._health.run

    @property
    def restarts(self) -> int:
        """How often the daemon has been seen to restart."""
        self._settle()
        return self._health.restarts

    def command(self, cmd: str, **keys: Any) -> dict[str, Any]:
        """Sends any control command and waits for its reply. Raises `CommandRefused` or `DaemonUnavailable`."""
        self._tend()
        try:
            return self._control.ask(cmd, time.monotonic() + self.timeout, **keys)
        finally:
            self._tend()

    def status(self) -> Status:
        return cast(Status, self.command("status"))

    def describe(self) -> dict[str, Any]:
        """The daemon's mazes, geometry, features and config."""
        return self.command("describe")

    def flush(self) -> None:
        """Waits until the daemon has taken as many messages as this client has sent."""
        deadline = time.monotonic() + self.timeout
        while True:
            taken = self.command("ping")["taken"]
            if all(taken[name] >= outlet.expected for name, outlet in self._outlets.items()):
                return
            if time.monotonic() > deadline:
                raise DaemonUnavailable("the daemon has not taken all that was sent")
            time.sleep(0.0005)

    def add_maze(self, name: str, rows: str | Iterable[str]) -> None:
        """Gives the daemon a maze for frames to name, now and after each restart."""
        rows = rows.split() if isinstance(rows, str) else list(rows)
        self.command("maze", name=name, rows=rows)
        self._mazes[name] = rows

    def reset(self) -> None:
        """Makes the daemon forget the junction history, the filter and the drift, as for a new subject."""
        self._command_in_order("reset")
        self._answers.forget()
        self._is_unread = False
        self._drift.pop("offset_tiles", None)

    def set_drift(
        self,
        mode: DriftMode | None = None,
        *,
        limit_tiles: float | None = None,
        offset_tiles: Sequence[float] | NDArray[Any] | None = None,
    ) -> Drift:
        """Changes what is given of the drift correction, and returns its state.

        The correction is never longer than `limit_tiles`. `offset_tiles` is a known drift, x then y, as measured
        minus true gaze. A restarted daemon is given the mode, the limit and a frozen offset again.
        """
        given = {"mode": mode, "limit_tiles": limit_tiles, "offset_tiles": offset_tiles}
        return self._command_drift({key: value for key, value in given.items() if value is not None})

    def anchor_drift(self, at_px: Sequence[float] | NDArray[Any], start: float, end: float) -> Drift:
        """Says that the player fixated a pixel from `start` to `end` in game time. Send that span's gaze first."""
        return self._command_drift({"anchor": {"at_px": at_px, "start": start, "end": end}})

    def _command_drift(self, keys: dict[str, Any]) -> Drift:
        drift: Drift = self._command_in_order("drift", **keys)["drift"]
        self._drift |= {key: keys[key] for key in ("mode", "limit_tiles") if key in keys}
        self._drift.pop("offset_tiles", None)
        if drift["mode"] == "frozen":
            self._drift["offset_tiles"] = list(drift["offset_tiles"])
        self._drift_run = self._health.run
        return drift

    def finish(self) -> None:
        """Says that play is over, so that every open prediction gets its outcome."""
        self._command_in_order("finish")

    def start_recording(self, name: str | None = None) -> str:
        """Records to a new file in the daemon's `recording.folder`, and returns its path."""
        return str(self._command_in_order("record", action="start", name=name)["path"])

    def stop_recording(self) -> str:
        return str(self._command_in_order("record", action="stop")["path"])

    def shutdown(self) -> None:
        self._command_in_order("shutdown")

    def _command_in_order(self, cmd: str, **keys: Any) -> dict[str, Any]:
        # Commands have their own socket, and could overtake frames.
        self.flush()
        return self.command(cmd, **keys)

    def _tile(self, tile: Tile) -> tuple[int, int]:
        x, y = tile.tolist() if isinstance(tile, np.ndarray) else tile
        return x - self.origin[0], y - self.origin[1]

    def _tiles(self, tiles: Iterable[Tile] | NDArray[Any]) -> list[tuple[int, int]]:
        left, top = self.origin
        return [(x - left, y - top) for x, y in (tiles.tolist() if isinstance(tiles, np.ndarray) else tiles)]

    def _send(self, name: str, topic: str, body: dict[str, Any]) -> bool:
        if name not in self._outlets:
            raise GazecastError(f"{topic} goes to the {name} socket, which `endpoints` left unused")
        self._tend()
        is_sent = self._outlets[name].send(topic, body)
        self.dropped += not is_sent
        return is_sent

    def _settle(self) -> None:
        """Waits, if it has to, until the daemon has said that it is there and which run it is."""
        self._wait(lambda: self._health.is_settled, SETTLE_S)

    def _wait(self, condition: Callable[[], bool], timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        self._tend()
        while not condition() and time.monotonic() < deadline:
            # In short turns, so that a prediction's arrival is timed closely and an endless wait is allowed.
            self._tend(milliseconds_until(min(deadline, time.monotonic() + 0.05)))
        return condition()

    def _tend(self, patience_ms: int = 0) -> None:
        """Takes whatever has come on any socket."""
        ready = dict(self._poller.poll(patience_ms))
        if self._control.socket in ready:
            self._control.tend()
        replies = [self._replies.popleft() for _ in range(len(self._replies))]
        for reply in replies:
            self._health.hear_reply(reply.get("run"))
        if ready:
            self._tend_connections(ready)
        is_connected = self._links[0].is_up and all(outlet.is_heard for outlet in self._outlets.values())
        statuses = [reply for reply in replies if "warnings" in reply]
        for topic, socket in self._topics.items():
            for message in drain(socket) if socket in ready else ():
                body = messages.unpack(message[len(topic) + 1 :])
                self._health.hear(body["run"])
                if topic == "status":
                    statuses.insert(0, body)
                else:
                    self._take(topic, body)
        for status in statuses:
            # What a daemon said before it went is no longer so.
            if is_connected and status["run"] == self._health.run:
                self._complaints.review(cast(Status, status))
                self._answers.expire(status["seq"])
        for reply in replies:
            if "config" in reply:
                self._answers.features = reply["config"]["task"]["features"]
        self._restore()
        if self._health.judge(is_connected):
            self._control.post("status")
        self._looked = time.monotonic()

    def _tend_connections(self, ready: Mapping[Any, int]) -> None:
        for link in self._links:
            if link.socket in ready and link.tend():
                self._health.reconnect()
        for name, outlet in self._outlets.items():
            if outlet.socket in ready and outlet.tend():
                self._must_greet = True
                if name == "game":
                    self._answers.reconnect()

    def _restore(self) -> None:
        """Gives a restarted daemon what the one before was told."""
        if self._must_greet and self._control.post("describe"):
            self._must_greet = not all(self._control.post("maze", name=n, rows=r) for n, r in self._mazes.items())
        if self._drift and self._drift_run != self._health.run and self._control.post("drift", **self._drift):
            self._drift_run = self._health.run

    def _take(self, topic: str, body: Any) -> None:
        if topic == "attention":
            self._attention, self._is_unread = (body, self._looked), True
        elif topic == "outcome":
            self._outcomes.append(messages.build(Outcome, body))
        elif body["run"] == self._health.run:
            self._answers.take(messages.build(Focus, body))

    def _hand_over(self) -> Attention:
        assert self._attention
        (body, earliest), now, self._is_unread = self._attention, time.monotonic(), False
        # With no frames of its own, a client knows only the earliest that the prediction can have come.
        t, trial, then = self._frame or (body["frame_t"], body["trial"], earliest)
        is_in_window = body["frame_t"] <= t and t + (now - then) <= body["expires_t"]
        is_late = not is_in_window or trial != body["trial"] or not self._health.is_present(body["run"])
        typed = {
            "stale": bool(body["stale"] or is_late),
            "junction": (body["junction"][0] + self.origin[0], body["junction"][1] + self.origin[1]),
            "focus": messages.build(Belief, body["focus"]),
        }
        return messages.build(Attention, body | messages.maps(body) | typed)

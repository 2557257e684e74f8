"""A rig's connection to the daemon.

The client has no thread of its own. Nearly every call first takes whatever has come on the sockets, in `_tend`, and
passes it on: `Health` follows the daemon's life, `Complaints` repeats its warnings, `Answers` waits on trials, and
`OutlookInbox` and `SaccadeInbox` keep the newest outlook and saccade.
"""

import itertools
import os
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import TracebackType
from typing import Any, Literal, NamedTuple, cast

import numpy as np
import zmq
from numpy.typing import ArrayLike, NDArray

from . import messages
from .answers import Answers
from .complaints import Complaints
from .control import Control, DaemonUnavailable, GazecastError, milliseconds_until
from .gaze_sender import GazeSender, gaze_bodies
from .health import NO_ANSWER, Health, log
from .joystick import Joystick, pushed_direction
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
    Player,
    PlayerAction,
    Status,
    Tile,
    Turns,
)
from .outlook import Outlook
from .outlook_inbox import OutlookInbox
from .pump import SHORT_PAUSE_S
from .saccade import Saccade, Wanted
from .saccade_inbox import SaccadeInbox
from .scenes import Moment, Object, Pixel, add_to_ghosts, known_pixel, object_list
from .sockets import Link, Outlet, close, connect, drain, locate, subscribe

DEFAULT_CONTROL = "tcp://127.0.0.1:5558"
MOST_OUTCOMES = 10_000
#: Ends a wait for the daemon's health, should its connections keep coming and going.
SETTLE_S = 2.0
#: A wait polls in turns no longer than this, so that a prediction's arrival is timed closely and it may be endless.
LONGEST_POLL_S = 0.05
FLUSH_POLL_S = 0.0005
#: A second subscription to `saccade`. The first keeps only the newest message, and this one loses no saccade's end.
EVERY_SACCADE = "every saccade"


class _Prediction(NamedTuple):
    body: dict[str, Any]
    #: The last `time.monotonic()` at which it had not come.
    earliest_s: float


class Client:
    """Connects to a daemon, and returns once it is listening and its predictions will arrive.

    `control` is the daemon's control socket: by default `$GAZECAST_CONTROL`, or else port 5558 of this
    machine. The daemon says where its other sockets are. `endpoints` overrides that for "game", "gaze"
    or "publish", and None leaves one unused. `origin` is what the rig calls the maze's top left tile.
    `timeout` is the seconds to wait for the daemon, here and in each command. With `outlooks`, the client
    also receives the outlook of each frame, and withholds any that is older than `outlook_max_age_s`.
    With `saccades` it receives those, and withholds a flight that is older than `saccade_max_age_s`. `clock` reads
    the clock of the frames' `t`, which makes a saccade's age and time left exact.

    Sending, `latest`, `outlook` and `saccade` never block, and never raise because of the daemon.
    Use a client from one thread.
    """

    def __init__(
        self,
        control: str | None = None,
        *,
        origin: tuple[int, int] = (0, 0),
        timeout: float = 10.0,
        endpoints: Mapping[Literal["game", "gaze", "publish"], str | None] | None = None,
        outlooks: bool = False,
        outlook_max_age_s: float = 0.1,
        saccades: bool = False,
        saccade_max_age_s: float = 0.02,
        clock: Callable[[], float] | None = None,
    ) -> None:
        self.origin = origin
        self.timeout = timeout
        #: How many messages could not be sent, because the daemon was absent or not reading.
        self.dropped = 0
        self._frame_seq = 0
        self._gaze_seqs = itertools.count(1)
        self._newest_frame: Moment | None = None
        self._newest_prediction: _Prediction | None = None
        self._is_unread = False
        self._outlooks: OutlookInbox | None = None
        self._saccades: SaccadeInbox | None = None
        self._outcomes: deque[Outcome] = deque(maxlen=MOST_OUTCOMES)
        self._mazes: dict[str, list[str]] = {}
        #: Whether the daemon may be a new one, which has to be asked for its config and given the mazes.
        self._must_greet = False
        #: What a restarted daemon is to be told of the drift.
        self._drift: dict[str, Any] = {}
        #: The run that has been told it.
        self._drift_run = ""
        #: The last "freeze" or "learn", and the run that has been told it.
        self._learning: PlayerAction | None = None
        self._learning_run = ""
        self._replies: deque[dict[str, Any]] = deque()
        self._links: list[Link] = []
        self._context = zmq.Context()
        self._context.linger = 0
        # The links must close first, also where the rig never calls `close`.
        self._close = weakref.finalize(self, close, self._context, self._links)
        control = control or os.environ.get("GAZECAST_CONTROL") or DEFAULT_CONTROL
        try:
            described = self._shake_hands(control, endpoints or {}, outlooks, saccades)
            if "outlook" in self._subscribers:
                self._outlooks = OutlookInbox(self._health, outlook_max_age_s, described)
            if "saccade" in self._subscribers:
                self._saccades = SaccadeInbox(self._health, saccade_max_age_s, clock)
                self._saccades.configure(described)
        except BaseException:
            self.close()
            raise

    def _shake_hands(
        self, control: str, given: Mapping[Any, str | None], outlooks: bool, saccades: bool
    ) -> dict[str, Any]:
        """Returns the reply to `describe`."""
        deadline = time.monotonic() + self.timeout
        dealer = self._context.socket(zmq.DEALER)
        self._control_link = self._watch(dealer)
        self._control = Control(connect(dealer, control), control)
        described = self._control.ask("describe", deadline)
        if described["v"] != messages.VERSION:
            raise GazecastError(f"the daemon speaks protocol {described['v']}, and this client {messages.VERSION}")
        if outlooks and "outlook" not in described:
            raise GazecastError("this daemon is from a release that makes no outlooks; update it")
        if saccades and "saccade" not in described["config"]:
            raise GazecastError("this daemon is from a release that reports no saccades; update it")

        endpoints = dict(given)
        for name in ("game", "gaze", "publish"):
            if name not in endpoints:
                endpoints[name] = locate(name, described["config"]["sockets"][name], control)
        self._gaze_endpoint = endpoints["gaze"]
        asked_for = ["saccade", EVERY_SACCADE] if saccades else []
        asked_for += ["outlook"] if outlooks else []
        self._subscribers = self._open_subscribers(endpoints["publish"], asked_for, deadline)
        self._outlets = self._open_outlets(endpoints, deadline)

        status = cast(Status, self._control.ask("status", deadline))
        for name, outlet in self._outlets.items():
            outlet.expected = status["inputs"][name]["received"]
        for link in self._links:
            link.tend()
        self._health = Health(status["run"])
        self._complaints = Complaints(status)
        self._answers = Answers(described["config"]["task"]["features"])
        self._looked_s = time.monotonic()
        self._control.on_reply = self._replies.append
        self._poller = self._poller_of_every_socket()
        return described

    def _watch(self, socket: zmq.Socket[bytes]) -> Link:
        link = Link(socket)
        self._links.append(link)
        return link

    def _open_subscribers(
        self, endpoint: str | None, asked_for: list[str], deadline: float
    ) -> dict[str, zmq.Socket[bytes]]:
        """Conflation keeps one message a socket, so each topic has its own."""
        if not endpoint:
            return {}
        subscribers = {}
        for name in [*asked_for, "attention", "focus", "outcome", "status"]:
            subscriber = self._context.socket(zmq.SUB)
            subscriber.conflate = name in ("saccade", "outlook", "attention", "status")
            if name == "focus":
                # A full queue would lose the newest.
                subscriber.rcvhwm = 0
            topic = "saccade" if name == EVERY_SACCADE else name
            subscribers[name] = subscribe(subscriber, str(endpoint), topic, deadline)
        # The very first frame has an outlook. `status` was subscribed to last, so one shows that all are in place.
        if asked_for and not subscribers["status"].poll(milliseconds_until(deadline)):
            raise DaemonUnavailable(f"nothing comes from the daemon's publish socket at {endpoint}")
        return subscribers

    def _open_outlets(self, endpoints: Mapping[str, str | None], deadline: float) -> dict[str, Outlet]:
        outlets = {}
        for name in ("game", "gaze"):
            endpoint = endpoints[name]
            if endpoint:
                publisher = self._context.socket(zmq.XPUB)
                link = self._watch(publisher)
                outlets[name] = Outlet(publisher, link, name, endpoint, deadline)
        return outlets

    def _poller_of_every_socket(self) -> zmq.Poller:
        sockets = [self._control.socket]
        sockets += [outlet.socket for outlet in self._outlets.values()]
        sockets += self._subscribers.values()
        sockets += [link.socket for link in self._links]
        poller = zmq.Poller()
        for socket in sockets:
            poller.register(socket, zmq.POLLIN)
        return poller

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
        joystick: Joystick = None,
        game: Label | None = None,
        phase: Phase = "playing",
        juice: float | None = None,
        maze: str | None = None,
        tag: Any = None,
        pacman_px: Pixel | None = None,
        ghosts_px: Iterable[Pixel | None] | None = None,
        ghosts_hidden: Iterable[bool] | None = None,
    ) -> int:
        """Sends the state that reached the screen at `t` seconds, and returns the frame's number.

        `joystick` is the way that it is pushed: a name, or its code in the lab's analysis tables (1 up, 2 down, 3 left,
        4 right). At rest it is None or 0.
        The last three are for outlooks: where the actors are drawn, and which ghosts are in the game but not drawn.
        """
        listed_ghosts = [self._object(ghost, "mode") for ghost in ghosts]
        add_to_ghosts(listed_ghosts, "px", None if ghosts_px is None else map(known_pixel, ghosts_px))
        add_to_ghosts(listed_ghosts, "hidden", ghosts_hidden)
        body = {
            "pacman": self._tile(pacman),
            "ghosts": listed_ghosts,
            "pellets": self._tiles(pellets),
            "energizers": self._tiles(energizers),
            "fruit": self._object(fruit, "kind"),
            "game": game,
            "phase": phase,
            "juice": juice,
            "maze": maze,
            "tag": tag,
        }
        if (pushed := pushed_direction(joystick)) is not None:
            body["joystick"] = pushed
        if known_pixel(pacman_px) is not None:
            body["pacman_px"] = pacman_px
        return self._send_numbered("frame", t, trial, body)

    def send_objects(
        self,
        t: float,
        trial: Label,
        objects: Iterable[Object | Mapping[str, Any]],
        *,
        phase: Phase = "playing",
        tag: Any = None,
    ) -> int:
        """Sends all that reached the screen at `t` seconds, in any task, and returns the frame's number.

        Each object has `id`, `kind`, `x` and `y`, and may have `radius` and `hidden`. Pixels count from the top left.
        """
        return self._send_numbered("objects", t, trial, {"objects": object_list(objects), "phase": phase, "tag": tag})

    def _send_numbered(self, topic: str, t: float, trial: Label, body: Mapping[str, Any]) -> int:
        """Both sorts of frame share one count, so that a number names one frame."""
        self._send("game", topic, {"seq": self._frame_seq + 1, "t": t, "trial": trial, **body})
        self._frame_seq += 1
        self._newest_frame = Moment(t, trial, time.monotonic())
        if self._saccades:
            self._saccades.note_frame(t, trial)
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
        for body in gaze_bodies(t, x, y, pupil, clock, self._gaze_seqs):
            self._send("gaze", "gaze", body)

    def gaze_sender(self) -> GazeSender:
        """Opens a connection on which another thread may send the gaze, such as that of a tracker's callback."""
        if not self._gaze_endpoint:
            raise GazecastError("gaze goes to the gaze socket, which `endpoints` left unused")
        # What this client has sent must not be overtaken.
        self.flush()
        return GazeSender(self._gaze_endpoint, time.monotonic() + self.timeout, self._gaze_seqs)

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
        if isinstance(attention, Outlook):
            raise TypeError('attention takes the prediction for a junction; for an outlook, give data={"frame": ...}')
        if isinstance(attention, Saccade):
            raise TypeError('attention takes the prediction for a junction; for a saccade, give data={"saccade": ...}')
        # A restarted daemon numbers its predictions afresh, and would credit the event to another.
        self._tend()
        seq = attention.seq if attention and self._health.is_present(attention.run) else None
        event = {"t": t, "label": label, "attention_seq": seq, "data": data, "exclude": exclude}
        self._send("game", "event", event)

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
        as_decoded = messages.unpack(messages.pack(body))
        self._answers.expect(as_decoded, is_sent)

    def latest(self, timeout: float = 0.0) -> Attention | None:
        """The newest prediction, if one has come since the last was handed over. Older ones are skipped."""

        def has_news() -> bool:
            prediction = self._newest_prediction
            # While the connection is down, or has just been made anew, another run may have begun.
            is_present = prediction is not None and self._health.is_present(prediction.body["run"])
            return self._is_unread and is_present and self._control_link.is_up

        return self._hand_over() if self._wait(has_news, timeout) else None

    def wait_for(self, frame: int, timeout: float = 0.005) -> Attention | None:
        """The prediction for the frame that `send_frame` numbered so.

        Most frames trigger none, and for those this returns None after the whole `timeout`.
        """

        def predicted_frame() -> int:
            prediction = self._newest_prediction
            return prediction.body["frame_seq"] if prediction else -1

        def is_reached() -> bool:
            # A number that this client has not sent yet belongs to an earlier client's frame.
            return frame <= predicted_frame() <= self._frame_seq

        self._wait(is_reached, timeout)
        return self._hand_over() if predicted_frame() == frame else None

    def outlook(self, timeout: float = 0.0) -> Outlook | None:
        """The newest outlook, if one has come since the last was handed over and it is still current."""
        inbox = self._outlook_inbox()
        found = None

        def is_found() -> bool:
            nonlocal found
            found = found or inbox.take_unread(self._newest_frame, self.origin)
            return found is not None

        self._wait(is_found, timeout)
        return found

    def outlook_for(self, frame: int, timeout: float = 0.005) -> Outlook | None:
        """The outlook for the frame that `send_objects` or `send_frame` numbered so, if it is still current."""
        inbox = self._outlook_inbox()

        def is_reached() -> bool:
            return inbox.frame_seq() == frame or frame < inbox.frame_seq() <= self._frame_seq

        self._wait(is_reached, timeout)
        return inbox.take(self._newest_frame, self.origin) if inbox.frame_seq() == frame else None

    def _outlook_inbox(self) -> OutlookInbox:
        if self._outlooks is None:
            raise GazecastError("this client gets no outlooks: make it with outlooks=True and a publish socket")
        return self._outlooks

    def saccade(self, timeout: float = 0.0, *, meanwhile: Callable[[], object] | None = None) -> Saccade | None:
        """The newest news of a saccade, in any phase, if it has not been handed over and is still current.

        `meanwhile` is called over and over during a wait. Give it a bridge's `forward`, to send gaze as it comes.
        """
        return self._wait_closely(self._saccade_inbox().take_unread, timeout, meanwhile)

    def wait_for_saccade(
        self,
        timeout: float,
        *,
        id: Label | Iterable[Label] | None = None,
        kind: str | Iterable[str] | None = None,
        chance: float | None = None,
        left_s: float = 0.0,
        meanwhile: Callable[[], object] | None = None,
    ) -> Saccade | None:
        """A saccade that is in flight now, with at least `left_s` to go. It gives each saccade once.

        With `id` or `kind`, one or a list, it must most likely be going to such an object, with at least `chance`
        (by default 0.5). A `timeout` of 0 or less looks once.
        """
        inbox = self._saccade_inbox()
        wanted = Wanted(id, kind, chance, left_s)
        return self._wait_closely(lambda: inbox.catch(wanted), timeout, meanwhile)

    def saccade_end(
        self, saccade: Saccade, timeout: float = 0.0, *, meanwhile: Callable[[], object] | None = None
    ) -> Saccade | None:
        """That saccade's last message, "landed" or "lost", however long ago it came. None until it has."""
        inbox = self._saccade_inbox()

        def is_hopeless() -> bool:
            return saccade.run != self._health.run

        return self._wait_closely(lambda: inbox.end_of(saccade), timeout, meanwhile, is_hopeless)

    def _saccade_inbox(self) -> SaccadeInbox:
        if self._saccades is None:
            raise GazecastError("this client gets no saccades: make it with saccades=True and a publish socket")
        return self._saccades

    def outcomes(self, *, earlier_runs: bool = True) -> list[Outcome]:
        """Those that have come since the last call, oldest first.

        A restarted daemon numbers its predictions afresh, so match them by `run` as well as `attention_seq`.
        With `earlier_runs=False`, those from before a restart are left out, with a warning.
        """
        self._settle()
        kept = [outcome for outcome in self._outcomes if earlier_runs or outcome.run == self._health.run]
        left_out = len(self._outcomes) - len(kept)
        if left_out:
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
    def turns(self) -> Turns | None:
        """The running scores of `choice` and `intent`, up to a second old. None if the daemon is gone or gives none."""
        is_current = self.alive and self._health.is_present(self._complaints.status["run"])
        return self._complaints.status.get("turns") if is_current else None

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
            time.sleep(FLUSH_POLL_S)

    def add_maze(self, name: str, rows: str | Iterable[str]) -> None:
        """Gives the daemon a maze for frames to name, now and after each restart."""
        rows = rows.split() if isinstance(rows, str) else list(rows)
        self.command("maze", name=name, rows=rows)
        self._mazes[name] = rows

    def reset(self) -> None:
        """Makes the daemon forget the filters, the drift and all that this run has learned of the player."""
        self._command_in_order("reset")
        self._refresh_drift()
        if self._outlooks:
            self._outlooks.forget(self._frame_seq)
        self._answers.forget()
        self._is_unread = False
        self._drift.pop("offset_tiles", None)

    def player(self, action: PlayerAction) -> Player:
        """Controls the model of the player behind `intent`, and returns its state.

        "freeze" stops its learning, and "learn" resumes it; a restarted daemon is told so again. "reset" goes back to
        the player that the run began with, and "save" writes its file now.
        """
        player: Player = self._command_in_order("player", action=action)["player"]
        if action in ("freeze", "learn"):
            self._learning = action
            self._learning_run = self._health.run
        return player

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
        for key in ("mode", "limit_tiles"):
            if key in keys:
                self._drift[key] = keys[key]
        # An offset that follows gaze would be out of date by the time of a restart.
        self._drift.pop("offset_tiles", None)
        if drift["mode"] == "frozen":
            self._drift["offset_tiles"] = list(drift["offset_tiles"])
        self._drift_run = self._health.run
        self._refresh_drift()
        return drift

    def _refresh_drift(self) -> None:
        """A landing on the display takes the drift from `status`, and the next may be a second away."""
        if self._saccades:
            self.status()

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
        """From the rig's numbering to the daemon's. NumPy's unsigned numbers would wrap round below 0."""
        x, y = tile.tolist() if isinstance(tile, np.ndarray) else tile
        return x - self.origin[0], y - self.origin[1]

    def _tiles(self, tiles: Iterable[Tile] | NDArray[Any]) -> list[tuple[int, int]]:
        """As `_tile`, without a call for each of a frame's hundreds of pellets."""
        left, top = self.origin
        pairs = tiles.tolist() if isinstance(tiles, np.ndarray) else tiles
        return [(x - left, y - top) for x, y in pairs]

    def _object(self, thing: tuple[Tile, str] | None, quality: str) -> dict[str, Any] | None:
        """A ghost with its mode, or a fruit with its kind."""
        return thing and {"tile": self._tile(thing[0]), quality: thing[1]}

    def _send(self, name: str, topic: str, body: dict[str, Any]) -> bool:
        if name not in self._outlets:
            raise GazecastError(f"{topic} goes to the {name} socket, which `endpoints` left unused")
        self._tend()
        is_sent = self._outlets[name].send(topic, body)
        if not is_sent:
            self.dropped += 1
        return is_sent

    def _settle(self) -> None:
        """Waits, if it has to, until the daemon has said that it is there and which run it is."""
        self._wait(lambda: self._health.is_settled, SETTLE_S)

    def _wait(self, condition: Callable[[], bool], timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        self._tend()
        while not condition() and time.monotonic() < deadline:
            end_of_turn = min(deadline, time.monotonic() + LONGEST_POLL_S)
            self._tend(milliseconds_until(end_of_turn))
        return condition()

    def _wait_closely(
        self,
        find: Callable[[], Saccade | None],
        timeout_s: float,
        meanwhile: Callable[[], object] | None,
        is_hopeless: Callable[[], bool] = lambda: False,
    ) -> Saccade | None:
        """A wait that may end just before a flip, so it does not round its time up to whole milliseconds."""
        deadline = time.perf_counter() + timeout_s
        patience_ms = 0
        while True:
            if meanwhile:
                meanwhile()
            self._tend(patience_ms)
            found = find()
            left_s = deadline - time.perf_counter()
            if found or not left_s > 0 or is_hopeless():
                return found
            patience_ms = 0 if meanwhile else int(1000 * min(left_s, LONGEST_POLL_S))
            if patience_ms == 0:
                # The daemon, or ZeroMQ's thread, may need this core.
                time.sleep(SHORT_PAUSE_S)

    def _tend(self, patience_ms: int = 0) -> None:
        """Takes whatever has come on any socket."""
        ready = dict(self._poller.poll(patience_ms))
        replies = self._take_replies(ready)
        if ready:
            self._tend_connections(ready)
        is_connected = self._control_link.is_up and all(outlet.is_heard for outlet in self._outlets.values())

        statuses = self._take_published(ready)
        # A reply does not name its command, so it is known by its keys.
        statuses += [reply for reply in replies if "warnings" in reply]
        descriptions = [reply for reply in replies if "config" in reply]
        for status in statuses:
            # What a daemon said before it went is no longer so.
            if is_connected and status["run"] == self._health.run:
                self._complaints.review(cast(Status, status))
                self._answers.expire(status["seq"])
        for described in descriptions:
            self._answers.features = described["config"]["task"]["features"]
            if self._outlooks:
                self._outlooks.configure(described)
            if self._saccades:
                self._saccades.configure(described)

        self._restore()
        must_ask = self._health.judge(is_connected)
        if must_ask:
            self._control.post("status")
        self._looked_s = time.monotonic()
        if self._saccades:
            self._saccades.end_look(self._complaints.status)

    def _take_replies(self, ready: Mapping[Any, int]) -> list[dict[str, Any]]:
        """Every reply since the last look, including those that a command has waited for."""
        if self._control.socket in ready:
            self._control.tend()
        replies = list(self._replies)
        self._replies.clear()
        for reply in replies:
            self._health.hear_reply(reply.get("run"))
        return replies

    def _take_published(self, ready: Mapping[Any, int]) -> list[dict[str, Any]]:
        """Keeps predictions, outlooks, saccades, outcomes and answers. Returns the statuses, newest first."""
        statuses: list[dict[str, Any]] = []
        for topic, socket in self._subscribers.items():
            if socket not in ready:
                continue
            for message in drain(socket):
                _, _, packed = message.partition(b" ")
                if topic == "saccade":
                    self._saccade_inbox().put_newest(packed)
                    continue
                if topic == EVERY_SACCADE:
                    self._saccade_inbox().keep_if_end(packed)
                    continue
                if topic == "outlook":
                    self._outlook_inbox().put(packed, earliest_s=self._looked_s)
                    continue
                body = messages.unpack(packed)
                self._health.hear(body["run"])
                if topic == "status":
                    statuses.insert(0, body)
                elif topic == "attention":
                    self._newest_prediction = _Prediction(body, earliest_s=self._looked_s)
                    self._is_unread = True
                elif topic == "outcome":
                    self._outcomes.append(messages.build(Outcome, body))
                elif topic == "focus" and body["run"] == self._health.run:
                    self._answers.take(messages.build(Focus, body))
        return statuses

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
        if self._must_greet:
            self._must_greet = not self._greet()
        is_drift_untold = self._drift and self._drift_run != self._health.run
        if is_drift_untold and self._control.post("drift", **self._drift):
            self._drift_run = self._health.run
        is_learning_untold = self._learning and self._learning_run != self._health.run
        if is_learning_untold and self._control.post("player", action=self._learning):
            self._learning_run = self._health.run

    def _greet(self) -> bool:
        """Says whether everything could be sent. If not, the next look tries again."""
        if not self._control.post("describe"):
            return False
        return all(self._control.post("maze", name=name, rows=rows) for name, rows in self._mazes.items())

    def _hand_over(self) -> Attention:
        prediction = self._newest_prediction
        assert prediction
        self._is_unread = False
        body = prediction.body
        junction_x, junction_y = body["junction"]
        converted = {
            "stale": self._is_stale(prediction),
            "junction": (junction_x + self.origin[0], junction_y + self.origin[1]),
            "focus": messages.build(Belief, body["focus"]),
        }
        return messages.build(Attention, body | messages.maps(body) | converted)

    def _is_stale(self, prediction: _Prediction) -> bool:
        """Whether it is too late to act on. The game's clock is taken to have run on since the newest frame."""
        body = prediction.body
        # With no frames of its own, a client knows only the earliest that the prediction can have come.
        known = self._newest_frame or Moment(body["frame_t"], body["trial"], prediction.earliest_s)
        game_t_now = known.game_t_at(time.monotonic())
        is_in_window = body["frame_t"] <= known.game_t and game_t_now <= body["expires_t"]
        is_same_trial = known.trial == body["trial"]
        is_same_run = self._health.is_present(body["run"])
        return bool(body["stale"]) or not (is_in_window and is_same_trial and is_same_run)

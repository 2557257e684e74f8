"""The protocol's messages as Python types. `proto/README.md` says what each key means."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, Literal, NamedTuple, TypedDict, TypeVar

import msgpack
import numpy as np
from numpy.typing import NDArray

VERSION = 1

Direction = Literal["up", "down", "left", "right"]
GhostMode = Literal["normal", "beaten", "scared", "flashing"]
FruitKind = Literal["apple", "cherry", "melon", "orange", "strawberry"]
Phase = Literal["playing", "frozen", "died", "won", "aborted"]
DriftMode = Literal["follow", "frozen", "off"]
PlayerAction = Literal["freeze", "learn", "reset", "save"]
Label = str | int
#: Any pair of whole numbers, x then y.
Tile = Sequence[int] | NDArray[Any]
Map = NDArray[np.float32]

#: The order of `choice` and `intent`.
DIRECTIONS: tuple[Direction, ...] = ("up", "down", "left", "right")
MAP_SHAPES = {"rollout": (16, 14), "condensed": (32, 28), "forecast": (32, 28), "forecast_tracker": (32, 28)}


def likeliest(chances: list[float]) -> Direction:
    return DIRECTIONS[chances.index(max(chances))]


class Ghost(NamedTuple):
    tile: Tile
    mode: GhostMode = "normal"


class Fruit(NamedTuple):
    tile: Tile
    kind: FruitKind


@dataclass(frozen=True)
class Belief:
    """The filter's state in Pac-Man. `particle` is a place in `features`, from 1."""

    features: list[str]
    belief: list[float]
    particle: int


@dataclass(frozen=True, eq=False)
class Attention:
    """The prediction for one approach to a junction. Maps are read-only, and indexed `[row, column]`."""

    seq: int
    run: str
    frame_seq: int
    frame_t: float
    trial: Label
    tag: Any
    expires_t: float
    #: Whether it was too late to act on when the client handed it over.
    stale: bool
    junction: tuple[int, int]
    heading: Direction
    #: The chance of each exit, from the board alone.
    choice: list[float]
    rollout: Map = field(repr=False)
    condensed: Map | None = field(repr=False)
    forecast: Map = field(repr=False)
    forecast_tracker: Map = field(repr=False)
    targets: dict[str, float]
    peak_px: list[float]
    drift: list[float]
    drift_ok: bool
    focus: Belief
    gaze_ok: bool
    latency_us: float
    #: The same from the board, this player's turns so far, gaze and any joystick. None from an older daemon.
    intent: list[float] | None = None
    #: Whether a joystick went into `intent`, be that at rest.
    joystick_ok: bool = False

    @property
    def turn(self) -> Direction:
        """The likeliest exit by `choice`."""
        return likeliest(self.choice)

    @property
    def intent_turn(self) -> Direction | None:
        """The likeliest exit by `intent`."""
        return likeliest(self.intent) if self.intent else None


@dataclass(frozen=True)
class Outcome:
    """What happened after the prediction numbered `attention_seq`."""

    seq: int
    run: str
    attention_seq: int
    trial: Label
    end: Literal["crossed", "turned_back", "ended"]
    direction: Direction | None
    entered_t: float | None
    left_t: float | None
    looking: dict[str, float]
    gaze_valid_s: float
    bits: float | None
    #: `looking` with no drift correction. None from a daemon that does not give it.
    looking_raw: dict[str, float] | None = None


@dataclass(frozen=True)
class Focus:
    """The filter's state for the next trial of the feature-learning task."""

    seq: int
    run: str
    game: Label
    id: Label | None
    looking: list[float] | None
    features: list[int]
    belief: list[float]
    particle: int


class InputStatus(TypedDict):
    received: int
    rejected: int
    lost: int
    disconnects: int
    age_s: float | None
    last_error: str | None


class Drift(TypedDict):
    """The drift correction. `offset_tiles` is measured minus true gaze, and `ok` whether that has settled."""

    mode: DriftMode
    limit_tiles: float | None
    offset_tiles: list[float]
    ok: bool


class TurnScore(TypedDict):
    """`log_loss` is in nats. It and `accuracy` are None while `count` is 0."""

    count: int
    accuracy: float | None
    log_loss: float | None


class Turns(TypedDict):
    """The running scores of this run. The first three are on the same crossings: those that had an `attention`."""

    choice: TurnScore
    intent: TurnScore
    rival: TurnScore
    #: That of `intent` on the other crossings.
    unannounced: TurnScore
    #: The first three on the last 100 crossings.
    recent: dict[str, TurnScore]
    with_joystick: int


class Player(TypedDict):
    """The model of the player behind `intent`. `turns` counts those that it has learned from, on all days."""

    name: str
    turns: int
    learning: bool
    file: str | None
    unsaved_turns: int
    error: str | None


class Status(TypedDict):
    seq: int
    run: str
    version: str
    engine: str
    engine_error: str | None
    model: dict[str, str]
    recording: dict[str, Any] | None
    latency_us: dict[str, float | None]
    bits: float | None
    predictions: dict[str, int]
    inputs: dict[str, InputStatus]
    clock: Literal["sync", "arrival"]
    disconnects: int
    overflows: int
    refused_peers: int
    warnings: list[str]
    drift: Drift
    outlooks: dict[str, Any]
    saccades: dict[str, Any]
    turns: Turns
    player: Player


Message = TypeVar("Message", Attention, Belief, Outcome, Focus)


def build(kind: type[Message], body: Mapping[str, Any]) -> Message:
    """Leaves out the keys that a later daemon may add. Those that an earlier one lacks have defaults."""
    values = {}
    for known in fields(kind):
        is_required = known.default is MISSING
        if is_required or known.name in body:
            values[known.name] = body[known.name]
    return kind(**values)


def maps(body: Mapping[str, Any]) -> dict[str, Map | None]:
    """The maps of an `attention` message."""
    arrays: dict[str, Map | None] = {}
    for name, shape in MAP_SHAPES.items():
        packed = body[name]
        arrays[name] = None if packed is None else np.frombuffer(packed, "<f4").reshape(shape)
    return arrays


def pack(body: Mapping[str, Any]) -> bytes:
    packed: bytes = msgpack.packb(body, default=_plain)
    return packed


def unpack(body: bytes) -> Any:
    # A tag or an event's data may have numbers as keys.
    return msgpack.unpackb(body, strict_map_key=False)


def _plain(value: Any) -> Any:
    if isinstance(value, set | frozenset | range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a message holds numbers, text, lists, dicts and arrays, not a {type(value).__name__}")

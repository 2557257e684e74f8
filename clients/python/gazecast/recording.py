"""Loads a recording into pandas. `docs/recording.md` describes the file."""

import math
import os
import struct
import warnings
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from .control import GazecastError
from .messages import DIRECTIONS, MAP_SHAPES, maps, unpack

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT = "1"
MISSING = -32768
#: No record is longer, so a damaged length cannot exhaust memory.
LONGEST_RECORD = 64 << 20
#: Each table's topic, and the columns that it has even when it is empty.
TABLES = {
    "frames": ("frame", ["seq", "t", "trial"]),
    "attention": ("attention", ["seq", "frame_seq", "frame_t", "trial", *MAP_SHAPES]),
    "outcomes": ("outcome", ["seq", "attention_seq", "end", "direction", "bits"]),
    "events": ("event", ["t", "label", "attention_seq", "data", "exclude"]),
    "sync": ("sync", ["game_t", "tracker_t"]),
    "trials": ("trial", ["game", "id"]),
    "focus": ("focus", ["seq", "game", "id"]),
    "rejected": ("rejected", ["socket", "error"]),
}
#: Keys that hold a tile or a point, which become `KEY_x` and `KEY_y`.
PAIRS = {"pacman", "junction", "peak_px", "drift"}


@dataclass(frozen=True, repr=False)
class Recording:
    """One row a message, or a gaze sample. `arrival` is when the daemon got it, in seconds since 1970."""

    #: The run, version, engine, model, seed, maze and config.
    facts: dict[str, str]
    #: Whether the file ends early, as after a crash.
    is_cut: bool
    frames: "DataFrame"
    gaze: "DataFrame"
    attention: "DataFrame"
    outcomes: "DataFrame"
    events: "DataFrame"
    sync: "DataFrame"
    trials: "DataFrame"
    focus: "DataFrame"
    rejected: "DataFrame"

    def junctions(self) -> "DataFrame":
        """Each prediction beside its outcome."""
        outcomes = self.outcomes.drop(columns=["seq", "trial", "arrival"], errors="ignore")
        return self.attention.join(outcomes.set_index("attention_seq"), on="seq")


def load_recording(path: str | os.PathLike[str], *, frames: bool = True, gaze: bool = True) -> Recording:
    """Reads a recording, up to the cut if it has one. Leave out `frames` and `gaze` to save time and memory."""
    try:
        import mcap  # noqa: F401
        import pandas as pd
    except ImportError as error:
        raise GazecastError("load_recording needs pandas and mcap: pip install pandas mcap") from error
    wanted = {topic: True for topic, _ in TABLES.values()} | {"frame": frames, "gaze": gaze}
    source, rows, samples, items = _Source(os.fspath(path)), defaultdict(list), _Samples(), _Items()
    with open(path, "rb") as file:
        for topic, arrival, body in source.messages(file, wanted):
            if topic == "gaze":
                samples.add(arrival, body)
            else:
                rows[topic].append({**_row(topic, body, items), "arrival": arrival})
    if source.is_cut:
        warnings.warn(f"{source.path} ends early, and was read up to the cut", stacklevel=2)
    tables = {}
    for name, (topic, columns) in TABLES.items():
        table = pd.DataFrame(rows.pop(topic, []))
        tables[name] = table.reindex(columns=list(dict.fromkeys([*columns, *table.columns, "arrival"])))
    return Recording(source.facts, source.is_cut, gaze=pd.DataFrame(samples.columns()), **tables)


@dataclass
class _Source:
    path: str
    facts: dict[str, str] = field(default_factory=dict)
    is_cut: bool = False

    def messages(self, file: BinaryIO, wanted: dict[str, bool]) -> Iterator[tuple[str, float, Any]]:
        from mcap.exceptions import EndOfFile, InvalidMagic, McapError
        from mcap.records import Channel, Message, Metadata
        from mcap.stream_reader import StreamReader

        topics = {}
        try:
            for record in StreamReader(file, record_size_limit=LONGEST_RECORD).records:
                if isinstance(record, Metadata) and record.name == "gazecast":
                    self.facts = record.metadata
                elif isinstance(record, Channel):
                    self._check_format()
                    topics[record.id] = record.topic
                elif isinstance(record, Message) and wanted.get(topics[record.channel_id]):
                    yield topics[record.channel_id], record.publish_time / 1e9, unpack(record.data)
        except (EndOfFile, InvalidMagic, McapError, struct.error, ValueError, KeyError) as error:
            # After a power cut, the end of a file can read as zeros.
            if self.facts and any(block.strip(b"\0") for block in iter(lambda: file.read(1 << 20), b"")):
                raise GazecastError(f"{self.path} is damaged") from error
            self.is_cut = True
        self._check_format()

    def _check_format(self) -> None:
        if not self.facts:
            raise GazecastError(f"{self.path} is not a gazecast recording")
        if self.facts.get("format") != FORMAT:
            raise GazecastError(f"{self.path} has format {self.facts.get('format')}, and this client reads {FORMAT}")


def _listed(value: Any) -> list[Any]:
    """Inputs are recorded as they came, and MATLAB writes a list of one as its element."""
    return value if isinstance(value, list) else [value]


class _Samples:
    """Gaze in flat arrays, since a day of it is tens of millions of samples."""

    def __init__(self) -> None:
        self._numbers = {name: array("d") for name in ("t", "x", "y", "pupil", "arrival")}
        self._in_game_time = array("b")

    def add(self, arrival: float, body: dict[str, Any]) -> None:
        count = len(_listed(body["t"]))
        for name, column in self._numbers.items():
            values = [arrival] * count if name == "arrival" else _listed(body.get(name))
            values = values if len(values) == count else [None] * count
            column.extend([math.nan if value in (None, MISSING, []) else value for value in values])
        self._in_game_time.extend([body.get("clock") == "game"] * count)

    def columns(self) -> dict[str, Any]:
        return {name: np.asarray(column) for name, column in self._numbers.items()} | {
            "in_game_time": np.asarray(self._in_game_time, bool)
        }


class _Items:
    """Lists of tiles as read-only arrays. Frames in a row mostly have the same ones, and share them."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[Any, Any]] = {}

    def array(self, key: str, tiles: Any) -> Any:
        if key not in self._last or self._last[key][0] != tiles:
            self._last[key] = tiles, np.array(tiles or [], np.int16).reshape(-1, 2)
            self._last[key][1].flags.writeable = False
        return self._last[key][1]


def _row(topic: str, body: dict[str, Any], items: _Items) -> dict[str, Any]:
    row = {key: value for key, value in body.items() if key not in ("v", "run")}
    if topic == "frame":
        ghosts = [*_listed(row.pop("ghosts", None)), None, None]
        for name, thing in (("ghost1", ghosts[0]), ("ghost2", ghosts[1]), ("fruit", row.pop("fruit", None))):
            quality = "kind" if name == "fruit" else "mode"
            row[f"{name}_x"], row[f"{name}_y"] = thing["tile"] if thing else (math.nan, math.nan)
            row[f"{name}_{quality}"] = thing[quality] if thing else None
        row |= {key: items.array(key, row.get(key)) for key in ("pellets", "energizers")}
        row["phase"] = row.get("phase") or "playing"
    elif topic == "attention":
        focus = row.pop("focus")
        row |= maps(body) | {"particle": focus["features"][focus["particle"] - 1]}
        row |= _spread("choice", zip(DIRECTIONS, row.pop("choice"), strict=True))
        row |= _spread("targets", row.pop("targets").items())
        row |= _spread("belief", zip(focus["features"], focus["belief"], strict=True))
    elif topic == "outcome":
        row |= _spread("looking", row.pop("looking").items())
    for key in sorted(PAIRS & row.keys()) if topic in ("frame", "attention") else ():
        row |= _spread(key, zip("xy", row.pop(key), strict=True))
    return row


def _spread(prefix: str, values: Any) -> dict[str, Any]:
    return {f"{prefix}_{name}": value for name, value in values}

"""Flattens recorded messages into the rows and columns of tables."""

import math
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .messages import DIRECTIONS, maps
from .recording_format import MISSING, Place

Row = dict[str, Any]

#: Keys that hold a tile or a point, which become `KEY_x` and `KEY_y`.
PAIRS = {"pacman", "junction", "peak_px", "drift"}
#: The ways in which a sender may say that a number is missing.
NO_VALUE: tuple[object, ...] = (None, MISSING, [])


def listed(value: Any) -> list[Any]:
    """Inputs are recorded as they came, and MATLAB writes a list of one as its element."""
    return value if isinstance(value, list) else [value]


def with_text_keys(body: Any) -> Any:
    """An input may have its keys and its text packed as bytes."""
    return _decoded(body) if isinstance(next(iter(body), None), bytes) else body


def _decoded(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, dict):
        return {_decoded(key): _decoded(item) for key, item in value.items()}
    return [_decoded(item) for item in value] if isinstance(value, list) else value


class GazeSamples:
    """Gaze in flat arrays, since a day of it is tens of millions of samples."""

    def __init__(self) -> None:
        self._numbers = {name: array("d") for name in ("t", "x", "y", "pupil", "arrival")}
        self._in_game_time = array("b")
        # For each message, its place and how many samples it has.
        self._log_times_ns = array("Q")
        self._sequences = array("Q")
        self._counts = array("q")

    def add(self, place: Place, arrival_s: float, body: dict[str, Any]) -> None:
        count = len(listed(body["t"]))
        # All columns are made before any is kept, so that a damaged message cannot put them out of step.
        added = {}
        for name in self._numbers:
            values = [arrival_s] * count if name == "arrival" else listed(body.get(name))
            if len(values) != count:
                values = [None] * count
            added[name] = array("d", [math.nan if value in NO_VALUE else value for value in values])
        for name, column in self._numbers.items():
            column.extend(added[name])
        self._in_game_time.extend([body.get("clock") == "game"] * count)
        self._log_times_ns.append(place.log_time_ns)
        self._sequences.append(place.sequence)
        self._counts.append(count)

    def columns(self) -> dict[str, Any]:
        columns: dict[str, Any] = {name: np.asarray(column) for name, column in self._numbers.items()}
        columns["in_game_time"] = np.asarray(self._in_game_time, bool)
        return rows_in_order(columns, self._log_times_ns, self._sequences, self._counts)


def rows_in_order(
    columns: dict[str, Any], log_times_ns: Sequence[int], sequences: Sequence[int], counts: Any
) -> dict[str, Any]:
    """Sorts rows by the place of their message. Each message gave `counts` rows."""
    messages_in_order = np.lexsort((sequences, log_times_ns))
    # The daemon's own files are in order, and are spared a copy of every column.
    if np.all(np.diff(messages_in_order) > 0):
        return columns
    message_ranks = np.argsort(messages_in_order)
    row_ranks = np.repeat(message_ranks, counts)
    order = np.argsort(row_ranks, kind="stable")
    return {name: column[order] for name, column in columns.items()}


class RowMaker:
    """Makes a row of any message that gives one row."""

    def __init__(self) -> None:
        #: For pellets and for energizers, the last list of tiles and its array.
        self._last_tiles: dict[str, tuple[Any, NDArray[np.int16]]] = {}

    def row(self, topic: str, body: dict[str, Any]) -> Row:
        row = {key: value for key, value in body.items() if key not in ("v", "run")}
        if topic == "frame":
            self._flatten_frame(row)
        elif topic == "attention":
            _flatten_attention(row)
        elif topic == "outcome":
            _flatten_outcome(row)
        return row

    def _flatten_frame(self, row: Row) -> None:
        # A frame may list fewer than two ghosts.
        ghosts = [*listed(row.pop("ghosts", None)), None, None]
        row |= _object_columns("ghost1", ghosts[0], "mode")
        row |= _object_columns("ghost2", ghosts[1], "mode")
        row |= _pixel_columns("pacman", row.pop("pacman_px", None))
        row |= _object_columns("fruit", row.pop("fruit", None), "kind")
        for key in ("pellets", "energizers"):
            row[key] = self._tile_array(key, row.get(key))
        row["phase"] = row.get("phase") or "playing"
        row["joystick"] = row.get("joystick") or None
        _split_pairs(row)

    def _tile_array(self, key: str, tiles: Any) -> NDArray[np.int16]:
        """Frames in a row mostly have the same tiles. They share one array, which is therefore read-only."""
        if key in self._last_tiles:
            last_tiles, last_array = self._last_tiles[key]
            if tiles == last_tiles:
                return last_array
        new_array = np.array(tiles or [], np.int16).reshape(-1, 2)
        new_array.flags.writeable = False
        self._last_tiles[key] = (tiles, new_array)
        return new_array


def _object_columns(name: str, thing: dict[str, Any] | None, quality: str) -> Row:
    if not thing:
        return {f"{name}_x": math.nan, f"{name}_y": math.nan, f"{name}_{quality}": None}
    x, y = thing["tile"]
    columns = {f"{name}_x": x, f"{name}_y": y, f"{name}_{quality}": thing[quality]}
    if thing.get("hidden") not in NO_VALUE:
        columns[f"{name}_hidden"] = bool(thing["hidden"])
    return columns | _pixel_columns(name, thing.get("px"))


def _pixel_columns(name: str, pixel: list[float] | None) -> Row:
    """A rig that gives only tiles gets no such columns."""
    return _prefixed(f"{name}_px", zip(("x", "y"), pixel, strict=True)) if pixel else {}


def _flatten_attention(row: Row) -> None:
    focus = row.pop("focus")
    row |= maps(row)
    # The protocol counts features from 1.
    row["particle"] = focus["features"][focus["particle"] - 1]
    row |= _prefixed("choice", zip(DIRECTIONS, row.pop("choice"), strict=True))
    row |= intent_columns(row)
    row.pop("intent", None)
    row |= _prefixed("targets", row.pop("targets").items())
    row |= _prefixed("belief", zip(focus["features"], focus["belief"], strict=True))
    _split_pairs(row)


def intent_columns(body: dict[str, Any]) -> Row:
    """Those of an `attention` or an `outlook`. They are empty in an older recording."""
    chances = body.get("intent") or [math.nan] * len(DIRECTIONS)
    return _prefixed("intent", zip(DIRECTIONS, chances, strict=True)) | {"joystick_ok": body.get("joystick_ok")}


def _flatten_outcome(row: Row) -> None:
    row |= _prefixed("looking", row.pop("looking").items())
    # Older recordings do not have it.
    looking_raw = row.pop("looking_raw", None) or {}
    row |= _prefixed("looking_raw", looking_raw.items())


def _split_pairs(row: Row) -> None:
    for key in sorted(PAIRS & row.keys()):
        row |= _prefixed(key, zip(("x", "y"), row.pop(key), strict=True))


def _prefixed(prefix: str, named_values: Iterable[tuple[str, Any]]) -> Row:
    return {f"{prefix}_{name}": value for name, value in named_values}

"""Loads a recording into pandas. `docs/recording.md` describes the file."""

import math
import mmap
import os
import warnings
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import msgpack
import numpy as np

from .control import GazecastError
from .messages import DIRECTIONS, MAP_SHAPES, maps, unpack

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT = "1"
MISSING = -32768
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
#: When the daemon took a message, and its number in its topic. Together they give its place in a table.
Place = tuple[int, int]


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
    #: What else is wrong with the file, in words. Empty if nothing is.
    damage: str = ""

    def junctions(self) -> "DataFrame":
        """Each prediction beside its outcome."""
        outcomes = self.outcomes.drop(columns=["seq", "trial", "arrival"], errors="ignore")
        return self.attention.join(outcomes.set_index("attention_seq"), on="seq")


def load_recording(path: str | os.PathLike[str], *, frames: bool = True, gaze: bool = True) -> Recording:
    """Reads all that can be read, and warns of the rest. Leave out `frames` and `gaze` to save time and memory."""
    try:
        import pandas as pd

        from . import mcap_file  # noqa: F401
    except ImportError as error:
        raise GazecastError("load_recording needs pandas and mcap: pip install pandas mcap") from error
    wanted = {topic: True for topic, _ in TABLES.values()} | {"frame": frames, "gaze": gaze, "gap": True}
    source = _Source(os.fspath(path))
    rows: dict[str, list[tuple[Place, dict[str, Any]]]] = defaultdict(list)
    samples = _Samples()
    items = _Items()
    dropped = 0
    for topic, place, arrival, packed in source.messages(wanted):
        try:
            body = unpack(packed)
            if topic == "gaze":
                samples.add(place, arrival, body)
            elif topic == "gap":
                dropped += body["dropped"]
            else:
                rows[topic].append((place, {**_row(topic, body, items), "arrival": arrival}))
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError, msgpack.UnpackException):
            source.undecoded += 1
    damage = "; ".join(source.faults())
    if source.is_cut:
        warnings.warn(f"{source.path} ends early, and was read up to the cut", stacklevel=2)
    if damage:
        warnings.warn(f"{source.path} is damaged: {damage}. The rest was read", stacklevel=2)
    if dropped:
        warnings.warn(f"{source.path} lacks {dropped} records: the disk fell behind", stacklevel=2)
    tables = {}
    for name, (topic, columns) in TABLES.items():
        in_order = sorted(rows.pop(topic, []), key=lambda placed: placed[0])
        table = pd.DataFrame([row for _, row in in_order])
        tables[name] = table.reindex(columns=list(dict.fromkeys([*columns, *table.columns, "arrival"])))
    return Recording(source.facts, source.is_cut, gaze=pd.DataFrame(samples.columns()), damage=damage, **tables)


class _Source:
    """Goes through the file twice, since other tools may put its metadata and channels last."""

    def __init__(self, path: str) -> None:
        from .mcap_file import CHANNEL, MAGIC, MESSAGE, MESSAGE_HEAD, METADATA, Scan, texts

        self.path = path
        self.facts: dict[str, str] = {}
        self.undecoded = 0
        self._topics: dict[int, str] = {}
        # By channel, how many messages there are and the highest sequence number.
        self._counts: Counter[int] = Counter()
        self._highest: Counter[int] = Counter()
        with open(path, "rb") as file:
            # A pipe and an empty file cannot be mapped.
            has_size = os.fstat(file.fileno()).st_size > 0
            self._scan = Scan(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if has_size else file.read())
        self._scan.has_wrong_checksum = self._scan.data[: len(MAGIC)] != MAGIC
        for opcode, body in self._scan.records():
            try:
                if opcode == MESSAGE and len(body) >= MESSAGE_HEAD.size:
                    channel, sequence, _, _ = MESSAGE_HEAD.unpack_from(body)
                    self._counts[channel] += 1
                    self._highest[channel] = max(self._highest[channel], sequence)
                elif opcode == CHANNEL:
                    topic, encoding = texts(body, 4, 2)
                    # A topic in another encoding was added by another tool, whatever its name.
                    name = topic if encoding == "msgpack" else f"{topic} ({encoding})"
                    self._topics[int.from_bytes(body[:2], "little")] = name
                elif opcode == METADATA and texts(body, 0, 1) == ["gazecast"]:
                    # The name is followed by the length of the map.
                    words = texts(body, 4 + len("gazecast") + 4)
                    self._take_facts(dict(zip(words[::2], words[1::2], strict=True)))
            except ValueError:
                self.undecoded += 1
        self.is_cut = not self._scan.has_footer
        has_lost_facts = self.faults() and "state" in self._topics.values()
        if not self.facts and not has_lost_facts:
            raise GazecastError(f"{path} is not a gazecast recording")

    def _take_facts(self, facts: dict[str, str]) -> None:
        if facts.get("format") != FORMAT:
            raise GazecastError(f"{self.path} has format {facts.get('format')}, and this client reads {FORMAT}")
        if self.facts and self.facts != facts:
            raise GazecastError(f"{self.path} holds several recordings merged into one; load them one by one")
        self.facts = facts

    def messages(self, wanted: dict[str, bool]) -> Iterator[tuple[str, Place, float, bytes]]:
        """Each message's topic, place, arrival and body, in the order of the file."""
        from .mcap_file import MESSAGE, MESSAGE_HEAD, Scan

        for opcode, body in Scan(self._scan.data).records():
            if opcode == MESSAGE and len(body) >= MESSAGE_HEAD.size:
                channel, sequence, log_time, publish_time = MESSAGE_HEAD.unpack_from(body)
                topic = self._topics.get(channel, "")
                if wanted.get(topic):
                    yield topic, (log_time, sequence), publish_time / 1e9, body[MESSAGE_HEAD.size :]

    def faults(self) -> list[str]:
        faults = []
        if skips := self._scan.skips:
            faults.append(f"{len(skips)} unreadable part(s) were skipped, the first at byte {skips[0]}")
        # The daemon numbers each topic's records from 1. Some tools number all of them as one series.
        is_renumbered = abs(max(self._highest.values(), default=0) - self._counts.total()) <= 1
        for channel, count in self._counts.items():
            if channel not in self._topics:
                faults.append(f"{count} records have lost their topic")
            elif self._highest[channel] > count and not is_renumbered:
                faults.append(f"{self._highest[channel] - count} {self._topics[channel]} records are missing")
        if self.undecoded:
            faults.append(f"{self.undecoded} records cannot be decoded")
        if self._scan.has_wrong_checksum:
            faults.append("a checksum fails, so a value that can still be read may be wrong")
        return faults


def _listed(value: Any) -> list[Any]:
    """Inputs are recorded as they came, and MATLAB writes a list of one as its element."""
    return value if isinstance(value, list) else [value]


class _Samples:
    """Gaze in flat arrays, since a day of it is tens of millions of samples."""

    def __init__(self) -> None:
        self._numbers = {name: array("d") for name in ("t", "x", "y", "pupil", "arrival")}
        self._in_game_time = array("b")
        # For each message, its place and how many samples it has.
        self._log_times = array("Q")
        self._sequences = array("Q")
        self._counts = array("q")

    def add(self, place: Place, arrival: float, body: dict[str, Any]) -> None:
        count = len(_listed(body["t"]))
        # All columns are made before any is kept, so that a damaged message cannot put them out of step.
        added = {}
        for name in self._numbers:
            values = [arrival] * count if name == "arrival" else _listed(body.get(name))
            values = values if len(values) == count else [None] * count
            added[name] = array("d", [math.nan if value in (None, MISSING, []) else value for value in values])
        for name, column in self._numbers.items():
            column.extend(added[name])
        self._in_game_time.extend([body.get("clock") == "game"] * count)
        self._log_times.append(place[0])
        self._sequences.append(place[1])
        self._counts.append(count)

    def columns(self) -> dict[str, Any]:
        columns: dict[str, Any] = {name: np.asarray(column) for name, column in self._numbers.items()}
        columns["in_game_time"] = np.asarray(self._in_game_time, bool)
        messages_in_order = np.lexsort((self._sequences, self._log_times))
        if np.all(np.diff(messages_in_order) > 0):
            return columns
        ranks = np.argsort(messages_in_order)
        samples_in_order = np.argsort(np.repeat(ranks, self._counts), kind="stable")
        return {name: column[samples_in_order] for name, column in columns.items()}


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
        row |= _spread("looking_raw", (row.pop("looking_raw", None) or {}).items())
    for key in sorted(PAIRS & row.keys()) if topic in ("frame", "attention") else ():
        row |= _spread(key, zip("xy", row.pop(key), strict=True))
    return row


def _spread(prefix: str, values: Any) -> dict[str, Any]:
    return {f"{prefix}_{name}": value for name, value in values}

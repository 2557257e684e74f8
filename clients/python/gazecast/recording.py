"""Loads a recording into pandas. `docs/recording.md` describes the file."""

import os
import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import msgpack

from .control import GazecastError
from .messages import MAP_SHAPES, unpack
from .recording_format import FORMAT, LONGEST_RECORD, MISSING, Place
from .recording_rows import PAIRS, GazeSamples, Row, RowMaker
from .recording_scenes import BY_KIND, OUTLOOK_COLUMNS, ObjectSamples, outlook_rows

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["FORMAT", "LONGEST_RECORD", "MISSING", "PAIRS", "TABLES", "Recording", "load_recording"]

#: Each table's topic, and the columns that it has even when it is empty.
TABLES = {
    "frames": ("frame", ["seq", "t", "trial"]),
    "object_frames": ("objects", ["seq", "t", "trial", "phase", "tag", "objects"]),
    "attention": ("attention", ["seq", "frame_seq", "frame_t", "trial", *MAP_SHAPES]),
    "outcomes": ("outcome", ["seq", "attention_seq", "end", "direction", "bits"]),
    "events": ("event", ["t", "label", "attention_seq", "data", "exclude"]),
    "sync": ("sync", ["game_t", "tracker_t"]),
    "trials": ("trial", ["game", "id"]),
    "focus": ("focus", ["seq", "game", "id"]),
    "rejected": ("rejected", ["socket", "error"]),
}
#: A damaged message can be any value at all, so reading it can fail in any of these ways.
DAMAGE_ERRORS = (ValueError, TypeError, LookupError, AttributeError, OverflowError, msgpack.UnpackException)


@dataclass(frozen=True, repr=False)
class Recording:
    """One row a message, a gaze sample or an object. `arrival` is when the daemon got it, in seconds since 1970."""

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
    #: A row for each `objects` message, and one for each object in each.
    object_frames: "DataFrame" = field(default=None)
    objects: "DataFrame" = field(default=None)
    path: str = ""

    @cached_property
    def outlooks(self) -> "DataFrame":
        """A row for each horizon of each outlook. It is the largest table, so it is read when it is first used."""
        from .recording_source import Source

        source = Source(self.path)
        if source.facts != self.facts:
            raise GazecastError(f"{self.path} has been replaced by another recording since it was loaded")
        rows = []
        undecoded = 0
        for _, place, arrival_s, packed in source.messages({"outlook"}):
            try:
                rows += [(place, row | {"arrival": arrival_s}) for row in outlook_rows(unpack(packed))]
            except DAMAGE_ERRORS:
                undecoded += 1
        if undecoded:
            warnings.warn(f"{self.path} is damaged: {undecoded} outlooks cannot be decoded", stacklevel=3)
        table = _table(rows, OUTLOOK_COLUMNS)
        return table.fillna({name: 0.0 for name in table.columns if name.startswith(BY_KIND)})

    def junctions(self) -> "DataFrame":
        """Each prediction beside its outcome."""
        # Both tables have these columns, and the prediction's are kept.
        outcomes = self.outcomes.drop(columns=["seq", "trial", "arrival"], errors="ignore")
        return self.attention.join(outcomes.set_index("attention_seq"), on="seq")


def load_recording(path: str | os.PathLike[str], *, frames: bool = True, gaze: bool = True) -> Recording:
    """Reads all that can be read, and warns of the rest.

    Leave out `frames`, which covers `objects` too, and `gaze` to save time and memory.
    """
    # A rig that only sends and receives need not have these packages.
    try:
        import pandas as pd

        from .recording_source import Source
    except ImportError as error:
        raise GazecastError("load_recording needs pandas and mcap: pip install pandas mcap") from error

    topics = {topic for topic, _ in TABLES.values()}
    topics.add("gap")
    if gaze:
        topics.add("gaze")
    if not frames:
        topics -= {"frame", "objects"}

    source = Source(os.fspath(path))
    row_maker = RowMaker()
    rows: dict[str, list[tuple[Place, Row]]] = defaultdict(list)
    samples = GazeSamples()
    objects = ObjectSamples()
    dropped = 0
    for topic, place, arrival_s, packed in source.messages(topics):
        try:
            body = unpack(packed)
            if topic == "gaze":
                samples.add(place, arrival_s, body)
            elif topic == "gap":
                dropped += body["dropped"]
            else:
                row = objects.add(place, body) if topic == "objects" else row_maker.row(topic, body)
                row["arrival"] = arrival_s
                rows[topic].append((place, row))
        except DAMAGE_ERRORS:
            source.undecoded += 1

    damage = "; ".join(source.faults())
    if source.is_cut:
        warnings.warn(f"{source.path} ends early, and was read up to the cut", stacklevel=2)
    if damage:
        warnings.warn(f"{source.path} is damaged: {damage}. The rest was read", stacklevel=2)
    if dropped:
        warnings.warn(f"{source.path} lacks {dropped} records: the disk fell behind", stacklevel=2)

    tables = {}
    for name, (topic, first_columns) in TABLES.items():
        # Popping frees each topic's rows as soon as its table is made.
        tables[name] = _table(rows.pop(topic, []), first_columns)
    tables["gaze"] = pd.DataFrame(samples.columns())
    tables["objects"] = pd.DataFrame(objects.columns()).infer_objects()
    return Recording(source.facts, source.is_cut, damage=damage, path=os.path.abspath(path), **tables)


def _table(rows: Iterable[tuple[Place, Row]], first_columns: list[str]) -> "DataFrame":
    import pandas as pd

    in_order = sorted(rows, key=lambda place_and_row: place_and_row[0])
    table = pd.DataFrame([row for _, row in in_order])
    columns_once_each = dict.fromkeys([*first_columns, *table.columns, "arrival"])
    return table.reindex(columns=list(columns_once_each))

"""Loads a recording into pandas. `docs/recording.md` describes the file."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import msgpack

from .control import GazecastError
from .messages import MAP_SHAPES, unpack
from .recording_format import FORMAT, LONGEST_RECORD, MISSING, Place
from .recording_rows import PAIRS, GazeSamples, Row, RowMaker, with_text_keys
from .recording_saccades import MESSAGE_COLUMNS, SACCADE_COLUMNS, message_row, saccade_rows, start_seq_after
from .recording_scenes import BY_KIND, OUTLOOK_COLUMNS, ObjectSamples, outlook_rows

if TYPE_CHECKING:
    from pandas import DataFrame

    from .recording_source import Source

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
#: For each topic, what makes rows of a message's body.
RowMakers = dict[str, Callable[[dict[str, Any]], list[Row]]]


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
        table = _table(self._read({"outlook": outlook_rows}, "outlooks")["outlook"], OUTLOOK_COLUMNS)
        return table.fillna({name: 0.0 for name in table.columns if name.startswith(BY_KIND)})

    @cached_property
    def saccades(self) -> "DataFrame":
        """A row for each saccade, with its landing and the first prediction of it. It is read when it is first used."""
        makers: RowMakers = {
            "saccade": lambda body: [message_row(body)],
            "state": lambda body: [{"start_seq": start_seq_after(body)}],
        }
        rows = self._read(makers, "saccade messages or states")
        start_seqs = {row["start_seq"] for _, row in rows["state"]}
        return _saccade_table(list(saccade_rows(_in_order(rows["saccade"]), start_seqs)), SACCADE_COLUMNS)

    @cached_property
    def saccade_messages(self) -> "DataFrame":
        """A row for each `saccade` message, as it was published. It is read when it is first used."""
        rows = self._read({"saccade": lambda body: [message_row(body)]}, "saccade messages")
        return _saccade_table(_in_order(rows["saccade"]), MESSAGE_COLUMNS)

    def _source(self) -> "Source":
        """The file, opened again."""
        from .recording_source import Source

        source = Source(self.path)
        if source.facts != self.facts:
            raise GazecastError(f"{self.path} has been replaced by another recording since it was loaded")
        return source

    def _read(self, makers: RowMakers, name: str) -> dict[str, list[tuple[Place, Row]]]:
        """Goes back to the file for the rows of more topics. `name` is what a warning calls their messages."""
        source = self._source()
        rows: dict[str, list[tuple[Place, Row]]] = defaultdict(list)
        undecoded = 0
        for topic, place, arrival_s, packed in source.messages(makers):
            try:
                rows[topic] += [(place, row | {"arrival": arrival_s}) for row in makers[topic](unpack(packed))]
            except DAMAGE_ERRORS:
                undecoded += 1
        if undecoded:
            warnings.warn(f"{self.path} is damaged: {undecoded} {name} cannot be decoded", stacklevel=4)
        return rows

    def junctions(self) -> "DataFrame":
        """Each prediction beside its outcome."""
        # Both tables have these columns, and the prediction's are kept.
        outcomes = self.outcomes.drop(columns=["seq", "trial", "arrival"], errors="ignore")
        return self.attention.join(outcomes.set_index("attention_seq"), on="seq")

    def to_nwb(
        self,
        out: str | os.PathLike[str],
        *,
        subject: Any = None,
        zero_t: float | None = None,
        overwrite: bool = False,
        **fields: Any,
    ) -> None:
        """Writes an NWB file, as `docs/nwb.md` describes. Gaze and frames come from the file, loaded or not.

        `subject` is a `pynwb.file.Subject`, or a dict of its fields. `zero_t` is the game time that becomes time 0.
        `fields` are those of `pynwb.NWBFile`, such as `lab` and `experimenter`.
        """
        nwb_writer().write(self, self._source, Path(out), subject, zero_t, overwrite, fields)


def nwb_writer() -> ModuleType:
    """Only those who write NWB files need its packages."""
    try:
        from . import nwb_file
    except ImportError as error:
        raise GazecastError(f"NWB files need pynwb 4 or later: pip install 'gazecast[nwb]' ({error})") from error
    return nwb_file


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
            body = with_text_keys(unpack(packed))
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


def _in_order(rows: Iterable[tuple[Place, Row]]) -> list[Row]:
    return [row for _, row in sorted(rows, key=lambda place_and_row: place_and_row[0])]


def _table(rows: Iterable[tuple[Place, Row]], first_columns: list[str]) -> "DataFrame":
    return _table_of_ordered(_in_order(rows), first_columns)


def _saccade_table(rows: list[Row], first_columns: list[str]) -> "DataFrame":
    import pandas as pd

    table = _table_of_ordered(rows, first_columns)
    # A saccade before the first frame has no trial, and pandas would then make every numbered trial a float.
    table["trial"] = pd.Series([row["trial"] for row in rows], dtype=object)
    return table


def _table_of_ordered(rows: list[Row], first_columns: list[str]) -> "DataFrame":
    import pandas as pd

    table = pd.DataFrame(rows)
    columns_once_each = dict.fromkeys([*first_columns, *table.columns, "arrival"])
    return table.reindex(columns=list(columns_once_each))

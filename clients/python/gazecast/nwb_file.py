"""Writes a recording as an NWB file. `docs/nwb.md` describes it."""

import math
import os
import tempfile
import uuid
import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from pynwb import NWBHDF5IO, NWBFile

from . import nwb_intervals, nwb_series
from .control import GazecastError
from .nwb_clock import SessionClock
from .nwb_columns import table
from .nwb_metadata import config_of, lacking, provenance, subject_of
from .nwb_reading import Contents
from .recording import Recording
from .recording_source import Source

HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
#: The daemon's defaults, for a recording that damage has left with no settings.
USUAL_SCREEN = {"origin_px": [610.0, 140.0], "tile_px": 25.0}
#: Of `NWBFile`'s fields, those that would move time 0 and leave the times as they are.
START_FIELDS = ("session_start_time", "timestamps_reference_time")


def check_output(out: Path, recording: Path, overwrite: bool) -> None:
    """An NWB file may be a day's only copy of its spikes, so none is replaced unasked, and no other file ever is."""
    if out.exists():
        if recording.exists() and out.samefile(recording):
            raise GazecastError(f"{out} is the recording, and is left as it is")
        if not _is_hdf5(out):
            raise GazecastError(f"{out} exists and is not an NWB file, so it is left as it is")
    if out.suffix.lower() != ".nwb":
        raise GazecastError(f"end the name of {out} in .nwb")
    if out.exists() and not overwrite:
        raise GazecastError(f"{out} exists already; give --overwrite, or overwrite=True, to replace it")
    if not out.resolve().parent.is_dir():
        raise GazecastError(f"cannot write {out}: there is no such folder")


def _is_hdf5(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(HDF5_SIGNATURE)) == HDF5_SIGNATURE


def write(
    recording: Recording,
    open_source: Callable[[], Source],
    out: Path,
    subject: Any,
    zero_t: float | None,
    overwrite: bool,
    fields: dict[str, Any],
) -> None:
    check_output(out, Path(recording.path), overwrite)
    subject = subject_of(subject)
    known_fields = {argument["name"] for argument in NWBFile.__init__.__docval__["args"]}
    for name in fields:
        if name in START_FIELDS:
            raise GazecastError(f"{name} comes from the recording; to choose time 0, give its game time as zero_t")
        if name not in known_fields:
            raise GazecastError(f"{name} is not a field of an NWB file; the subject's go in subject={{...}}")
    if zero_t is not None and not math.isfinite(zero_t):
        raise GazecastError(f"zero_t must be a game time in seconds, not {zero_t}")

    # The file is made beside its place, under any link, and moved there only when it is whole.
    target = out.resolve()
    with tempfile.TemporaryDirectory(prefix=".gazecast-", dir=target.parent) as folder:
        nwb, cautions = _build(recording, open_source(), subject, zero_t, fields)
        partial = Path(folder) / "partial.nwb"
        with NWBHDF5IO(partial, "w") as io:
            io.write(nwb)
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        check_output(out, Path(recording.path), overwrite)
        partial.replace(target)

    if lacks := lacking(subject):
        cautions.append(f"Archives such as DANDI will want the subject's {', '.join(lacks)}.")
    for caution in cautions:
        warnings.warn(f"{out}: {caution}", stacklevel=3)


def _build(
    recording: Recording, source: Source, subject: Any, zero_t: float | None, fields: dict[str, Any]
) -> tuple[Any, list[str]]:
    """The file, and what its user should be warned of."""
    config = config_of(recording.facts)
    contents = Contents.read(source, config.get("screen", USUAL_SCREEN))
    gaze, frames, objects = (spool.finish() for spool in (contents.gaze, contents.frames, contents.objects))
    arrivals = [row["unix_t"] for row in contents.events + contents.feature_trials]
    if not (arrivals or contents.gaze.rows or contents.frames.rows):
        raise GazecastError(f"{recording.path} has no gaze, frames, events or trials to write")

    readings = np.asarray(contents.timeline.readings).reshape(-1, 4)
    clock = SessionClock(readings, frames, gaze, min(arrivals, default=0.0))
    if zero_t is not None:
        if clock.source != "game":
            raise GazecastError(f"nothing in {recording.path} shows the game's clock, so zero_t cannot be found")
        clock.start_at(zero_t)
    gaze_times, placed, unplaced = clock.place_gaze()
    frame_times = frames["t"] + clock.shifts[frames["epoch"].astype(int)]
    cautions = _cautions(contents, clock, len(unplaced))

    nwb = _empty_file(recording, clock, cautions, subject, fields)
    behavior = nwb.create_processing_module("behavior", "Gaze and the display, as gazecast was given them.")
    behavior.add([provenance(recording.facts, contents.settings), _epochs_table(clock)])
    behavior.add(nwb_series.gaze_series(gaze, gaze_times, placed))
    if len(unplaced):
        behavior.add(nwb_series.unplaced_gaze(gaze, unplaced))
    if contents.frames.rows:
        behavior.add(nwb_series.frames_table(contents, frames, frame_times))
    if contents.objects.rows:
        behavior.add(nwb_series.object_tables(contents, objects, frame_times))
    if contents.food:
        behavior.add(nwb_intervals.food(contents, frame_times))
    # One row of x and y would be read as two times.
    if contents.objects.rows and contents.frames.rows > 1:
        behavior.add(nwb_series.positions(contents, objects, frame_times))

    predictions = recording.junctions()
    event_rows = nwb_intervals.timed_events(contents, predictions, clock)
    if (events := nwb_intervals.events(event_rows)) is not None:
        nwb.add_events_table(events)
    spans = nwb_intervals.excluded_spans(contents, event_rows, clock)
    features = (contents.settings or config).get("task", {}).get("features", 9)
    for intervals in (
        nwb_intervals.junctions(predictions, clock, spans),
        nwb_intervals.saccades(contents, clock, spans),
        nwb_intervals.trials(contents, frames, frame_times),
        nwb_intervals.feature_trials("feature_trials" if len(frame_times) else "trials", contents, clock, features),
        nwb_intervals.invalid_times(spans),
    ):
        if intervals is None:
            continue
        if intervals.name in ("trials", "invalid_times"):
            setattr(nwb, intervals.name, intervals)
        else:
            nwb.add_time_intervals(intervals)
    return nwb, cautions


def _cautions(contents: Contents, clock: SessionClock, unplaced: int) -> list[str]:
    cautions = []
    if clock.source != "game":
        cautions.append(
            f"No frame or sync pair shows the game's clock, so times are the {clock.source}'s, "
            "and events and trials are placed by when they came."
        )
    if unplaced:
        cautions.append(f"{unplaced} samples of gaze have no place on the clock, and are in unplaced_gaze.")
    if contents.undecoded:
        cautions.append(f"{contents.undecoded} damaged records are left out.")
    return cautions + ([f"The recording lacks {contents.dropped} records."] if contents.dropped else [])


def _empty_file(
    recording: Recording, clock: SessionClock, cautions: list[str], subject: Any, fields: dict[str, Any]
) -> Any:
    facts = recording.facts
    release = facts.get("version", "unknown")
    notes = [
        f"Converted from {Path(recording.path).name}, recorded by gazecast {release} with the model "
        f"{facts.get('model')} (SHA-256 {facts.get('model_sha256')}).",
        "In processing/behavior, provenance has all models and settings, and clock_epochs relates the clocks.",
        "The recording ends early, and was read up to the cut." if recording.is_cut else "",
        f"The recording is damaged: {recording.damage}." if recording.damage else "",
        *cautions,
        fields.get("notes") or "",
    ]
    defaults = {
        "session_description": "Gaze and a task's display, with gazecast's predictions.",
        "identifier": str(uuid.uuid4()),
        "session_id": Path(recording.path).stem,
        "was_generated_by": [["gazecast", release], ["pynwb", version("pynwb")]],
    }
    given = {name: value for name, value in fields.items() if value is not None}
    own = {"session_start_time": clock.start_time(), "subject": subject, "notes": " ".join(filter(None, notes))}
    return NWBFile(**defaults | given | own)


def _epochs_table(clock: SessionClock) -> Any:
    columns = {
        "shift": (f"What was added to the {clock.source}'s clock to give this file's, in seconds.", clock.shifts),
        "first_t": ("Its first frame or sample, in seconds on its own clock, or NaN.", clock.first_t),
        "last_t": ("Its last frame or sample, likewise.", clock.last_t),
    }
    return table("clock_epochs", f"A row for each start of the {clock.source}'s clock.", columns)

"""An NWB file's intervals and events. A table of intervals or events is None if it would be empty."""

from typing import Any

import numpy as np
import pandas as pd
from pynwb.event import EventsTable, TimestampVectorData

from .messages import DIRECTIONS
from .nwb_clock import SessionClock
from .nwb_columns import compressed, intervals, table, texts
from .nwb_reading import Contents
from .nwb_spool import Numbers
from .recording_saccades import SACCADE_COLUMNS

ENDINGS = ("died", "won", "aborted")
TARGETS = ("pacman", "near_pellets", "far_pellets", "energizer", "fruit", "ghost1", "ghost2")
WAYS = ", ".join(DIRECTIONS)
SHARES = ", ".join((*TARGETS, "elsewhere"))
EVENT_COLUMNS = ["t", "unix_t", "label", "data", "attention_seq", "from_t", "to_t"]


def _numbers(rows: pd.DataFrame, *names: str) -> Numbers:
    """One column, or several side by side. NaN for any that no row had."""
    values: Numbers = rows.reindex(columns=list(names)).astype(float).to_numpy()
    return values[:, 0] if len(names) == 1 else values


def _touches(spans: pd.DataFrame, starts: Numbers, stops: Numbers) -> Any:
    """Whether any span shares a moment with each interval."""
    begun = np.searchsorted(np.sort(_numbers(spans, "start")), stops, "right")
    over = np.searchsorted(np.sort(_numbers(spans, "stop")), starts)
    return begun > over


def timed_events(contents: Contents, predictions: pd.DataFrame, clock: SessionClock) -> pd.DataFrame:
    """The events, each with the `shift` of its times."""
    rows = pd.DataFrame(contents.events, columns=EVENT_COLUMNS)
    rows["shift"] = clock.shifts_of(rows["t"], rows["unix_t"])
    # An event that names a prediction is on that one's clock, however late it came.
    shift_by_seq = dict(zip(predictions["seq"], _frame_shifts(predictions, clock), strict=True))
    rows["shift"] = rows["attention_seq"].map(shift_by_seq).astype(float).fillna(rows["shift"])
    return rows


def _frame_shifts(predictions: pd.DataFrame, clock: SessionClock) -> Numbers:
    return clock.shifts_of_frames(_numbers(predictions, "frame_t"), _numbers(predictions, "arrival"))


def events(rows: pd.DataFrame) -> Any:
    if rows.empty:
        return None
    rows = rows.assign(time=rows["t"] + rows["shift"]).sort_values("time", kind="stable")
    columns = {
        "annotation": ("The rig's label.", texts(rows["label"])),
        "t": ("Its time on the game's own clock, in seconds.", _numbers(rows, "t")),
        "attention_seq": ("The junction that the rig said it acted on, or NaN.", _numbers(rows, "attention_seq")),
        "event_data": ("The rig's data: text as it is, and any other value as JSON.", texts(rows["data"])),
    }
    stamps = compressed(_numbers(rows, "time"))
    times = TimestampVectorData(name="timestamp", description="When it happened, in seconds.", data=stamps)
    return table("events", "What the rig said that it did, such as a stimulation.", columns, times, kind=EventsTable)


def excluded_spans(contents: Contents, event_rows: pd.DataFrame, clock: SessionClock) -> pd.DataFrame:
    given = event_rows.dropna(subset=["from_t"])
    spans = [(row.from_t + row.shift, row.to_t + row.shift, row.label) for row in given.itertuples()]
    known = {(start, stop) for start, stop, _ in spans}
    for from_t, to_t, epoch in sorted(contents.saved_spans):
        start, stop = from_t + clock.shifts[epoch], to_t + clock.shifts[epoch]
        if stop >= 0 and (start, stop) not in known and clock.source == "game":
            spans.append((max(start, 0), stop, ""))
    # Spans that start together, as for two events of one stimulation, are one.
    by_start = pd.DataFrame(spans, columns=["start", "stop", "label"]).groupby("start", as_index=False)
    return by_start.agg({"stop": "max", "label": lambda labels: ", ".join(dict.fromkeys(filter(None, labels)))})


def invalid_times(spans: pd.DataFrame) -> Any:
    columns = {
        "start_time": ("The span's start, in seconds.", _numbers(spans, "start")),
        "stop_time": ("The span's end, in seconds.", _numbers(spans, "stop")),
        "label": ("That of the event that excluded it. Empty if the recording lacks that.", texts(spans["label"])),
    }
    return intervals("invalid_times", "Spans that the rig excluded, whose gaze and turns taught no model.", columns)


def junctions(rows: pd.DataFrame, clock: SessionClock, spans: pd.DataFrame) -> Any:
    if rows.empty:
        return None
    shifts = _frame_shifts(rows, clock)
    start, stop, entered, left = (
        _numbers(rows, f"{key}_t") + shifts for key in ("frame", "expires", "entered", "left")
    )

    def each(prefix: str, names: tuple[str, ...]) -> Numbers:
        return _numbers(rows, *(f"{prefix}_{name}" for name in names))

    def flag(name: str) -> Any:
        return _numbers(rows, name) == 1

    places = (*TARGETS, "elsewhere")
    columns = {
        "start_time": ("The frame on which the prediction was made, in seconds.", start),
        "stop_time": ("The end of the window that it forecast, in seconds.", stop),
        "attention_seq": ("The prediction's number in its run.", rows["seq"].to_numpy(int)),
        "trial": ("The rig's label for the trial.", texts(rows["trial"].map(_whole))),
        "frame_seq": ("The rig's count of that frame.", rows["frame_seq"].to_numpy(int)),
        "junction": ("Its tile: x and y, from 0 at the top left.", each("junction", ("x", "y")).astype(int)),
        "heading": ("The direction in which Pac-Man neared it.", texts(rows["heading"])),
        "choice": (f"Each exit's probability from the board alone: {WAYS}.", each("choice", DIRECTIONS)),
        "intent": ("The same with the joystick, gaze and earlier turns, or NaN.", each("intent", DIRECTIONS)),
        "joystick_ok": ("Whether a joystick went into intent.", flag("joystick_ok")),
        "outcome": ("crossed, turned_back or ended. Empty if the recording stops first.", texts(rows["end"])),
        "direction": ("The exit taken. Empty unless crossed.", texts(rows["direction"])),
        "entered_time": ("The first frame on the junction, in seconds, or NaN.", entered),
        "left_time": ("The first frame past it, in seconds, or NaN.", left),
        "peak_px": ("The centre of the forecast's likeliest tile, in screen pixels.", each("peak_px", ("x", "y"))),
        "targets": (f"The forecast's share for each of: {SHARES}.", each("targets", places)),
        "looking": ("The same shares of the window's gaze, less drift.", each("looking", places)),
        "belief": ("The particle filter's belief in each of those but the last.", each("belief", TARGETS)),
        "gaze_valid_s": ("How much of the window had valid gaze, in seconds.", _numbers(rows, "gaze_valid_s")),
        "bits": ("The forecast's score on that gaze over a uniform one, or NaN.", _numbers(rows, "bits")),
        "drift": ("Measured minus true gaze: x and y, in tiles.", each("drift", ("x", "y"))),
        "drift_ok": ("Whether the drift could be trusted.", flag("drift_ok")),
        "gaze_ok": ("Whether recent gaze went into the prediction.", flag("gaze_ok")),
        "stale": ("Whether the prediction came too late to act on.", flag("stale")),
        "excluded": (
            "Whether an invalid time touches its window or crossing.",
            _touches(spans, start, np.fmax(stop, left)),
        ),
        "forecast": ("Where on the display the player would look, by tile: y and x.", np.stack(list(rows["forecast"]))),
        "rollout": ("The transformer's attention, by patch of 2 by 2 tiles: y and x.", np.stack(list(rows["rollout"]))),
    }
    return intervals("junctions", "Each approach to a junction: gazecast's prediction, and what came of it.", columns)


def _whole(label: Any) -> Any:
    """Among other numbers, pandas may have made a whole one a float."""
    return int(label) if isinstance(label, float) else label


def saccades(contents: Contents, clock: SessionClock, spans: pd.DataFrame) -> Any:
    rows = pd.DataFrame(contents.saccades, columns=[*SACCADE_COLUMNS, "last_t", "arrival"], dtype=object)
    shifts = clock.shifts_of(_numbers(rows, "onset_t"), _numbers(rows, "arrival"))
    start = _numbers(rows, "onset_t") + shifts
    stop = np.where(rows["ending"] == "landed", _numbers(rows, "end_t"), _numbers(rows, "last_t")) + shifts

    def place(name: str) -> Numbers:
        return _numbers(rows, f"{name}_x", f"{name}_y")

    columns = {
        "start_time": ("Its onset, in seconds.", start),
        "stop_time": ("Its landing or, if it did not land, the last sample that went into it.", stop),
        "saccade_id": ("Its number in its run.", rows["id"].to_numpy(int)),
        "trial": ("That of the last frame before its onset.", texts(rows["trial"])),
        "ending": ("landed; lost, as to a blink; or cut, if the recording lacks its end.", texts(rows["ending"])),
        "detected_time": ("The sample at which it was detected, or NaN.", _numbers(rows, "detected_t") + shifts),
        "from_px": ("Its start: x and y, in the tracker's pixels.", place("from_px")),
        "landing_px": ("Where it landed, or NaN.", place("landing_px")),
        "amplitude_deg": ("Its amplitude in degrees. NaN unless it landed.", _numbers(rows, "amplitude_deg")),
        "peak_deg_per_s": ("Its greatest speed. NaN unless it landed.", _numbers(rows, "peak_deg_per_s")),
        "object": ("The id of what it most likely landed on.", texts(rows["object"])),
        "kind": ("That object's kind.", texts(rows["kind"])),
        "chance": ("The chance that it landed on that object, or NaN.", _numbers(rows, "chance")),
        "first_px": ("The landing that was predicted at detection, or NaN.", place("first_px")),
        "first_sd_px": ("That prediction's spread along x and y.", place("first_sd_px")),
        "first_object": ("The object that was predicted at detection.", texts(rows["first_object"])),
        "stale": ("Whether any of its messages came too late to act on.", rows["stale"].to_numpy(bool)),
        "excluded": ("Whether an invalid time touches it.", _touches(spans, start, stop)),
    }
    return intervals("saccades", "The saccades that gazecast detected as they happened.", columns)


def trials(contents: Contents, frames: dict[str, Numbers], times: Numbers) -> Any:
    """A trial is a run of frames with the same labels, until play follows an ending or the count goes back."""
    if not len(times):
        return None
    labels = texts(contents.frames.labels())
    phases = labels[frames["phase"].astype(int)]
    has_ended = np.isin(phases, ENDINGS)
    is_new = (has_ended[:-1] & ~has_ended[1:]) | (np.diff(frames["frame_seq"]) < 0)
    for name in ("epoch", "trial", "game", "maze"):
        is_new |= np.diff(frames[name]) != 0
    firsts = np.r_[0, np.flatnonzero(is_new) + 1]
    lasts = np.r_[firsts[1:], len(times)] - 1

    def of_first(name: str) -> Any:
        return labels[frames[name][firsts].astype(int)]

    endings = np.where(has_ended[lasts], phases[lasts], "")
    columns = {
        "start_time": ("Its first frame, in seconds.", np.minimum.reduceat(times, firsts)),
        "stop_time": ("Its last frame, in seconds.", np.maximum.reduceat(times, firsts)),
        "trial": ("The rig's label for it.", of_first("trial")),
        "ending": ("died, won or aborted. Empty if its last frame gave none.", texts(endings)),
        "frame_count": ("How many frames it has.", lasts - firsts + 1),
        "tag": ("The tag of its first frame.", of_first("tag")),
    }
    if contents.has_pacman:
        columns["game"] = ("The rig's label for the board.", of_first("game"))
        columns["maze"] = ("The maze that its frames named. Empty for the config's.", of_first("maze"))
        columns["juice"] = ("Drops by its last frame, if the rig counted them.", frames["juice"][lasts])
    return intervals("trials", "The trials that the frames belong to. In Pac-Man, each is one life.", columns)


def feature_trials(name: str, contents: Contents, clock: SessionClock, features: int) -> Any:
    """A trial that gave no span runs from the `trial` message before it to its own."""
    rows = pd.DataFrame(contents.feature_trials, dtype=object)
    if rows.empty:
        return None
    arrivals = _numbers(rows, "unix_t")
    came = clock.at_arrival(arrivals)
    start_t, end_t = _numbers(rows, "start_t"), _numbers(rows, "end_t")
    has_span = ~np.isnan(start_t + end_t)
    shifts = clock.shifts_of(end_t, arrivals)
    start = np.where(has_span, start_t + shifts, np.r_[min(came[0], 0), came[:-1]])
    stop = np.where(has_span, end_t + shifts, np.maximum(came, start))

    def of_focus(key: str) -> Numbers:
        return np.array([(focus or {}).get(key) or [np.nan] * features for focus in rows["focus"]], float)

    chosen = np.array([np.isin(np.arange(1, features + 1), numbers) for numbers in rows["chosen"]])
    columns = {
        "start_time": ("The start of its looking or, without has_span, when the message before it came.", start),
        "stop_time": ("The end of its looking or, without has_span, when its message came.", stop),
        "has_span": ("Whether the rig gave the trial's start and end.", has_span),
        "game": ("The rig's label for the game.", texts(rows["game"])),
        "trial": ("The rig's label for the trial.", texts(rows["id"])),
        "chosen": ("For each feature, whether it was chosen. None was on a missed trial.", chosen),
        "rewarded": ("Whether the choice paid.", rows["rewarded"].to_numpy(bool)),
        "looking": ("Seconds on each feature, as given or as the daemon measured them, or NaN.", of_focus("looking")),
        "belief": ("The particle filter's belief in each feature, for the next trial.", of_focus("belief")),
    }
    is_trial = rows["id"].notna().to_numpy()
    columns = {column: (meaning, values[is_trial]) for column, (meaning, values) in columns.items()}
    return intervals(name, "The trials of the feature-learning task.", columns)


def food(contents: Contents, frame_times: Numbers) -> Any:
    """A plain table, since nwbinspector takes intervals that all start together for a mistake."""
    rows = pd.DataFrame(contents.food)
    tiles = rows[["x", "y"]].to_numpy(int)
    columns = {
        "first_time": ("The first frame that had it, in seconds.", frame_times[rows["first"]]),
        "last_time": ("The last frame that had it, in seconds.", frame_times[rows["last"]]),
        "kind": ("pellet or energizer.", texts(rows["kind"])),
        "tile": ("Its x and y, from 0 at the top left.", tiles),
        "centre_px": ("That tile's centre, in screen pixels.", np.array([contents.centre_px(*tile) for tile in tiles])),
    }
    return table("food", "Each pellet and energizer, for as long as it lay on its tile.", columns)

"""Flattens a recording's `objects` and `outlook` messages."""

import math
from array import array
from typing import Any

import numpy as np

from .outlook import as_text, mixture_array
from .recording_format import Place
from .recording_rows import Row, intent_columns, listed, rows_in_order

#: The columns that `Recording.outlooks` has even when it is empty.
OUTLOOK_COLUMNS = ["seq", "frame_seq", "frame_t", "trial", "s", "mixture", "objects"]
#: How the columns start that are named after a kind. Where a kind is not listed, its chance is 0.
BY_KIND = ("kinds_", "belief_")
NOWHERE = (math.nan, math.nan)


class ObjectSamples:
    """Each object of each frame, in flat arrays, since a day has tens of millions."""

    def __init__(self) -> None:
        self._numbers = {name: array("d") for name in ("x", "y", "radius", "hidden")}
        # Ids and kinds are kept as places in `_labels`, so that each is stored once.
        self._codes = {name: array("i") for name in ("id", "kind")}
        self._labels: dict[Any, int] = {}
        self._places: list[Place] = []
        self._frames: list[Row] = []

    def add(self, place: Place, body: dict[str, Any]) -> Row:
        """Returns the frame's own row, which has a count in place of its objects."""
        things = [thing for thing in listed(body.get("objects")) if thing and _is_placed(thing)]
        frame = {
            "seq": _whole(body["seq"]),
            "t": body["t"],
            "trial": _whole(body["trial"]),
            "phase": body.get("phase") or "playing",
            "tag": body.get("tag"),
            "objects": len(things),
        }
        # All columns are made before any is kept, so that a damaged message cannot put them out of step.
        numbers = {
            "x": array("d", [thing["x"] for thing in things]),
            "y": array("d", [thing["y"] for thing in things]),
            "radius": array("d", [thing["radius"] if _is_given(thing, "radius") else 0 for thing in things]),
            "hidden": array("d", [thing.get("hidden") or 0 for thing in things]),
        }
        codes = {
            "id": [self._code(_whole(thing["id"])) for thing in things],
            "kind": [self._code(as_text(thing["kind"])) for thing in things],
        }
        for name, values in numbers.items():
            self._numbers[name].extend(values)
        for name, places in codes.items():
            self._codes[name].extend(places)
        self._places.append(place)
        self._frames.append(frame)
        return frame

    def _code(self, label: Any) -> int:
        return self._labels.setdefault(label, len(self._labels))

    def columns(self) -> dict[str, Any]:
        counts = np.array([frame["objects"] for frame in self._frames], int)
        columns: dict[str, Any] = {}
        for name, dtype in (("seq", object), ("t", float), ("trial", object)):
            of_frames = np.fromiter((frame[name] for frame in self._frames), dtype)
            columns[name] = np.repeat(of_frames, counts)
        labels = np.fromiter(self._labels, object)
        columns |= {name: labels[np.asarray(codes)] for name, codes in self._codes.items()}
        columns |= {name: np.asarray(column) for name, column in self._numbers.items()}
        columns["hidden"] = columns["hidden"].astype(bool)
        log_times_ns = [place.log_time_ns for place in self._places]
        sequences = [place.sequence for place in self._places]
        return rows_in_order(columns, log_times_ns, sequences, counts)


def _is_given(thing: dict[str, Any], key: str) -> bool:
    return thing.get(key) not in (None, []) and not math.isnan(thing[key])


def _is_placed(thing: dict[str, Any]) -> bool:
    """The daemon takes an object with no place to be absent."""
    return _is_given(thing, "x") and _is_given(thing, "y")


def _whole(label: Any) -> Any:
    """MATLAB sends a whole number as a float."""
    return int(label) if isinstance(label, float) else label


def outlook_rows(body: dict[str, Any]) -> list[Row]:
    """One for each horizon."""
    flattened = ("v", "run", "now", "drift_px", "ahead", "belief", "junction", "intent")
    shared = {key: value for key, value in body.items() if key not in flattened}
    now = body["now"]
    shared["now_px_x"], shared["now_px_y"] = now["at_px"] or NOWHERE
    # As text, like the keys of `objects`. Among missing values, pandas would make a number a float.
    shared["now_object"] = None if now["object"] is None else as_text(now["object"])
    shared["now_kind"] = now["kind"]
    shared["drift_px_x"], shared["drift_px_y"] = body["drift_px"]
    shared |= {f"belief_{kind}": belief for kind, belief in body["belief"].items()}
    shared["junction_x"], shared["junction_y"] = body.get("junction") or NOWHERE
    shared |= intent_columns(body)

    rows = []
    for ahead in body["ahead"]:
        row = shared | {key: ahead[key] for key in ("s", "anywhere", "objects")}
        row["mixture"] = mixture_array(ahead["mixture"])
        row["peak_px_x"], row["peak_px_y"] = ahead["peak_px"]
        row |= {f"kinds_{kind}": chance for kind, chance in ahead["kinds"].items()}
        rows.append(row)
    return rows

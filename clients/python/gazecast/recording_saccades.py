"""Makes a row of each `saccade` message of a recording, and a row of each saccade."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from .outlook import as_text
from .recording_rows import Row

#: The keys that hold an x and a y.
PLACES = ("at_px", "from_px", "landing_px", "sd_px")
#: What the message that says `landed` measures.
MEASURED = ["end_t", "landing_px_x", "landing_px_y", "amplitude_deg", "peak_deg_per_s", "object", "kind", "chance"]
#: What the first message predicts, by its column among the saccades.
FIRST = {
    "first_end_t": "end_t",
    "first_px_x": "landing_px_x",
    "first_px_y": "landing_px_y",
    "first_sd_px_x": "sd_px_x",
    "first_sd_px_y": "sd_px_y",
    "first_object": "object",
    "first_kind": "kind",
    "first_chance": "chance",
}
MESSAGE_COLUMNS = [
    *("seq", "id", "trial", "phase", "t", "at_px_x", "at_px_y", "onset_t", "from_px_x", "from_px_y"),
    *MEASURED,
    *("sd_px_x", "sd_px_y", "stale", "latency_us"),
]
SACCADE_COLUMNS = [
    *("id", "trial", "ending", "onset_t", "detected_t", "from_px_x", "from_px_y"),
    *MEASURED,
    "duration_s",
    *FIRST,
    *("messages", "whole", "latency_us", "stale"),
]


def message_row(body: dict[str, Any]) -> Row:
    row = {key: math.nan if value is None else value for key, value in body.items() if key not in ("v", "run")}
    for key in PLACES:
        row[f"{key}_x"], row[f"{key}_y"] = body[key] or (math.nan, math.nan)
        del row[key]
    # As text, as in the outlooks. Among missing values, pandas would make a number a float.
    row["object"] = None if body["object"] is None else as_text(body["object"])
    row["kind"] = body["kind"]
    row["trial"] = body["trial"]
    return {name: row[name] for name in MESSAGE_COLUMNS} | row


def start_seq_after(state: dict[str, Any]) -> int | None:
    """The `seq` that the next saccade starts at after a `state` record, or None if one is in flight."""
    saccades = state["memory"].get("saccades")
    if not saccades or saccades["follower"]["flight"]:
        return None
    return int(saccades["published"]) + 1


def saccade_rows(messages: Iterable[Row], start_seqs: set[int | None]) -> Iterator[Row]:
    """`messages` are in order. `start_seqs` are those that the recording's states give."""
    flight: list[Row] = []
    has_start = False
    for message in messages:
        if flight and message["id"] == flight[-1]["id"]:
            flight.append(message)
            continue
        follows_end = False
        if flight:
            yield _saccade_row(flight, has_start)
            follows_end = flight[-1]["phase"] != "flight" and flight[-1]["seq"] + 1 == message["seq"]
        has_start = follows_end or message["seq"] == 1 or message["seq"] in start_seqs
        flight = [message]
    if flight:
        yield _saccade_row(flight, has_start)


def _saccade_row(flight: list[Row], has_start: bool) -> Row:
    """It leaves out what the recording does not show, so that no prediction passes for a measurement."""
    first, last = flight[0], flight[-1]
    has_end = last["phase"] != "flight"
    row = {name: last[name] for name in ("id", "trial", "onset_t", "from_px_x", "from_px_y")}
    row["ending"] = last["phase"] if has_end else "cut"
    if last["phase"] == "landed":
        row |= {name: last[name] for name in MEASURED}
        row["duration_s"] = last["end_t"] - last["onset_t"]
    if has_start:
        row |= {name: first[key] for name, key in FIRST.items()}
        row["detected_t"] = first["t"]
        row["latency_us"] = first["latency_us"]
    row["messages"] = len(flight)
    row["whole"] = has_start and has_end and first["seq"] + len(flight) == last["seq"] + 1
    row["stale"] = any(message["stale"] for message in flight)
    row["arrival"] = first["arrival"]
    return row

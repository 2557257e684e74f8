"""What an NWB file holds of each sample and each frame: gaze, the frames and their objects."""

from typing import Any
from urllib.parse import quote

import numpy as np
from hdmf.common import DynamicTableRegion
from pynwb import TimeSeries
from pynwb.behavior import EyeTracking, Position, PupilTracking, SpatialSeries

from .nwb_columns import compressed, table, texts
from .nwb_reading import FRAME_COLUMNS, FRAME_TEXTS, Contents
from .nwb_spool import Indices, Numbers, blocks, gathered, on_disk

SCREEN = "(0, 0) is the top left of the screen; x grows to the right, and y downwards."
#: No more objects than this get a series of their own. The table of objects has them all.
MOST_SERIES = 32
#: The attributes that every NWB group has, whose names nothing in it may take.
RESERVED_NAMES = {"namespace", "neurodata_type", "object_id"}

FRAME_MEANINGS = {
    "t": "When the frame reached the screen, in seconds on the game's own clock.",
    "tracker_t": "The same on the tracker's clock, or NaN if the clocks were not related.",
    "epoch": "How often the game's clock had restarted.",
    "unix_t": "When the daemon took the frame, in seconds since 1970.",
    "frame_seq": "The rig's count of frames.",
    "trial": "The rig's label for the trial.",
    "phase": "playing or frozen; or died, won or aborted, which end the trial.",
    "tag": "The rig's tag: text as it is, and any other value as JSON.",
    "object_count": "How many objects the rig listed. NaN for a frame of Pac-Man.",
    "game": "The rig's label for the board.",
    "maze": "The maze that the frame named. Empty for the config's.",
    "joystick": "The way that the joystick was pushed. Empty at rest.",
    "juice": "Drops so far in the trial, if the rig counted them.",
    "pellet_count": "How many pellets were left.",
    "energizer_count": "How many energizers were left.",
    "fruit_kind": "apple, cherry, melon, orange or strawberry. Empty with no fruit.",
}
#: By what follows an actor's name.
ACTOR_MEANINGS = {
    "x": "The column of its tile, from 0 at the left.",
    "y": "The row of its tile, from 0 at the top.",
    "x_px": "Its centre's x in screen pixels, if the rig gave that.",
    "y_px": "Its centre's y in screen pixels, if the rig gave that.",
    "mode": "normal, beaten, scared or flashing. Empty if there is no such ghost.",
    "hidden": "1 while it was in the game but not drawn.",
}


def gaze_series(gaze: dict[str, Numbers], times: Numbers, placed: Indices) -> list[Any]:
    if not len(placed):
        return []
    places = on_disk((len(placed), 2))
    for block in blocks(len(placed)):
        places[block] = np.c_[gaze["x_px"][placed[block]], gaze["y_px"][placed[block]]]
    series = SpatialSeries(
        name="gaze",
        description="Gaze as the tracker reported it, with no drift taken off. NaN where it was lost.",
        data=compressed(places),
        timestamps=compressed(gathered(times, placed)),
        unit="pixels",
        reference_frame=SCREEN,
    )
    containers = [EyeTracking(spatial_series=series)]

    def beside_gaze(column: str, name: str, unit: str, description: str) -> Any:
        values = gathered(gaze[column], placed)
        if np.isnan(values).all():
            return None
        return TimeSeries(name=name, description=description, data=compressed(values), timestamps=series, unit=unit)

    pupil = beside_gaze("pupil", "pupil", "a.u.", "Its area or diameter, as the tracker gave it. NaN where lost.")
    if pupil is not None:
        containers.append(PupilTracking(time_series=pupil))
    stamps = beside_gaze("tracker_t", "tracker_time", "seconds", "Each sample of gaze's time on the tracker's clock.")
    if stamps is not None:
        containers.append(stamps)
    return containers


def unplaced_gaze(gaze: dict[str, Numbers], unplaced: Indices) -> Any:
    meanings = {
        "t": "The game time that it had at first, or NaN.",
        "tracker_t": "Its time on the tracker's clock, or NaN.",
        "unix_t": "When the daemon took it, in seconds since 1970.",
        "x_px": "Its x in screen pixels, or NaN where gaze was lost.",
        "y_px": "Its y in screen pixels, or NaN where gaze was lost.",
        "pupil": "The pupil's size, or NaN.",
    }
    description = (
        "Samples with no place on this file's clock: they came before the clocks were related, or out of order, or "
        "later samples went over the same time again."
    )
    columns = {name: (meaning, gathered(gaze[name], unplaced)) for name, meaning in meanings.items()}
    return table("unplaced_gaze", description, columns)


def frames_table(contents: Contents, frames: dict[str, Numbers], times: Numbers) -> Any:
    labels = texts(contents.frames.labels())
    columns: dict[str, tuple[str, Any]] = {"time": ("When the frame reached the screen, in seconds.", times)}
    for name in frames if contents.has_pacman else FRAME_COLUMNS:
        meaning = FRAME_MEANINGS.get(name) or ACTOR_MEANINGS[name.partition("_")[2]]
        values: Any = frames[name]
        if name in FRAME_TEXTS:
            values = labels[values.astype(int)]
        elif name in ("epoch", "frame_seq"):
            values = values.astype(np.int64)
        columns[name] = (meaning, values)
    return table("frames", "A row for each video frame that the daemon took.", columns)


def object_tables(contents: Contents, objects: dict[str, Numbers], frame_times: Numbers) -> list[Any]:
    """Each id and kind is written once, since text takes much room in HDF5."""
    ids, kinds = zip(*contents.objects.labels(), strict=True)
    columns = {"label": ("The rig's id for it.", texts(ids)), "kind": ("Its kind, which may change.", texts(kinds))}
    names = table("object_names", "Each pairing of an object's id and kind.", columns)

    rows = len(objects["frame"])
    times, codes, hidden = on_disk((rows,)), on_disk((rows,), np.int32), on_disk((rows,), bool)
    for block in blocks(rows):
        times[block] = frame_times[objects["frame"][block].astype(int)]
        codes[block] = objects["object"][block]
        hidden[block] = objects["hidden"][block]
    which = DynamicTableRegion(name="object", description="A row of object_names.", data=compressed(codes), table=names)
    columns = {
        "time": ("That of its frame, in seconds.", times),
        "x_px": ("Its centre's x in screen pixels. For an actor given only as a tile, the tile's.", objects["x_px"]),
        "y_px": ("Its centre's y in screen pixels, likewise.", objects["y_px"]),
        "radius_px": ("Its radius: 0 for a point, and NaN for Pac-Man's actors.", objects["radius_px"]),
        "hidden": ("Whether it was in the task but not drawn.", hidden),
    }
    return [names, table("objects", f"A row for each object in each frame. {SCREEN}", columns, which)]


def positions(contents: Contents, objects: dict[str, Numbers], frame_times: Numbers) -> Any:
    """A series for each of the ids that are in most frames. All have every frame's time."""
    ids, id_by_code = np.unique(texts(name for name, _ in contents.objects.labels()), return_inverse=True)
    counts = np.zeros(len(ids), int)
    for block in blocks(len(objects["object"])):
        counts += np.bincount(id_by_code[objects["object"][block].astype(int)], minlength=len(ids))
    chosen = np.argsort(-counts, kind="stable")[:MOST_SERIES]
    series_by_id = np.full(len(ids), -1)
    series_by_id[chosen] = np.arange(len(chosen))

    # A frame may be stamped a little before the last, and NWB wants times in order.
    order = np.argsort(frame_times, kind="stable")
    rank_by_frame = np.argsort(order)
    places = on_disk((len(chosen), len(order), 2))
    places[:] = np.nan
    for block in blocks(len(objects["object"])):
        numbers = series_by_id[id_by_code[objects["object"][block].astype(int)]]
        ranks = rank_by_frame[objects["frame"][block].astype(int)]
        has_series = numbers >= 0
        centres = np.c_[objects["x_px"][block], objects["y_px"][block]]
        places[numbers[has_series], ranks[has_series]] = centres[has_series]

    series: list[Any] = []
    for name, centres in zip(ids[chosen], places, strict=True):
        series.append(
            SpatialSeries(
                name=_group_name(name),
                description=f"The centre of the object {name!r} in each frame, drawn or not. NaN where it is absent.",
                data=compressed(centres),
                timestamps=series[0] if series else compressed(frame_times[order]),
                unit="pixels",
                reference_frame=SCREEN,
            )
        )
    return Position(spatial_series=series)


def _group_name(name: str) -> str:
    """An id with whatever HDF5 or NWB forbids written as in a URL, so that no two ids share a name."""
    quoted = quote(name, safe=" ")
    if quoted in RESERVED_NAMES or quoted.startswith("."):
        return f"%{ord(quoted[0]):02X}{quoted[1:]}"
    return quoted or "%"

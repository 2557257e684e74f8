"""Reads what an NWB file needs from a recording, in one pass and in little memory."""

import json
import math
from collections.abc import Iterable, Iterator
from typing import Any

from .messages import unpack
from .nwb_spool import Spool
from .outlook import as_text
from .recording import DAMAGE_ERRORS
from .recording_format import MISSING, Place
from .recording_rows import Row, listed, with_text_keys
from .recording_saccades import message_row, saccade_rows, start_seq_after
from .recording_source import Source
from .recording_timeline import Timeline

NAN = math.nan
#: The daemon takes no number this large for a measurement.
LARGEST_NUMBER = 1e15
INPUTS = {"frame", "objects", "gaze", "sync", "event", "trial", "control"}
TOPICS = INPUTS | {"state", "saccade", "focus", "gap"}
GHOSTS = ("ghost1", "ghost2")
#: A ghost's kind as an object, by its mode.
GHOST_KINDS = {"normal": "ghost", "scared": "scared_ghost", "flashing": "scared_ghost", "beaten": "beaten_ghost"}

#: These have the names, and the values, of `gazecast export --rows frames`.
FRAME_COLUMNS = ["t", "tracker_t", "epoch", "unix_t", "frame_seq", "trial", "phase", "tag", "object_count"]
PACMAN_COLUMNS = [
    *("game", "maze", "joystick", "juice", "pellet_count", "energizer_count"),
    *("pacman_x", "pacman_y", "pacman_x_px", "pacman_y_px"),
    *(f"{ghost}_{name}" for ghost in GHOSTS for name in ("x", "y", "x_px", "y_px", "mode", "hidden")),
    *("fruit_x", "fruit_y", "fruit_kind"),
]
FRAME_TEXTS = {"trial", "phase", "tag", "game", "maze", "joystick", "ghost1_mode", "ghost2_mode", "fruit_kind"}
#: `frame` is a row of the frames, and `object` the code of an id and a kind.
OBJECT_COLUMNS = ["frame", "object", "x_px", "y_px", "radius_px", "hidden"]
GAZE_COLUMNS = ["t", "tracker_t", "in_order", "unix_t", "x_px", "y_px", "pupil"]

Message = tuple[str, Place, float, bytes]


class _OutOfOrderError(Exception):
    """Another tool has put the file in another order."""


def number(value: Any) -> float:
    """NaN for each of the ways in which a sender may say that a number is missing."""
    return NAN if value is None or value == [] else float(value)


def _measurement(value: Any) -> float:
    measured = number(value)
    return measured if abs(measured) < LARGEST_NUMBER and measured != MISSING else NAN


def _pair(x: float, y: float) -> tuple[float, float]:
    """Half a place is no place."""
    return (NAN, NAN) if math.isnan(x) or math.isnan(y) else (x, y)


def _pixel(given: Any) -> tuple[float, float]:
    return _pair(number(given[0]), number(given[1])) if given else (NAN, NAN)


def label(value: Any) -> str:
    """Empty if there is none."""
    return "" if value is None or value == [] else as_text(value)


def plain(value: Any) -> str:
    """Text as it is, and any other value as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    # Bytes become lists of numbers.
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=list, skipkeys=True)


class Contents:
    """Times are as the rig gave them, and `unix_t` is when the daemon took the message."""

    def __init__(self, screen: dict[str, Any]) -> None:
        self.screen = screen
        self.timeline = Timeline()
        self.gaze = Spool(GAZE_COLUMNS)
        self.frames = Spool(FRAME_COLUMNS + PACMAN_COLUMNS)
        self.objects = Spool(OBJECT_COLUMNS)
        self.has_pacman = False
        #: A row for each time that a pellet or an energizer lay on a tile, with its first and last frames.
        self.food: list[Row] = []
        self.events: list[Row] = []
        self.feature_trials: list[Row] = []
        self.saccades: list[Row] = []
        #: Excluded spans that the daemon was given before the recording began, or in a gap: start, end and epoch.
        self.saved_spans: set[tuple[float, float, int]] = set()
        #: The first saved state's.
        self.settings: dict[str, Any] = {}
        self.dropped = 0
        self.undecoded = 0
        self._lying: dict[tuple[str, float, float], Row] = {}
        self._last_food: object = None
        self._start_seqs: set[int | None] = set()
        self._newest_saccade_t: dict[int, float] = {}

    @classmethod
    def read(cls, source: Source, screen: dict[str, Any]) -> "Contents":
        try:
            return cls(screen)._take_all(source.messages(TOPICS))
        except _OutOfOrderError:
            # A state comes before the input that shares its time.
            messages = sorted(source.messages(TOPICS), key=lambda one: (one[1][0], one[0] != "state", one[1][1]))
            return cls(screen)._take_all(messages)

    def _take_all(self, messages: Iterable[Message]) -> "Contents":
        try:
            # Each saccade's many messages are made one row as they come.
            self.saccades = list(saccade_rows(self._take_but_saccades(messages), self._start_seqs))
        except BaseException:
            for spool in (self.gaze, self.frames, self.objects):
                spool.close()
            raise
        for saccade in self.saccades:
            saccade["last_t"] = self._newest_saccade_t[saccade["id"]]
        self._end_food(list(self._lying))
        return self

    def _take_but_saccades(self, messages: Iterable[Message]) -> Iterator[Row]:
        takers = {topic: getattr(self, f"_take_{topic}") for topic in TOPICS - {"saccade"}}
        last_ns = 0
        for topic, place, _, packed in messages:
            if place.log_time_ns < last_ns:
                raise _OutOfOrderError
            last_ns = place.log_time_ns
            now_s = float(last_ns) / 1e9
            try:
                body = unpack(packed)
                if topic == "saccade":
                    self._newest_saccade_t[body["id"]] = body["t"]
                    yield message_row(body) | {"arrival": now_s}
                else:
                    takers[topic](with_text_keys(body) if topic in INPUTS else body, now_s)
            except DAMAGE_ERRORS:
                # A command is recorded even if the daemon could make nothing of it.
                self.undecoded += topic != "control"

    def _take_state(self, body: Row, now_s: float) -> None:
        self.timeline.restore(body["memory"], now_s)
        self.settings = self.settings or body["settings"]
        self.screen = body["settings"]["screen"]
        self._start_seqs.add(start_seq_after(body))
        self.saved_spans |= {(start, end, self.timeline.epoch) for start, end in body["memory"]["exclusions"]}

    def _take_control(self, body: Row, now_s: float) -> None:
        if label(body["cmd"]) in ("finish", "reset"):
            self.timeline.finish()

    def _take_gap(self, body: Row, now_s: float) -> None:
        self.dropped += body["dropped"]

    def _take_sync(self, body: Row, now_s: float) -> None:
        self.timeline.clocks.sync(float(body["game_t"]), float(body["tracker_t"]))

    def _take_gaze(self, body: Row, now_s: float) -> None:
        stamps, xs, ys = ([_measurement(value) for value in listed(body[key])] for key in ("t", "x", "y"))
        pupils = [_measurement(value) for value in listed(body.get("pupil"))]
        if len(pupils) != len(stamps):
            pupils = [NAN] * len(stamps)
        samples = [sample for sample in zip(stamps, xs, ys, pupils, strict=True) if not math.isnan(sample[0])]
        in_game_time = body.get("clock") in ("game", b"game")
        if samples and not in_game_time:
            self.timeline.clocks.observe_tracker(max(samples)[0], now_s)
        for stamp, x, y, pupil in samples:
            self.gaze.add((*self.timeline.take_sample(stamp, in_game_time), now_s, *_pair(x, y), pupil))

    def _take_objects(self, body: Row, now_s: float) -> None:
        objects = []
        for thing in listed(body.get("objects")):
            x, y = _pair(number(thing.get("x")), number(thing.get("y"))) if thing else (NAN, NAN)
            if not math.isnan(x):
                radius = number(thing.get("radius"))
                radius = 0.0 if math.isnan(radius) else radius
                objects.append((label(thing["id"]), label(thing["kind"]), x, y, radius, bool(thing.get("hidden"))))
        self._end_food(list(self._lying))
        self._last_food = None
        self._add_frame(body, {"object_count": len(objects)}, objects, now_s)

    def _take_frame(self, body: Row, now_s: float) -> None:
        row: Row = {key: label(body.get(key)) for key in ("game", "maze", "joystick")}
        row["juice"] = number(body.get("juice"))
        actors = [self._actor(row, "pacman", "pacman", body["pacman"], body.get("pacman_px"))]
        for name, ghost in zip(GHOSTS, listed(body.get("ghosts")), strict=False):
            if ghost:
                mode = row[f"{name}_mode"] = label(ghost["mode"])
                hidden = row[f"{name}_hidden"] = bool(ghost.get("hidden"))
                actors.append(self._actor(row, name, GHOST_KINDS[mode], ghost["tile"], ghost.get("px"), hidden))
        if fruit := body.get("fruit"):
            row["fruit_kind"] = label(fruit["kind"])
            actors.append(self._actor(row, "fruit", "fruit", fruit["tile"], None))

        food = {"pellet": _tiles(body.get("pellets")), "energizer": _tiles(body.get("energizers"))}
        row |= {f"{kind}_count": len(tiles) for kind, tiles in food.items()}
        self._follow_food(food)
        self._add_frame(body, row, actors, now_s)
        self.has_pacman = True

    def _actor(self, row: Row, name: str, kind: str, tile: Any, px: Any, hidden: bool = False) -> tuple[Any, ...]:
        """Adds its columns to its frame's `row`, and gives it as an object."""
        row[f"{name}_x"], row[f"{name}_y"] = tile
        x, y = row[f"{name}_x_px"], row[f"{name}_y_px"] = _pixel(px)
        if math.isnan(x):
            x, y = self.centre_px(*tile)
        return name, kind, x, y, NAN, hidden

    def centre_px(self, tile_x: float, tile_y: float) -> tuple[float, float]:
        left_px, top_px = self.screen["origin_px"]
        return left_px + (tile_x + 0.5) * self.screen["tile_px"], top_px + (tile_y + 0.5) * self.screen["tile_px"]

    def _add_frame(self, body: Row, row: Row, objects: list[tuple[Any, ...]], now_s: float) -> None:
        t = float(body["t"])
        row |= {"t": t, "unix_t": now_s, "frame_seq": int(body["seq"]), "trial": label(body["trial"])}
        row |= {"phase": label(body.get("phase")) or "playing", "tag": plain(body.get("tag"))}
        self.timeline.take_frame(t, row["frame_seq"], (row["trial"], row.get("game"), row.get("maze")), now_s)
        row |= {"tracker_t": self.timeline.clocks.to_tracker(t), "epoch": self.timeline.epoch}
        frames = self.frames
        frames.add([frames.code(row.get(key, "")) if key in FRAME_TEXTS else row.get(key, NAN) for key in frames.names])
        for name, kind, *numbers in objects:
            self.objects.add((frames.rows - 1, self.objects.code((name, kind)), *numbers))

    def _follow_food(self, food: dict[str, list[Any]]) -> None:
        """Call it before the frame is added."""
        if food == self._last_food:
            return
        lying = {(kind, x, y) for kind, tiles in food.items() for x, y in tiles}
        self._last_food = food
        self._end_food(self._lying.keys() - lying)
        for kind, x, y in sorted(lying - self._lying.keys()):
            self._lying[kind, x, y] = {"kind": kind, "x": int(x), "y": int(y), "first": self.frames.rows}
            self.food.append(self._lying[kind, x, y])

    def _end_food(self, gone: Iterable[tuple[str, float, float]]) -> None:
        for key in gone:
            self._lying.pop(key)["last"] = self.frames.rows - 1

    def _take_event(self, body: Row, now_s: float) -> None:
        start_t, end_t = body.get("exclude") or (NAN, NAN)
        event = {"t": float(body["t"]), "unix_t": now_s, "label": label(body["label"]), "data": plain(body.get("data"))}
        event |= {"attention_seq": number(body.get("attention_seq")), "from_t": float(start_t), "to_t": float(end_t)}
        self.events.append(event)

    def _take_trial(self, body: Row, now_s: float) -> None:
        """With no `id`, it only starts a game."""
        given = {key: value for key, value in body.items() if value is not None and value != []}
        chosen = [int(feature) for feature in listed(given.get("chosen", []))]
        trial: Row = {"game": label(body["game"]), "id": label(given["id"]) if "id" in given else None, "unix_t": now_s}
        trial |= {"chosen": chosen, "rewarded": bool(chosen and body["rewarded"]), "focus": None}
        trial |= {"start_t": number(given.get("start")), "end_t": number(given.get("end"))}
        self.feature_trials.append(trial)

    def _take_focus(self, body: Row, now_s: float) -> None:
        labels = (label(body["game"]), None if body["id"] is None else label(body["id"]))
        # The next trial may have come first, but no more than that one.
        for trial in self.feature_trials[-2:]:
            if trial["focus"] is None and (trial["game"], trial["id"]) == labels:
                trial["focus"] = body
                return


def _tiles(given: Any) -> list[Any]:
    """MATLAB writes a list of one tile as that tile."""
    if not given:
        return []
    return given if isinstance(given[0], list) else [given]

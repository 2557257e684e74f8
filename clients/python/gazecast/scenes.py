"""What a rig says is on its screen, and when it said so."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from .messages import Label

#: Pixels from the screen's top left, x then y.
Pixel = Sequence[float] | NDArray[Any]


class Object(NamedTuple):
    """One thing on the screen, in pixels. A dict with these keys does as well."""

    #: Follows one thing through a trial.
    id: Label
    kind: str
    x: float
    y: float
    radius: float | None = None
    #: Still in the game, but not drawn.
    hidden: bool = False


class Moment(NamedTuple):
    """Where the game was, at one reading of a monotonic clock."""

    game_t: float
    trial: Label
    monotonic_s: float

    def game_t_at(self, monotonic_s: float) -> float:
        """The game's clock is taken to have run on since."""
        elapsed_s = monotonic_s - self.monotonic_s
        return float(self.game_t) + elapsed_s


def object_list(objects: Iterable[Object | Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The list in an `objects` message. A dict's other keys stay with the rig, and an object at NaN is absent."""
    listed = []
    for thing in objects:
        given = thing._asdict() if isinstance(thing, Object) else thing
        try:
            entry = {"id": given["id"], "kind": given["kind"], "x": given["x"], "y": given["y"]}
        except (KeyError, TypeError, IndexError) as error:
            raise ValueError(f"each object is a dict with id, kind, x and y, but one is {thing!r}") from error
        if _is_missing(entry["x"]) or _is_missing(entry["y"]):
            continue
        if not _is_missing(given.get("radius")):
            entry["radius"] = given["radius"]
        is_hidden = given.get("hidden")
        if not _is_missing(is_hidden) and is_hidden:
            entry["hidden"] = True
        listed.append(entry)
    return listed


def add_to_ghosts(ghosts: list[dict[str, Any] | None], key: str, values: Iterable[Any] | None) -> None:
    """Gives each ghost of a `frame` its own entry of `values`, where it has one."""
    if values is None:
        return
    values = list(values)
    if len(values) != len(ghosts):
        raise ValueError(f"ghosts_{key} needs one entry for each of the {len(ghosts)} ghosts, but has {len(values)}")
    for ghost, value in zip(ghosts, values, strict=True):
        if ghost and value is not None:
            ghost[key] = value


def known_pixel(pixel: Pixel | None) -> Pixel | None:
    """None for a place that is NaN, as an array has it."""
    return None if pixel is None or any(map(_is_missing, pixel)) else pixel


def _is_missing(number: float | None) -> bool:
    return number is None or math.isnan(number)

"""The forecast of gaze from one frame, and the questions that a rig asks of it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from .messages import Direction, Label, likeliest
from .regions import Numbers, Spread
from .scenes import Pixel

#: Whose pixels a region is in: those that the rig draws in, or those that the tracker reports, drift included.
Pixels = Literal["display", "tracker"]
#: Lets a horizon be the result of arithmetic, such as 3 * 0.1.
SAME_HORIZON_S = 1e-6


@dataclass(frozen=True)
class Now:
    """Where gaze is at the frame. All of it is None in a blink or a silence."""

    #: The newest gaze, less drift.
    at_px: list[float] | None
    #: The id and the kind of the object that it is on, if any.
    object: Label | None
    kind: str | None


@dataclass(frozen=True, eq=False)
class Ahead:
    """An outlook at the horizon of `s` seconds."""

    s: float
    #: Where the tracker will report gaze: a row `[weight, x, y, sd_x, sd_y]` for each Gaussian.
    mixture: Numbers = field(repr=False)
    #: The weight of a uniform spread over the screen.
    anywhere: float
    peak_px: list[float]
    #: The chances over 0.01, by id as text and by kind.
    objects: dict[str, float]
    kinds: dict[str, float]


@dataclass(frozen=True, eq=False)
class Outlook:
    """One frame's `outlook`. Each method takes `s`, one of the config's horizons, in seconds."""

    seq: int
    run: str
    frame_seq: int
    frame_t: float
    trial: Label
    tag: Any
    #: How long after `frame_t` the client handed it over. Horizons count from `frame_t`.
    age_s: float
    now: Now
    #: Measured minus true gaze.
    drift_px: list[float]
    ahead: list[Ahead]
    #: The particle filter's belief that each kind on the display is the attended one.
    belief: dict[str, float]
    gaze_ok: bool
    latency_us: float
    #: The screen's width and height.
    screen_px: Sequence[float]
    #: In Pac-Man, the junction that he is nearing or is on, and the chance of each exit should he cross it.
    junction: tuple[int, int] | None = None
    intent: list[float] | None = None
    #: Whether a joystick went into `intent`, be that at rest.
    joystick_ok: bool = False

    @property
    def intent_turn(self) -> Direction | None:
        """The likeliest exit by `intent`."""
        return likeliest(self.intent) if self.intent else None

    def at(self, s: float) -> Ahead:
        for ahead in self.ahead:
            if abs(ahead.s - s) < SAME_HORIZON_S:
                return ahead
        configured = ", ".join(f"{ahead.s:g}" for ahead in self.ahead)
        raise ValueError(f"there is no outlook at {s:g} s: the daemon's [outlook] horizons are {configured}")

    def chance(
        self, s: float, *, id: Label | Iterable[Label] | None = None, kind: str | Iterable[str] | None = None
    ) -> float:
        """The chance that gaze is on the object with this id, or on any of this kind. Given a list, on any of them.

        It is 0 for one that is absent, and for one whose chance is 0.01 or less.
        """
        if (id is None) == (kind is None):
            raise TypeError("chance takes either id or kind")
        chances = self.at(s).kinds if id is None else self.at(s).objects
        names = as_texts(kind if id is None else id)
        # Gaze is on one object at most, so the chances add.
        return min(1.0, math.fsum(chances.get(name, 0.0) for name in names))

    def peak_px(self, s: float) -> list[float]:
        """The likeliest place on the display."""
        return self.at(s).peak_px

    def chance_in_rect(self, s: float, rect: Sequence[float] | Numbers, *, pixels: Pixels = "display") -> float:
        """The chance that gaze is in `(left, top, right, bottom)`."""
        left, top, right, bottom = map(float, rect)
        if not (left <= right and top <= bottom):
            raise ValueError(f"a rectangle is (left, top, right, bottom), with y downwards, but this is {rect}")
        dx, dy = self._to_tracker(pixels)
        return self._spread(s).in_rect(left + dx, top + dy, right + dx, bottom + dy)

    def chance_in_circle(self, s: float, centre: Pixel, radius: float, *, pixels: Pixels = "display") -> float:
        """The chance that gaze is within `radius` pixels of `centre`."""
        x, y = map(float, centre)
        if not (math.isfinite(x + y + radius) and radius > 0):
            raise ValueError(f"a circle needs a finite centre and a radius over 0, but has {centre} and {radius}")
        dx, dy = self._to_tracker(pixels)
        return self._spread(s).in_circle(x + dx, y + dy, radius)

    def _to_tracker(self, pixels: Pixels) -> Sequence[float]:
        """What to add to a place, since the mixture is in the tracker's pixels."""
        if pixels not in ("display", "tracker"):
            raise ValueError(f'pixels is "display" or "tracker", not {pixels!r}')
        return self.drift_px if pixels == "display" else (0.0, 0.0)

    def _spread(self, s: float) -> Spread:
        ahead = self.at(s)
        return Spread(ahead.mixture, ahead.anywhere, self.screen_px)


def as_text(label: Any) -> str:
    """An id or a kind as the daemon writes it in a key. It takes a float for a whole number, and bytes for text."""
    if isinstance(label, str):
        return label
    if isinstance(label, bytes):
        return label.decode()
    if label != int(label):
        raise ValueError(f"an id is text or a whole number, not {label}")
    return str(int(label))


def as_texts(given: Any) -> set[str]:
    """The same for one id or kind, or for a list of them."""
    is_one = isinstance(given, str | bytes) or not isinstance(given, Iterable)
    return {as_text(name) for name in ([given] if is_one else given)}


def mixture_array(gaussians: list[list[float]]) -> Numbers:
    return np.array(gaussians, float).reshape(-1, 5)


def build_outlook(
    body: Mapping[str, Any], age_s: float, screen_px: Sequence[float], origin: tuple[int, int] = (0, 0)
) -> Outlook:
    """Leaves out the keys that a later daemon may add. `origin` is what the rig calls the maze's top left tile."""
    now = Now(body["now"]["at_px"], body["now"]["object"], body["now"]["kind"])
    ahead = []
    for entry in body["ahead"]:
        mixture = mixture_array(entry["mixture"])
        ahead.append(Ahead(entry["s"], mixture, entry["anywhere"], entry["peak_px"], entry["objects"], entry["kinds"]))
    as_sent = ("seq", "run", "frame_seq", "frame_t", "trial", "tag", "drift_px", "belief", "gaze_ok", "latency_us")
    values = {key: body[key] for key in as_sent}
    if body.get("junction"):
        x, y = body["junction"]
        values["junction"] = (x + origin[0], y + origin[1])
        values["intent"] = body["intent"]
        values["joystick_ok"] = body["joystick_ok"]
    return Outlook(now=now, ahead=ahead, age_s=age_s, screen_px=screen_px, **values)

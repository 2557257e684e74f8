"""Which channels of a tracker's LSL stream hold gaze, and how they become the screen's pixels.

The stream's description is read by XDF's convention for gaze: each channel has a `label`, `type`, `eye` and `unit`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from .eyelink import MISSING
from .lsl_streams import Floats, StreamRefused

UNITS = {
    **dict.fromkeys(["pixels", "pixel", "px", "pix"], "pixels"),
    **dict.fromkeys(["normalised", "normalized", "norm"], "normalised"),
}
ORIGINS = ("top-left", "bottom-left", "centre")


class Channel(NamedTuple):
    number: int
    label: str
    type: str
    eye: str
    unit: str


@dataclass(frozen=True)
class Choices:
    """What the user has said. Channels are labels, or numbers from 0, with one for each eye."""

    x: Sequence[str] = ()
    y: Sequence[str] = ()
    confidence: Sequence[str] = ()
    pupil: Sequence[str] = ()
    eye: str = "both"
    units: str | None = None
    origin: str | None = None
    min_confidence: float = 0.6
    lost: float | None = None


def read_channels(xml: str, count: int) -> list[Channel]:
    described = ElementTree.fromstring(xml).findall("desc/channels/channel")
    # A description of another length cannot be matched to the columns.
    if len(described) != count:
        return [Channel(number, "", "", "both", "") for number in range(count)]
    channels = []
    for number, element in enumerate(described):
        label, kind, eye, unit = (element.findtext(key, "").strip() for key in ("label", "type", "eye", "unit"))
        channels.append(Channel(number, label, kind.lower(), eye.lower() or "both", unit.lower()))
    return channels


class Layout:
    def __init__(self, channels: list[Channel], choices: Choices) -> None:
        self._channels = channels
        self._choices = choices
        self._x, self._y = self._find_gaze()
        self._confidence = self._for_each_eye(choices.confidence, "--confidence") or self._find_confidence()
        self._pupil = self._for_each_eye(choices.pupil, "--pupil")
        self._units = choices.units or self._find_units()
        if self._units == "normalised" and choices.origin is None:
            raise self._refusal(
                f"trackers differ in where normalised gaze is 0, so give --origin: {', '.join(ORIGINS)}"
            )
        self._origin = choices.origin or "top-left"

    def __str__(self) -> str:
        roles = {"x": self._x, "y": self._y, "confidence": self._confidence, "pupil": self._pupil}
        named = [f"{role} is {' and '.join(map(_name, channels))}" for role, channels in roles.items() if channels]
        return f"{'; '.join(named)}; {self._units}, from the {self._origin}"

    def gaze(self, rows: Floats, size_px: Sequence[float]) -> tuple[Floats, Floats, Floats | None]:
        """x and y in pixels from the top left, and the pupil: means over the eyes that have gaze, or else NaN."""
        x = _columns(rows, self._x)
        y = _columns(rows, self._y)
        # This also leaves out NaN and infinity.
        is_seen = (np.abs(x) < abs(MISSING)) & (np.abs(y) < abs(MISSING))
        if self._choices.lost is not None:
            # The mark may have been through a float32.
            is_seen &= ~(np.isclose(x, self._choices.lost) & np.isclose(y, self._choices.lost))
        if self._confidence:
            is_seen &= _columns(rows, self._confidence).astype(np.float32) >= np.float32(self._choices.min_confidence)
        x_px, y_px = self._in_pixels(_mean_where(x, is_seen), _mean_where(y, is_seen), size_px)
        if not self._pupil:
            return x_px, y_px, None
        pupil = _columns(rows, self._pupil)
        return x_px, y_px, _mean_where(pupil, is_seen & (pupil > 0))

    def _in_pixels(self, x: Floats, y: Floats, size_px: Sequence[float]) -> tuple[Floats, Floats]:
        width_px, height_px = size_px
        if self._units == "normalised":
            # From a corner the screen spans 0 to 1, and from the centre −1 to 1.
            span = 2 if self._origin == "centre" else 1
            x = x * width_px / span
            y = y * height_px / span
        if self._origin == "centre":
            return width_px / 2 + x, height_px / 2 - y
        if self._origin == "bottom-left":
            return x, height_px - y
        return x, y

    def _find_gaze(self) -> tuple[list[Channel], list[Channel]]:
        choices = self._choices
        if not choices.x and not choices.y:
            x, y = self._find_axis("x"), self._find_axis("y")
            if [channel.eye for channel in x] != [channel.eye for channel in y]:
                raise self._refusal("its x and y are of different eyes, so give --x and --y")
            return x, y
        if len(choices.x) != len(choices.y) or len(choices.x) > 2:
            raise self._refusal("give --x and --y one channel each, or two each for the mean of two eyes")
        if choices.eye != "both":
            raise self._refusal("--x and --y choose the eye, so leave out --eye")
        return list(map(self._named, choices.x)), list(map(self._named, choices.y))

    def _find_axis(self, axis: str) -> list[Channel]:
        found = [channel for channel in self._channels if channel.type == f"screen{axis}"]
        found = found or [channel for channel in self._channels if channel.label.lower() in (axis, f"gaze_{axis}")]
        eye = self._choices.eye
        chosen = [channel for channel in found if channel.eye == eye]
        # The tracker's own combination of the eyes comes before our mean.
        if eye == "both" and not chosen:
            chosen = [channel for channel in found if channel.eye in ("left", "right")]
        if not chosen or len({channel.eye for channel in chosen}) < len(chosen):
            raise self._refusal(f"it does not say which channel is gaze's {axis} for --eye {eye}, so give --x and --y")
        return sorted(chosen, key=lambda channel: channel.eye)

    def _find_confidence(self) -> list[Channel]:
        found = [channel for channel in self._channels if "confidence" in (channel.type, channel.label.lower())]
        if not found:
            return []
        chosen = []
        for gaze in self._x:
            own = [channel for channel in found if channel.eye == gaze.eye]
            fitting = own or [channel for channel in found if channel.eye == "both"]
            if len(fitting) != 1:
                raise self._refusal(f"it does not say which confidence is that of {_name(gaze)}, so give --confidence")
            chosen += fitting
        return chosen

    def _find_units(self) -> str:
        stated = {UNITS.get(channel.unit, "") for channel in self._x + self._y}
        if len(stated) != 1 or "" in stated:
            raise self._refusal("it does not say that gaze is in pixels, or that it is normalised, so give --units")
        return stated.pop()

    def _for_each_eye(self, names: Sequence[str], flag: str) -> list[Channel]:
        if len(names) == 1:
            return [self._named(names[0])] * len(self._x)
        if names and len(names) != len(self._x):
            raise self._refusal(f"give {flag} one channel, or one for each eye")
        return list(map(self._named, names))

    def _named(self, name: str) -> Channel:
        found = {channel for channel in self._channels if name in (channel.label, str(channel.number))}
        if len(found) != 1:
            raise self._refusal(f"{len(found)} channels have the label or number {name!r}")
        return found.pop()

    def _refusal(self, reason: str) -> StreamRefused:
        lines = [
            f"  {c.number}: label {c.label!r}, type {c.type!r}, eye {c.eye}, unit {c.unit!r}" for c in self._channels
        ]
        return StreamRefused("\n".join([f"cannot read the gaze stream: {reason}. Its channels are:", *lines]))


def _name(channel: Channel) -> str:
    return channel.label or f"channel {channel.number}"


def _columns(rows: Floats, channels: list[Channel]) -> Floats:
    return rows[:, [channel.number for channel in channels]]


def _mean_where(values: Floats, is_valid: NDArray[np.bool_]) -> Floats:
    # 0 / 0 is the NaN that marks lost gaze.
    with np.errstate(invalid="ignore"):
        means: Floats = np.where(is_valid, values, 0).sum(axis=1) / is_valid.sum(axis=1)
    return means

"""The news of a saccade, and which saccades a rig waits for."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from .messages import Label
from .outlook import as_text, as_texts


@dataclass(frozen=True)
class Saccade:
    """One `saccade` message. Times are the game's, and places are the tracker's pixels unless they say otherwise."""

    seq: int
    run: str
    #: A count of saccades. Each has several messages, of which the last is "landed" or "lost".
    id: int
    phase: Literal["flight", "landed", "lost"]
    #: The newest sample that went into it, and the newest valid gaze.
    t: float
    at_px: list[float]
    onset_t: float
    from_px: list[float]
    #: These four are predicted in flight, measured once landed, and None once lost.
    end_t: float | None
    landing_px: list[float] | None
    sd_px: list[float] | None
    amplitude_deg: float | None
    peak_deg_per_s: float
    #: The id and the kind of the object that it most likely goes to, and the chance that it does.
    object: Label | None
    kind: str | None
    chance: float | None
    trial: Label | None
    latency_us: float
    #: How long after `t` the client handed it over.
    age_s: float
    #: From then to `end_t`. It is negative once that has passed, and None once lost.
    left_s: float | None
    #: `landing_px` less drift: where to draw.
    landing_display_px: list[float] | None


_NAMES = [field.name for field in fields(Saccade)]


def build_saccade(body: Mapping[str, Any], age_s: float, drift_px: Sequence[float]) -> Saccade:
    """Leaves out the keys that a later daemon may add."""
    derived: dict[str, Any] = {"age_s": age_s, "left_s": None, "landing_display_px": None}
    if body["landing_px"] is not None:
        x_px, y_px = body["landing_px"]
        derived["landing_display_px"] = [x_px - drift_px[0], y_px - drift_px[1]]
        derived["left_s"] = body["end_t"] - body["t"] - age_s
    values = {**body, **derived}
    return Saccade(**{name: values[name] for name in _NAMES})


class Wanted:
    """What a saccade in flight must be like to end a wait."""

    def __init__(
        self, id: Label | Iterable[Label] | None, kind: str | Iterable[str] | None, chance: float | None, left_s: float
    ) -> None:
        if id is not None and kind is not None:
            raise TypeError("a saccade is waited for by either id or kind")
        self.is_aimed = id is not None or kind is not None
        if chance is not None and not self.is_aimed:
            raise TypeError("chance is that of going to an object, so it needs an id or a kind")
        self._chance = 0.5 if chance is None else chance
        if not 0 <= self._chance <= 1:
            raise ValueError(f"chance is from 0 to 1, not {chance}")
        self._is_by_id = id is not None
        self._names = as_texts(id if self._is_by_id else kind) if self.is_aimed else set()
        self._left_s = left_s

    def is_met_by(self, flight: Saccade) -> bool:
        if flight.left_s is None or flight.left_s < self._left_s:
            return False
        if not self.is_aimed:
            return True
        if flight.chance is None or flight.chance < self._chance:
            return False
        return as_text(flight.object if self._is_by_id else flight.kind) in self._names

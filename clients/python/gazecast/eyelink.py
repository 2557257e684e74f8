"""The bridge from an EyeLink's link, through SR Research's `pylink`, to `gaze` messages."""

import math
import time
from collections.abc import Callable
from typing import Any, Literal, Protocol

from .client import Client
from .complaints import REPEAT_S
from .health import log

#: What `getNextData` returns for a sample, and where the queue has overflowed.
SAMPLE_TYPE, LOST_DATA_EVENT = 200, 0x3F
MISSING = -32768
#: The link's time field is unsigned, so the mark for missing data may be read either way.
MISSING_TIMES = (MISSING, MISSING + 2**32)
SYNC_INTERVAL_S = 1.0
#: A reading of the two clocks that took longer than this was interrupted.
SLOWEST_SYNC_S = 0.001
#: The chosen eye is reported once only the other has had gaze for this long.
OTHER_EYE_S = 3.0

Eye = Literal["left", "right", "both"]


class Tracker(Protocol):
    """The part of `pylink.EyeLink` that the bridge uses."""

    def getNextData(self) -> int: ...
    def getFloatData(self) -> Any: ...
    def trackerTime(self) -> float: ...


class EyeLinkBridge:
    """Forwards the samples of a connection that is already open. It never opens one itself.

    `eye` picks one eye of a binocular recording; "both" is the mean of those that have gaze.
    `clock` reads the clock of the frames' `t`, in seconds: with it, the bridge sends `sync` pairs.
    The bridge empties the link's queue, so a task that reads it too gets each item through
    `on_data(kind, data)`.
    """

    def __init__(
        self,
        tracker: Tracker,
        client: Client,
        *,
        eye: Eye = "both",
        clock: Callable[[], float] | None = None,
        on_data: Callable[[int, Any], object] | None = None,
    ) -> None:
        if eye not in ("left", "right", "both"):
            raise ValueError(f"eye is 'left', 'right' or 'both', not {eye!r}")
        self._tracker, self._client, self._eye, self._clock, self._on_data = tracker, client, eye, clock, on_data
        #: How often the link's queue has overflowed, and how many samples had no time and were left out.
        self.overflows = self.timeless = 0
        self._last_ms: float | None = None
        self._synced = -math.inf
        #: The tracker's time at which to say that only the other eye has gaze, if that lasts.
        self._other_eye_due_s: float | None = None

    def forward(self) -> int:
        """Sends every sample in the link's queue, and returns how many. Call it once a video frame."""
        samples = []
        # The calls for the newest sample repeat and skip samples. Only the queue has each once.
        while kind := self._tracker.getNextData():
            data = self._tracker.getFloatData()
            self.overflows += kind == LOST_DATA_EVENT
            if kind == SAMPLE_TYPE and data.getTime() in MISSING_TIMES:
                self.timeless += 1
            elif kind == SAMPLE_TYPE:
                t = self._seconds(data.getTime())
                x, y, pupil = _gaze(data, self._eye)
                samples.append((t, x, y, pupil))
                if not math.isnan(x):
                    self._other_eye_due_s = None
                elif not math.isnan(_gaze(data, "both")[0]):
                    self._report_other_eye(t)
            if self._on_data:
                self._on_data(kind, data)
        if self._clock and time.monotonic() - self._synced >= SYNC_INTERVAL_S:
            self._sync(self._clock)
        if samples:
            self._client.send_gaze(*zip(*samples, strict=True))
        return len(samples)

    def _seconds(self, ms: float) -> float:
        # At 2000 Hz two samples share a whole millisecond, and a pair may straddle two calls.
        is_second, self._last_ms = ms == self._last_ms, ms
        return (ms + 0.5 * is_second) / 1000

    def _report_other_eye(self, t: float) -> None:
        if self._other_eye_due_s is None:
            self._other_eye_due_s = t + OTHER_EYE_S
        elif t >= self._other_eye_due_s:
            self._other_eye_due_s = t + REPEAT_S
            log.warning("gazecast: the %s eye has no gaze, and the other has; change the bridge's `eye`", self._eye)

    def _sync(self, clock: Callable[[], float]) -> None:
        before, tracker_ms, after = clock(), self._tracker.trackerTime(), clock()
        # The tracker's time reads 0 until the link has measured it.
        if tracker_ms > 0 and 0 <= after - before <= SLOWEST_SYNC_S:
            self._client.send_sync((before + after) / 2, tracker_ms / 1000)
            self._synced = time.monotonic()


def _gaze(sample: Any, chosen: Eye) -> tuple[float, float, float]:
    eyes = []
    if chosen != "right" and sample.isLeftSample():
        eyes.append(sample.getLeftEye())
    if chosen != "left" and sample.isRightSample():
        eyes.append(sample.getRightEye())
    readings = [(*eye.getGaze(), eye.getPupilSize()) for eye in eyes]
    seen = [(x, y, pupil) for x, y, pupil in readings if abs(x) < -MISSING and abs(y) < -MISSING]
    x, y, pupil = zip(*seen, strict=True) if seen else ((), (), ())
    return _mean(x), _mean(y), _mean(tuple(size for size in pupil if size > 0))


def _mean(values: tuple[float, ...]) -> float:
    return sum(values) / len(values) if values else math.nan

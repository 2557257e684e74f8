"""The bridge from an EyeLink's link, through SR Research's `pylink`, to `gaze` messages."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, Protocol

from .client import Client
from .complaints import REPEAT_S
from .control import GazecastError
from .gaze_sender import GazeSender
from .health import log
from .pump import Pump
from .reminder import Reminder

#: What `getNextData` returns for a sample, for the end of a fixation, and where the queue has overflowed.
SAMPLE_TYPE = 200
ENDFIX = 8
LOST_DATA_EVENT = 0x3F
#: The flag of a sample that carries the pupil's size.
SAMPLE_PUPILSIZE = 0x0100
MISSING = -32768
#: What the tracker's time reads until the link has measured it, besides 0.
UNMEASURED_MS = 2**32 - 1
SYNC_INTERVAL_S = 1.0
#: A reading of the two clocks that took longer than this was interrupted.
SLOWEST_SYNC_S = 0.001
#: The chosen eye is reported once only the other has had gaze for this long.
OTHER_EYE_S = 3.0
#: A link is reported once it has gone this long without the samples that it should have.
NO_SAMPLES_S = 3.0
NO_SAMPLES = (
    "no samples come over the EyeLink's link. If the tracker is recording, the third argument of the task's "
    "startRecording must be 1: (1, 1, 0, 1) turns them off"
)

Eye = Literal["left", "right", "both"]


class _Reading(NamedTuple):
    """NaN stands for what the tracker did not have."""

    x_px: float
    y_px: float
    pupil: float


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
        self._tracker = tracker
        self._client = client
        self._eye = eye
        self._clock = clock
        self._on_data = on_data
        #: How often the link's queue has overflowed.
        self.overflows = 0
        #: Always 0, since `pylink` gives every sample a time. It is kept for the tasks that print it.
        self.timeless = 0
        self._has_had_samples = False
        #: When samples were first missed, if none has come since.
        self._missed_s: float | None = None
        self._no_samples = Reminder()
        self._synced_s = -math.inf
        #: The tracker's time at which to say that only the other eye has gaze, if that lasts.
        self._other_eye_due_s: float | None = None
        #: pylink is not thread-safe. Within `at_once`, hold this around the task's own calls to the tracker.
        self.lock = threading.RLock()
        self._pump: Pump | None = None
        #: What has been taken from the link, and not yet given to `on_data`.
        self._items: deque[tuple[int, Any]] = deque()
        #: How many samples have been sent since `forward` last returned.
        self._sent = 0

    def forward(self) -> int:
        """Sends every sample in the link's queue, and returns how many have been sent since the last call.

        Call it at least once a video frame. Within `at_once` the samples have gone already, and it does the rest.
        """
        if self._pump and self._pump.failure:
            raise GazecastError(f"the thread that forwards gaze has failed: {self._pump.failure!r}")
        with self.lock:
            if self._clock and time.monotonic() - self._synced_s >= SYNC_INTERVAL_S:
                self._sync(self._clock)
        while self._on_data and self._items:
            self._on_data(*self._items.popleft())
        if self._pump is None:
            self._drain(self._client)
        with self.lock:
            sent, self._sent = self._sent, 0
        return sent

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """Within it, a thread sends each sample as it comes, also while the task draws or waits for the flip."""
        if self._pump:
            raise GazecastError("this bridge is forwarding at once already")
        sender = self._client.gaze_sender()
        pump = self._pump = Pump(lambda: self._drain_unless_held(sender))
        try:
            yield
        finally:
            pump.stop()
            self._pump = None
            sender.close()
            self._client.dropped += sender.dropped
        if pump.failure:
            raise GazecastError(f"the thread that forwards gaze has failed: {pump.failure!r}") from pump.failure

    def _drain_unless_held(self, sender: GazeSender) -> None:
        """It never waits for the lock, so a task that holds it can still stop the thread."""
        if self.lock.acquire(blocking=False):
            try:
                self._drain(sender)
            finally:
                self.lock.release()

    def _drain(self, sender: Client | GazeSender) -> None:
        samples = []
        has_fixation_ended = False
        # The calls for the newest sample repeat and skip samples. Only the queue has each once.
        while kind := self._tracker.getNextData():
            data = self._tracker.getFloatData()
            if kind == LOST_DATA_EVENT:
                self.overflows += 1
            elif kind == ENDFIX:
                has_fixation_ended = True
            elif kind == SAMPLE_TYPE:
                samples.append(self._read(data))
            # The task's own code runs only on the task's thread.
            if self._on_data and sender is not self._client:
                self._items.append((kind, data))
            elif self._on_data:
                self._on_data(kind, data)
        if samples:
            t_s, x_px, y_px, pupil = zip(*samples, strict=True)
            sender.send_gaze(t_s, x_px, y_px, pupil)
            self._has_had_samples = True
            self._missed_s = None
        elif has_fixation_ended or not self._has_had_samples:
            # Between recordings a link is silent, but fixations with no samples mean that those are off.
            self._report_no_samples()
        self._sent += len(samples)

    def _report_no_samples(self) -> None:
        if self._missed_s is None:
            self._missed_s = time.monotonic()
        elif time.monotonic() - self._missed_s >= NO_SAMPLES_S:
            self._no_samples.warn(NO_SAMPLES)

    def _read(self, sample: Any) -> tuple[float, float, float, float]:
        """A sample's time in seconds, its x and y in pixels, and its pupil."""
        # At 2000 Hz, `pylink` has already added the half millisecond.
        t_s = sample.getTime() / 1000
        reading = _gaze(sample, self._eye)
        if not math.isnan(reading.x_px):
            self._other_eye_due_s = None
        elif not math.isnan(_gaze(sample, "both").x_px):
            self._report_other_eye(t_s)
        return t_s, reading.x_px, reading.y_px, reading.pupil

    def _report_other_eye(self, t_s: float) -> None:
        if self._other_eye_due_s is None:
            self._other_eye_due_s = t_s + OTHER_EYE_S
        elif t_s >= self._other_eye_due_s:
            self._other_eye_due_s = t_s + REPEAT_S
            log.warning("gazecast: the %s eye has no gaze, and the other has; change the bridge's `eye`", self._eye)

    def _sync(self, clock: Callable[[], float]) -> None:
        before_s = clock()
        tracker_ms = self._tracker.trackerTime()
        after_s = clock()
        was_quick = 0 <= after_s - before_s <= SLOWEST_SYNC_S
        if 0 < tracker_ms < UNMEASURED_MS and was_quick:
            midpoint_s = (before_s + after_s) / 2
            self._client.send_sync(midpoint_s, tracker_ms / 1000)
            self._synced_s = time.monotonic()


def _gaze(sample: Any, chosen: Eye) -> _Reading:
    """The mean over the chosen eyes that have gaze."""
    eyes = []
    if chosen != "right" and sample.isLeftSample():
        eyes.append(sample.getLeftEye())
    if chosen != "left" and sample.isRightSample():
        eyes.append(sample.getRightEye())
    xs_px = []
    ys_px = []
    pupils = []
    for eye in eyes:
        x_px, y_px = eye.getGaze()
        pupil = eye.getPupilSize()
        # A link that was not asked for the pupil's size has none at any time.
        is_blink = pupil <= 0 and sample.getFlags() & SAMPLE_PUPILSIZE
        # This also leaves out NaN, and any mark that is larger than the usual one.
        if abs(x_px) < abs(MISSING) and abs(y_px) < abs(MISSING) and not is_blink:
            xs_px.append(x_px)
            ys_px.append(y_px)
            if pupil > 0:
                pupils.append(pupil)
    return _Reading(_mean(xs_px), _mean(ys_px), _mean(pupils))


def _mean(values: list[float]) -> float:
    return sum(values) / len(values) if values else math.nan

"""A stand-in for SR Research's pylink, which plays an ASC file down a link with the real one's quirks.

A listener plays the file named by $PYLINK_ASC, and writes its calls to $PYLINK_CALLS.
"""

import os
from collections import deque
from pathlib import Path

SAMPLE_TYPE, LOST_DATA_EVENT, ENDFIX, MISSING_DATA = 200, 0x3F, 8, -32768


class SampleData:
    def __init__(self, x, y, pupil):
        self.gaze, self.pupil = (x, y), pupil

    def getGaze(self):
        return self.gaze

    def getPupilSize(self):
        return self.pupil


class Sample:
    def __init__(self, ms, left=None, right=None):
        self.ms, self.left, self.right = ms, left and SampleData(*left), right and SampleData(*right)

    def getTime(self):
        return float(self.ms)

    def isLeftSample(self):
        return int(self.left is not None)

    def isRightSample(self):
        return int(self.right is not None)

    def getLeftEye(self):
        return self.left

    def getRightEye(self):
        return self.right


def read_asc(path):
    """What the link would carry: pairs of a kind and its data. Its times are whole milliseconds."""
    eyes = ["left", "right"]
    for line in Path(path).read_text(errors="replace").splitlines():
        words = line.split()
        if line.startswith("START"):
            eyes = [eye for eye in ("left", "right") if eye.upper() in words]
        elif line.startswith("EFIX"):
            yield ENDFIX, line
        elif line[:1].isdigit():
            numbers = [MISSING_DATA if word == "." else float(word) for word in words[: 1 + 3 * len(eyes)]]
            readings = {eye: numbers[1 + 3 * place : 4 + 3 * place] for place, eye in enumerate(eyes)}
            yield SAMPLE_TYPE, Sample(int(numbers[0]), **readings)


class Link:
    """Items reach the queue only on `arrive`. It holds `capacity` of them, and then overflows."""

    def __init__(self, items=(), capacity=100_000):
        self.coming, self.queue, self.capacity = deque(items), deque(), capacity
        self.current, self.now_ms = None, 0.0

    def arrive(self, count):
        for _ in range(min(count, len(self.coming))):
            kind, data = self.coming.popleft()
            self.queue.append((kind, data))
            self.now_ms = data.getTime() if kind == SAMPLE_TYPE else self.now_ms
        if len(self.queue) > self.capacity:
            lost = [(LOST_DATA_EVENT, None), (SAMPLE_TYPE, Sample(MISSING_DATA, left=[MISSING_DATA] * 3))]
            self.queue = deque([*lost, *list(self.queue)[-self.capacity :]])

    def getNextData(self):
        kind, self.current = self.queue.popleft() if self.queue else (0, None)
        return kind

    def getFloatData(self):
        return self.current

    def trackerTime(self):
        return self.now_ms

    def getNewestSample(self):
        raise AssertionError("the newest sample repeats and skips")


class EyeLink(Link):
    """The task's primary connection."""

    primary = None

    def __init__(self, address=None, **options):
        super().__init__(**options)
        if EyeLink.primary:
            EyeLink.primary.is_open = False
        EyeLink.primary, self.is_open = self, True

    def sendCommand(self, command):
        assert " = " in command

    def sendMessage(self, text):
        assert text

    def startRecording(self, file_samples, file_events, link_samples, link_events):
        assert link_samples


class EyeLinkListener(Link):
    """No task is connected at the first try. Then one session plays the whole file, and closes."""

    def __init__(self):
        super().__init__()
        self.tries, self.is_switched_on = 0, False

    def _note(self, call):
        with open(os.environ["PYLINK_CALLS"], "a") as calls:
            print(call, file=calls)

    def setAddress(self, address):
        self._note(f"setAddress {address}")

    def open(self):
        self._note("open")

    def broadcastOpen(self):
        self._note("broadcastOpen")
        self.tries += 1
        if self.tries != 2:
            raise RuntimeError("the tracker is not connected to a task")
        self.coming = deque(read_asc(os.environ["PYLINK_ASC"]))

    def resetData(self):
        self.queue.clear()

    def dataSwitch(self, flags):
        self.is_switched_on = bool(flags & 4)

    def isConnected(self):
        if self.is_switched_on:
            self.arrive(7)
        return 2 if self.coming else 0

    def close(self):
        self._note("close")

"""A stand-in for SR Research's pylink, which plays an ASC file down a link with the real one's quirks.

A listener plays the file named by $PYLINK_ASC, and writes its calls to $PYLINK_CALLS. `test_real_pylink.py` checks
that every public name is the real one's, but for the constructors and `STAGING`, by which tests set the scene.
"""

import os
from collections import deque
from pathlib import Path

STAGING = ("STAGING", "Link", "read_asc", "arrive", "primary")
SAMPLE_TYPE, LOSTDATAEVENT, ENDFIX, MISSING_DATA = 200, 0x3F, 8, -32768
SAMPLE_GAZEXY, SAMPLE_PUPILSIZE, LINK_CONNECTED = 0x0400, 0x0100, 0x10


class SampleData:
    def __init__(self, x, y, pupil):
        self.gaze, self.pupil = (x, y), pupil

    def getGaze(self):
        return self.gaze

    def getPupilSize(self):
        return self.pupil


class Sample:
    def __init__(self, ms, left=None, right=None, flags=SAMPLE_GAZEXY | SAMPLE_PUPILSIZE):
        self.flags = flags
        self.ms, self.left, self.right = ms, left and SampleData(*left), right and SampleData(*right)

    def getTime(self):
        return float(self.ms)

    def getFlags(self):
        return self.flags

    def isLeftSample(self):
        return self.left is not None

    def isRightSample(self):
        return self.right is not None

    def getLeftEye(self):
        return self.left

    def getRightEye(self):
        return self.right


def read_asc(path):
    """What the link would carry: pairs of a kind and its data."""
    eyes, last_ms = ["left", "right"], None
    for line in Path(path).read_text(errors="replace").splitlines():
        words = line.split()
        if line.startswith("START"):
            eyes = [eye for eye in ("left", "right") if eye.upper() in words]
        elif line.startswith("EFIX"):
            yield ENDFIX, line
        elif line[:1].isdigit():
            numbers = [MISSING_DATA if word == "." else float(word) for word in words[: 1 + 3 * len(eyes)]]
            readings = {eye: numbers[1 + 3 * place : 4 + 3 * place] for place, eye in enumerate(eyes)}
            # A file may give two samples one whole millisecond. The real library adds the half.
            yield SAMPLE_TYPE, Sample(numbers[0] + 0.5 * (numbers[0] == last_ms), **readings)
            last_ms = numbers[0]


class Link:
    """Items reach the queue only on `arrive`. It holds `capacity` of them, and then overflows."""

    def __init__(self, items=(), capacity=100_000):
        self.coming, self.queue, self.capacity = deque(items), deque(), capacity
        self.current, self.now_ms = None, float(2**32 - 1)

    def arrive(self, count):
        for _ in range(min(count, len(self.coming))):
            kind, data = self.coming.popleft()
            self.queue.append((kind, data))
            self.now_ms = data.getTime() if kind == SAMPLE_TYPE else self.now_ms
        if len(self.queue) > self.capacity:
            self.queue = deque([(LOSTDATAEVENT, None), *list(self.queue)[-self.capacity :]])

    def getNextData(self):
        kind, self.current = self.queue.popleft() if self.queue else (0, None)
        return kind

    def getFloatData(self):
        return self.current

    def trackerTime(self):
        return self.now_ms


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

    def sendMessage(self, message_text, offset=0):
        assert message_text

    def startRecording(self, file_samples, file_events, link_samples, link_events):
        assert link_samples


class ILinkData:
    def __init__(self, flags):
        self.flags = flags

    def getLinkFlags(self):
        return self.flags


class EyeLinkListener(Link):
    """No task is connected at the first request for the time. Then one session plays the whole file, and closes."""

    def __init__(self):
        super().__init__()
        self.tries, self.is_switched_on = 0, False

    def _note(self, call):
        with open(os.environ["PYLINK_CALLS"], "a") as calls:
            print(call, file=calls)

    def setAddress(self, address):
        self._note(f"setAddress {address}")
        return 0

    def requestTime(self):
        self._note("requestTime")
        self.tries += 1
        return 0

    def readTime(self):
        return 1000 if self.tries else 0

    def getTrackerInfo(self):
        return ILinkData(LINK_CONNECTED if self.tries == 2 else 0)

    def broadcastOpen(self):
        self._note("broadcastOpen")
        assert self.tries == 2, "a listener must wait for the primary connection"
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

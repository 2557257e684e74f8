"""A simulated eye that hops between two objects, for the tests of files and pages that show saccades."""

import math
import random

RATE_HZ = 500
PX_PER_DEG = 20
RIG = f"[screen]\nsize_px = [800, 400]\npx_per_deg = {PX_PER_DEG}\n"
PLACES = [(300, 200), (500, 200)]
#: The first saccade starts this long into play, and so does each after the one before.
EVERY_S = 0.5
DURATION_S = 0.044
FRAME_S = 0.02


def eye(index, places=PLACES):
    """The time and place of a sample. Saccade n, from 1, starts at n * EVERY_S and goes to `places[n % 2]`."""
    t = index / RATE_HZ
    number, elapsed_s = divmod(t, EVERY_S)
    progress = (1 - math.cos(math.pi * min(1, elapsed_s / DURATION_S))) / 2 if number else 1
    start, end = places[int(number + 1) % 2], places[int(number) % 2]
    noise = random.Random(index)
    return t, *(round(a + (b - a) * progress + noise.gauss(0, 0.3), 2) for a, b in zip(start, end, strict=True))


def objects(ids=("left", "right"), kind="prey"):
    return [{"id": id, "kind": kind, "x": x, "y": y, "radius": 15} for id, (x, y) in zip(ids, PLACES, strict=True)]


def hopping(from_s, to_s, frame, topic="objects", places=PLACES, blink=(0, 0), ahead_s=None):
    """Each frame and then its gaze, which is lost during `blink`, and on a tracker's clock if that is `ahead_s`."""
    samples_a_frame = round(FRAME_S * RATE_HZ)
    for seq in range(round(from_s / FRAME_S), round(to_s / FRAME_S)):
        yield topic, {"seq": seq, "t": seq * FRAME_S, "trial": 1, **frame}
        samples = [eye(seq * samples_a_frame + step, places) for step in range(samples_a_frame)]
        samples = [(t, math.nan, math.nan) if blink[0] <= t < blink[1] else (t, x, y) for t, x, y in samples]
        times, x, y = zip(*samples, strict=True)
        clock = "game" if ahead_s is None else "tracker"
        yield "gaze", {"t": [t + (ahead_s or 0) for t in times], "x": x, "y": y, "clock": clock}

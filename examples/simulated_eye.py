"""A simulated eye that fixates and makes saccades, and a tracker that watches it. Nothing here is real data.

A saccade of amplitude A degrees follows the main sequence, with a minimum-jerk profile:

    duration = (21 + 2.2 A) ms,    progress(u) = 10 u³ − 15 u⁴ + 6 u⁵,    u = time since onset / duration

So one of 10° takes 43 ms and peaks at 436°/s. Each one varies in duration, falls short or wide of its goal, curves a
little, and ends in a wobble.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Place = NDArray[np.float64]

TRACKER_HZ = 1000
TRACKER_SD_DEG = 0.015
LEAST_DURATION_S = 0.021
DURATION_S_PER_DEG = 0.0022
DURATION_SD = 0.08
#: These are shares of the distance to the goal.
GAIN = 0.96
SCATTER_SD = 0.04
CURVE_SD = 0.03
WOBBLE_DEG = 0.2
WOBBLE_HZ = 50
WOBBLE_DECAY_S = 0.01


class TrueSaccade(NamedTuple):
    onset_t: float
    end_t: float
    from_deg: Place
    to_deg: Place
    #: How far it bows to one side at halfway, as a share of its amplitude.
    curve: float


def aim(random: np.random.Generator, onset_t: float, from_deg: Place, goal_deg: Place) -> TrueSaccade:
    step_deg = goal_deg - from_deg
    to_deg = from_deg + GAIN * step_deg + random.normal(0, SCATTER_SD * np.hypot(*step_deg), 2)
    amplitude_deg = np.hypot(*(to_deg - from_deg))
    duration_s = (LEAST_DURATION_S + DURATION_S_PER_DEG * amplitude_deg) * random.lognormal(0, DURATION_SD)
    return TrueSaccade(onset_t, onset_t + duration_s, from_deg, to_deg, random.normal(0, CURVE_SD))


def track(random: np.random.Generator, saccades: list[TrueSaccade], t: NDArray[np.float64]) -> Place:
    """What the tracker reports at the times `t`, a row of degrees for each. A saccade starts where the last ended."""
    gaze_deg: Place = saccades[0].from_deg + random.normal(0, TRACKER_SD_DEG, (len(t), 2))
    for saccade in saccades:
        step_deg = saccade.to_deg - saccade.from_deg
        sideways_deg = np.array([-step_deg[1], step_deg[0]])
        u = np.clip((t - saccade.onset_t) / (saccade.end_t - saccade.onset_t), 0, 1)
        progress = 10 * u**3 - 15 * u**4 + 6 * u**5
        bow = saccade.curve * 4 * progress * (1 - progress)
        since_end_s = np.maximum(0, t - saccade.end_t)
        wobble_deg = WOBBLE_DEG * np.sin(2 * np.pi * WOBBLE_HZ * since_end_s) * np.exp(-since_end_s / WOBBLE_DECAY_S)
        gaze_deg += np.outer(progress + wobble_deg / np.hypot(*step_deg), step_deg) + np.outer(bow, sideways_deg)
    return gaze_deg

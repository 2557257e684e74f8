"""A trigger in a task that is not Pac-Man, on SIMULATED play.

A hunter chases a prey while a predator roams. The rig acts when gaze is about to move to the prey: it stimulates at a
random half of those moments, and logs a sham at the others. Stimulation does nothing to the simulated player.

    pip install ./clients/python
    python examples/prey_pursuit.py
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from own_daemon import daemon, find_program, recording_flags, simulated_trial

import gazecast

SCREEN_PX = np.array([1920.0, 1080.0])
CONFIG = "[screen]\nsize_px = [1920, 1080]\npx_per_deg = 35\n"
FRAME_S = 1 / 60
SAMPLES_IN_A_FRAME = 8
TRIAL_FRAMES = 600
HORIZON_S = 0.5
#: How long a manipulation is taken to affect gaze.
EFFECT_S = 0.5

KINDS = ["hunter", "prey", "predator"]
HUNTER, PREY = 0, 1
SPEEDS_PX_PER_S = np.array([[180.0], [260.0], [140.0]])
#: The standard deviation of a heading's change in a frame, in radians.
WANDER = 0.12
#: How likely a look is to be at each animal, and the range of its length.
LOOK_CHANCES = [0.35, 0.5, 0.15]
LOOK_S = (0.3, 0.9)
#: The eye closes the gap to its target with this time constant, which makes a saccade and then pursuit.
EYE_LAG_S = 0.015
TRACKER_SD_PX = 0.5


class SimulatedTask:
    """Three animals, and a player who follows one at a time with the eyes."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random = random
        self.places_px = random.uniform(0.1, 0.9, (len(KINDS), 2)) * SCREEN_PX
        self._headings = random.uniform(0, 2 * np.pi, len(KINDS))
        self._eye_px = SCREEN_PX / 2
        self._target = HUNTER
        self._look_left_s = 0.0

    def step(self) -> None:
        self._headings += self._random.normal(0, WANDER, len(KINDS))
        to_prey_x, to_prey_y = self.places_px[PREY] - self.places_px[HUNTER]
        self._headings[HUNTER] = np.arctan2(to_prey_y, to_prey_x)
        directions = np.column_stack([np.cos(self._headings), np.sin(self._headings)])
        moved_px = self.places_px + directions * SPEEDS_PX_PER_S * FRAME_S
        self.places_px = np.clip(moved_px, 0, SCREEN_PX)
        is_at_wall = (moved_px != self.places_px).any(axis=1)
        self._headings[is_at_wall] += np.pi

    def gaze_px(self) -> NDArray[np.float64]:
        """A row for each sample of one frame."""
        self._look_left_s -= FRAME_S
        if self._look_left_s <= 0:
            self._target = int(self._random.choice(len(KINDS), p=LOOK_CHANCES))
            self._look_left_s = self._random.uniform(*LOOK_S)
        target_px = self.places_px[self._target]
        elapsed_s = np.linspace(0, FRAME_S, SAMPLES_IN_A_FRAME + 1)[1:, None]
        path_px: NDArray[np.float64] = target_px + (self._eye_px - target_px) * np.exp(-elapsed_s / EYE_LAG_S)
        self._eye_px = path_px[-1]
        return path_px + self._random.normal(0, TRACKER_SD_PX, path_px.shape)


def play(cast: gazecast.Client, seconds: float, threshold: float, seed: int) -> list[str]:
    """Returns the condition of each trigger."""
    random = np.random.default_rng(seed)
    trigger = gazecast.Trigger(HORIZON_S, kind="prey", threshold=threshold)
    conditions = []
    for count in range(round(seconds / FRAME_S)):
        t = (count + 1) * FRAME_S
        if count % TRIAL_FRAMES == 0:
            task = SimulatedTask(random)
        x_px, y_px = task.gaze_px().T
        sample_times = np.linspace(t - FRAME_S, t, SAMPLES_IN_A_FRAME + 1)[1:]
        cast.send_gaze(sample_times, x_px, y_px, clock="game")

        task.step()
        animals = [gazecast.Object(kind, kind, x, y) for kind, (x, y) in zip(KINDS, task.places_px, strict=True)]
        frame = cast.send_objects(t, simulated_trial(1 + count // TRIAL_FRAMES), animals)
        # The simulation runs faster than real time, so it waits long for the daemon. A real rig does not.
        if trigger.fires(cast.outlook_for(frame, timeout=10)):
            condition = str(random.choice(["stimulate", "sham"]))
            # Both conditions are kept from teaching the daemon, so that they differ only in the stimulation.
            cast.send_event(t, condition, data={"frame": frame}, exclude=(t, t + EFFECT_S))
            conditions.append(condition)
    cast.finish()
    return conditions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=120, help="of simulated play (default: %(default)s)")
    parser.add_argument("--threshold", type=float, default=0.3, help="the prey's chance (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, help="the folder for the results (default: prey-pursuit-TIME)")
    args = parser.parse_args()
    program = find_program()
    recording, flags = recording_flags(args.out, "prey-pursuit", CONFIG)

    print(f"Playing {args.seconds:g} s of simulated prey pursuit")
    with (
        daemon(program, *flags) as control,
        gazecast.Client(control, timeout=30, outlooks=True) as cast,
    ):
        conditions = play(cast, args.seconds, args.threshold, args.seed)
    print(f"{conditions.count('stimulate')} stimulations and {conditions.count('sham')} shams")
    print(f"To compare thresholds: gazecast eval {recording}")


if __name__ == "__main__":
    main()

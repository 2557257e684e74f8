"""Swaps a fruit while the eye is on its way to it, on SIMULATED play.

A simulated player looks from one thing to another: a fruit, and four stones. Before it draws each video frame, the rig
asks whether a saccade to the fruit is in flight, and if so turns an apple into a melon, or back. The simulator knows
when each saccade truly landed, so it can say how often the swap was on the display by then.

Time is simulated too, so the result does not depend on this machine's speed. The delays are the flags' values, which
are assumptions: give your own rig's.

    pip install ./clients/python
    python examples/saccade_swap.py
"""

import argparse
import itertools
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from own_daemon import daemon, find_program, recording_flags, simulated_trial
from simulated_eye import TRACKER_HZ, Place, TrueSaccade, aim, track

import gazecast

PX_PER_DEG = 35
SCREEN_DEG = np.array([1920, 1080]) / PX_PER_DEG
CONFIG = f"[screen]\nsize_px = [1920, 1080]\npx_per_deg = {PX_PER_DEG}\n"
KINDS = ["fruit", "stone", "stone", "stone", "stone"]
FRUIT = 0
RADIUS_DEG = 1.0
#: The things lie within this distance of the screen's centre, along x and y, and no nearer to each other than the next.
FIELD_DEG = np.array([12.0, 8.0])
LEAST_GAP_DEG = 5.0
TRIAL_S = 5.0
#: How likely a look is to be at each thing, and the range of a fixation's length.
LOOK_WEIGHTS = np.array([3.0, 1.0, 1.0, 1.0, 1.0])
FIXATION_S = (0.18, 0.4)
#: How long a swap is taken to affect gaze.
EFFECT_S = 0.5


class Trial(NamedTuple):
    places_deg: list[Place]
    saccades: list[TrueSaccade]
    #: The thing that each saccade was meant for.
    goals: list[int]


class Swap(NamedTuple):
    decided_t: float
    shown_t: float


def simulate(random: np.random.Generator, count: int) -> list[Trial]:
    """The player's eye does not react to a swap, so the whole session can be made beforehand."""
    trials = []
    eye_deg = SCREEN_DEG / 2
    for number in range(count):
        # The last stone is where the eye is, so that a trial starts with a fixation.
        places_deg = [eye_deg]
        while len(places_deg) < len(KINDS):
            place_deg = SCREEN_DEG / 2 + random.uniform(-1, 1, 2) * FIELD_DEG
            if all(math.dist(place_deg, other_deg) >= LEAST_GAP_DEG for other_deg in places_deg):
                places_deg.insert(0, place_deg)
        trial = Trial(places_deg, [], [])
        goal = len(KINDS) - 1
        t = number * TRIAL_S + FIXATION_S[1]
        while t < (number + 1) * TRIAL_S - FIXATION_S[0]:
            weights = np.where(np.arange(len(KINDS)) == goal, 0, LOOK_WEIGHTS)
            goal = int(random.choice(len(KINDS), p=weights / weights.sum()))
            saccade = aim(random, t, eye_deg, places_deg[goal])
            trial.saccades.append(saccade)
            trial.goals.append(goal)
            eye_deg = saccade.to_deg
            t = saccade.end_t + random.uniform(*FIXATION_S)
        trials.append(trial)
    return trials


class Rig:
    def __init__(self, trials: list[Trial], random: np.random.Generator, args: argparse.Namespace) -> None:
        self._trials = trials
        self._args = args
        self._sample_t = np.arange(round(len(trials) * TRIAL_S * TRACKER_HZ)) / TRACKER_HZ
        saccades = [saccade for trial in trials for saccade in trial.saccades]
        self._gaze_px = track(random, saccades, self._sample_t) * PX_PER_DEG
        self._samples_sent = 0
        self._heard_seq = 0
        self._now_t = 0.0

    def clock(self) -> float:
        return self._now_t

    def play(self, cast: gazecast.Client) -> list[Swap]:
        args = self._args
        frame_s = 1 / args.refresh_hz
        looks = itertools.cycle(["apple", "melon"])
        look = next(looks)
        swaps = []
        for frame in range(math.floor(len(self._trials) * TRIAL_S * args.refresh_hz) - 1):
            flip_t = frame * frame_s
            number = int(flip_t / TRIAL_S)
            places_px = np.multiply(self._trials[number].places_deg, PX_PER_DEG)
            things = [
                gazecast.Object(id, KINDS[id], x, y, RADIUS_DEG * PX_PER_DEG) for id, (x, y) in enumerate(places_px)
            ]
            cast.send_objects(flip_t, simulated_trial(number + 1), things, tag=look)

            # The rig decides as late as it can and still draw the next frame.
            self._now_t = flip_t + frame_s - args.draw_ms / 1000
            forwarded_t = flip_t if args.once_a_frame else self._now_t
            self._forward(cast, until_t=forwarded_t - args.delay_ms / 1000)
            saccade = cast.wait_for_saccade(0, kind="fruit", chance=args.chance)
            if saccade:
                look = next(looks)
                shown_t = flip_t + frame_s + args.display_ms / 1000
                data = {"saccade": saccade.id, "to": look, "chance": saccade.chance, "left_s": saccade.left_s}
                cast.send_event(shown_t, "swap", data=data, exclude=(shown_t, shown_t + EFFECT_S))
                swaps.append(Swap(self._now_t, shown_t))
        cast.finish()
        return swaps

    def _forward(self, cast: gazecast.Client, until_t: float) -> None:
        """Sends the gaze so far, and stops simulated time until the daemon has answered it. A real rig cannot."""
        due = slice(self._samples_sent, int(np.searchsorted(self._sample_t, until_t, side="right")))
        self._samples_sent = due.stop
        cast.flush()
        cast.send_gaze(self._sample_t[due], *self._gaze_px[due].T, clock="game")
        cast.flush()
        published = cast.status()["saccades"]["published"]
        while self._heard_seq < published:
            news = cast.saccade(timeout=1)
            # One that the daemon was too busy to answer in time is withheld.
            self._heard_seq = news.seq if news else published


def report(trials: list[Trial], swaps: list[Swap]) -> None:
    """Each swap belongs to the last saccade that had begun when it was decided."""
    saccades = [saccade for trial in trials for saccade in trial.saccades]
    is_to_fruit = np.array([goal == FRUIT for trial in trials for goal in trial.goals])
    onsets_t = [saccade.onset_t for saccade in saccades]
    spare_ms = np.full(len(saccades), np.nan)
    for swap in reversed(swaps):
        index = int(np.searchsorted(onsets_t, swap.decided_t)) - 1
        if index >= 0:
            spare_ms[index] = 1000 * (saccades[index].end_t - swap.shown_t)
    is_swapped = ~np.isnan(spare_ms)
    is_in_time = is_to_fruit & (spare_ms > 0)

    def line(label: str, is_counted: NDArray[np.bool_], among: NDArray[np.bool_]) -> None:
        print(f"  {label}: {is_counted.sum()} ({is_counted.sum() / max(1, among.sum()):.0%})")

    print(f"{is_to_fruit.sum()} simulated saccades to the fruit")
    line("swap in place before landing", is_in_time, is_to_fruit)
    line("swap too late", is_to_fruit & is_swapped & ~is_in_time, is_to_fruit)
    line("missed", is_to_fruit & ~is_swapped, is_to_fruit)
    print(f"{(~is_to_fruit).sum()} simulated saccades elsewhere")
    line("swapped by mistake", ~is_to_fruit & is_swapped, ~is_to_fruit)
    print(f"Swaps with no saccade of their own: {len(swaps) - is_swapped.sum()}")
    if is_in_time.any():
        print(f"The swaps that were in time had a median of {np.median(spare_ms[is_in_time]):.0f} ms to spare")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    default = " (default: %(default)s)"
    parser.add_argument("--trials", type=int, default=12, help=f"of {TRIAL_S:g} s each" + default)
    parser.add_argument("--chance", type=float, default=0.5, help="that the saccade goes to the fruit" + default)
    parser.add_argument("--refresh-hz", type=float, default=120, help="the display's" + default)
    parser.add_argument("--delay-ms", type=float, default=3, help="of tracker, link, bridge and daemon" + default)
    parser.add_argument("--draw-ms", type=float, default=2, help="from the decision to the flip" + default)
    parser.add_argument("--display-ms", type=float, default=4, help="from the flip to the fruit's light" + default)
    parser.add_argument("--once-a-frame", action="store_true", help="forward gaze only after each flip")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, help="the folder for the results (default: saccade-swap-TIME)")
    args = parser.parse_args()
    if not (args.trials > 0 and args.refresh_hz > 0 and 0 <= args.chance <= 1):
        parser.error("--trials and --refresh-hz must be over 0, and --chance from 0 to 1")
    if not (args.delay_ms >= 0 and args.display_ms >= 0 and 0 <= args.draw_ms < 1000 / args.refresh_hz):
        parser.error("no delay can be negative, and --draw-ms must be less than a video frame")
    program = find_program()
    recording, flags = recording_flags(args.out, "saccade-swap", CONFIG)

    print(f"Playing {args.trials * TRIAL_S:g} s of simulated play on a {args.refresh_hz:g} Hz display")
    print("Its time is simulated, so ignore any warning that the clock runs too fast or too slowly", flush=True)
    random = np.random.default_rng(args.seed)
    trials = simulate(random, args.trials)
    rig = Rig(trials, random, args)
    # However old the flags make the news, the rig acts on it, so that the report shows what that costs.
    with (
        daemon(program, *flags) as control,
        gazecast.Client(control, timeout=30, saccades=True, saccade_max_age_s=math.inf, clock=rig.clock) as cast,
    ):
        swaps = rig.play(cast)
    report(trials, swaps)
    print(f"Each swap is an event in {recording}")


if __name__ == "__main__":
    main()

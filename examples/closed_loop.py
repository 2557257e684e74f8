"""A closed-loop experiment from start to figure, on SIMULATED play.

The rig stimulates at a random half of the junctions where `targets` favours a ghost, and logs a sham at
the others. The recording is then exported and plotted. The simulated player looks at ghosts more while
stimulated, so the figure shows an effect that was planted.

    pip install ./clients/python matplotlib
    python examples/closed_loop.py
"""

import argparse
import random
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from own_daemon import daemon, find_program, simulated_trial

import gazecast
from simulated_task import Game, Player

CONDITIONS = ["sham", "stimulate"]
COLOURS = {"no action": "#9ecae1", "sham": "#7f7f7f", "stimulate": "#d55e00"}
#: A 95% interval reaches this many standard errors to each side.
Z_95 = 1.96
EXPECTED_WARNING = (
    "The daemon may warn that its model predicts this player's turns little better than a count. That is expected:\n"
    "the network was not trained on this simulated player. On a real rig, act on that warning."
)


def conditions(seed: int) -> Iterator[str]:
    """Shuffled blocks of four, so that each condition gets half of the junctions."""
    shuffler = random.Random(seed)
    while True:
        yield from shuffler.sample(CONDITIONS * 2, 4)


def share_on_ghosts(prediction: gazecast.Attention) -> float:
    return prediction.targets["ghost1"] + prediction.targets["ghost2"]


def play(cast: gazecast.Client, minutes: float, threshold: float, seed: int) -> None:
    described = cast.describe()
    maze_rows = described["mazes"][described["maze"]]
    geometry = described["geometry"]
    game = Game(maze_rows, seed)
    player = Player(geometry["origin_px"], geometry["tile_px"], seed)
    schedule = conditions(seed)
    while game.t < 60 * minutes:
        ghosts = [gazecast.Ghost(tile, "scared" if game.is_scared else "normal") for tile in game.ghosts]
        cast.send_frame(
            game.t,
            simulated_trial(game.trial),
            game.pacman,
            ghosts=ghosts,
            pellets=game.pellets,
            energizers=game.energizers,
            game=game.board,
        )
        # The simulation runs far faster than real time, so it waits for the daemon. A real rig does not.
        cast.flush()

        prediction = cast.latest()
        if prediction and not prediction.stale and share_on_ghosts(prediction) > threshold:
            condition = next(schedule)
            if condition == "stimulate":
                player.stimulate(until=prediction.expires_t)
            # Both conditions are kept from teaching the daemon, so that they differ only in the stimulation.
            cast.send_event(game.t, condition, attention=prediction, exclude=(game.t, prediction.expires_t))

        t, x_px, y_px = player.gaze(game)
        cast.send_gaze(t, x_px, y_px, clock="game")
        cast.flush()
        game.step()
    cast.finish()


def print_turns(turns: gazecast.Turns) -> None:
    """How well the turns outside the excluded spans were predicted. This rig sends no joystick."""
    scores = {"choice (the board alone)": turns["choice"], "intent (no joystick)": turns["intent"]}
    for name, score in scores.items():
        if score["count"]:
            correct = f"{score['accuracy']:.0%} of {score['count']} simulated turns"
            print(f"{name}: {correct} correct, log loss {score['log_loss']:.2f}")
        else:
            print(f"{name}: no turn to score outside the excluded spans")


def plot(table: Mapping[str, Any], threshold: float, path: Path) -> None:
    """`table` is the exported recording, with a row for each junction."""
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    figure.suptitle("Closed loop on simulated play, with a planted effect")
    actions_panel, effect_panel = figure.subplots(1, 2, width_ratios=[2, 1])
    plot_actions(actions_panel, table, threshold)
    plot_effect(effect_panel, table)
    figure.savefig(path, dpi=120)


def plot_actions(panel: Axes, table: Mapping[str, Any], threshold: float) -> None:
    forecast = table["targets_ghost1"] + table["targets_ghost2"]
    # A junction with no event has an empty label.
    by_action = [forecast[table["event_label"] == label] for label in ("", *CONDITIONS)]
    largest = forecast.max(initial=threshold)
    bins = np.arange(0, largest + 0.01, 0.01).tolist()
    panel.hist(by_action, bins=bins, stacked=True, color=list(COLOURS.values()), label=list(COLOURS))
    panel.axvline(threshold, color="black", linestyle="--", linewidth=1, label="threshold")
    panel.set(xlabel="forecast share on a ghost", ylabel="junctions", title="What the rig did")
    panel.legend(frameon=False)


def plot_effect(panel: Axes, table: Mapping[str, Any]) -> None:
    looked = table["looking_ghost1"] + table["looking_ghost2"]
    has_gaze = table["gaze_valid_s"] > 0
    tick_labels = []
    for place, condition in enumerate(CONDITIONS):
        shares = looked[has_gaze & (table["event_label"] == condition)]
        n = len(shares)
        tick_labels.append(f"{condition}\nn = {n}")
        if n < 2:
            print(f"{condition}: too few junctions; play for longer, or lower --threshold")
            continue
        standard_error = shares.std(ddof=1) / np.sqrt(n)
        margin = Z_95 * standard_error
        panel.bar(place, shares.mean(), yerr=margin, color=COLOURS[condition], capsize=6, width=0.6)
        print(f"{condition}: {n} junctions, {shares.mean():.0%} ± {margin:.0%} of gaze on a ghost")
    panel.set_xticks([0, 1], tick_labels)
    panel.set(ylabel="share of gaze on a ghost in the next 0.8 s", title="Mean and 95% interval")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=30, help="of simulated play (default: %(default)s)")
    parser.add_argument("--threshold", type=float, default=0.1, help="the ghosts' share (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, help="the folder for the results (default: closed-loop-TIME)")
    args = parser.parse_args()
    program = find_program()
    folder = args.out or Path(time.strftime("closed-loop-%Y%m%d-%H%M%S"))
    recording = folder / "simulated.mcap"
    arrays = folder / "junctions.npz"
    if recording.exists():
        sys.exit(f"{recording} exists already; give another --out")
    folder.mkdir(parents=True, exist_ok=True)
    print(f"Playing {args.minutes:g} minutes of simulated Pac-Man")
    print(EXPECTED_WARNING, flush=True)
    with daemon(program, f"--record={recording}") as control, gazecast.Client(control, timeout=30) as cast:
        play(cast, args.minutes, args.threshold, args.seed)
        print_turns(cast.status()["turns"])
    subprocess.run([program, "export", recording, "-o", arrays, "-o", folder / "junctions.csv"], check=True)
    plot(np.load(arrays), args.threshold, folder / "result.png")
    print(f"The figure is {folder / 'result.png'}")


if __name__ == "__main__":
    main()

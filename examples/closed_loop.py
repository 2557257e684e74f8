"""A closed-loop experiment from start to figure, on SIMULATED play.

The rig stimulates at a random half of the junctions where `targets` favours a ghost, and logs a sham at
the others. The recording is then exported and plotted. The simulated player looks at ghosts more while
stimulated, so the figure shows an effect that was planted.

    pip install ./clients/python matplotlib
    python examples/closed_loop.py
"""

import argparse
import os
import random
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from simulated_task import Game, Player

import gazecast

CONDITIONS = {"sham": "#7f7f7f", "stimulate": "#d55e00"}


def conditions(seed: int) -> Iterator[str]:
    """Shuffled blocks of four, so that each condition gets half of the junctions."""
    shuffler = random.Random(seed)
    while True:
        yield from shuffler.sample([*CONDITIONS] * 2, 4)


def play(cast: gazecast.Client, minutes: float, threshold: float, seed: int) -> None:
    described = cast.describe()
    game = Game(described["mazes"][described["maze"]], seed)
    player = Player(described["geometry"]["origin_px"], described["geometry"]["tile_px"], seed)
    schedule = conditions(seed)
    while game.t < 60 * minutes:
        ghosts = [gazecast.Ghost(tile, "scared" if game.is_scared else "normal") for tile in game.ghosts]
        cast.send_frame(
            game.t, game.trial, game.pacman,
            ghosts=ghosts, pellets=game.pellets, energizers=game.energizers, game=game.board,
        )  # fmt: skip
        # The simulation runs far faster than real time, so it waits for the daemon. A real rig does not.
        cast.flush()

        seen = cast.latest()
        if seen and not seen.stale and seen.targets["ghost1"] + seen.targets["ghost2"] > threshold:
            condition = next(schedule)
            if condition == "stimulate":
                player.stimulate(until=seen.expires_t)
            # Both conditions are kept from teaching the daemon, so that they differ only in the stimulation.
            cast.send_event(game.t, condition, attention=seen, exclude=(game.t, seen.expires_t))

        cast.send_gaze(*player.gaze(game), clock="game")
        cast.flush()
        game.step()
    cast.finish()


def plot(table: Mapping[str, Any], threshold: float, path: Path) -> None:
    forecast, looked = (table[f"{kind}_ghost1"] + table[f"{kind}_ghost2"] for kind in ("targets", "looking"))
    labels = np.where(table["gaze_valid_s"] > 0, table["event_label"], "no gaze")
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    figure.suptitle("Closed loop on simulated play, with a planted effect")
    junctions, means = figure.subplots(1, 2, width_ratios=[2, 1])
    junctions.hist(
        [forecast[table["event_label"] == label] for label in ("", *CONDITIONS)],
        bins=np.arange(0, forecast.max(initial=threshold) + 0.01, 0.01).tolist(),
        stacked=True,
        color=["#9ecae1", *CONDITIONS.values()],
        label=["no action", *CONDITIONS],
    )
    for place, (condition, colour) in enumerate(CONDITIONS.items()):
        shares = looked[labels == condition]
        if len(shares) < 2:
            print(f"{condition}: too few junctions; play for longer, or lower --threshold")
            continue
        margin = 1.96 * shares.std(ddof=1) / np.sqrt(len(shares))
        means.bar(place, shares.mean(), yerr=margin, color=colour, capsize=6, width=0.6)
        print(f"{condition}: {len(shares)} junctions, {shares.mean():.0%} ± {margin:.0%} of gaze on a ghost")
    junctions.axvline(threshold, color="black", linestyle="--", linewidth=1, label="threshold")
    junctions.set(xlabel="forecast share on a ghost", ylabel="junctions", title="What the rig did")
    junctions.legend(frameon=False)
    means.set_xticks([0, 1], [f"{condition}\nn = {np.sum(labels == condition)}" for condition in CONDITIONS])
    means.set(ylabel="share of gaze on a ghost in the next 0.8 s", title="Mean and 95% interval")
    figure.savefig(path, dpi=120)


def find_program() -> str:
    built = str(Path(__file__).parents[1] / "target/release/gazecast")
    return (
        shutil.which(os.environ.get("GAZECAST", "gazecast"))
        or shutil.which(built)
        or sys.exit("cannot find the gazecast program: run `cargo build --release`, or put it on PATH")
    )


@contextmanager
def daemon(program: str, recording: Path) -> Iterator[gazecast.Client]:
    """A daemon of the example's own, on free ports, so that it disturbs none that is running."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        control = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    others = [f"--{name}=tcp://127.0.0.1:*" for name in ("game", "gaze", "publish")]
    with subprocess.Popen([program, "serve", f"--control={control}", *others, f"--record={recording}"]) as process:
        try:
            with gazecast.Client(control, timeout=30) as cast:
                yield cast
        finally:
            process.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=30, help="of simulated play (default: %(default)s)")
    parser.add_argument("--threshold", type=float, default=0.1, help="the ghosts' share (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, help="the folder for the results (default: closed-loop-TIME)")
    args = parser.parse_args()
    program, folder = find_program(), args.out or Path(time.strftime("closed-loop-%Y%m%d-%H%M%S"))
    recording, arrays = folder / "simulated.mcap", folder / "junctions.npz"
    if recording.exists():
        sys.exit(f"{recording} exists already; give another --out")
    folder.mkdir(parents=True, exist_ok=True)
    print(f"Playing {args.minutes:g} minutes of simulated Pac-Man")
    with daemon(program, recording) as cast:
        play(cast, args.minutes, args.threshold, args.seed)
    subprocess.run([program, "export", recording, "-o", arrays, "-o", folder / "junctions.csv"], check=True)
    plot(np.load(arrays), args.threshold, folder / "result.png")
    print(f"The figure is {folder / 'result.png'}")


if __name__ == "__main__":
    main()

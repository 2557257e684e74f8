"""Records a simulated chase, with outlooks and saccades, as `objects-VERSION.mcap.gz` beside this file."""

import gzip
import math
import tempfile
from pathlib import Path

from harness import Daemon, run
from play import Rig, gaze, stop, unpacked

CONFIG = "[screen]\nsize_px = [1000, 800]\npx_per_deg = 30\n[recording]\nfolder = '.'\n"
RATE_HZ = 20
#: Play before the recording fills its saved state, which is taken with a saccade in flight.
FRAMES_BEFORE, FRAMES_KEPT = 60, 12


def prey(t):
    return 500 + 200 * math.sin(t), 400 + 150 * math.cos(t)


def eye(t):
    """It pursues the prey, and every 0.3 s makes a saccade of 40 ms to its other side."""
    number, elapsed_s = divmod(t - 0.225, 0.3)
    side = (-1) ** int(number) * math.cos(math.pi * min(1, elapsed_s / 0.04))
    x, y = prey(t)
    return x + 50 * side, y


def record(daemon):
    rig = Rig(daemon)
    for seq in range(FRAMES_BEFORE + FRAMES_KEPT):
        if seq == FRAMES_BEFORE:
            daemon.ask("record", action="start", name="kept")
        t = seq / RATE_HZ
        x, y = prey(t)
        objects = [
            {"id": "a", "kind": "prey", "x": x, "y": y, "radius": 12},
            {"id": 2, "kind": "predator", "x": y, "y": x, "hidden": seq % 2},
        ]
        rig.send("gaze", gaze(t - 1 / RATE_HZ, t, eye, rate=250))
        rig.send("objects", {"seq": seq, "t": t, "trial": 1, "tag": [seq], "objects": objects})
    stop(daemon)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "rig.toml").write_text(CONFIG)
        # Run from the folder, so that the file names no path.
        daemon = Daemon(folder / "daemon.log", "--config", "rig.toml", cwd=folder)
        try:
            record(daemon)
        finally:
            daemon.close()
        kept = Path(__file__).with_name(f"objects-{run('--version').split()[1]}.mcap.gz")
        with kept.open("xb") as file:
            # The junctions' model would be two thirds of it, and no outlook uses that.
            file.write(gzip.compress(unpacked(folder / "kept.mcap", with_model=False), mtime=0))

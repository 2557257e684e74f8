"""Records the simulator's play with every kind of input, as `simulated-VERSION.mcap.gz` beside this file."""

import gzip
import tempfile
from pathlib import Path

import msgpack

from harness import Daemon, run
from play import MAZE, Rig, frame, records, stop

TRACKER_AHEAD_S = 4000.0


def thinned(path):
    """The demo's inputs, cut to 12 frames and 50 samples a second to keep the file small."""
    for topic, body in records(path, "frame", "gaze"):
        message = msgpack.unpackb(body)
        if message["seq"] % 5 == 0:
            first = {key: message[key][0] for key in ("t", "x", "y", "pupil")} if topic == "gaze" else {}
            yield topic, message | first | {"seq": message["seq"] // 5}


def record(daemon, messages):
    daemon.ask("maze", name="copy", rows=MAZE)
    trial = {"game": 1, "id": 1, "chosen": [1, 4, 7], "rewarded": True, "looking": [0.5, 0.25] + [0] * 7}
    rig = Rig(daemon).play([("sync", {"game_t": 0.0, "tracker_t": TRACKER_AHEAD_S}), ("trial", trial)])
    rig.send("event", {"t": 1.0, "label": "flash", "exclude": [1.0, 1.2]})

    def play_until(predictions):
        while daemon.ask("status")["predictions"]["published"] < predictions:
            rig.send(*next(messages))

    daemon.ask("drift", limit_tiles=6)
    play_until(3)
    rig.play(next(messages) for _ in range(30))
    daemon.ask("record", action="start", name="kept")
    play_until(4)
    t = [rig.next("attention") for _ in range(4)][-1]["frame_t"]
    rig.send("event", {"t": t, "label": "stimulation", "attention_seq": 4, "data": {"n": 2}, "exclude": [t, t + 0.3]})
    rig.play([("sync", {"game_t": t, "tracker_t": t + TRACKER_AHEAD_S}), ("trial", trial | {"id": 2})])
    rig.send("frame", frame(0, [0, 0]))
    daemon.ask("maze", name="another", rows=MAZE)
    daemon.ask("drift", mode="frozen", anchor={"at_px": [960, 540], "start": t - 0.1, "end": t})
    play_until(7)
    daemon.ask("reset")
    rig.next("status")
    stop(daemon)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run("demo", "--seconds", 25, "--record", folder / "demo.mcap")
        (folder / "rig.toml").write_text("[recording]\nfolder = '.'\n")
        # Run from the folder, so that the file names no path.
        daemon = Daemon(folder / "daemon.log", "--config", "rig.toml", cwd=folder)
        try:
            record(daemon, thinned(folder / "demo.mcap"))
        finally:
            daemon.close()
        kept = Path(__file__).with_name(f"simulated-{run('--version').split()[1]}.mcap.gz")
        with kept.open("xb") as file:
            file.write(gzip.compress((folder / "kept.mcap").read_bytes(), mtime=0))

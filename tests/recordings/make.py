"""Records the simulator's play with every kind of input, as `simulated-VERSION.mcap.gz` beside this file.

The player that it starts from becomes `simulated-VERSION.player`, and that player's intents `…intents.json`.
"""

import gzip
import json
import tempfile
from pathlib import Path

import msgpack

import simulated_log
from harness import Daemon, run
from play import MAZE, Rig, frame, records, stop
from test_old_recordings import intents_of

TRACKER_AHEAD_S = 4000.0


def thinned(path):
    """The demo's inputs, cut to 12 frames and 50 samples a second to keep the file small."""
    for topic, body in records(path, "frame", "gaze"):
        message = msgpack.unpackb(body)
        if message["seq"] % 5 == 0:
            first = {key: message[key][0] for key in ("t", "x", "y", "pupil")} if topic == "gaze" else {}
            yield topic, message | first | {"seq": message["seq"] // 5}


def game_time(pair):
    """To sort by, since a busy computer takes the demo's two streams out of step."""
    topic, message = pair
    return message["t"] - (TRACKER_AHEAD_S if topic == "gaze" else 0)


def record(daemon, messages):
    daemon.ask("maze", name="copy", rows=MAZE)
    trial = {"game": 1, "id": 1, "chosen": [1, 4, 7], "rewarded": True, "looking": [0.5, 0.25] + [0] * 7}
    rig = Rig(daemon).play([("sync", {"game_t": 0.0, "tracker_t": TRACKER_AHEAD_S}), ("trial", trial)])
    rig.send("event", {"t": 1.0, "label": "flash", "exclude": [1.0, 1.2]})

    newest = {}

    def play_until(predictions):
        while daemon.ask("status")["predictions"]["published"] < predictions:
            topic, message = next(messages)
            newest[topic] = message
            rig.send(topic, message)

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
    # Near where the eye was, so that the drift stays within its limit.
    at_px = [newest["gaze"]["x"] - 20, newest["gaze"]["y"] + 20]
    daemon.ask("drift", mode="frozen", anchor={"at_px": at_px, "start": t - 0.1, "end": t})
    daemon.ask("player", action="freeze")
    play_until(5)
    daemon.ask("player", action="learn")
    play_until(7)
    daemon.ask("reset")
    rig.next("status")
    stop(daemon)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run("demo", "--seconds", 40, "--record", folder / "demo.mcap")
        player = folder / "simulated.player"
        run("fit", "--intent", simulated_log.write(folder / "log.csv"), folder / "demo.mcap", "--out", player)
        learned = player.read_bytes()
        (folder / "rig.toml").write_text("[recording]\nfolder = '.'\n")
        # Run from the folder, so that the file names no path.
        daemon = Daemon(folder / "daemon.log", "--config", "rig.toml", "--player", player.name, cwd=folder)
        try:
            record(daemon, iter(sorted(thinned(folder / "demo.mcap"), key=game_time)))
        finally:
            daemon.close()
        contents = {
            "mcap.gz": gzip.compress((folder / "kept.mcap").read_bytes(), mtime=0),
            "player": learned,
            "intents.json": json.dumps(intents_of(learned, folder / "kept.mcap", folder)).encode() + b"\n",
        }
        for ending, content in contents.items():
            with Path(__file__).with_name(f"simulated-{run('--version').split()[1]}.{ending}").open("xb") as file:
                file.write(content)

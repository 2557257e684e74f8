"""The usual set-up mistakes are named, in `status` and in the log."""

import gzip
import itertools
import json
import math
import subprocess
import time

import pytest

from harness import GAZECAST, ROOT, run, until
from play import CORRIDORS, Rig, approach, frame, frames, pixel, stop, watched


def warned(daemon, words, meanwhile=lambda: None):
    until(lambda: meanwhile() or any(words in warning for warning in daemon.ask("status")["warnings"]))
    until(lambda: words in daemon.log.read_text())


def test_silent_inputs_and_a_wrong_topic(serve):
    daemon = serve()
    rig = Rig(daemon).play([("state", approach()[0])])
    assert 'unknown topic "state"; the topics are frame' in daemon.ask("status")["inputs"]["game"]["last_error"]
    until(lambda: 'unknown topic "state"' in daemon.log.read_text())
    warned(daemon, "the gaze socket has had no message")
    warned(daemon, "the game socket has gone silent")
    until(lambda: rig.play(approach()) and not any("game" in found for found in daemon.ask("status")["warnings"]))


def test_milliseconds_and_wrong_geometry_are_told_from_a_sound_rig(serve):
    wrong, sound, seqs = Rig(serve()), Rig(serve()), itertools.count()

    def step():
        now, seq = time.monotonic(), next(seqs)
        for rig, t, (x, y) in [(wrong, 1000 * now, (0.5, 0.4)), (sound, now, pixel(4, 6))]:
            rig.play([frame(seq, [4, 6], t=t), ("gaze", {"t": t, "x": x, "y": y})])

    for words in ("frame.t runs a thousand times too fast", "gaze.t runs a thousand", "does not land on the maze"):
        warned(wrong.daemon, words, step)
    assert sound.daemon.ask("status")["warnings"] == []


def test_tiles_that_do_not_fit_the_maze(serve):
    rows = (ROOT / "mazes/omega-2018.txt").read_text().split()
    other = [[x, y] for y, row in enumerate(rows) for x, cell in enumerate(row) if cell == "."]
    inner = [[x, y] for x, y in CORRIDORS if x < 27 and y < 29]
    cases = {
        'the tiles fit the maze "omega-2018"': other,
        "the tiles look 1-based": [[x + 1, y + 1] for x, y in inner],
        "take 1 from x and 3 from y": [[x + 1, y + 3] for x, y in inner],
    }
    rigs = {words: Rig(serve()).play([frame(0, tiles[0], pellets=tiles)]) for words, tiles in cases.items()}
    for words, rig in rigs.items():
        warned(rig.daemon, words)


def test_the_daemon_and_every_offline_command_give_one_diagnosis(serve, tmp_path):
    path, words = tmp_path / "day.mcap", "screen.origin_px = [8"
    rig = Rig(serve("--record", path))
    rig.play(watched(frames(280), drift=(8, 0))).finish()
    warned(rig.daemon, words)
    stop(rig.daemon)
    commands = [["replay"], ["eval"], ["export"], ["inspect"], ["dataset", "--out", tmp_path / "set.npz"]]
    for command in [*commands, ["fit", "--out", tmp_path / "fit.toml"], ["send", "--speed=1000", *serve().flags]]:
        done = subprocess.run([GAZECAST, *command, path], capture_output=True, text=True)
        assert done.stderr.count(words) == 1, (command, done.stderr)
    for command in ("eval", "inspect"):
        assert any(words in text for text in json.loads(run(command, "--json", path))["warnings"])
    (tmp_path / "mended.toml").write_text("[screen]\norigin_px = [810, 140]\n")
    assert json.loads(run("eval", "--json", path, "--config", tmp_path / "mended.toml"))["warnings"] == []


@pytest.mark.parametrize("name", ["omega-2019-train", "omega-2019-validation", "patamon-2018"])
def test_real_play_raises_no_warning(data, name):
    assert json.loads(run("inspect", "--json", data / f"pacman/{name}.csv.gz"))["warnings"] == []


def test_a_rig_of_objects_is_told_of_its_screen_its_units_and_its_ids(serve, tmp_path):
    (tmp_path / "rig.toml").write_text("[screen]\nsize_px = [1280, 720]\npx_per_deg = 30\n")
    wrong, sound = Rig(serve()), Rig(serve("--config", tmp_path / "rig.toml"))
    for seq in range(80):
        t, x, y = seq / 20, 300 + 5 * seq, 200
        for rig, name, scale in [(wrong, f"prey{seq}", 1 / 1280), (sound, "prey", 1)]:
            prey = {"id": name, "kind": "prey", "x": x * scale, "y": y * scale}
            rig.send("gaze", {"t": t, "x": x, "y": y, "clock": "game"})
            rig.send("objects", {"seq": seq, "t": t, "trial": 1, "objects": [prey]})
    for words in ("take the screen to be 1920 × 1080 px", "objects.y look like shares", "objects.id are new"):
        warned(wrong.daemon, words)
    warnings = sound.daemon.ask("status")["warnings"]
    assert not any(key in text for text in warnings for key in ("screen", "objects.x", "objects.id")), warnings


def test_a_sitting_gets_the_same_diagnosis(tmp_path):
    (tmp_path / "rig.toml").write_text("[screen]\nsize_px = [1280, 720]\npx_per_deg = 30\n")
    path = [(n / 20, 640 + 500 * math.sin(n / 30), 360 + 280 * math.cos(n / 20)) for n in range(600)]

    def warnings(gaze_y):
        (tmp_path / "gaze.csv").write_text("t,x,y\n" + "".join(f"{t},{x},{gaze_y(y)}\n" for t, x, y in path))
        rows = "".join(f"{t},1,a,prey,{x},{y}\n" for t, x, y in path)
        (tmp_path / "objects.csv").write_text("t,trial,id,kind,x,y\n" + rows)
        return json.loads(run("inspect", "--json", tmp_path, "--config", tmp_path / "rig.toml"))["warnings"]

    assert warnings(lambda y: y) == []
    [upwards] = warnings(lambda y: 720 - y)
    assert "gaze.y or objects.y runs upwards" in upwards
    [off] = warnings(lambda y: y + 720)
    assert "gaze.y are mostly off the screen of 1280 × 720 px" in off


def test_a_real_sitting_raises_no_warning_until_it_is_turned_upside_down(data, tmp_path):
    sitting, config = data / "tasks/billiards/s02", data / "tasks/billiards/rig.toml"
    assert json.loads(run("inspect", "--json", sitting, "--config", config))["warnings"] == []
    with gzip.open(sitting / "gaze.csv.gz", "rt") as file:
        rows = [line.rstrip().split(",")[:3] for line in file][1:]
    lines = [f"{t},{x},{y and 768 - float(y)}\n" for t, x, y in rows]
    (tmp_path / "gaze.csv").write_text("t,x,y\n" + "".join(lines))
    (tmp_path / "objects.csv.gz").write_bytes((sitting / "objects.csv.gz").read_bytes())
    [warning] = json.loads(run("inspect", "--json", tmp_path, "--config", config))["warnings"]
    assert "send 768 − y" in warning

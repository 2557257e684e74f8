"""Recordings with `objects` and `outlook`: `replay`, `send`, `inspect` and `export`. The play is simulated."""

import csv
import gzip
import io
import json

import msgpack
import numpy as np
import pytest
import scipy.io

from harness import ROOT, Daemon, refusal, replay, run
from play import Rig, frames, gaze, lab_log, offline, records, stop

FORMULA = "=1+1"
AHEAD_S = 5000.0
HORIZONS = [0.05, 0.3]
#: More than `export` holds in memory at once.
FRAMES = 270


def place(t):
    return 300 + 100 * t, 400.0


def scene(seq):
    x, y = place(seq / 60)
    objects = [
        {"id": FORMULA, "kind": "@prey", "x": x, "y": y, "radius": 12},
        {"id": 7, "kind": "wall", "x": 50, "y": 60, "hidden": True},
    ]
    return {"seq": seq, "t": seq / 60, "trial": "a", "objects": objects}


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    """A recording that begins in mid-run, and holds one frame that was refused."""
    folder = tmp_path_factory.mktemp("outlooks")
    screen = "[screen]\nsize_px = [1000, 800]\npx_per_deg = 30\n"
    (folder / "rig.toml").write_text(f"{screen}[outlook]\nhorizons = {HORIZONS}\n[recording]\nfolder = '.'\n")
    daemon = Daemon(folder / "daemon.log", "--config", folder / "rig.toml")
    try:
        rig = Rig(daemon).play([("sync", {"game_t": 0.0, "tracker_t": AHEAD_S})])
        for seq in range(30 + FRAMES):
            if seq == 30:
                assert daemon.ask("record", action="start", name="day")["ok"]
                rig.send("objects", scene(seq) | {"objects": scene(seq)["objects"] * 2})
            if seq % 3 == 0:
                rig.send("gaze", gaze((seq - 2) / 60, (seq + 1) / 60, place, ahead=AHEAD_S))
            rig.send("objects", scene(seq))
        stop(daemon)
    finally:
        daemon.close()
    return folder / "day.mcap"


def published(path):
    return [msgpack.unpackb(body) for _, body in records(path, "outlook")]


def exported(path, *flags):
    return list(csv.DictReader(io.StringIO(run("export", path, *flags))))


def test_replay_prints_its_outlooks_and_verifies_them(day, tmp_path):
    as_sent = lambda message: msgpack.packb(offline(message), use_single_float=True)  # noqa: E731
    assert list(map(as_sent, replay(day))) == list(map(as_sent, published(day)))
    assert f"verified: {FRAMES} messages" in run("replay", "--verify", day)
    (tmp_path / "other.toml").write_text("[outlook]\nhorizons = [0.05, 0.2]\n")
    assert "outlook differs in" in refusal("replay", "--verify", day, "--config", tmp_path / "other.toml")


def test_a_recording_carries_its_own_outlook_model(serve, tmp_path):
    model = msgpack.unpackb((ROOT / "models/outlook.model").read_bytes())
    weights = (np.frombuffer(model["weights"], "<f4") * 0.5 + 0.001).astype("<f4")
    (tmp_path / "own.model").write_bytes(msgpack.packb(model | {"name": "own", "weights": weights.tobytes()}))
    path = tmp_path / "own.mcap"
    daemon = serve("--outlook-model", tmp_path / "own.model", "--record", path)
    Rig(daemon).play([("gaze", gaze(-0.1, 0, place)), ("objects", scene(0)), ("objects", scene(1))])
    stop(daemon)
    (tmp_path / "own.model").unlink()
    assert "verified: 2 messages" in run("replay", "--verify", path)
    assert json.loads(run("inspect", path, "--json"))["outlook"]["model"] == "own"
    assert "differs in" in refusal("replay", "--verify", path, "--outlook-model", ROOT / "models/outlook.model")


def test_pacman_gets_outlooks_only_on_request_and_they_change_nothing_else(tmp_path):
    (tmp_path / "log.csv").write_text(lab_log(frames(20)))
    old = gzip.decompress((ROOT / "tests/recordings/simulated-0.1.0.mcap.gz").read_bytes())
    (tmp_path / "old.mcap").write_bytes(old)
    for path, count in {tmp_path / "log.csv": 20, tmp_path / "old.mcap": None}.items():
        usual, asked = replay(path), replay(path, "--topics", "attention,outlook")
        attentions = [found for found in asked if found["topic"] == "attention"]
        assert attentions and attentions == [found for found in usual if found["topic"] == "attention"]
        assert "outlook" not in {found["topic"] for found in usual}
        assert len(asked) - len(attentions) == (count or len(records(path, "frame")))
    assert "possible values" in refusal("replay", tmp_path / "log.csv", "--topics", "outlok")


def test_send_plays_its_objects_again(day, serve):
    daemon = serve()
    run("send", day, "--speed", 100, *daemon.flags)
    assert daemon.ask("status")["outlooks"]["published"] == FRAMES


def test_inspect_describes_its_objects_and_outlooks(day):
    report = json.loads(run("inspect", day, "--json"))
    assert report["topics"]["objects"] == report["topics"]["outlook"] == FRAMES
    assert report["objects"]["kinds"] == ["@prey", "wall"] and report["outlook"]["horizons"] == HORIZONS


def test_export_has_a_row_for_each_frame_and_horizon_in_every_format(day, tmp_path):
    run("export", day, *(f"-o{tmp_path}/day.{ending}" for ending in ("csv", "npz", "mat")))
    rows = list(csv.DictReader(io.StringIO((tmp_path / "day.csv").read_text())))
    arrays, variables = np.load(tmp_path / "day.npz"), scipy.io.loadmat(tmp_path / "day.mat", squeeze_me=True)
    pairs = [(outlook, ahead) for outlook in published(day) for ahead in outlook["ahead"]]
    expected = {
        "outlook_seq": [outlook["seq"] for outlook, _ in pairs],
        "frame_t": [outlook["frame_t"] for outlook, _ in pairs],
        "gaze_ok": [outlook["gaze_ok"] for outlook, _ in pairs],
        "now_x_px": [outlook["now"]["at_px"][0] for outlook, _ in pairs],
        "s": HORIZONS * FRAMES,
        "peak_y_px": [ahead["peak_px"][1] for _, ahead in pairs],
        "anywhere": [ahead["anywhere"] for _, ahead in pairs],
    }
    for name, values in expected.items():
        assert [float(row[name]) for row in rows] == arrays[name].tolist() == variables[name].tolist() == values
    assert arrays["frame_tracker_t"] == pytest.approx(arrays["frame_t"] + AHEAD_S, abs=1e-6)
    assert (rows[0]["now_object"], rows[0]["now_kind"]) == (f"'{FORMULA}", "'@prey")
    assert arrays["now_object"].tolist() == variables["now_object"].tolist() == [FORMULA] * len(pairs)


def test_export_gives_every_chance_and_gaussian_that_was_published(day, tmp_path):
    pairs = [(outlook, ahead) for outlook in published(day) for ahead in outlook["ahead"]]

    def columns(rows, *names):
        run("export", day, "--rows", rows, "-o", tmp_path / f"{rows}.npz")
        arrays = np.load(tmp_path / f"{rows}.npz")
        return list(zip(*(arrays[name].tolist() for name in ("outlook_seq", "s", *names)), strict=True))

    chances = [(one["seq"], ahead["s"], *pair, "@prey") for one, ahead in pairs for pair in ahead["objects"].items()]
    assert chances and columns("chances", "id", "chance", "kind") == chances
    gaussians = [(one["seq"], ahead["s"], *gaussian) for one, ahead in pairs for gaussian in ahead["mixture"]]
    assert columns("mixtures", "weight", "x_px", "y_px", "sd_x_px", "sd_y_px") == gaussians
    kinds = [(one["seq"], ahead["s"], "@prey", ahead["kinds"]["@prey"], one["belief"]["@prey"]) for one, ahead in pairs]
    assert [row for row in columns("kinds", "kind", "chance", "belief") if row[2] == "@prey"] == kinds


def test_export_gives_the_objects_of_every_frame_that_was_taken(day):
    rows = exported(day, "--rows", "objects")
    assert [int(row["frame_seq"]) for row in rows] == [seq for seq in range(30, 30 + FRAMES) for _ in range(2)]
    assert [[row[name] for name in ("id", "kind", "x_px", "radius_px", "hidden", "phase")] for row in rows[:2]] == [
        [f"'{FORMULA}", "'@prey", "350.0", "12.0", "0", "playing"],
        ["7", "wall", "50.0", "0.0", "1", "playing"],
    ]
    assert exported(day, "--rows", "junctions") == []

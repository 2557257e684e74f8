"""Every release opens the recordings and parameters of those before it. See `recordings/README.md`.

A later release may ship another model and forecast otherwise, so only what the file itself fixes is compared.
"""

import collections
import gzip
import json
import subprocess
import tomllib

import msgpack
import numpy as np
import pytest
from mcap.reader import make_reader

import gazecast
import simulated_log
from harness import GAZECAST, ROOT, Daemon, replay, run
from play import Rig, offline, records

KEPT = sorted((ROOT / "tests/recordings").glob("simulated-*.mcap.gz"))
WITH_OBJECTS = sorted((ROOT / "tests/recordings").glob("objects-*.mcap.gz"))
FITTED = sorted((ROOT / "tests/recordings").glob("*.toml"))
PLAYERS = sorted((ROOT / "tests/recordings").glob("*.player"))
FIXED = {
    "attention": ["seq", "frame_seq", "frame_t", "trial", "tag", "junction", "heading"],
    "outcome": ["attention_seq", "end", "direction", "entered_t", "left_t"],
    "focus": ["seq", "game", "id", "looking"],
}


@pytest.fixture(params=KEPT, ids=lambda path: path.name)
def path(request, tmp_path):
    (tmp_path / "old.mcap").write_bytes(gzip.decompress(request.param.read_bytes()))
    return tmp_path / "old.mcap"


def recorded(path, topic):
    return [offline(msgpack.unpackb(body)) for _, body in records(path, topic)]


def test_the_first_of_each_is_kept():
    assert {"simulated-0.1.0.mcap.gz", "simulated-0.1.0.toml"} <= {path.name for path in KEPT + FITTED}
    assert WITH_OBJECTS and PLAYERS


def intents_of(player, recording, folder):
    """Each junction's intent for a recording's frames, with its own network, from the bytes of a player's file."""
    (folder / "copy.player").write_bytes(player)
    with recording.open("rb") as file:
        (folder / "own.onnx").write_bytes(next(make_reader(file).iter_attachments()).data)
    daemon = Daemon(folder / "intents.log", "--player", folder / "copy.player", "--model", folder / "own.onnx")
    try:
        rig = Rig(daemon).play(msgpack.unpackb(body) for _, body in records(recording, "frame"))
        return [found["intent"] for found in rig.finish()]
    finally:
        daemon.close()


@pytest.mark.parametrize(
    "player, path",
    [(one, one.with_suffix(".mcap.gz")) for one in PLAYERS],
    ids=lambda path: path.name,
    indirect=["path"],
)
def test_a_player_still_gives_the_intents_that_it_gave(player, path, tmp_path):
    gave = json.loads(player.with_suffix(".intents.json").read_text())
    assert len(gave) >= 3
    np.testing.assert_allclose(intents_of(player.read_bytes(), path, tmp_path), gave, rtol=0, atol=1e-4)
    anyone = intents_of((ROOT / "models/anyone.player").read_bytes(), path, tmp_path)
    assert np.abs(np.subtract(anyone, gave)).max() > 0.01


@pytest.mark.parametrize("path", [ROOT / "tests/recordings/simulated-0.3.0.mcap.gz"], ids=["0.3.0"], indirect=True)
def test_one_with_a_player_replays_its_joystick_and_its_commands(path):
    assert {"freeze", "learn"} <= {found["action"] for found in recorded(path, "control") if found["cmd"] == "player"}
    assert any(found.get("joystick") for found in recorded(path, "frame"))
    old, new = recorded(path, "attention"), replay(path, topic="attention")
    assert [found["joystick_ok"] for found in new] == [found["joystick_ok"] for found in old] == [True] * len(old)
    assert new[0]["intent"] == pytest.approx(old[0]["intent"], abs=0.01)


@pytest.mark.parametrize("fitted", FITTED, ids=lambda path: path.name)
def test_fitted_parameters_are_served_and_scored_whole(serve, fitted, tmp_path):
    tables = tomllib.loads(fitted.read_text())
    _, rivals = tables.pop("format"), tables.pop("rivals")
    served = serve("--parameters", fitted).ask("describe")["config"]["parameters"]
    assert tables.pop("model_sha256", None) == served.get("model_sha256")
    assert tables and {name: {key: served[name][key] for key in table} for name, table in tables.items()} == tables
    scores = json.loads(run("eval", simulated_log.write(tmp_path / "log.csv"), "--parameters", fitted, "--json"))
    assert rivals.keys() <= scores["rivals"].keys()


def test_it_replays_whole_from_its_saved_state_with_its_own_model(path):
    done = subprocess.run([GAZECAST, "replay", path], capture_output=True, text=True)
    assert done.returncode == 0 and "WARN" not in done.stderr, done.stderr
    messages = list(map(json.loads, done.stdout.splitlines()))
    again = {topic: [message for message in messages if message["topic"] == topic] for topic in FIXED}
    for topic, keys in FIXED.items():
        old, new = ([[one[key] for key in keys] for one in found] for found in (recorded(path, topic), again[topic]))
        assert old and new == old
    # The first outcome is that of a prediction from before the recording began.
    assert again["outcome"][0]["attention_seq"] < again["attention"][0]["seq"]
    for old, new in zip(recorded(path, "attention"), again["attention"], strict=True):
        assert new["choice"] + new["rollout"] == pytest.approx(old["choice"] + old["rollout"], abs=1e-4)


def test_its_intent_is_exported_and_loaded_as_recorded_or_else_as_missing(path, tmp_path):
    run("export", path, "-o", tmp_path / "old.npz")
    expected = [(found.get("intent") or [np.nan])[0] for found in recorded(path, "attention")]
    table = np.load(tmp_path / "old.npz")
    np.testing.assert_array_equal(table["intent_up"], expected)
    np.testing.assert_array_equal(np.isnan(table["joystick_ok"]), np.isnan(expected))
    np.testing.assert_array_equal(gazecast.load_recording(path).attention.intent_up, expected)


def test_it_is_inspected_and_exported_whole(path, tmp_path):
    counts = collections.Counter(topic for topic, _ in records(path))
    assert json.loads(run("inspect", path, "--json"))["topics"] == counts
    run("export", path, "-o", tmp_path / "old.npz")
    table, attentions = np.load(tmp_path / "old.npz"), recorded(path, "attention")
    assert table["forecast"].reshape(len(attentions), -1).tolist() == [found["forecast"] for found in attentions]
    assert table["event_count"].sum() > 0 and np.isfinite(table["frame_tracker_t"]).all()


@pytest.mark.parametrize("path", WITH_OBJECTS, ids=lambda path: path.name, indirect=True)
def test_one_with_objects_replays_from_its_saved_state_and_is_exported_whole(path, tmp_path):
    command = [GAZECAST, "replay", path, "--model", ROOT / "models/vit.onnx"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "damaged" not in done.stderr, done.stderr
    messages = list(map(json.loads, done.stdout.splitlines()))
    old, new = recorded(path, "outlook"), [message for message in messages if message["topic"] == "outlook"]
    for key in ("seq", "frame_seq", "frame_t", "trial", "tag"):
        assert [outlook[key] for outlook in new] == [outlook[key] for outlook in old]
    assert old[0]["seq"] > 1

    # The first saccade was in flight when the recording began.
    saccades, again = recorded(path, "saccade"), [message for message in messages if message["topic"] == "saccade"]
    assert saccades[0]["t"] - saccades[0]["onset_t"] > 0.02
    for key in ("seq", "id", "onset_t", "from_px", "trial"):
        assert again[0][key] == saccades[0][key]
    assert again[0]["landing_px"] == pytest.approx(saccades[0]["landing_px"], abs=1)
    run("export", path, "--rows", "saccades", "-o", tmp_path / "saccades.npz")
    assert np.load(tmp_path / "saccades.npz")["id"].tolist() == sorted({saccade["id"] for saccade in saccades})

    report = json.loads(run("inspect", path, "--json"))
    assert report["topics"] == collections.Counter(topic for topic, _ in records(path)) and report["damage"] is None
    run("export", path, "--rows", "mixtures", "-o", tmp_path / "old.npz")
    weights = [gaussian[0] for outlook in old for ahead in outlook["ahead"] for gaussian in ahead["mixture"]]
    assert np.load(tmp_path / "old.npz")["weight"].tolist() == weights

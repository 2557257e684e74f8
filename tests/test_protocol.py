"""The schemas and golden messages of proto/, against each other and against the real daemon."""

import json

import jsonschema
import msgpack
import pytest
import referencing

from harness import ROOT
from play import Rig, approach, frames, gaze, glancing, watched, with_lists

GOLDEN = sorted((ROOT / "proto/golden").glob("*.bin"))
SCHEMAS = {path.name: json.loads(path.read_text()) for path in (ROOT / "proto/schemas").glob("*.json")}
REGISTRY = referencing.Registry().with_contents(SCHEMAS.items())
INPUTS = ("frame", "objects", "gaze", "sync", "event", "trial")
OUTPUTS = ("attention", "outcome", "focus", "outlook", "saccade", "scene", "status")


def validator(reference):
    return jsonschema.Draft202012Validator({"$ref": reference}, registry=REGISTRY)


def kind_of(path):
    return path.name.replace(".", "-").split("-")[0]


def decoded(path):
    prefix = b"" if kind_of(path) in ("request", "reply") else kind_of(path).encode() + b" "
    assert path.read_bytes().startswith(prefix)
    return with_lists(msgpack.unpackb(path.read_bytes()[len(prefix) :]))


def test_every_message_has_a_valid_schema_and_a_golden_copy():
    kinds = {*INPUTS, *OUTPUTS, "request", "reply"}
    assert set(map(kind_of, GOLDEN)) == kinds == {name.removesuffix(".json") for name in SCHEMAS} - {"common"}
    for schema in SCHEMAS.values():
        jsonschema.Draft202012Validator.check_schema(schema)


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: path.stem)
def test_a_golden_message_decodes_to_its_json_and_fits_its_schema(path):
    validator(f"{kind_of(path)}.json").validate(decoded(path))
    if not path.stem.endswith(".matlab"):
        assert decoded(path) == json.loads(path.with_suffix(".json").read_text())


@pytest.mark.parametrize(
    "change", [{"pacman": [40, 6]}, {"joystick": 1}, {"seq": 1.5}, {"phase": "paused"}, {"pellets": [[1, 2, 3]]}]
)
def test_the_schema_refuses_a_wrong_frame(change):
    assert not validator("frame.json").is_valid(decoded(ROOT / "proto/golden/frame.bin") | change)


@pytest.mark.parametrize("change", [{"radius": -1}, {"id": 1.5}, {"x": "left"}, {"hidden": 2}])
def test_the_schema_refuses_a_wrong_object(change):
    frame = decoded(ROOT / "proto/golden/objects.bin")
    frame["objects"][0] |= change
    assert not validator("objects.json").is_valid(frame)


@pytest.mark.parametrize("change", [{"phase": "lost"}, {"landing_px": None}, {"sd_px": 20}, {"chance": 2}])
def test_the_schema_refuses_a_wrong_saccade(change):
    assert not validator("saccade.json").is_valid(decoded(ROOT / "proto/golden/saccade.bin") | change)


def test_the_daemon_takes_the_golden_inputs_and_its_outputs_fit_the_schemas(serve, tmp_path):
    (tmp_path / "rig.toml").write_text("[recording]\nfolder = '.'\n")
    daemon = serve("--config", tmp_path / "rig.toml")
    rig = Rig(daemon, OUTPUTS)
    for path in GOLDEN:
        if kind_of(path) == "request":
            assert daemon.ask(**decoded(path))["ok"]
        elif kind_of(path) in INPUTS:
            rig.send_raw("gaze" if kind_of(path) == "gaze" else "game", path.read_bytes())
            rig.catch_up()
    rig.play(watched(frames(20)))
    # The last saccade is cut short, and so is lost.
    rig.send("gaze", gaze(100, 101.22, glancing, rate=500))
    rig.finish()
    assert [found["rejected"] for found in daemon.ask("status")["inputs"].values()] == [0, 0]
    rig.next("status")
    assert {topic for topic, _ in rig.heard} == set(OUTPUTS)
    assert {saccade["phase"] for saccade in rig.of("saccade")} == {"flight", "landed", "lost"}
    for topic, body in rig.heard:
        validator(f"{topic}.json").validate(with_lists(body))
        assert set(body) == set(SCHEMAS[f"{topic}.json"]["properties"])
    for topic in OUTPUTS:
        numbers = [body["seq"] for body in rig.of(topic)]
        assert numbers == list(range(numbers[0], numbers[-1] + 1))

    for command, keys in [
        ("ping", {}),
        ("status", {}),
        ("describe", {}),
        ("drift", {}),
        ("player", {"action": "learn"}),
        ("record", {"action": "stop"}),
    ]:
        validator(f"reply.json#/$defs/{command}").validate(daemon.ask(command, **keys))
    for command in ("reset", "unknown"):
        validator("reply.json").validate(daemon.ask(command))


def test_text_packed_as_bin_is_text_and_a_tag_of_bytes_stays_bytes(serve):
    daemon = serve()
    rig = Rig(daemon)
    in_bin = {b"trial": "Zürich".encode(), b"phase": b"playing", b"tag": {b"side": [b"left", b"\xff"]}}
    rig.play({b"seq": one["seq"], b"t": one["t"], b"pacman": one["pacman"]} | in_bin for one in approach())
    first, second = rig.play(approach(2, t=1, tag=b"raw")).finish()
    assert (first["trial"], first["tag"], second["tag"]) == ("Zürich", {"side": ["left", b"\xff"]}, b"raw")
    daemon.control.send(msgpack.packb({b"cmd": b"ping"}))
    assert msgpack.unpackb(daemon.control.recv())["ok"]
    assert "not UTF-8" in daemon.ask(b"\xff")["error"]

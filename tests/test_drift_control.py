"""The experimenter's hand on the drift, from the config and while running."""

import io

import pandas as pd
import pytest

from harness import refusal, replay, run, until
from play import STEP_S, Rig, frames, gaze, pixel, stop, watched

STATES = list(frames(150))
DRIFT = (3, -1)


@pytest.fixture
def rig(serve, tmp_path):
    def start(config="", *flags):
        (tmp_path / "rig.toml").write_text(f"[drift]\n{config}\n")
        return Rig(serve("--config", tmp_path / "rig.toml", *flags))

    return start


def fixate(rig, start, measured_tile):
    """Half a second of steady gaze, before the first frame. Returns its end."""
    rig.send("gaze", gaze(start, start + 0.5, lambda _: pixel(*measured_tile), rate=500))
    return start + 0.49


def test_looking_is_published_and_exported_with_and_without_the_correction(rig, tmp_path):
    played = rig("", "--record", tmp_path / "day.mcap")
    played.play(watched(STATES[:80], (5, 0))).finish()
    last = played.of("outcome")[-3]
    assert last["looking"]["pacman"] > 0.9 and last["looking_raw"]["pacman"] == 0
    stop(played.daemon)
    table = pd.read_csv(io.StringIO(run("export", tmp_path / "day.mcap"))).set_index("attention_seq")
    assert {kind: table[f"looking_raw_{kind}"][last["attention_seq"]] for kind in last["looking_raw"]} == pytest.approx(
        last["looking_raw"]
    )


def test_with_drift_off_gaze_is_taken_as_it_comes(rig):
    played = rig('mode = "off"')
    predictions = played.play(watched(STATES[:60], DRIFT)).finish()
    assert predictions and all(found["drift"] == [0, 0] for found in predictions)
    assert all(found["forecast"] == found["forecast_tracker"] for found in predictions)
    assert all(found["looking"] == found["looking_raw"] for found in played.of("outcome"))


def test_a_frozen_offset_stays_and_a_reset_returns_to_it(rig):
    played = rig('mode = "frozen"\noffset_tiles = [1, 0.5]')
    assert {tuple(found["drift"]) for found in played.play(watched(STATES[:60], DRIFT)).finish()} == {(1, 0.5)}
    assert played.daemon.ask("drift", offset_tiles=[2, 2])["drift"]["offset_tiles"] == [2, 2]
    played.daemon.ask("reset")
    expected = {"mode": "frozen", "limit_tiles": None, "offset_tiles": [1, 0.5], "ok": True}
    assert played.daemon.ask("status")["drift"] == expected


def test_a_limit_bounds_the_correction_and_says_so(rig):
    played = rig("limit_tiles = 1")
    last = played.play(watched(STATES[:60], (3, 0))).finish()[-1]
    assert last["drift"] == pytest.approx([1, 0], abs=0.15) and not last["drift_ok"]
    assert any("drift.limit_tiles" in text for text in played.daemon.ask("status")["warnings"])


def test_commands_freeze_and_thaw_it_and_replay_exactly(rig, tmp_path):
    played = rig("", "--record", tmp_path / "day.mcap").play(watched(STATES[:50], DRIFT))
    frozen = played.daemon.ask("drift", mode="frozen")["drift"]["offset_tiles"]
    assert frozen == pytest.approx(DRIFT, abs=0.4)
    played.play(watched(STATES[50:100], (-2, 2)))
    assert played.daemon.ask("drift", mode="follow")["drift"]["offset_tiles"] == frozen
    assert played.play(watched(STATES[100:], (-2, 2))).finish()[-1]["drift"] == pytest.approx([-2, 2], abs=0.5)
    stop(played.daemon)
    assert "verified" in run("replay", "--verify", tmp_path / "day.mcap")
    (tmp_path / "bound.toml").write_text("[drift]\nlimit_tiles = 0.5\n")
    bounded = replay(tmp_path / "day.mcap", "--config", tmp_path / "bound.toml", topic="attention")
    assert max(abs(complex(*found["drift"])) for found in bounded) == pytest.approx(0.5)


@pytest.mark.parametrize("by", ["command", "event", "event that overtakes its gaze"])
def test_a_known_fixation_anchors_it(rig, by):
    target = pixel(13, 15)
    played = rig(f'mode = "frozen"\nanchor = {{ label = "fixed", at_px = {list(target)}, seconds = 0.3 }}')
    end = fixate(played, -2, (15, 14))
    if by == "command":
        assert played.daemon.ask("drift", anchor={"at_px": target, "start": end - 0.3, "end": end})["ok"]
    elif by == "event":
        played.send("event", {"t": end, "label": "fixed"})
    else:
        played.send("event", {"t": end + 0.5, "label": "fixed"})
        fixate(played, -1.5, (15, 14))
    first = played.play(watched(STATES[:30], DRIFT)).finish()[0]
    assert first["drift"] == pytest.approx([2, -1]) and first["drift_ok"]


def test_a_fixation_that_did_not_happen_is_refused_or_warned_of(rig):
    played = rig('anchor = { label = "fixed", at_px = [960, 540], seconds = 0.3 }')
    anchor = {"at_px": [960, 540], "start": 1, "end": 1.9}
    assert "no gaze" in played.daemon.ask("drift", anchor=anchor, mode="off")["error"]
    played.send("gaze", gaze(1, 2, lambda t: pixel(5, 5) if t < 1.5 else pixel(15, 5), rate=500))
    reply = played.daemon.ask("drift", anchor=anchor, mode="off")
    assert "did not hold still" in reply["error"] and reply["drift"]["mode"] == "follow"
    played.send("event", {"t": STEP_S, "label": "fixed"})
    until(lambda: any("too little steady gaze" in text for text in played.daemon.ask("status")["warnings"]))


@pytest.mark.parametrize(
    ("line", "words"), [('mode = "on"', "frozen"), ("limit_tiles = 0", "drift.limit_tiles"), ("limit = 2", "limit")]
)
def test_a_wrong_key_is_named(tmp_path, line, words):
    (tmp_path / "rig.toml").write_text(f"[drift]\n{line}\n")
    assert words in refusal("serve", "--check", "--config", tmp_path / "rig.toml")

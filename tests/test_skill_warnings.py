"""The running scores of turns, and the warnings of a model that does not suit the player."""

import itertools
import json
import math
import random
import subprocess

import pytest

from harness import GAZECAST, run, until
from play import CORRIDORS, STEP_S, Rig, frames, gaze, pixel, stop

TURNS = "predicts this player's turns little better"
FORECAST = "the junction's forecast, with the model"
ANY = "little better than"
NO_TURNS = {"count": 0, "accuracy": None, "log_loss": None}
STEPS = {(0, -1): "up", (0, 1): "down", (-1, 0): "left", (1, 0): "right"}


def standing(daemon, words):
    return [warning for warning in daemon.ask("status")["warnings"] if words in warning]


def with_joystick(states):
    """The joystick of a player who pushes it a tile early."""
    for index, state in enumerate(states[:-2]):
        (x, y), (next_x, next_y) = states[index + 1]["pacman"], states[index + 2]["pacman"]
        yield state | {"joystick": STEPS[next_x - x, next_y - y]}


def looking_anywhere(states):
    """Gaze that goes to a random corridor every two seconds."""
    rng = random.Random(1)
    for state in states:
        if state["seq"] % 5 == 0:
            at = pixel(*rng.choice(CORRIDORS))
        yield "frame", state
        yield "gaze", gaze(state["t"], state["t"] + STEP_S, lambda _, at=at: at, rate=10)


def play_until(rig, messages, turns):
    while rig.daemon.ask("status")["turns"]["choice"]["count"] < turns:
        rig.play([next(messages) for _ in range(20)])


@pytest.mark.parametrize("has_joystick", [False, True])
def test_a_player_who_turns_at_random_is_warned_of_within_200_junctions(serve, has_joystick):
    rig, states = Rig(serve()), list(frames(2000))
    play_until(rig, with_joystick(states) if has_joystick else iter(states), 180)
    [warning] = until(lambda: standing(rig.daemon, TURNS))
    status = rig.daemon.ask("status")
    assert status["turns"]["choice"]["count"] <= 200
    assert status["turns"]["with_joystick"] == has_joystick * status["turns"]["choice"]["count"]
    assert f"the model {status['model']['name']} " in warning
    assert "`gazecast-train train DAY.mcap --fine-tune --out ours.onnx`" in warning
    assert ("with the joystick, does well" if has_joystick else "with no joystick, does little better") in warning
    until(lambda: TURNS in rig.daemon.log.read_text())

    assert rig.daemon.ask(**({"cmd": "player", "action": "reset"} if has_joystick else {"cmd": "reset"}))["ok"]
    assert rig.daemon.ask("status")["turns"]["choice"] == NO_TURNS
    until(lambda: not standing(rig.daemon, TURNS))


def test_the_scores_are_those_of_the_messages_less_what_is_excluded(serve):
    rig = Rig(serve()).play(frames(150))
    predictions = {attention["seq"]: attention for attention in rig.finish()}
    turns = [outcome for outcome in rig.of("outcome") if outcome["direction"]]

    def check(outcomes):
        scores = rig.daemon.ask("status")["turns"]
        for key in ("choice", "intent"):
            exits = [list(STEPS.values()).index(outcome["direction"]) for outcome in outcomes]
            chances = [predictions[outcome["attention_seq"]][key] for outcome in outcomes]
            losses = [-math.log(four[taken]) for four, taken in zip(chances, exits, strict=True)]
            right = [four[taken] == max(four) for four, taken in zip(chances, exits, strict=True)]
            count = len(outcomes)
            expected = {"count": count, "accuracy": sum(right) / count, "log_loss": sum(losses) / count}
            assert scores[key] == scores["recent"][key] == pytest.approx(expected)

    check(turns)
    rig.play([("event", {"t": 150 * STEP_S, "label": "asleep", "exclude": [-1, 30.1]})])
    kept = [outcome for outcome in turns if predictions[outcome["attention_seq"]]["frame_t"] > 30.1]
    assert 0 < len(kept) < len(turns)
    check(kept)


def test_unrelated_gaze_is_warned_of_live_and_offline(serve, tmp_path):
    path = tmp_path / "day.mcap"
    rig = Rig(serve("--record", path))
    play_until(rig, looking_anywhere(frames(2000)), 170)
    [warning] = until(lambda: standing(rig.daemon, FORECAST))
    assert "`gazecast fit DAY.mcap --out ours.toml`" in warning
    stop(rig.daemon)

    replayed = subprocess.run([GAZECAST, "replay", "--verify", path], capture_output=True, text=True, check=True)
    evaluated = "\n".join(json.loads(run("eval", "--json", path))["warnings"])
    for report, words in itertools.product([replayed.stderr, evaluated], [TURNS, FORECAST]):
        assert report.count(words) == 1, report
    assert not any(ANY in warning for warning in json.loads(run("inspect", "--json", path))["warnings"])


@pytest.mark.parametrize("name", ["train", "validation"])
def test_the_monkeys_play_never_raises_them(serve, data, name):
    path, daemon = data / f"pacman/omega-2019-{name}.csv.gz", serve()
    run("send", path, "--speed=1000", *daemon.flags)
    turns = daemon.ask("status")["turns"]
    assert turns["choice"]["count"] > 500
    assert turns["choice"]["log_loss"] < turns["rival"]["log_loss"] - 0.2
    assert ANY not in daemon.log.read_text()
    # The daemon looks once a second of its own time, and replay once a second of the monkey's.
    replayed = subprocess.run([GAZECAST, "replay", path], capture_output=True, text=True, check=True)
    assert ANY not in replayed.stderr

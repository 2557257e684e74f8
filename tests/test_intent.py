"""`intent`, on the monkeys' logs and on simulated players. Each turn is predicted before it is learned from."""

import math
import random

import msgpack
import pandas as pd
import pytest

from harness import ROOT, refusal, replay, run
from play import CORRIDORS, Rig, frame, lab_log

STEPS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
DIRECTIONS = list(STEPS)
LEFT_OF = {"up": "left", "left": "down", "down": "right", "right": "up"}
OPPOSITE = {heading: LEFT_OF[left] for heading, left in LEFT_OF.items()}


@pytest.fixture
def no_joystick(tmp_path):
    (tmp_path / "no-joystick.toml").write_text("[intent]\njoystick = false\n")
    return "--config", tmp_path / "no-joystick.toml"


def turns(messages):
    """Each prediction that ended in an exit, with that exit's place."""
    predictions = {found["seq"]: found for found in messages if found["topic"] == "attention"}
    outcomes = [found for found in messages if found["topic"] == "outcome" and found["direction"]]
    return [(predictions[outcome["attention_seq"]], DIRECTIONS.index(outcome["direction"])) for outcome in outcomes]


def accuracy(played, key):
    return sum(said[key][taken] == max(said[key]) for said, taken in played) / len(played)


def log_loss(played, key):
    return -sum(math.log(said[key][taken]) for said, taken in played) / len(played)


def exits(tile):
    ahead = {name: [tile[0] + dx, tile[1] + dy] for name, (dx, dy) in STEPS.items()}
    return {name: step for name, step in ahead.items() if step in CORRIDORS}


def habitual(count, habit, seed=0):
    """Frames of a simulated player who picks by `habit` from the ways ahead, and at random one time in ten."""
    rng = random.Random(seed)
    tile, heading = [4, 6], "right"
    ghosts = [{"tile": [13, 14], "mode": "normal"}] * 2
    for seq in range(count):
        if seq % 60 == 0:
            pellets = rng.sample(CORRIDORS, 50)
        pellets = [pellet for pellet in pellets if pellet != tile]
        yield frame(seq, tile, ghosts=ghosts, pellets=pellets)
        ways = [way for way in exits(tile) if way != OPPOSITE[heading]] or list(exits(tile))
        heading = rng.choice(ways) if rng.random() < 0.1 else habit(heading, ways)
        tile = exits(tile)[heading]


def keeps_left(heading, ways):
    return next((way for way in (LEFT_OF[heading], heading) if way in ways), ways[0])


def climbs(heading, ways):
    return min(ways, key=["up", "right", "down", "left"].index)


def test_the_validation_file_is_predicted_better_than_by_choice(data, no_joystick):
    log = data / "pacman/omega-2019-validation.csv.gz"
    with_it, without = turns(replay(log)), turns(replay(log, *no_joystick))
    assert len(with_it) == 662 and [said["choice"] for said, _ in with_it] == [said["choice"] for said, _ in without]
    assert accuracy(with_it, "intent") >= 0.89
    assert accuracy(without, "intent") >= accuracy(without, "choice")
    assert log_loss(with_it, "intent") < log_loss(without, "intent") < log_loss(without, "choice")
    assert not any(said["joystick_ok"] for said, _ in without)
    for played in (with_it, without):
        stated = sum(max(said["intent"]) for said, _ in played) / len(played)
        assert stated == pytest.approx(accuracy(played, "intent"), abs=0.04)


def test_another_monkey_is_learned_within_his_day(data, no_joystick):
    played = turns(replay(data / "pacman/patamon-2018.csv.gz", "--maze", "patamon-2018", *no_joystick))
    second_half = played[len(played) // 2 :]
    assert accuracy(second_half, "choice") < 0.75 and accuracy(second_half, "intent") >= 0.81


@pytest.mark.parametrize("habit", [keeps_left, climbs])
def test_a_habit_that_the_monkey_lacks_is_learned(tmp_path, habit):
    (tmp_path / "log.csv").write_text(lab_log(habitual(4500, habit)))
    after_500 = turns(replay(tmp_path / "log.csv"))[500:]
    assert len(after_500) > 100
    assert accuracy(after_500, "choice") < 0.6 and accuracy(after_500, "intent") >= 0.85


def test_fit_learns_the_player_that_the_next_day_starts_from(tmp_path):
    for day in (1, 2):
        (tmp_path / f"day{day}.csv").write_text(lab_log(habitual(1200 // day**2, keeps_left, seed=day)))
    player = tmp_path / "lefty.player"
    assert "Learned from" in run("fit", "--intent", tmp_path / "day1.csv", "--out", player)
    saved = player.read_bytes()
    stranger, known = (turns(replay(tmp_path / "day2.csv", *flags)) for flags in ((), ("--player", player)))
    assert log_loss(known, "intent") < 0.6 * log_loss(stranger, "intent")
    assert "exists" in refusal("fit", "--intent", tmp_path / "day2.csv", "--out", player)
    assert player.read_bytes() == saved


def test_the_built_in_start_is_what_its_card_says(data, tmp_path):
    logs = [data / "pacman" / name for name in ("omega-2018.csv.gz", "omega-2019-train.csv.gz")]
    run("fit", "--intent", "--for-anyone", *logs, "--out", tmp_path / "anyone.player")
    again, shipped = (
        msgpack.unpackb((folder / "anyone.player").read_bytes()) for folder in (tmp_path, ROOT / "models")
    )
    assert again["habits"]["weights"] == pytest.approx(shipped["habits"]["weights"], abs=1e-3)


def test_every_crossing_has_an_intent_before_its_turn(data):
    log = data / "pacman/omega-2019-validation.csv.gz"
    messages = replay(log, "--topics", "attention,outlook")
    outlooks = {found["frame_seq"]: found for found in messages if found["topic"] == "outlook"}
    attentions = [found for found in messages if found["topic"] == "attention"]
    assert len(attentions) == 688
    for attention in attentions:
        outlook = outlooks[attention["frame_seq"]]
        assert (outlook["junction"], outlook["intent"]) == (attention["junction"], attention["intent"])

    tiles = [[int(x) - 1, int(y) - 3] for x, y in pd.read_csv(log)["pacmanPos"].str.strip("()").str.split(",")]
    on_junctions = [(seq, tile) for seq, tile in enumerate(tiles) if tile in CORRIDORS and len(exits(tile)) > 2]
    assert len(on_junctions) >= 737
    for seq, tile in on_junctions:
        assert outlooks[seq]["junction"] == tile
        assert [chance > 0 for chance in outlooks[seq]["intent"]] == [way in exits(tile) for way in DIRECTIONS]


def test_a_t_maze_that_starts_on_its_junction_is_predicted_and_learned(serve):
    rows = ["#" * 28] * 15 + ["#" + "." * 26 + "#"] + ["#" * 13 + "." + "#" * 14] * 12 + ["#" * 28] * 4
    daemon = serve()
    daemon.ask("maze", name="t", rows=rows)
    rig = Rig(daemon, topics=("outlook", "attention"))
    chances_of_left = []
    for trial in range(30):
        for step, x in enumerate([13, 12, 11]):
            rig.send("frame", frame(3 * trial + step, [x, 15], trial=trial, maze="t"))
            outlook = rig.next("outlook")
            assert outlook["junction"] == ([13, 15] if step == 0 else None)
            chances_of_left += [outlook["intent"][2]] if step == 0 else []
    assert chances_of_left[0] < 0.6 and chances_of_left[-1] > 0.8
    assert not rig.of("attention")


def test_it_is_revised_on_every_frame_by_the_joystick(serve):
    rig = Rig(serve(), topics=("outlook",))
    chances_of_down = []
    for seq in range(100):
        joystick = "down" if seq >= 60 else "right"
        rig.send("frame", frame(seq, [3 + seq // 25, 6], t=seq / 60, joystick=joystick, pellets=[[8, 6], [6, 4]]))
        chances_of_down.append(rig.next("outlook")["intent"][1])
    assert max(chances_of_down[1:60]) < 0.2
    assert chances_of_down[60] > 3 * chances_of_down[59]
    assert chances_of_down[60] < chances_of_down[80] < chances_of_down[99]

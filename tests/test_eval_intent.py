"""`gazecast eval`'s scores of `intent`, against NumPy on what `replay` prints and the daemon publishes.

All of the play is simulated.
"""

import csv
import itertools
import json
import random
import re

import numpy as np
import pytest

from harness import refusal, replay, run
from play import Rig, frames, stop
from simulated_log import COLUMNS
from test_conditions import event, with_stale

DIRECTIONS = ["up", "down", "left", "right"]
STEPS = [[0, -1], [0, 1], [-1, 0], [1, 0]]


def evaluate(*arguments):
    return json.loads(run("eval", "--json", *arguments))


def direction(tile, following):
    return STEPS.index(np.subtract(following, tile).tolist())


def write_log(path, lives, rows_a_tile=1, joystick=True, gaze=True):
    """`lives` are lists of tiles. The joystick and gaze often give away his step from the next tile.

    Returns each row's life and tile.
    """
    rng, rows = random.Random(0), []
    lab = lambda tile: (tile[0] + 1, tile[1] + 3)  # noqa: E731
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow([*COLUMNS.split(), "handler"])
        for life, tiles in enumerate(lives):
            for index, part in itertools.product(range(len(tiles)), range(rows_a_tile)):
                soon = tiles[index + 1 : index + 3]
                push = direction(*soon) + 1 if len(soon) == 2 and rng.random() < 0.7 else rng.randrange(5)
                look = lab(tiles[min(index + rng.randrange(4), len(tiles) - 1)])
                number = 25 * index + part * 25 // rows_a_tile
                board = [lab(tiles[index]), (14, 18), (15, 19), 1, 1, [(2, 5)], "", "", ""]
                table.writerow([f"{life + 1}-1-Simulated", number, *board, look if gaze else "", push * joystick])
                rows.append((life, tiles[index]))
    return rows


def wandering(games, tiles):
    return [[state["pacman"] for state in frames(tiles, seed)] for seed in range(games)]


def turns_in(messages):
    """The attention and the outcome of each approach that ended in an exit."""
    attentions = {message["seq"]: message for message in messages if "choice" in message}
    outcomes = sorted((message for message in messages if message.get("direction")), key=lambda o: o["attention_seq"])
    return [(attentions[outcome["attention_seq"]], outcome) for outcome in outcomes]


def verdicts(predictions):
    """[turn, (hit, log loss)], from pairs of chances and the exit taken."""
    return np.array([[np.argmax(chances) == exit, -np.log(chances[exit])] for chances, exit in predictions])


def announced(turns, key="intent"):
    return verdicts((attention[key], DIRECTIONS.index(outcome["direction"])) for attention, outcome in turns)


def assert_scores(found, expected):
    assert found["count"] == len(expected) > 0
    assert [found["accuracy"]["value"], found["log_loss"]["value"]] == pytest.approx(expected.mean(0), abs=1e-4)


def assert_lead(found, own, rival):
    expected = (own - rival).mean(0) * [1, -1]
    assert [found["accuracy"]["value"], found["log_loss"]["value"]] == pytest.approx(expected, abs=1e-4)


def config_without(folder, key):
    path = folder / f"no-{key}.toml"
    path.write_text(f"[intent]\n{key} = false\n")
    return path


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("intent") / "simulated.csv"
    write_log(path, wandering(games=3, tiles=120))
    return path


@pytest.fixture(scope="module")
def scores(log):
    return evaluate(log, "--html", log.with_suffix(".html"))


def test_intent_is_scored_as_replay_prints_it_on_the_turns_of_choice(log, scores):
    turns, found = turns_in(replay(log)), scores["intent"]
    intent, choice = announced(turns), announced(turns, "choice")
    assert_scores(found, intent)
    assert_scores(found["choice"], choice)
    assert_scores(scores["turns"], choice)
    assert_lead(found["lead"], intent, choice)
    assert found["with_joystick"] == sum(attention["joystick_ok"] for attention, _ in turns) > 0
    assert found["accuracy"]["interval"][0] < found["accuracy"]["value"] < found["accuracy"]["interval"][1]
    half = len(turns) // 2
    assert_scores(found["first_half"], intent[:half])
    assert_scores(found["second_half"], intent[half:])
    assert_lead(found["second_half"]["lead"], intent[half:], choice[half:])

    stated = np.array([max(attention["intent"]) for attention, _ in turns])
    assert found["overconfidence"]["value"] == pytest.approx((stated - intent[:, 0]).mean(), abs=1e-4)
    bins = np.digitize(stated, [0.5, 0.6, 0.7, 0.8, 0.9, 0.97])
    expected = [[(bins == b).sum(), stated[bins == b].mean(), intent[bins == b, 0].mean()] for b in np.unique(bins)]
    curve = [[one["count"], one["stated"], one["accuracy"]["value"]] for one in found["calibration"]]
    assert np.allclose(curve, expected, atol=1e-4)


@pytest.mark.parametrize(("name", "key"), [("joystick", "joystick"), ("gaze", "gaze"), ("learning", "learn")])
def test_each_ablation_is_a_replay_with_that_setting_off(log, scores, tmp_path, name, key):
    whole = announced(turns_in(replay(log)))
    ablated = announced(turns_in(replay(log, "--config", config_without(tmp_path, key))))
    assert not np.allclose(whole, ablated)
    assert_scores(scores["intent"]["without"][name], ablated)
    assert_lead(scores["intent"]["without"][name]["cost"], whole, ablated)


def test_the_report_says_which_prediction_each_figure_is_of(log, scores):
    for shown in (run("eval", log), log.with_suffix(".html").read_text().replace("<span>", "")):
        for words in ("Turns: choice, from the board alone", "with the joystick", "without the joystick", "Time left"):
            assert words in shown
        assert f"{scores['intent']['log_loss']['value']:.3f} (" in shown
        # "Right" would read as a direction.
        assert "correct: choice" in shown and "right: choice" not in shown
    charts = re.findall("<svg.*?</svg>", log.with_suffix(".html").read_text(), re.DOTALL)
    (chart,) = [chart for chart in charts if "Turns predicted, against the time left" in chart]
    assert "intent, without the joystick" in chart and "choice, from the board alone" in chart


def test_each_file_starts_from_the_player_that_is_given(log, scores, tmp_path):
    player = tmp_path / "own.player"
    run("fit", "--intent", log, "--out", player)
    saved = player.read_bytes()
    once = announced(turns_in(replay(log, "--player", player)))
    twice = evaluate(log, log, "--player", player)["intent"]
    assert_scores(twice, np.vstack([once, once]))
    assert_scores(twice["second_half"], np.vstack([once[len(once) // 2 :]] * 2))
    assert twice["log_loss"]["value"] < scores["intent"]["log_loss"]["value"] and player.read_bytes() == saved


def by_time_left(path, rows, *flags):
    """For each announced turn, the chances and exit at each tenth of a second before it that has any."""
    messages = replay(path, "--topics", "attention,outcome,outlook", *flags)
    outlooks = {message["frame_seq"]: message for message in messages if message["topic"] == "outlook"}
    found = []
    for attention, outcome in turns_in(messages):
        entered = next(row for row in itertools.count(attention["frame_seq"]) if rows[row][1] == attention["junction"])
        assert outlooks[entered]["frame_t"] == outcome["entered_t"]
        earlier = (outlooks[row] for row in range(entered, -1, -1) if rows[row][0] == rows[entered][0])
        approach = list(itertools.takewhile(lambda o, a=attention: o["junction"] == a["junction"], earlier))
        points = {}
        for tenths in range(21):
            # Whole video frames, so that no rounding comes into it.
            in_time = [o for o in approach if round(60 * (outcome["entered_t"] - o["frame_t"])) >= 6 * tenths]
            if in_time:
                points[tenths] = in_time[0]["intent"], DIRECTIONS.index(outcome["direction"])
        found.append(points)
    return found, announced(turns_in(messages), "choice")


@pytest.mark.parametrize(("rows_a_tile", "tiles"), [(1, 100), (25, 24)])
def test_the_time_left_takes_the_newest_outlook_that_was_in_time(tmp_path, rows_a_tile, tiles):
    path = tmp_path / "simulated.csv"
    rows = write_log(path, wandering(games=1, tiles=tiles), rows_a_tile, gaze=False)
    whole, choice = by_time_left(path, rows)
    ablated, _ = by_time_left(path, rows, "--config", config_without(tmp_path, "joystick"))
    found = evaluate(path)["time_left"]
    assert found["choice_time_left_s"] == pytest.approx(25 / 60)
    for curve, least_tenths in (("points", 0), ("same_turns", 12)):
        assert len(found[curve]) > 12
        for tenths, point in enumerate(found[curve]):
            kept = [
                turn for turn in range(len(whole)) if max(tenths, least_tenths) in whole[turn].keys() & ablated[turn]
            ]
            assert point["time_left_s"] == tenths / 10
            assert_scores(point, verdicts(whole[turn][tenths] for turn in kept))
            assert_scores(point["without_joystick"], verdicts(ablated[turn][tenths] for turn in kept))
            assert_scores(point["choice"], choice[kept])
    assert found["points"][0]["count"] == len(whole) > found["points"][-1]["count"]
    is_a_step = found["points"][1]["log_loss"] == found["points"][4]["log_loss"]
    assert is_a_step == (rows_a_tile == 1)


def test_a_log_with_no_joystick_and_no_gaze_has_no_rows_for_them(tmp_path):
    path = tmp_path / "simulated.csv"
    write_log(path, wandering(games=1, tiles=60), joystick=False, gaze=False)
    found = evaluate(path)
    assert_scores(found["intent"], announced(turns_in(replay(path))))
    assert list(found["intent"]["without"]) == ["learning"] and found["intent"]["with_joystick"] == 0
    assert "without_joystick" not in found["time_left"]["points"][0]
    assert "intent, with no joystick" in run("eval", path)


def test_a_t_maze_that_starts_on_its_junction_is_scored(tmp_path):
    corridors = {(x, 6) for x in range(3, 10)} | {(6, y) for y in range(6, 10)}
    maze, path = tmp_path / "t.txt", tmp_path / "simulated.csv"
    maze.write_text("\n".join("".join("#."[(x, y) in corridors] for x in range(28)) for y in range(32)))
    lives = [[[6 + side * step, 6] for step in range(3)] for side in [1, 1, -1] * 4]
    rows = write_log(path, lives)
    outlooks = replay(path, "--maze", maze, "--topics", "outlook")
    starts = [outlook for outlook in outlooks if rows[outlook["frame_seq"]][1] == [6, 6]]
    expected = verdicts((start["intent"], direction(*life[:2])) for start, life in zip(starts, lives, strict=True))
    found = evaluate(path, "--maze", maze, "--html", tmp_path / "report.html")
    assert_scores(found["unannounced"], expected)
    assert found["junctions"] == 0 and "intent" not in found and found["unannounced"]["chance"] == pytest.approx(1 / 3)
    assert "12 crossings with no attention" in (tmp_path / "report.html").read_text()

    write_log(path, [[[4, 6], [3, 6]]])
    assert "no approach to a junction" in refusal("eval", path, "--maze", maze)


def test_a_recording_scores_what_was_published_but_for_the_stale_and_excluded(serve, tmp_path):
    config = tmp_path / "rig.toml"
    config.write_text('[recording]\nfolder = "."\n')
    daemon = serve("--config", config)
    states = [state | {"tag": state["seq"] // 50 % 2} for state in frames(200)]
    # Four lives that start on a junction, and so get no attention.
    for life, (step, tile) in itertools.product(range(4), enumerate([[6, 6], [6, 5]])):
        states.append(
            {"seq": len(states), "t": 100 + 10 * life + step / 2, "trial": 2 + life, "pacman": tile, "tag": 7}
        )
    # The player has learned from 50 tiles when the recording begins.
    rig = Rig(daemon).play(states[:50])
    daemon.ask("finish")
    assert daemon.ask("record", action="start", name="live.mcap")["ok"]
    assert daemon.ask("player", action="learn")["ok"]
    rig.play([event([40.1, 50.1]), event([109.9, 110.1]), *states[50:]]).finish()
    stop(daemon)
    path = with_stale(tmp_path / "live.mcap", tmp_path / "a.mcap", lambda attention: attention["seq"] % 3 == 0)
    path = with_stale(path, tmp_path / "b.mcap", lambda outlook: outlook["frame_t"] == 120, topic="outlook")

    def is_excluded(attention, outcome):
        return attention["frame_t"] <= 50.1 and max(attention["expires_t"], outcome["left_t"]) >= 40.1

    published = turns_in([body for _, body in rig.heard])
    timely = [turn for turn in published if turn[0]["frame_seq"] >= 50 and turn[0]["seq"] % 3]
    kept = [turn for turn in timely if not is_excluded(*turn)]
    found = evaluate(path, "--by", "tag")
    assert len(kept) < len(timely)
    assert_scores(found["intent"], announced(kept))
    assert found["intent"]["without"]["learning"]["cost"]["log_loss"]["value"] != 0
    assert (found["unannounced"]["stale"], found["unannounced"]["excluded"]) == (1, 1)

    groups = {group["value"]: group for group in found["groups"]}
    for tag in (0, 1):
        assert_scores(groups[str(tag)]["intent"], announced([turn for turn in timely if turn[0]["tag"] == tag]))
    assert [groups["7"]["unannounced"][key] for key in ("count", "stale", "excluded")] == [3, 1, 1]

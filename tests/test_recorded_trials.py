"""`fit` and `eval` on recordings of the feature-learning task, against the same simulated trials in tables."""

import json
import math
import random
import shutil

import pytest

from harness import Daemon, refusal, run
from play import Rig, stop

FEATURES = 4
TASK = {"h": 0.101, "p_r": 0.901, "n": 1}
#: Holding these leaves a small grid.
HELD = ("--n", 1, "--beta", 10)
AREAS = [{"feature": index + 1, "rect": [100 * index, 0, 100 * index + 100, 100]} for index in range(FEATURES)]


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    """A folder with a recording, and its trials as tables. The daemon measures the looking of the last game."""
    folder = tmp_path_factory.mktemp("trials")
    config = folder / "rig.toml"
    config.write_text("\n".join(["[task]", f"features = {FEATURES}", *(f"{key} = {TASK[key]}" for key in TASK)]))
    rng = random.Random(1)
    played = []
    daemon = Daemon(folder / "daemon.log", "--config", config, "--record", folder / "s1.mcap")
    try:
        rig = Rig(daemon)
        # The second game has the first one's label, and is started by a message of its own.
        for game, label in enumerate(["a", "a", "b"]):
            if game == 1:
                rig.send("trial", {"game": label})
            for _ in range(8):
                number = len(played) + 1
                chosen = None if number == 3 else [rng.randint(1, 2), rng.randint(3, 4)]
                trial = {"game": label, "id": number, "chosen": chosen, "rewarded": bool(chosen and 1 in chosen)}
                if game == 2:
                    stamps = [number + step / 100 for step in range(60)]
                    xs = [50] * 30 + [rng.choice([50, 150, 250])] * 30
                    rig.send("gaze", {"t": stamps, "x": xs, "y": [50] * 60, "clock": "game"})
                    trial |= {"areas": AREAS, "start": number, "end": number + 0.55}
                elif number != 5:
                    trial["looking"] = [rng.random() + 2 * (index == 0) for index in range(FEATURES)]
                rig.send("trial", trial)
                played.append((game, trial))
        rig.send("trial", {"game": "b", "id": 99, "chosen": [FEATURES + 1], "rewarded": True})
        rig.trials -= 1
        rig.finish()
        stop(daemon)
    finally:
        daemon.close()

    looking_by_id = {focus["id"]: focus["looking"] for focus in rig.of("focus")}
    assert looking_by_id[24][0] > 0.2
    trials = ["Subj,Game,Trial,Chosen1,Chosen2,Outcome"]
    looking = ["Subj,Trial,Feature1,Feature2,Feature3,Feature4"]
    for game, trial in played:
        trials.append(",".join(map(str, ["s1", game, trial["id"], *(trial["chosen"] or ["", ""]), trial["rewarded"]])))
        looking.append(",".join(map(str, ["s1", trial["id"], *(looking_by_id[trial["id"]] or [""] * FEATURES)])))
    (folder / "trials.csv").write_text("\n".join(trials))
    (folder / "looking.csv").write_text("\n".join(looking))
    return folder


def without_files(line):
    return {key: value for key, value in json.loads(line).items() if key not in ("provenance", "warnings")}


def fit_of_tables(day, *flags):
    tables = ("--trials", day / "trials.csv", "--looking", day / "looking.csv", "--features", FEATURES)
    return without_files(run("fit", *tables, "--json", *flags))


def test_each_recording_is_a_subject_with_the_fit_of_its_tables(day, tmp_path):
    shutil.copy(day / "s1.mcap", tmp_path / "s2.mcap")
    lines = run("fit", day / "s1.mcap", tmp_path / "s2.mcap", "--json", *HELD).splitlines()
    expected = fit_of_tables(day, *HELD)
    assert list(map(without_files, lines)) == [expected, expected | {"subject": "s2"}]


def test_eval_scores_the_recorded_parameters_or_else_the_configs(day, tmp_path):
    [scored] = json.loads(run("eval", day / "s1.mcap", "--json", "--html", tmp_path / "scores.html"))["subjects"]
    expected = fit_of_tables(day, "--h", TASK["h"], "--pr", TASK["p_r"], "--n", TASK["n"])
    assert {key: scored[key] for key in expected} == expected
    assert (scored["trials"], scored["trials_with_looking"]) == (24, 23)
    lead_nats = expected["filter"]["loglik"] - expected["frl"]["loglik"]
    assert scored["bits_over_frl"] == pytest.approx(lead_nats / math.log(2) / 23)
    assert "bits over control" in (tmp_path / "scores.html").read_text()

    (tmp_path / "control.toml").write_text("[task]\nh = 1.0\np_r = 0.5\n")
    pooled = json.loads(run("eval", day / "s1.mcap", "--json", "--config", tmp_path / "control.toml"))["pooled"]
    assert pooled["bits_over_control"] == pytest.approx(0, abs=1e-9)


def test_flags_and_files_of_other_fits_are_refused(day, tmp_path):
    path = day / "s1.mcap"
    assert "leave out --out" in refusal("fit", path, "--out", tmp_path / "fitted.toml")
    assert "--features" in refusal("fit", path, "--features", 9)
    assert "is not a recording" in refusal("fit", "--filter", path, day / "trials.csv")
    assert "give --out" in refusal("fit", day / "trials.csv")
    assert "--by is not for" in refusal("eval", path, "--by", "tag")
    assert "left as it is" in refusal("eval", path, "--html", path)

"""`gazecast fit` for outlooks, on simulated sittings, and the built-in model's scores on the public data."""

import json
import tomllib

import msgpack
import numpy as np
import pandas as pd
import pytest

from harness import ROOT, refusal, run

RECIPE = tomllib.loads((ROOT / "models/outlook.toml").read_text())
CONFIG = "[screen]\nsize_px = [1200, 900]\npx_per_deg = 30\n"


def write_sitting(folder, seed, seconds):
    """A player with an odd habit: every 0.6 s gaze goes to 5° left of a marker that has just moved."""
    rng = np.random.default_rng(seed)
    t = np.arange(seconds * 40) / 40
    places = rng.uniform([300, 100], [1100, 800], (len(t), 2))
    marker = places[(t / 0.6).astype(int) + 1]
    gaze = places[((t - 0.3) / 0.6 + 1).astype(int)] - [150, 0] + rng.normal(0, 4, marker.shape)
    folder.mkdir(parents=True)
    pd.DataFrame({"t": t, "x": gaze[:, 0], "y": gaze[:, 1]}).to_csv(folder / "gaze.csv", index=False)
    objects = {
        "t": t,
        "trial": (t // 20).astype(int),
        "id": "m",
        "kind": "marker",
        "x": marker[:, 0],
        "y": marker[:, 1],
    }
    pd.DataFrame(objects).to_csv(folder / "objects.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tasks") / "markers"
    write_sitting(folder / "first", 1, 240)
    write_sitting(folder / "second", 2, 30)
    (folder / "rig.toml").write_text(CONFIG)
    return folder


def scores(*arguments):
    return json.loads(run("eval", "--json", "--no-ablations", *arguments))["horizons"]


def test_a_fit_learns_a_habit_that_holds_in_other_play(task, tmp_path):
    config, model = ["--config", task / "rig.toml"], tmp_path / "ours.model"
    text = run("fit", task / "first", *config, "--out", model)
    assert text.startswith("Fitted to ") and all(name in text for name in ("markers/first", "rig.toml", '"outlook"'))
    before = scores(task / "second", *config)
    after = scores(task / "second", *config, "--outlook-model", model)
    assert after[1]["bits"]["value"] > before[1]["bits"]["value"] + 0.5
    card = run("model", "--outlook-card", model)
    assert "markers/first" in card
    assert '"marker", on a screen of 1200×900' in card


def test_a_model_of_format_1_still_forecasts_as_it_did(task):
    kept = ROOT / "tests/recordings/outlook-0.2.0.model"
    assert "of 54576 weights" in run("model", "--outlook-card", kept)
    found = scores(task / "second", "--config", task / "rig.toml", "--outlook-model", kept)
    assert [horizon["bits"]["value"] for horizon in found] == pytest.approx([6.09, 3.44, 0.52], abs=0.1)


def test_what_is_left_out_cannot_change_a_model_and_a_seed_does(task, tmp_path):
    def weights(name, seed=0, spoil=False):
        sitting = write_sitting(tmp_path / name / "markers/first", 1, 60)
        (sitting.parent / "rig.toml").write_text(CONFIG)
        write_sitting(sitting.parent / "held", 3 + spoil, 5)
        if spoil:
            for table in ["gaze.csv", "objects.csv"]:
                rows = pd.read_csv(sitting / table, dtype=str)
                rows.loc[rows.t.astype(float).between(20, 40, inclusive="neither"), "x"] = "77"
                rows.to_csv(sitting / table, index=False)
        recipe = tmp_path / name / "recipe.toml"
        recipe.write_text(
            f"seed = {seed}\nsteps = 10\nrate = 0.002\n[[task]]\nfolder = 'markers'\nweight = 1\ndisguised = 0.5\n"
            "props_share = 0.2\nleft_out_sittings = ['held']\nleft_out_trials = ['1']\n"
        )
        run("fit", "--recipe", recipe, tmp_path / name, "--out", tmp_path / name / "m.model")
        return msgpack.unpackb((tmp_path / name / "m.model").read_bytes())["weights"]

    first = weights("a")
    assert weights("b", spoil=True) == first
    assert weights("c", seed=1) != first


def test_what_cannot_be_fitted_is_refused_with_its_cause(task, tmp_path):
    out = ["--out", tmp_path / "m.model"]
    assert "too little data" in refusal("fit", task / "second", "--config", task / "rig.toml", *out)
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(
        "seed = 0\nsteps = 1\nrate = 0.002\n[[task]]\nfolder = 'markers'\nweight = 1\ndisguised = 1\n"
        "props_share = 0\nleft_out_sittings = ['secnod']\n"
    )
    assert 'no sitting "secnod"' in refusal("fit", "--recipe", recipe, task.parent, *out)
    assert not (tmp_path / "m.model").exists()


def test_eval_warns_when_gaze_seldom_falls_at_a_horizon(tmp_path):
    sitting = write_sitting(tmp_path / "slow", 1, 30)
    gaze = pd.read_csv(sitting / "gaze.csv")[::9]
    gaze.assign(t=gaze.t + 0.0125).to_csv(sitting / "gaze.csv", index=False)
    (tmp_path / "rig.toml").write_text(CONFIG)
    report = json.loads(run("eval", "--json", "--no-ablations", sitting, "--config", tmp_path / "rig.toml"))
    assert any("outlooks have gaze to be scored on" in warning for warning in report["warnings"])


def held_out(name):
    [task] = [task for task in RECIPE["task"] if task["folder"] == name]
    return task.get("left_out_sittings"), ",".join(task["left_out_trials"])


def check(horizons, least_leads):
    for horizon, least in zip(horizons, least_leads, strict=True):
        assert horizon["rivals"]["gaze_stays"]["lead"]["value"] >= least
        assert 0.77 <= horizon["coverage"]["80"]["value"] <= 0.83


def test_the_built_in_model_on_a_level_that_it_was_not_fitted_to(data):
    folder = data / "tasks/mspacman"
    _, trials = held_out("mspacman")
    check(scores(*folder.glob("*/"), "--config", folder / "rig.toml", "--trials", trials), [0.55, 0.65, 0.75])


def test_the_built_in_model_on_other_people_and_clips_and_on_them_disguised(data, tmp_path):
    folder = data / "tasks/billiards"
    people, trials = held_out("billiards")
    as_shown = scores(*[folder / name for name in people], "--config", folder / "rig.toml", "--trials", trials)
    check(as_shown, [1.1, 1.6, 1.75])

    for name in people:
        (tmp_path / name).mkdir()
        for table in ["gaze.csv", "objects.csv"]:
            rows = pd.read_csv(folder / name / f"{table}.gz", dtype=str).rename(columns={"x": "y", "y": "x"})
            rows.replace({"ball_a": "red", "ball_b": "blue"}).to_csv(tmp_path / name / table, index=False)
    (tmp_path / "rig.toml").write_text("[screen]\nsize_px = [768, 1024]\npx_per_deg = 27.5\n")
    disguised = scores(*[tmp_path / name for name in people], "--config", tmp_path / "rig.toml", "--trials", trials)
    check(disguised, [0.65, 0.85, 0.95])

"""`gazecast fit --landing`, on simulated sittings."""

import json

import msgpack
import numpy as np
import pandas as pd
import pytest

from harness import ROOT, refusal, run

CONFIG = "[screen]\nsize_px = [1200, 900]\npx_per_deg = 30\n"
BEAT_S = 0.25


def write_sitting(folder, seed, saccades, hook_deg=0.0, rate_hz=500):
    """Saccades between random places, each of which ends with a hook of `hook_deg` downwards."""
    rng = np.random.default_rng(seed)
    places = rng.uniform([300, 200], [900, 700], (saccades + 1, 2))
    t = np.arange(round(saccades * BEAT_S * rate_hz)) / rate_hz
    beat = (t // BEAT_S).astype(int)
    hook = np.array([0, 30 * hook_deg])
    way = places[beat + 1] - places[beat] - hook
    duration_s = 0.021 + 0.0022 * np.hypot(*way.T) / 30
    p = np.clip((t % BEAT_S - 0.1) / duration_s, 0, 1)[:, None]
    smooth = p * p * (3 - 2 * p)
    gaze = places[beat] + way * smooth + hook * smooth**6 + rng.normal(0, 0.6, way.shape)
    folder.mkdir(parents=True)
    pd.DataFrame({"t": t, "x": gaze[:, 0], "y": gaze[:, 1]}).round(4).to_csv(folder / "gaze.csv", index=False)
    (folder.parent / "rig.toml").write_text(CONFIG)
    return folder


def with_config(sitting):
    return [sitting, "--config", sitting.parent / "rig.toml"]


def halfway_ratio(sitting, *flags):
    scores = json.loads(run("eval", "--json", "--no-ablations", *with_config(sitting), *flags))["saccades"]
    return scores["stages"][1]["rivals"]["eye_now"]["ratio"]["value"]


def test_a_fit_learns_a_habit_that_holds_in_other_play(tmp_path):
    first, second = write_sitting(tmp_path / "day/first", 1, 400, 3), write_sitting(tmp_path / "day/second", 2, 100, 3)
    model = tmp_path / "ours.landing"
    run("fit", "--landing", *with_config(first), "--out", model)
    assert halfway_ratio(second, "--landing-model", model) < 0.85 * halfway_ratio(second)
    card = run("model", "--landing-card", model)
    assert "day/first" in card and 'from the model "landing"' in card


def test_a_model_of_format_1_still_predicts_as_it_did(tmp_path):
    kept = ROOT / "tests/recordings/landing-0.2.0.model"
    assert "of 9040 weights" in run("model", "--landing-card", kept)
    sitting = write_sitting(tmp_path / "day/first", 3, 200)
    assert halfway_ratio(sitting, "--landing-model", kept) == pytest.approx(0.21, abs=0.02)


def test_what_is_left_out_cannot_change_a_model_and_a_seed_does(tmp_path):
    def weights(name, seed=0, spoil=False):
        sitting = write_sitting(tmp_path / name / "task/first", 1, 20)
        write_sitting(sitting.parent / "held", 3 + spoil, 5)
        (sitting / "objects.csv").write_text("t,trial,id,kind,x,y\n0,1,a,b,1,1\n2,2,a,b,1,1\n3,3,a,b,1,1\n")
        rows = pd.read_csv(sitting / "gaze.csv")
        rows.loc[rows.t.between(2, 3, inclusive="right"), "x"] += 50 * spoil
        rows.to_csv(sitting / "gaze.csv", index=False)
        recipe, model = tmp_path / name / "recipe.toml", tmp_path / name / "m.model"
        recipe.write_text(
            f"seed = {seed}\nsteps = 5\nrate = 0.002\n[[task]]\nfolder = 'task'\nweight = 1\n"
            "left_out_sittings = ['held']\nleft_out_trials = ['2']\n"
        )
        run("fit", "--landing", "--recipe", recipe, tmp_path / name, "--out", model)
        return msgpack.unpackb(model.read_bytes())["weights"]

    first = weights("a")
    assert weights("b", spoil=True) == first
    assert weights("c", seed=1) != first


def test_what_cannot_be_fitted_or_loaded_is_refused_with_its_cause(tmp_path):
    out = ["--out", tmp_path / "m.model"]
    few, slow = write_sitting(tmp_path / "day/few", 1, 20), write_sitting(tmp_path / "day/slow", 1, 20, rate_hz=60)
    assert "too little data" in refusal("fit", "--landing", *with_config(few), *out)
    assert "200 Hz or more" in refusal("fit", "--landing", *with_config(slow), *out)
    assert not (tmp_path / "m.model").exists()
    assert "is not a landing model" in refusal("replay", few, "--landing-model", ROOT / "models/outlook.model")
    assert "is not an outlook model" in refusal("replay", few, "--outlook-model", ROOT / "models/landing.model")

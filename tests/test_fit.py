"""`gazecast fit`, of the feature-learning task and of Pac-Man play."""

import csv
import hashlib
import json
import random
import re
import tomllib

import pytest

import simulated_log
from harness import ROOT, refusal, replay, run

HELD = ["--h", 0.3, "--pr", 0.7, "--n", 2, "--eta", 0.1, "--d", 0.2, "--beta", 10]


def fits(trials, looking, *flags):
    return list(map(json.loads, run("fit", "--trials", trials, "--looking", looking, "--json", *flags).splitlines()))


def test_log_likelihoods_match_the_independent_implementation(data):
    folder, expected = data / "dimensions", {}
    with (folder / "expected.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            expected.setdefault((row["model"], row["parameters"]), {})[int(row["subject"])] = float(row["loglik"])
    assert len(expected) == 4
    for (model, parameters), logliks in expected.items():
        flags = dict(zip(HELD[::2], HELD[1::2], strict=True))
        flags |= dict(f"--{pair}".replace("p_r", "pr").replace("decay", "d").split("=") for pair in parameters.split())
        found = fits(folder / "trials.csv", folder / "looking.csv", *(f"{flag}={at}" for flag, at in flags.items()))
        assert len(found) == 34
        found = {fit["subject"]: fit[model]["loglik"] for fit in found if fit["subject"] in logliks}
        assert found == pytest.approx(logliks, abs=0.01)


@pytest.fixture
def tables(tmp_path):
    """Writes two simulated subjects' tables, after `change` has had their text. Each subject misses trial 3."""
    rng = random.Random(0)
    trials = ["Subj,Trial,Game,Chosen1,Chosen2,Chosen3,Outcome"]
    looking = ["Trial,Subj," + ",".join(f"Feature{feature}" for feature in range(1, 10))]
    for subject in (1, 2):
        for trial in range(1, 21):
            choice = [*(first + rng.randrange(3) for first in (1, 4, 7)), rng.randrange(2)]
            cells = [subject, trial, 1 + trial // 11, *(["NaN"] * 4 if trial == 3 else choice)]
            trials.append(",".join(map(str, cells)))
            looking.append(f"{trial},{subject}," + ",".join(f"{rng.random() ** 4:.3f}" for _ in range(9)))

    def write(change=lambda text: text, encoding="utf-8"):
        for name, lines in (("trials.csv", trials), ("looking.csv", looking)):
            (tmp_path / name).write_bytes(change("\n".join(lines) + "\n").encode(encoding))
        return tmp_path / "trials.csv", tmp_path / "looking.csv"

    return write


def reversed_rows(text):
    header, *rows = text.splitlines()
    return "\n".join([header, *reversed(rows)])


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (lambda text: text.replace(",", ";").replace(".", ","), "utf-8-sig"),
        (lambda text: text.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        (lambda text: text.upper().replace(",", " , "), "utf-8"),
        (lambda text: "Pilot study\n\n" + text.replace("\n", "\n\n,,\n"), "utf-8"),
        (lambda text: text.replace("NaN", ""), "utf-8"),
        (lambda text: text.replace("\n", "\r"), "utf-8"),
        (reversed_rows, "utf-8"),
    ],
)
def test_tables_as_people_save_them_give_the_same_fit(tables, change, encoding):
    clean = fits(*tables(), *HELD)
    assert [fit["subject"] for fit in clean] == [1, 2]
    assert fits(*tables(change, encoding), *HELD) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1,3,1,NaN,NaN,NaN,NaN", "1,3,1,1,4,NaN,1", 'line 4, column chosen3: "NaN" is missing'),
        ("1,3,1,NaN,NaN,NaN,NaN", "1,3,1,0,4,7,1", 'line 4, column chosen1: "0" is not a feature from 1 to 9'),
        ("1,3,1,NaN,NaN,NaN,NaN", "1,3,1,1,4,7,2", 'line 4, column outcome: "2" is not 0 or 1'),
        ("1,3,1,NaN,NaN,NaN,NaN", "1,2,1,1,4,7,1", "repeats line 3"),
        ("1,3,1,NaN,NaN,NaN,NaN\n", "", "line 4: subject 1 has no trial 3"),
        ("Outcome", "Paid", "no column is named Outcome"),
    ],
)
def test_a_faulty_table_is_refused_with_its_row(tables, old, new, message):
    trials, looking = tables(lambda text: text.replace(old, new))
    assert message in refusal("fit", "--trials", trials, "--looking", looking)


def test_a_trial_without_looking_is_a_blank_row_and_one_blank_cell_is_refused(tables):
    def first_row(cells):
        return tables(lambda text: re.sub(r"(?m)^1,1,0\..*", "1,1," + ",".join(cells), text))

    assert fits(*first_row([""] * 9), *HELD) == fits(*first_row(["0"] * 9), *HELD) != fits(*tables(), *HELD)
    trials, looking = first_row(["", *["1"] * 8])
    assert 'line 2, column feature1: "" is missing' in refusal("fit", "--trials", trials, "--looking", looking)


def test_a_given_parameter_is_held_and_the_rest_are_searched(tables, tmp_path):
    held, free = fits(*tables(), *HELD)[0], fits(*tables(), "--n", 2, "--html", tmp_path / "fit.html")[0]
    assert free["filter"]["n"] == 2
    assert free["filter"]["loglik"] > held["filter"]["loglik"] and free["frl"]["loglik"] > held["frl"]["loglik"]
    assert free["control"] == held["control"]
    assert "n = 5" in (tmp_path / "fit.html").read_text()
    trials, looking = tables()
    assert "p_r is 1.5" in refusal("fit", "--trials", trials, "--looking", looking, "--pr", 1.5)
    assert "is an input" in refusal("fit", "--trials", trials, "--looking", looking, "--html", looking)


def test_a_fit_to_play_learns_the_players_habits_and_is_served(tmp_path, serve):
    log, other = (simulated_log.write(tmp_path / f"{seed}.csv", games=3, seed=seed, on_ghost=0.4) for seed in (0, 1))
    out = tmp_path / "fitted.toml"
    text = run("fit", log, "--out", out, "--n", 0)
    assert re.match(r"Fitted to \d+ junctions, the filter (leads|trails) the control that learns nothing by \d", text)
    assert all(words in text for words in ("n 0 (held)", "* p_r: ", str(log), "SHA-256", run("--version").strip()))
    shipped, fitted = (json.loads(run("eval", other, "--json", *flags)) for flags in ([], ["--parameters", out]))
    assert fitted["forecast"]["bits"]["value"] > shipped["forecast"]["bits"]["value"] + 0.3
    assert fitted["rivals"]["objects"]["value"] > fitted["rivals"]["pacman"]["value"] + 0.3
    targets = [message["targets"] for message in replay(other, "--parameters", out, topic="attention")]
    assert sum(shares["ghost1"] for shares in targets) > 2 * sum(shares["ghost2"] for shares in targets)
    served = serve("--parameters", out).ask("describe")["config"]["parameters"]
    assert served["forecast"] == tomllib.loads(out.read_text())["forecast"]
    shipped_model = hashlib.sha256((ROOT / "models/vit.onnx").read_bytes()).hexdigest()
    assert served["model_sha256"] == tomllib.loads(out.read_text())["model_sha256"] == shipped_model
    assert "exists already" in refusal("fit", log, "--out", out)


def test_too_little_play_is_refused(tmp_path):
    log = simulated_log.write(tmp_path / "short.csv", games=1, rows=40)
    assert "too little data" in refusal("fit", log, "--out", tmp_path / "fitted.toml")
    assert not (tmp_path / "fitted.toml").exists()

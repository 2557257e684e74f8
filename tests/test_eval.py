"""`gazecast eval` against plain NumPy, and the shipped model and parameters on the validation file."""

import ast
import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata, spearmanr

import simulated_log
from harness import refusal, replay, run

DIRECTIONS = ["up", "down", "left", "right"]
TILE_S = 25 / 60


def evaluate(*arguments):
    return json.loads(run("eval", "--json", *arguments))


def tiles(column):
    return np.array([ast.literal_eval(cell) for cell in column]) - [1, 3]


def on_grid(gaze):
    return ((gaze >= 0) & (gaze < [28, 32])).all(1)


class Log:
    """A lab log's gaze, found for each prediction without the program's help."""

    def __init__(self, path):
        self.rows = pd.read_csv(path)
        self.gaze, self.t = tiles(self.rows.pos), self.rows.origin_index.to_numpy() / 60
        steps = self.rows.groupby("file").origin_index.diff(-1).abs().fillna(25).to_numpy() / 60
        self.gaze_t, self.trial = self.t + steps / 2, self.rows.file.factorize()[0]

    def near(self, attention, start=0.0, end=0.8):
        """The rows whose gaze is on the grid in a span around a prediction's frame."""
        row = attention["frame_seq"]
        after = self.gaze_t - self.t[row]
        return np.flatnonzero((self.trial == self.trial[row]) & (after > start) & (after <= end) & on_grid(self.gaze))


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return simulated_log.write(tmp_path_factory.mktemp("eval") / "simulated.csv")


@pytest.fixture(scope="module")
def scores(log):
    return evaluate(log)


def test_the_forecasts_scores_match_numpy(log, scores):
    truth, found = Log(log), []
    for attention in replay(log, topic="attention"):
        p = np.array(attention["forecast_tracker"])
        for x, y in truth.gaze[truth.near(attention)]:
            here = p[28 * y + x]
            auc, above = (rankdata(p)[28 * y + x] - 0.5) / 896, p[p > here].sum()
            found.append([np.log2(896 * here), (here - p.mean()) / p.std(), auc, above < 0.5, above < 0.8])
    assert scores["forecast"]["samples"] == len(found) > 200
    for name, expected in zip(["bits", "nss", "auc", "coverage_50", "coverage_80"], np.mean(found, 0), strict=True):
        estimate = scores["forecast"][name]
        assert estimate["value"] == pytest.approx(expected, abs=1e-4), name
        assert estimate["interval"][0] < estimate["value"] < estimate["interval"][1]


def test_the_turns_scores_match_numpy(log, scores):
    choices = {message["seq"]: message["choice"] for message in replay(log, topic="attention")}
    crossed = [outcome for outcome in replay(log, topic="outcome") if outcome["direction"]]
    chances = np.array([choices[outcome["attention_seq"]] for outcome in crossed])
    exits = np.array([DIRECTIONS.index(outcome["direction"]) for outcome in crossed])
    assert (scores["games"], scores["turns"]["count"]) == (6, len(exits))
    assert scores["turns"]["accuracy"]["value"] == pytest.approx((chances.argmax(1) == exits).mean())
    assert scores["turns"]["log_loss"]["value"] == pytest.approx(
        -np.log(chances[range(len(exits)), exits]).mean(), 1e-4
    )


def test_the_papers_measures_match_numpy(log, scores):
    truth, curves, peaks = Log(log), [], []
    grid = np.stack(np.meshgrid(range(28), range(32)), -1)
    for attention in replay(log, topic="attention"):
        gaze, rollout = truth.gaze[truth.near(attention, -2 * TILE_S, TILE_S)], np.array(attention["rollout"])
        if len(gaze):
            apart = np.linalg.norm(grid - gaze[:, None, None], axis=-1).reshape(-1, 16, 2, 14, 2).min((2, 4))
            curves.append(apart.mean(0).ravel()[np.argsort(-rollout, kind="stable")])
            heat = np.bincount(gaze[:, 1] // 2 * 14 + gaze[:, 0] // 2, minlength=224)
            heat, rollout = (((values - values.mean()) / values.std()).reshape(16, 14) for values in (heat, rollout))
            shifts = np.lib.stride_tricks.sliding_window_view(np.pad(heat, 2), (16, 14))
            peaks.append((shifts * rollout).mean((2, 3)).max())
    curve = np.mean(curves, 0)
    assert scores["rank_curve"]["rollout_distances"] == pytest.approx(curve, abs=0.02)
    assert scores["rank_curve"]["rollout"]["value"] == pytest.approx(spearmanr(range(224), curve).statistic, abs=1e-3)
    assert scores["cross_correlation"]["rollout"]["value"] == pytest.approx(np.mean(peaks), abs=1e-4)


def test_marks_give_the_jaccard_similarity(log, tmp_path):
    rows, marks = pd.read_csv(log), tmp_path / "marks.csv"
    row = rows.iloc[replay(log, topic="attention")[0]["frame_seq"]]
    objects = {*ast.literal_eval(row.beans), *map(ast.literal_eval, [row.ghost1Pos, row.ghost2Pos, row.pacmanPos])}
    # With every object and one wall marked, the top tiles are all the objects, whatever the network.
    lines = ["Attention_Seq;X;Y", "1;0;0", "1;0;0", *(f"1;{x - 1};{y - 3}" for x, y in objects)]
    marks.write_text("\n".join(lines))
    jaccard = evaluate(log, "--marks", marks)["top_tiles"]["jaccard"]["value"]
    assert jaccard == pytest.approx(len(objects) / (len(objects) + 1))
    for line, message in (("1,28,0", 'line 2, column x: "28" is not from 0 to 27'), ("9999,1,1", "is no prediction")):
        marks.write_text(f"attention_seq,x,y\n{line}\n")
        assert message in refusal("eval", log, "--marks", marks)


def test_the_report_stands_alone_and_keeps_names_as_text(log, tmp_path):
    named, report = tmp_path / "<b>day.csv", tmp_path / "report.html"
    named.write_bytes(log.read_bytes())
    assert "information gain, bits" in run("eval", named, "--html", report)
    page = report.read_text()
    assert "&lt;b&gt;day.csv" in page and page.count("<svg") >= 10
    assert not any(word in page for word in ("<b>", "<script", "src=", "href=", "NaN"))


def test_play_without_gaze_is_scored_on_turns_alone(data):
    scores = evaluate(data / "pacman/omega-2018.csv.gz")
    assert scores["turns"]["count"] > 1000 and "forecast" not in scores and "condensed" not in scores


def test_the_shipped_model_and_parameters_meet_their_targets(data):
    scores = evaluate(data / "pacman/omega-2019-validation.csv.gz")
    assert (scores["junctions"], scores["turns"]["count"]) == (688, 662)
    assert scores["turns"]["accuracy"]["value"] >= 0.8
    assert scores["forecast"]["bits"]["value"] >= 3.15
    assert 0.76 <= scores["forecast"]["coverage_80"]["value"] <= 0.84
    assert scores["rank_curve"]["rollout"]["value"] >= 0.97
    for shuffle in ("shuffled", "shuffled_objects"):
        assert scores["cross_correlation"][f"lead_over_{shuffle}"]["interval"][0] > 0
    assert max(form["value"] for form in scores["condensed"].values()) >= 0.9


def test_a_shifted_tracker_costs_little_and_leaves_the_forecast_on_the_same_objects(data, tmp_path):
    paths = [data / "pacman/omega-2019-validation.csv.gz", tmp_path / "shifted.csv"]
    rows = pd.read_csv(paths[0])
    rows["pos"] = [(x - 2, y - 2) if x or y else (0, 0) for x, y in map(ast.literal_eval, rows.pos)]
    rows.to_csv(paths[1], index=False)
    logs, runs, losses, overlaps = list(map(Log, paths)), [replay(path, topic="attention") for path in paths], [], []
    for pair in zip(*runs, strict=True):
        if pair[0]["frame_t"] > 20:
            both = np.intersect1d(*(log.near(attention) for log, attention in zip(logs, pair, strict=True)))
            maps = (np.reshape(attention["forecast_tracker"], (32, 28)) for attention in pair)
            plain, shifted = (p[tuple(log.gaze[both].T[::-1])] for p, log in zip(maps, logs, strict=True))
            losses.extend(np.log2(plain / shifted))
            overlaps.append(np.minimum(pair[0]["forecast"], pair[1]["forecast"]).sum())
    print(f"loss {np.mean(losses):.3f} bits, overlap {np.mean(overlaps):.3f}")
    assert len(losses) > 1000 and np.mean(losses) < 0.05
    assert np.mean(overlaps) > 0.95

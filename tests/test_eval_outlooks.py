"""`gazecast eval` for outlooks, against plain NumPy on what `replay` prints. All of the play is simulated."""

import gzip
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import ndtr, softmax
from scipy.stats import t as student

from harness import ROOT, refusal, replay, run
from play import frames, lab_log
from test_conditions import record, with_stale

SIZE = np.array([1000, 700])
#: Neither side is a whole number of cells.
PX_PER_DEG = np.array([30, 27])
TRIALS = ["easy-1", "easy-2", "hard-1"]
TRIAL_S = 8
KINDS = {"a": "prey", "b": "<b>wolf"}
HORIZONS = [0.1, 0.25, 0.5]


def evaluate(*arguments):
    return json.loads(run("eval", "--json", *arguments))


def place(name, t):
    turn = {"a": 0.7, "b": -0.5}[name] * t + ord(name)
    return np.stack([500 + 380 * np.cos(turn), 350 + 250 * np.sin(1.3 * turn)], -1)


def simulated_tables():
    """Frames at 25 Hz and gaze at 100 Hz, which follows one object at a time, blinks, strays and once falls silent."""
    rng = np.random.default_rng(0)
    t = np.arange(100 * TRIAL_S * len(TRIALS)) / 100
    rows = [(at, TRIALS[int(at // TRIAL_S)], name, KINDS[name], *place(name, at)) for at in t[::4] for name in KINDS]
    objects = pd.DataFrame(rows, columns=["t", "trial", "id", "kind", "x", "y"]).round(3)
    gaze = np.empty((len(t), 2))
    start = 0
    while start < len(t):
        span = slice(start, start + rng.integers(5, 90))
        target = rng.choice(["a", "b", "elsewhere", "blink"], p=[0.4, 0.3, 0.2, 0.1])
        aim = place(target, t[span]) if target in KINDS else rng.uniform(-60, SIZE + 60)
        gaze[span] = np.nan if target == "blink" else aim + rng.normal(0, 20, 2)
        start = span.stop
    gaze += rng.normal(0, 3, gaze.shape)
    gaze[rng.random(len(t)) < 0.03] = np.nan
    gaze = pd.DataFrame({"t": t + 0.003, "x": gaze[:, 0], "y": gaze[:, 1]}).round(3)
    return objects, gaze[~gaze.t.between(11, 12)]


class Sitting:
    def __init__(self, folder):
        self.folder, self.config = folder, folder.parent / "rig.toml"
        self.objects, self.gaze = simulated_tables()
        folder.mkdir()
        self.objects.to_csv(folder / "objects.csv", index=False)
        self.gaze.to_csv(folder / "gaze.csv", index=False)
        self.config.write_text(f"[screen]\nsize_px = {SIZE.tolist()}\npx_per_deg = {PX_PER_DEG.tolist()}\n")
        self.flags = [folder, "--config", self.config]
        self.outlooks = replay(*self.flags, topic="outlook")
        self.t = np.array([outlook["frame_t"] for outlook in self.outlooks])
        self.trial = np.array([outlook["trial"] for outlook in self.outlooks])
        self.scores = evaluate(*self.flags)

    def truth(self, s):
        """Gaze `s` after each frame, or NaN."""
        distance = np.abs(self.gaze.t.to_numpy() - (self.t + s)[:, None])
        gaze = self.gaze[["x", "y"]].to_numpy()[distance.argmin(1)]
        is_known = (distance.min(1) <= 0.025) & ((gaze >= 0) & (gaze < SIZE)).all(1)
        return np.where(is_known[:, None], gaze, np.nan)

    def forecasts(self, horizon):
        """Each forecast that has a truth, with that truth."""
        pairs = zip(self.outlooks, self.truth(HORIZONS[horizon]), strict=True)
        return [(outlook["ahead"][horizon], gaze) for outlook, gaze in pairs if not np.isnan(gaze[0])]

    def bits(self, horizon):
        """For each frame, and NaN where there is no truth."""
        bits = self.truth(HORIZONS[horizon])[:, 0]
        bits[~np.isnan(bits)] = [information_gain(ahead, gaze) for ahead, gaze in self.forecasts(horizon)]
        return bits


@pytest.fixture(scope="module")
def sitting(tmp_path_factory):
    return Sitting(tmp_path_factory.mktemp("outlooks") / "s01")


def cell_chances(ahead):
    """The forecast's chance of each cell by column and row, and a uniform guess's."""
    edges = [np.append(np.arange(0, size, step), size) for size, step in zip(SIZE, PX_PER_DEG, strict=True)]
    uniform = np.outer(*map(np.diff, edges)) / SIZE.prod()
    weight, x, y, sd_x, sd_y = np.array(ahead["mixture"]).T[:, :, None]
    across, down = np.diff(ndtr((edges[0] - x) / sd_x)), np.diff(ndtr((edges[1] - y) / sd_y))
    return (weight * across).T @ down + ahead["anywhere"] * uniform, uniform


def cell_of(gaze):
    return tuple((gaze // PX_PER_DEG).astype(int))


def information_gain(ahead, gaze):
    chances, uniform = cell_chances(ahead)
    return np.log2(chances / uniform)[cell_of(gaze)]


def test_bits_are_those_of_the_cell_that_gaze_was_in(sitting):
    assert sitting.scores["outlooks"] == len(sitting.outlooks) == 25 * TRIAL_S * len(TRIALS)
    assert [one["s"] for one in sitting.scores["horizons"]] == HORIZONS
    for horizon, scores in enumerate(sitting.scores["horizons"]):
        bits = sitting.bits(horizon)
        assert scores["no_gaze"] == np.isnan(bits).sum() > 50
        assert scores["scored"] == np.isfinite(bits).sum()
        assert scores["bits"]["value"] == pytest.approx(np.nanmean(bits), abs=1e-4)

        # The interval is at least the jackknife's over trials.
        shifts = [np.nanmean(bits[sitting.trial != trial]) - np.nanmean(bits) for trial in TRIALS]
        margin = student.ppf(0.975, 2) * np.sqrt(2 / 3 * np.sum(np.square(shifts)))
        assert np.diff(scores["bits"]["interval"])[0] >= 2 * margin - 1e-3


def test_gaze_stays_is_as_good_as_a_search_for_the_best_score_makes_it(sitting):
    valid = sitting.gaze.dropna()
    newest = np.searchsorted(valid.t, sitting.t, "right") - 1
    truth = sitting.truth(0.25)
    is_scored = ~np.isnan(truth[:, 0])
    last, has_last = valid[["x", "y"]].to_numpy()[newest][is_scored, None], newest[is_scored] >= 0
    low = truth[is_scored, None] // PX_PER_DEG * PX_PER_DEG
    high = np.minimum(low + PX_PER_DEG, SIZE)

    def loss(values):
        weights, sd = softmax(values[:5]), np.exp(values[5:]).reshape(4, 2)
        gains = ((ndtr((high - last) / sd) - ndtr((low - last) / sd)) / (high - low) * SIZE).prod(2)
        return -np.mean(has_last * np.log2(gains @ weights[:4] + weights[4]))

    best = -minimize(loss, np.append(np.zeros(5), np.log([5, 20, 60, 200]).repeat(2))).fun
    scores = sitting.scores["horizons"][1]
    rivals = {name: rival["bits"]["value"] for name, rival in scores["rivals"].items()}
    assert rivals["gaze_stays"] == pytest.approx(best, abs=0.05)
    assert scores["rivals"]["gaze_stays"]["lead"]["value"] == pytest.approx(
        scores["bits"]["value"] - rivals["gaze_stays"], abs=1e-4
    )
    # This eye pursues objects, so it pays to know how it moves, and where they are.
    assert rivals["fixed_map"] < rivals["gaze_stays"] < rivals["gaze_goes_on"]
    assert rivals["stays_or_objects"] > rivals["gaze_stays"] + 0.5


def test_regions_hold_the_gaze_that_a_fine_grid_says(sitting):
    """Here the region is found by sorting squares of 4 px, where `eval` ranks draws."""
    x, y = (np.arange(2, size, 4) for size in SIZE)

    def density(ahead, x, y):
        weight, mean_x, mean_y, sd_x, sd_y = np.array(ahead["mixture"]).T[:, :, None]
        across, down = np.exp(-0.5 * ((x - mean_x) / sd_x) ** 2), np.exp(-0.5 * ((y - mean_y) / sd_y) ** 2)
        return (weight / (2 * np.pi * sd_x * sd_y) * across).T @ down + ahead["anywhere"] / SIZE.prod()

    by_density, by_cells = [], []
    for ahead, gaze in sitting.forecasts(2):
        fine, (cells, _) = density(ahead, x, y), cell_chances(ahead)
        by_density.append(fine[fine > density(ahead, *gaze)].sum() / fine.sum())
        by_cells.append(cells[cells > cells[cell_of(gaze)]].sum() / cells.sum())
    scores = sitting.scores["horizons"][2]
    for level in (50, 80, 95):
        for key, shares, tolerance in [("coverage", by_density, 0.04), ("coverage_by_cells", by_cells, 0.005)]:
            expected = np.mean(np.array(shares) < level / 100)
            assert scores[key][str(level)]["value"] == pytest.approx(expected, abs=tolerance), (key, level)


def test_each_objects_chance_is_set_against_a_later_now(sitting):
    pairs = []
    for outlook in sitting.outlooks:
        distance = np.abs(sitting.t - outlook["frame_t"] - 0.25)
        now = sitting.outlooks[distance.argmin()]["now"]
        if distance.min() <= 0.06 and sitting.trial[distance.argmin()] == outlook["trial"] and now["at_px"]:
            pairs += [(chance, name == now["object"]) for name, chance in outlook["ahead"][1]["objects"].items()]
    chances, came_true = np.array(pairs).T
    bins = sitting.scores["horizons"][1]["reliability"]
    assert sum(one["count"] for one in bins) == len(pairs) > 300
    for one in filter(lambda one: one["count"], bins):
        inside = (chances >= one["from"]) & ((chances < one["to"]) | (one["to"] == 1))
        assert [one["predicted"], one["measured"]] == pytest.approx([chances[inside].mean(), came_true[inside].mean()])


def looks_at(kind, outlooks):
    """The frames of one trial at which looks start. At 25 Hz, 0.2 s away is 5 frames, and 0.1 s held takes 3."""
    seen = [index for index, outlook in enumerate(outlooks[:-1]) if outlook["now"]["at_px"]]
    on = np.flatnonzero([outlooks[index]["now"]["kind"] == kind for index in seen])
    visits = np.split(on, np.flatnonzero(np.diff(on) > 5) + 1)
    return np.array([seen[visit[0]] for visit in visits if len(visit) >= 3 and visit[0] > 0])


def test_triggers_are_those_that_a_rig_would_meet(sitting):
    tables = sitting.scores["horizons"][2]["triggers"]
    for kind in KINDS.values():
        check_triggers(sitting, kind, tables[kind])
    rows = [row for table in tables.values() for row in table["thresholds"]]
    assert any(row["caught"] for row in rows)
    assert any(row["false_triggers"] for row in rows)


def check_triggers(sitting, kind, table):
    window = int((0.5 + 0.25) * 25)
    for row in table["thresholds"]:
        looks, warnings, fates = 0, [], []
        for trial in TRIALS:
            outlooks = [outlook for outlook in sitting.outlooks if outlook["trial"] == trial]
            is_high = np.array([one["ahead"][2]["kinds"].get(kind, 0) >= row["threshold"] for one in outlooks])
            is_off = np.array([one["now"]["kind"] != kind for one in outlooks])
            fired = np.flatnonzero(is_high & ~np.append(False, is_high[:-1]) & is_off)
            ahead = looks_at(kind, outlooks)[:, None] - fired
            catches = (ahead > 0) & (ahead <= window)
            looks += len(ahead)
            warnings += [by[caught].max() / 25 for by, caught in zip(ahead, catches, strict=True) if caught.any()]
            for index, is_true in zip(fired, catches.any(0), strict=True):
                lost = [not one["now"]["at_px"] for one in outlooks[index + 1 : index + 1 + window]]
                fates.append("true" if is_true else "unjudged" if 2 * sum(lost) > len(lost) else "false")
        assert (table["looks"], row["caught"]) == (looks, len(warnings))
        assert (row["false_triggers"], row["unjudged"]) == (fates.count("false"), fates.count("unjudged"))
        assert row["triggers"] + row["unjudged"] == len(fates)
        assert row["false_per_minute"] == pytest.approx(fates.count("false") / (len(TRIALS) * (TRIAL_S - 0.04) / 60))
        assert row["median_warning_s"] == (pytest.approx(sorted(warnings)[len(warnings) // 2]) if warnings else None)
    assert table["looks"] > 3


def test_the_ablation_of_learning_is_a_run_that_does_not_learn(sitting, tmp_path):
    config = tmp_path / "rig.toml"
    config.write_text(sitting.config.read_text() + "[outlook]\nlearn = false\nhorizons = [0.5, 0.1]\n")
    plain = evaluate(sitting.folder, "--config", config, "--no-ablations")["horizons"]
    assert [(one["s"], one["ablations"]) for one in plain] == [(0.5, {}), (0.1, {})]
    scores = sitting.scores["horizons"][2]
    assert list(scores["ablations"]) == ["objects", "known_kinds", "learning", "filter"]
    loss = scores["bits"]["value"] - plain[0]["bits"]["value"]
    assert scores["ablations"]["learning"]["loss"]["value"] == pytest.approx(loss, abs=1e-4)
    assert scores["ablations"]["objects"]["loss"]["value"] > 0
    # The model has met neither kind.
    assert scores["ablations"]["known_kinds"]["loss"]["value"] == 0


def test_chosen_trials_are_scored_as_they_were_played_among_the_rest(sitting):
    scores = evaluate(*sitting.flags, "--no-ablations", "--trials", "easy-2, hard*,typo")
    assert scores["outlooks"] == 2 * 25 * TRIAL_S
    expected = np.nanmean(sitting.bits(0)[sitting.trial != "easy-1"])
    assert scores["horizons"][0]["bits"]["value"] == pytest.approx(expected, abs=1e-4)
    assert any('"typo"' in warning for warning in scores["warnings"])
    assert "easy-1" in refusal("eval", *sitting.flags, "--no-ablations", "--trials", "easy")


def test_text_leads_with_the_finding_and_the_page_keeps_kinds_as_text(sitting, tmp_path):
    text = run("eval", *sitting.flags, "--no-ablations", "--html", tmp_path / "report.html")
    lead = sitting.scores["horizons"][0]["rivals"]["gaze_stays"]["lead"]["value"]
    assert text.startswith(f'At 0.1, 0.25 and 0.5 s, the outlook leads "gaze stays" by {lead:.2f}, ')
    assert sitting.scores["files"][0]["outlook_model"] in text
    assert "Triggers on prey" in text
    page = (tmp_path / "report.html").read_text()
    assert "Triggers on &lt;b&gt;wolf" in page and "<b>" not in page and "<svg" in page


def test_a_sitting_with_nothing_to_score_says_why(sitting, tmp_path):
    shutil.copy(sitting.folder / "gaze.csv", tmp_path)
    assert "objects table is missing" in refusal("eval", tmp_path, "--outlook")
    sitting.objects.head(100).to_csv(tmp_path / "objects.csv", index=False)
    sitting.gaze.assign(x=-5.0, y=100.0).to_csv(tmp_path / "gaze.csv", index=False)
    assert run("eval", tmp_path).startswith("There is no gaze to score: no horizon has a valid sample on the screen")
    scores = evaluate(tmp_path)["horizons"][0]
    assert (scores["scored"], scores["no_gaze"], scores["bits"]["value"]) == (0, 50, None)


def test_flags_of_the_other_score_are_refused(sitting, tmp_path):
    for flags in (["--top", 2], ["--marks", "marks.csv"], ["--by", "event"]):
        assert "junctions" in refusal("eval", sitting.folder, *flags)
    log = tmp_path / "log.csv"
    log.write_text(lab_log(frames(40)))
    for others in (["--trials", "1"], ["--no-ablations"], [sitting.folder]):
        assert "add --outlook" in refusal("eval", log, *others)


def test_pacman_has_its_outlooks_scored_on_request(tmp_path):
    """Even in a recording from before there were any."""
    recording = tmp_path / "old.mcap"
    recording.write_bytes(gzip.decompress((ROOT / "tests/recordings/simulated-0.2.0.mcap.gz").read_bytes()))
    assert "horizons" not in evaluate(recording)
    scores = evaluate(recording, "--outlook", "--no-ablations")
    assert "turns" not in scores
    assert scores["outlooks"] == len(replay(recording, "--topics", "outlook")) > 0
    assert scores["horizons"][0]["scored"] > 0


def test_a_recording_leaves_out_what_was_stale_or_excluded_and_splits_by_tag(tmp_path):
    """The game's clock starts again for the second trial, whose gaze is elsewhere, and no span reaches into that."""

    def trial(number, x):
        for seq in range(40):
            t = seq / 20
            dot = {"id": 1, "kind": "dot", "x": x, "y": 500}
            yield "objects", {"seq": seq, "t": t, "trial": number, "tag": {"uA": 100 // number}, "objects": [dot]}
            yield "gaze", {"clock": "game", "t": [t], "x": [x + seq], "y": [500]}
            if (number, seq) == (1, 22):
                yield "event", {"t": t, "label": "stimulate", "exclude": [1.02, 1.18]}

    live = record(tmp_path / "live.mcap", [*trial(1, 400), *trial(2, 1400)])
    path = with_stale(live, tmp_path / "day.mcap", lambda outlook: outlook["frame_seq"] < 3, topic="outlook")
    scores = evaluate(path, "--by", "tag.uA", "--no-ablations")

    def counts(scores):
        return [[one[key] for key in ("stale", "excluded", "no_gaze", "scored")] for one in scores["horizons"]]

    assert counts(scores) == [[6, 5, 4, 65], [6, 8, 10, 56], [6, 13, 20, 41]]
    # Gaze crept a pixel a frame. Were the two clocks mixed up, it would seem to leap across the screen.
    assert scores["horizons"][0]["rivals"]["gaze_stays"]["bits"]["value"] > 9
    assert [group["value"] for group in scores["groups"]] == ["50", "100"]
    assert [counts(group)[0] for group in scores["groups"]] == [[3, 0, 2, 35], [3, 5, 2, 35]]

"""`gazecast eval` for saccades, against plain NumPy on what `replay` prints. Only the last tests are of real gaze."""

import gzip
import json
import tomllib

import numpy as np
import pandas as pd
import pytest

from harness import ROOT, refusal, replay, run
from test_conditions import record, with_stale

PX_PER_DEG = np.array([30, 27])
TARGETS = {"a": (200, 200), "b": (520, 160), "c": (780, 420), "d": (400, 520)}
RATE_HZ = 500
#: A saccade starts halfway through each beat.
BEAT_S = 0.5
#: Longer than the stretch that `eval` holds at once.
SECONDS = 66


def evaluate(*arguments):
    return json.loads(run("eval", "--json", *arguments))["saccades"]


def simulated_gaze(seconds):
    """Labelled saccades between the targets, and for each its first and last rows and its target."""
    rng = np.random.default_rng(0)
    t = np.arange(seconds * RATE_HZ) / RATE_HZ
    target = "a"
    at = np.tile(np.array(TARGETS[target], float), (len(t), 1))
    label = np.full(len(t), "fixation", object)
    saccades = []
    for first in (np.arange(BEAT_S / 2, seconds, BEAT_S) * RATE_HZ).round().astype(int):
        target = str(rng.choice([name for name in TARGETS if name != target]))
        way = TARGETS[target] + rng.normal(0, 5, 2) - at[first]
        steps = round((0.021 + 0.0022 * np.hypot(*(way / PX_PER_DEG))) * RATE_HZ)
        progress = np.minimum(np.arange(len(t) - first) / steps, 1)
        at[first:] += way * ((1 - np.cos(np.pi * progress)) / 2)[:, None]
        label[first : first + steps + 1] = "saccade"
        saccades.append((first, first + steps, target))
    at += rng.normal(0, 0.4, at.shape)
    return pd.DataFrame({"t": t, "x": at[:, 0], "y": at[:, 1], "label": label}).round(3), saccades


class Sitting:
    def __init__(self, folder):
        self.gaze, self.saccades = simulated_gaze(SECONDS)
        # Two movements that the labels deny, and which are therefore false alarms.
        for first, last, _ in (self.saccades.pop(5), self.saccades.pop(113)):
            self.gaze.loc[first:last, "label"] = "fixation"
        rows = [
            (t, "early" if t < 20 else "late", name, "dot", *at)
            for t in np.arange(SECONDS * 10) / 10
            for name, at in TARGETS.items()
        ]
        self.folder, self.config = folder, folder.parent / "rig.toml"
        folder.mkdir()
        self.gaze.to_csv(folder / "gaze.csv", index=False)
        pd.DataFrame(rows, columns=["t", "trial", "id", "kind", "x", "y"]).to_csv(folder / "objects.csv", index=False)
        self.config.write_text(f"[screen]\nsize_px = [1000, 700]\npx_per_deg = {PX_PER_DEG.tolist()}\n")
        self.flags = [folder, "--config", self.config]
        self.messages = replay(*self.flags, "--topics", "saccade")
        self.scores = evaluate(*self.flags, "--saccades")

    def stage(self, share, messages):
        """A row for each true saccade."""
        t, at = self.gaze.t.to_numpy(), self.gaze[["x", "y"]].to_numpy()
        rows = []
        for first, last, target in self.saccades:
            rest, now = at[last + 8 : last + 17].mean(0), first + int(share * (last - first))
            said = [one for one in messages if t[first] - 0.0101 < one["t"] <= t[now]]
            row = {"eye_now": at[now], "twice_so_far": 2 * at[now] - at[first], "own": at[now]}
            extra = {}
            if said and (landing := said[-1]["landing_px"]):
                row["own"] = landing
                extra = {
                    "inside": float(np.sum(((landing - rest) / said[-1]["sd_px"]) ** 2) < 3.2189),
                    "late_s": said[-1]["end_t"] - t[last],
                    "right": float(said[-1]["object"] == target) if said[-1]["object"] else np.nan,
                }
            rows.append({name: np.hypot(*((guess - rest) / PX_PER_DEG)) for name, guess in row.items()} | extra)
        return pd.DataFrame(rows)


@pytest.fixture(scope="module")
def sitting(tmp_path_factory):
    return Sitting(tmp_path_factory.mktemp("saccades") / "s01")


def median(values):
    return pytest.approx(pd.Series(values).quantile(0.5, interpolation="higher"), abs=1e-4)


def gaze_alone(folder, gaze, **options):
    folder.mkdir(exist_ok=True)
    gaze.to_csv(folder / "gaze.csv", index=False, **options)
    return folder


def test_detection_is_that_of_the_first_messages(sitting):
    t = sitting.gaze.t
    firsts = pd.DataFrame(sitting.messages).groupby("id").t.first()
    delays = pd.Series(
        [firsts[firsts.between(t[first] - 0.01, t[last])].min() - t[first] for first, last, _ in sitting.saccades]
    )
    scores = sitting.scores
    assert scores["files"][0]["truth"] == "labels"
    assert scores["scored"] == scores["landings"] == len(sitting.saccades)
    assert scores["minutes"] == pytest.approx(SECONDS / 60)
    detector = scores["detection"]["detector"]
    assert detector["found"]["value"] == delays.notna().mean() > 0.9
    assert detector["median_delay_s"]["value"] == median(delays)
    for one in scores["detection"].values():
        assert one["false_alarms"] == 2
        assert one["false_per_minute"]["value"] == pytest.approx(2 / (SECONDS / 60))


def test_landings_are_those_of_the_newest_message_at_each_stage(sitting):
    assert [stage["share_of_duration"] for stage in sitting.scores["stages"]] == [0.25, 0.5, 0.75]
    for stage in sitting.scores["stages"]:
        expected = sitting.stage(stage["share_of_duration"], sitting.messages)
        assert stage["median_error_deg"]["value"] == median(expected.own)
        for name in ("eye_now", "twice_so_far"):
            rival = stage["rivals"][name]
            assert rival["median_error_deg"]["value"] == median(expected[name])
            ratio = stage["median_error_deg"]["value"] / rival["median_error_deg"]["value"]
            assert rival["ratio"]["interval"][0] < ratio == pytest.approx(rival["ratio"]["value"])
        assert stage["predicted"]["value"] == pytest.approx(expected.inside.notna().mean())
        assert stage["coverage"]["value"] == pytest.approx(expected.inside.mean())
        assert stage["median_end_bias_s"]["value"] == median(expected.late_s)
        assert stage["median_end_error_s"]["value"] == median(expected.late_s.abs())
        objects = stage["objects"]
        assert (objects["landed_on"], objects["named"]) == (len(expected), expected.right.count())
        assert objects["found"]["value"] == pytest.approx(expected.right.sum() / len(expected))
    assert objects["right"]["value"] == pytest.approx(expected.right.mean())


def test_the_ablations_are_runs_with_no_objects_and_with_no_learning(sitting, tmp_path):
    config = tmp_path / "rig.toml"
    config.write_text(sitting.config.read_text() + "[saccade]\nlearn = false\n")
    runs = {"scene": (gaze_alone(tmp_path, sitting.gaze), sitting.config), "learning": (sitting.folder, config)}
    halfway = sitting.scores["stages"][1]
    for name, (folder, config) in runs.items():
        expected = sitting.stage(0.5, replay(folder, "--config", config, "--topics", "saccade"))
        assert halfway["ablations"][name]["median_error_deg"]["value"] == median(expected.own)
    # This eye goes nowhere but to the objects.
    assert halfway["ablations"]["scene"]["ratio"]["value"] < 1


def test_chosen_trials_are_scored_beside_their_outlooks_in_text_and_on_the_page(sitting, tmp_path):
    flags = [*sitting.flags, "--no-ablations", "--trials", "early"]
    text = run("eval", *flags, "--html", tmp_path / "report.html")
    assert text.startswith("At 0.1, 0.25 and 0.5 s, the outlook")
    for shown in (text, (tmp_path / "report.html").read_text()):
        for words in ("of 39 saccades of 2° or more", "with 3.0 false alarms a minute", "twice the way so far"):
            assert words in shown
        assert "without learning" not in shown


def test_without_labels_a_speed_rule_is_the_truth_and_no_prediction_changes(sitting, tmp_path):
    labelled = gaze_alone(tmp_path / "labelled", sitting.gaze.head(5000))
    plain = gaze_alone(tmp_path / "plain", sitting.gaze.head(5000).drop(columns="label"))
    assert replay(labelled, "--topics", "saccade") == replay(plain, "--topics", "saccade") != []
    scores = evaluate(plain)
    assert "speed rule" in scores["summary"]
    assert (scores["scored"], scores["detection"]["detector"]["false_alarms"]) == (20, 0)
    both = evaluate(labelled, plain)
    assert [file["truth"] for file in both["files"]] == ["labels", "speed_rule"]
    assert (both["scored"], both["intervals_over"]) == (39, "files")
    assert "no frames" in refusal("eval", plain, "--trials", "1")


def test_labels_are_read_as_people_type_them_and_a_bad_one_stops_only_their_score(sitting, tmp_path):
    gaze = sitting.gaze.head(2000).copy()
    expected = evaluate(gaze_alone(tmp_path, gaze))
    typed = gaze.assign(label=gaze.label.map({"fixation": " Smooth_Pursuit", "saccade": "SACCADES "}))
    assert evaluate(gaze_alone(tmp_path, typed.rename(columns=str.title), sep=";", decimal=",")) == expected

    gaze.loc[7, "label"] = "sacade"
    words = 'gaze.csv: line 9, column label: "sacade" is not fixation, saccade'
    assert words in refusal("eval", gaze_alone(tmp_path, gaze))
    assert replay(tmp_path, "--topics", "saccade")
    (tmp_path / "objects.csv").write_text("t,trial,id,kind,x,y\n1,1,a,dot,5,5\n")
    assert words in refusal("eval", tmp_path, "--saccades")
    scores = json.loads(run("eval", "--json", tmp_path))
    assert "saccades" not in scores and scores["outlooks"] == 1
    assert any(words in warning for warning in scores["warnings"])


def test_slow_gaze_gets_a_sentence(sitting, tmp_path):
    slow = gaze_alone(tmp_path / "slow", sitting.gaze.head(2000)[::5])
    assert run("eval", slow).startswith("There are no saccades to score: gaze comes at 100 Hz, and it takes 200 Hz")
    scores = json.loads(run("eval", "--json", slow, gaze_alone(tmp_path / "fast", sitting.gaze.head(2000))))
    assert scores["saccades"]["scored"] == 7
    assert any("100% of its samples come at under 200 Hz" in warning for warning in scores["warnings"])


def test_pacman_has_its_saccades_scored_on_request(tmp_path):
    recording = tmp_path / "old.mcap"
    recording.write_bytes(gzip.decompress((ROOT / "tests/recordings/simulated-0.2.0.mcap.gz").read_bytes()))
    assert "saccades" not in json.loads(run("eval", "--json", recording))
    assert json.loads(run("eval", "--json", recording, "--saccades")).keys() == {
        "finding",
        "provenance",
        "saccades",
        "warnings",
    }


def test_a_recording_leaves_out_what_was_stale_or_excluded_and_splits_by_tag(tmp_path):
    """Each trial has four saccades. The game's clock starts again for the second, and no span reaches into that."""
    gaze, _ = simulated_gaze(2)

    def trial(number):
        for seq, batch in gaze.groupby(gaze.index // 25):
            dot = {"id": 1, "kind": "dot", "x": 500, "y": 500}
            tag = {"uA": 100 // number}
            yield "objects", {"seq": seq, "t": seq / 20, "trial": number, "tag": tag, "objects": [dot]}
            yield "gaze", {"clock": "game", **batch[["t", "x", "y"]].to_dict("list")}
            if (number, seq) == (1, 30):
                yield "event", {"t": 1.5, "label": "stimulate", "exclude": [1.1, 1.4]}

    live = record(tmp_path / "live.mcap", [*trial(1), *trial(2)])
    path = with_stale(live, tmp_path / "day.mcap", lambda message: message["t"] < 0.5, topic="saccade")
    scores = evaluate(path, "--saccades", "--by", "tag.uA")

    def counts(scores):
        return [scores[key] for key in ("stale", "excluded", "scored")]

    assert counts(scores) == [2, 1, 5]
    assert scores["minutes"] == pytest.approx(3.7 / 60, abs=1e-4)
    assert scores["detection"]["detector"]["found"]["value"] == 1
    assert {group["value"]: counts(group) for group in scores["groups"]} == {"50": [1, 0, 3], "100": [1, 1, 3]}


#: The greatest median error halfway through, over that of "where the eye is now".
MOST_RATIO = {"gazecom": 0.62, "lookatpoint": 0.41, "lund2013": 0.77, "mspacman": 0.46}
RECIPE = (ROOT / "models/landing.toml").read_text()


def held_out(data, name, *flags, sittings=None):
    """The scores of the people or the trial that the built-in model was not fitted to."""
    task = next(task for task in tomllib.loads(RECIPE)["task"] if task["folder"] == name)
    folder = data / "tasks" / name
    if trials := task.get("left_out_trials"):
        chosen = [folder / "levels-1-3", "--trials", ",".join(trials)]
    else:
        chosen = [folder / sitting for sitting in sittings or task["left_out_sittings"]]
    return evaluate(*chosen, "--config", folder / "rig.toml", "--saccades", "--no-ablations", *flags)


def halfway_ratio(scores):
    return scores["stages"][1]["rivals"]["eye_now"]["ratio"]["value"]


@pytest.mark.parametrize("task", ["gazecom", "lund2013", "mspacman"])
def test_the_built_in_model_on_saccades_kept_out_of_its_fit(data, task):
    scores = held_out(data, task)
    detector, threshold = (scores["detection"][name] for name in ("detector", "threshold"))
    assert detector["found"]["value"] >= 0.96
    assert detector["false_alarms"] <= 0.75 * threshold["false_alarms"]
    assert halfway_ratio(scores) <= MOST_RATIO[task]
    assert 0.75 <= scores["coverage"]["value"] <= 0.85
    # In Lund2013 the regions are too wide at that moment, as docs/results.md says.
    assert 0.75 <= scores["stages"][1]["coverage"]["value"] <= (0.92 if task == "lund2013" else 0.85)


def test_each_person_of_lookatpoint_by_a_model_trained_without_them(data, tmp_path):
    people = []
    for person in ["s01", "s04", "s06"]:
        recipe, model = tmp_path / f"{person}.toml", tmp_path / f"{person}.model"
        recipe.write_text(RECIPE.replace('"lookatpoint"', f'"lookatpoint"\nleft_out_sittings = ["{person}"]'))
        run("fit", "--landing", "--recipe", recipe, data / "tasks", "--out", model)
        people.append(held_out(data, "lookatpoint", "--landing-model", model, sittings=[person]))

    def detection(key):
        return [scores["detection"]["detector"][key]["value"] for scores in people]

    assert min(detection("found")) >= 0.98
    assert round(np.median(detection("median_delay_s")), 6) <= 0.004
    assert np.mean(detection("false_per_minute")) <= 2
    assert np.mean([halfway_ratio(scores) for scores in people]) <= MOST_RATIO["lookatpoint"]
    # With 70 saccades each, one model's share differs from another's by several points.
    assert 0.72 <= np.mean([scores["coverage"]["value"] for scores in people]) <= 0.88

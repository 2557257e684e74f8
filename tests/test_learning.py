"""What the daemon learns from gaze, and the feature-learning task."""

import numpy as np
import pytest

from play import STEP_S, Rig, frames, gaze, offline, pixel, watched


def belief_after(trials, features=9, h=0.1, p_r=0.8, n=2):
    """The observer's belief, from the equations of docs/filter.md."""
    belief, evidence = np.full(features, 1 / features), []
    for trial in trials:
        looking = np.array(trial.get("looking", [0] * features), float)
        belief *= (looking / looking.sum() + 0.001) ** 4 if looking.any() else 1
        chosen = np.isin(np.arange(1, features + 1), trial["chosen"] or [])
        evidence.append(np.where(chosen == trial["rewarded"], p_r, 1 - p_r) if trial["chosen"] else np.ones(features))
        proposal = np.eye(features)
        for likelihood in evidence[-n - 1 :]:
            proposal = proposal @ ((1 - h) * np.eye(features) + h / features) * likelihood
        belief = belief / belief.sum() @ (proposal / proposal.sum(axis=1, keepdims=True))
    return belief


@pytest.fixture
def task(serve, tmp_path):
    (tmp_path / "task.toml").write_text("[task]\nfeatures = 6\nh = 0.1\np_r = 0.8\nn = 2\n")
    return Rig(serve("--config", tmp_path / "task.toml"))


def test_each_trial_gets_the_belief_for_the_next(task):
    start = task.play([("trial", {"game": "a"})]).next("focus")
    assert (start["id"], start["features"]) == (None, [1, 2, 3, 4, 5, 6])
    assert start["belief"] == pytest.approx([1 / 6] * 6)
    trials = [
        {"chosen": [1, 4], "rewarded": True, "looking": [0.5, 0.1, 0, 0.3, 0, 0]},
        {"chosen": None, "rewarded": False},
        {"chosen": [2, 4], "rewarded": False, "looking": [0] * 6},
        {"chosen": [1, 5], "rewarded": True, "looking": [0.2, 0, 0, 0, 0.3, 0.1]},
        {"chosen": [3, 6], "rewarded": False, "looking": [0.1, 0, 0.1, 0, 0, 0]},
    ]
    for number, trial in enumerate(trials, 1):
        focus = task.play([("trial", {"game": "a", "id": number, **trial})]).next("focus")
        assert (focus["game"], focus["id"], focus["seq"]) == ("a", number, number + 1) and 1 <= focus["particle"] <= 6
        assert focus["belief"] == pytest.approx(belief_after(trials[:number], 6))
    focus = task.play([("trial", {"game": "b", "id": 1, **trials[0]})]).next("focus")
    assert focus["belief"] == pytest.approx(belief_after(trials[:1], 6))


@pytest.mark.parametrize("rate", [250, 2000])
def test_looking_is_measured_without_blinks_and_excluded_spans(task, rate):
    def eye(t):
        return (None, None) if 10.2 <= t < 10.3 else (100, 100) if t < 10.6 else (500, 100) if t < 11.2 else (900, 900)

    areas = [{"feature": 2, "rect": [0, 0, 200, 200]}, {"feature": 5, "rect": [400, 0, 600, 200]}]
    trial = {"game": 1, "id": 1, "chosen": [2], "rewarded": True, "areas": areas, "start": 10.0, "end": 11.5}
    task.send("sync", {"game_t": 9.0, "tracker_t": 709.0})
    task.send("event", {"t": 10.8, "label": "flash", "exclude": [10.8, 11.0]})
    task.send("gaze", gaze(9.5, 11.6, eye, rate, ahead=700.0))
    focus = task.play([("trial", trial)]).next("focus")
    # The blink takes 0.1 s and its edge 0.05 s; a saccade takes about 0.012 s.
    assert focus["looking"] == pytest.approx([0, 0.45, 0, 0, 0.388, 0], abs=0.01)
    assert focus["belief"] == pytest.approx(belief_after([trial | {"looking": focus["looking"]}], 6))
    silent = task.play([("trial", trial | {"id": 2, "start": 20.0, "end": 21.0})]).next("focus")
    assert silent["looking"] == [0] * 6


def test_gaze_at_250_and_2000_hz_gives_like_results(serve):
    states = list(frames(70))

    def place(state):
        x, y = state["ghosts"][0]["tile"] if state["seq"] % 4 == 3 else state["pacman"]
        # Not on the edge of a tile, where noise alone would decide the score.
        return np.array(pixel(x + 1.25, y - 1))

    def results(rate):
        rng, rig = np.random.default_rng(rate), Rig(serve())

        def eye(t):
            """Fixations with a tracker's noise, joined by 30 ms saccades, and a blink every three seconds."""
            index, into = divmod(t, STEP_S)
            start, end = place(states[max(int(index) - 1, 0)]), place(states[min(int(index), len(states) - 1)])
            at = start + (end - start) * min(into / 0.03, 1) + rng.normal(0, 1, 2)
            return (None, None) if t % 3 > 2.88 else at.tolist()

        for state in states:
            rig.play([state, ("gaze", gaze(state["t"], state["t"] + STEP_S, eye, rate))])
        return rig.finish(), rig.of("outcome")

    (slow, slow_outcomes), (fast, fast_outcomes) = results(250), results(2000)
    assert len(slow) > 8 and slow[-1]["drift_ok"]
    # The first few predictions rest on a second or two of gaze.
    for one, other in zip(slow[3:], fast[3:], strict=True):
        assert one["drift"] == pytest.approx(other["drift"], abs=0.1)
        assert one["targets"] == pytest.approx(other["targets"], abs=0.05)
        assert np.abs(np.subtract(offline(one)["forecast_tracker"], offline(other)["forecast_tracker"])).sum() < 0.15
    for one, other in zip(slow_outcomes[3:], fast_outcomes[3:], strict=True):
        assert one["bits"] == pytest.approx(other["bits"], abs=0.15)
        assert one["gaze_valid_s"] == pytest.approx(other["gaze_valid_s"], abs=0.01)


@pytest.mark.parametrize("why", ["excluded", "frozen", "no reason"])
def test_gaze_in_an_excluded_span_or_outside_play_teaches_nothing(serve, why):
    states = list(frames(60))
    before, during, after = states[:25], states[25:35], states[35:]
    if why == "frozen":
        during = [state | {"phase": "frozen"} for state in during]
    span = [during[0]["t"] - 0.001, after[0]["t"] + 0.05]

    def predictions(drift):
        rig = Rig(serve()).play(watched(before))
        if why == "excluded":
            rig.send("event", {"t": span[0], "label": "stimulation", "exclude": span})
        return list(map(offline, rig.play(watched(during, drift)).play(watched(after)).finish()))

    assert (predictions((6, 5)) == predictions((-5, 4))) == (why != "no reason")

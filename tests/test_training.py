"""`gazecast-train`, and the engines against PyTorch."""

import json
import sys

import numpy as np
import pytest
import torch

import simulated_log
from gazecast_train import cli, condense, encoder, features, loop, onnx_file, teacher, training
from harness import ROOT, refusal, replay, run
from play import Rig, approach, frames, stop

ENGINES = ["native", "ort", "tract"]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return simulated_log.write(tmp_path_factory.mktemp("training") / "simulated.csv")


@pytest.fixture
def command(monkeypatch):
    """Runs `gazecast-train` in this process, which has PyTorch loaded already, with a teacher that is soon fitted."""
    monkeypatch.setattr(teacher.Teacher.fit, "__defaults__", (20,))

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["gazecast-train", *map(str, arguments), "--threads=1", "--device=cpu"])
        cli.main()

    return call


def rows_of(card, model):
    """One model's turns, percent right and log loss, for each set of games."""
    rows = [line.strip("| ").split(" | ") for line in card.splitlines() if f"| {model} |" in line]
    return {games: [float(cell.rstrip("%")) for cell in cells] for games, _, *cells in rows}


def assert_engines_agree(model, log, engines):
    network, data = onnx_file.read(model)[0], encoder.Encoder().encode([log])
    rows = torch.arange(len(data))
    with torch.no_grad():
        rollouts = torch.cat([network(data.states(part)).rollout() for part in rows.split(64)])
    expected = np.hstack([training.choices(network, data, rows), rollouts])
    for engine in engines:
        messages = replay(log, "--model", model, "--engine", engine, topic="attention")
        assert np.abs([message["choice"] + message["rollout"] for message in messages] - expected).max() < 1e-4, engine


def test_the_engines_agree_with_pytorch_on_simulated_play(log):
    assert_engines_agree(ROOT / "models/vit.onnx", log, ENGINES)


def test_the_engines_agree_with_pytorch_on_successive_real_states(data):
    assert_engines_agree(ROOT / "models/vit.onnx", data / "pacman/omega-2019-validation.csv.gz", ENGINES)


def test_the_teachers_features_mean_what_their_names_say(log):
    data = encoder.Encoder().encode([log])
    rows = torch.arange(len(data))
    named = features.named_features(data, rows)
    assert torch.equal(named["straight on"].argmax(1), data.heading)
    assert torch.equal(named["corridor's length"] > 0, data.open_exits(rows))
    sees_pellets = named["log pellets beyond, γ 0.95"].sum(1) > 0
    assert torch.equal(sees_pellets, data.states(rows)[..., 1].sum((1, 2)) > 0)


def test_a_log_becomes_a_model_that_the_daemon_serves(command, log, tmp_path, serve):
    model = tmp_path / "own.onnx"
    command("train", log, "--out", model, "--samples", 640)
    card = model.with_suffix(".md").read_text()
    assert "| held-back games | network |" in card and "This attention\nis shaped" in card
    assert_engines_agree(model, log, ["native"])
    daemon = serve("--model", model)
    rig = Rig(daemon)
    rig.play(("frame", frame) for frame in approach())
    rig.finish()
    assert np.frombuffer(rig.of("attention")[0]["condensed"], "<f4").sum() == pytest.approx(1)
    assert daemon.ask("status")["model"]["name"] == "own.onnx"


def test_a_run_that_was_stopped_resumes_to_the_same_weights(command, log, tmp_path, monkeypatch, capsys):
    def train(name):
        command("train", log, "--out", tmp_path / name, "--samples", 256, "--fine-tune")
        return (tmp_path / name).read_bytes()

    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 2)
    whole, rate = train("whole.onnx"), training.SmallData.rate

    def interrupt(recipe, progress):
        if progress > 0.6:
            raise KeyboardInterrupt
        return rate(recipe, progress)

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="stopped"):
        patch.setattr(training.SmallData, "rate", interrupt)
        train("resumed.onnx")
    assert train("resumed.onnx") == whole
    assert "resuming from step 2 of 4" in capsys.readouterr().out
    before = [
        rows_of((tmp_path / f"{name}.md").read_text(), "before: the built-in model") for name in ("whole", "resumed")
    ]
    assert before[0] == before[1] != rows_of((tmp_path / "resumed.md").read_text(), "after: resumed.onnx")
    assert list(before[0]) == ["training games", "held-back games"]


def test_a_fine_tuned_models_card_has_its_scores_before_and_after(command, log, tmp_path, capsys):
    start, tuned = tmp_path / "start.onnx", tmp_path / "tuned.onnx"
    start.write_bytes((ROOT / "models/vit.onnx").read_bytes())
    other = simulated_log.write(tmp_path / "other.csv", games=1, seed=1)
    command("train", log, "--model", start, "--test", other, "--out", tuned, "--samples", 128)
    card, printed = tuned.with_suffix(".md").read_text(), capsys.readouterr().out
    before, after = rows_of(card, "before: start.onnx"), rows_of(card, "after: tuned.onnx")
    assert [before, after] == [rows_of(printed, "before: start.onnx"), rows_of(printed, "after: tuned.onnx")]
    assert list(before) == list(after) == ["training games", "held-back games", "other.csv"]
    assert all(before[games][0] == after[games][0] and before[games][2] != after[games][2] for games in before)
    for rows, model in ((before, start), (after, tuned)):
        turns = json.loads(run("eval", other, "--json", "--model", model))["turns"]
        expected = [turns["count"], 100 * turns["accuracy"]["value"], turns["log_loss"]["value"]]
        assert (np.abs(np.subtract(rows["other.csv"], expected)) <= [0, 0.051, 0.001]).all()
    for text in (card, printed, (ROOT / "models/vit.md").read_text()):
        assert "scores of `choice`, from the board alone" in text


def test_the_sweep_trains_other_sizes_by_the_papers_recipe_and_they_serve(command, log, tmp_path, monkeypatch):
    monkeypatch.setattr(training.Paper, "batch", 16)
    monkeypatch.setattr(condense, "STATES", 100)
    sizes = ["--layers", 1, 3, "--heads", 4, "--width", 24]
    command("sweep", log, "--out", tmp_path, "--recipe", "paper", "--samples", 32, *sizes)
    assert (tmp_path / "sweep.md").read_text().count("held-back games") == 2
    for layers in (1, 3):
        model = tmp_path / f"layers{layers}-heads4-width24.onnx"
        assert_engines_agree(model, log, ["ort", "tract"])
        assert "layers" in refusal("replay", log, "--model", model, "--engine", "native")


def test_too_little_play_and_the_wrong_maze_are_named(command, log, tmp_path):
    short = simulated_log.write(tmp_path / "short.csv", games=2, rows=40)
    with pytest.raises(SystemExit, match="too little data"):
        command("train", short, "--out", tmp_path / "a.onnx", "--samples", 64)
    with pytest.raises(SystemExit, match=r"does not fit the maze .*it fits --maze 2019"):
        command("train", log, "--out", tmp_path / "a.onnx", "--samples", 64, "--maze", "omega-2018")


def test_a_condensed_model_can_be_distilled_again(command, log, tmp_path):
    command("condense", log, "--out", tmp_path / "again.onnx", "--states", 1000)
    scores = json.loads(run("eval", log, "--json", "--model", tmp_path / "again.onnx"))["condensed"]
    assert max(form["value"] for form in scores.values()) > 0.8


def test_explain_draws_each_analysis(command, tmp_path):
    command("explain", simulated_log.write(tmp_path / "log.csv", games=1), "--out", tmp_path, "--states", 200)
    assert {path.stem for path in tmp_path.glob("*.png")} == {"terms", "layer-1", "removal", "objects"}
    found = json.loads((tmp_path / "explain.json").read_text())
    assert found["removal_medians"]["only Pac-Man"] > found["removal_medians"]["Pac-Man at a random junction"]
    assert all(0.5 < head["variance_explained"] <= 1 for head in found["layer_1"])


def test_excluded_spans_are_left_out_and_counted(command, tmp_path, serve, capsys):
    recording = tmp_path / "day.mcap"
    daemon = serve("--record", recording)
    rig = Rig(daemon).play(frames(1000))
    rig.send("event", {"t": 0, "label": "stimulate", "exclude": [0, 50.1]})
    count = sum(attention["frame_t"] < 50.1 for attention in rig.finish())
    stop(daemon)
    command("train", recording, "--out", tmp_path / "own.onnx", "--samples", 64, "--held-back", 0)
    assert f"left out {count} junctions" in capsys.readouterr().err
    card = (tmp_path / "own.md").read_text()
    assert f"Another {count} junctions" in card and f"| 1 | {len(rig.of('attention')) - count} |" in card


def test_no_command_writes_over_a_recording_or_an_input(command, log, tmp_path):
    recording = b"\x89MCAP0\r\n and the rest"
    model, maze = tmp_path / "start.onnx", tmp_path / "maze.txt"
    files = {tmp_path / name: recording for name in ("day", "own.md", "sweep.md", "terms.png")}
    files |= {model: (ROOT / "models/vit.onnx").read_bytes(), maze: (ROOT / "mazes/2019.txt").read_bytes()}
    files |= {tmp_path / "rig.toml": b"maze = 'maze.txt'", tmp_path / "other.csv": log.read_bytes()}
    for path, content in files.items():
        path.write_bytes(content)
    (tmp_path / "link.onnx").hardlink_to(model)
    for name, out, *flags in (
        ("condense", "day"),
        ("condense", "other.csv"),
        ("condense", "link.onnx", "--model", model),
        ("condense", "maze.txt", "--config", tmp_path / "rig.toml"),
        ("train", "own.onnx"),
        ("sweep", "."),
        ("explain", "."),
    ):
        with pytest.raises(SystemExit, match="is left as it is"):
            command(name, log, "--out", tmp_path / out, *flags)
    with pytest.raises(SystemExit, match="two outputs"):
        command("train", log, "--out", tmp_path / "model.md")
    assert {path: path.read_bytes() for path in files} == files

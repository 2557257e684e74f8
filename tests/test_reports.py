"""A report stands alone: its finding, what it was made from, its terms, and text that can be read."""

import gzip
import hashlib
import html
import json
import random
import re
import statistics
import subprocess

import numpy as np
import onnx
import pandas as pd
import pytest

import layout
import simulated_log
from harness import GAZECAST, ROOT, Daemon, refusal, run
from play import Rig, frames, gaze, glancing, stop, watched
from test_eval_saccades import TARGETS, simulated_gaze
from test_fit_landing import with_config, write_sitting
from test_watch import browser, chromium  # noqa: F401

# ruff: noqa: F811

LONG_NAME = "Monkey_O_left_chamber_second_session_after_recalibration"
SHIPPED_MODEL = hashlib.sha256((ROOT / "models/vit.onnx").read_bytes()).hexdigest()[:12]
SUBJECTS = ["Ann", "McB", "<b>Cy", LONG_NAME]
HELD = ("--beta", 10, "--d", 0.2, "--n", 1)
FINDINGS = {
    "junctions": r"Over \d+ junctions, the forecast of gaze is [\d.]+ bits better .* intent is correct on \d+% of",
    "gaze": r"At 0.1, 0.25 and 0.5 s, the outlook ",
    "trials": r"Over 12 trials with looking, the filter scores ",
    "subjects": r"The filter predicts looking best for \d of 4 subjects, frl for \d and the control for \d",
}
TERMS = {
    "junctions": ["bits", "intent", "log loss", "95% interval", "NSS", "AUC", "rollout", "Spearman", "rank curve"],
    "gaze": ["bits", "outlook", "gaze stays", "region", "false triggers", "false alarms", "landing", "known kinds"],
    "trials": ["bits", "nats", "frl", "control", "h", "p_r", "n", "eta", "d", "beta", "held"],
    "subjects": ["nats", "frl", "control", "winner", "lead", "h", "p_r", "n", "eta", "d", "beta", "held"],
}


class Report:
    """One command's text and page."""

    def __init__(self, path, *command):
        self.path, self.command = path, command
        self.text = run(*command, "--html", path)
        self.html = path.read_text()
        self.words = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", self.html.split("</h1>")[1])).split())


def as_json(*command):
    return json.loads(run(*command, "--json"))


def exit_code(*command):
    return subprocess.run([GAZECAST, *map(str, command)], capture_output=True).returncode


def record(path, messages, *flags):
    daemon = Daemon(path.with_suffix(".log"), "--record", path, *flags)
    try:
        rig = Rig(daemon).play(messages)
        rig.finish()
        stop(daemon)
    finally:
        daemon.close()
    return rig


def trials_with_gaze(has_looking=True):
    rng = random.Random(0)
    for number in range(12):
        yield "gaze", gaze(number / 2, (number + 1) / 2, glancing, rate=500)
        trial = {"game": 1, "id": number, "chosen": [1, 4, 7], "rewarded": number % 3 > 0}
        yield "trial", trial | {"looking": [has_looking * rng.random() ** 4 for _ in range(9)]}


def write_tables(folder):
    """Simulated subjects who look at random, and one more with no looking. The two tables differ in letter case."""
    rng = random.Random(3)
    trials = ["Subj,Trial,Game,Chosen1,Chosen2,Chosen3,Outcome"]
    looking = ["Subj,Trial," + ",".join(f"Feature{feature}" for feature in range(1, 10))]
    for subject in [*SUBJECTS, "Blind"]:
        for trial in range(1, 16):
            choice = [*(first + rng.randrange(3) for first in (1, 4, 7)), rng.randrange(2)]
            times = ["" if subject == "Blind" else round(rng.random() ** 8, 4) for _ in range(9)]
            trials.append(",".join(map(str, [subject, trial, 1, *choice])))
            looking.append(",".join(map(str, [subject.upper(), trial, *times])))
    (folder / "trials.csv").write_text("\n".join(trials))
    (folder / "looking.csv").write_text("\n".join(looking))
    return "--trials", folder / "trials.csv", "--looking", folder / "looking.csv"


def write_targets(folder):
    folder.mkdir()
    simulated_gaze(12)[0].to_csv(folder / "gaze.csv", index=False)
    rows = [(t / 10, t // 40, name, LONG_NAME, *at) for t in range(120) for name, at in TARGETS.items()]
    pd.DataFrame(rows, columns=["t", "trial", "id", "kind", "x", "y"]).to_csv(folder / "objects.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("reports")


@pytest.fixture(scope="module")
def live_bits(folder):
    """Records play with a lab's own parameters, and gives the mean score of its outcomes, by their gaze."""
    shipped = (ROOT / "models/parameters.toml").read_text()
    (folder / "ours.toml").write_text(re.sub(r"(?m)^screen = .*", "screen = 2.0", shipped))
    rig = record(folder / "ours.mcap", watched(frames(40)), "--parameters", folder / "ours.toml")
    timely = {attention["seq"] for attention in rig.of("attention") if not attention["stale"]}
    scored = [one for one in rig.of("outcome") if one["bits"] is not None and one["attention_seq"] in timely]
    return np.average([one["bits"] for one in scored], weights=[one["gaze_valid_s"] for one in scored])


@pytest.fixture(scope="module")
def trials(folder):
    record(folder / "S1.mcap", trials_with_gaze())
    return folder / "S1.mcap"


@pytest.fixture(scope="module")
def reports(folder, trials):
    log = simulated_log.write(folder / f"{LONG_NAME}.csv", games=2, rows=130)
    commands = {
        "junctions": ("eval", log),
        "gaze": ("eval", write_targets(folder / "targets")),
        "trials": ("eval", trials),
        "subjects": ("fit", *write_tables(folder), *HELD),
    }
    return {kind: Report(folder / f"{kind}.html", *command) for kind, command in commands.items()}


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("junctions", [f"{LONG_NAME}.csv", f"SHA-256 {SHIPPED_MODEL}", "the built-in set (fingerprint", '"anyone"']),
        ("gaze", ["targets", '"outlook", the default', '"landing", the default', "1920×1080 px"]),
        ("trials", ["S1.mcap", "the particle filter", "and n 2, as recorded"]),
        ("subjects", ["trials.csv", "looking.csv", "the particle filter", "h, p_r, eta fitted to each subject"]),
    ],
)
def test_each_opens_with_its_finding_and_names_what_it_was_made_from(reports, kind, names):
    for shown in (reports[kind].text, reports[kind].words):
        assert re.match(FINDINGS[kind], shown)
        for name in [run("--version").strip(), *names]:
            assert name in shown


@pytest.mark.parametrize("kind", TERMS)
def test_each_term_is_explained_once_before_a_second_table_uses_it(reports, kind):
    report = reports[kind]
    for term in TERMS[kind]:
        assert report.text.count(f"\n  * {term}: ") == 1, term
        explanations = re.finditer(r'(?s)<dl class="terms">.*?</dl>', report.html)
        [place] = [found.start() for found in explanations if f"<dt>{term}</dt>" in found[0]]
        tables = re.findall(r"(?s)<table>.*?</table>", report.html[:place])
        assert not any(re.search(rf"\b{term}\b", re.sub("<.*?>", " ", table)) for table in tables[:-1]), term


@pytest.mark.parametrize("kind", FINDINGS)
def test_all_text_can_be_read_at_any_width(reports, browser, kind):
    browser.open(reports[kind].path.as_uri())
    assert browser.run("return document.querySelectorAll('svg text').length") > 10
    assert layout.flaws_by_width(browser) == {}


def test_each_map_has_the_scale_of_its_values_and_marks_its_junction(reports):
    report = reports["junctions"]
    attentions = map(json.loads, run("replay", report.command[1], "--topics", "attention").splitlines())
    by_seq = {attention["seq"]: attention for attention in attentions}
    maps = re.findall(r'<figure class="map">(.*?)<figcaption>Prediction (\d+): (\w+)', report.html)
    assert len(maps) >= 10
    for svg, seq, key in maps:
        attention = by_seq[int(seq)]
        assert '<path class="junction" d="M{} {}m'.format(*attention["junction"]) in svg
        peak = 100 * max(attention[key]) / sum(attention[key])
        assert list(map(float, re.findall(r">([\d.]+)%<", svg))) == pytest.approx([0, peak / 4, peak], abs=0.06)


def test_a_recording_is_scored_with_its_own_parameters_unless_others_are_named(folder, live_bits):
    own = as_json("eval", folder / "ours.mcap")
    assert own["forecast"]["bits"]["value"] == pytest.approx(live_bits, abs=0.02)
    [used] = re.findall(r"^(a fitted set .*), the recording's own$", own["provenance"]["files"][0]["parameters"])
    assert "the very play" in own["provenance"]["rivals"] and own["leads"].keys() == own["rivals"].keys() != set()

    named = as_json("eval", folder / "ours.mcap", "--parameters", folder / "ours.toml")
    assert named["forecast"] == own["forecast"]
    assert named["provenance"]["files"][0]["parameters"] == f"{used}, from {folder / 'ours.toml'}"

    other = as_json("eval", folder / "ours.mcap", "--parameters", "built-in")
    assert other["forecast"]["bits"]["value"] > live_bits + 0.5
    assert other["provenance"]["files"][0]["parameters"].endswith(f"The recording was made with another: {used}")


def test_another_model_than_the_recordings_is_said_to_be_so(folder, live_bits, tmp_path):
    model = onnx.load(ROOT / "models/vit.onnx")
    model.doc_string = "another file"
    onnx.save(model, tmp_path / "other.onnx")
    flags = [folder / "ours.mcap", "--parameters", "built-in", "--model"]
    assert re.search(
        rf"other.onnx. The recording was made with another: .*{SHIPPED_MODEL}",
        Report(tmp_path / "report.html", "eval", *flags, tmp_path / "other.onnx").words,
    )
    assert "another" not in as_json("eval", *flags, ROOT / "models/vit.onnx")["provenance"]["files"][0]["model"]


def test_files_that_were_cut_or_left_out_are_named(folder, trials, tmp_path):
    whole = gzip.decompress((ROOT / "tests/recordings/simulated-0.2.0.mcap.gz").read_bytes())
    (tmp_path / "cut.mcap").write_bytes(whole[:-20_000])
    report = Report(tmp_path / "report.html", "eval", tmp_path / "cut.mcap", trials, "--parameters", "built-in")
    for shown in (report.text, report.words):
        assert re.search(r"Warning: \S*cut.mcap is cut short", shown)
        assert "S1.mcap has no approach to a junction" in shown

    record(tmp_path / "blind.mcap", trials_with_gaze(has_looking=False))
    for command in (["eval"], ["fit", *HELD]):
        assert "blind.mcap has no looking in any trial, and is left out" in run(
            *command, trials, tmp_path / "blind.mcap"
        )


def test_subjects_keep_their_names_and_each_has_a_winner_and_its_lead(reports):
    report = reports["subjects"]
    fits = list(map(json.loads, run(*report.command, "--json").splitlines()))
    assert sorted(fit["subject"] for fit in fits) == sorted(SUBJECTS)
    assert "left out for having no looking times: subjects Blind" in report.words and "<b>" not in report.html
    for fit in fits:
        _, (second, _), (best, winner) = sorted((fit[key]["loglik"], key) for key in ("filter", "frl", "control"))
        assert (fit["winner"], fit["lead_nats"]) == (winner, pytest.approx(best - second))
        for shown in (report.text, report.words):
            assert re.search(rf"{fit['subject']}( +-?[\d.]+){{3}} +{winner} +{best - second:.2f}", shown)


def test_a_median_is_between_the_middle_two_and_held_values_are_not_findings(reports):
    report = reports["subjects"]
    fits = list(map(json.loads, run(*report.command, "--json").splitlines()))
    [line] = re.findall(r"Medians: (.*)\.", report.text)
    medians = {name: float(value) for name, value in map(str.split, line.split(", "))}
    values = {name: [(fit["filter"] | fit["frl"])[name] for fit in fits] for name in ("h", "p_r", "eta")}
    assert medians == pytest.approx({name: statistics.median(values[name]) for name in values})
    assert medians != pytest.approx({name: statistics.median_high(values[name]) for name in values})
    assert fits[0]["held"] == ["n", "d", "beta"]
    assert re.search(r"h +p_r +n \(held\) +eta +d \(held\) +beta \(held\)", report.words)
    assert "n held at 1" in report.text and "n > 0" not in report.text and "Fitted memory" not in report.words


def test_a_filter_that_is_behind_is_said_to_trail(folder):
    text = run("fit", *write_tables(folder), *HELD, "--h", 0.001, "--pr", 0.999)
    assert re.search(r"trails the control by \d", text) and "by -" not in text


def test_fits_of_a_player_and_of_a_small_model_say_what_they_were_made_from(reports, tmp_path):
    log = reports["junctions"].command[1]
    sitting = with_config(write_sitting(tmp_path / "day/first", 1, 330))
    fits = {
        r"Learned from \d+ turns": (["--intent", log], [str(log), SHIPPED_MODEL, 'the player "anyone"']),
        r"Fitted to \d+ saccades in": (["--landing", *sitting], ["day/first", 'the model "landing"', "* loss: "]),
    }
    for number, (finding, (flags, names)) in enumerate(fits.items()):
        text = run("fit", *flags, "--out", tmp_path / f"{number}.fitted")
        assert re.match(finding, text)
        assert all(name in text for name in [run("--version").strip(), *names]), text


def test_fit_without_its_new_file_is_a_fault_of_usage(reports, trials, tmp_path):
    log = reports["junctions"].command[1]
    for flags in ([log], [log, "--outlook"], [log, "--intent"], [log, trials], [tmp_path / "missing.csv"]):
        assert exit_code("fit", *flags) == 2
    assert "--out" in refusal("fit", log)


def test_trials_in_a_recording_take_no_other_score_away(reports, trials, tmp_path):
    saccades = as_json("eval", trials, "--saccades", "--no-ablations")["saccades"]
    assert saccades["scored"] + saccades["stale"] == 12
    both = tmp_path / "both.mcap"
    record(both, [*watched(frames(20)), ("trial", {"game": 1, "id": 1, "chosen": [1], "rewarded": True})])
    alone = as_json("eval", both)
    assert as_json("eval", trials, both)["forecast"] == alone["forecast"] and alone["junctions"] > 0
    assert "too little data" in refusal("fit", both, trials, "--out", tmp_path / "fitted.toml")

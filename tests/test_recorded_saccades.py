"""Saccades in files: `export`, `replay`, `inspect` and the clients' readers. The eye is simulated."""

import csv
import gzip
import io
import itertools
import json
import subprocess

import msgpack
import numpy as np
import pytest
import scipy.io

import gazecast
from harness import GAZECAST, ROOT, Daemon, replay, run
from hops import DURATION_S, EVERY_S, FRAME_S, PLACES, RATE_HZ, RIG, eye, hopping, objects
from play import Rig, frames, lab_log, offline, records, stop
from rigs import octave

FORMULA = "=1+1"
AHEAD_S = 5000.0
FORMATS = ("csv", "npz", "mat")


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    """It begins in saccade 1 and ends in saccade 6. A blink takes saccade 3, and a late event excludes saccade 4."""
    folder = tmp_path_factory.mktemp("saccades")
    (folder / "rig.toml").write_text(f"{RIG}[recording]\nfolder = '.'\n")
    daemon = Daemon(folder / "daemon.log", "--config", folder / "rig.toml")
    frame = {"objects": objects([FORMULA, 7]), "tag": "easy"}
    try:
        rig = Rig(daemon).play([("sync", {"game_t": 0.0, "tracker_t": AHEAD_S})])
        rig.play(hopping(0, 0.52, frame, ahead_s=AHEAD_S))
        assert daemon.ask("record", action="start", name="day")["ok"]
        rig.play(hopping(0.52, 3.02, frame, blink=(1.52, 1.65), ahead_s=AHEAD_S))
        rig.send("event", {"t": 3.0, "label": "stimulated", "exclude": [2.02, 2.3]})
        assert daemon.ask("record", action="stop")["ok"]
        stop(daemon)
    finally:
        daemon.close()
    return folder / "day.mcap"


def published(path):
    return [msgpack.unpackb(body) for _, body in records(path, "saccade")]


def by_saccade(messages):
    return [list(flight) for _, flight in itertools.groupby(messages, lambda message: message["id"])]


def said(*arguments):
    done = subprocess.run([GAZECAST, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def exported(path, folder):
    """The table in each format, and what `export` said."""
    done = said("export", path, "--rows=saccades", *(f"-o{folder}/saccades.{ending}" for ending in FORMATS))
    rows = csv.DictReader(io.StringIO((folder / "saccades.csv").read_text()))
    return rows, np.load(folder / "saccades.npz"), scipy.io.loadmat(folder / "saccades.mat"), done.stderr


def inspected(path):
    return json.loads(run("inspect", path, "--json"))["saccades"]


def test_export_has_a_row_for_each_saccade_and_leaves_out_what_the_recording_does_not_show(day, tmp_path):
    rows, arrays, variables, warnings = exported(day, tmp_path)
    rows, flights = list(rows), by_saccade(published(day))
    assert arrays["ending"].tolist() == ["landed", "landed", "lost", "landed", "landed", "cut"]
    assert "saccades need" not in warnings and "without saccades" not in warnings

    def first(get):
        return [np.nan, *(get(flight[0]) for flight in flights[1:])]

    def landed(get):
        return [get(flight[-1]) if flight[-1]["phase"] == "landed" else np.nan for flight in flights]

    expected = {
        "id": [1, 2, 3, 4, 5, 6],
        "onset_t": [flight[0]["onset_t"] for flight in flights],
        "from_x_px": [flight[0]["from_px"][0] for flight in flights],
        "detected_t": first(lambda message: message["t"]),
        "latency_us": first(lambda message: message["latency_us"]),
        "first_x_px": first(lambda message: message["landing_px"][0]),
        "first_sd_y_px": first(lambda message: message["sd_px"][1]),
        "end_t": landed(lambda message: message["end_t"]),
        "landing_y_px": landed(lambda message: message["landing_px"][1]),
        "peak_deg_per_s": landed(lambda message: message["peak_deg_per_s"]),
        "messages": list(map(len, flights)),
        "stale": [any(message["stale"] for message in flight) for flight in flights],
        "whole": [0, 1, 1, 1, 1, 0],
        "excluded": [0, 0, 0, 1, 0, 0],
    }
    for name, values in expected.items():
        for column in ([float(row[name] or "nan") for row in rows], arrays[name], variables[name].ravel()):
            np.testing.assert_array_equal(column, values, name)

    has_landed = arrays["ending"] == "landed"
    assert arrays["onset_t"] == pytest.approx(EVERY_S * arrays["id"], abs=0.01)
    assert arrays["onset_tracker_t"] == pytest.approx(arrays["onset_t"] + AHEAD_S, abs=1e-6)
    assert arrays["amplitude_deg"][has_landed] == pytest.approx(10, abs=0.5)
    assert arrays["duration_s"][has_landed] == pytest.approx(DURATION_S, abs=0.015)
    assert arrays["object"].tolist() == ["7", FORMULA, "", FORMULA, "7", ""]
    assert (rows[1]["object"], rows[1]["kind"], rows[1]["trial"], rows[1]["tag"]) == (
        f"'{FORMULA}",
        "prey",
        "1",
        "easy",
    )
    since_frame_s = (arrays["onset_t"] - FRAME_S * arrays["frame_seq"])[1:]
    assert all(since_frame_s > 0) and all(since_frame_s < FRAME_S + 1e-9)


def test_python_reads_the_rows_that_export_writes_and_every_message(day, tmp_path):
    _, arrays, _, _ = exported(day, tmp_path)
    recording = gazecast.load_recording(day)
    assert "saccades" not in vars(recording)
    table = recording.saccades.drop(columns="arrival")
    for name in table:
        column = arrays[name.replace("_px_x", "_x_px").replace("_px_y", "_y_px")]
        is_text = column.dtype.kind == "U"
        np.testing.assert_array_equal(table[name].fillna("").map(str) if is_text else table[name], column, name)
    messages = recording.saccade_messages
    assert messages["seq"].tolist() == [message["seq"] for message in published(day)]
    landings = [(message["landing_px"] or [np.nan])[0] for message in published(day)]
    np.testing.assert_array_equal(messages["landing_px_x"], landings)


def test_a_recording_that_begins_between_saccades_has_the_next_one_whole(serve, tmp_path):
    (tmp_path / "rig.toml").write_text(f"{RIG}[recording]\nfolder = '.'\n")
    daemon = serve("--config", tmp_path / "rig.toml")
    gaze_alone = [message for message in hopping(0.3, 1.1, {}) if message[0] == "gaze"]
    rig = Rig(daemon).play(gaze_alone[:20])
    assert daemon.ask("record", action="start", name="late")["ok"]
    rig.play(gaze_alone[20:])
    stop(daemon)
    path = tmp_path / "late.mcap"
    [row], _, _, _ = exported(path, tmp_path)
    assert (row["id"], row["whole"], row["trial"], row["object"]) == ("2", "1", "", "")
    assert gazecast.load_recording(path).saccades["whole"].tolist() == [True]
    assert list(map(offline, replay(path))) == list(map(offline, published(path)))


def test_matlab_loads_the_table(day, serve, tmp_path):
    exported(day, tmp_path)
    script = "day = gazecast.loadExport('saccades.mat'); printf('%s %d', day.ending{3}, day.id(day.excluded));"
    assert octave(script, serve(), tmp_path)[0] == "lost 4"


def test_a_recording_with_no_saccades_gives_an_empty_table_and_says_why(day, tmp_path):
    old = tmp_path / "old.mcap"
    old.write_bytes(gzip.decompress((ROOT / "tests/recordings/simulated-0.1.0.mcap.gz").read_bytes()))
    names = exported(day, tmp_path)[0].fieldnames
    rows, arrays, variables, warnings = exported(old, tmp_path)
    assert rows.fieldnames == list(arrays) == names and list(rows) == []
    assert {arrays[name].shape for name in names} == {(0,)} and {variables[name].size for name in names} == {0}
    assert "recorded without saccades" in warnings or "saccades need 200 Hz" in warnings
    assert (inspected(old)["recorded"], inspected(old)["model"]) == (0, None)
    empty, full = gazecast.load_recording(old), gazecast.load_recording(day)
    assert empty.saccades.empty and list(empty.saccades) == list(full.saccades)
    assert empty.saccade_messages.empty and list(empty.saccade_messages) == list(full.saccade_messages)


def test_replay_gives_the_recorded_saccades_and_inspect_counts_them(day):
    assert list(map(offline, replay(day, topic="saccade"))) == list(map(offline, published(day)))
    assert f"verified: {len(records(day, 'saccade', 'outlook'))} messages" in run("replay", "--verify", day)
    report = inspected(day)
    assert report.pop("model")
    assert report == {"available": True, "why_not": None, "recorded": 6, "landed": 4, "lost": 1}


@pytest.mark.parametrize("has_outlooks", [True, False])
def test_pacman_gets_its_saccades_only_on_request(serve, tmp_path, has_outlooks):
    (tmp_path / "rig.toml").write_text(f"[outlook]\npacman = {json.dumps(has_outlooks)}\n")
    path = tmp_path / "pacman.mcap"
    daemon = serve("--config", tmp_path / "rig.toml", "--record", path)
    Rig(daemon).play(hopping(0.3, 0.6, {"pacman": [3, 6]}, "frame", places=[(900, 302), (697, 302)]))
    stop(daemon)
    messages = published(path)
    assert messages and replay(path, topic="saccade") == []
    assert list(map(offline, replay(path, "--topics=saccade"))) == list(map(offline, messages))
    outlooks = "15 outlooks and " if has_outlooks else ""
    assert f"and so are {outlooks}{len(messages)} saccade messages" in run("replay", "--verify", path)


def sitting(folder, samples, until_s=None):
    """With no `until_s` it has gaze alone. One object moves, so that a later frame would change a prediction."""
    folder.mkdir()
    (folder / "rig.toml").write_text(RIG)
    (folder / "gaze.csv").write_text("t,x,y\n" + "".join(f"{t},{x},{y}\n" for t, x, y in samples))
    if until_s is not None:
        (left_x, y), (right_x, _) = PLACES
        times = [n / 60 for n in range(120) if n / 60 <= until_s]
        rows = [f"{t},1,left,prey,{left_x},{y}\n{t},1,right,prey,{right_x},{y + 5 * t}\n" for t in times]
        (folder / "objects.csv").write_text("t,trial,id,kind,x,y\n" + "".join(rows))
    return [folder, "--config", folder / "rig.toml"]


SAMPLES = [eye(index) for index in range(round(1.2 * RATE_HZ))]


def test_a_sitting_prints_saccades_that_use_nothing_stamped_after_them(tmp_path):
    printed = replay(*sitting(tmp_path / "whole", SAMPLES, 1.2))
    assert {message["topic"] for message in printed} == {"outlook", "saccade"}
    whole = [message for message in printed if message["topic"] == "saccade"]
    first, second = by_saccade(whole)
    assert (first[-1]["object"], second[-1]["object"]) == ("right", "left")
    for cut in (first[0], first[len(first) // 2], first[-1], second[1]):
        samples = [sample for sample in SAMPLES if sample[0] <= cut["t"]]
        messages = replay(*sitting(tmp_path / str(cut["seq"]), samples, cut["t"]), topic="saccade")
        assert messages[: cut["seq"]] == whole[: cut["seq"]]
        assert [message["phase"] for message in messages[cut["seq"] :]] == ["lost"] * (cut["phase"] == "flight")


def test_gaze_alone_has_saccades_that_name_no_object(tmp_path):
    done = said("replay", *sitting(tmp_path / "s", SAMPLES))
    messages = list(map(json.loads, done.stdout.splitlines()))
    assert [message["object"] for message in messages if message["phase"] == "landed"] == [None, None]
    assert "its saccades name no object" in done.stderr and "saccades need" not in done.stderr
    assert inspected(tmp_path / "s") == {"available": True, "why_not": None}


def test_gaze_that_is_too_slow_is_named_as_the_reason_for_no_saccades(tmp_path):
    slow = sitting(tmp_path / "slow", SAMPLES[::4], 1.2)
    done = said("replay", *slow, "--topics=saccade")
    assert done.stdout == "" and "gaze comes at 125 Hz, and saccades need 200 Hz or more" in done.stderr
    assert "saccades need" not in said("replay", *slow, "--topics=outlook").stderr

    sitting(tmp_path / "mixed", SAMPLES[:300] + SAMPLES[300::4])
    report = inspected(tmp_path / "mixed")
    assert report["available"] and "% of the time gaze comes at 125 Hz" in report["why_not"]

    (tmp_path / "log.csv").write_text(lab_log(frames(20)))
    assert "saccades need" not in said("replay", tmp_path / "log.csv").stderr
    assert "saccades need" in said("replay", tmp_path / "log.csv", "--topics=saccade").stderr
    assert not inspected(tmp_path / "log.csv")["available"]


def test_inspect_judges_an_asc_file_by_its_samples(tmp_path):
    for step_ms, is_available in ((2, True), (8, False)):
        (tmp_path / "eye.asc").write_text("".join(f"{1000 + step_ms * n}\t1.0\t2.0\t900.0\t...\n" for n in range(30)))
        assert inspected(tmp_path / "eye.asc")["available"] == is_available

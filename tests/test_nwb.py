"""NWB files, and export's rows of gaze and frames, against the recordings that they are made from."""

import gzip
import hashlib
import json
import subprocess
import sys
import warnings

import msgpack
import numpy as np
import pandas as pd
import pynwb
import pytest
import scipy.io
from mcap.writer import Writer
from numpy.testing import assert_allclose, assert_array_equal
from nwbinspector import Importance, inspect_nwbfile_object

from gazecast import GazecastError, load_recording
from harness import ROOT, run
from play import Rig, approach, records, stop

SUBJECT = {"subject_id": "Simulated", "species": "Macaca mulatta", "sex": "U", "age": "P9Y"}
KEPT = sorted(path.name.removesuffix(".gz") for path in (ROOT / "tests/recordings").glob("*.mcap.gz"))
#: The computer's time at the start of a made-up recording.
START_S = 1.7e9
#: The computer's clock is counted from 1970 in doubles, which is exact to a quarter of a microsecond.
ROUNDING_S = 2e-6


def kept(name, folder):
    path = folder / name
    path.write_bytes(gzip.decompress((ROOT / f"tests/recordings/{name}.gz").read_bytes()))
    return path


def made_up(path, messages, order=sorted):
    """A recording of messages, each with the seconds after the start at which it came."""
    stamped = sorted(messages, key=lambda message: message[0])
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start()
        writer.add_metadata("gazecast", {"format": "1", "version": "0.2.0", "run": "made-up"})
        channels = {topic: writer.register_channel(topic, "msgpack", 0) for topic in {topic for _, topic, _ in stamped}}
        for index in order(range(len(stamped))):
            since_s, topic, body = stamped[index]
            time_ns = int(START_S) * 10**9 + round(since_s * 1e9) + index
            writer.add_message(channels[topic], time_ns, msgpack.packb(body), time_ns, index + 1)
        writer.finish()
    return path


@pytest.fixture
def convert():
    """Gives a recording's NWB file, once both checkers have passed it, and the warnings of its making."""
    files = []

    def make(path, **options):
        out = path.with_name(f"{len(files)}.nwb")
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            load_recording(path).to_nwb(out, subject=SUBJECT, **options)
        assert pynwb.validate(path=out) == []
        files.append(pynwb.NWBHDF5IO(out))
        nwb = files[-1].read()
        assert list(inspect_nwbfile_object(nwb, importance_threshold=Importance.CRITICAL)) == []
        return nwb, " ".join(str(warning.message) for warning in warned)

    yield make
    for file in files:
        file.close()


def exported(path, rows):
    out = path.with_name(f"{rows}.npz")
    run("export", path, "--rows", rows, "-o", out)
    return dict(np.load(out))


def gaze_of(nwb):
    series = nwb.processing["behavior"]["EyeTracking"]["gaze"]
    return series.timestamps[:], series.data[:]


def assert_agrees_with_export(nwb, path):
    behavior = nwb.processing["behavior"]
    shifts = behavior["clock_epochs"]["shift"][:]
    gaze = exported(path, "gaze")
    timed = ~np.isnan(gaze["t"])
    times, places = gaze_of(nwb)
    assert_allclose(times, (gaze["t"] + shifts[gaze["epoch"]])[timed], rtol=0, atol=ROUNDING_S)
    assert_array_equal(places, np.c_[gaze["x_px"], gaze["y_px"]][timed])
    if not np.isnan(gaze["pupil"]).all():
        assert_array_equal(behavior["PupilTracking"]["pupil"].data[:], gaze["pupil"][timed])
    if not np.isnan(gaze["tracker_t"]).all():
        assert_allclose(behavior["tracker_time"].data[:], gaze["tracker_t"][timed], rtol=0, atol=ROUNDING_S)

    frames = exported(path, "frames")
    assert behavior["frames"].colnames == ("time", *frames)
    for name, column in frames.items():
        if column.dtype.kind == "U":
            assert list(behavior["frames"][name][:]) == list(column), name
        else:
            assert_allclose(behavior["frames"][name][:], column, rtol=0, atol=ROUNDING_S, err_msg=name)
    assert_allclose(behavior["frames"]["time"][:], frames["t"] + shifts[frames["epoch"]])


@pytest.mark.parametrize("name", KEPT)
def test_every_kept_recording_converts_with_its_own_values(name, tmp_path, convert):
    path = kept(name, tmp_path)
    recording = load_recording(path)
    nwb, warned = convert(path)
    behavior = nwb.processing["behavior"]
    assert not warned
    assert_agrees_with_export(nwb, path)

    [shift] = behavior["clock_epochs"]["shift"][:]
    times, places = gaze_of(nwb)
    assert_array_equal(places, recording.gaze[["x", "y"]])
    assert min(times[0], behavior["frames"]["time"][0]) == pytest.approx(0, abs=1e-9)
    assert abs(nwb.session_start_time.timestamp() - recording.gaze.arrival[0]) < 1
    # The daemon's own `scene` messages have the samples in game time.
    scenes = [msgpack.unpackb(body)["gaze"] for _, body in records(path, "scene")]
    time_by_x = dict(zip(places[:, 0], times - shift, strict=True))
    shown = [
        (time_by_x[x], t) for scene in scenes for t, x in zip(scene["t"], scene["x"], strict=True) if x in time_by_x
    ]
    assert shown
    assert_allclose(*zip(*shown, strict=True), rtol=0, atol=ROUNDING_S)

    identity = dict(zip(behavior["provenance"]["key"][:], behavior["provenance"]["value"][:], strict=True))
    assert identity["model_sha256"] == recording.facts["model_sha256"]
    assert identity["release"] == recording.facts["version"]
    assert json.loads(identity["parameters"]) == json.loads(recording.facts["config"])["parameters"]

    if name.startswith("objects"):
        objects = behavior["objects"]
        assert_array_equal(objects["x_px"][:], recording.objects.x)
        assert list(behavior["object_names"]["kind"][:][objects["object"].data[:]]) == list(recording.objects.kind)
        assert_array_equal(behavior["Position"]["a"].data[:], recording.objects.query("id == 'a'")[["x", "y"]])
        saccades = nwb.intervals["saccades"].to_dataframe()
        assert_allclose(saccades.start_time, recording.saccades.onset_t + shift)
        assert list(saccades.ending) == list(recording.saccades.ending)
        assert_array_equal(saccades.amplitude_deg, recording.saccades.amplitude_deg)
        assert "junctions" not in nwb.intervals
        return

    tiles = recording.frames[["pacman_x", "pacman_y"]].to_numpy()
    assert_allclose(behavior["Position"]["pacman"].data[:], [610, 140] + (tiles + 0.5) * 25)
    junctions, expected = nwb.intervals["junctions"].to_dataframe(), recording.junctions()
    assert_allclose(junctions.start_time, expected.frame_t + shift)
    assert_allclose(junctions.left_time, expected.left_t + shift)
    for key in ("choice", "intent"):
        assert_array_equal(list(junctions[key]), expected[[f"{key}_{way}" for way in ("up", "down", "left", "right")]])
    assert list(junctions.outcome) == list(expected.end)
    assert list(junctions.direction) == list(expected.direction.fillna(""))
    assert_array_equal(list(junctions.forecast), list(expected.forecast))
    assert list(nwb.trials["trial"][:]) == list(dict.fromkeys(recording.frames.trial))
    assert sum(nwb.trials["frame_count"][:]) == len(recording.frames)
    assert_allclose(nwb.events["events"]["timestamp"][:], recording.events.t + shift)
    assert_allclose(
        nwb.invalid_times.to_dataframe()[["start_time", "stop_time"]], np.add(list(recording.events.exclude), shift)
    )
    assert_array_equal(nwb.intervals["feature_trials"]["looking"][:], list(recording.trials.looking))
    food = behavior["food"].to_dataframe().query("kind == 'pellet'")
    for frame in recording.frames.iloc[::20].itertuples():
        lying = food[(food.first_time <= frame.t + shift) & (frame.t + shift <= food.last_time)]
        assert sorted(map(tuple, lying.tile)) == sorted(map(tuple, frame.pellets))


def day(restart_s, seconds, gaze_clock, has_sync):
    """A game whose clock starts at 5000 and restarts at 0. A sample's x is the true time, and so is an object's."""
    rng = np.random.default_rng(0)

    def game_t(now):
        return 5000 + now if now < restart_s else now - restart_s

    def tracker_t(now):
        return 300 + now * 1.0001

    for seq, now in enumerate(np.arange(0, seconds, 0.05).tolist()):
        is_between_trials = restart_s - 0.5 < now < restart_s + 0.2
        things = [{"id": "a/b", "kind": "prey", "x": now, "y": 1}]
        frame = {"seq": seq, "t": game_t(now), "trial": 1 + (now > restart_s), "objects": things}
        if not is_between_trials:
            yield now + 0.001 + 0.002 * rng.random() * (seq % 3 > 0), "objects", frame
        if has_sync and seq % 20 == 1:
            yield now + 0.001, "sync", {"game_t": game_t(now) + 0.003 * (seq % 40 == 1), "tracker_t": tracker_t(now)}
    for batch in np.arange(0.01, seconds, 0.002).reshape(-1, 5).tolist():
        stamps = [game_t(now) if gaze_clock == "game" else tracker_t(now) for now in batch]
        body = {"t": stamps, "x": batch, "y": [2] * 5, "pupil": [900] * 5, "clock": gaze_clock}
        yield batch[-1] + 0.001 + 0.004 * rng.random(), "gaze", body
    for now in (restart_s - 0.3, restart_s + 0.1):
        yield now + 0.002, "event", {"t": game_t(now), "label": "juice", "exclude": [game_t(now), game_t(now) + 0.1]}


@pytest.mark.parametrize("gaze_clock, has_sync", [("game", False), ("tracker", True), ("tracker", False)])
def test_everything_stays_on_one_clock_across_a_restart(tmp_path, convert, gaze_clock, has_sync):
    path = made_up(tmp_path / "day.mcap", day(30, 35, gaze_clock, has_sync))
    nwb, warned = convert(path)
    assert not warned
    assert_agrees_with_export(nwb, path)
    times, places = gaze_of(nwb)
    assert len(times) == 17495 and np.all(np.diff(times) >= 0)
    assert_allclose(times, places[:, 0], rtol=0, atol=0.008)
    prey = nwb.processing["behavior"]["Position"]["a%2Fb"]
    assert_allclose(prey.timestamps[:], prey.data[:, 0], rtol=0, atol=0.008)
    assert_allclose(nwb.trials["start_time"][:], [0, 30.2], atol=0.06)
    assert_allclose(nwb.events["events"]["timestamp"][:], [29.7, 30.1], atol=0.008)
    assert_allclose(nwb.invalid_times["stop_time"][:], [29.8, 30.2], atol=0.008)
    assert nwb.session_start_time.timestamp() == pytest.approx(START_S, abs=0.005)
    assert nwb.processing["behavior"]["EyeTracking"]["gaze"].data.compression == "gzip"


def test_a_file_in_another_order_and_a_chosen_zero_only_shift_the_times(tmp_path, convert):
    messages = list(day(2, 4, "tracker", True))
    usual, _ = convert(made_up(tmp_path / "usual.mcap", messages))
    other, _ = convert(made_up(tmp_path / "reversed.mcap", messages, reversed), zero_t=4990)
    assert_allclose(gaze_of(other)[0], gaze_of(usual)[0] + 10)
    assert (usual.session_start_time - other.session_start_time).total_seconds() == pytest.approx(10, abs=1e-5)


def test_lost_gaze_is_nan_and_gaze_with_no_game_time_is_kept_apart(tmp_path, convert):
    things = {b"id": 7.0, b"kind": b"prey", b"x": 1, b"y": 2, b"radius": []}
    messages = [
        (0.0, "gaze", {"t": 99.9, "x": 1, "y": 1}),
        (0.1, "sync", {"game_t": 10, "tracker_t": 100}),
        (0.1, "objects", {b"seq": 1.0, b"t": 10, b"trial": 3.0, b"objects": things}),
        (0.2, "gaze", {"t": [100, 100.01, 100.02, None], "x": [2, -32768, 4, 0], "y": [2, 3, None, 0], "pupil": []}),
        (0.3, "gaze", {b"t": [100.015, 100.03], b"x": [5, 6], b"y": [5, 6], b"pupil": [np.nan, 800]}),
    ]
    path = made_up(tmp_path / "day.mcap", messages)
    nwb, warned = convert(path)
    assert_agrees_with_export(nwb, path)
    times, places = gaze_of(nwb)
    assert_allclose(times, [0, 0.01, 0.02, 0.03])
    assert_array_equal(places, [[2, 2], [np.nan, np.nan], [np.nan, np.nan], [6, 6]])
    assert list(nwb.processing["behavior"]["unplaced_gaze"]["x_px"][:]) == [1, 5]
    assert "2 samples of gaze have no place" in warned and "2 samples" in nwb.notes
    assert list(nwb.trials["trial"][:]) == ["3"] and list(nwb.intervals) == ["trials"]

    run("export", path, "--rows", "gaze", "-o", tmp_path / "gaze.csv", "-o", tmp_path / "gaze.mat")
    for table in (pd.read_csv(tmp_path / "gaze.csv"), scipy.io.loadmat(tmp_path / "gaze.mat")):
        assert_allclose(np.ravel(table["t"]), [np.nan, 10, 10.01, 10.02, np.nan, 10.03])
        assert_allclose(np.ravel(table["tracker_t"]), [99.9, 100, 100.01, 100.02, 100.015, 100.03])


def test_gaze_during_a_pause_of_the_games_clock_is_not_mixed_into_the_next_trial(tmp_path, convert):
    messages = []
    for step in range(600):
        now = step / 100
        game_t = now if now < 2 else now - 2
        if step % 10 == 0 and not 2 <= now < 4:
            messages.append((now, "sync", {"game_t": game_t, "tracker_t": 50 + now}))
            messages.append((now, "objects", {"seq": step, "t": game_t, "trial": 1 + (now > 3), "objects": []}))
        messages.append((now + 0.001, "gaze", {"t": 50 + now, "x": step, "y": 0}))
    nwb, warned = convert(made_up(tmp_path / "day.mcap", messages))
    times, places = gaze_of(nwb)
    assert list(places[:, 0]) == [*range(200), *range(400, 600)]
    assert_allclose(times, np.arange(400) / 100, atol=1e-9)
    assert "200 samples" in warned


@pytest.mark.parametrize("clock", ["game", "tracker"])
def test_gaze_alone_keeps_its_own_clock_through_a_restart(tmp_path, convert, clock):
    stamps = [70 + step / 100 if step < 300 else step / 100 for step in range(500)]
    messages = [(step / 100, "gaze", {"t": t, "x": step, "y": 0, "clock": clock}) for step, t in enumerate(stamps)]
    nwb, warned = convert(made_up(tmp_path / "day.mcap", [*messages, (4.0, "event", {"t": 4.0, "label": "a\0"})]))
    assert_allclose(gaze_of(nwb)[0], np.arange(500) / 100, atol=1e-5)
    assert_allclose(nwb.events["events"]["timestamp"][:], [4], atol=1e-5)
    assert ("times are the tracker's" in warned) == (clock == "tracker")


def test_a_live_runs_junctions_follow_their_clock_and_refused_frames_are_left_out(serve, tmp_path, convert):
    path = tmp_path / "day.mcap"
    rig = Rig(serve("--record", path))
    first, second = list(approach(1, 500.0)), list(approach(2, 0.0))
    in_a_wall = first[-1] | {"seq": 99, "t": 1.0, "pacman": [0, 0]}
    gaze = ("gaze", {"t": [500.0, 500.01, 500.02], "x": [1, 2, 3], "y": [1, 2, 3], "clock": "game"})
    late = ("event", {"t": 500.1, "label": "late", "attention_seq": 1, "exclude": [500.0, 500.0 + first[-1]["t"] % 1]})
    predictions = rig.play([first[0], gaze, *first[1:], in_a_wall, *second, late]).finish()
    stop(rig.daemon)

    nwb, _ = convert(path)
    assert_agrees_with_export(nwb, path)
    frames = nwb.processing["behavior"]["frames"].to_dataframe()
    assert list(frames.epoch) == [0] * len(first) + [1] * len(second) and frames.time.is_monotonic_increasing
    junctions = nwb.intervals["junctions"].to_dataframe()
    time_by_t = dict(zip(frames.t, frames.time, strict=True))
    assert list(junctions.start_time) == [time_by_t[prediction["frame_t"]] for prediction in predictions]
    assert_array_equal(list(junctions.intent), [prediction["intent"] for prediction in predictions])
    assert list(junctions.excluded) == [True, False]
    assert_allclose(nwb.events["events"]["timestamp"][:], [0.1])


def test_feature_trials_alone_are_the_trials(tmp_path, convert):
    messages = [
        (0, "trial", {"game": 1}),
        (2, "trial", {"game": 1, "id": 1, "chosen": [1, 9], "rewarded": True}),
        (5, "trial", {"game": 1, "id": 2, "chosen": None}),
    ]
    nwb, warned = convert(made_up(tmp_path / "day.mcap", messages))
    assert_allclose(nwb.trials.to_dataframe()[["start_time", "stop_time"]], [[0, 2], [2, 5]], atol=1e-5)
    assert [list(np.flatnonzero(chosen) + 1) for chosen in nwb.trials["chosen"][:]] == [[1, 9], []]
    assert "times are the computer's" in warned


def test_a_cut_file_converts_up_to_the_cut_and_says_so(tmp_path, convert):
    path = kept("simulated-0.2.0.mcap", tmp_path)
    whole, _ = convert(path)
    path.write_bytes(path.read_bytes()[:-150_000])
    cut, warned = convert(path)
    times = gaze_of(cut)[0]
    assert 0 < len(times) < len(gaze_of(whole)[0])
    assert_array_equal(times, gaze_of(whole)[0][: len(times)])
    assert "ends early" in warned and "ends early" in cut.notes


def test_no_file_is_replaced_unasked_or_left_half_written(tmp_path, monkeypatch):
    path = kept("objects-0.2.0.mcap", tmp_path)
    recording, out = load_recording(path), tmp_path / "day.nwb"
    recording.to_nwb(out, subject=SUBJECT)
    (tmp_path / "link.nwb").symlink_to(path)
    (tmp_path / "copy.nwb").write_bytes(path.read_bytes())
    empty = load_recording(made_up(tmp_path / "empty.mcap", [(0, "tick", {})]))

    def hashes():
        return {file.name: hashlib.sha256(file.read_bytes()).digest() for file in tmp_path.iterdir()}

    before = hashes()
    for name, options, message in [
        (path.name, {"overwrite": True}, "is the recording"),
        ("link.nwb", {"overwrite": True}, "is the recording"),
        ("copy.nwb", {"overwrite": True}, "not an NWB file"),
        ("day.nwb", {}, "exists already"),
        ("new.csv", {}, "in .nwb"),
        ("none/new.nwb", {}, "no such folder"),
        ("new.nwb", {"subject": {"age": "9 years"}}, "ISO 8601"),
        ("new.nwb", {"subject": {"name": "Omega"}}, "subject is not valid"),
        ("new.nwb", {"species": "Homo sapiens"}, "not a field"),
    ]:
        with pytest.raises(GazecastError, match=message):
            recording.to_nwb(tmp_path / name, **options)
    with pytest.raises(GazecastError, match="no gaze, frames, events or trials"):
        empty.to_nwb(tmp_path / "new.nwb")

    def fail(*_):
        raise OSError("the disk is full")

    monkeypatch.setattr(pynwb.NWBHDF5IO, "write", fail)
    with pytest.raises(OSError, match="full"):
        recording.to_nwb(out, overwrite=True)
    assert hashes() == before


def test_the_command_takes_the_metadata_and_names_what_is_lacking(tmp_path):
    path = kept("objects-0.2.0.mcap", tmp_path)
    flags = ["--subject-id", "Simulated", "--date-of-birth", "2015-03-01", "--experimenter", "A, B", "--lab", "Ours"]
    command = [sys.executable, "-m", "gazecast.nwb", path, *flags]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT / "clients/python")
    assert done.returncode == 0, done.stderr
    assert "will want the subject's species, sex." in done.stderr
    with pynwb.NWBHDF5IO(tmp_path / "objects-0.2.0.nwb") as file:
        nwb = file.read()
        assert (nwb.subject.date_of_birth.year, nwb.experimenter, nwb.lab) == (2015, ("A, B",), "Ours")

"""The EyeLink bridge, from a stand-in for pylink to the real daemon's recording. No tracker is involved."""

import csv
import subprocess
import sys
import threading

import numpy as np
import pytest

import gazecast
from harness import PATIENCE_S, until
from rigs import environment, octave, stop_and_load
from standins import pylink
from standins.pylink import SAMPLE_TYPE, Sample

NAN = float("nan")
BINOCULAR = """START\t5000 \tLEFT\tRIGHT\tSAMPLES\tEVENTS
5000\t 100.0\t 200.0\t 900.0\t 110.0\t 220.0\t 1000.0\t.....
5001\t   .\t   .\t   0.0\t 112.0\t 222.0\t 1002.0\t.....
EFIX R   4900\t5001\t101\t 112.0\t 222.0\t 1002
5002\t 104.0\t 204.0\t   0.0\t   .\t   .\t   0.0\t.....
5003\t   .\t   .\t   0.0\t   .\t   .\t   0.0\t.....
"""


@pytest.fixture
def forwarded(serve, connect, tmp_path):
    """Plays a link to its end, `step` items at a time. Returns the bridge and the daemon's recording."""

    def play(link, step=17, **options):
        daemon = serve("--record", tmp_path / "gaze.mcap")
        cast = connect(daemon)
        bridge = gazecast.EyeLinkBridge(link, cast, **options)
        assert bridge.forward() == 0
        while link.coming:
            link.arrive(step)
            bridge.forward()
            cast.flush()
        counts = cast.status()["inputs"]["gaze"]
        assert (counts["rejected"], counts["lost"], cast.dropped) == (0, 0, 0)
        return bridge, stop_and_load(daemon, tmp_path / "gaze.mcap")

    return play


def steady(times):
    return [(SAMPLE_TYPE, Sample(ms, right=(index, 300, 900))) for index, ms in enumerate(times)]


@pytest.mark.parametrize(
    ("name", "side"),
    [
        ("pm_bino1000", "left"),
        ("pm_bino1000", "right"),
        ("pm_mono500_utf8_noend", "left"),
        ("cili_mono2000", "right"),
        ("fdb_mono_remote250_crlf", "left"),
        ("chen_mono1000_vel_crlf", "right"),
    ],
)
def test_real_files_arrive_whole(data, forwarded, name, side):
    with (data / "eyelink/expected.tsv").open() as table:
        expected = next(row for row in csv.DictReader(table, delimiter="\t") if row["file"] == f"{name}.asc")
    link = pylink.Link(pylink.read_asc(data / f"eyelink/{name}.asc"))
    gaze = forwarded(link, step=101, eye=side if len(expected["eyes"]) == 2 else "both")[1].gaze
    eye = side[0].upper()
    assert (len(gaze), gaze.x.isna().sum()) == (int(expected["samples"]), int(expected[f"missing_{eye}"]))
    means = [float(expected[f"mean_{axis}_{eye}"]) for axis in "xy"]
    assert [gaze.x.mean(), gaze.y.mean()] == pytest.approx(means, abs=1e-3)
    assert gaze.t[0] == float(expected["first_ts"]) / 1000
    assert np.diff(gaze.t).min() == pytest.approx(1 / float(expected["rate_hz"]), abs=1e-6)


@pytest.mark.parametrize(
    ("eye", "x", "y", "pupil"),
    [
        ("both", [105, 112, NAN, NAN], [210, 222, NAN, NAN], [950, 1002, NAN, NAN]),
        ("left", [100, NAN, NAN, NAN], [200, NAN, NAN, NAN], [900, NAN, NAN, NAN]),
        ("right", [110, 112, NAN, NAN], [220, 222, NAN, NAN], [1000, 1002, NAN, NAN]),
    ],
)
def test_missing_data_never_enters_a_mean_and_the_task_keeps_its_events(forwarded, tmp_path, eye, x, y, pupil):
    (tmp_path / "made-up.asc").write_text(BINOCULAR)
    kinds = []
    link = pylink.Link(pylink.read_asc(tmp_path / "made-up.asc"))
    gaze = forwarded(link, eye=eye, on_data=lambda kind, _: kinds.append(kind))[1].gaze
    np.testing.assert_array_equal(gaze[["t", "x", "y", "pupil"]].T, [[5, 5.001, 5.002, 5.003], x, y, pupil])
    assert kinds == [SAMPLE_TYPE, SAMPLE_TYPE, pylink.ENDFIX, SAMPLE_TYPE, SAMPLE_TYPE]


def test_the_half_milliseconds_of_2000_hz_are_kept(forwarded):
    gaze = forwarded(pylink.Link(steady(7000 + index / 2 for index in range(40))), step=3)[1].gaze
    assert gaze.t.tolist() == pytest.approx(7 + np.arange(40) / 2000, abs=1e-9)
    assert gaze.x.tolist() == list(range(40))


def test_an_overflow_is_counted(forwarded):
    bridge, recording = forwarded(pylink.Link(steady(range(1000, 1100)), capacity=10), step=50)
    assert (bridge.overflows, bridge.timeless) == (2, 0)
    assert (recording.gaze.t * 1000).round().tolist() == [*range(1040, 1050), *range(1090, 1100)]


def test_a_link_that_carries_no_pupil_size_is_not_one_long_blink(forwarded):
    link = pylink.Link([(SAMPLE_TYPE, Sample(1000, left=(5, 6, 0), flags=pylink.SAMPLE_GAZEXY))])
    np.testing.assert_array_equal(forwarded(link)[1].gaze[["x", "y", "pupil"]], [[5, 6, NAN]])


@pytest.mark.parametrize(("samples", "fixations", "warnings"), [(0, 0, 1), (0, 5, 1), (5, 5, 1), (5, 1, 0), (5, 0, 0)])
def test_a_link_with_its_samples_off_is_reported(serve, connect, monkeypatch, caplog, samples, fixations, warnings):
    monkeypatch.setattr(gazecast.eyelink, "NO_SAMPLES_S", 0)
    link = pylink.Link(steady(range(samples)) + [(pylink.ENDFIX, None)] * fixations)
    eyes = gazecast.EyeLinkBridge(link, connect(serve()))
    for _ in range(15):
        link.arrive(1)
        eyes.forward()
    assert caplog.text.count("(1, 1, 0, 1) turns them off") == warnings


def test_a_long_pause_in_the_task_loses_nothing(forwarded):
    assert forwarded(pylink.Link(steady(range(20_000))), step=20_000)[1].gaze.x.tolist() == list(range(20_000))


def test_sync_pairs_come_from_uninterrupted_readings_on_the_task_s_own_connection(forwarded):
    tracker = pylink.EyeLink(items=steady(range(9000, 9030)))
    readings = iter([0, 0, 1.0, 1.5, 2.0, 2.0002, *[3.0] * 2])
    sync = forwarded(tracker, step=10, clock=lambda: next(readings))[1].sync
    assert sync.loc[0, ["game_t", "tracker_t"]].tolist() == pytest.approx([2.0001, 9.019])
    assert tracker.is_open


def test_no_sync_pair_is_sent_before_the_link_has_measured_the_tracker_s_time(forwarded):
    link = pylink.Link(steady(range(10)))
    link.trackerTime = lambda: 2**32 - 1
    assert len(forwarded(link, clock=lambda: 1.0)[1].sync) == 0


def test_at_once_a_thread_forwards_and_the_task_keeps_its_data_its_lock_and_its_clock(serve, connect, tmp_path):
    daemon = serve("--record", tmp_path / "gaze.mcap")
    cast, link, seen = connect(daemon), pylink.Link(steady(range(1000, 1040))), []
    interval_s = sys.getswitchinterval()

    def on_data(_, sample):
        seen.append((sample.getTime(), threading.current_thread()))

    def arrive_and_wait(count):
        taken = daemon.ask("ping")["taken"]["gaze"]
        with eyes.lock:
            link.arrive(count)
            daemon.ask("ping")
            assert len(link.queue) == count
        until(lambda: daemon.ask("ping")["taken"]["gaze"] > taken)

    eyes = gazecast.EyeLinkBridge(link, cast, on_data=on_data)
    link.arrive(10)
    assert eyes.forward() == 10
    with eyes.at_once():
        assert sys.getswitchinterval() < interval_s
        arrive_and_wait(10)
        assert (len(seen), eyes.forward(), len(seen)) == (10, 10, 20)
        arrive_and_wait(10)
    link.arrive(10)
    assert (eyes.forward(), sys.getswitchinterval()) == (20, pytest.approx(interval_s))
    assert seen == [(ms, threading.current_thread()) for ms in range(1000, 1040)]
    until(lambda: daemon.ask("ping")["taken"]["gaze"] == 4)
    assert cast.status()["inputs"]["gaze"]["lost"] == 0
    assert stop_and_load(daemon, tmp_path / "gaze.mcap").gaze.x.tolist() == list(range(40))


def test_the_thread_outlasts_a_restart_and_its_failure_reaches_the_task(serve, connect, caplog):
    daemon = serve()
    link = pylink.Link(steady(range(1000, 9000)))
    eyes = gazecast.EyeLinkBridge(link, connect(daemon))
    with pytest.raises(gazecast.GazecastError, match="link terminated"), eyes.at_once():
        daemon.close()
        daemon = serve(endpoints=daemon.endpoints)
        until(lambda: link.arrive(1) or daemon.ask("ping")["taken"]["gaze"])

        def fail():
            raise RuntimeError("link terminated")

        link.getNextData = fail
        until(lambda: eyes.forward() is None)
    assert "no longer being forwarded" in caplog.text


def test_the_broadcast_listener_waits_for_the_task_and_never_opens_a_primary_connection(serve, tmp_path):
    (tmp_path / "made-up.asc").write_text(BINOCULAR + "".join(f"{ms}\t1 2 3 4 5 6\n" for ms in range(5004, 5100)))
    daemon, calls = serve("--record", tmp_path / "gaze.mcap"), tmp_path / "calls"
    settings = environment(daemon, PYLINK_ASC=str(tmp_path / "made-up.asc"), PYLINK_CALLS=str(calls))
    command = [sys.executable, "-m", "gazecast.broadcast", "127.0.0.1", "--eye", "right"]
    with subprocess.Popen(command, env=settings, stderr=subprocess.PIPE, text=True) as listener:
        try:
            until(lambda: calls.exists() and calls.read_text().count("requestTime") >= 3)
        finally:
            listener.terminate()
        log = listener.communicate(timeout=PATIENCE_S)[1]
    assert listener.returncode == 0, log
    assert "waiting for a task" in log and "100 samples" in log
    made = calls.read_text().splitlines()
    assert made[:4] == ["setAddress 127.0.0.1", "requestTime", "requestTime", "broadcastOpen"]
    assert set(made[4:-1]) == {"requestTime"} and made[-1] == "close"
    until(lambda: daemon.ask("ping")["taken"]["gaze"] == 15)
    gaze = stop_and_load(daemon, tmp_path / "gaze.mcap").gaze
    assert (len(gaze), gaze.x[0], gaze.x[99]) == (100, 110, 4)


def test_the_listener_says_where_pylink_comes_from(monkeypatch):
    from gazecast import broadcast

    monkeypatch.setitem(sys.modules, "pylink", None)
    monkeypatch.setattr(sys, "argv", ["gazecast-eyelink", "127.0.0.1"])
    with pytest.raises(SystemExit, match="EyeLink Developers Kit"):
        broadcast.main()


@pytest.mark.parametrize(("eye", "warnings"), [("left", 2), ("right", 0), ("both", 0)])
def test_an_eye_that_is_not_tracked_is_reported_steadily(forwarded, caplog, eye, warnings):
    forwarded(pylink.Link(steady(range(5000, 45_000, 20))), step=500, eye=eye)
    assert caplog.text.count(f"the {eye} eye has no gaze, and the other has") == warnings


def test_matlab_s_bridge_knows_a_link_with_no_samples_no_pupil_or_no_time_yet(serve, tmp_path):
    script = """
    gc = gazecast.Client();
    eyes = gazecast.EyelinkBridge(gc, 'clock', @() 1);
    Eyelink('Arrive', [2 ^ 32 - 1; zeros(30, 1)]);
    Eyelink('GetQueuedData');
    eyes.forward();
    pause(3.1);
    eyes.forward();
    eyes.forward();
    samples = -32768 * ones(31, 2);
    samples([1 3 12 14 16], :) = [1000 1001; 1024 1280; 0 0; 5 5; 6 6];
    eyes.send(samples);
    gc.flush();
    """
    daemon = serve("--record", tmp_path / "gaze.mcap")
    assert octave(script, daemon, tmp_path)[1].count("(1, 1, 0, 1) turns them off") == 1
    day = stop_and_load(daemon, tmp_path / "gaze.mcap")
    np.testing.assert_array_equal(day.gaze.x, [5, NAN])
    assert len(day.sync) == 0

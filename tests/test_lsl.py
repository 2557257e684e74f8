"""`gazecast-lsl` between the real liblsl and the real daemon. Discovery stays on loopback, in a session of its own."""

import json
import os
import random
import subprocess
import sys
import time
import uuid

import numpy as np
import pandas as pd
import pytest

import gazecast
from gazecast.lsl_channels import Channel, Choices, Layout
from gazecast.lsl_clock import GameClock, Pair
from gazecast.lsl_gaze import Slew
from gazecast.lsl_streams import StreamRefused
from harness import PATIENCE_S, until
from play import Rig, approach, glancing
from rigs import environment, stop_and_load

NAN = float("nan")
CONFIG = """
[ports]
IPv6 = disable
MulticastPort = {port}
BasePort = {base}
PortRange = 16
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
MachineAddresses = {{127.0.0.1}}
[lab]
KnownPeers = {{127.0.0.1}}
SessionID = {session}
[log]
level = -2
"""
PIXELS = [("gx", "ScreenX", "both", "pixels"), ("gy", "ScreenY", "both", "pixels")]
NORMALISED = [("v", "ScreenY", "both", "normalized"), ("u", "ScreenX", "both", "normalized")]
BINOCULAR = [
    (f"{eye}_{kind}", kind, eye, "pixels") for eye in ("right", "left") for kind in ("ScreenX", "ScreenY", "Confidence")
]


@pytest.fixture(scope="session")
def pylsl(tmp_path_factory):
    """liblsl reads its config once in a process, and the bridges inherit it."""
    port = random.SystemRandom().randrange(20_000, 30_000, 20)
    path = tmp_path_factory.mktemp("lsl") / "lsl_api.cfg"
    path.write_text(CONFIG.format(port=port, base=port + 1, session=uuid.uuid4()))
    os.environ["LSLAPICFG"] = str(path)
    return pytest.importorskip("pylsl")


@pytest.fixture
def name():
    return f"test-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def bridge(pylsl, name, tmp_path):
    """Starts the command. `said()` is its log so far."""
    started = []

    def start(daemon, *flags):
        log = tmp_path / f"bridge-{len(started)}.log"
        command = [sys.executable, "-m", "gazecast.lsl", "--name", name, *flags]
        with log.open("w") as stderr:
            process = subprocess.Popen(command, env=environment(daemon), stderr=stderr)
        process.said = log.read_text
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()


def tracker(pylsl, name, channels, source="one"):
    info = pylsl.StreamInfo(name, "Gaze", len(channels), 0, "double64", source)
    parent = info.desc().append_child("channels")
    for channel in channels:
        element = parent.append_child("channel")
        for key, value in zip(("label", "type", "eye", "unit"), channel, strict=True):
            element.append_child_value(key, value)
    return pylsl.StreamOutlet(info)


class Markers:
    def __init__(self, pylsl, name):
        self.inlets = []
        for each in (name, f"{name}-details"):
            self.inlets.append(pylsl.StreamInlet(pylsl.resolve_byprop("name", each, timeout=PATIENCE_S)[0]))
            self.inlets[-1].open_stream(PATIENCE_S)

    def next(self):
        ((label,), lsl_t), ((text,), same_t) = (inlet.pull_sample(PATIENCE_S) for inlet in self.inlets)
        details = json.loads(text)
        assert (details["label"], same_t) == (label, lsl_t)
        return details | {"lsl_t": lsl_t}


def simulated_sitting():
    gaze = pd.DataFrame([(t, *glancing(t)) for t in np.arange(750) / 250], columns=["t", "x", "y"])
    gaze.loc[250:270, ["x", "y"]] = NAN
    rows = [(n / 20, 1, x, "dot", x + n, 500) for n in range(60) for x in (600, 1000)]
    return gaze, pd.DataFrame(rows, columns=["t", "trial", "id", "kind", "x", "y"]), []


def real_sitting(data):
    folder = data / "tasks/billiards"
    tables = [pd.read_csv(folder / f"s02/{table}.csv.gz") for table in ("gaze", "objects")]
    return *(table[table.t < 10] for table in tables), ["--config", folder / "rig.toml"]


def outlooks(daemon, cast, gaze, objects, send_sample):
    """Sends each sample and frame once the one before has been taken, so that both ways give one order."""
    # With a subscriber to `saccade`, the daemon takes each sample at once.
    listener = daemon.subscriber("outlook", "saccade")
    found, samples = [], list(gaze[["t", "x", "y"]].to_numpy()[::-1])
    taken = daemon.ask("ping")["taken"]["gaze"]
    for (t, trial), shown in objects.groupby(["t", "trial"]):
        # Samples share their stamps with frames, and must not fall after them by the clock's error.
        frame_t = t + 0.0005
        while samples and samples[-1][0] <= frame_t:
            send_sample(*samples.pop())
            taken += 1
            deadline = time.monotonic() + PATIENCE_S
            while daemon.ask("ping")["taken"]["gaze"] < taken:
                assert time.monotonic() < deadline
        cast.send_objects(frame_t, str(trial), shown[["id", "kind", "x", "y"]].to_dict("records"))
        while not (message := listener.recv()).startswith(b"outlook"):
            pass
        found.append(gazecast.messages.unpack(message.split(b" ", 1)[1]))
    return found


@pytest.mark.parametrize("sitting", ["simulated", "real"])
def test_gaze_through_lsl_gives_the_outlooks_of_gaze_sent_directly(
    sitting, request, pylsl, name, bridge, serve, connect, tmp_path
):
    gaze, objects, flags = real_sitting(request.getfixturevalue("data")) if sitting == "real" else simulated_sitting()

    def directly(gaze):
        daemon = serve(*flags)
        cast = connect(daemon)
        return outlooks(daemon, cast, gaze, objects, lambda *sample: cast.send_gaze(*sample, clock="game"))

    daemon = serve(*flags, "--record", tmp_path / "lsl.mcap")
    cast = connect(daemon)
    width, height = cast.describe()["geometry"]["size_px"]
    start_s = pylsl.local_clock()
    outlet = tracker(pylsl, name, NORMALISED)
    with gazecast.LslRig(lambda: pylsl.local_clock() - start_s, name=name):
        process = bridge(daemon, "--stream", name, "--origin", "bottom-left")
        assert outlet.wait_for_consumers(PATIENCE_S), process.said()
        until(lambda: f"reading '{name}-clock'" in process.said())
        # A marker shows when the first pair has reached the bridge.
        clocks = Markers(pylsl, f"{name}-markers")
        rig = Rig(daemon)
        for trial in range(1000):
            rig.play(approach(trial, t=-2000 + trial))
            while (marker := clocks.next())["label"] != "attention":
                pass
            if marker["clock"] == "rig":
                break
        cast.reset()

        def push(t, x, y):
            outlet.push_sample([1 - y / height, x / width], start_s + t)

        bridged = outlooks(daemon, cast, gaze, objects, push)

    received = stop_and_load(daemon, tmp_path / "lsl.mcap").gaze
    sent = gaze[: len(received)]
    print("clock error, s:", np.abs(received.t - sent.t).max())
    np.testing.assert_allclose(received.t, sent.t, rtol=0, atol=1e-4)
    np.testing.assert_allclose(received[["x", "y"]], sent[["x", "y"]], rtol=0, atol=1e-3)
    direct = directly(gaze)
    assert len(bridged) == len(direct) >= 60 and sum(each["gaze_ok"] for each in direct) > 50
    assert [each["now"]["object"] for each in bridged] == [each["now"]["object"] for each in direct]
    apart_px = np.linalg.norm(ahead(bridged, "peak_px") - ahead(direct, "peak_px"), axis=1)
    print("peaks apart, px (median, 90%, 99%, most):", np.percentile(apart_px, [50, 90, 99, 100]))
    assert np.median(apart_px) < 1

    # Round stamps fall exactly on the edges of the daemon's windows, where any error at all tips a sample in or out.
    # With the clock's error given to both, nothing else may differ.
    direct = directly(sent.assign(t=received.t))
    np.testing.assert_allclose(ahead(bridged, "mixture"), ahead(direct, "mixture"), rtol=1e-4, atol=1e-4)


def ahead(found, key):
    return np.vstack([horizon[key] for outlook in found for horizon in outlook["ahead"] if horizon[key]])


def test_each_prediction_outcome_and_saccade_has_a_marker_at_its_moment(pylsl, name, bridge, serve):
    daemon = serve()
    process = bridge(daemon, "--markers-only", "--game-clock", "lsl")
    markers = Markers(pylsl, f"{name}-markers")
    rig = Rig(daemon, topics=("attention", "outcome", "saccade"))
    for trial in range(5):
        rig.play(approach(trial, t=100 + trial))
    t = np.arange(1000) / 1000
    x, y = np.transpose([glancing(each) for each in t]).tolist()
    rig.send("gaze", {"t": (105 + t).tolist(), "x": x, "y": y, "clock": "game"})
    daemon.ask("finish")
    found = [markers.next() for _ in range(14)]

    def stamps(label):
        return sorted(marker["lsl_t"] for marker in found if marker["label"] == label)

    assert stamps("attention") == pytest.approx(100.01 + np.arange(5))
    assert stamps("outcome") == pytest.approx(100.03 + np.arange(5))
    assert stamps("saccade_onset") == pytest.approx([105.2, 105.7], abs=0.01)
    assert stamps("saccade_landed") == pytest.approx([105.25, 105.75], abs=0.01)
    assert sum(found[0]["choice"]) == pytest.approx(1) == sum(found[0]["intent"])
    assert {marker["direction"] for marker in found if marker["label"] == "outcome"} == {"up"}
    process.terminate()
    assert process.wait(PATIENCE_S) == 0
    assert "'attention': 5" in process.said() and "If that is not the clock of `t`" in process.said()
    assert daemon.ask("status")["clock"] == "arrival"


def test_the_rig_s_events_have_markers(pylsl, name, bridge, serve, connect):
    daemon = serve()
    bridge(daemon, "--markers-only", "--game-clock", "lsl")
    events = Markers(pylsl, f"{name}-events")
    connect(daemon).send_event(12.5, 'juice "ü"', data={"drops": np.arange(2)})
    event = events.next()
    assert (event["label"], event["game_t"], event["data"]) == ('juice "ü"', 12.5, {"drops": [0, 1]})
    assert event["lsl_t"] == pytest.approx(12.5, abs=1e-3)


def test_it_outlasts_a_restart_of_the_stream_and_of_the_daemon(pylsl, name, bridge, serve, tmp_path):
    daemon = serve()
    process = bridge(daemon, "--stream", name)
    markers = Markers(pylsl, f"{name}-markers")

    def arrives(sample):
        taken = daemon.ask("ping")["taken"]["gaze"]
        until(lambda: outlet.push_sample(sample) or daemon.ask("ping")["taken"]["gaze"] > taken)

    outlet = tracker(pylsl, name, PIXELS)
    arrives([1, 2])
    outlet = None
    daemon.close()
    daemon = serve("--record", tmp_path / "second.mcap", endpoints=daemon.endpoints)
    outlet = tracker(pylsl, name, BINOCULAR)
    arrives([10, 20, 1, 30, 40, 1])
    until(lambda: "gazecast has restarted" in process.said())
    before_s = pylsl.local_clock()
    Rig(daemon).play(approach(t=7)[:2])
    marker = markers.next()
    assert (marker["label"], marker["clock"], marker["run"]) == ("attention", "arrival", daemon.ask("ping")["run"])
    assert before_s <= marker["lsl_t"] <= pylsl.local_clock()
    gaze = stop_and_load(daemon, tmp_path / "second.mcap").gaze
    assert gaze[["x", "y"]].iloc[-1].tolist() == [20, 30]


def test_two_streams_that_fit_are_refused(pylsl, name, bridge, serve):
    outlets = [tracker(pylsl, name, PIXELS, source) for source in ("one", "two")]
    process = bridge(serve(), "--stream", name)
    assert process.wait(PATIENCE_S) == 1 and not any(outlet.have_consumers() for outlet in outlets)
    assert "2 LSL streams have name" in process.said() and "source id 'two'" in process.said()


def layout(channels, **choices):
    described = [Channel(n, label, kind.lower(), eye, unit) for n, (label, kind, eye, unit) in enumerate(channels)]
    return Layout(described, Choices(**choices))


BARE = [("", "", "both", "")] * 3


@pytest.mark.parametrize(
    ("channels", "choices", "row", "expected"),
    [
        (BINOCULAR, {}, [10, 20, 1, 30, 40, 0.6], [20, 30]),
        (BINOCULAR, {}, [10, 20, 0.5, 30, 40, 1], [30, 40]),
        (BINOCULAR, {}, [10, 20, 1, 30, NAN, 1], [10, 20]),
        (BINOCULAR, {}, [-32768, 20, 1, 30, 40, NAN], [NAN, NAN]),
        (BINOCULAR, {"eye": "left"}, [10, 20, 1, 30, 40, 1], [30, 40]),
        (BINOCULAR, {"x": ["right_ScreenX"], "y": ["1"]}, [10, 20, 1, 30, 40, 0], [10, 20]),
        (PIXELS, {"origin": "centre"}, [10, 20], [510, 380]),
        (PIXELS, {"lost": -1}, [-1, -1], [NAN, NAN]),
        (PIXELS, {"lost": 0}, [0, 5], [0, 5]),
        (NORMALISED, {"origin": "top-left"}, [0.25, 0.1], [100, 200]),
        (NORMALISED, {"origin": "bottom-left"}, [0.25, 0.1], [100, 600]),
        (NORMALISED, {"origin": "centre"}, [1, -0.5], [250, 0]),
        (BARE, {"x": ["2"], "y": ["0"], "pupil": ["1"], "units": "pixels"}, [1, 2, 3], [3, 1, 2]),
    ],
)
def test_channels_become_pixels(channels, choices, row, expected):
    found = layout(channels, **choices).gaze(np.array([row], float), (1000, 800))
    np.testing.assert_allclose([column[0] for column in found if column is not None], expected)


@pytest.mark.parametrize(
    ("channels", "choices", "advice"),
    [
        (BARE, {}, "give --x and --y"),
        (BARE, {"x": ["0"], "y": ["1"]}, "give --units"),
        (BARE, {"x": ["0"], "y": ["3"]}, "0 channels have"),
        (BARE, {"x": ["0"]}, "one channel each"),
        (NORMALISED, {}, "give --origin"),
        (PIXELS * 2, {}, "give --x and --y"),
        (PIXELS, {"eye": "left"}, "give --x and --y"),
        ([("x", "", "both", "degrees"), ("y", "", "both", "degrees")], {}, "give --units"),
        ([*PIXELS, BINOCULAR[2], BINOCULAR[5]], {}, "give --confidence"),
    ],
)
def test_an_ambiguous_stream_is_refused(channels, choices, advice):
    with pytest.raises(StreamRefused, match=advice):
        layout(channels, **choices)


def test_arrivals_follow_the_least_delay_and_a_clock_that_moves_and_old_pairs_give_way():
    now_s = 100.0
    clock = GameClock("rig", lambda: now_s)
    assert clock.best() is None
    for game_t, delay_s in [(0, 0.004), (0.1, 0.002), (0.2, 0.3), (0.6, 0.003)]:
        clock.take_arrival(Pair(game_t, 100 + game_t + delay_s))
    assert clock.best() == (pytest.approx(100.002), "arrival")
    clock.take_pair(Pair(0.5, 100.5))
    now_s = 105.0
    assert clock.best() == (100, "rig")
    clock.lose_rig()
    assert clock.best() == (100, "rig")
    clock.take_arrival(Pair(0, 105))
    assert clock.best() == (105, "arrival")


def test_unix_time_is_read_together_with_lsl_s():
    assert GameClock("unix", lambda: time.time() - 1e9).best() == (pytest.approx(-1e9, abs=0.01), "unix")


def test_a_small_step_in_the_offset_is_spread_out_and_a_jump_is_not():
    slew, stamps_s = Slew(), np.arange(2000) / 1000
    shifted_s = np.concatenate([slew.shift(stamps_s[:10], 5), slew.shift(stamps_s[10:], 4.9995)])
    assert np.diff(shifted_s) == pytest.approx(0.001, rel=1e-3)
    assert shifted_s[-1] == pytest.approx(1.999 + 4.9995, abs=1e-9)
    assert slew.shift(np.array([2.0]), 50).tolist() == [52]

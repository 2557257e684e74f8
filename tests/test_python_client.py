"""The Python client against the real daemon."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import gazecast
from harness import PATIENCE_S, ROOT, receive, replay, until
from play import unpacked

#: Pac-Man's way towards the junction at (6, 6), and through it.
WAY = [(4, 6), (5, 6), (6, 6), (7, 6)]
BOARD = {
    "ghosts": [((12, 6), "scared"), None],
    "pellets": [(9, 6), (6, 3)],
    "energizers": [(1, 2)],
    "fruit": ((6, 9), "melon"),
}


def approach(cast, trial=1, t=0.0, **keys):
    """Sends the two frames that trigger a prediction, and returns the second's number."""
    return [cast.send_frame(t + step / 60, trial, tile, **BOARD, **keys) for step, tile in enumerate(WAY[:2])][-1]


def test_the_first_frames_after_the_handshake_get_what_a_plain_subscriber_gets(serve, connect):
    daemon = serve()
    plain = daemon.subscriber("attention")
    cast = connect(daemon)
    frame = approach(cast, tag={"block": np.int64(3), "side": "x"})
    seen = cast.wait_for(frame, PATIENCE_S)
    assert (seen.frame_seq, seen.junction, seen.heading, seen.tag) == (2, (6, 6), "right", {"block": 3, "side": "x"})
    while (message := receive(plain))[0] != "attention":
        pass
    wire = message[1]
    assert (seen.choice, seen.targets, seen.focus.belief) == (wire["choice"], wire["targets"], wire["focus"]["belief"])
    assert seen.turn == ["up", "down", "left", "right"][np.argmax(wire["choice"])]
    for name, shape in {"rollout": (16, 14), "forecast": (32, 28), "forecast_tracker": (32, 28)}.items():
        assert (getattr(seen, name).shape, getattr(seen, name).tobytes()) == (shape, wire[name])
    row, column = np.unravel_index(seen.forecast.argmax(), (32, 28))
    assert ((seen.peak_px[0] - 610) // 25, (seen.peak_px[1] - 140) // 25) == (column, row)
    assert cast.latest() is None, "a prediction is handed over once"


def test_every_handshake_is_complete(serve):
    daemon = serve()
    for trial in range(20):
        with gazecast.Client(daemon.endpoints["control"], timeout=PATIENCE_S) as cast:
            cast.send_gaze(trial, 900, 500)
            assert cast.wait_for(approach(cast, trial, t=trial), PATIENCE_S).trial == trial
            assert cast.dropped == 0
    until(lambda: daemon.ask("ping")["taken"] == {"game": 40, "gaze": 20})


def test_a_client_that_stalls_for_a_second_reads_the_newest_prediction_next(serve, connect):
    daemon = serve()
    other = daemon.subscriber("attention", "outcome", "scene")
    stalled, rig = connect(daemon), connect(daemon)
    approach(rig, trial=0)
    assert stalled.latest(PATIENCE_S).seq == 1

    start = time.monotonic()
    for trial in range(1, 60):
        assert rig.wait_for(approach(rig, trial, t=trial), PATIENCE_S)
    heard = []
    # The status after the last prediction shows that it has had time to reach every subscriber.
    while (message := receive(other))[0] != "status" or len(heard) < 60 or time.monotonic() - start < 1:
        heard += [message[1]["seq"]] * (message[0] == "attention")
    assert heard == list(range(1, 61))

    newest = stalled.latest()
    assert (newest.seq, newest.trial) == (60, 59)
    assert newest.stale, "it may have waited for longer than its window"
    assert stalled.latest() is None
    assert [outcome.attention_seq for outcome in stalled.outcomes()] == list(range(1, 60))


def test_a_prediction_is_stale_once_its_window_or_its_trial_is_over(serve, connect, monkeypatch):
    cast = connect(serve())
    now = [time.monotonic()]
    monkeypatch.setattr("gazecast.client.time", type("Clock", (), {"monotonic": lambda: now[0], "sleep": time.sleep}))
    # A loaded machine can make the daemon itself call a frame stale.
    trials = iter(range(100))
    until(lambda: not cast.wait_for(approach(cast, trial := next(trials), t=trial), PATIENCE_S).stale)
    seen = cast.wait_for(cast._frame_seq)
    now[0] += 0.7
    assert not cast.wait_for(seen.frame_seq).stale
    now[0] += 0.2
    assert cast.wait_for(seen.frame_seq).stale
    cast.send_frame(seen.frame_t + 0.1, seen.trial, WAY[1])
    assert not cast.wait_for(seen.frame_seq).stale
    cast.send_frame(seen.frame_t + 0.2, "another", WAY[0])
    assert cast.wait_for(seen.frame_seq).stale


def test_waiting_for_a_frame_gives_that_frame_s_prediction_or_none(serve, connect):
    cast = connect(serve())
    first = approach(cast)
    assert cast.wait_for(first - 1, PATIENCE_S) is None
    assert cast.wait_for(cast.send_frame(0.1, 1, WAY[2])) is None
    assert cast.latest().frame_seq == first


def test_it_notices_a_dead_daemon_and_a_restart(serve, connect, caplog):
    daemon = serve()
    cast = connect(daemon)
    cast.add_maze("mine", (ROOT / "mazes/2019.txt").read_text())
    before = cast.wait_for(approach(cast, maze="mine"), PATIENCE_S)
    assert (cast.alive, cast.restarts) == (True, 0)
    daemon.close()
    until(lambda: not cast.alive)
    # The connections close one by one.
    until(lambda: cast.send_sync(0, 0) or cast.dropped)
    for trial in range(2, 1000):
        approach(cast, trial, t=trial)
    assert cast.latest() is None
    assert cast.dropped == 1 + 2 * 998
    cast.timeout = 0.05
    with pytest.raises(gazecast.DaemonUnavailable, match="no answer to shutdown"):
        cast.command("shutdown")

    cast.timeout = PATIENCE_S
    daemon = serve(endpoints=daemon.endpoints)
    until(lambda: cast.alive and cast.restarts == 1 and "mine" in daemon.ask("describe")["mazes"])
    assert cast.status()["inputs"]["game"]["received"] == 0, "nothing was kept for the new daemon"
    assert cast.wait_for(before.frame_seq).stale
    trials = iter(range(1000, 9999))
    after = until(lambda: cast.wait_for(approach(cast, trial := next(trials), t=trial, maze="mine"), 0.1))
    assert after.run == cast.run != before.run
    cast.flush()
    assert all(words in caplog.text for words in ("stopped answering", "has restarted", "is back"))


def test_a_frozen_daemon_blocks_nothing_and_its_late_reply_is_not_mistaken(serve, connect, monkeypatch):
    daemon = serve()
    cast = connect(daemon)
    daemon.process.send_signal(signal.SIGSTOP)
    with monkeypatch.context() as patch:
        patch.setattr("gazecast.health.SILENCE_S", 0.1)
        until(lambda: not cast.alive)
    while not cast.dropped:
        cast.send_event(0, "filler", data="x" * 20_000)
    cast.timeout = 0.05
    with pytest.raises(TimeoutError):
        cast.describe()
    daemon.process.send_signal(signal.SIGCONT)
    cast.timeout = PATIENCE_S
    assert "inputs" in cast.status()
    assert (cast.alive, cast.restarts) == (True, 0)
    cast.flush()


def test_it_waits_for_a_daemon_that_starts_later(serve):
    gone = serve()
    gone.close()
    with pytest.raises(gazecast.DaemonUnavailable, match="is `gazecast serve` running"):
        gazecast.Client(gone.endpoints["control"], timeout=0.05)
    starter = threading.Timer(0.1, serve, kwargs={"endpoints": gone.endpoints})
    starter.start()
    with gazecast.Client(gone.endpoints["control"], timeout=PATIENCE_S) as cast:
        assert cast.wait_for(approach(cast), PATIENCE_S)
    starter.join()


def test_it_finds_ipc_sockets_and_names_one_that_it_cannot_use(serve, connect, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ipc")
    endpoints = {name: f"ipc://{folder}/{name}" for name in ("game", "publish", "control")}
    daemon = serve(endpoints=endpoints | {"gaze": f">ipc://{folder}/gaze"})
    with pytest.raises(gazecast.GazecastError, match=r"endpoints=\{'gaze': None\}"):
        connect(daemon)
    cast = connect(daemon, endpoints={"gaze": None})
    assert cast.wait_for(approach(cast), PATIENCE_S)
    with pytest.raises(gazecast.GazecastError, match="left unused"):
        cast.send_gaze(0, 0, 0)
    with pytest.raises(gazecast.GazecastError, match="is not an endpoint"):
        gazecast.Client("5558")


def test_a_socket_bound_to_every_address_is_reached_at_the_control_socket_s():
    assert gazecast.sockets.locate("game", "tcp://0.0.0.0:7", "tcp://rig.invalid:9") == "tcp://rig.invalid:7"
    assert gazecast.sockets.locate("game", "tcp://[::]:7", "tcp://[::1]:9") == "tcp://[::1]:7"


def test_the_lab_s_tiles_and_numpy_arrays_give_the_same_prediction(serve, connect):
    daemon = serve()
    plain = connect(daemon)
    expected = plain.wait_for(approach(plain), PATIENCE_S)
    plain.reset()
    lab = connect(daemon, origin=(1, 3))
    for step, tile in enumerate(np.array([[5, 9], [6, 9]], np.uint8)):
        frame = lab.send_frame(
            np.float32(step), np.int64(1), tile, ghosts=[gazecast.Ghost([13, 9], "scared")],
            pellets=np.array([[10.0, 9], [7, 6]]), energizers={(2, 5)}, fruit=gazecast.Fruit((7, 12), "melon"),
        )  # fmt: skip
    seen = lab.wait_for(frame, PATIENCE_S)
    assert (seen.junction, seen.choice) == ((7, 9), expected.choice)


def test_refusals_are_raised_or_logged(serve, connect, caplog):
    cast = connect(serve())
    with pytest.raises(gazecast.CommandRefused, match=r"recording\.folder"):
        cast.start_recording()
    with pytest.raises(ValueError, match="t has 2, x has 1"):
        cast.send_gaze([0, 1], [5], [5, 6])
    with pytest.raises(TypeError, match="not a object"):
        cast.send_event(0, "odd", data=object())
    cast.send_frame(0, 1, (0, 0))
    until(lambda: cast.alive and "refused 1 on the game socket" in caplog.text)
    assert "wall" in caplog.text


def test_the_feature_learning_task(serve, connect):
    cast = connect(serve())
    cast.send_trial("a")
    assert cast.focus(PATIENCE_S).belief == pytest.approx([1 / 9] * 9)
    cast.send_trial("a", 1, chosen=np.array([1, 4, 7]), rewarded=np.True_, looking=np.eye(9)[3])
    focus = cast.focus(PATIENCE_S)
    assert (focus.id, np.argmax(focus.belief)) == (1, 3)
    cast.send_gaze(np.arange(1100) / 1000, np.full(1100, 50), np.full(1100, 50), clock="game")
    cast.flush()
    cast.send_trial("a", 2, areas=[(2, (0, 0, 100, 100)), (3, (100, 0, 200, 100))], start=0.2, end=1)
    focus = cast.focus(PATIENCE_S)
    assert (focus.id, np.flatnonzero(focus.looking).tolist()) == (2, [1])


@pytest.fixture
def recorded(serve, connect, tmp_path):
    """A recording of one crossing, and its prediction."""
    (tmp_path / "config.toml").write_text('[recording]\nfolder = "."\n')
    daemon = serve("--config", tmp_path / "config.toml")
    cast = connect(daemon)
    path = cast.start_recording("day")
    seen = cast.wait_for(approach(cast), PATIENCE_S)
    cast.send_sync(0.0, 100.0)
    cast.send_event(0.03, "stimulate", attention=seen, data={"µA": 40}, exclude=(0.03, 0.2))
    cast.flush()
    x = np.where(np.arange(20_000) == 5, np.nan, 770.0)
    cast.send_gaze(100 + np.arange(20_000) / 20_000, x, x - 470, x + 30)
    cast.flush()
    cast.send_frame(0.4, 1, WAY[2], **BOARD)
    cast.send_frame(0.8, 1, WAY[3], pellets=[(9, 6)])
    cast.send_frame(0.9, 1, (0, 0))
    cast.finish()
    (outcome,) = until(cast.outcomes)
    assert (outcome.attention_seq, outcome.end, outcome.direction) == (1, "crossed", "right")
    assert cast.stop_recording() == path
    cast.shutdown()
    assert daemon.process.wait(PATIENCE_S) == 0
    return tmp_path / "day.mcap", seen


def test_a_recording_loads_into_pandas(recorded):
    path, seen = recorded
    day = gazecast.load_recording(path)
    assert (day.is_cut, json.loads(day.facts["config"])["maze"]) == (False, "2019")
    assert day.frames.pacman_x.tolist() == [4, 5, 6, 7]
    assert day.frames.loc[0, ["ghost1_x", "ghost1_mode", "fruit_kind"]].tolist() == [12, "scared", "melon"]
    assert [tiles.tolist() for tiles in day.frames.pellets[2:]] == [[[9, 6], [6, 3]], [[9, 6]]]
    assert (len(day.gaze), day.gaze.x.isna().sum(), day.gaze.pupil.max(), day.gaze.t[0]) == (20_000, 1, 800, 100)
    assert day.events.loc[0, ["label", "attention_seq", "data"]].tolist() == ["stimulate", 1, {"µA": 40}]
    assert "wall" in day.rejected.error[0]
    assert day.sync.tracker_t.tolist() == [100]
    (junction,) = day.junctions().itertuples()
    assert (junction.junction_x, junction.choice_up, junction.direction) == (6, seen.choice[0], "right")
    assert junction.bits == pytest.approx(replay(path, topic="outcome")[0]["bits"])
    assert np.array_equal(junction.forecast, seen.forecast)
    light = gazecast.load_recording(path, frames=False, gaze=False)
    assert (len(light.frames), len(light.gaze), len(light.attention), len(light.focus.game)) == (0, 0, 1, 0)


def test_a_cut_recording_loads_up_to_the_cut_and_other_files_are_refused(recorded, tmp_path):
    whole, broken = unpacked(recorded[0]), tmp_path / "broken.mcap"
    event = whole.index(b"stimulate")
    for cut in [whole[: event - back] for back in range(0, 60, 3)] + [whole[:event] + bytes(5000)]:
        broken.write_bytes(cut)
        with pytest.warns(UserWarning, match="ends early"):
            day = gazecast.load_recording(broken)
        assert (day.is_cut, len(day.frames), len(day.junctions()), len(day.events)) == (True, 2, 1, 0)
    broken.write_bytes(whole[: event - 1] + b"\xc1" + whole[event:])
    with pytest.warns(UserWarning, match="is damaged"):
        assert len(gazecast.load_recording(broken).frames) > 2
    for content, words in [(b"", "not a gazecast"), (b"t,x,y\n1,2,3\n", "not a gazecast")]:
        broken.write_bytes(content)
        with pytest.raises(gazecast.GazecastError, match=words):
            gazecast.load_recording(broken)


def test_the_wheel_installs_and_works_outside_the_checkout(serve, tmp_path):
    def pip(*arguments):
        offline = ["--no-deps", "--no-index", "--no-build-isolation", "--quiet", "--disable-pip-version-check"]
        subprocess.run([sys.executable, "-m", "pip", *map(str, arguments), *offline], check=True, cwd=tmp_path)

    source, site = shutil.copytree(ROOT / "clients/python", tmp_path / "source"), tmp_path / "site"
    pip("wheel", source)
    shutil.rmtree(source)
    pip("install", *tmp_path.glob("gazecast-*-py3-none-any.whl"), "--target", site)
    assert (site / "gazecast/py.typed").exists()
    script = """
import sys
sys.modules["pandas"] = sys.modules["mcap"] = None
import gazecast
with gazecast.Client(timeout=30) as cast:
    cast.send_frame(0, 1, (4, 6))
    print(gazecast.__file__, cast.wait_for(cast.send_frame(0.4, 1, (5, 6)), 30).junction)
"""
    environment = os.environ | {"PYTHONPATH": str(site), "GAZECAST_CONTROL": serve().endpoints["control"]}
    outside = {"cwd": tmp_path, "env": environment, "text": True}
    assert subprocess.check_output([sys.executable, "-c", script], **outside) == f"{site}/gazecast/__init__.py (6, 6)\n"
    assert "--eye" in subprocess.check_output([site / "bin/gazecast-eyelink", "--help"], **outside)


def test_the_last_outcome_and_the_reply_to_shutdown_outlive_the_daemon(serve, connect):
    for _ in range(4):
        daemon = serve()
        cast = connect(daemon)
        assert cast.wait_for(approach(cast), PATIENCE_S)
        cast.shutdown()
        daemon.process.wait(PATIENCE_S)
        assert [outcome.end for outcome in until(cast.outcomes)] == ["ended"]

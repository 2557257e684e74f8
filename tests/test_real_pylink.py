"""The bridge and its stand-in against SR Research's own pylink, with no tracker.

Even in its dummy mode that library listens on every interface, so it runs in a network namespace that has only
loopback. It reaches the daemon through files.
"""

import importlib.metadata
import os
import shutil
import subprocess
import sys
import tempfile

import numpy as np
import pytest

from harness import PATIENCE_S, ROOT, SOCKETS
from rigs import stop_and_load

ALONE = ["unshare", "--map-root-user", "--net"]
LOOPBACK_UP = """
import fcntl, socket, struct
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
with socket.socket() as any_socket:
    fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
"""
LISTEN = "from gazecast.broadcast import main; main()"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}


@pytest.fixture(scope="module", autouse=True)
def needs():
    try:
        importlib.metadata.version("sr-research-pylink")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("sr-research-pylink is not installed")
    if not shutil.which(ALONE[0]) or subprocess.run([*ALONE, sys.executable, "-c", LOOPBACK_UP], **PIPES).returncode:
        pytest.skip("pylink cannot be held to loopback here: `unshare --map-root-user --net` fails")


@pytest.fixture
def daemon(serve, tmp_path):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        yield serve("--record", tmp_path / "gaze.mcap", endpoints={name: f"ipc://{folder}/{name}" for name in SOCKETS})


def start(script, *arguments):
    settings = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [ROOT / "clients/python", ROOT / "tests"]))}
    return subprocess.Popen([*ALONE, sys.executable, "-c", LOOPBACK_UP + script, *arguments], env=settings, **PIPES)


def finish(process, status=0):
    with process:
        try:
            output = process.communicate(timeout=2 * PATIENCE_S)[0]
        finally:
            process.kill()
    assert process.returncode == status, output
    return output


def test_the_stand_in_and_the_bridge_have_only_the_real_names_numbers_and_signatures():
    script = """
import inspect, pylink
from gazecast import broadcast, eyelink
from standins import pylink as standin

def public(thing):
    return [name for name in dir(thing) if not name.startswith("_") and name not in standin.STAGING]

def shape(function):
    return [(each.name, each.default) for each in inspect.signature(function).parameters.values()]

def open_real(name):
    tracker = pylink.EyeLink(None) if name == "EyeLink" else pylink.EyeLinkListener()
    assert tracker.setAddress("127.0.0.1") == 0
    return tracker

ARGUMENTS = {"address": "127.0.0.1", "command": "link_sample_data = GAZE"}
for name in public(standin):
    ours = getattr(standin, name)
    if isinstance(ours, int):
        assert ours == getattr(pylink, name), name
    elif getattr(ours, "__module__", None) == standin.__name__:
        real = getattr(pylink, name, None) or getattr(pylink.tracker, name)
        tracker = open_real(name) if name.startswith("EyeLink") else None
        # Closing comes last.
        for method in sorted(public(ours), key=lambda method: method == "close"):
            if inspect.isfunction(getattr(real, method)):
                assert shape(getattr(ours, method)) == shape(getattr(real, method)), method
            else:
                # A function in C shows its signature only by refusing a call, with a TypeError.
                arguments = [ARGUMENTS.get(each, 1) for each, _ in shape(getattr(ours, method))[1:]]
                try:
                    getattr(tracker, method)(*arguments)
                except RuntimeError:
                    assert method == "broadcastOpen", method
            print("checked", name, method)

for module, names in [
    (eyelink, "SAMPLE_TYPE ENDFIX SAMPLE_PUPILSIZE"),
    (broadcast, "LINK_CONNECTED LINK_BROADCAST"),
]:
    for name in names.split():
        assert getattr(module, name) == getattr(pylink, name), name
assert (eyelink.MISSING, eyelink.LOST_DATA_EVENT) == (pylink.MISSING_DATA, pylink.LOSTDATAEVENT)
assert (broadcast.LINK_SAMPLES, broadcast.LINK_EVENTS) == (pylink.RECORD_LINK_SAMPLES, pylink.RECORD_LINK_EVENTS)
"""
    output = finish(start(script))
    for checked in ("EyeLinkListener requestTime", "ILinkData getLinkFlags", "EyeLink getNextData", "Sample getFlags"):
        assert f"checked {checked}\n" in output


def test_the_bridge_reads_real_samples_and_sends_no_pair_from_a_dummy_tracker(daemon, tmp_path):
    script = """
import inspect, sys, time, gazecast, pylink

def sample(ms, **given):
    flags = pylink.SAMPLE_LEFT | pylink.SAMPLE_RIGHT | pylink.SAMPLE_GAZEXY | pylink.SAMPLE_PUPILSIZE
    rest = dict.fromkeys(inspect.signature(pylink.Sample).parameters, (0, 0))
    return pylink.Sample(**rest | {"time": ms, "flags": flags, "gx": (100, 110), "gy": (200, 220)} | given)

gazecast.eyelink.NO_SAMPLES_S = 0
tracker = pylink.EyeLink(None)
tracker.startRecording(1, 1, 0, 1)
with gazecast.Client(sys.argv[1]) as cast:
    eyes = gazecast.EyeLinkBridge(tracker, cast, clock=time.monotonic)
    with eyes.at_once():
        assert eyes.forward() == 0
    assert eyes.forward() == eyes.forward() == 0
    # A dummy tracker has no samples, so its queue is given some.
    queue = [sample(7000.0, pa=(900, 1000)), sample(7000.5, pa=(0, 1000)), sample(7001.0, pa=(0, pylink.MISSING_DATA))]
    tracker.getNextData = lambda: pylink.SAMPLE_TYPE if queue else 0
    tracker.getFloatData = lambda: queue.pop(0)
    assert eyes.forward() == 3
    cast.flush()
tracker.close()
"""
    assert "(1, 1, 0, 1) turns them off" in finish(start(script, daemon.endpoints["control"]))
    day = stop_and_load(daemon, tmp_path / "gaze.mcap")
    expected = [[7, 105, 210, 950], [7.0005, 110, 220, 1000], [7.001, np.nan, np.nan, np.nan]]
    np.testing.assert_array_equal(day.gaze[["t", "x", "y", "pupil"]], expected)
    assert len(day.sync) == 0


def test_the_listener_refuses_an_address_that_pylink_cannot_read(daemon):
    output = finish(start(LISTEN, "127.0.0", "--control", daemon.endpoints["control"]), status=1)
    assert "'127.0.0' is not an IP address" in output


def test_the_listener_says_that_no_tracker_answers(daemon):
    listener = start(LISTEN, "127.0.0.1", "--control", daemon.endpoints["control"])
    said = next((line for line in listener.stdout if "tracker" in line), "")
    listener.terminate()
    finish(listener)
    assert "the tracker does not answer" in said

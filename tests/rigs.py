"""What the tests of the clients share."""

import functools
import os
import shutil
import subprocess

import pytest

import gazecast
from harness import PATIENCE_S, ROOT

STANDINS = ROOT / "tests/standins"
OCTAVE = ["octave-cli", "--quiet", "--norc", "--no-history", "--path", ROOT / "clients/matlab", "--path", STANDINS]


def stop_and_load(daemon, path):
    """Ends a daemon that was recording to `path`, and loads that."""
    daemon.ask("shutdown")
    assert daemon.process.wait(PATIENCE_S) == 0
    return gazecast.load_recording(path)


def environment(daemon, **more):
    """Points a rig's script at the daemon, the Python client and the stand-ins for other people's software."""
    path = os.pathsep.join(map(str, [ROOT / "clients/python", STANDINS]))
    return os.environ | {"PYTHONPATH": path, "GAZECAST_CONTROL": daemon.endpoints["control"], **more}


@functools.cache
def _has_octave():
    check = [*OCTAVE, "--eval", "exit(~usejava('jvm'))"]
    return shutil.which(OCTAVE[0]) and subprocess.run(check, capture_output=True).returncode == 0


def start_octave(script, daemon, folder, **options):
    if not _has_octave():
        pytest.skip("Octave with Java is not installed (apt-get install octave default-jre-headless)")
    (folder / "rig_script.m").write_text(script, encoding="utf-8")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen([*OCTAVE, "rig_script.m"], cwd=folder, env=environment(daemon), **pipes, **options)


def octave(script, daemon, folder):
    """The output and the warnings of a script that must succeed."""
    with start_octave(script, daemon, folder) as process:
        try:
            output, warnings = process.communicate(timeout=10 * PATIENCE_S)
        finally:
            process.kill()
    assert process.returncode == 0, warnings
    return output, warnings

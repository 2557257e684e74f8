"""The wheel, made of the program under test, in a new environment with no Rust on the path."""

import subprocess
import sys

from harness import ROOT, run


def test_pip_installs_the_daemon_and_the_client_and_the_demo_runs(tmp_path):
    built = subprocess.run([ROOT / "packaging/build-wheel", tmp_path], capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    (wheel,) = tmp_path.glob("*.whl")
    assert "py3-none-manylinux" in wheel.name
    scripts = tmp_path / "rig/bin"
    subprocess.run([sys.executable, "-m", "venv", scripts.parent], check=True)
    subprocess.run([scripts / "pip", "install", "--quiet", "--no-compile", wheel], check=True)

    def on_the_rig(*command):
        only_the_wheel = {"PATH": str(scripts), "ORT_DISABLE_TELEMETRY": "1"}
        return subprocess.check_output(command, cwd=tmp_path, env=only_the_wheel, text=True)

    assert on_the_rig("gazecast", "--version") == run("--version")
    assert "On simulated play: " in on_the_rig("gazecast", "demo", "--seconds", "5")
    assert on_the_rig("python", "-c", "import gazecast; print(gazecast.__file__)").startswith(str(scripts.parent))

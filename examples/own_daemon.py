"""Starts a daemon of an example's own, on free ports, so that it disturbs none that is running."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def find_program() -> str:
    named = os.environ.get("GAZECAST", "gazecast")
    built = str(Path(__file__).parents[1] / "target/release/gazecast")
    program = shutil.which(named) or shutil.which(built)
    if program is None:
        sys.exit("cannot find the gazecast program: run `cargo build --release`, or put it on PATH")
    return program


def simulated_trial(number: int) -> str:
    """A trial's label. `gazecast watch` marks play as simulated when its label ends so."""
    return f"{number}-simulated"


def recording_flags(folder: Path | None, name: str, config_text: str) -> tuple[Path, list[str]]:
    """Makes the folder for an example's results. Returns the recording's path, and the daemon's flags."""
    folder = folder or Path(time.strftime(f"{name}-%Y%m%d-%H%M%S"))
    recording = folder / "simulated.mcap"
    config = folder / "rig.toml"
    if recording.exists():
        sys.exit(f"{recording} exists already; give another --out")
    folder.mkdir(parents=True, exist_ok=True)
    config.write_text(config_text)
    return recording, [f"--config={config}", f"--record={recording}"]


@contextmanager
def daemon(program: str, *flags: str) -> Iterator[str]:
    """Gives the address of its control socket."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        _, free_port = probe.getsockname()
    control = f"tcp://127.0.0.1:{free_port}"
    others = [f"--{name}=tcp://127.0.0.1:*" for name in ("game", "gaze", "publish")]
    with subprocess.Popen([program, "serve", f"--control={control}", *others, *flags]) as process:
        try:
            yield control
        finally:
            process.terminate()

"""Runs the `gazecast` program, which holds the only reader of logs and the only encoder of states.

So the network is trained on exactly the tensors that the daemon will give it. `board.py` has their layout.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import onnx_file
from .data import Approaches
from .network import Network


def _run_gazecast(*arguments: str | Path) -> None:
    program = shutil.which(os.environ.get("GAZECAST", "gazecast"))
    if program is None:
        raise ValueError("the gazecast program was not found: put it on PATH, or set GAZECAST to it")
    run = subprocess.run([program, *arguments], capture_output=True, text=True, check=False)
    if run.returncode != 0:
        raise ValueError(run.stderr.strip().removeprefix("gazecast: "))
    # Its warnings are about the play that is being learned from.
    sys.stderr.write(run.stderr)


@dataclass(frozen=True)
class Encoder:
    maze: str | None = None
    config: Path | None = None
    seed: int = 0

    def encode(self, own: Sequence[Path], others: Sequence[Path] = (), made_up: int = 0) -> Approaches:
        """The approaches in the player's own files and in others', and `made_up` more.

        A tenth of those come from simulated play. The rest are real boards, mirrored and with things moved around.
        """
        files = [*own, *others]
        simulated = made_up // 10
        settings = {
            "seed": self.seed,
            "maze": self.maze,
            "config": self.config,
            "simulated": simulated,
            "rearranged": made_up - simulated,
        }
        flags = [f"--{name}={value}" for name, value in settings.items() if value is not None]
        with tempfile.TemporaryDirectory() as folder:
            dataset = Path(folder, "approaches.npz")
            _run_gazecast("dataset", "--out", dataset, *flags, "--", *files)
            data = Approaches(dataset, own_files=len(own))
        for file, count in zip(files, data.excluded, strict=False):
            if count:
                print(f"{file}: left out {count} junctions in excluded spans", file=sys.stderr)
        return data


def load(model: Path | None) -> tuple[Network, dict[str, str]]:
    """A model file's network and metadata. With no file, those of the model built into `gazecast`."""
    if model is not None:
        return onnx_file.read(model)
    with tempfile.TemporaryDirectory() as folder:
        built_in = Path(folder, "vit.onnx")
        _run_gazecast("model", "--out", built_in)
        return onnx_file.read(built_in)

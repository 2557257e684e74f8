"""Runs the `gazecast` program, which holds the only reader of logs and the only tensor encoder."""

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


def _gazecast(*arguments: str | Path) -> None:
    program = shutil.which(os.environ.get("GAZECAST", "gazecast"))
    if program is None:
        raise ValueError("the gazecast program was not found: put it on PATH, or set GAZECAST to it")
    run = subprocess.run([program, *arguments], capture_output=True, text=True, check=False)
    if run.returncode:
        raise ValueError(run.stderr.strip().removeprefix("gazecast: "))
    # Its warnings are about the play that is being learned from.
    sys.stderr.write(run.stderr)


@dataclass(frozen=True)
class Encoder:
    maze: str | None = None
    config: Path | None = None
    seed: int = 0

    def encode(self, own: Sequence[Path], others: Sequence[Path] = (), made_up: int = 0) -> Approaches:
        """The approaches of some files, and `made_up` more: a tenth simulated and the rest rearranged."""
        flags = {"seed": self.seed, "maze": self.maze, "config": self.config}
        flags |= {"simulated": made_up // 10, "rearranged": made_up - made_up // 10}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "approaches.npz")
            given = [f"--{name}={value}" for name, value in flags.items() if value is not None]
            _gazecast("dataset", "--out", path, *given, "--", *own, *others)
            data = Approaches(path, len(own))
        for file, count in zip([*own, *others], data.excluded, strict=False):
            if count:
                print(f"{file}: left out {count} junctions in excluded spans", file=sys.stderr)
        return data


def load(model: Path | None) -> tuple[Network, dict[str, str]]:
    """A model file's network and metadata. With no file, those of the model built into `gazecast`."""
    if model is not None:
        return onnx_file.read(model)
    with tempfile.TemporaryDirectory() as folder:
        _gazecast("model", "--out", Path(folder, "vit.onnx"))
        return onnx_file.read(Path(folder, "vit.onnx"))

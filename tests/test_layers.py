"""The crates that hold the science depend on nothing that reaches outside the process."""

import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# Arithmetic, random numbers, threads for fits, and serde's traits, which name no file format.
LIBRARIES = {"anyhow", "bytemuck", "libm", "pulp", "rand", "rand_pcg", "rayon", "serde", "serde_bytes", "thiserror"}
MAY_KNOW = {
    "units": set(),
    "gaze": {"units"},
    "filter": {"units"},
    "pacman": {"units"},
    "neural": set(),
    "outlook": {"units", "gaze", "filter", "neural"},
    "landing": {"units", "gaze", "neural", "outlook"},
    "intent": {"units", "pacman"},
    "core": {"units", "gaze", "filter", "pacman", "intent", "outlook", "landing"},
}


@pytest.mark.parametrize("crate", MAY_KNOW)
def test_a_pure_crate_depends_only_on_what_it_may(crate):
    command = ["cargo", "tree", "--frozen", "--edges=normal", "--depth=1", "--prefix=none", f"-p=gazecast-{crate}"]
    itself, *lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    assert itself.startswith(f"gazecast-{crate} ")
    dependencies = {line.split()[0] for line in lines}
    assert dependencies <= LIBRARIES | {f"gazecast-{name}" for name in MAY_KNOW[crate]}
    assert not (ROOT / "crates" / crate / "clippy.toml").exists(), "it would hide crates/clippy.toml"

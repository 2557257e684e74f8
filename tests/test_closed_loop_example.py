"""The closed-loop example, run as a user runs it."""

import os
import subprocess
import sys

import pandas as pd

from harness import ROOT


def test_it_acts_on_half_of_the_ghost_junctions_and_plots_the_export(tmp_path):
    # The threshold is low enough for any model to pass it at some junctions.
    command = [sys.executable, ROOT / "examples/closed_loop.py", "--minutes=6", "--threshold=0.02"]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "clients/python")}
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True, timeout=300)
    (folder,) = tmp_path.glob("closed-loop-*")
    table = pd.read_csv(folder / "junctions.csv")
    favoured = (table.targets_ghost1 + table.targets_ghost2 > 0.02) & (table.stale == 0)
    counts = table.event_label.value_counts()
    assert not table.event_label[~favoured].notna().any()
    assert counts.sum() >= max(20, 0.8 * favoured.sum())
    assert abs(counts["stimulate"] - counts["sham"]) <= 2
    assert table.ending.notna().all() and (table.gaze_valid_s > 0.5).mean() > 0.9
    assert "simulated" in output and f"stimulate: {counts['stimulate']} junctions" in output
    assert "choice (the board alone): " in output and "intent (no joystick): " in output
    assert "little better than a count. That is expected" in output
    assert table.trial.str.endswith("-simulated").all()
    assert (folder / "result.png").read_bytes().startswith(b"\x89PNG")

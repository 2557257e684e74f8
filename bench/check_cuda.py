"""Checks that the CUDA engine agrees with ONNX Runtime on the CPU, and times it beside the other engines.

Run it with the Python in which `onnxruntime-gpu[cuda,cudnn]` is installed. It exits with 0 if they agree.
Other arguments, such as a lab log, --model or --seconds, go to `gazecast bench`.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

TOLERANCE = 1e-4


def environment() -> dict[str, str]:
    """Lets gazecast find this Python's ONNX Runtime, and the CUDA libraries that pip put beside it."""
    packages = Path(sysconfig.get_path("platlib"))
    variables = dict(os.environ)
    variables["PATH"] = _search_path("PATH", first=[Path(sys.executable).parent])
    variables["LD_LIBRARY_PATH"] = _search_path("LD_LIBRARY_PATH", first=sorted(packages.glob("nvidia/*/lib")))
    return variables


def _search_path(variable: str, first: list[Path]) -> str:
    folders = [str(folder) for folder in first]
    # An empty entry would stand for the working folder.
    if os.environ.get(variable):
        folders.append(os.environ[variable])
    return os.pathsep.join(folders)


def print_timings(report: dict[str, Any]) -> None:
    kernel = report["kernel"]
    print(f"{kernel['junctions']} junctions of {report['play']} play on {report['processor']}")
    for timing in kernel["engines"]:
        print(f"{timing['engine']}: {timing['mean_us']:.0f} µs a junction, {timing['speed']:.2f} times ort's speed")
    for case in report["latency"] or []:
        if case.get("work_ahead") is False:
            latency = "p50 {p50:.0f} µs, p99 {p99:.0f} µs".format(**case["latency_us"])
            print(f"{case['engine']}: from frame to attention with no work ahead, {latency}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--gazecast", default="gazecast", help="the program to run (default: the one on PATH)")
    parser.add_argument("--engine", default="cuda", help="the engine to check (default: cuda)")
    args, rest = parser.parse_known_args()
    command = [args.gazecast, "bench", "--json", "--transport=tcp", f"--engine={args.engine},ort,auto", *rest]
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, env=environment())
    except OSError as error:
        sys.exit(f"cannot run {args.gazecast}: {error.strerror}; give its path with --gazecast")
    if done.returncode:
        return done.returncode

    report = json.loads(done.stdout)
    print_timings(report)
    checked = report["kernel"]["engines"][0]
    difference = checked["largest_difference"]
    verdict = "agrees with" if difference <= TOLERANCE else "DIFFERS from"
    print(f"{args.engine} {verdict} ort: the largest difference is {difference:.1e}, and {TOLERANCE:.0e} is allowed")
    return int(difference > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())

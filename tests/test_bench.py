"""The benchmarks run and report what they should. No test here judges a time."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import onnx
import pytest

from harness import GAZECAST, ROOT, refusal, run

ENGINES = ["native", "ort", "tract"]
SHORT = ["--seconds", "0.05"]
#: The Python that runs the tests has ONNX Runtime and the peer's other packages.
WITH_PYTHON = {**os.environ, "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])}


def bench(*arguments, env=WITH_PYTHON):
    return json.loads(run("bench", "--json", *SHORT, *arguments, env=env))


def test_every_engine_and_yardstick_is_timed_on_both_transports(tmp_path):
    report = bench("--only=kernel,latency", "--plot", tmp_path / "latency.svg")
    assert report["play"] == "simulated"
    assert set(report["skipped"]) <= {"cuda"}

    kernel = report["kernel"]
    assert kernel["reference"] == "ort"
    assert [timing["engine"] for timing in kernel["engines"]][:3] == ENGINES
    for timing in kernel["engines"]:
        assert timing["speed"] == pytest.approx(kernel["engines"][1]["mean_us"] / timing["mean_us"])
        assert timing["largest_difference"] < 1e-4
    assert kernel["engines"][0]["largest_difference"] > 0
    assert (kernel["native_avx2"] is not None) == (kernel["native"]["vector_bits"] == 512)
    assert kernel["native_avx2"] is None or 0 < kernel["native_avx2"]["largest_difference"] < 1e-4
    assert 0 < kernel["native"]["mflop"] < kernel["native"]["dense_mflop"]
    assert all(value > 0 for stage in report["stages"] for key, value in stage.items() if key != "engine")

    cases = [case for case in report["latency"] if case["pace"] == "fast" and case.get("engine") != "cuda"]
    loads = {("floor", None, 2000), ("floor", None, 20000), ("peer", None, 2000)}
    loads |= {(engine, *load) for engine in ENGINES for load in [(True, 2000), (True, 20000), (False, 2000)]}
    for transport in ("tcp", "ipc"):
        over = [case for case in cases if case["transport"] == transport]
        assert {(case.get("engine", case["server"]), case.get("work_ahead"), case["gaze_hz"]) for case in over} == loads
    for case in cases:
        latency = case["latency_us"]
        assert case["answers"] > 0
        assert 0 < latency["p50"] <= latency["p99"] <= latency["p999"] <= latency["max"]
        assert case["server"] == "floor" or 0 < case["inside_us"]["p50"] <= latency["p50"]
        assert sys.platform != "linux" or (case["memory_mb"] > 1 and case["cpu"] >= 0 and case["stolen"] >= 0)

    legend = set(ElementTree.parse(tmp_path / "latency.svg").getroot().itertext())
    assert {"tcp floor", "tcp Python peer", "tcp native", "tcp native, no work ahead"} <= legend


def test_rows_are_picked_and_run_until_they_have_their_answers():
    flags = ["--only=latency", "--engine=native", "--transport=ipc", "--answers=5"]
    report = bench(*flags, "--rows=floor,daemon,lab,no-ahead,before=3,with")
    assert report["stages"] is None
    rows = report["latency"]
    assert [row["ghosts"] for row in rows] == ["lab", "lab", "lab", "before", "with"]
    assert all(row["answers"] >= fewest for row, fewest in zip(rows, [5, 5, 1, 3, 1], strict=True))
    floor, daemon, no_ahead, *_ = rows
    assert floor["ahead"] is None
    assert no_ahead["ahead"] == 0 <= daemon["ahead"] <= 1
    assert daemon["ratio_to_floor"] == pytest.approx(daemon["latency_us"]["p50"] / floor["latency_us"]["p50"])
    assert daemon["latency_us"]["too_few_for"] == ["p95", "p99", "p999"]
    assert daemon["p99_ratio_to_floor"] is None


def test_a_log_keeps_its_timing_if_it_has_every_frame(data):
    flags = ["--only=latency", "--engine=native", "--transport=ipc", "--rows=daemon,lab"]
    logs = {"lab-task/two-ghosts.csv.gz": ["lab"], "pacman/omega-2019-validation.csv.gz": ["random", "lab"]}
    for log, timings in logs.items():
        rows = bench(data / log, *flags)["latency"]
        assert [(row["ghosts"], row["unanswered"]) for row in rows] == [(timing, 0) for timing in timings]


def test_without_python_the_tables_say_what_was_skipped(tmp_path):
    text = run("bench", *SHORT, "--engine=native", "--transport=ipc", env={"PATH": str(tmp_path)})
    assert "Skipped the Python peer: cannot start python3" in text
    for part in ("speed against native", "of this core's peak", "forecast", "p99.9", "ipc native, real pace"):
        assert part in text
    _, _, _, p50, p99, p999, *_ = next(line for line in text.splitlines() if "ipc floor  " in line).split()
    assert (p50.isdigit(), p99, p999) == (True, "-", "-")
    assert "ipc gazecast, 200 objects" in text.split("From objects to outlook")[1]
    assert "ipc gazecast, detection" in text.split("From the deciding sample to saccade")[1]


def test_outlooks_are_timed_beside_an_echo_of_the_same_objects():
    report = bench("--only=outlook", "--engine=native", "--transport=tcp")
    assert report["latency"] is None
    rows = report["outlook"]
    cases = [(row["server"], row["objects"], row["gaze_hz"]) for row in rows]
    assert cases == [(server, objects, 1000) for objects in (16, 200) for server in ("floor", "gazecast")]
    for floor, daemon in (rows[:2], rows[2:]):
        assert floor["unanswered"] == daemon["unanswered"] == 0
        assert 0 < daemon["inside_us"]["p50"] <= daemon["latency_us"]["p50"]
        assert daemon["ratio_to_floor"] == pytest.approx(daemon["latency_us"]["p50"] / floor["latency_us"]["p50"])
        assert floor["reply_bytes"] >= daemon["reply_bytes"] > 300
        assert sys.platform != "linux" or (daemon["memory_mb"] > 1 and daemon["cpu"] >= 0)


def test_saccades_are_timed_beside_an_echo_of_the_same_samples():
    rows = bench("--only=saccade", "--engine=native", "--transport=tcp")["saccade"]
    cases = [(row["server"], row["messages"], row["gaze_hz"]) for row in rows]
    assert cases == [(server, kind, 2000) for kind in ("detection", "flight") for server in ("floor", "gazecast")]
    assert 0 < 3 * rows[1]["answers"] < rows[3]["answers"]
    for floor, daemon in (rows[:2], rows[2:]):
        assert (floor["answers"], floor["unanswered"]) == (daemon["answers"], 0)
        assert 0 < daemon["inside_us"]["p50"] <= daemon["latency_us"]["p50"]
        assert daemon["ratio_to_floor"] == pytest.approx(daemon["latency_us"]["p50"] / floor["latency_us"]["p50"])
        assert floor["reply_bytes"] == pytest.approx(daemon["reply_bytes"], abs=20)
        assert sys.platform != "linux" or (daemon["memory_mb"] > 1 and daemon["cpu"] >= 0)


def test_a_lab_log_gives_its_own_junctions(data):
    report = bench(data / "pacman/omega-2019-validation.csv.gz", "--only=kernel", "--engine=native,ort")
    assert report["kernel"]["junctions"] == 688
    assert report["kernel"]["engines"][0]["largest_difference"] < 1e-4


def test_the_native_kernel_agrees_where_attention_is_too_sharp_to_correct(tmp_path):
    """Sums then cancel or overflow, and those queries must be worked out directly."""
    model = onnx.load(ROOT / "models/vit.onnx")
    for tensor in model.graph.initializer:
        if tensor.name.startswith("layers.0.query."):
            tensor.CopyFrom(onnx.numpy_helper.from_array(30 * onnx.numpy_helper.to_array(tensor), tensor.name))
    onnx.save(model, tmp_path / "sharp.onnx")
    report = bench("--only=kernel", "--engine=native,ort", "--model", tmp_path / "sharp.onnx")
    # Rounding in the scores grows with their size, in both engines.
    assert report["kernel"]["engines"][0]["largest_difference"] < 30 * 1e-4


@pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")
def test_memory_is_flat_in_play_and_in_replay():
    memory = bench("--only=memory", "--hours=0.4", "--engine=native")["memory"]
    first, *_, last = memory["play"]
    assert last["predictions"] > 4 * first["predictions"] > 0
    assert last["memory_mb"] < first["memory_mb"] + 3
    *_, short, long = memory["replay"]
    # The files are compressed, so holding the long one's records would take far more than this.
    assert long["file_mb"] > short["file_mb"] + 6
    assert long["memory_mb"] < short["memory_mb"] + 6


def test_mistakes_are_named(tmp_path):
    assert "missing.csv" in refusal("bench", tmp_path / "missing.csv")
    assert "cannot write" in refusal("bench", "--plot", tmp_path / "missing/latency.svg")
    assert "--only leaves out" in refusal("bench", "--only=kernel", "--plot", tmp_path / "latency.svg")
    assert "the rows are stages, floor" in refusal("bench", "--rows=ceiling")
    assert "--only leaves out" in refusal("bench", "--only=kernel", "--rows=floor")
    flags = ["--only=latency", "--engine=native", "--transport=ipc", *SHORT, "--", "--priority=100"]
    assert "priority is from 1 to 99" in refusal("bench", *flags, env={"PATH": str(tmp_path)})


def check_cuda(*arguments):
    command = [sys.executable, ROOT / "bench/check_cuda.py", "--gazecast", GAZECAST, *SHORT, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_cuda_script_checks_another_engine_in_its_place():
    done = check_cuda("--engine=native")
    assert done.returncode == 0, done.stderr
    assert "native agrees with ort" in done.stdout
    assert "native: from frame to attention with no work ahead" in done.stdout


def test_the_cuda_script_never_passes_without_cuda():
    import onnxruntime

    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("ONNX Runtime has CUDA here")
    done = check_cuda()
    assert done.returncode == 1
    assert "pip install onnxruntime-gpu" in done.stderr

"""Times `gazecast watch` on an hour of simulated Pac-Man with gaze at 2 kHz.

    python bench/open_recording.py target/release/gazecast

The hour is a short run of the demo, with a sample put after each of its own, repeated with later times. It is written
in chunks of the daemon's size. Each time is from the program's start, with the file dropped from the system's cache
first. It needs Linux, and the `mcap` and `msgpack` packages.
"""

from __future__ import annotations

import argparse
import http.client
import itertools
import json
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import msgpack
from mcap.reader import make_reader
from mcap.writer import Writer

DEMO_S = 30
POLL_S = 0.2
HALF_SAMPLE_S = 0.0005
#: About what the daemon gathers in the 0.2 s after which it ends a chunk.
CHUNK_BYTES = 1 << 16


def doubled(gaze: dict[str, Any]) -> dict[str, Any]:
    """Gaze at 1 kHz as gaze at 2 kHz. A new sample's digits differ from its neighbour's, so they compress no better."""
    shifts = {"t": HALF_SAMPLE_S, "x": 0.1, "y": 0.1, "pupil": 0.1}
    return gaze | {
        key: [each for value in gaze[key] for each in (value, value and value + shift)]
        for key, shift in shifts.items()
        if isinstance(gaze.get(key), list)
    }


def at_2_khz(topic: str, data: bytes) -> bytes:
    if topic not in ("gaze", "scene"):
        return data
    body = msgpack.unpackb(data)
    return bytes(msgpack.packb(doubled(body) if topic == "gaze" else body | {"gaze": doubled(body["gaze"])}))


def repeat(short: Path, long: Path, seconds: float) -> None:
    with short.open("rb") as source, long.open("wb") as out:
        reader, writer = make_reader(source), Writer(out, chunk_size=CHUNK_BYTES, enable_data_crcs=True)
        writer.start(library="gazecast")
        for facts in reader.iter_metadata():
            writer.add_metadata(facts.name, facts.metadata)
        for model in reader.iter_attachments():
            writer.add_attachment(0, 0, model.name, model.media_type, model.data)
        messages = [
            (channel.topic, message.log_time, at_2_khz(channel.topic, message.data))
            for _, channel, message in reader.iter_messages(log_time_order=False)
        ]
        channels = {topic: writer.register_channel(topic, "msgpack", 0) for topic in {each[0] for each in messages}}
        start_ns = messages[0][1]
        lap_ns = messages[-1][1] - start_ns + 1
        counts: Counter[str] = Counter()
        for lap in itertools.count():
            for topic, time_ns, data in messages:
                taken_ns = time_ns + lap * lap_ns
                if taken_ns - start_ns > seconds * 1e9:
                    writer.finish()  # type: ignore[no-untyped-call]
                    return
                if lap == 0 or topic != "state":
                    counts[topic] += 1
                    writer.add_message(channels[topic], taken_ns, data, taken_ns, counts[topic])


def fetch(port: int, path: str) -> Any:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", path)
    return json.load(connection.getresponse())


def forget(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(program: Path, path: Path) -> None:
    forget(path)
    start = time.perf_counter()
    viewer = subprocess.Popen([program, "watch", path, "--port=0"], stdout=subprocess.PIPE, text=True)
    try:
        assert viewer.stdout
        address = re.search(r"127\.0\.0\.1:(\d+)", viewer.stdout.readline())
        assert address, "the viewer did not start"
        port = int(address[1])
        seconds = fetch(port, "/view")["source"]["seconds"]
        assert fetch(port, f"/view?t={0.9 * seconds}")["frame"], "the moment has no frame"
        print(f"{path.stat().st_size / 1e9:.2f} GB, {seconds:.0f} s of play")
        print(f"a moment near the end: {time.perf_counter() - start:.2f} s")
        while not fetch(port, "/view")["source"]["has_day"]:
            time.sleep(POLL_S)
        counts = ", ".join(f"{len(rows)} {name}" for name, rows in fetch(port, "/day").items())
        print(f"the timeline and lists: {time.perf_counter() - start:.2f} s ({counts})")
        while (view := fetch(port, "/view"))["source"]["is_reading"]:
            time.sleep(POLL_S)
        print(f"the check for damage: {time.perf_counter() - start:.2f} s, with warnings {view['problems']}")
        status = Path(f"/proc/{viewer.pid}/status").read_text().split()
        print(f"peak memory: {int(status[status.index('VmHWM:') + 1]) / 1000:.0f} MB")
    finally:
        viewer.terminate()
        viewer.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path, help="the gazecast binary")
    parser.add_argument("--seconds", type=float, default=3600, help="the recording's length")
    parser.add_argument("--file", type=Path, help="the recording to time; it is made, and kept, if it is not there")
    arguments = parser.parse_args()
    program = arguments.program.resolve()
    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "short.mcap"), arguments.file or Path(folder, "long.mcap")
        if not long.exists():
            demo = [program, "demo", f"--seconds={DEMO_S}", "--record", short]
            subprocess.run(demo, check=True, stdout=subprocess.DEVNULL)
            repeat(short, long, arguments.seconds)
        measure(program, long)


if __name__ == "__main__":
    main()

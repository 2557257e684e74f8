"""Sittings: how their tables are read, and `replay`, `send` and `inspect` of them. All of these are simulated."""

import gzip
import json
import math
import re
import subprocess

import msgpack
import pytest

from harness import GAZECAST, refusal, replay, run
from play import frames, lab_log, offline, records, stop

RIG = "[screen]\nsize_px = [1000, 800]\npx_per_deg = 30\n"
FRAMES = 12


def prey(t):
    return round(500 + 200 * math.sin(3 * t), 1), round(400 + 90 * t, 1)


def table(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [header.split(","), *rows])


#: An eye that follows the prey at 100 Hz and blinks once, and frames at 20 Hz.
GAZE = table("t,x,y", [(n / 100, *(("", "") if 30 <= n < 34 else prey(n / 100))) for n in range(60)])
OBJECTS = table(
    "t,trial,id,kind,x,y",
    [(0.0, 1, 2, "wall", 100.5, 100.5), *((n / 20, 1, 1, "prey", *prey(n / 20)) for n in range(FRAMES))],
)


def write(folder, gaze=GAZE, objects=OBJECTS):
    folder.mkdir()
    for name, text in {"gaze.csv": gaze, "objects.csv": objects}.items():
        if text is not None:
            (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


def with_times(text, change):
    header, *rows = (line.split(",", 1) for line in text.splitlines())
    return table(",".join(header), [(change(float(t)), rest) for t, rest in rows])


def warnings(folder):
    return " ".join(json.loads(run("inspect", folder, "--json"))["warnings"])


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    path = tmp_path_factory.mktemp("rig") / "rig.toml"
    path.write_text(RIG)
    return path


@pytest.fixture(scope="module")
def clean(tmp_path_factory, rig):
    return replay(write(tmp_path_factory.mktemp("clean") / "s01"), "--config", rig)


def test_each_frame_gets_an_outlook_from_the_gaze_up_to_its_own_time(clean):
    assert [(found["topic"], found["frame_seq"], found["frame_t"]) for found in clean] == [
        ("outlook", n, n / 20) for n in range(FRAMES)
    ]
    for n in (0, 4, FRAMES - 1):
        assert clean[n]["now"]["at_px"] == pytest.approx(prey(n / 20), abs=0.01)
    assert clean[4]["now"]["object"] == 1 and clean[4]["trial"] == 1


def test_later_rows_change_no_earlier_outlook(clean, rig, tmp_path):
    gaze = GAZE[: GAZE.index("\n0.26,")] + "\n0.251,20,20\n"
    assert replay(write(tmp_path / "s", gaze=gaze), "--config", rig)[:6] == clean[:6]


def cells(text, change):
    return "".join(change(line.split(",")) + "\n" for line in text.splitlines())


SAVED = {
    "excel": lambda text: "\ufeff" + text.replace("\n", "\r\n") + ",,\r\n\r\n",
    "german": lambda text: text.replace(",", ";").replace(".", ","),
    "unicode text": lambda text: text.replace(",", "\t").encode("utf-16"),
    "r": lambda text: cells(text, lambda row: ",".join(f'"{cell}"' if cell else "NA" for cell in ["note", *row])),
    "matlab": lambda text: cells(text, lambda row: ",".join(cell or "NaN" for cell in reversed(row))),
    "eyelink": lambda text: cells(text, lambda row: "\t".join(f"{cell or '.':>7}" for cell in row)),
    "pandas": lambda text: text.replace(",1,1,", ",1.0,1.0,"),
    "typed": lambda text: "Monday\n\n" + text.replace("t,", " T ,", 1).replace(",x,y", ", X, Y").replace("\n", "\n\n"),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_tables_are_read_as_people_save_them(clean, rig, tmp_path, save):
    assert replay(write(tmp_path / "s", save(GAZE), save(OBJECTS)), "--config", rig) == clean


def test_a_sitting_is_named_by_its_folder_or_a_table_which_may_be_gzipped(clean, rig, tmp_path):
    folder = write(tmp_path / "s")
    (folder / "Objects.CSV.gz").write_bytes(gzip.compress(OBJECTS.encode()))
    assert "could each be the table of objects" in refusal("replay", folder)
    (folder / "objects.csv").unlink()
    assert replay(f"{folder}/", "--config", rig) == clean
    assert list(map(json.loads, run("replay", "gaze.csv", "--config", rig, cwd=folder).splitlines())) == clean
    assert f"name the sittings in it, such as {folder}" in refusal("replay", tmp_path)


def test_a_lab_log_named_gaze_is_still_a_lab_log(tmp_path):
    (tmp_path / "gaze.csv").write_text(lab_log(frames(3)))
    assert json.loads(run("inspect", tmp_path / "gaze.csv", "--json"))["kind"] == "lab log"


HEADER = "t,trial,id,kind,x,y,radius,hidden\n"
BAD_ROWS = [
    ("gaze", "t,x,y\n0.1,1,1\n\n0.05,1,1\n", 'line 4, column t: "0.05" is before the row above, at 0.1'),
    ("gaze", "t,x,y\n0,1,\n", 'line 2, column y: "" is missing, but x is given'),
    ("gaze", "t,x,y\n0,1,1\n,1,1\n", 'line 3, column t: "" is missing'),
    ("gaze", "t,x,y\n0,12px,1\n", 'line 2, column x: "12px" is not a number'),
    ("gaze", "t,x,y\n0,1,1\n0.1,1", "line 3: the row has 2 cells"),
    ("gaze", "t\tx\ty\n0.5\t1,061\t80\n", "line 2, column x.*no mark for thousands"),
    ("objects", "t,trial,id,x,y\n", "line 1: no column is named kind"),
    ("objects", HEADER + "0,1,a,k,1,1,,\n.1,1,a,k,1,1,,\n0,1,b,k,1,1,,\n", "line 4.*sort the rows by t"),
    ("objects", HEADER + ".1,1,a,k,1,1,,\n0,2,a,k,1,1,,\n", "line 3.*t must run on from trial to trial"),
    ("objects", HEADER + "0,1,a,k,1,1,,\n0,2,a,k,1,1,,\n0,3,a,k,1,1,,\n", "line 4.*shares its time with trial 2"),
    ("objects", HEADER + "0,1,a,k,1,1,,\n.1,2,a,,1,1,,\n", "line 3, column kind.*a is a new object"),
    ("objects", HEADER + "0,1,a,k,1,1,,\n0,1,a,k,9,9,,\n", "line 3, column id.*another row with the same t, on line 2"),
    ("objects", HEADER + "0,1,,k,1,1,,\n", "line 2, column id.*is missing"),
    ("objects", HEADER + "0,1,a,k,1,1,-2,\n", "line 2, column radius.*is negative"),
    ("objects", HEADER + "0,1,a,k,1,1,,2\n", "line 2, column hidden.*true or false"),
    ("objects", HEADER + "".join(f"{n // 1024},1,{n},k,1,1,,\n" for n in range(1025)), "line 1026.*1025 objects"),
]


@pytest.mark.parametrize(("name", "text", "cause"), BAD_ROWS, ids=range(len(BAD_ROWS)))
def test_a_bad_row_gets_its_file_line_and_cause_before_anything_is_played(tmp_path, name, text, cause):
    folder = write(tmp_path / "s", **{name: text})
    done = subprocess.run([GAZECAST, "replay", folder], capture_output=True, text=True)
    assert done.returncode == 1 and done.stdout == ""
    assert re.search(f"{name}.csv: {cause}", done.stderr), done.stderr


def test_times_that_cannot_be_seconds_on_one_clock_are_refused(tmp_path):
    in_ms = {"gaze": with_times(GAZE, lambda t: t * 1000), "objects": with_times(OBJECTS, lambda t: t * 1000)}
    for names in (["gaze"], ["objects"], ["gaze", "objects"]):
        message = refusal("replay", write(tmp_path / "-".join(names), **{name: in_ms[name] for name in names}))
        assert f"{names[0]}.csv" in message and "milliseconds" in message
    assert "on one clock" in refusal("replay", write(tmp_path / "far", gaze=with_times(GAZE, lambda t: t + 900)))


def test_times_that_are_only_odd_are_warned_of(tmp_path):
    assert "on one clock?" in warnings(write(tmp_path / "near", gaze=with_times(GAZE, lambda t: t + 3)))
    assert "objects has no rows" in warnings(write(tmp_path / "empty", objects=HEADER))
    assert "was t rounded" in warnings(write(tmp_path / "rounded", gaze=with_times(GAZE, lambda t: round(t, 1))))


@pytest.mark.parametrize("start", [-100, 1.8e9])
def test_the_clock_may_start_anywhere(clean, rig, tmp_path, start):
    gaze, objects = (with_times(text, lambda t: t + start) for text in (GAZE, OBJECTS))
    moved = replay(write(tmp_path / "s", gaze, objects), "--config", rig)
    assert [found["now"] for found in moved] == [found["now"] for found in clean]


def test_inspect_describes_a_sitting(rig, tmp_path):
    assert json.loads(run("inspect", write(tmp_path / "s"), "--config", rig, "--json")) == {
        "kind": "sitting",
        "seconds": 0.59,
        "gaze": {"samples": 60, "missing": 4, "rate_hz": pytest.approx(100)},
        "objects": {
            "frames": FRAMES,
            "rate_hz": pytest.approx(20),
            "trials": 1,
            "kinds": ["prey", "wall"],
            "most_at_once": 2,
        },
        "saccades": {"available": False, "why_not": "gaze comes at 100 Hz, and saccades need 200 Hz or more"},
        "warnings": [],
    }


def test_replay_says_why_gaze_alone_gives_no_outlook(tmp_path):
    done = subprocess.run([GAZECAST, "replay", write(tmp_path / "s", objects=None)], capture_output=True, text=True)
    assert done.returncode == 0 and "outlook" not in done.stdout and "has no objects.csv" in done.stderr


def test_no_output_replaces_a_table(tmp_path):
    folder = write(tmp_path / "s")
    assert "is a table of a sitting" in refusal("export", "day.mcap", "-o", folder / "objects.csv")


def test_send_gives_a_daemon_the_whole_display_and_it_says_what_replay_does(serve, rig, tmp_path):
    rows = [
        "0,1,007,none,10,10,5,",
        "0,1,7,prey,20,20,,TRUE",
        "0.1,1,c,prey,30,30,,0",
        "0.1,1,007,,11,11,,",
        "0.2,1,7.0,,,,,",
        "0.3,1,,,,,,",
        "0.4,1,c,scared,31,31,,1",
        "0.5,2-b,c,prey,40,40,,",
    ]
    folder = write(tmp_path / "s", objects=HEADER + "\n".join(rows))
    daemon = serve("--config", rig, "--record", tmp_path / "day.mcap")
    run("send", folder, "--speed", 100, *daemon.flags)
    stop(daemon)
    recorded = [(topic, msgpack.unpackb(body)) for topic, body in records(tmp_path / "day.mcap")]
    bodies = lambda wanted: [body for topic, body in recorded if topic == wanted]  # noqa: E731

    def shown(found):
        return found["id"], found["kind"], found["x"], found.get("radius") or 0, bool(found.get("hidden"))

    first, hidden, third = ("007", "none", 11, 5, False), (7, "prey", 20, 0, True), ("c", "prey", 30, 0, False)
    assert [(frame["trial"], list(map(shown, frame["objects"]))) for frame in bodies("objects")] == [
        (1, [("007", "none", 10, 5, False), hidden]),
        (1, [first, hidden, third]),
        (1, [first, third]),
        (1, [first, third]),
        (1, [first, ("c", "scared", 31, 0, True)]),
        ("2-b", [("c", "prey", 40, 0, False)]),
    ]
    assert sum(len(batch["t"]) for batch in bodies("gaze")) == 60
    for live, offline_one in zip(bodies("outlook"), replay(folder, "--config", rig), strict=True):
        assert single(offline(live)) == single(offline(offline_one))


def single(message):
    """With its numbers in single precision, in which JSON and MessagePack agree."""
    return msgpack.packb(message, use_single_float=True)


def test_every_row_of_a_real_sitting_is_read(data):
    report = json.loads(run("inspect", data / "tasks/billiards/s02", "--json"))
    assert report["gaze"]["samples"] == report["objects"]["frames"] == 9000
    assert report["objects"]["trials"] == 30 and report["objects"]["kinds"] == ["ball_a", "ball_b"]

"""EyeLink ASC files: `inspect`, and `--asc` beside a lab log. The files written here are made up."""

import csv
import gzip
import itertools
import json
import re
import subprocess

import msgpack
import pytest
from mcap.reader import make_reader

from harness import GAZECAST, refusal, replay, run

HEADER = "** CONVERTED FROM made-up.edf\nSTART\t1 \tLEFT\tSAMPLES\tEVENTS\nSAMPLES\tGAZE\tLEFT\tRATE\t 500.00\n"
#: Each trial's rows, in the order played. As text, game 10 comes before game 2.
ROWS = {"2-1": 9, "2-2": 17, "10-1": 13}


def inspect(path):
    return json.loads(run("inspect", path, "--json"))


def write(path, text):
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def write_log(folder, trials=ROWS):
    """Pac-Man runs right along our row 6, from column 2, and the log's own gaze is lost throughout."""
    lines = ["file,origin_index,pacmanPos,ghost1Pos,ghost2Pos,ifscared1,ifscared2,beans,energizers,fruitPos,Reward,pos"]
    for name in sorted(trials):
        for row in range(trials[name]):
            places = f'"({3 + row}, 9)","(14, 18)","(15, 19)"'
            lines.append(f'{name}-Made-up.csv,{1 + 25 * row},{places},1,1,"[(2, 33)]",,,,"(0, 0)"')
    return write(folder / "log.csv", "\n".join(lines) + "\n")


def task_text(trials=ROWS, start="Trial Start", frame="Frame: {}"):
    """Gaze is on Pac-Man, and the pupil size is the frame number. The screen runs 2% slow."""
    lines, ms = [], 500_000
    for name, rows in trials.items():
        lines.append(f"MSG\t{ms} {start.format(name)}")
        first, shown = ms + 300, 0
        for now in range(ms, first + 17 * 25 * rows, 2):
            number = 1 + (now - first) / 17
            if number >= shown + 1:
                shown += 1
                lines.append(f"MSG\t{first + 17 * (shown - 1)} {frame.format(shown)}")
            lines.append(f"{now}\t{672.5 + 25 * ((number - 1) // 25):7.1f}\t  302.5\t{number:.3f}\t...")
        ms = now + 7000
    return HEADER + "\n".join(lines) + "\n"


def outcomes(*arguments):
    return replay(*arguments, topic="outcome")


def recorded(path, topic):
    with path.open("rb") as file:
        messages = make_reader(file).iter_messages(log_time_order=False)
        return [msgpack.unpackb(message.data) for _, channel, message in messages if channel.topic == topic]


def send_and_record(serve, path, *arguments):
    daemon = serve("--record", path)
    run("send", *arguments, "--speed=1000", *daemon.flags)
    daemon.ask("shutdown")
    daemon.process.wait()
    return path


def test_inspect_agrees_with_the_reference_on_every_public_file(data):
    folder = data / "eyelink"
    rows = list(csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t"))
    assert {row["file"] for row in rows} == {path.name for path in folder.glob("*.asc")}
    for row in rows:
        found = inspect(folder / row["file"])
        figures = {key: found[key] for key in ("rate_hz", "blocks", "samples", "first_ts", "last_ts")}
        for letter, eye in (("L", "left"), ("R", "right")):
            assert (eye in found["eyes"]) == (letter in row["eyes"]), row["file"]
            for key in ("missing", "mean_x", "mean_y"):
                figures[f"{key}_{letter}"] = found["eyes"].get(eye, {}).get(key)
        expected = {key: None if row[key] == "NA" else float(row[key]) for key in figures}
        assert figures == pytest.approx(expected, abs=1e-4), row["file"]
        assert (found["sample_units"] or "-", found["damaged_lines"]) == (row["sample_units"], 0), row["file"]


MONOCULAR = (
    HEADER + "MSG\t2 Größe\n2\t 100.5\t 200.0\t   0.0\t...\n4\t   .\t   .\t 0.0\t...\n6\t 300.5\t 400.0\t9.0\t...\n"
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.asc", MONOCULAR.encode()),
        ("latin.asc", MONOCULAR.encode("latin-1")),
        ("japanese.asc", MONOCULAR.replace("Größe", "試行表").encode("shift-jis")),
        ("notepad.asc", MONOCULAR.replace("\n", "\r\n").encode("utf-16")),
        ("comma.ASC", MONOCULAR.replace(".5", ",5").replace(".0", ",0").encode()),
        ("renamed.txt", MONOCULAR.encode("utf-8-sig")),
        ("packed.asc.gz", gzip.compress(MONOCULAR.encode(), mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_messages_may_be_in_any_encoding_and_pupil_0_is_valid_gaze(tmp_path, name, content):
    found = inspect(write(tmp_path / name, content))
    assert (found["rate_hz"], found["samples"], found["messages"], found["damaged_lines"]) == (500, 3, 1, 0)
    assert found["eyes"] == {"left": {"missing": 1, "mean_x": 200.5, "mean_y": 300}}


def test_damaged_lines_are_skipped_and_named(tmp_path):
    path = write(tmp_path / "cut.asc", MONOCULAR + "8\t1x\t2\t3\t...\n10\t 300.5\t 400.0\t9")
    done = subprocess.run([GAZECAST, "inspect", path], capture_output=True, text=True, check=True)
    assert "skipped damaged lines: 2, the first at line 8" in done.stderr
    assert ["samples", "3"] in [line.split() for line in done.stdout.splitlines()]


def test_inspect_counts_a_log_and_a_recording(serve, tmp_path):
    log = write_log(tmp_path)
    found = inspect(log)
    assert (found["rows"], found["trials"], found["games"]) == (39, 3, 2)
    assert "2019" in found["fits_mazes"]
    recording = send_and_record(serve, tmp_path / "run.mcap", log)
    topics = inspect(recording)["topics"]
    assert topics == {topic: len(recorded(recording, topic)) for topic in topics}
    assert (topics["frame"], topics["attention"]) == (39, len(outcomes(log)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MONOCULAR.replace("GAZE", "HREF"), "in HREF units"),
        (HEADER + "MSG\t2 Trial Start\nEFIX L 2 8 6 1.0 2.0 3\n", "without -e or -ns"),
    ],
    ids=["href", "events"],
)
def test_files_with_no_pixels_are_inspected_but_refused_with_the_fix(serve, tmp_path, text, cause):
    path, log, daemon = write(tmp_path / "eyes.asc", text), write_log(tmp_path), serve()
    for message in (
        inspect(path)["cannot_predict"],
        refusal("replay", path),
        refusal("replay", log, "--asc", path),
        refusal("send", path, *daemon.flags),
        refusal("send", log, "--asc", path, *daemon.flags),
    ):
        assert cause in message and "edf2asc -sg" in message
    assert daemon.ask("status")["inputs"]["game"]["received"] == 0


def test_each_sample_is_sent_at_its_frames_time_in_its_own_trial(serve, tmp_path):
    asc = write(tmp_path / "eyes.asc", task_text())
    recording = send_and_record(serve, tmp_path / "run.mcap", write_log(tmp_path), "--asc", asc)
    starts = {frame["trial"]: frame["t"] for frame in reversed(recorded(recording, "frame"))}
    samples = [pair for gaze in recorded(recording, "gaze") for pair in zip(gaze["t"], gaze["pupil"], strict=True)]
    for name, rows in ROWS.items():
        start = starts[f"{name}-Made-up.csv"]
        ours = [(t, number) for t, number in samples if start <= t < start + 25 * rows / 60 + 0.2]
        assert len(ours) == pytest.approx(17 * 25 * rows / 2, abs=1)
        assert [1 + 60 * (t - start) for t, _ in ours] == pytest.approx([number for _, number in ours], abs=0.03)
    live = recorded(recording, "outcome")
    assert [each["bits"] for each in live] == [each["bits"] for each in outcomes(tmp_path / "log.csv", "--asc", asc)]
    assert live and all(each["gaze_valid_s"] > 0.35 and each["bits"] is not None for each in live)


def test_eval_and_fit_take_their_gaze_from_the_asc_file(tmp_path):
    trials = {f"{game}-1": 24 for game in range(1, 16)}
    log, asc = write_log(tmp_path, trials), write(tmp_path / "eyes.asc", task_text(trials))
    assert json.loads(run("eval", log, "--asc", asc, "--json"))["forecast"]["bits"]["value"] > 3
    assert "0 junctions have gaze" in refusal("fit", log, "--out", tmp_path / "fitted.toml")
    run("fit", log, "--asc", asc, "--out", tmp_path / "fitted.toml", "--n", 0)
    assert f"from {len(outcomes(log))} junctions with gaze" in (tmp_path / "fitted.toml").read_text()


def test_other_messages_orders_and_extra_trials_give_the_same_result(tmp_path):
    log = write_log(tmp_path)
    expected = [each["gaze_valid_s"] for each in outcomes(log, "--asc", write(tmp_path / "a.asc", task_text()))]
    config = write(tmp_path / "config.toml", "[asc]\ntrial = 'TRIALID (\\S+)'\nframe = 'flip (\\d+)'\n")
    shuffled = {"2-2": 17, "7-1": 9, "10-1": 13, "2-1": 9}
    for text, flags in (
        (task_text(dict(sorted(ROWS.items()))), []),
        (task_text({"1-1": 5, **ROWS, "11-1": 21}), []),
        (task_text(start="GO", frame="f{}"), ["--asc-trial=^GO$", r"--asc-frame=^f(\d+)"]),
        (task_text(shuffled, "TRIALID {}", "flip {}"), ["--config", config]),
    ):
        found = outcomes(log, "--asc", write(tmp_path / "b.asc", text), *flags)
        assert [each["gaze_valid_s"] for each in found] == pytest.approx(expected, abs=0.005)
    assert max(expected) > 0.75


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        (lambda: task_text(start="GO"), [], "set --asc-trial"),
        (lambda: task_text(frame="f{}"), [], "set --asc-frame"),
        (lambda: task_text(start="Trial Start {}"), ["--asc-trial=Start 2-1"], "frame 1 follows frame 225"),
        (lambda: task_text({"1-1": 9, **ROWS}), [], "the log has 3 trials and the tracker 4"),
        (lambda: task_text(start="Trial {}x"), [r"--asc-trial=Trial (\S+)"], "no trial names agree"),
        (lambda: HEADER + "2\t1\t2\t3\t...\n", [], "without -s or -ne"),
        (task_text, ["--asc-eye=right"], "the other eye only"),
        (task_text, ["--asc-frame=Frame"], "needs a group"),
        (lambda: "SR_RESEARCH_1000FILE\n", [], "it is an EDF file"),
    ],
)
def test_what_cannot_be_aligned_is_refused_with_its_cause(tmp_path, text, flags, cause):
    assert cause in refusal("replay", write_log(tmp_path), "--asc", write(tmp_path / "eyes.asc", text()), *flags)


def test_a_file_from_another_session_is_refused(tmp_path):
    log, asc = write_log(tmp_path, {"1-1": 24, "1-2": 24}), task_text({"1-1": 2, "1-2": 2})
    assert "from one session" in refusal("replay", log, "--asc", write(tmp_path / "eyes.asc", asc))


@pytest.mark.parametrize(("eye", "x"), [("mean", [20, 30]), ("left", [10, None])])
def test_send_plays_a_file_alone_on_the_trackers_clock(serve, tmp_path, eye, x):
    text = "SAMPLES GAZE LEFT RIGHT RATE 2000\n7000 10 1 5 30 1 5 .....\n7000 . . 0 30 1 5 .....\n"
    path = write(tmp_path / "eyes.asc", text)
    [gaze] = recorded(send_and_record(serve, tmp_path / "run.mcap", path, "--asc-eye", eye), "gaze")
    assert (gaze["clock"], gaze["t"], gaze["x"]) == ("tracker", [7, 7.0005], x)
    assert "holds gaze but no game" in refusal("replay", path)


def replay_said(folder, text, *flags):
    """The outcomes of the usual log with this ASC file, and the warnings about the file."""
    command = [GAZECAST, "replay", write_log(folder), "--asc", write(folder / "eyes.asc", text), *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    found = [message for message in map(json.loads, done.stdout.splitlines()) if message["topic"] == "outcome"]
    return found, "\n".join(line for line in done.stderr.splitlines() if "eyes.asc" in line)


def bits(folder, text, *flags):
    """Of a file that draws no warning."""
    found, said = replay_said(folder, text, *flags)
    assert (said, bool(found)) == ("", True)
    return [each["bits"] for each in found]


def with_numbers(text, leading):
    """Puts `leading(n)` before the text of the file's nth message."""
    count = itertools.count(1)
    return re.sub(r"(MSG\t\d+) ", lambda found: f"{found[1]} {leading(next(count))} ", text)


def test_a_number_before_a_message_is_an_offset_a_count_or_the_frame(tmp_path):
    plain = task_text()
    expected = bits(tmp_path, plain)

    def sent_late(found):
        offset_ms = int(found[1]) % 23 - 11
        return f"MSG\t{int(found[1]) + offset_ms} {offset_ms} "

    assert bits(tmp_path, re.sub(r"MSG\t(\d+) ", sent_late, plain)) == expected
    assert bits(tmp_path, with_numbers(plain, lambda count: count)) == expected
    named = task_text(start="{} begins", frame="{} flip")
    assert bits(tmp_path, named, r"--asc-frame=(\d+) flip", r"--asc-trial=(\S+) begins") == expected
    dated = with_numbers(plain, lambda _: 2019)
    assert (
        r"up to 2019 ms; if it is none, start --asc-frame or asc.frame with '^\d+ '" in replay_said(tmp_path, dated)[1]
    )
    assert bits(tmp_path, dated, r"--asc-frame=^\d+ Frame: (\d+)") == expected


@pytest.mark.parametrize("flags", ["\t...", ""], ids=["flags", "no flags"])
def test_the_further_lines_of_a_message_are_not_the_trackers(tmp_path, flags):
    further = "3 9 4 9\n\n  5 9 6 9 1 2\n900000 1 2 3\n3rd life\nSTART again\nEND 2\nSAMPLES left: 4\n"
    lines = [f"MSG\t{ms} pellets:\n{further}{ms}\t700.0\t300.0\t9.0{flags}\n" for ms in (500_000, 500_002, 500_004)]
    ending = f"END\t500005\tSAMPLES\tEVENTS\nMSG\t500020 left:\n500021 9 4 9\n{further}"
    found = inspect(write(tmp_path / "lines.asc", HEADER + "".join(lines) + ending))
    assert (found["samples"], found["blocks"], found["last_ts"], found["damaged_lines"]) == (3, 1, 500_004, 0)
    assert found["eyes"] == {"left": {"missing": 0, "mean_x": 700, "mean_y": 300}}


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"], ids=repr)
def test_a_damaged_sample_after_a_message_is_named_by_its_line(tmp_path, ending):
    path = write(tmp_path / "cut.asc", (MONOCULAR + "\nMSG\t7 note\n8\t100.\n").replace("\n", ending))
    done = subprocess.run([GAZECAST, "inspect", path], capture_output=True, text=True, check=True)
    assert "skipped damaged lines: 1, the first at line 10" in done.stderr


def blinking_text(hz, every, pause_ms=0):
    """Gaze is valid for 15 frames of each 25. The game may stand still just before frame 101."""
    lines, ms = [], 500_000
    for rows in ROWS.values():
        lines.append(f"MSG\t{ms} Trial Start")
        for quarter in range(4 * 25 * rows):
            frame = quarter // 4
            now = ms + 250 * quarter / hz + pause_ms * (frame >= 100)
            if quarter % (4 * every) == 0:
                lines.append(f"MSG\t{now:.2f} Frame: {frame + 1}")
            place = f"{672.5 + 25 * (frame // 25)}\t302.5" if frame % 25 < 15 else ".\t."
            lines.append(f"{now + 0.1:.2f}\t{place}\t900.0\t...")
        ms = int(now) + 100
    return HEADER + "\n".join(lines) + "\n"


@pytest.mark.parametrize(("hz", "every", "pause_ms"), [(40, 25, 0), (30, 50, 2000), (20, 1, 500), (144, 100, 0)])
def test_the_screens_rate_is_measured(tmp_path, hz, every, pause_ms):
    expected = [each["gaze_valid_s"] for each in replay_said(tmp_path, blinking_text(60, 1))[0]]
    found, said = replay_said(tmp_path, blinking_text(hz, every, pause_ms))
    assert ([each["gaze_valid_s"] for each in found], said) == (pytest.approx(expected, abs=0.01), "")


def test_a_rate_that_cannot_be_measured_is_said_to_be_assumed(tmp_path):
    assert "60 Hz is assumed" in replay_said(tmp_path, blinking_text(60, 1000))[1]


@pytest.mark.parametrize(
    ("coords", "place"),
    [
        ("0.00 1080.00 1920.00 0.00", lambda x, y: (x, 1080 - y)),
        ("-960.00 540.00 960.00 -540.00", lambda x, y: (x - 960, 540 - y)),
        ("1920,00 0,00 0,00 1080,00", lambda x, y: (1920 - x, y)),
    ],
    ids=["up", "centred", "mirrored"],
)
def test_turned_axes_are_turned_back_for_as_long_as_they_hold(tmp_path, coords, place):
    def moved(found):
        x, y = place(float(found[2]), float(found[3]))
        return f"{found[1]}\t{x}\t{y}\t"

    before, start, after = task_text().rpartition("Trial Start\n")
    turned = re.sub(r"^(\d+)\t([^\t]+)\t([^\t]+)\t", moved, before, flags=re.MULTILINE)
    text = f"MSG\t0 GAZE_COORDS {coords}\n{turned}{start}MSG\t0 GAZE_COORDS 0 0 1919 1079\n{after}"
    assert bits(tmp_path, text) == bits(tmp_path, task_text())


def test_axes_that_do_not_start_at_0_are_left_to_the_config(tmp_path):
    found, said = replay_said(tmp_path, "MSG\t0 GAZE_COORDS -960 -540 959 539\n" + task_text())
    assert [each["bits"] for each in found] == bits(tmp_path, task_text())
    assert "(-960, -540)" in said and "screen.origin_px" in said


def test_trials_with_no_gaze_are_named_with_the_cause(tmp_path):
    before, start, after = task_text().rpartition("Trial Start\n")
    named = f"no gaze in 1 of the log's trials, the first at line {before.count(chr(10)) + 1}: "
    swapped = before + start + HEADER.replace("LEFT", "RIGHT") + after
    assert bits(tmp_path, swapped) == bits(tmp_path, task_text())
    said = replay_said(tmp_path, swapped, "--asc-eye=left")[1]
    assert named + "only the other eye has any; set --asc-eye" in said and "eye is not tracked in" in said

    def lost(text):
        return re.sub(r"\t *\d+\.5\t  302\.5", "\t.\t.", text)

    assert named + "every sample is lost" in replay_said(tmp_path, before + start + lost(after))[1]
    assert "eyes.asc has no gaze" in replay_said(tmp_path, lost(task_text()))[1]
    unrecorded = before + start + re.sub(r"^\d.*\n", "", after, flags=re.MULTILINE)
    assert named + "the tracker was not recording" in replay_said(tmp_path, unrecorded)[1]


def test_a_terminals_colour_codes_hide_no_line(tmp_path):
    coloured = "".join(f"\x1b[32m{line}\x1b[0m\n" for line in MONOCULAR.splitlines())
    report = inspect(write(tmp_path / "coloured.asc", coloured))
    assert report == inspect(write(tmp_path / "plain.asc", MONOCULAR))
    assert (report["rate_hz"], report["samples"]) == (500, 3)

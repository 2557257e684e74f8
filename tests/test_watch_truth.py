"""The page of `gazecast watch` hides no fault, and all of it can be read at any width."""

import copy
import os
import re
import socket
import subprocess
import sys
import time

import pytest

from harness import ROOT, refusal, run, send, until
from layout import WIDTHS, flaws, flaws_by_width
from play import MAZE, Rig, approach, frames, watched
from test_watch import browser, chromium, following, page, showing  # noqa: F401

# ruff: noqa: F811

#: The middle of the pixels in raw gaze's colour, as shares of the picture's width and height, or nothing.
RAW_PLACE = """
const [id, across, down] = arguments;
const canvas = document.getElementById(id);
const { data, width, height } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
const scale = Math.min(width / across, height / down);
const found = [];
for (let i = 0; i < width * height; i++) {
  if (data[4 * i] === 169 && data[4 * i + 1] === 148 && data[4 * i + 2] === 255) found.push([i % width, i / width]);
}
const middle = (axis) => found.reduce((sum, place) => sum + place[axis], 0) / found.length;
const share = (axis, dots, size) => 0.5 + (middle(axis) - dots / 2) / (scale * size);
return found.length ? [share(0, width, across), share(1, height, down)] : null;
"""
BOXES = """
const parts = [...document.querySelectorAll("section, canvas")].filter((part) => part.checkVisibility());
return parts.map((part) => part.getBoundingClientRect()).map(({ x, y, width, height }) => [x, y, width, height]);
"""
OVERFLOW = "return document.documentElement.scrollHeight - document.documentElement.clientHeight"
#: Gives the page one view for good, so that play cannot move it.
HOLD = """
window.served = JSON.stringify(arguments[0]);
window.fetch = async () => new Response(window.served);
"""
GREEN = """
return [...document.querySelectorAll("body *")]
  .filter((part) => part.checkVisibility() && getComputedStyle(part).color === "rgb(74, 222, 128)").length;
"""
#: Tries some words on a picture of 200 by 100, and says which were written.
WRITTEN = """
return import("/pen.js").then(({ fit, write }) => {
  const pen = fit(new OffscreenCanvas(1, 1), [200, 100], [800, 200]);
  return arguments[0].map((place) => write(pen, "some words", place, 1));
});
"""
TASKS = {
    "pacman": ("frame", {"pacman": [3, 6]}, ["maze", 28, 32], [610, 140, 700, 800], "off the maze"),
    "objects": (
        "objects",
        {"objects": [{"id": 1, "kind": "food", "x": 400, "y": 300}]},
        ["screen", 1920, 1080],
        [0, 0, 1920, 1080],
        "off the screen",
    ),
}


@pytest.fixture
def live(serve, page, browser):
    daemon = serve()
    viewer = page(*following(daemon))
    browser.resize(1280, 720)
    browser.open(viewer.url)
    until(lambda: browser.text("#mode") == "LIVE")
    return daemon, viewer


@pytest.mark.parametrize("task", TASKS)
def test_raw_gaze_and_each_fault_of_gaze_are_shown(live, browser, task):
    (daemon, _), (topic, frame, picture, (left, top, width, height), off) = live, TASKS[task]
    assert daemon.ask("drift", mode="frozen", offset_tiles=[4, 3])["ok"]
    with showing(daemon, topic, frame, (1100, 700)):
        until(lambda: "gaze ● flowing" in browser.text("#inputs") and "5.0°, too large" in browser.text("#inputs"))
        assert "the drift is over 3°" in browser.text("#problems")
        place = pytest.approx([(1100 - left) / width, (700 - top) / height], abs=0.01)
        until(lambda: browser.run(RAW_PLACE, *picture) == place)
    with showing(daemon, topic, frame, (2100, 1200), start_s=100):
        until(lambda: f"gaze ● {off}" in browser.text("#inputs"))
        until(lambda: (found := browser.run(RAW_PLACE, *picture)) and min(found) > 0.65)
    with showing(daemon, topic, frame, (float("nan"), float("nan")), start_s=200):
        until(lambda: "gaze ● no valid samples" in browser.text("#inputs"))
        until(lambda: "game ● flowing" in browser.text("#inputs") and browser.run(GREEN))
        assert browser.run(RAW_PLACE, *picture) is None
        daemon.process.kill()
    until(lambda: browser.text("#mode") == "NO DAEMON")
    assert browser.text("#inputs").count("● unknown") == 4 and browser.run(GREEN) == 0
    assert browser.errors() == []


def test_a_wrong_screen_that_the_drift_makes_up_for_is_shown_as_a_fault(live, browser):
    daemon, _ = live
    rig = Rig(daemon)
    for topic, body in watched(frames(80), drift=(4, 2)):
        rig.send(topic, body)
    until(lambda: re.search(r"drift ● 4\.\d°, too large", browser.text("#inputs")))
    assert "check [screen]" in browser.text("#problems")


# The new clock may start before the old prediction, or between that and the last frame.
@pytest.mark.parametrize("restart_t", [0, 502])
def test_a_prediction_is_dropped_when_the_clock_restarts(live, browser, restart_t):
    daemon, viewer = live
    rig = Rig(daemon).play([*approach(t=500), {"seq": 4, "t": 505, "trial": 1, "pacman": [6, 5]}])
    rig.send("gaze", {"t": 505, "x": 700, "y": 300, "clock": "game"})
    until(lambda: browser.text("#junction") == "(6, 6)" and browser.text("#trial").endswith("505.0 s"))
    rig.play([{"seq": 0, "t": restart_t, "trial": 1, "pacman": [3, 6]}])
    until(lambda: browser.text("#trial").endswith(f" {restart_t}.0 s"))
    assert (browser.text("#junction"), browser.text("#choice"), viewer.view()["trail"]) == ("", "nothing yet", [])
    rig.play(approach(trial=2, t=restart_t + 1))
    until(lambda: browser.text("#junction") == "(6, 6)")


def test_a_maze_that_is_replaced_under_its_name_gets_its_new_walls(serve, page):
    daemon = serve()
    viewer, rig = page(*following(daemon)), Rig(daemon)
    until(lambda: viewer.view()["status"])
    for seq, rows in enumerate(([*MAZE[:30], "#" * 28, MAZE[31]], MAZE)):
        assert daemon.ask("maze", name="ours", rows=rows)["ok"]
        rig.play([{"seq": seq, "t": seq, "trial": 1, "pacman": [3, 6], "maze": "ours"}])
        until(lambda rows=rows: viewer.view()["rows"] == rows)


def test_a_demo_on_a_busy_port_leaves_no_file(tmp_path):
    path = tmp_path / "demo.mcap"
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "choose another with --port" in refusal("demo", "--record", path, "--port", busy.getsockname()[1])
    assert not path.exists()
    run("demo", "--record", path, "--seconds=0.1", timeout=60)
    assert path.exists()


def test_the_closed_loop_example_is_labelled_as_simulated(page, browser, tmp_path):
    command = [sys.executable, ROOT / "examples/closed_loop.py", "--minutes=0.1", "--out", tmp_path]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT / "clients/python")}, check=True, timeout=300)
    browser.open(page("watch", tmp_path / "simulated.mcap").url + "?t=1e6")
    until(lambda: "SIMULATED" in browser.text("#simulated"))


def test_a_tracker_that_starts_before_the_game_is_not_called_well(live, browser):
    daemon, _ = live
    tracker = daemon.publisher("gaze")

    def is_waiting():
        send(tracker, "gaze", {"t": time.monotonic(), "x": 700, "y": 300})
        return "gaze ● none valid yet" in browser.text("#inputs")

    until(is_waiting)
    assert "drift ● not corrected" in browser.text("#inputs")


def test_words_on_the_picture_are_never_cut_or_written_over_others(live, browser):
    places = [[20, 50], [40, 54], [40, 70], [190, 30], [20, 2]]
    assert browser.run(WRITTEN, places) == [True, False, True, False, False]


def full_view(demo):
    """A view of the demo with something in every panel, and the counts of a long day."""

    def is_full(view):
        has_gaze = view["status"] and view["status"]["inputs"]["gaze"]["received"]
        has_look = view["outlook"] and view["outlook"]["now"]["object"]
        return has_gaze and has_look and view["saccades"] and (view["objects"] or view["recent"])

    view = until(lambda: is_full(found := demo.view()) and found)
    view["status"]["warnings"] = []
    view["status"]["inputs"]["gaze"]["received"] = 14_400_000
    turns = view["status"]["turns"]
    turns["choice"]["count"], turns["intent"]["count"], turns["with_joystick"] = 12_345, 12_345, 10_000
    return view


def with_faults(view):
    """The same view, with more words in each place for warnings than it has room for."""
    view = copy.deepcopy(view)
    view["saccades"] = []
    view["status"]["saccades"] |= {"available": False, "why_not": "there will be no saccades, " * 16}
    view["status"]["warnings"] = ["a long warning " * 25, "x" * 300]
    view["status"]["inputs"]["game"] |= {"rejected": 1000, "last_error": "frame: this is wrong, " * 9}
    return view


@pytest.mark.parametrize("task", ["pacman", "prey"])
def test_all_text_can_be_read_at_any_width_and_a_warning_moves_nothing(page, browser, tmp_path, task):
    demo = page("demo", "--task", task, "--record", tmp_path / "demo.mcap")
    well = full_view(demo)
    browser.open(demo.url)
    browser.run(HOLD, well)
    demo.process.kill()

    def show(view, count):
        browser.run(HOLD, view)
        until(lambda: browser.text("#problem-count") == count)

    def sweep(scrolling=""):
        boxes = {}
        for width in WIDTHS:
            browser.resize(width, 720)
            assert flaws(browser, scrolling) == [], width
            assert width <= 1100 or browser.run(OVERFLOW) == 0, width
            boxes[width] = browser.run(BOXES)
        return boxes

    show(well, "no warnings")
    boxes = sweep()
    assert not browser.text("#unfold")
    show(with_faults(well), "2 warnings")
    assert sweep(scrolling="#problems, #inputs, #saccade") == boxes
    assert flaws(browser), "the check must see what is out of sight"
    browser.click("#unfold")
    assert flaws_by_width(browser) == {}
    browser.click("#unfold")
    show(well | {"source": well["source"] | {"connected": False}, "problems": ["no word"]}, "1 warning")
    assert sweep() == boxes

    if task == "pacman":
        # "Right" is an exit, so no label may use it for "correct".
        assert "correct" in browser.text("section:has(#scores)")
        assert "right" not in browser.text("section:has(#scores)").lower()
        browser.click("#horizons [data-s='0.25']")
        show(well, "no warnings")
    else:
        belief = {"features": [f"feature {n}" for n in range(12)], "belief": [1 / 12] * 12, "particle": 12}
        show(well | {"belief": belief | {"is_of_features": True}}, "no warnings")
    sweep()

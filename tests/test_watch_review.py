"""Reviewing a recording in `gazecast watch`: its timeline, lists, address and steps, in a real browser."""

import json
import math
import os
import re
import runpy

import msgpack
import pytest
from mcap.reader import make_reader

from browser import request
from harness import ROOT, Daemon, run, until
from hops import RIG, hopping, objects
from layout import WIDTHS, flaws_by_width
from play import STEP_S, Rig, frames, gaze, lab_log, pixel, records, stop, unpacked, watched
from test_watch import MARKUP, browser, chromium, page  # noqa: F401

# ruff: noqa: F811

LEFT, RIGHT, DOWN = "\ue012", "\ue014", "\ue015"
EXITS = ["up", "down", "left", "right"]
TRIAL = "1-1-Simulated-15-Jul-2019-1"
CELLS = "return [...document.querySelectorAll(arguments[0])].map((row) => [...row.cells].map((cell) => cell.innerText))"
#: Each recent junction's top and bottom, in dots above the line at 0 bits, and whether it is dotted.
BARS = """
const chart = document.getElementById("recent").getBoundingClientRect();
const zero = chart.bottom - (4 / 11) * chart.height;
return [...document.querySelectorAll("#recent i")].map((bar) => {
  const { top, bottom } = bar.getBoundingClientRect();
  return [Math.round(zero - top), Math.round(zero - bottom), getComputedStyle(bar).maskImage !== "none"];
});
"""
#: The rows of dots, from the top, in which the timeline has a junction's mark at a share of its width.
MARKED = """
const canvas = document.getElementById("marks");
const { data } = canvas.getContext("2d").getImageData(Math.round(arguments[0] * (canvas.width - 2)), 13, 1, 39);
return [...Array(39).keys()].filter((y) => [45, 251, 147].includes(data[4 * y]) && data[4 * y + 3] === 255);
"""


def published(path, topic):
    return [msgpack.unpackb(body) for _, body in records(path, topic)]


def lists(viewer):
    return json.loads(request(viewer.port, "/day")[1])


def press(browser, *keys):
    strokes = [{"type": stroke, "value": key} for key in keys for stroke in ("keyDown", "keyUp")]
    browser.call("/actions", actions=[{"type": "key", "id": "keys", "actions": strokes}])


def click_timeline(browser, share, down):
    left, top, width = browser.run("const b = marks.getBoundingClientRect(); return [b.left, b.top, b.width]")
    move = {"type": "pointerMove", "x": round(left + share * width), "y": round(top + down)}
    strokes = [move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
    browser.call("/actions", actions=[{"type": "pointer", "id": "mouse", "actions": strokes}])


def choose(browser, field, value):
    script = "const field = document.getElementById(arguments[0]); field.value = arguments[1];"
    browser.run(script + "field.dispatchEvent(new Event('input'))", field, value)


def shown_prediction(browser):
    found = re.match(r"prediction (\d+)", browser.text("#maps-note"))
    return found and int(found[1])


def shown_time(browser):
    return browser.text("#time").split(" /")[0]


def review(browser, viewer, query="", width=1280):
    browser.resize(width, 720)
    browser.open(viewer.url + query)
    until(lambda: browser.text("#listed"))


def far_from(state):
    return pixel(*((at + 6 + 3 * (state["seq"] % 5)) % 26 + 1 for at in state["pacman"]))


def play_of_a_day():
    """The simulated player looks at Pac-Man, then hither and thither, and then the tracker loses the eye."""
    for state in frames(90):
        seq, t = state["seq"], state["t"]
        at = pixel(*state["pacman"]) if seq < 45 else far_from(state) if seq < 65 else (math.nan, math.nan)
        yield "frame", state | {"trial": TRIAL if seq < 50 else 2}
        yield "gaze", gaze(t, t + STEP_S, lambda _, at=at: at)
    # The rig tells of these long after them.
    yield "event", {"t": 20 * STEP_S, "label": "stimulate", "attention_seq": 2, "data": {"uA": 40, "note": "x" * 90}}
    yield "event", {"t": 5 * STEP_S, "label": MARKUP, "exclude": [0, 10 * STEP_S]}


def recorded(folder, messages, *flags):
    daemon = Daemon(folder / "daemon.log", "--record", folder / "day.mcap", *flags)
    try:
        Rig(daemon).play(messages).finish()
        daemon.subscriber()
        stop(daemon)
    finally:
        daemon.close()
    return folder / "day.mcap"


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("day"), play_of_a_day())


@pytest.fixture(scope="module")
def hops(tmp_path_factory):
    """A task with no maze: four saccades, of which a blink loses the second, and an event just before the third."""
    folder = tmp_path_factory.mktemp("hops")
    (folder / "rig.toml").write_text(RIG)
    play = [*hopping(0, 2.3, {"objects": objects()}, blink=(1.02, 1.15)), ("event", {"t": 1.41, "label": "flash"})]
    return recorded(folder, play, "--config", folder / "rig.toml")


def test_the_worst_junction_is_found_and_shown_beside_what_happened(page, browser, day):
    viewer, outcomes = page("watch", day), published(day, "outcome")
    scored = sorted((each for each in outcomes if each["bits"] is not None), key=lambda each: each["bits"])
    worst = scored[0]
    [attention] = (each for each in published(day, "attention") if each["seq"] == worst["attention_seq"])
    review(browser, viewer)
    assert browser.text("#lists") == f"junctions {len(outcomes)} saccades 0 events 2"

    def bits():
        return [row[6].replace("−", "-") for row in browser.run(CELLS, "#rows tr")]

    for order in (scored[::-1], scored):
        browser.click("#headings th:nth-child(7) button")
        assert bits() == [f"{each['bits']:.2f}" for each in order[::-1][:7]]
    browser.click("#headings th:nth-child(7) button")
    browser.click("#rows tr")
    until(lambda: shown_prediction(browser) == attention["seq"])
    until(lambda: browser.text("#detail-name").startswith(f"prediction {attention['seq']},"))
    assert [row[1:] for row in browser.run(CELLS, ".exits tr")[1:]] == [
        [f"{choice:.0%}", f"{intent:.0%}", "●" * (way == worst["direction"])]
        for way, choice, intent in zip(EXITS, attention["choice"], attention["intent"], strict=True)
    ]
    assert [row[1:] for row in browser.run(CELLS, ".targets tr")[1:]] == [
        [f"{share:.0%}", f"{worst['looking'][name]:.0%}"] for name, share in attention["targets"].items()
    ]
    [at] = (row["at"] for row in lists(viewer)["junctions"] if row["seq"] == attention["seq"])
    window = json.loads(request(viewer.port, f"/sequel?t={at}")[1])["window"]
    assert len(window["t"]) / 60 == pytest.approx(worst["gaze_valid_s"], abs=0.04)
    then = list(frames(90))[attention["frame_seq"]]
    assert (window["x"][1], window["y"][1]) == pytest.approx(far_from(then))
    press(browser, DOWN)
    until(lambda: shown_prediction(browser) == scored[1]["attention_seq"])

    for field, value, count in (
        ("only", "no gaze", len(outcomes) - len(scored)),
        ("only", "negative bits", sum(each["bits"] < 0 for each in scored)),
        ("only", "all", len(outcomes)),
        ("search", "JUL-2019", sum(each["trial"] == TRIAL for each in outcomes)),
    ):
        choose(browser, field, value)
        assert re.match(rf"1 to \d of {count}\b", browser.text("#listed")), value
    browser.click("#later-rows")
    assert browser.text("#listed").startswith("8 to ")
    assert browser.errors() == []


def test_events_are_listed_where_they_happened_and_the_timeline_leads_to_them(page, browser, day):
    viewer = page("watch", day)
    review(browser, viewer)
    seconds, events = viewer.view()["source"]["seconds"], lists(viewer)["events"]
    assert [viewer.view(f"t={event['at']}")["frame"]["seq"] for event in events] == pytest.approx([5, 20], abs=1)
    touched = [each["frame_t"] <= 10 * STEP_S for each in published(day, "attention")]
    assert [row["excluded"] for row in lists(viewer)["junctions"]] == touched and any(touched)

    click_timeline(browser, events[1]["at"] / seconds, 58)
    until(lambda: "event stimulate" in browser.text("#compared") and '"uA": 40' in browser.text("#compared"))
    assert browser.text("#detail-name").startswith("prediction 2,")
    until(lambda: float(shown_time(browser).removeprefix("0:")) == events[1]["at"])
    assert [row[2] for row in browser.run(CELLS, "#rows tr")] == [MARKUP, "stimulate"]
    browser.click("#rows tr")
    until(lambda: MARKUP in browser.text("#compared"))
    assert browser.run("return [document.images.length, document.title]") == [0, "gazecast"]
    click_timeline(browser, 0.5, 5)
    until(lambda: float(shown_time(browser).removeprefix("0:")) == pytest.approx(seconds / 2, rel=0.01))
    assert browser.errors() == []


def test_a_negative_score_and_no_gaze_are_drawn_apart(page, browser, day):
    viewer = page("watch", day)
    review(browser, viewer, "?t=1e6")
    scores = [each["bits"] for each in published(day, "outcome")]
    bars = until(lambda: browser.run(BARS))
    kinds = ["none" if dotted else "below" if top <= 0 > bottom else "above" for top, bottom, dotted in bars]
    assert kinds == ["none" if bits is None else "below" if bits < 0 else "above" for bits in scores]
    assert set(kinds) == {"none", "below", "above"}

    # The timeline's line at 0 bits is 24.5 dots down its lane.
    seconds, junctions = viewer.view()["source"]["seconds"], lists(viewer)["junctions"]
    for row in junctions:
        bits, dots = row["outcome"]["bits"], browser.run(MARKED, row["at"] / seconds)
        assert len(dots) >= 1
        if bits is None:
            assert min(dots) < 5 and max(dots) > 33 and len(dots) < 20
        else:
            assert min(dots) >= 25 if bits < 0 else max(dots) <= 24


def test_saccades_and_outlooks_are_shown_beside_where_gaze_went(page, browser, hops):
    review(browser, page("watch", hops), "?t=1e6")
    until(lambda: browser.text("#trial").endswith("2.3 s"))
    assert [row[2] for row in browser.run(CELLS, "#rows tr")] == ["landed", "lost", "landed", "landed"]
    choose(browser, "only", "landed")
    browser.click("#rows tr:nth-child(2)")
    until(lambda: browser.text("#detail-name") == "saccade 3" and browser.text("#saccade").startswith("Saccade 3: "))
    landed = [each for each in published(hops, "saccade") if each["id"] == 3][-1]
    _, place, target, *_ = browser.run(CELLS, ".landing tr")
    assert (place[2], target[2]) == ("{:.0f}, {:.0f} px".format(*landed["landing_px"]), "right")

    browser.click("[data-list=events]")
    browser.click("#rows tr")
    heading, *rows = until(lambda: browser.run(CELLS, ".horizons tr"))
    frame_t = float(heading[0].split()[2])
    assert frame_t == pytest.approx(1.41, abs=0.031)
    # The eye is on the right from 1.5 s to 2 s, and play ends at 2.3 s.
    looked = {row[0]: row[2] for row in rows}
    assert (looked["0.25 s on"], looked["0.5 s on"]) == ("right", "right")
    assert browser.errors() == []


def test_a_copied_address_gives_the_same_moment_and_map(page, browser, day):
    viewer = page("watch", day)
    review(browser, viewer)
    browser.run("document.getElementById('maps').scrollIntoView()")
    browser.click("[data-map=rollout]")
    # The keys still step after a click on a map, and none is lost however fast they come.
    press(browser, RIGHT, RIGHT, LEFT, *[RIGHT] * 4)
    at = lists(viewer)["junctions"][4]["at"]
    until(lambda: float(shown_time(browser).removeprefix("0:")) == at)
    assert shown_prediction(browser) == 5

    def shown():
        return [browser.text(part) for part in ("#time", "#trial", "#overlay", "#maps-note", "#choice")]

    before = shown()
    until(lambda: browser.run("return new URL(location).searchParams.get('t')") == shown_time(browser))
    review(browser, viewer, browser.run("return location.search"))
    until(lambda: shown() == before)
    assert before[2] == "rollout"

    for typed in (at, f"0:00:0{at}".replace(".", ",")):
        review(browser, viewer, f"?t={typed}")
        until(lambda: shown_prediction(browser) == 5)
    review(browser, viewer, "?t=soon")
    assert "“t=soon” in the address was left out" in browser.text("#problems")
    assert browser.errors() == []


def test_minutes_in_the_address_are_minutes(page, browser, day, tmp_path):
    (tmp_path / "slow.mcap").write_bytes(unpacked(day, slowed=1000))
    review(browser, page("watch", tmp_path / "slow.mcap"), "?t=1:05")
    until(lambda: shown_time(browser) == "1:05.000")


def test_every_junction_of_fast_play_is_a_step_whose_shown_time_names_it(serve, page, browser, tmp_path):
    (tmp_path / "log.csv").write_text(lab_log(frames(120)))
    daemon = serve("--record", tmp_path / "fast.mcap")
    run("send", tmp_path / "log.csv", "--speed=300", *(flag for flag in daemon.flags if "publish" not in flag))
    stop(daemon)
    # So that many predictions share each scene, however slow this machine is.
    (tmp_path / "faster.mcap").write_bytes(unpacked(tmp_path / "fast.mcap", slowed=0.01))
    predictions = published(tmp_path / "fast.mcap", "attention")
    viewer = page("watch", tmp_path / "faster.mcap")
    review(browser, viewer)
    assert len(predictions) > 15
    for attention in predictions:
        press(browser, RIGHT)
        until(lambda attention=attention: shown_prediction(browser) == attention["seq"])
        typed = viewer.view(f"t={shown_time(browser).removeprefix('0:')}")
        assert typed["attention"]["seq"] == attention["seq"] and typed["frame"]["t"] >= attention["frame_t"]
    for attention in predictions[-2::-1]:
        press(browser, LEFT)
        until(lambda attention=attention: shown_prediction(browser) == attention["seq"])


def test_a_file_that_is_empty_or_being_written_is_not_called_cut_short(serve, page, browser, day, tmp_path):
    (tmp_path / "empty.mcap").touch()
    (tmp_path / "cut.mcap").write_bytes(day.read_bytes()[:-20_000])
    daemon = serve("--record", tmp_path / "growing.mcap")
    Rig(daemon).play(watched(frames(20)))
    until(lambda: request(page("watch", tmp_path / "growing.mcap").port, "/day")[1].count('"choice"'))
    for name, words in (("empty", "the file is empty"), ("growing", "still being written"), ("cut", "cut short")):
        if name != "growing":
            os.utime(tmp_path / f"{name}.mcap", (0, 0))
        viewer = page("watch", tmp_path / f"{name}.mcap")
        review(browser, viewer)
        for said in (browser.text("#problems"), viewer.log.read_text()):
            assert words in said and ("cut short" in said) == (name == "cut")
        assert browser.text("#listed").startswith("no junctions" if name == "empty" else "1 to ")
    assert browser.errors() == []


def test_a_recording_begun_in_mid_run_is_scored_on_its_own_play(serve, page, browser, tmp_path):
    (tmp_path / "rig.toml").write_text(f'[recording]\nfolder = "{tmp_path}"\n')
    daemon = serve("--config", tmp_path / "rig.toml")
    play = list(play_of_a_day())
    rig = Rig(daemon).play(play[:80])
    assert daemon.ask("record", action="start", name="late.mcap")["ok"]
    daemon.subscriber()
    rig.play(play[80:130]).finish()
    daemon.subscriber()
    whole_run = daemon.ask("status")["bits"]
    stop(daemon)
    own = {each["seq"] for each in published(tmp_path / "late.mcap", "attention")}
    outcomes = [each for each in published(tmp_path / "late.mcap", "outcome") if each["attention_seq"] in own]
    bits = [each["bits"] for each in outcomes if each["bits"] is not None]
    assert abs(sum(bits) / len(bits) - whole_run) > 0.1

    viewer = page("watch", tmp_path / "late.mcap")
    first = viewer.view(f"t={lists(viewer)['junctions'][0]['at']}")["status"]
    assert (first["bits"], first["turns"]["choice"]["count"]) == (None, 0)
    review(browser, viewer, "?t=1e6")
    until(lambda: browser.text("#bits") == f"{sum(bits) / len(bits):.2f}")
    assert browser.text("#counted").startswith(f"{sum(bool(each['direction']) for each in outcomes)} turns")
    assert "began in mid-run" in browser.text("#day-note")


def test_any_form_of_a_recording_has_the_same_day_and_damage_is_told(page, day, tmp_path):
    whole = day.read_bytes()
    middle = len(whole) - 150_000
    forms = {
        "unchunked": unpacked(day),
        "unclosed": whole[:-1],
        "with a damaged summary": whole[:-200] + bytes(8) + whole[-192:],
        "with a damaged chunk": whole[:middle] + b"damage" + whole[middle + 6 :],
    }
    original = page("watch", day)
    at = f"t={lists(original)['junctions'][3]['at']}"
    for name, form in forms.items():
        (path := tmp_path / f"{name}.mcap").write_bytes(form)
        os.utime(path, (0, 0))
        viewer = page("watch", path)
        if name == "with a damaged chunk":
            assert "is damaged" in viewer.view()["problems"][0] and lists(viewer)["events"]
        else:
            assert lists(viewer) == lists(original), name
            assert viewer.view(at) | {"source": 0, "problems": 0} == original.view(at) | {"source": 0, "problems": 0}


def test_a_long_recording_is_shown_from_its_index_and_its_lists_follow(page, browser, day, tmp_path):
    short, long = page("watch", day), tmp_path / "long.mcap"
    lap = lists(short)["junctions"]
    # The viewer rounds a length up, and over many laps that would begin one more.
    with day.open("rb") as file:
        statistics = make_reader(file).get_summary().statistics
    lap_ns = statistics.message_end_time - statistics.message_start_time + 1
    laps = math.ceil(20e6 / sum(len(body) for _, body in records(day, "attention")) * 1.5)
    just_before_next_lap_s = (laps * lap_ns - 0.5) / 1e9
    runpy.run_path(ROOT / "bench/open_recording.py")["repeat"](day, long, just_before_next_lap_s)
    assert long.stat().st_size > 16 << 20
    viewer = page("watch", long)
    assert viewer.view("t=1e6")["frame"]["seq"] == 89
    review(browser, viewer)
    assert browser.text("#lists").startswith(f"junctions {laps * len(lap):,} ")
    until(lambda: not viewer.view()["source"]["is_reading"])
    assert viewer.view()["problems"] == []


@pytest.mark.parametrize(("task", "name"), [("day", "junctions"), ("day", "events"), ("hops", "saccades")])
def test_all_text_of_a_review_can_be_read_at_any_width(page, browser, request, task, name):
    review(browser, page("watch", request.getfixturevalue(task)), f"?t=1e6&list={name}", WIDTHS[0])
    until(lambda: browser.text("#detail-name"))
    # The footer lies over whatever is scrolled beneath it.
    browser.run("document.getElementById('transport').style.position = 'static'")
    assert flaws_by_width(browser, "#problems, #saccade, #inputs") == {}

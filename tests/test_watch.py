"""`gazecast watch` and `gazecast demo`, with their page in a real browser."""

import contextlib
import gzip
import itertools
import json
import math
import re
import signal
import subprocess
import threading

import msgpack
import pytest

from browser import PROGRAMS, Browser, request
from harness import GAZECAST, ROOT, receive, refusal, run, send, until
from hops import RIG, hopping, objects
from play import Rig, approach, records, stop, unpacked

MARKUP = "<img src=x onerror=document.title=1>"
#: The colour at the centre of a tile of the large maze.
COLOUR = """
const [canvas, [x, y]] = [document.getElementById("maze"), arguments];
const tile = Math.min(canvas.width / 28, canvas.height / 32);
const place = [canvas.width / 2 + (x - 13.5) * tile, canvas.height / 2 + (y - 15.5) * tile];
return [...canvas.getContext("2d").getImageData(...place, 1, 1).data.slice(0, 3)];
"""
#: The colour at a pixel of a screen of 800 by 400.
SCREEN_COLOUR = """
const [canvas, [x, y]] = [document.getElementById("screen"), arguments];
const scale = Math.min(canvas.width / 800, canvas.height / 400);
const place = [canvas.width / 2 + (x - 400) * scale, canvas.height / 2 + (y - 200) * scale];
return [...canvas.getContext("2d").getImageData(...place, 1, 1).data.slice(0, 3)];
"""
#: Draws an outlook on a screen of 768 by 384, and gives the opacity at some places.
OPACITIES = """
const [ahead, drift_px, places] = arguments;
return import("/mixture.js").then(({ drawRegions }) => {
  const pen = new OffscreenCanvas(768, 384).getContext("2d");
  drawRegions(pen, ahead, { size_px: [768, 384], drift_px });
  return places.map((place) => pen.getImageData(...place, 1, 1).data[3]);
});
"""
#: Draws a saccade on a screen of 800 by 400, and gives the colour at some places.
SACCADE_COLOURS = """
const [saccade, places] = arguments;
return import("/saccades.js").then(({ drawSaccades }) => {
  const pen = new OffscreenCanvas(800, 400).getContext("2d");
  drawSaccades(pen, [saccade], saccade.t, ([x, y]) => [x - 30, y + 20]);
  return places.map((place) => [...pen.getImageData(...place, 1, 1).data]);
});
"""
ORANGE, GREY = [255, 122, 47], [147, 158, 180]


class Page:
    """A command that serves the page."""

    def __init__(self, log, *arguments):
        self.log = log
        with log.open("w") as output:
            self.process = subprocess.Popen([GAZECAST, *map(str, arguments), "--port=0"], stdout=output, stderr=output)

    def wait(self):
        found = until(lambda: re.search(r"http://127.0.0.1:(\d+)/", self.log.read_text()) or self.process.poll())
        assert self.process.poll() is None, self.log.read_text()
        self.url, self.port = found[0], int(found[1])
        return self

    def view(self, query=""):
        return json.loads(request(self.port, f"/view?{query}")[1])


@pytest.fixture
def page(tmp_path):
    pages = []

    def start(*arguments):
        pages.append(Page(tmp_path / f"page-{len(pages)}.log", *arguments))
        return pages[-1].wait()

    yield start
    for each in pages:
        each.process.kill()
        each.process.wait()


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if not all(PROGRAMS):
        pytest.skip("chromium and chromedriver are not both on PATH")
    started = Browser(tmp_path_factory.mktemp("browser"))
    yield started
    started.close()


@pytest.fixture
def browser(chromium):
    chromium.errors()
    yield chromium
    chromium.open("about:blank")


def following(daemon):
    return ["watch", *(f"--{name}={daemon.endpoints[name]}" for name in ("publish", "control"))]


def play(daemon, columns, trial="one", y=6, **more):
    """Pac-Man runs along a row, and waits at each tile for a scene that shows him there."""
    game, scenes = daemon.publisher("game"), daemon.subscriber("scene")
    for x in columns:
        frame = {"seq": x, "t": x / 2, "trial": trial, "pacman": [x, y], "pellets": [[1, 30]], **more}
        send(game, "frame", frame)
        while (receive(scenes)[1].get("frame") or {}).get("pacman") != [x, y]:
            pass


def test_the_page_shows_what_the_daemon_published(serve, page, browser, tmp_path):
    config = tmp_path / "config.toml"
    config.write_text("[screen]\norigin_px = [100, 50]\ntile_px = 10\n")
    daemon = serve("--config", config)
    browser.open(page(*following(daemon)).url)
    until(lambda: browser.text("#mode") == "LIVE")
    until(lambda: "game ● nothing yet" in browser.text("#inputs"))
    predictions = daemon.subscriber("attention")
    play(daemon, range(3, 8))
    attention = until(lambda: (message := receive(predictions))[0] == "attention" and message[1])

    def shares(selector):
        return shown_shares(browser, selector)

    until(lambda: browser.text("#junction") == "(6, 6)")
    assert shares("#choice") == pytest.approx(attention["choice"], abs=0.0051)
    assert shares("#targets") == pytest.approx(list(attention["targets"].values()), abs=0.0051)
    assert shares("#belief") == pytest.approx(attention["focus"]["belief"], abs=0.0051)
    until(lambda: browser.run(COLOUR, 7, 6.4) == [255, 210, 63])
    assert browser.run(COLOUR, 1, 30) == [243, 217, 184]

    maps = set()
    for name in ("rollout", "forecast"):
        browser.click(f"[data-map={name}]")
        assert browser.text("#overlay") == name
        maps.add(browser.run("return document.getElementById('maze').toDataURL()"))
    assert len(maps) == 2

    # Gaze at tile (20, 30) of this daemon's screen gets a ring around it.
    send(daemon.publisher("gaze"), "gaze", {"t": 3.5, "x": 305, "y": 355, "clock": "game"})
    drift = attention["drift"]
    until(lambda: min(browser.run(COLOUR, 20.55 - drift[0], 30 - drift[1])) > 200)

    went_right = attention["choice"].index(max(attention["choice"])) == 3
    daemon.ask("finish")
    until(lambda: browser.run("return document.querySelector('#recent i')?.title.includes('went right')"))
    assert browser.run("return document.querySelector('#recent i').className") == ("right" if went_right else "wrong")
    until(lambda: re.fullmatch(r"[\d.]+ [µm]s", browser.text("#p50")))
    assert not browser.text("#simulated") and not browser.text("#transport")
    assert browser.errors() == []


def test_text_from_messages_stays_text(serve, page, browser):
    daemon = serve()
    browser.open(page(*following(daemon)).url)
    until(lambda: browser.text("#mode") == "LIVE")
    rows = (ROOT / "mazes/2019.txt").read_text().split()
    assert daemon.ask("maze", name=MARKUP, rows=rows)["ok"]
    play(daemon, [3, 4, 5], trial=MARKUP, maze=MARKUP, tag=b"\xff")
    send(daemon.publisher("gaze"), "<b>bold</b>", {})
    until(lambda: browser.text("#trial").count(MARKUP) == 2 and "<b>bold</b>" in browser.text("#inputs"))
    assert "gaze ● all rejected" in browser.text("#inputs") or "gaze ● silent" in browser.text("#inputs")
    assert browser.run("return [document.images.length, document.title]") == [0, "gazecast"]
    assert browser.errors() == []


def test_the_page_says_when_the_daemon_or_the_viewer_has_gone_and_follows_a_restart(serve, page, browser, tmp_path):
    endpoints = {name: f"ipc://{tmp_path}/{name}" for name in ("publish", "control")}
    viewer = page("watch", *(f"--{name}={endpoint}" for name, endpoint in endpoints.items()))
    browser.open(viewer.url)
    until(lambda: browser.text("#mode") == "NO DAEMON")
    daemon = serve(endpoints=endpoints)
    until(lambda: browser.text("#mode") == "LIVE")
    play(daemon, [3, 4, 5])
    until(lambda: browser.text("#junction"))
    daemon.close()
    until(lambda: browser.text("#mode") == "NO DAEMON" and endpoints["publish"] in browser.text("#problems"))
    serve(endpoints=endpoints)
    until(lambda: browser.text("#mode") == "LIVE")
    assert (browser.text("#junction"), browser.text("#trial")) == ("", "no frame yet")
    viewer.process.terminate()
    assert viewer.process.wait() == 0
    until(lambda: browser.text("#mode") == "VIEWER STOPPED")


def test_a_frozen_viewer_does_not_hold_up_the_daemon(serve, page):
    daemon = serve()
    viewer = page(*following(daemon))
    until(lambda: viewer.view()["status"])
    viewer.process.send_signal(signal.SIGSTOP)
    game, trials = daemon.publisher("game"), 1500
    for seq in range(3 * trials):
        send(game, "frame", {"seq": seq, "t": seq, "trial": seq // 3, "pacman": [3 + seq % 3, 6]})
    until(lambda: daemon.ask("status")["predictions"]["published"] == trials)
    viewer.process.send_signal(signal.SIGCONT)
    until(lambda: viewer.view()["status"]["predictions"]["published"] == trials)


@pytest.fixture
def recording(serve, tmp_path):
    """Three junctions, in a maze that a command gave."""
    daemon = serve("--record", tmp_path / "run.mcap")
    rows = (ROOT / "mazes/2019.txt").read_text().split()
    daemon.ask("maze", name="ours", rows=[*rows[:30], "#" * 28, rows[31]])
    play(daemon, range(3, 14), maze="ours", pellets=[])
    # The scores come with the next status.
    daemon.subscriber()
    daemon.ask("shutdown")
    daemon.process.wait()
    return tmp_path / "run.mcap"


def test_a_recording_is_scrubbed_junction_by_junction(page, browser, recording):
    browser.open(page("watch", recording).url)
    until(lambda: browser.text("#mode") == "RECORDING")
    assert (browser.text("#source"), browser.text("#trial")) == ("run.mcap", "no frame yet")
    for button, x in (("#next", 6), ("#next", 9), ("#next", 12), ("#previous", 9)):
        browser.click(button)
        until(lambda x=x: browser.text("#junction") == f"({x}, 6)")
    browser.run("const bar = document.getElementById('scrub'); bar.value = 0; bar.dispatchEvent(new Event('input'))")
    until(lambda: browser.text("#trial") == "no frame yet")
    assert browser.text("#junction") == ""
    browser.click("#toggle")
    until(lambda: browser.text("#counted") == "3 turns, no joystick" and browser.text("#toggle") == "Play")
    assert browser.errors() == []


def test_a_cut_recording_is_shown_up_to_the_cut(page, recording):
    whole = unpacked(recording)
    recording.write_bytes(whole[: whole.rindex(b"forecast_tracker")])
    viewer = page("watch", recording)
    view = viewer.view("t=1e6")
    assert (view["attention"]["junction"], view["rows"][30]) == ([9, 6], "#" * 28)
    assert "cut short" in view["problems"][0]
    assert "attention" not in viewer.view(f"t=1e6&held={view['held']}")

    assert request(viewer.port, "/view", Host="rig.example")[0] == 403
    assert request(viewer.port, "/view", Host=f"localhost:{viewer.port}")[0] == 200
    assert "choose another with --port" in refusal("watch", recording, "--port", viewer.port)
    assert "is not a recording" in refusal("watch", ROOT / "mazes/2019.txt", "--port=0")


def test_the_demo_and_its_recording_are_labelled_as_simulated(page, browser, tmp_path):
    demo = page("demo", "--record", tmp_path / "demo.mcap")
    browser.open(demo.url)
    until(lambda: browser.text("#junction") and browser.text("#inputs").count("● flowing") == 2)
    assert "SIMULATED" in browser.text("#simulated")
    until(lambda: re.search("choice .* intent .* went", demo.log.read_text()))
    assert browser.errors() == []
    demo.process.send_signal(signal.SIGINT)
    assert demo.process.wait() == 0
    assert re.search(r"SIMULATED(.|\n)*On simulated play: [1-9]", demo.log.read_text())
    assert re.search(r"By choice \(the board alone\): .* By intent \(.*joystick\): ", demo.log.read_text())
    assert page("watch", tmp_path / "demo.mcap").view("t=1e6")["simulated"]


def test_the_demo_ends_by_itself():
    assert "On simulated play" in run("demo", "--seconds=0.2", timeout=60)


@contextlib.contextmanager
def showing(daemon, topic, frame, gaze_px, start_s=0):
    """Keeps sending one frame, with gaze held on one place."""
    game, gaze, done = daemon.publisher("game"), daemon.publisher("gaze"), threading.Event()

    def keep_sending():
        for seq in itertools.count():
            t = start_s + seq / 50
            send(gaze, "gaze", {"t": t, "x": gaze_px[0] + seq % 2, "y": gaze_px[1], "clock": "game"})
            send(game, topic, {"seq": seq, "t": t, "trial": start_s, **frame})
            if done.wait(0.02):
                return

    thread = threading.Thread(target=keep_sending)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_the_page_follows_any_task_and_never_shows_an_old_outlook(serve, page, browser, tmp_path):
    config = tmp_path / "config.toml"
    config.write_text("[screen]\nsize_px = [800, 400]\npx_per_deg = 20\n[outlook]\nhorizons = [0.2, 0.7]\n")
    daemon = serve("--config", config)
    browser.open(page(*following(daemon)).url)
    large_id = 2**60 + 1
    objects = [
        {"id": large_id, "kind": MARKUP, "x": 200, "y": 200, "radius": 15},
        {"id": "constructor", "kind": "food", "x": 700, "y": 100, "radius": 15},
        {"id": "lurking", "kind": "food", "x": 700, "y": 300, "radius": 15, "hidden": True},
    ]
    with showing(daemon, "objects", {"objects": objects, "tag": b"\xff"}, (200, 200)):
        until(lambda: f"looked at now {large_id} ({MARKUP})" in browser.text("#now"))
        until(lambda: browser.text("#horizons") == "outlook at 0.2 s 0.7 s")
        until(lambda: re.fullmatch(rf"{large_id} [1-9]\d*% constructor \d+% lurking 0%", browser.text("#chances")))
        until(lambda: browser.run(SCREEN_COLOUR, 700, 100) == [122, 162, 255])
        browser.click("#horizons [data-s='0.7']")
        until(lambda: browser.text("#horizon").endswith("in 0.7 s"))
        assert [browser.text(part) for part in ("#maps", "#scores", "#targets", "#simulated")] == [""] * 4
    until(lambda: browser.text("#chances") == browser.text("#attended") == "no current outlook")
    floor = [7, 9, 16]
    assert browser.run(SCREEN_COLOUR, 700, 300) == browser.run(SCREEN_COLOUR, 200, 230) == floor
    assert browser.run(SCREEN_COLOUR, 715, 300) != floor
    assert browser.run("return [document.images.length, document.title]") == [0, "gazecast"]

    with showing(daemon, "frame", {"pacman": [3, 6]}, (697, 302), start_s=1000):
        until(lambda: "Rollout" in browser.text("#maps"))
        assert not browser.text("#chances")
        browser.click("#horizons [data-s='0.2']")
        until(lambda: "looked at now pacman" in browser.text("#now"))
    assert browser.errors() == []


def shown_shares(browser, selector):
    return [int(share) / 100 for share in re.findall(r"(\d+)%", browser.text(selector))]


def test_intent_is_revised_beside_choice_and_both_are_scored_live_and_in_a_recording(serve, page, browser, tmp_path):
    daemon = serve("--record", tmp_path / "day.mcap")
    viewer = page(*following(daemon))
    browser.open(viewer.url)
    until(lambda: viewer.view()["status"])

    # A life that starts on a junction has no `attention` for it.
    for start_s, way, place in ((0, "up", 0), (100, "down", 1)):
        with showing(daemon, "frame", {"pacman": [6, 6], "joystick": way}, (772, 302), start_s):
            until(lambda way=way: browser.text("#prediction").endswith(way))
            until(lambda place=place: (shares := shown_shares(browser, "#intent")) and shares[place] == max(shares))
            until(lambda: browser.text("#intent-junction") == "(6, 6)")
            until(lambda: browser.text("#intent-source") == "with joystick")
            assert browser.text("#choice") == "nothing yet"

    Rig(daemon).play(frame | {"joystick": "up"} for frame in approach(trial="last", t=200))
    daemon.ask("finish")
    turns = daemon.ask("status")["turns"]
    rows = [f"{name} {turns[name]['accuracy']:.0%} {turns[name]['log_loss']:.2f}" for name in ("choice", "intent")]

    def is_scored():
        return browser.text("#scores").endswith(" ".join(rows)) and browser.text("#counted") == "1 turn, with joystick"

    until(is_scored)
    assert browser.run("return document.documentElement.scrollHeight") == 900
    stop(daemon)
    browser.open(page("watch", tmp_path / "day.mcap").url + "?t=1e6")
    until(is_scored)
    assert browser.errors() == []


def test_a_recording_from_before_intent_has_its_choice_scored(page, browser, tmp_path):
    path = tmp_path / "old.mcap"
    path.write_bytes(gzip.decompress((ROOT / "tests/recordings/simulated-0.1.0.mcap.gz").read_bytes()))
    choices = {found["seq"]: found["choice"] for found in (msgpack.unpackb(b) for _, b in records(path, "attention"))}
    chances = [
        choices[outcome["attention_seq"]][["up", "down", "left", "right"].index(outcome["direction"])]
        for outcome in (msgpack.unpackb(body) for _, body in records(path, "outcome"))
        if outcome["direction"] and outcome["attention_seq"] in choices
    ]
    browser.open(page("watch", path).url + "?t=1e6")
    until(lambda: browser.text("#counted") == f"{len(chances)} turns seen")
    assert browser.text("#choice-loss") == f"{-sum(map(math.log, chances)) / len(chances):.2f}"
    assert (browser.text("#intent"), browser.text("#intent-accuracy")) == ("none", "–")
    assert browser.errors() == []


def test_the_regions_that_are_drawn_hold_their_shares_of_the_outlook(page, browser, recording):
    browser.open(page("watch", recording).url)
    ahead = {"mixture": [[1, 430, 180, 80, 40]], "anywhere": 0}
    # A Gaussian's regions of 50, 80 and 95% end at 1.18, 1.79 and 2.45 standard deviations.
    distances_sd = [1.08, 1.28, 1.69, 1.89, 2.35, 2.55]
    across = [[400 + 80 * distance, 200] for distance in distances_sd]
    up = [[400, 200 - 40 * distance] for distance in distances_sd]
    assert browser.run(OPACITIES, ahead, [30, -20], across + up) == [204, 136, 136, 85, 85, 0] * 2


def test_the_prey_demo_is_simulated_and_its_recording_shows_each_frame_with_its_own_outlook(page, browser, tmp_path):
    printed = run("demo", "--task=prey", "--seconds=2", "--record", tmp_path / "prey.mcap", timeout=60)
    assert re.search(r"SIMULATED(.|\n)*On simulated play: 120 outlooks.* of [1-9]\d* looks", printed)
    viewer = page("watch", tmp_path / "prey.mcap")
    views = [viewer.view("t=0")]
    while (next_s := views[-1]["source"]["next"]) is not None:
        views.append(viewer.view(f"t={next_s}"))
    # A scene has no outlook before play, after it, or while the rig is held up.
    views = [view for view in views if view["outlook"]]
    assert [view["outlook"]["frame_seq"] for view in views] == [view["objects"]["seq"] for view in views]
    assert len({view["outlook"]["seq"] for view in views}) > 3
    assert re.search(r"Saccades of the simulated eye: [1-9]", printed) and viewer.view("t=1e6")["saccades"]

    view = views[len(views) // 2]
    assert (view["size_px"], view["px_per_deg"]) == ([1920, 1080], [40, 40])
    browser.open(f"{viewer.url}?t={view['source']['t']}")
    until(lambda: browser.text("#horizon").endswith("in 0.25 s"))
    assert "SIMULATED" in browser.text("#simulated")
    for selector, published in (
        ("#chances", view["outlook"]["ahead"][1]["objects"]),
        ("#attended", view["outlook"]["belief"]),
    ):
        shown = {name: int(share) / 100 for name, share in re.findall(r"(\S+) (\d+)%", browser.text(selector))}
        assert shown == pytest.approx(dict.fromkeys(shown, 0) | published, abs=0.0051)
    assert browser.errors() == []


def test_saccades_are_drawn_live_and_in_a_recording(serve, page, browser, tmp_path):
    (tmp_path / "rig.toml").write_text(RIG)
    daemon = serve("--config", tmp_path / "rig.toml", "--record", tmp_path / "day.mcap")
    viewer = page(*following(daemon))
    browser.open(viewer.url)
    until(lambda: viewer.view()["status"])
    frame = {"objects": objects(["left", MARKUP])}
    rig = Rig(daemon).play(hopping(0, 0.7, frame))
    landing = r"Saccade 1: (9\.\d|10\.\d)° in \d\d ms, to <img src=x.*; predicted \d\.\d° off"
    until(lambda: re.fullmatch(landing, browser.text("#saccade")))

    def is_landing_drawn(view):
        place = [px - drift for px, drift in zip(view["saccades"][0]["landed"]["at_px"], view["drift_px"], strict=True)]
        return browser.run(SCREEN_COLOUR, *place) == ORANGE

    until(lambda: is_landing_drawn(viewer.view()))
    [live] = viewer.view()["saccades"]
    rig.play(hopping(0.7, 1.3, frame, blink=(1.02, 1.15)))
    until(lambda: browser.text("#saccade").startswith("Saccade 2: lost"))
    rig.play(hopping(1.3, 4.2, frame))
    until(lambda: [saccade["id"] for saccade in viewer.view()["saccades"]] == [6, 7, 8])
    assert not daemon.ask("status")["saccades"]["subscribed"]
    stop(daemon)

    messages = [msgpack.unpackb(body) for _, body in records(tmp_path / "day.mcap", "saccade")]
    *flight, landed = (message for message in messages if message["id"] == 1)
    halfway = [message for message in flight if message["t"] <= (landed["onset_t"] + landed["end_t"]) / 2 + 1e-9]
    assert live["landed"]["at_px"] == pytest.approx(landed["landing_px"], abs=0.051)
    # A message that is stamped exactly halfway may be rounded to either side.
    assert live["predicted"]["at_px"] in [pytest.approx(message["landing_px"], abs=0.051) for message in halfway[-2:]]

    recorded = page("watch", tmp_path / "day.mcap")
    assert [saccade["id"] for saccade in recorded.view("t=1e6")["saccades"]] == [6, 7, 8]
    view = recorded.view("t=0")
    assert view["saccades"] == []
    while view["saccades"] != [live]:
        view = recorded.view(f"t={view['source']['next']}")
    browser.open(f"{recorded.url}?t={view['source']['t']}")
    until(lambda: re.fullmatch(landing, browser.text("#saccade")) and is_landing_drawn(view))
    assert browser.run("return [document.images.length, document.title]") == [0, "gazecast"]
    assert browser.errors() == []


def test_the_maze_shows_saccades_and_the_page_says_when_there_will_be_none(serve, page, browser):
    daemon = serve()
    viewer = page(*following(daemon))
    browser.open(viewer.url)
    until(lambda: viewer.view()["status"])
    # The second place is the centre of tile (3, 6).
    Rig(daemon).play(hopping(0, 0.7, {"pacman": [20, 6]}, "frame", places=[(900, 302.5), (697.5, 302.5)]))
    until(lambda: browser.text("#saccade").startswith("Saccade 1: ") and browser.run(COLOUR, 3.05, 6) == ORANGE)
    with showing(daemon, "frame", {"pacman": [3, 6]}, (697, 302), start_s=1000):
        until(lambda: re.match(r"There will be no saccades: .*\b50 Hz", browser.text("#saccade")))
    assert browser.errors() == []


def test_the_ellipse_holds_80_percent_of_a_predicted_landing_and_a_lost_saccade_looks_different(
    page, browser, recording
):
    browser.open(page("watch", recording).url)
    predicted = {"at_px": [430, 180], "sd_px": [80, 40], "object": None}
    saccade = {"phase": "flight", "t": 0, "from_px": [30, 30], "at_px": [130, 30], "predicted": predicted}
    # The region of 80% ends at 1.79 standard deviations.
    places = [place for sd in (1.69, 1.79, 1.89) for place in ([400 + 80 * sd, 200], [400, 200 + 40 * sd])]
    assert [alpha for *_, alpha in browser.run(SACCADE_COLOURS, saccade, places)] == [0, 0, 255, 255, 0, 0]
    assert browser.run(SACCADE_COLOURS, saccade, [[99, 50]]) == [[*ORANGE, 255]]
    lost = saccade | {"phase": "lost", "predicted": None}
    assert browser.run(SACCADE_COLOURS, lost, [[100, 50], places[2]]) == [[*GREY, 255], [0, 0, 0, 0]]

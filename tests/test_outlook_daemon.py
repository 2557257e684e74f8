"""`objects` in and `outlook` out, against the real daemon."""

import contextlib
import math
import os
import signal
import time

import msgpack
import pytest
import zmq

from harness import receive, run, until
from play import Rig, approach, drain, frame, gaze, offline, pixel, records, stop

TOPICS = ("attention", "outcome", "outlook")
PREY = {"id": 7, "kind": "prey", "x": 400, "y": 300}


def objects(seq, things=(PREY,), **keys):
    return {"seq": seq, "t": seq / 60, "trial": 1, "objects": things, **keys}


def prey_at(t):
    return 960 + 300 * math.cos(t), 540 + 300 * math.sin(t)


def chase(seq):
    x, y = prey_at(seq / 60)
    return objects(seq, [PREY | {"x": x, "y": y}, {"id": "me", "kind": "player", "x": 100, "y": 100, "radius": 10}])


def samples(times, eye):
    x, y = zip(*map(eye, times), strict=True)
    return {"t": times, "x": x, "y": y, "clock": "game"}


def pursuit(count):
    """Frames of a circling prey, each after the gaze that followed it up to then."""
    for seq in range(1, count + 1):
        yield "gaze", gaze((seq - 1) / 60, seq / 60, prey_at, rate=480)
        yield "objects", chase(seq)


def outlooks(rig):
    """Every outlook so far."""
    count = rig.daemon.ask("status")["outlooks"]["published"]
    drain(rig.subscriber, rig.heard, lambda: len(rig.of("outlook")) >= count)
    return rig.of("outlook")


def queue(rig, topic, body):
    rig.send_raw("gaze" if topic == "gaze" else "game", topic.encode() + b" " + msgpack.packb(body))


@contextlib.contextmanager
def stalled(rig):
    rig.daemon.process.send_signal(signal.SIGSTOP)
    os.waitpid(rig.daemon.process.pid, os.WUNTRACED)
    yield
    rig.daemon.process.send_signal(signal.SIGCONT)
    rig.catch_up()


def scene_with(rig, is_wanted):
    return until(lambda: is_wanted(scene := rig.next("scene")) and scene)


def test_every_frame_gets_an_outlook_and_is_counted(serve):
    daemon = serve()
    rig = Rig(daemon, TOPICS).play(pursuit(20))
    rig.send("objects", chase(24) | {"tag": {"side": "left"}})
    found = outlooks(rig)
    assert [outlook["seq"] for outlook in found] == list(range(1, 22))
    assert [outlook["frame_seq"] for outlook in found] == [*range(1, 21), 24]
    assert (found[-1]["frame_t"], found[-1]["trial"], found[-1]["tag"]) == (24 / 60, 1, {"side": "left"})

    outlook = found[19]
    assert outlook["gaze_ok"] and (outlook["now"]["object"], outlook["now"]["kind"]) == (7, "prey")
    assert outlook["now"]["at_px"] == pytest.approx(prey_at(20 / 60 - 1 / 480), abs=0.01)
    assert [ahead["s"] for ahead in outlook["ahead"]] == [0.1, 0.25, 0.5]
    for ahead in outlook["ahead"]:
        assert ahead["anywhere"] + sum(weight for weight, *_ in ahead["mixture"]) == pytest.approx(1)
        assert set(ahead["objects"]) <= {"7", "me"}

    status = daemon.ask("status")
    assert (status["outlooks"]["published"], status["inputs"]["game"]["lost"]) == (21, 3)
    slowest_us = max(outlook["latency_us"] for outlook in found)
    assert status["outlooks"]["latency_us"]["max"] == pytest.approx(slowest_us, rel=0.01)
    assert (status["predictions"]["published"], status["latency_us"]["p50"]) == (0, None)


def test_pacman_can_do_without_outlooks_and_still_have_them_made_later(serve, tmp_path):
    (tmp_path / "rig.toml").write_text("[outlook]\npacman = false\n")
    daemon = serve("--config", tmp_path / "rig.toml", "--record", tmp_path / "run.mcap")
    rig = Rig(daemon, TOPICS).play(approach())
    assert rig.next("attention")
    assert outlooks(rig) == []
    stop(daemon)
    assert len(run("replay", tmp_path / "run.mcap", "--topics", "outlook").splitlines()) == 4


def test_the_config_sets_the_screen_and_the_horizons(serve, tmp_path):
    config = "[screen]\nsize_px = [800, 600]\npx_per_deg = [20, 30]\n[outlook]\nhorizons = [1, 0.05]\nlearn = false\n"
    (tmp_path / "rig.toml").write_text(config)
    daemon = serve("--config", tmp_path / "rig.toml")
    described = daemon.ask("describe")
    assert (described["geometry"]["size_px"], described["geometry"]["px_per_deg"]) == ([800, 600], [20, 30])
    assert described["outlook"].pop("model")
    assert described["outlook"] == {"horizons": [1, 0.05], "reach_deg": 2, "learn": False, "pacman": True}
    assert len(msgpack.packb(described)) < 20_000, "it should not hold the model's weights"
    [outlook] = outlooks(Rig(daemon, TOPICS).play([("objects", objects(0, []))]))
    assert [ahead["s"] for ahead in outlook["ahead"]] == [1, 0.05]
    assert outlook["now"] == {"at_px": None, "object": None, "kind": None} and not outlook["gaze_ok"]


def test_no_gaze_stamped_after_a_frame_changes_its_outlook(serve):
    def last_outlook(last_times):
        rig = Rig(serve(), TOPICS).play(pursuit(20))
        if last_times:
            rig.send("gaze", samples(last_times, lambda _: (100, 100)))
        rig.send("objects", chase(21))
        return offline(outlooks(rig)[-1])

    plain = last_outlook([])
    assert last_outlook([21 / 60 + step / 1000 for step in range(1, 600)]) == plain
    at_the_frame = last_outlook([21 / 60])
    assert at_the_frame["now"]["object"] == "me" and at_the_frame["ahead"] != plain["ahead"]


def test_a_backlog_is_stale_and_its_outlooks_use_the_gaze_that_waited_with_it(serve):
    daemon = serve()
    rig = Rig(daemon, TOPICS).play([("objects", chase(0))])
    with stalled(rig):
        for seq in range(1, 61):
            for step in range(-15, 1):
                queue(rig, "gaze", samples([(seq + step / 16) / 60], prey_at))
            queue(rig, "objects", chase(seq))
        # Time for it all to reach the daemon's side of the connections.
        time.sleep(0.3)
    # A frame from far ahead cannot be late, however slow this test is.
    rig.send("objects", chase(60_000))
    _, *waited, fresh = found = outlooks(rig)
    assert all(outlook["stale"] for outlook in waited[:10]) and not fresh["stale"]
    assert daemon.ask("status")["outlooks"]["stale"] == sum(outlook["stale"] for outlook in found)
    # Sixteen messages of gaze came with each frame. Taken only between frames, they would fall ever further behind.
    errors_px = [math.dist(one["now"]["at_px"], prey_at(one["frame_t"])) for one in waited if one["now"]["at_px"]]
    assert min(errors_px) < 0.01


def test_attention_leaves_before_its_frames_outlook(serve):
    rig = Rig(serve(), TOPICS).play(approach())
    outlooks(rig)
    order = [(topic, body["frame_seq"]) for topic, body in rig.heard if topic in ("attention", "outlook")]
    assert order == [("outlook", 0), ("attention", 1), ("outlook", 1), ("outlook", 2), ("outlook", 3)]


def test_a_frames_pixels_and_hidden_ghosts_decide_what_is_looked_at(serve):
    rig = Rig(serve(), (*TOPICS, "scene"))
    ghost = {"tile": [9, 6], "mode": "scared"}
    far = [1700.0, 900.0]
    cases = [
        ({"ghosts": [ghost]}, pixel(9, 6), ("ghost1", "scared_ghost")),
        ({"ghosts": [ghost | {"hidden": 1}]}, pixel(9, 6), (None, None)),
        ({"ghosts": [None, ghost | {"px": far}]}, far, ("ghost2", "scared_ghost")),
        ({"pacman_px": [math.nan, math.nan]}, pixel(4, 6), ("pacman", "pacman")),
        ({"pacman_px": far, "ghosts": [ghost | {"px": [5.0, 6.0], "hidden": True}, ghost]}, far, ("pacman", "pacman")),
    ]
    for seq, (keys, at, expected) in enumerate(cases):
        state = frame(seq, [4, 6], trial=seq, **keys)
        rig.send("gaze", samples([state["t"]], lambda _, at=at: at))
        rig.send("frame", state)
        now = outlooks(rig)[-1]["now"]
        assert (now["object"], now["kind"]) == expected
    rig.send("frame", state | {"seq": 9, "t": 9})
    shown = scene_with(rig, lambda scene: scene["frame"] and scene["frame"]["seq"] == 9)["frame"]
    assert (shown["pacman_px"], shown["ghosts"]) == (far, state["ghosts"])


def test_a_scene_has_the_newest_frame_of_either_sort(serve):
    rig = Rig(serve(), ["scene"]).play([frame(0, [4, 6])])
    scene = scene_with(rig, lambda scene: scene["frame"])
    assert scene["objects"] is None and "pacman_px" not in scene["frame"]
    rig.send("objects", chase(60))
    scene = scene_with(rig, lambda scene: scene["objects"])
    assert (scene["frame"], scene["objects"]) == (None, chase(60) | {"phase": "playing", "tag": None})
    rig.send("frame", frame(9, [4, 6]))
    assert scene_with(rig, lambda scene: scene["frame"])["objects"] is None
    rig.send("objects", chase(600))
    scene_with(rig, lambda scene: scene["objects"])
    rig.daemon.ask("finish")
    assert scene_with(rig, lambda scene: not scene["objects"])["frame"] is None


def test_objects_are_read_as_matlab_and_numpy_write_them(serve):
    rig = Rig(serve(), ["scene"])
    in_bin = {b"id": 7, b"kind": b"prey", b"x": 400, b"y": 300}
    gone = {"id": 8, "kind": "prey"}
    texts = [PREY, PREY | {"id": "07"}, PREY | {"id": "8"}]
    cases = [
        (PREY | {"id": 7.0, "hidden": 0.0, "radius": []}, [PREY]),
        (None, []),
        ([in_bin, None, []], [PREY]),
        ([PREY | {"hidden": 1, "kind": 3.0, "colour": [1, 0, 0]}], [PREY | {"hidden": True, "kind": "3"}]),
        ([gone | {"x": math.nan, "y": math.nan}, PREY | {"radius": math.nan}], [PREY]),
        ([gone | {"x": [], "y": None}, gone | {"id": 9, "hidden": True}], []),
        (texts, texts),
        (many := [PREY | {"id": index, "kind": f"kind {index % 100}"} for index in range(1024)], many),
    ]
    for seq, (sent, meant) in enumerate(cases):
        rig.send("objects", objects(float(seq), sent))
        scene = scene_with(rig, lambda scene, seq=seq: scene["objects"] and scene["objects"]["seq"] == seq)
        assert scene["objects"]["objects"] == meant


def test_a_bad_objects_message_is_refused_with_its_cause(serve):
    daemon = serve()
    rig = Rig(daemon, TOPICS)

    def second(**keys):
        return objects(0, [PREY, PREY | {"id": "b"} | keys])

    cases = [
        ({"seq": 0, "t": 0, "trial": 1, "object": [PREY]}, "objects is missing"),
        (objects(0, t=None), "t is missing"),
        (objects(0, [[400, 300]]), "object 1: expected a map, found [400, 300]"),
        (objects(0, [{"id": 7, "kind": "prey", "X": 1, "Y": 2}]), "object 1 (id 7): x is missing"),
        (second(id=None), "object 2: id is missing"),
        (second(id=1.5), "object 2: id: expected text or a whole number, found 1.5"),
        (second(id="i" * 257), "id: is over 256 bytes long"),
        (second(kind=None), 'object 2 (id "b"): kind is missing'),
        (second(kind="k" * 257), 'object 2 (id "b"): kind: is over 256 bytes long'),
        (second(y="top"), 'object 2 (id "b"): y: expected a number, found "top"'),
        (second(x=math.inf), "x: expected a finite number"),
        (second(radius=-1), "radius: expected pixels, from 0, found -1"),
        (second(hidden="yes"), "hidden: expected true or false"),
        (second(id=7), 'two objects have the id "7"'),
        (second(id="7"), 'two objects have the ids 7 and "7"'),
        (objects(0, [PREY | {"id": index} for index in range(1025)]), "1025 objects, over the limit of 1024"),
    ]
    for count, (body, cause) in enumerate(cases, 1):
        rig.send("objects", body)
        game = daemon.ask("status")["inputs"]["game"]
        assert game["rejected"] == count and game["last_error"].startswith("objects: ") and cause in game["last_error"]
    rig.send("frame", frame(0, [4, 6], pacman_px=[1, 2, 3]))
    assert "pacman_px: expected [x, y] in pixels" in daemon.ask("status")["inputs"]["game"]["last_error"]
    rig.send("objects", objects(5))
    assert [outlook["frame_seq"] for outlook in outlooks(rig)] == [5]


def test_outlooks_never_fill_the_queue_of_a_subscriber_that_did_not_ask(serve, tmp_path):
    daemon = serve(endpoints={"publish": f"ipc://{tmp_path}/publish"})
    slow = daemon.connect(zmq.SUB, "publish", rcvhwm=1, rcvbuf=4096)
    for topic in ("attention", "outcome", "focus", "status"):
        slow.subscribe(topic)
    receive(slow)
    rig = Rig(daemon, ())
    for seq in range(2500):
        queue(rig, "objects", objects(seq, []))
    rig.catch_up()
    rig.play(approach(t=100))
    status = daemon.ask("status")
    assert (status["outlooks"]["published"], status["overflows"]) == (2504, 0)
    heard = []
    drain(slow, heard, lambda: heard and heard[-1][0] == "attention")
    assert {topic for topic, _ in heard} <= {"status", "attention"}


def test_a_recording_of_objects_holds_what_was_published_and_replays_exactly(serve, tmp_path):
    path = tmp_path / "day.mcap"
    daemon = serve("--record", path)
    rig = Rig(daemon, TOPICS)
    # Nothing is waited for, so gaze and frames meet in whatever order they will.
    for topic, body in pursuit(120):
        queue(rig, topic, body)
    rig.catch_up()
    published = outlooks(rig)
    stop(daemon)
    assert [msgpack.unpackb(body) for _, body in records(path, "outlook")] == published
    assert len(records(path, "objects")) == len(published) == 120
    assert "verified: 120 messages" in run("replay", "--verify", path)

"""Simulated `gaze` in and `saccade` out, against the real daemon."""

import itertools
import math
import re
import sys
import time
from pathlib import Path

import msgpack
import pytest
import zmq

from harness import receive, replay, run, until
from play import Rig, approach, drain, gaze, glancing, offline, records, stop
from test_outlook_daemon import objects, queue, stalled
from test_watch import following, page  # noqa: F401

TOPICS = ("attention", "outcome", "outlook", "saccade")
TARGETS = [{"id": "left", "kind": "coin", "x": 600, "y": 500}, {"id": 7, "kind": "prey", "x": 1000, "y": 500}]


def batches(start, end, size, rate=1000, **options):
    whole = gaze(start, end, glancing, rate=rate, **options)
    for first in range(0, len(whole["t"]), size):
        yield "gaze", whole | {key: whole[key][first : first + size] for key in ("t", "x", "y")}


def status(daemon):
    return daemon.ask("status")["saccades"]


def saccades(rig):
    """Every message so far."""
    count = status(rig.daemon)["published"]
    drain(rig.subscriber, rig.heard, lambda: len(rig.of("saccade")) >= count)
    return rig.of("saccade")


def listening(daemon):
    rig = Rig(daemon, TOPICS)
    until(lambda: status(daemon)["subscribed"])
    return rig


def verified(path):
    """How many messages `replay --verify` finds to be identical, on all topics."""
    return sum(map(int, re.findall(r"\d+", run("replay", path, "--verify"))))


def warnings(daemon):
    return [text for text in daemon.ask("status")["warnings"] if "saccades" in text]


def test_a_saccade_is_told_from_detection_to_landing_and_is_counted(serve):
    daemon = serve()
    rig = listening(daemon).play([("objects", objects(0, TARGETS)), *batches(0, 1, 8)])
    found = saccades(rig)
    assert [message["seq"] for message in found] == list(range(1, len(found) + 1))
    assert {message["id"] for message in found} == {1, 2}
    for number, onset_t, target in [(1, 0.2, TARGETS[1]), (2, 0.7, TARGETS[0])]:
        *flight, landed = (message for message in found if message["id"] == number)
        assert {message["phase"] for message in flight} == {"flight"} and landed["phase"] == "landed"
        assert onset_t < flight[0]["t"] < onset_t + 0.015
        assert all(0 < later["t"] - earlier["t"] <= 0.004 for earlier, later in itertools.pairwise([*flight, landed]))
        assert math.dist(landed["landing_px"], (target["x"], target["y"])) < 10
        assert (landed["object"], landed["kind"], landed["trial"]) == (target["id"], target["kind"], 1)

    counts = status(daemon)
    assert (counts["published"], counts["detected"]) == (len(found), 2)
    assert counts["stale"] == sum(message["stale"] for message in found)
    assert counts["latency_us"]["max"] == pytest.approx(max(message["latency_us"] for message in found), rel=0.01)
    assert (counts["available"], counts["why_not"], counts["rate_hz"]) == (True, None, pytest.approx(1000))
    assert warnings(daemon) == []


def test_neither_batching_nor_a_subscription_changes_the_messages(serve):
    def heard(size, topic):
        rig = Rig(serve(), [topic]).play([("objects", objects(0, TARGETS))])
        # They are sent without waiting, so that some are read ahead.
        for message in batches(0, 0.9, size):
            queue(rig, *message)
        rig.catch_up()
        return list(map(offline, saccades(rig)))

    single = heard(1, "saccade")
    assert [message["phase"] for message in single].count("landed") == 2
    assert heard(7, "saccade") == heard(64, "saccade") == heard(1, "sacc") == single


def test_replay_gives_what_was_published_even_when_gaze_stops_in_flight(serve, tmp_path):
    path = tmp_path / "run.mcap"
    daemon = serve("--record", path)
    rig = listening(daemon)
    for seq in range(1, 43):
        rig.play([*batches((seq - 1) / 60, seq / 60, 5, ahead=4000), ("objects", objects(seq, TARGETS))])
        if seq == 1:
            rig.send("sync", {"game_t": 0, "tracker_t": 4000})
    rig.play(batches(0.7, 0.725, 25, ahead=4000))
    drain(rig.subscriber, rig.heard, lambda: [(m["id"], m["phase"]) for m in rig.of("saccade")[-1:]] == [(2, "lost")])
    found = saccades(rig)
    assert (found[-1]["landing_px"], found[-1]["stale"]) == (None, False)
    stop(daemon)

    recorded = records(path, "saccade", "tick")
    assert [topic for topic, _ in recorded[-2:]] == ["tick", "saccade"]
    assert [msgpack.unpackb(body) for topic, body in recorded if topic == "saccade"] == found
    assert list(map(offline, replay(path, "--topics", "saccade"))) == list(map(offline, found))
    assert verified(path) == len(found) + 42


def test_a_recording_begun_in_flight_replays_exactly(serve, tmp_path):
    (tmp_path / "rig.toml").write_text("[recording]\nfolder = '.'\n")
    daemon = serve("--config", tmp_path / "rig.toml")
    rig = listening(daemon).play([("objects", objects(0, TARGETS))])

    def record_from_mid_flight(start):
        """Gives nothing if the machine was so slow that the saccade was lost for want of gaze."""
        rig.play(batches(start, start + 0.72, 720))
        path = daemon.ask("record", action="start")["path"]
        rig.play(batches(start + 0.72, start + 4, 64))
        assert daemon.ask("record", action="stop")["ok"]
        until(lambda: Path(path).read_bytes().endswith(b"MCAP0\r\n"))
        recorded = [msgpack.unpackb(body) for _, body in records(Path(path), "saccade")]
        return recorded[0]["phase"] == "flight" and recorded[0]["onset_t"] < start + 0.72 and (path, recorded)

    path, recorded = next(filter(None, map(record_from_mid_flight, range(0, 20, 4))))
    assert recorded == saccades(rig)[-len(recorded) :]
    assert verified(path) == len(recorded)


def test_a_junction_is_predicted_in_flight_and_old_subscribers_see_nothing_new(serve):
    daemon = serve()
    old = daemon.subscriber("attention", "outcome", "focus", "outlook", "scene")
    rig = listening(daemon)
    for state in approach(t=0.21):
        rig.play([*batches(0 if state["seq"] == 0 else state["t"] - 0.01, state["t"], 10), state])
    rig.play(batches(0.24, 0.4, 10))
    [attention] = rig.finish()
    found = saccades(rig)
    assert found[0]["t"] < attention["frame_t"] and len(rig.of("outlook")) == 4

    heard = []
    drain(old, heard, lambda: "outcome" in dict(heard))
    assert {"attention", "outlook"} <= set(dict(heard)) and "saccade" not in dict(heard)


def test_only_a_subscription_by_name_counts_and_only_while_it_lasts(serve):
    daemon = serve()
    onlooker = daemon.connect(zmq.SUB, "publish")
    for prefix in ("sacc", "saccades", ""):
        onlooker.subscribe(prefix)
    first = receive(onlooker)[1]["seq"]
    assert not until(lambda: (body := receive(onlooker)[1])["seq"] > first and body)["saccades"]["subscribed"]

    sockets = [daemon.connect(zmq.SUB, "publish") for _ in range(2)]
    for socket in sockets:
        socket.subscribe("saccade ")
        socket.subscribe("status")
    for socket in sockets:
        until(lambda socket=socket: receive(socket)[1]["saccades"]["subscribed"])
    sockets[0].close()
    until(lambda: daemon.ask("status")["disconnects"] == 1)
    assert receive(sockets[1])[1]["saccades"]["subscribed"]
    sockets[1].close()
    until(lambda: not status(daemon)["subscribed"])


def test_a_subscriber_that_binds_counts_too(serve):
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.linger = 0
        socket.subscribe("saccade")
        port = socket.bind_to_random_port("tcp://127.0.0.1")
        daemon = serve(endpoints={"publish": f">tcp://127.0.0.1:{port}"})
        # A socket that binds subscribes only while it is in use.
        until(lambda: not socket.poll(0) and status(daemon)["subscribed"])


@pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")
def test_subscriptions_that_come_and_go_take_no_memory(serve):
    daemon = serve()
    socket = daemon.connect(zmq.XSUB, "publish", sndhwm=0)

    def resident_mb_after(rounds):
        for is_subscribed in [True, False] * rounds:
            for change in (b"\x01", b"\x00") * 200:
                socket.send(change + b"some topic")
            # Whatever else a subscriber sends waits among the notices of these.
            socket.send(b"x" * 500_000)
            socket.send(bytes([is_subscribed]) + b"saccade")
            until(lambda is_subscribed=is_subscribed: status(daemon)["subscribed"] == is_subscribed)
        return int(Path(f"/proc/{daemon.process.pid}/statm").read_text().split()[1]) * 4096 / 1e6

    assert resident_mb_after(3) + 8 > resident_mb_after(20)


def test_a_saccade_is_stale_when_much_newer_gaze_has_come(serve):
    rig = listening(serve())
    rig.play(batches(0, 0.4, 400))
    assert {message["stale"] for message in saccades(rig)} == {True}

    # A batch that ends just after the deciding sample is stale only on a slow machine, so one of many will do.
    def is_fresh(start):
        known = len(saccades(rig))
        rig.play([*batches(start, start + 0.315, 315), *batches(start + 0.315, start + 0.5, 500)])
        return not saccades(rig)[known]["stale"]

    assert any(map(is_fresh, (0.4 + step / 2 for step in range(40))))


def test_a_saccade_is_stale_when_its_sample_sat_out_a_stall(serve):
    rig = listening(serve()).play(batches(0, 0.2, 200))
    with stalled(rig):
        for message in batches(0.2, 0.225, 1):
            queue(rig, *message)
        time.sleep(0.3)
    assert {message["stale"] for message in saccades(rig) if message["phase"] == "flight"} == {True}


def shared_stamps():
    for _, batch in batches(0, 0.5, 16):
        yield "gaze", batch | {"t": [batch["t"][0]] * len(batch["t"])}


@pytest.mark.parametrize(
    ("messages", "reason", "rate_hz"),
    [
        (lambda: [], "no gaze has come yet", None),
        (lambda: batches(0, 0.5, 100, ahead=4000), "cannot be put in game time", None),
        (lambda: batches(0, 1, 10, rate=120), "comes at 120 Hz, and saccades need 200 Hz", pytest.approx(120)),
        (shared_stamps, "samples share their stamps", pytest.approx(62.5)),
    ],
    ids=["no gaze", "no clock", "slow", "shared stamps"],
)
def test_status_says_why_there_will_be_none_and_warns_only_a_rig_that_asks(serve, messages, reason, rate_hz):
    daemon = serve()
    rig = Rig(daemon).play(messages())
    found = status(daemon)
    assert (found["available"], found["published"], found["rate_hz"]) == (False, 0, rate_hz)
    assert found["why_not"].startswith("there will be no saccades: ") and reason in found["why_not"]
    assert warnings(daemon) == []

    rig.subscriber.subscribe("saccade")
    assert until(lambda: rig.play(list(messages())[-1:]) and warnings(daemon)) == [found["why_not"]]
    rig.play(batches(10, 10.1, 50, rate=250))
    assert status(daemon)["available"] and warnings(daemon) == []


def test_describe_gives_the_settings_in_force(serve, tmp_path):
    (tmp_path / "rig.toml").write_text("[saccade]\nthreshold_sd = 8\nleast_deg_per_s = 90\nlearn = false\n")
    described = serve("--config", tmp_path / "rig.toml").ask("describe")["saccade"]
    assert described.pop("model")
    assert described == {"threshold_sd": 8, "least_deg_per_s": 90, "learn": False, "slowest_hz": 200}


def test_send_plays_a_sitting_as_a_tracker_would(serve, tmp_path):
    sitting = tmp_path / "sitting"
    sitting.mkdir()
    rows = [(index / 1000, *glancing(index / 1000)) for index in range(400)]
    (sitting / "gaze.csv").write_text("t,x,y\n" + "".join(f"{t},{x},{y}\n" for t, x, y in rows))
    daemon = serve("--record", tmp_path / "run.mcap")
    rig = listening(daemon)
    run("send", sitting, *daemon.flags)
    assert list(map(offline, saccades(rig))) == list(map(offline, replay(sitting, "--topics", "saccade"))) != []
    stop(daemon)
    sent = [msgpack.unpackb(body)["t"] for _, body in records(tmp_path / "run.mcap", "gaze")]
    assert sum(map(len, sent)) == 400 and max(times[-1] - times[0] for times in sent) <= 0.0021


def test_the_live_view_gets_saccades_and_does_not_count_as_a_subscriber(serve, page):  # noqa: F811
    daemon = serve()
    viewer = page(*following(daemon))
    until(lambda: viewer.view()["status"])
    rig = Rig(daemon, ())
    starts = itertools.count(0, 0.5)
    until(lambda: rig.play(batches(start := next(starts), start + 0.3, 300)) and viewer.view()["saccades"])
    assert not status(daemon)["subscribed"] and warnings(daemon) == []

"""The daemon's sockets, messages and commands, from the side of a pyzmq rig."""

import signal
import subprocess

import msgpack
import numpy as np
import onnx
import pytest
import zmq

from harness import GAZECAST, PATIENCE_S, ROOT, refusal, replay, run, until
from play import MAZE, Rig, approach, drain, frame, frames, lab_log, offline, records, stop, watched

FREE_PORTS = [f"--{name}=tcp://127.0.0.1:*" for name in ("game", "gaze", "publish", "control")]


def test_real_play_gives_every_junction_and_replay_agrees(serve, data):
    log, daemon = data / "pacman/omega-2019-validation.csv.gz", serve()
    rig = Rig(daemon)
    run("send", "--speed", 10_000, log, *daemon.flags)
    live, again = rig.finish(), replay(log, topic="attention")
    assert len(live) == len(rig.of("outcome")) == 688
    assert sum(outcome["end"] == "crossed" for outcome in rig.of("outcome")) == 662
    assert sorted(outcome["attention_seq"] for outcome in rig.of("outcome")) == list(range(1, 689))
    assert list(map(offline, live)) == list(map(offline, again))
    status = daemon.ask("status")
    assert [(found["rejected"], found["lost"]) for found in status["inputs"].values()] == [(0, 0), (0, 0)]
    # Speed alone makes no prediction stale, though a loaded machine may.
    assert status["predictions"]["stale"] < 688 / 10


def test_a_log_sent_twice_is_scored_both_times(serve, tmp_path):
    log, daemon = tmp_path / "log.csv", serve()
    log.write_text(lab_log(frames(60)))
    rig = Rig(daemon)
    for _ in range(2):
        run("send", "--speed", 1000, log, *daemon.flags)
    rig.finish()
    scored = [outcome["bits"] is not None for outcome in replay(log, topic="outcome")]
    assert sum(scored) > 5
    assert [outcome["bits"] is not None for outcome in rig.of("outcome")] == 2 * scored


def test_a_prediction_and_its_outcome(serve):
    rig = Rig(serve()).play(approach(trial="a", t=7.0, tag={"block": 2}))
    attention, outcome = rig.next("attention"), rig.next("outcome")
    assert (attention["junction"], attention["heading"], attention["tag"]) == ([6, 6], "right", {"block": 2})
    assert (attention["frame_seq"], attention["frame_t"], attention["expires_t"]) == (1, 7.01, 7.01 + 0.8)
    assert not attention["gaze_ok"] and not attention["drift_ok"]
    for name, size in [("rollout", 224), ("forecast", 896), ("forecast_tracker", 896)]:
        shares = np.frombuffer(attention[name], "<f4")
        assert shares.size == size and shares.min() >= 0 and shares.sum() == pytest.approx(1, abs=1e-5)
    assert sum(attention["targets"].values()) == pytest.approx(1)
    wanted = {"attention_seq": 1, "end": "crossed", "direction": "up", "bits": None, "run": attention["run"]}
    assert outcome | wanted == outcome
    assert (outcome["entered_t"], outcome["left_t"]) == pytest.approx((7.02, 7.03))


def test_later_inputs_leave_earlier_predictions_alone(serve):
    messages = list(watched(frames(80)))
    first = Rig(serve()).play(messages).finish()
    cut = first[len(first) // 2]
    # The change starts with the very gaze that follows the triggering frame.
    rest = [state | {"pellets": []} for state in frames(80)][cut["frame_seq"] :]
    changed = messages[: 2 * cut["frame_seq"] + 1] + list(watched(rest, drift=(-4, 3)))[1:]
    second = Rig(serve()).play(changed).finish()
    same = [offline(one) == offline(other) for one, other in zip(first, second, strict=True)]
    assert same == [attention["seq"] <= cut["seq"] for attention in first]


def test_two_frames_and_matlab_forms_mean_the_same(serve):
    ghost = {"tile": [9, 6], "mode": "scared"}
    plain = Rig(serve()).play(approach(pellets=[[1, 2]], energizers=[], ghosts=[ghost])).finish()
    rig = Rig(serve())
    for state in approach(trial=1.0, pellets=[1.0, 2.0], energizers=None, ghosts=ghost, unknown="ignored"):
        state |= {"seq": float(state["seq"]), "pacman": list(map(float, state["pacman"]))}
        rig.send_raw("game", b"frame", msgpack.packb(state))
        rig.catch_up()
    assert len(plain) == 1 and list(map(offline, rig.finish())) == list(map(offline, plain))


def test_each_bad_message_is_named_and_counted(serve):
    def packed(topic, body):
        return topic + b" " + msgpack.packb(body)

    daemon, good = serve(), frame(0, [4, 6])
    rig, nested = Rig(daemon), []
    for _ in range(20):
        nested = [nested]
    cases = [
        ([b""], "does not start with a topic"),
        ([b'frame {"seq": 1}'], "looks like JSON"),
        ([packed(b"frame", good)[:-2]], "cut short"),
        ([packed(b"frames", good)], 'unknown topic "frames"'),
        ([packed(b"gaze", {"t": 0, "x": 1, "y": 1})], "belongs on the gaze socket"),
        ([b"frame", msgpack.packb(good), b""], "this one has 3"),
        ([packed(b"frame", good | {"pacman": [0, 0]})], "Pac-Man at [0, 0] is inside a wall"),
        ([packed(b"frame", good | {"pacman": [40, 6]})], "outside the 28×32 grid"),
        ([packed(b"frame", good | {"t": float("nan")})], "t: expected a finite number"),
        ([packed(b"frame", good | {"trial": None})], "trial is missing"),
        ([packed(b"frame", good | {"maze": "other"})], 'no maze named "other"'),
        ([packed(b"frame", good | {"ghosts": [{"tile": [1, 2], "mode": "blue"}]})], "ghosts: mode: unknown name"),
        ([packed(b"frame", good | {"tag": "x" * 2000})], "tag: is over 1024 bytes"),
        ([packed(b"frame", good | {"extra": nested})], "nested over 16 deep"),
        ([packed(b"frame", good | {"extra": [0] * 20_000})], "over the limit of 16384"),
        ([packed(b"frame", good | {"extra": bytes(1 << 20)})], "over the limit of 1 MiB"),
        ([packed(b"event", {"t": 0, "label": "a", "exclude": [2, 1]})], "exclude: expected a span"),
        ([packed(b"trial", {"game": 1, "id": 1, "chosen": [10], "rewarded": True})], "no feature 10"),
    ]
    for count, (parts, cause) in enumerate(cases, 1):
        rig.send_raw("game", *parts)
        rig.catch_up()
        status = daemon.ask("status")["inputs"]["game"]
        assert status["rejected"] == count and cause in status["last_error"]
    rig.send("gaze", {"t": [0, 1], "x": [1], "y": [1]})
    assert "one length" in daemon.ask("status")["inputs"]["gaze"]["last_error"]
    assert len(rig.play(approach()).finish()) == 1


def test_gaps_in_seq_count_as_loss(serve):
    daemon = serve()
    states = [frame(seq, [4, 6], trial=trial, t=trial) for trial, seq in [(1, 5), (1, 6), (1, 9), (2, 50), (2, 51)]]
    Rig(daemon).play(states).play(("gaze", {"t": 0, "x": 1, "y": 1, "seq": seq}) for seq in (1, 7))
    assert [found["lost"] for found in daemon.ask("status")["inputs"].values()] == [2, 5]


def test_what_stops_it_from_starting_is_named(serve, tmp_path):
    daemon = serve(endpoints={"gaze": f"ipc://{tmp_path}/gaze"})
    for name in ("game", "gaze"):
        others = [flag for flag in FREE_PORTS if name not in flag]
        message = refusal("serve", f"--{name}={daemon.endpoints[name]}", *others)
        assert f"the {name} socket at {daemon.endpoints[name]}: the address is already in use" in message

    model = onnx.load(ROOT / "models/vit.onnx")
    model.graph.input[0].type.tensor_type.shape.dim[3].dim_value = 17
    onnx.save(model, tmp_path / "narrow.onnx")
    assert "[N, 32, 28, 17], not [N, 32, 28, 34]" in refusal("serve", "--check", "--model", tmp_path / "narrow.onnx")
    for flag in ("--model", "--config", "--maze", "--parameters"):
        assert str(tmp_path / "absent") in refusal("serve", "--check", flag, tmp_path / "absent")
    for command in (["replay"], ["export"], ["send", *daemon.flags]):
        assert "absent.csv: No such file" in refusal(*command, tmp_path / "absent.csv")
    assert "an endpoint looks like" in refusal("serve", "--check", "--game", "5555")
    assert "beyond loopback" in refusal("serve", "--check", "--game", "tcp://*:5555")


def test_commands(serve):
    daemon = serve("--seed", 7)
    described = daemon.ask("describe")
    assert (described["mazes"]["2019"], described["config"]["seed"]) == (MAZE, 7)
    assert described["geometry"]["origin_px"] == [610, 140] and "ghost1" in described["features"]
    assert daemon.ask("ping")["run"] == daemon.ask("status")["run"] != serve().ask("ping")["run"]
    for reply, cause in [
        (daemon.ask("dance"), 'unknown command "dance"'),
        (daemon.ask("maze", name="short", rows=MAZE[1:]), "this one has 31"),
        (daemon.ask("record", action="start"), "recording.folder"),
        (daemon.ask("record", action="stop"), "nothing is being recorded"),
    ]:
        assert not reply["ok"] and cause in reply["error"]
    daemon.control.send(b"status")
    assert "not a MessagePack map" in msgpack.unpackb(daemon.control.recv())["error"]

    walled = [*MAZE[:7], "#.####" + "#" + MAZE[7][7:], *MAZE[8:]]
    assert daemon.ask("maze", name="walled", rows=walled)["ok"]
    rig = Rig(daemon).play(approach(1) + approach(2, t=1, maze="walled"))
    assert [attention["choice"][1] > 0 for attention in rig.finish()] == [True, False]

    assert rig.play(watched(frames(40))).finish()[-1]["drift_ok"]
    assert daemon.ask("reset")["ok"]
    after = rig.play(approach(3, t=100)).finish()[-1]
    assert (after["drift"], after["drift_ok"]) == ([0, 0], False)
    assert after["focus"]["belief"] == pytest.approx([1 / 7] * 7)
    stop(daemon)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_with_its_outcomes_sent_and_its_recording_closed(serve, tmp_path, number):
    daemon = serve("--record", tmp_path / "run.mcap")
    rig = Rig(daemon).play(approach()[:2])
    daemon.process.send_signal(signal.SIGHUP)
    assert daemon.ask("ping")["ok"]
    daemon.process.send_signal(number)
    assert daemon.process.wait(PATIENCE_S) == 0
    assert rig.next("outcome")["end"] == "ended"
    assert len(records(tmp_path / "run.mcap", "attention", "outcome")) == 2


def test_scenes_carry_the_newest_frame_and_each_sample_once(serve):
    messages = list(watched(frames(10)))
    rig = Rig(serve(), topics=["scene"]).play(messages)
    sent = [t for topic, body in messages if topic == "gaze" for t in body["t"]]
    shown = lambda: [t for scene in rig.of("scene") for t in scene["gaze"]["t"]]  # noqa: E731
    drain(rig.subscriber, rig.heard, lambda: sent[-1] in shown())
    assert shown() == sent and rig.of("scene")[-1]["frame"]["seq"] == 9


def test_the_allow_list_lets_in_only_its_addresses(serve):
    daemon = serve("--allow", "127.0.0.1")
    for kind, name in [(zmq.PUB, "game"), (zmq.PUB, "gaze"), (zmq.SUB, "publish"), (zmq.DEALER, "control")]:
        before = daemon.ask("status")["refused_peers"]
        with daemon.context.socket(kind) as stranger:
            stranger.reconnect_ivl = -1
            stranger.connect(daemon.endpoints[name].replace("tcp://", "tcp://127.0.0.2:0;"))
            if kind == zmq.DEALER:
                stranger.send_multipart([b"", msgpack.packb({"cmd": "shutdown"})])
            until(lambda before=before: daemon.ask("status")["refused_peers"] > before)
    assert len(Rig(daemon).play(approach()).finish()) == 1
    assert "turned away 127.0.0.2" in daemon.log.read_text()


def test_a_failing_engine_gives_way_and_the_recording_still_verifies(serve, tmp_path):
    # With seven energizers, which no trial state has, this graph takes the larger of 0/0 and 0. ONNX leaves that
    # open: it is NaN in ONNX Runtime, and 0 in tract.
    model, make = onnx.load(ROOT / "models/vit.onnx"), onnx.helper.make_node
    for node in model.graph.node:
        node.output[:] = ["sound_logits" if name == "logits" else name for name in node.output]
        node.name = node.output[0]
    constants = {"is_energizer": np.eye(34, dtype="f4")[2], "seven": np.float32(7), "zero": np.float32(0)}
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items())
    model.graph.node.extend(
        [
            make("Mul", ["state", "is_energizer"], ["energizers"]),
            make("ReduceSum", ["energizers"], ["energizer_count"], keepdims=0),
            make("Sub", ["seven", "energizer_count"], ["divisor"]),
            make("Div", ["zero", "divisor"], ["ratio"]),
            make("Max", ["ratio", "zero"], ["larger"]),
            make("Add", ["sound_logits", "larger"], ["logits"]),
        ]
    )
    onnx.save(model, tmp_path / "faulty.onnx")
    daemon = serve("--model", tmp_path / "faulty.onnx", "--engine", "ort", "--record", tmp_path / "run.mcap")
    rig = Rig(daemon).play(approach(1))
    assert daemon.ask("status")["engine"] == "ort"
    energizers = [[x, 2] for x in range(1, 8)]
    assert len(rig.play(approach(2, t=1, energizers=energizers) + approach(3, t=2)).finish()) == 3
    status = daemon.ask("status")
    assert status["engine"] == "tract" and "the ort engine failed" in status["engine_error"]
    stop(daemon)
    # Three predictions, their outcomes, and an outlook for each of the twelve frames.
    assert "6 messages are identical, bit for bit, and so are 12 outlooks" in run(
        "replay", "--verify", tmp_path / "run.mcap"
    )


CORRIDOR = ["#" * 28] * 15 + ["##" + "." * 24 + "##"] + ["#" * 28] * 16
LOOP = [*CORRIDOR[:16], "##." + "#" * 22 + ".##", *CORRIDOR[15:30]]


@pytest.mark.parametrize("rows", [CORRIDOR, LOOP], ids=["corridor", "loop"])
@pytest.mark.parametrize("way", ["command", "config", "flag"])
def test_a_maze_with_no_junction_is_recorded_and_has_no_predictions(serve, tmp_path, rows, way):
    (tmp_path / "plain.txt").write_text("\n".join(rows))
    (tmp_path / "rig.toml").write_text("maze = 'plain.txt'")
    flags = {"command": [], "config": ["--config", tmp_path / "rig.toml"], "flag": ["--maze", tmp_path / "plain.txt"]}
    daemon = serve(*flags[way], "--record", tmp_path / "run.mcap")
    if way == "command":
        assert daemon.ask("maze", name="plain", rows=rows)["ok"]
    walk = [frame(seq, [2 + seq, 15], maze="plain") for seq in range(24)]
    assert Rig(daemon).play(watched(walk)).finish() == []
    assert daemon.ask("status")["inputs"]["game"]["rejected"] == 0
    stop(daemon)
    assert len(records(tmp_path / "run.mcap", "frame")) == 24
    assert len(records(tmp_path / "run.mcap", "outlook")) == 24
    assert ": 0 messages are identical, bit for bit, and so are 24 outlooks" in run(
        "replay", "--verify", tmp_path / "run.mcap"
    )


def test_the_demo_and_the_bench_end_in_a_maze_with_no_junction(tmp_path):
    (tmp_path / "loop.txt").write_text("\n".join(LOOP))
    assert "0 predictions" in run("demo", "--seconds=1", "--maze", tmp_path / "loop.txt")
    assert "no approach to a junction" in refusal("bench", "--maze", tmp_path / "loop.txt")


def test_replay_into_a_closed_pipe_is_a_clean_exit(tmp_path):
    (tmp_path / "log.csv").write_text(lab_log(frames(200)))
    with subprocess.Popen([GAZECAST, "replay", tmp_path / "log.csv"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(PATIENCE_S) == 0

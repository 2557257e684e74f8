"""The daemon outlasts whatever else on the rig fails."""

import itertools
import os
import random
import re
import resource
import signal
import socket
import time
from pathlib import Path

import msgpack
import pytest
import zmq

from harness import PATIENCE_S, SOCKETS, receive, refusal, send, until
from play import Rig, approach, frame, frames, gaze, lab_log, pixel, stop


def memory_mb(daemon):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[1]) / 1024


class Peers:
    """A game, a tracker and a subscriber that shake no hands, and start their counts again when restarted."""

    def __init__(self, daemon):
        self.context, self.endpoints, self.sockets, self.counts = zmq.Context(), daemon.endpoints, {}, {}
        self.tags = itertools.count()
        for name in ("game", "gaze", "publish"):
            self.restart(name)

    def restart(self, name):
        if name in self.sockets:
            self.sockets[name].close(0)
        self.sockets[name] = self.context.socket(zmq.SUB if name == "publish" else zmq.PUB)
        if name == "publish":
            self.sockets[name].subscribe("attention")
        self.sockets[name].connect(self.endpoints[name])
        self.counts[name] = itertools.count(), time.monotonic()

    def predicts_with_gaze(self):
        """Paces to and fro before a junction until a new frame gets a prediction that gaze informed."""
        first = next(self.tags)

        def step():
            (count, started), now = self.counts["game"], time.monotonic()
            seq = next(count)
            send(self.sockets["game"], "frame", frame(seq, [4 + seq % 2, 6], t=now - started, tag=next(self.tags)))
            x, y = pixel(5, 6)
            send(self.sockets["gaze"], "gaze", {"t": now - self.counts["gaze"][1], "x": x, "y": y})
            while self.sockets["publish"].poll(0):
                attention = receive(self.sockets["publish"])[1]
                if attention["tag"] > first and attention["gaze_ok"]:
                    return attention
            return None

        return until(step)


def test_everything_can_restart_in_any_order(serve, tmp_path):
    endpoints = {name: f"ipc://{tmp_path}/{name}" for name in ("game", "gaze", "publish", "control")}
    daemon = serve(endpoints=endpoints)
    peers, names = Peers(daemon), ("game", "gaze", "publish", "daemon")
    runs = {peers.predicts_with_gaze()["run"]}
    # Each pair restarts in both orders, and then all four at once.
    for order in [*itertools.permutations(names, 2), names]:
        for name in order:
            if name == "daemon":
                daemon.close()
                daemon = serve(endpoints=endpoints)
            else:
                peers.restart(name)
        runs.add(peers.predicts_with_gaze()["run"])
    peers.context.destroy(0)
    assert len(runs) == 8


def test_a_killed_daemon_can_take_its_tcp_ports_again(serve):
    daemon = serve()
    peers = Peers(daemon)
    before = peers.predicts_with_gaze()
    peers.restart("game")
    peers.restart("publish")
    until(lambda: (status := daemon.ask("status"))["disconnects"] and status["inputs"]["game"]["disconnects"])
    daemon.close()
    serve(endpoints=daemon.endpoints)
    assert peers.predicts_with_gaze()["run"] != before["run"]
    peers.context.destroy(0)


def claim_a_gigabyte(connection):
    """Greets the daemon as a ZeroMQ publisher, sends the header of a huge frame, and waits to be hung up on."""
    greeting = b"\xff" + bytes(8) + b"\x7f\x03\x00" + b"NULL".ljust(52, b"\0")
    ready = b"\x05READY\x0bSocket-Type\0\0\0\x03PUB"
    with connection:
        connection.settimeout(PATIENCE_S)
        connection.sendall(greeting + bytes([4, len(ready)]) + ready)
        heard = b""
        while b"READY" not in heard:
            heard += connection.recv(4096)
        connection.sendall(b"\x02" + (1 << 30).to_bytes(8, "big"))
        while connection.recv(4096):
            pass


def test_a_deaf_subscriber_and_bad_messages_cost_no_memory_and_few_log_lines(serve):
    daemon, rng = serve(), random.Random(0)
    rig = Rig(daemon, topics=())
    deaf = daemon.connect(zmq.SUB, "publish", rcvhwm=1, rcvbuf=4096)
    deaf.subscribe("")
    receive(deaf)
    seqs, good = itertools.count(), b"frame " + msgpack.packb(approach()[0])

    def abuse():
        for seq in itertools.islice(seqs, 3000):
            rig.send_raw("game", b"frame " + msgpack.packb(frame(seq, [4 + seq % 2, 6])))
        for _ in range(5000):
            rig.send_raw("game", rng.choice([good[: rng.randrange(len(good))], b"frame " + rng.randbytes(200)]))
        rig.catch_up()
        host, port = daemon.endpoints["game"].removeprefix("tcp://").split(":")
        claim_a_gigabyte(socket.create_connection((host, int(port))))
        return memory_mb(daemon)

    # The first round fills the subscriber's bounded queue. Without a bound, the second would add over 12 MB.
    full = abuse()
    assert abuse() - full < 5
    status = daemon.ask("status")
    assert (status["predictions"]["published"], status["inputs"]["game"]["rejected"]) == (3000, 10_000)
    assert status["overflows"] >= 1
    until(lambda: daemon.ask("status")["inputs"]["game"]["disconnects"] == 2)
    assert len(daemon.log.read_text().splitlines()) < 20
    assert Rig(daemon).play(approach(trial=2, t=9999)).next("attention")["trial"] == 2


def test_a_connecting_socket_comes_back_after_a_peer_breaks_the_protocol(serve):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
        daemon = serve(endpoints={"game": f">{address}"})
        claim_a_gigabyte(listener.accept()[0])
    subscriber = daemon.subscriber("attention")
    with daemon.context.socket(zmq.XPUB) as game:
        game.bind(address)
        game.recv()
        for state in approach():
            send(game, "frame", state)
        until(lambda: receive(subscriber)[0] == "attention")


@pytest.mark.parametrize("transport", ["ipc", "tcp"])
@pytest.mark.parametrize(("crowded", "limit"), [("publish", 128), ("gaze", 64), ("control", 64)])
def test_peers_beyond_the_limit_on_open_files_are_turned_away(serve, tmp_path, transport, crowded, limit):
    (tmp_path / "rig.toml").write_text("[recording]\nfolder = '.'\n")
    daemon = serve(
        *("--config", tmp_path / "rig.toml"),
        endpoints={name: f"ipc://{tmp_path}/{name}" for name in SOCKETS if transport == "ipc"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)),
    )
    rig = Rig(daemon)
    daemon.ask("ping")
    kind = {"publish": zmq.SUB, "gaze": zmq.PUB, "control": zmq.DEALER}[crowded]
    crowd = [daemon.connect(kind, crowded) for _ in range(limit + 20)]
    until(lambda: daemon.ask("status")["refused_peers"] >= 20)
    assert daemon.ask("record", action="start")["ok"]
    assert rig.play(approach()).next("attention")
    # The other sockets keep places of their own, and the crowded one takes peers again once there is room.
    daemon.publisher("game")
    for peer in crowd:
        peer.close()
    if crowded == "control":
        # Only for the ping: an immediate socket may drop an unread reply when its peer leaves, as after `shutdown`.
        first, daemon.control = daemon.control, daemon.connect(zmq.REQ, "control", immediate=True)
        assert daemon.ask("ping")["ok"]
        daemon.control = first
    else:
        assert daemon.publisher("gaze") if crowded == "gaze" else daemon.subscriber()
    until(lambda: "too many peers" in daemon.log.read_text())
    stop(daemon)


def test_binding_an_ipc_path_deletes_nothing_but_a_dead_socket(serve, tmp_path):
    (tmp_path / "log.csv").write_text(lab_log(frames(3)))
    (tmp_path / "link").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe")
    private = {name: f"ipc://{tmp_path}/{name}" for name in SOCKETS}

    def flags(game):
        return [f"--{name}={endpoint}" for name, endpoint in (private | {"game": game}).items()]

    for name in ("log.csv", "link", "pipe"):
        endpoint = f"ipc://{tmp_path}/{name}"
        assert "is not a socket" in refusal("serve", *flags(endpoint))
        assert "is not a socket" in refusal("serve", "--check", *flags(endpoint))
        assert "is not a socket" in refusal("send", tmp_path / "log.csv", *flags(f">{endpoint}"))
        assert os.path.lexists(tmp_path / name)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as other:
        other.bind(str(tmp_path / "game"))
        assert "already in use" in refusal("serve", *flags(private["game"]))
    daemon = serve(endpoints=private)
    (tmp_path / "game").unlink()
    (tmp_path / "game").write_text("notes")
    stop(daemon)
    assert (tmp_path / "game").read_text() == "notes"


def pacing(start, count):
    """Frames at 60 Hz, of which every other one gets a prediction."""
    return [frame(seq, [4 + seq % 2, 6], t=seq / 60) for seq in range(start, start + count)]


def test_predictions_from_a_stall_are_stale(serve):
    daemon = serve()
    rig = Rig(daemon).play(pacing(0, 4))
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitpid(daemon.process.pid, os.WUNTRACED)
    for state in pacing(4, 20):
        rig.send_raw("game", b"frame " + msgpack.packb(state))
    # The stall itself: even its last frame is then well past its time.
    time.sleep(0.8)
    daemon.process.send_signal(signal.SIGCONT)
    rig.catch_up()
    # A frame from far ahead cannot be late, however slow this test is.
    rig.play(pacing(60_000, 2))
    stale = {attention["frame_seq"]: attention["stale"] for attention in rig.finish()}
    assert all(stale[seq] for seq in range(5, 24, 2)) and not stale[60_001]
    assert daemon.ask("status")["predictions"]["stale"] == sum(stale.values())


def test_predictions_from_what_queued_while_it_was_down_are_stale(serve, tmp_path):
    endpoints = {"game": f"ipc://{tmp_path}/game"}
    daemon = serve(endpoints=endpoints)
    with zmq.Context() as context, context.socket(zmq.XPUB) as game:
        game.linger, game.rcvtimeo = 0, PATIENCE_S * 1000
        game.connect(endpoints["game"])
        game.recv()
        daemon.close()
        for state in pacing(0, 200):
            send(game, "frame", state)
        daemon = serve(endpoints=endpoints)
        until(lambda: daemon.ask("ping")["taken"]["game"] > 150)
        daemon.ask("finish")
    predictions = daemon.ask("status")["predictions"]
    assert predictions["stale"] > predictions["published"] / 2 > 20


@pytest.mark.parametrize("ahead", [-500.0, 500.0])
def test_a_jump_of_the_trackers_clock_is_followed_from_the_next_sync(serve, ahead):
    rig = Rig(serve())
    for trial, offset in enumerate([1000.0, 1000.0 + ahead]):
        t = 10.0 * trial
        rig.send("sync", {"game_t": t, "tracker_t": t + offset})
        rig.play(approach(trial, t)).send("gaze", gaze(t, t + 1, lambda _: pixel(6, 6), rate=500, ahead=offset))
        outcome = rig.next("outcome")
        assert outcome["gaze_valid_s"] == pytest.approx(0.8, abs=0.01) and outcome["looking"]["pacman"] == 1

"""`gazecast-lsl`: gaze in from a tracker's Lab Streaming Layer stream, and markers out."""

import argparse
import logging
import os
import signal
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import fields
from typing import Any

import zmq

from . import messages
from .client import DEFAULT_CONTROL, Client
from .control import DaemonUnavailable, GazecastError
from .health import log
from .lsl_channels import ORIGINS, Choices
from .lsl_clock import WAYS, GameClock, Pair
from .lsl_gaze import GazeIn
from .lsl_markers import SUBSCRIPTIONS, MarkersOut
from .lsl_streams import Floats, Follower, MarkerOutlets, StreamRefused, Taker, load_pylsl
from .sockets import drain, locate, subscribe

POLL_MS = 100
START_S = 60.0
#: Once running, a daemon that has gone again must not hold up the bridge.
COMMAND_S = 2.0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gazecast-lsl", description="Forwards a tracker's LSL stream to gazecast, and publishes LSL markers."
    )
    add = parser.add_argument
    add("--control", metavar="ENDPOINT", help="the daemon's control socket")
    add("--name", default="gazecast", help="how the names of this rig's streams start (default: %(default)s)")
    add("--game-clock", choices=WAYS, default="rig", help="default: the rig's clock stream if any, else arrival")
    add("--markers-only", action="store_true", help="read no gaze, as when it comes from an EyeLink bridge")

    add = parser.add_argument_group("the gaze stream (by default, the one of type Gaze)").add_argument
    add("--stream", metavar="NAME", help="its name")
    add("--type", help="its type")
    add("--source-id", metavar="ID", help="its source id")
    add("--dejitter", action="store_true", help="smooth the stamps of a stream that has a steady rate")

    add = parser.add_argument_group("its channels (labels, or numbers from 0; two give the eyes' mean)").add_argument
    for role in ("x", "y", "confidence", "pupil"):
        add(f"--{role}", nargs="+", default=(), metavar="CHANNEL")
    add("--eye", choices=["left", "right", "both"], default="both", help="by its description (default: %(default)s)")
    add("--units", choices=["pixels", "normalised"], help="default: as its description says")
    add("--origin", choices=ORIGINS, help="y runs down from the top left, and else up (default for pixels: top-left)")
    add("--min-confidence", type=float, default=Choices.min_confidence, help="less is lost (default: %(default)s)")
    add("--lost", type=float, metavar="VALUE", help="what both x and y read when gaze is lost, besides NaN")
    return parser


def _follow_clock(name: str, clock: GameClock) -> Follower:
    def take(rows: Floats, stamps_s: Floats, correction_s: float) -> None:
        clock.take_pair(Pair(float(rows[-1, 0]), float(stamps_s[-1]) + correction_s))

    def begin(info: Any) -> Taker:
        if (info.channel_count(), info.channel_format()) != (1, load_pylsl().cf_double64):
            raise StreamRefused(f"the LSL stream {info.name()!r} must have one channel of double64: the game's time")
        return take

    follower = Follower({"name": f"{name}-clock"}, begin, is_needed=False)
    follower.on_lost = clock.lose_rig
    return follower


def _follow_gaze(args: argparse.Namespace, gaze: GazeIn) -> Follower:
    given = {"name": args.stream, "type": args.type, "source_id": args.source_id}
    wanted = {key: value for key, value in given.items() if value is not None}
    return Follower(wanted or {"type": "Gaze"}, gaze.begin, is_needed=True, dejitter=args.dejitter)


def _subscribe(context: zmq.Context[zmq.Socket[bytes]], endpoint: str) -> zmq.Socket[bytes]:
    """The client keeps only the newest prediction, and each needs a marker."""
    socket = context.socket(zmq.SUB)
    socket.rcvhwm = 0
    for prefix in SUBSCRIPTIONS:
        socket.subscribe(prefix)
    subscribe(socket, endpoint, "status", time.monotonic() + START_S)
    # `status` was subscribed to last, so a message shows that all are in place.
    if not socket.poll(int(1000 * START_S)):
        raise DaemonUnavailable(f"nothing comes from the daemon's publish socket at {endpoint}")
    return socket


def _bridge(args: argparse.Namespace, stack: ExitStack) -> None:
    lsl_clock = load_pylsl().local_clock
    control = args.control or os.environ.get("GAZECAST_CONTROL") or DEFAULT_CONTROL
    unused: dict[Any, None] = dict.fromkeys(["game", "publish", *(["gaze"] if args.markers_only else [])])
    client = stack.enter_context(Client(control, timeout=START_S, endpoints=unused))
    described = client.describe()
    described_run = client.run
    context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
    stack.callback(context.destroy, 0)
    published = _subscribe(context, locate("publish", described["config"]["sockets"]["publish"], control))

    clock = GameClock(args.game_clock, lsl_clock)
    markers = MarkersOut(MarkerOutlets(f"{args.name}-markers"), MarkerOutlets(f"{args.name}-events"), clock)
    stack.callback(lambda: log.info("markers sent: %s", dict(markers.counts)))
    followers = [_follow_clock(args.name, clock)] if args.game_clock == "rig" else []
    gaze = None
    if not args.markers_only:
        sender = client.gaze_sender()
        stack.callback(sender.close)
        choices = Choices(**{field.name: getattr(args, field.name) for field in fields(Choices)})
        gaze = GazeIn(sender, choices, clock, described["geometry"]["size_px"])
        followers.append(_follow_gaze(args, gaze))
    for follower in followers:
        follower.start()
        stack.callback(follower.join)
    for follower in followers:
        stack.callback(follower.stop)
    client.timeout = COMMAND_S
    log.info("publishing %s-markers", args.name)

    while True:
        published.poll(POLL_MS)
        parts = [message.partition(b" ") for message in drain(published)]
        arrival_s = lsl_clock()
        news = [(topic.decode(), messages.unpack(packed)) for topic, _, packed in parts]
        markers.mark(news, arrival_s)
        # A look lets the client report the daemon's warnings and restarts.
        client.latest()
        newest_run = news[-1][1]["run"] if news else described_run
        if gaze and newest_run != described_run:
            with suppress(DaemonUnavailable):
                gaze.size_px = client.describe()["geometry"]["size_px"]
                described_run = newest_run
        for follower in followers:
            if follower.failure:
                raise follower.failure


def main() -> None:
    args = _parser().parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    # A service manager stops it with SIGTERM, which must close the streams as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with ExitStack() as stack:
            _bridge(args, stack)
    except GazecastError as error:
        sys.exit(f"gazecast-lsl: {error}")
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()

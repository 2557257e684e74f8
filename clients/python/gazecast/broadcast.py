"""`gazecast-eyelink`: listens in on a task's EyeLink session, and forwards its gaze."""

import argparse
import logging
import signal
import sys
import time
from typing import Any

from .client import Client
from .control import GazecastError
from .eyelink import Eye, EyeLinkBridge
from .health import log
from .pump import SHORT_PAUSE_S
from .reminder import Reminder

#: The flags of `dataSwitch` for samples and events over the link.
LINK_SAMPLES = 4
LINK_EVENTS = 8
#: The tracker's flags for having a primary connection, and for broadcasting it.
LINK_CONNECTED = 0x10
LINK_BROADCAST = 0x20
RETRY_S = 0.5
ANSWER_S = 0.5
ANSWER_POLL_S = 0.005
NO_ANSWER = "the tracker does not answer: check its address, the cable, and that its host program is running"


def listen(tracker: Any, client: Client, eye: Eye) -> None:
    """Joins each session that a task opens with the tracker, for ever."""
    while True:
        _join(tracker)
        log.info("listening to the task's session")
        bridge = EyeLinkBridge(tracker, client, eye=eye)
        forwarded = 0
        while tracker.isConnected():
            forwarded += bridge.forward()
            time.sleep(SHORT_PAUSE_S)
        forwarded += bridge.forward()
        log.info("the session has closed: %d samples, %d overflows of the link's queue", forwarded, bridge.overflows)


def _join(tracker: Any) -> None:
    """Waits for a task's session, and says why whenever the reason changes."""
    told_reason = None
    silence = Reminder()
    while True:
        flags = _ask_link_flags(tracker)
        if flags is None:
            silence.warn(NO_ANSWER)
            told_reason = None
        else:
            has_task = flags & (LINK_CONNECTED | LINK_BROADCAST)
            reason = _open_broadcast(tracker) if has_task else "it answers, and has no task"
            if reason is None:
                break
            if reason != told_reason:
                log.info("waiting for a task to connect to the tracker (%s)", reason)
                told_reason = reason
        time.sleep(RETRY_S)
    tracker.resetData()
    tracker.dataSwitch(LINK_SAMPLES | LINK_EVENTS)


def _ask_link_flags(tracker: Any) -> int | None:
    """The tracker's answer to a request for its time also brings its flags. That needs no connection."""
    tracker.requestTime()
    deadline = time.monotonic() + ANSWER_S
    while not tracker.readTime():
        if time.monotonic() > deadline:
            return None
        time.sleep(ANSWER_POLL_S)
    return int(tracker.getTrackerInfo().getLinkFlags())


def _open_broadcast(tracker: Any) -> str | None:
    """Returns why it failed, if it did."""
    try:
        # `open`, or `pylink.EyeLink(address)`, would close the task's own connection.
        tracker.broadcastOpen()
    except RuntimeError as error:
        return str(error)
    return None if tracker.isConnected() else "no session is open"


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="gazecast-eyelink", description="Forwards an EyeLink's gaze to gazecast, beside the task's own connection."
    )
    parser.add_argument("tracker", help="the address of the EyeLink's host computer")
    parser.add_argument("--control", metavar="ENDPOINT", help="the daemon's control socket")
    parser.add_argument("--eye", choices=["left", "right", "both"], default="both", help="default: %(default)s")
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    try:
        from pylink import EyeLinkListener
    except ImportError as error:
        sys.exit(
            f"gazecast-eyelink: cannot load SR Research's pylink ({error}). Install sr-research-pylink, or "
            "their EyeLink Developers Kit; the PyPI package named pylink is something else."
        )
    # A service manager stops it with SIGTERM, which must close the link as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        tracker = EyeLinkListener()
        # After a failure the library would go on to its default address, which may be another rig's tracker.
        if tracker.setAddress(args.tracker) != 0:
            raise GazecastError(f"{args.tracker!r} is not an IP address: give four numbers, with dots between")
        try:
            with Client(args.control, timeout=60, endpoints={"game": None}) as client:
                listen(tracker, client, args.eye)
        finally:
            tracker.close()
    except (GazecastError, RuntimeError) as error:
        sys.exit(f"gazecast-eyelink: {error}")
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()

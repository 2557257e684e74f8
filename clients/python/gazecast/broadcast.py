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

#: The flags of `dataSwitch` for samples and events over the link.
LINK_SAMPLES = 4
LINK_EVENTS = 8
RETRY_S = 0.5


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
    while True:
        try:
            # `open`, or `pylink.EyeLink(address)`, would close the task's own connection.
            tracker.broadcastOpen()
            if tracker.isConnected():
                break
            raise RuntimeError("no session is open")
        except RuntimeError as error:
            reason = str(error)
            if reason != told_reason:
                log.info("waiting for a task to connect to the tracker (%s)", reason)
                told_reason = reason
            time.sleep(RETRY_S)
    tracker.resetData()
    tracker.dataSwitch(LINK_SAMPLES | LINK_EVENTS)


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
            f"gazecast-eyelink: cannot load SR Research's pylink ({error}). Install it with their EyeLink "
            "Developers Kit; the PyPI package named pylink is something else."
        )
    # A service manager stops it with SIGTERM, which must close the link as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Client(args.control, timeout=60, endpoints={"game": None}) as client:
            tracker = EyeLinkListener()
            tracker.setAddress(args.tracker)
            try:
                listen(tracker, client, args.eye)
            finally:
                tracker.close()
    except (GazecastError, RuntimeError) as error:
        sys.exit(f"gazecast-eyelink: {error}")
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()

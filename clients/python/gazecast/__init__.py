"""The client of the gazecast daemon: frames and gaze out, predictions in."""

from .client import Client
from .control import CommandRefused, DaemonUnavailable, GazecastError
from .eyelink import EyeLinkBridge
from .messages import DIRECTIONS, Attention, Belief, Drift, Focus, Fruit, Ghost, Outcome, Status
from .recording import Recording, load_recording

__all__ = [
    "DIRECTIONS",
    "Attention",
    "Belief",
    "Client",
    "CommandRefused",
    "DaemonUnavailable",
    "Drift",
    "EyeLinkBridge",
    "Focus",
    "Fruit",
    "GazecastError",
    "Ghost",
    "Outcome",
    "Recording",
    "Status",
    "load_recording",
]

"""The client of the gazecast daemon: frames and gaze out, predictions in."""

from .client import Client
from .control import CommandRefused, DaemonUnavailable, GazecastError
from .eyelink import EyeLinkBridge
from .gaze_sender import GazeSender
from .lsl_rig import LslRig
from .messages import DIRECTIONS, Attention, Belief, Drift, Focus, Fruit, Ghost, Outcome, Player, Status, Turns
from .outlook import Ahead, Now, Outlook
from .recording import Recording, load_recording
from .saccade import Saccade
from .scenes import Object
from .trigger import Trigger

__all__ = [
    "DIRECTIONS",
    "Ahead",
    "Attention",
    "Belief",
    "Client",
    "CommandRefused",
    "DaemonUnavailable",
    "Drift",
    "EyeLinkBridge",
    "Focus",
    "Fruit",
    "GazeSender",
    "GazecastError",
    "Ghost",
    "LslRig",
    "Now",
    "Object",
    "Outcome",
    "Outlook",
    "Player",
    "Recording",
    "Saccade",
    "Status",
    "Trigger",
    "Turns",
    "load_recording",
]

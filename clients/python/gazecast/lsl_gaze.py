"""From a tracker's LSL stream to `gaze` messages."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .gaze_sender import GazeSender
from .health import log
from .lsl_channels import Choices, Layout, read_channels
from .lsl_clock import GameClock
from .lsl_streams import Floats, Taker, load_pylsl
from .reminder import Reminder

#: A step in the offset between clocks would look like a change in the eye's speed, so it is spread out, in s per s.
MOST_SLEW = 5e-4
#: A greater step is a clock that has moved, and is followed at once.
STEP_S = 0.005
#: A sample that is stamped further than this from its arrival is probably not stamped by LSL's clock.
FOREIGN_STAMP_S = 1.0


class Slew:
    """Adds an offset to stamps, and follows its small changes gradually."""

    def __init__(self) -> None:
        self._offset_s: float | None = None
        self._last_stamp_s = 0.0

    def shift(self, stamps_s: Floats, target_s: float) -> Floats:
        if self._offset_s is None or abs(target_s - self._offset_s) > STEP_S:
            self._offset_s = target_s
        reach_s = MOST_SLEW * np.abs(stamps_s - self._last_stamp_s)
        offsets_s = self._offset_s + np.clip(target_s - self._offset_s, -reach_s, reach_s)
        self._offset_s = float(offsets_s[-1])
        self._last_stamp_s = float(stamps_s[-1])
        shifted_s: Floats = stamps_s + offsets_s
        return shifted_s


class GazeIn:
    def __init__(self, sender: GazeSender, choices: Choices, clock: GameClock, size_px: Sequence[float]) -> None:
        #: The screen's size in the daemon's config, which a restart may change.
        self.size_px = size_px
        self._sender = sender
        self._choices = choices
        self._clock = clock
        self._lsl_clock = load_pylsl().local_clock
        self._foreign_stamps = Reminder()

    def begin(self, info: Any) -> Taker:
        layout = Layout(read_channels(info.as_xml(), info.channel_count()), self._choices)
        log.info("gaze: %s, on a screen of %g × %g", layout, *self.size_px)
        slew = Slew()

        def take(rows: Floats, stamps_s: Floats, correction_s: float) -> None:
            x_px, y_px, pupil = layout.gaze(rows, self.size_px)
            relation = self._clock.exact()
            if relation:
                # game time = stamp + correction − offset
                game_t = slew.shift(stamps_s, correction_s - relation.offset_s)
                self._sender.send_gaze(game_t, x_px, y_px, pupil, clock="game")
            else:
                # The daemon ties the clocks, by arrivals or by the rig's own `sync` pairs.
                self._sender.send_gaze(slew.shift(stamps_s, correction_s), x_px, y_px, pupil)
            age_s = self._lsl_clock() - (stamps_s[-1] + correction_s)
            if relation and abs(age_s) > FOREIGN_STAMP_S:
                self._foreign_stamps.warn(
                    f"gaze arrives {age_s:+.1f} s from its stamps. If the tracker's program does not stamp it "
                    "by LSL's clock, use --game-clock arrival"
                )

        return take

"""The trigger that `gazecast eval` tabulates, so that its hits and false alarms are the rig's."""

from .messages import Label
from .outlook import Outlook, as_text


class Trigger:
    """Fires when the chance of a look at `kind`, `s` seconds ahead, rises to `threshold` while gaze is elsewhere.

    It fires once for each rise, and not on every frame that is over the threshold. Show it every outlook.
    """

    def __init__(self, s: float, *, kind: str, threshold: float) -> None:
        if not 0 < threshold <= 1:
            raise ValueError(f"threshold is a chance, over 0 and up to 1, not {threshold}")
        self.s = s
        self.kind = as_text(kind)
        self.threshold = threshold
        #: The run and the trial of the last outlook, if its chance had reached the threshold.
        self._reached_in: tuple[str, Label] | None = None

    def fires(self, outlook: Outlook | None) -> bool:
        """None, for no current outlook, changes nothing."""
        if outlook is None:
            return False
        trial = (outlook.run, outlook.trial)
        # A trial starts from a chance of 0.
        was_under = self._reached_in != trial
        is_under = outlook.chance(self.s, kind=self.kind) < self.threshold
        self._reached_in = None if is_under else trial
        return was_under and not is_under and outlook.now.kind != self.kind

"""What the readers of a recording share."""

from typing import NamedTuple

FORMAT = "1"
#: An EyeLink's mark for a value that it does not have. Gaze is recorded as it came, marks and all.
MISSING = -32768
#: In bytes. No record is longer, but for chunks and attachments, so a damaged length cannot exhaust memory.
LONGEST_RECORD = 64 << 20


class Place(NamedTuple):
    """Where a message belongs in its table. Other tools may have put the file in another order."""

    #: When the daemon took it.
    log_time_ns: int
    #: Its number in its topic.
    sequence: int

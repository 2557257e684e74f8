"""Finds a recording's facts and messages among its MCAP records, and says what is wrong with the file."""

import mmap
import os
from collections import Counter
from collections.abc import Container, Iterator

from .control import GazecastError
from .mcap_file import CHANNEL, MAGIC, MESSAGE, MESSAGE_HEAD, METADATA, Scan, is_our_metadata, read_channel, texts
from .recording_format import FORMAT, Place

#: In a metadata record, the facts follow the name's length, the name, and their own length.
FACTS_START = 4 + len("gazecast") + 4


def _contents(path: str) -> bytes | mmap.mmap:
    with open(path, "rb") as file:
        # A pipe and an empty file cannot be mapped.
        if os.fstat(file.fileno()).st_size == 0:
            return file.read()
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


class Source:
    """Goes through the file twice, since other tools may put its metadata and channels last."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.facts: dict[str, str] = {}
        #: How many records made no sense. Whoever decodes the messages adds to it.
        self.undecoded = 0
        # By channel: its topic, how many messages it has, and their highest sequence number.
        self._topics: dict[int, str] = {}
        self._counts: Counter[int] = Counter()
        self._highest: Counter[int] = Counter()

        self._scan = Scan(_contents(path))
        self._scan.has_wrong_checksum = self._scan.data[: len(MAGIC)] != MAGIC
        for opcode, body in self._scan.records():
            try:
                self._survey(opcode, body)
            except ValueError:
                self.undecoded += 1
        self.is_cut = not self._scan.has_footer

        has_lost_facts = self.faults() and "state" in self._topics.values()
        if not self.facts and not has_lost_facts:
            raise GazecastError(f"{path} is not a gazecast recording")

    def _survey(self, opcode: int, body: bytes) -> None:
        if opcode == MESSAGE and len(body) >= MESSAGE_HEAD.size:
            channel, sequence, _, _ = MESSAGE_HEAD.unpack_from(body)
            self._counts[channel] += 1
            self._highest[channel] = max(self._highest[channel], sequence)
        elif opcode == CHANNEL:
            channel, topic, encoding = read_channel(body)
            # A topic in another encoding was added by another tool, whatever its name.
            self._topics[channel] = topic if encoding == "msgpack" else f"{topic} ({encoding})"
        elif opcode == METADATA and is_our_metadata(body):
            keys_and_values = texts(body, FACTS_START)
            keys = keys_and_values[::2]
            values = keys_and_values[1::2]
            self._take_facts(dict(zip(keys, values, strict=True)))

    def _take_facts(self, facts: dict[str, str]) -> None:
        if facts.get("format") != FORMAT:
            raise GazecastError(f"{self.path} has format {facts.get('format')}, and this client reads {FORMAT}")
        if self.facts and self.facts != facts:
            raise GazecastError(f"{self.path} holds several recordings merged into one; load them one by one")
        self.facts = facts

    def messages(self, topics: Container[str]) -> Iterator[tuple[str, Place, float, bytes]]:
        """Each message's topic, place, arrival in seconds and body, in the order of the file."""
        for opcode, body in Scan(self._scan.data).records():
            if opcode != MESSAGE or len(body) < MESSAGE_HEAD.size:
                continue
            channel, sequence, log_time_ns, arrival_ns = MESSAGE_HEAD.unpack_from(body)
            topic = self._topics.get(channel, "")
            if topic in topics:
                yield topic, Place(log_time_ns, sequence), arrival_ns / 1e9, body[MESSAGE_HEAD.size :]

    def faults(self) -> list[str]:
        faults = []
        skips = self._scan.skips
        if skips:
            faults.append(f"{len(skips)} unreadable part(s) were skipped, the first at byte {skips[0]}")
        # The daemon numbers each topic's records from 1. Some tools number all of them as one series.
        highest_of_all = max(self._highest.values(), default=0)
        is_renumbered = abs(highest_of_all - self._counts.total()) <= 1
        for channel, count in self._counts.items():
            missing = self._highest[channel] - count
            if channel not in self._topics:
                faults.append(f"{count} records have lost their topic")
            elif missing > 0 and not is_renumbered:
                faults.append(f"{missing} {self._topics[channel]} records are missing")
        if self.undecoded:
            faults.append(f"{self.undecoded} records cannot be decoded")
        if self._scan.has_wrong_checksum:
            faults.append("a checksum fails, so a value that can still be read may be wrong")
        return faults

"""Walks an MCAP file's records: through chunks, and past damage, at which the `mcap` package stops.

A record is an opcode, a length of eight bytes, and a body. Nothing marks where one starts, so after damage the walk
looks for the next place at which a whole record makes sense. The daemon's own reader does the same.
"""

import mmap
import re
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import lz4.frame  # type: ignore[import-untyped]
import msgpack
import zstandard

from .recording_format import LONGEST_RECORD

MAGIC = b"\x89MCAP0\r\n"

# The opcodes. No record has 0.
NO_RECORD = 0
FOOTER = 2
CHANNEL = 4
MESSAGE = 5
CHUNK = 6
ATTACHMENT = 9
METADATA = 12
DATA_END = 15

#: The limit on chunks and attachments, in bytes.
LONGEST_OF_ALL = 1 << 40
#: A record's opcode and length.
HEAD = struct.Struct("<BQ")
#: A message's channel, sequence number, `log_time` and `publish_time`.
MESSAGE_HEAD = struct.Struct("<HIQQ")
#: A chunk's two times, its size unpacked, its checksum, and the length of its compression's name.
CHUNK_HEAD = struct.Struct("<QQQII")
FOOTER_BYTES = 20
#: How much of a record is looked at to tell what it is.
GLANCE_BYTES = 1024
#: The bytes with which a MessagePack map can start.
MAP_MARKERS = {*range(0x80, 0x90), 0xDE, 0xDF}
#: The opcode and length of a record from which the walk can go on.
POSSIBLE_HEAD = re.compile(rb"[\x02\x04\x05\x06\x0c](?=.{5}\0\0\0)", re.DOTALL)


def texts(body: bytes, start: int, count: int | None = None) -> list[str]:
    """`count` strings from `start`, each led by its length, or all up to the end. Raises ValueError if they are not."""
    found: list[str] = []

    def wants_more() -> bool:
        return start < len(body) if count is None else len(found) < count

    while wants_more():
        text_start = start + 4
        length = int.from_bytes(body[start:text_start], "little")
        end = text_start + length
        if end > len(body):
            raise ValueError("a string runs past the end of its record")
        found.append(body[text_start:end].decode())
        start = end
    return found


def read_channel(body: bytes) -> tuple[int, str, str]:
    """A channel record's number, topic and encoding. Its schema's number, in bytes 2 and 3, is of no use here."""
    number = int.from_bytes(body[:2], "little")
    topic, encoding = texts(body, start=4, count=2)
    return number, topic, encoding


def is_our_metadata(body: bytes) -> bool:
    return texts(body, start=0, count=1) == ["gazecast"]


class _Chunk(NamedTuple):
    #: Empty if it is not compressed.
    compression: bytes
    unpacked_bytes: int
    checksum: int
    # Where its records lie in the file.
    start: int
    end: int


class Scan:
    def __init__(self, data: bytes | mmap.mmap) -> None:
        self.data = data
        self.has_footer = False
        #: The bytes at which something could not be read.
        self.skips: list[int] = []
        #: Whether a checksum failed for bytes that were read all the same.
        self.has_wrong_checksum = False
        #: Whether the last chunk was compressed.
        self._is_compressed = False
        self._zstd = zstandard.ZstdDecompressor()

    def records(self) -> Iterator[tuple[int, bytes]]:
        """Each record's opcode and body, but for attachments."""
        data = self.data
        offset = len(MAGIC)
        while offset < len(data):
            opcode, length = self._head(offset)
            start = offset + HEAD.size
            end = start + length
            if opcode == CHUNK:
                offset, records = self._enter_chunk(offset)
                yield from self._records_in(records, offset)
            elif opcode == FOOTER and self._is_sure(offset):
                self.has_footer = True
                return
            elif opcode == NO_RECORD or end > len(data) or not self._ends_well(offset, end):
                offset = self._skip_damage(offset)
            else:
                if opcode == DATA_END:
                    checksum = int.from_bytes(data[start:end], "little")
                    self._verify(checksum, 0, offset)
                elif opcode != ATTACHMENT:
                    yield opcode, data[start:end]
                offset = end

    def _verify(self, checksum: int, start: int, end: int) -> None:
        """A checksum of 0 was left out."""
        if checksum != 0 and checksum != zlib.crc32(memoryview(self.data)[start:end]):
            self.has_wrong_checksum = True

    def _head(self, offset: int) -> tuple[int, int]:
        """The opcode and length at `offset`, or `NO_RECORD` and 0 if no record could have them."""
        if offset + HEAD.size > len(self.data):
            return NO_RECORD, 0
        opcode, length = HEAD.unpack_from(self.data, offset)
        longest = LONGEST_OF_ALL if opcode in (CHUNK, ATTACHMENT) else LONGEST_RECORD
        if opcode == NO_RECORD or length > longest:
            return NO_RECORD, 0
        return opcode, length

    def _ends_well(self, offset: int, end: int) -> bool:
        """Whether a record can be trusted, given what follows it. Damage after it may have begun inside it."""
        data = self.data
        next_opcode, _ = self._head(end)
        if end == len(data) or next_opcode != NO_RECORD:
            return True
        # A power cut leaves zeros.
        zeros_start_here = data[end] == 0 and data[end - 1] != 0
        only_next_length_is_damaged = NO_RECORD < data[end] <= DATA_END
        if not (zeros_start_here or only_next_length_is_damaged):
            return False
        is_at_cut = end + HEAD.size > len(data)
        return data[offset] != MESSAGE or is_at_cut or self._is_sure(offset)

    def _is_sure(self, offset: int) -> bool:
        """Whether a record starts at `offset` beyond reasonable doubt."""
        opcode, length = self._head(offset)
        start = offset + HEAD.size
        end = start + length
        if opcode == CHUNK:
            return self._chunk_at(offset) is not None
        if opcode == FOOTER:
            return length == FOOTER_BYTES and self.data[end : end + len(MAGIC)] == MAGIC
        if end > len(self.data):
            return False
        glance = self.data[start : min(end, start + GLANCE_BYTES)]
        try:
            if opcode == MESSAGE:
                return self._is_one_map(start + MESSAGE_HEAD.size, end)
            if opcode == CHANNEL:
                _, _, encoding = read_channel(glance)
                return encoding == "msgpack"
            return opcode == METADATA and is_our_metadata(glance)
        except (ValueError, msgpack.UnpackException):
            return False

    def _is_one_map(self, start: int, end: int) -> bool:
        """Whether a MessagePack map fills these bytes exactly, as the body of every message does."""
        if start >= end or self.data[start] not in MAP_MARKERS:
            return False
        unpacker = msgpack.Unpacker()
        unpacker.feed(self.data[start:end])
        unpacker.skip()
        return bool(unpacker.tell() == end - start)

    def _skip_damage(self, offset: int) -> int:
        """Where the next sure record is. If there is none, the file was cut here."""
        for match in POSSIBLE_HEAD.finditer(self.data, offset + 1):
            # Compression leaves some bytes as they were. They can look like a message, and lack a part of it.
            may_be_remnant = self._is_compressed and self.data[match.start()] == MESSAGE
            if not may_be_remnant and self._is_sure(match.start()):
                self.skips.append(offset)
                return match.start()
        return len(self.data)

    def _chunk_at(self, offset: int) -> _Chunk | None:
        """The chunk at `offset`, if its compression is known and its sizes agree."""
        body_start = offset + HEAD.size
        name_start = body_start + CHUNK_HEAD.size
        if name_start > len(self.data):
            return None
        _, record_length = HEAD.unpack_from(self.data, offset)
        _, _, unpacked_bytes, checksum, name_length = CHUNK_HEAD.unpack_from(self.data, body_start)
        # A damaged length must not copy half the file, and no known name is this long.
        compression = self.data[name_start : name_start + min(name_length, 8)]
        name_end = name_start + name_length
        start = name_end + 8
        stored_bytes = int.from_bytes(self.data[name_end:start], "little")
        end = start + stored_bytes

        is_plain = not compression and unpacked_bytes == stored_bytes
        is_known = is_plain or compression in (b"zstd", b"lz4")
        if not is_known or end != body_start + record_length:
            return None
        return _Chunk(compression, unpacked_bytes, checksum, start, end)

    def _enter_chunk(self, offset: int) -> tuple[int, bytes]:
        """Where to go on, and the records that were unpacked."""
        chunk = self._chunk_at(offset)
        if chunk is None:
            return self._skip_damage(offset), b""
        is_cut = chunk.end > len(self.data)
        self._is_compressed = bool(chunk.compression)
        if not chunk.compression:
            # Its records lie in the open, and are read like any others.
            if not is_cut:
                self._verify(chunk.checksum, chunk.start, chunk.end)
            return chunk.start, b""
        records = self._decompress(chunk)
        if len(records) == chunk.unpacked_bytes and chunk.checksum in (0, zlib.crc32(records)):
            return chunk.end, records
        # What a damaged chunk unpacks to can look right and be wrong. What comes before a cut is sound.
        next_offset = self._skip_damage(offset)
        is_only_cut = is_cut and next_offset == len(self.data)
        return next_offset, (records if is_only_cut else b"")

    def _decompress(self, chunk: _Chunk) -> bytes:
        """These decompressors take a stream, so they give the start of a chunk that was cut."""
        stored = self.data[chunk.start : chunk.end]
        try:
            if chunk.compression == b"zstd":
                return self._zstd.decompressobj().decompress(stored)
            records: bytes = lz4.frame.LZ4FrameDecompressor().decompress(stored)
            return records
        except (zstandard.ZstdError, RuntimeError):
            return b""

    def _records_in(self, records: bytes, chunk_end: int) -> Iterator[tuple[int, bytes]]:
        offset = 0
        while offset + HEAD.size <= len(records):
            opcode, length = HEAD.unpack_from(records, offset)
            end = offset + HEAD.size + length
            if opcode == NO_RECORD or end > len(records):
                break
            yield opcode, records[offset + HEAD.size : end]
            offset = end
        if offset < len(records) and chunk_end < len(self.data):
            self.skips.append(chunk_end)

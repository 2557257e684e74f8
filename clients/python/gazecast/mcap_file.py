"""Walks an MCAP file's records: through chunks, and past damage, at which the `mcap` package stops.

A record is an opcode, a length of eight bytes, and a body. Nothing marks where one starts, so after damage the walk
looks for the next place at which a whole record makes sense. The daemon's `src/files/recording/scan.rs` does the same.
"""

import mmap
import re
import struct
import zlib
from collections.abc import Iterator

import lz4.frame  # type: ignore[import-untyped]
import msgpack
import zstandard

MAGIC = b"\x89MCAP0\r\n"
HEADER, FOOTER, CHANNEL, MESSAGE, CHUNK, ATTACHMENT, METADATA, DATA_END = 1, 2, 4, 5, 6, 9, 12, 15
#: No record is longer, but for chunks and attachments, so a damaged length cannot exhaust memory.
LONGEST_RECORD = 64 << 20
LONGEST_OF_ALL = 1 << 40
HEAD = struct.Struct("<BQ")
#: A message's channel, sequence number, `log_time` and `publish_time`.
MESSAGE_HEAD = struct.Struct("<HIQQ")
#: A chunk's two times, its size unpacked, its checksum, and the length of its compression's name.
CHUNK_HEAD = struct.Struct("<QQQII")
FOOTER_BYTES = 20
#: The opcode and length of a record from which the walk can go on.
POSSIBLE_HEAD = re.compile(rb"[\x02\x04\x05\x06\x0c](?=.{5}\0\0\0)", re.DOTALL)


def texts(body: bytes, start: int, count: int | None = None) -> list[str]:
    """`count` strings from `start`, each led by its length, or all up to the end. Raises ValueError if they are not."""
    found: list[str] = []
    while start < len(body) if count is None else len(found) < count:
        end = start + 4 + int.from_bytes(body[start : start + 4], "little")
        if end > len(body):
            raise ValueError("a string runs past the end of its record")
        found.append(body[start + 4 : end].decode())
        start = end
    return found


class Scan:
    def __init__(self, data: bytes | mmap.mmap) -> None:
        self.data = data
        self.has_footer = False
        #: The bytes at which something could not be read.
        self.skips: list[int] = []
        #: Whether a checksum failed for bytes that were read all the same.
        self.has_wrong_checksum = False

    def records(self) -> Iterator[tuple[int, bytes]]:
        """Each record's opcode and body, but for attachments."""
        data, offset = self.data, len(MAGIC)
        while offset < len(data):
            opcode, length = self._head(offset) or (0, 0)
            start = offset + HEAD.size
            end = start + length
            if opcode == CHUNK:
                offset, records = self._enter_chunk(offset)
                yield from self._records_in(records, offset)
            elif opcode == FOOTER and self._is_sure(offset):
                self.has_footer = True
                return
            elif opcode == 0 or end > len(data) or not self._ends_well(offset, end):
                offset = self._skip_damage(offset)
            else:
                if opcode == DATA_END:
                    self.has_wrong_checksum |= not self._matches(int.from_bytes(data[start:end], "little"), 0, offset)
                elif opcode != ATTACHMENT:
                    yield opcode, data[start:end]
                offset = end

    def _matches(self, crc: int, start: int, end: int) -> bool:
        """A checksum of 0 was left out."""
        return crc == 0 or crc == zlib.crc32(memoryview(self.data)[start:end])

    def _head(self, offset: int) -> tuple[int, int] | None:
        """The opcode and length at `offset`, if a record could have them."""
        if offset + HEAD.size > len(self.data):
            return None
        opcode, length = HEAD.unpack_from(self.data, offset)
        longest = LONGEST_OF_ALL if opcode in (CHUNK, ATTACHMENT) else LONGEST_RECORD
        return (opcode, length) if opcode and length <= longest else None

    def _ends_well(self, offset: int, end: int) -> bool:
        """Whether a record can be trusted, given what follows it. Damage after it may have begun inside it."""
        data = self.data
        if end == len(data) or self._head(end):
            return True
        # Zeros, as a power cut leaves them, that start only here; or an opcode with a damaged length.
        is_edge = data[end - 1] != 0 if data[end] == 0 else data[end] <= DATA_END
        is_at_cut = end + HEAD.size > len(data)
        return is_edge and (data[offset] != MESSAGE or is_at_cut or self._is_sure(offset))

    def _is_sure(self, offset: int) -> bool:
        """Whether a record starts at `offset` beyond reasonable doubt."""
        opcode, length = self._head(offset) or (0, 0)
        start = offset + HEAD.size
        end = start + length
        if opcode == CHUNK:
            return self._chunk_at(offset) is not None
        if opcode == FOOTER:
            return length == FOOTER_BYTES and self.data[end : end + len(MAGIC)] == MAGIC
        if end > len(self.data):
            return False
        first = self.data[start : min(end, start + 1024)]
        try:
            if opcode == MESSAGE and len(first) > MESSAGE_HEAD.size:
                marker = first[MESSAGE_HEAD.size]
                if not (0x80 <= marker <= 0x8F or marker in (0xDE, 0xDF)):
                    return False
                unpacker = msgpack.Unpacker()
                unpacker.feed(self.data[start + MESSAGE_HEAD.size : end])
                unpacker.skip()
                return bool(unpacker.tell() == length - MESSAGE_HEAD.size)
            if opcode == CHANNEL:
                return texts(first, 4, 2)[1] == "msgpack"
            return opcode == METADATA and texts(first, 0, 1) == ["gazecast"]
        except (ValueError, msgpack.UnpackException):
            return False

    def _skip_damage(self, offset: int) -> int:
        """Where the next sure record is. If there is none, the file was cut here."""
        for match in POSSIBLE_HEAD.finditer(self.data, offset + 1):
            if self._is_sure(match.start()):
                self.skips.append(offset)
                return match.start()
        return len(self.data)

    def _chunk_at(self, offset: int) -> tuple[bytes, int, int, int, int] | None:
        """A chunk's compression, size unpacked, checksum, and where its records start and end, if its sizes agree."""
        name_start = offset + HEAD.size + CHUNK_HEAD.size
        if name_start > len(self.data):
            return None
        _, _, size, crc, name_length = CHUNK_HEAD.unpack_from(self.data, offset + HEAD.size)
        compression = self.data[name_start : name_start + min(name_length, 8)]
        start = name_start + name_length + 8
        end = start + int.from_bytes(self.data[start - 8 : start], "little")
        is_known = compression in (b"zstd", b"lz4") or (not compression and size == end - start)
        agrees = end == offset + HEAD.size + HEAD.unpack_from(self.data, offset)[1]
        return (compression, size, crc, start, end) if is_known and agrees else None

    def _enter_chunk(self, offset: int) -> tuple[int, bytes]:
        """Where to go on, and the records that were unpacked."""
        chunk = self._chunk_at(offset)
        if chunk is None:
            return self._skip_damage(offset), b""
        compression, size, crc, start, end = chunk
        is_cut = end > len(self.data)
        if not compression:
            # Its records lie in the open, and are read like any others.
            self.has_wrong_checksum |= not is_cut and not self._matches(crc, start, end)
            return start, b""
        try:
            if compression == b"zstd":
                records = zstandard.ZstdDecompressor().decompressobj().decompress(self.data[start:end])
            else:
                records = lz4.frame.LZ4FrameDecompressor().decompress(self.data[start:end])
        except (zstandard.ZstdError, RuntimeError):
            records = b""
        if len(records) == size and crc in (0, zlib.crc32(records)):
            return end, records
        # What a damaged chunk unpacks to can look right and be wrong. What comes before a cut is sound.
        after = self._skip_damage(offset)
        return after, records if is_cut and after == len(self.data) else b""

    def _records_in(self, records: bytes, chunk_end: int) -> Iterator[tuple[int, bytes]]:
        offset = 0
        while offset + HEAD.size <= len(records):
            opcode, length = HEAD.unpack_from(records, offset)
            end = offset + HEAD.size + length
            if opcode == 0 or end > len(records):
                break
            yield opcode, records[offset + HEAD.size : end]
            offset = end
        if offset < len(records) and chunk_end < len(self.data):
            self.skips.append(chunk_end)

"""Opens the record batches of a fetch in place of aiokafka, so that no producer can stop a worker with one.

aiokafka inflates a batch whole, however large, and gives up on a partition at a header name that is not
UTF-8. Ordinary batches still go through its compiled parser; the others are read record by record.
"""

import gzip
import io
import struct
from collections.abc import Callable, Iterator
from compression import zstd
from typing import IO, Any, NamedTuple

import aiokafka.consumer.fetcher
import cramjam
import lz4.frame
from aiokafka.codec import snappy_decode
from aiokafka.record.default_records import DefaultRecordBase, DefaultRecordBatch
from aiokafka.record.memory_records import MemoryRecords
from aiokafka.record.util import decode_varint

from detector.stream.topics import MAX_RECORD_BYTES

KEPT_BYTES = 64 << 20
"""What is kept of one batch, and about what is opened of one partition at a time."""
INFLATED_BYTES = 1 << 30
"""How far a batch is followed, past records that are too large, to find the others."""
MOST_HEADERS = 1000
EXCERPT_BYTES = 100_000
_HEADER_BYTES = DefaultRecordBase.HEADER_STRUCT.size
_LENGTH, _MAGIC, _CODEC = 8, 16, DefaultRecordBase.ATTRIBUTES_OFFSET + 1
_AT_ONCE = {1: cramjam.gzip, 3: cramjam.lz4, 4: cramjam.zstd}
_STREAMS: dict[int, Callable[[Any], Any]] = {
    0: lambda file: file,
    1: gzip.open,
    2: lambda file: io.BytesIO(snappy_decode(file.read())),  # it cannot inflate more than 22 times
    3: lz4.frame.open,
    4: zstd.open,
}
_scratch = bytearray(MAX_RECORD_BYTES)


class Unread(bytes):
    """Stands for the value of a record that is past a limit."""

    why: str


class _Record(NamedTuple):
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]
    timestamp_type: int = 0
    checksum: None = None


class Batches:
    """What aiokafka's fetcher uses of `MemoryRecords`. Batches that it leaves unopened are fetched again."""

    def __init__(self, data: bytes) -> None:
        self.opened = 0
        self._data, self._start = data, 0

    def size_in_bytes(self) -> int:
        return len(self._data)

    def has_next(self) -> bool:
        length = self._data[self._start + _LENGTH : self._start + _LENGTH + 4]
        self._end = self._start + _LENGTH + 4 + int.from_bytes(length)
        return self._end <= len(self._data) and self.opened < KEPT_BYTES

    def next_batch(self) -> Any:
        data, self._start = self._data[self._start : self._end], self._end
        return _Batch(data, self) if data[_MAGIC] >= 2 else MemoryRecords(data).next_batch()


def guard_fetches() -> None:
    aiokafka.consumer.fetcher.MemoryRecords = Batches


class _Batch:
    def __init__(self, data: bytes, fetch: Batches) -> None:
        self._data, self._fetch = data, fetch
        self._plain = plain = DefaultRecordBatch(data)
        self.validate_crc, self.producer_id = plain.validate_crc, plain.producer_id
        self.base_offset, self.next_offset = plain.base_offset, plain.next_offset
        self.is_control_batch, self.is_transactional = plain.is_control_batch, plain.is_transactional

    def __next__(self) -> Any:
        """Called for the marker in a control batch."""
        return next(self._plain)

    def __iter__(self) -> Iterator[Any]:
        data, batch, codec = self._data, self._plain, self._plain.compression_type
        try:
            if codec in _AT_ONCE:
                size = _AT_ONCE[codec].decompress_into(data[_HEADER_BYTES:], _scratch)
                header = bytearray(data[:_HEADER_BYTES])
                header[_CODEC] -= codec
                struct.pack_into(">i", header, _LENGTH, _HEADER_BYTES + size - _LENGTH - 4)
                batch = DefaultRecordBatch(bytes(header) + memoryview(_scratch)[:size])
                self._fetch.opened += size
            records = list(batch)
        except cramjam.DecompressionError, UnicodeDecodeError:
            return self._one_by_one()
        for record in records:
            if len(record.headers) > MOST_HEADERS:
                return self._one_by_one()
        return iter(records)

    def _one_by_one(self) -> Iterator[_Record]:
        batch = self._plain
        stream = _STREAMS[batch.compression_type](io.BytesIO(self._data[_HEADER_BYTES:]))
        kept, offset = 0, batch.base_offset
        while length := _read_length(stream):
            self._fetch.opened += length
            if kept > KEPT_BYTES or stream.tell() + length > INFLATED_BYTES:
                why = f"the batch inflates too far, so offsets {offset} to {self.next_offset - 1} are unread"
                yield _Record(offset, batch.max_timestamp, None, _unread(self._data, why), [])
                return
            fits = length <= MAX_RECORD_BYTES
            body = stream.read(length if fits else EXCERPT_BYTES)
            stream.seek(length - len(body), io.SEEK_CUR)
            time_delta, at = decode_varint(body, 1)
            offset_delta, at = decode_varint(body, at)
            offset = batch.base_offset + offset_delta
            stamp = batch.max_timestamp if batch.timestamp_type else batch.first_timestamp + time_delta
            why = f"the record takes {length:,} bytes with its key and headers, or has too many headers"
            fields = _fields(body, at) if fits else None
            yield _Record(offset, stamp, *(fields or (None, _unread(body[at:EXCERPT_BYTES], why), [])))
            kept, offset = kept + len(body) + 200, offset + 1


def _unread(start: bytes, why: str) -> Unread:
    value = Unread(start)
    value.why = why
    return value


def _read_length(stream: IO[bytes]) -> int:
    varint = bytearray(stream.read(1))
    while varint and varint[-1] & 0x80:
        varint += stream.read(1) or b"\0"
    return int(decode_varint(varint, 0)[0]) if varint else 0


def _fields(body: bytes, at: int) -> tuple[bytes | None, bytes | None, list[tuple[str, bytes | None]]] | None:
    def field() -> bytes | None:
        nonlocal at
        length, start = decode_varint(body, at)
        at = start + max(length, 0)
        return None if length < 0 else body[start:at]

    key, value = field(), field()
    count, at = decode_varint(body, at)
    if count > MOST_HEADERS:
        return None
    return key, value, [((field() or b"").decode(errors="replace"), field()) for _ in range(count)]

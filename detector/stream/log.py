"""The records of the internal topic. Everything that can change an alert is one of them.

| Kind | Written by | Value |
|---|---|---|
| `rows` | describe | Described events and their sources: an Arrow IPC stream in an LZ4 frame |
| `mark` | describe | The time, in epoch milliseconds, up to which rows with the header `held` are due |
| `tick` | describe | The wall clock, in epoch milliseconds |
| `layout` | describe | Nothing: its header claims a new log for one partition count and hash key |
| `rules`, `model` | the partition's owner | One part of a `Bundle`, all parts in one transaction |
"""

import hashlib
import threading
import zlib
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, Self

import lz4.frame
import msgspec
import polars as pl

from detector.describe import DESCRIBE_VERSION, describe
from detector.errors import UserError
from detector.events.schema import EVENT_SCHEMA

FORMAT = b"1"
DESCRIBED_BY = b"%d" % DESCRIBE_VERSION
RECORD_BYTES = 900_000
SOURCE_COLUMNS = ("source", "source_offset", "source_time", "place")
BundleKind = Literal["rules", "model"]
_describing = threading.Lock()


class Entry(NamedTuple):
    value: bytes
    headers: list[tuple[str, bytes]]


class Layout(NamedTuple):
    """What has to stay the same for the life of a log."""

    partitions: int
    key_digest: str

    @classmethod
    def of(cls, partitions: int, hash_key: bytes) -> Self:
        return cls(partitions, hashlib.pbkdf2_hmac("sha256", hash_key, b"layout", 10_000, 8).hex())

    @classmethod
    def parse(cls, header: bytes) -> Self:
        return msgspec.json.decode(header, type=cls)

    def partition_of(self, site: str) -> int:
        return zlib.crc32(site.encode()) % self.partitions

    def require(self, other: Self) -> None:
        anew = "or start a new deployment under another `name`, with `warm_before` to rebuild its state"
        if other.partitions != self.partitions:
            raise UserError(
                f"the log was started with log.partitions={self.partitions}, not {other.partitions}, and a "
                f"site's state cannot move to another partition. Set it back, {anew}"
            )
        if other.key_digest != self.key_digest:
            raise UserError(
                "the log was started with another hash key, so addresses would no longer match those in the "
                f"state. Restore that key, {anew}"
            )


class Bundle(msgspec.Struct, frozen=True):
    """The files of a rule set or a model. No files stands for the shipped model."""

    kind: BundleKind
    files: dict[str, bytes]
    loaded_at: int
    """Epoch milliseconds. The later one wins, so that workers which briefly disagree do not take turns."""


def source_key(topic: str, topic_id: str, partition: int) -> int:
    """Names an input partition. A topic that is made again starts its offsets anew, and gets new keys."""
    digest = hashlib.blake2b(f"{topic}/{topic_id}/{partition}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def describe_rows(events: pl.DataFrame, origins: list[pl.Series]) -> pl.DataFrame:
    with _describing:  # both stages can come here, and the text caches are not shared safely
        return describe(events).hstack(origins)


def row_entries(rows: pl.DataFrame, layout: Layout, held: bool = False) -> Iterator[Entry]:
    """The rows in order, in records of about `RECORD_BYTES` at most."""
    count = -(-int(rows.estimated_size()) // RECORD_BYTES)
    pieces = [rows] if count <= 1 else rows.iter_slices(-(-rows.height // count))
    values = [value for piece in pieces for value in _pack_within_limit(piece)]
    for number, value in enumerate(values, 1):
        # A record that is not held frees all that are, so only the last may be one.
        holding = {"held": b""} if held or number < len(values) else {}
        yield _entry("rows", value, layout=msgspec.json.encode(layout), describe=DESCRIBED_BY, **holding)


def mark_entry(until: int) -> Entry:
    return _entry("mark", b"%d" % until)


def tick_entry(now_ms: int, layout: Layout) -> Entry:
    return _entry("tick", b"%d" % now_ms, layout=msgspec.json.encode(layout))


def layout_entry(layout: Layout) -> Entry:
    return _entry("layout", b"", layout=msgspec.json.encode(layout))


def bundle_entries(bundle: Bundle) -> Iterator[Entry]:
    packed = msgspec.msgpack.encode(bundle)
    for start in range(0, len(packed), RECORD_BYTES):
        span = b"%d/%d" % (start, len(packed))
        yield _entry(bundle.kind, packed[start : start + RECORD_BYTES], span=span)


def read_headers(record: Any) -> dict[str, bytes]:
    """The headers of a record of the log; none for a stray record that no worker wrote."""
    headers = dict(record.headers)
    if "detector.format" not in headers:
        return {}
    if headers["detector.format"] != FORMAT:
        raise UserError(
            f"offset {record.offset} of {record.topic} has a newer format than this version reads: upgrade "
            "the workers that observe before those that describe"
        )
    return headers


def read_rows(value: bytes, headers: dict[str, bytes]) -> pl.DataFrame:
    """Rows that another version described are described again, from their event columns."""
    rows = pl.read_ipc_stream(lz4.frame.decompress(value))
    if headers["describe"] == DESCRIBED_BY:
        return rows
    columns = [
        (pl.col(name) if name in rows else pl.lit(None)).cast(kind).alias(name)
        for name, kind in EVENT_SCHEMA.items()
    ]
    return describe_rows(rows.select(columns), [rows[name] for name in SOURCE_COLUMNS])


def pack_rows(rows: pl.DataFrame) -> bytes:
    # Not left to aiokafka, whose LZ4 setting would cost more than all the detection, and on the event loop.
    stream = rows.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest())
    return bytes(lz4.frame.compress(stream.getbuffer()))


def _pack_within_limit(rows: pl.DataFrame) -> Iterator[bytes]:
    if len(packed := pack_rows(rows)) > RECORD_BYTES and rows.height > 1:
        yield from _pack_within_limit(rows[: rows.height // 2])
        yield from _pack_within_limit(rows[rows.height // 2 :])
    else:
        yield packed


def _entry(kind: str, value: bytes, **headers: bytes) -> Entry:
    return Entry(value, [("detector.format", FORMAT), ("kind", kind.encode()), *headers.items()])

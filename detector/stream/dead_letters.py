"""Records that could not be read or judged, with the headers of Kafka Connect's dead letters."""

from typing import Any, NamedTuple

import polars as pl
from kafka import OffsetAndMetadata, TopicPartition

from detector.events.encode import encode_events
from detector.events.rejects import Reject
from detector.events.schema import EVENT_SCHEMA
from detector.stream import client
from detector.stream.batches import EXCERPT_BYTES, Unread
from detector.stream.settings import Settings
from detector.stream.topics import MAX_RECORD_BYTES, find_topics

PREFIX = "__connect.errors."
CUT_HEADER = f"{PREFIX}truncated"
RESENT_HEADER = f"{PREFIX}resent", b"true"
Headers = list[tuple[str, bytes]]


class Letter(NamedTuple):
    value: bytes | None
    key: bytes | None
    headers: Headers


def dead_letter(record: Any, reject: Reject, deployment: str) -> Letter:
    origin = {name: getattr(record, name) for name in ("topic", "partition", "offset", "timestamp")}
    step = {"stage": "VALUE_CONVERTER", "class.name": "detector.events.decode.Decoder"}
    added = _context(origin | step, reject, deployment)
    value, own = record.value, own_headers(record)
    if value is None and record.key is None:
        value = b""  # a producer needs one of the two
    size = (
        len(value or b"") + len(record.key or b"") + sum(len(n.encode()) + len(v or b"") + 10 for n, v in own)
    )
    if size > MAX_RECORD_BYTES - EXCERPT_BYTES:
        value = Unread((value or b"")[:EXCERPT_BYTES])
    if isinstance(value, Unread):
        return Letter(bytes(value), None, [*added, (CUT_HEADER, b"true")])
    return Letter(value, record.key, own + added)


def skipped_letter(event: pl.DataFrame, cause: str, place: Any, deployment: str) -> Letter:
    """For an event that the engine fails on. The observe stage has it only as the log does, hashed."""
    origin = {"topic": place.topic, "partition": place.partition}
    step = {"stage": "TASK_PUT", "class.name": "detector.engine.Engine"}
    added = _context(origin | step, Reject(0, "internal_error", cause), deployment)
    return Letter(encode_events(event.select(EVENT_SCHEMA.names()))[0], None, added)


def _context(where: dict[str, Any], reject: Reject, deployment: str) -> Headers:
    context = where | {
        "connector.name": deployment,
        "task.id": 0,
        "exception.class.name": reject.cause,
        "exception.message": reject.message,
    }
    return [(PREFIX + name, str(value).encode()) for name, value in context.items()]


def own_headers(record: Any) -> Headers:
    return [(name, value) for name, value in record.headers if not name.startswith(PREFIX)]


def context_of(record: Any) -> dict[str, str]:
    """What a dead letter says of its origin and cause, by header name without the prefix."""
    return {
        name.removeprefix(PREFIX): (value or b"").decode(errors="replace")
        for name, value in record.headers
        if name.startswith(PREFIX)
    }


def resend_letters(settings: Settings, everything: bool) -> tuple[int, int]:
    """Returns how many were sent and skipped. A consumer group remembers where the last call ended."""
    inputs = find_topics(settings, list(settings.input_topics))
    sent = skipped = 0
    with (
        client.reader(settings, settings.topics.dead_letters, f"{settings.name}-resend") as consumer,
        client.sender(settings, list(inputs)) as sending,
    ):
        if everything:
            consumer.seek_to_beginning()
        # The list is read to its present end only, so a record that fails again is not sent round and round.
        for records in client.batches(consumer):
            for record in records:
                told = context_of(record)
                if told.get("topic") not in inputs or "truncated" in told:
                    skipped += 1
                    continue
                # The first record time stands in for a missing `ts` again.
                sending.send(
                    told["topic"],
                    record.value,
                    key=record.key,
                    headers=[*((name, value or b"") for name, value in own_headers(record)), RESENT_HEADER],
                    partition=int(told["partition"]) % inputs[told["topic"]].partitions,
                    timestamp_ms=min(max(int(told["timestamp"]), 0) or record.timestamp, record.timestamp),
                )
                sent += 1
            sending.confirm()
            last = records[-1]
            consumer.commit(
                {TopicPartition(last.topic, last.partition): OffsetAndMetadata(last.offset + 1, "", -1)}
            )
    return sent, skipped

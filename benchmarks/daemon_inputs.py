"""The same posts on each wire format and in awkward shapes, as librdkafka's producer sends them."""

import json
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import yaml
from confluent_kafka import Producer

from benchmarks.daemon_rig import Deployment
from tests.events.producers import serializer

Record = tuple[bytes, Any]
"""A value and its headers."""
START = datetime(2026, 1, 1, tzinfo=UTC)


class Case(NamedTuple):
    name: str
    settings: dict[str, Any]
    records: list[Record]
    producer: dict[str, Any]


def cases(posts: list[Any], deployment: Deployment, registry: Any) -> Iterator[Case]:
    """Each has a topic and a site of its own, and only the fields that every format's schema has."""
    rows = [
        {"type": "COMMENT", "id": at, "ts": START + timedelta(seconds=at), "text": post.get("text") or ""}
        | {"user": {"name": post.get("author") or "guest"}, "rating": 3}
        for at, post in enumerate(posts, 1)
    ]
    prefix = deployment.settings.name

    def topic(name: str) -> str:
        return f"{prefix}-{''.join(filter(str.isalnum, name))}"

    def own(name: str, more: Callable[[int], dict[str, Any]] = lambda _: {}) -> Case:
        events = (
            row | {"type": "comment", "author": row["user"]["name"], "site": name} | more(row["id"])
            for row in rows
        )
        records = [(as_json({key: one[key] for key in one if key != "user"}), None) for one in events]
        return Case(name, {"topic": topic(name)}, records, {})

    def mapped(name: str, write: Callable[[Any], Record], **settings: Any) -> Case:
        file = deployment.folder / f"{topic(name)}.yaml"
        fields = {"author": "user.name", "site": {"value": name}}
        file.write_text(yaml.safe_dump({"rest": "keep", "fields": fields}))
        return Case(name, settings | {"topic": topic(name), "mapping": file.name}, list(map(write, rows)), {})

    yield own("JSON")
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        yield own(f"JSON, {codec}")._replace(producer={"compression.type": codec})
    singly = {"compression.type": "zstd", "batch.num.messages": 1}
    yield own("JSON, zstd, each record a batch")._replace(producer=singly)
    yield mapped("Mapped JSON", lambda row: (as_json(row), None))
    for name, kind in (("Avro", "avro"), ("Protobuf", "protobuf"), ("JSON Schema", "json-schema")):
        write = serializer(kind, registry, topic(name))
        yield mapped(name, write, format=kind, registry={"url": registry.url})
    yield mapped("Debezium", debezium, envelope="debezium")
    yield mapped("CloudEvents, structured", structured, envelope="cloudevents")
    yield mapped("CloudEvents, binary", binary, envelope="cloudevents")
    yield own("JSON, all on one target", lambda _: {"target": "hot"})
    yield own("JSON, 5,000 sites", lambda number: {"site": f"site-{number % 5000}"})


def as_json(value: Any) -> bytes:
    return json.dumps(value, default=datetime.isoformat).encode()


def debezium(row: Any) -> Record:
    source = {"connector": "postgresql", "db": "forum", "table": "posts", "ts_ms": 1_767_225_600_000}
    return as_json({"before": None, "after": row, "source": source, "op": "c"}), None


def attributes(row: Any) -> dict[str, str]:
    return {"specversion": "1.0", "type": "org.example.posted", "source": "/forum", "id": str(row["id"])}


def structured(row: Any) -> Record:
    return as_json(attributes(row) | {"data": row}), [("content-type", "application/cloudevents+json")]


def binary(row: Any) -> Record:
    return as_json(row), [(f"ce_{name}", value) for name, value in attributes(row).items()]


def produce(broker: str, topic: str, records: list[Record], options: dict[str, Any], rate: int = 0) -> None:
    """At once, or at so many a second."""
    producer, began = Producer({"bootstrap.servers": broker} | options), time.monotonic()
    for number, (value, headers) in enumerate(records, 1):
        producer.produce(topic, value, headers=headers)
        if rate:
            time.sleep(max(began + number / rate - time.monotonic(), 0))
    if producer.flush(120):
        raise TimeoutError(f"the broker did not take every record of {topic}")

"""Records that would stop a worker for good: odd batches, and events on which our own code raises."""

import json
import struct
import sys

import crc32c
import pytest
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from kafka import KafkaProducer

from benchmarks.daemon_rig import wait_for
from detector.errors import UserError
from detector.stream import batches
from detector.stream.dead_letters import context_of
from detector.stream.faults import EngineFailed, Quarantine

CODECS = {"none": 0, "gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}
FAULTY = """
import detector.cli, detector.stream.log as log
from detector.engine import Engine
from detector.events.decode import Decoder

def spoilt(function, is_poison):
    def run(*arguments):
        result = function(*arguments)
        if is_poison(*arguments):
            raise ValueError("no such case as someone@example.org")
        return result
    return run

Decoder.decode = spoilt(Decoder.decode, lambda _, values, *more: any(b"in-decode" in one for one in values))
log.describe = spoilt(log.describe, lambda rows: "in-describe" in rows["id"])
Engine.observe = spoilt(Engine.observe, lambda _, rows: rows["id"].str.starts_with("in-engine").any())
detector.cli.main()
"""


class NotUtf8(str):
    def encode(self, *_):
        return b"\xff\xfe" + super().encode()


def batch(codec, values, first=0):
    builder = DefaultRecordBatchBuilder(2, CODECS[codec], False, -1, -1, -1, 1 << 30)
    for offset, value in enumerate(values):
        builder.append(offset, 1000 + offset, b"key", value, [("name", None)])
    return struct.pack(">q", first) + bytes(builder.build())[8:]


def opened(data):
    fetch, records = batches.Batches(data), []
    while fetch.has_next():
        one = fetch.next_batch()
        assert one.validate_crc()
        records += one
    return records


@pytest.mark.parametrize("codec", CODECS)
def test_both_ways_of_opening_a_batch_agree(codec):
    data = batch(codec, [b"a" * 500, None, b""], 7)
    fields = [
        [(one.offset, one.timestamp, one.key, one.value, one.headers) for one in records]
        for records in (opened(data + data[:40]), batches._Batch(data, batches.Batches(b""))._one_by_one())
    ]
    assert fields[0] == fields[1]
    assert fields[0][1] == (8, 1001, b"key", None, [("name", None)])


def test_a_header_name_that_is_not_utf8_is_replaced():
    data = bytearray(batch("none", [b"a"]).replace(b"name", b"na\xffe"))
    struct.pack_into(">I", data, 17, crc32c.crc32c(data[21:]))
    assert opened(bytes(data))[0].headers == [("na\ufffde", None)]


def test_inflation_is_bounded_for_a_batch_and_for_a_fetch(monkeypatch):
    monkeypatch.setattr(batches, "KEPT_BYTES", 10_000_000)
    monkeypatch.setattr(batches, "INFLATED_BYTES", 20_000_000)
    assert len(opened(batch("zstd", [bytes(4_000_000)]) * 9)) == 3
    for size, sound in ((4_000_000, 3), (9_000_000, 2)):
        data = batch("zstd", [bytes(size)] * 5, 10)
        *before, rest = opened(data)
        assert len(before) == sound and rest.value == data
        assert f"offsets {10 + sound} to 14 are unread" in rest.value.why


def test_odd_keys_headers_and_batches_cost_no_other_record(simple, broker, comment):
    worker, topic = simple.start(), simple.settings.topics.events

    def send(codec, *records):
        options = {"max_request_size": 1 << 30, "batch_size": 1 << 30, "linger_ms": 20_000}
        with KafkaProducer(bootstrap_servers=broker, compression_type=codec, **options) as producer:
            sent = [producer.send(topic, *record) for record in records]
            producer.flush()
            assert all(one.get(30) for one in sent)

    def event(name):
        return json.dumps(comment(id=name)).encode()

    odd = [(NotUtf8("name"), b"value"), ("", b"")]
    send(None, (event("odd"), b"", odd), (b"{", None, odd), (None, b"tombstone"))
    send("zstd", (event("large-key"), bytes(3_000_000), [("large", bytes(3_000_000))]))
    send("lz4", (event("many-headers"), None, [("a", b"")] * 5000))
    for codec in ("gzip", "lz4", "zstd"):
        send(
            codec,
            (event(f"{codec}-1"),),
            (event("huge-key"), bytes(70_000_000 if codec == "zstd" else 9_000_000)),
            (event(f"{codec}-2"),),
        )
    simple.drain()
    neighbours = [f"{codec}-{number}" for codec in ("gzip", "lz4", "zstd") for number in (1, 2)]
    assert simple.accused() == sorted([*neighbours, "large-key", "odd"])
    letters = [context_of(one) for one in simple.read(simple.settings.topics.dead_letters)]
    causes = [(int(one["offset"]), one["exception.class.name"]) for one in letters]
    assert causes == [(1, "malformed"), *((offset, "too_large") for offset in (4, 6, 9, 12))]
    assert worker.metric("detector_restarts_total") == 0


def test_an_event_that_our_code_fails_on_is_left_out_and_nothing_else(simple, comment):
    def launch(**environment):
        return simple.launch(program=(sys.executable, "-c", FAULTY), **environment)

    # Were the spoilt state used again, `a` and `b` would pass for repeats of themselves, and raise no alert.
    simple.send([comment(id=name) for name in ("a", "in-decode", "in-engine", "b", "in-describe", "c")])
    stopped = launch(DETECTOR_MAX_SKIPPED_EVENTS="0")
    assert stopped.process.wait(400) == 2
    assert "raise max_skipped_events" in stopped.log() and simple.accused() == []

    worker = launch().wait_ready()
    simple.drain()
    assert simple.accused() == ["a", "b", "c"]
    letters = {
        json.loads(one.value)["id"]: context_of(one)
        for one in simple.read(simple.settings.topics.dead_letters)
    }
    assert sorted(letters) == ["in-decode", "in-describe", "in-engine"]
    for told in letters.values():
        assert told["exception.class.name"] == "internal_error"
        assert told["exception.message"].startswith("ValueError at ")
    assert worker.metric("detector_events_skipped_total") == 1
    assert "in-engine of site default IS NOT JUDGED" in worker.log()
    assert "someone@" not in worker.log() + stopped.log()
    wait_for(lambda: worker.metric("detector_snapshot_bytes"), "a snapshot past the event")


def test_a_failure_that_does_not_come_again_costs_no_event():
    quarantine = Quarantine(1)
    quarantine.note(EngineFailed(range(5, 6), "once"))
    quarantine.note(EngineFailed(range(10, 13), "in a batch"))
    assert quarantine.causes == {}
    assert [len(piece) for piece in quarantine.pieces(range(8, 20))] == [2, 1, 1, 1, 7]
    quarantine.note(EngineFailed(range(11, 12), "alone"))
    assert quarantine.causes == {11: "alone"}
    with pytest.raises(UserError, match="more than 1 events an hour"):
        quarantine.note(EngineFailed(range(12, 13), "another"))

"""Input topics as platforms fill them."""

import io
import json
import struct
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import fastavro
import pytest
from kafka import KafkaProducer

from benchmarks.daemon_rig import wait_for
from detector.stream.topics import admin_client

SCHEMA = {
    "type": "record",
    "name": "Post",
    "fields": [{"name": n, "type": "string"} for n in ("type", "id", "author", "text")],
}


@pytest.fixture
def new_topic(simple):
    made = []

    def make(suffix):
        made.append(f"{simple.settings.name}-{suffix}")
        with admin_client(simple.settings) as admin:
            admin.create_topics({made[-1]: {"num_partitions": 1}}, wait_for_metadata=True)
        return made[-1]

    yield make
    with admin_client(simple.settings) as admin:
        admin.delete_topics(list(set(made)))


@pytest.fixture
def registry():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.server.is_up else 503)
            self.end_headers()
            self.wfile.write(json.dumps({"schema": json.dumps(SCHEMA)} if self.server.is_up else {}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.is_up = False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_every_codec_is_read_and_aborted_records_are_not(simple, broker, comment):
    simple.start()
    topic, codecs = simple.settings.topics.events, ["gzip", "lz4", "snappy", "zstd"]
    for codec in codecs:
        with KafkaProducer(bootstrap_servers=broker, compression_type=codec) as producer:
            producer.send(topic, json.dumps(comment(id=codec, title="packs well " * 50)).encode()).get(30)
    with KafkaProducer(bootstrap_servers=broker, transactional_id=topic) as producer:
        producer.init_transactions()
        for name, end in (
            ("committed", producer.commit_transaction),
            ("aborted", producer.abort_transaction),
        ):
            producer.begin_transaction()
            producer.send(topic, json.dumps(comment(id=name)).encode()).get(30)
            end()
    simple.drain()
    assert simple.accused() == ["committed", *codecs]


def test_a_wrong_mapping_or_a_registry_outage_stops_that_topic_alone(simple, comment, new_topic, registry):
    wrong, avro = new_topic("wrong"), new_topic("avro")
    url = f"http://127.0.0.1:{registry.server_port}"
    simple.configure(inputs=[{"topic": wrong}, {"topic": avro, "format": "avro", "registry": {"url": url}}])
    simple.send([{"key": n, "body": "boom" if n == 7 else "fine", "user": n} for n in range(300)], wrong)
    record = io.BytesIO()
    fastavro.schemaless_writer(record, SCHEMA, comment(id="avro"))
    simple.send([struct.pack(">bI", 0, 1) + record.getvalue()], avro)
    worker = simple.start(no_proxy="127.0.0.1")
    wait_for(lambda: worker.metric("detector_topic_paused", topic=wrong), "the pause")
    wait_for(lambda: worker.metric("detector_registry_down", topic=avro), "the outage")
    simple.send([comment(id="plain")])
    assert wait_for(simple.accused, "an alert") == ["plain"]
    assert "PAUSED" in worker.log()
    registry.is_up = True
    wait_for(lambda: "avro" in simple.accused(), "the record that waited")
    assert worker.stop() == 0

    fields = "fields: {type: {value: comment}, id: key, text: body, author: user}"
    (simple.folder / "mapping.yaml").write_text(fields)
    simple.configure(inputs=[{"topic": wrong, "mapping": "mapping.yaml"}])
    simple.start()
    simple.drain()
    assert simple.accused() == ["7", "avro", "plain"]
    assert simple.read(simple.settings.topics.dead_letters) == []


def test_resent_letters_that_are_still_bad_do_not_pause_their_topic(simple, comment):
    worker = simple.start()
    for _ in range(2):
        simple.send([record for _ in range(450) for record in (b"{", comment("fine"))])
        simple.drain()
    assert "Resent 900 records" in simple.cli("dead-letters", "resend").stderr
    simple.send([comment(id="live")])
    wait_for(lambda: simple.accused() or worker.metric("detector_topic_paused"), "an alert or a pause")
    assert simple.accused() == ["live"]
    assert len(simple.read(simple.settings.topics.dead_letters)) == 1800


def test_dead_letters_keep_the_record_and_can_be_resent(simple, broker, comment, new_topic):
    topic = new_topic("own")
    simple.configure(inputs=[{"topic": topic}])
    worker = simple.start()
    unreadable = json.dumps(comment(id="mended", type="post")).encode()
    simple.send([comment(id="before")], topic)
    with KafkaProducer(
        bootstrap_servers=broker, compression_type="zstd", max_request_size=20 << 20
    ) as producer:
        producer.send(topic, unreadable, b"key", [("trace", b"t1")]).get(30)
        producer.send(topic, b" " * 9_000_000 + b"{").get(30)
    simple.send([comment(id="after")], topic)
    simple.drain()
    assert simple.accused() == ["after", "before"]
    letter, huge = simple.read(simple.settings.topics.dead_letters)
    headers = dict(letter.headers)
    assert (letter.key, letter.value, headers["trace"]) == (b"key", unreadable, b"t1")
    origin = [headers[f"__connect.errors.{name}"].decode() for name in ("topic", "partition", "offset")]
    assert origin == [topic, "0", "1"]
    assert b"post" in headers["__connect.errors.exception.message"]
    assert dict(huge.headers)["__connect.errors.exception.class.name"] == b"too_large"
    assert worker.metric("detector_rejects_total") == 2
    assert f"{topic}:0:2  too_large" in simple.cli("dead-letters", "list").stdout
    worker.stop()

    (simple.folder / "mapping.yaml").write_text("rest: keep\nfields: {type: {value: comment}}")
    simple.configure(inputs=[{"topic": topic, "mapping": "mapping.yaml"}])
    simple.start()
    assert "Resent 1 records\nSkipped 1" in simple.cli("dead-letters", "resend").stderr
    assert "Resent 0 records" in simple.cli("dead-letters", "resend").stderr
    simple.drain()
    assert simple.accused() == ["after", "before", "mended"]

    # A topic that is made again starts at offset 0, which must not pass for a repeat.
    with admin_client(simple.settings) as admin:
        admin.delete_topics([topic])
    simple.send([comment(id="anew")], new_topic("own"))
    wait_for(lambda: "anew" in simple.accused(), "the new topic's record")

import base64
import json

import pytest

from detector.events.decode import Decoder
from detector.events.mapping import Mapping, Source

MAPPING = Mapping(
    fields={"type": Source(value="review"), "id": "pk", "ts": "made", "text": "body", "rating": "stars"},
    skip=[{"state": "hidden"}],
)
ROW = {"pk": 5, "made": 1_700_000_000_000_000, "body": "first", "stars": 5, "likes": 0}
MADE, CHANGED = 1_700_000_000_000, 1_800_000_000_000
UNAVAILABLE = "__debezium_unavailable_value"
POSTED = ("review", None, MADE, "first", 5, False)
DELETED = ("delete", "5", CHANGED, None, None, False)


def change(op, before=None, after=None):
    return {"op": op, "before": before, "after": after, "source": {"ts_ms": CHANGED}, "ts_ms": CHANGED + 9}


def decode(record, envelope, mapping=None, key=None, headers=()):
    value = None if record is None else json.dumps(record).encode()
    return Decoder(b"", mapping, envelope).decode([value], [CHANGED], [json.dumps(key).encode()], [headers])


@pytest.mark.parametrize("with_schema", [False, True])
@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (change("c", after=ROW), [POSTED]),
        (change("r", after=ROW), [(*POSTED[:-1], True)]),
        (change("u", after=ROW | {"body": "second"}), [("edit", "5", CHANGED, "second", 5, False)]),
        (change("u", ROW, ROW | {"likes": 1}), []),
        (change("u", ROW, ROW | {"body": UNAVAILABLE}), []),
        (
            change("u", ROW, ROW | {"body": UNAVAILABLE, "stars": 1}),
            [("edit", "5", CHANGED, "first", 1, False)],
        ),
        (change("u", None, ROW | {"body": UNAVAILABLE}), [("edit", "5", CHANGED, None, 5, False)]),
        (change("u", None, ROW | {"body": UNAVAILABLE, "stars": None}), []),
        (change("u", ROW, ROW | {"state": "hidden"}), [DELETED]),
        (change("u", ROW | {"state": "hidden"}, ROW), [POSTED]),
        (change("c", after=ROW | {"state": "hidden"}), []),
        (change("u", ROW | {"state": "hidden"}, ROW | {"state": "hidden", "body": "a draft"}), []),
        (change("d", ROW), [DELETED]),
        (change("d", {"pk": 5, "made": 0, "body": "", "stars": 0}), [DELETED]),
        (change("d"), [DELETED]),
        (None, [DELETED]),
        (change("t"), []),
    ],
)
def test_debezium(record, expected, with_schema):
    key = {"pk": 5}
    if with_schema:
        record, key = {"schema": {}, "payload": record}, {"schema": {}, "payload": key}
    events, _, rejects = decode(record, "debezium", MAPPING, key)
    events = events.with_columns(events["ts"].to_physical())
    assert (events.select("type", "ref", "ts", "text", "rating", "warm").rows(), rejects) == (expected, [])


def test_a_delete_and_its_tombstone_are_one_event():
    ids = [decode(r, "debezium", MAPPING, {"pk": 5}).events["id"][0] for r in (change("d", ROW), None)]
    assert ids == ["review/5", "review/5"]


def test_a_delete_never_lands_on_the_wrong_site():
    mapping = Mapping(fields=MAPPING.fields | {"site": "shop"})
    assert decode(change("d", ROW | {"shop": "a"}), "debezium", mapping).events["site"][0] == "a"
    assert "REPLICA IDENTITY FULL" in decode(change("d", {"pk": 5}), "debezium", mapping).rejects[0].message
    events, _, rejects = decode(None, "debezium", mapping, {"pk": 5})
    assert (len(events), rejects) == (0, [])


def test_an_updated_account_is_not_a_repeat_and_a_deleted_one_erases_nothing():
    row = {"type": "account", "id": 1, "author": 1, "status": "banned"}
    [(kind, name)] = decode(change("u", after=row), "debezium").events.select("type", "id").rows()
    assert (kind, name) == ("account", f"1@{CHANGED}")
    assert decode(change("d", row), "debezium").events.is_empty()


ATTRIBUTES = {
    "specversion": "1.0",
    "id": "e1",
    "source": "/a",
    "type": "made",
    "time": "2023-11-14T22:13:20Z",
}
DATA = {"body": "hi"}


@pytest.mark.parametrize(
    ("record", "headers"),
    [
        (ATTRIBUTES | {"data": DATA}, [("content-type", b"application/cloudevents+json; charset=UTF-8")]),
        (ATTRIBUTES | {"data_base64": base64.b64encode(json.dumps(DATA).encode()).decode()}, []),
        (DATA, [(f"ce_{name}", value.encode()) for name, value in ATTRIBUTES.items()]),
    ],
)
def test_cloudevents(record, headers):
    fields = {"type": Source(paths="$ce.type", values={"made": "comment"}), "id": "pk", "text": "body"}
    events = decode(record, "cloudevents", Mapping(fields=fields), headers=headers).events
    assert events.select("type", "id", "text", events["ts"].to_physical()).rows() == [
        ("comment", "e1", "hi", MADE)
    ]


@pytest.mark.parametrize(
    ("envelope", "words"), [("debezium", "not a Debezium"), ("cloudevents", "not a CloudEvent")]
)
def test_a_record_without_its_envelope(envelope, words):
    assert words in decode({"id": 1, "text": "hi"}, envelope).rejects[0].message

import json
from datetime import UTC, datetime
from pathlib import Path

import jsonschema
import pytest

from detector.errors import UserError
from detector.events import frame, limits
from detector.events.decode import Decoder
from detector.events.encode import encode_events
from detector.events.mapping import FIELDS, Mapping
from detector.events.schema import EVENT_SCHEMA

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
NOON_MS = 1_772_366_400_000
POST = {"type": "review", "id": "r1"}
SCHEMA = json.loads((Path(__file__).parents[2] / "schemas/event.schema.json").read_text())
GOOD = [
    POST
    | {"ts": "2026-03-01T12:00:00.25Z", "rating": 4.5, "verified": True, "author": 7, "plan": {"a": [1]}},
    {"type": "comment", "id": 2, "text": "hi", "ip": "203.0.113.5", "email": "A@example.org", "warm": True},
    {"type": "article", "id": 2, "title": "Title", "site": "blog"},
    {"type": "account", "id": 3, "author": "u", "status": "banned", "author_friends": 3},
    {"type": "vote", "id": 4, "author": "u", "ref": 2, "ref_type": "comment", "value": -1},
    {"type": "report", "id": 5, "author": "u", "ref": "r1"},
    {"type": "edit", "id": 6, "ref": "r1", "text": "new"},
    {"type": "delete", "id": 7, "ref": "r1"},
    {"type": "erase", "id": 8, "author": "u"},
    {"type": "label", "id": 9, "subject": {"type": "case", "id": 1}, "verdict": "confirm", "kind": "troll"},
]
BAD = [
    ({"type": "review"}, "missing_field", "id is missing"),
    ({"id": 1, "note": "x"}, "missing_field", "type is missing"),
    (POST | {"type": "post"}, "bad_value", 'type: "post" is not one of review'),
    (POST | {"id": True}, "bad_value", "id: True"),
    (POST | {"id": "x" * (limits.ID_CHARS + 1)}, "too_large", "limit of 1,024"),
    (POST | {"text": "x" * (limits.TEXT_CHARS + 1)}, "too_large", "text: 250,001 characters"),
    (POST | {"text": ["x"]}, "bad_value", "text: a list is not text"),
    (POST | {"rating": 6}, "bad_value", "--rating-scale"),
    (POST | {"rating": 0}, "bad_value", "from 1 to 5"),
    (POST | {"rating": True}, "bad_value", "not a number"),
    (POST | {"author_friends": -1}, "bad_value", "not a count"),
    (POST | {"upvotes": 1.5}, "bad_value", "not a count"),
    (POST | {"verified": "perhaps"}, "bad_value", "true or false"),
    (POST | {"ts": {"at": 1}}, "bad_value", "ts: an object"),
    ({"type": "vote", "id": 1, "author": "u", "ref": "r"}, "missing_field", "value is missing"),
    ({"type": "vote", "id": 1, "author": "u", "ref": "r", "value": 2}, "bad_value", "1 or -1"),
    ({"type": "delete", "id": 1}, "missing_field", "ref is missing"),
    ({"type": "erase", "id": 1}, "missing_field", "author is missing"),
    ({"type": "label", "id": 1, "verdict": "confirm"}, "missing_field", "subject.type is missing"),
]


def decode(*events, key=b"key", mapping=None, **options):
    values = [json.dumps(event).encode() if isinstance(event, dict) else event for event in events]
    return Decoder(key, mapping).decode(values, **options)


def read(field, value, **conventions):
    events, _, rejects = decode(POST | {field: value}, mapping=Mapping(**conventions))
    return rejects[0] if rejects else events[field][0]


@pytest.mark.parametrize("events", [[], GOOD, GOOD[:1], [{}]])
def test_every_batch_has_the_same_columns(events):
    assert decode(*events).events.schema == EVENT_SCHEMA


def test_each_type_is_read_and_meets_the_published_schema():
    events = frame(GOOD)
    assert events["type"].to_list() == [event["type"] for event in GOOD]
    assert events["site"].to_list()[1:3] == ["default", "blog"]
    assert events["warm"].to_list()[:3] == [False, True, False]
    assert events.select("subject_type", "subject_id", "verdict").row(-1) == ("case", "1", "confirm")
    for event in [*GOOD, *map(json.loads, encode_events(events))]:
        jsonschema.validate(event, SCHEMA)


def test_the_published_schema_names_every_field():
    named = {
        *SCHEMA["properties"],
        *(name for rule in SCHEMA["allOf"] for name in rule["then"]["properties"]),
    }
    assert named == {*FIELDS, "subject"} - {"subject_type", "subject_id"}


@pytest.mark.parametrize(("event", "cause", "words"), BAD, ids=[words for *_, words in BAD])
def test_a_bad_event_is_refused_alone(event, cause, words):
    events, sources, [reject] = decode(GOOD[0], event, GOOD[1])
    assert (reject.index, reject.cause) == (1, cause)
    assert words in reject.message
    assert sources.tolist() == [0, 2]
    assert events.equals(decode(*GOOD[:2]).events)
    assert not jsonschema.Draft202012Validator(SCHEMA).is_valid(event)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (b"", "malformed"),
        (b"[1]", "malformed"),
        (b'{"id": 1, "text": "caf\xe9"}', "malformed"),
        (b'{"id": 1, "text": "", "a":' + b"[" * 40 + b"]" * 40 + b"}", "too_deep"),
        (b'{"a":' * 100_000, "too_deep"),
        (b" " * (limits.RECORD_BYTES + 1), "too_large"),
    ],
    ids=range(6),
)
def test_bad_bytes(value, cause):
    assert [reject.cause for reject in decode(value).rejects] == [cause]


def test_a_tombstone_is_neither_event_nor_reject():
    _, sources, rejects = decode(None, POST)
    assert (sources.tolist(), rejects) == ([1], [])


def test_what_common_writers_get_wrong_is_mended():
    value = b'\xef\xbb\xbf{"id": 1, "rating": NaN, "text": "NaN \\ud83d\\ude00 \\\\ud83d \\ud83d"}'
    assert decode(value).events.select("rating", "text").row(0) == (None, "NaN 😀 \\ud83d \ufffd")


@pytest.mark.parametrize(
    ("field", "value", "expected"),
    [
        ("id", 12, "12"),
        ("id", 12.0, "12"),
        ("id", 2**70, str(2**70)),
        ("id", "007", "007"),
        ("author", "", None),
        ("text", "", None),
        ("text", 5, "5"),
        ("rating", "4,5", 4.5),
        ("rating", "n/a", None),
        ("upvotes", "1,234", 1234),
        ("upvotes", "1.234", 1234),
        ("upvotes", "1,234.00", 1234),
        ("upvotes", "12.0", 12),
        ("upvotes", -3, -3),
        ("verified", "Y", True),
        ("verified", 0, False),
        ("type", " Comment", "comment"),
        ("author_created", "0000-00-00 00:00:00", None),
        ("author_created", "0001-01-01T00:00:00Z", None),
    ],
)
def test_values(field, value, expected):
    assert read(field, value) == expected


def test_an_id_that_has_lost_digits_is_refused():
    assert "lost digits" in read("id", 1.2345678901234567e19).message


def test_ratings_are_scaled():
    assert [read("rating", value, rating_scale=(0, 100)) for value in (0, 50, 100)] == [1, 3, 5]
    assert read("rating", 1, rating_scale=(6, 1)) == 5


@pytest.mark.parametrize(
    "value",
    [
        "2026-03-01T12:00:00Z",
        "2026-03-01t12:00:00z",
        "2026-03-01T13:00:00.000000+01:00",
        "2026-03-01 12:00:00",
        "2026-03-01 12:00:00 UTC",
        "2026-03-01 07:00:00 -0500",
        "2026/3/1 12:00",
        "2026年3月1日 12:00",
        "20260301120000",
        "01.03.2026 12:00",
        "Sun, 01 Mar 2026 12:00:00 GMT",
        "March 1, 2026 4:00 AM PST",
        "Sun Mar 01 2026 13:00:00 GMT+0100 (Central European Standard Time)",
        NOON_MS // 1000,
        NOON_MS,
        NOON_MS * 1000,
        NOON_MS * 1_000_000,
        f"{NOON_MS // 1000}.0",
    ],
)
def test_spellings_of_one_time(value):
    assert read("ts", value) == NOON


@pytest.mark.parametrize(
    ("value", "conventions"),
    [
        ("01/03/2026 12:00", {"date_order": "day-first"}),
        ("3/1/26 12:00 PM", {"date_order": "month-first"}),
        ("2026-03-01 13:00", {"timezone": "Europe/Berlin"}),
        ("2026-03-01T12:00Z", {"timezone": "Europe/Berlin"}),
        ("46082.5", {"time_format": "spreadsheet"}),
        ("12h 26-03-01", {"time_format": "%Hh %y-%m-%d"}),
    ],
)
def test_conventions_settle_a_time(value, conventions):
    assert read("ts", value, **conventions) == NOON


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("01/03/2026", "--date-order"),
        ("26-03-01", "--time-format"),
        ("46082.5", "--time-format spreadsheet"),
        ("March 1", "not a time"),
        ("March 2026", "not a time"),
        ("12:00", "not a time"),
        ("2026-02-30", "not a time"),
        ("1 March 2026 12:00 IST", "not a time"),
        (1e300, "not a time"),
    ],
)
def test_a_time_is_never_guessed(value, words):
    assert words in read("ts", value).message


def test_the_record_time_fills_and_caps():
    stated = [None, NOON_MS + 5000, NOON_MS - 5000, None]
    events = decode(b"x", *(POST | {"ts": ts} for ts in stated), record_times=[1, *[NOON_MS] * 3, -1]).events
    assert events["ts"].to_physical().to_list() == [NOON_MS, NOON_MS, NOON_MS - 5000, None]


def test_a_missing_type_follows_from_the_fields():
    assert frame([{"id": 1, "rating": 5}, {"id": 2, "text": "hi"}])["type"].to_list() == ["review", "comment"]
    with pytest.raises(UserError, match="event 1: type is missing"):
        frame([{"id": 1, "ref": 2, "text": "an edit?"}])


def test_the_platforms_own_fields_are_kept():
    events = frame([POST | {"status": "published", "value": "high", "tier": 2, "extra": {"a": 1}}, POST])
    assert json.loads(events["extra"][0]) == {"status": "published", "value": "high", "tier": 2, "a": 1}
    assert events["extra"][1] is events["status"][0] is None


@pytest.mark.parametrize(
    ("field", "same", "other"),
    [
        ("ip", ["203.0.113.5", " 203.0.113.5:443", "::ffff:203.0.113.5", "203.0.113.5/32"], "203.0.113.6"),
        ("ip", ["2001:db8::1", "2001:0DB8:0:0:0:0:0:1", "[2001:db8::1]:80"], "2001:db8::2"),
        ("email", ["a.b@gmail.com", "AB+shop@googlemail.com"], "ab@example.org"),
        ("email", ["a.b@example.org", "A.B+1@Example.org"], "ab@example.org"),
        ("device", ["ABC-1", "abc-1 "], "abc-2"),
    ],
)
def test_identifiers_are_normalised_and_hashed(field, same, other):
    [hashed] = {read(field, value) for value in same}
    assert len(bytes.fromhex(hashed)) == 16
    assert hashed != read(field, other)
    assert hashed != decode(POST | {field: same[0]}, key=b"another").events[field][0]


def test_placeholder_emails_link_nobody():
    placeholders = [
        "NoReply+7@site.org",
        "do-not-reply@a.io",
        "none@none.com",
        "anonymous@a.io",
        "test@test.com",
    ]
    real = ["nora@site.org", "guest.house@site.org", "mail@ann-lee.org", "anna@anonymous.org"]
    events = frame([{"id": email, "text": "x", "email": email} for email in placeholders + real])
    assert events.filter(events["email"].is_not_null())["id"].to_list() == real


def test_a_kind_of_device_links_nobody():
    kinds = ["web", "iOS", "android_app", "iPhone 13 Pro", "iPhone14,2", "Galaxy S23", "Mozilla/5.0 (X11)"]
    real = ["android-7", "ios_4f9a", "web123", "Ann's iPhone", "9774d56d682e549c", "pc" * 500 + "!"]
    events = frame([{"id": device, "text": "x", "device": device} for device in kinds + real])
    assert events.filter(events["device"].is_not_null())["id"].to_list() == real


@pytest.mark.parametrize("value", ["unknown", "0.0.0.0", "127.0.0.1", "-", "NULL"])
def test_a_stand_in_address_links_nobody(value):
    assert read("ip", value) is None


def test_identifiers_leak_through_neither_extra_nor_messages():
    secrets = ["203.0.113.5", "198.51.100.7", "2001:db8::7", "ann@example.org", "device-1234", "other-device"]
    extra = {"IP": secrets[1], "hops": [secrets[2]], "user": {"contact": secrets[3], "deviceId": secrets[5]}}
    post = POST | {"ip": secrets[0], "device": secrets[4], "log": f"{secrets[0]} on {secrets[4]}", **extra}
    shifted = [POST | {"ts": secret} for secret in secrets[:4]] + [POST | {"email": [secrets[3]]}]
    events, _, rejects = decode(post | {"device_type": "phone", "email_verified": True}, *shifted)
    assert len(rejects) == len(shifted)
    assert not [secret for secret in secrets if secret in f"{events.rows()}{rejects}"]
    assert json.loads(events["extra"][0]).items() >= {"device_type": "phone", "email_verified": True}.items()


def test_a_numeric_device_is_hidden_where_it_is_repeated():
    events = decode(
        POST | {"device": 35209900176148, "client": {"serial": 35209900176148, "build": 7}}
    ).events
    assert json.loads(events["extra"][0]) == {"client": {"serial": events["device"][0], "build": 7}}


def test_messages_hold_no_terminal_controls():
    assert read("rating", "\x1b[2J\n\u202e").message.startswith(r'rating: "\x1b[2J\n\u202e"')


def test_events_survive_being_sent():
    sent = encode_events(decode(*GOOD, key=None).events)
    assert decode(*sent).events.equals(decode(*GOOD).events)


@pytest.mark.parametrize(
    ("field", "ordinary", "odd"),
    [
        (
            "ts",
            "2026-03-01T12:00:00.0009Z",
            ["2026W011T00Z", "0001-01-01T00:00:00Z", "1899-01-01", "2026-03-01", 5],
        ),
        ("ts", 1_772_366_400, [-5, 0, 10**11, 10**14 - 1, 10**15, 10**400, 1.5, True, None]),
        ("ts", 1_772_366_400_000, [5, 10**14]),
        ("author", "ann", ["", " ann", "12.0", "1E+3", "NULL", "n/a", "x" * 2000, 7]),
        ("text", "Fine", ["", "NULL", "\\N", "null", 7, []]),
        ("rating", "4", ["4,5", "", "9"]),
    ],
)
@pytest.mark.parametrize("cells", [False, True])
def test_a_column_that_is_read_whole_gives_what_each_value_would(field, ordinary, odd, cells):
    def read(*values):
        decoded = Decoder(b"").convert([{"type": "review", "id": "1", field: v} for v in values], cells=cells)
        return decoded.events[field].to_list()

    for value in [ordinary, *odd]:
        # A list is never a good value, and has the rest of its column read one by one.
        assert read(*[ordinary] * 100, value) == read(ordinary, []) * 100 + read(value, [])

"""What is wrapped around a platform's record: nothing, a CloudEvent, or a Debezium change event."""

import base64
from collections.abc import Callable
from typing import Any, Literal

from detector.events.columns import Record, implied_type
from detector.events.jsonrecord import parse_json
from detector.events.rejects import Refusal, shown
from detector.events.schema import POST_TYPES
from detector.events.translate import Translator
from detector.events.values import read_id

Envelope = Literal["debezium", "cloudevents"]

_EDITABLE = (*POST_TYPES, "article")
_CONTENT = ("title", "text", "rating")
_UNAVAILABLE = b"__debezium_unavailable_value"
_PLACEHOLDERS = (_UNAVAILABLE.decode(), _UNAVAILABLE, base64.b64encode(_UNAVAILABLE).decode())


def open_bare(record: Record | None, context: Record, mapping: Translator) -> Record | None:
    if record is None:
        return None
    record = mapping.unwrapped(record)
    if context:
        record = record | context
    return None if mapping.skips(record) else mapping.translate(record)


def open_cloudevent(record: Record | None, context: Record, mapping: Translator) -> Record | None:
    if record is None:
        return None
    headers = context.get("$headers", {})
    structured = (headers.get("content-type") or "").lower().startswith("application/cloudevents")
    if "ce_specversion" in headers and not structured:
        attributes = {name[3:]: value for name, value in headers.items() if name.startswith("ce_")}
    elif "specversion" in record:
        attributes, record = record, _data(record)
    else:
        raise Refusal("malformed", "not a CloudEvent: no `specversion` field or `ce_specversion` header")
    event = open_bare(record, context | {"$ce": attributes}, mapping)
    for ours, theirs in (("id", "id"), ("ts", "time")):
        if event is not None and event.get(ours) is None:
            event[ours] = attributes.get(theirs)
    return event


def _data(event: Record) -> Record:
    data = event.get("data")
    if isinstance(encoded := event.get("data_base64"), str):
        try:
            return parse_json(base64.b64decode(encoded, validate=True))
        except ValueError:
            raise Refusal("malformed", "the CloudEvent's `data_base64` is not base 64") from None
    if not isinstance(data, dict):
        raise Refusal("malformed", "the CloudEvent's `data` is not an object")
    return data


def open_change(record: Record | None, context: Record, mapping: Translator) -> Record | None:
    key = _payload(context.get("$key"))
    context = context | {"$key": key}
    key_columns = key if isinstance(key, dict) else {"id": key}
    change = _payload(record)
    if change is None:
        try:
            return _deletion(mapping.translate(key_columns | context), None)
        except Refusal:
            return None  # the key says too little, and the change event before a tombstone said it all
    operation = change.get("op") if isinstance(change, dict) else None
    if operation in ("t", "m"):  # a truncation or a log message
        return None
    if operation not in ("r", "c", "u", "d"):
        raise Refusal("malformed", f"not a Debezium change event: `op` is {shown(operation)}")
    source = change.get("source")
    when = (source.get("ts_ms") if isinstance(source, dict) else None) or change.get("ts_ms")
    before = _available(change.get("before"))
    if operation == "d":
        return _deletion(mapping.translate(key_columns | before | context), when)
    if not isinstance(change.get("after"), dict):
        raise Refusal("malformed", "the change event has no row in `after`")
    row = _available(change["after"])
    row |= {name: before[name] for name in before.keys() & change["after"].keys() - row.keys()} | context
    was_skipped = bool(before) and mapping.skips(before | context)
    if mapping.skips(row):
        # A draft must not be deleted, or the post that it becomes would count as overtaken by that.
        return _deletion(mapping.translate(row), when) if operation == "u" and not was_skipped else None
    event = mapping.translate(row)
    if operation == "r":
        return event | {"warm": True}
    if operation == "c" or was_skipped:
        return event if event.get("ts") else event | {"ts": when}
    return _update(event, mapping.translate(before | context) if before else None, when)


def source_row(record: Record, envelope: Envelope | None, mapping: Translator) -> Record:
    """The object in which a mapping's paths start."""
    row: Any = record
    if envelope == "debezium" and isinstance(row := _payload(record), dict):
        row = row.get("after")
    elif envelope == "cloudevents" and "specversion" in record:
        row = record.get("data")
    return mapping.unwrapped(row) if isinstance(row, dict) else {}


def _payload(value: Any) -> Any:
    wrapped = isinstance(value, dict) and value.keys() == {"schema", "payload"}
    return value["payload"] if wrapped else value


def _available(row: object) -> Record:
    return {k: v for k, v in row.items() if v not in _PLACEHOLDERS} if isinstance(row, dict) else {}


def _kind(event: Record) -> str | None:
    kind = event.get("type") or implied_type(event)
    return kind.strip().lower() or None if isinstance(kind, str) else None


def _update(event: Record, earlier: Record | None, when: object) -> Record | None:
    kind, post = _kind(event), event.get("id")
    if post is None:
        return event
    if kind not in _EDITABLE:
        return event | {"id": f"{read_id(post)}@{shown(when)}", "ts": when}  # or it would count as a repeat
    if earlier and all(earlier.get(name) == event.get(name) for name in _CONTENT):
        return None
    if all(event.get(name) is None for name in _CONTENT):
        return None
    return event | {"type": "edit", "ref": post, "ref_type": kind, "ts": when}


def _deletion(event: Record, when: object) -> Record | None:
    kind, post = _kind(event) if event.get("type") else None, event.get("id")
    if kind and kind not in _EDITABLE:
        return None
    if post is None or not event.get("site", "default"):
        problem = "the deleted row lacks its id or site; have the database log whole rows"
        raise Refusal("missing_field", f"{problem} (REPLICA IDENTITY FULL in PostgreSQL)")
    deletion = {"type": "delete", "id": f"{kind or 'post'}/{read_id(post)}", "ref": post, "ref_type": kind}
    return deletion | {"ts": when, "site": event.get("site")}


OPENERS: dict[Envelope | None, Callable[[Record | None, Record, Translator], Record | None]] = {
    None: open_bare,
    "cloudevents": open_cloudevent,
    "debezium": open_change,
}

"""How a topic's values and keys are serialised. This is plain JSON; `framed` adds the other formats."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from detector.events.jsonrecord import parse_json, parse_strictly, too_large
from detector.events.limits import RECORD_BYTES
from detector.events.rejects import Refusal

Headers = Sequence[tuple[str, bytes | None]]
Parsed = dict[str, Any] | Refusal | None
"""A record, the reason that it is unreadable, or None for a tombstone or a skipped record."""


def parsed(parse: Callable[..., dict[str, Any]], value: bytes | None, *more: object) -> Parsed:
    if value is None:
        return None
    try:
        return parse(value, *more) if len(value) <= RECORD_BYTES else too_large()
    except Refusal as refusal:
        return refusal.with_traceback(None)


class Wire:
    def values(
        self, values: Sequence[bytes | None], headers: Sequence[Headers] | None = None
    ) -> list[Parsed]:
        """Most batches have no fault, and are parsed without a step of Python for each record."""
        with suppress(TypeError, ValueError, RecursionError):
            if max(map(len, values)) <= RECORD_BYTES:  # type: ignore[arg-type]
                return list(map(parse_strictly, values))  # type: ignore[arg-type]
        return [parsed(parse_json, value) for value in values]

    def key(self, data: bytes | None, headers: Headers) -> Any:
        """A JSON object, else text, else the bytes themselves."""
        if not data or len(data) > RECORD_BYTES:
            return None
        with suppress(Refusal):
            if data.startswith(b"{"):
                return parse_json(data)
            if data.startswith(b'"'):
                return parse_json(b'{"key":%s}' % data)["key"]
        with suppress(UnicodeDecodeError):
            if (text := data.decode()).isprintable():
                return text
        # Kafka's own serialisers write integers as 4 or 8 bytes.
        return int.from_bytes(data, signed=True) if len(data) in (4, 8) else data

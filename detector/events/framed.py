"""Records in the Schema Registry's framing: a schema id, before the payload or in a header."""

import struct
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any
from uuid import UUID

from detector.events.jsonrecord import parse_json
from detector.events.registry import Registry
from detector.events.rejects import Refusal
from detector.events.wire import Headers, Parsed, Wire, parsed

Reader = Callable[[bytes], Any]
_RETRY_UNKNOWN_SECONDS = 5


class FramedWire(Wire):
    """The registry says what each schema is. Without one, payloads are read as JSON."""

    def __init__(self, registry: Registry | None) -> None:
        self._registry = registry
        self._reader = lru_cache(maxsize=1024)(self._fetch_reader)
        self._unknown: dict[int | str, str] = {}
        self._unknown_since = 0.0

    def values(
        self, values: Sequence[bytes | None], headers: Sequence[Headers] | None = None
    ) -> list[Parsed]:
        pairs = zip(values, headers or [()] * len(values), strict=True)
        return [parsed(self._value, value, own) for value, own in pairs]

    def _value(self, data: bytes, headers: Headers) -> dict[str, Any]:
        record = self._read(data, headers, "__value_schema_id")
        if not isinstance(record, dict):
            raise Refusal("malformed", "the schema's top level is not a record")
        return record

    def key(self, data: bytes | None, headers: Headers) -> Any:
        with suppress(Refusal):
            if data:
                return self._read(data, headers, "__key_schema_id")
        return super().key(data, headers)

    def _read(self, data: bytes, headers: Headers, header: str) -> Any:
        for name, prefix in reversed(headers):
            if name == header and prefix:
                data = prefix + data  # for Protobuf, the header also holds the message's position
                break
        identity: int | str
        if (
            data.startswith(b"\0")
            and len(data) >= 5
            and (identity := struct.unpack_from(">i", data, 1)[0]) > 0
        ):
            payload = data[5:]
        elif data.startswith(b"\1") and len(data) >= 17:
            identity, payload = str(UUID(bytes=data[1:17])), data[17:]
        else:
            raise Refusal("malformed", "no Schema Registry id in the record; is the topic's `format` right?")
        reader = self._known_reader(identity)
        try:
            return reader(payload)
        except Refusal:
            raise
        except Exception as error:  # what the libraries raise on bad bytes varies, and may quote them
            problem = f"the record does not fit schema {identity} ({type(error).__name__})"
            raise Refusal("malformed", problem) from None

    def _known_reader(self, identity: int | str) -> Reader:
        if self._unknown and time.monotonic() - self._unknown_since > _RETRY_UNKNOWN_SECONDS:
            self._unknown.clear()
        if identity not in self._unknown:
            try:
                return self._reader(identity)
            except Refusal as refusal:
                self._unknown_since = self._unknown_since if self._unknown else time.monotonic()
                self._unknown[identity] = str(refusal)
        raise Refusal("unknown_schema", self._unknown[identity])

    def _fetch_reader(self, identity: int | str) -> Reader:
        if self._registry is None:
            return parse_json
        schemas = self._registry.schemas(identity)
        try:
            if schemas[-1][1].kind == "AVRO":
                from detector.events.avro import avro_reader

                return avro_reader([schema.text for _, schema in schemas])
            if schemas[-1][1].kind == "PROTOBUF":
                from detector.events.protobuf import protobuf_reader

                return protobuf_reader({name: schema.text for name, schema in schemas})
        except ImportError:
            raise
        except Exception as error:
            raise Refusal("unknown_schema", f"schema {identity} cannot be used: {error}") from None
        return parse_json

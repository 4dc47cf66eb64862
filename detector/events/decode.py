"""Bytes from a topic or a file become a batch of events. A bad record never affects its neighbours."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from detector.errors import UserError
from detector.events.columns import ColumnBuilder, Record, widen
from detector.events.envelopes import OPENERS, Envelope
from detector.events.mapping import Mapping
from detector.events.rejects import Refusal, Reject
from detector.events.translate import Translator
from detector.events.wire import Headers, Parsed, Wire


class Decoded(NamedTuple):
    """A record that is in neither `sources` nor `rejects` was skipped on purpose."""

    events: pl.DataFrame
    sources: NDArray[np.int64]
    """For each event, the position of its record in the input."""
    rejects: list[Reject]


class Decoder:
    """With `hash_key=None`, addresses stay readable: only for events on their way to an input topic."""

    def __init__(
        self,
        hash_key: bytes | None,
        mapping: Mapping | None = None,
        envelope: Envelope | None = None,
        wire: Wire | None = None,
    ) -> None:
        mapping = mapping or Mapping()
        self.translator = Translator(mapping)
        self.builder = ColumnBuilder(hash_key, mapping)
        self.wire = wire or Wire()
        self._open = None if envelope is None and self.translator.is_identity else OPENERS[envelope]
        self._needs_key = self.translator.reads("$key")
        self._needs_headers = self.translator.reads("$headers") or envelope == "cloudevents"
        self.envelope = envelope

    def decode(
        self,
        values: Sequence[bytes | None],
        record_times: Sequence[int | None] | None = None,
        keys: Sequence[bytes | None] | None = None,
        headers: Sequence[Headers] | None = None,
    ) -> Decoded:
        """A missing `ts` takes its record's time, in epoch milliseconds, and a later one is clamped to it."""
        records = self.wire.values(values, headers)
        contexts: list[Record] = [{} for _ in values] if self._open else []
        for index, context in enumerate(contexts):
            own = headers[index] if headers else ()
            if self._needs_headers:
                context["$headers"] = {name: text and text.decode(errors="replace") for name, text in own}
            if keys and (self._needs_key or (self.envelope == "debezium" and _lacks_row(records[index]))):
                context["$key"] = self.wire.key(keys[index], own)
        return self.convert(records, record_times, contexts)

    def convert(
        self,
        records: Sequence[Parsed],
        record_times: Sequence[int | None] | None = None,
        contexts: Sequence[Record] = (),
        cells: bool = False,
    ) -> Decoded:
        """Like `decode`, for records that are already parsed. `cells` says that they are rows of CSV."""
        if self._open:
            pairs = zip(records, contexts or [{}] * len(records), strict=True)
            records = [self._opened(record, context) for record, context in pairs]
        sources = np.arange(len(records))
        rejects = []
        good: Any = records
        if set(map(type, records)) != {dict}:
            rejects = [record.at(at) for at, record in enumerate(records) if isinstance(record, Refusal)]
            sources = np.flatnonzero([isinstance(record, dict) for record in records])
            good = [records[index] for index in sources.tolist()]
            record_times = record_times and [record_times[index] for index in sources.tolist()]
        columns, faults = self.builder.build(good, record_times, cells)
        if faults:
            rejects = sorted(rejects + [refusal.at(int(sources[row])) for row, refusal in faults.items()])
            sources = np.delete(sources, list(faults))
        return Decoded(widen(columns), sources, rejects)

    def _opened(self, record: Parsed, context: Record) -> Parsed:
        if self._open is None or isinstance(record, Refusal):
            return record
        try:
            return self._open(record, context, self.translator)
        except Refusal as refusal:
            return refusal.with_traceback(None)


def _lacks_row(change: Parsed) -> bool:
    return not isinstance(change, dict) or change.get("op") not in ("r", "c", "u")


def frame(events: Sequence[dict[str, Any]], hash_key: bytes = b"") -> pl.DataFrame:
    """Events written as dicts, for tests. A bad one raises `UserError`."""
    decoded = Decoder(hash_key).decode([msgspec.json.encode(event) for event in events])
    for reject in decoded.rejects:
        raise UserError(f"event {reject.index + 1}: {reject.message}")
    return decoded.events

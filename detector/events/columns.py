"""Records in our own field names become checked columns. Only the fields that occur cost anything."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from types import NoneType
from typing import Any

import msgspec
import polars as pl

from detector.events.conventions import Conventions
from detector.events.fields import OWNERS, REQUIRED, Field, cell_readers, field_readers
from detector.events.privacy import PRIVATE_FIELDS, Hasher
from detector.events.rejects import Refusal
from detector.events.schema import EVENT_SCHEMA
from detector.events.times import TimeReader

Record = dict[str, Any]
Faults = dict[int, Refusal]
"""The first thing wrong with each bad row."""

_DTYPES = dict(EVENT_SCHEMA)
_DEFAULTS = {"site": "default", "warm": False}
_encode = msgspec.json.Encoder(enc_hook=str).encode


class ColumnBuilder:
    def __init__(self, hash_key: bytes | None, conventions: Conventions) -> None:
        self.times = TimeReader(conventions)
        self._hasher = Hasher(hash_key)
        self._fields = field_readers(conventions, self.times, self._hasher)
        self._cell_fields = self._fields | cell_readers()

    def build(
        self, records: Sequence[Record], record_times: Sequence[int | None] | None, cells: bool
    ) -> tuple[list[pl.Series], Faults]:
        """Columns for the fields that occur, without the faulty rows."""
        faults: Faults = {}
        names: set[str] = set().union(*records)
        columns = {"type": self._types(records, faults)}
        if not names <= self._fields.keys() or not names.isdisjoint(OWNERS):
            records, columns["extra"] = self._split_extra(records, names, columns["type"], faults)
            names = set().union(*records)
        for name, field in (self._cell_fields if cells else self._fields).items():
            if name != "type" and (name in names or name == "id"):
                columns[name] = _read(name, field, [record.get(name) for record in records], faults)
        _check_required(columns, faults)
        if record_times is not None:
            columns["ts"] = _clamp(columns.get("ts") or [None] * len(records), record_times)
        for name, default in _DEFAULTS.items():
            if name in columns:
                columns[name] = [default if value is None else value for value in columns[name]]
        if faults:
            kept = [row for row in range(len(records)) if row not in faults]
            columns = {name: [column[row] for row in kept] for name, column in columns.items()}
        return [pl.Series(name, column, _DTYPES[name]) for name, column in columns.items()], faults

    def _types(self, records: Sequence[Record], faults: Faults) -> list[Any]:
        types = _read("type", self._fields["type"], [record.get("type") for record in records], faults)
        if None in types:
            types = [kind or implied_type(record) for kind, record in zip(types, records, strict=True)]
        return types

    def _split_extra(
        self, records: Sequence[Record], names: set[str], types: list[Any], faults: Faults
    ) -> tuple[list[Record], list[str | None]]:
        ours: list[Record] = []
        extras: list[str | None] = [None] * len(records)
        common = self._fields.keys() - OWNERS.keys()
        private = [name for name in PRIVATE_FIELDS if name in names]
        for row, (record, kind) in enumerate(zip(records, types, strict=True)):
            if record.keys() <= common:
                ours.append(record)
                continue
            known: Record = {}
            extra: Record = {}
            for name, value in record.items():
                if name in common or (name != "subject" and kind in OWNERS.get(name, ())):
                    known[name] = value
                elif name == "subject" and kind == "label" and isinstance(value, dict):
                    known |= {"subject_type": value.get("type"), "subject_id": value.get("id")}
                elif name == "extra" and isinstance(value, dict):
                    extra |= value
                elif value is not None and value != "":
                    extra[name] = value
            ours.append(known)
            if extra:
                own = [text for name in private if len(text := str(known.get(name))) > 6]
                try:
                    extras[row] = _encode(self._hasher.scrub(extra, own)).decode()
                except Refusal as refusal:
                    faults.setdefault(row, refusal)
        return ours, extras


def implied_type(record: Record) -> str | None:
    if record.get("ref"):
        return None
    return "review" if "rating" in record else "comment" if "text" in record else None


def _read(name: str, field: Field, column: list[Any], faults: Faults) -> list[Any]:
    with suppress(TypeError, ValueError, OverflowError, KeyError):
        if (whole := field.read_column(column)) is not None:
            return whole
    # A column of ratings, counts or days that are written as text repeats itself.
    read = cache(field.read) if set(map(type, column)) <= {str, NoneType} and len(column) > 99 else field.read
    for row, value in enumerate(column):
        if value is not None:
            try:
                column[row] = read(value)
            except Refusal as refusal:
                column[row] = None
                faults.setdefault(row, Refusal(refusal.cause, f"{name}: {refusal}"))
    return column


def _check_required(columns: dict[str, list[Any]], faults: Faults) -> None:
    types = columns["type"]
    for name in ("id", "type"):
        if None in columns[name]:
            for row, value in enumerate(columns[name]):
                if value is None:
                    faults.setdefault(row, Refusal("missing_field", f"{name} is missing"))
    if not REQUIRED.keys().isdisjoint(types):
        for row, kind in enumerate(types):
            for name in REQUIRED.get(kind, ()):
                if name not in columns or columns[name][row] is None:
                    problem = f"{name.replace('_', '.')} is missing, which type {kind} needs"
                    faults.setdefault(row, Refusal("missing_field", problem))


def _clamp(stated: list[Any], record_times: Sequence[int | None]) -> list[Any]:
    # Kafka writes -1 for a record without a time.
    return [
        own if latest is None or not 0 <= latest < 2**47 or (own is not None and own < latest) else latest
        for own, latest in zip(stated, record_times, strict=True)
    ]


def widen(columns: Sequence[pl.Series]) -> pl.DataFrame:
    """A frame of `EVENT_SCHEMA` from the columns that occur. The rest share one block of nulls."""
    rows = len(columns[0])
    given = {column.name: column for column in columns}
    blanks = _blanks(max(rows - 1, 1).bit_length()).head(rows).get_columns()
    return pl.DataFrame([given.get(name, blank) for name, blank in zip(_DTYPES, blanks, strict=True)])


@lru_cache(maxsize=16)
def _blanks(bits: int) -> pl.DataFrame:
    rows = 1 << bits
    return pl.DataFrame(
        [pl.Series(name, [_DEFAULTS.get(name)] * rows, dtype) for name, dtype in _DTYPES.items()]
    )

"""Label and list files, read as people save them. A fault stops the command and names its line."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

import polars as pl

from detector.errors import UserError
from detector.events.blocks import ColumnNames
from detector.events.csvfile import csv_blocks, find_header
from detector.events.jsonrecord import NOT_UTF8
from detector.events.rejects import Refusal, shown
from detector.events.streams import Damaged, as_utf8, chunks, line_blocks, open_file
from detector.events.values import keyword, read_id_cell
from detector.safetext import unguarded

ID_COLUMNS = ("id", "author", "account", "other", "person", "site", "target", "fold")
"""Read as events' ids are, so that the two always match."""
KEYWORD_COLUMNS = ("label", "verdict", "kind", "type")
"""Lower-cased, so that `Genuine` is not taken for a label of its own."""
_ANSWERS = ("label", "person")
_SAVE_AS_UTF8 = "not UTF-8 text; save the file as UTF-8"


def read_table(path: Path, any_of: Sequence[str]) -> pl.DataFrame:
    """Trimmed text columns, null where empty, and each row's `line`. The header must hold one of `any_of`."""
    with ExitStack() as stack:
        try:
            pieces = chunks(open_file(path, stack), str(path), stack)
            return _table(as_utf8(pieces), str(path), any_of)
        except Damaged as damage:
            raise UserError(f"{path}: {damage}") from None


def read_lines(data: bytes, name: str) -> list[tuple[int, str]]:
    """The number and trimmed text of each line that is not blank."""
    entries = []
    for number, line in enumerate(chain.from_iterable(line_blocks(as_utf8(iter([data])))), 1):
        try:
            if text := line.decode().strip().strip("\ufeff\x1a"):
                entries.append((number, text))
        except UnicodeDecodeError:
            raise UserError(f"{name}:{number}: {_SAVE_AS_UTF8}") from None
    return entries


def _table(pieces: Iterator[bytes], name: str, any_of: Sequence[str]) -> pl.DataFrame:
    head = next(pieces, b"")
    header = find_header(head, ColumnNames([*any_of, *_ANSWERS]), name)
    if header is None or {*any_of}.isdisjoint(header.names):
        start = head.lstrip().partition(b"\n")[0].decode(errors="replace")
        wanted = " or ".join(f"`{column}`" for column in any_of)
        raise UserError(f"{name} has no column {wanted}; it starts with {shown(start)}")
    columns: dict[str, list[str | None]] = {
        column: [] for column in header.names if column not in ("", "line")
    }
    lines: list[int] = []
    for block in csv_blocks(chain([head], pieces), header):
        for line, record in zip(block.places, block.records, strict=True):
            try:
                if isinstance(record, Refusal):
                    raise record
                assert record is not None
                for column, cells in columns.items():
                    cell = unguarded(record[column].strip())
                    if column in KEYWORD_COLUMNS:
                        cell = keyword(cell).removesuffix(".")
                    cells.append(read_id_cell(cell) if column in ID_COLUMNS else cell or None)
            except Refusal as refusal:
                raise UserError(f"{name}:{line}: {str(refusal).replace(NOT_UTF8, _SAVE_AS_UTF8)}") from None
        lines += block.places
    table = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return table.with_columns(line=pl.Series(lines, dtype=pl.Int64))

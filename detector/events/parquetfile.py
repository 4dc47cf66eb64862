"""Parquet, a few thousand rows at a time."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from detector.errors import UserError
from detector.events.blocks import BATCH_ROWS, Block, ColumnNames
from detector.events.rejects import Refusal
from detector.events.streams import CHUNK_BYTES

# A repeated text is stored once, so only reading a few rows tells how large they are.
_STEP_ROWS = 128
_ERRORS = (pa.ArrowException, OSError, ValueError, OverflowError, LookupError)


def parquet_blocks(file: Any, columns: ColumnNames, name: str) -> Iterator[Block]:
    try:
        table = parquet.ParquetFile(file, buffer_size=CHUNK_BYTES, pre_buffer=False)
        names = [columns.name(column) for column in table.schema_arrow.names]
    except _ERRORS as error:
        raise UserError(f"{name} is not a whole Parquet file: {error}") from None
    end = 1
    for number in range(table.num_row_groups):
        group = table.metadata.row_group(number)
        row, end = end, end + group.num_rows
        try:
            for batch in _gathered(table.iter_batches(_STEP_ROWS, row_groups=[number], use_threads=False)):
                values = zip(*map(_values, batch.columns), strict=True)
                records: list[Any] = [dict(zip(names, cells, strict=True)) for cells in values]
                yield Block(records, range(row, row + len(records)), "row")
                row += len(records)
        except _ERRORS:
            yield Block(
                [Refusal("malformed", f"the file is damaged from here to row {end - 1}")], [row], "row"
            )


def _gathered(batches: Iterator[Any]) -> Iterator[Any]:
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += batch.get_total_buffer_size()
        if size > CHUNK_BYTES or len(held) * _STEP_ROWS >= BATCH_ROWS:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def _values(column: Any) -> Any:
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        # Text is quicker to make than datetime objects, and a year out of their range spoils one row only.
        if getattr(column.type, "tz", None):
            column = column.cast(pa.timestamp(column.type.unit, "UTC"))
        column = column.cast(pa.string())
    column = column.combine_chunks()
    try:  # naming a treatment of maps makes any column several times slower
        return column.to_pylist(maps_as_pydicts="lossy" if pa.types.is_nested(column.type) else None)
    except UnicodeDecodeError:
        return column.cast(pa.large_binary()).to_pylist()

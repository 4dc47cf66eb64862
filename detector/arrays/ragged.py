"""Rows of varying length as two flat arrays, to and from polars columns."""

from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from detector.arrays.kernels import Array, inline_kernel


class Ragged(NamedTuple):
    """Row `i` is `values[offsets[i] : offsets[i + 1]]`. A null row is empty."""

    values: Array
    offsets: Array


@inline_kernel
def cell(rows: Ragged, at: int) -> Array:
    return rows.values[rows.offsets[at] : rows.offsets[at + 1]]


def from_column(column: pl.Series) -> Ragged:
    """The bytes of a String or Binary column, or the items of a List column."""
    array = column.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    if not len(array):
        offsets = np.zeros(1, np.int64)
    else:
        offsets = np.frombuffer(array.buffers()[1], np.int64)[array.offset : array.offset + len(array) + 1]
    if isinstance(column.dtype, pl.List):
        values = array.values.to_numpy()
    else:
        values = np.frombuffer(array.buffers()[2] or b"", np.uint8)
    values = values[offsets[0] : offsets[-1]]
    if array.null_count and len(values):
        lengths, is_null = np.diff(offsets), column.is_null().to_numpy()
        if lengths[is_null].any():  # a row that was masked keeps its content
            return Ragged(values[np.repeat(~is_null, lengths)], np.append(0, np.cumsum(lengths * ~is_null)))
    # Copies are writable, and numba would compile every kernel again for read-only arrays.
    return Ragged(values.copy(), offsets - offsets[0])


def to_column(name: str, rows: Ragged) -> pl.Series:
    """A Binary column for bytes, and a List column for other items."""
    count = len(rows.offsets) - 1
    offsets, values = pa.py_buffer(rows.offsets), pa.py_buffer(rows.values)
    if rows.values.dtype == np.uint8:
        return pl.Series(name, pa.Array.from_buffers(pa.large_binary(), count, [None, offsets, values]))
    item = pa.from_numpy_dtype(rows.values.dtype)
    items = pa.Array.from_buffers(item, int(rows.offsets[-1]), [None, values])
    return pl.Series(
        name, pa.Array.from_buffers(pa.large_list(item), count, [None, offsets], children=[items])
    )

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from detector.arrays.ragged import from_column


@pytest.mark.parametrize("rows", [["ab", "cde", "f"], [[97, 98], [99, 100, 101], [102]]])
def test_a_masked_row_is_empty(rows):
    whole = pa.array(rows)
    buffers = [pa.py_buffer(np.uint8([0b101])), *whole.buffers()[1 : whole.type.num_buffers]]
    children = [whole.values] if whole.type.num_fields else None
    column = pl.Series(pa.Array.from_buffers(whole.type, 3, buffers, children=children))
    for masked in (column, pl.select(pl.when(pl.Series([True, False, True])).then(pl.Series(rows)))[:, 0]):
        values, offsets = from_column(masked)
        assert (values.tolist(), offsets.tolist()) == ([97, 98, 102], [0, 2, 2, 3])

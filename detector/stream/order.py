"""The order in which a partition of the log is judged: each row once, and backlogs by time.

It follows from the log's records alone, so every reader finds the same one.
"""

from typing import Any

import numpy as np
import polars as pl

from detector.arrays.kernels import Array
from detector.stream.log import read_rows
from detector.stream.merge import END, NO_ROWS, joined, per_source, split

MOST_HELD_BYTES = 256 << 20
"""The describing workers aim at a quarter of this. Past it, the earlier half is let go."""


class Order:
    """Workers that share a backlog write `held` rows, and a `mark` once all of them have got that far."""

    def __init__(self, counted: dict[str, int] | None = None, held: pl.DataFrame = NO_ROWS) -> None:
        self.counted, self.held = counted or {}, held
        self.duplicates = 0

    def due(self, record: Any, headers: dict[str, bytes]) -> pl.DataFrame:
        """The rows whose turn comes with this record."""
        kind = headers.get("kind")
        if kind == b"mark":
            return self._release(int(record.value))
        if kind != b"rows":
            return NO_ROWS
        written = read_rows(record.value, headers)
        rows = drop_counted(written, self.counted)
        self.duplicates += written.height - rows.height
        if "held" not in headers and not self.held.height:
            return rows
        self.held = joined(self.held, rows)
        if "held" not in headers:
            return self._release(END)
        if weight(self.held) > MOST_HELD_BYTES:
            return self._release(int(np.sort(self._places())[self.held.height // 2]))
        return NO_ROWS

    def _release(self, until: int) -> pl.DataFrame:
        if not self.held.height:
            return NO_ROWS
        due, self.held = split(self.held, self._places(), until)
        return due

    def _places(self) -> Array:
        """A partition's rows keep their order, also where its next reader placed them earlier."""
        return per_source(
            np.maximum.accumulate, self.held["place"].to_numpy(), self.held["source"].to_numpy()
        )


def weight(rows: pl.DataFrame) -> int:
    """About the bytes that described rows take. Unlike polars' estimate, it is the same after a snapshot."""
    texts = (rows[name].str.len_bytes().cast(pl.Int64).sum() for name in ("title", "text", "extra"))
    return 800 * rows.height + 2 * int(sum(texts))


def drop_counted(rows: pl.DataFrame, counted: dict[str, int]) -> pl.DataFrame:
    """The duplicate guard: keep rows past the highest offset counted from their source, and note them.

    Every writer starts at a committed offset and writes in order with no gap, so a row at or below that
    offset is a repeat, however several writers interleave.
    """
    sources, offsets = rows["source"].to_numpy(), rows["source_offset"].to_numpy()
    new = np.empty(rows.height, bool)
    for source in np.unique(sources).tolist():
        own = sources == source
        highest = np.maximum.accumulate(np.concatenate(([counted.get(str(source), -1)], offsets[own])))
        new[own] = highest[1:] > highest[:-1]
        counted[str(source)] = int(highest[-1])
    return rows if new.all() else rows.filter(new)

"""Merges input partitions by event time, keeping each partition's own order.

Each row gets a `place`: its time, evened out so that it never falls within its partition.
"""

from collections.abc import Callable, Collection

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from detector.arrays.kernels import Array

START, END = -(2**63), 2**63 - 1
"""Before and after every place."""
STRAY_DATES = 2
"""So many wrong dates in a row neither hold a partition back nor rush it."""
TAKE_ROWS = 8192
"""At a time, so that a worker with many partitions cannot leap ahead of the others."""
NO_ROWS = pl.DataFrame()


class Merge:
    """Rows wait here until every partition that has more to come has got as far in time."""

    def __init__(self) -> None:
        self._rows = self._due = NO_ROWS
        self._waiting: dict[int, tuple[int, int]] | None = None

    @property
    def has_due(self) -> bool:
        return bool(self._due.height)

    def add(self, rows: pl.DataFrame) -> None:
        self._rows, self._waiting = joined(self._rows, rows), None

    def waiting(self) -> dict[int, tuple[int, int]]:
        """For each source with rows waiting, their number and the first one's offset."""
        if self._waiting is None:
            self._waiting = {}
            for rows in (one for one in (self._rows, self._due) if one.height):
                sources, firsts, counts = np.unique(rows["source"].to_numpy(), True, return_counts=True)
                offsets = rows["source_offset"].to_numpy()[firsts]
                for source, count, offset in np.column_stack((sources, counts, offsets)).tolist():
                    self._waiting[source] = count + self._waiting.get(source, (0,))[0], offset
        return self._waiting

    def take(self, unfinished: Collection[int]) -> pl.DataFrame:
        """The next rows that no row still to come from the `unfinished` sources should precede."""
        if not self.has_due and self._rows.height and all(one in self.waiting() for one in unfinished):
            self._choose_due(unfinished)
        taken, self._due = _cut(self._due, TAKE_ROWS)
        if taken.height:
            self._waiting = None
        return taken

    def _choose_due(self, unfinished: Collection[int]) -> None:
        rows = self._rows
        sources, times = rows["source"].to_numpy(), rows["ts"].to_physical()
        if times.has_nulls():
            times = times.fill_null(rows["source_time"])
        places = per_source(_rising, times.to_numpy(), sources)
        limit = min((places[sources == source][-1] for source in unfinished), default=END)
        due, self._rows = split(rows, places, limit)
        self._due = due.hstack([pl.Series("place", np.sort(places)[: due.height])])


def joined(rows: pl.DataFrame, more: pl.DataFrame) -> pl.DataFrame:
    if not rows.height:
        return more
    return rows.vstack(more) if more.height else rows


def per_source(change: Callable[[Array], Array], values: Array, sources: Array) -> Array:
    changed = np.empty_like(values)
    for source in np.unique(sources):
        own = sources == source
        changed[own] = change(values[own])
    return changed


def split(rows: pl.DataFrame, places: Array, limit: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows placed up to the limit, in order of place, and the others as they were."""
    is_due = places <= limit
    due = int(np.count_nonzero(is_due))
    if not due:
        return NO_ROWS, rows
    if _is_sorted(places):
        return _cut(rows, due)
    order = np.argsort(places, kind="stable")
    return rows[order[:due]], rows[np.flatnonzero(~is_due)] if due < rows.height else NO_ROWS


def _cut(rows: pl.DataFrame, count: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    return (rows[:count], rows[count:]) if count < rows.height else (rows, NO_ROWS)


def _is_sorted(values: Array) -> bool:
    return bool((values[1:] >= values[:-1]).all())


def _rising(times: Array) -> Array:
    """Times that never fall. Those of a partition that is in order stay as they are."""
    if _is_sorted(times):
        return times
    # A first or last time has no neighbours on one side to outvote it.
    padded = np.pad(times, STRAY_DATES, "reflect")
    medians = np.sort(sliding_window_view(padded, 2 * STRAY_DATES + 1))[:, STRAY_DATES]
    return np.maximum.accumulate(medians)

"""Counts per key over a sliding window of event time, at a fixed cost per event and per key.

A key holds up to 16 (time, count) cells, so counts are exact up to 16 different times in a window.
Beyond that, neighbouring cells merge into the earlier one: the count can then fall short by the events of
about a seventh of the window, and is never too high for events that arrive in order. A late event takes
its place among the cells. A date far in the future takes one cell and displaces nothing else.
"""

import numpy as np

from detector.arrays.hashing import pair_keys
from detector.arrays.kernels import Array, Record, kernel
from detector.state.rows import UNDATED
from detector.state.store import Store
from detector.state.table import NO_OWNERS, Found, Table, claim

_CELLS = 16
_HISTOGRAM = np.dtype([("length", "i4"), ("counts", "i4", (_CELLS + 1,)), ("times", "i8", (_CELLS + 1,))])
_SIGHTINGS = np.dtype([("count", "i8"), ("last", "i8"), ("before", "i8")])


@kernel
def _remove_cell(cells: Record, at: int) -> None:
    cells.length -= 1
    for cell in range(at, cells.length):
        cells.times[cell], cells.counts[cell] = cells.times[cell + 1], cells.counts[cell + 1]


@kernel
def _cell_of(cells: Record, time: int) -> int:
    at: int = cells.length - 1
    while at >= 0 and cells.times[at] > time:
        at -= 1
    return at


@kernel
def _add(cells: Record, time: int, window: int) -> None:
    at = _cell_of(cells, time)
    if at >= 0 and cells.times[at] == time:
        cells.counts[at] += 1
        return
    for cell in range(cells.length, at + 1, -1):
        cells.times[cell], cells.counts[cell] = cells.times[cell - 1], cells.counts[cell - 1]
    cells.times[at + 1], cells.counts[at + 1] = time, 1
    cells.length += 1
    if cells.length <= _CELLS:
        return
    merged = 0
    if cells.times[0] > time - window:
        for cell in range(1, _CELLS - 1):
            if cells.times[cell + 2] - cells.times[cell] < cells.times[merged + 2] - cells.times[merged]:
                merged = cell
        cells.counts[merged] += cells.counts[merged + 1]
        merged += 1
    _remove_cell(cells, merged)


@kernel
def _subtract(cells: Record, time: int) -> None:
    at = _cell_of(cells, time)
    if at >= 0:
        cells.counts[at] -= 1
        if cells.counts[at] == 0:
            _remove_cell(cells, at)


@kernel
def _total(cells: Record, time: int, window: int) -> int:
    total = 0
    for cell in range(cells.length):
        if time - window < cells.times[cell] <= time:
            total += cells.counts[cell]
    return total


@kernel
def _count(found: Found, rows: Array, weights: Array, window: int, totals: Array) -> None:
    for at in range(len(rows)):
        if found.slots[at]:
            cells, time = claim(found, at), rows[at].time
            if weights[at] > 0:
                _add(cells, time, window)
            elif weights[at] < 0:
                _subtract(cells, time)
            totals[at] = _total(cells, time, window)


@kernel
def _count_distinct(
    found: Found, pairs: Found, rows: Array, weights: Array, window: int, totals: Array
) -> None:
    """Each value sits in the cell of its latest sighting."""
    for at in range(len(rows)):
        seen, time, uncounted = claim(pairs, at), rows[at].time, 0
        if not found.slots[at]:
            continue
        cells = claim(found, at)
        if pairs.slots[at] and weights[at] > 0:
            if seen.count and seen.last > time:
                uncounted = 1
                seen.before = max(seen.before, time) if seen.count > 1 else time
            else:
                if seen.count and not found.fresh[at]:
                    _subtract(cells, seen.last)
                _add(cells, time, window)
                seen.before, seen.last = seen.last, time
            seen.count = min(seen.count + 1, 2)
        elif pairs.slots[at] and seen.count:
            if seen.last == time:
                _subtract(cells, time)
                seen.count, seen.last = seen.count - 1, seen.before
                if seen.count:
                    _add(cells, seen.last, window)
            elif seen.before == time:
                seen.count = 1
        totals[at] = _total(cells, time, window) + uncounted


class SlidingCount(Store):
    def __init__(self, window: int, cap: int) -> None:
        self.window = window
        # Twice the window, so that a late event still finds its neighbours.
        self.keys = Table(_HISTOGRAM, cap, 2 * window)

    def _find(self, keys: Array, rows: Array, weights: Array, owners: Array) -> tuple[Found, Array]:
        keys = keys * (rows["time"] != UNDATED)
        totals = np.where(keys != 0, np.float32(0), np.float32("nan"))
        return self.keys.find(keys, rows, weights > 0, owners), totals

    def count(self, keys: Array, rows: Array, weights: Array, owners: Array = NO_OWNERS) -> Array:
        """For each row, its key's count in the window that ends with the row; NaN without a key or a time.

        A weight of 1 counts the row first, -1 takes it back, and 0 only reads.
        """
        weights = np.array(weights, np.int8)
        found, totals = self._find(keys, rows, weights, owners)
        _count(found, rows, weights, self.window, totals)
        return totals


class SlidingDistinct(SlidingCount):
    def __init__(self, window: int, cap: int) -> None:
        super().__init__(window, cap)
        self.pairs = Table(_SIGHTINGS, 2 * cap, 2 * window)

    def count_distinct(
        self, keys: Array, values: Array, rows: Array, weights: Array, owners: Array = NO_OWNERS
    ) -> Array:
        """Like `count`, but a value counts once for its key. Rows without a value only read."""
        weights = np.array(weights, np.int8) * (values != 0)
        found, totals = self._find(keys, rows, weights, owners)
        if found.slots.any():
            pairs = pair_keys(keys, values) * ((weights != 0) & (found.slots != 0))
            sightings = self.pairs.find(pairs, rows, weights > 0, rows["author"])
            _count_distinct(found, sightings, rows, weights, self.window, totals)
        return totals

"""The pairs of a site's accounts that behaviour makes worth scoring once the input has ended.

Accounts are put in several orders, and each is paired with those next to it. The stream cannot do that, since
it knows only the latest few accounts that share a thing.
"""

from collections.abc import Iterator

import numpy as np

from detector.arrays.kernels import Array
from detector.links.records import MARKS, NO_MINUTE

_PAIRS_PER_ORDER = 200_000
_LEAST_REACH, _MOST_REACH = 2, 32


class Order:
    """Entries of accounts, sorted by key within each group. `owners` must be ascending."""

    def __init__(self, owners: Array, keys: Array, groups: Array | None = None) -> None:
        groups = np.zeros(len(owners), bool) if groups is None else groups
        order = np.lexsort((keys, groups))
        self._owners, self._positions = owners, np.argsort(order)
        self._sorted_owners, self._sorted_groups = owners[order], groups[order]
        reach = np.clip(_PAIRS_PER_ORDER // (2 * len(owners) + 1), _LEAST_REACH, _MOST_REACH)
        self._steps = np.arange(-reach, reach + 1)

    def pairs(self, start: int, end: int) -> Array:
        """Each of these accounts beside those near it, itself included."""
        first, last = np.searchsorted(self._owners, [start, end])
        own = self._positions[first:last, None]
        near = (own + self._steps).clip(0, len(self._owners) - 1)
        rows, columns = np.nonzero(self._sorted_groups[near] == self._sorted_groups[own])
        return np.column_stack([self._owners[first + rows], self._sorted_owners[near[rows, columns]]])


def orders(accounts: Array) -> Iterator[Order]:
    """By time, on each target and overall; by each end of the name; by sign-up; and by identifier."""
    owners, marks = np.nonzero(np.arange(MARKS) < accounts["visits"][:, None])
    targets, minutes = accounts["targets"][owners, marks], accounts["minutes"][owners, marks]
    yield Order(owners[targets != 0], minutes[targets != 0], targets[targets != 0])
    yield Order(owners[minutes != NO_MINUTE], minutes[minutes != NO_MINUTE])

    named = np.flatnonzero(accounts["name"]["letters"][:, 0])
    letters = accounts["name"]["letters"][named]
    backward = np.count_nonzero(letters, axis=1)[:, None] - 1 - np.arange(letters.shape[1])
    for spelling in (letters, np.take_along_axis(letters, backward, axis=1)):
        yield Order(named, np.ascontiguousarray(spelling).view(f"S{letters.shape[1]}").ravel())

    dated = np.flatnonzero(accounts["created"] != NO_MINUTE)
    yield Order(dated, accounts["created"][dated])
    owners, kinds = np.nonzero(accounts["identifiers"])
    yield Order(owners, owners, accounts["identifiers"][owners, kinds])

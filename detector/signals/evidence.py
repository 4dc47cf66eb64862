"""What a signal family tells the alerts about the other posts behind a signal."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from detector.arrays.kernels import Array

MOST_RELATED = 500


class Evidence(NamedTuple):
    """One kind of evidence for one batch. Arrays have an element for each row of the batch."""

    case: Array
    """The stable key of the campaign, burst or ring that the row belongs to, or 0."""
    absorbed: Array
    """The key of another case that this row joined into `case`, or 0."""
    related: Callable[[int, int], list[int]]
    """`related(row, after)`: the numbers above `after` of the accused posts, as the row saw them."""
    accounts: Callable[[int], list[str]] | None = None
    """`accounts(row)`: the other accused accounts, whether or not their posts are still stored."""


def no_evidence(rows: int) -> Evidence:
    cases = np.zeros(rows, np.uint64)
    return Evidence(cases, cases, lambda _row, _after: [])

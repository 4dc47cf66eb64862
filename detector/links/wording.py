"""The rare features that two accounts share, for when one has too little text for a style.

A line or two cannot link accounts, but it helps to tell which of a thread's posters is the likeliest.
"""

import numpy as np

from detector.arrays.kernels import Array, Record, kernel, signed
from detector.arrays.ragged import Ragged, cell
from detector.links.counts import COUNT_BITS, MOST_COUNT, entries_of
from detector.links.features import FEATURES, WORD_FEATURES

USE = np.dtype(
    [
        ("users", "i4", (FEATURES,)),  # the accounts that have each feature
        ("totals", "i8", (2,)),  # of those, for each view
        ("holders", "i4", (FEATURES,)),  # the latest account that was held and has it, plus one
        ("held", "i8"),
        ("sizes", "i8", (2,)),  # that account's features in each view
    ]
)
_REUSED = 0.1
"""The share of a person's features that are taken from their other account, and not from the site."""
_ON_ONE_TARGET = 0.4
"""Strangers who write on one subject share its words."""
_MOST = 4.0


@kernel
def count_users(counts: Ragged, use: Record) -> None:
    for at in range(len(counts.offsets) - 1):
        for view in range(2):
            feature = view * WORD_FEATURES
            for entry in entries_of(cell(counts, at), view):
                feature += signed(entry) >> COUNT_BITS
                use.users[feature] += entry & MOST_COUNT != 0
                use.totals[view] += entry & MOST_COUNT != 0


@kernel
def _hold(use: Record, packed: Array, serial: int) -> None:
    use.held = serial
    for view in range(2):
        feature, use.sizes[view] = view * WORD_FEATURES, 0
        for entry in entries_of(packed, view):
            feature += signed(entry) >> COUNT_BITS
            if entry & MOST_COUNT:
                use.holders[feature] = serial
                use.sizes[view] += 1


@kernel
def shared_wording(use: Record, counts: Ragged, serials: tuple[int, int], on_one_target: bool) -> float:
    """It is quickest when the first account stays the same from call to call."""
    if use.held != serials[0]:
        _hold(use, cell(counts, serials[0] - 1), serials[0])
    total = 0.0
    for view in range(2):
        entries, size, ratio = entries_of(cell(counts, serials[1] - 1), view), 0, 0.0
        for entry in entries:
            size += entry & MOST_COUNT != 0
        feature, fewer = view * WORD_FEATURES, min(size, use.sizes[view])
        lift = _REUSED * use.totals[view] / max(size, use.sizes[view], 1)
        for entry in entries:
            feature += signed(entry) >> COUNT_BITS
            if use.holders[feature] == serials[0] and entry & MOST_COUNT:
                ratio += np.log1p(lift / use.users[feature])
        # Features come in clumps, so their evidence adds up far more slowly than if they were independent.
        evidence = np.arcsinh((ratio - 0.8 * _REUSED * fewer) / np.sqrt(fewer + 10))
        total += evidence * (_ON_ONE_TARGET if on_one_target and view == 0 else 1)
    return min(total, _MOST)

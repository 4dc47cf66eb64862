"""Nearest neighbours in style by comparing every pair, for when the input has ended and time is not short."""

from typing import NamedTuple

import numpy as np

from detector.arrays.kernels import Array, Record, inline_kernel, kernel, signed
from detector.arrays.ragged import Ragged, cell
from detector.links.counts import COUNT_BITS, MOST_COUNT, entries_of
from detector.links.features import FEATURES, WORD_FEATURES
from detector.links.population import (
    POPULATION,
    ROOTS,
    TYPICALITY,
    add_sample,
    cosine,
    freeze,
    measure,
    note_chance,
    scale_of,
)
from detector.links.shortlist import rank
from detector.state.memory import zeros

REACH = 15_000
"""A profile is compared with this many on either side, in order of appearance, which bounds the cost."""
_BLOCK = 64


@kernel
def _measure_all(population: Record, counts: Ragged, profiles: Array) -> None:
    for at in range(len(profiles)):
        add_sample(population, cell(counts, at))
    freeze(population, signed(1))
    for at in range(len(profiles)):
        measure(population, cell(counts, at), profiles[at].measures)


class _Block(NamedTuple):
    """A column for each of some profiles. Only the features that they use have a row, to fit the cache."""

    values: Array
    rows: Array
    """Each feature's row. Row 0 stays empty, and stands for all the others."""


@kernel
def _spread(population: Record, packed: Array, block: _Block, column: int, used: int) -> int:
    for view in range(2):
        feature, scale = view * WORD_FEATURES, scale_of(packed, view)
        for entry in entries_of(packed, view):
            feature += signed(entry) >> COUNT_BITS
            if not block.rows[feature]:
                used += 1
                block.rows[feature] = used
                block.values[used, :] = 0
            value = population.frozen[2 * feature] * ROOTS[entry & MOST_COUNT] * scale
            block.values[block.rows[feature], column] = value
    return used


@inline_kernel
def _entry(entries: Array, at: int, previous: int, rows: Array) -> tuple[np.uint32, float, int]:
    entry = signed(entries[at]) if at < len(entries) else 0
    feature = previous + (entry >> COUNT_BITS)
    return rows[np.uint64(feature)], ROOTS[entry & MOST_COUNT], feature


@kernel
def _products(block: _Block, packed: Array, view: int, totals: Array) -> None:
    """Four features go at a time, which spares three in four of the writes to `totals`."""
    totals[:] = 0
    entries, feature, (values, rows) = entries_of(packed, view), view * WORD_FEATURES, block
    for at in range(0, len(entries), 4):
        first, a, feature = _entry(entries, at, feature, rows)
        second, b, feature = _entry(entries, at + 1, feature, rows)
        third, c, feature = _entry(entries, at + 2, feature, rows)
        fourth, d, feature = _entry(entries, at + 3, feature, rows)
        for column in range(_BLOCK):
            totals[column] += (a * values[first, column] + b * values[second, column]) + (
                c * values[third, column] + d * values[fourth, column]
            )


@kernel
def _compare_all(population: Record, counts: Ragged, profiles: Array, block: _Block, totals: Array) -> None:
    for start in range(0, len(profiles), _BLOCK):
        end, used = min(start + _BLOCK, len(profiles)), signed(0)
        block.rows[:] = 0
        for at in range(start, end):
            used = _spread(population, cell(counts, at), block, at - start, used)
        for other in range(max(start - REACH, 0), end):
            packed, theirs = cell(counts, other), profiles[other]
            for view in range(2):
                _products(block, packed, view, totals[view])
            scales = scale_of(packed, signed(0)), scale_of(packed, signed(1))
            for at in range(max(start, other + 1), end):
                own, alike = profiles[at], 0.0
                for view in range(2):
                    product = totals[view, at - start] * scales[view]
                    likeness = cosine(population, view, product, own.measures, theirs.measures)
                    alike += likeness / 2
                if (at + other) % max(len(profiles) // 8, 1) == 0:
                    note_chance(population, likeness)
                if alike > own.similarities[-1] or not own.neighbours[-1]:
                    rank(own.neighbours, own.similarities, other + 1, alike)
                if alike > theirs.similarities[-1] or not theirs.neighbours[-1]:
                    rank(theirs.neighbours, theirs.similarities, at + 1, alike)


def find_neighbours(counts: Ragged, profiles: Array) -> Array:
    """Fill the measures and neighbours; a serial is a position plus one. Returns the population."""
    population = np.zeros(1, POPULATION)
    if len(profiles):
        _measure_all(population[0], counts, profiles)
        population["usual_typicality"] = profiles["measures"][:, TYPICALITY].mean()
        values = zeros((FEATURES + 1) * _BLOCK, np.dtype(np.float32))  # aligned to cache lines
        block = _Block(values.reshape(-1, _BLOCK), np.zeros(FEATURES, np.uint32))
        totals = np.zeros((2, _BLOCK), np.float32)
        _compare_all(population[0], counts, profiles, block, totals)
    return population

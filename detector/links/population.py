"""How a site's writers use each feature, and the similarity of two writers against that background.

A writer's value for a feature is the square root of its rate, less the site's mean, divided by the square
root of the site's standard deviation. Similarity is the cosine of those values, in each view. Because the
background is the site's own, nothing is trained for a language.
"""

import numpy as np

from detector.arrays.kernels import Array, Record, kernel, signed
from detector.links.counts import COUNT_BITS, MOST_COUNT, TOTALS, entries_of
from detector.links.features import FEATURES, WORD_FEATURES

POPULATION = np.dtype(
    [
        ("sums", "f4", (2 * FEATURES,)),  # for each feature: of the root rates, and of their squares
        ("frozen", "f4", (2 * FEATURES,)),  # for each feature: its squared weight, and its mean
        ("origin", "f8", (2,)),  # for each view, the squared length of the weighted means
        ("samples", "f8"),
        ("grain", "f8"),  # the sum over the samples of the rate that a single mark makes
        ("added", "i8"),
        ("usual_typicality", "f8"),
        ("chance", "f8"),  # the mean square of the cosine in marks of two writers taken at random
        ("chances", "i8"),
        ("edition", "i8"),  # names the frozen statistics; 0 before the first
    ]
)
MEASURES = ("f4", (5,))
"""A field for `measure`: a length and an offset for each view, and the share of widespread words."""
_LENGTHS, _OFFSETS, TYPICALITY = 0, 2, 4
_PER = 1000
_VARIANCE_FLOOR, _GRAIN_FLOOR = 0.005, 0.02
_WIDESPREAD = np.float32(0.8)
"""A feature's mean is this many standard deviations when about two writers in five use it."""
_MOST_CHANCE = 0.2
"""Two writers taken at random may be one person, which must not pass for chance."""
_END = FEATURES << COUNT_BITS
_COMMON_RATE, _FEW_MARKS = 0.8, 5.0
ROOTS = np.sqrt(np.arange(MOST_COUNT + 1)).astype(np.float32)
# Whole numbers add up several times faster than floats, whose order the compiler must keep.
_ROOT_UNIT, _QUERY_UNIT = 1024, 256
_WHOLE_ROOTS = np.round(ROOTS * _ROOT_UNIT).astype(np.int32)
QUERY = ("i2", (FEATURES,))


@kernel
def scale_of(packed: Array, view: int) -> float:
    """Turns the root of a count into the root of a rate."""
    return float(np.sqrt(_PER / max(packed[TOTALS + view], 1)))


@kernel
def add_sample(population: Record, packed: Array) -> None:
    for view in range(2):
        feature, scale = view * WORD_FEATURES, scale_of(packed, view)
        for entry in entries_of(packed, view):
            feature += signed(entry) >> COUNT_BITS
            root = ROOTS[entry & MOST_COUNT] * scale
            population.sums[2 * feature] += root
            population.sums[2 * feature + 1] += root * root
    population.grain += scale_of(packed, signed(1)) ** 2
    population.samples += 1
    population.added += 1


@kernel
def freeze(population: Record, edition: int) -> None:
    population.origin[:] = 0
    for feature in range(FEATURES):
        mean = population.sums[2 * feature] / population.samples
        variance = max(population.sums[2 * feature + 1] / population.samples - mean * mean, 0)
        # In a small population, a feature that nobody has used yet is not known to be rare.
        floor = _VARIANCE_FLOOR + 1 / population.samples
        if feature >= WORD_FEATURES:  # where texts are short, a rare mark is mostly chance
            floor += _GRAIN_FLOOR * population.grain / population.samples
        weight = 1 / np.sqrt(variance + floor)
        population.frozen[2 * feature], population.frozen[2 * feature + 1] = weight, mean
        population.origin[feature // WORD_FEATURES] += weight * mean * mean
    population.edition = edition


@kernel
def measure(population: Record, packed: Array, out: Array) -> None:
    for view in range(2):
        feature, scale = view * WORD_FEATURES, scale_of(packed, view)
        square = offset = np.float32(0)
        widespread = 0
        for entry in entries_of(packed, view):
            feature += signed(entry) >> COUNT_BITS
            weight, mean = (
                population.frozen[np.uint64(2 * feature)],
                population.frozen[np.uint64(2 * feature + 1)],
            )
            square += weight * np.float32(entry & MOST_COUNT)
            offset += weight * mean * ROOTS[entry & MOST_COUNT]
            widespread += (signed(entry) & MOST_COUNT) * (weight * mean > _WIDESPREAD)
        own, shared, origin = square * scale * scale, offset * scale, population.origin[view]
        out[_LENGTHS + view], out[_OFFSETS + view] = np.sqrt(max(own - 2 * shared + origin, 1e-6)), shared
        if view == 0:
            out[TYPICALITY] = widespread / max(packed[TOTALS], 1)


@kernel
def set_query(population: Record, packed: Array, query: Array, on: bool) -> None:
    """Spread one writer's weighted values over `query`, or clear them again."""
    for view in range(2):
        feature, scale = view * WORD_FEATURES, np.float32(scale_of(packed, view) * _QUERY_UNIT * on)
        for entry in entries_of(packed, view):
            feature += signed(entry) >> COUNT_BITS
            value = population.frozen[np.uint64(2 * feature)] * ROOTS[entry & MOST_COUNT] * scale
            query[np.uint64(feature)] = min(value + np.float32(0.5), np.float32(0x7FFF))


@kernel
def cosine(population: Record, view: int, product: float, first: Array, second: Array) -> float:
    """From the weighted product of two writers' root rates, and their measures."""
    centred = product - first[_OFFSETS + view] - second[_OFFSETS + view] + population.origin[view]
    return float(centred / (first[_LENGTHS + view] * second[_LENGTHS + view]))


@kernel
def similarity(
    population: Record, query: Array, query_measures: Array, packed: Array, measures: Array
) -> tuple[float, float]:
    """The cosines between the writer in `query` and another, in the word view and in the mark view."""
    words = marks = 0.0
    for view in range(2):
        feature, total = view * WORD_FEATURES, 0
        for entry in entries_of(packed, view):
            feature += signed(entry) >> COUNT_BITS
            total += signed(query[np.uint64(feature)]) * _WHOLE_ROOTS[entry & MOST_COUNT]
        product = total * scale_of(packed, view) / (_ROOT_UNIT * _QUERY_UNIT)
        words, marks = marks, cosine(population, view, product, query_measures, measures)
    return words, marks


@kernel
def _list_common(population: Record, packed: Array, out: Array) -> None:
    """List the marks that are common on the site, each with its count in the low bits, and then `_END`."""
    least, feature, size = np.float32(_COMMON_RATE * population.samples), WORD_FEATURES, 0
    for entry in entries_of(packed, 1):
        feature += signed(entry) >> COUNT_BITS
        out[np.uint64(size)] = feature << COUNT_BITS | signed(entry) & MOST_COUNT
        size += (population.sums[np.uint64(2 * feature + 1)] >= least) & (entry & MOST_COUNT != 0)
    out[size] = _END


@kernel
def disagreement(population: Record, first: Array, second: Array, room: Array) -> float:
    """The log of how far two writers' rates of the common marks differ, over what chance would give.

    A shared subject or quotation makes strangers alike in rare features, but leaves this as it is.
    """
    own_size, their_size = max(float(first[TOTALS + 1]), 1), max(float(second[TOTALS + 1]), 1)
    own, theirs = room[: len(first)], room[len(first) :]
    _list_common(population, first, own)
    _list_common(population, second, theirs)
    at, their_at, chi_square, freedom = 0, 0, _FEW_MARKS, _FEW_MARKS
    while own[at] != _END or theirs[their_at] != _END:
        mark, their_mark = own[at] >> COUNT_BITS, theirs[their_at] >> COUNT_BITS
        a = (own[at] & MOST_COUNT) * (mark <= their_mark)
        b = (theirs[their_at] & MOST_COUNT) * (their_mark <= mark)
        at, their_at = at + (a > 0), their_at + (b > 0)
        if a < MOST_COUNT and b < MOST_COUNT:
            chi_square += (a * their_size - b * own_size) ** 2 / ((a + b) * own_size * their_size)
            freedom += 1
    return float(np.log(chi_square / freedom))


@kernel
def note_chance(population: Record, marks: float) -> None:
    """Note the cosine of two writers who were not chosen for being alike."""
    population.chances += 1
    population.chance += (min(abs(marks), _MOST_CHANCE) ** 2 - population.chance) / min(
        population.chances, 500
    )

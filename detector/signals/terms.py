"""Term weights learned from each site's stream, and fixed-size bags of weighted terms."""

from typing import NamedTuple

import numpy as np

from detector.arrays.hashing import combine
from detector.arrays.kernels import Array, Record, kernel, signed
from detector.arrays.ragged import Ragged, cell, from_column
from detector.signals.batch import Batch
from detector.state.limits import Limits
from detector.state.rows import DAY
from detector.state.store import Store
from detector.state.table import Found, Table, claim

_FREQUENCY = np.dtype([("documents", "i8")])
_SLOTS = 1024
UNIT = 4096
"""A weight of 1 in a bag."""
_HEAVIEST = 0xFFFF


class Vectors(NamedTuple):
    """Each row's different terms with TF-IDF weights of unit length. A row's first element has no weight."""

    keys: Array
    weights: Array
    offsets: Array


@kernel
def _count_terms(terms: Ragged, rows: Array, wanted: Array, out: Vectors, places: Array) -> None:
    count = 0
    for at in range(len(rows)):
        first, site = count, rows[at].site_key
        if wanted[at] and len(cell(terms, at)):
            out.keys[count] = site  # its frequency is the number of documents
            count += 1
            for term in cell(terms, at)[: _SLOTS // 2]:
                key = combine(site, term)
                slot = signed(key) & (_SLOTS - 1)
                while places[slot] > first and out.keys[places[slot]] != key:
                    slot = (slot + 1) & (_SLOTS - 1)
                if places[slot] <= first:
                    places[slot], out.keys[count] = count, key
                    count += 1
                out.weights[places[slot]] += 1
        out.offsets[at + 1] = count


@kernel
def _weigh(found: Found, vectors: Vectors) -> None:
    weights = vectors.weights
    for row in range(len(vectors.offsets) - 1):
        start, end = vectors.offsets[row], vectors.offsets[row + 1]
        documents, squares = 0, 0.0
        for at in range(start, end):
            frequency = claim(found, at)
            frequency.documents += 1
            if at == start:
                documents = frequency.documents
            else:
                # The added documents make a young site's weights nearly even.
                rarity = np.log(
                    np.float32(max(documents, frequency.documents) + 20) / np.float32(frequency.documents)
                )
                weights[at] *= rarity**2  # squared, since embeddings already cover the common words
                squares += weights[at] ** 2
        for at in range(start + 1, end):
            weights[at] /= np.sqrt(squares)


class TermWeights(Store):
    def __init__(self, limits: Limits) -> None:
        self.frequencies = Table(_FREQUENCY, limits.terms, limits.idle_days * DAY)

    def learn(self, batch: Batch, wanted: Array) -> Vectors:
        """Count each wanted row as a document, and weigh its terms by the documents up to it."""
        terms = from_column(batch.frame["terms"])
        most = len(terms.values) + len(batch)
        vectors = Vectors(np.zeros(most, np.uint64), np.zeros(most, np.float32), np.zeros_like(terms.offsets))
        _count_terms(terms, batch.rows, wanted, vectors, np.zeros(_SLOTS, np.int64))
        row_of = np.repeat(np.arange(len(batch)), np.diff(vectors.offsets))
        _weigh(self.frequencies.find(vectors.keys[: len(row_of)], batch.rows, row_of=row_of), vectors)
        return vectors


# A bag is an array of 32-bit cells: 16 bits of a term's key over its weight. A term has two cells to choose
# from and gives way to heavier ones, so a full bag holds the terms that matter most.


@kernel
def _cell_for(bag: Array, key: Record) -> tuple[int, int, int]:
    """The cell that holds the term, or else the lighter of its two; its mark; and its weight so far."""
    mark = (signed(key) >> 48) & 0xFFFF
    cell = ((signed(key) & 0xFFFFFFFF) * len(bag)) >> 32
    for choice in (cell, cell ^ 1):
        if bag[choice] >> 16 == mark:
            return choice, mark, int(bag[choice] & _HEAVIEST)
    return (cell if bag[cell] & _HEAVIEST <= bag[cell ^ 1] & _HEAVIEST else cell ^ 1), mark, 0


@kernel
def add_to_bag(bag: Array, vectors: Vectors, row: int) -> float:
    """Add a row's vector. Returns by how much the bag's squared length grew."""
    growth = 0.0
    for at in range(vectors.offsets[row] + 1, vectors.offsets[row + 1]):
        cell, mark, weight = _cell_for(bag, vectors.keys[at])
        weight += int(vectors.weights[at] * UNIT)
        while weight > _HEAVIEST:  # a long thread fades its past rather than overflow
            weight //= 2
            for other in range(len(bag)):
                old = int(bag[other] & _HEAVIEST)
                bag[other] -= old - old // 2
                growth += (old // 2) ** 2 - old**2
        old = int(bag[cell] & _HEAVIEST)
        if weight > old:
            bag[cell] = mark << 16 | weight
            growth += weight**2 - old**2
    return growth


@kernel
def cosine_with_bag(bag: Array, squared_length: float, vectors: Vectors, row: int) -> float:
    if squared_length <= 0 or vectors.offsets[row] == vectors.offsets[row + 1]:
        return np.nan
    product = 0.0
    for at in range(vectors.offsets[row] + 1, vectors.offsets[row + 1]):
        product += vectors.weights[at] * _cell_for(bag, vectors.keys[at])[2]
    return float(min(product / np.sqrt(squared_length), 1.0))

"""A linear model over a post's hashed words and character n-grams. Only a site's own labels can teach one."""

from typing import NamedTuple

import numpy as np
import polars as pl

from detector.arrays.hashing import mix
from detector.arrays.kernels import Array, Record, kernel, signed
from detector.arrays.ragged import Ragged, from_column

# Three views of a text, each with its own range of buckets and its own unit length: words and pairs of
# words, lower-case runs of 3 to 5 characters, and runs of 1 to 3 characters as they were typed.
VIEWS, _VIEW_BITS = 3, 19
BUCKETS = VIEWS << _VIEW_BITS
LONGEST_TEXT = 4000
_ROWS_AT_ONCE = 1024
_MULTIPLIER = np.uint64(0x100000001B3)


class Wording(NamedTuple):
    """Both have an element for each bucket. A rarity of 0 marks what training hardly saw."""

    rarities: Array
    weights: Array

    def margins(self, texts: pl.Series) -> Array:
        """Above 0 for wording like that of the positive examples. NaN without a text."""
        margins = np.empty(len(texts), np.float32)
        for start in range(0, len(texts), _ROWS_AT_ONCE):
            features = features_of(texts.slice(start, _ROWS_AT_ONCE))
            _dot(features, weigh(features, self.rarities), self.weights, margins[start:])
        return margins


@kernel
def _note(view: int, key: Record, seen: Array, buckets: Array, count: int) -> int:
    bucket = (view << _VIEW_BITS) | signed(mix(key) >> np.uint64(64 - _VIEW_BITS))
    is_new = (seen[bucket >> 3] >> (bucket & 7)) & 1 == 0
    seen[bucket >> 3] |= 1 << (bucket & 7)
    buckets[count] = bucket
    return count + int(is_new)


@kernel
def _note_words(text: Array, seen: Array, buckets: Array, count: int) -> int:
    """A punctuation mark is a word of its own."""
    word = previous = np.uint64(0)
    for at in range(len(text)):
        if text[at] > 32:
            word = (word + np.uint64(text[at])) * _MULTIPLIER
            if at + 1 == len(text) or not (_joins(text[at]) and _joins(text[at + 1])):
                count = _note(0, word, seen, buckets, count)
                count = _note(0, mix(previous + np.uint64(1)) + word, seen, buckets, count)
                previous, word = word, np.uint64(0)
    return count


@kernel
def _joins(byte: int) -> bool:
    return byte >= 128 or 97 <= byte <= 122 or 48 <= byte <= 57 or byte == 39


@kernel
def _note_runs(text: Array, view: int, shortest: int, seen: Array, buckets: Array, count: int) -> int:
    for start in range(len(text)):
        key, characters = np.uint64(0), 0
        for at in range(start, len(text) if text[start] & 0xC0 != 0x80 else 0):
            key = (key + np.uint64(text[at])) * _MULTIPLIER
            if at + 1 == len(text) or text[at + 1] & 0xC0 != 0x80:
                characters += 1
                if characters >= shortest:
                    count = _note(view, key, seen, buckets, count)
                if characters == shortest + 2:
                    break
    return count


@kernel
def _extract(typed: Ragged, lower: Ragged, seen: Array, features: Ragged) -> None:
    buckets, count = features.values, 0
    for row in range(len(typed.offsets) - 1):
        text = lower.values[lower.offsets[row] : lower.offsets[row + 1]]
        count = _note_words(text, seen, buckets, count)
        count = _note_runs(text, 1, 3, seen, buckets, count)
        count = _note_runs(
            typed.values[typed.offsets[row] : typed.offsets[row + 1]], 2, 1, seen, buckets, count
        )
        features.offsets[row + 1] = count
        for bucket in buckets[features.offsets[row] : count]:
            seen[bucket >> 3] = 0


def features_of(texts: pl.Series) -> Ragged:
    """Each text's different buckets."""
    texts = texts.str.head(LONGEST_TEXT)
    typed, lower = from_column(texts), from_column(texts.str.to_lowercase())
    most = 5 * len(lower.values) + 3 * len(typed.values) + 1
    features = Ragged(np.empty(most, np.int32), np.zeros_like(typed.offsets))
    _extract(typed, lower, np.zeros(BUCKETS // 8, np.uint8), features)
    return Ragged(features.values[: features.offsets[-1]], features.offsets)


@kernel
def _weigh(features: Ragged, rarities: Array, squares: Array, values: Array) -> None:
    for row in range(len(features.offsets) - 1):
        squares[:] = 1  # so that a word or two do not weigh as much as a page
        for at in range(features.offsets[row], features.offsets[row + 1]):
            values[at] = rarities[features.values[at]]
            squares[features.values[at] >> _VIEW_BITS] += values[at] ** 2
        for view in range(VIEWS):
            squares[view] = 1 / np.sqrt(squares[view])
        for at in range(features.offsets[row], features.offsets[row + 1]):
            values[at] *= squares[features.values[at] >> _VIEW_BITS]


def weigh(features: Ragged, rarities: Array) -> Array:
    values = np.empty(len(features.values), np.float32)
    _weigh(features, rarities, np.empty(VIEWS, np.float32), values)
    return values


@kernel
def _dot(features: Ragged, values: Array, weights: Array, margins: Array) -> None:
    for row in range(len(features.offsets) - 1):
        margin = 0.0 if features.offsets[row + 1] > features.offsets[row] else np.nan
        for at in range(features.offsets[row], features.offsets[row + 1]):
            margin += values[at] * weights[features.values[at]]
        margins[row] = margin

"""Folded text that people can still read, for matching keywords."""

import numpy as np
import polars as pl

from detector.arrays.kernels import Array, kernel
from detector.arrays.ragged import Ragged, cell, from_column, to_column
from detector.text.characters import encode
from detector.text.reading import Reader, read_post, reader_for
from detector.text.tally import TALLY

_MOST_GROWTH = 3  # in bytes, when a ligature is spelled out


@kernel
def _write_rows(texts: Ragged, reader: Reader, tallies: Array, skeleton: Array, out: Ragged) -> None:
    size = 0
    for row in range(len(tallies)):
        text = cell(texts, row)
        for word in reader.words[: read_post(text, reader, skeleton, tallies[row])[1]]:
            if size > out.offsets[row]:
                size = encode(ord(" "), out.values, size)
            for letter in reader.letters[word.start : word.end]:
                size = encode(letter, out.values, size)
        out.offsets[row + 1] = size


def readable_text(column: pl.Series) -> pl.Series:
    """Each text's own words in lower case, with accents and disguises undone, joined by single spaces."""
    texts = from_column(column.cast(pl.String))
    reader = reader_for(texts)
    out = Ragged(np.empty(_MOST_GROWTH * len(texts.values), np.uint8), np.zeros_like(texts.offsets))
    _write_rows(texts, reader, np.zeros(len(column), TALLY), np.empty_like(reader.own_text), out)
    return to_column(column.name, out).cast(pl.String).set(column.is_null(), None)

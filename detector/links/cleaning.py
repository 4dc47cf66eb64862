"""Leaves out what says nothing of a post's writer: markup, links, quotations and signatures."""

import numpy as np
import polars as pl

from detector.arrays.kernels import Array, Record, kernel, signed
from detector.arrays.ragged import Ragged, cell, from_column, to_column
from detector.links.features import LONGEST_TEXT
from detector.text.markup import own_words
from detector.text.tally import TALLY

_NEWLINE, _SPACE, _QUOTE = b'\n "'
_LONG_QUOTATION = 80
"""Bytes between quotation marks. Shorter runs are usually the writer's own emphasis."""
_LONGEST_SIGNATURE = 400
_FOOTER = np.frombuffer(b"Sent from ", np.uint8)


@kernel
def _without_quotations(text: Array) -> int:
    size, opened = 0, -1
    for at in range(len(text)):
        byte = text[at]
        text[np.uint64(size)] = byte
        size += 1
        if byte == _NEWLINE:
            opened = -1
        elif byte == _QUOTE or (
            byte | 1 == 0x9D and at >= 2 and text[size - 2] == 0x80 and text[size - 3] == 0xE2
        ):
            width = 1 if byte == _QUOTE else 3  # “ and ”
            if opened >= 0 and size - opened > _LONG_QUOTATION:
                for part in range(width):
                    text[opened + part] = text[size - width + part]
                size = opened + width
            opened = size if opened < 0 and byte != 0x9D else -1
    return size


@kernel
def _trimmed(text: Array, end: int) -> int:
    while end and text[end - 1] <= _SPACE:
        end -= 1
    return end


@kernel
def _starts_signature(line: Array) -> bool:
    ruled, footer = len(line) >= 2, len(line) > len(_FOOTER)
    for byte in line:
        ruled &= byte in (ord("-"), ord("_"))
    for at in range(min(len(line), len(_FOOTER))):
        footer &= line[at] == _FOOTER[at]
    return ruled or footer


@kernel
def clean(text: Array, last_line: int, out: Array, tally: Record) -> tuple[int, int]:
    """Write the writer's own text to `out`. Returns its size and a hash of its last line, for the next call.

    A last line that the writer's previous post had too is a signature.
    """
    end = min(len(text), LONGEST_TEXT)
    while end < len(text) and text[end] & 0xC0 == 0x80:
        end -= 1
    size = _trimmed(out, _without_quotations(out[: own_words(text[:end], np.False_, out, tally)]))
    end, closing = size, 0
    for at in range(size - 1, max(size - _LONGEST_SIGNATURE, 0), -1):
        if out[at] == _NEWLINE:
            line = out[at + 1 : max(_trimmed(out, end), at + 1)]
            if not closing:
                for byte in line:
                    closing = (closing * 31 + signed(byte)) & 0x3FFF_FFFF | 0x4000_0000
                if closing == last_line:
                    size = at
            if _starts_signature(line):
                size = at
            end = at
    return _trimmed(out, size), closing or last_line


@kernel
def _clean_rows(texts: Ragged, same_author: Array, tally: Record, out: Ragged) -> None:
    last_line = 0
    for row in range(len(same_author)):
        text = cell(texts, row)
        size, last_line = clean(text, last_line * same_author[row], out.values[out.offsets[row] :], tally)
        out.offsets[row + 1] = out.offsets[row] + size


def own_texts(texts: pl.Series, authors: pl.Series) -> pl.Series:
    """The cleaned text of each post. An author's posts must be next to each other."""
    raw = from_column(texts)
    out = Ragged(np.empty(len(raw.values) + 4, np.uint8), np.zeros_like(raw.offsets))
    same_author = (authors == authors.shift()).fill_null(False).to_numpy(writable=True)
    _clean_rows(raw, same_author, np.zeros(1, TALLY)[0], out)
    return to_column(texts.name, out).cast(pl.String)
